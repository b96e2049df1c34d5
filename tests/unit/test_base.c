/* Memory, bits, masks, tasks and sources, against plain loops. */
#include "support.h"

#include <glib.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

#include "base/source.h"
#include "base/tasks.h"
#include "vector/mask.h"

static void memory_past_the_limit_is_refused(void **state)
{
    fixture *f = *state;
    f->context->memory_limit = 1 << 20;
    void *block = pq_alloc(f->context, 600, 1000, &f->err);
    assert_non_null(block);
    assert_null(pq_alloc(f->context, 600, 1000, &f->err));
    assert_non_null(strstr(f->err.message, "--memory-limit"));
    pq_free(block);
    assert_null(pq_alloc(f->context, SIZE_MAX / 2, 4, &f->err));
    assert_null(pq_arena_alloc(&f->arena, SIZE_MAX / 2, 4, &f->err));
}

static void blocks_never_overlap(void **state)
{
    enum { BLOCKS = 40, STEPS = 1500 };
    fixture *f = *state;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    uint8_t *blocks[BLOCKS] = {0};
    size_t sizes[BLOCKS] = {0};
    for (int step = 0; step < STEPS + BLOCKS; step++) {
        int i = step < STEPS ? g_rand_int_range(random, 0, BLOCKS) : step - STEPS;
        if (blocks[i]) {
            assert_int_equal(blocks[i][0], i + 1);
            assert_true(memcmp(blocks[i], blocks[i] + 1, sizes[i] - 1) == 0);
            pq_free(g_steal_pointer(&blocks[i]));
        }
        if (step >= STEPS) continue;
        sizes[i] = (size_t)g_rand_int_range(random, 1, 2 << g_rand_int_range(random, 0, 23));
        blocks[i] = pq_alloc(f->context, sizes[i], 1, &f->err);
        assert_non_null(blocks[i]);
        memset(blocks[i], i + 1, sizes[i] += PQ_PADDING);
    }
}

/* The temporary file counts on this: it gives extents back into room that it reserved before. */
static void a_buffer_that_cannot_grow_keeps_its_room(void **state)
{
    fixture *f = *state;
    pq_buffer buffer = {.context = f->context};
    f->context->memory_limit = 1 << 20;
    ASSERT_OK(f, pq_buffer_reserve(&buffer, 1000, &f->err));
    assert_int_equal(pq_buffer_reserve(&buffer, 2 << 20, &f->err), PQ_NO_MEMORY);
    assert_true(buffer.data && buffer.capacity >= 1000);
    pq_buffer_free(&buffer);
}

static void only_a_few_contexts_hold_a_region(void **state)
{
    enum { CONTEXTS = 100 };
    fixture *f = *state;
    pq_context *contexts[CONTEXTS];
    for (int round = 0; round < 2; round++) {
        size_t regions = 0;
        for (size_t i = 0; i < CONTEXTS; i++) {
            ASSERT_OK(f, pq_context_new(NULL, &contexts[i], &f->err));
            regions += contexts[i]->region.taken != NULL;
        }
        assert_in_range(regions, f->context->region.taken != NULL, CONTEXTS / 10);
        for (size_t i = 0; i < CONTEXTS; i++) pq_context_free(contexts[i]);
    }
}

static void an_arena_that_is_reset_stops_growing(void **state)
{
    fixture *f = *state;
    uint64_t used = 0;
    for (int round = 0; round < 10; round++) {
        pq_arena_reset(&f->arena);
        for (size_t size = 1; size < 100000; size *= 3) fixture_alloc(f, size, 1);
        if (round == 1) used = f->context->memory_used;
    }
    assert_int_equal(f->context->memory_used, used);
}

static void runs_of_bits_are_copied_filled_and_counted(void **state)
{
    fixture *f = *state;
    enum { WORDS = 8, BITS = 64 * WORDS };
    for (int round = 0; round < 2000; round++) {
        uint64_t from[WORDS], before[WORDS], copied[WORDS], filled[WORDS];
        for (size_t i = 0; i < WORDS; i++) {
            from[i] = random_bits(f);
            before[i] = copied[i] = filled[i] = random_bits(f);
        }
        size_t count = random_below(f, BITS / 2), to = random_below(f, BITS / 2);
        size_t first = random_below(f, BITS / 2), set = 0;
        pq_bits_copy(copied, to, from, first, count);
        pq_bits_fill(filled, to, count, round % 2);
        for (size_t i = 0; i < BITS; i++) {
            bool inside = i >= to && i < to + count, old = pq_bit_get(before, i);
            assert_int_equal(pq_bit_get(copied, i),
                             inside ? pq_bit_get(from, first + i - to) : old);
            assert_int_equal(pq_bit_get(filled, i), inside ? round % 2 : old);
            set += inside && old;
        }
        assert_int_equal(pq_bits_count(before, to, count), set);
    }
}

static void masks_become_rows_and_bits(void **state)
{
    fixture *f = *state;
    enum { MOST = 320 };
    for (size_t count = 0; count < MOST; count++) {
        uint8_t mask[MOST], back[MOST], ones[MOST];
        uint32_t rows[MOST];
        uint64_t bits[MOST / 64], share = random_below(f, 11);
        for (size_t i = 0; i < count; i++) mask[i] = random_below(f, 10) < share;
        size_t found = pq_mask_to_rows(mask, count, rows), next = 0;
        pq_mask_to_bits(mask, count, bits);
        pq_mask_from_bits(bits, count, back);
        memset(ones, 1, count);
        pq_mask_set_nulls(bits, count, false, ones);
        for (size_t i = 0; i < count; i++) {
            if (mask[i]) assert_int_equal(rows[next++], i);
            assert_int_equal(pq_bit_get(bits, i), mask[i]);
            assert_int_equal(back[i], mask[i]);
            assert_int_equal(ones[i], mask[i]);
        }
        assert_int_equal(found, next);
    }
}

typedef struct {
    size_t order[200], count;
} turns;

static pq_status take_turn_or_fail(void *self, const pq_task *task, pq_error *err)
{
    turns *log = self;
    if (task->number >= 150) return PQ_FAIL(err, PQ_BAD_DATA, "task %zu", task->number);
    if (pq_task_await_turn(task)) log->order[log->count++] = task->number;
    return PQ_OK;
}

static void tasks_take_turns_and_the_first_failure_is_reported(void **state)
{
    fixture *f = *state;
    turns log = {0};
    ASSERT_FAILS(f, pq_parallel(f->context, 200, take_turn_or_fail, &log, &f->err), PQ_BAD_DATA,
                 "task 150");
    assert_int_equal(log.count, 150);
    for (size_t i = 0; i < log.count; i++) assert_int_equal(log.order[i], i);
}

static pq_status log_bytes(void *self, uint8_t *bytes, size_t size, pq_error *err)
{
    (void)size;
    (void)err;
    turns *log = self;
    log->order[log->count++] = bytes[0];
    return PQ_OK;
}

typedef struct {
    turns log;
    atomic_size_t ended;
} slow_start;

/* The first task ends only after the others, so they must not wait for it. */
static pq_status hand_in_number(void *self, const pq_task *task, pq_error *err)
{
    slow_start *job = self;
    while (task->number == 0 && job->ended < 199) sched_yield();
    uint8_t number = (uint8_t)task->number;
    PQ_TRY(pq_task_hand_in(task, &number, 1, log_bytes, &job->log, err));
    job->ended++;
    return PQ_OK;
}

static void results_are_delivered_in_order_without_waiting(void **state)
{
    fixture *f = *state;
    slow_start job = {0};
    ASSERT_OK(f, pq_parallel(f->context, 200, hand_in_number, &job, &f->err));
    assert_int_equal(job.log.count, 200);
    for (size_t i = 0; i < job.log.count; i++) assert_int_equal(job.log.order[i], i);
}

static void a_file_that_shrinks_is_an_error(void **state)
{
    fixture *f = *state;
    char *path, bytes[8];
    int file = g_file_open_tmp(NULL, &path, NULL);
    assert_int_equal(ftruncate(file, 100), 0);
    pq_source *source;
    ASSERT_OK(f, pq_source_open_path(f->context, path, &source, &f->err));
    assert_int_equal(ftruncate(file, 50), 0);
    ASSERT_FAILS(f, pq_source_read(source, 48, 8, bytes, &f->err), PQ_IO, "shrank");
    ASSERT_FAILS(f, pq_source_read(source, UINT64_MAX, 8, bytes, &f->err), PQ_BAD_DATA, "outside");
    pq_source_release(source);
    close(file);
    assert_int_equal(remove(path), 0);
    g_free(path);
}

static void a_long_pipe_needs_little_memory(void **state)
{
    fixture *f = *state;
    enum { WORDS = 5 * PQ_EXTENT / 4 + 7 };
    FILE *file = tmpfile();
    for (uint32_t i = 0; i < WORDS; i++) (void)fwrite_unlocked(&i, sizeof i, 1, file);
    assert_int_equal(fseek(file, 0, SEEK_SET), 0);
    f->context->memory_limit = (uint64_t)4 * PQ_EXTENT;
    pq_source *source;
    ASSERT_OK(f, pq_source_open_pipe(f->context, "pipe", fileno(file), &source, &f->err));
    assert_int_equal(pq_source_size(source), 4 * WORDS);
    for (uint32_t first = PQ_EXTENT / 4 - 2; first < WORDS; first += PQ_EXTENT / 4) {
        uint32_t words[4];
        ASSERT_OK(f, pq_source_read(source, (uint64_t)4 * first, sizeof words, words, &f->err));
        for (uint32_t i = 0; i < 4; i++) assert_int_equal(words[i], first + i);
    }
    pq_source_release(source);
    assert_int_equal(fclose(file), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(memory_past_the_limit_is_refused),
        FIXTURE_TEST(blocks_never_overlap),
        FIXTURE_TEST(a_buffer_that_cannot_grow_keeps_its_room),
        FIXTURE_TEST(only_a_few_contexts_hold_a_region),
        FIXTURE_TEST(an_arena_that_is_reset_stops_growing),
        FIXTURE_TEST(runs_of_bits_are_copied_filled_and_counted),
        FIXTURE_TEST(masks_become_rows_and_bits),
        FIXTURE_TEST(tasks_take_turns_and_the_first_failure_is_reported),
        FIXTURE_TEST(results_are_delivered_in_order_without_waiting),
        FIXTURE_TEST(a_file_that_shrinks_is_an_error),
        FIXTURE_TEST(a_long_pipe_needs_little_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
