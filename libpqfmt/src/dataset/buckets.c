/* Iceberg's bucket transform, as Appendix B of its specification gives it. */
#include "base/murmur.h"
#include "dataset/scan_state.h"

static uint32_t hash_bytes(pq_bytes bytes)
{
    uint32_t hash = 0, rest = 0;
    size_t done = 0;
    for (; done + 4 <= bytes.size; done += 4)
        hash = pq_murmur_mix(hash, pq_load32(bytes.data + done));
    for (size_t i = bytes.size; i > done; i--) rest = rest << 8 | bytes.data[i - 1];
    return pq_murmur_finish(hash ^ pq_murmur_scramble(rest), bytes.size);
}

static uint32_t hash_value(const pq_type *type, const pq_value *value)
{
    uint8_t room[sizeof value->integer];
    if (pq_type_storage(type) == PQ_STORAGE_STRING) return hash_bytes(value->bytes);
    if (type->id == PQ_TYPE_DECIMAL) return hash_bytes(pq_murmur_big_integer(value->integer, room));
    int64_t integer = (int64_t)value->integer;
    if (type->id == PQ_TYPE_TIMESTAMP && type->unit == PQ_NANOS)
        integer = integer / 1000 - (integer % 1000 < 0);
    return hash_bytes((pq_bytes){(const uint8_t *)&integer, sizeof integer});
}

bool pq_scan_misses_bucket(const pq_dataset *dataset, size_t file, const pq_filter *leaf,
                           const pq_bounds *bounds)
{
    const pq_column_origin *origin = &dataset->origins[leaf->column.index];
    if (!origin->bucket || !origin->buckets) return false;
    pq_value bucket = pq_vector_get(origin->bucket, file);
    pq_value buckets = pq_vector_get(origin->buckets, file);
    pq_value values[PQ_MOST_BLOOM_PROBES];
    size_t count;
    if (bucket.is_null || buckets.is_null || buckets.integer <= 0 ||
        pq_storage_is_real(pq_type_storage(leaf->column.type)) ||
        !pq_leaf_list_values(leaf, bounds, values, PQ_MOST_BLOOM_PROBES, &count))
        return false;
    for (size_t i = 0; i < count; i++)
        if ((hash_value(leaf->column.type, &values[i]) & INT32_MAX) % buckets.integer ==
            bucket.integer)
            return false;
    return true;
}
