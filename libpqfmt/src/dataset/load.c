/* Reads the footers that a dataset did not need for its schema. */
#include "dataset/dataset_state.h"
#include "format/properties.h"
#include "vector/cast.h"

typedef struct {
    pq_dataset *dataset;
    size_t *files;
    pq_footer_function *accept;
    void *user;
} loading;

pq_status pq_dataset_visit_file(pq_dataset *dataset, size_t index, pq_footer_function *visit,
                                void *user, pq_error *err)
{
    const pq_file *file;
    PQ_TRY(pq_dataset_borrow_file(dataset, index, &file, err));
    pq_status status = visit(user, index, file, err);
    pq_dataset_return_file(dataset, index);
    return status;
}

static pq_status load_file(void *user, const pq_task *task, pq_error *err)
{
    const loading *self = user;
    size_t index = self->files[task->number];
    PQ_TRY(pq_dataset_visit_file(self->dataset, index, self->accept, self->user, err));
    self->dataset->members[index].is_loaded = true;
    return PQ_OK;
}

pq_status pq_dataset_load_with(pq_dataset *dataset, const bool *wanted, pq_footer_function *accept,
                               void *user, pq_error *err)
{
    loading self = {dataset, NULL, accept, user};
    size_t count = 0;
    PQ_NEW(self.files, dataset->pool.context, dataset->listing.file_count, err);
    for (size_t i = 0; i < dataset->listing.file_count; i++)
        if ((!wanted || wanted[i]) && !dataset->members[i].is_loaded) self.files[count++] = i;
    pq_status status =
        count ? pq_parallel(dataset->pool.context, count, load_file, &self, err) : PQ_OK;
    pq_free(self.files);
    return status;
}

static pq_status check_schema(void *user, size_t index, const pq_file *file, pq_error *err)
{
    pq_dataset *dataset = user;
    if (dataset->first && pq_type_identical(dataset->first->schema.type, file->schema.type))
        return PQ_OK;
    dataset->members[index].has_own_schema = true;
    if (!dataset->first) return PQ_OK;
    pq_arena scratch = {.context = file->context};
    const pq_type *common;
    pq_status status = pq_type_widen(dataset->stored, file->schema.type, &scratch, &common, err);
    if (status == PQ_OK && (!common || !pq_type_identical(common, dataset->stored)))
        status = PQ_FAIL(err, PQ_BAD_DATA,
                         "%s: its name says that it has the same columns as other files, but it "
                         "does not; give it another name",
                         file->name);
    pq_arena_free(&scratch);
    return status;
}

pq_status pq_dataset_load(pq_dataset *dataset, const bool *wanted, pq_error *err)
{
    return pq_dataset_load_with(dataset, wanted, check_schema, dataset, err);
}

typedef struct {
    pq_property *items;
    size_t count;
} property_list;

static pq_status drop_unshared(void *user, size_t index, const pq_file *file, pq_error *err)
{
    (void)index;
    (void)err;
    property_list *list = user;
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++) {
        const pq_key_value *other =
            pq_property_find(file->metadata.key_value_metadata, list->items[i].key, i);
        if (other && pq_bytes_equal(other->value, list->items[i].value))
            list->items[kept++] = list->items[i];
    }
    list->count = kept;
    return PQ_OK;
}

pq_status pq_dataset_properties(pq_dataset *dataset, pq_arena *arena,
                                const pq_property **properties, size_t *count, pq_error *err)
{
    if (!dataset->first) return PQ_OK;
    pq_key_value_list first = dataset->first->metadata.key_value_metadata;
    bool same_columns = pq_type_identical(&dataset->schema, dataset->first->schema.type);
    property_list list = {0};
    PQ_ARENA_ARRAY(list.items, arena, first.count, err);
    for (size_t i = 0; i < first.count; i++)
        if (same_columns || !pq_property_describes_columns(first.items[i].key))
            list.items[list.count++] = (pq_property){first.items[i].key, first.items[i].value};
    PQ_TRY(pq_dataset_load(dataset, NULL, err));
    for (size_t i = 1; i < dataset->listing.file_count && list.count; i++)
        PQ_TRY(pq_dataset_visit_file(dataset, i, drop_unshared, &list, err));
    *properties = list.items;
    *count = list.count;
    return PQ_OK;
}
