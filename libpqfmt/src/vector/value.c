#include "vector/value.h"

pq_value pq_value_load(pq_storage storage, const void *values, size_t index)
{
    switch (storage) {
    case PQ_STORAGE_BOOL: return (pq_value){.integer = ((const uint8_t *)values)[index]};
    case PQ_STORAGE_INT32: return (pq_value){.integer = ((const int32_t *)values)[index]};
    case PQ_STORAGE_INT64: return (pq_value){.integer = ((const int64_t *)values)[index]};
    case PQ_STORAGE_INT128: return (pq_value){.integer = ((const pq_int128 *)values)[index]};
    case PQ_STORAGE_FLOAT: return (pq_value){.real = ((const float *)values)[index]};
    case PQ_STORAGE_DOUBLE: return (pq_value){.real = ((const double *)values)[index]};
    case PQ_STORAGE_STRING:
        return (pq_value){.bytes = pq_string_bytes((const pq_string *)values + index)};
    default: return (pq_value){0};
    }
}

void pq_value_store(pq_storage storage, const pq_value *value, void *values, size_t index)
{
    if (value->is_null) {
        size_t width = pq_storage_width(storage);
        memset((uint8_t *)values + index * width, 0, width);
        return;
    }
    switch (storage) {
    case PQ_STORAGE_BOOL: ((uint8_t *)values)[index] = (uint8_t)value->integer; break;
    case PQ_STORAGE_INT32: ((int32_t *)values)[index] = (int32_t)value->integer; break;
    case PQ_STORAGE_INT64: ((int64_t *)values)[index] = (int64_t)value->integer; break;
    case PQ_STORAGE_INT128: ((pq_int128 *)values)[index] = value->integer; break;
    case PQ_STORAGE_FLOAT: ((float *)values)[index] = (float)value->real; break;
    case PQ_STORAGE_DOUBLE: ((double *)values)[index] = value->real; break;
    case PQ_STORAGE_STRING:
        ((pq_string *)values)[index] = pq_string_of(value->bytes.data, value->bytes.size);
        break;
    default: break;
    }
}

int pq_value_compare(pq_storage storage, const pq_value *a, const pq_value *b)
{
    if (storage == PQ_STORAGE_STRING) return pq_bytes_compare(a->bytes, b->bytes);
    pq_int128 left = pq_storage_is_real(storage) ? pq_real_key(a->real) : a->integer;
    pq_int128 right = pq_storage_is_real(storage) ? pq_real_key(b->real) : b->integer;
    return (left > right) - (left < right);
}
