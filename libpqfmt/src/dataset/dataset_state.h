/* A dataset's insides, for the code that opens and scans it. */
#ifndef PQ_DATASET_DATASET_STATE_H
#define PQ_DATASET_DATASET_STATE_H

#include "dataset/dataset.h"
#include "dataset/member.h"
#include "vector/table.h"

/* Where a column's values are, beside the files. */
typedef struct {
    size_t partition; /* In the listing, or SIZE_MAX. */
    bool is_stored;   /* If so, its partition stands in only where a file lacks it. */
    /* What a manifest says of each file, or NULL. */
    const pq_vector *min, *max, *null_count, *bucket, *buckets;
} pq_column_origin;

struct pq_dataset {
    pq_arena arena; /* Holds the dataset too. */
    atomic_size_t references;
    const char *location;
    pq_listing listing;
    pq_member_pool pool;
    pq_member *members;

    pq_type schema;
    pq_column_origin *origins; /* One for each column. */
    /* If the schema came from the files: the first, which stays borrowed, and the stored columns.
     */
    const pq_file *first;
    const pq_type *stored;
    /* If it came from a manifest: its rows, and their counts of each file's rows, or NULL. */
    pq_table manifest;
    const pq_vector *listed_rows;
};

/* Takes over the arena, even on failure. */
pq_status pq_dataset_new(pq_arena *arena, pq_dataset **dataset, pq_error *err);

/* Once `listing` is set. `source` is NULL, or is read in place of the one path. */
pq_status pq_dataset_add_members(pq_dataset *dataset, const char *location, pq_source *source,
                                 pq_error *err);

/* Finds the schema in the files' footers. */
pq_status pq_dataset_survey(pq_dataset *dataset, pq_error *err);

/* Reads the footers, not yet read, of the files that are `wanted`, or of all if that is NULL. */
pq_status pq_dataset_load(pq_dataset *dataset, const bool *wanted, pq_error *err);

typedef pq_status pq_footer_function(void *user, size_t index, const pq_file *file, pq_error *err);

/* As pq_dataset_load, where `accept` sees each footer before its file counts as loaded. */
pq_status pq_dataset_load_with(pq_dataset *dataset, const bool *wanted, pq_footer_function *accept,
                               void *user, pq_error *err);

/* Borrows a file for the length of one call. */
pq_status pq_dataset_visit_file(pq_dataset *dataset, size_t index, pq_footer_function *visit,
                                void *user, pq_error *err);

/* The key-value metadata that holds for the dataset as a whole. It reads every footer. */
pq_status pq_dataset_properties(pq_dataset *dataset, pq_arena *arena,
                                const pq_property **properties, size_t *count, pq_error *err);

/* The number of rows that a file has or, before it is loaded, is likely to. */
uint64_t pq_dataset_file_rows(const pq_dataset *dataset, size_t file);

/* What is known of a column in a file without opening it. False if nothing is. */
bool pq_dataset_listed_bounds(const pq_dataset *dataset, size_t file, size_t column,
                              pq_bounds *bounds);

/* Finds where a loaded and borrowed file keeps the dataset's columns. */
typedef struct {
    const pq_dataset *dataset;
    const pq_file *file;
    size_t index;
    size_t *positions; /* NULL if the file's columns are the dataset's first ones. */
} pq_column_map;

pq_status pq_column_map_init(pq_column_map *map, const pq_dataset *dataset, size_t index,
                             const pq_file *file, pq_arena *arena, pq_error *err);

/* The node of a column, or of the struct field that `path` leads to; NULL if the file lacks it. */
pq_status pq_column_map_find(const pq_column_map *map, size_t column, const size_t *path,
                             size_t depth, pq_arena *scratch, const pq_node **node, pq_error *err);

/* A column's value in a file that lacks it: its partition's, or NULL. */
pq_value pq_dataset_constant(const pq_dataset *dataset, size_t file, size_t column);

pq_bounds pq_bounds_of_constant(const pq_type *type, pq_value value);

/* A chunk's or page's bounds in the wider type that the dataset gives the leaf. */
pq_status pq_bounds_widen(const pq_leaf *leaf, const pq_type *type, pq_arena *arena,
                          pq_bounds *bounds, pq_error *err);

#endif
