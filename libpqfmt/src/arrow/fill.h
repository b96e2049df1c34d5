/* The loops that fill Arrow's buffers. Each `to` is aligned for its items. */
#ifndef PQ_ARROW_FILL_H
#define PQ_ARROW_FILL_H

#include "vector/vector.h"

/* The values of a vector of any form, as they are. */
void pq_fill_values(const pq_vector *vector, size_t count, void *to);

/* Integers of 4 or 8 bytes, as ones of 16. */
void pq_fill_widened(const void *from, size_t width, size_t count, void *to);

/* What some strings add to an array's bytes. */
typedef struct {
    size_t size;
    bool is_one_run; /* They lie end to end, as in a page, and are copied at once. */
} pq_string_extent;

pq_string_extent pq_measure_strings(const pq_string *strings, size_t count, bool as_views);

/* These copy the strings to `bytes` from `offset` on. Arrow's view of a string of more than 12
 * bytes has an offset where ours has a pointer. */
void pq_fill_views(const pq_string *strings, size_t count, pq_string_extent extent, uint8_t *bytes,
                   size_t offset, pq_string *views);
void pq_fill_offsets(const pq_string *strings, size_t count, uint8_t *bytes, size_t offset,
                     int32_t *ends);

/* Before another thread may read what was filled. */
void pq_fill_finish(void);

#endif
