#include "arrow/builder.h"

#include "arrow/fill.h"
#include "format/physical.h"
#include "vector/mask.h"

typedef struct {
    uint8_t *data;
    size_t size, capacity;
} part;

struct pq_array_builder {
    const pq_field *field;
    pq_arrow_layout layout;
    bool may_have_nulls;
    pq_array_builder *children;

    size_t length, null_count;
    part validity; /* Empty until the first NULL. */
    part values;   /* Or offsets. */
    part bytes;
    /* A dictionary whose strings are in `bytes` already, as views. */
    uint64_t dictionary_id;
    pq_buffer entry_views;
};

/* What is shared by the arrays of one record batch, which may be released one by one. */
typedef struct {
    atomic_size_t references;
    pq_slab_lease *leases;
} record;

/* A part that is full moves to one that is large enough for the planned rows, at the rate so far.
 */
static pq_status grow(pq_record_builder *builder, part *self, size_t extra, pq_error *err)
{
    size_t needed = self->size + extra;
    size_t capacity =
        (size_t)((double)needed * (double)builder->planned_rows / (double)builder->rows);
    capacity = PQ_MAX(capacity + (self->data ? capacity / 8 : 0), needed) + sizeof(uint64_t);
    uint8_t *data = pq_slab_cut(&builder->cutter, capacity, &builder->leases, err);
    if (!data) return PQ_NO_MEMORY;
    if (self->data) memcpy(data, self->data, self->size);
    builder->bytes += capacity - self->capacity;
    self->data = data;
    self->capacity = capacity;
    return PQ_OK;
}

/* `slack` is more room to plan for, where the size of later rows can only be guessed. */
static pq_status extend(pq_record_builder *builder, part *self, size_t size, size_t slack,
                        void *added, pq_error *err)
{
    if (!self->data || size > self->capacity - self->size)
        PQ_TRY(grow(builder, self, size + slack, err));
    uint8_t *start = self->data + self->size;
    memcpy(added, (void *)&start, sizeof start);
    self->size += size;
    return PQ_OK;
}

static pq_status add_bits(pq_record_builder *builder, part *self, size_t first,
                          const uint64_t *bits, size_t count, pq_error *err)
{
    uint64_t *added;
    size_t size = 8 * pq_bit_words(first + count) - self->size;
    PQ_TRY(extend(builder, self, size, 0, (void *)&added, err));
    memset(added, 0xFF, size);
    if (bits) pq_bits_copy((uint64_t *)self->data, first, bits, 0, count);
    return PQ_OK;
}

static pq_status add_validity(pq_record_builder *builder, pq_array_builder *node,
                              const pq_vector *vector, size_t count, pq_error *err)
{
    size_t nulls = vector->validity ? count - pq_bits_count(vector->validity, 0, count) : 0;
    node->null_count += nulls;
    if (!node->null_count) return PQ_OK;
    return add_bits(builder, &node->validity, node->length, nulls ? vector->validity : NULL, count,
                    err);
}

static pq_status narrow_integers(const pq_vector *flat, size_t count, size_t width, void *to,
                                 pq_error *err)
{
    const int32_t *small = flat->values;
    const int64_t *large = flat->values;
    const pq_int128 *huge = flat->values;
    for (size_t i = 0; width == 1 && i < count; i++) ((uint8_t *)to)[i] = (uint8_t)small[i];
    for (size_t i = 0; width == 2 && i < count; i++) ((uint16_t *)to)[i] = (uint16_t)small[i];
    for (size_t i = 0; width == 4 && i < count; i++) ((uint32_t *)to)[i] = (uint32_t)large[i];
    for (size_t i = 0; width == 8 && i < count; i++) ((uint64_t *)to)[i] = (uint64_t)huge[i];
    for (size_t i = 0; flat->type->id == PQ_TYPE_TIMESTAMP96 && i < count; i++)
        if (huge[i] != (int64_t)huge[i] && !pq_vector_is_null(flat, i))
            return PQ_FAIL(err, PQ_BAD_DATA,
                           "a timestamp is outside the years 1677 to 2262 that Arrow's nanoseconds "
                           "hold; select it with CAST(... AS TIMESTAMP)");
    return PQ_OK;
}

static void put_fixed_bytes(const pq_type *type, const pq_arrow_layout *layout, pq_bytes bytes,
                            uint8_t *to)
{
    if (layout->storage == PQ_ARROW_FIXED_BYTES) {
        memcpy(to, bytes.data, layout->width);
        if (type->id == PQ_TYPE_WIDE_DECIMAL) to[0] ^= PQ_WIDE_SIGN;
    } else if (layout->storage == PQ_ARROW_INTERVAL) {
        memcpy(to, bytes.data, 8);
        pq_store64(to + 8, pq_load32(bytes.data + 8) * UINT64_C(1000000));
    } else {
        memset(to, bytes.data[0] & PQ_WIDE_SIGN ? 0 : 0xFF, layout->width);
        for (size_t i = 0; i < PQ_MIN(bytes.size, layout->width); i++)
            to[i] = bytes.data[bytes.size - 1 - i];
        if (bytes.size <= layout->width) to[bytes.size - 1] ^= PQ_WIDE_SIGN;
    }
}

static pq_status add_fixed(pq_record_builder *builder, pq_array_builder *node,
                           const pq_vector *vector, size_t count, pq_error *err)
{
    size_t width = node->layout.width;
    pq_storage storage = pq_type_storage(vector->type);
    uint8_t *to;
    PQ_TRY(extend(builder, &node->values, count * width, 0, (void *)&to, err));
    if (storage != PQ_STORAGE_STRING && pq_storage_width(storage) == width) {
        pq_fill_values(vector, count, to);
        return PQ_OK;
    }
    pq_vector flat;
    PQ_TRY(pq_vector_flatten(vector, count, &builder->scratch, &flat, err));
    if (storage == PQ_STORAGE_STRING) {
        memset(to, 0, count * width);
        for (size_t i = 0; i < count; i++)
            if (!pq_vector_is_null(&flat, i))
                put_fixed_bytes(vector->type, &node->layout,
                                pq_string_bytes((const pq_string *)flat.values + i),
                                to + i * width);
    } else if (storage == PQ_STORAGE_FLOAT) {
        for (size_t i = 0; i < count; i++)
            ((uint16_t *)to)[i] = pq_half_from_float(((const float *)flat.values)[i]);
    } else if (width == sizeof(pq_int128)) {
        pq_fill_widened(flat.values, pq_storage_width(storage), count, to);
    } else {
        return narrow_integers(&flat, count, width, to, err);
    }
    return PQ_OK;
}

static pq_status add_booleans(pq_record_builder *builder, pq_array_builder *node,
                              const pq_vector *vector, size_t count, pq_error *err)
{
    pq_vector flat;
    uint64_t *bits;
    PQ_TRY(pq_vector_flatten(vector, count, &builder->scratch, &flat, err));
    PQ_ARENA_ARRAY(bits, &builder->scratch, pq_bit_words(count), err);
    pq_mask_to_bits(flat.values, count, bits);
    return add_bits(builder, &node->values, node->length, bits, count, err);
}

static pq_status check_offset(size_t offset, pq_error *err)
{
    if (offset <= INT32_MAX) return PQ_OK;
    return PQ_FAIL(err, PQ_LIMIT, "a batch of its rows is too large for Arrow's 32-bit offsets");
}

/* Copies the strings' bytes, and writes their views or their ends to `to`. */
static pq_status copy_strings(pq_record_builder *builder, pq_array_builder *node,
                              const pq_string *strings, size_t count, void *to, pq_error *err)
{
    bool as_views = node->layout.storage == PQ_ARROW_VIEWS;
    pq_string_extent extent = pq_measure_strings(strings, count, as_views);
    size_t size = extent.size, offset = node->bytes.size;
    uint8_t *added;
    PQ_TRY(check_offset(offset + size, err));
    PQ_TRY(extend(builder, &node->bytes, size, size / 32, (void *)&added, err));
    if (as_views)
        pq_fill_views(strings, count, extent, node->bytes.data, offset, to);
    else
        pq_fill_offsets(strings, count, node->bytes.data, offset, to);
    return PQ_OK;
}

static pq_status extend_offsets(pq_record_builder *builder, pq_array_builder *node, size_t count,
                                int32_t **ends, pq_error *err)
{
    bool first = !node->values.size;
    PQ_TRY(extend(builder, &node->values, (count + first) * sizeof **ends, 0, (void *)ends, err));
    if (first) *(*ends)++ = 0;
    return PQ_OK;
}

/* The entries' bytes are copied once for all rows of the record batch. */
static pq_status add_dictionary_views(pq_record_builder *builder, pq_array_builder *node,
                                      const pq_vector *vector, size_t count, void *to,
                                      pq_error *err)
{
    if (node->dictionary_id != vector->dictionary_id) {
        PQ_TRY(pq_buffer_renew(&node->entry_views, (vector->entry_count + 1) * sizeof(pq_string),
                               err));
        memset(node->entry_views.data, 0, sizeof(pq_string));
        size_t planned = builder->planned_rows;
        builder->planned_rows = builder->rows; /* Later rows add no bytes. */
        pq_status status = copy_strings(builder, node, vector->values, vector->entry_count,
                                        node->entry_views.data, err);
        builder->planned_rows = planned;
        PQ_TRY(status);
        node->dictionary_id = vector->dictionary_id;
    }
    pq_vector views = *vector;
    views.values = node->entry_views.data;
    pq_fill_values(&views, count, to);
    return PQ_OK;
}

static pq_status add_strings(pq_record_builder *builder, pq_array_builder *node,
                             const pq_vector *vector, size_t count, pq_error *err)
{
    void *to;
    if (node->layout.storage == PQ_ARROW_BYTES) {
        int32_t *ends;
        PQ_TRY(extend_offsets(builder, node, count, &ends, err));
        to = ends;
    } else {
        PQ_TRY(extend(builder, &node->values, count * sizeof(pq_string), 0, (void *)&to, err));
        if (vector->form == PQ_DICTIONARY && vector->dictionary_id &&
            vector->entry_count <= builder->planned_rows)
            return add_dictionary_views(builder, node, vector, count, to, err);
    }
    if (vector->form == PQ_FLAT && !vector->validity)
        return copy_strings(builder, node, vector->values, count, to, err);
    pq_string *strings;
    PQ_ARENA_ARRAY(strings, &builder->scratch, count, err);
    pq_vector_copy_values(vector, (pq_selection){.count = count}, strings);
    for (size_t i = 0; vector->validity && i < count; i++) {
        uint64_t keep = 0 - (uint64_t)pq_bit_get(vector->validity, i);
        strings[i].words[0] &= keep;
        strings[i].words[1] &= keep;
    }
    return copy_strings(builder, node, strings, count, to, err);
}

static pq_status add_vector(pq_record_builder *builder, pq_array_builder *node,
                            const pq_vector *vector, size_t count, pq_error *err);

static pq_status add_lists(pq_record_builder *builder, pq_array_builder *node,
                           const pq_vector *vector, size_t count, pq_error *err)
{
    const pq_span *spans = vector->values;
    int32_t *ends;
    PQ_TRY(extend_offsets(builder, node, count, &ends, err));
    size_t before = node->children->length;
    size_t total = 0;
    bool in_order = true; /* The elements are the child's first, one list after another. */
    for (size_t i = 0; i < count; i++) {
        uint32_t length = pq_vector_is_null(vector, i) ? 0 : spans[i].length;
        in_order &= !length | (spans[i].offset == total);
        ends[i] = (int32_t)(before + (total += length));
    }
    PQ_TRY(check_offset(before + total, err));
    if (in_order) return add_vector(builder, node->children, vector->children, total, err);

    uint32_t *rows;
    pq_vector elements;
    PQ_ARENA_ARRAY(rows, &builder->scratch, total, err);
    for (size_t i = 0, done = 0; i < count; i++)
        for (uint32_t j = 0; before + done < (size_t)ends[i]; j++)
            rows[done++] = spans[i].offset + j;
    PQ_TRY(pq_vector_take(vector->children, rows, total, &builder->scratch, &elements, err));
    return add_vector(builder, node->children, &elements, total, err);
}

static pq_status add_values(pq_record_builder *builder, pq_array_builder *node,
                            const pq_vector *vector, size_t count, pq_error *err)
{
    switch (node->layout.storage) {
    case PQ_ARROW_NULLS: return PQ_OK;
    case PQ_ARROW_BITS: return add_booleans(builder, node, vector, count, err);
    case PQ_ARROW_BYTES:
    case PQ_ARROW_VIEWS: return add_strings(builder, node, vector, count, err);
    case PQ_ARROW_LIST: return add_lists(builder, node, vector, count, err);
    case PQ_ARROW_STRUCT:
        for (size_t i = 0; i < vector->type->field_count; i++)
            PQ_TRY(add_vector(builder, &node->children[i], &vector->children[i], count, err));
        return PQ_OK;
    default: return add_fixed(builder, node, vector, count, err);
    }
}

static pq_status add_vector(pq_record_builder *builder, pq_array_builder *node,
                            const pq_vector *vector, size_t count, pq_error *err)
{
    pq_arena_mark mark = pq_arena_save(&builder->scratch);
    pq_vector rows = *vector;
    if (rows.form == PQ_CONSTANT)
        PQ_TRY(pq_vector_flatten(vector, count, &builder->scratch, &rows, err));
    if (node->may_have_nulls) PQ_TRY(add_validity(builder, node, &rows, count, err));
    PQ_TRY(add_values(builder, node, &rows, count, err));
    node->length += count;
    pq_arena_restore(&builder->scratch, mark);
    return PQ_OK;
}

pq_status pq_record_builder_add(pq_record_builder *builder, const pq_batch *batch, pq_error *err)
{
    builder->rows += batch->count;
    pq_array_builder *root = builder->root;
    root->length = builder->rows;
    for (size_t i = 0; i < root->field->type->field_count; i++) {
        if (!add_vector(builder, &root->children[i], &batch->columns[i], batch->count, err))
            continue;
        pq_error_prefix(err, "column '%s'", root->children[i].field->name);
        return err->code;
    }
    return PQ_OK;
}

static void release_array(struct ArrowArray *array)
{
    record *owner = array->private_data;
    for (int64_t i = 0; i < array->n_children; i++)
        if (array->children[i]->release) array->children[i]->release(array->children[i]);
    array->release = NULL;
    if (!--owner->references) pq_slab_leases_end(owner->leases);
}

static pq_status finish_array(pq_record_builder *builder, pq_array_builder *node, record *owner,
                              struct ArrowArray *array, pq_error *err)
{
    static const int64_t buffer_counts[] = {
        [PQ_ARROW_NULLS] = -2, [PQ_ARROW_BYTES] = 1, [PQ_ARROW_VIEWS] = 2, [PQ_ARROW_STRUCT] = -1};
    size_t count = node->field->type->field_count;
    struct {
        const void *buffers[4];
        int64_t bytes_size;
        struct ArrowArray children[];
    } *held = pq_slab_cut(&builder->cutter, sizeof *held + count * (sizeof *array + sizeof(void *)),
                          &builder->leases, err);
    if (!held) return PQ_NO_MEMORY;
    held->bytes_size = (int64_t)node->bytes.size;
    held->buffers[0] = node->validity.data;
    held->buffers[1] = node->values.data;
    held->buffers[2] = node->bytes.data ? node->bytes.data : node->values.data;
    held->buffers[3] = &held->bytes_size;
    bool all_null = node->layout.storage == PQ_ARROW_NULLS;
    *array =
        (struct ArrowArray){.length = (int64_t)node->length,
                            .null_count = (int64_t)(all_null ? node->length : node->null_count),
                            .n_buffers = 2 + buffer_counts[node->layout.storage],
                            .n_children = (int64_t)count,
                            .buffers = held->buffers,
                            .children = (struct ArrowArray **)(held->children + count),
                            .release = release_array,
                            .private_data = owner};
    owner->references++;
    node->length = node->null_count = node->dictionary_id = 0;
    node->validity = node->values = node->bytes = (part){0};
    for (size_t i = 0; i < count; i++) {
        array->children[i] = &held->children[i];
        PQ_TRY(finish_array(builder, &node->children[i], owner, array->children[i], err));
    }
    return PQ_OK;
}

pq_status pq_record_builder_finish(pq_record_builder *builder, struct ArrowArray *array,
                                   pq_error *err)
{
    record *owner = pq_slab_cut(&builder->cutter, sizeof *owner, &builder->leases, err);
    if (!owner) return PQ_NO_MEMORY;
    atomic_init(&owner->references, 0);
    PQ_TRY(finish_array(builder, builder->root, owner, array, err));
    pq_fill_finish();
    owner->leases = builder->leases;
    builder->leases = NULL;
    builder->rows = builder->bytes = 0;
    return PQ_OK;
}

static pq_status init_node(pq_array_builder *node, const pq_field *field, bool string_views,
                           pq_arena *arena, pq_error *err)
{
    const pq_type *type = field->type;
    node->field = field;
    node->layout = pq_arrow_layout_of(type, string_views);
    node->entry_views.context = arena->context;
    /* Under a NULL struct our fields are NULL, where Arrow's required ones hold any value. */
    node->may_have_nulls = field->nullable && type->id != PQ_TYPE_NULL;
    PQ_ARENA_NEW(node->children, arena, type->field_count, err);
    for (size_t i = 0; i < type->field_count; i++)
        PQ_TRY(init_node(&node->children[i], &type->fields[i], string_views, arena, err));
    return PQ_OK;
}

pq_status pq_record_builder_init(pq_record_builder *builder, const pq_stream *stream,
                                 bool string_views, pq_error *err)
{
    *builder = (pq_record_builder){.cutter = {.pool = stream->context->slabs},
                                   .nodes = {.context = stream->context},
                                   .scratch = {.context = stream->context}};
    pq_field *root;
    PQ_ARENA_NEW(root, &builder->nodes, 1, err);
    PQ_ARENA_NEW(builder->root, &builder->nodes, 1, err);
    root->type = stream->schema;
    return init_node(builder->root, root, string_views, &builder->nodes, err);
}

static void free_node(pq_array_builder *node)
{
    pq_buffer_free(&node->entry_views);
    for (size_t i = 0; node->children && i < node->field->type->field_count; i++)
        free_node(&node->children[i]);
}

void pq_record_builder_free(pq_record_builder *builder)
{
    pq_fill_finish();
    if (builder->root) free_node(builder->root);
    pq_slab_leases_end(builder->leases);
    pq_slab_cutter_free(&builder->cutter);
    pq_arena_free(&builder->nodes);
    pq_arena_free(&builder->scratch);
}
