/* A filter's insides, and the questions that a scan asks of each leaf. */
#ifndef PQ_FILTER_LEAF_H
#define PQ_FILTER_LEAF_H

#include "filter/filter.h"
#include "filter/row_test.h"
#include "format/statistics.h"

/* Ordered so that AND is the lesser and OR the greater. */
typedef enum { PQ_IS_FALSE, PQ_IS_UNKNOWN, PQ_IS_TRUE } pq_truth;

typedef enum { PQ_FILTER_LEAF, PQ_FILTER_AND, PQ_FILTER_OR } pq_filter_kind;

struct pq_filter {
    pq_filter_kind kind;
    /* At least two, none of this node's own kind. NOT has been pushed into the leaves. */
    const pq_filter *const *operands;
    size_t operand_count;

    pq_filter_column column;
    pq_key_set values;
    bool is_cover; /* `values` holds more than pass: a join's keys were too many to list. */
    pq_truth on_null;
    pq_row_test test;
};

pq_status pq_filter_leaf(pq_arena *arena, pq_filter_column column, pq_key_set values,
                         pq_truth on_null, const pq_filter **filter, pq_error *err);

/* An order in which equal columns are adjacent. */
int pq_filter_column_compare(const pq_filter_column *a, const pq_filter_column *b);

/* Bounds are in the leaf's column's type. */
pq_verdict pq_leaf_judge(const pq_filter *leaf, const pq_bounds *bounds);

/* Lists the values within the bounds that may pass, for a Bloom filter to rule out. False if they
 * are more than `capacity`, or if a NULL or NaN may pass. Bytes point into the leaf. */
bool pq_leaf_list_values(const pq_filter *leaf, const pq_bounds *bounds, pq_value *values,
                         size_t capacity, size_t *count);

/* What a leaf said of a dictionary's entries. Starts as `{.passes = {.context = context}}`; free
 * `passes` at the end. */
typedef struct {
    uint64_t dictionary_id;
    size_t rows_tested; /* One by one, for as long as that is less work than the dictionary. */
    pq_buffer passes;   /* A byte for each entry, or empty. */
} pq_leaf_memo;

/* Fills the memo, and counts the entries that pass. */
pq_status pq_leaf_test_dictionary(const pq_filter *leaf, const pq_vector *dictionary,
                                  pq_leaf_memo *memo, size_t *passing, pq_error *err);

/* Sets a byte for each of up to PQ_BATCH_ROWS rows: 1 if it passes. */
pq_status pq_leaf_test_rows(const pq_filter *leaf, const pq_vector *vector, size_t count,
                            pq_leaf_memo *memo, uint8_t *mask, pq_error *err);

#endif
