#include "format/string_decoder.h"

#include "base/cpu.h"

enum {
    LANE_BYTES = 16,
    SHORT_STRING = 4 * LANE_BYTES /* One of up to this size is held in registers. */
};

static pq_status cut_short(pq_error *err)
{
    return PQ_FAIL(err, PQ_BAD_DATA, "a byte array runs past the end of the page");
}

/* Columns mostly hold strings of one kind, so the branch is predicted and saves the masking. */
static inline pq_string view_of(const uint8_t *data, uint32_t size)
{
    if (size <= PQ_STRING_INLINE) return pq_string_of_padded(data, size);
    return (pq_string){.words = {size | (uint64_t)pq_load32(data) << 32, (uintptr_t)data}};
}

static pq_status start_sizes(pq_delta_decoder *sizes, pq_bytes *bytes, pq_error *err)
{
    PQ_TRY(pq_delta_start(sizes, *bytes, err));
    return pq_delta_find_end(*sizes, bytes, err);
}

pq_status pq_string_decoder_start(pq_string_decoder *decoder, pq_encoding encoding, pq_bytes bytes,
                                  pq_error *err)
{
    decoder->previous.size = 0;
    decoder->page_start = bytes.data;
    if (encoding == PQ_ENCODING_DELTA_BYTE_ARRAY)
        PQ_TRY(start_sizes(&decoder->shared_sizes, &bytes, err));
    if (encoding != PQ_ENCODING_PLAIN) PQ_TRY(start_sizes(&decoder->sizes, &bytes, err));
    decoder->encoding = encoding;
    decoder->rest = bytes;
    return PQ_OK;
}

/* Each string's place follows from the size before it, which makes a chain of loads. Ids and hashes
 * all have one size, and expecting it lets the processor run ahead. */
static size_t read_while_sized(pq_bytes *rest, uint32_t size, size_t count, pq_string *strings)
{
    const uint8_t *at = rest->data;
    size_t stride = (size_t)size + 4, most = PQ_MIN(count, rest->size / stride), done = 0;
    for (; done < most && pq_load32(at) == size; done++, at += stride)
        strings[done] = view_of(at + 4, size);
    pq_bytes_skip(rest, done * stride);
    return done;
}

static pq_status read_any_sizes(pq_bytes *rest, size_t count, pq_string *strings, pq_error *err)
{
    enum { AHEAD = 1024 };
    const uint8_t *at = rest->data, *end = at + rest->size;
    for (size_t i = 0; i < count; i++) {
        uint32_t size = pq_load32(at);
        if ((size_t)size + 4 > (size_t)(end - at)) return cut_short(err);
        __builtin_prefetch(at + AHEAD);
        strings[i] = view_of(at + 4, size);
        at += (size_t)size + 4;
    }
    *rest = (pq_bytes){at, (size_t)(end - at)};
    return PQ_OK;
}

static pq_status read_plain(pq_bytes *rest, size_t count, pq_string *strings, pq_error *err)
{
    size_t done = read_while_sized(rest, pq_load32(rest->data), count, strings);
    return read_any_sizes(rest, count - done, strings + done, err);
}

static uint64_t sum_of(const uint32_t *sizes, size_t count)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++) sum += sizes[i];
    return sum;
}

/* The sizes of the next strings or suffixes, and their bytes, which lie end to end. */
static pq_status take_block(pq_string_decoder *decoder, size_t count, uint32_t *sizes,
                            pq_bytes *bytes, pq_error *err)
{
    PQ_TRY(pq_delta_read(&decoder->sizes, count, sizeof *sizes, sizes, err));
    *bytes = (pq_bytes){decoder->rest.data, sum_of(sizes, count)};
    if (bytes->size > decoder->rest.size) return cut_short(err);
    pq_bytes_skip(&decoder->rest, bytes->size);
    return PQ_OK;
}

typedef struct {
    const uint32_t *shared, *sizes; /* Of each string's prefix, and of its suffix. */
    const uint8_t *previous, *suffix;
    uint8_t *to;
} joining;

static void join_one(joining *job, size_t i)
{
    memcpy(job->to, job->previous, job->shared[i]);
    memcpy(job->to + job->shared[i], job->suffix, job->sizes[i]);
    job->previous = job->to;
    job->suffix += job->sizes[i];
    job->to += job->shared[i] + job->sizes[i];
}

/* Reading a string back that was just stored in pieces would stall, so it stays in registers. Each
 * suffix is loaded along with as many bytes before it as the prefix has. */
PQ_INLINE void join_short_body(joining job, size_t first, size_t end)
{
    typedef int8_t lanes __attribute__((vector_size(LANE_BYTES)));
    const lanes places = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    lanes held[SHORT_STRING / LANE_BYTES];
    memcpy(held, job.previous, sizeof held);
    for (size_t i = first; i < end; i++) {
        uint32_t shared = job.shared[i], size = job.sizes[i];
#pragma GCC unroll 4
        for (size_t part = 0; part < PQ_COUNT_OF(held); part++) {
            lanes fresh, kept = places + (int8_t)(part * LANE_BYTES) < (int8_t)shared;
            memcpy(&fresh, job.suffix - shared + part * LANE_BYTES, sizeof fresh);
            held[part] = (held[part] & kept) | (fresh & ~kept);
            memcpy(job.to + part * LANE_BYTES, &held[part], sizeof fresh);
        }
        job.suffix += size;
        job.to += shared + size;
    }
}
PQ_VOID_KERNEL(join_short, (joining job, size_t first, size_t end), (job, first, end))

/* The longest of the whole strings, or SIZE_MAX if one shares more than the one before it has. */
PQ_INLINE size_t longest_whole_body(const uint32_t *shared, const uint32_t *sizes, size_t count)
{
    uint64_t longest = (uint64_t)shared[0] + sizes[0], faults = 0;
    for (size_t i = 1; i < count; i++) {
        faults |= shared[i] > (uint64_t)shared[i - 1] + sizes[i - 1];
        longest = PQ_MAX(longest, (uint64_t)shared[i] + sizes[i]);
    }
    return faults ? SIZE_MAX : longest;
}
PQ_KERNEL(size_t, longest_whole, (const uint32_t *shared, const uint32_t *sizes, size_t count),
          (shared, sizes, count))

/* Turns `sizes` and `bytes` from the suffixes' into the whole strings'. */
static pq_status add_prefixes(pq_string_decoder *decoder, size_t count, uint32_t *sizes,
                              pq_bytes *bytes, pq_arena *arena, pq_error *err)
{
    uint32_t *shared;
    PQ_ARENA_ARRAY(shared, arena, count, err);
    PQ_TRY(pq_delta_read(&decoder->shared_sizes, count, sizeof *shared, shared, err));
    size_t longest = longest_whole(shared, sizes, count);
    if (longest == SIZE_MAX || shared[0] > decoder->previous.size)
        return PQ_FAIL(err, PQ_BAD_DATA,
                       "a byte array shares more bytes than the one before it has");
    if (longest > INT32_MAX) return PQ_FAIL(err, PQ_BAD_DATA, "a byte array is longer than 2 GB");

    PQ_TRY(pq_buffer_reserve(&decoder->previous, 0, err));
    joining job = {shared, sizes, decoder->previous.data, bytes->data, NULL};
    size_t total = bytes->size + sum_of(shared, count), done = 0;
    PQ_ARENA_ARRAY(job.to, arena, total + SHORT_STRING, err);
    *bytes = (pq_bytes){job.to, total};
    for (; done < count &&
           (longest > SHORT_STRING || job.suffix - decoder->page_start < SHORT_STRING);
         done++)
        join_one(&job, done);
    join_short(job, done, count);
    for (size_t i = 0; i < count; i++) sizes[i] += shared[i];
    decoder->previous.size = 0;
    return pq_buffer_append(&decoder->previous, bytes->data + total - sizes[count - 1],
                            sizes[count - 1], err);
}

pq_status pq_string_decoder_read(pq_string_decoder *decoder, size_t count, pq_arena *arena,
                                 pq_string *strings, pq_error *err)
{
    if (!count) return PQ_OK;
    if (decoder->encoding == PQ_ENCODING_PLAIN)
        return read_plain(&decoder->rest, count, strings, err);
    uint32_t *sizes;
    pq_bytes bytes;
    PQ_ARENA_ARRAY(sizes, arena, count, err);
    PQ_TRY(take_block(decoder, count, sizes, &bytes, err));
    if (decoder->encoding == PQ_ENCODING_DELTA_BYTE_ARRAY)
        PQ_TRY(add_prefixes(decoder, count, sizes, &bytes, arena, err));
    for (size_t i = 0; i < count; bytes.data += sizes[i++])
        strings[i] = view_of(bytes.data, sizes[i]);
    return PQ_OK;
}
