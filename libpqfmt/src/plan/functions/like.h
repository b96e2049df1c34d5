/* LIKE patterns, parsed. */
#ifndef PQ_PLAN_FUNCTIONS_LIKE_H
#define PQ_PLAN_FUNCTIONS_LIKE_H

#include "plan/expr.h"

/* `skipped` underscores, then literal text. */
typedef struct {
    bool after_percent;
    size_t skipped;
    pq_bytes text;
} pq_like_piece;

/* There is always a first piece, which has no wildcard: its text is the prefix of every match. A
 * pattern that ends in a wildcard ends with a piece without text. */
typedef struct {
    const pq_like_piece *pieces;
    size_t count;
} pq_like_pattern;

/* For a LIKE whose pattern is a literal other than NULL. */
pq_status pq_like_pattern_of(const pq_expr *like, pq_arena *arena, pq_like_pattern *pattern,
                             pq_error *err);

/* Whether it is some text and then `%`. */
static inline bool pq_like_is_prefix(const pq_like_pattern *pattern)
{
    return pattern->count == 2 && !pattern->pieces[1].skipped && !pattern->pieces[1].text.size;
}

#endif
