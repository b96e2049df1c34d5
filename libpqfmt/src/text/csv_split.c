#include "text/byte_masks.h"
#include "text/csv.h"
#include "vector/numeral.h"

/* What one block of 64 bytes hands to the next. */
typedef struct {
    uint64_t inside;   /* All ones within quotes. */
    uint64_t may_open; /* 1 after a delimiter, a line end or a closing quote. */
} quote_state;

typedef struct {
    uint64_t fields, lines; /* Their ends, outside quotes. */
} block_ends;

static bool starts_field(const pq_csv_dialect *dialect, const uint8_t *text, size_t at)
{
    while (at && text[at - 1] == ' ' && dialect->delimiter != ' ') at--;
    return !at || text[at - 1] == dialect->delimiter || text[at - 1] == dialect->newline;
}

/* Of a block's quotes, those that open or close a field. */
static uint64_t real_quotes(const pq_csv_dialect *dialect, const uint8_t *text, size_t at,
                            uint64_t quotes, quote_state state)
{
    uint64_t real = 0;
    for (bool inside = state.inside; quotes; quotes &= quotes - 1) {
        int bit = __builtin_ctzll(quotes);
        bool doubled = ((real << 1 | state.may_open) >> bit) & 1;
        if (!inside && !doubled && !starts_field(dialect, text, at + (size_t)bit)) continue;
        real |= (uint64_t)1 << bit;
        inside = !inside;
    }
    return real;
}

/* Counting quotes tells what is inside them, as long as each opening one stands where it may. */
PQ_INLINE block_ends scan_block(const pq_csv_dialect *dialect, pq_bytes text, size_t at,
                                quote_state *state)
{
    uint64_t within = pq_mask_within(text.size - at);
    uint64_t lines = pq_match64(text.data + at, dialect->newline) & within;
    uint64_t fields = (pq_match64(text.data + at, dialect->delimiter) & within) | lines;
    uint64_t quotes = pq_match64(text.data + at, '"');
    uint64_t inside = state->inside;
    if (quotes) {
        inside ^= pq_mask_between(quotes);
        if (quotes & inside & ~((fields | quotes) << 1 | state->may_open)) {
            quotes = real_quotes(dialect, text.data, at, quotes, *state);
            inside = state->inside ^ pq_mask_between(quotes);
        }
    }
    *state = (quote_state){pq_mask_carry(inside), (fields | quotes) >> 63};
    return (block_ends){fields & ~inside, lines & ~inside};
}

PQ_INLINE size_t cut_quoted_body(pq_csv_dialect dialect, pq_bytes text)
{
    quote_state state = {.may_open = 1};
    size_t cut = 0;
    for (size_t at = 0; at < text.size; at += 64) {
        uint64_t lines = scan_block(&dialect, text, at, &state).lines;
        cut = lines ? at + pq_bit_width(lines) : cut;
    }
    return cut;
}
PQ_KERNEL(size_t, cut_quoted, (pq_csv_dialect dialect, pq_bytes text), (dialect, text))

size_t pq_csv_cut(const pq_csv_dialect *dialect, pq_bytes text)
{
    if (memchr(text.data, '"', text.size)) return cut_quoted(*dialect, text);
    const uint8_t *last = memrchr(text.data, dialect->newline, text.size);
    return last ? (size_t)(last + 1 - text.data) : 0;
}

/* Indexing in progress. `ends[0]` stands for the end of a field before the first. */
typedef struct {
    pq_bytes text; /* From the batch's start. */
    uint32_t base; /* That start's offset in the chunk. */
    size_t at;
    quote_state state;
    uint32_t *ends, *line_ends; /* Offsets in the chunk; places in `ends`. */
    size_t end_count, end_room, line_count, line_room;
} csv_index;

enum { INDEX_SLACK = 72 };

/* A loop over a mask's bits would end at a different count each time, which no processor predicts.
 * So a fixed number of places is written, of which some are left over and written again. */
PQ_INLINE void index_blocks_body(pq_csv_dialect dialect, csv_index *progress)
{
    const uint64_t last = (uint64_t)1 << 63;
    csv_index index = *progress;
    for (; index.at < index.text.size && index.end_count < index.end_room &&
           index.line_count < index.line_room;
         index.at += 64) {
        block_ends block = scan_block(&dialect, index.text, index.at, &index.state);
        uint32_t *to = index.line_ends + index.line_count;
        index.line_count += (size_t)__builtin_popcountll(block.lines);
        do {
            for (int i = 0; i < 2; i++, block.lines &= block.lines - 1)
                *to++ =
                    (uint32_t)index.end_count +
                    (uint32_t)__builtin_popcountll(block.fields & (block.lines - 1) & ~block.lines);
        } while (block.lines);

        to = index.ends + index.end_count;
        index.end_count += (size_t)__builtin_popcountll(block.fields);
        uint32_t offset = index.base + (uint32_t)index.at;
        do {
            for (int i = 0; i < 10; i++, block.fields &= block.fields - 1)
                *to++ = offset + (uint32_t)__builtin_ctzll(block.fields | last);
        } while (block.fields);
    }
    *progress = index;
}
PQ_VOID_KERNEL(index_blocks, (pq_csv_dialect dialect, csv_index *progress), (dialect, progress))

static pq_status build_index(const pq_csv_dialect *dialect, pq_buffer *ends, csv_index *index,
                             pq_error *err)
{
    uint32_t before = index->base - 1;
    ends->size = 0;
    PQ_TRY(pq_buffer_append(ends, &before, sizeof before, err));
    index->end_count = 1;
    while (index->at < index->text.size && index->line_count < index->line_room) {
        PQ_TRY(pq_buffer_reserve(ends, sizeof before * 4 * INDEX_SLACK, err));
        index->ends = (uint32_t *)ends->data;
        index->end_room = ends->capacity / sizeof before - INDEX_SLACK;
        index_blocks(*dialect, index);
        ends->size = index->end_count * sizeof before;
    }
    return PQ_OK;
}

pq_status pq_csv_split_lines(const pq_csv_dialect *dialect, pq_splitter *splitter, size_t most,
                             pq_error *err)
{
    pq_bytes text = splitter->text;
    csv_index index = {.text = {text.data + splitter->position, text.size - splitter->position},
                       .base = (uint32_t)splitter->position,
                       .state = {.may_open = 1},
                       .line_room = most};
    pq_arena_reset(&splitter->scratch);
    PQ_ARENA_ARRAY(splitter->rows, &splitter->scratch, most, err);
    PQ_ARENA_ARRAY(index.line_ends, &splitter->scratch, most + INDEX_SLACK, err);
    PQ_TRY(build_index(dialect, &splitter->parts, &index, err));

    splitter->count = PQ_MIN(index.line_count, most);
    uint32_t first = 1;
    uint32_t offset = index.base;
    for (size_t i = 0; i < splitter->count; i++) {
        uint32_t last = index.line_ends[i];
        uint32_t end = index.ends[last];
        uint32_t size = end - offset;
        while (size && text.data[offset + size - 1] == '\r') size--;
        splitter->rows[i] = (pq_text_row){offset, size, first, last + 1 - first, NULL};
        first = last + 1;
        offset = end + 1;
    }
    if (!splitter->count && offset < text.size) {
        const uint8_t *end = memchr(index.text.data, dialect->newline, index.text.size);
        uint32_t size = (uint32_t)(end ? (size_t)(end - index.text.data) : index.text.size);
        splitter->rows[splitter->count++] =
            (pq_text_row){offset, size, 1, 0, "a quote is opened and never closed"};
        offset += size + (end != NULL);
    }
    splitter->position = offset;
    return PQ_OK;
}

static inline pq_bytes raw_field(const pq_splitter *splitter, const pq_text_row *row, size_t field)
{
    if (field >= row->count) return (pq_bytes){splitter->text.data, 0};
    const uint32_t *end = (const uint32_t *)splitter->parts.data + row->first + field;
    uint32_t start = end[-1] + 1;
    return (pq_bytes){splitter->text.data + start, PQ_MIN(*end, row->offset + row->size) - start};
}

size_t pq_csv_filled(const pq_splitter *splitter, const pq_text_row *row)
{
    for (size_t count = row->count; count; count--) {
        pq_bytes field = pq_bytes_trim(raw_field(splitter, row, count - 1));
        if (field.size && !pq_bytes_equal(field, pq_bytes_of("\"\""))) return count;
    }
    return 0;
}

/* Where the quote that opens `field` is closed. */
static size_t closing_quote(pq_bytes field, bool *has_doubled)
{
    size_t at = 1;
    while (at < field.size) {
        unsigned quotes = pq_match16(field.data + at, '"');
        at += (size_t)__builtin_ctz(quotes | 1U << 16);
        if (!quotes) continue;
        if (at + 1 >= field.size || field.data[at + 1] != '"') break;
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
    if (!field.size || field.data[0] != '"') return false;
    bool has_doubled;
    size_t closing = closing_quote(field, &has_doubled);
    return closing + 1 < field.size &&
           (field.data[closing - 1] == '\\' || memchr(field.data, dialect->delimiter, closing) ||
            memchr(field.data, dialect->newline, closing));
}

static const char *find_misquoting(const pq_csv_dialect *dialect, const pq_splitter *splitter,
                                   const pq_text_row *row)
{
    for (size_t i = 0; i < row->count; i++)
        if (is_misquoted(dialect, raw_field(splitter, row, i)))
            return "text follows a closing quote; a quote within quotes is written twice";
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
        uint64_t quotes = pq_match64(block, '"');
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
    if (line.size != dialect->header.size && line.size != dialect->header.size + 3) return false;
    pq_bytes_take_word(&line, "\uFEFF");
    return dialect->field_count > 1 && pq_bytes_equal(line, dialect->header);
}

pq_status pq_csv_split(const pq_csv_dialect *dialect, pq_splitter *splitter, size_t most,
                       pq_error *err)
{
    pq_bytes batch = {splitter->text.data + splitter->position, splitter->position};
    PQ_TRY(pq_csv_split_lines(dialect, splitter, most, err));
    batch.size = splitter->position - batch.size;
    bool tidy = !memchr(batch.data, '"', batch.size) || quotes_are_tidy(*dialect, batch);

    size_t kept = 0;
    for (size_t i = 0; i < splitter->count; i++) {
        pq_text_row *row = &splitter->rows[i];
        pq_bytes line = {splitter->text.data + row->offset, row->size};
        /* Alone on its line, "" is an empty string. */
        bool may_be_empty =
            line.data[0] <= ' ' || line.data[0] == dialect->delimiter ||
            (line.data[0] == '"' && line.data[1] == '"' && dialect->field_count > 1);
        if (may_be_empty && !row->fault && !pq_csv_filled(splitter, row)) {
            row->count = 0;
            splitter->tally.empty += !splitter->keeps_empty_rows;
            if (!splitter->keeps_empty_rows) continue;
        } else if (repeats_header(dialect, line)) {
            splitter->tally.repeated_headers++;
            continue;
        }
        if (!tidy && !row->fault) row->fault = find_misquoting(dialect, splitter, row);
        if (row->count != dialect->field_count && row->count && !row->fault) {
            splitter->tally.short_rows += row->count < dialect->field_count;
            if (pq_csv_filled(splitter, row) > dialect->field_count)
                PQ_TRY(pq_arena_printf(&splitter->scratch, &row->fault, err,
                                       "the row has %u fields, but there are %zu columns",
                                       row->count, dialect->field_count));
        }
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
    *quoted = field.size > 1 && field.data[0] == '"' &&
              closing_quote(field, &has_doubled) == field.size - 1;
    if (*quoted) field = (pq_bytes){field.data + 1, field.size - 2};
    if (!*quoted && !dialect->padded) return PQ_OK;
    cell->data = field.data;
    cell->size = (uint32_t)field.size;
    if (!*quoted && !field.size) cell->kind = PQ_CELL_NULL;
    if (!*quoted || !has_doubled) return PQ_OK;

    uint8_t *to;
    PQ_ARENA_ARRAY(to, scratch, field.size, err);
    cell->data = to;
    for (size_t i = 0; i < field.size; i += 1 + (field.data[i] == '"')) *to++ = field.data[i];
    cell->size = (uint32_t)(to - cell->data);
    return PQ_OK;
}

PQ_INLINE pq_cell raw_cell(const pq_splitter *splitter, size_t row, size_t field)
{
    pq_bytes raw = raw_field(splitter, &splitter->rows[row], field);
    return (pq_cell){raw.data, (uint32_t)raw.size, (uint16_t)row,
                     raw.size ? PQ_CELL_BARE : PQ_CELL_NULL};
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

pq_status pq_csv_column(const pq_csv_dialect *dialect, pq_splitter *splitter, size_t field,
                        const char *const *nulls, pq_cell *cells, pq_error *err)
{
    const pq_splitter batch = *splitter; /* A copy, which no store to a cell can change. */
    bool plain = !dialect->padded && !nulls;
    for (size_t row = 0; row < batch.count; row++) {
        cells[row] = raw_cell(&batch, row, field);
        uint8_t first = cells[row].data[0];
        if (plain && first != '"' && first != ' ') continue;
        bool quoted;
        PQ_TRY(unquote(dialect, &splitter->scratch, &cells[row], &quoted, err));
        if (nulls && !quoted && stands_for_null(&cells[row], nulls)) cells[row].kind = PQ_CELL_NULL;
    }
    return PQ_OK;
}
