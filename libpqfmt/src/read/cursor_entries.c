/* Reads whole rows of any leaf, as levels and values. Only an offset index tells where a page's
 * rows start: otherwise a row may go on in the next page, and ends at the next repetition of 0. */
#include "base/context.h"
#include "read/cursor_state.h"

/* Levels are decoded this many at a time, so fewer than this are left over for the next call. */
enum { LEVELS_AT_ONCE = 2048 };

static void drop_front(pq_buffer *levels, size_t count)
{
    levels->size -= count;
    if (levels->size) memmove(levels->data, levels->data + count, levels->size);
}

static void drop_used_levels(pq_cursor *cursor)
{
    drop_front(&cursor->repetitions, cursor->level_count);
    drop_front(&cursor->definitions, cursor->level_count);
    cursor->level_count = 0;
}

static pq_status append_levels(pq_level_decoder *decoder, size_t count, pq_buffer *levels,
                               pq_error *err)
{
    PQ_TRY(pq_buffer_reserve(levels, count, err));
    levels->size += count;
    return pq_levels_read(decoder, count, levels->data + levels->size - count, err);
}

/* Decodes more levels, unless the chunk has ended. */
static pq_status decode_levels(pq_cursor *cursor, bool *found, pq_error *err)
{
    *found = true;
    if (!cursor->entries_left) {
        PQ_TRY(pq_cursor_next_page(cursor, found, err));
        if (!*found) return PQ_OK;
        PQ_TRY(pq_cursor_load_page(cursor, err));
    }
    size_t count = PQ_MIN(cursor->entries_left, (size_t)LEVELS_AT_ONCE);
    cursor->entries_left -= count;
    pq_status status = append_levels(&cursor->repetition, count, &cursor->repetitions, err);
    if (status == PQ_OK)
        status = append_levels(&cursor->definition, count, &cursor->definitions, err);
    if (status == PQ_OK) {
        const uint8_t *added = cursor->repetitions.data + cursor->repetitions.size - count;
        status = pq_cursor_check_row_starts(cursor, pq_count_level(added, count, 0), err);
    }
    return pq_page_blame(&cursor->pages, status, err);
}

/* How many of the entries come before the start of row `*rows_wanted` + 1, which is counted down.
 */
static size_t entries_within(const uint8_t *repetitions, size_t count, uint64_t *rows_wanted)
{
    size_t starts = pq_count_level(repetitions, count, 0), taken = 0;
    if (starts <= *rows_wanted) {
        *rows_wanted -= starts;
        return count;
    }
    for (starts = *rows_wanted + 1; (starts -= repetitions[taken] == 0);) taken++;
    *rows_wanted = 0;
    return taken;
}

/* Passes rows, adding their levels and values to the result if `keep`. */
static pq_status pass_rows(pq_cursor *cursor, uint64_t row_count, bool keep, pq_arena *arena,
                           pq_error *err)
{
    const pq_leaf *leaf = cursor->chunk.leaf;
    uint64_t wanted = row_count;
    while (wanted || leaf->max_repetition) {
        if (cursor->level_count == cursor->repetitions.size) {
            bool found;
            PQ_TRY(pq_check_cancelled(cursor->arena.context, err));
            PQ_TRY(decode_levels(cursor, &found, err));
            if (!found) break;
        }
        size_t first = cursor->level_count, available = cursor->repetitions.size - first;
        const uint8_t *repetitions = cursor->repetitions.data + first;
        if (wanted == row_count && repetitions[0])
            return PQ_FAIL(err, PQ_BAD_DATA, "a row starts with repetition level %d, not 0",
                           repetitions[0]);
        size_t taken = entries_within(repetitions, available, &wanted);
        size_t values =
            pq_count_level(cursor->definitions.data + first, taken, leaf->max_definition);
        pq_selection picks = {.count = keep ? values : 0};
        PQ_TRY(pq_page_blame(
            &cursor->pages, pq_value_reader_take(&cursor->values, values, picks, arena, err), err));
        cursor->level_count += taken;
        if (!keep) drop_used_levels(cursor);
        if (cursor->level_count > INT32_MAX)
            return PQ_FAIL(err, PQ_LIMIT, "one batch of rows has over 2^31 list elements");
        if (taken < available) break;
    }
    if (wanted) return pq_cursor_fail_row_count(cursor, "fewer", err);
    cursor->row += row_count;
    if (cursor->row == cursor->chunk.rows && cursor->level_count < cursor->repetitions.size)
        return pq_cursor_fail_row_count(cursor, "more", err);
    return PQ_OK;
}

static pq_status read_entries(pq_cursor *cursor, uint64_t first_row, size_t row_count,
                              pq_arena *arena, pq_entries *entries, pq_error *err)
{
    drop_used_levels(cursor);
    pq_value_reader_begin(&cursor->values);
    uint64_t jumped;
    PQ_TRY(pq_cursor_jump(cursor, first_row, cursor->row + 1, &jumped, err));
    if (jumped) cursor->repetitions.size = cursor->definitions.size = 0;
    if (first_row > cursor->row)
        PQ_TRY(pass_rows(cursor, first_row - cursor->row, false, arena, err));
    PQ_TRY(pass_rows(cursor, row_count, true, arena, err));
    *entries = (pq_entries){.count = cursor->level_count,
                            .repetition = cursor->repetitions.data,
                            .definition = cursor->definitions.data,
                            .value_count = cursor->values.count};
    return pq_value_reader_result(&cursor->values, &entries->values, err);
}

pq_status pq_cursor_read_entries(pq_cursor *cursor, uint64_t first_row, size_t row_count,
                                 pq_arena *arena, pq_entries *entries, pq_error *err)
{
    return pq_chunk_blame(&cursor->chunk,
                          read_entries(cursor, first_row, row_count, arena, entries, err), err);
}
