/* The end of a file: its page indexes and its footer, gathered as the row groups go out. */
#ifndef PQ_WRITE_FOOTER_H
#define PQ_WRITE_FOOTER_H

#include "base/output.h"
#include "format/thrift.h"

#define PQ_MAGIC "PAR1"

typedef struct {
    pq_buffer row_groups;                     /* Of pq_row_group. */
    pq_buffer column_indexes, offset_indexes; /* Encoded, end to end. */
    pq_arena arena;                           /* For what the row groups point to. */
} pq_footer;

pq_footer pq_footer_new(pq_context *context);
void pq_footer_free(pq_footer *footer);

/* Keeps a chunk's indexes, either of which may be empty, and points `column` at them. */
pq_status pq_footer_add_indexes(pq_footer *footer, pq_thrift_encoder *thrift, pq_bytes column_index,
                                const pq_offset_index *offsets, pq_column_chunk *column,
                                pq_error *err);

/* A `size` of 0 means that the chunk has no filter. */
static inline void pq_point_at_bloom(pq_column_metadata *metadata, uint64_t offset, uint64_t size)
{
    metadata->has_bloom_filter_offset = metadata->has_bloom_filter_length = size > 0;
    metadata->bloom_filter_offset = (int64_t)offset;
    metadata->bloom_filter_length = (int32_t)size;
}

/* Adds a row group whose chunks are final, and fills in what follows from them. */
pq_status pq_footer_add_group(pq_footer *footer, pq_row_group group, pq_error *err);

/* Ends the file. `metadata` lacks only its rows and row groups. */
pq_status pq_footer_write(pq_footer *footer, pq_thrift_encoder *thrift, pq_file_metadata metadata,
                          pq_output *output, pq_error *err);

#endif
