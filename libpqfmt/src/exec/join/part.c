#include "exec/join/part.h"

#include "exec/hashing/key_table.h"

void pq_join_part_free(pq_join_part *part)
{
    pq_join_index_free(&part->index);
    pq_walk_free(&part->walk);
    pq_arena_free(&part->memory);
    pq_buffer_free(&part->probe_matches);
}

void pq_join_part_begin(pq_join_part *part, const pq_partitions *sides, size_t number)
{
    part->build_block = 0;
    pq_walk_begin(&part->walk, sides, number);
}

/* Whichever is smaller in the part in hand, so that a hot key's rows are streamed. */
static pq_join_side side_to_build(const pq_join_part *part)
{
    const pq_partition_walk *walk = &part->walk;
    bool left_is_smaller = walk->piles[PQ_LEFT]->bytes < walk->piles[PQ_RIGHT]->bytes;
    return left_is_smaller && pq_join_can_build_left(&part->spec) ? PQ_LEFT : PQ_RIGHT;
}

static uint64_t memory_for(uint64_t bytes, uint64_t rows)
{
    return 2 * bytes + PQ_INDEX_BYTES_PER_ROW * rows;
}

static uint64_t memory_to_build(const pq_join_part *part)
{
    const pq_pile *pile = part->walk.piles[side_to_build(part)];
    return memory_for(pile->bytes, pile->rows);
}

/* The end of as many blocks from `first` as there is room for, and at least one. */
static size_t end_of_piece(const pq_partition_walk *walk, const pq_pile *pile, size_t first)
{
    size_t end = first;
    for (uint64_t size = 0; end < pile->block_count; end++) {
        size += memory_for(pile->blocks[end].size, pile->blocks[end].rows);
        if (end > first && !pq_walk_has_room(walk, size)) break;
    }
    return end;
}

/* With `seen`, which has the pile's schema, rows that repeat are loaded once. */
static pq_status load_rows(pq_join_part *part, const pq_pile *pile, pq_key_table *seen,
                           pq_error *err)
{
    pq_arena *memory = &part->memory;
    size_t end = seen ? pile->block_count : end_of_piece(&part->walk, pile, part->build_block);
    while (part->build_block < end) {
        pq_batch batch;
        PQ_TRY(pq_pile_next(pile, &part->build_block, memory, &batch, err));
        if (seen) {
            size_t known = seen->keys.count;
            uint32_t *ids;
            PQ_ARENA_ARRAY(ids, memory, batch.count, err);
            PQ_TRY(pq_key_table_intern(seen, batch.columns, batch.count, memory, ids, err));
            if (seen->keys.count == known) continue;
            PQ_TRY(
                pq_table_slice(&seen->keys, known, seen->keys.count - known, memory, &batch, err));
        }
        PQ_TRY(pq_table_append(&part->index.rows, batch.columns,
                               (pq_selection){.count = batch.count}, err));
    }
    return PQ_OK;
}

/* Splits the part in hand as far as that helps, and chooses its build side. */
static pq_status plan_part(pq_join_part *part, int worker, pq_operator *owner, bool *wants_distinct,
                           pq_error *err)
{
    pq_partition_walk *walk = &part->walk;
    while (pq_walk_should_split(walk, memory_to_build(part)))
        PQ_TRY(pq_walk_split(walk, worker, owner, err));
    /* A key may be hot on both sides. Where only existence counts, one of its rows will do. */
    *wants_distinct = !pq_join_emits_right(part->spec.kind) && !part->spec.residual &&
                      !pq_walk_has_room(walk, memory_to_build(part));
    part->spec.build_side = *wants_distinct ? PQ_RIGHT : side_to_build(part);
    part->probe_matches.size = 0;
    return PQ_OK;
}

pq_status pq_join_part_load(pq_join_part *part, int worker, pq_operator *owner, pq_error *err)
{
    pq_context *context = part->memory.context;
    bool wants_distinct = false;
    pq_join_index_free(&part->index);
    if (!part->build_block) PQ_TRY(plan_part(part, worker, owner, &wants_distinct, err));
    const pq_pile *pile = part->walk.piles[part->spec.build_side];
    PQ_TRY(pq_join_index_init(&part->index, context, pile->schema, part->spec.keys, err));
    pq_key_table seen = {0};
    pq_status status =
        wants_distinct ? pq_key_table_init(&seen, context, pile->schema, err) : PQ_OK;
    if (status == PQ_OK) status = load_rows(part, pile, wants_distinct ? &seen : NULL, err);
    pq_key_table_free(&seen);
    PQ_TRY(status);
    part->probe_block = 0;
    return pq_join_build_index(&part->spec, &part->index, false, err);
}

static bool pieces_follow(const pq_join_part *part)
{
    return part->build_block < part->walk.piles[part->spec.build_side]->block_count;
}

pq_status pq_join_part_read(pq_join_part *part, pq_prober *prober, pq_batch *batch, pq_error *err)
{
    enum { BLOCK_BYTES = PQ_BATCH_ROWS / 8 };
    pq_join_side side = pq_other_side(part->spec.build_side);
    const pq_pile *pile = part->walk.piles[side];
    pq_buffer *bits = &part->probe_matches;
    prober->pieces_follow = pieces_follow(part);
    if (prober->pieces_follow && !bits->size &&
        pq_join_keeps(part->spec.kind, side) != PQ_KEEP_NONE) {
        PQ_TRY(pq_buffer_renew(bits, pile->block_count * BLOCK_BYTES, err));
        memset(bits->data, 0, bits->size);
    }
    prober->earlier_matches =
        bits->size ? (uint64_t *)(bits->data + part->probe_block * BLOCK_BYTES) : NULL;
    return pq_pile_next(pile, &part->probe_block, &part->memory, batch, err);
}

bool pq_join_part_advance(pq_join_part *part)
{
    if (pieces_follow(part)) return true;
    if (!pq_walk_advance(&part->walk)) return false;
    part->build_block = 0;
    return true;
}
