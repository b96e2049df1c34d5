/* Bounds on a dataset's columns, whose types may be wider than any one file's. */
#include "dataset/dataset_state.h"
#include "vector/cast.h"

pq_bounds pq_bounds_of_constant(const pq_type *type, pq_value value)
{
    bool is_nan =
        !value.is_null && pq_storage_is_real(pq_type_storage(type)) && value.real != value.real;
    bool is_bound = !value.is_null && !is_nan;
    return (pq_bounds){.min = value,
                       .max = value,
                       .has_min = is_bound,
                       .has_max = is_bound,
                       .min_is_exact = is_bound,
                       .max_is_exact = is_bound,
                       .may_have_null = value.is_null,
                       .may_have_value = !value.is_null,
                       .may_have_nan = is_nan,
                       .has_null_count = !value.is_null};
}

static pq_status widen_bound(const pq_type *from, const pq_type *to, pq_arena *arena, bool *has,
                             pq_value *bound, pq_error *err)
{
    if (!*has) return PQ_OK;
    pq_value narrow = *bound;
    PQ_TRY(pq_value_cast(from, &narrow, to, PQ_CAST_TRY, arena, bound, err));
    *has = !bound->is_null;
    return PQ_OK;
}

pq_status pq_bounds_widen(const pq_leaf *leaf, const pq_type *type, pq_arena *arena,
                          pq_bounds *bounds, pq_error *err)
{
    if (pq_type_equal(leaf->type, type)) return PQ_OK;
    PQ_TRY(widen_bound(leaf->type, type, arena, &bounds->has_min, &bounds->min, err));
    return widen_bound(leaf->type, type, arena, &bounds->has_max, &bounds->max, err);
}

typedef struct {
    pq_dataset *dataset;
    size_t column;
    const pq_type *type;
    pq_arena *arena, scratch;
    pq_column_summary *summary;
} summing;

/* `sign` is -1 for the minimum and 1 for the maximum. */
static pq_status extend(summing *self, int sign, const pq_value *bound, bool is_exact,
                        pq_value *total, bool *total_is_exact, pq_error *err)
{
    pq_storage storage = pq_type_storage(self->type);
    int order =
        self->summary->bounds.may_have_value ? sign * pq_value_compare(storage, bound, total) : 1;
    if (order < 0) return PQ_OK;
    *total_is_exact = is_exact || (order == 0 && *total_is_exact);
    if (order == 0) return PQ_OK;
    *total = *bound;
    return storage == PQ_STORAGE_STRING
               ? pq_arena_copy(self->arena, bound->bytes, &total->bytes, err)
               : PQ_OK;
}

static pq_status include(summing *self, const pq_bounds *part, pq_error *err)
{
    pq_bounds *total = &self->summary->bounds;
    total->may_have_null |= part->may_have_null;
    total->has_null_count &= part->has_null_count;
    total->null_count += part->null_count;
    if (!part->may_have_value) return PQ_OK;
    total->has_min = part->has_min && (total->has_min || !total->may_have_value);
    total->has_max = part->has_max && (total->has_max || !total->may_have_value);
    if (total->has_min)
        PQ_TRY(extend(self, -1, &part->min, part->min_is_exact, &total->min, &total->min_is_exact,
                      err));
    if (total->has_max)
        PQ_TRY(extend(self, 1, &part->max, part->max_is_exact, &total->max, &total->max_is_exact,
                      err));
    total->min_is_exact &= total->has_min;
    total->max_is_exact &= total->has_max;
    total->may_have_nan |= part->may_have_nan;
    total->may_have_value = true;
    return PQ_OK;
}

static pq_status include_constant(summing *self, size_t file, pq_error *err)
{
    pq_bounds bounds =
        pq_bounds_of_constant(self->type, pq_dataset_constant(self->dataset, file, self->column));
    bounds.has_null_count = true;
    bounds.null_count = bounds.may_have_null ? self->dataset->members[file].rows : 0;
    return include(self, &bounds, err);
}

static pq_status include_file(summing *self, size_t index, const pq_file *file, pq_error *err)
{
    pq_column_map map;
    const pq_node *node;
    PQ_TRY(pq_column_map_init(&map, self->dataset, index, file, &self->scratch, err));
    PQ_TRY(pq_column_map_find(&map, self->column, NULL, 0, &self->scratch, &node, err));
    if (!node) return include_constant(self, index, err);
    for (size_t group = 0; group < file->metadata.row_groups.count; group++) {
        pq_chunk chunk;
        pq_arena_reset(&self->scratch);
        PQ_TRY(pq_file_chunk(file, group, node->first_leaf, &self->scratch, &chunk, err));
        if (!chunk.rows) continue;
        pq_bounds bounds = pq_chunk_bounds(&chunk);
        PQ_TRY(pq_bounds_widen(chunk.leaf, self->type, &self->scratch, &bounds, err));
        PQ_TRY(include(self, &bounds, err));
        int64_t distinct = chunk.column.meta_data.statistics.distinct_count;
        if (distinct > (int64_t)self->summary->distinct)
            self->summary->distinct = (uint64_t)distinct;
    }
    return PQ_OK;
}

static pq_status include_all(summing *self, pq_error *err)
{
    pq_dataset *dataset = self->dataset;
    size_t partition = pq_dataset_partition_of(dataset, self->column);
    for (size_t i = 0; i < dataset->listing.file_count; i++) {
        if (!dataset->members[i].rows) continue;
        if (partition != SIZE_MAX) {
            const pq_listed_file *listed = &dataset->listing.files[i];
            self->summary->distinct += !i || !pq_bytes_equal(listed[0].partition_texts[partition],
                                                             listed[-1].partition_texts[partition]);
            PQ_TRY(include_constant(self, i, err));
            continue;
        }
        const pq_file *file;
        PQ_TRY(pq_dataset_borrow_file(dataset, i, &file, err));
        pq_status status = include_file(self, i, file, err);
        pq_dataset_return_file(dataset, i);
        PQ_TRY(status);
    }
    return PQ_OK;
}

pq_status pq_dataset_summarize(pq_dataset *dataset, size_t column, pq_arena *arena,
                               pq_column_summary *summary, pq_error *err)
{
    const pq_type *type = dataset->schema.fields[column].type;
    bool is_nested = pq_type_is_nested(type);
    *summary = (pq_column_summary){.bounds = {.may_have_null = is_nested,
                                              .may_have_value = is_nested,
                                              .has_null_count = !is_nested}};
    if (is_nested) return PQ_OK;
    summing self = {dataset, column, type, arena, {.context = arena->context}, summary};
    pq_status status = include_all(&self, err);
    pq_arena_free(&self.scratch);
    return status;
}
