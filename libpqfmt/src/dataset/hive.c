#include "dataset/hive.h"

#include <glib.h>

#include "base/limits.h"
#include "vector/value_text.h"

/* Moves past the next key=value directory. False if only the file's name is left. */
static bool next_partition(const char **rest, pq_bytes *key, pq_bytes *value)
{
    for (const char *end; (end = strchr(*rest, '/'));) {
        const char *start = *rest, *equals = memchr(start, '=', (size_t)(end - start));
        *rest = end + 1;
        if (!equals || equals == start) continue;
        *key = (pq_bytes){(const uint8_t *)start, (size_t)(equals - start)};
        *value = (pq_bytes){(const uint8_t *)equals + 1, (size_t)(end - equals - 1)};
        return true;
    }
    return false;
}

/* Text that is not validly escaped was not escaped at all, so it stands for itself. */
static pq_status unescape(pq_bytes text, pq_arena *arena, pq_bytes *plain, pq_error *err)
{
    GBytes *decoded = g_uri_unescape_bytes((const char *)text.data, (gssize)text.size, NULL, NULL);
    if (decoded) text.data = g_bytes_get_data(decoded, &text.size);
    pq_status status = pq_arena_copy(arena, text, plain, err);
    g_bytes_unref(decoded);
    return status;
}

static pq_status find_column(pq_listing *listing, pq_bytes key, pq_arena *arena, size_t *column,
                             pq_error *err)
{
    pq_arena_mark mark = pq_arena_save(arena);
    PQ_TRY(unescape(key, arena, &key, err));
    const char *name = (const char *)key.data;
    for (*column = 0; *column < listing->partition_count; ++*column) {
        if (!pq_names_match(listing->partitions[*column].name, name)) continue;
        pq_arena_restore(arena, mark);
        return PQ_OK;
    }
    if (listing->partition_count == PQ_MAX_PARTITION_COLUMNS)
        return PQ_FAIL(err, PQ_LIMIT, "the directories name over %d partition columns, the limit",
                       PQ_MAX_PARTITION_COLUMNS);
    listing->partitions[listing->partition_count++] = (pq_field){.name = name, .nullable = true};
    return PQ_OK;
}

/* Adds the path's columns to the listing and, unless `texts` is NULL, sets their texts. */
static pq_status read_path(pq_listing *listing, pq_hive_path path, pq_bytes *texts, pq_arena *arena,
                           pq_error *err)
{
    const char *rest = path.path + path.root_length;
    for (pq_bytes key, value; next_partition(&rest, &key, &value);) {
        size_t column;
        PQ_TRY(find_column(listing, key, arena, &column, err));
        if (!texts) continue;
        texts[column] = (pq_bytes){0};
        if (!pq_bytes_equal(value, pq_bytes_of(PQ_HIVE_NULL)))
            PQ_TRY(unescape(value, arena, &texts[column], err));
    }
    return PQ_OK;
}

/* Whether each text is a value of the type and, if `as_printed`, is how that value is printed. */
static bool all_parse(const pq_listing *listing, size_t column, const pq_type *type,
                      bool as_printed, uint8_t *room)
{
    for (size_t i = 0; i < listing->file_count; i++) {
        pq_bytes text = listing->files[i].partition_texts[column];
        pq_value value;
        char printed[PQ_PUT_ROOM];
        if (!text.data) continue;
        if (pq_value_parse(type, text, room, &value) != PQ_PARSED) return false;
        if (!as_printed) continue;
        size_t size = (size_t)(pq_put_value(printed, type, &value) - printed);
        if (!pq_bytes_equal(text, (pq_bytes){(const uint8_t *)printed, size})) return false;
    }
    return true;
}

pq_status pq_listing_retype(pq_listing *listing, size_t partition, const pq_type *type,
                            pq_arena *arena, pq_error *err)
{
    size_t length = (size_t)type->length;
    uint8_t *room;
    PQ_ARENA_ARRAY(room, arena, length * PQ_MAX(listing->file_count, 1), err);
    if (pq_type_is_nested(type) || !all_parse(listing, partition, type, false, room)) return PQ_OK;
    listing->partitions[partition].type = type;
    for (size_t i = 0; i < listing->file_count; i++) {
        pq_bytes text = listing->files[i].partition_texts[partition];
        pq_value *value = &listing->files[i].partition_values[partition];
        *value = (pq_value){.is_null = !text.data};
        if (text.data) (void)pq_value_parse(type, text, room + i * length, value);
    }
    return PQ_OK;
}

static const pq_type *infer_type(const pq_listing *listing, size_t column)
{
    static const pq_type_id candidates[] = {PQ_TYPE_INT32, PQ_TYPE_INT64, PQ_TYPE_DATE};
    bool has_value = false;
    for (size_t i = 0; i < listing->file_count; i++)
        has_value |= listing->files[i].partition_texts[column].data != NULL;
    for (size_t i = 0; has_value && i < PQ_COUNT_OF(candidates); i++)
        if (all_parse(listing, column, pq_type_of(candidates[i]), true, NULL))
            return pq_type_of(candidates[i]);
    return pq_type_of(PQ_TYPE_STRING);
}

pq_status pq_hive_parse(const pq_hive_path *paths, size_t count, pq_arena *arena,
                        pq_listing *listing, pq_error *err)
{
    *listing = (pq_listing){.file_count = count};
    PQ_ARENA_ARRAY(listing->files, arena, count, err);
    PQ_ARENA_ARRAY(listing->partitions, arena, PQ_MAX_PARTITION_COLUMNS, err);
    for (size_t i = 0; i < count; i++) PQ_TRY(read_path(listing, paths[i], NULL, arena, err));
    for (size_t i = 0; i < count; i++) {
        pq_bytes *texts;
        PQ_ARENA_NEW(texts, arena, listing->partition_count, err);
        listing->files[i] = (pq_listed_file){
            .path = paths[i].path, .size = paths[i].size, .partition_texts = texts};
        PQ_ARENA_NEW(listing->files[i].partition_values, arena, listing->partition_count, err);
        PQ_TRY(read_path(listing, paths[i], texts, arena, err));
    }
    for (size_t i = 0; i < listing->partition_count; i++)
        PQ_TRY(pq_listing_retype(listing, i, infer_type(listing, i), arena, err));
    return PQ_OK;
}
