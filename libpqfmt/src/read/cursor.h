/* A cursor reads one leaf's rows, a column chunk at a time. It only moves forward, and decompresses
 * a page only when a wanted row lies in it. It keeps its buffers from chunk to chunk. */
#ifndef PQ_READ_CURSOR_H
#define PQ_READ_CURSOR_H

#include "format/page_index.h"
#include "read/pages.h"
#include "vector/vector.h"

typedef struct pq_cursor pq_cursor;

/* The workspace must outlive the cursor. Messages from the functions below name the place. */
pq_status pq_cursor_new(pq_read_workspace *workspace, pq_cursor **cursor, pq_error *err);
void pq_cursor_free(pq_cursor *cursor); /* NULL is fine. */

/* Moves to the start of a chunk, and reads nothing yet. The file must stay open meanwhile. */
pq_status pq_cursor_open(pq_cursor *cursor, const pq_file *file, size_t row_group, size_t leaf,
                         pq_error *err);
const pq_chunk *pq_cursor_chunk(const pq_cursor *cursor);

/* The chunk's page index, which lasts until the next chunk. */
pq_status pq_cursor_page_index(pq_cursor *cursor, bool with_bounds, const pq_page_index **index,
                               pq_error *err);

/* The chunk's dictionary as a vector without codes; `entry_count` is 0 if there is none. */
pq_status pq_cursor_dictionary(pq_cursor *cursor, pq_vector *dictionary, pq_error *err);

/* Use just one of the two functions below on a chunk. Rows count from the row group's first, lie
 * within it, and come after all that were read before. Results borrow from `arena` and from the
 * cursor, until its next call. Values are in the leaf's type, as a flat or dictionary vector. */

/* For a leaf that is not repeated: the rows `first_row` + `rows`, of which there is at least one.
 * A row is NULL if the leaf or any struct around it is. */
pq_status pq_cursor_read(pq_cursor *cursor, uint64_t first_row, pq_selection rows, pq_arena *arena,
                         pq_vector *vector, pq_error *err);

typedef struct {
    size_t count;
    const uint8_t *repetition, *definition; /* A level for each entry, never above the leaf's. */
    size_t value_count;                     /* Entries at the leaf's max_definition. */
    pq_vector values;                       /* Just those, so none is NULL. */
} pq_entries;

/* For any leaf: all entries of `row_count` rows, of which there is at least one. */
pq_status pq_cursor_read_entries(pq_cursor *cursor, uint64_t first_row, size_t row_count,
                                 pq_arena *arena, pq_entries *entries, pq_error *err);

#endif
