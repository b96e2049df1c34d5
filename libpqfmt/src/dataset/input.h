/* An input as a query's table: its schema first, then any number of scans. */
#ifndef PQ_DATASET_INPUT_H
#define PQ_DATASET_INPUT_H

#include "dataset/dataset.h"
#include "pqfmt/input.h"

pq_input *pq_input_retain(pq_input *input);

/* The dataset of a Parquet input, borrowed, for pq_scan_open; NULL for text. */
pq_dataset *pq_input_dataset(const pq_input *input);

const char *pq_input_location(const pq_input *input);

/* "parquet", "csv" or "json". */
const char *pq_input_format(const pq_input *input);

/* pq_text_table_prefer, for a text input. */
pq_status pq_input_prefer_types(pq_input *input, const pq_type *columns, pq_error *err);

typedef struct {
    const pq_type *schema; /* Lives as long as the input. */
    uint64_t rows;         /* Fit for estimates only: text with a given schema is not counted. */
    uint64_t files, bytes;
} pq_input_facts;

/* The first call reads text through. */
pq_status pq_input_describe(pq_input *input, pq_input_facts *facts, pq_error *err);

/* All rows of some columns, in the order given, each at most once. With no columns, batches have
 * only their counts. `columns` is copied. */
pq_status pq_input_scan(pq_input *input, const size_t *columns, size_t column_count,
                        pq_stream **rows, pq_error *err);

/* All bytes fetched from a text input's files so far, inference included. */
uint64_t pq_input_text_bytes_read(const pq_input *input);

#endif
