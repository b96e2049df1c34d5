#include "exec/aggregate/summaries.h"

#include <math.h>

#include "base/cpu.h"

/* Defines `name`, which passes the wanted rows to `add(state, first_values, second_values, row)`.
 * With no groups the state stays in registers. */
#define DEFINE_UPDATE(name, state_type, add)                                                       \
    static void name(void *states, const pq_group_rows *input)                                     \
    {                                                                                              \
        typedef state_type state;                                                                  \
        state *restrict all = states;                                                              \
        const void *x = input->args[0].values, *y = input->args[1].values;                         \
        const uint32_t *groups = input->groups;                                                    \
        size_t count = input->count;                                                               \
        if (input->wanted) {                                                                       \
            for (size_t first = 0; first < count; first += 64)                                     \
                for (uint64_t bits = wanted_bits(input, first); bits; bits &= bits - 1) {          \
                    size_t row = first + (size_t)__builtin_ctzll(bits);                            \
                    add(&all[groups ? groups[row] : 0], x, y, row);                                \
                }                                                                                  \
        } else if (groups) {                                                                       \
            for (size_t row = 0; row < count; row++) add(&all[groups[row]], x, y, row);            \
        } else {                                                                                   \
            state only = *all;                                                                     \
            for (size_t row = 0; row < count; row++) add(&only, x, y, row);                        \
            *all = only;                                                                           \
        }                                                                                          \
    }

/* Defines `name` for an aggregate of one argument, which `add(state, value)` takes. */
#define DEFINE_UNARY_UPDATE(name, state_type, value_type, add)                                     \
    PQ_INLINE void name##_row(void *state, const void *x, const void *y, size_t row)               \
    {                                                                                              \
        (void)y;                                                                                   \
        add(state, ((const value_type *)x)[row]);                                                  \
    }                                                                                              \
    DEFINE_UPDATE(name, state_type, name##_row)

static inline uint64_t wanted_bits(const pq_group_rows *input, size_t first)
{
    size_t left = input->count - first;
    return input->wanted[first / 64] & (left < 64 ? ((uint64_t)1 << left) - 1 : UINT64_MAX);
}

/* Counts. */

PQ_INLINE void count_row(int64_t *count, const void *x, const void *y, size_t row)
{
    (void)x, (void)y, (void)row;
    ++*count;
}
DEFINE_UPDATE(count_rows, int64_t, count_row)

static void merge_count(void *state, const void *other)
{
    *(int64_t *)state += *(const int64_t *)other;
}

static pq_status finish_count(const pq_expr *call, const void *state, pq_value *value,
                              pq_error *err)
{
    (void)call, (void)err;
    value->integer = *(const int64_t *)state;
    return PQ_OK;
}

/* Exact sums. Only the total is checked for overflow, so the order of the rows does not matter. */

__extension__ typedef __int128 loose_int128 __attribute__((aligned(8)));

typedef struct {
    loose_int128 sum;
    int64_t count;
} exact_sum;

typedef struct {
    exact_sum low;
    int64_t wraps; /* In units of 2^128. */
} wide_sum;

PQ_INLINE void add_exact(exact_sum *state, int64_t value)
{
    state->sum += value;
    state->count++;
}
DEFINE_UNARY_UPDATE(sum_int32, exact_sum, int32_t, add_exact)
DEFINE_UNARY_UPDATE(sum_int64, exact_sum, int64_t, add_exact)

PQ_INLINE void add_wrapping(wide_sum *state, pq_int128 value)
{
    pq_int128 sum;
    if (__builtin_add_overflow(state->low.sum, value, &sum)) state->wraps += value < 0 ? -1 : 1;
    state->low.sum = sum;
}

PQ_INLINE void add_wide(wide_sum *state, pq_int128 value)
{
    add_wrapping(state, value);
    state->low.count++;
}
DEFINE_UNARY_UPDATE(sum_int128, wide_sum, pq_int128, add_wide)

static void merge_exact(void *state, const void *other)
{
    ((exact_sum *)state)->sum += ((const exact_sum *)other)->sum;
    ((exact_sum *)state)->count += ((const exact_sum *)other)->count;
}

static void merge_wide(void *state, const void *other)
{
    wide_sum *to = state;
    const wide_sum *from = other;
    add_wrapping(to, from->low.sum);
    to->low.count += from->low.count;
    to->wraps += from->wraps;
}

static pq_status overflow(const pq_expr *call, pq_error *err)
{
    return PQ_FAIL(err, PQ_BAD_DATA, "%s overflows %s; cast its argument to a wider type",
                   call->aggregate.id == PQ_AGG_SUM ? "sum" : "avg",
                   pq_type_label(call->type).text);
}

/* The average with `digits` more decimals, rounded half away from zero. False on overflow. */
static bool divide_decimal(const exact_sum *total, int digits, pq_int128 *average)
{
    pq_int128 scale = pq_power_of_ten(digits), rest = total->sum % total->count * scale;
    pq_int128 fraction = (2 * rest + (rest < 0 ? -total->count : total->count)) / 2 / total->count;
    return !__builtin_mul_overflow(total->sum / total->count, scale, average) &&
           !__builtin_add_overflow(*average, fraction, average);
}

static pq_status finish_exact(const pq_expr *call, const void *state, pq_value *value,
                              pq_error *err)
{
    const exact_sum *total = state;
    const pq_type *type = call->type;
    value->is_null = !total->count;
    if (value->is_null) return PQ_OK;
    if (type->id == PQ_TYPE_DOUBLE) {
        value->real = (double)total->sum / (double)total->count;
        return PQ_OK;
    }
    value->integer = total->sum;
    if (call->aggregate.id == PQ_AGG_AVG &&
        !divide_decimal(total, type->scale - call->args[0]->type->scale, &value->integer))
        return overflow(call, err);
    pq_int128 least, greatest;
    pq_type_range(type, &least, &greatest);
    return value->integer < least || value->integer > greatest ? overflow(call, err) : PQ_OK;
}

static pq_status finish_wide(const pq_expr *call, const void *state, pq_value *value, pq_error *err)
{
    if (((const wide_sum *)state)->wraps) return overflow(call, err);
    return finish_exact(call, state, value, err);
}

/* Sums of reals also total what each addition rounds off (Knuth's two-sum). The result then hardly
 * ever depends on how the rows were shared among threads. */

typedef struct {
    double sum, error;
    int64_t count;
} real_sum;

PQ_INLINE void add_compensated(real_sum *state, double value)
{
    double sum = state->sum + value, kept = sum - state->sum;
    state->error += (state->sum - (sum - kept)) + (value - kept);
    state->sum = sum;
}

PQ_INLINE void add_real(real_sum *state, double value)
{
    add_compensated(state, value);
    state->count++;
}
DEFINE_UNARY_UPDATE(sum_float, real_sum, float, add_real)
DEFINE_UNARY_UPDATE(sum_double, real_sum, double, add_real)

static void merge_real(void *state, const void *other)
{
    real_sum *to = state;
    const real_sum *from = other;
    add_compensated(to, from->sum);
    to->error += from->error;
    to->count += from->count;
}

static pq_status finish_real(const pq_expr *call, const void *state, pq_value *value, pq_error *err)
{
    (void)err;
    const real_sum *total = state;
    value->is_null = !total->count;
    value->real = isfinite(total->error) ? total->sum + total->error : total->sum;
    if (call->aggregate.id == PQ_AGG_AVG && total->count) value->real /= (double)total->count;
    return PQ_OK;
}

/* Extremes are kept as a word that is greater the better the value is, so zero is the worst. */

typedef struct {
    uint64_t best, seen;
} extreme;

#define MAX_FLIP ((uint64_t)1 << 63)
#define MIN_FLIP (~MAX_FLIP)

PQ_INLINE void add_word(extreme *state, uint64_t word)
{
    state->best = PQ_MAX(state->best, word);
    state->seen = 1;
}

#define ADD_MIN(state, value) add_word(state, (uint64_t)(int64_t)(value) ^ MIN_FLIP)
#define ADD_MAX(state, value) add_word(state, (uint64_t)(int64_t)(value) ^ MAX_FLIP)
#define ADD_MIN_REAL(state, value) ADD_MIN(state, pq_real_key(value))
#define ADD_MAX_REAL(state, value) ADD_MAX(state, pq_real_key(value))
DEFINE_UNARY_UPDATE(min_bool, extreme, uint8_t, ADD_MIN)
DEFINE_UNARY_UPDATE(max_bool, extreme, uint8_t, ADD_MAX)
DEFINE_UNARY_UPDATE(min_int32, extreme, int32_t, ADD_MIN)
DEFINE_UNARY_UPDATE(max_int32, extreme, int32_t, ADD_MAX)
DEFINE_UNARY_UPDATE(min_int64, extreme, int64_t, ADD_MIN)
DEFINE_UNARY_UPDATE(max_int64, extreme, int64_t, ADD_MAX)
DEFINE_UNARY_UPDATE(min_float, extreme, float, ADD_MIN_REAL)
DEFINE_UNARY_UPDATE(max_float, extreme, float, ADD_MAX_REAL)
DEFINE_UNARY_UPDATE(min_double, extreme, double, ADD_MIN_REAL)
DEFINE_UNARY_UPDATE(max_double, extreme, double, ADD_MAX_REAL)

static void merge_extreme(void *state, const void *other)
{
    if (((const extreme *)other)->seen) add_word(state, ((const extreme *)other)->best);
}

static pq_status finish_extreme(const pq_expr *call, const void *state, pq_value *value,
                                pq_error *err)
{
    (void)err;
    const extreme *found = state;
    int64_t key = (int64_t)(found->best ^ (call->aggregate.id == PQ_AGG_MIN ? MIN_FLIP : MAX_FLIP));
    value->is_null = !found->seen;
    if (pq_storage_is_real(pq_type_storage(call->type)))
        value->real = pq_real_of_key(key);
    else
        value->integer = key;
    return PQ_OK;
}

typedef struct {
    loose_int128 best;
    uint64_t seen;
} wide_extreme;

/* A minimum is kept as the maximum of the complements. */
PQ_INLINE void add_wide_max(wide_extreme *state, pq_int128 value)
{
    if (!state->seen || value > state->best) *state = (wide_extreme){value, 1};
}

#define ADD_WIDE_MIN(state, value) add_wide_max(state, ~(value))
DEFINE_UNARY_UPDATE(min_int128, wide_extreme, pq_int128, ADD_WIDE_MIN)
DEFINE_UNARY_UPDATE(max_int128, wide_extreme, pq_int128, add_wide_max)

static void merge_wide_extreme(void *state, const void *other)
{
    const wide_extreme *from = other;
    if (from->seen) add_wide_max(state, from->best);
}

static pq_status finish_wide_extreme(const pq_expr *call, const void *state, pq_value *value,
                                     pq_error *err)
{
    (void)err;
    const wide_extreme *found = state;
    value->is_null = !found->seen;
    value->integer = call->aggregate.id == PQ_AGG_MIN ? ~found->best : found->best;
    return PQ_OK;
}

/* Second moments about the mean, which do not cancel as sums of squares would. */

typedef struct {
    double count, mean_x, mean_y, xx, yy, xy;
} moments;

PQ_INLINE void add_moments(moments *to, const moments *from)
{
    double count = to->count + from->count, share = from->count / count;
    double dx = from->mean_x - to->mean_x, dy = from->mean_y - to->mean_y;
    double weight = to->count * share;
    *to = (moments){count,
                    to->mean_x + dx * share,
                    to->mean_y + dy * share,
                    to->xx + from->xx + dx * weight * dx,
                    to->yy + from->yy + dy * weight * dy,
                    to->xy + from->xy + dx * weight * dy};
}

PQ_INLINE void add_pair(moments *state, const double *x, const double *y, size_t row)
{
    add_moments(state, &(moments){.count = 1, .mean_x = x[row], .mean_y = y[row]});
}
DEFINE_UPDATE(update_pairs, moments, add_pair)

#define ADD_SINGLE(state, value) add_pair(state, &(value), &(value), 0)
DEFINE_UNARY_UPDATE(update_singles, moments, double, ADD_SINGLE)

static void merge_moments(void *state, const void *other)
{
    if (((const moments *)other)->count > 0) add_moments(state, other);
}

static pq_status finish_moments(const pq_expr *call, const void *state, pq_value *value,
                                pq_error *err)
{
    (void)err;
    const moments *of = state;
    pq_aggregate_id id = call->aggregate.id;
    bool is_sample = id == PQ_AGG_VAR_SAMP || id == PQ_AGG_STDDEV_SAMP || id == PQ_AGG_COVAR_SAMP;
    double divisor = id == PQ_AGG_CORR ? sqrt(of->xx * of->yy) : of->count - is_sample;
    value->is_null = divisor <= 0;
    if (value->is_null) return PQ_OK;
    value->real = of->xy / divisor;
    if (id == PQ_AGG_STDDEV_SAMP || id == PQ_AGG_STDDEV_POP) value->real = sqrt(value->real);
    return PQ_OK;
}

#define EXTREME(update)                                                                            \
    {                                                                                              \
        sizeof(extreme), update, merge_extreme, finish_extreme                                     \
    }

#define WIDE_EXTREME(update)                                                                       \
    {                                                                                              \
        sizeof(wide_extreme), update, merge_wide_extreme, finish_wide_extreme                      \
    }

const pq_summary *pq_summary_of(const pq_expr *call)
{
    static const pq_summary count = {sizeof(int64_t), count_rows, merge_count, finish_count};
    static const pq_summary singles = {sizeof(moments), update_singles, merge_moments,
                                       finish_moments};
    static const pq_summary pairs = {sizeof(moments), update_pairs, merge_moments, finish_moments};
    static const pq_summary by_storage[][PQ_STORAGE_STRUCT + 1] = {
        {[PQ_STORAGE_INT32] = {sizeof(exact_sum), sum_int32, merge_exact, finish_exact},
         [PQ_STORAGE_INT64] = {sizeof(exact_sum), sum_int64, merge_exact, finish_exact},
         [PQ_STORAGE_INT128] = {sizeof(wide_sum), sum_int128, merge_wide, finish_wide},
         [PQ_STORAGE_FLOAT] = {sizeof(real_sum), sum_float, merge_real, finish_real},
         [PQ_STORAGE_DOUBLE] = {sizeof(real_sum), sum_double, merge_real, finish_real}},
        {EXTREME(min_bool), EXTREME(min_int32), EXTREME(min_int64), WIDE_EXTREME(min_int128),
         EXTREME(min_float), EXTREME(min_double)},
        {EXTREME(max_bool), EXTREME(max_int32), EXTREME(max_int64), WIDE_EXTREME(max_int128),
         EXTREME(max_float), EXTREME(max_double)},
    };
    pq_aggregate_id id = call->aggregate.id;
    if (id == PQ_AGG_COUNT) return &count;
    if (id >= PQ_AGG_VAR_SAMP && id <= PQ_AGG_CORR)
        return id < PQ_AGG_COVAR_SAMP ? &singles : &pairs;
    if (id > PQ_AGG_MAX) return NULL;
    size_t table = id == PQ_AGG_MIN ? 1 : id == PQ_AGG_MAX ? 2 : 0;
    const pq_summary *summary = &by_storage[table][pq_type_storage(call->args[0]->type)];
    return summary->size ? summary : NULL;
}

pq_status pq_summary_finish(const pq_expr *call, const void *states, size_t count, pq_arena *arena,
                            pq_vector *result, pq_error *err)
{
    *result = (pq_vector){.type = call->type, .values = states};
    if (call->aggregate.id == PQ_AGG_COUNT) return PQ_OK;
    const pq_summary *summary = pq_summary_of(call);
    pq_storage storage = pq_type_storage(call->type);
    uint8_t *values;
    uint64_t *validity;
    PQ_ARENA_ARRAY(values, arena, count * pq_storage_width(storage), err);
    PQ_ARENA_ARRAY(validity, arena, pq_bit_words(count), err);
    memset(validity, 0xFF, pq_bit_words(count) * sizeof *validity);
    result->values = values;
    for (size_t i = 0; i < count; i++) {
        pq_value value = {0};
        PQ_TRY(summary->finish(call, (const uint8_t *)states + i * summary->size, &value, err));
        pq_value_store(storage, &value, values, i);
        if (!value.is_null) continue;
        pq_bit_clear(validity, i);
        result->validity = validity;
    }
    return PQ_OK;
}
