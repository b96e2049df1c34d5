#include "filter/key_set.h"

#include <math.h>
#include <stdlib.h>

pq_key pq_key_of(pq_storage storage, const pq_value *value)
{
    if (storage == PQ_STORAGE_STRING)
        return (pq_key){.string = pq_string_of(value->bytes.data, value->bytes.size)};
    return (pq_key){pq_storage_is_real(storage) ? pq_real_key(value->real) : value->integer};
}

pq_value pq_key_to_value(pq_storage storage, const pq_key *key)
{
    if (storage == PQ_STORAGE_STRING) return (pq_value){.bytes = pq_string_bytes(&key->string)};
    if (pq_storage_is_integer(storage)) return (pq_value){.integer = key->integer};
    return (pq_value){.real = pq_real_of_key((int64_t)key->integer)};
}

void pq_key_domain(pq_storage storage, pq_int128 *least, pq_int128 *greatest)
{
    if (pq_storage_is_real(storage)) {
        *least = pq_real_key(-INFINITY);
        *greatest = pq_real_key(NAN);
    } else if (storage == PQ_STORAGE_BOOL) {
        *least = 0;
        *greatest = 1;
    } else {
        *greatest = PQ_INT128_MAX >> (128 - 8 * pq_storage_width(storage));
        *least = -*greatest - 1;
    }
}

bool pq_key_set_is_point(const pq_key_set *set, size_t index)
{
    const pq_key *cut = &set->cuts[index];
    if (!set->is_text) return cut[0].integer + 1 == cut[1].integer;
    pq_bytes first = pq_string_bytes(&cut[0].string), end = pq_string_bytes(&cut[1].string);
    return end.size == first.size + 1 && end.data[first.size] == 0 &&
           memcmp(first.data, end.data, first.size) == 0;
}

/* A copy of a string, with a NUL byte added if `next`. */
static pq_status copy_string(pq_arena *arena, const pq_key *key, bool next, pq_key *copy,
                             pq_error *err)
{
    *copy = *key;
    copy->string.size += next;
    if (copy->string.size <= PQ_STRING_INLINE) return PQ_OK;
    pq_bytes bytes;
    PQ_TRY(pq_arena_copy(arena, pq_string_bytes(&key->string), &bytes, err));
    copy->string = pq_string_of(bytes.data, bytes.size + next);
    return PQ_OK;
}

pq_status pq_key_set_of_ranges(pq_arena *arena, bool is_text, const pq_key *firsts,
                               const pq_key *lasts, size_t count, pq_key_set *set, pq_error *err)
{
    pq_key *cuts;
    PQ_ARENA_ARRAY(cuts, arena, 2 * count, err);
    size_t used = 0;
    for (size_t i = 0; i < count; i++) {
        if (used && pq_key_compare(is_text, &firsts[i], &cuts[used - 1]) <= 0)
            used--;
        else if (is_text)
            PQ_TRY(copy_string(arena, &firsts[i], false, &cuts[used++], err));
        else
            cuts[used++] = firsts[i];

        if (is_text)
            PQ_TRY(copy_string(arena, &lasts[i], true, &cuts[used++], err));
        else if (lasts[i].integer == PQ_INT128_MAX)
            break;
        else
            cuts[used++].integer = lasts[i].integer + 1;
    }
    *set = (pq_key_set){.cuts = cuts, .count = used, .is_text = is_text};
    return PQ_OK;
}

static int compare_keys(const void *a, const void *b, void *is_text)
{
    return pq_key_compare(*(const bool *)is_text, a, b);
}

pq_status pq_key_set_of_points(pq_arena *arena, bool is_text, pq_key *keys, size_t count,
                               pq_key_set *set, pq_error *err)
{
    qsort_r(keys, count, sizeof *keys, compare_keys, &is_text);
    return pq_key_set_of_ranges(arena, is_text, keys, keys, count, set, err);
}

static bool holds(bool unite, const pq_key_set *a, size_t a_rank, const pq_key_set *b,
                  size_t b_rank)
{
    bool in_a = pq_key_set_has_rank(a, a_rank), in_b = pq_key_set_has_rank(b, b_rank);
    return unite ? in_a || in_b : in_a && in_b;
}

pq_status pq_key_set_combine(pq_arena *arena, const pq_key_set *sets, size_t count, bool unite,
                             pq_key_set *result, pq_error *err)
{
    if (count == 1) {
        *result = sets[0];
        return PQ_OK;
    }
    pq_key_set a, b;
    PQ_TRY(pq_key_set_combine(arena, sets, count / 2, unite, &a, err));
    PQ_TRY(pq_key_set_combine(arena, sets + count / 2, count - count / 2, unite, &b, err));
    pq_key *cuts;
    PQ_ARENA_ARRAY(cuts, arena, a.count + b.count, err);
    pq_key_set both = {cuts, 0, holds(unite, &a, 0, &b, 0), a.is_text};
    for (size_t i = 0, j = 0; i < a.count || j < b.count;) {
        int order = i == a.count   ? 1
                    : j == b.count ? -1
                                   : pq_key_compare(a.is_text, &a.cuts[i], &b.cuts[j]);
        const pq_key *cut = order <= 0 ? &a.cuts[i] : &b.cuts[j];
        i += order <= 0;
        j += order >= 0;
        if (holds(unite, &a, i, &b, j) != pq_key_set_has_rank(&both, both.count))
            cuts[both.count++] = *cut;
    }
    *result = both;
    return PQ_OK;
}

void pq_key_set_clip(pq_key_set *set, pq_storage storage)
{
    if (!set->count) return;
    pq_key least = {0}, greatest;
    if (!set->is_text) {
        pq_key_domain(storage, &least.integer, &greatest.integer);
        set->count = pq_key_set_rank(set, &greatest);
    }
    size_t dropped = pq_key_set_rank(set, &least);
    set->starts_inside = pq_key_set_has_rank(set, dropped);
    set->cuts += dropped;
    set->count -= dropped;
}
