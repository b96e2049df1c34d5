#include "vector/block.h"

enum { ALIGNMENT = 16 };

typedef struct {
    uintptr_t address; /* Where the block was when its pointers were set. */
    _Alignas(ALIGNMENT) pq_vector columns[];
} block_header;

/* Measuring and packing are one walk, so they cannot disagree. */
typedef struct {
    uint8_t *block; /* NULL while measuring. */
    size_t size;
    pq_arena *scratch;
} packer;

static void *take_room(packer *self, size_t size)
{
    size_t offset = self->size;
    self->size += (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    return self->block ? self->block + offset : NULL;
}

static const uint64_t *pack_validity(packer *self, const pq_vector *vector, pq_selection rows)
{
    if (!vector->validity || !rows.count) return NULL;
    size_t words = pq_bit_words(rows.count);
    uint64_t *bits = take_room(self, 8 * words);
    if (!bits) return NULL;
    memset(bits, vector->form == PQ_CONSTANT && !pq_vector_is_null(vector, 0) ? 0xFF : 0,
           8 * words);
    if (vector->form == PQ_CONSTANT) return bits;
    if (rows.rows)
        pq_gather_bits(vector->validity, rows.rows, rows.count, bits, 0);
    else
        memcpy(bits, vector->validity, 8 * words);
    return bits;
}

static size_t long_string_bytes(const pq_vector *vector, pq_selection rows)
{
    const pq_string *strings = vector->values;
    size_t total = 0;
    for (size_t i = 0; i < rows.count; i++) {
        size_t row = pq_selection_row(rows, i);
        uint32_t size = strings[pq_vector_slot(vector, row)].size;
        total += size > PQ_STRING_INLINE && !pq_vector_is_null(vector, row) ? size : 0;
    }
    return total;
}

static void pack_strings(packer *self, pq_string *strings, const uint64_t *validity, size_t count)
{
    enum { AHEAD = 16 };
    uint8_t *start = self->block + self->size;
    uint8_t *to = start;
    for (size_t i = 0; i < count; i++) {
        if (validity && !pq_bit_get(validity, i)) strings[i] = (pq_string){0};
        if (strings[i].size <= PQ_STRING_INLINE) continue;
        __builtin_prefetch(strings[PQ_MIN(i + AHEAD, count - 1)].data);
        strings[i].data = memcpy(to, strings[i].data, strings[i].size);
        to += strings[i].size;
    }
    take_room(self, (size_t)(to - start));
}

/* Selects the lists' elements, and sets `packed`, unless it is NULL, to their new spans. */
static pq_status select_elements(const pq_vector *lists, pq_selection rows, pq_arena *scratch,
                                 pq_span *packed, pq_selection *elements, pq_error *err)
{
    const pq_span *spans = lists->values;
    size_t total = 0;
    for (size_t i = 0; i < rows.count; i++) {
        size_t row = pq_selection_row(rows, i);
        total += pq_vector_is_null(lists, row) ? 0 : spans[row].length;
    }
    if (total > UINT32_MAX) return PQ_FAIL(err, PQ_LIMIT, "a batch has over 2^32 list elements");
    uint32_t *selected;
    PQ_ARENA_ARRAY(selected, scratch, total, err);
    *elements = (pq_selection){selected, total};
    for (size_t i = 0, done = 0; i < rows.count; i++) {
        size_t row = pq_selection_row(rows, i);
        uint32_t length = pq_vector_is_null(lists, row) ? 0 : spans[row].length;
        if (packed) packed[i] = (pq_span){(uint32_t)done, length};
        for (uint32_t j = 0; j < length; j++) selected[done++] = spans[row].offset + j;
    }
    return PQ_OK;
}

/* `packed` is NULL while measuring. */
static pq_status pack_fields(packer *self, const pq_type *parent, const pq_vector *vectors,
                             pq_selection rows, pq_vector *packed, pq_error *err)
{
    for (size_t i = 0; i < parent->field_count; i++) {
        const pq_vector *vector = &vectors[i];
        const pq_type *type = parent->fields[i].type;
        pq_storage storage = pq_type_storage(type);
        void *values = take_room(self, rows.count * pq_storage_width(storage));
        pq_vector copy = {.type = type, .values = values};
        copy.validity = pack_validity(self, vector, rows);
        if (pq_type_is_nested(type)) {
            pq_selection inner = rows;
            if (storage == PQ_STORAGE_LIST) {
                PQ_TRY(select_elements(vector, rows, self->scratch, values, &inner, err));
                copy.entry_count = (uint32_t)inner.count;
            }
            pq_vector *children = take_room(self, type->field_count * sizeof *children);
            PQ_TRY(pack_fields(self, type, vector->children, inner, children, err));
            copy.children = children;
        } else if (values && rows.count) {
            pq_vector_copy_values(vector, rows, values);
            if (storage == PQ_STORAGE_STRING) pack_strings(self, values, copy.validity, rows.count);
        } else if (storage == PQ_STORAGE_STRING) {
            take_room(self, long_string_bytes(vector, rows));
        }
        if (packed) packed[i] = copy;
    }
    return PQ_OK;
}

static pq_status pack_block(packer *self, const pq_type *schema, const pq_vector *columns,
                            pq_selection rows, pq_error *err)
{
    block_header *header = take_room(self, sizeof *header + schema->field_count * sizeof *columns);
    if (header) header->address = (uintptr_t)header;
    return pack_fields(self, schema, columns, rows, header ? header->columns : NULL, err);
}

pq_status pq_block_measure(const pq_type *schema, const pq_vector *columns, pq_selection rows,
                           pq_arena *scratch, size_t *size, pq_error *err)
{
    packer self = {.scratch = scratch};
    PQ_TRY(pack_block(&self, schema, columns, rows, err));
    *size = self.size;
    return PQ_OK;
}

pq_status pq_block_pack(const pq_type *schema, const pq_vector *columns, pq_selection rows,
                        pq_arena *scratch, void *block, pq_error *err)
{
    return pack_block(&(packer){.block = block, .scratch = scratch}, schema, columns, rows, err);
}

static void *moved(block_header *header, const void *old)
{
    return old ? (uint8_t *)header + ((uintptr_t)old - header->address) : NULL;
}

static void relocate_fields(block_header *header, const pq_type *parent, pq_vector *vectors,
                            size_t rows)
{
    for (pq_vector *vector = vectors; vector < vectors + parent->field_count; vector++) {
        pq_storage storage = pq_type_storage(vector->type);
        pq_vector *children = moved(header, vector->children);
        void *values = moved(header, vector->values);
        vector->values = values;
        vector->validity = moved(header, vector->validity);
        vector->children = children;
        if (children)
            relocate_fields(header, vector->type, children,
                            storage == PQ_STORAGE_LIST ? vector->entry_count : rows);
        pq_string *strings = storage == PQ_STORAGE_STRING ? values : NULL;
        for (size_t i = 0; strings && i < rows; i++)
            if (strings[i].size > PQ_STRING_INLINE)
                strings[i].data = moved(header, strings[i].data);
    }
}

void pq_block_relocate(const pq_type *schema, size_t rows, void *block)
{
    block_header *header = block;
    relocate_fields(header, schema, header->columns, rows);
    header->address = (uintptr_t)header;
}

const pq_vector *pq_block_columns(const void *block)
{
    return ((const block_header *)block)->columns;
}

static pq_status join_validity(const pq_block_slice *slices, size_t slice_count, size_t column,
                               size_t rows, pq_arena *arena, pq_vector *joined, pq_error *err)
{
    uint64_t *bits = NULL;
    for (size_t i = 0, row = 0; i < slice_count; row += slices[i++].count) {
        const uint64_t *validity = slices[i].columns[column].validity;
        if (!validity) continue;
        if (!bits) {
            PQ_ARENA_ARRAY(bits, arena, pq_bit_words(rows), err);
            memset(bits, 0xFF, 8 * pq_bit_words(rows));
        }
        pq_bits_copy(bits, row, validity, slices[i].first, slices[i].count);
    }
    joined->validity = bits;
    return PQ_OK;
}

/* `spans` are the joined lists', or NULL for a struct. */
static pq_status join_children(const pq_block_slice *slices, size_t slice_count, size_t column,
                               pq_span *spans, pq_arena *arena, pq_vector *joined, pq_error *err)
{
    pq_block_slice *inner;
    pq_vector *children;
    PQ_ARENA_ARRAY(inner, arena, slice_count, err);
    PQ_ARENA_ARRAY(children, arena, joined->type->field_count, err);
    size_t elements = 0;
    for (size_t i = 0; i < slice_count; i++) {
        size_t count = slices[i].count;
        inner[i] = (pq_block_slice){slices[i].columns[column].children, slices[i].first, count};
        if (!spans) continue;
        inner[i].first = count ? spans[0].offset : 0;
        size_t before = elements;
        for (const pq_span *end = spans + count; spans < end; spans++) {
            spans->offset = (uint32_t)elements;
            elements += spans->length;
        }
        inner[i].count = elements - before;
    }
    if (elements > UINT32_MAX)
        return PQ_FAIL(err, PQ_LIMIT, "a list column in memory has over 2^32 elements");
    joined->entry_count = (uint32_t)elements;
    joined->children = children;
    return pq_block_join(joined->type, inner, slice_count, arena, children, err);
}

pq_status pq_block_join(const pq_type *schema, const pq_block_slice *slices, size_t slice_count,
                        pq_arena *arena, pq_vector *columns, pq_error *err)
{
    size_t rows = 0;
    for (size_t i = 0; i < slice_count; i++) rows += slices[i].count;
    for (size_t column = 0; column < schema->field_count; column++) {
        const pq_type *type = schema->fields[column].type;
        size_t width = pq_type_width(type);
        void *values = pq_arena_alloc(arena, rows, width, err);
        if (!values) return PQ_NO_MEMORY;
        uint8_t *to = values;
        for (size_t i = 0; i < slice_count; to += slices[i++].count * width)
            memcpy(to, (const uint8_t *)slices[i].columns[column].values + slices[i].first * width,
                   slices[i].count * width);
        columns[column] = (pq_vector){.type = type, .values = values};
        PQ_TRY(join_validity(slices, slice_count, column, rows, arena, &columns[column], err));
        if (pq_type_is_nested(type))
            PQ_TRY(join_children(slices, slice_count, column, width ? values : NULL, arena,
                                 &columns[column], err));
    }
    return PQ_OK;
}
