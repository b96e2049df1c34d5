/* The parts of a written date and time, for readers that must know what was there. */
#ifndef PQ_VECTOR_TIME_TEXT_H
#define PQ_VECTOR_TIME_TEXT_H

#include "vector/value_text.h"

#define PQ_NANOS_PER_SECOND INT64_C(1000000000)

typedef struct {
    int64_t days;
    int64_t nanos;  /* Since midnight. */
    int32_t offset; /* The zone's seconds east of UTC. */
    bool has_time, has_zone;
    bool past_nanos; /* The fraction went on, with more than zeros. */
} pq_moment;

/* Each takes its part off the front of `text`. After a false, both arguments mean nothing. */

/* 2024-01-31, with one or two digits for month and day. */
bool pq_take_iso_date(pq_bytes *text, pq_moment *moment);
/* 3:04, 03:04:05 or 03:04:05.25, and then perhaps AM or PM. */
bool pq_take_time(pq_bytes *text, pq_moment *moment);
/* Any fraction of a second, such as .25, which is added to the time. */
bool pq_take_fraction(pq_bytes *text, pq_moment *moment);
/* Z, UTC, GMT, +01, +0100 or +01:00, perhaps after a space. */
bool pq_take_zone(pq_bytes *text, pq_moment *moment);

/* All that follows a date: nothing, or a T or spaces, a time, and perhaps a zone. */
bool pq_parse_after_date(pq_bytes text, pq_moment *moment);

/* The stored value of a DATE, TIME, TIMESTAMP or TIMESTAMP96. */
pq_parse_result pq_moment_to_value(const pq_moment *moment, const pq_type *type, pq_int128 *value);

/* The parts of pq_value_parse for the same types, and for INTERVAL. */
pq_parse_result pq_parse_temporal(const pq_type *type, pq_bytes text, pq_int128 *value);
pq_parse_result pq_parse_interval(pq_bytes text, uint8_t *interval);

#endif
