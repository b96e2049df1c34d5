#include "write/pending.h"

#include "base/limits.h"
#include "format/physical.h"
#include "vector/cast.h"

pq_status pq_pending_init(pq_pending_leaf *pending, pq_context *context, const pq_schema *schema,
                          size_t leaf, pq_error *err)
{
    *pending = (pq_pending_leaf){.leaf = &schema->leaves[leaf],
                                 .definitions = {.context = context},
                                 .repetitions = {.context = context}};
    for (const pq_node *node = &schema->root; pq_type_is_nested(node->field->type);) {
        node = &node->children[pq_child_towards(node, leaf)];
        pending->element_levels[node->slot_repetition] = (uint8_t)node->slot_level;
    }
    return pq_column_init(&pending->values, context, pending->leaf->type, err);
}

void pq_pending_free(pq_pending_leaf *pending)
{
    pq_column_free(&pending->values);
    pq_buffer_free(&pending->definitions);
    pq_buffer_free(&pending->repetitions);
}

void pq_pending_clear(pq_pending_leaf *pending)
{
    pq_column_clear(&pending->values);
    pending->rows = pending->definitions.size = pending->repetitions.size = 0;
}

static pq_status check_levels(const pq_pending_leaf *pending, const pq_column_batch *batch,
                              pq_error *err)
{
    const pq_leaf *leaf = pending->leaf;
    size_t rows = batch->entries, values = batch->entries;
    size_t count = batch->definition_levels || batch->repetition_levels ? batch->entries : 0;
    int last_definition = -1;
    for (size_t i = 0; i < count; i++) {
        int definition =
            batch->definition_levels ? batch->definition_levels[i] : leaf->max_definition;
        int repetition = batch->repetition_levels ? batch->repetition_levels[i] : 0;
        if (definition > leaf->max_definition || repetition > leaf->max_repetition)
            return PQ_FAIL(err, PQ_USAGE, "entry %zu has a level above the column's greatest", i);
        if (repetition && PQ_MIN(definition, last_definition) < pending->element_levels[repetition])
            return PQ_FAIL(err, PQ_USAGE, "entry %zu continues a list that has no elements", i);
        rows -= repetition > 0;
        values -= definition < leaf->max_definition;
        last_definition = definition;
    }
    if (rows == batch->rows && values == batch->value_count) return PQ_OK;
    return PQ_FAIL(err, PQ_USAGE, "the levels describe %zu rows and %zu values, not %zu and %zu",
                   rows, values, batch->rows, batch->value_count);
}

/* An INT32 has room for more than a TINYINT, and readers differ on what they make of the excess. */
static pq_status check_values(const pq_leaf *leaf, const pq_column_batch *batch, pq_error *err)
{
    if (batch->value_count && !batch->values)
        return PQ_FAIL(err, PQ_USAGE, "the batch counts %zu values, but has none",
                       batch->value_count);
    if (!pq_type_is_exact(leaf->type) || !pq_physical_is_storage(leaf)) return PQ_OK;
    pq_int128 least, greatest;
    pq_type_range(leaf->type, &least, &greatest);
    const uint8_t *plain = batch->values;
    for (size_t i = 0; i < batch->value_count; i++, plain += leaf->width) {
        int64_t value = leaf->width == 4 ? (int32_t)pq_load32(plain) : (int64_t)pq_load64(plain);
        if (value < least || value > greatest)
            return PQ_FAIL(err, PQ_USAGE, "value %zu is out of range for %s", i,
                           pq_type_label(leaf->type).text);
    }
    return PQ_OK;
}

/* Converts some of the batch's values to the leaf type's storage. */
static pq_status to_storage(const pq_leaf *leaf, const void *values, size_t first, size_t count,
                            pq_arena *scratch, void *to, pq_error *err)
{
    if (leaf->physical == PQ_PHYSICAL_BYTE_ARRAY) {
        const pq_bytes *strings = (const pq_bytes *)values + first;
        for (size_t i = 0; i < count; i++) {
            if (strings[i].size > PQ_MAX_WRITTEN_PAGE_BYTES)
                return PQ_FAIL(err, PQ_LIMIT, "a value has over %d bytes",
                               PQ_MAX_WRITTEN_PAGE_BYTES);
            ((pq_string *)to)[i] = pq_string_of(strings[i].data, strings[i].size);
        }
        return PQ_OK;
    }
    if (leaf->physical == PQ_PHYSICAL_BOOLEAN) {
        for (size_t i = 0; i < count; i++)
            ((uint8_t *)to)[i] = ((const uint8_t *)values)[first + i] != 0;
        return PQ_OK;
    }
    /* The caller's array has no padding to read past its end. */
    pq_bytes plain = {(const uint8_t *)values + first * leaf->width, count * leaf->width};
    PQ_TRY(pq_arena_copy(scratch, plain, &plain, err));
    return pq_physical_to_storage(leaf, (uint8_t *)plain.data, count, to, err);
}

static pq_status add_levels(pq_buffer *buffer, const uint8_t *levels, size_t count, int usual,
                            pq_error *err)
{
    if (levels) return pq_buffer_append(buffer, levels, count, err);
    PQ_TRY(pq_buffer_reserve(buffer, count, err));
    memset(buffer->data + buffer->size, usual, count);
    buffer->size += count;
    return PQ_OK;
}

pq_status pq_pending_add(pq_pending_leaf *pending, const pq_column_batch *batch, pq_arena *scratch,
                         pq_error *err)
{
    const pq_leaf *leaf = pending->leaf;
    if (batch->entries > PQ_MAX_WRITTEN_CHUNK_ENTRIES - pending->definitions.size)
        return PQ_FAIL(err, PQ_LIMIT, "a row group holds at most %d values; end it sooner",
                       PQ_MAX_WRITTEN_CHUNK_ENTRIES);
    PQ_TRY(check_levels(pending, batch, err));
    PQ_TRY(check_values(leaf, batch, err));
    for (size_t done = 0; done < batch->value_count; done += PQ_BATCH_ROWS) {
        pq_selection rows = {.count = PQ_MIN(batch->value_count - done, (size_t)PQ_BATCH_ROWS)};
        uint8_t *values;
        pq_arena_reset(scratch);
        PQ_ARENA_ARRAY(values, scratch, rows.count * pq_type_width(leaf->type), err);
        PQ_TRY(to_storage(leaf, batch->values, done, rows.count, scratch, values, err));
        PQ_TRY(pq_column_append(&pending->values, &(pq_vector){leaf->type, .values = values}, rows,
                                err));
    }
    pending->rows += batch->rows;
    if (leaf->max_repetition)
        PQ_TRY(add_levels(&pending->repetitions, batch->repetition_levels, batch->entries, 0, err));
    return add_levels(&pending->definitions, batch->definition_levels, batch->entries,
                      leaf->max_definition, err);
}

pq_leaf_data pq_pending_data(const pq_pending_leaf *pending)
{
    size_t entries = pending->definitions.size, value_count = pending->values.count;
    return (pq_leaf_data){.leaf = pending->leaf,
                          .rows = pending->rows,
                          .entries = entries,
                          .value_count = value_count,
                          .values = pq_column_view(&pending->values).values,
                          .definitions = value_count < entries ? pending->definitions.data : NULL,
                          .repetitions = pending->repetitions.data};
}
