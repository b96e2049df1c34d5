/* Finds where fields and lines end, 64 bytes at a time. */
#include "base/byte_masks.h"
#include "text/csv.h"

#if PQ_X86
#include <immintrin.h>
#endif

/* The two steps that differ by instruction set. The second writes the offset of each set bit, and
 * may write up to 16 places more. */
typedef uint64_t match_function(const uint8_t *text, uint8_t byte);
typedef void list_function(uint64_t bits, uint32_t offset, uint32_t *to);

/* What one block of 64 bytes hands to the next. */
typedef struct {
    uint64_t inside;   /* All ones within quotes. */
    uint64_t may_open; /* 1 after a delimiter, a line end or a closing quote. */
} quote_state;

typedef struct {
    uint64_t fields, lines; /* Their ends, outside quotes. */
} block_ends;

static bool starts_field(const pq_csv_dialect *dialect, const uint8_t *text, size_t at)
{
    while (at && text[at - 1] == ' ' && dialect->delimiter != ' ') at--;
    return !at || text[at - 1] == dialect->delimiter || text[at - 1] == dialect->newline;
}

/* Of a block's quotes, those that open or close a field. */
static uint64_t real_quotes(const pq_csv_dialect *dialect, const uint8_t *text, size_t at,
                            uint64_t quotes, quote_state state)
{
    uint64_t real = 0;
    for (bool inside = state.inside; quotes; quotes &= quotes - 1) {
        int bit = __builtin_ctzll(quotes);
        bool doubled = ((real << 1 | state.may_open) >> bit) & 1;
        if (!inside && !doubled && !starts_field(dialect, text, at + (size_t)bit)) continue;
        real |= (uint64_t)1 << bit;
        inside = !inside;
    }
    return real;
}

/* Counting quotes tells what is inside them, as long as each opening one stands where it may. */
PQ_INLINE block_ends scan_block(match_function *match, const pq_csv_dialect *dialect, pq_bytes text,
                                size_t at, quote_state *state)
{
    uint64_t within = pq_mask_within(text.size - at);
    uint64_t lines = match(text.data + at, dialect->newline) & within;
    uint64_t fields = (match(text.data + at, dialect->delimiter) & within) | lines;
    uint64_t quotes = match(text.data + at, dialect->quote);
    uint64_t inside = state->inside;
    if (quotes) {
        inside ^= pq_mask_between(quotes);
        if (quotes & inside & ~((fields | quotes) << 1 | state->may_open)) {
            quotes = real_quotes(dialect, text.data, at, quotes, *state);
            inside = state->inside ^ pq_mask_between(quotes);
        }
    }
    *state = (quote_state){pq_mask_carry(inside), (fields | quotes) >> 63};
    return (block_ends){fields & ~inside, lines & ~inside};
}

PQ_INLINE size_t cut_quoted_body(pq_csv_dialect dialect, pq_bytes text)
{
    quote_state state = {.may_open = 1};
    size_t cut = 0;
    for (size_t at = 0; at < text.size; at += 64) {
        uint64_t lines = scan_block(pq_match64, &dialect, text, at, &state).lines;
        cut = lines ? at + pq_bit_width(lines) : cut;
    }
    return cut;
}
PQ_KERNEL(size_t, cut_quoted, (pq_csv_dialect dialect, pq_bytes text), (dialect, text))

size_t pq_csv_cut(const pq_csv_dialect *dialect, pq_bytes text)
{
    if (memchr(text.data, dialect->quote, text.size)) return cut_quoted(*dialect, text);
    const uint8_t *last = memrchr(text.data, dialect->newline, text.size);
    return last ? (size_t)(last + 1 - text.data) : 0;
}

/* Indexing in progress. `ends[0]` stands for the end of a field before the first. */
typedef struct {
    pq_bytes text; /* From the batch's start. */
    uint32_t base; /* That start's offset in the chunk. */
    size_t at;
    quote_state state;
    uint32_t *ends, *line_ends; /* Offsets in the chunk; places in `ends`. */
    size_t end_count, end_room, line_count, line_room;
} csv_index;

enum { INDEX_SLACK = 80 };

/* A loop over a mask's bits would end at a different count each time, which no processor predicts.
 * So a fixed number of places is written, of which some are left over and written again. */
PQ_INLINE void list_bits(uint64_t bits, uint32_t offset, uint32_t *to)
{
    do {
        for (int i = 0; i < 10; i++, bits &= bits - 1)
            *to++ = offset + (uint32_t)__builtin_ctzll(bits | (uint64_t)1 << 63);
    } while (bits);
}

PQ_INLINE void index_with(match_function *match, list_function *list, pq_csv_dialect dialect,
                          csv_index *progress)
{
    csv_index index = *progress;
    for (; index.at < index.text.size && index.end_count < index.end_room &&
           index.line_count < index.line_room;
         index.at += 64) {
        block_ends block = scan_block(match, &dialect, index.text, index.at, &index.state);
        uint32_t *to = index.line_ends + index.line_count;
        index.line_count += (size_t)__builtin_popcountll(block.lines);
        do {
            for (int i = 0; i < 2; i++, block.lines &= block.lines - 1)
                *to++ =
                    (uint32_t)index.end_count +
                    (uint32_t)__builtin_popcountll(block.fields & (block.lines - 1) & ~block.lines);
        } while (block.lines);

        list(block.fields, index.base + (uint32_t)index.at, index.ends + index.end_count);
        index.end_count += (size_t)__builtin_popcountll(block.fields);
    }
    *progress = index;
}

#if PQ_X86
PQ_TARGET_AVX2 PQ_INLINE uint64_t match_avx2(const uint8_t *text, uint8_t byte)
{
    uint64_t mask = 0;
    for (size_t at = 0; at < 64; at += 32) {
        __m256i bytes = _mm256_loadu_si256((const __m256i *)(text + at));
        mask |= (uint64_t)(uint32_t)_mm256_movemask_epi8(
                    _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8((char)byte)))
                << at;
    }
    return mask;
}

PQ_TARGET_AVX2 static void index_avx2(const pq_csv_dialect *dialect, csv_index *progress)
{
    index_with(match_avx2, list_bits, *dialect, progress);
}

PQ_TARGET_AVX512 PQ_INLINE uint64_t match_avx512(const uint8_t *text, uint8_t byte)
{
    return _mm512_cmpeq_epi8_mask(_mm512_loadu_si512(text), _mm512_set1_epi8((char)byte));
}

PQ_TARGET_AVX512 PQ_INLINE void list_avx512(uint64_t bits, uint32_t offset, uint32_t *to)
{
    __m512i places = _mm512_add_epi64(
        _mm512_set1_epi64(0x0706050403020100),
        _mm512_mullo_epi64(_mm512_set_epi64(7, 6, 5, 4, 3, 2, 1, 0), _mm512_set1_epi8(8)));
    places = _mm512_mask_compress_epi8(places, bits, places);
    for (int left = __builtin_popcountll(bits);; left -= 16, to += 16) {
        __m512i wide = _mm512_cvtepu8_epi32(_mm512_castsi512_si128(places));
        _mm512_storeu_si512(to, _mm512_add_epi32(wide, _mm512_set1_epi32((int)offset)));
        if (left <= 16) break;
        places = _mm512_alignr_epi32(places, places, 4);
    }
}

PQ_TARGET_AVX512 static void index_avx512(const pq_csv_dialect *dialect, csv_index *progress)
{
    index_with(match_avx512, list_avx512, *dialect, progress);
}
#endif

static void index_blocks(const pq_csv_dialect *dialect, csv_index *progress)
{
#if PQ_X86
    if (pq_cpu_level() != PQ_CPU_PORTABLE) {
        (pq_cpu_level() == PQ_CPU_AVX512 ? index_avx512 : index_avx2)(dialect, progress);
        return;
    }
#endif
    index_with(pq_match64, list_bits, *dialect, progress);
}

static pq_status build_index(const pq_csv_dialect *dialect, pq_buffer *ends, csv_index *index,
                             pq_error *err)
{
    uint32_t before = index->base - 1;
    ends->size = 0;
    PQ_TRY(pq_buffer_append(ends, &before, sizeof before, err));
    index->end_count = 1;
    while (index->at < index->text.size && index->line_count < index->line_room) {
        PQ_TRY(pq_buffer_reserve(ends, sizeof before * 4 * INDEX_SLACK, err));
        index->ends = (uint32_t *)ends->data;
        index->end_room = ends->capacity / sizeof before - INDEX_SLACK;
        index_blocks(dialect, index);
        ends->size = index->end_count * sizeof before;
    }
    return PQ_OK;
}

pq_status pq_csv_split_lines(const pq_csv_dialect *dialect, pq_splitter *splitter, size_t most,
                             pq_error *err)
{
    pq_bytes text = splitter->text;
    csv_index index = {.text = {text.data + splitter->position, text.size - splitter->position},
                       .base = (uint32_t)splitter->position,
                       .state = {.may_open = 1},
                       .line_room = most};
    pq_arena_reset(&splitter->scratch);
    PQ_ARENA_ARRAY(splitter->rows, &splitter->scratch, most, err);
    PQ_ARENA_ARRAY(index.line_ends, &splitter->scratch, most + INDEX_SLACK, err);
    PQ_TRY(build_index(dialect, &splitter->parts, &index, err));

    splitter->count = PQ_MIN(index.line_count, most);
    uint32_t first = 1;
    uint32_t offset = index.base;
    for (size_t i = 0; i < splitter->count; i++) {
        uint32_t last = index.line_ends[i];
        uint32_t end = index.ends[last];
        uint32_t size = end - offset;
        while (size && text.data[offset + size - 1] == '\r') size--;
        splitter->rows[i] = (pq_text_row){offset, size, first, last + 1 - first, NULL};
        first = last + 1;
        offset = end + 1;
    }
    if (!splitter->count && offset < text.size) {
        const uint8_t *end = memchr(index.text.data, dialect->newline, index.text.size);
        uint32_t size = (uint32_t)(end ? (size_t)(end - index.text.data) : index.text.size);
        splitter->rows[splitter->count++] = (pq_text_row){
            offset, size, 1, 0,
            "a quote is opened and never closed; if quotes are just text, give --quote none"};
        offset += size + (end != NULL);
    }
    splitter->position = offset;
    return PQ_OK;
}
