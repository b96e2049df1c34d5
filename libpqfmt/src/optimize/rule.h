/* A rule is a named rewrite, one a file. It keeps a plan's rows and its outputs, in order, and it
 * returns the very same pointer if it changes nothing. Each is declared in optimize/rules.h, and
 * placed in a batch in optimize/optimizer.c. */
#ifndef PQ_OPTIMIZE_RULE_H
#define PQ_OPTIMIZE_RULE_H

#include "plan/plan.h"

/* `*result` starts as `plan`; a rewriter changes it or leaves it. */
typedef pq_status pq_plan_rewriter(pq_planner *planner, const pq_plan *plan, const pq_plan **result,
                                   pq_error *err);

/* A rule sets the hooks that it needs. Expression rewriters get NULL for `self`. */
typedef struct {
    const char *name;            /* As --disable-rule takes it, such as PushDownPredicates. */
    pq_plan_rewriter *whole;     /* Given the root alone. */
    pq_plan_rewriter *top_down;  /* Given each node, then the inputs of what it returned. */
    pq_plan_rewriter *bottom_up; /* Given each node after its inputs. */
    pq_expr_rewriter *expr;      /* Given each node of each expression, arguments first. */
    /* Then given each whole condition of a filter or join, where NULL is as good as FALSE. */
    pq_expr_rewriter *predicate;
} pq_rule;

pq_status pq_rule_apply(pq_planner *planner, const pq_rule *rule, const pq_plan *plan,
                        const pq_plan **result, pq_error *err);

#endif
