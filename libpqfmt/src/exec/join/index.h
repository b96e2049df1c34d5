/* A join's build side: its rows, and a way from keys to the chain of rows that may match. Dense
 * integer keys index an array; others go through hash maps, one for each thread that fills them.
 * Without keys, inequalities may give each probe row a band of one long chain. */
#ifndef PQ_EXEC_JOIN_INDEX_H
#define PQ_EXEC_JOIN_INDEX_H

#include "exec/hashing/hash_map.h"
#include "exec/join/band.h"
#include "vector/table.h"

typedef struct {
    size_t count;
    const bool *null_safe; /* For each key. */
} pq_join_keys;

/* The values of one key that have a place in the array. */
typedef struct {
    int64_t least;
    uint32_t count;
} pq_key_range;

typedef struct {
    pq_table rows;     /* The keys are the first columns. */
    pq_join_keys keys; /* Once built, only those that have a NULL count as null-safe. */
    pq_arena memory;
    const pq_vector *columns;
    const uint64_t *dictionary_ids; /* For each column, if they may leave as dictionaries. */
    /* In each row's chain; PQ_NO_ROW at the end. NULL if no chain is longer than one. */
    uint32_t *next;
    bool exact;               /* Every row in a chain does match. */
    _Atomic uint8_t *matched; /* For each row; NULL unless the join needs it. */

    uint32_t *array; /* Its extra last slot is for NULL, and for keys out of range. */
    uint32_t array_size;
    const pq_key_range *ranges;
    pq_hash_map *maps;
    size_t map_count;
    pq_band band;
} pq_join_index;

enum { PQ_INDEX_BYTES_PER_ROW = 48 }; /* A generous guess, beyond the rows themselves. */

/* Free the index even if this fails. A zeroed one may be freed too. Add the rows, then build. */
pq_status pq_join_index_init(pq_join_index *index, pq_context *context, const pq_type *schema,
                             pq_join_keys keys, pq_error *err);
void pq_join_index_free(pq_join_index *index);
size_t pq_join_index_size(const pq_join_index *index);

typedef struct {
    bool shared; /* Built by several threads, for all of them. */
    bool notes_matches;
    bool wants_one_match; /* So the rows that repeat a key may be left out. */
    pq_inequalities inequalities;
} pq_index_use;

pq_status pq_join_index_build(pq_join_index *index, pq_index_use use, pq_error *err);

/* The head of each row's chain, or PQ_NO_ROW. For an index without a band. */
pq_status pq_join_index_find(const pq_join_index *index, const pq_vector *keys, size_t count,
                             pq_arena *scratch, uint32_t *heads, pq_error *err);

#endif
