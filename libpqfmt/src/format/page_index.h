/* A chunk's offset index, which locates its data pages, and column index, which bounds them.
 *
 * Indexes are optional, so one that is absent, damaged or not to be trusted reads as none. Only
 * I/O and memory fail. Results live in the arena. */
#ifndef PQ_FORMAT_PAGE_INDEX_H
#define PQ_FORMAT_PAGE_INDEX_H

#include "format/statistics.h"

typedef struct {
    /* No pages if there is no index. Otherwise they lie in the chunk, in order and apart, and their
     * first rows ascend strictly from 0 and are below the chunk's rows. */
    pq_offset_index offsets;
    const pq_bounds *bounds; /* One a page, or NULL. */
    const char *fault;       /* Why an index that the footer points to was set aside, or NULL. */
    const pq_column_index
        *stored; /* As written, trusted or not, with a list item a page; or NULL. */
} pq_page_index;

/* Reads the offset index, overwriting `index`. */
pq_status pq_page_index_read_offsets(const pq_chunk *chunk, pq_arena *arena, pq_page_index *index,
                                     pq_error *err);

/* Adds the column index, after the call above. */
pq_status pq_page_index_read_bounds(const pq_chunk *chunk, pq_arena *arena, pq_page_index *index,
                                    pq_error *err);

/* The row after a page's last. */
static inline uint64_t pq_page_end_row(const pq_chunk *chunk, const pq_offset_index *offsets,
                                       size_t page)
{
    if (page + 1 == offsets->page_locations.count) return chunk->rows;
    return (uint64_t)offsets->page_locations.items[page + 1].first_row_index;
}

#endif
