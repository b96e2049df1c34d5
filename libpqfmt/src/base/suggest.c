#include "base/suggest.h"

#include <glib.h>
#include <string.h>

#include "base/memory.h"
#include "pqfmt/suggest.h"

/* Names are compared up to here, which bounds the work. */
enum { COMPARED = 64 };

/* The fewest insertions, deletions, changes and swaps of neighbours, ignoring letter case. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t a_size = strnlen(a, COMPARED);
    size_t b_size = strnlen(b, COMPARED);
    uint8_t edits[COMPARED + 1][COMPARED + 1];
    for (size_t i = 0; i <= a_size; i++) {
        for (size_t j = 0; j <= b_size; j++) {
            if (!i || !j) {
                edits[i][j] = (uint8_t)(i + j);
                continue;
            }
            bool differ = g_ascii_tolower(a[i - 1]) != g_ascii_tolower(b[j - 1]);
            int best = PQ_MIN(edits[i - 1][j], edits[i][j - 1]) + 1;
            best = PQ_MIN(best, edits[i - 1][j - 1] + differ);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = PQ_MIN(best, edits[i - 2][j - 2] + 1);
            edits[i][j] = (uint8_t)best;
        }
    }
    return edits[a_size][b_size];
}

void pq_suggestion_offer(pq_suggestion *suggestion, const char *known)
{
    size_t distance = edit_distance(suggestion->unknown, known);
    if (suggestion->nearest && distance >= suggestion->distance) return;
    suggestion->nearest = known;
    suggestion->distance = distance;
}

void pq_suggestion_append(const pq_suggestion *suggestion, pq_error *err)
{
    if (suggestion->nearest) pq_error_append(err, "; did you mean '%s'?", suggestion->nearest);
}

const char *pq_nearest_name(const char *unknown, const char *const *names)
{
    pq_suggestion suggestion = {.unknown = unknown};
    for (; *names; names++) pq_suggestion_offer(&suggestion, *names);
    return suggestion.nearest;
}
