/* A context's one temporary file. It has no name, so nothing is ever left behind, and it is closed
 * whenever nobody holds any of it.
 *
 * Room is lent in extents, and those given back are lent again. So a job that moves rows from one
 * stage to the next needs disk, and page cache, for only one copy of them. */
#ifndef PQ_BASE_TEMP_FILE_H
#define PQ_BASE_TEMP_FILE_H

#include <pthread.h>

#include "base/buffer.h"

enum { PQ_EXTENT = 4 << 20 };

typedef struct {
    pthread_mutex_t lock;
    int descriptor; /* Open if any extent is lent. */
    uint64_t extents, lent;
    pq_buffer unused; /* Their offsets. It always has room for all. */
} pq_temp_file;

/* Room for `size` bytes, in whole extents. Threads may do all of these at once. */
pq_status pq_temp_take(pq_context *context, size_t size, uint64_t *offset, pq_error *err);
void pq_temp_give_back(pq_context *context, size_t size, uint64_t offset);

pq_status pq_temp_write(const pq_context *context, uint64_t offset, pq_bytes bytes, pq_error *err);
pq_status pq_temp_read(const pq_context *context, uint64_t offset, size_t size, void *into,
                       pq_error *err);

#endif
