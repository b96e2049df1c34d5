/* What the keys of a footer's key-value metadata are known to mean. */
#ifndef PQ_FORMAT_PROPERTIES_H
#define PQ_FORMAT_PROPERTIES_H

#include "base/bytes.h"
#include "base/memory.h"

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
