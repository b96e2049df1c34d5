/* Casts of vectors. The common numeric ones have loops that ignore validity and report whether any
 * value was awkward; then, and for all other casts, each row goes through pq_cast_apply. */
#include "base/cpu.h"
#include "vector/cast_plan.h"
#include "vector/value_text.h"

/* A loop's constants. Inputs outside `least` to `greatest` are awkward. */
typedef struct {
    pq_int128 factor, least, greatest;
} loop_terms;

typedef bool cast_loop(const void *from, void *to, size_t count, const loop_terms *terms);

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments include types. */
#define CAST_LOOP(name, In, Out, Factor, formula)                                                  \
    PQ_INLINE bool name##_body(const void *from, void *to, size_t count, const loop_terms *terms)  \
    {                                                                                              \
        const In *restrict in = from;                                                              \
        Out *restrict out = to;                                                                    \
        const In least = (In)terms->least;                                                         \
        const In greatest = (In)terms->greatest;                                                   \
        const Factor factor = (Factor)terms->factor;                                               \
        unsigned awkward = 0;                                                                      \
        for (size_t i = 0; i < count; i++) {                                                       \
            In x = in[i];                                                                          \
            awkward |= (unsigned)(x < least) | (unsigned)(x > greatest);                           \
            out[i] = (Out)(formula);                                                               \
        }                                                                                          \
        (void)factor;                                                                              \
        return !awkward;                                                                           \
    }                                                                                              \
    PQ_KERNEL(bool, name, (const void *from, void *to, size_t count, const loop_terms *terms),     \
              (from, to, count, terms))
/* NOLINTEND(bugprone-macro-parentheses) */

#define MICROS_PER_DAY (INT64_C(1000000) * PQ_SECONDS_PER_DAY)

CAST_LOOP(scale_8_32, uint8_t, uint32_t, uint32_t, (x * factor))
CAST_LOOP(scale_8_64, uint8_t, uint64_t, uint64_t, (x * factor))
CAST_LOOP(scale_32_32, int32_t, uint32_t, uint32_t, ((uint32_t)x * factor))
CAST_LOOP(scale_32_64, int32_t, uint64_t, uint64_t, ((uint64_t)x * factor))
CAST_LOOP(scale_32_128, int32_t, pq_uint128, pq_uint128, ((pq_uint128)x * factor))
CAST_LOOP(scale_64_32, int64_t, uint32_t, uint32_t, ((uint32_t)x * factor))
CAST_LOOP(scale_64_64, int64_t, uint64_t, uint64_t, ((uint64_t)x * factor))
CAST_LOOP(scale_64_128, int64_t, pq_uint128, pq_uint128, ((pq_uint128)x * factor))
CAST_LOOP(scale_128_64, pq_int128, uint64_t, uint64_t, ((uint64_t)x * factor))
CAST_LOOP(scale_128_128, pq_int128, pq_uint128, pq_uint128, ((pq_uint128)x * factor))
CAST_LOOP(widen_32_64, int32_t, int64_t, int, x)
CAST_LOOP(widen_64_128, int64_t, pq_int128, int, x)
CAST_LOOP(micros_to_days, int64_t, int32_t, int, pq_floor_div(x, MICROS_PER_DAY))
/* Below 2^51 a double divides closely enough to be truncated, and it divides in SIMD. */
#define HALF_UP(x)                                                                                 \
    (int64_t)(((double)((x) % (INT64_C(1) << 51)) + ((x) < 0 ? -0.5 : 0.5) * factor) / factor)
CAST_LOOP(round_32_32, int32_t, int32_t, double, HALF_UP(x))
CAST_LOOP(round_64_64, int64_t, int64_t, double, HALF_UP(x))
CAST_LOOP(int32_to_double, int32_t, double, int, x)
CAST_LOOP(int64_to_double, int64_t, double, int, x)
CAST_LOOP(float_to_double, float, double, int, x)
/* A quotient of two doubles that are both exact is correctly rounded. */
CAST_LOOP(decimal32_to_double, int32_t, double, double, (double)x / factor)
CAST_LOOP(decimal64_to_double, int64_t, double, double, (double)x / factor)
CAST_LOOP(decimal128_to_double, pq_int128, double, double, (double)(int64_t)x / factor)

static void narrow_terms(loop_terms *terms, pq_int128 least, pq_int128 greatest)
{
    terms->least = PQ_MAX(terms->least, least);
    terms->greatest = PQ_MIN(terms->greatest, greatest);
}

static cast_loop *scaling_loop(const pq_cast_plan *plan, loop_terms *terms)
{
    static cast_loop *const multiply[4][4] = {{NULL, scale_8_32, scale_8_64, NULL},
                                              {NULL, scale_32_32, scale_32_64, scale_32_128},
                                              {NULL, scale_64_32, scale_64_64, scale_64_128},
                                              {NULL, NULL, scale_128_64, scale_128_128}};
    pq_storage from = pq_type_storage(plan->from);
    pq_storage to = pq_type_storage(plan->to);
    if (plan->divisor == 1) {
        terms->factor = plan->multiplier;
        narrow_terms(terms, plan->least / plan->multiplier, plan->greatest / plan->multiplier);
        cast_loop *loop = multiply[from][to];
        if (plan->multiplier == 1 && loop == scale_32_64) return widen_32_64;
        return plan->multiplier == 1 && loop == scale_64_128 ? widen_64_128 : loop;
    }
    if (plan->rounding == PQ_ROUND_HALF_UP && from == to && to != PQ_STORAGE_INT128 &&
        plan->divisor < INT32_MAX) {
        pq_int128 largest = PQ_MIN(plan->greatest * plan->divisor, (INT64_C(1) << 51) - 1);
        terms->factor = plan->divisor;
        narrow_terms(terms, -largest, largest);
        return to == PQ_STORAGE_INT32 ? round_32_32 : round_64_64;
    }
    return from == PQ_STORAGE_INT64 && plan->divisor == MICROS_PER_DAY ? micros_to_days : NULL;
}

static bool divide_all(const pq_cast_plan *plan, const void *from, size_t count, void *to)
{
    const pq_cast_plan terms = *plan;
    pq_storage from_storage = pq_type_storage(plan->from);
    pq_storage to_storage = pq_type_storage(plan->to);
    bool fit = true;
    for (size_t i = 0; i < count; i++) {
        pq_int128 value = pq_divide_rounding(pq_integer_load(from_storage, from, i), terms.divisor,
                                             terms.rounding);
        fit &= (value >= terms.least) & (value <= terms.greatest);
        pq_integer_store(to_storage, value, to, i);
    }
    return fit;
}

static cast_loop *double_loop(const pq_cast_plan *plan, loop_terms *terms)
{
    enum { EXACT_POWERS_OF_TEN = 22 };
    static cast_loop *const whole[] = {NULL, int32_to_double, int64_to_double, NULL};
    static cast_loop *const scaled[] = {NULL, decimal32_to_double, decimal64_to_double,
                                        decimal128_to_double};
    pq_storage from = pq_type_storage(plan->from);
    int places = pq_cast_places(plan->from);
    if (!places && whole[from]) return whole[from];
    terms->factor = pq_power_of_ten(places);
    narrow_terms(terms, -(INT64_C(1) << 53), INT64_C(1) << 53);
    return places <= EXACT_POWERS_OF_TEN ? scaled[from] : NULL;
}

/* True if a loop has cast every value. */
static bool cast_by_loop(const pq_cast_plan *plan, const void *from, size_t count, void *to)
{
    loop_terms terms = {0};
    bool to_double = plan->route == PQ_ROUTE_TO_REAL && plan->to->id == PQ_TYPE_DOUBLE;
    if (to_double && pq_type_is_real(plan->from)) {
        (void)float_to_double(from, to, count, &terms); /* No float is awkward. */
        return true;
    }
    if (!to_double && plan->route != PQ_ROUTE_SCALE) return false;
    pq_type_range(plan->from, &terms.least, &terms.greatest);
    cast_loop *loop = to_double ? double_loop(plan, &terms) : scaling_loop(plan, &terms);
    if (loop && loop(from, to, count, &terms)) return true;
    return plan->divisor > 1 && divide_all(plan, from, count, to);
}

typedef struct {
    pq_cast_mode mode;
    pq_buffer scratch;
    pq_arena *arena;
    pq_error *err;
} caster;

static pq_status cast_row(caster *c, const pq_cast_plan *plan, const pq_vector *vector, size_t row,
                          pq_value *value)
{
    if (!pq_type_is_nested(vector->type) || pq_vector_is_null(vector, row)) {
        *value = pq_vector_get(vector, row);
        return pq_cast_apply(plan, value, c->mode, &c->scratch, c->arena, value, c->err);
    }
    *value = (pq_value){0};
    c->scratch.size = 0;
    PQ_TRY(pq_vector_format(vector, row, &c->scratch, c->err));
    return pq_arena_copy(c->arena, pq_buffer_bytes(&c->scratch), &value->bytes, c->err);
}

/* Any stored number can be printed, so this too ignores validity. */
static pq_status format_numbers(caster *c, const pq_vector *vector, size_t count,
                                pq_string *strings)
{
    pq_storage storage = pq_type_storage(vector->type);
    char text[PQ_PUT_ROOM] = {0};
    for (size_t row = 0; row < count; row++) {
        pq_value value = pq_storage_is_real(storage)
                             ? pq_value_load(storage, vector->values, row)
                             : (pq_value){.integer = pq_integer_load(storage, vector->values, row)};
        pq_bytes bytes = {(const uint8_t *)text,
                          (size_t)(pq_put_value(text, vector->type, &value) - text)};
        if (bytes.size > PQ_STRING_INLINE) PQ_TRY(pq_arena_copy(c->arena, bytes, &bytes, c->err));
        strings[row] = pq_string_of_padded(bytes.data, (uint32_t)bytes.size);
    }
    return PQ_OK;
}

/* `wanted` marks the rows that matter, or is NULL for all. The others come out NULL. */
static pq_status cast_flat(caster *c, const pq_cast_plan *plan, const pq_vector *vector,
                           size_t count, const uint64_t *wanted, pq_vector *result)
{
    pq_storage storage = pq_type_storage(plan->to);
    uint8_t *values;
    PQ_ARENA_ARRAY(values, c->arena, count * pq_storage_width(storage), c->err);
    *result = (pq_vector){.type = plan->to, .values = values, .validity = vector->validity};
    if (cast_by_loop(plan, vector->values, count, values)) return PQ_OK;
    if (plan->route == PQ_ROUTE_FORMAT && pq_type_storage(plan->from) < PQ_STORAGE_STRING)
        return format_numbers(c, vector, count, (pq_string *)values);

    uint64_t *validity;
    PQ_ARENA_NEW(validity, c->arena, pq_bit_words(count), c->err);
    bool has_nulls = false;
    for (size_t row = 0; row < count; row++) {
        pq_value value = {.is_null = true};
        if (!wanted || pq_bit_get(wanted, row)) PQ_TRY(cast_row(c, plan, vector, row, &value));
        pq_value_store(storage, &value, values, row);
        if (!value.is_null) pq_bit_set(validity, row);
        has_nulls |= value.is_null;
    }
    result->validity = has_nulls ? validity : NULL;
    return PQ_OK;
}

static pq_status cast_vector(caster *c, const pq_vector *vector, size_t count,
                             const uint64_t *wanted, const pq_type *to, pq_vector *result);

static pq_status elements_in_use(caster *c, const pq_vector *list, size_t count,
                                 const uint64_t *wanted, const uint64_t **result)
{
    uint64_t *used;
    PQ_ARENA_NEW(used, c->arena, pq_bit_words(list->entry_count), c->err);
    const pq_span *spans = list->values;
    for (size_t row = 0; row < count; row++)
        if (!pq_vector_is_null(list, row) && (!wanted || pq_bit_get(wanted, row)))
            pq_bits_fill(used, spans[row].offset, spans[row].length, true);
    *result = used;
    return PQ_OK;
}

static pq_status cast_nested(caster *c, const pq_vector *vector, size_t count,
                             const uint64_t *wanted, const pq_type *to, pq_vector *result)
{
    if (to->id != PQ_TYPE_STRUCT) {
        PQ_TRY(elements_in_use(c, vector, count, wanted, &wanted));
        count = vector->entry_count;
    }
    pq_vector *children;
    PQ_ARENA_ARRAY(children, c->arena, to->field_count, c->err);
    for (size_t i = 0; i < to->field_count; i++) {
        size_t source = pq_cast_source_field(vector->type, to, i);
        const pq_type *type = to->fields[i].type;
        if (source == SIZE_MAX)
            PQ_TRY(pq_vector_constant(type, &(pq_value){.is_null = true}, count, c->arena,
                                      &children[i], c->err));
        else
            PQ_TRY(cast_vector(c, &vector->children[source], count, wanted, type, &children[i]));
    }
    *result = *vector;
    result->type = to;
    result->children = children;
    return PQ_OK;
}

static pq_status cast_vector(caster *c, const pq_vector *vector, size_t count,
                             const uint64_t *wanted, const pq_type *to, pq_vector *result)
{
    pq_cast_plan plan = pq_cast_plan_of(vector->type, to);
    pq_vector input = *vector;
    if (plan.route == PQ_ROUTE_SAME) {
        *result = input;
        result->type = to;
        return PQ_OK;
    }
    if (plan.route == PQ_ROUTE_NESTED) return cast_nested(c, &input, count, wanted, to, result);
    if (plan.route == PQ_ROUTE_NULL || input.form == PQ_CONSTANT) {
        pq_value value = {.is_null = true};
        if (plan.route != PQ_ROUTE_NULL && (wanted ? pq_bits_count(wanted, 0, count) : count))
            PQ_TRY(cast_row(c, &plan, &input, 0, &value));
        return pq_vector_constant(to, &value, count, c->arena, result, c->err);
    }
    PQ_TRY(pq_vector_flatten(&input, count, c->arena, &input, c->err));
    return cast_flat(c, &plan, &input, count, wanted, result);
}

pq_status pq_vector_cast(const pq_vector *vector, size_t count, const pq_type *to,
                         pq_cast_mode mode, pq_arena *arena, pq_vector *result, pq_error *err)
{
    caster c = {mode, {.context = arena->context}, arena, err};
    pq_status status = cast_vector(&c, vector, count, NULL, to, result);
    pq_buffer_free(&c.scratch);
    return status;
}
