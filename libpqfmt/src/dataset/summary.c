/* Sums up what footers and partitions say of one column. */
#include "dataset/dataset_state.h"

enum { SAMPLED_FILES = 64 };

typedef struct {
    pq_dataset *dataset;
    size_t column;
    const pq_type *type;
    pq_arena *arena, scratch;
    pq_column_summary *summary;
    pq_top_bound *top; /* May be NULL. */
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

/* A part with enough values shows that the top ones are no worse than its own worst. */
static pq_status tighten_top(summing *self, const pq_bounds *part, uint64_t rows, pq_error *err)
{
    pq_top_bound *top = self->top;
    pq_storage storage = pq_type_storage(self->type);
    const pq_value *worst = top->descending ? &part->min : &part->max;
    bool is_bounded = top->descending ? part->has_min : part->has_max && !part->may_have_nan;
    if (!is_bounded || !part->has_null_count || rows - PQ_MIN(part->null_count, rows) < top->count)
        return PQ_OK;
    if (!top->bound.is_null &&
        pq_value_compare(storage, worst, &top->bound) * (top->descending ? 1 : -1) <= 0)
        return PQ_OK;
    top->bound = *worst;
    return storage == PQ_STORAGE_STRING
               ? pq_arena_copy(self->arena, worst->bytes, &top->bound.bytes, err)
               : PQ_OK;
}

static pq_status include(summing *self, const pq_bounds *part, uint64_t rows, pq_error *err)
{
    pq_bounds *total = &self->summary->bounds;
    if (self->top && part->may_have_value) PQ_TRY(tighten_top(self, part, rows, err));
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

static pq_status include_listed(summing *self, size_t file, pq_bounds bounds, pq_error *err)
{
    uint64_t rows = pq_dataset_file_rows(self->dataset, file);
    bounds.has_null_count = !bounds.may_have_null || !bounds.may_have_value;
    bounds.null_count = bounds.may_have_value ? 0 : rows;
    self->summary->rows += rows;
    return include(self, &bounds, rows, err);
}

static pq_status include_file(void *user, size_t index, const pq_file *file, pq_error *err)
{
    summing *self = user;
    pq_column_map map;
    const pq_node *node;
    PQ_TRY(pq_column_map_init(&map, self->dataset, index, file, &self->scratch, err));
    PQ_TRY(pq_column_map_find(&map, self->column, NULL, 0, &self->scratch, &node, err));
    if (!node)
        return include_listed(
            self, index,
            pq_bounds_of_constant(self->type,
                                  pq_dataset_constant(self->dataset, index, self->column)),
            err);
    self->summary->rows += self->dataset->members[index].rows;
    for (size_t group = 0; group < file->metadata.row_groups.count; group++) {
        pq_chunk chunk;
        pq_arena_reset(&self->scratch);
        PQ_TRY(pq_file_chunk(file, group, node->first_leaf, &self->scratch, &chunk, err));
        if (!chunk.rows) continue;
        pq_bounds bounds = pq_chunk_bounds(&chunk);
        PQ_TRY(pq_bounds_widen(chunk.leaf, self->type, &self->scratch, &bounds, err));
        PQ_TRY(include(self, &bounds, (uint64_t)chunk.rows, err));
        int64_t distinct = chunk.column.meta_data.statistics.distinct_count;
        if (distinct > (int64_t)self->summary->distinct)
            self->summary->distinct = (uint64_t)distinct;
    }
    return PQ_OK;
}

static pq_status include_all(summing *self, bool exact, pq_error *err)
{
    pq_dataset *dataset = self->dataset;
    size_t partition = pq_dataset_partition_of(dataset, self->column),
           count = dataset->listing.file_count;
    size_t stride = exact ? 1 : count / SAMPLED_FILES + 1;
    if (exact) PQ_TRY(pq_dataset_load(dataset, NULL, err));
    for (size_t i = 0; i < count; i++) {
        const pq_member *member = &dataset->members[i];
        pq_bounds listed;
        if (member->is_loaded && !member->rows) continue;
        if (partition != SIZE_MAX) {
            const pq_value *value = &dataset->listing.files[i].partition_values[partition];
            const pq_value *last = &dataset->listing.files[i - (i > 0)].partition_values[partition];
            self->summary->distinct +=
                !i || pq_value_compare(pq_type_storage(self->type), value, last) != 0;
        }
        if ((partition != SIZE_MAX || !exact) &&
            pq_dataset_listed_bounds(dataset, i, self->column, &listed)) {
            PQ_TRY(include_listed(self, i, listed, err));
        } else if (member->is_loaded && (exact || member->keeps_footer) &&
                   (i % stride == 0 || i == count - 1)) {
            PQ_TRY(pq_dataset_visit_file(dataset, i, include_file, self, err));
        }
    }
    return PQ_OK;
}

pq_status pq_dataset_summarize(pq_dataset *dataset, size_t column, bool exact, pq_arena *arena,
                               pq_column_summary *summary, pq_error *err)
{
    const pq_type *type = dataset->schema.fields[column].type;
    bool is_nested = pq_type_is_nested(type);
    *summary = (pq_column_summary){.bounds = {.may_have_null = is_nested,
                                              .may_have_value = is_nested,
                                              .has_null_count = !is_nested}};
    if (is_nested) return PQ_OK;
    summing self = {dataset, column, type, arena, {.context = arena->context}, summary, NULL};
    pq_status status = include_all(&self, exact, err);
    pq_arena_free(&self.scratch);
    return status;
}

pq_status pq_dataset_bound_top(pq_dataset *dataset, size_t column, pq_arena *arena,
                               pq_top_bound *top, pq_error *err)
{
    pq_bounds listed;
    top->bound = (pq_value){.is_null = true};
    /* Where the listing bounds the column, a scan can pass over files without opening them. It
     * meets partitions in ascending order, though, so the greatest comes too late. */
    if (!dataset->listing.file_count ||
        (pq_dataset_listed_bounds(dataset, 0, column, &listed) &&
         !(top->descending && pq_dataset_partition_of(dataset, column) != SIZE_MAX)))
        return PQ_OK;
    pq_column_summary summary = {0};
    const pq_type *type = dataset->schema.fields[column].type;
    summing self = {dataset, column, type, arena, {.context = arena->context}, &summary, top};
    pq_status status = include_all(&self, true, err);
    pq_arena_free(&self.scratch);
    return status;
}
