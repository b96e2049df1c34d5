/* Encoding rows in memory as a row group. */
#ifndef PQ_WRITE_ROW_GROUP_H
#define PQ_WRITE_ROW_GROUP_H

#include "write/plan.h"

/* Borrowed rows, of any number. They are gathered a leaf at a time, straight into the encoder. */
typedef struct {
    const pq_vector *columns; /* The plan's, in any form. Any after those are ignored. */
    size_t first, count;
} pq_row_run;

/* One thread's working memory, for any plan. Keep it from one row group to the next. */
typedef struct pq_chunk_encoder pq_chunk_encoder;

pq_status pq_chunk_encoder_new(pq_context *context, pq_chunk_encoder **encoder, pq_error *err);
void pq_chunk_encoder_free(pq_chunk_encoder *encoder); /* NULL is fine. */

typedef struct pq_encoded_chunk pq_encoded_chunk;

/* Compressed pages, indexes and filters. Encoding into it again reuses its memory. */
typedef struct {
    pq_write_plan *plan;
    pq_encoded_chunk *chunks; /* One a leaf. */
} pq_encoded_group;

/* Free the group even if this fails. A zeroed group may be freed too. */
pq_status pq_encoded_group_init(pq_encoded_group *group, pq_write_plan *plan, pq_error *err);
void pq_encoded_group_free(pq_encoded_group *group);

/* Encodes one top-level column of the runs, which hold at least one row. Threads may fill a group's
 * columns at once. */
pq_status pq_encode_column(pq_chunk_encoder *encoder, const pq_row_run *runs, size_t run_count,
                           size_t column, pq_encoded_group *group, pq_error *err);

/* Once every column is encoded. The size is what the group adds to a file, but for the footer. */
uint64_t pq_encoded_group_rows(const pq_encoded_group *group);
uint64_t pq_encoded_group_size(const pq_encoded_group *group);

/* The bytes that the rows take in memory when flat. */
uint64_t pq_row_run_weight(const pq_type *columns, const pq_row_run *run);

#endif
