/* Reading a file's chunk into the form that the writer works on. */
#ifndef PQ_WRITE_READ_BACK_H
#define PQ_WRITE_READ_BACK_H

#include "read/cursor.h"
#include "write/shred.h"

/* One thread's memory. Starts zeroed, and must not move once it has been used. */
typedef struct {
    pq_read_workspace workspace;
    pq_cursor *cursor;
    pq_arena arena;
} pq_chunk_reader;

void pq_chunk_reader_free(pq_chunk_reader *reader);

/* Gets some whole rows of the chunk. It may use the reader's arena. */
typedef pq_status pq_leaf_data_function(void *self, const pq_leaf_data *data, pq_error *err);

/* Calls `visit` for all of the chunk's rows, in order. */
pq_status pq_read_back(pq_chunk_reader *reader, const pq_file *file, size_t row_group, size_t leaf,
                       pq_leaf_data_function *visit, void *self, pq_error *err);

#endif
