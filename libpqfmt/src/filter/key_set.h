/* Any union of ranges of one column's values, as the points where membership changes:
 *
 *     x = 5               cuts 5, 6                  x <> 5      the same, but starts inside
 *     x >= 5              cut 5                      x < 5       the same, but starts inside
 *     s LIKE 'ab%'        cuts "ab", "ac"            s = 'ab'    cuts "ab", "ab\0"
 *
 * Every value has a next one, so all ranges are half-open and NOT only flips a flag. */
#ifndef PQ_FILTER_KEY_SET_H
#define PQ_FILTER_KEY_SET_H

#include "vector/value.h"

/* A value in a form that orders as SQL does. A real is its pq_real_key. */
typedef union {
    pq_int128 integer;
    pq_string string;
} pq_key;

typedef struct {
    const pq_key *cuts; /* Strictly ascending. */
    size_t count;
    bool starts_inside;
    bool is_text;
} pq_key_set;

/* A long string is borrowed. */
pq_key pq_key_of(pq_storage storage, const pq_value *value);
pq_value pq_key_to_value(pq_storage storage, const pq_key *key);

/* The least and greatest key of a storage that is not text. */
void pq_key_domain(pq_storage storage, pq_int128 *least, pq_int128 *greatest);

static inline int pq_key_compare(bool is_text, const pq_key *a, const pq_key *b)
{
    if (is_text) return pq_string_compare(&a->string, &b->string);
    return (a->integer > b->integer) - (a->integer < b->integer);
}

/* How many cuts are at or before the key. */
static inline size_t pq_key_set_rank(const pq_key_set *set, const pq_key *key)
{
    size_t rank = 0;
    for (size_t left = set->count; left; left /= 2)
        rank += pq_key_compare(set->is_text, &set->cuts[rank + left / 2], key) <= 0
                    ? left - left / 2
                    : 0;
    return rank;
}

static inline bool pq_key_set_has_rank(const pq_key_set *set, size_t rank)
{
    return set->starts_inside != (rank & 1);
}

/* Whether just one key lies from cut `index` up to the next, which must exist. */
bool pq_key_set_is_point(const pq_key_set *set, size_t index);

/* The keys from firsts[i] to lasts[i], both included. The ranges ascend and may touch or repeat.
 * Strings are copied. */
pq_status pq_key_set_of_ranges(pq_arena *arena, bool is_text, const pq_key *firsts,
                               const pq_key *lasts, size_t count, pq_key_set *set, pq_error *err);

/* Just these keys, which are sorted in place. */
pq_status pq_key_set_of_points(pq_arena *arena, bool is_text, pq_key *keys, size_t count,
                               pq_key_set *set, pq_error *err);

/* The union or intersection of one or more sets. */
pq_status pq_key_set_combine(pq_arena *arena, const pq_key_set *sets, size_t count, bool unite,
                             pq_key_set *result, pq_error *err);

/* Drops the cuts that separate no two values of the storage. */
void pq_key_set_clip(pq_key_set *set, pq_storage storage);

#endif
