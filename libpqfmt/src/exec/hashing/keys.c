#include "exec/hashing/keys.h"

#include "base/cpu.h"
#include "exec/hashing/dense_keys.h"
#include "vector/hash.h"

static uint64_t hash_row(const pq_vector *vector, size_t row)
{
    if (pq_vector_is_null(vector, row)) return 1;
    pq_storage storage = pq_type_storage(vector->type);
    uint64_t hash = 2;
    if (storage == PQ_STORAGE_STRUCT) {
        for (size_t i = 0; i < vector->type->field_count; i++)
            hash = pq_hash_combine(hash, hash_row(&vector->children[i], row));
    } else if (storage == PQ_STORAGE_LIST) {
        pq_span span = ((const pq_span *)vector->values)[row];
        for (size_t i = 0; i < span.length; i++)
            hash = pq_hash_combine(hash, hash_row(vector->children, span.offset + i));
    } else {
        size_t offset = pq_vector_slot(vector, row) * pq_storage_width(storage);
        pq_hash_values(storage, (const uint8_t *)vector->values + offset, 1, &hash);
    }
    return pq_hash_int64((int64_t)hash);
}

void pq_keys_hash(const pq_vector *keys, size_t key_count, size_t count, uint64_t *hashes)
{
    if (!key_count) memset(hashes, 0, count * sizeof *hashes);
    for (size_t k = 0; k < key_count; k++) {
        if (!pq_type_is_nested(keys[k].type)) {
            pq_hash_vector(&keys[k], count, k > 0, hashes);
            continue;
        }
        for (size_t i = 0; i < count; i++)
            hashes[i] = pq_hash_combine(k ? hashes[i] : 0, hash_row(&keys[k], i));
    }
}

bool pq_keys_hash_is_exact(const pq_type *schema, size_t key_count)
{
    if (key_count != 1) return key_count == 0;
    const pq_type *type = schema->fields[0].type;
    return pq_type_is_small_integer(type) || pq_storage_is_real(pq_type_storage(type));
}

static bool rows_equal(const pq_vector *a, size_t a_row, const pq_vector *b, size_t b_row)
{
    bool a_null = pq_vector_is_null(a, a_row), b_null = pq_vector_is_null(b, b_row);
    if (a_null || b_null) return a_null == b_null;
    pq_storage storage = pq_type_storage(a->type);
    if (storage == PQ_STORAGE_STRUCT) {
        for (size_t i = 0; i < a->type->field_count; i++)
            if (!rows_equal(&a->children[i], a_row, &b->children[i], b_row)) return false;
        return true;
    }
    if (storage == PQ_STORAGE_LIST) {
        pq_span x = ((const pq_span *)a->values)[a_row], y = ((const pq_span *)b->values)[b_row];
        if (x.length != y.length) return false;
        for (size_t i = 0; i < x.length; i++)
            if (!rows_equal(a->children, x.offset + i, b->children, y.offset + i)) return false;
        return true;
    }
    pq_value x = pq_vector_get(a, a_row), y = pq_vector_get(b, b_row);
    return pq_value_compare(storage, &x, &y) == 0;
}

enum { BLOCK_ROWS = 128 };

/* Gathering a block first lets its cache misses overlap, and leaves a plain loop to compare. */
static void gather_block(const pq_vector *vector, const uint32_t *rows, size_t count, void *to)
{
    size_t width = pq_type_width(vector->type);
    uint32_t codes[BLOCK_ROWS];
    if (vector->form == PQ_CONSTANT) {
        pq_repeat(width, vector->values, count, to);
        return;
    }
    if (vector->form == PQ_DICTIONARY) {
        pq_gather(sizeof *codes, vector->codes, rows, count, codes);
        rows = codes;
    }
    pq_gather(width, vector->values, rows, count, to);
}

static void compare_strings(const pq_string *a, const pq_string *b, size_t count, uint8_t *equal)
{
    for (size_t i = 0; i < count; i++)
        if (b[i].size > PQ_STRING_INLINE) {
            __builtin_prefetch(b[i].data);
            __builtin_prefetch(b[i].data + b[i].size - 1);
        }
    for (size_t i = 0; i < count; i++) equal[i] = pq_string_equal(&a[i], &b[i]);
}

PQ_INLINE void compare_block_body(pq_storage storage, const void *a, const void *b, size_t count,
                                  uint8_t *restrict equal)
{
#define COMPARE_EACH(type, key)                                                                    \
    for (size_t i = 0; i < count; i++)                                                             \
        equal[i] = key(((const type *)a)[i]) == key(((const type *)b)[i]);                         \
    break
    switch (storage) {
    case PQ_STORAGE_BOOL: COMPARE_EACH(uint8_t, +);
    case PQ_STORAGE_INT32: COMPARE_EACH(int32_t, +);
    case PQ_STORAGE_INT64: COMPARE_EACH(int64_t, +);
    case PQ_STORAGE_INT128: COMPARE_EACH(pq_int128, +);
    case PQ_STORAGE_FLOAT: COMPARE_EACH(float, pq_real_key);
    case PQ_STORAGE_DOUBLE: COMPARE_EACH(double, pq_real_key);
    default: compare_strings(a, b, count, equal);
    }
}
PQ_VOID_KERNEL(compare_block,
               (pq_storage storage, const void *a, const void *b, size_t count, uint8_t *equal),
               (storage, a, b, count, equal))

static void match_block(const pq_vector *a, const uint32_t *a_rows, const pq_vector *b,
                        const uint32_t *b_rows, size_t count, uint8_t *restrict same)
{
    if (pq_type_is_nested(a->type)) {
        for (size_t i = 0; i < count; i++) same[i] &= rows_equal(a, a_rows[i], b, b_rows[i]);
        return;
    }
    pq_int128 a_values[BLOCK_ROWS], b_values[BLOCK_ROWS];
    uint8_t equal[BLOCK_ROWS];
    gather_block(a, a_rows, count, a_values);
    gather_block(b, b_rows, count, b_values);
    compare_block(pq_type_storage(a->type), a_values, b_values, count, equal);
    for (size_t i = 0; (a->validity || b->validity) && i < count; i++) {
        bool a_null = pq_vector_is_null(a, a_rows[i]), b_null = pq_vector_is_null(b, b_rows[i]);
        equal[i] = (a_null == b_null) & (a_null | equal[i]);
    }
    for (size_t i = 0; i < count; i++) same[i] &= equal[i];
}

size_t pq_keys_match(const pq_vector *a, const uint32_t *a_rows, const pq_vector *b,
                     const uint32_t *b_rows, size_t key_count, size_t count, uint8_t *same)
{
    memset(same, 1, count);
    for (size_t k = 0; k < key_count; k++)
        for (size_t first = 0; first < count; first += BLOCK_ROWS)
            match_block(&a[k], a_rows + first, &b[k], b_rows + first,
                        PQ_MIN(count - first, (size_t)BLOCK_ROWS), same + first);
    uint32_t matches = 0;
    for (size_t i = 0; i < count; i++) matches += same[i];
    return count - matches;
}
