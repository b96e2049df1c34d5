/* What every unit test shares. */
#ifndef PQ_TESTS_SUPPORT_H
#define PQ_TESTS_SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "base/arena.h"
#include "base/context.h"

/* A test's state: `fixture *f = *state;`. */
typedef struct {
    pq_context *context;
    pq_arena arena;
    pq_error err;
    uint64_t seed;
} fixture;

/* cmocka's failures never return, but analysers cannot see that without the abort. */
#define REQUIRE(condition, ...)                                                                    \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fail_msg(__VA_ARGS__);                                                                 \
            abort();                                                                               \
        }                                                                                          \
    } while (0)

#define ASSERT_OK(f, call) REQUIRE((call) == PQ_OK, "%s: %s", #call, (f)->err.message)

#define ASSERT_FAILS(f, call, status, words)                                                       \
    do {                                                                                           \
        assert_int_equal((call), (status));                                                        \
        REQUIRE(strstr((f)->err.message, (words)), "'%s' lacks '%s'", (f)->err.message, (words));  \
    } while (0)

static inline int fixture_set_up(void **state)
{
    fixture *f = calloc(1, sizeof *f);
    *state = f;
    if (!f || pq_context_new(&(pq_context_options){.threads = 4}, &f->context, &f->err)) return -1;
    f->arena.context = f->context;
    return 0;
}

/* Fails a test that leaves memory allocated. */
static inline int fixture_tear_down(void **state)
{
    fixture *f = *state;
    pq_arena_free(&f->arena);
    uint64_t leaked = f->context->memory_used;
    pq_context_free(f->context);
    free(f);
    return leaked ? -1 : 0;
}

#define FIXTURE_TEST(test) cmocka_unit_test_setup_teardown(test, fixture_set_up, fixture_tear_down)

/* Zeroed, and freed with the fixture. */
static inline void *fixture_alloc(fixture *f, size_t count, size_t size)
{
    void *items = pq_arena_alloc_zeroed(&f->arena, count, size, &f->err);
    REQUIRE(items, "%s", f->err.message);
    return items;
}

/* The same sequence in every run. */
static inline uint64_t random_bits(fixture *f)
{
    uint64_t bits = f->seed += UINT64_C(0x9E3779B97F4A7C15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94D049BB133111EB);
    return bits ^ bits >> 31;
}

static inline uint64_t random_below(fixture *f, uint64_t bound)
{
    REQUIRE(bound, "no number is below 0");
    return random_bits(f) % bound;
}

#endif
