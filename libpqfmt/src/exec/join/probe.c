#include "exec/join/probe.h"

#include "base/cpu.h"
#include "exec/hashing/keys.h"
#include "vector/mask.h"

/* Rows of the two sides that come out together. A side that is absent is NULL throughout. */
typedef struct {
    uint32_t *probe, *build;
    size_t count;
    bool whole_batch; /* `probe` is every row, in order. */
} pairs;

pq_join_keep pq_join_keeps(pq_join_kind kind, pq_join_side side)
{
    if (side == PQ_RIGHT)
        return kind == PQ_JOIN_RIGHT || kind == PQ_JOIN_FULL ? PQ_KEEP_UNMATCHED : PQ_KEEP_NONE;
    switch (kind) {
    case PQ_JOIN_INNER:
    case PQ_JOIN_RIGHT: return PQ_KEEP_NONE;
    case PQ_JOIN_SEMI: return PQ_KEEP_MATCHED;
    case PQ_JOIN_MARK: return PQ_KEEP_ALL;
    default: return PQ_KEEP_UNMATCHED;
    }
}

pq_status pq_join_build_index(const pq_join_spec *spec, pq_join_index *index, bool shared,
                              pq_error *err)
{
    bool keeps = pq_join_keeps(spec->kind, spec->build_side) != PQ_KEEP_NONE;
    pq_index_use use = {.shared = shared,
                        .notes_matches = keeps,
                        .wants_one_match =
                            !pq_join_emits_right(spec->kind) && !spec->residual && !keeps,
                        .inequalities = spec->inequalities[spec->build_side]};
    return pq_join_index_build(index, use, err);
}

void pq_prober_free(pq_prober *prober)
{
    pq_evaluator_free(prober->residual);
    for (size_t side = 0; side < 2; side++) pq_evaluator_free(prober->band_values[side]);
    pq_arena_free(&prober->memory);
}

/* Closes the gaps among the heads, and notes whose they are. Most joins leave no gap. */
PQ_INLINE size_t keep_found_body(uint32_t *restrict heads, uint32_t count, uint32_t *restrict rows)
{
    uint32_t greatest = 0, kept = 0;
    for (uint32_t row = 0; row < count; row++) {
        rows[row] = row;
        greatest = PQ_MAX(greatest, heads[row]);
    }
    if (greatest != PQ_NO_ROW) return count;
    for (uint32_t row = 0; row < count; row++) {
        uint32_t head = heads[row];
        rows[kept] = row;
        heads[kept] = head;
        kept += head != PQ_NO_ROW;
    }
    return kept;
}
PQ_KERNEL(size_t, keep_found, (uint32_t * heads, uint32_t count, uint32_t *rows),
          (heads, count, rows))

static pq_status find_heads(pq_prober *prober, const pq_batch *batch, uint32_t *heads,
                            pq_error *err)
{
    const pq_join_index *index = prober->index;
    pq_arena *memory = &prober->memory;
    prober->band_ends = NULL;
    if (!index->band.order)
        return pq_join_index_find(index, batch->columns, batch->count, memory, heads, err);
    pq_join_side side = pq_other_side(prober->spec->build_side);
    pq_evaluator **values = &prober->band_values[side];
    if (!*values)
        PQ_TRY(pq_evaluator_new(memory->context, prober->spec->inequalities[side].values, values,
                                err));
    PQ_ARENA_ARRAY(prober->band_ends, memory, batch->count, err);
    return pq_band_find(&index->band, *values, batch, memory, heads, prober->band_ends, err);
}

pq_status pq_prober_feed(pq_prober *prober, const pq_batch *batch, pq_error *err)
{
    pq_arena *memory = &prober->memory;
    if (prober->spec->residual && !prober->residual)
        PQ_TRY(pq_evaluator_new(memory->context, prober->spec->residual, &prober->residual, err));
    pq_arena_reset(memory);
    uint32_t *walking, *cursors;
    PQ_ARENA_NEW(prober->matched, memory, batch->count, err);
    PQ_ARENA_ARRAY(walking, memory, batch->count, err);
    PQ_ARENA_ARRAY(cursors, memory, batch->count, err);
    PQ_TRY(find_heads(prober, batch, cursors, err));
    if (prober->earlier_matches)
        pq_mask_from_bits(prober->earlier_matches, batch->count, prober->matched);
    prober->batch = *batch;
    prober->walking = walking;
    prober->cursors = cursors;
    prober->walking_count = keep_found(cursors, (uint32_t)batch->count, walking);
    prober->rounds = 0;
    return PQ_OK;
}

/* Takes one step along the last `count` chains, so that their cache misses overlap. */
static void step_chains(pq_prober *prober, size_t count, pairs *found)
{
    size_t kept = prober->walking_count - count;
    uint32_t *rows = memcpy(found->probe + found->count, prober->walking + kept, 4 * count);
    uint32_t *links = memcpy(found->build + found->count, prober->cursors + kept, 4 * count);
    const uint32_t *chains = prober->index->next, *ends = prober->band_ends;
    uint32_t *restrict walking = prober->walking, *restrict cursors = prober->cursors;
    for (size_t i = 0; i < count; i++) {
        uint32_t next = chains[links[i]];
        walking[kept] = rows[i];
        cursors[kept] = next;
        kept += ends ? links[i] != ends[rows[i]] : next != PQ_NO_ROW;
    }
    prober->walking_count = kept;
    found->count += count;
}

static pq_status walk_chains(pq_prober *prober, pq_arena *arena, pairs *found, pq_error *err)
{
    *found =
        (pairs){.whole_batch = !prober->rounds && prober->walking_count == prober->batch.count};
    if (!prober->index->next) {
        *found =
            (pairs){prober->walking, prober->cursors, prober->walking_count, found->whole_batch};
        prober->walking_count = 0;
        return PQ_OK;
    }
    PQ_ARENA_ARRAY(found->probe, arena, PQ_BATCH_ROWS, err);
    PQ_ARENA_ARRAY(found->build, arena, PQ_BATCH_ROWS, err);
    /* A join that wants only one match takes ever more steps between looks, starting with one. */
    size_t end = pq_join_emits_right(prober->spec->kind) ? SIZE_MAX : 2 * prober->rounds + 1;
    for (; prober->walking_count && found->count < PQ_BATCH_ROWS && prober->rounds < end;
         prober->rounds++)
        step_chains(prober, PQ_MIN(prober->walking_count, PQ_BATCH_ROWS - found->count), found);
    found->whole_batch &= found->count == prober->batch.count;
    return PQ_OK;
}

static pq_status take_build_column(const pq_join_index *index, size_t column, const pairs *rows,
                                   pq_arena *arena, pq_vector *result, pq_error *err)
{
    const pq_vector *from = &index->columns[column];
    if (!index->dictionary_ids || pq_type_is_nested(from->type))
        return pq_vector_take(from, rows->build, rows->count, arena, result, err);
    *result = (pq_vector){.type = from->type,
                          .form = PQ_DICTIONARY,
                          .values = from->values,
                          .codes = rows->build,
                          .entry_count = (uint32_t)index->rows.count,
                          .dictionary_id = index->dictionary_ids[column]};
    if (!from->validity) return PQ_OK;
    uint64_t *validity;
    PQ_ARENA_NEW(validity, arena, pq_bit_words(rows->count), err);
    pq_gather_bits(from->validity, rows->build, rows->count, validity, 0);
    result->validity = validity;
    return PQ_OK;
}

static pq_status take_column(const pq_prober *prober, pq_join_column column, const pairs *rows,
                             pq_arena *arena, pq_vector *result, pq_error *err)
{
    bool of_build = column.side == prober->spec->build_side;
    if (!(of_build ? rows->build : rows->probe)) {
        const pq_type *schema = prober->spec->inputs[column.side]->schema;
        return pq_vector_nulls(schema->fields[column.column].type, rows->count, arena, result, err);
    }
    if (of_build) return take_build_column(prober->index, column.column, rows, arena, result, err);
    *result = prober->batch.columns[column.column];
    if (rows->whole_batch) return PQ_OK;
    return pq_vector_take(result, rows->probe, rows->count, arena, result, err);
}

static pq_status assemble(const pq_prober *prober, pq_join_columns wanted, const pairs *rows,
                          const pq_vector *mark, pq_arena *arena, pq_batch *result, pq_error *err)
{
    pq_vector *columns;
    PQ_ARENA_ARRAY(columns, arena, wanted.count, err);
    *result = (pq_batch){columns, rows->count};
    for (size_t i = 0; rows->count && i < wanted.count; i++) {
        if (mark && wanted.items[i].side == PQ_MARK)
            columns[i] = *mark;
        else
            PQ_TRY(take_column(prober, wanted.items[i], rows, arena, &columns[i], err));
    }
    return PQ_OK;
}

static pq_status confirm_keys(const pq_prober *prober, pairs *found, pq_arena *arena, pq_error *err)
{
    uint8_t *same;
    PQ_ARENA_ARRAY(same, arena, found->count, err);
    if (!pq_keys_match(prober->batch.columns, found->probe, prober->index->columns, found->build,
                       prober->spec->keys.count, found->count, same))
        return PQ_OK;
    size_t kept = 0;
    for (size_t i = 0; i < found->count; i++) {
        found->probe[kept] = found->probe[i];
        found->build[kept] = found->build[i];
        kept += same[i];
    }
    found->count = kept;
    found->whole_batch = false;
    return PQ_OK;
}

static pq_status apply_residual(const pq_prober *prober, pairs *found, pq_arena *arena,
                                pq_error *err)
{
    pq_batch joined;
    pq_selection passed;
    PQ_TRY(assemble(prober, prober->spec->residual_columns, found, NULL, arena, &joined, err));
    PQ_TRY(pq_evaluate_predicate(prober->residual, &joined, &passed, err));
    for (size_t i = 0; passed.rows && i < passed.count; i++) {
        found->probe[i] = found->probe[passed.rows[i]];
        found->build[i] = found->build[passed.rows[i]];
    }
    found->whole_batch &= passed.count == found->count;
    found->count = passed.count;
    return PQ_OK;
}

static void note_build_matches(pq_prober *prober, const pairs *found)
{
    /* Where only existence counts and keys alone decide, whoever marked a row goes on to mark the
     * rest of its chain, so a probe row that meets a marked row is done. */
    bool hands_over = !pq_join_emits_right(prober->spec->kind) && !prober->spec->residual;
    for (size_t i = 0; i < found->count; i++) {
        _Atomic uint8_t *mark = &prober->index->matched[found->build[i]];
        if (hands_over && prober->matched[found->probe[i]]) continue;
        if (!atomic_load_explicit(mark, memory_order_relaxed))
            atomic_store_explicit(mark, 1, memory_order_relaxed);
        else if (hands_over)
            prober->matched[found->probe[i]] = 1;
    }
}

static pq_status note_matches(pq_prober *prober, const pairs *found, pq_error *err)
{
    const pq_join_spec *spec = prober->spec;
    uint8_t *matched = prober->matched, repeated = 0;
    if (prober->index->matched) note_build_matches(prober, found);
    if (pq_join_keeps(spec->kind, pq_other_side(spec->build_side)) != PQ_KEEP_NONE) {
        for (size_t i = 0; i < found->count; i++) {
            repeated |= matched[found->probe[i]];
            matched[found->probe[i]] = 1;
        }
    }
    if (repeated && spec->kind == PQ_JOIN_SINGLE)
        return PQ_FAIL(err, PQ_BAD_DATA, "a scalar subquery gave more than one row");
    if (pq_join_emits_right(spec->kind)) return PQ_OK;
    size_t kept = 0;
    for (size_t i = 0; i < prober->walking_count; i++) {
        prober->cursors[kept] = prober->cursors[i];
        prober->walking[kept] = prober->walking[i];
        kept += !matched[prober->walking[i]];
    }
    prober->walking_count = kept;
    return PQ_OK;
}

static size_t select_kept(pq_join_keep keep, const uint8_t *matched, size_t first, size_t count,
                          uint32_t *rows)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        rows[kept] = (uint32_t)(first + i);
        kept += keep == PQ_KEEP_ALL || matched[i] == (keep == PQ_KEEP_MATCHED);
    }
    return kept;
}

/* For IN and NOT IN: a row without a match is unknown if it or some build row has a NULL key. */
static pq_status mark_unknown(const pq_prober *prober, pq_arena *arena, pq_vector *mark,
                              pq_error *err)
{
    uint64_t *known;
    PQ_ARENA_NEW(known, arena, pq_bit_words(prober->batch.count), err);
    for (size_t row = 0; row < prober->batch.count; row++) {
        bool unknown = prober->build_has_null || pq_vector_is_null(prober->batch.columns, row);
        known[row / 64] |= (uint64_t)(prober->matched[row] | !unknown) << (row % 64);
        if (prober->spec->kind == PQ_JOIN_ANTI) prober->matched[row] |= unknown;
    }
    mark->validity = known;
    return PQ_OK;
}

static pq_status emit_probe_rows(const pq_prober *prober, pq_arena *arena, pq_batch *result,
                                 pq_error *err)
{
    const pq_join_spec *spec = prober->spec;
    pq_join_keep keep = pq_join_keeps(spec->kind, pq_other_side(spec->build_side));
    if (keep == PQ_KEEP_NONE) return PQ_OK;
    pq_vector mark = {.type = pq_type_of(PQ_TYPE_BOOLEAN), .values = prober->matched};
    if (spec->null_aware && prober->build_has_rows &&
        (prober->build_has_null || prober->batch.columns[0].validity))
        PQ_TRY(mark_unknown(prober, arena, &mark, err));
    pairs rows = {.probe = prober->walking};
    rows.count = select_kept(keep, prober->matched, 0, prober->batch.count, rows.probe);
    rows.whole_batch = rows.count == prober->batch.count;
    return assemble(prober, spec->outputs, &rows, &mark, arena, result, err);
}

pq_status pq_prober_next(pq_prober *prober, pq_arena *arena, pq_batch *result, pq_error *err)
{
    *result = (pq_batch){0};
    while (prober->walking_count) {
        pairs found;
        pq_arena_reset(arena);
        PQ_TRY(pq_check_cancelled(arena->context, err));
        PQ_TRY(walk_chains(prober, arena, &found, err));
        if (!prober->index->exact) PQ_TRY(confirm_keys(prober, &found, arena, err));
        if (prober->residual && found.count) PQ_TRY(apply_residual(prober, &found, arena, err));
        PQ_TRY(note_matches(prober, &found, err));
        if (found.count && pq_join_emits_right(prober->spec->kind))
            return assemble(prober, prober->spec->outputs, &found, NULL, arena, result, err);
    }
    pq_arena_reset(arena);
    if (prober->batch.count && !prober->pieces_follow)
        PQ_TRY(emit_probe_rows(prober, arena, result, err));
    else if (prober->batch.count && prober->earlier_matches)
        pq_mask_to_bits(prober->matched, prober->batch.count, prober->earlier_matches);
    prober->batch.count = 0;
    return PQ_OK;
}

pq_status pq_prober_next_build_rows(const pq_prober *prober, size_t *first, size_t end,
                                    pq_arena *arena, pq_batch *result, pq_error *err)
{
    const pq_join_spec *spec = prober->spec;
    pairs rows = {0};
    uint8_t *matched;
    pq_arena_reset(arena);
    PQ_ARENA_ARRAY(rows.build, arena, PQ_BATCH_ROWS, err);
    PQ_ARENA_ARRAY(matched, arena, PQ_BATCH_ROWS, err);
    while (!rows.count && *first < end) {
        size_t count = PQ_MIN(end - *first, (size_t)PQ_BATCH_ROWS);
        for (size_t i = 0; i < count; i++)
            matched[i] =
                atomic_load_explicit(&prober->index->matched[*first + i], memory_order_relaxed);
        rows.count = select_kept(pq_join_keeps(spec->kind, spec->build_side), matched, *first,
                                 count, rows.build);
        *first += count;
    }
    pq_vector mark = {.type = pq_type_of(PQ_TYPE_BOOLEAN), .values = matched};
    return assemble(prober, spec->outputs, &rows, &mark, arena, result, err);
}
