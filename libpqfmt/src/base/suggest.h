/* "Did you mean": finds the known name nearest to an unknown one. */
#ifndef PQ_BASE_SUGGEST_H
#define PQ_BASE_SUGGEST_H

#include "base/error.h"

/* Starts as `{.unknown = name}`. */
typedef struct {
    const char *unknown;
    const char *nearest; /* NULL until a name is offered. */
    size_t distance;
} pq_suggestion;

void pq_suggestion_offer(pq_suggestion *suggestion, const char *known);

/* Appends "; did you mean 'x'?" to the message if a name was offered. */
void pq_suggestion_append(const pq_suggestion *suggestion, pq_error *err);

#endif
