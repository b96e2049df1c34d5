/* A dataset's insides, for the code that opens and scans it. */
#ifndef PQ_DATASET_DATASET_STATE_H
#define PQ_DATASET_DATASET_STATE_H

#include "dataset/dataset.h"
#include "dataset/member.h"

struct pq_dataset {
    pq_arena arena; /* Holds the dataset too. */
    atomic_size_t references;
    const char *location;
    pq_listing listing;
    pq_member_pool pool;
    pq_member *members;   /* The first stays borrowed, since its schema usually is the dataset's. */
    bool *has_own_schema; /* For each file: whether it differs from the first's. */
    uint64_t rows, bytes, row_groups;

    pq_type schema;
    size_t stored_count; /* The columns that some file has, which come first. */
    /* For each column, the partition of its name or SIZE_MAX. A stored column's is used only for
     * the files that lack it. */
    size_t *partitions;
    /* The key-value metadata that holds for the dataset as a whole. */
    pq_property *properties;
    size_t property_count;
};

/* Reads every footer, and sets all that depends on them. */
pq_status pq_dataset_survey(pq_dataset *dataset, pq_error *err);

/* Finds where a borrowed file keeps the dataset's columns. */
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
