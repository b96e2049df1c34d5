#include "write/plan.h"

#include <glib.h>
#include <inttypes.h>

#include "base/suggest.h"
#include "format/codec.h"
#include "format/encode.h"
#include "format/properties.h"

/* With no more distinct values than this, a chunk's dictionary answers exactly, in a small read. */
enum { HANDFUL = 100 };

typedef struct {
    const char *name;
    int value;
} named;

static pq_status find_name(const named *names, size_t count, const char *kind, const char *name,
                           int *value, pq_error *err)
{
    pq_suggestion suggestion = {.unknown = name};
    for (size_t i = 0; i < count; i++) {
        *value = names[i].value;
        if (g_ascii_strcasecmp(name, names[i].name) == 0) return PQ_OK;
        pq_suggestion_offer(&suggestion, names[i].name);
    }
    pq_error_set(err, PQ_USAGE, "unknown %s '%s'", kind, name);
    for (size_t i = 0; i < count; i++)
        pq_error_append(err, "%s%s", i ? ", " : " (there are ", names[i].name);
    pq_error_append(err, ")");
    pq_suggestion_append(&suggestion, err);
    return PQ_USAGE;
}

pq_status pq_compression_parse(const char *text, pq_compression *compression, pq_error *err)
{
    static const named codecs[] = {{"zstd", PQ_CODEC_ZSTD},   {"snappy", PQ_CODEC_SNAPPY},
                                   {"lz4", PQ_CODEC_LZ4_RAW}, {"lz4_raw", PQ_CODEC_LZ4_RAW},
                                   {"gzip", PQ_CODEC_GZIP},   {"brotli", PQ_CODEC_BROTLI},
                                   {"none", PQ_CODEC_NONE},   {"uncompressed", PQ_CODEC_NONE}};
    size_t length = strcspn(text, ":");
    g_autofree char *name = g_strndup(text, length);
    int codec;
    PQ_TRY(find_name(codecs, PQ_COUNT_OF(codecs), "compression", name, &codec, err));
    *compression = (pq_compression){.codec = (pq_codec)codec};
    if (!text[length]) return PQ_OK;

    pq_codec_levels levels = pq_codec_levels_of(compression->codec);
    if (levels.least == levels.greatest) return PQ_FAIL(err, PQ_USAGE, "%s has no levels", name);
    gint64 level;
    if (!g_ascii_string_to_signed(text + length + 1, 10, levels.least, levels.greatest, &level,
                                  NULL))
        return PQ_FAIL(err, PQ_USAGE, "%s takes a level from %d to %d, not '%s'", name,
                       levels.least, levels.greatest, text + length + 1);
    compression->level = (int)level;
    return PQ_OK;
}

pq_status pq_encoding_parse(const char *text, pq_encoding *encoding, pq_error *err)
{
    static const named encodings[] = {
        {"plain", PQ_ENCODING_PLAIN},
        {"dictionary", PQ_ENCODING_RLE_DICTIONARY},
        {"rle", PQ_ENCODING_RLE},
        {"delta_binary_packed", PQ_ENCODING_DELTA_BINARY_PACKED},
        {"delta_length_byte_array", PQ_ENCODING_DELTA_LENGTH_BYTE_ARRAY},
        {"delta_byte_array", PQ_ENCODING_DELTA_BYTE_ARRAY},
        {"byte_stream_split", PQ_ENCODING_BYTE_STREAM_SPLIT}};
    int value;
    PQ_TRY(find_name(encodings, PQ_COUNT_OF(encodings), "encoding", text, &value, err));
    *encoding = (pq_encoding)value;
    return PQ_OK;
}

pq_status pq_write_plan_init_elements(pq_write_plan *plan, pq_context *context,
                                      pq_schema_element_list elements, pq_error *err)
{
    *plan = (pq_write_plan){.context = context, .arena = {.context = context}};
    pq_arena *arena = &plan->arena;
    PQ_TRY(pq_schema_from_elements(elements, arena, &plan->schema, err));
    if (!plan->schema.leaf_count) return PQ_FAIL(err, PQ_USAGE, "there are no columns to write");

    PQ_ARENA_ARRAY(plan->elements.items, arena, elements.count, err);
    plan->elements.count = elements.count;
    for (size_t i = 0; i < elements.count; i++) {
        pq_schema_element *copy = &plan->elements.items[i];
        *copy = elements.items[i];
        PQ_TRY(pq_arena_copy(arena, copy->name, &copy->name, err));
        if (copy->logicalType.data)
            PQ_TRY(pq_arena_copy(arena, copy->logicalType, &copy->logicalType, err));
    }
    PQ_ARENA_NEW(plan->leaves, arena, plan->schema.leaf_count, err);
    for (size_t i = 0; i < plan->schema.leaf_count; i++)
        plan->leaves[i].compression.codec = PQ_DEFAULT_CODEC;
    return PQ_OK;
}

pq_status pq_write_plan_init(pq_write_plan *plan, pq_context *context, const pq_type *columns,
                             pq_error *err)
{
    *plan = (pq_write_plan){.context = context};
    pq_arena arena = {.context = context};
    pq_schema_element_list elements;
    pq_status status = pq_schema_to_elements(columns, &arena, &elements, err);
    if (status == PQ_OK) status = pq_write_plan_init_elements(plan, context, elements, err);
    pq_arena_free(&arena);
    return status;
}

void pq_write_plan_free(pq_write_plan *plan)
{
    pq_arena_free(&plan->arena);
}

static bool stays_true(pq_bytes key, bool same_columns)
{
    /* This one says how Arrow's writer cut the pages. */
    if (pq_bytes_equal(key, pq_bytes_of("content_defined_chunking"))) return false;
    return same_columns || !pq_property_describes_columns(key);
}

pq_status pq_write_plan_keep_properties(pq_write_plan *plan, const pq_property *properties,
                                        size_t count, bool same_columns, pq_error *err)
{
    pq_key_value_list kept = {.count = plan->properties.count};
    PQ_ARENA_NEW(kept.items, &plan->arena, kept.count + count, err);
    if (kept.count) memcpy(kept.items, plan->properties.items, kept.count * sizeof *kept.items);
    for (const pq_property *property = properties; count--; property++) {
        if (!stays_true(property->key, same_columns)) continue;
        pq_key_value *copy = &kept.items[kept.count++];
        PQ_TRY(pq_arena_copy(&plan->arena, property->key, &copy->key, err));
        if (property->value.data)
            PQ_TRY(pq_arena_copy(&plan->arena, property->value, &copy->value, err));
    }
    plan->properties = kept;
    return PQ_OK;
}

pq_status pq_write_plan_set_encoding(pq_write_plan *plan, size_t leaf, pq_encoding encoding,
                                     pq_error *err)
{
    const pq_leaf *column = &plan->schema.leaves[leaf];
    /* The specification allows a dictionary of booleans, but readers do not. */
    if (!pq_encoding_suits(encoding, column->physical) ||
        (encoding == PQ_ENCODING_RLE_DICTIONARY && column->physical == PQ_PHYSICAL_BOOLEAN))
        return PQ_FAIL(err, PQ_USAGE, "column '%s' is stored as %s, which cannot be encoded as %s",
                       column->name, pq_physical_name((int32_t)column->physical),
                       pq_encoding_name((int32_t)encoding));
    plan->leaves[leaf].has_encoding = true;
    plan->leaves[leaf].encoding = encoding;
    return PQ_OK;
}

pq_status pq_write_plan_set_bloom(pq_write_plan *plan, size_t leaf, double fpp, uint64_t ndv,
                                  pq_error *err)
{
    if (!(fpp >= 0 && fpp < 1))
        return PQ_FAIL(err, PQ_USAGE, "column '%s': fpp must lie between 0 and 1, not %g",
                       plan->schema.leaves[leaf].name, fpp);
    plan->leaves[leaf].bloom_fpp = fpp > 0 ? fpp : PQ_DEFAULT_BLOOM_FPP;
    plan->leaves[leaf].bloom_ndv = ndv;
    return PQ_OK;
}

void pq_write_plan_warn(const pq_write_plan *plan, void (*warn)(void *user, const char *message),
                        void *user)
{
    for (size_t i = 0; warn && i < plan->schema.leaf_count; i++) {
        const pq_leaf_plan *leaf = &plan->leaves[i];
        const char *name = plan->schema.leaves[i].name;
        uint64_t distinct = leaf->most_distinct;
        g_autofree char *message = NULL;
        if (leaf->missed_fpp)
            message = g_strdup_printf(
                "the Bloom filter on '%s' misses fpp=%g: a row group has about %" PRIu64
                " distinct values; %s",
                name, leaf->bloom_fpp, distinct,
                leaf->bloom_ndv && leaf->bloom_ndv < distinct
                    ? "raise ndv, or leave it out"
                    : "raise fpp, or lower --row-group-rows");
        else if (leaf->repeats_values && distinct <= HANDFUL)
            message = g_strdup_printf(
                "the Bloom filter on '%s' is written, but will not help: no row group has over "
                "%" PRIu64 " distinct values, which its statistics and dictionary already tell",
                name, distinct);
        if (message) warn(user, message);
    }
}
