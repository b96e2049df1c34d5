/* The operators that hold no rows. What they are given is borrowed. */
#ifndef PQ_EXEC_STREAMING_H
#define PQ_EXEC_STREAMING_H

#include "exec/operator.h"
#include "plan/evaluate.h"
#include "vector/pile.h"

/* Keeps the rows that pass `predicate`, and the input's `columns`, one for each of the schema's. */
pq_status pq_filter_operator_new(pq_arena *arena, pq_stream *input, const pq_program *predicate,
                                 const size_t *columns, const pq_type *schema, pq_operator **result,
                                 pq_error *err);

/* Emits each input batch once for each program, as that program's results. */
pq_status pq_project_new(pq_arena *arena, pq_stream *input, const pq_program *const *programs,
                         size_t program_count, const pq_type *schema, pq_operator **result,
                         pq_error *err);

/* A row for each element of the input's last column, which gives way to the element's position and
 * the element. If `is_outer`, a row without elements gives one row too. */
pq_status pq_generate_new(pq_arena *arena, pq_stream *input, bool is_outer, const pq_type *schema,
                          pq_operator **result, pq_error *err);

/* The inputs' rows, one input after another. Each is closed as soon as it has been read. */
pq_status pq_union_new(pq_arena *arena, pq_stream *const *inputs, size_t count,
                       const pq_type *schema, pq_operator **result, pq_error *err);

/* `count` BIGINTs from `first`. The schema may leave the column out. */
pq_status pq_range_new(pq_arena *arena, int64_t first, int64_t step, uint64_t count,
                       const pq_type *schema, pq_operator **result, pq_error *err);

/* A table in memory, which stays whole, in tasks of `task_rows`. */
pq_status pq_table_scan_new(pq_arena *arena, const pq_table *table, size_t task_rows,
                            pq_operator **result, pq_error *err);

/* Some columns of a pile, which stays whole: one for each of the schema's; NULL means all. */
pq_status pq_pile_scan_new(pq_arena *arena, const pq_pile *pile, const size_t *columns,
                           const pq_type *schema, pq_operator **result, pq_error *err);

/* `count` rows from `offset`, in the input's order. UINT64_MAX means all. */
pq_status pq_limit_new(pq_arena *arena, pq_stream *input, uint64_t count, uint64_t offset,
                       pq_operator **result, pq_error *err);

/* Calls `open` when started, and is from then on the stream that it gave, which it closes. */
typedef pq_status pq_open_function(void *self, pq_stream **stream, pq_error *err);
pq_status pq_deferred_new(pq_arena *arena, pq_open_function *open, void *opener,
                          const pq_type *schema, pq_operator **result, pq_error *err);

#endif
