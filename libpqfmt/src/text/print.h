/* What the two printers share. */
#ifndef PQ_TEXT_PRINT_H
#define PQ_TEXT_PRINT_H

#include "pqfmt/print.h"
#include "vector/stream.h"

typedef struct {
    pq_stream *stream;
    pq_print_options options;
    pq_print_function *write;
    void *user;
} pq_print_job;

/* Writes the text and empties the buffer. */
pq_status pq_print_flush(const pq_print_job *job, pq_buffer *text, pq_error *err);

/* Waits for the task's turn, and returns how many of the batch's rows are within the limit. */
size_t pq_print_admit(pq_print_job *job, const pq_task *task, const pq_batch *batch);

/* After the admitted rows are printed: a dropped task's errors are dropped too. */
void pq_print_stop_at_limit(const pq_print_job *job, const pq_task *task);

/* Formats in which a row's text does not depend on other rows. */
pq_status pq_print_lines(pq_print_job *job, pq_error *err);

pq_status pq_print_table(pq_print_job *job, pq_error *err);

#endif
