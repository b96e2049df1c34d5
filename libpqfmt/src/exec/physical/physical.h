/* Physical plans: a tree of nodes, each a running operator with what is known about it. */
#ifndef PQ_EXEC_PHYSICAL_PHYSICAL_H
#define PQ_EXEC_PHYSICAL_PHYSICAL_H

#include <pthread.h>

#include "dataset/scan.h"
#include "exec/join/join.h"
#include "optimize/estimate.h"
#include "optimize/runtime_filters.h"
#include "vector/order.h"
#include "vector/pile.h"

/* What a catalog table's `handle` points to. One of the two is set. */
typedef struct {
    pq_input *input;
    const pq_pile *rows;
} pq_table_handle;

typedef struct {
    unsigned disabled_skips; /* As in pq_scan_options. */
    bool no_runtime_filters;
    bool map_row_groups;
    pq_key_filter_limits filter_limits;
} pq_run_options;

typedef enum {
    PQ_STEP_SCAN,
    PQ_STEP_VALUES,
    PQ_STEP_RANGE,
    PQ_STEP_EMPTY,
    PQ_STEP_FILTER,
    PQ_STEP_PROJECT,
    PQ_STEP_ARRANGE, /* A projection that only puts columns in order. Plans do not show it. */
    PQ_STEP_EXPAND,
    PQ_STEP_JOIN,
    PQ_STEP_AGGREGATE,
    PQ_STEP_WINDOW,
    PQ_STEP_RANK_FILTER,
    PQ_STEP_UNION,
    PQ_STEP_SORT,
    PQ_STEP_LIMIT,
    PQ_STEP_GENERATE,
    PQ_STEP_SHARED
} pq_step_kind;

typedef struct pq_step pq_step;
typedef struct pq_physical_plan pq_physical_plan;

/* A filter that a join or a top N hands to a scan while the query runs. */
typedef struct pq_runtime_filter {
    pq_step *source, *scan;
    const pq_filter_target *target;
    /* For a join: the value over its build side that the target is compared with, and how. */
    const pq_expr *build_value;
    pq_comparison comparison;
    size_t key; /* For PQ_EQ: which of the join's it is. */
    pq_live_filter filter;
    const pq_filter *from_footers; /* For a top N: what is known before any row is read. */
    bool binding;                  /* The scan applies it even if it removes little. */
    const char *refusal; /* Why the join made no filter, or only one of its keys' range. */
    uint64_t key_count;
    struct pq_runtime_filter *next_of_source, *next_of_scan;
} pq_runtime_filter;

/* What became of a row group; `skip` is PQ_SKIP_COUNT if it was read. */
typedef struct {
    size_t file, row_group;
    pq_skip skip;
    uint64_t rows, rows_read;
} pq_row_group_fate;

struct pq_step {
    pq_stream stream; /* The operator's rows, counted and timed. It may be closed early. */
    pq_step_kind kind;
    pq_physical_plan *physical;
    const pq_plan *plan; /* The logical node that it serves. Several may serve one. */
    pq_step *parent, **inputs;
    size_t input_count;
    pq_exprs columns; /* What it emits. */
    pq_operator *op;
    bool is_retired; /* Its operator is closed, and has only its figures left. */
    struct pq_meter *meters;
    pq_runtime_filter *filters; /* Those that it makes or, if it is a scan, takes. */
    pq_step *made_before;
    union {
        struct {
            const size_t *indexes;
            pq_buffer fates;
            pq_scan_profile last_profile; /* Once retired, if it had been opened. */
        } scan;
        pq_exprs projections;
        size_t copies; /* Of each row, by an expand. */
        struct {
            pq_join_side build_side;
            const char *no_filter_reason;
            bool filter_is_complete;
            bool has_overtaken; /* It probes before a join that was planned to come first. */
        } join;
        struct {
            pq_exprs keys, calls;
            bool is_partial;
        } aggregate;
        struct {
            pq_orderings order;
            const pq_sort_key *keys;
            uint64_t limit;
        } sort;
        struct {
            pq_step *owner; /* Of those with its key, the one with the input and the rows. */
            pq_piles rows;
        } shared;
    };
};

/* Starts as `{.planner, .options}`. */
struct pq_physical_plan {
    pq_planner *planner;
    pq_run_options options;
    pq_estimator estimator;
    pq_step *root, *last_made;
    struct pq_clock *clocks;
    /* What is made while running, under `lock` where workers do it. */
    pq_arena memory;
    pthread_mutex_t lock;
};

/* Makes the nodes, of which `root` emits just the plan's outputs. Nothing is read until its stream
 * starts. Free the physical plan even if this fails. */
pq_status pq_physical_build(pq_physical_plan *physical, const pq_plan *plan, pq_error *err);
void pq_physical_free(pq_physical_plan *physical);

/* Over all workers, while none is running. The time is the node's own, without its inputs'. */
uint64_t pq_step_rows(const pq_step *node);
uint64_t pq_step_nanoseconds(const pq_step *node);

#endif
