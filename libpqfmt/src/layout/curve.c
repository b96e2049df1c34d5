#include "layout/curve.h"

#include "base/cpu.h"
#include "base/limits.h"
#include "layout/ranks.h"
#include "vector/column.h"
#include "vector/hash.h"
#include "vector/pile_sort.h"

enum {
    /* If the other keys are constant, one key's ranks must still tell pages apart. */
    ROWS_PER_RANK = 2048,
    LEAST_RANK_BITS = 10,
    SPREAD_STEPS = 4,
    SAMPLES_PER_RANK = 8,
    SAMPLE_SHARE = 16 /* Of the memory limit, at most. */
};

typedef uint16_t axis[PQ_RANKS_AT_ONCE];

struct pq_curve {
    const pq_write_job *job;
    unsigned bits;
    pq_column samples[PQ_MAX_CURVE_KEYS];
    const pq_ranks *ranks[PQ_MAX_CURVE_KEYS];
    uint64_t spread_masks[SPREAD_STEPS];
    pq_arena arena;
};

/* One row from each of `count` equal stretches. Its place in the stretch varies, so that rows
 * which repeat with a period are not missed. */
static uint64_t sampled_row(uint64_t rows, size_t count, size_t index)
{
    uint64_t first = rows * index / count;
    return first + pq_hash_int64((int64_t)index) % (rows * (index + 1) / count - first);
}

static pq_status take_samples(pq_curve *self, const pq_pile *pile, size_t count, pq_error *err)
{
    const pq_write_job *job = self->job;
    uint64_t first = 0;
    for (size_t i = 0, taken = 0; taken < count; first += pile->blocks[i++].rows) {
        uint32_t rows[PQ_BATCH_ROWS];
        pq_selection sampled = {rows, 0};
        for (uint64_t row; taken < count && (row = sampled_row(pile->rows, count, taken) - first) <
                                                pile->blocks[i].rows;
             taken++)
            rows[sampled.count++] = (uint32_t)row;
        if (!sampled.count) continue;
        pq_batch block;
        PQ_TRY(pq_check_cancelled(job->context, err));
        PQ_TRY(pq_spill_read(pile->spill, &pile->blocks[i], &self->arena, &block, err));
        for (size_t key = 0; key < job->order_count; key++)
            PQ_TRY(pq_column_append(&self->samples[key],
                                    pq_sort_key_vector(&job->order_keys[key], block.columns),
                                    sampled, err));
        pq_arena_reset(&self->arena);
    }
    return PQ_OK;
}

static pq_status fit_curve(pq_curve *self, const pq_pile *pile, pq_error *err)
{
    const pq_write_job *job = self->job;
    unsigned keys = (unsigned)job->order_count;
    unsigned wanted =
        PQ_MAX(pq_bit_width(pile->rows / ROWS_PER_RANK / 2), (unsigned)LEAST_RANK_BITS);
    self->bits = PQ_MIN(wanted, PQ_MIN(63 / keys, (unsigned)PQ_MAX_RANK_BITS));
    for (unsigned step = 0; step < SPREAD_STEPS; step++)
        for (unsigned bit = 0; bit < self->bits; bit++)
            self->spread_masks[step] |= (uint64_t)1 << (bit + (bit >> step << step) * (keys - 1));

    uint64_t affordable =
        job->context->memory_limit / SAMPLE_SHARE / (pile->bytes / pile->rows + 1);
    size_t count =
        PQ_MIN(pile->rows, PQ_MIN((uint64_t)SAMPLES_PER_RANK << self->bits, affordable + 1));
    for (size_t key = 0; key < keys; key++)
        PQ_TRY(pq_column_init(&self->samples[key], job->context,
                              pq_sort_key_field(&job->order_keys[key], pile->schema)->type, err));
    PQ_TRY(take_samples(self, pile, count, err));
    for (size_t key = 0; key < keys; key++) {
        pq_vector sample = pq_column_view(&self->samples[key]);
        PQ_TRY(pq_ranks_new(&sample, count, self->bits, &self->arena, &self->ranks[key], err));
    }
    return PQ_OK;
}

/* Turns coordinates into numbers whose interleaved bits are the place on the Hilbert curve. From
 * the coarsest bit down, the finer bits are reflected or swapped into the frame of their sub-cube;
 * the result is then decoded as one Gray code. This is Skilling's method. */
PQ_INLINE void to_hilbert_body(axis *axes, size_t keys, unsigned bits, size_t count)
{
    for (unsigned bit = bits - 1; bit > 0; bit--) {
        uint16_t finer = (uint16_t)((1U << bit) - 1);
        uint16_t *restrict first = axes[0];
        for (size_t i = 0; i < count; i++) first[i] ^= first[i] & (finer + 1) ? finer : 0;
        for (size_t key = 1; key < keys; key++) {
            uint16_t *restrict other = axes[key];
            for (size_t i = 0; i < count; i++) {
                uint16_t reflect = other[i] & (finer + 1) ? finer : 0;
                uint16_t swap = (first[i] ^ other[i]) & finer & ~reflect;
                first[i] ^= reflect | swap;
                other[i] ^= swap;
            }
        }
    }
    for (size_t key = 1; key < keys; key++)
        for (size_t i = 0; i < count; i++) axes[key][i] ^= axes[key - 1][i];
    axis parity;
    for (size_t i = 0; i < count; i++) {
        uint16_t coarser = axes[keys - 1][i] >> 1;
        for (unsigned shift = 1; shift < 16; shift *= 2) coarser ^= coarser >> shift;
        parity[i] = coarser;
    }
    for (size_t key = 0; key < keys; key++)
        for (size_t i = 0; i < count; i++) axes[key][i] ^= parity[i];
}
PQ_VOID_KERNEL(to_hilbert, (axis * axes, size_t keys, unsigned bits, size_t count),
               (axes, keys, bits, count))

/* A rank's bits move apart in groups of 8, 4, 2 and 1, until the other keys' fit between them. */
PQ_INLINE void interleave_body(const pq_curve *self, axis *axes, size_t count,
                               int64_t *restrict places)
{
    size_t keys = self->job->order_count;
    memset(places, 0, count * sizeof *places);
    for (size_t key = 0; key < keys; key++) {
        for (size_t i = 0; i < count; i++) {
            uint64_t bits = axes[key][i];
            for (unsigned step = SPREAD_STEPS; step--;)
                bits = (bits | bits << ((keys - 1) << step)) & self->spread_masks[step];
            places[i] |= (int64_t)(bits << (keys - 1 - key));
        }
    }
}
PQ_VOID_KERNEL(interleave, (const pq_curve *self, axis *axes, size_t count, int64_t *places),
               (self, axes, count, places))

void pq_curve_places(const void *curve, const pq_batch *rows, int64_t *places)
{
    const pq_curve *self = curve;
    const pq_write_job *job = self->job;
    axis axes[PQ_MAX_CURVE_KEYS] = {0};
    for (size_t first = 0; first < rows->count; first += PQ_RANKS_AT_ONCE) {
        size_t count = PQ_MIN(rows->count - first, (size_t)PQ_RANKS_AT_ONCE);
        for (size_t key = 0; key < job->order_count; key++)
            pq_ranks_of(self->ranks[key], pq_sort_key_vector(&job->order_keys[key], rows->columns),
                        first, count, axes[key]);
        if (job->ordering == PQ_HILBERT) to_hilbert(axes, job->order_count, self->bits, count);
        interleave(self, axes, count, places + first);
    }
}

pq_status pq_curve_fit(const pq_write_job *job, const pq_pile *pile, pq_curve **curve,
                       pq_error *err)
{
    PQ_NEW(*curve, job->context, 1, err);
    **curve = (pq_curve){.job = job, .arena = {.context = job->context}};
    return pile->rows ? fit_curve(*curve, pile, err) : PQ_OK;
}

void pq_curve_free(pq_curve *curve)
{
    if (!curve) return;
    for (size_t key = 0; key < curve->job->order_count; key++) pq_column_free(&curve->samples[key]);
    pq_arena_free(&curve->arena);
    pq_free(curve);
}

pq_status pq_curve_sort(const pq_write_job *job, const pq_pile *pile, pq_stream **sorted,
                        pq_error *err)
{
    pq_curve *curve = NULL;
    pq_status status = pq_curve_fit(job, pile, &curve, err);
    pq_pile_order order = {&job->curve_key, 1, UINT64_MAX, pq_curve_places, curve};
    if (status == PQ_OK) status = pq_pile_sort(pile, &order, sorted, NULL, err);
    pq_curve_free(curve);
    return status;
}
