/* Sets of a batch's rows, as masks of bits. Bits past the last row are clear. */
#ifndef PQ_PLAN_ROW_SET_H
#define PQ_PLAN_ROW_SET_H

#include "vector/vector.h"

/* Runs the statement after it for each set bit, ascending. `break` does not leave it. */
#define PQ_EACH_ROW(row, mask, count)                                                              \
    for (size_t word_ = 0, words_ = pq_bit_words(count); word_ < words_; word_++)                  \
        for (uint64_t bits_ = (mask)[word_], (row) = 0;                                            \
             bits_ && ((row) = 64 * word_ + (unsigned)__builtin_ctzll(bits_), true);               \
             bits_ &= bits_ - 1)

bool pq_rows_is_empty(const uint64_t *mask, size_t count);
bool pq_rows_is_subset(const uint64_t *part, const uint64_t *whole, size_t count);

pq_status pq_rows_full(size_t count, pq_arena *arena, const uint64_t **mask, pq_error *err);
pq_status pq_rows_copy(const uint64_t *mask, size_t count, pq_arena *arena, uint64_t **copy,
                       pq_error *err);
pq_status pq_rows_minus(const uint64_t *mask, const uint64_t *removed, size_t count,
                        pq_arena *arena, const uint64_t **rest, pq_error *err);

/* The rows of `mask` in which a vector of any form is not NULL. It may be `mask` itself. */
pq_status pq_rows_valid(const uint64_t *mask, const pq_vector *vector, size_t count,
                        pq_arena *arena, const uint64_t **valid, pq_error *err);

/* The rows of `mask` in which a BOOLEAN vector of any form has the given value. */
pq_status pq_rows_where(const uint64_t *mask, const pq_vector *vector, bool value, size_t count,
                        pq_arena *arena, const uint64_t **matching, pq_error *err);

/* A flat BOOLEAN vector, without NULLs: `value` in the mask's rows, and its opposite elsewhere. */
pq_status pq_rows_to_vector(const uint64_t *mask, bool value, size_t count, pq_arena *arena,
                            pq_vector *vector, pq_error *err);

pq_status pq_rows_to_selection(const uint64_t *mask, size_t count, pq_arena *arena,
                               pq_selection *selection, pq_error *err);

#endif
