#include "text/chunker.h"

#include <inttypes.h>

#include "base/byte_masks.h"
#include "base/limits.h"
#include "text/json.h"
#include "vector/numeral.h"
#include "vector/utf8.h"

/* A chunk stays in the cache from reading to converting. A wide table's is larger, to have enough
 * rows for work by the column. */
enum { CHUNK_BYTES = 256 << 10, BYTES_PER_COLUMN = 2 << 10, WIDE_CHUNK_BYTES = 4 << 20 };

typedef struct {
    uint64_t lines;
    bool is_ascii;
} text_census;

PQ_INLINE text_census take_census_body(pq_bytes text, uint8_t newline)
{
    enum { LANES = 64, ROUNDS = 64 };
    uint64_t lines = 0;
    uint8_t bits[LANES] = {0};
    while (text.size >= LANES) {
        uint8_t counts[LANES] = {0};
        for (int round = 0; round < ROUNDS && text.size >= LANES;
             round++, pq_bytes_skip(&text, LANES)) {
            for (size_t i = 0; i < LANES; i++) {
                counts[i] = (uint8_t)(counts[i] + (text.data[i] == newline));
                bits[i] |= text.data[i];
            }
        }
        uint16_t sum = 0;
        for (size_t i = 0; i < LANES; i++) sum = (uint16_t)(sum + counts[i]);
        lines += sum;
    }
    uint8_t all_bits = 0;
    for (size_t i = 0; i < LANES; i++) all_bits |= bits[i];
    for (size_t i = 0; i < text.size; i++) {
        lines += text.data[i] == newline;
        all_bits |= text.data[i];
    }
    return (text_census){lines, all_bits < 0x80};
}
PQ_KERNEL(text_census, take_census, (pq_bytes text, uint8_t newline), (text, newline))

uint64_t pq_count_lines(const pq_text_layout *layout, pq_bytes text)
{
    return take_census(text, layout->csv.newline).lines;
}

static pq_status place(const pq_text_layout *layout, uint64_t first_line, pq_bytes before,
                       pq_error *err)
{
    pq_error_prefix(err, "%s: line %" PRIu64, layout->name,
                    first_line + pq_count_lines(layout, before));
    return err->code;
}

pq_status pq_text_chunk_place(const pq_text_chunk *chunk, size_t offset, pq_error *err)
{
    return place(chunk->layout, chunk->first_line, (pq_bytes){chunk->text.data, offset}, err);
}

pq_status pq_text_check_encoding(const pq_text_layout *layout, uint64_t first_line, pq_bytes text,
                                 pq_error *err)
{
    size_t valid = pq_utf8_valid_size(text);
    if (valid == text.size) return PQ_OK;
    pq_error_set(err, PQ_BAD_DATA,
                 "the text is not UTF-8 (byte 0x%02X); name its encoding with --encoding, such as "
                 "windows-1252",
                 text.data[valid]);
    return place(layout, first_line, (pq_bytes){text.data, valid}, err);
}

/* 0 if there is no such option. */
static uint8_t delimiter_of(const char *option)
{
    if (!option) return 0;
    if (pq_bytes_is_word(pq_bytes_of(option), "tab") || strcmp(option, "\\t") == 0) return '\t';
    return option[0] && !option[1] && !strchr("\"'\r\n", option[0]) ? (uint8_t)option[0] : 0;
}

/* 0 if the option is wrong. */
static uint8_t quote_of(const char *option)
{
    if (!option || strcmp(option, "\"") == 0) return '"';
    return strcmp(option, "'") == 0 ? '\'' : strcmp(option, "none") == 0 ? PQ_NO_QUOTE : 0;
}

pq_status pq_text_chunker_check(const pq_input_options *options, pq_error *err)
{
    if (options->delimiter && !delimiter_of(options->delimiter))
        return PQ_FAIL(err, PQ_USAGE, "--delimiter needs one ASCII character or 'tab', not '%s'",
                       options->delimiter);
    if (!quote_of(options->quote))
        return PQ_FAIL(err, PQ_USAGE, "--quote needs \", ' or none, not '%s'", options->quote);
    const char *mark = options->decimal_mark;
    if (mark && strcmp(mark, ".") != 0 && strcmp(mark, ",") != 0)
        return PQ_FAIL(err, PQ_USAGE, "--decimal-mark needs '.' or ',', not '%s'", mark);
    if (options->date_format && !strchr(options->date_format, '%'))
        return PQ_FAIL(err, PQ_USAGE, "--date-format needs a pattern such as %%d/%%m/%%Y, not '%s'",
                       options->date_format);
    if (options->header && options->no_header)
        return PQ_FAIL(err, PQ_USAGE, "--header and --no-header exclude each other");
    return PQ_OK;
}

/* A chunk in the making: the buffer's bytes from `start` on. */
typedef struct {
    pq_buffer *buffer;
    size_t start;
    bool ended;
} window;

static pq_bytes text_of(const window *self)
{
    return (pq_bytes){self->buffer->data + self->start, self->buffer->size - self->start};
}

static pq_status fill(pq_text_chunker *chunker, window *self, size_t size, pq_error *err)
{
    if (text_of(self).size > PQ_MAX_TEXT_ROW_BYTES) {
        pq_error_set(err, PQ_LIMIT, "the row is longer than %d MiB; is a quote left open?",
                     PQ_MAX_TEXT_ROW_BYTES >> 20);
        return place(chunker->layout, chunker->line, (pq_bytes){0}, err);
    }
    if (pq_feed_fill(chunker->feed, self->buffer, self->start + size, &self->ended, err)) {
        if (err->code == PQ_BAD_DATA)
            return place(chunker->layout, chunker->line, text_of(self), err);
        pq_error_prefix(err, "%s", chunker->layout->name);
        return err->code;
    }
    PQ_TRY(pq_buffer_reserve(self->buffer, 1, err));
    memset(self->buffer->data + self->buffer->size, 0, PQ_PADDING);
    return PQ_OK;
}

static pq_status widen(pq_text_chunker *chunker, window *self, pq_error *err)
{
    size_t size = PQ_MAX(2 * text_of(self).size, (size_t)CHUNK_BYTES);
    return fill(chunker, self, PQ_MIN(size, PQ_MAX_TEXT_ROW_BYTES + 1U), err);
}

static void pass_over(pq_text_chunker *chunker, window *self, size_t size)
{
    chunker->line += pq_count_lines(chunker->layout, (pq_bytes){text_of(self).data, size});
    self->start += size;
}

static pq_status skip_lines(pq_text_chunker *chunker, window *self, pq_error *err)
{
    while (chunker->line <= chunker->options->skip_rows) {
        pq_bytes text = text_of(self);
        const uint8_t *end = memchr(text.data, chunker->layout->csv.newline, text.size);
        pass_over(chunker, self, end ? (size_t)(end + 1 - text.data) : text.size);
        if (end) continue;
        if (self->ended) break;
        self->start = self->buffer->size = 0;
        PQ_TRY(widen(chunker, self, err));
    }
    return PQ_OK;
}

static void end_last_line(const pq_text_layout *layout, window *self)
{
    pq_bytes text = text_of(self);
    if (!self->ended || !text.size || text.data[text.size - 1] == layout->csv.newline) return;
    self->buffer->data[self->buffer->size++] = layout->csv.newline;
    memset(self->buffer->data + self->buffer->size, 0, PQ_PADDING);
}

/* Spreadsheets on old Macs end lines with CR alone, and still put LF inside quotes. */
static uint8_t find_newline(pq_bytes text)
{
    if (!memchr(text.data, '\r', text.size) || memmem(text.data, text.size, "\r\n", 2)) return '\n';
    return take_census(text, '\r').lines >= take_census(text, '\n').lines ? '\r' : '\n';
}

/* A name that an earlier file spelled in another letter case is that file's column, unless some
 * file has both spellings. */
static void unify_names(pq_text_chunker *chunker, pq_csv_dialect *csv)
{
    if (!chunker->spellings)
        chunker->spellings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) own = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < csv->field_count; i++) {
        char *folded = g_utf8_casefold(csv->names[i], -1);
        bool is_repeated = !g_hash_table_add(own, g_strdup(folded));
        if (is_repeated || !g_hash_table_contains(chunker->spellings, folded))
            g_hash_table_insert(chunker->spellings, folded,
                                is_repeated ? NULL : (char *)csv->names[i]);
        else
            g_free(folded);
    }
    for (size_t i = 0; i < csv->field_count; i++) {
        g_autofree char *folded = g_utf8_casefold(csv->names[i], -1);
        const char *first = g_hash_table_lookup(chunker->spellings, folded);
        if (first) csv->names[i] = first;
    }
}

/* A file named .tsv may have been saved with another separator. One that is a single column has no
 * tabs either, but seldom a separator in its first line. */
static bool has_other_separator(pq_bytes text)
{
    if (memchr(text.data, '\t', text.size)) return false;
    for (size_t i = 0; i < text.size && text.data[i] != '\n'; i++)
        if (text.data[i] == ',' || text.data[i] == ';' || text.data[i] == '|') return true;
    return false;
}

static pq_status sniff_csv(pq_text_chunker *chunker, window *self, pq_error *err)
{
    enum { ENOUGH_LINES = 3 };
    pq_text_layout *layout = chunker->layout;
    const pq_input_options *options = chunker->options;
    while (!self->ended && pq_count_lines(layout, text_of(self)) < ENOUGH_LINES)
        PQ_TRY(widen(chunker, self, err));
    end_last_line(layout, self);
    layout->csv.quote = quote_of(options->quote);
    layout->csv.delimiter = delimiter_of(options->delimiter);
    if (!layout->csv.delimiter && layout->file->format == PQ_TEXT_TSV &&
        (options->format || !has_other_separator(text_of(self))))
        layout->csv.delimiter = '\t';

    size_t rows_start;
    uint64_t titles;
    if (pq_csv_sniff(text_of(self), options, chunker->schema, &chunker->arena, &layout->csv,
                     &rows_start, &titles, err)) {
        pq_error_prefix(err, "%s", layout->name);
        return err->code;
    }
    PQ_TRY(pq_text_check_encoding(layout, chunker->line, (pq_bytes){text_of(self).data, rows_start},
                                  err));
    if (chunker->files->count > 1 && !chunker->schema) unify_names(chunker, &layout->csv);
    chunker->titles += titles;
    pass_over(chunker, self, rows_start);

    layout->conventions.semicolons = layout->csv.delimiter == ';';
    if (options->decimal_mark)
        layout->conventions.marks = 1U << (options->decimal_mark[0] == '.' ? PQ_POINT : PQ_COMMA);
    else if (layout->csv.delimiter != ',')
        layout->conventions.marks = PQ_ANY_MARK;
    return PQ_OK;
}

/* A CSV header may start with a bracket too, as in [id],[name]. */
static bool looks_like_json(pq_bytes text)
{
    bool is_array = pq_bytes_take(&text, '[');
    text = pq_bytes_trim(text);
    return text.size && (text.data[0] == '{' || (is_array && text.data[0] == ']'));
}

static pq_status sniff(pq_text_chunker *chunker, window *self, pq_error *err)
{
    pq_text_layout *layout = chunker->layout;
    PQ_TRY(widen(chunker, self, err));
    pq_bytes text = text_of(self);
    if (memchr(text.data, 0, PQ_MIN(text.size, 64U)))
        return PQ_FAIL(err, PQ_BAD_DATA,
                       "%s: line 1: the file is neither Parquet nor UTF-8 text; if it is text, "
                       "name its encoding with --encoding, such as utf-16",
                       layout->name);
    if (pq_bytes_take_word(&text, "\uFEFF")) self->start += 3;
    pq_text_format format = layout->file->format;
    if (format != PQ_TEXT_JSON) layout->csv.newline = find_newline(text);
    PQ_TRY(skip_lines(chunker, self, err));

    text = pq_bytes_trim(text_of(self));
    layout->is_json =
        format == PQ_TEXT_JSON || (format == PQ_TEXT_UNKNOWN && looks_like_json(text));
    if (!layout->is_json) return sniff_csv(chunker, self, err);
    layout->csv.newline = '\n';
    layout->is_array = text.size && text.data[0] == '[';
    layout->by_lines = pq_json_is_by_lines(text_of(self));
    return PQ_OK;
}

static pq_status open_file(pq_text_chunker *chunker, window *self, pq_error *err)
{
    const pq_text_file *file = &chunker->files->items[chunker->next_file++];
    if (file->source)
        chunker->source = pq_source_retain(file->source);
    else
        PQ_TRY(pq_source_open_path(chunker->arena.context, file->path, &chunker->source, err));
    PQ_ARENA_ARRAY(chunker->layout, &chunker->arena, 1, err);
    *chunker->layout = (pq_text_layout){
        .file = file,
        .name = pq_text_file_name(file),
        .csv = {.newline = '\n'},
        .conventions = {.marks = 1U << PQ_POINT, .date_format = chunker->options->date_format}};
    chunker->line = 1;
    PQ_TRY(pq_feed_open(chunker->source, chunker->options->encoding, &chunker->feed, err));
    return sniff(chunker, self, err);
}

static void close_file(pq_text_chunker *chunker)
{
    if (chunker->feed) chunker->bytes_read += pq_feed_offset(chunker->feed);
    pq_feed_close(chunker->feed);
    pq_source_release(chunker->source);
    chunker->feed = NULL;
    chunker->source = NULL;
}

static size_t cut_rows(const pq_text_layout *layout, pq_bytes text)
{
    if (!layout->is_json) return pq_csv_cut(&layout->csv, text);
    if (!layout->by_lines) return pq_json_cut(text);
    const uint8_t *last = memrchr(text.data, '\n', text.size);
    return last ? (size_t)(last + 1 - text.data) : 0;
}

static pq_status check_array_end(const pq_text_chunker *chunker, pq_bytes text, pq_error *err)
{
    pq_bytes tail = pq_bytes_trim(text);
    if (!chunker->layout->is_array || (tail.size && tail.data[tail.size - 1] == ']')) return PQ_OK;
    pq_error_set(err, PQ_BAD_DATA, "the JSON array has no closing bracket; is the file cut short?");
    text.size = (size_t)(tail.data + tail.size - text.data);
    return place(chunker->layout, chunker->line, text, err);
}

static size_t block_size(const pq_text_layout *layout)
{
    size_t wide = PQ_MIN(layout->csv.field_count * BYTES_PER_COLUMN, (size_t)WIDE_CHUNK_BYTES);
    return PQ_MAX(wide, (size_t)CHUNK_BYTES);
}

/* What looks like the end of a block's first row, or 0. It may lie in quotes or a nested value. */
static size_t likely_row_end(const pq_text_layout *layout, pq_bytes block)
{
    if (!layout->is_json || layout->by_lines) {
        const uint8_t *end = memchr(block.data, layout->csv.newline, block.size);
        return end ? (size_t)(end + 1 - block.data) : 0;
    }
    for (pq_bytes rest = block;;) {
        const uint8_t *brace = memchr(rest.data, '}', rest.size);
        if (!brace) return 0;
        pq_bytes_skip(&rest, (size_t)(brace + 1 - rest.data));
        pq_bytes next = rest;
        pq_bytes_take(&next, ',');
        next = pq_bytes_trim(next);
        if (pq_bytes_take(&next, '{')) return block.size - rest.size;
    }
}

static pq_block_rows_guess guess_rows(const void *layout, pq_bytes block)
{
    size_t start = likely_row_end(layout, block);
    pq_bytes_skip(&block, start);
    return (pq_block_rows_guess){start, start ? start + cut_rows(layout, block) : 0};
}

/* The rest of the last chunk and one block, whether or not that was read ahead. If it was, and a
 * row does start where it was guessed to, then `cut` is known without looking at all the text. */
static pq_status read_on(pq_text_chunker *chunker, window *self, bool *was_ahead, size_t *cut,
                         pq_error *err)
{
    pq_bytes rest = pq_buffer_bytes(&chunker->rest);
    size_t size = block_size(chunker->layout);
    pq_block_rows_guess rows;
    *was_ahead =
        rest.size <= PQ_BLOCK_HEADROOM &&
        pq_blocks_ahead_take(&chunker->ahead, pq_feed_offset(chunker->feed), self->buffer, &rows);
    if (*was_ahead) {
        self->start = PQ_BLOCK_HEADROOM - rest.size;
        pq_bytes first = {memcpy(self->buffer->data + self->start, rest.data, rest.size),
                          rest.size + rows.start};
        pq_feed_skip(chunker->feed, size);
        if (rows.start && cut_rows(chunker->layout, first) == first.size)
            *cut = rest.size + rows.end;
    } else {
        PQ_TRY(pq_buffer_append(self->buffer, rest.data, rest.size, err));
    }
    return fill(chunker, self, rest.size + size, err);
}

static void restart_ahead(pq_text_chunker *chunker)
{
    pq_block_plan plan = {0};
    if (chunker->feed && pq_feed_is_plain(chunker->feed) && chunker->rest.size <= PQ_BLOCK_HEADROOM)
        plan = (pq_block_plan){chunker->source, pq_feed_offset(chunker->feed),
                               block_size(chunker->layout), guess_rows, chunker->layout};
    pq_blocks_ahead_restart(&chunker->ahead, plan);
}

pq_status pq_text_chunker_next(pq_text_chunker *chunker, pq_text_chunk *chunk, bool *found,
                               pq_error *err)
{
    *found = chunker->feed || chunker->next_file < chunker->files->count;
    if (!*found) return PQ_OK;
    window self = {.buffer = &chunk->buffer};
    bool is_on_course = false;
    size_t cut = 0;
    chunk->buffer.size = 0;
    PQ_TRY(pq_buffer_reserve(&chunk->buffer, 1, err)); /* So that the text is never NULL. */
    PQ_TRY(chunker->feed ? read_on(chunker, &self, &is_on_course, &cut, err)
                         : open_file(chunker, &self, err));
    const pq_text_layout *layout = chunker->layout;
    for (; !cut && !self.ended && !(cut = cut_rows(layout, text_of(&self))); is_on_course = false)
        PQ_TRY(widen(chunker, &self, err));
    if (self.ended) {
        PQ_TRY(check_array_end(chunker, text_of(&self), err));
        end_last_line(layout, &self);
        cut = text_of(&self).size;
        close_file(chunker);
    }

    pq_bytes text = text_of(&self);
    chunker->rest.size = 0;
    PQ_TRY(pq_buffer_append(&chunker->rest, text.data + cut, text.size - cut, err));
    if (!is_on_course) restart_ahead(chunker);
    memset(chunk->buffer.data + self.start + cut, 0, PQ_PADDING);
    chunk->text = (pq_bytes){text.data, cut};
    chunk->layout = layout;
    chunk->number = chunker->chunk_count++;
    chunk->first_line = chunker->line;
    text_census census = take_census(chunk->text, layout->csv.newline);
    chunk->is_ascii = census.is_ascii;
    chunker->line += census.lines;
    return PQ_OK;
}

void pq_text_chunker_free(pq_text_chunker *chunker)
{
    close_file(chunker);
    if (chunker->spellings) g_hash_table_unref(chunker->spellings);
    pq_blocks_ahead_free(&chunker->ahead);
    pq_buffer_free(&chunker->rest);
    pq_arena_free(&chunker->arena);
}
