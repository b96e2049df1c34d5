/* One page's values. The first four bytes choose the type, the encoding and which to read. */
#include "target.h"

#include <stdlib.h>
#include <string.h>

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
    {{.id = PQ_TYPE_DOUBLE}, PQ_PHYSICAL_DOUBLE, 8},
    {{.id = PQ_TYPE_STRING}, PQ_PHYSICAL_BYTE_ARRAY, 0},
    {{.id = PQ_TYPE_DECIMAL, .precision = 30}, PQ_PHYSICAL_BYTE_ARRAY, 0},
    {{.id = PQ_TYPE_DECIMAL, .precision = 9}, PQ_PHYSICAL_FIXED, 5},
    {{.id = PQ_TYPE_FLOAT16}, PQ_PHYSICAL_FIXED, 2},
    {{.id = PQ_TYPE_BINARY, .length = 20}, PQ_PHYSICAL_FIXED, 20},
};

static pq_status read_in_rounds(pq_value_decoder *decoder, const uint8_t *choices, pq_arena *arena,
                                pq_error *err)
{
    size_t count = 1 + (size_t)choices[2], step = 1 + (size_t)choices[3] % 4;
    uint32_t rows[MOST_PICKS];
    for (size_t i = 0; i < count; i++) rows[i] = (uint32_t)(i * step);
    void *values = pq_arena_alloc(arena, count, pq_type_width(decoder->leaf->type), err);
    if (!values) return err->code;
    for (int round = 0; round < ROUNDS; round++) {
        pq_selection picks = {step > 1 ? rows : NULL, count};
        PQ_TRY(pq_value_decoder_pick(decoder, picks, arena, values, err));
        PQ_TRY(pq_value_decoder_skip(decoder, choices[3] / 4, arena, err));
    }
    return PQ_OK;
}

pq_status fuzz_one(pq_bytes input, pq_arena *arena, pq_error *err)
{
    if (input.size < CHOICES) return PQ_OK;
    size_t kind = input.data[0] % (sizeof leaves / sizeof *leaves);
    pq_leaf leaf = {.type = &leaves[kind].type,
                    .physical = leaves[kind].physical,
                    .width = leaves[kind].width,
                    .name = "values"};
    /* Not from the arena, so that the sanitizer sees a read past the padding. */
    size_t size = input.size - CHOICES;
    uint8_t *page = calloc(1, size + PQ_PADDING);
    if (!page) abort();
    memcpy(page, input.data + CHOICES, size);

    pq_value_decoder decoder = pq_value_decoder_of(arena->context);
    pq_status status =
        pq_value_decoder_start(&decoder, &leaf, input.data[1] % 16, (pq_bytes){page, size}, err);
    if (status == PQ_OK) status = read_in_rounds(&decoder, input.data, arena, err);
    pq_value_decoder_free(&decoder);
    free(page);
    return status;
}
