/* Delta, Iceberg and Hudi tables keep a log of which files hold their rows. Their directories also
 * hold files that were deleted or replaced, so reading or changing them directly would be wrong. */
#ifndef PQ_DATASET_LOGGED_TABLE_H
#define PQ_DATASET_LOGGED_TABLE_H

#include "base/error.h"

/* PQ_UNSUPPORTED if the directory is such a table's log. Most names cost no system call. */
pq_status pq_refuse_table_log(const char *directory, pq_error *err);

/* The same if it is such a table, or lies in one. It need not exist. */
pq_status pq_refuse_logged_table(const char *directory, pq_error *err);

#endif
