/* Writing expressions as nested calls, for rules and for functions that are defined by others.
 * Each of these gives NULL if it fails or is given NULL; pq_built then turns that into a status. */
#ifndef PQ_PLAN_BUILD_H
#define PQ_PLAN_BUILD_H

#include "plan/functions.h"

typedef struct {
    pq_arena *arena;
    pq_error *err;
} pq_builder;

static inline pq_status pq_built(const pq_builder *b, const pq_expr *built, const pq_expr **result)
{
    if (!built) return b->err->code == PQ_OK ? PQ_NO_MEMORY : b->err->code;
    *result = built;
    return PQ_OK;
}

const pq_expr *pq_build_call(const pq_builder *b, const char *name, const pq_expr *const *args,
                             size_t count);
const pq_expr *pq_build_op(const pq_builder *b, pq_op op, const pq_expr *const *args, size_t count);

#define PQ_EXPRS_(...)                                                                             \
    (const pq_expr *const[]){__VA_ARGS__}, PQ_COUNT_OF(((const pq_expr *const[]){__VA_ARGS__}))
#define PQ_BUILD_CALL(b, name, ...) pq_build_call((b), (name), PQ_EXPRS_(__VA_ARGS__))
#define PQ_BUILD_OP(b, op, ...) pq_build_op((b), (op), PQ_EXPRS_(__VA_ARGS__))

const pq_expr *pq_build_literal(const pq_builder *b, const pq_type *type, pq_value value);
const pq_expr *pq_build_int(const pq_builder *b, int32_t value);
const pq_expr *pq_build_string(const pq_builder *b, pq_bytes value);
const pq_expr *pq_build_null(const pq_builder *b, const pq_type *type);
const pq_expr *pq_build_cast(const pq_builder *b, const pq_expr *expr, const pq_type *type);

/* A predicate that is NULL where `operand` is, and otherwise `value`. */
const pq_expr *pq_build_unless_null(const pq_builder *b, const pq_expr *operand, bool value);

#endif
