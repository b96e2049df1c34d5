/* `head` and `cat`: the rows, going on with the next row group where one is damaged. */
#include <pthread.h>

#include "dataset/scan.h"
#include "inspect/inspection.h"

typedef struct {
    pq_relay relay;
    pq_inspection *inspection;
    pthread_mutex_t lock;
} tolerant_stream;

static pq_status next_readable(pq_stream *stream, int worker, pq_batch *batch, pq_error *err)
{
    tolerant_stream *self = (tolerant_stream *)stream;
    pq_stream *input = self->relay.input;
    pq_status status;
    /* After a failure, a scan goes on with its next row group. */
    while ((status = input->ops->next(input, worker, batch, err)) != PQ_OK) {
        pthread_mutex_lock(&self->lock);
        status = pq_tolerate(self->inspection, status, err);
        pthread_mutex_unlock(&self->lock);
        PQ_TRY(status);
    }
    return PQ_OK;
}

static void close_input(pq_stream *stream)
{
    pq_stream_close(((pq_relay *)stream)->input);
}

static pq_status print_rows(pq_inspection *inspection, pq_dataset *dataset, pq_error *err)
{
    static const pq_stream_ops ops = {pq_relay_start, pq_relay_claim, next_readable, close_input};
    const pq_inspect_options *options = inspection->options;
    size_t *columns;
    pq_scan_options scan = {0};
    PQ_TRY(pq_inspection_choose_columns(inspection, pq_dataset_schema(dataset), &columns,
                                        &scan.column_count, err));
    scan.columns = columns;
    pq_stream *rows;
    PQ_TRY(pq_scan_open(dataset, &scan, &rows, err));
    tolerant_stream tolerant = {{*rows, rows}, inspection, PTHREAD_MUTEX_INITIALIZER};
    tolerant.relay.stream.ops = &ops;
    /* Workers read ahead, so under a limit they could tell of damage in rows that nobody wants. */
    if (!options->print.has_limit) rows = &tolerant.relay.stream;
    return pq_print(rows, &options->print, options->write, options->user, err);
}

pq_status pq_report_rows(pq_inspection *inspection, void *self, pq_error *err)
{
    (void)self;
    pq_dataset *dataset;
    PQ_TRY(pq_inspection_open_dataset(inspection, &dataset, err));
    pq_status status = print_rows(inspection, dataset, err);
    pq_dataset_release(dataset);
    return status;
}
