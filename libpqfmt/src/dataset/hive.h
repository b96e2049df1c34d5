/* Reads partition columns from key=value directories. */
#ifndef PQ_DATASET_HIVE_H
#define PQ_DATASET_HIVE_H

#include "dataset/listing.h"

typedef struct {
    const char *path;   /* Borrowed by the listing. */
    size_t root_length; /* Directories within this many bytes are not partitions. */
    uint64_t size;
} pq_hive_path;

pq_status pq_hive_parse(const pq_hive_path *paths, size_t count, pq_arena *arena,
                        pq_listing *listing, pq_error *err);

#endif
