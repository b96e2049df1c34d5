/* A dataset is a table in storage: what a path on the command line or in a query stands for. */
#ifndef PQ_DATASET_DATASET_H
#define PQ_DATASET_DATASET_H

#include "vector/stream.h"

typedef struct pq_dataset pq_dataset;

/* Reads footers only. A source that is not Parquet is PQ_BAD_DATA. */
pq_status pq_dataset_open(pq_source *source, pq_dataset **dataset, pq_error *err);

/* Scans keep their dataset alive. Releasing NULL is fine. */
pq_dataset *pq_dataset_retain(pq_dataset *dataset);
void pq_dataset_release(pq_dataset *dataset);

const char *pq_dataset_location(const pq_dataset *dataset);
const pq_type *pq_dataset_schema(const pq_dataset *dataset);
uint64_t pq_dataset_row_count(const pq_dataset *dataset);

#endif
