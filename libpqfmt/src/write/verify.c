#include "write/verify.h"

#include "vector/hash.h"
#include "write/read_back.h"

enum { HASHES_AT_ONCE = 512 };

/* A sum over numbered items, so it does not matter in what pieces they come. */
typedef struct {
    uint64_t sum, entries, values;
} digest;

/* Floats are hashed by their bits, to tell the zeros apart. Halves are widened in memory. */
static pq_storage hashed_as(const pq_type *type)
{
    if (type->id == PQ_TYPE_FLOAT) return PQ_STORAGE_INT32;
    return type->id == PQ_TYPE_DOUBLE ? PQ_STORAGE_INT64 : pq_type_storage(type);
}

static void add_data(digest *so_far, const pq_leaf_data *data)
{
    for (size_t i = 0; i < data->entries; i++) {
        uint64_t definition =
            data->definitions ? data->definitions[i] : (uint64_t)data->leaf->max_definition;
        uint64_t repetition = data->repetitions ? data->repetitions[i] : 0;
        so_far->sum +=
            pq_hash_int64((int64_t)(++so_far->entries << 16 | repetition << 8 | definition));
    }
    size_t width = pq_type_width(data->leaf->type);
    for (size_t done = 0; done < data->value_count; done += HASHES_AT_ONCE) {
        uint64_t hashes[HASHES_AT_ONCE];
        size_t count = PQ_MIN(data->value_count - done, (size_t)HASHES_AT_ONCE);
        pq_hash_values(hashed_as(data->leaf->type), (const uint8_t *)data->values + done * width,
                       count, hashes);
        for (size_t i = 0; i < count; i++)
            so_far->sum += pq_hash_int64((int64_t)(hashes[i] + ++so_far->values));
    }
}

uint64_t pq_leaf_digest(const pq_leaf_data *data)
{
    digest whole = {0};
    add_data(&whole, data);
    return whole.sum;
}

typedef struct {
    const pq_file *file;
    pq_chunk_reader *readers;
    uint64_t *digests;
} digesting;

static pq_status visit_data(void *self, const pq_leaf_data *data, pq_error *err)
{
    (void)err;
    add_data(self, data);
    return PQ_OK;
}

static pq_status digest_chunk(void *self, const pq_task *task, pq_error *err)
{
    const digesting *job = self;
    size_t leaves = job->file->schema.leaf_count;
    digest whole = {0};
    PQ_TRY(pq_read_back(&job->readers[task->worker], job->file, task->number / leaves,
                        task->number % leaves, visit_data, &whole, err));
    job->digests[task->number] = whole.sum;
    return PQ_OK;
}

pq_status pq_file_digests(const pq_file *file, pq_buffer *digests, pq_error *err)
{
    size_t count = file->metadata.row_groups.count * file->schema.leaf_count;
    PQ_TRY(pq_buffer_renew(digests, count * sizeof(uint64_t), err));
    digesting job = {.file = file, .digests = (uint64_t *)digests->data};
    PQ_NEW(job.readers, file->context, (size_t)file->context->threads, err);
    pq_status status = pq_parallel(file->context, count, digest_chunk, &job, err);
    for (int i = 0; i < file->context->threads; i++) pq_chunk_reader_free(&job.readers[i]);
    pq_free(job.readers);
    return status;
}

static pq_status compare(const pq_file *file, const pq_buffer *expected, pq_buffer *found,
                         pq_error *err)
{
    PQ_TRY(pq_file_digests(file, found, err));
    if (found->size != expected->size)
        return PQ_FAIL(err, PQ_BAD_DATA, "it has other row groups than were written");
    size_t leaves = file->schema.leaf_count;
    for (size_t i = 0; i < found->size / sizeof(uint64_t); i++)
        if (((const uint64_t *)found->data)[i] != ((const uint64_t *)expected->data)[i])
            return PQ_FAIL(err, PQ_BAD_DATA,
                           "row group %zu, column '%s' has other values than were written",
                           i / leaves, file->schema.leaves[i % leaves].name);
    return PQ_OK;
}

pq_status pq_verify_is_possible(const pq_output *output, pq_error *err)
{
    if (pq_output_draft(output)) return PQ_OK;
    return PQ_FAIL(err, PQ_USAGE, "%s: only a file can be read back; leave out --verify",
                   pq_output_name(output));
}

pq_status pq_verify_output(const pq_output *output, const pq_buffer *digests, pq_error *err)
{
    const char *name = pq_output_name(output), *draft = pq_output_draft(output);
    pq_file *file = NULL;
    pq_buffer found = {.context = digests->context};
    pq_status status = pq_file_open_path(digests->context, draft, &file, err);
    if (status == PQ_OK) status = compare(file, digests, &found, err);
    if (status == PQ_BAD_DATA)
        pq_error_prefix(err, "%s did not read back, so it is not kept", name);
    pq_buffer_free(&found);
    pq_file_close(file);
    return status;
}
