/* Reads a dataset's footers, and finds the one schema that holds all of its files. */
#include "dataset/dataset_state.h"
#include "format/properties.h"
#include "vector/cast.h"
#include "vector/value_text.h"

/* How one of the first file's properties fares in the others. */
enum { PROPERTY_MISSING = 1, PROPERTY_DIFFERS = 2 };

typedef struct {
    pq_dataset *dataset;
    const pq_file *first;
    _Atomic unsigned *property_faults;
    const pq_type *merged;
    pq_arena merged_arena, scratch;
} survey;

static bool is_identical(const pq_type *a, const pq_type *b)
{
    if (a->id != b->id || a->field_count != b->field_count) return false;
    for (size_t i = 0; i < a->field_count; i++)
        if (a->fields[i].nullable != b->fields[i].nullable ||
            strcmp(a->fields[i].name, b->fields[i].name) != 0 ||
            !is_identical(a->fields[i].type, b->fields[i].type))
            return false;
    return a->field_count || pq_type_equal(a, b);
}

/* Files mostly list the same keys in the same order, so the search starts at `likely`. */
static const pq_key_value *find_property(const pq_file *file, pq_bytes key, size_t likely)
{
    pq_key_value_list list = file->metadata.key_value_metadata;
    for (size_t i = 0; i < list.count; i++) {
        const pq_key_value *item = &list.items[(likely + i) % list.count];
        if (pq_bytes_equal(item->key, key)) return item;
    }
    return NULL;
}

static pq_status compare_with_first(void *user, const pq_task *task, pq_error *err)
{
    survey *self = user;
    size_t index = task->number + 1;
    const pq_file *file;
    PQ_TRY(pq_dataset_borrow_file(self->dataset, index, &file, err));
    self->dataset->has_own_schema[index] =
        !is_identical(self->first->schema.type, file->schema.type);
    pq_key_value_list properties = self->first->metadata.key_value_metadata;
    for (size_t i = 0; i < properties.count; i++) {
        const pq_key_value *other = find_property(file, properties.items[i].key, i);
        if (!other || !pq_bytes_equal(other->value, properties.items[i].value))
            self->property_faults[i] |= other ? PROPERTY_DIFFERS : PROPERTY_MISSING;
    }
    pq_dataset_return_file(self->dataset, index);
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
        if (i && !self->dataset->has_own_schema[i]) continue;
        const pq_file *earlier;
        PQ_TRY(pq_dataset_borrow_file(self->dataset, i, &earlier, err));
        pq_status status = blame(self, earlier->schema.type, earlier->name, file, err);
        pq_dataset_return_file(self->dataset, i);
        PQ_TRY(status);
    }
    /* Each pair of files could be reconciled, but not all of them at once. */
    return blame(self, self->merged, "the files before it", file, err);
}

static pq_status merge_file(survey *self, size_t index, const pq_file *file, pq_error *err)
{
    const pq_type *common;
    pq_arena_reset(&self->scratch);
    PQ_TRY(pq_type_widen(self->merged, file->schema.type, &self->scratch, &common, err));
    if (!common) return report_conflict(self, index, file, err);
    if (is_identical(common, self->merged)) return PQ_OK;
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
        if (!dataset->has_own_schema[i]) continue;
        const pq_file *file;
        PQ_TRY(pq_dataset_borrow_file(dataset, i, &file, err));
        pq_status status = merge_file(self, i, file, err);
        pq_dataset_return_file(dataset, i);
        PQ_TRY(status);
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
    const pq_key_value *property = find_property(self->first, pq_bytes_of(key), 0);
    if (!property ||
        self->property_faults[property - self->first->metadata.key_value_metadata.items] &
            PROPERTY_DIFFERS)
        return PQ_OK;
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
    PQ_ARENA_ARRAY(dataset->partitions, &dataset->arena, stored + listing->partition_count, err);
    for (size_t i = 0; i < stored; i++) {
        fields[i] = self->merged->fields[i];
        dataset->partitions[i] = SIZE_MAX;
    }
    for (size_t i = 0; i < listing->partition_count; i++) {
        const pq_type *type = columns[i] < stored ? fields[columns[i]].type : NULL;
        if (!type) PQ_TRY(declared_type(self, listing->partitions[i].name, &type, err));
        if (type) PQ_TRY(pq_listing_retype(listing, i, type, &dataset->arena, err));
        if (columns[i] == SIZE_MAX) fields[columns[i] = count++] = listing->partitions[i];
        dataset->partitions[columns[i]] =
            listing->partitions[i].type == fields[columns[i]].type ? i : SIZE_MAX;
    }
    dataset->stored_count = stored;
    dataset->schema = (pq_type){.id = PQ_TYPE_STRUCT, .fields = fields, .field_count = count};
    return PQ_OK;
}

static pq_status keep_shared_properties(survey *self, pq_error *err)
{
    pq_dataset *dataset = self->dataset;
    pq_key_value_list list = self->first->metadata.key_value_metadata;
    bool same_columns = is_identical(&dataset->schema, self->first->schema.type);
    PQ_ARENA_ARRAY(dataset->properties, &dataset->arena, list.count, err);
    for (size_t i = 0; i < list.count; i++)
        if (!self->property_faults[i] &&
            (same_columns || !pq_property_describes_columns(list.items[i].key)))
            dataset->properties[dataset->property_count++] =
                (pq_property){list.items[i].key, list.items[i].value};
    return PQ_OK;
}

static pq_status add_up(pq_dataset *dataset, pq_error *err)
{
    for (size_t i = 0; i < dataset->listing.file_count; i++) {
        const pq_member *member = &dataset->members[i];
        dataset->bytes += member->bytes;
        dataset->row_groups += member->row_groups;
        if ((dataset->rows += member->rows) > INT64_MAX)
            return PQ_FAIL(err, PQ_BAD_DATA, "%s: the files claim over 2^63 rows",
                           dataset->location);
    }
    return PQ_OK;
}

static pq_status run(survey *self, pq_error *err)
{
    pq_dataset *dataset = self->dataset;
    size_t count = dataset->listing.file_count;
    PQ_TRY(pq_dataset_borrow_file(dataset, 0, &self->first, err));
    self->merged = self->first->schema.type;
    PQ_ARENA_NEW(dataset->has_own_schema, &dataset->arena, count, err);
    PQ_ARENA_NEW(self->property_faults, &dataset->arena,
                 self->first->metadata.key_value_metadata.count, err);
    if (count > 1)
        PQ_TRY(pq_parallel(dataset->pool.context, count - 1, compare_with_first, self, err));
    PQ_TRY(merge_schemas(self, err));
    PQ_TRY(add_partitions(self, err));
    PQ_TRY(keep_shared_properties(self, err));
    return add_up(dataset, err);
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
