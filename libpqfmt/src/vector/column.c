#include "vector/column.h"

/* Row numbers are made this many at a time, on the stack. */
enum { ROWS_AT_ONCE = 512 };

pq_status pq_column_init(pq_column *column, pq_context *context, const pq_type *type, pq_error *err)
{
    *column = (pq_column){.type = type,
                          .values = {.context = context},
                          .validity = {.context = context},
                          .strings = {.context = context}};
    if (!pq_type_is_nested(type)) return PQ_OK;
    PQ_NEW(column->children, context, type->field_count, err);
    PQ_NEW(column->child_views, context, type->field_count, err);
    for (size_t i = 0; i < type->field_count; i++) {
        PQ_TRY(pq_column_init(&column->children[i], context, type->fields[i].type, err));
        column->child_views[i] = pq_column_view(&column->children[i]);
    }
    return PQ_OK;
}

void pq_column_free(pq_column *column)
{
    for (size_t i = 0; column->children && i < column->type->field_count; i++)
        pq_column_free(&column->children[i]);
    pq_free(column->children);
    pq_free(column->child_views);
    pq_buffer_free(&column->values);
    pq_buffer_free(&column->validity);
    pq_arena_free(&column->strings);
    *column = (pq_column){0};
}

size_t pq_column_size(const pq_column *column)
{
    size_t size = column->values.size + column->validity.size + pq_arena_size(&column->strings);
    for (size_t i = 0; column->children && i < column->type->field_count; i++)
        size += pq_column_size(&column->children[i]);
    return size;
}

pq_vector pq_column_view(const pq_column *column)
{
    /* An empty column has allocated nothing, yet its view must have padding to read. */
    static const _Alignas(16) uint8_t nothing[16 + PQ_PADDING];
    bool is_list = pq_type_storage(column->type) == PQ_STORAGE_LIST;
    return (pq_vector){
        .type = column->type,
        .values = column->values.data ? column->values.data : nothing,
        .validity = column->validity.size ? (const uint64_t *)column->validity.data : NULL,
        .entry_count = is_list ? (uint32_t)column->children[0].count : 0,
        .children = column->child_views,
    };
}

/* Done at each change rather than in pq_column_view, which threads may call at once. */
static void update_child_views(pq_column *column)
{
    for (size_t i = 0; column->children && i < column->type->field_count; i++)
        column->child_views[i] = pq_column_view(&column->children[i]);
}

void pq_column_clear(pq_column *column)
{
    for (size_t i = 0; column->children && i < column->type->field_count; i++)
        pq_column_clear(&column->children[i]);
    column->count = column->values.size = column->validity.size = 0;
    pq_arena_reset(&column->strings);
    update_child_views(column);
}

/* Makes validity cover `extra` more rows. Bits past the last row are always set. */
static pq_status extend_validity(pq_column *column, size_t extra, pq_error *err)
{
    pq_buffer *bits = &column->validity;
    size_t added = 8 * pq_bit_words(column->count + extra) - bits->size;
    PQ_TRY(pq_buffer_reserve(bits, added, err));
    memset(bits->data + bits->size, 0xFF, added);
    bits->size += added;
    return PQ_OK;
}

static pq_status append_validity(pq_column *column, const pq_vector *vector, pq_selection rows,
                                 pq_error *err)
{
    bool has_nulls =
        vector->form == PQ_CONSTANT ? pq_vector_is_null(vector, 0) : vector->validity != NULL;
    if (!has_nulls && !column->validity.size) return PQ_OK;
    PQ_TRY(extend_validity(column, rows.count, err));
    if (!has_nulls) return PQ_OK;
    uint64_t *bits = (uint64_t *)column->validity.data;
    if (vector->form == PQ_CONSTANT)
        pq_bits_fill(bits, column->count, rows.count, false);
    else if (rows.rows)
        pq_gather_bits(vector->validity, rows.rows, rows.count, bits, column->count);
    else
        pq_bits_copy(bits, column->count, vector->validity, 0, rows.count);
    return PQ_OK;
}

static bool is_null(const pq_column *column, size_t row)
{
    return column->validity.size && !pq_bit_get((const uint64_t *)column->validity.data, row);
}

static void move_strings(pq_string *strings, size_t count, uint8_t *to)
{
    for (size_t i = 0; i < count; i++) {
        if (strings[i].size <= PQ_STRING_INLINE) continue;
        pq_copy_long_string(to, strings[i].data, strings[i].size);
        strings[i].data = to;
        to += strings[i].size;
    }
}

/* Points the newly added views at the column's own copies. */
static pq_status own_strings(pq_column *column, size_t count, pq_error *err)
{
    pq_string *strings = (pq_string *)column->values.data + column->count;
    if (column->validity.size)
        for (size_t i = 0; i < count; i++)
            if (is_null(column, column->count + i)) strings[i] = (pq_string){0};
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += strings[i].size > PQ_STRING_INLINE ? strings[i].size : 0;
    if (!size) return PQ_OK;

    uint8_t *to;
    PQ_ARENA_ARRAY(to, &column->strings, size, err);
    move_strings(strings, count, to);
    return PQ_OK;
}

/* If the newly added lists take the first elements in order, as a reader's do, counts those. */
static bool lie_in_order(const pq_column *column, size_t count, size_t *total)
{
    const pq_span *spans = (const pq_span *)column->values.data + column->count;
    size_t end = 0;
    bool in_order = true;
    for (size_t i = 0; i < count; end += spans[i++].length)
        in_order &=
            (spans[i].offset == end) & (!spans[i].length | !is_null(column, column->count + i));
    *total = end;
    return in_order;
}

/* Copies the elements of the newly added lists, and points their spans at the copies. */
static pq_status own_elements(pq_column *column, const pq_vector *elements, size_t count,
                              pq_error *err)
{
    pq_span *spans = (pq_span *)column->values.data + column->count;
    pq_column *child = &column->children[0];
    size_t total;
    if (lie_in_order(column, count, &total) && child->count + total <= UINT32_MAX) {
        for (size_t i = 0; i < count; i++) spans[i].offset += (uint32_t)child->count;
        return pq_column_append(child, elements, (pq_selection){.count = total}, err);
    }
    uint32_t rows[ROWS_AT_ONCE];
    size_t waiting = 0;
    for (size_t i = 0; i < count; i++) {
        pq_span from = is_null(column, column->count + i) ? (pq_span){0} : spans[i];
        if (child->count + waiting + from.length > UINT32_MAX)
            return PQ_FAIL(err, PQ_LIMIT, "a list column in memory has over 2^32 elements");
        spans[i] = (pq_span){(uint32_t)(child->count + waiting), from.length};
        for (uint32_t j = 0; j < from.length; j++) {
            rows[waiting++] = from.offset + j;
            if (waiting < ROWS_AT_ONCE) continue;
            PQ_TRY(pq_column_append(child, elements, (pq_selection){rows, waiting}, err));
            waiting = 0;
        }
    }
    return pq_column_append(child, elements, (pq_selection){rows, waiting}, err);
}

pq_status pq_column_append(pq_column *column, const pq_vector *vector, pq_selection rows,
                           pq_error *err)
{
    if (!rows.count) return PQ_OK;
    pq_storage storage = pq_type_storage(column->type);
    size_t width = pq_storage_width(storage);
    PQ_TRY(append_validity(column, vector, rows, err));
    if (storage == PQ_STORAGE_STRUCT) {
        for (size_t i = 0; i < column->type->field_count; i++)
            PQ_TRY(pq_column_append(&column->children[i], &vector->children[i], rows, err));
    } else {
        PQ_TRY(pq_buffer_reserve(&column->values, rows.count * width, err));
        pq_vector_copy_values(vector, rows, column->values.data + column->values.size);
    }
    if (storage == PQ_STORAGE_STRING) PQ_TRY(own_strings(column, rows.count, err));
    if (storage == PQ_STORAGE_LIST) PQ_TRY(own_elements(column, vector->children, rows.count, err));
    column->values.size += rows.count * width;
    column->count += rows.count;
    update_child_views(column);
    return PQ_OK;
}

pq_status pq_column_open_gap(pq_column *column, const pq_column *other, size_t count,
                             pq_column_gap *gap, pq_error *err)
{
    pq_vector view = pq_column_view(other);
    pq_selection rows = {.count = count};
    *gap = (pq_column_gap){0};
    if (column->children) return pq_column_append(column, &view, rows, err);
    size_t size = count * pq_type_width(column->type), bytes = pq_arena_size(&other->strings);
    PQ_TRY(append_validity(column, &view, rows, err));
    PQ_TRY(pq_buffer_reserve(&column->values, size, err));
    if (bytes) PQ_ARENA_ARRAY(gap->string_bytes, &column->strings, bytes, err);
    gap->first = column->count;
    gap->count = count;
    column->values.size += size;
    column->count += count;
    return PQ_OK;
}

void pq_column_fill_gap(const pq_column *column, const pq_column *other, pq_column_gap gap)
{
    if (!gap.count) return;
    size_t width = pq_type_width(column->type);
    void *to =
        memcpy(column->values.data + gap.first * width, other->values.data, gap.count * width);
    if (gap.string_bytes) move_strings(to, gap.count, gap.string_bytes);
}

pq_status pq_column_append_value(pq_column *column, const pq_value *value, pq_error *err)
{
    _Alignas(16) pq_string item;
    uint64_t validity = !value->is_null;
    pq_value_store(pq_type_storage(column->type), value, &item, 0);
    pq_vector constant = pq_column_view(column);
    constant.form = PQ_CONSTANT;
    constant.values = &item;
    constant.validity = &validity;
    return pq_column_append(column, &constant, (pq_selection){.count = 1}, err);
}
