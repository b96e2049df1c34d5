/* Makes a dataset of the files that a caller lists. */
#include <glib.h>

#include "dataset/dataset_state.h"
#include "dataset/hive.h"
#include "vector/cast.h"

static pq_status convert(pq_dataset *dataset, pq_vector vector, const pq_type *type,
                         const pq_vector **result, pq_error *err)
{
    pq_vector *cast;
    PQ_ARENA_ARRAY(cast, &dataset->arena, 1, err);
    *result = cast;
    return pq_vector_cast(&vector, dataset->manifest.count, type, PQ_CAST_STRICT, &dataset->arena,
                          cast, err);
}

/* False if the manifest has no such column. */
static bool find_column(const pq_dataset *dataset, const char *name, pq_vector *column)
{
    const pq_table *manifest = &dataset->manifest;
    for (size_t i = 0; i < manifest->schema->field_count; i++) {
        if (strcmp(manifest->schema->fields[i].name, name) != 0) continue;
        *column = pq_column_view(&manifest->columns[i]);
        return true;
    }
    return false;
}

static pq_status require_column(pq_dataset *dataset, const char *name, pq_type_id type,
                                const pq_vector **column, pq_error *err)
{
    pq_vector found;
    size_t count = dataset->manifest.count;
    if (!find_column(dataset, name, &found) ||
        (found.validity && pq_bits_count(found.validity, 0, count) < count))
        return PQ_FAIL(err, PQ_USAGE, "a manifest must give each file's '%s'", name);
    return convert(dataset, found, pq_type_of(type), column, err);
}

static pq_status list_files(pq_dataset *dataset, const pq_manifest *manifest, pq_error *err)
{
    const pq_vector *names, *sizes;
    pq_hive_path *paths;
    PQ_TRY(require_column(dataset, "path", PQ_TYPE_STRING, &names, err));
    PQ_TRY(require_column(dataset, "size", PQ_TYPE_INT64, &sizes, err));
    PQ_ARENA_ARRAY(paths, &dataset->arena, dataset->manifest.count, err);
    for (size_t i = 0; i < dataset->manifest.count; i++) {
        pq_bytes name;
        PQ_TRY(pq_arena_copy(&dataset->arena, pq_vector_get(names, i).bytes, &name, err));
        const char *path = (const char *)name.data;
        bool has_partitions = !manifest->columns && g_str_has_prefix(path, manifest->name);
        paths[i] = (pq_hive_path){path, has_partitions ? strlen(manifest->name) : name.size,
                                  (uint64_t)pq_vector_get(sizes, i).integer};
    }
    PQ_TRY(pq_hive_parse(paths, dataset->manifest.count, &dataset->arena, &dataset->listing, err));
    return pq_dataset_add_members(dataset, manifest->name, NULL, err);
}

static pq_status take_shares(pq_dataset *dataset, pq_error *err)
{
    pq_vector given;
    const pq_vector *share, *shares;
    if (!find_column(dataset, "shares", &given)) return PQ_OK;
    PQ_TRY(require_column(dataset, "shares", PQ_TYPE_INT64, &shares, err));
    PQ_TRY(require_column(dataset, "share", PQ_TYPE_INT64, &share, err));
    for (size_t i = 0; i < dataset->manifest.count; i++) {
        pq_int128 number = pq_vector_get(share, i).integer,
                  count = pq_vector_get(shares, i).integer;
        if (number < 0 || number >= count)
            return PQ_FAIL(err, PQ_USAGE, "a manifest's 'share' must be from 0 to 'shares' - 1");
        dataset->members[i].share = (uint64_t)number;
        dataset->members[i].shares = (uint64_t)count;
    }
    return PQ_OK;
}

/* The type is the dataset's own copy. */
static void find_by_id(const pq_type *type)
{
    for (pq_field *field = (pq_field *)type->fields; field < type->fields + type->field_count;
         field++) {
        field->is_found_by_id = field->has_id;
        if (field->type->field_count) find_by_id(field->type);
    }
}

/* Sets `fields[i]` to what one of the manifest's structs says of column i, or to NULL. */
static pq_status find_fields(pq_dataset *dataset, const char *name, const pq_type *type,
                             const pq_vector ***fields, pq_error *err)
{
    const pq_type *schema = &dataset->schema;
    *fields = pq_arena_alloc_zeroed(&dataset->arena, schema->field_count, sizeof(pq_vector *), err);
    if (!*fields) return PQ_NO_MEMORY;
    pq_vector all;
    if (!find_column(dataset, name, &all)) return PQ_OK;
    if (all.type->id != PQ_TYPE_STRUCT)
        return PQ_FAIL(err, PQ_USAGE, "a manifest's '%s' must be a STRUCT", name);
    size_t *columns;
    PQ_TRY(pq_type_pair_fields(schema, all.type, &dataset->arena, &columns, err));
    for (size_t i = 0; i < all.type->field_count; i++) {
        if (columns[i] == SIZE_MAX)
            return PQ_FAIL(err, PQ_USAGE, "a manifest's '%s' names '%s', which is not a column",
                           name, all.type->fields[i].name);
        const pq_type *own = schema->fields[columns[i]].type;
        if (!pq_type_is_nested(own))
            PQ_TRY(
                convert(dataset, all.children[i], type ? type : own, &(*fields)[columns[i]], err));
    }
    return PQ_OK;
}

static pq_status add_partitions(pq_dataset *dataset, const pq_vector *const *values, pq_error *err)
{
    pq_listing *listing = &dataset->listing;
    size_t count = 0;
    for (size_t column = 0; column < dataset->schema.field_count; column++)
        count += values[column] != NULL;
    PQ_ARENA_ARRAY(listing->partitions, &dataset->arena, count, err);
    for (size_t i = 0; i < listing->file_count; i++) {
        PQ_ARENA_NEW(listing->files[i].partition_texts, &dataset->arena, count, err);
        PQ_ARENA_NEW(listing->files[i].partition_values, &dataset->arena, count, err);
    }
    for (size_t column = 0; column < dataset->schema.field_count; column++) {
        if (!values[column]) continue;
        size_t partition = listing->partition_count++;
        dataset->origins[column] = (pq_column_origin){.partition = partition};
        listing->partitions[partition] = dataset->schema.fields[column];
        for (size_t i = 0; i < listing->file_count; i++)
            listing->files[i].partition_values[partition] = pq_vector_get(values[column], i);
    }
    return PQ_OK;
}

static pq_status take_schema(pq_dataset *dataset, const pq_manifest *manifest, pq_error *err)
{
    const pq_type *schema, *count_type = pq_type_of(PQ_TYPE_INT64);
    PQ_TRY(pq_type_copy(manifest->columns->schema, &dataset->arena, &schema, err));
    if (manifest->match_field_ids && schema->field_count) find_by_id(schema);
    dataset->pool.needs_field_ids = schema->field_count && schema->fields[0].is_found_by_id;
    dataset->schema = *schema;

    pq_vector rows;
    if (find_column(dataset, "rows", &rows))
        PQ_TRY(convert(dataset, rows, count_type, &dataset->listed_rows, err));
    const pq_vector **partitions, **mins, **maxes, **null_counts, **bucket, **buckets;
    PQ_TRY(find_fields(dataset, "partition", NULL, &partitions, err));
    PQ_TRY(find_fields(dataset, "min", NULL, &mins, err));
    PQ_TRY(find_fields(dataset, "max", NULL, &maxes, err));
    PQ_TRY(find_fields(dataset, "null_count", count_type, &null_counts, err));
    PQ_TRY(find_fields(dataset, "bucket", count_type, &bucket, err));
    PQ_TRY(find_fields(dataset, "buckets", count_type, &buckets, err));
    PQ_ARENA_ARRAY(dataset->origins, &dataset->arena, schema->field_count, err);
    for (size_t i = 0; i < schema->field_count; i++)
        dataset->origins[i] = (pq_column_origin){SIZE_MAX,       true,      mins[i],   maxes[i],
                                                 null_counts[i], bucket[i], buckets[i]};
    return add_partitions(dataset, partitions, err);
}

static pq_status fill(pq_dataset *dataset, const pq_manifest *manifest, pq_error *err)
{
    const pq_type *schema;
    dataset->pool.manifest = (pq_manifest){.open = manifest->open,
                                           .close = manifest->close,
                                           .user = manifest->user,
                                           .names_decide = manifest->names_decide};
    if (manifest->stored_names)
        PQ_TRY(pq_type_copy(manifest->stored_names->schema, &dataset->arena,
                            &dataset->pool.stored_names, err));
    PQ_TRY(pq_type_copy(manifest->files->schema, &dataset->arena, &schema, err));
    PQ_TRY(pq_table_init(&dataset->manifest, dataset->pool.context, schema, err));
    PQ_TRY(pq_table_collect(&dataset->manifest, manifest->files, UINT64_MAX, err));
    PQ_TRY(list_files(dataset, manifest, err));
    PQ_TRY(take_shares(dataset, err));
    return manifest->columns ? take_schema(dataset, manifest, err)
                             : pq_dataset_survey(dataset, err);
}

pq_status pq_dataset_open_manifest(pq_context *context, const pq_manifest *manifest,
                                   pq_dataset **dataset, pq_error *err)
{
    pq_status status = pq_dataset_new(&(pq_arena){.context = context}, dataset, err);
    if (status != PQ_OK && manifest->close) manifest->close(manifest->user);
    if (status == PQ_OK) status = fill(*dataset, manifest, err);
    if (status != PQ_OK) pq_dataset_release(g_steal_pointer(dataset));
    pq_stream_close(manifest->files);
    pq_stream_close(manifest->columns);
    pq_stream_close(manifest->stored_names);
    return status;
}
