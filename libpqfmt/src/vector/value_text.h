/* Values as people write them, in both directions. Nothing here depends on the locale. */
#ifndef PQ_VECTOR_VALUE_TEXT_H
#define PQ_VECTOR_VALUE_TEXT_H

#include "vector/calendar.h"
#include "vector/vector.h"

/* Formatting.
 *
 *     true   -12   1.0   1e+16   NaN   -Infinity   12.50   2024-01-31   03:04:05.25
 *     2024-01-31 03:04:05.25   00112233-4455-6677-8899-aabbccddeeff   ab\x00\xFF
 *     1 month 2 days 00:00:03   [1,null]   {"a":"x"}
 *
 * A real gets the fewest digits that read back as the same value. */

/* The pq_put functions need this much room, write no NUL, and return the text's end. */
enum { PQ_PUT_ROOM = 64 };

char *pq_put_int64(char *to, int64_t value);
char *pq_put_decimal(char *to, pq_int128 unscaled, int scale);
char *pq_put_double(char *to, double value);
char *pq_put_float(char *to, float value);
char *pq_put_date(char *to, int64_t days);
char *pq_put_time(char *to, int64_t units, pq_time_unit unit);

/* A value, not NULL, of any type with integer or real storage. */
char *pq_put_value(char *to, const pq_type *type, const pq_value *value);

/* These append, and leave a NUL after the text. NULL is "NULL", or null in JSON. A nested value is
 * always JSON, with a map as an object. In JSON, NaN and the infinities are strings, and U+FFFD
 * stands for bytes of a string that are not UTF-8. */
pq_status pq_value_format(const pq_type *type, const pq_value *value, pq_buffer *text,
                          pq_error *err);
pq_status pq_value_format_json(const pq_type *type, const pq_value *value, pq_buffer *text,
                               pq_error *err);
pq_status pq_vector_format(const pq_vector *vector, size_t row, pq_buffer *text, pq_error *err);
pq_status pq_vector_format_json(const pq_vector *vector, size_t row, pq_buffer *text,
                                pq_error *err);
pq_status pq_json_quote(pq_bytes string, pq_buffer *text, pq_error *err);

/* For messages, `pq_excerpt_of(bytes).text`: the start of any bytes, safe to show. */
typedef struct {
    char text[96];
} pq_excerpt;
pq_excerpt pq_excerpt_of(pq_bytes bytes);

/* Parsing. It takes what formatting gives, and what Spark's casts take: spaces around the value,
 * a plus sign, an exponent on a decimal, t, yes, y and 1 for true, inf, one-digit months and days,
 * a T before the time, no seconds or no time, and a zone (Z, UTC, +01, +0100, +01:00), which is
 * applied. */

typedef enum {
    PQ_PARSED,
    /* The value is set, but text was lost: a decimal was rounded half away from zero, a fraction of
     * a second was cut off, or a date had a time of day. */
    PQ_PARSED_INEXACTLY,
    PQ_PARSE_OUT_OF_RANGE,
    PQ_PARSE_INVALID
} pq_parse_result;

/* For any type that is not nested. Strings and BINARY are `text` itself. UUID, INTERVAL and
 * WIDE_DECIMAL are built in `room`, which has `type->length` bytes; others may pass NULL. */
pq_parse_result pq_value_parse(const pq_type *type, pq_bytes text, uint8_t *room, pq_value *value);

/* The same as PQ_BAD_DATA, with a message such as "'x' is not a valid INT". */
pq_status pq_parse_failure(pq_parse_result result, const pq_type *type, pq_bytes text,
                           pq_error *err);

/* The double nearest to digits * 10^exponent. */
double pq_double_of_decimal(uint64_t digits, int exponent);

/* Type names: what pq_type_format gives, in any letter case, and the usual aliases (INTEGER, LONG,
 * VARCHAR(10), TEXT, REAL, NUMERIC, BLOB, DATETIME, LIST<INT>, ...). A wrong one is PQ_USAGE. */
pq_status pq_type_parse(const char *text, pq_arena *arena, const pq_type **type, pq_error *err);

/* "id INT NOT NULL, `unit price` DECIMAL(9,2)", as a STRUCT. */
pq_status pq_schema_parse(const char *text, pq_arena *arena, const pq_type **schema, pq_error *err);

#endif
