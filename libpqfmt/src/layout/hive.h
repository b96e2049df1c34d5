/* Naming a partition's directory so that Spark, DuckDB and pyarrow all read the value back. */
#ifndef PQ_LAYOUT_HIVE_H
#define PQ_LAYOUT_HIVE_H

#include "vector/value.h"

/* Appends "/name=value", with a NUL after it. Whatever they hold, it is one step down. */
pq_status pq_hive_append(const pq_field *field, const pq_value *value, pq_buffer *path,
                         pq_error *err);

#endif
