/* The decoders, against the specification's worked examples and a bit-by-bit reference. */
#include "support.h"

#include "format/bit_unpack.h"
#include "format/level_decoder.h"
#include "format/value_decoder.h"

/* A copy with the padding that decoders need. */
#define BYTES(f, ...) padded((f), (const uint8_t[]){__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__}))
static pq_bytes padded(fixture *f, const uint8_t *data, size_t size)
{
    return (pq_bytes){memcpy(fixture_alloc(f, size, 1), data, size), size};
}

static uint64_t number_at(const uint64_t *bits, unsigned width, size_t index)
{
    uint64_t number = 0;
    for (unsigned bit = 0; bit < width; bit++)
        number |= (uint64_t)pq_bit_get(bits, index * width + bit) << bit;
    return number;
}

static void every_width_unpacks_from_any_start(void **state)
{
    fixture *f = *state;
    enum { MOST = 100 };
    uint64_t *bits = fixture_alloc(f, MOST, sizeof *bits);
    for (size_t i = 0; i < MOST; i++) bits[i] = random_bits(f);
    for (unsigned width = 0; width <= 64; width++) {
        for (size_t first = 0; first < 17; first++) {
            size_t count = random_below(f, MOST - first);
            uint32_t narrow[MOST + 1];
            uint64_t wide[MOST];
            narrow[count] = 77;
            if (width <= 32) pq_unpack32((const uint8_t *)bits, width, first, count, narrow);
            if (width) pq_unpack64((const uint8_t *)bits, width, first, count, wide);
            for (size_t i = 0; i < count; i++) {
                if (width <= 32) assert_int_equal(narrow[i], number_at(bits, width, first + i));
                if (width) assert_int_equal(wide[i], number_at(bits, width, first + i));
            }
            assert_int_equal(narrow[count], 77);
        }
    }
}

static void running_sums_wrap_around(void **state)
{
    fixture *f = *state;
    enum { MOST = 300 };
    uint64_t *bits = fixture_alloc(f, MOST, sizeof *bits), sums[MOST];
    for (size_t i = 0; i < MOST; i++) bits[i] = random_bits(f);
    for (unsigned width = 0; width <= 64; width++) {
        for (size_t size = 4; size <= 8; size += 4) {
            size_t first = random_below(f, 9), count = random_below(f, MOST - first);
            pq_running_sum sum = {random_bits(f), random_bits(f), size};
            uint64_t total = sum.total;
            pq_unpack_sums((const uint8_t *)bits, width, first, count, &sum, sums);
            for (size_t i = 0; i < count; i++) {
                total += sum.step + number_at(bits, width, first + i);
                assert_memory_equal((uint8_t *)sums + i * size, &total, size);
            }
            assert_int_equal(sum.total, total);
        }
    }
}

static void hybrid_runs_are_read_picked_and_skipped(void **state)
{
    fixture *f = *state;
    /* 0 to 7 packed, a hundred 5s, then 0 to 7 again. */
    pq_bytes runs = BYTES(f, 3, 0x88, 0xC6, 0xFA, 200, 1, 5, 3, 0x88, 0xC6, 0xFA);
    pq_hybrid_decoder decoder = {.rest = runs, .width = 3};
    uint32_t numbers[10];
    ASSERT_OK(f, pq_hybrid_read(&decoder, 10, numbers, &f->err));
    assert_memory_equal(numbers, ((uint32_t[]){0, 1, 2, 3, 4, 5, 6, 7, 5, 5}), sizeof numbers);

    decoder = (pq_hybrid_decoder){.rest = runs, .width = 3};
    ASSERT_OK(f, pq_hybrid_skip(&decoder, 2, &f->err));
    pq_selection picks = {(uint32_t[]){1, 50, 112}, 3};
    ASSERT_OK(f, pq_hybrid_pick(&decoder, picks, numbers, &f->err));
    assert_memory_equal(numbers, ((uint32_t[]){3, 5, 6}), 3 * sizeof *numbers);
    ASSERT_FAILS(f, pq_hybrid_read(&decoder, 2, numbers, &f->err), PQ_BAD_DATA, "end before");

    decoder = (pq_hybrid_decoder){.rest = BYTES(f, 2, 8), .width = 3};
    ASSERT_FAILS(f, pq_hybrid_read(&decoder, 1, numbers, &f->err), PQ_BAD_DATA, "3 bits");
}

static void old_levels_start_at_the_most_significant_bit(void **state)
{
    fixture *f = *state;
    pq_bytes page = BYTES(f, 0x05, 0x39, 0x77, 0xAA), body = page;
    pq_level_decoder levels;
    uint8_t read[8];
    ASSERT_OK(f, pq_levels_start_v1(&levels, 7, PQ_ENCODING_BIT_PACKED, 8, &body, &f->err));
    ASSERT_OK(f, pq_levels_read(&levels, 8, read, &f->err));
    assert_memory_equal(read, ((uint8_t[]){0, 1, 2, 3, 4, 5, 6, 7}), sizeof read);
    assert_int_equal(body.size, 1);

    ASSERT_OK(f, pq_levels_start_v1(&levels, 6, PQ_ENCODING_BIT_PACKED, 8, &page, &f->err));
    ASSERT_FAILS(f, pq_levels_read(&levels, 8, read, &f->err), PQ_BAD_DATA, "at most 6");
}

static pq_status decode(fixture *f, pq_type_id type, int32_t encoding, pq_bytes bytes, size_t count,
                        void *values)
{
    pq_leaf leaf = {.type = pq_type_of(type), .physical = PQ_PHYSICAL_BYTE_ARRAY};
    if (type == PQ_TYPE_INT32) leaf = (pq_leaf){leaf.type, PQ_PHYSICAL_INT32, .width = 4};
    pq_value_decoder decoder = pq_value_decoder_of(f->context);
    pq_status status = pq_value_decoder_start(&decoder, &leaf, encoding, bytes, &f->err);
    if (status == PQ_OK)
        status = pq_value_decoder_pick(&decoder, (pq_selection){.count = count}, &f->arena, values,
                                       &f->err);
    pq_value_decoder_free(&decoder);
    return status;
}

static void integers_decode_as_the_specification_shows(void **state)
{
    fixture *f = *state;
    uint32_t numbers[9];
    pq_bytes deltas = BYTES(f, 8, 1, 8, 14, 3, 2, 0xC0, 0x3F);
    ASSERT_OK(f, decode(f, PQ_TYPE_INT32, PQ_ENCODING_DELTA_BINARY_PACKED, deltas, 8, numbers));
    assert_memory_equal(numbers, ((uint32_t[]){7, 5, 3, 1, 2, 3, 4, 5}), 8 * sizeof *numbers);
    ASSERT_FAILS(f, decode(f, PQ_TYPE_INT32, PQ_ENCODING_DELTA_BINARY_PACKED, deltas, 9, numbers),
                 PQ_BAD_DATA, "cut short");

    pq_bytes split = BYTES(f, 0xAA, 0, 0xA3, 0xBB, 0x11, 0xB4, 0xCC, 0x22, 0xC5, 0xDD, 0x33, 0xD6);
    ASSERT_OK(f, decode(f, PQ_TYPE_INT32, PQ_ENCODING_BYTE_STREAM_SPLIT, split, 3, numbers));
    assert_memory_equal(numbers, ((uint32_t[]){0xDDCCBBAA, 0x33221100, 0xD6C5B4A3}), 12);
    ASSERT_FAILS(f, decode(f, PQ_TYPE_INT32, PQ_ENCODING_ALP, split, 1, numbers), PQ_UNSUPPORTED,
                 "ALP");
    ASSERT_FAILS(f, decode(f, PQ_TYPE_INT32, PQ_ENCODING_RLE, split, 1, numbers), PQ_BAD_DATA,
                 "INT32 values cannot");
}

static void strings_decode_as_the_specification_shows(void **state)
{
    fixture *f = *state;
    static const char *const words[] = {"axis", "axle", "babble", "babyhood"};
    /* The shared sizes 0, 2, 0, 3 and the suffixes' sizes 4, 2, 6, 5, at three bits a delta. */
    static const uint8_t page[] = "\x08\x01\x04\x00\x03\x03\x44\x01\x00"
                                  "\x08\x01\x04\x08\x03\x03\x70\x00\x00"
                                  "axislebabbleyhood";
    pq_string strings[4];
    ASSERT_OK(f, decode(f, PQ_TYPE_STRING, PQ_ENCODING_DELTA_BYTE_ARRAY,
                        padded(f, page, sizeof page - 1), 4, strings));
    for (size_t i = 0; i < 4; i++)
        assert_true(pq_bytes_equal(pq_string_bytes(&strings[i]), pq_bytes_of(words[i])));
    for (size_t size = 0; size < sizeof page - 1; size++)
        assert_int_equal(decode(f, PQ_TYPE_STRING, PQ_ENCODING_DELTA_BYTE_ARRAY,
                                padded(f, page, size), 4, strings),
                         PQ_BAD_DATA);
    ASSERT_FAILS(
        f,
        decode(f, PQ_TYPE_STRING, PQ_ENCODING_PLAIN, BYTES(f, 255, 255, 255, 255, 1), 1, strings),
        PQ_BAD_DATA, "past the end");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(every_width_unpacks_from_any_start),
        FIXTURE_TEST(running_sums_wrap_around),
        FIXTURE_TEST(hybrid_runs_are_read_picked_and_skipped),
        FIXTURE_TEST(old_levels_start_at_the_most_significant_bit),
        FIXTURE_TEST(integers_decode_as_the_specification_shows),
        FIXTURE_TEST(strings_decode_as_the_specification_shows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
