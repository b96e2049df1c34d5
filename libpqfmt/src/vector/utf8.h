/* UTF-8 in bytes that may hold NULs, which GLib's checks refuse. */
#ifndef PQ_VECTOR_UTF8_H
#define PQ_VECTOR_UTF8_H

#include "base/bytes.h"

/* How many bytes from the start are valid UTF-8: `text.size` if all are. */
size_t pq_utf8_valid_size(pq_bytes text);

/* The size of the character at the front of `text`, which is not empty; 0 if it is not valid. */
size_t pq_utf8_peek(pq_bytes text, uint32_t *character);

/* Whether a terminal would act on the character rather than show it. */
bool pq_is_control_character(uint32_t character);

#endif
