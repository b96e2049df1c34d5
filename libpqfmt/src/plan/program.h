/* A compiled program: a graph with one step for each distinct subexpression. Private to plan/. */
#ifndef PQ_PLAN_PROGRAM_H
#define PQ_PLAN_PROGRAM_H

#include "plan/evaluate.h"

typedef struct pq_step {
    const pq_expr *expr; /* With its constant arguments folded. */
    size_t number;
    struct pq_step **args;
    size_t arg_count; /* An IN list of literals has no steps. */
    size_t position;  /* A column's, in the batch. */
    pq_vector literal;
    const void *prepared;
    /* The one column, or field of a column, that the step depends on; else NULL. */
    const struct pq_step *source;
    /* Whether to compute it for each entry, when `source` is a dictionary. */
    bool by_entry;
} pq_step;

struct pq_program {
    pq_step **results;
    size_t result_count;
    size_t step_count;
};

#endif
