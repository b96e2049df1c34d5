/* Builds a JSON document, for reports and profiles.
 *
 *     pq_json_writer json = {.text = &buffer, .err = err};
 *     pq_json_object(&json, NULL);
 *     pq_json_uint(&json, "rows", 5);
 *     pq_json_end(&json);
 *     return json.status;
 *
 * After a failure the calls do nothing, so only the last status needs a check. `key` is NULL at the
 * top and in an array. The text always has a NUL after it, and the finished document a line end. */
#ifndef PQ_TEXT_JSON_WRITER_H
#define PQ_TEXT_JSON_WRITER_H

#include "vector/value.h"

enum { PQ_JSON_WRITER_DEPTH = 4096 };

typedef struct {
    pq_buffer *text;
    pq_error *err;
    bool compact; /* One line, not indented. */
    pq_status status;
    size_t depth;
    bool has_items;
    uint64_t is_array[PQ_JSON_WRITER_DEPTH / 64];
} pq_json_writer;

/* Each opens a container, which pq_json_end closes. */
void pq_json_object(pq_json_writer *json, const char *key);
void pq_json_array(pq_json_writer *json, const char *key);
void pq_json_end(pq_json_writer *json);

void pq_json_null(pq_json_writer *json, const char *key);
void pq_json_bool(pq_json_writer *json, const char *key, bool value);
void pq_json_int(pq_json_writer *json, const char *key, int64_t value);
void pq_json_uint(pq_json_writer *json, const char *key, uint64_t value);
void pq_json_double(pq_json_writer *json, const char *key, double value);
/* A NULL `value` is null. */
void pq_json_string(pq_json_writer *json, const char *key, const char *value);
void pq_json_value(pq_json_writer *json, const char *key, const pq_type *type,
                   const pq_value *value);

#endif
