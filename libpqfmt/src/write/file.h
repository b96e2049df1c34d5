/* One Parquet file being written. One thread at a time may use it. */
#ifndef PQ_WRITE_FILE_H
#define PQ_WRITE_FILE_H

#include "base/output.h"
#include "write/row_group.h"

typedef struct pq_file_writer pq_file_writer;

/* Borrows the plan and the output. It holds only metadata, so thousands may be open. */
pq_status pq_file_writer_new(const pq_write_plan *plan, pq_output *output, pq_file_writer **writer,
                             pq_error *err);
void pq_file_writer_free(pq_file_writer *writer); /* NULL is fine. */

/* Writes the group out now. To roll over at a size, first compare pq_output_size plus
 * pq_encoded_group_size with it. */
pq_status pq_file_writer_add(pq_file_writer *writer, const pq_encoded_group *group, pq_error *err);

/* Writes the page indexes and the footer, and verifies the file if the plan says so. The caller
 * then commits the output. */
pq_status pq_file_writer_finish(pq_file_writer *writer, pq_error *err);

#endif
