#include "text/print.h"

pq_status pq_print_flush(const pq_print_job *job, pq_buffer *text, pq_error *err)
{
    size_t size = text->size;
    text->size = 0;
    return size ? job->write(job->user, text->data, size, err) : PQ_OK;
}

size_t pq_print_admit(pq_print_job *job, const pq_task *task, const pq_batch *batch)
{
    if (!pq_task_await_turn(task)) return 0;
    if (!job->options.has_limit) return batch->count;
    size_t count = (size_t)PQ_MIN(job->options.limit, batch->count);
    job->options.limit -= count;
    return count;
}

void pq_print_stop_at_limit(const pq_print_job *job, const pq_task *task)
{
    if (job->options.has_limit && pq_task_is_wanted(task) && !job->options.limit)
        pq_task_drop_rest(task);
}

pq_status pq_print(pq_stream *stream, const pq_print_options *options, pq_print_function *write,
                   void *user, pq_error *err)
{
    pq_print_job job = {stream, options ? *options : (pq_print_options){0}, write, user};
    pq_status status;
    if (job.options.format > PQ_PRINT_MARKDOWN)
        status = PQ_FAIL(err, PQ_USAGE, "unknown print format %d", job.options.format);
    else if (job.options.format == PQ_PRINT_TABLE)
        status = pq_print_table(&job, err);
    else
        status = pq_print_lines(&job, err);
    pq_stream_close(stream);
    return status;
}
