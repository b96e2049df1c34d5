/* Finds a file's delimiter and header from its first lines. These are heuristics: where they could
 * take a row of data for the names, they refuse instead. */
#include <glib.h>

#include "base/limits.h"
#include "text/csv.h"
#include "text/spelling.h"
#include "vector/numeral.h"

enum { SAMPLE_LINES = 128, TITLE_LINES = 32 };

typedef struct {
    const pq_input_options *options;
    pq_csv_dialect *dialect;
    pq_splitter lines;
    size_t filled[SAMPLE_LINES];
    size_t width;    /* The commonest count of fields above 1; else 1. */
    size_t agreeing; /* How many lines have it. */
} sample;

static pq_status take_sample(sample *self, uint8_t delimiter, pq_error *err)
{
    self->dialect->delimiter = delimiter;
    self->lines.position = 0;
    PQ_TRY(pq_csv_split_lines(self->dialect, &self->lines, SAMPLE_LINES, err));
    const pq_text_row *rows = self->lines.rows;
    size_t count = self->lines.count;
    for (size_t i = 0; i < count; i++)
        self->filled[i] = pq_csv_filled(self->dialect, &self->lines, &rows[i]);

    self->width = 1;
    self->agreeing = 0;
    size_t before = 0; /* Lines that are not blank, above the first of that width. */
    size_t unsplit = 0;
    for (size_t i = 0; i < PQ_MIN(count, (size_t)TITLE_LINES); i++) {
        if (!self->filled[i]) continue;
        size_t agreeing = 0;
        size_t single = 0;
        for (size_t j = i; j < count && rows[i].count > 1 && rows[i].count != self->width; j++) {
            agreeing += self->filled[j] && rows[j].count == rows[i].count;
            single += self->filled[j] && rows[j].count == 1;
        }
        /* Below a first line of one field, a few lines with this byte prove nothing. */
        bool stray = unsplit == before && before && (agreeing < 2 || agreeing <= 2 * single);
        if (agreeing > self->agreeing && !stray) {
            self->width = rows[i].count;
            self->agreeing = agreeing;
        }
        before++;
        unsplit += rows[i].count == 1;
    }
    return PQ_OK;
}

/* A tie goes to the byte that is rarer in values: a;b over 1,5;2 has two columns. */
static pq_status choose_delimiter(sample *self, pq_error *err)
{
    uint8_t best = self->dialect->delimiter;
    if (best) return take_sample(self, best, err);
    best = ',';
    size_t most = 1;
    for (const char *candidate = ",|;\t"; *candidate; candidate++) {
        if (!memchr(self->lines.text.data, *candidate, self->lines.text.size)) continue;
        PQ_TRY(take_sample(self, (uint8_t)*candidate, err));
        if (self->agreeing < most) continue;
        most = self->agreeing;
        best = (uint8_t)*candidate;
    }
    return take_sample(self, best, err);
}

static size_t next_filled(const sample *self, size_t line)
{
    while (line < self->lines.count && !self->filled[line] && !self->lines.rows[line].fault) line++;
    return line;
}

static bool is_year(pq_bytes text)
{
    int64_t year;
    return pq_bytes_take_number(&text, 4, &year) && !text.size && year >= 1900 && year <= 2100;
}

typedef enum {
    ONLY_WORDS,
    NAMES, /* A word stands above a number or a date. */
    DATA   /* Not so, and the line has numbers or dates. Years may be names. */
} line_kind;

static pq_status judge_line(sample *self, size_t line, line_kind *kind, pq_error *err)
{
    size_t below = next_filled(self, line + 1);
    *kind = ONLY_WORDS;
    for (size_t field = 0; field < self->filled[line] && *kind != NAMES; field++) {
        pq_cell cell;
        PQ_TRY(pq_csv_cell(self->dialect, &self->lines, line, field, &cell, err));
        if (pq_spells_number_or_date(pq_cell_bytes(&cell))) {
            if (!is_year(pq_cell_bytes(&cell))) *kind = DATA;
        } else if (cell.size && below < self->lines.count) {
            PQ_TRY(pq_csv_cell(self->dialect, &self->lines, below, field, &cell, err));
            if (pq_spells_number_or_date(pq_cell_bytes(&cell))) *kind = NAMES;
        }
    }
    return PQ_OK;
}

static size_t count_values(const sample *self, const pq_text_row *row)
{
    const uint32_t *ends = (const uint32_t *)self->lines.parts.data + row->first;
    size_t count = 0;
    for (size_t i = 0; i < row->count; i++)
        count += PQ_MIN(ends[i], row->offset + row->size) > ends[(ptrdiff_t)i - 1] + 1;
    return count;
}

/* A title is narrower than the table or, if a spreadsheet padded it with delimiters, fills no more
 * than half of it. One with several fields could be the header, so the line after it must prove
 * that it is. */
static pq_status skip_titles(sample *self, size_t *line, pq_error *err)
{
    const pq_text_row *rows = self->lines.rows;
    size_t widest = 0;
    for (size_t i = 0; i < self->lines.count; i++)
        if (rows[i].count == self->width) widest = PQ_MAX(widest, self->filled[i]);

    size_t header = *line;
    bool needs_proof = false;
    for (; header < self->lines.count; header = next_filled(self, header + 1)) {
        bool narrow =
            rows[header].count < self->width
                ? rows[header].count < widest
                : 2 * PQ_MIN(self->filled[header], count_values(self, &rows[header])) <= widest;
        bool comment = self->width > 1 && self->lines.text.data[rows[header].offset] == '#' &&
                       rows[header].count != self->width;
        if (!narrow && !comment) break;
        needs_proof |= !comment && self->filled[header] > 1;
    }
    if (header == *line || header == self->lines.count) return PQ_OK;
    line_kind kind;
    PQ_TRY(judge_line(self, header, &kind, err));
    if (kind == NAMES || (kind == ONLY_WORDS && !needs_proof)) *line = header;
    return PQ_OK;
}

/* "a, b, c": whether each delimiter in the line has a space after it. */
static bool is_padded(const sample *self, const pq_text_row *row)
{
    const uint32_t *ends = (const uint32_t *)self->lines.parts.data + row->first;
    for (size_t i = 0; i + 1 < row->count; i++)
        if (self->lines.text.data[ends[i] + 1] != ' ') return false;
    return row->count > 1;
}

/* Whether the line is a comment, has a blank line below it, or is spaced as prose above a line that
 * is not. */
static bool stands_apart(const sample *self, size_t line)
{
    const pq_text_row *row = &self->lines.rows[line];
    size_t below = next_filled(self, line + 1);
    return below < self->lines.count &&
           (below > line + 1 || memcmp(self->lines.text.data + row->offset, "# ", 2) == 0 ||
            (is_padded(self, row) && !is_padded(self, row + 1)));
}

/* "Sales, by month" may be as wide as its table. It is a title if it stands apart above a full line
 * of words that proves to be the header. */
static pq_status skip_wide_titles(sample *self, size_t *line, pq_error *err)
{
    line_kind kind = ONLY_WORDS;
    size_t header = *line;
    for (;; header = next_filled(self, header + 1)) {
        PQ_TRY(judge_line(self, header, &kind, err));
        if (kind == NAMES || !stands_apart(self, header)) break;
    }
    bool proven = self->width > 1 && header != *line && kind == NAMES &&
                  next_filled(self, header + 1) == header + 1;
    for (size_t field = 0; proven && field < self->width; field++) {
        pq_cell cell;
        PQ_TRY(pq_csv_cell(self->dialect, &self->lines, header, field, &cell, err));
        proven = cell.size && !pq_spells_number_or_date(pq_cell_bytes(&cell));
    }
    if (proven) *line = header;
    return PQ_OK;
}

/* Columns without a name are numbered, and a name that is taken gets a number too. */
static pq_status settle_names(pq_csv_dialect *dialect, GHashTable *uses, pq_arena *arena,
                              pq_error *err)
{
    const char **names = dialect->names;
    for (size_t i = 0; i < dialect->field_count; i++)
        if (names[i]) g_hash_table_insert(uses, (char *)names[i], NULL);
    for (size_t i = 0; i < dialect->field_count; i++) {
        if (!names[i]) PQ_TRY(pq_arena_printf(arena, &names[i], err, "column%zu", i + 1));
        const char *base = names[i];
        size_t number = GPOINTER_TO_SIZE(g_hash_table_lookup(uses, base)) + 1;
        for (; number > 1; number++) {
            PQ_TRY(pq_arena_printf(arena, &names[i], err, "%s_%zu", base, number));
            if (!g_hash_table_contains(uses, names[i])) break;
        }
        g_hash_table_insert(uses, (char *)names[i], GSIZE_TO_POINTER(1));
        g_hash_table_insert(uses, (char *)base, GSIZE_TO_POINTER(number));
    }
    return PQ_OK;
}

static bool quotes_all(const sample *self, size_t line)
{
    const uint8_t *text = self->lines.text.data;
    const uint32_t *ends = (const uint32_t *)self->lines.parts.data;
    bool has_number = false;
    for (; line < self->lines.count; line = next_filled(self, line + 1)) {
        const pq_text_row *row = &self->lines.rows[line];
        for (const uint32_t *end = ends + row->first; end < ends + row->first + row->count; end++) {
            const uint32_t start = end[-1] + 1;
            if (text[start] != self->dialect->quote) return false;
            has_number |= pq_is_digit(text[start + 1]);
        }
    }
    return has_number;
}

static pq_status read_names(sample *self, size_t line, bool has_header, pq_arena *arena,
                            pq_error *err)
{
    pq_csv_dialect *dialect = self->dialect;
    const pq_text_row *row = &self->lines.rows[line];
    /* Spreadsheets pad rows with columns that have no name and no values. */
    size_t widest = 0;
    for (size_t i = line; i < self->lines.count; i++) widest = PQ_MAX(widest, self->filled[i]);
    dialect->field_count = has_header ? PQ_MIN(row->count, widest) : row->count;
    if (dialect->field_count > PQ_MAX_TEXT_COLUMNS)
        return PQ_FAIL(err, PQ_LIMIT, "there are more than %d columns", PQ_MAX_TEXT_COLUMNS);
    dialect->padded = is_padded(self, row);
    dialect->quotes_all = quotes_all(self, line);
    PQ_ARENA_NEW(dialect->names, arena, dialect->field_count, err);
    for (size_t i = 0; has_header && i < dialect->field_count; i++) {
        pq_cell cell;
        PQ_TRY(pq_csv_cell(dialect, &self->lines, line, i, &cell, err));
        pq_bytes name = pq_bytes_trim(pq_cell_bytes(&cell));
        PQ_TRY(pq_arena_copy(arena, name, &name, err));
        dialect->names[i] = name.size ? (const char *)name.data : NULL;
    }
    GHashTable *uses = g_hash_table_new(g_str_hash, g_str_equal);
    pq_status status = settle_names(dialect, uses, arena, err);
    g_hash_table_destroy(uses);
    return status;
}

/* By name if the header has all of the schema's names, and otherwise by place. */
static pq_status apply_schema(pq_csv_dialect *dialect, const pq_type *schema, pq_error *err)
{
    enum { MOST_MISSES = 16 }; /* Each takes a search through all names. */
    size_t found = 0;
    bool moved = false;
    for (size_t column = 0; column < schema->field_count && column - found < MOST_MISSES;
         column++) {
        const char *name = schema->fields[column].name;
        for (size_t step = 0; step < dialect->field_count; step++) {
            size_t field = (column + step) % dialect->field_count;
            if (!pq_names_match(dialect->names[field], name)) continue;
            dialect->names[field] = name;
            moved |= field != column;
            found++;
            break;
        }
    }
    if (found == schema->field_count) return PQ_OK;
    if (dialect->field_count != schema->field_count)
        return PQ_FAIL(err, PQ_USAGE, "the file has %zu columns, but --schema has %zu",
                       dialect->field_count, schema->field_count);
    if (moved)
        return PQ_FAIL(err, PQ_USAGE,
                       "--schema has only some of the header's names, and in other places; use all "
                       "of them, or keep the file's order");
    for (size_t i = 0; i < schema->field_count; i++) dialect->names[i] = schema->fields[i].name;
    return PQ_OK;
}

static pq_status sniff(sample *self, const pq_type *schema, pq_arena *arena, size_t *rows_start,
                       uint64_t *titles, pq_error *err)
{
    const pq_input_options *options = self->options;
    self->dialect->quotes_all = true; /* Until the header is found, so that "","" is blank. */
    PQ_TRY(choose_delimiter(self, err));
    size_t line = next_filled(self, 0);
    if (line == self->lines.count) {
        *rows_start = self->lines.position;
        *titles = line;
        return PQ_OK;
    }
    bool has_header = !options->no_header;
    if (has_header && !options->has_skip_rows) {
        PQ_TRY(skip_titles(self, &line, err));
        PQ_TRY(skip_wide_titles(self, &line, err));
    }
    const pq_text_row *row = &self->lines.rows[line];
    pq_bytes text = {self->lines.text.data + row->offset, row->size};
    if (row->fault) return PQ_FAIL(err, PQ_BAD_DATA, "in the first row, %s", row->fault);

    line_kind kind = NAMES;
    if (has_header && !options->header) PQ_TRY(judge_line(self, line, &kind, err));
    if (kind == DATA && !schema)
        return PQ_FAIL(err, PQ_BAD_DATA,
                       "the first row, '%s', looks like data rather than names; say which it is "
                       "with --no-header or --header",
                       pq_excerpt_of(text).text);
    has_header &= kind != DATA;
    PQ_TRY(read_names(self, line, has_header, arena, err));
    if (schema) PQ_TRY(apply_schema(self->dialect, schema, err));
    if (!has_header) return PQ_OK;
    *titles = line;
    *rows_start = ((const uint32_t *)self->lines.parts.data)[row->first + row->count - 1] + 1;
    return pq_arena_copy(arena, text, &self->dialect->header, err);
}

pq_status pq_csv_sniff(pq_bytes text, const pq_input_options *options, const pq_type *schema,
                       pq_arena *arena, pq_csv_dialect *dialect, size_t *rows_start,
                       uint64_t *titles, pq_error *err)
{
    sample self = {.options = options, .dialect = dialect, .lines = {.text = text}};
    self.lines.parts.context = self.lines.scratch.context = arena->context;
    *rows_start = 0;
    *titles = 0;
    pq_status status = sniff(&self, schema, arena, rows_start, titles, err);
    pq_buffer_free(&self.lines.parts);
    pq_arena_free(&self.lines.scratch);
    return status;
}
