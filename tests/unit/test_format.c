/* Bloom filters, codecs, physical values, and which statistics are trusted. */
#include <lz4frame.h>
#include <math.h>

#include "format/bloom.h"
#include "format/codec.h"
#include "format/physical.h"
#include "format/quirks.h"
#include "format/statistics.h"
#include "support.h"

#define BYTES(literal) ((pq_bytes){(const uint8_t *)(literal), sizeof(literal) - 1})

/* Bloom filters */

static uint64_t *hash_range(fixture *f, int64_t first, size_t count)
{
    int64_t *keys = fixture_alloc(f, count, sizeof *keys);
    uint64_t *hashes = fixture_alloc(f, count, sizeof *hashes);
    for (size_t i = 0; i < count; i++) keys[i] = first + (int64_t)i;
    pq_bloom_hash_fixed((const uint8_t *)keys, sizeof *keys, count, hashes);
    return hashes;
}

/* The most keys that `blocks` are chosen for, where the rate is at its worst. */
static size_t fullest_load(size_t blocks, double fpp)
{
    size_t keys = 0;
    for (size_t step = 1 << 20; step; step /= 2)
        if (pq_bloom_blocks_to_write(keys + step, fpp) <= blocks) keys += step;
    return keys;
}

static void bloom_filters_meet_their_rate(void **state)
{
    fixture *f = *state;
    enum { PROBES = 400000 };
    const uint64_t *absent = hash_range(f, -PROBES, PROBES);
    uint32_t *positions = fixture_alloc(f, PROBES, sizeof *positions);
    const double rates[] = {0.2, 0.01, 0.001};
    for (size_t rate = 0; rate < PQ_COUNT_OF(rates); rate++) {
        for (size_t blocks = 1; blocks <= 4096; blocks *= 8) {
            size_t keys = fullest_load(blocks, rates[rate]);
            const uint64_t *present = hash_range(f, (int64_t)random_below(f, 1 << 30), keys);
            pq_bloom bloom = {fixture_alloc(f, blocks, sizeof(pq_bloom_block)), blocks};
            pq_bloom_insert(&bloom, present, keys);
            assert_int_equal(pq_bloom_select(&bloom, present, keys, positions), keys);

            double passed = (double)pq_bloom_select(&bloom, absent, PROBES, positions);
            pq_bloom_load load = pq_bloom_measure(&bloom);
            assert_true(passed / PROBES <= 1.5 * rates[rate]);
            assert_true(fabs(passed - load.fpp * PROBES) <= 5 * sqrt(load.fpp * PROBES) + 1);
            if (blocks < 4096) continue;
            assert_true(passed / PROBES > 0.7 * rates[rate]);
            assert_true(fabs(load.distinct / (double)keys - 1) < 0.02);
        }
    }
}

static void bloom_filters_follow_the_specification(void **state)
{
    fixture *f = *state;
    /* BloomFilter.md's table: 10.5 bits a value give 1%, and 16.9 give 0.1%. */
    assert_in_range(pq_bloom_blocks_needed(256000, 0.01), 10400, 10600);
    assert_in_range(pq_bloom_blocks_needed(256000, 0.001), 16800, 17000);
    assert_int_equal(pq_bloom_hash(BYTES("")), UINT64_C(0xEF46DB3751D8E999));

    /* With a key of 1, each word gets the bit that its salt's top five bits give. */
    const unsigned bits[] = {0x47 >> 3, 0x44 >> 3, 0x88 >> 3, 0xa2 >> 3,
                             0x70 >> 3, 0x2d >> 3, 0x9e >> 3, 0x5c >> 3};
    pq_bloom bloom = {fixture_alloc(f, 3, sizeof(pq_bloom_block)), 3};
    uint64_t hash = UINT64_C(0x8000000000000001);
    pq_bloom_insert(&bloom, &hash, 1);
    for (size_t i = 0; i < 8; i++) assert_int_equal(bloom.blocks[1].words[i], 1U << bits[i]);
    assert_true(pq_bloom_has(&bloom, hash));
    assert_false(pq_bloom_has(&bloom, hash + 1));
}

/* Codecs */

static pq_bytes sample_text(fixture *f, size_t size)
{
    uint8_t *data = fixture_alloc(f, size, 1);
    for (size_t i = 0; i < size; i++) data[i] = (uint8_t)('a' + random_below(f, 3));
    return (pq_bytes){data, size};
}

static void assert_expands_to(fixture *f, pq_codecs *codecs, pq_codec codec, pq_buffer *stored,
                              pq_bytes text)
{
    uint8_t *out = fixture_alloc(f, text.size + 1, 1);
    pq_bytes input = pq_buffer_bytes(stored);
    ASSERT_OK(f, pq_decompress(codecs, codec, input, out, text.size, &f->err));
    assert_true(pq_bytes_equal(text, (pq_bytes){out, text.size}));
    ASSERT_FAILS(f, pq_decompress(codecs, codec, input, out, text.size + 1, &f->err), PQ_BAD_DATA,
                 "damaged");
    input.size /= 2;
    if (text.size)
        ASSERT_FAILS(f, pq_decompress(codecs, codec, input, out, text.size, &f->err), PQ_BAD_DATA,
                     "damaged");
    stored->size = 0;
}

static void codecs_give_back_exactly_their_input(void **state)
{
    fixture *f = *state;
    const pq_codec all[] = {PQ_CODEC_NONE,   PQ_CODEC_SNAPPY, PQ_CODEC_GZIP,
                            PQ_CODEC_BROTLI, PQ_CODEC_ZSTD,   PQ_CODEC_LZ4_RAW};
    pq_bytes texts[] = {
        {0}, sample_text(f, 1), sample_text(f, 20000), {fixture_alloc(f, 1 << 20, 1), 1 << 20}};
    pq_codecs codecs = {0};
    pq_buffer stored = {.context = f->context};
    for (size_t codec = 0; codec < PQ_COUNT_OF(all); codec++) {
        for (size_t i = 0; i < PQ_COUNT_OF(texts); i++) {
            ASSERT_OK(f, pq_compress(&codecs, all[codec], 0, texts[i], &stored, &f->err));
            assert_expands_to(f, &codecs, all[codec], &stored, texts[i]);
        }
    }
    ASSERT_FAILS(f, pq_decompress_check(PQ_CODEC_LZO, texts[1], 1, &f->err), PQ_UNSUPPORTED, "LZO");
    ASSERT_FAILS(f, pq_decompress_check(PQ_CODEC_ZSTD, texts[1], 1 << 30, &f->err), PQ_BAD_DATA,
                 "damaged");
    assert_int_equal(pq_crc32(pq_crc32(pq_crc32(0, BYTES("1234")), texts[0]), BYTES("56789")),
                     0xCBF43926);
    pq_buffer_free(&stored);
    pq_codecs_free(&codecs);
}

static void append_big_endian(fixture *f, pq_buffer *out, size_t number)
{
    uint32_t swapped = __builtin_bswap32((uint32_t)number);
    ASSERT_OK(f, pq_buffer_append(out, &swapped, sizeof swapped, &f->err));
}

static void reads_older_framings(void **state)
{
    fixture *f = *state;
    pq_bytes text = sample_text(f, 3000);
    pq_codecs codecs = {0};
    pq_buffer stored = {.context = f->context};
    for (size_t at = 0; at < text.size; at += 1000)
        ASSERT_OK(f, pq_compress(&codecs, PQ_CODEC_GZIP, 0, (pq_bytes){text.data + at, 1000},
                                 &stored, &f->err));
    assert_expands_to(f, &codecs, PQ_CODEC_GZIP, &stored, text);

    /* Hadoop: a run of two blocks, then a run of one. */
    for (size_t at = 0; at < text.size; at += 1000) {
        if (at != 1000) append_big_endian(f, &stored, at ? 1000 : 2000);
        append_big_endian(f, &stored, 0);
        size_t start = stored.size;
        ASSERT_OK(f, pq_compress(&codecs, PQ_CODEC_LZ4_RAW, 0, (pq_bytes){text.data + at, 1000},
                                 &stored, &f->err));
        pq_store32(stored.data + start - 4, __builtin_bswap32((uint32_t)(stored.size - start)));
    }
    assert_expands_to(f, &codecs, PQ_CODEC_LZ4, &stored, text);
    ASSERT_OK(f, pq_compress(&codecs, PQ_CODEC_LZ4_RAW, 0, text, &stored, &f->err));
    assert_expands_to(f, &codecs, PQ_CODEC_LZ4, &stored, text);
    ASSERT_OK(f, pq_buffer_reserve(&stored, LZ4F_compressFrameBound(text.size, NULL), &f->err));
    stored.size = LZ4F_compressFrame(stored.data, stored.capacity, text.data, text.size, NULL);
    assert_expands_to(f, &codecs, PQ_CODEC_LZ4, &stored, text);
    pq_buffer_free(&stored);
    pq_codecs_free(&codecs);
}

/* Physical values */

static void halves_convert_exactly(void **state)
{
    (void)state;
    for (uint32_t half = 0; half <= UINT16_MAX; half++) {
        float real = pq_half_to_float((uint16_t)half);
        assert_int_equal(pq_half_from_float(real), half);
        if (half >= 0x7C00) continue;
        int exponent = (int)half >> 10;
        float fraction = (float)(half & 0x3FF);
        assert_true(real ==
                    (exponent ? ldexpf(1024 + fraction, exponent - 25) : ldexpf(fraction, -24)));
        float tie = real + ldexpf(1, PQ_MAX(exponent, 1) - 26);
        assert_int_equal(pq_half_from_float(tie), half + half % 2);
        assert_int_equal(pq_half_from_float(nextafterf(tie, 0)), half);
        assert_int_equal(pq_half_from_float(nextafterf(tie, INFINITY)), half + 1);
    }
}

static void decimals_convert_at_every_width(void **state)
{
    fixture *f = *state;
    for (size_t width = 1; width <= 20; width++) {
        pq_type type = {.id = PQ_TYPE_DECIMAL, .precision = width <= 4 ? 9 : width <= 8 ? 18 : 38};
        pq_leaf leaf = {.type = &type, .physical = PQ_PHYSICAL_FIXED, .width = width};
        uint8_t *plain = fixture_alloc(f, 2, width);
        uint8_t *again = fixture_alloc(f, 2, width);
        pq_int128 values[2];
        memset(plain, 0xFF, width);
        plain[width - 1] = 0xFE;
        plain[2 * width - 1] = 0x7F;
        ASSERT_OK(f, pq_physical_to_storage(&leaf, plain, 2, values, &f->err));
        assert_true(pq_value_load(pq_type_storage(&type), values, 0).integer == -2);
        assert_true(pq_value_load(pq_type_storage(&type), values, 1).integer == 127);
        pq_physical_from_storage(&leaf, values, 2, again);
        assert_memory_equal(plain, again, 2 * width);

        type.precision = 9;
        plain[0] = 0x80;
        assert_int_equal(pq_physical_to_storage(&leaf, plain, 2, values, &f->err),
                         width <= 4 ? PQ_OK : PQ_BAD_DATA);
    }
}

static void literals_are_never_wrapped(void **state)
{
    (void)state;
    const pq_leaf uint32 = {pq_type_of(PQ_TYPE_UINT32), PQ_PHYSICAL_INT32, .width = 4};
    const pq_leaf single = {pq_type_of(PQ_TYPE_FLOAT), PQ_PHYSICAL_FLOAT, .width = 4};
    uint8_t room[PQ_PLAIN_ROOM];
    pq_bytes plain;
    const struct {
        const pq_leaf *leaf;
        pq_plain_result result;
        pq_value value;
    } cases[] = {{&uint32, PQ_PLAIN_IMPOSSIBLE, {.integer = -1}},
                 {&uint32, PQ_PLAIN_IMPOSSIBLE, {.integer = INT64_C(1) << 32}},
                 {&single, PQ_PLAIN_IMPOSSIBLE, {.real = 0.1}},
                 {&single, PQ_PLAIN_AMBIGUOUS, {.real = NAN}},
                 {&single, PQ_PLAIN_MADE, {.real = 0.5}},
                 {&uint32, PQ_PLAIN_MADE, {.integer = UINT32_MAX}}};
    for (size_t i = 0; i < PQ_COUNT_OF(cases); i++)
        assert_int_equal(pq_plain_from_value(cases[i].leaf, &cases[i].value, room, &plain),
                         cases[i].result);
    assert_true(pq_bytes_equal(plain, BYTES("\xFF\xFF\xFF\xFF")));
}

/* Statistics */

static pq_bounds bounds_of(const char *writer, pq_type_id type, pq_column_order order,
                           pq_statistics statistics)
{
    pq_file file = {.quirks = pq_quirks_of(pq_bytes_of(writer))};
    pq_leaf leaf = {.type = pq_type_of(type), .max_definition = 1, .order = order};
    leaf.physical = type == PQ_TYPE_STRING  ? PQ_PHYSICAL_BYTE_ARRAY
                    : type == PQ_TYPE_FLOAT ? PQ_PHYSICAL_FLOAT
                                            : PQ_PHYSICAL_INT32;
    leaf.width = type == PQ_TYPE_STRING ? 0 : 4;
    pq_chunk chunk = {.file = &file, .leaf = &leaf, .rows = 10};
    chunk.column.meta_data = (pq_column_metadata){.num_values = 10, .statistics = statistics};
    return pq_chunk_bounds(&chunk);
}

static void trusts_only_meaningful_bounds(void **state)
{
    (void)state;
    const pq_bytes low = BYTES("\1\0\0\0");
    const pq_bytes high = BYTES("\7\0\0\0");
    const pq_statistics current = {.min_value = low, .max_value = high};
    const pq_statistics old = {.min = low, .max = high};
    const struct {
        const char *writer;
        pq_type_id type;
        pq_column_order order;
        pq_statistics statistics;
        bool is_trusted;
    } cases[] = {
        {"", PQ_TYPE_INT32, PQ_ORDER_TYPE, current, true},
        {"", PQ_TYPE_INT32, PQ_ORDER_NONE, current, false},
        {"", PQ_TYPE_INT32, (pq_column_order)9, current, false},
        {"", PQ_TYPE_INT32, PQ_ORDER_IEEE_754, current, false},
        {"", PQ_TYPE_FLOAT, PQ_ORDER_IEEE_754, current, true},
        {"", PQ_TYPE_INT32, PQ_ORDER_NONE, old, true},
        {"", PQ_TYPE_UINT32, PQ_ORDER_TYPE, old, false},
        {"", PQ_TYPE_STRING, PQ_ORDER_TYPE, old, false},
        {"", PQ_TYPE_INT32, PQ_ORDER_TYPE, {.min_value = high, .max_value = low}, false},
        {"",
         PQ_TYPE_FLOAT,
         PQ_ORDER_TYPE,
         {.min_value = low, .max_value = BYTES("\0\0\xC0\x7F")},
         false},
        {"Polars", PQ_TYPE_INT32, PQ_ORDER_TYPE, current, true},
        {"Polars", PQ_TYPE_UINT32, PQ_ORDER_TYPE, current, false},
        {"Polars", PQ_TYPE_FLOAT, PQ_ORDER_TYPE, current, false},
        {"parquet-mr version 1.7.0 (build 1)", PQ_TYPE_STRING, PQ_ORDER_TYPE, current, false},
        {"parquet-mr version 1.10.1 (build 1)", PQ_TYPE_STRING, PQ_ORDER_TYPE, current, true},
    };
    for (size_t i = 0; i < PQ_COUNT_OF(cases); i++) {
        pq_bounds bounds =
            bounds_of(cases[i].writer, cases[i].type, cases[i].order, cases[i].statistics);
        REQUIRE(bounds.has_min == cases[i].is_trusted && bounds.has_max == cases[i].is_trusted &&
                    !bounds.doubt == cases[i].is_trusted,
                "case %zu", i);
        assert_true(bounds.may_have_null && bounds.may_have_value && !bounds.min_is_exact);
        assert_int_equal(bounds.may_have_nan, cases[i].type == PQ_TYPE_FLOAT);
    }
}

static void trusts_only_possible_counts(void **state)
{
    (void)state;
    pq_statistics all_null = {.has_null_count = true, .null_count = 10};
    assert_false(bounds_of("", PQ_TYPE_INT32, PQ_ORDER_TYPE, all_null).may_have_value);
    assert_true(bounds_of("Polars", PQ_TYPE_INT32, PQ_ORDER_TYPE, all_null).may_have_value);
    all_null.min_value = BYTES("\1\0\0\0");
    assert_true(bounds_of("", PQ_TYPE_INT32, PQ_ORDER_TYPE, all_null).may_have_value);
    pq_statistics clean = {.has_null_count = true, .has_nan_count = true};
    pq_bounds bounds = bounds_of("Polars", PQ_TYPE_FLOAT, PQ_ORDER_TYPE, clean);
    assert_false(bounds.may_have_null || bounds.may_have_nan);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(bloom_filters_meet_their_rate),
        FIXTURE_TEST(bloom_filters_follow_the_specification),
        FIXTURE_TEST(codecs_give_back_exactly_their_input),
        FIXTURE_TEST(reads_older_framings),
        FIXTURE_TEST(halves_convert_exactly),
        FIXTURE_TEST(decimals_convert_at_every_width),
        FIXTURE_TEST(literals_are_never_wrapped),
        FIXTURE_TEST(trusts_only_meaningful_bounds),
        FIXTURE_TEST(trusts_only_possible_counts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
