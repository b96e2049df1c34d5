/* The way from a stream to a file: where row groups end, and what happens when something fails. */
#include <stdio.h>
#include <unistd.h>

#include "format/codec.h"
#include "support.h"
#include "write/file.h"
#include "write/pipeline.h"
#include "write/verify.h"

enum { ROWS = 20000, WORKERS = 4, WORDS = 50, PART_ROWS = 7000, NEVER = ROWS };
enum { ID, WORD, PART, COLUMNS };

/* Row n is (n, a word or NULL, n / PART_ROWS), in tasks, batches and forms that the seed picks. */
typedef struct {
    pq_stream base;
    fixture random;
    size_t next_row, failing_row;
    pq_field fields[COLUMNS];
    pq_type schema;
    char text[WORDS][WORDS];
    pq_string words[WORDS + PQ_PADDING];
    struct {
        fixture random;
        size_t row, end;
        int64_t ids[PQ_BATCH_ROWS + PQ_PADDING], parts[PQ_BATCH_ROWS + PQ_PADDING];
        uint32_t codes[PQ_BATCH_ROWS + PQ_PADDING];
        pq_string flat[PQ_BATCH_ROWS + PQ_PADDING];
        uint64_t validity[PQ_BATCH_ROWS / 64 + PQ_PADDING];
        pq_vector columns[COLUMNS];
    } tasks[WORKERS];
} numbers;

static pq_status claim_numbers(pq_stream *stream, int worker, bool *found, pq_error *err)
{
    (void)err;
    numbers *self = (numbers *)stream;
    size_t rows = random_below(&self->random, 2) ? random_below(&self->random, 6000) : 0;
    *found = self->next_row < ROWS;
    self->tasks[worker].random.seed = random_bits(&self->random);
    self->tasks[worker].row = self->next_row;
    self->tasks[worker].end = self->next_row = PQ_MIN(self->next_row + rows, (size_t)ROWS);
    return PQ_OK;
}

static pq_status next_numbers(pq_stream *stream, int worker, pq_batch *batch, pq_error *err)
{
    numbers *self = (numbers *)stream;
    __typeof__(&self->tasks[0]) task = &self->tasks[worker];
    size_t count = 1 + random_below(&task->random, 1500);
    count = PQ_MIN(count, task->end - task->row);
    for (size_t i = 0; i < count; i++, task->row++) {
        if (task->row >= self->failing_row) return PQ_FAIL(err, PQ_BAD_DATA, "row %zu", task->row);
        task->ids[i] = (int64_t)task->row;
        task->parts[i] = (int64_t)task->row / PART_ROWS;
        task->codes[i] = (uint32_t)(task->row * task->row % WORDS);
        task->flat[i] = self->words[task->codes[i]];
        pq_bits_fill(task->validity, i, 1, task->row % 7);
    }
    bool is_coded = random_below(&task->random, 4);
    task->columns[ID] = (pq_vector){self->fields[ID].type, .values = task->ids};
    task->columns[PART] = (pq_vector){self->fields[PART].type, .values = task->parts};
    task->columns[WORD] = (pq_vector){.type = self->fields[WORD].type,
                                      .form = is_coded ? PQ_DICTIONARY : PQ_FLAT,
                                      .values = is_coded ? self->words : task->flat,
                                      .validity = task->validity,
                                      .codes = task->codes,
                                      .entry_count = WORDS,
                                      .dictionary_id = random_below(&task->random, 3)};
    *batch = (pq_batch){task->columns, count};
    return PQ_OK;
}

static numbers *new_numbers(fixture *f, pq_context *context)
{
    static const pq_stream_ops ops = {.claim = claim_numbers, .next = next_numbers};
    numbers *self = fixture_alloc(f, 1, sizeof *self);
    self->fields[ID] = (pq_field){"id", .type = pq_type_of(PQ_TYPE_INT64)};
    self->fields[WORD] = (pq_field){"word", .type = pq_type_of(PQ_TYPE_STRING), .nullable = true};
    self->fields[PART] = (pq_field){"part", .type = pq_type_of(PQ_TYPE_INT64)};
    self->schema = (pq_type){PQ_TYPE_STRUCT, .fields = self->fields, .field_count = COLUMNS};
    self->base = (pq_stream){&ops, context, &self->schema, .task_limit = SIZE_MAX};
    self->random.seed = random_bits(f);
    self->failing_row = NEVER;
    for (size_t i = 0; i < WORDS; i++)
        self->words[i] = pq_string_of(memset(self->text[i], 'a' + (int)i % 26, i), i);
    return self;
}

typedef struct {
    uint64_t group_rows, group_bytes;
    bool has_parts;
    size_t failing_group; /* From 1. */
    pq_file_writer *writer;
    size_t groups;
    int64_t first_ids[ROWS];
    uint32_t crc;
} job;

static pq_status add_to_checksum(void *user, pq_bytes bytes, pq_error *err)
{
    (void)err;
    job *self = user;
    self->crc = pq_crc32(self->crc, bytes);
    return PQ_OK;
}

static pq_status take_group(void *user, const pq_encoded_group *group, const pq_batch *first_row,
                            pq_error *err)
{
    job *self = user;
    self->first_ids[self->groups++] = (int64_t)pq_vector_get(&first_row->columns[ID], 0).integer;
    if (self->groups == self->failing_group) return PQ_FAIL(err, PQ_IO, "the disk is full");
    return pq_file_writer_add(self->writer, group, err);
}

static pq_status write_with(pq_write_plan *plan, pq_output *output, numbers *rows, job *self,
                            pq_error *err)
{
    PQ_TRY(pq_write_plan_init(plan, rows->base.context, &rows->schema, err));
    plan->row_group_rows = self->group_rows;
    plan->row_group_bytes = self->group_bytes;
    PQ_TRY(pq_write_plan_set_bloom(plan, ID, 0, 0, err));
    PQ_TRY(pq_file_writer_new(plan, output, &self->writer, err));
    pq_group_sink sink = {take_group, self, self->has_parts};
    PQ_TRY(pq_encode_stream(plan, &rows->base, &sink, err));
    return pq_file_writer_finish(self->writer, err);
}

/* To `output` or, without one, to the job's checksum. */
static pq_status write_numbers(fixture *f, numbers *rows, job *self, pq_output *output)
{
    pq_output *own = NULL;
    pq_write_plan plan;
    if (!output)
        ASSERT_OK(f,
                  pq_output_create_callback(f->context, "t", add_to_checksum, self, &own, &f->err));
    pq_status status = write_with(&plan, output ? output : own, rows, self, &f->err);
    pq_file_writer_free(self->writer);
    pq_write_plan_free(&plan);
    pq_output_close(own);
    return status;
}

static void test_groups_end_at_their_rows_and_parts(void **state)
{
    static const int64_t expected[] = {0, 3000, 6000, 7000, 10000, 13000, 14000, 17000};
    fixture *f = *state;
    for (int round = 0; round < 5; round++) {
        job self = {.group_rows = 3000, .has_parts = true};
        ASSERT_OK(f, write_numbers(f, new_numbers(f, f->context), &self, NULL));
        assert_int_equal(self.groups, PQ_COUNT_OF(expected));
        assert_memory_equal(self.first_ids, expected, sizeof expected);
    }
}

static void test_bytes_ignore_threads_batches_and_forms(void **state)
{
    fixture *f = *state;
    uint32_t first_crc = 0;
    for (int round = 0; round < 8; round++) {
        job self = {.group_bytes = 9000};
        f->context->threads = 1 + round % WORKERS;
        ASSERT_OK(f, write_numbers(f, new_numbers(f, f->context), &self, NULL));
        assert_in_range(self.groups, 3, 20);
        if (!round) first_crc = self.crc;
        assert_int_equal(self.crc, first_crc);
    }
}

static void test_the_first_failure_ends_all_workers(void **state)
{
    fixture *f = *state;
    for (size_t round = 1; round <= 10; round++) {
        char words[32];
        numbers *rows = new_numbers(f, f->context);
        rows->failing_row = random_below(f, ROWS);
        (void)snprintf(words, sizeof words, "row %zu", rows->failing_row);
        ASSERT_FAILS(f, write_numbers(f, rows, &(job){.group_rows = 500}, NULL), PQ_BAD_DATA,
                     words);

        job self = {.group_rows = 500, .failing_group = 4 * round};
        ASSERT_FAILS(f, write_numbers(f, new_numbers(f, f->context), &self, NULL), PQ_IO, "full");
        assert_int_equal(self.groups, self.failing_group);
    }
}

static void test_a_null_in_a_required_column_is_refused(void **state)
{
    fixture *f = *state;
    numbers *rows = new_numbers(f, f->context);
    rows->fields[WORD].nullable = false;
    ASSERT_FAILS(f, write_numbers(f, rows, &(job){0}, NULL), PQ_BAD_DATA, "'word' is declared NOT");
}

static void test_memory_may_run_out_anywhere(void **state)
{
    fixture *f = *state;
    pq_status status = PQ_NO_MEMORY;
    for (uint64_t limit = 100; status != PQ_OK; limit += limit / 8) {
        pq_context *context;
        pq_context_options options = {.threads = WORKERS, .memory_limit = limit};
        ASSERT_OK(f, pq_context_new(&options, &context, &f->err));
        status = write_numbers(f, new_numbers(f, context), &(job){0}, NULL);
        assert_true(status == PQ_OK || status == PQ_NO_MEMORY);
        assert_int_equal(context->memory_used, 0);
        pq_context_free(context);
    }
}

static void test_verifying_finds_other_values(void **state)
{
    fixture *f = *state;
    char directory[] = "/tmp/pqfmt-test-XXXXXX", path[64];
    REQUIRE(mkdtemp(directory), "no temporary directory");
    (void)snprintf(path, sizeof path, "%s/t.parquet", directory);
    pq_output *output;
    ASSERT_OK(f, pq_output_create(f->context, path, false, &output, &f->err));
    ASSERT_OK(f, write_numbers(f, new_numbers(f, f->context), &(job){.group_rows = 9000}, output));

    pq_file *file;
    pq_buffer digests = {.context = f->context};
    ASSERT_OK(f, pq_file_open_path(f->context, pq_output_draft(output), &file, &f->err));
    ASSERT_OK(f, pq_file_digests(file, &digests, &f->err));
    int64_t ids[ROWS - 18000];
    for (size_t i = 0; i < PQ_COUNT_OF(ids); i++) ids[i] = 18000 + (int64_t)i;
    pq_leaf_data last_ids = {&file->schema.leaves[ID], .entries = PQ_COUNT_OF(ids),
                             .value_count = PQ_COUNT_OF(ids), .values = ids};
    uint64_t *expected = (uint64_t *)digests.data + (size_t)2 * COLUMNS + ID;
    *expected = pq_leaf_digest(&last_ids);
    ASSERT_OK(f, pq_verify_output(output, &digests, &f->err));
    ids[0]++;
    ids[1]--;
    *expected = pq_leaf_digest(&last_ids);
    ASSERT_FAILS(f, pq_verify_output(output, &digests, &f->err), PQ_BAD_DATA,
                 "row group 2, column 'id'");

    pq_buffer_free(&digests);
    pq_file_close(file);
    pq_output_close(output);
    assert_int_equal(rmdir(directory), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {FIXTURE_TEST(test_groups_end_at_their_rows_and_parts),
                                       FIXTURE_TEST(test_bytes_ignore_threads_batches_and_forms),
                                       FIXTURE_TEST(test_the_first_failure_ends_all_workers),
                                       FIXTURE_TEST(test_a_null_in_a_required_column_is_refused),
                                       FIXTURE_TEST(test_memory_may_run_out_anywhere),
                                       FIXTURE_TEST(test_verifying_finds_other_values)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
