#include "base/read_ahead.h"

#include <stdlib.h>

/* A request costs about as much as this many bytes more in another. Past the larger size, separate
 * requests are quicker, as they run at once. */
enum { WIDEST_GAP = 32 << 10, LARGEST_MERGED = 8 << 20 };

pq_read_ahead pq_read_ahead_of(pq_context *context)
{
    return (pq_read_ahead){.ranges = {.context = context}, .bytes = {.context = context}};
}

void pq_read_ahead_clear(pq_read_ahead *ahead)
{
    ahead->ranges.size = ahead->fetched_count = ahead->wanted_bytes = 0;
    pq_arena_reset(&ahead->bytes);
}

void pq_read_ahead_free(pq_read_ahead *ahead)
{
    pq_buffer_free(&ahead->ranges);
    pq_arena_free(&ahead->bytes);
}

pq_status pq_read_ahead_want(pq_read_ahead *ahead, uint64_t offset, uint64_t size, pq_error *err)
{
    pq_read_request range = {offset, size, NULL};
    ahead->wanted_bytes += size;
    return size ? pq_buffer_append(&ahead->ranges, &range, sizeof range, err) : PQ_OK;
}

static int compare_offsets(const void *left, const void *right)
{
    const pq_read_request *a = left, *b = right;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

static size_t merge(pq_read_request *ranges, size_t count, uint64_t source_size)
{
    size_t kept = 0;
    qsort(ranges, count, sizeof *ranges, compare_offsets);
    for (const pq_read_request *range = ranges; range < ranges + count; range++) {
        if (range->offset > source_size || range->size > source_size - range->offset) continue;
        pq_read_request *last = &ranges[kept ? kept - 1 : 0];
        uint64_t end = last->offset + last->size;
        if (kept && range->offset < end + (last->size < LARGEST_MERGED ? WIDEST_GAP : 0))
            last->size = PQ_MAX(end, range->offset + range->size) - last->offset;
        else
            ranges[kept++] = *range;
    }
    return kept;
}

pq_status pq_read_ahead_fetch(pq_read_ahead *ahead, pq_source *source, pq_error *err)
{
    pq_read_request *ranges = (pq_read_request *)ahead->ranges.data;
    if (!ahead->ranges.size) return PQ_OK;
    size_t count = merge(ranges, ahead->ranges.size / sizeof *ranges, pq_source_size(source));
    for (size_t i = 0; i < count; i++)
        if (!(ranges[i].into = pq_arena_alloc(&ahead->bytes, ranges[i].size, 1, err)))
            return PQ_NO_MEMORY;
    PQ_TRY(pq_source_read_ranges(source, ranges, count, err));
    ahead->fetched_count = count;
    return PQ_OK;
}

static int compare_with_range(const void *offset, const void *item)
{
    const pq_read_request *range = item;
    uint64_t at = *(const uint64_t *)offset;
    return at < range->offset ? -1 : at - range->offset >= range->size;
}

bool pq_read_ahead_serve(const pq_read_ahead *ahead, const pq_read_request *request)
{
    if (!ahead->fetched_count) return false;
    const pq_read_request *range = bsearch(&request->offset, ahead->ranges.data,
                                           ahead->fetched_count, sizeof *range, compare_with_range);
    if (!range || request->offset + request->size > range->offset + range->size) return false;
    memcpy(request->into, (const uint8_t *)range->into + (request->offset - range->offset),
           request->size);
    return true;
}
