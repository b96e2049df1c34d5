/* A value as one cell of printed text, quoted or escaped for its format. Each function appends. */
#ifndef PQ_TEXT_ESCAPE_H
#define PQ_TEXT_ESCAPE_H

#include "vector/value_text.h"

typedef pq_status pq_escape_function(pq_bytes raw, pq_buffer *text, pq_error *err);

pq_escape_function pq_escape_csv, pq_escape_markdown;

/* Leaves only valid UTF-8 that a terminal shows. */
pq_escape_function pq_escape_terminal;

/* The value's bytes if it is text; otherwise it is formatted in `scratch`. */
pq_status pq_unescaped_text(const pq_vector *vector, size_t row, pq_buffer *scratch, pq_bytes *raw,
                            pq_error *err);

#endif
