/* Finds the one schema that holds all of a dataset's files, reading as few footers as it can. */
#include <glib.h>

#include "dataset/dataset_state.h"
#include "dataset/file_name.h"
#include "format/properties.h"
#include "vector/cast.h"
#include "vector/value_text.h"

typedef struct {
    pq_dataset *dataset;
    const pq_file *first;
    const pq_type *merged;
    pq_arena merged_arena, scratch;
    atomic_bool partition_types_differ;
} survey;

static bool has_other_partition_types(const pq_file *first, const pq_file *file)
{
    pq_key_value_list list = first->metadata.key_value_metadata;
    for (size_t i = 0; i < list.count; i++) {
        if (!pq_key_starts_with(list.items[i].key, PQ_PARTITION_TYPE_KEY)) continue;
        const pq_key_value *other =
            pq_property_find(file->metadata.key_value_metadata, list.items[i].key, i);
        if (other && !pq_bytes_equal(other->value, list.items[i].value)) return true;
    }
    return false;
}

/* A file whose name vouches for the same schema as an earlier one's can wait until a scan wants it.
 * That pays only where partitions may rule it out. */
static pq_status choose_files(survey *self, bool **chosen, pq_error *err)
{
    const pq_listing *listing = &self->dataset->listing;
    PQ_ARENA_ARRAY(*chosen, &self->scratch, listing->file_count, err);
    GHashTable *seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < listing->file_count; i++) {
        pq_bytes mark =
            listing->partition_count ? pq_schema_mark_in(listing->files[i].path) : (pq_bytes){0};
        (*chosen)[i] =
            !mark.size || g_hash_table_add(seen, g_strndup((const char *)mark.data, mark.size));
    }
    g_hash_table_unref(seen);
    return PQ_OK;
}

static pq_status note_file(void *user, size_t index, const pq_file *file, pq_error *err)
{
    (void)err;
    survey *self = user;
    self->dataset->members[index].has_own_schema =
        !pq_type_identical(self->first->schema.type, file->schema.type);
    if (has_other_partition_types(self->first, file)) self->partition_types_differ = true;
    return PQ_OK;
}

/* Finds a column of `later` whose type cannot be widened to hold the one in `earlier`. */
static pq_status find_conflict(survey *self, const pq_type *earlier, const pq_type *later,
                               const pq_field *conflict[2], pq_error *err)
{
    size_t *partners;
    PQ_TRY(pq_type_pair_fields(earlier, later, &self->scratch, &partners, err));
    for (size_t i = 0; i < later->field_count && !conflict[0]; i++) {
        if (partners[i] == SIZE_MAX) continue;
        const pq_field *known = &earlier->fields[partners[i]];
        const pq_type *common;
        PQ_TRY(pq_type_widen(known->type, later->fields[i].type, &self->scratch, &common, err));
        conflict[0] = common ? NULL : known;
        conflict[1] = &later->fields[i];
    }
    return PQ_OK;
}

/* Fails if `earlier` conflicts with the file. */
static pq_status blame(survey *self, const pq_type *earlier, const char *earlier_name,
                       const pq_file *file, pq_error *err)
{
    const pq_field *conflict[2] = {0};
    pq_arena_reset(&self->scratch);
    PQ_TRY(find_conflict(self, earlier, file->schema.type, conflict, err));
    if (!conflict[0]) return PQ_OK;
    pq_buffer text = {.context = file->context};
    pq_status status = pq_type_format(conflict[0]->type, &text, err);
    if (status == PQ_OK) status = pq_buffer_printf(&text, err, " in %s but ", earlier_name);
    if (status == PQ_OK) status = pq_type_format(conflict[1]->type, &text, err);
    if (status == PQ_OK)
        status = PQ_FAIL(err, PQ_BAD_DATA,
                         "column '%s' is %s in %s, and no type holds both without loss; read the "
                         "files apart and CAST one",
                         conflict[1]->name, (const char *)text.data, file->name);
    pq_buffer_free(&text);
    return status;
}

static pq_status report_conflict(survey *self, size_t index, const pq_file *file, pq_error *err)
{
    for (size_t i = 0; i < index; i++) {
        if (i && !self->dataset->members[i].has_own_schema) continue;
        const pq_file *earlier;
        PQ_TRY(pq_dataset_borrow_file(self->dataset, i, &earlier, err));
        pq_status status = blame(self, earlier->schema.type, earlier->name, file, err);
        pq_dataset_return_file(self->dataset, i);
        PQ_TRY(status);
    }
    /* Each pair of files could be reconciled, but not all of them at once. */
    return blame(self, self->merged, "the files before it", file, err);
}

static pq_status merge_file(void *user, size_t index, const pq_file *file, pq_error *err)
{
    survey *self = user;
    const pq_type *common;
    pq_arena_reset(&self->scratch);
    PQ_TRY(pq_type_widen(self->merged, file->schema.type, &self->scratch, &common, err));
    if (!common) return report_conflict(self, index, file, err);
    if (pq_type_identical(common, self->merged)) return PQ_OK;
    pq_arena older = self->merged_arena;
    self->merged_arena = (pq_arena){.context = older.context};
    pq_status status = pq_type_copy(common, &self->merged_arena, &self->merged, err);
    pq_arena_free(&older);
    return status;
}

static pq_status merge_schemas(survey *self, pq_error *err)
{
    pq_dataset *dataset = self->dataset;
    for (size_t i = 1; i < dataset->listing.file_count; i++) {
        if (!dataset->members[i].has_own_schema) continue;
        PQ_TRY(pq_dataset_visit_file(dataset, i, merge_file, self, err));
    }
    if (self->merged == self->first->schema.type) return PQ_OK;
    return pq_type_copy(self->merged, &dataset->arena, &self->merged, err);
}

/* The type that the files say a partition column has, if they agree on one that we know. */
static pq_status declared_type(survey *self, const char *name, const pq_type **type, pq_error *err)
{
    const char *key;
    *type = NULL;
    PQ_TRY(pq_arena_printf(&self->scratch, &key, err, PQ_PARTITION_TYPE_KEY "%s", name));
    const pq_key_value *property =
        pq_property_find(self->first->metadata.key_value_metadata, pq_bytes_of(key), 0);
    if (!property || self->partition_types_differ) return PQ_OK;
    pq_bytes text;
    PQ_TRY(pq_arena_copy(&self->scratch, property->value, &text, err));
    pq_status status = pq_type_parse((const char *)text.data, &self->dataset->arena, type, err);
    if (status != PQ_OK) *type = NULL;
    return status == PQ_NO_MEMORY ? status : PQ_OK;
}

static pq_status add_partitions(survey *self, pq_error *err)
{
    pq_dataset *dataset = self->dataset;
    pq_listing *listing = &dataset->listing;
    size_t stored = self->merged->field_count, count = stored, *columns;
    pq_type partitions = {.id = PQ_TYPE_STRUCT,
                          .fields = listing->partitions,
                          .field_count = listing->partition_count};
    PQ_TRY(pq_type_pair_fields(self->merged, &partitions, &self->scratch, &columns, err));
    pq_field *fields;
    PQ_ARENA_ARRAY(fields, &dataset->arena, stored + listing->partition_count, err);
    PQ_ARENA_NEW(dataset->origins, &dataset->arena, stored + listing->partition_count, err);
    for (size_t i = 0; i < stored; i++) {
        fields[i] = self->merged->fields[i];
        dataset->origins[i] = (pq_column_origin){.partition = SIZE_MAX, .is_stored = true};
    }
    for (size_t i = 0; i < listing->partition_count; i++) {
        const pq_type *type = columns[i] < stored ? fields[columns[i]].type : NULL;
        if (!type) PQ_TRY(declared_type(self, listing->partitions[i].name, &type, err));
        if (type) PQ_TRY(pq_listing_retype(listing, i, type, &dataset->arena, err));
        if (columns[i] == SIZE_MAX) fields[columns[i] = count++] = listing->partitions[i];
        dataset->origins[columns[i]].partition =
            listing->partitions[i].type == fields[columns[i]].type ? i : SIZE_MAX;
    }
    dataset->stored = self->merged;
    dataset->schema = (pq_type){.id = PQ_TYPE_STRUCT, .fields = fields, .field_count = count};
    return PQ_OK;
}

static pq_status run(survey *self, pq_error *err)
{
    pq_dataset *dataset = self->dataset;
    if (!dataset->listing.file_count)
        return PQ_FAIL(err, PQ_IO,
                       "%s: the directory has no files, but for any that start with '_' or '.'",
                       dataset->location);
    PQ_TRY(pq_dataset_borrow_file(dataset, 0, &dataset->first, err));
    self->first = dataset->first;
    self->merged = self->first->schema.type;
    dataset->members[0].is_loaded = true;
    bool *chosen;
    PQ_TRY(choose_files(self, &chosen, err));
    PQ_TRY(pq_dataset_load_with(dataset, chosen, note_file, self, err));
    PQ_TRY(merge_schemas(self, err));
    return add_partitions(self, err);
}

pq_status pq_dataset_survey(pq_dataset *dataset, pq_error *err)
{
    pq_arena empty = {.context = dataset->pool.context};
    survey self = {.dataset = dataset, .merged_arena = empty, .scratch = empty};
    pq_status status = run(&self, err);
    pq_arena_free(&self.merged_arena);
    pq_arena_free(&self.scratch);
    return status;
}
