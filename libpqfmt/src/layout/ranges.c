/* Ranges of a layout's order, between rows of a sample. */
#include <inttypes.h>

#include "layout/bucket.h"
#include "layout/curve.h"
#include "pqfmt/distribute.h"

/* These are computed, and follow a row's own columns. */
enum { BUCKET, PLACE, DERIVED_COUNT };

/* A range starts with the rows that the first `depth` keys do not put before a row of the sample.
 */
typedef struct {
    size_t row, depth;
} bound;

struct pq_ranges {
    pq_layout layout;
    pq_write_job job; /* Its keys are renumbered, to name the input's columns. */
    pq_piles sampled;
    pq_vector *sample;
    pq_curve *curve; /* NULL unless the order is one. */
    pq_sort_key *keys;
    size_t key_count, part_key_count;
    bound *bounds; /* Of every range but the first. */
    size_t bound_count;
    pq_arena arena;
};

static pq_status list_keys(pq_ranges *self, pq_error *err)
{
    pq_write_job *job = &self->job;
    size_t columns = job->input->field_count;
    PQ_ARENA_ARRAY(self->keys, &self->arena, job->partition_count + job->order_count + 2, err);
    pq_sort_key *key = self->keys;
    for (size_t i = 0; i < job->partition_count; i++)
        *key++ = (pq_sort_key){.column = job->input_columns[job->stored.field_count + i]};
    job->bucket_key.column = job->input_columns[job->bucket_key.column];
    if (job->layout->buckets) *key++ = (pq_sort_key){.column = columns + BUCKET};
    self->part_key_count = (size_t)(key - self->keys);
    for (size_t i = 0; i < job->order_count; i++) {
        job->order_keys[i].column = job->input_columns[job->order_keys[i].column];
        if (job->ordering == PQ_SORTED) *key++ = job->order_keys[i];
    }
    if (job->ordering > PQ_SORTED) *key++ = (pq_sort_key){.column = columns + PLACE};
    *key++ = (pq_sort_key){.column = columns - 1};
    self->key_count = (size_t)(key - self->keys);
    if (pq_type_is_orderable(job->input->fields[columns - 1].type)) return PQ_OK;
    return PQ_FAIL(err, PQ_USAGE, "a sample's last column breaks ties, so it must have an order");
}

/* Loads some blocks, with the derived columns. */
static pq_status load(const pq_ranges *self, const pq_pile *pile, size_t first, size_t count,
                      pq_arena *arena, pq_vector **columns, size_t *rows, pq_error *err)
{
    const pq_write_job *job = &self->job;
    size_t own = job->input->field_count;
    int64_t *derived[DERIVED_COUNT];
    PQ_ARENA_ARRAY(*columns, arena, own + DERIVED_COUNT, err);
    PQ_TRY(pq_pile_load(pile, first, count, arena, *columns, rows, err));
    for (size_t i = 0; i < DERIVED_COUNT; i++) {
        PQ_ARENA_ARRAY(derived[i], arena, *rows, err);
        (*columns)[own + i] = (pq_vector){pq_type_of(PQ_TYPE_INT64), .values = derived[i]};
    }
    if (job->layout->buckets)
        pq_buckets_of(pq_sort_key_vector(&job->bucket_key, *columns), *rows,
                      (uint32_t)job->layout->buckets, derived[BUCKET]);
    if (self->curve) pq_curve_places(self->curve, &(pq_batch){*columns, *rows}, derived[PLACE]);
    return PQ_OK;
}

/* A cut in a part that must stay whole moves to the nearer end of that part. */
static pq_status place_bounds(pq_ranges *self, pq_selection sorted, uint32_t count, pq_error *err)
{
    PQ_ARENA_ARRAY(self->bounds, &self->arena, count, err);
    size_t first = 0, end = 0;
    for (uint64_t range = 1; range < count; range++) {
        size_t cut = range * sorted.count / count;
        while (end <= cut) {
            first = end;
            end = self->part_key_count ? pq_order_tie_end(self->keys, self->part_key_count,
                                                          self->sample, sorted, first)
                                       : sorted.count;
        }
        bool stays_whole = self->layout.buckets || 2 * (end - first) * count < sorted.count;
        if (stays_whole) cut = cut - first <= end - cut ? first : end;
        if (cut == sorted.count) break;
        bool starts_part = self->part_key_count && (stays_whole || cut == first);
        self->bounds[self->bound_count++] =
            (bound){sorted.rows[cut], starts_part ? self->part_key_count : self->key_count};
    }
    return PQ_OK;
}

static pq_status fit(pq_ranges *self, pq_stream *sample, const pq_layout *layout, uint32_t count,
                     pq_error *err)
{
    PQ_TRY(pq_layout_copy(layout, sample->context, &self->layout, err));
    PQ_TRY(pq_write_job_init(&self->job, &self->layout, sample, err));
    PQ_TRY(list_keys(self, err));
    PQ_TRY(pq_piles_collect(&self->sampled, sample, self->job.input, err));
    const pq_pile *pile = self->sampled.piles;
    if (!pile->rows) return PQ_OK;
    if (pile->rows > UINT32_MAX)
        return PQ_FAIL(err, PQ_LIMIT, "a sample may have %" PRIu32 " rows at most", UINT32_MAX);
    if (self->job.ordering > PQ_SORTED) PQ_TRY(pq_curve_fit(&self->job, pile, &self->curve, err));
    size_t rows;
    uint32_t *order;
    PQ_TRY(load(self, pile, 0, pile->block_count, &self->arena, &self->sample, &rows, err));
    PQ_ARENA_ARRAY(order, &self->arena, rows, err);
    PQ_TRY(
        pq_order_rows(self->keys, self->key_count, self->sample, rows, &self->arena, order, err));
    return place_bounds(self, (pq_selection){order, rows}, count, err);
}

pq_status pq_ranges_new(pq_stream *sample, const pq_layout *layout, uint32_t count,
                        pq_ranges **ranges, pq_error *err)
{
    pq_ranges *self = pq_alloc_zeroed(sample->context, 1, sizeof *self, err);
    if (self) self->arena.context = sample->context;
    pq_status status = self ? fit(self, sample, layout, count, err) : PQ_NO_MEMORY;
    pq_stream_close(sample);
    if (status != PQ_OK) pq_ranges_free(self);
    *ranges = status == PQ_OK ? self : NULL;
    return status;
}

void pq_ranges_free(pq_ranges *ranges)
{
    if (!ranges) return;
    pq_curve_free(ranges->curve);
    pq_arena_free(&ranges->arena);
    pq_piles_free(&ranges->sampled);
    pq_write_job_free(&ranges->job);
    pq_layout_clear(&ranges->layout);
    pq_free(ranges);
}

static uint32_t range_of(const pq_ranges *self, const pq_vector *columns, size_t row)
{
    size_t low = 0;
    for (size_t high = self->bound_count; low < high;) {
        size_t middle = (low + high) / 2;
        const bound *start = &self->bounds[middle];
        if (pq_order_compare(self->keys, start->depth, columns, row, self->sample, start->row) < 0)
            high = middle;
        else
            low = middle + 1;
    }
    return (uint32_t)low;
}

static bool has_columns_of(const pq_type *schema, const pq_type *sample)
{
    bool same = schema->field_count == sample->field_count;
    for (size_t i = 0; same && i < schema->field_count; i++)
        same = pq_type_equal(schema->fields[i].type, sample->fields[i].type);
    return same;
}

static pq_status find_all(const pq_ranges *self, pq_stream *rows, pq_piles *held, pq_arena *arena,
                          uint32_t *found, size_t row_count, pq_error *err)
{
    if (!has_columns_of(rows->schema, self->job.input))
        return PQ_FAIL(err, PQ_USAGE, "the rows do not have the columns of the sample");
    PQ_TRY(pq_piles_collect(held, rows, self->job.input, err));
    if (held->piles->rows != row_count)
        return PQ_FAIL(err, PQ_USAGE, "there are %" PRIu64 " rows, not %zu", held->piles->rows,
                       row_count);
    for (size_t block = 0; block < held->piles->block_count; block++) {
        pq_vector *columns;
        size_t count;
        pq_arena_reset(arena);
        PQ_TRY(load(self, held->piles, block, 1, arena, &columns, &count, err));
        for (size_t row = 0; row < count; row++) *found++ = range_of(self, columns, row);
    }
    return PQ_OK;
}

pq_status pq_ranges_find(const pq_ranges *ranges, pq_stream *rows, uint32_t *found,
                         size_t row_count, pq_error *err)
{
    pq_piles held = {0};
    pq_arena arena = {.context = rows->context};
    pq_status status = find_all(ranges, rows, &held, &arena, found, row_count, err);
    pq_arena_free(&arena);
    pq_piles_free(&held);
    pq_stream_close(rows);
    return status;
}
