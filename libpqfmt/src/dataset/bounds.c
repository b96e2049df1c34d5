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

static bool listed_value(const pq_vector *values, size_t file, pq_value *value)
{
    *value = values ? pq_vector_get(values, file) : (pq_value){.is_null = true};
    bool is_real = values && pq_storage_is_real(pq_type_storage(values->type));
    return !value->is_null && !(is_real && value->real != value->real);
}

bool pq_dataset_listed_bounds(const pq_dataset *dataset, size_t file, size_t column,
                              pq_bounds *bounds)
{
    const pq_column_origin *origin = &dataset->origins[column];
    if (!origin->is_stored) {
        *bounds = pq_bounds_of_constant(dataset->schema.fields[column].type,
                                        pq_dataset_constant(dataset, file, column));
        return true;
    }
    pq_value nulls, rows;
    *bounds = (pq_bounds){.may_have_null = true, .may_have_value = true, .may_have_nan = true};
    bounds->has_min = listed_value(origin->min, file, &bounds->min);
    bounds->has_max = listed_value(origin->max, file, &bounds->max);
    if (!listed_value(origin->null_count, file, &nulls))
        return bounds->has_min || bounds->has_max || origin->bucket;
    bounds->may_have_null = nulls.integer != 0;
    bounds->may_have_value = bounds->has_min || bounds->has_max || !nulls.integer ||
                             !listed_value(dataset->listed_rows, file, &rows) ||
                             rows.integer != nulls.integer;
    return true;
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
    /* A manifest may ask for any cast, and one such as from numbers to text does not keep order. */
    if (!pq_type_widen_flat(leaf->type, type)) *bounds = pq_bounds_unknown(leaf);
    bounds->may_have_nan |= pq_type_storage(leaf->type) == PQ_STORAGE_STRING;
    PQ_TRY(widen_bound(leaf->type, type, arena, &bounds->has_min, &bounds->min, err));
    return widen_bound(leaf->type, type, arena, &bounds->has_max, &bounds->max, err);
}
