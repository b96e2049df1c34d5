/* What SQL tests cannot reach by chance: keys that share a hash, and memory that runs out. */
#include "support.h"

#include <inttypes.h>
#include <stdio.h>

#include "exec/hashing/keys.h"
#include "pqfmt/query.h"
#include "vector/hash.h"
#include "vector/table.h"

static int64_t value_with_hash(uint64_t hash)
{
    const uint64_t factor = UINT64_C(0x9E3779B97F4A7C15);
    uint64_t inverse = factor;
    for (int i = 0; i < 5; i++) inverse *= 2 - factor * inverse;
    uint64_t value = (hash ^ hash >> 32) * inverse;
    value = (value ^ value >> 32) * inverse;
    value ^= value >> 32;
    assert_int_equal(pq_hash_int64((int64_t)value), hash);
    return (int64_t)value;
}

/* Runs a query of one BIGINT column, and sums it. */
static pq_status run(pq_context *context, const char *sql, int64_t *sum, pq_error *err)
{
    pq_session *session = NULL;
    pq_query *query = NULL;
    pq_stream *rows = NULL;
    pq_table table = {0};
    const char *profile;
    pq_status status = pq_session_new(context, NULL, &session, err);
    if (status == PQ_OK) status = pq_query_prepare(session, sql, NULL, &query, err);
    pq_session_free(session);
    if (status == PQ_OK) status = pq_query_rows(query, &rows, err);
    if (status == PQ_OK) status = pq_table_init(&table, context, rows->schema, err);
    if (status == PQ_OK) status = pq_table_collect(&table, rows, UINT64_MAX, err);
    if (status == PQ_OK) status = pq_query_profile(query, &profile, err);
    pq_query_free(query);
    *sum = 0;
    for (size_t i = 0; status == PQ_OK && i < table.count; i++)
        *sum += ((const int64_t *)table.columns[0].values.data)[i];
    pq_table_free(&table);
    pq_stream_close(rows);
    return status;
}

static int64_t answer(fixture *f, const char *table, const char *select)
{
    const char *sql;
    int64_t sum;
    ASSERT_OK(f, pq_arena_printf(&f->arena, &sql, &f->err, "WITH t AS (%s) %s", table, select));
    ASSERT_OK(f, run(f->context, sql, &sum, &f->err));
    return sum;
}

static void pairs_that_share_a_hash_stay_apart(void **state)
{
    fixture *f = *state;
    const int64_t far = INT64_C(1) << 40;
    uint64_t hash = pq_hash_combine(pq_hash_int64(far), pq_hash_int64(2));
    int64_t twin = value_with_hash(hash - pq_hash_combine(pq_hash_int64(3), 0));
    char table[160];
    (void)snprintf(table, sizeof table,
                   "SELECT * FROM VALUES (%" PRId64 ", 2), (3, %" PRId64 "), (3, %" PRId64
                   ") v(a, b)",
                   far, twin, twin);
    assert_int_equal(answer(f, table, "SELECT count(*) * count(*) FROM t GROUP BY a, b"), 1 + 4);
    assert_int_equal(answer(f, table, "SELECT count(*) FROM t x JOIN t y USING (a, b)"), 1 + 4);
    assert_int_equal(answer(f, table, "SELECT count(*) OVER (PARTITION BY a, b) FROM t"), 1 + 4);
}

static void null_stays_apart_from_the_number_with_its_hash(void **state)
{
    fixture *f = *state;
    pq_vector null;
    uint64_t hash;
    ASSERT_OK(f, pq_vector_constant(pq_type_of(PQ_TYPE_INT64), &(pq_value){.is_null = true}, 1,
                                    &f->arena, &null, &f->err));
    pq_keys_hash(&null, 1, 1, &hash);
    char table[160];
    (void)snprintf(table, sizeof table,
                   "SELECT * FROM VALUES (%" PRId64 "), (NULL), (NULL), (0) v(a)",
                   value_with_hash(hash));
    assert_int_equal(answer(f, table, "SELECT count(*) * count(*) FROM t GROUP BY a"), 1 + 4 + 1);
    assert_int_equal(answer(f, table, "SELECT count(*) FROM t x JOIN t y ON x.a <=> y.a"),
                     1 + 4 + 1);
    assert_int_equal(answer(f, table, "SELECT count(*) FROM t x JOIN t y ON x.a = y.a"), 2);
}

static void any_memory_limit_gives_the_answer_or_a_clean_error(void **state)
{
    fixture *f = *state;
    static const struct {
        const char *sql;
        int64_t sum;
    } cases[] = {
        {"SELECT count(DISTINCT id % 7) + length(max(concat('a long value ', id % 10))) "
         "FROM range(20000) GROUP BY ROLLUP (id DIV 7000)",
         4 * (7 + 14)},
        {"SELECT count(*) FROM range(9000) a FULL JOIN range(9000) b ON a.id * 300 = b.id * 200",
         15000},
        {"SELECT lag(1L, 1, 0L) OVER (PARTITION BY id % 2 ORDER BY id) FROM range(20000)", 19998},
    };
    for (size_t i = 0; i < PQ_COUNT_OF(cases); i++) {
        size_t answers = 0;
        for (uint64_t limit = 4096; limit < 32 << 20; limit += limit / 5) {
            pq_context *context;
            int64_t sum;
            ASSERT_OK(f, pq_context_new(&(pq_context_options){.threads = 2, .memory_limit = limit},
                                        &context, &f->err));
            pq_status status = run(context, cases[i].sql, &sum, &f->err);
            REQUIRE(status == PQ_OK || status == PQ_NO_MEMORY, "%s", f->err.message);
            if (status == PQ_OK) assert_int_equal(sum, cases[i].sum);
            answers += status == PQ_OK;
            assert_int_equal(context->memory_used, 0);
            pq_context_free(context);
        }
        assert_true(answers > 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(pairs_that_share_a_hash_stay_apart),
        FIXTURE_TEST(null_stays_apart_from_the_number_with_its_hash),
        FIXTURE_TEST(any_memory_limit_gives_the_answer_or_a_clean_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
