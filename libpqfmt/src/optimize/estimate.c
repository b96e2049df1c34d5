/* Everything here is a heuristic: values are taken to be uniform, columns independent, and joins to
 * follow foreign keys. */
#include "optimize/estimate.h"

#include <math.h>

#include "optimize/table_statistics.h"
#include "vector/hash.h"

/* The share of rows taken to pass when nothing better is known. */
#define EQUALITY_SHARE 0.1
#define OTHER_SHARE 0.3

/* What is known of an expression's values, in the table they come from, before any filter. */
typedef struct {
    double table_rows;
    double distinct; /* An upper bound. */
    bool distinct_is_known;
    double null_share;
    const double *points; /* As in a histogram; at least the two ends, unless there are none. */
    size_t point_count;
} facts;

/* Of a plan's rows, of a table's statistics, or of one of a table's columns. */
enum { MEMO_ROWS, MEMO_STATISTICS, MEMO_FIRST_COLUMN };

typedef struct pq_estimate_memo {
    const void *subject;
    size_t topic;
    const void *answer;
} memo;

static memo *find_memo(memo *memos, size_t capacity, const void *subject, size_t topic)
{
    for (size_t at = pq_hash_int64((int64_t)((uintptr_t)subject + (topic << 48)));; at++) {
        memo *slot = &memos[at & (capacity - 1)];
        if (!slot->subject || (slot->subject == subject && slot->topic == topic)) return slot;
    }
}

static const memo *recall(const pq_estimator *self, const void *subject, size_t topic)
{
    const memo *slot =
        self->memos ? find_memo(self->memos, self->memo_capacity, subject, topic) : NULL;
    return slot && slot->subject ? slot : NULL;
}

static pq_status remember(pq_estimator *self, memo entry, pq_error *err)
{
    if (2 * self->memo_count >= self->memo_capacity) {
        size_t capacity = PQ_MAX(4 * self->memo_capacity, (size_t)64);
        memo *memos;
        PQ_ARENA_NEW(memos, self->arena, capacity, err);
        for (size_t i = 0; i < self->memo_capacity; i++)
            if (self->memos[i].subject)
                *find_memo(memos, capacity, self->memos[i].subject, self->memos[i].topic) =
                    self->memos[i];
        self->memos = memos;
        self->memo_capacity = capacity;
    }
    *find_memo(self->memos, self->memo_capacity, entry.subject, entry.topic) = entry;
    self->memo_count++;
    return PQ_OK;
}

static pq_status add_footer_facts(pq_estimator *self, const pq_catalog_table *table, size_t column,
                                  facts *known, pq_error *err)
{
    const pq_type *type = table->schema->fields[column].type;
    pq_column_summary summary;
    PQ_TRY(pq_dataset_summarize(table->dataset, column, false, self->arena, &summary, err));
    const pq_bounds *bounds = &summary.bounds;
    if (bounds->has_null_count && summary.rows)
        known->null_share = (double)bounds->null_count / (double)summary.rows;
    if (bounds->has_min && bounds->has_max && pq_type_has_magnitude(type)) {
        double *ends;
        PQ_ARENA_ARRAY(ends, self->arena, 2, err);
        ends[0] = pq_value_magnitude(type, &bounds->min);
        ends[1] = pq_value_magnitude(type, &bounds->max);
        known->points = ends;
        known->point_count = isfinite(ends[1] - ends[0]) ? 2 : 0;
        if (pq_storage_is_integer(pq_type_storage(type))) {
            known->distinct = fmax(fmin(known->distinct, ends[1] - ends[0] + 1), 1);
            known->distinct_is_known = true;
            return PQ_OK;
        }
    }
    if (summary.distinct) known->distinct = (double)summary.distinct;
    known->distinct_is_known = summary.distinct > 0;
    return PQ_OK;
}

static pq_status table_facts(pq_estimator *self, const pq_catalog_table *table, size_t column,
                             facts *result, pq_error *err)
{
    const memo *earlier = recall(self, table, MEMO_FIRST_COLUMN + column);
    if (earlier) {
        *result = *(const facts *)earlier->answer;
        return PQ_OK;
    }
    const pq_column_statistics *analyzed = NULL;
    if ((earlier = recall(self, table, MEMO_STATISTICS))) {
        analyzed = earlier->answer;
    } else if (table->dataset) {
        PQ_TRY(pq_table_statistics_load(table->dataset, self->arena, &analyzed, err));
        PQ_TRY(remember(self, (memo){table, MEMO_STATISTICS, analyzed}, err));
    }
    facts *known;
    PQ_ARENA_NEW(known, self->arena, 1, err);
    known->distinct = known->table_rows = fmax((double)table->rows, 1);
    if (analyzed && analyzed[column].distinct > 0) {
        const pq_column_statistics *of = &analyzed[column];
        *known =
            (facts){known->table_rows, of->distinct, true,
                    of->null_share,    of->points,   of->has_histogram ? PQ_HISTOGRAM_POINTS : 0};
    } else if (table->dataset && !pq_type_is_nested(table->schema->fields[column].type)) {
        PQ_TRY(add_footer_facts(self, table, column, known, err));
    }
    *result = *known;
    return remember(self, (memo){table, MEMO_FIRST_COLUMN + column, known}, err);
}

/* The input of `plan` that a column comes from, and the expression that it is there; else NULL. */
static const pq_plan *source_of(const pq_plan *plan, const pq_expr **column)
{
    for (size_t i = 0; plan->kind != PQ_PLAN_UNION && i < plan->input_count; i++)
        if (pq_plan_emits(plan->inputs[i], (*column)->column.id)) return plan->inputs[i];
    size_t at = pq_plan_output_index(plan, *column);
    pq_exprs origins = plan->kind == PQ_PLAN_PROJECT     ? plan->projections
                       : plan->kind == PQ_PLAN_AGGREGATE ? plan->aggregate.keys
                                                         : (pq_exprs){0};
    if (at >= origins.count) return NULL;
    *column = origins.items[at];
    return plan->inputs[0];
}

/* `expr` is over the plan's outputs or, for a scan, over any of its table's columns. */
static pq_status facts_of(pq_estimator *self, const pq_plan *plan, const pq_expr *expr,
                          facts *result, pq_error *err)
{
    if (expr->op == PQ_OP_CAST) {
        PQ_TRY(facts_of(self, plan, expr->args[0], result, err));
        if (!pq_type_is_integer(expr->type) || !pq_type_is_integer(expr->args[0]->type))
            result->point_count = 0;
        return PQ_OK;
    }
    if (expr->op == PQ_OP_COLUMN) {
        if (plan->kind == PQ_PLAN_SCAN)
            return table_facts(self, plan->scan.table, pq_scan_index_of(plan, expr), result, err);
        const pq_plan *source = source_of(plan, &expr);
        if (source) return facts_of(self, source, expr, result, err);
    }
    double rows = plan->kind == PQ_PLAN_SCAN ? (double)plan->scan.table->rows : 0;
    if (plan->kind != PQ_PLAN_SCAN) PQ_TRY(pq_estimate_rows(self, plan, &rows, err));
    *result = (facts){.table_rows = fmax(rows, 1), .distinct = expr->constant ? 1 : fmax(rows, 1)};
    return PQ_OK;
}

static double share_equal(const facts *of)
{
    return of->distinct_is_known ? 1 / of->distinct : EQUALITY_SHARE;
}

/* The share of values below `value`. */
static double share_below(const facts *of, double value)
{
    if (!(value > of->points[0])) return 0;
    for (size_t i = 1; i < of->point_count; i++)
        if (value <= of->points[i])
            return ((double)i - (of->points[i] - value) / (of->points[i] - of->points[i - 1])) /
                   (double)(of->point_count - 1);
    return 1;
}

/* A comparison of an expression with a literal, as the ranks from 0 to 1 that pass. */
typedef struct {
    const pq_expr *subject; /* NULL if the predicate is not of this form. */
    double low, high;
} interval;

static pq_status interval_of(pq_estimator *self, const pq_plan *plan, const pq_expr *predicate,
                             interval *result, pq_error *err)
{
    *result = (interval){0};
    pq_op op = predicate->op;
    if (op < PQ_OP_LT || op > PQ_OP_GE) return PQ_OK;
    size_t literal = pq_expr_is_value(predicate->args[1]);
    if (!pq_expr_is_value(predicate->args[literal])) return PQ_OK;
    if (!literal) op = pq_op_mirror(op);
    const pq_expr *subject = predicate->args[!literal];
    facts of;
    PQ_TRY(facts_of(self, plan, subject, &of, err));
    if (!of.point_count) return PQ_OK;
    double rank =
        share_below(&of, pq_value_magnitude(subject->type, &predicate->args[literal]->value));
    double own = of.distinct_is_known && (op == PQ_OP_LE || op == PQ_OP_GE) ? 1 / of.distinct : 0;
    *result = op <= PQ_OP_LE ? (interval){subject, 0, fmin(rank + own, 1)}
                             : (interval){subject, fmax(rank - own, 0), 1};
    return PQ_OK;
}

static pq_status share_of_all(pq_estimator *self, const pq_plan *plan, pq_exprs conjuncts,
                              double *share, pq_error *err);

static pq_status share_of_any(pq_estimator *self, const pq_plan *plan, pq_exprs operands,
                              double *share, pq_error *err)
{
    double failing = 1;
    for (size_t i = 0; i < operands.count; i++) {
        PQ_TRY(share_of_all(self, plan, pq_exprs_slice(operands, i, 1), share, err));
        failing *= 1 - *share;
    }
    *share = 1 - failing;
    return PQ_OK;
}

static pq_status share_of_one(pq_estimator *self, const pq_plan *plan, const pq_expr *predicate,
                              double *share, pq_error *err)
{
    pq_op op = predicate->op;
    if (op == PQ_OP_AND) return share_of_all(self, plan, pq_args_of(predicate), share, err);
    if (op == PQ_OP_OR) return share_of_any(self, plan, pq_args_of(predicate), share, err);
    if (op == PQ_OP_NOT) {
        PQ_TRY(share_of_all(self, plan, pq_args_of(predicate), share, err));
        *share = 1 - *share;
        return PQ_OK;
    }
    *share = op == PQ_OP_LIKE || op == PQ_OP_STARTS_WITH ? EQUALITY_SHARE : OTHER_SHARE;
    if (op != PQ_OP_EQ && op != PQ_OP_NE && (op < PQ_OP_NULL_SAFE_EQ || op > PQ_OP_IS_NOT_NULL))
        return PQ_OK;
    facts of;
    bool mirrored = op != PQ_OP_IN && predicate->arg_count == 2 && predicate->args[0]->constant;
    PQ_TRY(facts_of(self, plan, predicate->args[mirrored], &of, err));
    *share = op == PQ_OP_IS_NULL       ? of.null_share
             : op == PQ_OP_IS_NOT_NULL ? 1 - of.null_share
             : op == PQ_OP_NE          ? 1 - share_equal(&of) / 2
                              : fmin(share_equal(&of) * (double)(predicate->arg_count - 1), 1);
    return PQ_OK;
}

/* Neighbouring bounds on one expression, as BETWEEN gives, are far from independent. */
static pq_status share_of_all(pq_estimator *self, const pq_plan *plan, pq_exprs conjuncts,
                              double *share, pq_error *err)
{
    interval open = {NULL, 0, 1};
    *share = 1;
    for (size_t i = 0; i < conjuncts.count; i++) {
        interval next;
        double one = 1;
        PQ_TRY(interval_of(self, plan, conjuncts.items[i], &next, err));
        if (!next.subject) {
            PQ_TRY(share_of_one(self, plan, conjuncts.items[i], &one, err));
        } else if (open.subject && pq_expr_equal(open.subject, next.subject)) {
            open = (interval){next.subject, fmax(open.low, next.low), fmin(open.high, next.high)};
        } else {
            one = fmax(open.high - open.low, 0);
            open = next;
        }
        *share *= one;
    }
    *share *= fmax(open.high - open.low, 0);
    return PQ_OK;
}

static pq_status estimate_scan(pq_estimator *self, const pq_plan *plan, double *rows, pq_error *err)
{
    pq_expr_list exact = {0};
    for (size_t i = 0; i < plan->scan.filter_count; i++)
        if (plan->scan.filters[i].pushdown.exact)
            PQ_TRY(pq_expr_list_add(self->arena, &exact, plan->scan.filters[i].predicate, err));
    PQ_TRY(share_of_all(self, plan, exact.all, rows, err));
    *rows *= (double)plan->scan.table->rows;
    return PQ_OK;
}

/* The share of a key's values that its scan's tests on that very column leave. */
static pq_status share_of_key(pq_estimator *self, const pq_plan *plan, const pq_expr *key,
                              double *share, pq_error *err)
{
    *share = 1;
    if (key->op == PQ_OP_CAST) return share_of_key(self, plan, key->args[0], share, err);
    if (key->op != PQ_OP_COLUMN) return PQ_OK;
    if (plan->kind != PQ_PLAN_SCAN) {
        const pq_plan *source = source_of(plan, &key);
        return source ? share_of_key(self, source, key, share, err) : PQ_OK;
    }
    pq_expr_list own = {0};
    for (size_t i = 0; i < plan->scan.filter_count; i++) {
        const pq_expr *test = plan->scan.filters[i].predicate;
        if (plan->scan.filters[i].pushdown.exact && test->arg_count > 1 &&
            pq_expr_equal(test->args[0], key))
            PQ_TRY(pq_expr_list_add(self->arena, &own, test, err));
    }
    return share_of_all(self, plan, own.all, share, err);
}

static pq_status estimate_join(pq_estimator *self, const pq_plan *plan, double left, double *rows,
                               pq_error *err)
{
    const pq_plan_join *join = &plan->join;
    double right, combinations = 1, most_combinations = 1;
    PQ_TRY(pq_estimate_rows(self, plan->inputs[1], &right, err));
    for (size_t k = 0; k < join->key_count; k++) {
        facts a, b;
        PQ_TRY(facts_of(self, plan->inputs[0], join->keys[k].left, &a, err));
        PQ_TRY(facts_of(self, plan->inputs[1], join->keys[k].right, &b, err));
        /* A test on a key is copied to the other side, where it leaves the same values. */
        double shares[2];
        PQ_TRY(share_of_key(self, plan->inputs[0], join->keys[k].left, &shares[0], err));
        PQ_TRY(share_of_key(self, plan->inputs[1], join->keys[k].right, &shares[1], err));
        combinations *= fmax(fmin(a.distinct, b.distinct) * fmax(shares[0], shares[1]), 1);
        most_combinations = fmax(most_combinations, fmin(a.table_rows, b.table_rows));
    }
    double pairs = left * right / fmin(combinations, most_combinations);
    if (join->residual.count) pairs *= OTHER_SHARE;
    switch (join->kind) {
    case PQ_JOIN_INNER: *rows = pairs; break;
    case PQ_JOIN_LEFT: *rows = fmax(pairs, left); break;
    case PQ_JOIN_RIGHT: *rows = fmax(pairs, right); break;
    case PQ_JOIN_FULL: *rows = fmax(pairs, fmax(left, right)); break;
    case PQ_JOIN_SEMI: *rows = fmin(pairs, left); break;
    case PQ_JOIN_ANTI: *rows = fmax(left - pairs, left * OTHER_SHARE); break;
    default: *rows = left;
    }
    return PQ_OK;
}

static pq_status estimate_groups(pq_estimator *self, const pq_plan *plan, double input,
                                 double *rows, pq_error *err)
{
    *rows = 1;
    for (size_t k = 0; k < plan->aggregate.keys.count; k++) {
        facts of;
        PQ_TRY(facts_of(self, plan->inputs[0], plan->aggregate.keys.items[k], &of, err));
        *rows = fmin(*rows * of.distinct, input);
    }
    return PQ_OK;
}

static pq_status estimate_node(pq_estimator *self, const pq_plan *plan, double *rows, pq_error *err)
{
    double input = 0;
    for (size_t i = 0; i < (plan->kind == PQ_PLAN_JOIN ? 1 : plan->input_count); i++) {
        PQ_TRY(pq_estimate_rows(self, plan->inputs[i], rows, err));
        input += *rows;
    }
    *rows = input;
    switch (plan->kind) {
    case PQ_PLAN_SCAN: return estimate_scan(self, plan, rows, err);
    case PQ_PLAN_JOIN: return estimate_join(self, plan, input, rows, err);
    case PQ_PLAN_AGGREGATE: return estimate_groups(self, plan, input, rows, err);
    case PQ_PLAN_VALUES: *rows = (double)plan->values.row_count; break;
    case PQ_PLAN_RANGE: *rows = (double)pq_plan_range_length(plan); break;
    case PQ_PLAN_SORT: *rows = fmin(input, (double)plan->sort.limit); break;
    case PQ_PLAN_LIMIT: *rows = fmin(input, (double)plan->limit.count); break;
    case PQ_PLAN_FILTER:
        PQ_TRY(share_of_all(self, plan->inputs[0], plan->conditions, rows, err));
        *rows *= input;
        break;
    default: break;
    }
    return PQ_OK;
}

pq_status pq_estimate_rows(pq_estimator *estimator, const pq_plan *plan, double *rows,
                           pq_error *err)
{
    const memo *earlier = recall(estimator, plan, MEMO_ROWS);
    if (earlier) {
        *rows = *(const double *)earlier->answer;
        return PQ_OK;
    }
    double *kept;
    PQ_ARENA_ARRAY(kept, estimator->arena, 1, err);
    PQ_TRY(estimate_node(estimator, plan, rows, err));
    /* At least a row, so that products still tell plans apart; and never infinite. */
    *kept = *rows = plan->kind == PQ_PLAN_EMPTY ? 0 : fmin(fmax(*rows, 1), (double)INT64_MAX / 2);
    return remember(estimator, (memo){plan, MEMO_ROWS, kept}, err);
}
