#include "write/row_group.h"

#include "write/chunk.h"

pq_status pq_chunk_encoder_new(pq_context *context, pq_chunk_encoder **encoder, pq_error *err)
{
    PQ_NEW(*encoder, context, 1, err);
    pq_buffer empty = {.context = context};
    **encoder = (pq_chunk_encoder){.shredder = pq_shredder_new(context),
                                   .bloom = pq_bloom_builder_new(context),
                                   .page = empty,
                                   .compressed = empty,
                                   .summaries = empty,
                                   .scratch = {.context = context}};
    pq_status status = pq_thrift_encoder_new(context, &(*encoder)->thrift, err);
    if (status != PQ_OK) {
        pq_free(*encoder);
        *encoder = NULL;
    }
    return status;
}

void pq_chunk_encoder_free(pq_chunk_encoder *encoder)
{
    if (!encoder) return;
    pq_shredder_free(&encoder->shredder);
    pq_codecs_free(&encoder->codecs);
    pq_thrift_encoder_free(encoder->thrift);
    pq_bloom_builder_free(&encoder->bloom);
    pq_buffer_free(&encoder->page);
    pq_buffer_free(&encoder->compressed);
    pq_buffer_free(&encoder->summaries);
    pq_arena_free(&encoder->scratch);
    pq_free(encoder);
}

pq_status pq_encoded_group_init(pq_encoded_group *group, pq_write_plan *plan, pq_error *err)
{
    *group = (pq_encoded_group){.plan = plan};
    PQ_NEW(group->chunks, plan->context, plan->schema.leaf_count, err);
    pq_buffer empty = {.context = plan->context};
    for (size_t i = 0; i < plan->schema.leaf_count; i++)
        group->chunks[i] = (pq_encoded_chunk){.pages = empty,
                                              .bloom = empty,
                                              .column_index = empty,
                                              .locations = empty,
                                              .arena = {.context = plan->context}};
    return PQ_OK;
}

void pq_encoded_group_free(pq_encoded_group *group)
{
    for (size_t i = 0; group->chunks && i < group->plan->schema.leaf_count; i++) {
        pq_encoded_chunk *chunk = &group->chunks[i];
        pq_buffer_free(&chunk->pages);
        pq_buffer_free(&chunk->bloom);
        pq_buffer_free(&chunk->column_index);
        pq_buffer_free(&chunk->locations);
        pq_arena_free(&chunk->arena);
    }
    pq_free(group->chunks);
    *group = (pq_encoded_group){0};
}

pq_status pq_encode_column(pq_chunk_encoder *encoder, const pq_row_run *runs, size_t run_count,
                           size_t column, pq_encoded_group *group, pq_error *err)
{
    const pq_schema *schema = &group->plan->schema;
    const pq_node *node = &schema->root.children[column];
    for (size_t leaf = node->first_leaf; leaf < node->first_leaf + node->leaf_count; leaf++) {
        pq_leaf_data data;
        pq_status status = pq_shred(&encoder->shredder, schema, leaf, runs, run_count, &data, err);
        if (status == PQ_OK) status = pq_encode_chunk(encoder, &data, leaf, group, err);
        if (status == PQ_BAD_DATA || status == PQ_LIMIT)
            pq_error_prefix(err, "column '%s'", schema->leaves[leaf].name);
        PQ_TRY(status);
    }
    return PQ_OK;
}

uint64_t pq_encoded_group_rows(const pq_encoded_group *group)
{
    return group->chunks[0].rows;
}

uint64_t pq_encoded_group_size(const pq_encoded_group *group)
{
    uint64_t size = 0;
    for (size_t i = 0; i < group->plan->schema.leaf_count; i++) {
        const pq_encoded_chunk *chunk = &group->chunks[i];
        size += chunk->pages.size + chunk->bloom.size + chunk->column_index.size;
    }
    return size;
}

static uint64_t weigh_strings(const pq_vector *vector, const pq_row_run *rows)
{
    const pq_string *strings = vector->values;
    uint64_t weight = 0;
    for (size_t row = rows->first; row < rows->first + rows->count; row++) {
        uint32_t size = strings[pq_vector_slot(vector, row)].size;
        weight += size & (0U - ((size > PQ_STRING_INLINE) & !pq_vector_is_null(vector, row)));
    }
    return weight;
}

/* `rows->columns` is ignored. */
static uint64_t weigh_vector(const pq_type *type, const pq_vector *vector, const pq_row_run *rows)
{
    pq_storage storage = pq_type_storage(type);
    uint64_t weight = rows->count * pq_storage_width(storage);
    if (storage == PQ_STORAGE_STRING) return weight + weigh_strings(vector, rows);
    if (storage == PQ_STORAGE_STRUCT)
        for (size_t i = 0; i < type->field_count; i++)
            weight += weigh_vector(type->fields[i].type, &vector->children[i], rows);
    if (storage != PQ_STORAGE_LIST) return weight;

    /* Lists usually lie end to end, so their elements are weighed together. */
    pq_row_run elements = {0};
    for (size_t row = rows->first; row < rows->first + rows->count; row++) {
        pq_span span = ((const pq_span *)vector->values)[row];
        if (!span.length || pq_vector_is_null(vector, row)) continue;
        if (span.offset != elements.first + elements.count) {
            weight += weigh_vector(type->fields[0].type, vector->children, &elements);
            elements = (pq_row_run){.first = span.offset};
        }
        elements.count += span.length;
    }
    return weight + weigh_vector(type->fields[0].type, vector->children, &elements);
}

uint64_t pq_row_run_weight(const pq_type *columns, const pq_row_run *run)
{
    uint64_t weight = 0;
    for (size_t i = 0; i < columns->field_count; i++)
        weight += weigh_vector(columns->fields[i].type, &run->columns[i], run);
    return weight;
}
