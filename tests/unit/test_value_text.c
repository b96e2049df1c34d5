/* Values as text, against libc. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <time.h>

#include "base/byte_masks.h"
#include "support.h"
#include "text/json_writer.h"
#include "text/plain_lanes.h"
#include "text/plain_values.h"
#include "vector/numeral.h"

enum { TRIALS = 20000 };

static const pq_type *type_named(fixture *f, const char *name)
{
    const pq_type *type;
    ASSERT_OK(f, pq_type_parse(name, &f->arena, &type, &f->err));
    return type;
}

static pq_value parsed(fixture *f, const pq_type *type, const char *text, pq_parse_result expected)
{
    pq_value value;
    uint8_t *room = fixture_alloc(f, (size_t)type->length, 1);
    REQUIRE(pq_value_parse(type, pq_bytes_of(text), room, &value) == expected, "'%s'", text);
    return value;
}

static void test_spellings(void **state)
{
    fixture *f = *state;
    /* What is given, and how it is printed; NULL if it is refused. */
    static const struct {
        const char *type, *text;
        pq_parse_result result;
        const char *printed;
    } cases[] = {
        {"boolean", " Yes ", PQ_PARSED, "true"},
        {"bigint", "-9223372036854775808", PQ_PARSED, "-9223372036854775808"},
        {"bigint", "9223372036854775808", PQ_PARSE_OUT_OF_RANGE, NULL},
        {"ubigint", "+018446744073709551615", PQ_PARSED, "18446744073709551615"},
        {"tinyint", "128", PQ_PARSE_OUT_OF_RANGE, NULL},
        {"int", "1.0", PQ_PARSE_INVALID, NULL},
        {"double", "1e15", PQ_PARSED, "1000000000000000.0"},
        {"double", "1e16", PQ_PARSED, "1e+16"},
        {"double", ".0001", PQ_PARSED, "0.0001"},
        {"double", "-0.000012", PQ_PARSED, "-1.2e-05"},
        {"double", "-0", PQ_PARSED, "-0.0"},
        {"double", "4.9e-324", PQ_PARSED, "5e-324"},
        {"double", "9007199254740993", PQ_PARSED, "9007199254740992.0"},
        {"double", "9007199254740993.000000000000000000001", PQ_PARSED, "9007199254740994.0"},
        {"double", "1e309", PQ_PARSE_OUT_OF_RANGE, NULL},
        {"double", "-inf", PQ_PARSED, "-Infinity"},
        {"float", "1.00000005960464478", PQ_PARSED, "1.0000001"},
        {"float16", "0.1", PQ_PARSED, "0.099975586"},
        {"decimal(5,2)", "-.5", PQ_PARSED, "-0.50"},
        {"decimal(5,2)", "1.005", PQ_PARSED_INEXACTLY, "1.01"},
        {"decimal(5,2)", "999.995", PQ_PARSE_OUT_OF_RANGE, NULL},
        {"decimal(5,2)", "12e-1", PQ_PARSED, "1.20"},
        {"decimal(5,2)", "0e999999999999999999", PQ_PARSED, "0.00"},
        {"decimal(38,30)", "-12345678.000000000000000000000000000009", PQ_PARSED,
         "-12345678.000000000000000000000000000009"},
        {"decimal(50,3)", "-1234567890123456789012345678901234567890123.5", PQ_PARSED,
         "-1234567890123456789012345678901234567890123.500"},
        {"decimal(50,3)", "-0.256", PQ_PARSED, "-0.256"},
        {"date", "2024-2-29", PQ_PARSED, "2024-02-29"},
        {"date", "1900-02-29", PQ_PARSE_INVALID, NULL},
        {"date", "2024-01-01 10:00", PQ_PARSED_INEXACTLY, "2024-01-01"},
        {"date", "-0044-03-15", PQ_PARSED, "-0044-03-15"},
        {"time(3)", "12:05 am", PQ_PARSED, "00:05:00"},
        {"timestamp", "2024-01-01T00:30:00.25+01:00", PQ_PARSED, "2023-12-31 23:30:00.25"},
        {"timestamp", "1969-12-31 23:59:59.9999999", PQ_PARSED_INEXACTLY,
         "1969-12-31 23:59:59.999999"},
        {"timestamp(9)", "2300-01-01", PQ_PARSE_OUT_OF_RANGE, NULL},
        {"timestamp96", "9999-12-31 23:59:59.000000001", PQ_PARSED,
         "9999-12-31 23:59:59.000000001"},
        {"uuid", "00112233445566778899AABBCCDDEEFF", PQ_PARSED,
         "00112233-4455-6677-8899-aabbccddeeff"},
        {"interval", "1 year -2 days 36:00:00.5", PQ_PARSED, "12 months -2 days 36:00:00.5"},
        {"binary", "a\\\xFF", PQ_PARSED, "a\\x5C\\xFF"},
    };
    pq_buffer text = {.context = f->context};
    for (size_t i = 0; i < PQ_COUNT_OF(cases); i++, text.size = 0) {
        const pq_type *type = type_named(f, cases[i].type);
        pq_value value = parsed(f, type, cases[i].text, cases[i].result);
        if (!cases[i].printed) continue;
        ASSERT_OK(f, pq_value_format(type, &value, &text, &f->err));
        assert_string_equal((const char *)text.data, cases[i].printed);
    }
    pq_buffer_free(&text);
}

static void check_shortest(fixture *f, double value, bool is_float)
{
    char ours[PQ_PUT_ROOM + 1];
    *(is_float ? pq_put_float(ours, (float)value) : pq_put_double(ours, value)) = 0;
    REQUIRE((is_float ? strtof(ours, NULL) : strtod(ours, NULL)) == value, "%s for %a", ours,
            value);
    const pq_type *type = pq_type_of(is_float ? PQ_TYPE_FLOAT : PQ_TYPE_DOUBLE);
    REQUIRE(parsed(f, type, ours, PQ_PARSED).real == value, "%s does not read back", ours);

    pq_scientific number = is_float ? pq_shortest_float((float)value) : pq_shortest_double(value);
    char shorter[48];
    int digits = snprintf(shorter, sizeof shorter, "%" PRIu64, number.digits);
    if (digits == 1) return;
    (void)snprintf(shorter, sizeof shorter, "%.*e", digits - 2, value);
    REQUIRE((is_float ? strtof(shorter, NULL) : strtod(shorter, NULL)) != value,
            "%s is shorter than %s", shorter, ours);
}

static void test_reals_print_shortest(void **state)
{
    fixture *f = *state;
    for (int power = -1074; power < 1024; power++) check_shortest(f, ldexp(1, power), false);
    for (int power = -149; power < 128; power++) check_shortest(f, ldexp(1, power), true);
    for (int i = 0; i < TRIALS; i++) {
        double wide;
        float narrow;
        pq_store64(&wide, random_bits(f));
        pq_store32(&narrow, (uint32_t)random_bits(f));
        if (isfinite(wide)) check_shortest(f, wide, false);
        if (isfinite(narrow)) check_shortest(f, narrow, true);
    }
}

static void test_reals_parse_nearest(void **state)
{
    fixture *f = *state;
    for (int i = 0; i < TRIALS; i++) {
        uint64_t digits = (random_bits(f) >> (1 + random_below(f, 20))) / 10 * 10 + 1;
        int exponent = (int)random_below(f, 570) - 290;
        char text[48], again[48], expected[48];
        int count = snprintf(expected, sizeof expected, "%" PRIu64, digits);
        (void)snprintf(text, sizeof text, "%" PRIu64 "e%d", digits, exponent);
        bool faithful;
        double value = pq_scientific_to_double((pq_scientific){digits, exponent}, &faithful);
        REQUIRE(value == strtod(text, NULL), "%s", text);

        (void)snprintf(again, sizeof again, "%.*e", count - 1, value);
        bool kept =
            again[0] == expected[0] && memcmp(again + 2, expected + 1, (size_t)count - 1) == 0;
        REQUIRE(faithful == kept, "%s prints as %s", text, again);
    }
}

static void test_integers_and_timestamps(void **state)
{
    fixture *f = *state;
    char ours[PQ_PUT_ROOM + 1];
    char expected[PQ_PUT_ROOM + PQ_PADDING] = {0};
    const uint8_t *padded = (const uint8_t *)expected;
    const pq_type *type = type_named(f, "timestamp(3)");
    for (int i = 0; i < TRIALS; i++) {
        int64_t integer = (int64_t)random_bits(f) >> random_below(f, 64);
        int64_t read;
        size_t size = (size_t)snprintf(expected, sizeof expected, "%" PRId64, integer);
        *pq_put_int64(ours, integer) = 0;
        assert_string_equal(ours, expected);
        assert_true(pq_read_plain_integer(padded, size, &read) && read == integer);
        expected[random_below(f, size)] = "/: a.\xB0"[random_below(f, 6)];
        assert_false(pq_read_plain_integer(padded, size, &read));

        time_t seconds = (time_t)random_below(f, 283000000000) - 30000000000;
        struct tm parts;
        size = strftime(expected, sizeof expected, "%F %T", gmtime_r(&seconds, &parts));
        *pq_put_value(ours, type, &(pq_value){.integer = (pq_int128)seconds * 1000}) = 0;
        assert_string_equal(ours, expected);
        pq_moment moment;
        assert_true(pq_read_plain_timestamp(padded, size, &moment));
        assert_int_equal(moment.days * PQ_SECONDS_PER_DAY + moment.nanos / PQ_NANOS_PER_SECOND,
                         seconds);
        assert_int_equal(pq_weekday(moment.days), (parts.tm_wday + 6) % 7);
    }
}

/* Whatever the lanes read, the general parser reads alike; and they read all that is plain. */
static void check_lanes(fixture *f, pq_lane_kind kind, const pq_type *type, size_t most_bytes)
{
    enum { COUNT = 300 };
    pq_cell cells[COUNT];
    bool is_plain[COUNT];
    uint8_t *texts = fixture_alloc(f, COUNT + 2, 32);
    size_t longest = 1 + random_below(f, most_bytes);
    for (size_t i = 0; i < COUNT; i++) {
        char *text = (char *)texts + 32 * i;
        size_t size = 1 + random_below(f, longest);
        memset(text, '7', 32);
        if (kind == PQ_LANES_DATE) {
            size = (size_t)(pq_put_date(text, (int64_t)random_below(f, 3652425) - 719528) - text);
        } else {
            for (size_t j = 0; j < size; j++)
                text[j] = (char)('0' + (j ? random_below(f, 10) : 1 + i % 8));
            if (size > 1 && i % 3 == 0) memcpy(text, "-1", 2);
            if (size > 2 && kind == PQ_LANES_DOUBLE) text[2 + random_below(f, size - 2)] = '.';
        }
        is_plain[i] = i % 2 && memcmp(text + 4, "-02-29", 6) != 0;
        if (i % 2 == 0) text[random_below(f, size)] = "0039-./: \xB0"[random_below(f, 10)];
        cells[i] = (pq_cell){.data = (uint8_t *)text, .size = (uint32_t)size, .kind = PQ_CELL_BARE};
    }
    int64_t values[COUNT];
    uint8_t read[COUNT];
    pq_read_lanes(kind, '.', cells, COUNT, values, read);
    for (size_t i = 0; i < COUNT; i++) {
        pq_bytes text = pq_cell_bytes(&cells[i]);
        pq_value expected;
        pq_value found = pq_value_load(pq_type_storage(type), values, i);
        bool valid = pq_value_parse(type, text, NULL, &expected) == PQ_PARSED;
        bool is_code = kind != PQ_LANES_DATE && text.size > 1 && text.data[0] == '0' &&
                       pq_is_digit(text.data[1]);
        REQUIRE(read[i] ? valid && !is_code &&
                              !pq_value_compare(pq_type_storage(type), &found, &expected)
                        : !is_plain[i],
                "%s", pq_excerpt_of(text).text);
    }
}

static void test_lanes(void **state)
{
    for (int round = 0; round < 100; round++) {
        check_lanes(*state, PQ_LANES_INT64, pq_type_of(PQ_TYPE_INT64), 19);
        check_lanes(*state, PQ_LANES_DOUBLE, pq_type_of(PQ_TYPE_DOUBLE), 16);
        check_lanes(*state, PQ_LANES_DATE, pq_type_of(PQ_TYPE_DATE), 10);
    }
}

static void test_lane_masks(void **state)
{
    fixture *f = *state;
    for (int i = 0; i < 1000; i++) {
        uint64_t words[] = {random_bits(f), random_bits(f)};
        pq_lanes lanes = pq_lanes_load((const uint8_t *)words);
        unsigned expected = 0;
        for (int lane = 0; lane < 16; lane++) expected |= (unsigned)(lanes[lane] >> 7) << lane;
        assert_int_equal(pq_lanes_mask(lanes), expected);
        assert_int_equal(pq_lanes_mask_portable(lanes), expected);
    }
}

static void test_type_names(void **state)
{
    fixture *f = *state;
    const pq_type *type;
    pq_buffer text = {.context = f->context};
    ASSERT_OK(f, pq_schema_parse("id long not null, `a ``b` varchar(9), m Map<text, list<Struct<x: "
                                 "numeric( 9 , 2 ), y datetime(9)>>>",
                                 &f->arena, &type, &f->err));
    ASSERT_OK(f, pq_type_format(type, &text, &f->err));
    assert_string_equal((const char *)text.data,
                        "STRUCT<id: BIGINT, a `b: STRING, m: MAP<STRING, ARRAY<STRUCT<x: "
                        "DECIMAL(9,2), y: TIMESTAMP_NTZ(9)>>>>");
    assert_true(!type->fields[0].nullable && type->fields[1].nullable);
    pq_buffer_free(&text);
    ASSERT_FAILS(f, pq_type_parse("strng", &f->arena, &type, &f->err), PQ_USAGE, "mean 'STRING'");
    ASSERT_FAILS(f, pq_type_parse("decimal(3,4)", &f->arena, &type, &f->err), PQ_USAGE, "scale");
    ASSERT_FAILS(f, pq_type_parse("array<int", &f->arena, &type, &f->err), PQ_USAGE, "'>'");
}

static void test_json_writer(void **state)
{
    fixture *f = *state;
    pq_buffer text = {.context = f->context};
    pq_json_writer json = {.text = &text, .err = &f->err, .compact = true};
    pq_json_object(&json, NULL);
    pq_json_array(&json, "a\"");
    pq_json_double(&json, NULL, NAN);
    pq_json_object(&json, NULL);
    pq_json_end(&json);
    pq_json_end(&json);
    pq_json_string(&json, "b", "plain text, é\x01\n\\\xFF.");
    pq_json_end(&json);
    ASSERT_OK(f, json.status);
    assert_string_equal((const char *)text.data,
                        "{\"a\\\"\":[\"NaN\",{}],\"b\":\"plain text, é\\u0001\\n\\\\\uFFFD.\"}\n");
    pq_buffer_free(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(test_spellings),           FIXTURE_TEST(test_reals_print_shortest),
        FIXTURE_TEST(test_reals_parse_nearest), FIXTURE_TEST(test_integers_and_timestamps),
        FIXTURE_TEST(test_lane_masks),          FIXTURE_TEST(test_type_names),
        FIXTURE_TEST(test_json_writer),         FIXTURE_TEST(test_lanes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
