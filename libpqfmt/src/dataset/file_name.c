#include "dataset/file_name.h"

#include <ctype.h>

#include "dataset/listing.h"
#include "format/bloom.h"
#include "format/properties.h"

/* Marks are stored, so this uses the format's hash, which cannot change. */
static uint64_t mix(uint64_t mark, pq_bytes bytes)
{
    uint64_t both[] = {mark, pq_bloom_hash(bytes)};
    return pq_bloom_hash((pq_bytes){(const uint8_t *)both, sizeof both});
}

static uint64_t mix_type(uint64_t mark, const pq_type *type)
{
    uint64_t facts[] = {(uint64_t)type->length, type->unit, type->utc, type->field_count};
    mark = mix(mark, pq_bytes_of(pq_type_label(type).text));
    mark = mix(mix(mark, (pq_bytes){(const uint8_t *)facts, sizeof facts}), type->annotation);
    for (const pq_field *field = type->fields; field && field < type->fields + type->field_count;
         field++)
        mark = mix_type(mix(mark + field->nullable, pq_bytes_of(field->name)), field->type);
    return mark;
}

uint64_t pq_schema_mark_of(const pq_type *schema, pq_key_value_list properties)
{
    uint64_t mark = mix_type(0, schema);
    for (size_t i = 0; i < properties.count; i++)
        if (pq_key_starts_with(properties.items[i].key, PQ_PARTITION_TYPE_KEY))
            mark = mix(mix(mark, properties.items[i].key), properties.items[i].value);
    return mark;
}

/* In these, # is a hex digit, and the mark is in brackets. Spark's and pyarrow's identify one
 * write, whose files have one schema. */
static const char *const patterns[] = {
    "part-*" PQ_SCHEMA_MARK "[################]*.parquet",
    "part-*-[########-####-####-####-############]*c###*.parquet",
    "[################################]-#*.parquet",
};

static bool matches(const char *pattern, const char *name, pq_bytes *mark)
{
    for (; *pattern; pattern++) {
        if (*pattern == '[') {
            mark->data = (const uint8_t *)name;
        } else if (*pattern == ']') {
            mark->size = (size_t)((const uint8_t *)name - mark->data);
        } else if (*pattern == '*') {
            while (*name && !matches(pattern + 1, name, mark)) name++;
            return *name;
        } else if (*pattern == '#' ? isxdigit((uint8_t)*name) : *pattern == *name) {
            name++;
        } else {
            return false;
        }
    }
    return !*name;
}

pq_bytes pq_schema_mark_in(const char *path)
{
    const char *slash = strrchr(path, '/');
    pq_bytes mark = {0};
    for (size_t i = 0; i < PQ_COUNT_OF(patterns); i++)
        if (matches(patterns[i], slash ? slash + 1 : path, &mark)) return mark;
    return (pq_bytes){0};
}
