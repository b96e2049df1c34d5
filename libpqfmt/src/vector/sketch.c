#include "vector/sketch.h"

#include <math.h>

double pq_sketch_count(const pq_sketch *sketch)
{
    double sum = 0, empty = 0, size = PQ_SKETCH_REGISTERS;
    for (size_t i = 0; i < PQ_SKETCH_REGISTERS; i++) {
        sum += 1 / (double)((uint64_t)1 << sketch->registers[i]);
        empty += !sketch->registers[i];
    }
    double estimate = 0.7213 / (1 + 1.079 / size) * size * size / sum;
    return estimate <= 2.5 * size && empty > 0 ? size * log(size / empty) : estimate;
}
