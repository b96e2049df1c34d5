/* pq_input_list_files. */
#include "dataset/dataset_state.h"
#include "dataset/input.h"

static pq_status list_file(const pq_listing *listing, const pq_listed_file *file, pq_arena *arena,
                           pq_listed_function *listed, void *user, pq_error *err)
{
    size_t count = listing->partition_count;
    const char **keys, **values;
    PQ_ARENA_ARRAY(keys, arena, count, err);
    PQ_ARENA_ARRAY(values, arena, count, err);
    for (size_t i = 0; i < count; i++) {
        pq_bytes text = file->partition_texts[i];
        if (text.data && memchr(text.data, 0, text.size))
            return PQ_FAIL(err, PQ_UNSUPPORTED, "%s: a partition's value holds a NUL", file->path);
        if (text.data) PQ_TRY(pq_arena_copy(arena, text, &text, err));
        keys[i] = listing->partitions[i].name;
        values[i] = (const char *)text.data;
    }
    return listed(user, file->path, file->size, keys, values, count, err);
}

pq_status pq_input_list_files(const pq_input *input, pq_listed_function *listed, void *user,
                              pq_error *err)
{
    const pq_dataset *dataset = pq_input_dataset(input);
    if (!dataset) return PQ_FAIL(err, PQ_USAGE, "%s: is not Parquet", pq_input_location(input));
    const pq_listing *listing = pq_dataset_listing(dataset);
    pq_arena arena = {.context = dataset->pool.context};
    pq_status status = PQ_OK;
    for (size_t i = 0; status == PQ_OK && i < listing->file_count; i++) {
        status = list_file(listing, &listing->files[i], &arena, listed, user, err);
        pq_arena_reset(&arena);
    }
    pq_arena_free(&arena);
    return status;
}
