/* Every rule. The file of the same name explains each. */
#ifndef PQ_OPTIMIZE_RULES_H
#define PQ_OPTIMIZE_RULES_H

#include "optimize/expr_rules.h"
#include "optimize/rule.h"

extern const pq_rule pq_rule_collapse_project;
extern const pq_rule pq_rule_combine_unions;
extern const pq_rule pq_rule_eliminate_outer_join;
extern const pq_rule pq_rule_eliminate_sorts;
extern const pq_rule pq_rule_infer_filters, pq_rule_infer_comparisons;
extern const pq_rule pq_rule_infer_anti_join;
extern const pq_rule pq_rule_inline_single_row;
extern const pq_rule pq_rule_metadata_aggregate;
extern const pq_rule pq_rule_order_joins;
extern const pq_rule pq_rule_propagate_empty;
extern const pq_rule pq_rule_prune_columns, pq_rule_prune_and_trim_columns;
extern const pq_rule pq_rule_prune_nested;
extern const pq_rule pq_rule_push_down_limit;
extern const pq_rule pq_rule_push_down_predicates;
extern const pq_rule pq_rule_push_down_semi_join;
extern const pq_rule pq_rule_push_extra_predicates;
extern const pq_rule pq_rule_push_into_scan;
extern const pq_rule pq_rule_rank_large_percentiles;
extern const pq_rule pq_rule_remove_redundant_aggregates;
extern const pq_rule pq_rule_remove_unused_join;
extern const pq_rule pq_rule_rewrite_subqueries;
extern const pq_rule pq_rule_top_n;
extern const pq_rule pq_rule_window_group_limit;

#endif
