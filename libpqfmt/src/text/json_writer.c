#include "text/json_writer.h"

#include "vector/value_text.h"

static pq_status break_line(pq_json_writer *json)
{
    if (json->compact) return PQ_OK;
    return pq_buffer_printf(json->text, json->err, "\n%*s", 2 * (int)json->depth, "");
}

static pq_status start_item(pq_json_writer *json, const char *key)
{
    if (json->has_items) PQ_TRY(pq_buffer_append(json->text, ",", 1, json->err));
    json->has_items = true;
    if (json->depth) PQ_TRY(break_line(json));
    if (!key) return PQ_OK;
    PQ_TRY(pq_json_quote(pq_bytes_of(key), json->text, json->err));
    return pq_buffer_append(json->text, ": ", json->compact ? 1 : 2, json->err);
}

static pq_status open_container(pq_json_writer *json, const char *key, bool is_array)
{
    if (json->depth == PQ_JSON_WRITER_DEPTH)
        return PQ_FAIL(json->err, PQ_LIMIT, "a report is nested more than %d deep",
                       PQ_JSON_WRITER_DEPTH);
    PQ_TRY(start_item(json, key));
    pq_bits_fill(json->is_array, json->depth++, 1, is_array);
    json->has_items = false;
    return pq_buffer_printf(json->text, json->err, is_array ? "[" : "{");
}

static pq_status close_container(pq_json_writer *json)
{
    bool is_array = pq_bit_get(json->is_array, --json->depth);
    if (json->has_items) PQ_TRY(break_line(json));
    json->has_items = json->depth > 0;
    return pq_buffer_printf(json->text, json->err, "%c%s", is_array ? ']' : '}',
                            json->depth ? "" : "\n");
}

void pq_json_object(pq_json_writer *json, const char *key)
{
    if (json->status == PQ_OK) json->status = open_container(json, key, false);
}

void pq_json_array(pq_json_writer *json, const char *key)
{
    if (json->status == PQ_OK) json->status = open_container(json, key, true);
}

void pq_json_end(pq_json_writer *json)
{
    if (json->status == PQ_OK) json->status = close_container(json);
}

void pq_json_value(pq_json_writer *json, const char *key, const pq_type *type,
                   const pq_value *value)
{
    if (json->status == PQ_OK) json->status = start_item(json, key);
    if (json->status == PQ_OK)
        json->status = pq_value_format_json(type, value, json->text, json->err);
}

void pq_json_null(pq_json_writer *json, const char *key)
{
    pq_json_value(json, key, pq_type_of(PQ_TYPE_NULL), &(pq_value){.is_null = true});
}

void pq_json_bool(pq_json_writer *json, const char *key, bool value)
{
    pq_json_value(json, key, pq_type_of(PQ_TYPE_BOOLEAN), &(pq_value){.integer = value});
}

void pq_json_int(pq_json_writer *json, const char *key, int64_t value)
{
    pq_json_value(json, key, pq_type_of(PQ_TYPE_INT64), &(pq_value){.integer = value});
}

void pq_json_uint(pq_json_writer *json, const char *key, uint64_t value)
{
    pq_json_value(json, key, pq_type_of(PQ_TYPE_UINT64), &(pq_value){.integer = value});
}

void pq_json_double(pq_json_writer *json, const char *key, double value)
{
    pq_json_value(json, key, pq_type_of(PQ_TYPE_DOUBLE), &(pq_value){.real = value});
}

void pq_json_string(pq_json_writer *json, const char *key, const char *value)
{
    pq_value string = {.bytes = pq_bytes_of(value ? value : ""), .is_null = !value};
    pq_json_value(json, key, pq_type_of(PQ_TYPE_STRING), &string);
}
