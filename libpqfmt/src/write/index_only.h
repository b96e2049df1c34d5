/* Adding Bloom filters to a file without encoding its pages again. */
#ifndef PQ_WRITE_INDEX_ONLY_H
#define PQ_WRITE_INDEX_ONLY_H

#include "base/output.h"
#include "format/file.h"
#include "write/plan.h"

/* Copies the file's pages byte for byte, with their indexes and metadata. Leaves for which the plan
 * has a Bloom filter get a new one; the others keep what they have. The plan is made from
 * file->schema.type, and only its filters and `verify` count. The caller commits the output. */
pq_status pq_write_index_only(const pq_file *file, pq_write_plan *plan, pq_output *output,
                              pq_error *err);

#endif
