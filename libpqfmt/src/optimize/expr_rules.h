/* The rules that rewrite expressions. They feed one another, so they run together to a fixed point.
 * None makes a row raise an error that it did not raise before. */
#ifndef PQ_OPTIMIZE_EXPR_RULES_H
#define PQ_OPTIMIZE_EXPR_RULES_H

#include "optimize/rule.h"

extern const pq_rule pq_rule_constant_folding;
extern const pq_rule pq_rule_reassociate_constants;
extern const pq_rule pq_rule_null_propagation;
extern const pq_rule pq_rule_simplify_conditionals;
extern const pq_rule pq_rule_simplify_comparisons;
extern const pq_rule pq_rule_simplify_like;
extern const pq_rule pq_rule_simplify_fields;
extern const pq_rule pq_rule_unwrap_date_text;
extern const pq_rule pq_rule_unwrap_functions;
extern const pq_rule pq_rule_boolean_simplification;
extern const pq_rule pq_rule_merge_equalities;
extern const pq_rule pq_rule_eliminate_contradictions;
extern const pq_rule pq_rule_simplify_predicates;

#endif
