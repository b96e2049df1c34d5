/* Checking a finished file against digests of what was put in it. */
#ifndef PQ_WRITE_VERIFY_H
#define PQ_WRITE_VERIFY_H

#include "base/output.h"
#include "format/file.h"
#include "write/shred.h"

/* A hash of every level and value, and of their order. */
uint64_t pq_leaf_digest(const pq_leaf_data *data);

/* The digest of each chunk, row group by row group. Reading also verifies the pages' checksums. */
pq_status pq_file_digests(const pq_file *file, pq_buffer *digests, pq_error *err);

/* Call this before writing. PQ_USAGE for an output such as a pipe. */
pq_status pq_verify_is_possible(const pq_output *output, pq_error *err);

/* PQ_BAD_DATA unless the output, which is not yet committed, reads back with those digests. */
pq_status pq_verify_output(const pq_output *output, const pq_buffer *digests, pq_error *err);

#endif
