/* What ANALYZE TABLE keeps: distinct counts and histograms, in a hidden file beside the data. A
 * file of another version, a damaged one, or one that predates a change to the data is ignored. */
#ifndef PQ_OPTIMIZE_TABLE_STATISTICS_H
#define PQ_OPTIMIZE_TABLE_STATISTICS_H

#include "dataset/dataset.h"

enum { PQ_HISTOGRAM_POINTS = 33 };

typedef struct {
    double distinct; /* 0 if the column was not analyzed. */
    double null_share;
    /* Stored values, from the least to the greatest, with equally many rows between neighbours. */
    bool has_histogram;
    double points[PQ_HISTOGRAM_POINTS];
} pq_column_statistics;

/* `*columns` has an entry for each of the dataset's, or is NULL if there is no usable file. */
pq_status pq_table_statistics_load(pq_dataset *dataset, pq_arena *arena,
                                   const pq_column_statistics **columns, pq_error *err);

/* Reads these columns, and replaces what the file says of them. */
pq_status pq_table_statistics_compute(pq_dataset *dataset, const size_t *columns, size_t count,
                                      pq_arena *arena, pq_error *err);

/* A value of a type with integer or real storage, on a histogram's scale. */
static inline double pq_value_magnitude(const pq_type *type, const pq_value *value)
{
    return pq_storage_is_real(pq_type_storage(type)) ? value->real : (double)value->integer;
}

static inline bool pq_type_has_magnitude(const pq_type *type)
{
    return pq_type_storage(type) <= PQ_STORAGE_DOUBLE;
}

#endif
