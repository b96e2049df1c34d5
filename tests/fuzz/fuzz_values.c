/* One page's values, levels or dictionary codes. The first four bytes choose the type, the encoding
 * and which to read. */
#include "target.h"

#include <stdlib.h>
#include <string.h>

#include "format/level_decoder.h"
#include "format/value_decoder.h"

enum { CHOICES = 4, MOST_PICKS = 256, ROUNDS = 40 };

static const struct {
    pq_type type;
    pq_physical physical;
    size_t width;
} leaves[] = {
    {{.id = PQ_TYPE_BOOLEAN}, PQ_PHYSICAL_BOOLEAN, 0},
    {{.id = PQ_TYPE_INT32}, PQ_PHYSICAL_INT32, 4},
    {{.id = PQ_TYPE_UINT32}, PQ_PHYSICAL_INT32, 4},
    {{.id = PQ_TYPE_INT64}, PQ_PHYSICAL_INT64, 8},
    {{.id = PQ_TYPE_TIMESTAMP96, .unit = PQ_NANOS}, PQ_PHYSICAL_INT96, 12},
    {{.id = PQ_TYPE_INT8}, PQ_PHYSICAL_INT32, 4},
    {{.id = PQ_TYPE_UINT64}, PQ_PHYSICAL_INT64, 8},
    {{.id = PQ_TYPE_FLOAT}, PQ_PHYSICAL_FLOAT, 4},
    {{.id = PQ_TYPE_DOUBLE}, PQ_PHYSICAL_DOUBLE, 8},
    {{.id = PQ_TYPE_STRING}, PQ_PHYSICAL_BYTE_ARRAY, 0},
    {{.id = PQ_TYPE_DECIMAL, .precision = 30}, PQ_PHYSICAL_BYTE_ARRAY, 0},
    {{.id = PQ_TYPE_DECIMAL, .precision = 9}, PQ_PHYSICAL_FIXED, 5},
    {{.id = PQ_TYPE_FLOAT16}, PQ_PHYSICAL_FIXED, 2},
    {{.id = PQ_TYPE_BINARY, .length = 20}, PQ_PHYSICAL_FIXED, 20},
};

typedef struct {
    uint8_t kind, encoding;
    pq_selection picks;
    size_t skipped; /* After each round of picks. */
} choices;

static pq_status pick_values(pq_value_decoder *decoder, choices chosen, pq_arena *arena,
                             pq_error *err)
{
    uint8_t *values;
    PQ_ARENA_ARRAY(values, arena, chosen.picks.count * pq_type_width(decoder->leaf->type), err);
    for (int round = 0; round < ROUNDS; round++) {
        PQ_TRY(pq_value_decoder_pick(decoder, chosen.picks, arena, values, err));
        PQ_TRY(pq_value_decoder_skip(decoder, chosen.skipped, arena, err));
    }
    return PQ_OK;
}

static pq_status read_values(pq_bytes page, choices chosen, pq_arena *arena, pq_error *err)
{
    size_t kind = chosen.kind % PQ_COUNT_OF(leaves);
    pq_leaf leaf = {.type = &leaves[kind].type,
                    .physical = leaves[kind].physical,
                    .width = leaves[kind].width,
                    .name = "values"};
    pq_value_decoder decoder = pq_value_decoder_of(arena->context);
    pq_status status = pq_value_decoder_start(&decoder, &leaf, chosen.encoding, page, err);
    if (status == PQ_OK) status = pick_values(&decoder, chosen, arena, err);
    pq_value_decoder_free(&decoder);
    return status;
}

static pq_status read_codes(pq_bytes page, choices chosen, pq_arena *arena, pq_error *err)
{
    pq_hybrid_decoder decoder = {.rest = page, .width = chosen.kind % 33};
    uint32_t *codes;
    PQ_ARENA_ARRAY(codes, arena, chosen.picks.count, err);
    for (int round = 0; round < ROUNDS; round++) {
        PQ_TRY(pq_hybrid_pick(&decoder, chosen.picks, codes, err));
        PQ_TRY(pq_hybrid_skip(&decoder, chosen.skipped, err));
    }
    return PQ_OK;
}

static pq_status read_levels(pq_bytes page, choices chosen, pq_arena *arena, pq_error *err)
{
    pq_level_decoder decoder;
    size_t count = chosen.picks.count, set;
    int encoding = chosen.skipped % 2 ? PQ_ENCODING_BIT_PACKED : PQ_ENCODING_RLE;
    uint8_t *levels;
    uint64_t *bits;
    PQ_ARENA_ARRAY(levels, arena, count, err);
    PQ_ARENA_ARRAY(bits, arena, pq_bit_words(count), err);
    PQ_TRY(pq_levels_start_v1(&decoder, chosen.kind, encoding, 2 * count, &page, err));
    PQ_TRY(pq_levels_read(&decoder, count, levels, err));
    return pq_levels_read_bits(&decoder, count, bits, &set, err);
}

pq_status fuzz_one(pq_bytes input, pq_arena *arena, pq_error *err)
{
    if (input.size < CHOICES) return PQ_OK;
    size_t count = 1 + (size_t)input.data[2], step = 1 + (size_t)input.data[3] % 4;
    uint32_t rows[MOST_PICKS];
    for (size_t i = 0; i < count; i++) rows[i] = (uint32_t)(i * step * step);
    choices chosen = {
        input.data[0], input.data[1] % 16, {step > 1 ? rows : NULL, count}, input.data[3] / 4};
    /* Not from the arena, so that the sanitizer sees a read past the padding. */
    size_t size = input.size - CHOICES;
    uint8_t *copy = calloc(1, size + PQ_PADDING);
    if (!copy) abort();
    pq_bytes page = {memcpy(copy, input.data + CHOICES, size), size};
    pq_status status =
        pq_encoding_is_dictionary(chosen.encoding)  ? read_codes(page, chosen, arena, err)
        : chosen.encoding == PQ_ENCODING_BIT_PACKED ? read_levels(page, chosen, arena, err)
                                                    : read_values(page, chosen, arena, err);
    free(copy);
    return status;
}
