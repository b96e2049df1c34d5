/* Computes what no row affects:
 *
 *     d >= DATE '2024-01-31' - INTERVAL 30 DAYS        d >= 2024-01-01
 *
 * A constant that raises an error stays, since a CASE may keep every row from it. */
#include "optimize/expr_rules.h"
#include "plan/evaluate.h"

const pq_rule pq_rule_constant_folding = {.name = "ConstantFolding", .expr = pq_expr_fold_if_able};
