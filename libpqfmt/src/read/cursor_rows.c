/* Reads chosen rows of a leaf that is not repeated, where each entry is a row. */
#include <inttypes.h>

#include "base/cpu.h"
#include "read/cursor_state.h"
#include "vector/mask.h"

enum { WORDS_IN_BATCH = PQ_BATCH_ROWS / 64 };

/* Loads the page that holds `row`, which is past the current one. */
static pq_status enter_page(pq_cursor *cursor, uint64_t row, pq_error *err)
{
    const pq_chunk *chunk = &cursor->chunk;
    if ((uint64_t)chunk->column.meta_data.num_values > chunk->rows)
        return pq_cursor_fail_row_count(cursor, "more", err);
    cursor->row += cursor->entries_left;
    uint64_t indexed_end;
    PQ_TRY(pq_cursor_jump(cursor, row, cursor->row, &indexed_end, err));
    for (;;) {
        bool found;
        PQ_TRY(pq_cursor_next_page(cursor, &found, err));
        if (!found) return pq_cursor_fail_row_count(cursor, "fewer", err);
        uint64_t end = cursor->row + pq_page_entry_count(&cursor->pages.header);
        if (end > chunk->rows) return pq_cursor_fail_row_count(cursor, "more", err);
        if (indexed_end && end != indexed_end)
            return PQ_FAIL(err, PQ_BAD_DATA,
                           "the page at offset %" PRIu64 " and the offset index disagree on its "
                           "rows; --no-prune page reads without the index",
                           cursor->pages.offset);
        if (row < end) return pq_cursor_load_page(cursor, err);
        cursor->row = end;
    }
}

static void advance(pq_cursor *cursor, size_t count)
{
    cursor->row += count;
    cursor->entries_left -= count;
}

static pq_status skip_in_page(pq_cursor *cursor, size_t count, pq_error *err)
{
    size_t values = cursor->definition.all_max ? count : 0;
    for (size_t done = 0; !cursor->definition.all_max && done < count; done += PQ_BATCH_ROWS) {
        uint64_t bits[WORDS_IN_BATCH];
        size_t present;
        PQ_TRY(pq_levels_read_bits(&cursor->definition, PQ_MIN(count - done, (size_t)PQ_BATCH_ROWS),
                                   bits, &present, err));
        values += present;
    }
    advance(cursor, count);
    return pq_value_reader_take(&cursor->values, values, (pq_selection){0}, NULL, err);
}

/* Finds whether each chosen row has a value and, for those that do, the value's position. */
PQ_INLINE size_t rank_rows_body(const uint64_t *bits, pq_selection rows, uint8_t *has_value,
                                uint32_t *positions)
{
    uint32_t before[WORDS_IN_BATCH], total = 0;
    for (size_t word = 0; word <= rows.rows[rows.count - 1] / 64; word++) {
        before[word] = total;
        total += (uint32_t)__builtin_popcountll(bits[word]);
    }
    size_t count = 0;
    for (size_t i = 0; i < rows.count; i++) {
        uint32_t row = rows.rows[i];
        uint64_t up_to_row = bits[row / 64] << (63 - row % 64);
        positions[count] = before[row / 64] + (uint32_t)__builtin_popcountll(up_to_row << 1);
        count += has_value[i] = (uint8_t)(up_to_row >> 63);
    }
    return count;
}
PQ_KERNEL(size_t, rank_rows,
          (const uint64_t *bits, pq_selection rows, uint8_t *has_value, uint32_t *positions),
          (bits, rows, has_value, positions))

/* Takes chosen rows of the current page, counted from the cursor's, and sets their validity from
 * bit `first_bit` on. They span at most PQ_BATCH_ROWS. */
static pq_status take_in_page(pq_cursor *cursor, pq_selection rows, uint64_t *validity,
                              size_t first_bit, pq_arena *arena, pq_error *err)
{
    size_t span = pq_selection_row(rows, rows.count - 1) + 1, present = span;
    uint64_t bits[WORDS_IN_BATCH];
    if (!cursor->definition.all_max)
        PQ_TRY(pq_levels_read_bits(&cursor->definition, span, bits, &present, err));
    advance(cursor, span);
    if (present == span) return pq_value_reader_take(&cursor->values, span, rows, arena, err);

    pq_selection picks = {.count = present};
    uint32_t positions[PQ_BATCH_ROWS];
    if (rows.rows) {
        uint8_t has_value[PQ_BATCH_ROWS];
        picks = (pq_selection){positions, rank_rows(bits, rows, has_value, positions)};
        pq_mask_to_bits(has_value, rows.count, bits);
    }
    pq_bits_copy(validity, first_bit, bits, 0, rows.count);
    return pq_value_reader_take(&cursor->values, present, picks, arena, err);
}

/* Of the rows from index `done` on: those less than `limit` past `base`, counted from `base`. */
static pq_status narrow_rows(pq_selection rows, size_t done, size_t base, size_t limit,
                             pq_arena *arena, pq_selection *part, pq_error *err)
{
    *part = (pq_selection){.count = PQ_MIN(rows.count - done, limit)};
    if (!rows.rows) return PQ_OK;
    part->rows = rows.rows + done;
    while (part->rows[part->count - 1] - base >= limit) part->count--;
    if (!base) return PQ_OK;
    uint32_t *shifted;
    PQ_ARENA_ARRAY(shifted, arena, part->count, err);
    for (size_t i = 0; i < part->count; i++) shifted[i] = part->rows[i] - (uint32_t)base;
    part->rows = shifted;
    return PQ_OK;
}

static pq_status read_rows(pq_cursor *cursor, uint64_t first_row, pq_selection rows,
                           pq_arena *arena, pq_vector *vector, pq_error *err)
{
    uint64_t *validity;
    PQ_ARENA_ARRAY(validity, arena, pq_bit_words(rows.count), err);
    memset(validity, 0xFF, 8 * pq_bit_words(rows.count));
    pq_value_reader_begin(&cursor->values);

    pq_selection part;
    for (size_t done = 0; done < rows.count; done += part.count) {
        uint64_t row = first_row + pq_selection_row(rows, done);
        if (row >= cursor->row + cursor->entries_left) PQ_TRY(enter_page(cursor, row, err));
        /* Starting at `first_row` where possible saves renumbering the rows. */
        uint64_t start =
            cursor->row <= first_row && row - first_row < PQ_BATCH_ROWS ? first_row : row;
        pq_page_reader *pages = &cursor->pages;
        PQ_TRY(pq_page_blame(pages, skip_in_page(cursor, start - cursor->row, err), err));
        PQ_TRY(narrow_rows(rows, done, start - first_row,
                           PQ_MIN(cursor->entries_left, (size_t)PQ_BATCH_ROWS), arena, &part, err));
        PQ_TRY(pq_page_blame(pages, take_in_page(cursor, part, validity, done, arena, err), err));
    }
    PQ_TRY(pq_value_reader_result(&cursor->values, vector, err));
    return pq_vector_spread(vector, cursor->values.count, validity, rows.count, arena, vector, err);
}

pq_status pq_cursor_read(pq_cursor *cursor, uint64_t first_row, pq_selection rows, pq_arena *arena,
                         pq_vector *vector, pq_error *err)
{
    return pq_chunk_blame(&cursor->chunk, read_rows(cursor, first_row, rows, arena, vector, err),
                          err);
}
