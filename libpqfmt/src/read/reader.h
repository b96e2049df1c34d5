/* The inside of the low-level reader of pqfmt/reader.h. */
#ifndef PQ_READ_READER_H
#define PQ_READ_READER_H

#include "format/file.h"
#include "pqfmt/reader.h"

struct pq_reader {
    pq_file *file;
    /* The same file with leaves that have no logical types, so its values come as they are stored.
     * It owns nothing. */
    pq_file bare;
    pq_file_info info;
    pq_row_group_info *row_groups;
    pq_arena arena;
};

pq_status pq_column_info_of(const pq_leaf *leaf, pq_arena *arena, pq_column_info *info,
                            pq_error *err);

/* PQ_USAGE unless the file has this chunk. */
pq_status pq_reader_check_chunk(const pq_reader *reader, size_t row_group, size_t column,
                                pq_error *err);

/* The same, and decodes its metadata into `arena`. */
pq_status pq_reader_find_chunk(const pq_reader *reader, size_t row_group, size_t column,
                               pq_arena *arena, pq_chunk *chunk, pq_error *err);

#endif
