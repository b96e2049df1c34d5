#include "inspect/inspection.h"

#include "dataset/input.h"

enum { MOST_DAMAGE_NOTES = 20 };

pq_status pq_tolerate(pq_inspection *inspection, pq_status status, pq_error *err)
{
    if (status != PQ_BAD_DATA && status != PQ_UNSUPPORTED) return status;
    const pq_inspect_options *options = inspection->options;
    if (inspection->damage_count == 0) inspection->first_damage = *err;
    if (inspection->ignores_damage) return PQ_OK;
    if (inspection->damage_count && inspection->damage_count <= MOST_DAMAGE_NOTES && options->note)
        options->note(options->user, err->message);
    inspection->damage_count++;
    return PQ_OK;
}

static pq_status fail_with_damage(const pq_inspection *inspection, pq_error *err)
{
    *err = inspection->first_damage;
    if (inspection->damage_count > 1)
        pq_error_append(err, " (the first of %zu faults)", inspection->damage_count);
    return err->code;
}

static size_t count_of(const char *const *list)
{
    size_t count = 0;
    while (list && list[count]) count++;
    return count;
}

static pq_status start(pq_inspection *inspection, pq_error *err)
{
    const char *const *paths = inspection->options->paths;
    pq_arena *arena = &inspection->arena;
    size_t count = count_of(paths);
    if (count == 0) return PQ_FAIL(err, PQ_USAGE, "no file or directory was named");
    inspection->location = paths[0];
    if (count > 1)
        PQ_TRY(pq_arena_printf(arena, &inspection->location, err, "%s and %zu more", paths[0],
                               count - 1));
    PQ_ARENA_NEW(inspection->name_was_found, arena, count_of(inspection->options->columns), err);
    const pq_input *input = inspection->options->input;
    if (!input)
        PQ_TRY(pq_list_files(paths, count, arena, &inspection->listing, err));
    else if (pq_input_dataset(input))
        inspection->listing = *pq_dataset_listing(pq_input_dataset(input));
    if (inspection->listing.file_count == 0)
        return PQ_FAIL(err, PQ_BAD_DATA, "%s holds no Parquet files", inspection->location);
    if (input || inspection->listing.file_count > 1) return PQ_OK;
    return pq_source_open_path(inspection->context, inspection->listing.files[0].path,
                               &inspection->only_source, err);
}

pq_status pq_inspection_run(pq_context *context, const pq_inspect_options *options,
                            pq_inspection_function *write_report, void *self, pq_error *err)
{
    pq_inspection inspection = {.context = context,
                                .options = options,
                                .arena.context = context,
                                .scratch.context = context};
    pq_report_init(&inspection.report, context, options, err);
    pq_status status = start(&inspection, err);
    if (status == PQ_OK) status = write_report(&inspection, self, err);
    if (status == PQ_OK) status = pq_report_finish(&inspection.report, err);
    if (status == PQ_OK && inspection.damage_count) status = fail_with_damage(&inspection, err);
    pq_source_release(inspection.only_source);
    pq_report_free(&inspection.report);
    pq_arena_free(&inspection.scratch);
    pq_arena_free(&inspection.arena);
    return status;
}

pq_status pq_inspect(pq_context *context, pq_inspect_report report,
                     const pq_inspect_options *options, pq_error *err)
{
    static pq_inspection_function *const reports[] = {
        [PQ_INSPECT_SUMMARY] = pq_report_summary, [PQ_INSPECT_META] = pq_report_meta,
        [PQ_INSPECT_SCHEMA] = pq_report_schema,   [PQ_INSPECT_COLUMNS] = pq_report_columns,
        [PQ_INSPECT_STATS] = pq_report_stats,     [PQ_INSPECT_PAGES] = pq_report_pages,
        [PQ_INSPECT_FOOTER] = pq_report_footer,   [PQ_INSPECT_BLOOM] = pq_report_bloom,
        [PQ_INSPECT_ROWS] = pq_report_rows};
    if ((size_t)report >= PQ_COUNT_OF(reports))
        return PQ_FAIL(err, PQ_USAGE, "there is no report number %d", (int)report);
    return pq_inspection_run(context, options, reports[report], NULL, err);
}

pq_status pq_inspection_open(pq_inspection *inspection, size_t file, pq_source **source,
                             pq_error *err)
{
    const pq_input *input = inspection->options->input;
    if (input) return pq_dataset_open_source(pq_input_dataset(input), file, source, err);
    if (!inspection->only_source)
        return pq_source_open_path(inspection->context, inspection->listing.files[file].path,
                                   source, err);
    *source = pq_source_retain(inspection->only_source);
    return PQ_OK;
}

pq_status pq_inspection_open_dataset(pq_inspection *inspection, pq_dataset **dataset, pq_error *err)
{
    const char *const *paths = inspection->options->paths;
    if (inspection->options->input) {
        *dataset = pq_dataset_retain(pq_input_dataset(inspection->options->input));
        return PQ_OK;
    }
    if (inspection->only_source && inspection->listing.partition_count == 0)
        return pq_dataset_open(inspection->only_source, dataset, err);
    return pq_dataset_open_paths(inspection->context, paths, count_of(paths), dataset, err);
}

pq_status pq_inspection_choose_columns(pq_inspection *inspection, const pq_type *schema,
                                       size_t **columns, size_t *count, pq_error *err)
{
    const char *const *names = inspection->options->columns;
    size_t named = count_of(names);
    PQ_ARENA_ARRAY(*columns, &inspection->arena, schema->field_count, err);
    for (*count = 0; !named && *count < schema->field_count; ++*count) (*columns)[*count] = *count;
    for (size_t i = 0; i < named; i++) {
        size_t column;
        size_t earlier = 0;
        PQ_TRY(pq_type_find_field(schema, names[i], &column, err));
        while (earlier < *count && (*columns)[earlier] != column) earlier++;
        if (earlier == *count) (*columns)[(*count)++] = column;
    }
    return PQ_OK;
}

/* Visiting */

typedef struct {
    pq_inspection *inspection;
    const pq_visitor *visitor;
    void *self;
    size_t opened, most_row_groups;
    pq_error unknown_column; /* From the last file that lacked one. */
} walk;

/* Marks the leaves of the field that `name` spells, or else the one leaf that it stands for. */
static bool want_column(pq_inspection *inspection, const pq_schema *schema, const char *name,
                        pq_error *err)
{
    size_t length = strlen(name);
    bool found = false;
    for (size_t i = 0; i < schema->leaf_count; i++) {
        const char *leaf = schema->leaves[i].name;
        if (strncmp(leaf, name, length) == 0 && (leaf[length] == '.' || !leaf[length]))
            found = inspection->is_wanted[i] = true;
    }
    size_t leaf;
    if (!found && pq_schema_find_leaf(schema, name, &leaf, err) == PQ_OK)
        found = inspection->is_wanted[leaf] = true;
    return found;
}

static pq_status choose_leaves(walk *walking, const pq_file *file, pq_error *err)
{
    pq_inspection *inspection = walking->inspection;
    const char *const *names = inspection->options->columns;
    PQ_ARENA_ARRAY(inspection->is_wanted, &inspection->scratch, file->schema.leaf_count, err);
    memset(inspection->is_wanted, count_of(names) == 0, file->schema.leaf_count);
    for (size_t i = 0; i < count_of(names); i++) {
        pq_error why;
        if (want_column(inspection, &file->schema, names[i], &why))
            inspection->name_was_found[i] = true;
        else if (!inspection->name_was_found[i])
            walking->unknown_column = why;
    }
    return PQ_OK;
}

static pq_status check_choices(const walk *walking, pq_error *err)
{
    const pq_inspection *inspection = walking->inspection;
    const pq_inspect_options *options = inspection->options;
    for (size_t i = 0; i < count_of(options->columns); i++)
        if (!inspection->name_was_found[i])
            return PQ_FAIL(err, PQ_USAGE, "%s: %s", inspection->location,
                           walking->unknown_column.message);
    if (!options->has_row_group || options->row_group < walking->most_row_groups) return PQ_OK;
    return PQ_FAIL(err, PQ_USAGE, "%s: there is no row group %s; it has %zu, counted from 0",
                   inspection->location, pq_count_label(options->row_group).text,
                   walking->most_row_groups);
}

static pq_status visit_chunk(const walk *walking, const pq_file *file, size_t group, size_t leaf,
                             pq_error *err)
{
    pq_inspection *inspection = walking->inspection;
    pq_arena_mark mark = pq_arena_save(&inspection->scratch);
    pq_chunk chunk;
    pq_status status = pq_file_chunk(file, group, leaf, &inspection->scratch, &chunk, err);
    if (status == PQ_OK) status = walking->visitor->chunk(inspection, walking->self, &chunk, err);
    pq_arena_restore(&inspection->scratch, mark);
    return pq_tolerate(inspection, status, err);
}

static pq_status visit_file(walk *walking, const pq_file *file, pq_error *err)
{
    pq_inspection *inspection = walking->inspection;
    const pq_visitor *visitor = walking->visitor;
    size_t groups = file->metadata.row_groups.count;
    walking->opened++;
    walking->most_row_groups = PQ_MAX(walking->most_row_groups, groups);
    PQ_TRY(choose_leaves(walking, file, err));
    if (visitor->file) PQ_TRY(visitor->file(inspection, walking->self, file, err));
    for (size_t group = 0; visitor->chunk && group < groups; group++) {
        if (!pq_row_group_is_wanted(inspection, group)) continue;
        PQ_TRY(pq_check_cancelled(inspection->context, err));
        for (size_t leaf = 0; leaf < file->schema.leaf_count; leaf++)
            if (inspection->is_wanted[leaf]) PQ_TRY(visit_chunk(walking, file, group, leaf, err));
    }
    return PQ_OK;
}

static pq_status visit_source(walk *walking, pq_source *source, pq_error *err)
{
    pq_inspection *inspection = walking->inspection;
    pq_arena_mark mark = pq_arena_save(&inspection->scratch);
    pq_file *file = NULL;
    pq_status status = pq_file_open(source, &file, err);
    if (status == PQ_OK)
        status = visit_file(walking, file, err);
    else if (status == PQ_BAD_DATA && walking->visitor->unopened)
        status = walking->visitor->unopened(inspection, walking->self, source, err);
    pq_file_close(file);
    pq_arena_restore(&inspection->scratch, mark);
    return pq_tolerate(inspection, status, err);
}

pq_status pq_inspection_visit(pq_inspection *inspection, const pq_visitor *visitor, void *self,
                              pq_error *err)
{
    walk walking = {.inspection = inspection, .visitor = visitor, .self = self};
    for (size_t i = 0; i < inspection->listing.file_count; i++) {
        pq_source *source;
        PQ_TRY(pq_check_cancelled(inspection->context, err));
        PQ_TRY(pq_inspection_open(inspection, i, &source, err));
        pq_status status = visit_source(&walking, source, err);
        pq_source_release(source);
        PQ_TRY(status);
    }
    if (walking.opened) return check_choices(&walking, err);
    return inspection->report.has_rows ? PQ_OK : fail_with_damage(inspection, err);
}
