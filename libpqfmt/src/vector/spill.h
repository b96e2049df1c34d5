/* Batches of any type, put aside and read back: in memory while there is room, and past that in
 * the context's temporary file.
 *
 * Workers may write, read and release blocks at once. */
#ifndef PQ_VECTOR_SPILL_H
#define PQ_VECTOR_SPILL_H

#include "base/context.h"
#include "vector/block.h"

typedef struct pq_spill pq_spill;

typedef enum {
    PQ_SPILL_ALWAYS,    /* Every block goes to the file. */
    PQ_SPILL_WHEN_FULL, /* Blocks stay in memory while pq_spill_has_room. */
    PQ_SPILL_IN_PASSING /* The same, and the memory of those released is kept for later ones. */
} pq_spill_policy;

/* Where some rows were put. The caller keeps these, so one spill serves any number of partitions
 * with one descriptor. */
typedef struct {
    struct pq_slab *slab;
    size_t size;   /* The bytes that the rows take when read. */
    size_t stored; /* Those that they take now. */
    uint32_t offset, rows;
} pq_spill_block;

/* `schema` is borrowed. */
pq_status pq_spill_new(pq_context *context, const pq_type *schema, pq_spill_policy policy,
                       pq_spill **spill, pq_error *err);
void pq_spill_free(pq_spill *spill); /* NULL is fine. */

/* Copies rows of a vector of any form for each column. `rows.rows` may be in any order, and there
 * may be any number of them. A block in the file costs a system call, so prefer large ones. */
pq_status pq_spill_write(pq_spill *spill, int worker, const pq_vector *columns, pq_selection rows,
                         pq_spill_block *block, pq_error *err);

/* Writes rows as one block or, if they are long, as several of a size that the memory limit has
 * room for, and hands each to `keep` in order. */
typedef pq_status pq_block_function(void *self, const pq_spill_block *block, pq_error *err);
pq_status pq_spill_write_bounded(pq_spill *spill, int worker, const pq_vector *columns,
                                 pq_selection rows, pq_block_function *keep, void *self,
                                 pq_error *err);

/* The block's rows as flat vectors, any number of times. They last until the arena is reset or the
 * block is released. */
pq_status pq_spill_read(const pq_spill *spill, const pq_spill_block *block, pq_arena *arena,
                        pq_batch *batch, pq_error *err);

/* The same, still packed, to be joined with others. A block in memory is not copied. */
pq_status pq_spill_fetch(const pq_spill *spill, const pq_spill_block *block, pq_arena *arena,
                         pq_block_slice *rows, pq_error *err);

/* The block will be released once more. */
void pq_spill_retain(const pq_spill_block *block);

/* Gives back the room of a block that will not be read again, ahead of pq_spill_free. */
void pq_spill_release(pq_spill *spill, const pq_spill_block *block);

/* The bytes that went to the file. */
uint64_t pq_spill_file_size(const pq_spill *spill);

/* The part of the memory limit that rows held for long leave free, for streams to work in. */
uint64_t pq_working_memory(const pq_context *context);

/* Whether `size` more bytes may be held for long. An operator that holds rows spills once this is
 * false. */
bool pq_spill_has_room(const pq_context *context, size_t size);

#endif
