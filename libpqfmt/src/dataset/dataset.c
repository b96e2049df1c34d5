#include "dataset/dataset_state.h"
#include "vector/cast.h"

/* A few files stay open throughout, so that replacing one does not disturb a reader. */
enum { FEW_FILES = 4 };

static pq_status fill(pq_dataset *dataset, const char *location, pq_source *source, pq_error *err)
{
    size_t count = dataset->listing.file_count;
    if (!count)
        return PQ_FAIL(err, PQ_IO,
                       "%s: the directory has no files, but for any that start with '_' or '.'",
                       location);
    PQ_TRY(pq_arena_printf(&dataset->arena, &dataset->location, err, "%s", location));
    PQ_ARENA_ARRAY(dataset->members, &dataset->arena, count, err);
    dataset->pool.keeps_descriptors = count <= FEW_FILES;
    for (size_t i = 0; i < count; i++)
        pq_member_init(&dataset->members[i], &dataset->pool, dataset->listing.files[i].path,
                       source);
    return pq_dataset_survey(dataset, err);
}

static pq_status open_listing(const char *location, const pq_listing *listing, pq_source *source,
                              pq_arena *arena, pq_dataset **dataset, pq_error *err)
{
    pq_dataset *made = pq_arena_alloc(arena, 1, sizeof *made, err);
    *dataset = NULL;
    if (!made) {
        pq_arena_free(arena);
        return PQ_NO_MEMORY;
    }
    *made = (pq_dataset){
        .arena = *arena, .references = 1, .listing = *listing, .pool = {.context = arena->context}};
    *arena = (pq_arena){.context = arena->context};
    pq_status status = fill(made, location, source, err);
    if (status == PQ_OK)
        *dataset = made;
    else
        pq_dataset_release(made);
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
    listing.files[0].path = pq_source_name(source);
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

uint64_t pq_dataset_row_count(const pq_dataset *dataset)
{
    return dataset->rows;
}

uint64_t pq_dataset_byte_count(const pq_dataset *dataset)
{
    return dataset->bytes;
}

const pq_listing *pq_dataset_listing(const pq_dataset *dataset)
{
    return &dataset->listing;
}

size_t pq_dataset_partition_of(const pq_dataset *dataset, size_t column)
{
    return column < dataset->stored_count ? SIZE_MAX : dataset->partitions[column];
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
    size_t partition = dataset->partitions[column];
    if (partition == SIZE_MAX) return (pq_value){.is_null = true};
    return dataset->listing.files[file].partition_values[partition];
}

pq_status pq_column_map_init(pq_column_map *map, const pq_dataset *dataset, size_t index,
                             const pq_file *file, pq_arena *arena, pq_error *err)
{
    *map = (pq_column_map){dataset, file, index, NULL};
    if (!dataset->has_own_schema[index]) return PQ_OK;
    return pq_type_pair_fields(file->schema.type, &dataset->schema, arena, &map->positions, err);
}

pq_status pq_column_map_find(const pq_column_map *map, size_t column, const size_t *path,
                             size_t depth, pq_arena *scratch, const pq_node **node, pq_error *err)
{
    const pq_node *parent = &map->file->schema.root;
    const pq_type *type = map->dataset->schema.fields[column].type;
    size_t position = map->positions ? map->positions[column] : column;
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
