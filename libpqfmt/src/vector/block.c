#include "vector/block.h"

#include "vector/narrow.h"

enum { ALIGNMENT = 16 };

/* Each list's elements follow those of the list before. */
typedef struct pq_packed_column {
    void *values;
    pq_narrowing narrowing;
    uint64_t *validity;
    struct pq_packed_column *children;
    size_t child_rows;
} packed_column;

struct pq_block {
    uintptr_t address; /* Where the block was when its pointers were set. */
    packed_column columns[];
};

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

static uint64_t *pack_validity(packer *self, const pq_vector *vector, pq_selection rows)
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
        pq_copy_long_string(to, strings[i].data, strings[i].size);
        strings[i].data = to;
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

static pq_status pack_flat(packer *self, const pq_vector *vector, pq_selection rows,
                           packed_column *packed, pq_error *err)
{
    pq_storage storage = pq_type_storage(vector->type);
    size_t width = packed->narrowing.width;
    if (!self->block || !rows.count) {
        packed->values = take_room(self, rows.count * width);
        if (storage == PQ_STORAGE_STRING) take_room(self, long_string_bytes(vector, rows));
        return PQ_OK;
    }
    const void *values = vector->values;
    pq_arena_mark mark = pq_arena_save(self->scratch);
    if (vector->form != PQ_FLAT || rows.rows) {
        void *gathered = pq_arena_alloc(self->scratch, rows.count, width, err);
        if (!gathered) return PQ_NO_MEMORY;
        pq_vector_copy_values(vector, rows, gathered);
        values = gathered;
    }
    packed->narrowing = pq_narrow(storage, values, rows.count, self->block + self->size);
    packed->values = take_room(self, rows.count * packed->narrowing.width);
    pq_arena_restore(self->scratch, mark);
    if (storage == PQ_STORAGE_STRING)
        pack_strings(self, packed->values, packed->validity, rows.count);
    return PQ_OK;
}

/* `packed` is NULL while measuring. */
static pq_status pack_fields(packer *self, const pq_type *parent, const pq_vector *vectors,
                             pq_selection rows, packed_column *packed, pq_error *err)
{
    for (size_t i = 0; i < parent->field_count; i++) {
        const pq_vector *vector = &vectors[i];
        const pq_type *type = parent->fields[i].type;
        packed_column column = {.narrowing = {.width = pq_type_width(type)},
                                .validity = pack_validity(self, vector, rows)};
        if (pq_type_is_nested(type)) {
            pq_selection inner = rows;
            column.values = take_room(self, rows.count * column.narrowing.width);
            if (type->id != PQ_TYPE_STRUCT)
                PQ_TRY(select_elements(vector, rows, self->scratch, column.values, &inner, err));
            column.child_rows = inner.count;
            column.children = take_room(self, type->field_count * sizeof column);
            PQ_TRY(pack_fields(self, type, vector->children, inner, column.children, err));
        } else {
            PQ_TRY(pack_flat(self, vector, rows, &column, err));
        }
        if (packed) packed[i] = column;
    }
    return PQ_OK;
}

pq_status pq_block_pack(const pq_type *schema, const pq_vector *columns, pq_selection rows,
                        pq_arena *scratch, pq_block *block, size_t *size, pq_error *err)
{
    packer self = {.block = (uint8_t *)block, .scratch = scratch};
    take_room(&self, sizeof *block + schema->field_count * sizeof(packed_column));
    if (block) block->address = (uintptr_t)block;
    PQ_TRY(pack_fields(&self, schema, columns, rows, block ? block->columns : NULL, err));
    *size = self.size;
    return PQ_OK;
}

pq_status pq_block_measure(const pq_type *schema, const pq_vector *columns, pq_selection rows,
                           pq_arena *scratch, size_t *size, pq_error *err)
{
    return pq_block_pack(schema, columns, rows, scratch, NULL, size, err);
}

static void *moved(pq_block *block, const void *old)
{
    return old ? (uint8_t *)block + ((uintptr_t)old - block->address) : NULL;
}

static void relocate_fields(pq_block *block, const pq_type *parent, packed_column *columns,
                            size_t rows)
{
    for (size_t i = 0; i < parent->field_count; i++) {
        const pq_type *type = parent->fields[i].type;
        packed_column *column = &columns[i];
        column->values = moved(block, column->values);
        column->validity = moved(block, column->validity);
        column->children = moved(block, column->children);
        if (column->children) relocate_fields(block, type, column->children, column->child_rows);
        if (pq_type_storage(type) != PQ_STORAGE_STRING) continue;
        pq_string *strings = column->values;
        for (size_t row = 0; row < rows; row++)
            if (strings[row].size > PQ_STRING_INLINE)
                strings[row].data = moved(block, strings[row].data);
    }
}

void pq_block_relocate(const pq_type *schema, size_t rows, pq_block *block)
{
    relocate_fields(block, schema, block->columns, rows);
    block->address = (uintptr_t)block;
}

pq_block_slice pq_block_rows(const pq_block *block, size_t first, size_t count)
{
    return (pq_block_slice){block->columns, first, count};
}

pq_status pq_block_view(const pq_type *schema, pq_block_slice whole, size_t column, pq_arena *arena,
                        pq_vector *vector, pq_error *err)
{
    const pq_type *type = schema->fields[column].type;
    const packed_column *packed = &whole.columns[column];
    *vector = (pq_vector){type, .values = packed->values, .validity = packed->validity};
    if (packed->narrowing.width != pq_type_width(type)) {
        void *values = pq_arena_alloc(arena, whole.count, pq_type_width(type), err);
        if (!values) return PQ_NO_MEMORY;
        pq_widen(pq_type_storage(type), packed->narrowing, packed->values, 0, whole.count, values);
        vector->values = values;
    }
    if (!packed->children) return PQ_OK;
    pq_vector *children;
    PQ_ARENA_ARRAY(children, arena, type->field_count, err);
    vector->children = children;
    if (type->id != PQ_TYPE_STRUCT) vector->entry_count = (uint32_t)packed->child_rows;
    pq_block_slice inner = {packed->children, 0, packed->child_rows};
    for (size_t i = 0; i < type->field_count; i++)
        PQ_TRY(pq_block_view(type, inner, i, arena, &children[i], err));
    return PQ_OK;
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
        pq_storage storage = pq_type_storage(type);
        for (size_t i = 0; i < slice_count; to += slices[i++].count * width) {
            const packed_column *packed = &slices[i].columns[column];
            pq_widen(storage, packed->narrowing, packed->values, slices[i].first, slices[i].count,
                     to);
        }
        columns[column] = (pq_vector){.type = type, .values = values};
        PQ_TRY(join_validity(slices, slice_count, column, rows, arena, &columns[column], err));
        if (pq_type_is_nested(type))
            PQ_TRY(join_children(slices, slice_count, column, width ? values : NULL, arena,
                                 &columns[column], err));
    }
    return PQ_OK;
}
