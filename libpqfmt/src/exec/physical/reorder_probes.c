/* Revises the order of a chain of joins, once each has its build side and none has been probed.
 *
 *     (facts x a) x b   ->   (facts x b) x a
 *
 * The joins keep their indexes. Only the columns that pass between them are laid out anew. */
#include "exec/join/probe.h"
#include "exec/physical/build.h"

/* Heuristics. A join overtakes another only if it passes OVERTAKING_RATIO times fewer rows. */
enum { MAX_CHAIN = 16, OVERTAKING_RATIO = 2 };

typedef struct {
    pq_step *node;
    pq_exprs keys; /* Over the probe side. */
    pq_expr_set key_columns;
    double share; /* The rows that it gives for each that it is given. */
} probe;

/* From the first probe to the last. */
typedef struct {
    pq_step *source;
    probe probes[MAX_CHAIN];
    size_t count;
} chain;

static pq_step *build_input(const pq_step *join)
{
    return join->inputs[join->join.build_side];
}

static pq_step *probe_source(const pq_step *join)
{
    pq_step *input = join->inputs[pq_other_side(join->join.build_side)];
    return input->kind == PQ_STEP_ARRANGE ? input->inputs[0] : input;
}

static const pq_expr *probe_key(const pq_step *join, size_t k)
{
    const pq_join_key *key = &join->plan->join.keys[k];
    return join->join.build_side == PQ_LEFT ? key->right : key->left;
}

/* A key that can fail may be guarded by the joins below it. */
static bool can_move(const pq_step *node)
{
    if (node->kind != PQ_STEP_JOIN || !pq_join_can_move(node->op)) return false;
    for (size_t k = 0; k < node->plan->join.key_count; k++)
        if (probe_key(node, k)->can_fail || !probe_key(node, k)->deterministic) return false;
    return true;
}

/* The planned share, corrected by how far off the estimate of the build side was. */
static pq_status measure(pq_step *node, probe *to, pq_error *err)
{
    pq_estimator *estimator = &node->physical->estimator;
    pq_join_side built = node->join.build_side;
    double rows, sides[2];
    PQ_TRY(pq_estimate_rows(estimator, node->plan, &rows, err));
    for (size_t side = 0; side < 2; side++)
        PQ_TRY(pq_estimate_rows(estimator, node->plan->inputs[side], &sides[side], err));
    *to = (probe){.node = node,
                  .share = rows / PQ_MAX(sides[pq_other_side(built)], 1.0) *
                           (double)pq_step_rows(build_input(node)) / PQ_MAX(sides[built], 1.0)};
    if (node->plan->join.kind == PQ_JOIN_SEMI) to->share = PQ_MIN(to->share, 1.0);
    pq_expr_list keys = {0};
    for (size_t k = 0; k < node->plan->join.key_count; k++)
        PQ_TRY(pq_expr_list_add(pq_step_arena(node), &keys, probe_key(node, k), err));
    to->keys = keys.all;
    return pq_expr_set_add_columns(pq_step_arena(node), &to->key_columns, to->keys, err);
}

static bool needs(const probe *later, const probe *earlier)
{
    pq_exprs offered = build_input(earlier->node)->columns;
    for (size_t i = 0; i < offered.count; i++)
        if (pq_expr_set_has(&later->key_columns, offered.items[i])) return true;
    return false;
}

/* An insertion sort, in which a join never passes the one that gives it its keys. */
static bool sort_probes(chain *self)
{
    bool changed = false;
    for (size_t i = 1; i < self->count; i++) {
        probe moving = self->probes[i];
        size_t place = i;
        for (; place && !needs(&moving, &self->probes[place - 1]) &&
               OVERTAKING_RATIO * moving.share < self->probes[place - 1].share;
             place--)
            self->probes[place] = self->probes[place - 1];
        self->probes[place] = moving;
        moving.node->join.has_overtaken |= place != i;
        changed |= place != i;
    }
    return changed;
}

static void adopt_join(pq_step *node, const pq_step *from)
{
    node->plan = from->plan;
    node->op = from->op;
    node->inputs = from->inputs;
    node->meters = from->meters;
    node->join = from->join;
    node->filters = from->filters;
    build_input(node)->parent = node;
    for (pq_runtime_filter *link = node->filters; link; link = link->next_of_source)
        link->source = node;
}

/* The chain's reader holds on to `top`, so that node takes over the join that now comes last. */
static void keep_on_top(chain *self, pq_step *top)
{
    probe *last = &self->probes[self->count - 1];
    for (probe *former = self->probes; former < last; former++) {
        if (former->node != top) continue;
        pq_step saved = *top;
        adopt_join(top, last->node);
        adopt_join(last->node, &saved);
        former->node = last->node;
        last->node = top;
        return;
    }
}

/* Makes the join at `place` emit what the later ones and the chain's reader want. */
static pq_status choose_columns(const chain *self, size_t place, const pq_step *input,
                                pq_error *err)
{
    pq_step *node = self->probes[place].node;
    pq_arena *arena = pq_step_arena(node);
    pq_expr_set wanted = {0}, chosen = {0};
    pq_exprs offered;
    PQ_TRY(
        pq_expr_set_add_columns(arena, &wanted, self->probes[self->count - 1].node->columns, err));
    for (size_t i = place + 1; i < self->count; i++)
        PQ_TRY(pq_expr_set_add_columns(arena, &wanted, self->probes[i].keys, err));
    PQ_TRY(pq_exprs_concat(arena, input->columns, build_input(node)->columns, &offered, err));
    for (size_t i = 0; i < offered.count; i++)
        if (pq_expr_set_has(&wanted, offered.items[i]))
            PQ_TRY(pq_expr_set_add(arena, &chosen, offered.items[i], err));
    return pq_step_set_columns(node, chosen.list.all, err);
}

static pq_status feed_from(const probe *join, pq_step *input, pq_error *err)
{
    pq_step *node = join->node;
    pq_arena *arena = pq_step_arena(node);
    pq_join_side built = node->join.build_side, probed = pq_other_side(built);
    pq_input_layout layouts[2] = {0};
    pq_expr_set of_build = {0};
    pq_join_column *outputs;
    PQ_TRY(pq_expr_list_extend(arena, &layouts[probed].list, join->keys, err));
    PQ_TRY(pq_expr_list_extend(arena, &layouts[built].list, build_input(node)->columns, err));
    PQ_TRY(pq_expr_set_add_columns(arena, &of_build, build_input(node)->columns, err));
    PQ_ARENA_ARRAY(outputs, arena, node->columns.count, err);
    for (size_t i = 0; i < node->columns.count; i++) {
        const pq_expr *column = node->columns.items[i];
        outputs[i].side = pq_expr_set_has(&of_build, column) ? built : probed;
        PQ_TRY(pq_place_expr(arena, &layouts[outputs[i].side], column, &outputs[i].column, err));
    }
    PQ_TRY(pq_step_arrange(&input, layouts[probed].list.all, err));
    node->inputs[probed] = input;
    input->parent = node;
    pq_join_move(node->op, &input->stream, (pq_join_columns){outputs, node->columns.count},
                 node->stream.schema);
    return pq_stream_start(&input->stream, err);
}

pq_status pq_reorder_probes(pq_step *top, pq_error *err)
{
    chain self = {.source = top};
    pq_step *joins[MAX_CHAIN];
    for (; self.count < MAX_CHAIN && can_move(self.source); self.source = probe_source(self.source))
        joins[self.count++] = self.source;
    if (self.count < 2) return PQ_OK;
    for (size_t i = 0; i < self.count; i++)
        PQ_TRY(measure(joins[self.count - 1 - i], &self.probes[i], err));
    if (!sort_probes(&self)) return PQ_OK;

    keep_on_top(&self, top);
    pq_step *input = self.source;
    for (size_t i = 0; i < self.count; input = self.probes[i++].node) {
        if (i + 1 < self.count) PQ_TRY(choose_columns(&self, i, input, err));
        PQ_TRY(feed_from(&self.probes[i], input, err));
    }
    return PQ_OK;
}
