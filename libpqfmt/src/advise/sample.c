#include "advise/sample.h"

#include <glib.h>
#include <math.h>
#include <stdio.h>

#include "exec/streaming.h"
#include "layout/tree.h"
#include "vector/hash.h"
#include "write/plan.h"

enum { USUAL_ROWS = 1 << 20, MOST_BYTES = 256 << 20, LEAST_PAGE_ROWS = 16 };

pq_status pq_sample_init(pq_sample *sample, pq_inspection *inspection, const pq_survey *survey,
                         uint64_t most_rows, pq_error *err)
{
    pq_context *context = inspection->context;
    double bytes = 1; /* Of the whole table in memory, roughly. */
    for (size_t i = 0; i < survey->column_count; i++)
        bytes +=
            (double)survey->columns[i].uncompressed_bytes +
            (double)survey->columns[i].entries * (double)pq_type_width(survey->columns[i].type);
    double room = (double)PQ_MIN(context->memory_limit / 8, (uint64_t)MOST_BYTES);
    double rows = most_rows ? (double)most_rows : USUAL_ROWS;
    sample->inspection = inspection;
    sample->table_rows = survey->rows;
    sample->share = fmin(1, fmin(rows / ((double)survey->rows + 1e-9), room / bytes));
    sample->page_rows =
        (uint64_t)fmax(round(sample->share * PQ_DEFAULT_PAGE_ROWS), LEAST_PAGE_ROWS);
    PQ_TRY(pq_inspection_open_dataset(inspection, &sample->dataset, err));
    PQ_TRY(pq_table_init(&sample->rows, context, pq_dataset_schema(sample->dataset), err));
    return pq_table_init(&sample->matches, context, pq_dataset_schema(sample->dataset), err);
}

/* Removes what can be removed of a directory. */
static void remove_tree(const char *root, pq_context *context)
{
    pq_arena arena = {.context = context};
    pq_tree tree = {0};
    pq_error ignored;
    if (pq_tree_scan(root, &arena, &tree, &ignored) != PQ_OK) tree.count = 0;
    while (tree.count--) {
        g_autofree char *path = g_strconcat(root, tree.entries[tree.count].path, NULL);
        (void)remove(path);
    }
    pq_arena_free(&arena);
}

void pq_sample_free(pq_sample *sample)
{
    pq_table_free(&sample->rows);
    pq_table_free(&sample->matches);
    pq_dataset_release(sample->dataset);
    if (sample->directory) remove_tree(sample->directory, sample->inspection->context);
    g_free(sample->directory);
}

pq_status pq_sample_add_matches(pq_sample *sample, const pq_observed_scan *scan, pq_error *err)
{
    /* Up to half a page of them cannot distort the miniature by more than that. */
    double found = (double)scan->profile.rows_out;
    double wanted = fmin(found, (double)sample->page_rows / 2) - found * sample->share;
    if (wanted <= 0) return PQ_OK;
    pq_stream *rows;
    PQ_TRY(pq_scan_open(sample->dataset, NULL, &rows, err));
    pq_status status = PQ_OK;
    for (size_t i = 0; i < scan->filter_count && status == PQ_OK; i++)
        status = pq_scan_add_filter(rows, scan->filters[i], err);
    uint64_t limit = sample->matches.count + (uint64_t)ceil(wanted);
    if (status == PQ_OK) status = pq_table_collect(&sample->matches, rows, limit, err);
    pq_stream_close(rows);
    return status;
}

/* Drawing */

typedef struct {
    pq_operator op;
    uint64_t threshold, tasks;
} sampler;

typedef struct {
    pq_worker worker;
    uint64_t draws; /* Starts from the task's number, so threads do not change the sample. */
} sampler_worker;

static pq_status claim_rows(pq_stream *stream, int worker, bool *found, pq_error *err)
{
    sampler *self = (sampler *)stream;
    ((sampler_worker *)pq_operator_worker(&self->op, worker))->draws = ++self->tasks << 32;
    return pq_relay_claim(stream, worker, found, err);
}

static pq_status next_rows(pq_stream *stream, int worker, pq_batch *batch, pq_error *err)
{
    sampler *self = (sampler *)stream;
    sampler_worker *state = pq_operator_worker(&self->op, worker);
    pq_arena *scratch = &state->worker.scratch;
    uint32_t *rows;
    size_t count = 0;
    pq_arena_reset(scratch);
    PQ_ARENA_ARRAY(rows, scratch, PQ_BATCH_ROWS, err);
    do {
        PQ_TRY(pq_stream_next(self->op.input, worker, batch, err));
        for (uint32_t row = 0; row < batch->count; row++)
            if (pq_hash_int64((int64_t)state->draws++) >> 1 < self->threshold) rows[count++] = row;
    } while (batch->count && !count);
    batch->count = count;
    if (count == 0) return PQ_OK;
    return pq_vectors_take(batch->columns, stream->schema->field_count, (pq_selection){rows, count},
                           scratch, &batch->columns, err);
}

pq_status pq_sample_draw(pq_sample *sample, pq_error *err)
{
    static const pq_operator_class class = {
        {pq_relay_start, claim_rows, next_rows, pq_operator_close},
        sizeof(sampler),
        sizeof(sampler_worker)};
    pq_stream *all;
    PQ_TRY(pq_scan_open(sample->dataset, NULL, &all, err));
    sampler *drawn = pq_operator_new(&sample->inspection->arena, &class, all, all->schema, err);
    pq_status status = PQ_NO_MEMORY;
    if (drawn) {
        drawn->threshold = (uint64_t)ldexp(sample->share, 63);
        status = pq_table_collect(&sample->rows, &drawn->op.stream, UINT64_MAX, err);
        pq_stream_close(&drawn->op.stream);
    }
    pq_stream_close(all);
    PQ_TRY(status);
    return pq_table_append_table(&sample->rows, &sample->matches, err);
}

/* Writing */

/* Without dictionaries, the pages that a query reads are all data pages. */
static pq_status forbid_dictionaries(const pq_sample *sample, pq_name_set partitions,
                                     pq_layout *layout, pq_error *err)
{
    pq_arena *scratch = &sample->inspection->scratch;
    pq_schema_element_list elements;
    pq_schema schema;
    pq_arena_reset(scratch);
    PQ_TRY(pq_schema_to_elements(sample->rows.schema, scratch, &elements, err));
    PQ_TRY(pq_schema_from_elements(elements, scratch, &schema, err));
    for (size_t i = 0; i < schema.leaf_count; i++)
        if (!pq_name_set_has(partitions, schema.leaves[i].name))
            PQ_TRY(pq_layout_set_encoding(layout, schema.leaves[i].name, "plain", err));
    return PQ_OK;
}

static pq_status shrink(const pq_sample *sample, pq_name_set partitions, pq_layout *layout,
                        pq_error *err)
{
    const uint64_t pages = PQ_DEFAULT_ROW_GROUP_ROWS / PQ_DEFAULT_PAGE_ROWS;
    PQ_TRY(pq_layout_set_page_rows(layout, sample->page_rows, err));
    PQ_TRY(pq_layout_set_row_group_rows(layout, pages * sample->page_rows, err));
    PQ_TRY(forbid_dictionaries(sample, partitions, layout, err));
    return pq_layout_set_compression(layout, NULL, "none", err);
}

static pq_status write_rows(pq_sample *sample, const char *path, pq_layout *layout, pq_error *err)
{
    pq_arena *arena = &sample->inspection->arena;
    pq_operator *rows;
    PQ_TRY(pq_table_scan_new(arena, &sample->rows, PQ_BATCH_ROWS, &rows, err));
    pq_layout_set_max_partitions(layout, sample->inspection->listing.file_count);
    return pq_write(&rows->stream, path, layout, NULL, err);
}

static pq_status make_directory(pq_sample *sample, pq_error *err)
{
    const char *parent = sample->inspection->context->temp_dir;
    g_autofree char *pattern = g_build_filename(parent, "pqinspect-XXXXXX", NULL);
    if (!g_mkdtemp(pattern)) return PQ_FAIL_ERRNO(err, "cannot make a directory in %s", parent);
    sample->directory = g_steal_pointer(&pattern);
    return PQ_OK;
}

pq_status pq_sample_write(pq_sample *sample, const pq_proposal *proposal, bool as_miniature,
                          const char **path, pq_error *err)
{
    pq_inspection *inspection = sample->inspection;
    if (!sample->directory) PQ_TRY(make_directory(sample, err));
    PQ_TRY(pq_arena_printf(&inspection->arena, path, err, "%s/trial", sample->directory));
    remove_tree(*path, inspection->context);
    pq_layout *layout;
    PQ_TRY(pq_layout_new(inspection->context, &layout, err));
    pq_status status = pq_proposal_apply(proposal, layout, err);
    if (status == PQ_OK && as_miniature) status = shrink(sample, proposal->partitions, layout, err);
    if (status == PQ_OK) status = write_rows(sample, *path, layout, err);
    pq_layout_free(layout);
    return status;
}
