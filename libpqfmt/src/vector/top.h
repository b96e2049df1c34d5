/* The first few rows of a stream in some order, holding little more than those. */
#ifndef PQ_VECTOR_TOP_H
#define PQ_VECTOR_TOP_H

#include "vector/sort.h"

typedef struct {
    const pq_sort_key *keys;
    size_t key_count;                /* At least 1. */
    size_t limit;                    /* At least 1. */
    pq_sort_bound_function *tighten; /* May be NULL. */
    void *self;
} pq_top_order;

/* Drains the input and leaves it open. Ties keep its order. */
pq_status pq_top_rows(pq_stream *input, const pq_top_order *order, pq_stream **top, pq_error *err);

/* One word for each row, which never falls along the key's order. Unequal keys may share it. */
void pq_top_words(const pq_sort_key *key, const pq_vector *columns, pq_selection rows,
                  uint64_t *words);

#endif
