/* A join's build side: its rows, and a way from keys to the chain of rows that may match. Dense
 * integer keys index an array; others go through hash maps, one for each thread that fills them. */
#ifndef PQ_EXEC_JOIN_INDEX_H
#define PQ_EXEC_JOIN_INDEX_H

#include "exec/hashing/hash_map.h"
#include "vector/table.h"

typedef struct {
    size_t count;
    const bool *null_safe; /* For each key. */
} pq_join_keys;

typedef struct {
    pq_table rows; /* The keys are the first columns. */
    pq_join_keys keys;
    pq_arena memory;
    const pq_vector *columns;
    const uint64_t *dictionary_ids; /* For each column, if they may leave as dictionaries. */
    uint32_t *next;                 /* In each row's chain; PQ_NO_ROW at the end. */
    bool unique;                    /* No chain is longer than one. */
    bool exact;                     /* Every row in a chain does match. */
    _Atomic uint8_t *matched;       /* For each row; NULL unless the join needs it. */

    uint32_t *array;
    int64_t array_base;
    uint32_t array_size;
    pq_hash_map *maps;
    size_t map_count;
} pq_join_index;

/* Free the index even if this fails. A zeroed one may be freed too. Add the rows, then build. */
pq_status pq_join_index_init(pq_join_index *index, pq_context *context, const pq_type *schema,
                             pq_join_keys keys, pq_error *err);
void pq_join_index_free(pq_join_index *index);
size_t pq_join_index_size(const pq_join_index *index);

/* An index that is `shared` is built by several threads, for all of them. */
pq_status pq_join_index_build(pq_join_index *index, bool shared, bool notes_matches, pq_error *err);

/* The head of each row's chain, or PQ_NO_ROW. */
pq_status pq_join_index_find(const pq_join_index *index, const pq_vector *keys, size_t count,
                             pq_arena *scratch, uint32_t *heads, pq_error *err);

#endif
