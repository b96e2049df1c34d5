/* Counts distinct values to within about 2%, in constant memory: a HyperLogLog sketch. */
#ifndef PQ_VECTOR_SKETCH_H
#define PQ_VECTOR_SKETCH_H

#include <stdatomic.h>

#include "vector/hash.h"

enum { PQ_SKETCH_REGISTERS = 1 << 12 };

/* Starts zeroed. */
typedef struct {
    _Atomic uint8_t registers[PQ_SKETCH_REGISTERS];
} pq_sketch;

/* Threads may add at once: a register is written only the few times that it rises. */
static inline void pq_sketch_add(pq_sketch *sketch, uint64_t hash)
{
    hash = pq_hash_int64((int64_t)~hash);
    _Atomic uint8_t *slot = &sketch->registers[hash % PQ_SKETCH_REGISTERS];
    uint8_t rank = (uint8_t)(__builtin_clzll(hash | PQ_SKETCH_REGISTERS) + 1);
    uint8_t held = atomic_load_explicit(slot, memory_order_relaxed);
    while (rank > held && !atomic_compare_exchange_weak(slot, &held, rank)) {
    }
}

double pq_sketch_count(const pq_sketch *sketch);

#endif
