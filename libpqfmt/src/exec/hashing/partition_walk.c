#include "exec/hashing/partition_walk.h"

/* Heuristics. A part may take this share of a thread's working memory, however full the rest is. */
enum { SPLIT_PARTS = 16, MAX_HASH_BITS = 32, PART_SHARE = 4 };

typedef struct pq_split {
    pq_partitions pair[2];
    size_t in_hand;
    uint64_t rows;
    struct pq_split *outer;
} split;

static void take(pq_partition_walk *walk, const pq_partitions *pair, size_t number)
{
    for (size_t i = 0; i < 2; i++) walk->piles[i] = &pair[i].piles.piles[number];
}

static void leave_split(pq_partition_walk *walk)
{
    split *inner = walk->split;
    walk->split = inner->outer;
    for (size_t i = 0; i < 2; i++) pq_partitions_free(&inner->pair[i]);
    pq_free(inner);
}

void pq_walk_free(pq_partition_walk *walk)
{
    while (walk->split) leave_split(walk);
}

void pq_walk_begin(pq_partition_walk *walk, const pq_partitions *pair, size_t number)
{
    pq_walk_free(walk);
    walk->whole = pair;
    take(walk, pair, number);
}

static uint64_t rows_in_hand(const pq_partition_walk *walk)
{
    return walk->piles[0]->rows + walk->piles[1]->rows;
}

static unsigned used_bits(const pq_partition_walk *walk)
{
    const pq_partitions *last = walk->split ? walk->split->pair : walk->whole;
    return last->used_bits + pq_partition_bits(last);
}

bool pq_walk_has_room(const pq_partition_walk *walk, uint64_t size)
{
    const pq_context *context = walk->whole->piles.context;
    uint64_t for_all = size * (uint64_t)context->threads;
    return for_all <= pq_working_memory(context) / PART_SHARE ||
           pq_spill_has_room(context, for_all);
}

bool pq_walk_should_split(const pq_partition_walk *walk, uint64_t size)
{
    bool has_one_key = walk->split && rows_in_hand(walk) == walk->split->rows;
    return !pq_walk_has_room(walk, size) && !has_one_key && used_bits(walk) < MAX_HASH_BITS;
}

static pq_status split_pile(const pq_pile *pile, pq_partitions *parts, int worker, pq_arena *arena,
                            pq_error *err)
{
    for (size_t block = 0;;) {
        pq_batch batch;
        PQ_TRY(pq_pile_next(pile, &block, arena, &batch, err));
        if (!batch.count) return PQ_OK;
        PQ_TRY(pq_partitions_add(parts, worker, &batch, err));
    }
}

pq_status pq_walk_split(pq_partition_walk *walk, int worker, pq_operator *owner, pq_error *err)
{
    pq_context *context = owner->stream.context;
    unsigned bits = used_bits(walk);
    split *inner;
    PQ_NEW(inner, context, 1, err);
    inner->rows = rows_in_hand(walk);
    inner->outer = walk->split;
    walk->split = inner;
    for (size_t i = 0; i < 2; i++) {
        pq_partitions *parts = &inner->pair[i];
        PQ_TRY(pq_partitions_init(parts, context, walk->piles[i]->schema, walk->whole->key_count,
                                  SPLIT_PARTS, err));
        parts->used_bits = bits;
        parts->null_safe = walk->whole->null_safe;
        pq_arena arena = {.context = context};
        pq_status status = split_pile(walk->piles[i], parts, worker, &arena, err);
        pq_arena_free(&arena);
        PQ_TRY(status);
        PQ_TRY(pq_partitions_finish(parts, NULL, err));
        owner->spilled_bytes += pq_spill_file_size(parts->piles.spill);
    }
    take(walk, inner->pair, 0);
    return PQ_OK;
}

bool pq_walk_advance(pq_partition_walk *walk)
{
    while (walk->split && ++walk->split->in_hand == SPLIT_PARTS) leave_split(walk);
    if (walk->split) take(walk, walk->split->pair, walk->split->in_hand);
    return walk->split != NULL;
}
