#include "layout/append.h"

#include <glib.h>
#include <inttypes.h>

#include "base/limits.h"
#include "dataset/input.h"
#include "format/properties.h"
#include "layout/existing.h"
#include "layout/files.h"
#include "vector/cast.h"

/* Keys and indexes */

/* Adds the keys a and b for "/a=1/b=2/part.parquet". */
static pq_status read_partition_keys(const char *path, pq_layout *keys, pq_error *err)
{
    for (const char *end; (end = strchr(path + 1, '/')); path = end) {
        const char *equals = memchr(path, '=', (size_t)(end - path));
        if (!equals) continue;
        g_autofree char *raw = g_strndup(path + 1, (size_t)(equals - path - 1));
        g_autofree char *decoded = g_uri_unescape_string(raw, NULL);
        PQ_TRY(pq_layout_add_partition_key(keys, decoded ? decoded : raw, err));
    }
    return PQ_OK;
}

static char *join_partition_keys(const pq_layout *layout)
{
    GString *names = g_string_new(NULL);
    PQ_EACH_SETTING(key, layout, PQ_SET_PARTITION_KEY)
        g_string_append_printf(names, "%s%s", names->len ? "," : "", key->column);
    return g_string_free(names, false);
}

/* New files must lie in directories like the old ones', down to the spelling of the keys. */
static pq_status adopt_partition_keys(pq_layout *layout, const char *name,
                                      const pq_layout *existing, pq_error *err)
{
    g_autofree char *wanted = join_partition_keys(layout);
    g_autofree char *found = join_partition_keys(existing);
    if (*wanted && !pq_names_match(wanted, found))
        return PQ_FAIL(err, PQ_USAGE,
                       "%s: is partitioned by %s, not by %s; to change that, use --overwrite", name,
                       *found ? found : "nothing", wanted);
    pq_setting *own = NULL;
    PQ_EACH_SETTING(key, existing, PQ_SET_PARTITION_KEY) {
        if (*wanted) own = (pq_setting *)pq_layout_next(layout, PQ_SET_PARTITION_KEY, own);
        pq_setting adopted = {PQ_SET_PARTITION_KEY, key->column, .inherited = true};
        if (own) {
            PQ_TRY(pq_arena_printf(&layout->arena, &adopted.column, err, "%s", key->column));
            *own = adopted;
        } else {
            PQ_TRY(pq_layout_add(layout, adopted, err));
        }
    }
    return PQ_OK;
}

static pq_status take_partition_keys(pq_target *target, const pq_entry *entry, pq_error *err)
{
    pq_layout existing;
    pq_status status = pq_layout_copy(NULL, target->layout.arena.context, &existing, err);
    if (status == PQ_OK) status = read_partition_keys(entry->path, &existing, err);
    if (status == PQ_OK)
        status = adopt_partition_keys(&target->layout, target->name, &existing, err);
    pq_layout_clear(&existing);
    return status;
}

/* Other buckets would put equal keys in files of different numbers. */
static pq_status adopt_buckets(pq_target *target, pq_bytes recorded, pq_error *err)
{
    pq_layout *layout = &target->layout;
    PQ_TRY(pq_arena_copy(&layout->arena, recorded, &recorded, err));
    char *column = (char *)recorded.data, *colon = strrchr(column, ':');
    guint64 count;
    if (!colon || !g_ascii_string_to_unsigned(colon + 1, 10, 1, PQ_MAX_BUCKETS, &count, NULL))
        return PQ_OK;
    *colon = 0;
    if (layout->buckets &&
        (layout->buckets != count || !pq_names_match(layout->bucket_column, column)))
        return PQ_FAIL(err, PQ_USAGE,
                       "%s: is bucketed by %s:%" PRIu64 ", not by %s:%" PRIu64
                       "; to change that, use --overwrite",
                       target->name, column, count, layout->bucket_column, layout->buckets);
    return pq_layout_set_buckets(layout, column, count, err);
}

static pq_status take_buckets(pq_target *target, const pq_entry *entry, pq_error *err)
{
    g_autofree char *path = g_strconcat(target->name, entry->path, NULL);
    pq_file *file;
    pq_status status = pq_file_peek_path(target->layout.arena.context, path, &file, err);
    /* A damaged file does not keep others from joining it. */
    if (status != PQ_OK) return status == PQ_BAD_DATA ? PQ_OK : status;
    pq_bytes recorded = pq_file_property(file, PQ_BUCKETS_KEY);
    if (recorded.size) status = adopt_buckets(target, recorded, err);
    pq_file_close(file);
    return status;
}

/* The first data file, or the first that is named for a bucket. NULL if there is none. */
static const pq_entry *find_first_file(const pq_target *target, bool of_bucket)
{
    for (size_t i = 0; i < target->old.count; i++) {
        const pq_entry *entry = &target->old.entries[i];
        if (of_bucket && pq_bucket_of_name(pq_entry_name(entry)) == PQ_NO_BUCKET) continue;
        if (pq_entry_is_data(target->name, entry)) return entry;
    }
    return NULL;
}

pq_status pq_append_take_keys(pq_target *target, pq_error *err)
{
    if (!pq_layout_appends(&target->layout)) return PQ_OK;
    const pq_entry *first = find_first_file(target, false);
    if (first) PQ_TRY(take_partition_keys(target, first, err));
    first = find_first_file(target, true);
    return first ? take_buckets(target, first, err) : PQ_OK;
}

pq_status pq_append_take_indexes(pq_target *target, pq_error *err)
{
    if (!pq_layout_appends(&target->layout)) return PQ_OK;
    pq_arena *arena = &target->layout.arena;
    const pq_tree *old = &target->old;
    const char **paths;
    size_t count = 0;
    PQ_ARENA_ARRAY(paths, arena, old->count, err);
    for (size_t i = 0; i < old->count; i++)
        if (pq_entry_is_data(target->name, &old->entries[i]))
            PQ_TRY(pq_arena_printf(arena, &paths[count++], err, "%s%s", target->name,
                                   old->entries[i].path));
    return count ? pq_layout_follow_files(&target->layout, paths, count, err) : PQ_OK;
}

/* Columns */

/* `*columns` is NULL unless the write adds to files that have some. */
static pq_status find_existing_columns(pq_target *target, const pq_type **columns, pq_error *err)
{
    if (pq_layout_appends(&target->layout) && !target->existing)
        PQ_TRY(pq_open_existing(target->name, &target->old, &target->layout.arena,
                                &target->existing, err));
    *columns = target->existing ? pq_dataset_schema(target->existing) : NULL;
    return PQ_OK;
}

pq_status pq_input_fit_output(pq_input *input, const char *path, const pq_layout *layout,
                              pq_error *err)
{
    if (!layout || !pq_layout_appends(layout) || pq_input_is_parquet(input)) return PQ_OK;
    pq_context *context = layout->arena.context;
    pq_target target;
    const pq_type *columns = NULL;
    pq_status status = layout->reserved ? pq_target_open(&target, context, path, layout, true, err)
                                        : pq_target_look(&target, context, path, layout, err);
    if (status == PQ_OK) status = find_existing_columns(&target, &columns, err);
    if (columns) status = pq_input_prefer_types(input, columns, err);
    pq_target_close(&target);
    return status;
}

/* How a column of the new files meets the dataset's of that name. */
typedef struct {
    const pq_field *existing; /* NULL if there is none. */
    const pq_type *common;    /* What readers get, or NULL if they cannot read the two together. */
} meeting;

/* `*meetings` has one for each column, or is NULL if there is no dataset. */
static pq_status meet_columns(pq_target *target, const pq_type *columns, meeting **meetings,
                              pq_error *err)
{
    pq_arena *arena = &target->layout.arena;
    const pq_type *existing;
    size_t *partners;
    *meetings = NULL;
    PQ_TRY(find_existing_columns(target, &existing, err));
    if (!existing) return PQ_OK;
    PQ_TRY(pq_type_pair_fields(existing, columns, arena, &partners, err));
    PQ_ARENA_NEW(*meetings, arena, columns->field_count, err);
    for (size_t i = 0; i < columns->field_count; i++) {
        if (partners[i] == SIZE_MAX) continue;
        meeting *met = &(*meetings)[i];
        met->existing = &existing->fields[partners[i]];
        PQ_TRY(
            pq_type_widen(met->existing->type, columns->fields[i].type, arena, &met->common, err));
    }
    return PQ_OK;
}

static pq_status drop_schema_copies(pq_stream *rows, pq_arena *arena, pq_error *err)
{
    pq_property *kept;
    size_t count = 0;
    PQ_ARENA_ARRAY(kept, arena, rows->property_count, err);
    for (size_t i = 0; i < rows->property_count; i++)
        if (!pq_property_describes_columns(rows->properties[i].key))
            kept[count++] = rows->properties[i];
    rows->properties = kept;
    rows->property_count = count;
    return PQ_OK;
}

static pq_field take_field(const pq_field *given, const meeting *met)
{
    pq_field field = *given;
    if (!met->common) return field;
    field.name = met->existing->name;
    if (pq_type_equal(met->common, met->existing->type) && !pq_type_equal(met->common, given->type))
        field.type = met->common;
    return field;
}

pq_status pq_append_take_columns(pq_target *target, const pq_stream *rows, pq_stream *fitted,
                                 pq_error *err)
{
    pq_arena *arena = &target->layout.arena;
    meeting *meetings;
    *fitted = *rows;
    PQ_TRY(meet_columns(target, rows->schema, &meetings, err));
    if (!meetings) return PQ_OK;

    pq_type *schema;
    pq_field *fields;
    PQ_ARENA_ARRAY(schema, arena, 1, err);
    PQ_ARENA_ARRAY(fields, arena, rows->schema->field_count, err);
    *schema = *rows->schema;
    schema->fields = fields;
    for (size_t i = 0; i < schema->field_count; i++) {
        const pq_field *given = &rows->schema->fields[i];
        fields[i] = take_field(given, &meetings[i]);
        if (fields[i].type != given->type || strcmp(fields[i].name, given->name) != 0)
            fitted->schema = schema;
    }
    return fitted->schema == schema ? drop_schema_copies(fitted, arena, err) : PQ_OK;
}

typedef struct {
    pq_relay relay;
    pq_arena arenas[]; /* One a worker. */
} fitted_stream;

static pq_status next_fitted(pq_stream *stream, int worker, pq_batch *batch, pq_error *err)
{
    fitted_stream *self = (fitted_stream *)stream;
    pq_stream *input = self->relay.input;
    pq_arena *arena = &self->arenas[worker];
    PQ_TRY(input->ops->next(input, worker, batch, err));
    if (!batch->count) return PQ_OK;
    pq_vector *columns;
    pq_arena_reset(arena);
    PQ_ARENA_ARRAY(columns, arena, stream->schema->field_count, err);
    for (size_t i = 0; i < stream->schema->field_count; i++) {
        const pq_field *field = &stream->schema->fields[i];
        pq_status status = pq_vector_cast(&batch->columns[i], batch->count, field->type,
                                          PQ_CAST_STRICT, arena, &columns[i], err);
        if (status == PQ_BAD_DATA) pq_error_prefix(err, "column '%s'", field->name);
        PQ_TRY(status);
    }
    batch->columns = columns;
    return PQ_OK;
}

static void close_fitted(pq_stream *stream)
{
    fitted_stream *self = (fitted_stream *)stream;
    for (int i = 0; i < stream->context->threads; i++) pq_arena_free(&self->arenas[i]);
    pq_stream_close(self->relay.input);
    pq_free(self);
}

pq_status pq_append_fit_rows(pq_target *target, pq_stream **rows, pq_error *err)
{
    static const pq_stream_ops ops = {pq_relay_start, pq_relay_claim, next_fitted, close_fitted};
    pq_context *context = (*rows)->context;
    pq_stream fitted;
    PQ_TRY(pq_append_take_columns(target, *rows, &fitted, err));
    if (fitted.schema == (*rows)->schema) return PQ_OK;
    fitted_stream *self = pq_alloc_zeroed(
        context, 1, sizeof *self + (size_t)context->threads * sizeof(pq_arena), err);
    if (!self) return PQ_NO_MEMORY;
    fitted.ops = &ops;
    self->relay = (pq_relay){fitted, *rows};
    for (int i = 0; i < context->threads; i++) self->arenas[i].context = context;
    *rows = &self->relay.stream;
    return PQ_OK;
}

static pq_status judge_clash(const pq_write_job *job, size_t column, const meeting *met,
                             const char *dataset, pq_buffer *text, pq_error *err)
{
    const pq_field *field = &job->stored.fields[column];
    PQ_TRY(pq_buffer_printf(text, err, "the column '%s' is ", field->name));
    PQ_TRY(pq_type_format(field->type, text, err));
    PQ_TRY(pq_buffer_printf(text, err, ", but "));
    PQ_TRY(pq_type_format(met->existing->type, text, err));
    PQ_TRY(pq_buffer_printf(text, err, " in %s", dataset));
    const char *clash = (const char *)text->data;
    bool is_bucket_key =
        job->layout->buckets && job->bucket_key.column == column && !job->bucket_key.depth;
    if (!met->common || is_bucket_key)
        return PQ_FAIL(err, PQ_BAD_DATA, "%s, and %s; give it that type, as with --type", clash,
                       met->common ? "equal keys could get different buckets"
                                   : "the two could not be read together");
    pq_layout_warn(job->layout, "%s; some readers need them alike", clash);
    return PQ_OK;
}

pq_status pq_append_check_columns(pq_target *target, const pq_write_job *job, pq_error *err)
{
    meeting *meetings;
    PQ_TRY(meet_columns(target, &job->stored, &meetings, err));
    for (size_t i = 0; meetings && i < job->stored.field_count; i++) {
        const pq_field *existing = meetings[i].existing;
        if (!existing || pq_type_equal(job->stored.fields[i].type, existing->type)) continue;
        pq_buffer text = {.context = job->context};
        pq_status status = judge_clash(job, i, &meetings[i], target->name, &text, err);
        pq_buffer_free(&text);
        PQ_TRY(status);
    }
    return PQ_OK;
}
