/* Chunks are cut by one worker at a time, and copying a file's bytes would be most of that time. So
 * each worker reads a later block beforehand, and whoever cuts that part of the file takes it. */
#ifndef PQ_TEXT_BLOCKS_AHEAD_H
#define PQ_TEXT_BLOCKS_AHEAD_H

#include <pthread.h>

#include "base/buffer.h"
#include "base/source.h"

/* A block starts this far into its buffer, so that the start of its first row fits before it. */
enum { PQ_BLOCK_HEADROOM = 4 << 10 };

/* Where a block's first row seems to start and, if it does, where its last whole row ends. */
typedef struct {
    size_t start, end;
} pq_block_rows_guess;

/* The blocks to read, and what to learn of each while it is in the cache. */
typedef struct {
    pq_source *source; /* NULL if there are none. */
    uint64_t offset;
    size_t block_size;
    pq_block_rows_guess (*guess)(const void *user, pq_bytes block);
    const void *user;
} pq_block_plan;

typedef struct {
    pq_context *context;
    pthread_mutex_t lock;
    pthread_cond_t block_read;
    struct pq_block_ahead *blocks; /* As many as there are threads. */
    pq_block_plan plan;
    uint64_t course; /* Counts the restarts. */
} pq_blocks_ahead;

/* Free them even if this fails. */
pq_status pq_blocks_ahead_init(pq_blocks_ahead *ahead, pq_context *context, pq_error *err);
void pq_blocks_ahead_free(pq_blocks_ahead *ahead);

/* Drops what has been read. */
void pq_blocks_ahead_restart(pq_blocks_ahead *ahead, pq_block_plan plan);

/* Workers may call this at once. A block that cannot be read is left for the ordinary read. */
void pq_blocks_ahead_read(pq_blocks_ahead *ahead);

/* Exchanges `buffer` for that of the block at `offset`, if there is one. */
bool pq_blocks_ahead_take(pq_blocks_ahead *ahead, uint64_t offset, pq_buffer *buffer,
                          pq_block_rows_guess *rows);

#endif
