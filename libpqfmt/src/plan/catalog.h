/* How the binder finds tables. The session implements it. */
#ifndef PQ_PLAN_CATALOG_H
#define PQ_PLAN_CATALOG_H

#include "dataset/input.h"

/* A table or a view. It must outlive the plans that use it. */
typedef struct {
    const char *name;
    const char *view_sql; /* A view's query, bound afresh at each use. The rest is then unset. */
    const pq_type *schema;
    uint64_t rows; /* For estimates only. */
    /* Parquet, or else NULL. Only a dataset's scans get filters and pruned nested types. */
    pq_dataset *dataset;
    const char *format; /* "parquet", "csv", "json" or "memory". */
    const char *location;
    void *handle; /* The catalog's own. */
} pq_catalog_table;

typedef struct {
    void *self;
    /* By name, in any letter case. If there is none, PQ_OK with `*table` NULL. */
    pq_status (*find)(void *self, const char *name, const pq_catalog_table **table, pq_error *err);
    /* For FROM 'path'. */
    pq_status (*open_path)(void *self, const char *path, const pq_catalog_table **table,
                           pq_error *err);
    /* The names of the tables and views, then NULL. It opens nothing. */
    const char *(*name_at)(void *self, size_t index);
} pq_catalog;

#endif
