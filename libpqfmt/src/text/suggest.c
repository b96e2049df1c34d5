#include "pqfmt/suggest.h"

#include "base/suggest.h"

const char *pq_nearest_name(const char *unknown, const char *const *names)
{
    pq_suggestion suggestion = {.unknown = unknown};
    for (; *names; names++) pq_suggestion_offer(&suggestion, *names);
    return suggestion.nearest;
}
