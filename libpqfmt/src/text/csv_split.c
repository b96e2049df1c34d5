/* From a batch's lines to its rows and cells. */
#include "base/byte_masks.h"
#include "text/csv.h"
#include "vector/numeral.h"

static inline pq_bytes raw_field(const pq_splitter *splitter, const pq_text_row *row, size_t field)
{
    if (field >= row->count) return (pq_bytes){splitter->text.data, 0};
    const uint32_t *end = (const uint32_t *)splitter->parts.data + row->first + field;
    uint32_t start = end[-1] + 1;
    return (pq_bytes){splitter->text.data + start, PQ_MIN(*end, row->offset + row->size) - start};
}

size_t pq_csv_filled(const pq_csv_dialect *dialect, const pq_splitter *splitter,
                     const pq_text_row *row)
{
    for (size_t count = row->count; count; count--) {
        pq_bytes field = pq_bytes_trim(raw_field(splitter, row, count - 1));
        if (field.size &&
            !(dialect->quotes_all && field.size == 2 && field.data[0] == dialect->quote))
            return count;
    }
    return 0;
}

/* Where the quote that opens `field` is closed. */
static size_t closing_quote(const pq_csv_dialect *dialect, pq_bytes field, bool *has_doubled)
{
    size_t at = 1;
    while (at < field.size) {
        unsigned quotes = pq_match16(field.data + at, dialect->quote);
        at += (size_t)__builtin_ctz(quotes | 1U << 16);
        if (!quotes) continue;
        if (at + 1 >= field.size || field.data[at + 1] != dialect->quote) break;
        *has_doubled = true;
        at += 2;
    }
    return at;
}

/* `"Hi" she said` is plain text. But if its quotes hide a delimiter or a line end, or are escaped
 * in another way, the row has not been cut where its writer meant. */
static bool is_misquoted(const pq_csv_dialect *dialect, pq_bytes field)
{
    field = pq_bytes_trim(field);
    if (!field.size || field.data[0] != dialect->quote) return false;
    bool has_doubled;
    size_t closing = closing_quote(dialect, field, &has_doubled);
    return closing + 1 < field.size &&
           (field.data[closing - 1] == '\\' || memchr(field.data, dialect->delimiter, closing) ||
            memchr(field.data, dialect->newline, closing));
}

static const char *find_misquoting(const pq_csv_dialect *dialect, const pq_splitter *splitter,
                                   const pq_text_row *row)
{
    for (size_t i = 0; i < row->count; i++)
        if (is_misquoted(dialect, raw_field(splitter, row, i)))
            return "text follows a closing quote; a quote within quotes is written twice, or give "
                   "--quote none";
    return NULL;
}

/* Whether every quote opens or closes a whole field or is doubled, so that none needs a closer
 * look. */
PQ_INLINE bool quotes_are_tidy_body(pq_csv_dialect dialect, pq_bytes text)
{
    uint64_t inside = 0;
    uint64_t closed = 0;
    uint64_t may_open = 1;
    for (size_t at = 0; at < text.size; at += 64) {
        const uint8_t *block = text.data + at;
        uint64_t quotes = pq_match64(block, dialect.quote);
        uint64_t edges = quotes | pq_match64(block, dialect.delimiter) |
                         pq_match64(block, dialect.newline) | pq_match64(block, '\r');
        inside = pq_mask_carry(inside) ^ pq_mask_between(quotes);
        uint64_t untidy = (quotes & inside & ~(edges << 1 | may_open)) |
                          (((quotes & ~inside) << 1 | closed) & ~edges);
        if (untidy & pq_mask_within(text.size - at)) return false;
        closed = (quotes & ~inside) >> 63;
        may_open = edges >> 63;
    }
    return true;
}
PQ_KERNEL(bool, quotes_are_tidy, (pq_csv_dialect dialect, pq_bytes text), (dialect, text))

static bool repeats_header(const pq_csv_dialect *dialect, pq_bytes line)
{
    if (line.size > 3 && memcmp(line.data, "\uFEFF", 3) == 0) pq_bytes_skip(&line, 3);
    return dialect->header.size && line.data[0] == dialect->header.data[0] &&
           dialect->field_count > 1 && pq_bytes_equal(line, dialect->header);
}

static bool is_total(const pq_csv_dialect *dialect, pq_bytes line)
{
    return line.data[0] == 'T' && pq_bytes_take_word(&line, "total") &&
           pq_bytes_take(&line, dialect->delimiter);
}

pq_status pq_csv_split(const pq_csv_dialect *dialect, pq_splitter *splitter, size_t most,
                       pq_error *err)
{
    pq_bytes batch = {splitter->text.data + splitter->position, splitter->position};
    PQ_TRY(pq_csv_split_lines(dialect, splitter, most, err));
    batch.size = splitter->position - batch.size;
    splitter->is_simple = !memchr(batch.data, dialect->quote, batch.size);
    bool tidy = splitter->is_simple || quotes_are_tidy(*dialect, batch);

    size_t kept = 0;
    for (size_t i = 0; i < splitter->count; i++) {
        pq_text_row *row = &splitter->rows[i];
        pq_bytes line = {splitter->text.data + row->offset, row->size};
        bool may_be_empty =
            line.data[0] <= ' ' || line.data[0] == dialect->delimiter ||
            (dialect->quotes_all && line.size > 1 && line.data[1] == dialect->quote);
        if (may_be_empty && !row->fault && !pq_csv_filled(dialect, splitter, row)) {
            row->count = 0;
            splitter->tally.empty += !splitter->keeps_empty_rows;
            if (!splitter->keeps_empty_rows) continue;
        } else if (repeats_header(dialect, line)) {
            splitter->tally.repeated_headers++;
            continue;
        }
        splitter->tally.totals += is_total(dialect, line);
        if (!tidy && !row->fault) row->fault = find_misquoting(dialect, splitter, row);
        if (row->count != dialect->field_count && row->count && !row->fault) {
            splitter->tally.short_rows += row->count < dialect->field_count;
            if (pq_csv_filled(dialect, splitter, row) > dialect->field_count)
                PQ_TRY(pq_arena_printf(
                    &splitter->scratch, &row->fault, err,
                    "the row has %u fields, but the table has %zu%s", row->count,
                    dialect->field_count,
                    dialect->field_count == 1 ? "; check --delimiter and --skip-rows" : ""));
        }
        if (row->count != dialect->field_count) splitter->is_simple = false;
        if (kept++ != i) splitter->rows[kept - 1] = *row;
    }
    splitter->count = kept;
    return PQ_OK;
}

/* Finishes a cell that is not simply its field. `*quoted` tells whether it had quotes. */
static pq_status unquote(const pq_csv_dialect *dialect, pq_arena *scratch, pq_cell *cell,
                         bool *quoted, pq_error *err)
{
    pq_bytes field = pq_bytes_trim(pq_cell_bytes(cell));
    bool has_doubled = false;
    *quoted = field.size > 1 && field.data[0] == dialect->quote &&
              closing_quote(dialect, field, &has_doubled) == field.size - 1;
    if (*quoted) field = (pq_bytes){field.data + 1, field.size - 2};
    if (!*quoted && !dialect->padded) return PQ_OK;
    cell->data = field.data;
    cell->size = (uint32_t)field.size;
    if (!field.size && (!*quoted || dialect->quotes_all)) cell->kind = PQ_CELL_NULL;
    if (!*quoted || !has_doubled) return PQ_OK;

    uint8_t *to;
    PQ_ARENA_ARRAY(to, scratch, field.size, err);
    cell->data = to;
    for (size_t i = 0; i < field.size; i += 1 + (field.data[i] == dialect->quote))
        *to++ = field.data[i];
    cell->size = (uint32_t)(to - cell->data);
    return PQ_OK;
}

PQ_INLINE pq_cell raw_cell(const pq_splitter *splitter, size_t row, size_t field)
{
    pq_bytes raw = raw_field(splitter, &splitter->rows[row], field);
    return (pq_cell){.data = raw.data,
                     .size = (uint32_t)raw.size,
                     .row = (uint16_t)row,
                     .kind = raw.size ? PQ_CELL_BARE : PQ_CELL_NULL};
}

pq_status pq_csv_cell(const pq_csv_dialect *dialect, pq_splitter *splitter, size_t row,
                      size_t field, pq_cell *cell, pq_error *err)
{
    bool quoted;
    *cell = raw_cell(splitter, row, field);
    return unquote(dialect, &splitter->scratch, cell, &quoted, err);
}

static bool stands_for_null(const pq_cell *cell, const char *const *nulls)
{
    for (; *nulls; nulls++)
        if (pq_bytes_equal(pq_cell_bytes(cell), pq_bytes_of(*nulls))) return true;
    return false;
}

/* The last field ends before any CR, where its row does. */
PQ_INLINE void simple_column(const pq_splitter *batch, size_t field, bool is_last, pq_cell *cells)
{
    const uint32_t *ends = (const uint32_t *)batch->parts.data + field;
    uint64_t kind = (uint64_t)PQ_CELL_BARE << 48;
    for (uint64_t i = 0; i < batch->count; i++) {
        const pq_text_row *row = &batch->rows[i];
        uint32_t start = ends[row->first - 1] + 1;
        uint32_t size = (is_last ? row->offset + row->size : ends[row->first]) - start;
        cells[i].data = batch->text.data + start;
        cells[i].word = size | i << 32 | (size ? kind : 0);
    }
}

pq_status pq_csv_column(const pq_csv_dialect *dialect, pq_splitter *splitter, size_t field,
                        const char *const *nulls, pq_cell *cells, pq_error *err)
{
    const pq_splitter batch = *splitter; /* A copy, which no store to a cell can change. */
    uint8_t quote = dialect->quote;
    bool plain = !dialect->padded && !nulls;
    if (plain && batch.is_simple && field < dialect->field_count) {
        if (field + 1 == dialect->field_count)
            simple_column(&batch, field, true, cells);
        else
            simple_column(&batch, field, false, cells);
        return PQ_OK;
    }
    for (size_t row = 0; row < batch.count; row++) {
        cells[row] = raw_cell(&batch, row, field);
        uint8_t first = cells[row].data[0];
        if (plain && first != quote && first != ' ') continue;
        bool quoted;
        PQ_TRY(unquote(dialect, &splitter->scratch, &cells[row], &quoted, err));
        if (nulls && (!quoted || dialect->quotes_all) && stands_for_null(&cells[row], nulls))
            cells[row].kind = PQ_CELL_NULL;
    }
    return PQ_OK;
}
