/* The order of rows in memory: comparing two, and sorting many on one thread. */
#ifndef PQ_VECTOR_ORDER_H
#define PQ_VECTOR_ORDER_H

#include "vector/vector.h"

typedef struct {
    size_t column;
    bool descending;
    bool nulls_first; /* In the output, whatever `descending` is. */
    /* For a field inside structs: its position at each level below `column`. Borrowed. */
    const size_t *path;
    size_t depth;
} pq_sort_key;

static inline const pq_vector *pq_sort_key_vector(const pq_sort_key *key, const pq_vector *columns)
{
    const pq_vector *vector = &columns[key->column];
    for (size_t i = 0; i < key->depth; i++) vector = &vector->children[key->path[i]];
    return vector;
}

const pq_field *pq_sort_key_field(const pq_sort_key *key, const pq_type *schema);

/* Negative, zero or positive, as a row of `a` comes before, with or after a row of `b`. */
int pq_order_compare(const pq_sort_key *keys, size_t key_count, const pq_vector *a, size_t a_row,
                     const pq_vector *b, size_t b_row);

/* Of rows that are in order, the index after the last one that ties with the one at `first`. */
size_t pq_order_tie_end(const pq_sort_key *keys, size_t key_count, const pq_vector *columns,
                        pq_selection rows, size_t first);

/* From one word's offset to the next. */
enum { PQ_ORDER_STEP = 7 };

/* For each row of a vector that is not nested, a word that ascends with its value. It is all of a
 * value of up to 64 bits; of a string, the seven bytes from `offset` and whether more follow; of a
 * 128-bit integer, the high half if `offset` is 0, else the low. NULL rows get any word. */
void pq_order_words(const pq_vector *vector, pq_selection rows, size_t offset, uint64_t *words);

/* One word for each row, which never falls as the value rises. Unequal values may share it: long
 * strings, and integers past 64 bits. */
void pq_order_ranks(const pq_vector *vector, pq_selection rows, uint64_t *words);

/* Fills `rows` with the numbers below `count`, in the order of the keys, with ties ascending. It
 * borrows up to 28 bytes a row from `scratch`, and is fastest up to a few hundred thousand rows. */
pq_status pq_order_rows(const pq_sort_key *keys, size_t key_count, const pq_vector *columns,
                        size_t count, pq_arena *scratch, uint32_t *rows, pq_error *err);

#endif
