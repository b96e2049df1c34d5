/* What the keys of a footer's key-value metadata are known to mean. */
#ifndef PQ_FORMAT_PROPERTIES_H
#define PQ_FORMAT_PROPERTIES_H

#include "base/memory.h"
#include "format/metadata.h"

static inline bool pq_key_starts_with(pq_bytes key, const char *start)
{
    size_t size = strlen(start);
    return key.size >= size && memcmp(key.data, start, size) == 0;
}

/* Files mostly list the same keys in the same order, so the search starts at `likely`. */
static inline const pq_key_value *pq_property_find(pq_key_value_list list, pq_bytes key,
                                                   size_t likely)
{
    for (size_t i = 0; i < list.count; i++) {
        const pq_key_value *item = &list.items[(likely + i) % list.count];
        if (pq_bytes_equal(item->key, key)) return item;
    }
    return NULL;
}

/* Whether it is another program's copy of the schema, and so false once the columns change. */
static inline bool pq_property_describes_columns(pq_bytes key)
{
    static const char *const keys[] = {
        "ARROW:schema",        "pandas",      "org.apache.spark.sql.parquet.row.metadata",
        "parquet.avro.schema", "avro.schema", "iceberg.schema"};
    for (size_t i = 0; i < PQ_COUNT_OF(keys); i++)
        if (pq_bytes_equal(key, pq_bytes_of(keys[i]))) return true;
    return false;
}

#endif
