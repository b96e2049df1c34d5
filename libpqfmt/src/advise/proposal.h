/* A layout that the advisor proposes: as a pqwrite command, and as a layout to try. */
#ifndef PQ_ADVISE_PROPOSAL_H
#define PQ_ADVISE_PROPOSAL_H

#include "inspect/inspection.h"
#include "pqfmt/write.h"

enum { PQ_MOST_PROPOSED_KEYS = 4 };

/* Borrowed names, each once, in an arena. Of a set and its copies, only one may grow. */
typedef struct {
    const char **items;
    size_t count;
} pq_name_set;

bool pq_name_set_has(pq_name_set set, const char *name);
pq_status pq_name_set_add(pq_name_set *set, const char *name, pq_arena *arena, pq_error *err);

typedef struct {
    const char *keys[PQ_MOST_PROPOSED_KEYS];
    size_t key_count; /* 0 keeps the order that the rows have. */
    bool is_zorder;
} pq_proposed_order;

/* How much must be done, where each step also does what those before it would. */
typedef enum { PQ_DO_NOTHING, PQ_ADD_INDEXES, PQ_COMPACT, PQ_REWRITE } pq_remedy;

typedef struct {
    pq_remedy remedy;
    pq_proposed_order order;
    pq_name_set blooms, partitions;
    bool drops_blooms; /* The input has filters that are not to be kept. */
} pq_proposal;

/* "--zorder a,b --bloom c", quoted for a POSIX shell. It may be empty. */
pq_status pq_proposal_options(const pq_proposal *proposal, pq_arena *arena, const char **text,
                              pq_error *err);

/* The whole command, or NULL if there is nothing to do. Only compaction changes the input. */
pq_status pq_proposal_command(const pq_proposal *proposal, pq_inspection *inspection,
                              const char **command, pq_error *err);

pq_status pq_proposal_apply(const pq_proposal *proposal, pq_layout *layout, pq_error *err);

#endif
