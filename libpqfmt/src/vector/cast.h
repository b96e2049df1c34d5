/* Casts between types, as Spark makes them in ANSI mode. */
#ifndef PQ_VECTOR_CAST_H
#define PQ_VECTOR_CAST_H

#include "vector/vector.h"

typedef enum {
    PQ_CAST_STRICT, /* A value that does not fit or parse is PQ_BAD_DATA, and is named. */
    PQ_CAST_TRY,    /* It becomes NULL. */
    /* For comparing: an integer, decimal or timestamp that is too large becomes the nearest value
     * that the storage holds, so it still orders rightly against values of the type. */
    PQ_CAST_CLAMP
} pq_cast_mode;

/* Lists and maps cast their elements. Structs match fields by name, and a field that `from` lacks
 * is NULL; if no name matches and the counts agree, they match by position. */
bool pq_cast_exists(const pq_type *from, const pq_type *to);

/* Whether some value of `from` would fail. */
bool pq_cast_can_fail(const pq_type *from, const pq_type *to);

/* Whether every value survives exactly, so that order and equality do too. */
bool pq_cast_is_lossless(const pq_type *from, const pq_type *to);

/* Casts `count` rows of any form. The result is allocated from `arena`, borrows from the input, and
 * may be the input. Only values that rows use can fail. It is free if the stored values stay the
 * same; otherwise a dictionary comes out flat. */
pq_status pq_vector_cast(const pq_vector *vector, size_t count, const pq_type *to,
                         pq_cast_mode mode, pq_arena *arena, pq_vector *result, pq_error *err);

/* One value that is not nested. Bytes may borrow from the input. */
pq_status pq_value_cast(const pq_type *from, const pq_value *value, const pq_type *to,
                        pq_cast_mode mode, pq_arena *arena, pq_value *result, pq_error *err);

/* The narrowest type that holds every value of both exactly, or NULL in `*common` if there is none,
 * as for BIGINT and DOUBLE. Structs get the fields of both, matched by name. Timestamps take the
 * finer unit, so one far outside its range fails when it is cast. The result may be an input. */
pq_status pq_type_widen(const pq_type *a, const pq_type *b, pq_arena *arena, const pq_type **common,
                        pq_error *err);

/* How two types that are not nested meet: as pq_type_widen, with NULL if they cannot. */
typedef const pq_type *pq_type_meeting(const pq_type *a, const pq_type *b);
const pq_type *pq_type_widen_flat(const pq_type *a, const pq_type *b);

/* pq_type_widen with another rule for the leaves. */
pq_status pq_type_merge(const pq_type *a, const pq_type *b, pq_type_meeting *meet, pq_arena *arena,
                        const pq_type **common, pq_error *err);

/* DATE, TIMESTAMP and TIMESTAMP96. */
static inline bool pq_type_is_calendar(const pq_type *type)
{
    return type->id == PQ_TYPE_DATE || type->id == PQ_TYPE_TIMESTAMP ||
           type->id == PQ_TYPE_TIMESTAMP96;
}

/* Integers and DECIMAL. */
static inline bool pq_type_is_exact(const pq_type *type)
{
    return pq_type_is_integer(type) || type->id == PQ_TYPE_DECIMAL;
}

static inline bool pq_type_is_real(const pq_type *type)
{
    return type->id >= PQ_TYPE_FLOAT16 && type->id <= PQ_TYPE_DOUBLE;
}

static inline bool pq_type_is_numeric(const pq_type *type)
{
    return pq_type_is_exact(type) || pq_type_is_real(type);
}

/* The digits before the point in the largest value of an integer or DECIMAL. */
int pq_whole_digits(const pq_type *type);

/* The shared TIMESTAMP of a unit. */
const pq_type *pq_timestamp_type(pq_time_unit unit, bool utc);

/* Pairs each field of `b` with one of `a`, or with SIZE_MAX, as pq_type_widen does: a struct's by
 * spelling and then regardless of case, and others by position. */
pq_status pq_type_pair_fields(const pq_type *a, const pq_type *b, pq_arena *arena,
                              size_t **partners, pq_error *err);

/* The shared DECIMAL(precision, scale), for 0 <= scale <= precision <= 38. */
const pq_type *pq_decimal_type(int precision, int scale);

#endif
