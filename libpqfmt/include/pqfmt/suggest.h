/* "Did you mean", for programs that take names from people. */
#ifndef PQFMT_SUGGEST_H
#define PQFMT_SUGGEST_H

#include "pqfmt/error.h"

/* The one of `names`, which ends with NULL, that is the fewest slips of the hand from `unknown`.
 * NULL if there are none. */
PQ_API const char *pq_nearest_name(const char *unknown, const char *const *names);

#endif
