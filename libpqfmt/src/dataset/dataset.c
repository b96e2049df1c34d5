#include <glib.h>

#include "dataset/dataset_state.h"
#include "vector/cast.h"

/* A few files stay open throughout, so that replacing one does not disturb a reader. */
enum { FEW_FILES = 4 };

pq_status pq_dataset_new(pq_arena *arena, pq_dataset **dataset, pq_error *err)
{
    *dataset = pq_arena_alloc(arena, 1, sizeof **dataset, err);
    if (!*dataset) {
        pq_arena_free(arena);
        return PQ_NO_MEMORY;
    }
    **dataset = (pq_dataset){.arena = *arena, .references = 1, .pool = {.context = arena->context}};
    *arena = (pq_arena){.context = arena->context};
    return PQ_OK;
}

pq_status pq_dataset_add_members(pq_dataset *dataset, const char *location, pq_source *source,
                                 pq_error *err)
{
    const pq_listed_file *files = dataset->listing.files;
    size_t count = dataset->listing.file_count;
    PQ_TRY(pq_arena_printf(&dataset->arena, &dataset->location, err, "%s", location));
    PQ_ARENA_ARRAY(dataset->members, &dataset->arena, count, err);
    dataset->pool.keeps_descriptors = count <= FEW_FILES;
    for (size_t i = 0; i < count; i++)
        pq_member_init(&dataset->members[i], &dataset->pool, files[i].path, files[i].size, source);
    return PQ_OK;
}

static pq_status open_listing(const char *location, const pq_listing *listing, pq_source *source,
                              pq_arena *arena, pq_dataset **dataset, pq_error *err)
{
    PQ_TRY(pq_dataset_new(arena, dataset, err));
    (*dataset)->listing = *listing;
    pq_status status = pq_dataset_add_members(*dataset, location, source, err);
    if (status == PQ_OK) status = pq_dataset_survey(*dataset, err);
    if (status != PQ_OK) pq_dataset_release(g_steal_pointer(dataset));
    return status;
}

pq_status pq_dataset_open_listing(const char *location, const pq_listing *listing, pq_arena *arena,
                                  pq_dataset **dataset, pq_error *err)
{
    return open_listing(location, listing, NULL, arena, dataset, err);
}

pq_status pq_dataset_open(pq_source *source, pq_dataset **dataset, pq_error *err)
{
    pq_arena arena = {.context = pq_source_context(source)};
    pq_listing listing = {.file_count = 1};
    PQ_ARENA_NEW(listing.files, &arena, 1, err);
    listing.files[0] =
        (pq_listed_file){.path = pq_source_name(source), .size = pq_source_size(source)};
    return open_listing(pq_source_name(source), &listing, source, &arena, dataset, err);
}

pq_status pq_dataset_open_paths(pq_context *context, const char *const *paths, size_t path_count,
                                pq_dataset **dataset, pq_error *err)
{
    pq_arena arena = {.context = context};
    pq_listing listing;
    pq_status status = pq_list_files(paths, path_count, &arena, &listing, err);
    if (status == PQ_OK) return pq_dataset_open_listing(paths[0], &listing, &arena, dataset, err);
    pq_arena_free(&arena);
    return status;
}

pq_status pq_dataset_open_stored(pq_context *context, const pq_hive_path *paths, size_t path_count,
                                 pq_dataset **dataset, pq_error *err)
{
    pq_arena arena = {.context = context};
    pq_listing listing;
    pq_status status = pq_hive_parse(paths, path_count, &arena, &listing, err);
    if (status == PQ_OK) status = open_listing(paths->path, &listing, NULL, &arena, dataset, err);
    pq_arena_free(&arena);
    if (status == PQ_OK) (*dataset)->schema.field_count = (*dataset)->stored->field_count;
    return status;
}

pq_dataset *pq_dataset_retain(pq_dataset *dataset)
{
    dataset->references++;
    return dataset;
}

void pq_dataset_release(pq_dataset *dataset)
{
    if (!dataset || --dataset->references) return;
    for (size_t i = 0; dataset->members && i < dataset->listing.file_count; i++)
        pq_member_free(&dataset->members[i]);
    if (dataset->pool.manifest.close) dataset->pool.manifest.close(dataset->pool.manifest.user);
    pq_table_free(&dataset->manifest);
    pq_arena_free(&dataset->arena);
}

const char *pq_dataset_location(const pq_dataset *dataset)
{
    return dataset->location;
}

const pq_type *pq_dataset_schema(const pq_dataset *dataset)
{
    return &dataset->schema;
}

uint64_t pq_dataset_byte_count(const pq_dataset *dataset)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < dataset->listing.file_count; i++)
        bytes += dataset->listing.files[i].size;
    return bytes;
}

uint64_t pq_dataset_file_rows(const pq_dataset *dataset, size_t file)
{
    enum { USUAL_ROW_BYTES = 32 };
    if (dataset->members[file].is_loaded) return dataset->members[file].rows;
    if (dataset->listed_rows && !pq_vector_is_null(dataset->listed_rows, file))
        return (uint64_t)PQ_MAX(pq_vector_get(dataset->listed_rows, file).integer, 0);
    const pq_member *first = &dataset->members[0];
    uint64_t row_bytes =
        first->is_loaded && first->rows ? first->listed_size / first->rows : USUAL_ROW_BYTES;
    return dataset->listing.files[file].size / PQ_MAX(row_bytes, 1);
}

uint64_t pq_dataset_row_estimate(const pq_dataset *dataset)
{
    pq_uint128 rows = 0;
    for (size_t i = 0; i < dataset->listing.file_count; i++)
        rows += pq_dataset_file_rows(dataset, i);
    return (uint64_t)PQ_MIN(rows, INT64_MAX);
}

pq_status pq_dataset_count_rows(pq_dataset *dataset, uint64_t *rows, pq_error *err)
{
    PQ_TRY(pq_dataset_load(dataset, NULL, err));
    *rows = pq_dataset_row_estimate(dataset);
    if (*rows < INT64_MAX) return PQ_OK;
    return PQ_FAIL(err, PQ_BAD_DATA, "%s: the footers claim 2^63 rows", dataset->location);
}

const pq_listing *pq_dataset_listing(const pq_dataset *dataset)
{
    return &dataset->listing;
}

size_t pq_dataset_partition_of(const pq_dataset *dataset, size_t column)
{
    return dataset->origins[column].is_stored ? SIZE_MAX : dataset->origins[column].partition;
}

pq_status pq_dataset_open_source(pq_dataset *dataset, size_t index, pq_source **source,
                                 pq_error *err)
{
    return pq_member_open_source(&dataset->members[index], source, err);
}

pq_status pq_dataset_borrow_file(pq_dataset *dataset, size_t index, const pq_file **file,
                                 pq_error *err)
{
    return pq_member_borrow(&dataset->members[index], file, err);
}

void pq_dataset_return_file(pq_dataset *dataset, size_t index)
{
    pq_member_return(&dataset->members[index]);
}

pq_value pq_dataset_constant(const pq_dataset *dataset, size_t file, size_t column)
{
    size_t partition = dataset->origins[column].partition;
    if (partition == SIZE_MAX) return (pq_value){.is_null = true};
    return dataset->listing.files[file].partition_values[partition];
}

pq_status pq_column_map_init(pq_column_map *map, const pq_dataset *dataset, size_t index,
                             const pq_file *file, pq_arena *arena, pq_error *err)
{
    *map = (pq_column_map){dataset, file, index, NULL};
    if (!dataset->members[index].has_own_schema) return PQ_OK;
    return pq_type_pair_fields(file->schema.type, &dataset->schema, arena, &map->positions, err);
}

pq_status pq_column_map_find(const pq_column_map *map, size_t column, const size_t *path,
                             size_t depth, pq_arena *scratch, const pq_node **node, pq_error *err)
{
    const pq_node *parent = &map->file->schema.root;
    const pq_type *type = map->dataset->schema.fields[column].type;
    size_t position = map->positions ? map->positions[column] : column;
    if (!map->dataset->origins[column].is_stored) position = SIZE_MAX;
    for (size_t level = 0; position < parent->field->type->field_count; level++) {
        *node = &parent->children[position];
        if (level == depth) return PQ_OK;
        parent = *node;
        size_t *positions;
        PQ_TRY(pq_type_pair_fields(parent->field->type, type, scratch, &positions, err));
        position = positions[path[level]];
        type = type->fields[path[level]].type;
    }
    *node = NULL;
    return PQ_OK;
}
