#include "layout/job.h"

#include <glib.h>
#include <inttypes.h>
#include <stdio.h>

#include "dataset/listing.h"
#include "vector/sort.h"

/* Files end between row groups, so these must be well below the file size. Groups of the default
 * row count are, unless files are smaller than this. */
enum { GROUPS_IN_A_FILE = 8, SMALL_FILE_SIZE = 256 << 20 };

static pq_status blame(pq_status status, const char *purpose, pq_error *err)
{
    if (status == PQ_USAGE) pq_error_prefix(err, "%s", purpose);
    return status;
}

static bool is_partition_column(const pq_write_job *job, size_t column)
{
    for (size_t i = 0; i < job->partition_count; i++)
        if (job->input_columns[job->stored.field_count + i] == column) return true;
    return false;
}

static bool names_a_partition(const pq_write_job *job, const char *name)
{
    size_t column;
    pq_error ignored;
    return job->partition_count &&
           pq_type_find_field(job->input, name, &column, &ignored) == PQ_OK &&
           is_partition_column(job, column);
}

static pq_status resolve_partitions(pq_write_job *job, pq_error *err)
{
    size_t count = pq_layout_count(job->layout, PQ_SET_PARTITION_KEY);
    size_t columns = job->input->field_count;
    PQ_ARENA_ARRAY(job->input_columns, &job->arena, columns + count, err);
    job->stored = (pq_type){PQ_TYPE_STRUCT, .field_count = columns - PQ_MIN(count, columns)};
    PQ_ARENA_ARRAY(job->partition_fields, &job->arena, count, err);
    PQ_EACH_SETTING(setting, job->layout, PQ_SET_PARTITION_KEY) {
        size_t column;
        PQ_TRY(pq_type_find_field(job->input, setting->column, &column, err));
        const pq_field *field = &job->input->fields[column];
        if (is_partition_column(job, column))
            return PQ_FAIL(err, PQ_USAGE, "'%s' is named twice", field->name);
        if (!pq_type_is_orderable(field->type) || field->type->id == PQ_TYPE_WIDE_DECIMAL ||
            !*field->name)
            return PQ_FAIL(err, PQ_USAGE, "the column '%s' of type %s cannot name a directory",
                           field->name, pq_type_label(field->type).text);
        job->partition_fields[job->partition_count] =
            (pq_field){setting->inherited ? setting->column : field->name, .type = field->type};
        job->input_columns[job->stored.field_count + job->partition_count++] = column;
    }
    if (job->partition_count && job->partition_count == job->input->field_count)
        return PQ_FAIL(err, PQ_USAGE, "no column would be left for the files");
    return PQ_OK;
}

static pq_status make_schemas(pq_write_job *job, pq_error *err)
{
    size_t count = job->input->field_count;
    size_t stored = 0;
    for (size_t column = 0; column < count; column++)
        if (!is_partition_column(job, column)) job->input_columns[stored++] = column;
    pq_field *split;
    pq_field *labelled;
    PQ_ARENA_ARRAY(split, &job->arena, count, err);
    PQ_ARENA_ARRAY(labelled, &job->arena, count + 1, err);
    for (size_t i = 0; i < count; i++)
        split[i] = labelled[i] = job->input->fields[job->input_columns[i]];
    labelled[stored] = (pq_field){"", .type = pq_type_of(PQ_TYPE_INT64)};
    job->stored.fields = split;
    job->split = (pq_type){PQ_TYPE_STRUCT, .fields = split, .field_count = count};
    job->labelled = (pq_type){PQ_TYPE_STRUCT, .fields = labelled, .field_count = stored + 1};
    return PQ_OK;
}

/* Follows a leaf down through structs. A list on the way is then refused for having no order. */
static pq_status find_key(pq_write_job *job, const char *name, pq_sort_key *key, size_t *leaf,
                          pq_error *err)
{
    PQ_TRY(pq_schema_find_leaf(&job->plan.schema, name, leaf, err));
    size_t *path;
    size_t length = 0;
    PQ_ARENA_NEW(path, &job->arena, job->plan.schema.leaves[*leaf].path.count, err);
    for (const pq_node *node = &job->plan.schema.root; node->field->type->id == PQ_TYPE_STRUCT;
         node = &node->children[path[length++]])
        path[length] = pq_child_towards(node, *leaf);
    *key = (pq_sort_key){.column = path[0], .path = path + 1, .depth = length - 1};
    return pq_sort_check_key(key, &job->stored, err);
}

pq_status pq_write_job_note(pq_write_job *job, const char *key, const char *key_end, pq_bytes value,
                            pq_error *err)
{
    pq_key_value_list *properties = &job->plan.properties;
    pq_key_value *items;
    PQ_ARENA_ARRAY(items, &job->arena, properties->count + 1, err);
    for (size_t i = 0; i < properties->count; i++) items[i] = properties->items[i];
    PQ_TRY(pq_arena_printf(&job->arena, &key, err, "%s%s", key, key_end));
    items[properties->count].key = pq_bytes_of(key);
    PQ_TRY(pq_arena_copy(&job->arena, value, &items[properties->count].value, err));
    *properties = (pq_key_value_list){items, properties->count + 1};
    return PQ_OK;
}

static pq_status resolve_bucket(pq_write_job *job, pq_error *err)
{
    const char *name = job->layout->bucket_column;
    size_t leaf;
    if (!job->layout->buckets) return PQ_OK;
    if (names_a_partition(job, name))
        return PQ_FAIL(err, PQ_USAGE, "'%s' is a partition key", name);
    PQ_TRY(find_key(job, name, &job->bucket_key, &leaf, err));
    g_autofree char *text =
        g_strdup_printf("%s:%" PRIu64, job->plan.schema.leaves[leaf].name, job->layout->buckets);
    return pq_write_job_note(job, PQ_BUCKETS_KEY, "", pq_bytes_of(text), err);
}

static pq_status note_curve(pq_write_job *job, const pq_sorting_column *leaves, pq_error *err)
{
    GString *names = g_string_new(NULL);
    for (size_t i = 0; i < job->order_count; i++) {
        if (i) g_string_append_c(names, ',');
        g_string_append_uri_escaped(names, job->plan.schema.leaves[leaves[i].column_idx].name, " ",
                                    true);
    }
    pq_status status =
        pq_write_job_note(job, job->ordering == PQ_ZORDER ? PQ_ZORDER_KEY : PQ_HILBERT_KEY, "",
                          pq_bytes_of(names->str), err);
    g_string_free(names, true);
    return status;
}

/* Whether the rows come from one file that lies along the curve already. Ranks taken afresh would
 * only move them about. */
static bool is_on_curve(const pq_write_job *job)
{
    return job->layout->inherited_files == 1 && !pq_write_job_has_parts(job) &&
           pq_layout_next(job->layout, PQ_SET_ORDER_KEY, NULL)->inherited;
}

static pq_status resolve_order(pq_write_job *job, pq_error *err)
{
    size_t most = pq_layout_count(job->layout, PQ_SET_ORDER_KEY);
    pq_sorting_column *leaves;
    PQ_ARENA_ARRAY(leaves, &job->arena, most, err);
    PQ_ARENA_ARRAY(job->order_keys, &job->arena, most, err);
    PQ_EACH_SETTING(setting, job->layout, PQ_SET_ORDER_KEY) {
        if (names_a_partition(job, setting->column)) continue; /* It is the same in all rows. */
        pq_sort_key *key = &job->order_keys[job->order_count];
        size_t leaf;
        pq_status status = find_key(job, setting->column, key, &leaf, err);
        if (status == PQ_USAGE && setting->inherited) break;
        PQ_TRY(status);
        key->descending = setting->descending;
        key->nulls_first = setting->nulls_first;
        leaves[job->order_count++] =
            (pq_sorting_column){(int32_t)leaf, key->descending, key->nulls_first};
    }
    /* A curve in one dimension is a sort. */
    job->ordering = job->order_count > 1 ? job->layout->ordering
                    : job->order_count   ? PQ_SORTED
                                         : PQ_UNORDERED;
    if (job->ordering == PQ_SORTED) {
        job->plan.sorting = leaves;
        job->plan.sorting_count = job->order_count;
    } else if (job->ordering != PQ_UNORDERED) {
        PQ_TRY(note_curve(job, leaves, err));
        job->curve_key.column = job->stored.field_count;
        if (is_on_curve(job)) job->ordering = PQ_UNORDERED;
    }
    return PQ_OK;
}

static pq_status set_leaf(pq_write_job *job, const pq_setting *setting, pq_error *err)
{
    size_t leaf;
    PQ_TRY(pq_schema_find_leaf(&job->plan.schema, setting->column, &leaf, err));
    if (setting->kind == PQ_SET_BLOOM)
        return pq_write_plan_set_bloom(&job->plan, leaf, setting->fpp, setting->ndv, err);
    if (setting->kind == PQ_SET_ENCODING)
        return pq_write_plan_set_encoding(&job->plan, leaf, setting->encoding, err);
    job->plan.leaves[leaf].compression = setting->compression;
    return PQ_OK;
}

static pq_status set_leaves(pq_write_job *job, pq_setting_kind kind, const char *what,
                            pq_error *err)
{
    PQ_EACH_SETTING(setting, job->layout, kind) {
        if (!setting->column) continue;
        if (!names_a_partition(job, setting->column)) {
            pq_status status = set_leaf(job, setting, err);
            if (status != PQ_USAGE || !setting->inherited) PQ_TRY(blame(status, what, err));
        } else if (!setting->inherited) {
            pq_layout_warn(job->layout,
                           "'%s' gets no %s: as a partition key, it is not in the files",
                           setting->column, what);
        }
    }
    return PQ_OK;
}

static pq_status plan_leaves(pq_write_job *job, pq_error *err)
{
    pq_write_plan *plan = &job->plan;
    PQ_EACH_SETTING(setting, job->layout, PQ_SET_COMPRESSION) {
        for (size_t leaf = 0; !setting->column && leaf < plan->schema.leaf_count; leaf++)
            plan->leaves[leaf].compression = setting->compression;
    }
    PQ_TRY(set_leaves(job, PQ_SET_COMPRESSION, "compression", err));
    PQ_TRY(set_leaves(job, PQ_SET_ENCODING, "encoding", err));
    PQ_TRY(set_leaves(job, PQ_SET_BLOOM, "Bloom filter", err));
    for (size_t leaf = 0; leaf < plan->schema.leaf_count; leaf++) {
        char text[G_ASCII_DTOSTR_BUF_SIZE];
        double fpp = plan->leaves[leaf].bloom_fpp;
        if (fpp == 0 || fpp == PQ_DEFAULT_BLOOM_FPP) continue;
        PQ_TRY(pq_write_job_note(job, PQ_BLOOM_FPP_KEY, plan->schema.leaves[leaf].name,
                                 pq_bytes_of(g_ascii_formatd(text, sizeof text, "%g", fpp)), err));
    }
    return PQ_OK;
}

static pq_status plan_sizes(pq_write_job *job, pq_error *err)
{
    const pq_layout *layout = job->layout;
    pq_write_plan *plan = &job->plan;
    plan->row_group_rows = layout->row_group_rows;
    plan->row_group_bytes = layout->row_group_size;
    plan->page_rows = layout->page_rows;
    plan->page_bytes = layout->page_size;
    plan->verify = layout->verify;
    if (!layout->file_size) return PQ_OK;
    if (plan->row_group_bytes) {
        plan->row_group_bytes = PQ_MIN(plan->row_group_bytes, layout->file_size);
    } else if (!plan->row_group_rows && layout->file_size < SMALL_FILE_SIZE) {
        plan->row_group_rows = PQ_DEFAULT_ROW_GROUP_ROWS;
        plan->row_group_bytes = layout->file_size / GROUPS_IN_A_FILE + 1;
    }
    char text[24];
    (void)snprintf(text, sizeof text, "%" PRIu64, layout->file_size);
    return pq_write_job_note(job, PQ_FILE_SIZE_KEY, "", pq_bytes_of(text), err);
}

/* The input's own account of its layout is dropped, since this job gives a new one. */
static pq_status keep_properties(pq_write_job *job, const pq_property *properties, size_t count,
                                 pq_error *err)
{
    pq_property *kept;
    size_t kept_count = 0;
    PQ_ARENA_ARRAY(kept, &job->arena, count, err);
    for (size_t i = 0; i < count; i++)
        if (!pq_key_starts_with(properties[i].key, PQ_OWN_KEY)) kept[kept_count++] = properties[i];
    return pq_write_plan_keep_properties(&job->plan, kept, kept_count, !job->partition_count, err);
}

static pq_status note_partition_types(pq_write_job *job, pq_error *err)
{
    pq_buffer text = {.context = job->context};
    pq_status status = PQ_OK;
    for (size_t i = 0; i < job->partition_count && status == PQ_OK; i++) {
        const pq_field *field = &job->partition_fields[i];
        text.size = 0;
        status = pq_type_format(field->type, &text, err);
        if (status == PQ_OK)
            status = pq_write_job_note(job, PQ_PARTITION_TYPE_KEY, field->name,
                                       pq_buffer_bytes(&text), err);
    }
    pq_buffer_free(&text);
    return status;
}

pq_status pq_write_job_init(pq_write_job *job, const pq_layout *layout, const pq_stream *rows,
                            pq_error *err)
{
    pq_context *context = rows->context;
    *job = (pq_write_job){.context = context, .layout = layout, .arena = {.context = context}};
    PQ_TRY(pq_type_copy(rows->schema, &job->arena, &job->input, err));
    PQ_TRY(blame(resolve_partitions(job, err), "partition keys", err));
    PQ_TRY(make_schemas(job, err));
    PQ_TRY(pq_write_plan_init(&job->plan, context, &job->stored, err));
    PQ_TRY(keep_properties(job, rows->properties, rows->property_count, err));
    PQ_TRY(note_partition_types(job, err));
    PQ_TRY(blame(resolve_bucket(job, err), "bucket key", err));
    PQ_TRY(blame(resolve_order(job, err),
                 layout->ordering == PQ_SORTED ? "sort keys" : "curve keys", err));
    PQ_TRY(plan_leaves(job, err));
    return plan_sizes(job, err);
}

void pq_write_job_free(pq_write_job *job)
{
    pq_write_plan_free(&job->plan);
    pq_arena_free(&job->arena);
}

void pq_write_job_warn(const pq_write_job *job)
{
    /* Nobody asked for inherited filters, so advice on them would only be noise. */
    const pq_setting *bloom = pq_layout_next(job->layout, PQ_SET_BLOOM, NULL);
    if (job->layout->warn && bloom && !bloom->inherited)
        pq_write_plan_warn(&job->plan, job->layout->warn, job->layout->warn_user);
}
