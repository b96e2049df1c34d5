#include "text/pass.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* Bounds a batch of a wide table, whose rows may be far shorter than their cells. */
enum { BATCH_CELLS = 1 << 18 };

void pq_text_note(const pq_text_table *table, const char *format, ...)
{
    if (!table->options.note) return;
    char message[512];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    table->options.note(table->options.user, message);
}

pq_status pq_text_pass_init(pq_text_pass *pass, pq_text_table *table, pq_error *err)
{
    pq_context *context = table->context;
    *pass = (pq_text_pass){.table = table,
                           .chunker = {.files = &table->files,
                                       .options = &table->options,
                                       .schema = table->schema,
                                       .arena = {.context = context},
                                       .rest = {.context = context}}};
    PQ_TRY(pq_blocks_ahead_init(&pass->chunker.ahead, context, err));
    PQ_NEW(pass->workers, context, (size_t)context->threads, err);
    for (pq_text_worker *worker = pass->workers; worker < pass->workers + context->threads;
         worker++) {
        worker->chunk.buffer.context = worker->splitter.parts.context = context;
        worker->splitter.scratch.context = worker->converter.members.context = context;
        worker->splitter.keeps_empty_rows = table->options.keep_empty_rows;
        worker->converter.arena = &worker->splitter.scratch;
        worker->finished = true;
    }
    return PQ_OK;
}

void pq_text_pass_free(pq_text_pass *pass)
{
    for (int i = 0; pass->workers && i < pass->table->context->threads; i++) {
        pq_text_worker *worker = &pass->workers[i];
        pq_buffer_free(&worker->chunk.buffer);
        pq_buffer_free(&worker->splitter.parts);
        pq_arena_free(&worker->splitter.scratch);
        pq_buffer_free(&worker->converter.members);
        pq_free(worker->fields);
    }
    pq_free(pass->workers);
    pq_text_chunker_free(&pass->chunker);
    pass->table->bytes_read += pass->chunker.bytes_read;
}

pq_status pq_text_pass_claim(pq_text_pass *pass, int worker, bool *found, pq_error *err)
{
    pq_text_worker *self = &pass->workers[worker];
    PQ_TRY(pq_text_chunker_next(&pass->chunker, &self->chunk, found, err));
    pass->exhausted = !pass->chunker.feed && pass->chunker.next_file == pass->table->files.count;
    if (!*found) return PQ_OK;
    self->splitter.text = self->chunk.text;
    self->splitter.position = 0;
    self->converter.conventions = &self->chunk.layout->conventions;
    self->converter.is_json = self->chunk.layout->is_json;
    self->checked = self->chunk.is_ascii;
    self->finished = false;
    return PQ_OK;
}

static int compare_keys(const void *a, const void *b)
{
    return (pq_load64(a) > pq_load64(b)) - (pq_load64(a) < pq_load64(b));
}

static void drop_rejected(const pq_buffer *rejected, pq_text_worker *worker)
{
    pq_splitter *splitter = &worker->splitter;
    pq_json_member *members = (pq_json_member *)splitter->parts.data;
    size_t kept = 0;
    for (size_t i = 0; i < splitter->count; i++) {
        pq_text_row row = splitter->rows[i];
        uint64_t key = pq_row_key(&worker->chunk, &row);
        if (bsearch(&key, rejected->data, rejected->size / sizeof key, sizeof key, compare_keys))
            continue;
        for (size_t j = 0; worker->converter.is_json && j < row.count; j++)
            members[row.first + j].value.row = (uint16_t)kept;
        splitter->rows[kept++] = row;
    }
    splitter->count = kept;
}

pq_status pq_text_pass_split(pq_text_pass *pass, pq_text_worker *worker, size_t width,
                             pq_error *err)
{
    const pq_text_layout *layout = worker->chunk.layout;
    pq_splitter *splitter = &worker->splitter;
    if (!worker->checked)
        PQ_TRY(pq_text_check_encoding(layout, worker->chunk.first_line, worker->chunk.text, err));
    worker->checked = true;

    size_t most = PQ_MIN(BATCH_CELLS / (width + 1) + 1, (size_t)PQ_BATCH_ROWS);
    splitter->count = 0;
    while (!splitter->count && splitter->position < splitter->text.size) {
        if (layout->is_json ? pq_json_split(layout->by_lines, splitter, most, err)
                            : pq_csv_split(&layout->csv, splitter, most, err))
            return pq_text_chunk_place(&worker->chunk, splitter->position, err);
        if (pass->table->vetted && pass->table->rejected.size)
            drop_rejected(&pass->table->rejected, worker);
    }
    worker->converter.rows = splitter->rows;
    worker->rows += splitter->count;
    worker->finished = !splitter->count;
    return PQ_OK;
}

static pq_status map_fields(pq_text_worker *worker, const pq_shape *root, pq_context *context,
                            pq_error *err)
{
    const pq_text_layout *layout = worker->chunk.layout;
    if (worker->mapped == layout) return PQ_OK;
    if (!worker->fields) PQ_NEW(worker->fields, context, root->member_count, err);
    for (size_t i = 0; i < root->member_count; i++) worker->fields[i] = SIZE_MAX;
    for (size_t field = 0; field < layout->csv.field_count; field++) {
        pq_bytes name = pq_bytes_of(layout->csv.names[field]);
        size_t column = pq_shape_search(root, name);
        if (column != SIZE_MAX)
            worker->fields[column] = field;
        else if (!root->declared)
            return pq_convert_misfit(name, err);
    }
    worker->mapped = layout;
    return PQ_OK;
}

static pq_status convert_csv(pq_text_pass *pass, pq_text_worker *worker, const pq_shape *root,
                             pq_vector *const *vectors, pq_error *err)
{
    pq_splitter *splitter = &worker->splitter;
    pq_cell *cells;
    PQ_TRY(map_fields(worker, root, pass->table->context, err));
    PQ_ARENA_ARRAY(cells, &splitter->scratch, splitter->count, err);
    for (size_t i = 0; i < root->member_count; i++) {
        if (!vectors[i]) continue;
        PQ_TRY(pq_csv_column(&worker->chunk.layout->csv, splitter, worker->fields[i],
                             pass->table->options.nulls, cells, err));
        PQ_TRY(pq_convert(&worker->converter, root->members[i], cells, splitter->count, NULL,
                          vectors[i], err));
    }
    return PQ_OK;
}

static pq_status convert_json(pq_text_worker *worker, const pq_shape *root,
                              pq_vector *const *vectors, pq_error *err)
{
    pq_splitter *splitter = &worker->splitter;
    pq_cell **columns;
    PQ_ARENA_NEW(columns, &splitter->scratch, root->member_count, err);
    for (size_t i = 0; i < root->member_count; i++)
        if (vectors[i])
            PQ_TRY(pq_cells_new(NULL, splitter->count, &splitter->scratch, &columns[i], err));
    for (size_t i = 0; i < splitter->count; i++) {
        const pq_text_row *row = &splitter->rows[i];
        if (!row->count) continue;
        PQ_TRY(pq_convert_scatter(&worker->converter, root,
                                  (const pq_json_member *)splitter->parts.data + row->first,
                                  row->count, columns, i, err));
    }
    for (size_t i = 0; i < root->member_count; i++)
        if (vectors[i])
            PQ_TRY(pq_convert(&worker->converter, root->members[i], columns[i], splitter->count,
                              NULL, vectors[i], err));
    return PQ_OK;
}

pq_status pq_text_pass_convert(pq_text_pass *pass, pq_text_worker *worker, const pq_text_plan *plan,
                               pq_vector *const *vectors, pq_error *err)
{
    worker->converter.guessing = plan->is_guess;
    pq_status status = worker->converter.is_json
                           ? convert_json(worker, plan->root, vectors, err)
                           : convert_csv(pass, worker, plan->root, vectors, err);
    if (status != PQ_OK) pq_error_prefix(err, "%s", worker->chunk.layout->name);
    return status;
}

pq_status pq_text_worker_check(const pq_text_worker *worker, pq_error *err)
{
    const pq_text_layout *layout = worker->chunk.layout;
    for (size_t i = 0; i < worker->splitter.count; i++) {
        const pq_text_row *row = &worker->splitter.rows[i];
        if (!row->fault) continue;
        pq_error_set(
            err, PQ_BAD_DATA, "%s%s", row->fault,
            layout->is_json && !layout->by_lines ? "" : " (--rejects FILE sets such rows aside)");
        return pq_text_chunk_place(&worker->chunk, row->offset, err);
    }
    return PQ_OK;
}

static void note_count(const pq_text_table *table, const char *before, uint64_t count,
                       const char *noun, const char *after)
{
    const pq_text_file *file = table->files.items;
    if (!count) return;
    pq_text_note(table, "%s%s: %s%" PRIu64 " %s%s%s", pq_text_file_name(file),
                 table->files.count > 1 ? " and others" : "", before, count, noun,
                 count == 1 ? "" : "s", after);
}

void pq_text_pass_report(pq_text_pass *pass)
{
    pq_text_table *table = pass->table;
    pq_line_tally sum = {0};
    if (!pass->exhausted) return;
    for (int i = 0; i < table->context->threads; i++) {
        const pq_line_tally *tally = &pass->workers[i].splitter.tally;
        if (!pass->workers[i].finished) return;
        sum.empty += tally->empty;
        sum.repeated_headers += tally->repeated_headers;
        sum.totals += tally->totals;
        sum.short_rows += tally->short_rows;
    }
    if (atomic_exchange(&table->reported, true)) return;
    note_count(table, "skipped ", pass->chunker.titles, "line",
               " above the header; --skip-rows N sets how many");
    note_count(table, "skipped ", sum.empty, "empty row",
               "; --keep-empty-rows reads them as NULLs");
    note_count(table, "skipped ", sum.repeated_headers, "repeated header", "");
    note_count(table, "filled ", sum.short_rows, "short row", " with NULLs");
    note_count(table, "kept ", sum.totals, "row", " headed 'Total', which sums will count too");
}
