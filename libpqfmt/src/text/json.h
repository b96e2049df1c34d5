/* JSON whose rows are objects: one on each line, in an array, or just one after another.
 *
 * A row is checked whole, but only its outermost members are kept. What is nested in them is split
 * when its column is converted, so a column that no query wants costs one pass. */
#ifndef PQ_TEXT_JSON_H
#define PQ_TEXT_JSON_H

#include "text/cells.h"

typedef struct {
    pq_cell key; /* A STRING, or BARE if it had escapes, which are resolved. */
    pq_cell value;
} pq_json_member;

/* False if the text, which ends with a zero, starts with an array or an object of several lines. */
bool pq_json_is_by_lines(pq_bytes text);

/* The size of the whole rows at the start of `text`, where rows may span lines. */
size_t pq_json_cut(pq_bytes text);

/* Makes the next batch, with faults marked. After one that is not `by_lines`, nothing follows. */
pq_status pq_json_split(bool by_lines, pq_splitter *splitter, size_t most, pq_error *err);

/* Appends a pq_json_member for each member of an OBJECT, or element of a LIST. */
pq_status pq_json_open(const pq_cell *container, pq_buffer *members, pq_arena *arena,
                       pq_error *err);

/* Makes an ESCAPED cell a STRING. */
pq_status pq_json_unescape(pq_cell *cell, pq_arena *arena, pq_error *err);

/* If a cell's text is one JSON value, makes the cell that value. */
pq_status pq_json_reparse(pq_cell *cell, pq_arena *arena, pq_error *err);

#endif
