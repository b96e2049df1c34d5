#include "optimize/optimizer.h"

#include <glib.h>

#include "base/suggest.h"
#include "optimize/rules.h"
#include "plan/print.h"

/* Any plan is correct, so a batch that has not settled after this many rounds just stops. */
enum { MAX_ROUNDS = 100, LONGEST_NAME = 64 };

/* Wide tables shrink first, so that no other rule pays for their unused columns. */
static const pq_rule *const narrowing[] = {&pq_rule_rewrite_subqueries, &pq_rule_prune_columns,
                                           NULL};

static const pq_rule *const simplifying[] = {&pq_rule_constant_folding,
                                             &pq_rule_reassociate_constants,
                                             &pq_rule_null_propagation,
                                             &pq_rule_simplify_conditionals,
                                             &pq_rule_simplify_comparisons,
                                             &pq_rule_simplify_like,
                                             &pq_rule_simplify_fields,
                                             &pq_rule_unwrap_date_text,
                                             &pq_rule_unwrap_functions,
                                             &pq_rule_boolean_simplification,
                                             &pq_rule_merge_equalities,
                                             &pq_rule_eliminate_contradictions,
                                             &pq_rule_simplify_predicates,
                                             &pq_rule_propagate_empty,
                                             &pq_rule_inline_single_row,
                                             &pq_rule_eliminate_outer_join,
                                             &pq_rule_infer_anti_join,
                                             &pq_rule_rewrite_subqueries,
                                             &pq_rule_push_down_predicates,
                                             &pq_rule_push_down_semi_join,
                                             &pq_rule_collapse_project,
                                             &pq_rule_combine_unions,
                                             &pq_rule_remove_redundant_aggregates,
                                             &pq_rule_eliminate_sorts,
                                             &pq_rule_top_n,
                                             &pq_rule_push_down_limit,
                                             NULL};

/* These read footers, or add conditions without checking for them and so would never settle. */
static const pq_rule *const inferring[] = {
    &pq_rule_prune_columns,         &pq_rule_remove_unused_join, &pq_rule_metadata_aggregate,
    &pq_rule_push_extra_predicates, &pq_rule_infer_filters,      NULL};

/* An inferred comparison, once pushed down, may meet further equalities. */
static const pq_rule *const inferring_again[] = {&pq_rule_infer_comparisons, NULL};

/* These hide from the rules above what those look for. */
static const pq_rule *const finishing[] = {&pq_rule_window_group_limit,
                                           &pq_rule_push_into_scan,
                                           &pq_rule_order_joins,
                                           &pq_rule_rank_large_percentiles,
                                           &pq_rule_prune_and_trim_columns,
                                           &pq_rule_collapse_project,
                                           &pq_rule_prune_nested,
                                           NULL};

typedef struct {
    const pq_rule *const *rules;
    int rounds;
} batch;

static const batch batches[] = {
    {narrowing, 1},       {simplifying, MAX_ROUNDS}, {inferring, 1}, {simplifying, MAX_ROUNDS},
    {inferring_again, 1}, {simplifying, MAX_ROUNDS}, {finishing, 1}};

/* A rule has a bit for each place that it holds in the batches, taken in order. */
_Static_assert(PQ_COUNT_OF(narrowing) + 3 * PQ_COUNT_OF(simplifying) +
                       PQ_COUNT_OF(inferring_again) + PQ_COUNT_OF(inferring) +
                       PQ_COUNT_OF(finishing) - PQ_COUNT_OF(batches) <=
                   8 * sizeof(pq_rule_set),
               "pq_rule_set has too few bits");

static const pq_rule *rule_at(size_t place)
{
    for (size_t i = 0; i < PQ_COUNT_OF(batches); i++)
        for (const pq_rule *const *rule = batches[i].rules; *rule; rule++)
            if (place-- == 0) return *rule;
    return NULL;
}

static pq_rule_set places_of(const char *name)
{
    pq_rule_set set = 0;
    const pq_rule *rule;
    for (size_t place = 0; (rule = rule_at(place)); place++)
        if (pq_names_match(name, rule->name) || pq_names_match(name, "all"))
            set |= (pq_rule_set)1 << place;
    return set;
}

pq_status pq_rule_set_parse(const char *names, pq_rule_set *set, pq_error *err)
{
    *set = 0;
    while (names && *(names += strspn(names, ", "))) {
        size_t length = strcspn(names, ", ");
        char name[LONGEST_NAME];
        g_strlcpy(name, names, PQ_MIN(length + 1, sizeof name));
        names += length;
        pq_rule_set places = places_of(name);
        *set |= places;
        if (places) continue;
        pq_suggestion suggestion = {.unknown = name};
        const pq_rule *rule;
        pq_suggestion_offer(&suggestion, "all");
        for (size_t place = 0; (rule = rule_at(place)); place++)
            pq_suggestion_offer(&suggestion, rule->name);
        pq_error_set(err, PQ_USAGE, "unknown rule '%s'", name);
        pq_suggestion_append(&suggestion, err);
        return PQ_USAGE;
    }
    return PQ_OK;
}

/* A rule that would take the plan past a limit of size is left out. */
static pq_status try_rule(pq_planner *planner, const pq_rule *rule, const pq_plan **plan,
                          pq_error *err)
{
    const pq_plan *result;
    pq_status status = pq_rule_apply(planner, rule, *plan, &result, err);
    if (status == PQ_OK) *plan = result;
    return status == PQ_LIMIT ? PQ_OK : status;
}

/* `disabled` has a bit for each of the batch's rules, from the lowest. */
static pq_status run_batch(pq_planner *planner, const batch *rules, size_t count,
                           pq_rule_set disabled, pq_buffer *trace, const pq_plan **plan,
                           pq_error *err)
{
    size_t idle = 0; /* Rules in a row that have changed nothing. */
    for (size_t step = 0; step < rules->rounds * count && idle < count; step++) {
        const pq_rule *rule = rules->rules[step % count];
        const pq_plan *before = *plan;
        if (!(disabled >> step % count & 1)) PQ_TRY(try_rule(planner, rule, plan, err));
        idle = *plan == before ? idle + 1 : 0;
        if (idle || !trace) continue;
        PQ_TRY(pq_buffer_printf(trace, err, "=== Applying Rule %s ===\n", rule->name));
        PQ_TRY(pq_plan_format(*plan, trace, err));
        PQ_TRY(pq_buffer_printf(trace, err, "\n"));
    }
    return PQ_OK;
}

pq_status pq_optimize(pq_planner *planner, const pq_plan *plan, pq_rule_set disabled,
                      pq_buffer *trace, const pq_plan **optimized, pq_error *err)
{
    const pq_plan *simplest = NULL;
    *optimized = plan;
    for (size_t i = 0; i < PQ_COUNT_OF(batches); i++) {
        size_t count = 0;
        while (batches[i].rules[count]) count++;
        bool simplifies = batches[i].rules == simplifying;
        if (!simplifies || *optimized != simplest)
            PQ_TRY(run_batch(planner, &batches[i], count, disabled, trace, optimized, err));
        if (simplifies) simplest = *optimized;
        disabled >>= count;
    }
    return PQ_OK;
}
