/* A block of rows starts as one entry a row. Each field on the way down to the leaf raises the
 * definition level of the entries that are there and, if it is a list, replaces each of them with
 * one for each element. An entry that falls behind the others is finished. */
#include "write/shred.h"

#include "base/limits.h"
#include "vector/mask.h"

enum { BLOCK_ROWS = 2048 };

typedef struct {
    size_t count;
    uint32_t *slots; /* Where in the current vector each entry is; 0 for a finished one. */
    uint8_t *definitions, *repetitions;
    uint8_t level; /* The definition level of the entries that are not finished. */
} entry_block;

typedef struct {
    pq_shredder *memory;
    size_t leaf_index;
    pq_leaf_data *data;
    size_t width;
    bool wants_origins;
    const void *dictionary; /* The entries whose origins start at `origin_base`. */
    size_t origin_base;
} shredding;

pq_shredder pq_shredder_new(pq_context *context)
{
    pq_buffer empty = {.context = context};
    return (pq_shredder){empty, empty, empty, empty, {.context = context}};
}

void pq_shredder_free(pq_shredder *shredder)
{
    pq_buffer_free(&shredder->values);
    pq_buffer_free(&shredder->definitions);
    pq_buffer_free(&shredder->repetitions);
    pq_buffer_free(&shredder->origins);
    pq_arena_free(&shredder->scratch);
}

static pq_status add_origins(shredding *job, const pq_vector *vector, pq_selection slots,
                             pq_error *err)
{
    pq_leaf_data *data = job->data;
    if (vector->values != job->dictionary) {
        job->dictionary = vector->values;
        job->origin_base = data->origin_count;
    }
    data->origin_count = PQ_MAX(data->origin_count, job->origin_base + vector->entry_count);
    pq_buffer *origins = &job->memory->origins;
    PQ_TRY(pq_buffer_reserve(origins, slots.count * sizeof(uint32_t), err));
    uint32_t *to = (uint32_t *)(origins->data + origins->size), base = (uint32_t)job->origin_base;
    for (size_t i = 0; i < slots.count; i++)
        to[i] = base + vector->codes[pq_selection_row(slots, i)];
    origins->size += slots.count * sizeof(uint32_t);
    return PQ_OK;
}

static pq_status add_values(shredding *job, const pq_vector *vector, pq_selection slots,
                            pq_error *err)
{
    pq_buffer *values = &job->memory->values;
    PQ_TRY(pq_buffer_reserve(values, slots.count * job->width, err));
    pq_vector_copy_values(vector, slots, values->data + values->size);
    values->size += slots.count * job->width;
    job->data->value_count += slots.count;
    job->wants_origins &= vector->form == PQ_DICTIONARY;
    return job->wants_origins ? add_origins(job, vector, slots, err) : PQ_OK;
}

/* Definition levels are kept only from the first entry that is no value. This catches up. */
static pq_status fill_definitions(shredding *job, pq_error *err)
{
    pq_buffer *levels = &job->memory->definitions;
    size_t missing = job->data->entries - levels->size;
    PQ_TRY(pq_buffer_reserve(levels, missing, err));
    memset(levels->data + levels->size, job->data->leaf->max_definition, missing);
    levels->size += missing;
    return PQ_OK;
}

static pq_status add_entries(shredding *job, const pq_vector *vector, entry_block block,
                             pq_error *err)
{
    size_t present = 0;
    for (size_t i = 0; i < block.count; i++) {
        block.slots[present] = block.slots[i];
        present += block.definitions[i] == block.level;
    }
    if (present < block.count) {
        PQ_TRY(fill_definitions(job, err));
        PQ_TRY(pq_buffer_append(&job->memory->definitions, block.definitions, block.count, err));
    }
    if (job->data->leaf->max_repetition)
        PQ_TRY(pq_buffer_append(&job->memory->repetitions, block.repetitions, block.count, err));
    job->data->entries += block.count;
    return add_values(job, vector, (pq_selection){block.slots, present}, err);
}

static pq_status pass_nulls(const pq_node *node, const pq_vector *vector, entry_block *block,
                            pq_error *err)
{
    const uint8_t level = block->level, step = (uint8_t)(node->defined_level - level);
    const size_t count = block->count;
    uint8_t *restrict definitions = block->definitions;
    block->level = (uint8_t)node->defined_level;
    if (!vector->validity) {
        for (size_t i = 0; i < count; i++) definitions[i] += definitions[i] == level ? step : 0;
        return PQ_OK;
    }
    const uint32_t *slots = block->slots, slot_mask = vector->form == PQ_CONSTANT ? 0 : UINT32_MAX;
    const uint64_t *validity = vector->validity;
    bool has_null = false;
    for (size_t i = 0; i < count; i++) {
        bool is_there = definitions[i] == level;
        bool is_valid = pq_bit_get(validity, slots[i] & slot_mask);
        definitions[i] += step & (is_there & is_valid);
        has_null |= is_there & !is_valid;
    }
    if (step || !has_null) return PQ_OK;
    return PQ_FAIL(err, PQ_BAD_DATA, "'%s' is declared NOT NULL, but holds a NULL",
                   node->field->name);
}

static pq_status new_block(pq_arena *arena, size_t count, entry_block *block, pq_error *err)
{
    *block = (entry_block){.count = count};
    PQ_ARENA_ARRAY(block->slots, arena, count, err);
    PQ_ARENA_NEW(block->definitions, arena, count, err);
    PQ_ARENA_NEW(block->repetitions, arena, count, err);
    return PQ_OK;
}

static pq_status enter_lists(const pq_node *element, const pq_span *spans, pq_arena *arena,
                             entry_block *block, pq_error *err)
{
    const entry_block lists = *block;
    size_t count = 0;
    for (size_t i = 0; i < lists.count; i++)
        count += lists.definitions[i] == lists.level ? PQ_MAX(spans[lists.slots[i]].length, 1U) : 1;
    PQ_TRY(new_block(arena, count, block, err));
    block->level = (uint8_t)element->slot_level;
    memset(block->definitions, element->slot_level, count);
    memset(block->repetitions, element->slot_repetition, count);

    const entry_block to = *block;
    for (size_t i = 0, at = 0; i < lists.count; i++) {
        pq_span span = lists.definitions[i] == lists.level ? spans[lists.slots[i]] : (pq_span){0};
        to.repetitions[at] = lists.repetitions[i];
        if (!span.length) {
            to.definitions[at] = lists.definitions[i];
            to.slots[at++] = 0;
        }
        for (uint32_t j = 0; j < span.length; j++) to.slots[at++] = span.offset + j;
    }
    return PQ_OK;
}

/* The usual case, a nullable column that is not nested: its validity is its levels. */
static pq_status add_nullable(shredding *job, const pq_vector *vector, size_t count, pq_error *err)
{
    pq_buffer *levels = &job->memory->definitions;
    uint32_t *slots;
    PQ_ARENA_ARRAY(slots, &job->memory->scratch, count, err);
    PQ_TRY(fill_definitions(job, err));
    PQ_TRY(pq_buffer_reserve(levels, count, err));
    uint8_t *mask = levels->data + levels->size;
    pq_mask_from_bits(vector->validity, count, mask);
    levels->size += count;
    job->data->entries += count;
    return add_values(job, vector, (pq_selection){slots, pq_mask_to_rows(mask, count, slots)}, err);
}

static pq_status shred_block(shredding *job, const pq_node *node, const pq_vector *vector,
                             size_t first, size_t count, pq_error *err)
{
    if (!pq_type_is_nested(node->field->type)) {
        pq_vector slice;
        PQ_TRY(pq_vector_slice(vector, first, count, &job->memory->scratch, &slice, err));
        if (!slice.validity) {
            job->data->entries += count;
            return add_values(job, &slice, (pq_selection){.count = count}, err);
        }
        if (node->defined_level && slice.form != PQ_CONSTANT)
            return add_nullable(job, &slice, count, err);
    }

    entry_block block;
    PQ_TRY(new_block(&job->memory->scratch, count, &block, err));
    for (size_t i = 0; i < count; i++) block.slots[i] = (uint32_t)(first + i);
    for (;;) {
        PQ_TRY(pass_nulls(node, vector, &block, err));
        const pq_type *type = node->field->type;
        if (!pq_type_is_nested(type)) return add_entries(job, vector, block, err);
        if (type->id != PQ_TYPE_STRUCT)
            PQ_TRY(enter_lists(node->children, vector->values, &job->memory->scratch, &block, err));
        size_t child = pq_child_towards(node, job->leaf_index);
        node = &node->children[child];
        vector = &vector->children[child];
    }
}

static pq_status shred_runs(shredding *job, const pq_schema *schema, const pq_row_run *runs,
                            size_t run_count, pq_error *err)
{
    size_t column = pq_child_towards(&schema->root, job->leaf_index);
    for (const pq_row_run *run = runs; run < runs + run_count; run++) {
        for (size_t done = 0; done < run->count; done += BLOCK_ROWS) {
            size_t count = PQ_MIN(run->count - done, (size_t)BLOCK_ROWS);
            pq_arena_reset(&job->memory->scratch);
            PQ_TRY(shred_block(job, &schema->root.children[column], &run->columns[column],
                               run->first + done, count, err));
            if (job->data->entries > PQ_MAX_WRITTEN_CHUNK_ENTRIES)
                return PQ_FAIL(err, PQ_LIMIT,
                               "a row group would hold over %d values; lower --row-group-rows",
                               PQ_MAX_WRITTEN_CHUNK_ENTRIES);
        }
    }
    return PQ_OK;
}

pq_status pq_shred(pq_shredder *shredder, const pq_schema *schema, size_t leaf,
                   const pq_row_run *runs, size_t run_count, pq_leaf_data *data, pq_error *err)
{
    *data = (pq_leaf_data){.leaf = &schema->leaves[leaf]};
    for (size_t i = 0; i < run_count; i++) data->rows += runs[i].count;
    shredding job = {.memory = shredder,
                     .leaf_index = leaf,
                     .data = data,
                     .width = pq_type_width(data->leaf->type),
                     .wants_origins = pq_type_storage(data->leaf->type) == PQ_STORAGE_STRING};
    shredder->values.size = shredder->origins.size = 0;
    shredder->definitions.size = shredder->repetitions.size = 0;
    PQ_TRY(pq_buffer_reserve(&shredder->values, data->rows * job.width, err));
    PQ_TRY(shred_runs(&job, schema, runs, run_count, err));

    data->values = shredder->values.data;
    if (data->value_count < data->entries) {
        PQ_TRY(fill_definitions(&job, err));
        data->definitions = shredder->definitions.data;
    }
    if (data->leaf->max_repetition) data->repetitions = shredder->repetitions.data;
    if (job.wants_origins && data->origin_count <= data->value_count)
        data->origins = (const uint32_t *)shredder->origins.data;
    return PQ_OK;
}
