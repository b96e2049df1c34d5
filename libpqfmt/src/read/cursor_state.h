/* What the parts of a cursor share. cursor.c moves from page to page; cursor_rows.c and
 * cursor_entries.c read within them. Messages from here lack the chunk's place. */
#ifndef PQ_READ_CURSOR_STATE_H
#define PQ_READ_CURSOR_STATE_H

#include "format/level_decoder.h"
#include "read/cursor.h"
#include "read/values.h"

struct pq_cursor {
    pq_arena arena; /* For what lasts as long as the chunk. */
    pq_chunk chunk;
    pq_page_reader pages;
    pq_page_index index;
    bool has_read_offsets, has_read_bounds, has_sought_dictionary, has_checked_counts;

    uint64_t row;        /* The next to be read. */
    size_t entries_left; /* Those of the current page whose levels are yet to be decoded. */
    pq_level_decoder repetition, definition;
    pq_value_reader values;
    /* The current page's rows by the index, or 0 if they are not checked, and by its levels. */
    uint64_t page_rows, page_rows_seen;

    /* For pq_cursor_read_entries: levels decoded from the current page. The first `level_count`
     * belong to the last result, and the rest to later rows. */
    pq_buffer repetitions, definitions;
    size_t level_count;
};

/* Goes on to the next data page, whose header is then in `pages`. */
pq_status pq_cursor_next_page(pq_cursor *cursor, bool *found, pq_error *err);

/* Makes that page the current one. */
pq_status pq_cursor_load_page(pq_cursor *cursor, pq_error *err);

/* If the offset index puts `row` in a page that starts at `earliest` or later, makes that page the
 * next and sets `*end_row` to the row after its last. Otherwise sets it to 0. */
pq_status pq_cursor_jump(pq_cursor *cursor, uint64_t row, uint64_t earliest, uint64_t *end_row,
                         pq_error *err);

/* Reads the offset index, if there is one and it is not to be ignored. */
pq_status pq_cursor_read_offsets(pq_cursor *cursor, pq_error *err);

/* Checks the header in `pages` against the footer and the offset index. */
pq_status pq_cursor_check_header(pq_cursor *cursor, pq_error *err);

/* The same for the levels just decoded, among which `starts` rows start. */
pq_status pq_cursor_check_row_starts(pq_cursor *cursor, size_t starts, pq_error *err);

pq_status pq_cursor_fail_row_count(const pq_cursor *cursor, const char *more_or_fewer,
                                   pq_error *err);

#endif
