/* The encoders, against bit-by-bit references and the specification's examples. */
#include "format/bit_pack.h"
#include "format/encode.h"
#include "support.h"

static uint64_t packed_number(const uint8_t *packed, unsigned width, size_t index)
{
    uint64_t number = 0;
    for (size_t bit = 0, at = index * width; bit < width; bit++, at++)
        number |= (uint64_t)(packed[at / 8] >> at % 8 & 1) << bit;
    return number;
}

static uint64_t random_of_width(fixture *f, unsigned width)
{
    return width ? random_bits(f) >> (64 - width) : 0;
}

static void test_bit_packing_at_every_width(void **state)
{
    enum { COUNT = 72 };
    fixture *f = *state;
    for (unsigned width = 0; width <= 64; width++) {
        uint64_t wide[COUNT];
        uint32_t narrow[COUNT];
        uint8_t packed[8 * COUNT + 32];
        for (size_t i = 0; i < COUNT; i++)
            narrow[i] = (uint32_t)(wide[i] = random_of_width(f, width));
        for (int is_wide = width > 32; is_wide < 2; is_wide++) {
            memset(packed, 0xFF, sizeof packed);
            uint8_t *end = is_wide ? pq_bit_pack64(wide, COUNT, width, packed)
                                   : pq_bit_pack32(narrow, COUNT, width, packed);
            assert_int_equal(end - packed, COUNT / 8 * width);
            for (size_t i = 0; i < COUNT; i++)
                assert_int_equal(packed_number(packed, width, i), wide[i]);
        }
    }
}

static uint64_t take_varint(pq_bytes *bytes)
{
    uint64_t number;
    REQUIRE(pq_varint_take(bytes, &number), "cut short");
    return number;
}

static void assert_hybrid_holds(pq_bytes runs, unsigned width, const uint32_t *codes, size_t count)
{
    for (size_t done = 0; done < count;) {
        uint64_t header = take_varint(&runs), is_packed = header & 1;
        size_t length = (header >> 1) * (is_packed ? 8 : 1);
        assert_in_range(length, 1, count - done + 7 * is_packed);
        for (size_t i = 0; i < length && done < count; i++)
            assert_int_equal(packed_number(runs.data, width, i * is_packed), codes[done++]);
        pq_bytes_skip(&runs, is_packed ? length / 8 * width : (width + 7) / 8);
    }
    assert_int_equal(runs.size, 0);
}

static void test_codes_in_runs_of_every_length(void **state)
{
    fixture *f = *state;
    for (unsigned round = 0; round < 640; round++) {
        size_t count = random_below(f, 500), stickiness = 1 + random_below(f, 60);
        uint32_t codes[500], code = 0;
        for (size_t i = 0; i < count; i++)
            codes[i] = code =
                random_below(f, stickiness) ? code : (uint32_t)random_of_width(f, 1 + round % 32);
        pq_buffer out = {.context = f->context};
        ASSERT_OK(f, pq_encode_codes(codes, count, &out, &f->err));
        assert_true(out.size <= out.capacity);
        assert_hybrid_holds((pq_bytes){out.data + 1, out.size - 1}, out.data[0], codes, count);
        pq_buffer_free(&out);
    }
}

/* `mask` has the bits of the physical type. */
static void assert_deltas_hold(pq_bytes bytes, const uint64_t *values, size_t count, uint64_t mask)
{
    size_t block = take_varint(&bytes), miniblocks = take_varint(&bytes);
    REQUIRE(block % 128 == 0 && miniblocks && block / miniblocks % 32 == 0, "wrong block sizes");
    assert_int_equal(take_varint(&bytes), count);
    uint64_t value = (uint64_t)pq_zigzag_decode(take_varint(&bytes));
    if (count) assert_int_equal(value & mask, values[0]);
    for (size_t done = 1; done < count;) {
        uint64_t least = (uint64_t)pq_zigzag_decode(take_varint(&bytes));
        const uint8_t *widths = bytes.data;
        pq_bytes_skip(&bytes, miniblocks);
        for (size_t m = 0; m < miniblocks && done < count; m++) {
            assert_true(widths[m] <= pq_bit_width(mask));
            for (size_t i = 0; i < block / miniblocks && done < count; i++) {
                value += least + packed_number(bytes.data, widths[m], i);
                assert_int_equal(value & mask, values[done++]);
            }
            pq_bytes_skip(&bytes, block / miniblocks / 8 * widths[m]);
        }
    }
    assert_int_equal(bytes.size, 0);
}

static void test_deltas_of_every_width_wrap(void **state)
{
    static const size_t counts[] = {0, 1, 2, 65, 257, 258, 700};
    fixture *f = *state;
    pq_buffer out = {.context = f->context};
    for (unsigned width = 0; width <= 64; width++) {
        for (size_t size = 4; size <= 8; size += 4) {
            size_t count = counts[random_below(f, PQ_COUNT_OF(counts))];
            uint64_t wide[700], mask = size == 4 ? UINT32_MAX : UINT64_MAX, value = random_bits(f);
            uint32_t narrow[700];
            for (size_t i = 0; i < count; i++)
                narrow[i] = (uint32_t)(wide[i] = (value += random_of_width(f, width) - 3) & mask);
            out.size = 0;
            ASSERT_OK(
                f, pq_encode_delta(size == 4 ? (void *)narrow : wide, size, count, &out, &f->err));
            assert_deltas_hold(pq_buffer_bytes(&out), wide, count, mask);
        }
    }
    pq_buffer_free(&out);
}

int main(void)
{
    const struct CMUnitTest tests[] = {FIXTURE_TEST(test_bit_packing_at_every_width),
                                       FIXTURE_TEST(test_codes_in_runs_of_every_length),
                                       FIXTURE_TEST(test_deltas_of_every_width_wrap)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
