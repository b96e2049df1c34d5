/* How a cast between two types is made. Private to the cast files. */
#ifndef PQ_VECTOR_CAST_PLAN_H
#define PQ_VECTOR_CAST_PLAN_H

#include "vector/cast.h"
#include "vector/integers.h"

typedef enum {
    PQ_ROUTE_NONE,
    PQ_ROUTE_SAME, /* The stored values stay as they are. */
    PQ_ROUTE_NULL,
    PQ_ROUTE_SCALE, /* Between integer storages: integers, decimals, dates, times, timestamps. */
    PQ_ROUTE_TIME_OF_DAY,
    PQ_ROUTE_TO_BOOLEAN,
    PQ_ROUTE_TO_REAL,
    PQ_ROUTE_FROM_REAL,
    PQ_ROUTE_FIXED_BYTES,
    PQ_ROUTE_FORMAT,
    PQ_ROUTE_PARSE,
    PQ_ROUTE_REPARSE, /* Formatted, then parsed. */
    PQ_ROUTE_NESTED
} pq_cast_route;

typedef struct {
    const pq_type *from, *to;
    pq_cast_route route;
    /* For PQ_ROUTE_SCALE. At least one of the two factors is 1. */
    pq_int128 multiplier, divisor;
    pq_rounding rounding;
    pq_int128 least, greatest; /* Of `to`, if its storage is an integer. */
} pq_cast_plan;

pq_cast_plan pq_cast_plan_of(const pq_type *from, const pq_type *to);

/* `scratch` is reused from value to value. */
pq_status pq_cast_apply(const pq_cast_plan *plan, const pq_value *value, pq_cast_mode mode,
                        pq_buffer *scratch, pq_arena *arena, pq_value *result, pq_error *err);

/* False if the result does not fit. */
bool pq_cast_scale(const pq_cast_plan *plan, pq_int128 value, pq_int128 *result);

/* The decimal places in a stored integer. A timestamp counts as a number of seconds. */
int pq_cast_places(const pq_type *type);

/* Which field of `from` feeds field `index` of `to`; SIZE_MAX if none does. */
size_t pq_cast_source_field(const pq_type *from, const pq_type *to, size_t index);

#endif
