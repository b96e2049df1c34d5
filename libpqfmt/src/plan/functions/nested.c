/* Structs, lists and maps. */
#include "filter/leaf.h"
#include "plan/blend.h"
#include "plan/functions/kernel.h"

static pq_status field_of(pq_invocation *call)
{
    const pq_vector *owner = &call->args[0];
    if (owner->type->id == PQ_TYPE_STRUCT) {
        call->result = owner->children[call->expr->field];
        return PQ_OK;
    }
    call->result.values = owner->values;
    return pq_give_elements(call, &owner->children->children[call->expr->field],
                            owner->entry_count);
}

pq_status pq_expr_field(pq_arena *arena, const pq_expr *expr, const char *name,
                        const pq_expr **result, pq_error *err)
{
    static const pq_function function =
        PQ_FUNCTION(".", "X", field_of, .op = PQ_OP_FIELD, .flags = PQ_FN_GIVES_NULL);
    const pq_builder b = {arena, err};
    if (expr->type->id == PQ_TYPE_MAP)
        return pq_built(
            &b, PQ_BUILD_CALL(&b, "element_at", expr, pq_build_string(&b, pq_bytes_of(name))),
            result);
    const pq_type *owner = expr->type->id == PQ_TYPE_LIST ? expr->type->fields[0].type : expr->type;
    if (owner->id != PQ_TYPE_STRUCT)
        return PQ_FAIL(err, PQ_USAGE, "%s has no fields, so none is called '%s'",
                       pq_type_label(owner).text, name);
    const pq_expr **args;
    PQ_ARENA_ARRAY(args, arena, 1, err);
    args[0] = expr;
    pq_expr draft = {.op = PQ_OP_FIELD, .function = &function, .args = args, .arg_count = 1};
    PQ_TRY(pq_type_find_field(owner, name, &draft.field, err));
    draft.type = owner->fields[draft.field].type;
    if (owner != expr->type) PQ_TRY(pq_list_type(&b, draft.type, &draft.type));
    return pq_expr_make(arena, &draft, result, err);
}

static pq_span span_at(const pq_invocation *call, size_t row)
{
    return PQ_ARG(pq_span, call, 0, row);
}

static pq_status size_row(pq_invocation *call, size_t row)
{
    return pq_give_int(call, row, span_at(call, row).length);
}
PQ_ROW_KERNEL(size)

static pq_status resolve_size(pq_binding *b)
{
    return pq_type_storage(b->args[0]->type) == PQ_STORAGE_LIST ? PQ_OK : pq_bind_mismatch(b);
}

/* For items that are equal only if their bytes are. */
PQ_INLINE uint32_t find_bytes(size_t width, const pq_vector *items, pq_span span,
                              const pq_vector *wanted, size_t row)
{
    const uint8_t *first = (const uint8_t *)items->values + span.offset * width;
    const uint8_t *item = (const uint8_t *)wanted->values + pq_vector_slot(wanted, row) * width;
    uint32_t i = 0;
    while (i < span.length && memcmp(first + i * width, item, width) != 0) i++;
    return i;
}

/* Where in a row's span an item equals argument 1, or else the span's length. */
static uint32_t find_item(const pq_invocation *call, size_t row, const pq_vector *items,
                          bool *saw_null)
{
    pq_span span = span_at(call, row);
    pq_storage storage = pq_type_storage(items->type);
    if (items->form == PQ_FLAT && !items->validity) {
        if (storage == PQ_STORAGE_INT32) return find_bytes(4, items, span, &call->args[1], row);
        if (storage == PQ_STORAGE_INT64) return find_bytes(8, items, span, &call->args[1], row);
    }
    pq_value wanted = pq_vector_get(&call->args[1], row);
    for (uint32_t i = 0; i < span.length; i++) {
        pq_value item = pq_vector_get(items, span.offset + i);
        *saw_null |= item.is_null;
        if (!item.is_null && pq_value_compare(storage, &item, &wanted) == 0) return i;
    }
    return span.length;
}

enum { FROM_ONE = 1, NULL_IF_ABSENT = 2 };

/* Sets `*index` to the place in the row's span, which is out of bounds if there is no such item. */
static pq_status index_of_element(const pq_invocation *call, size_t row, int64_t *index)
{
    bool saw_null = false;
    if (call->args[0].type->id == PQ_TYPE_MAP) {
        *index = find_item(call, row, call->args[0].children->children, &saw_null);
        return PQ_OK;
    }
    int how = call->expr->function->variant;
    int64_t asked = PQ_ARG(int64_t, call, 1, row);
    int64_t length = span_at(call, row).length;
    if ((how & FROM_ONE) && !asked)
        return PQ_FAIL(call->err, PQ_BAD_DATA, "element_at counts from 1, so 0 is no index");
    *index = !(how & FROM_ONE) ? asked : asked > 0 ? asked - 1 : asked + length;
    if ((how & NULL_IF_ABSENT) || (*index >= 0 && *index < length)) return PQ_OK;
    return PQ_FAIL(call->err, PQ_BAD_DATA,
                   "index %lld is outside a list of %lld; use %s to get NULL instead",
                   (long long)asked, (long long)length, how & FROM_ONE ? "try_element_at" : "get");
}

static pq_status element(pq_invocation *call)
{
    uint32_t *sources;
    PQ_ARENA_NEW(sources, call->arena, call->count, call->err);
    PQ_EACH_ROW(row, call->live, call->count) {
        int64_t index;
        PQ_TRY(index_of_element(call, row, &index));
        if (index >= 0 && index < span_at(call, row).length)
            sources[row] = span_at(call, row).offset + (uint32_t)index;
        else
            pq_bit_clear(call->validity, row);
    }
    if (pq_rows_is_empty(call->validity, call->count))
        return pq_vector_constant(call->expr->type, &(pq_value){.is_null = true}, call->count,
                                  call->arena, &call->result, call->err);
    const pq_vector *elements = call->args[0].children;
    if (call->args[0].type->id == PQ_TYPE_MAP) elements = &elements->children[1];
    PQ_TRY(pq_vector_take(elements, sources, call->count, call->arena, &call->result, call->err));
    return pq_vector_restrict(&call->result, call->validity, call->count, call->arena, call->err);
}

static bool element_can_fail(const pq_expr *expr)
{
    return expr->args[0]->type->id == PQ_TYPE_LIST && expr->function->variant != NULL_IF_ABSENT;
}

/* Casts a list's elements or a map's keys, and argument 1, to one type. */
static pq_status bind_search(pq_binding *b)
{
    pq_arena *arena = b->build.arena;
    pq_error *err = b->build.err;
    const pq_type *items = b->args[0]->type->fields[0].type;
    bool is_map = b->args[0]->type->id == PQ_TYPE_MAP;
    const pq_type *common;
    PQ_TRY(pq_type_coerce(arena, is_map ? items->fields[0].type : items, b->args[1]->type, &common,
                          err));
    if (pq_type_is_nested(common)) return pq_bind_mismatch(b);
    PQ_TRY(pq_bind_cast(b, 1, common));
    if (is_map) {
        pq_type *entry;
        pq_field *fields;
        PQ_ARENA_ARRAY(entry, arena, 1, err);
        PQ_ARENA_ARRAY(fields, arena, 2, err);
        memcpy(fields, items->fields, 2 * sizeof *fields);
        fields[0].type = common;
        *entry = (pq_type){.id = PQ_TYPE_STRUCT, .fields = fields, .field_count = 2};
        common = entry;
    }
    pq_type *container;
    PQ_TRY(pq_list_type(&b->build, common, &common));
    PQ_ARENA_ARRAY(container, arena, 1, err);
    *container = *common;
    container->id = b->args[0]->type->id;
    return pq_bind_cast(b, 0, container);
}

static pq_status resolve_element(pq_binding *b)
{
    const pq_type *type = b->args[0]->type;
    if (type->id == PQ_TYPE_STRUCT && pq_expr_is_value(b->args[1]) &&
        pq_type_is_text(b->args[1]->type))
        return pq_expr_field(b->build.arena, b->args[0], (const char *)b->args[1]->value.bytes.data,
                             &b->result, b->build.err);
    if (pq_type_storage(type) != PQ_STORAGE_LIST) return pq_bind_mismatch(b);
    b->type = type->fields[0].type;
    if (type->id == PQ_TYPE_LIST) return pq_bind_letter(b, 1, 'L');
    if (b->type->field_count < 2) return pq_bind_mismatch(b);
    b->type = b->type->fields[1].type;
    return bind_search(b);
}

static pq_status search_each_list_row(pq_invocation *call, size_t row)
{
    bool saw_null = false;
    bool found =
        find_item(call, row, call->args[0].children, &saw_null) < span_at(call, row).length;
    return found || !saw_null ? pq_give_boolean(call, row, found) : pq_give_null(call, row);
}
PQ_ROW_KERNEL(search_each_list)

static pq_status prepare_contains(const pq_expr *expr, pq_arena *arena, const void **prepared,
                                  pq_error *err)
{
    const pq_expr *wanted = expr->args[1];
    if (!pq_expr_is_value(wanted) || !pq_type_is_orderable(wanted->type)) return PQ_OK;
    const pq_filter *filter;
    PQ_TRY(pq_filter_in(arena, (pq_filter_column){.type = wanted->type}, &wanted->value, 1, &filter,
                        err));
    *prepared = &filter->test;
    return PQ_OK;
}

/* A literal is sought among all the batch's elements at once, as a scan would seek it. */
static pq_status search_all_lists(pq_invocation *call)
{
    size_t count = call->args[0].entry_count;
    pq_vector items;
    uint8_t *equal;
    const uint64_t *hits;
    PQ_TRY(pq_vector_flatten(call->args[0].children, count, call->arena, &items, call->err));
    PQ_ARENA_ARRAY(equal, call->arena, count, call->err);
    pq_row_test_run(call->prepared, pq_type_storage(items.type), items.values, count, equal);
    pq_vector tested = {.type = call->expr->type, .values = equal, .validity = items.validity};
    PQ_TRY(pq_rows_full(count, call->arena, &hits, call->err));
    PQ_TRY(pq_rows_where(hits, &tested, true, count, call->arena, &hits, call->err));
    memset(call->out, false, call->count);
    if (!items.validity && pq_rows_is_empty(hits, count)) return PQ_OK;
    PQ_EACH_ROW(row, call->live, call->count) {
        pq_span span = span_at(call, row);
        bool found = pq_bits_count(hits, span.offset, span.length) > 0;
        PQ_OUT(uint8_t, call, row) = found;
        if (items.validity && !found &&
            pq_bits_count(items.validity, span.offset, span.length) < span.length)
            pq_bit_clear(call->validity, row);
    }
    return PQ_OK;
}

static pq_status array_contains(pq_invocation *call)
{
    enum { ELEMENTS_PER_SEARCHED = 8 }; /* With fewer searched, visiting just those is faster. */
    size_t searched = 0;
    PQ_EACH_ROW(row, call->live, call->count) searched += span_at(call, row).length;
    bool is_dense = searched && ELEMENTS_PER_SEARCHED * searched >= call->args[0].entry_count;
    return call->prepared && is_dense ? search_all_lists(call) : search_each_list(call);
}

static pq_status array_position_row(pq_invocation *call, size_t row)
{
    bool saw_null = false;
    uint32_t index = find_item(call, row, call->args[0].children, &saw_null);
    return pq_give_long(call, row, index < span_at(call, row).length ? index + 1 : 0);
}
PQ_ROW_KERNEL(array_position)

/* The variant is 0 for keys and 1 for values. */
static pq_status map_side(pq_invocation *call)
{
    const pq_vector *map = &call->args[0];
    call->result.values = map->values;
    return pq_give_elements(call, &map->children->children[call->expr->function->variant],
                            map->entry_count);
}

static pq_status resolve_map_side(pq_binding *b)
{
    const pq_type *map = b->args[0]->type;
    size_t side = (size_t)b->function->variant;
    if (map->id != PQ_TYPE_MAP || side >= map->fields[0].type->field_count)
        return pq_bind_mismatch(b);
    return pq_list_type(&b->build, map->fields[0].type->fields[side].type, &b->type);
}

static pq_status array(pq_invocation *call)
{
    size_t width = call->expr->arg_count;
    size_t total = width * call->count;
    uint32_t *rows;
    pq_vector_part *parts;
    PQ_ARENA_ARRAY(rows, call->arena, total, call->err);
    PQ_ARENA_ARRAY(parts, call->arena, width, call->err);
    for (size_t i = 0; i < total; i++) rows[i] = (uint32_t)(i / width);
    for (size_t row = 0; row < call->count; row++)
        PQ_OUT(pq_span, call, row) = (pq_span){(uint32_t)(row * width), (uint32_t)width};
    for (size_t i = 0; i < width; i++) {
        uint64_t *mask;
        PQ_ARENA_NEW(mask, call->arena, pq_bit_words(total), call->err);
        for (size_t at = i; at < total; at += width) pq_bit_set(mask, at);
        parts[i].mask = mask;
        PQ_TRY(
            pq_vector_take(&call->args[i], rows, total, call->arena, &parts[i].vector, call->err));
    }
    pq_vector elements;
    PQ_TRY(pq_vector_blend(call->expr->type->fields[0].type, parts, width, total, call->arena,
                           &elements, call->err));
    return pq_give_elements(call, &elements, total);
}

static pq_status resolve_array(pq_binding *b)
{
    PQ_TRY(pq_bind_common(b, NULL));
    return pq_list_type(&b->build, b->type, &b->type);
}

static pq_status named_struct(pq_invocation *call)
{
    pq_vector *fields;
    PQ_ARENA_ARRAY(fields, call->arena, call->expr->type->field_count, call->err);
    for (size_t i = 0; i < call->expr->type->field_count; i++) fields[i] = call->args[2 * i + 1];
    call->result.children = fields;
    return PQ_OK;
}

static pq_status resolve_named_struct(pq_binding *b)
{
    if (b->count % 2)
        return PQ_FAIL(b->build.err, PQ_USAGE,
                       "named_struct takes a name and a value for each field");
    pq_type *type;
    pq_field *fields;
    PQ_ARENA_ARRAY(type, b->build.arena, 1, b->build.err);
    PQ_ARENA_ARRAY(fields, b->build.arena, b->count / 2, b->build.err);
    for (size_t i = 0; i < b->count; i += 2) {
        PQ_TRY(pq_bind_letter(b, i, 'S'));
        PQ_TRY(pq_bind_literal(b, i));
        fields[i / 2] = (pq_field){.name = (const char *)b->args[i]->value.bytes.data,
                                   .type = b->args[i + 1]->type,
                                   .nullable = true};
    }
    *type = (pq_type){.id = PQ_TYPE_STRUCT, .fields = fields, .field_count = b->count / 2};
    b->type = type;
    return PQ_OK;
}

#define ELEMENT(names, how)                                                                        \
    PQ_FUNCTION(names, "XX", element, .op = PQ_OP_ELEMENT, .variant = (how),                       \
                .flags = PQ_FN_GIVES_NULL, .resolve = resolve_element,                             \
                .can_fail = element_can_fail)

const pq_function pq_nested_functions[] = {
    ELEMENT("[]", 0),
    ELEMENT("get", NULL_IF_ABSENT),
    ELEMENT("element_at", FROM_ONE),
    ELEMENT("try_element_at", FROM_ONE | NULL_IF_ABSENT),
    PQ_FUNCTION("size cardinality array_size", "X>I", size, .resolve = resolve_size),
    PQ_FUNCTION("array_contains", "VX>B", array_contains, .flags = PQ_FN_GIVES_NULL,
                .resolve = bind_search, .prepare = prepare_contains),
    PQ_FUNCTION("array_position", "VX>L", array_position, .resolve = bind_search),
    PQ_FUNCTION("map_keys", "X", map_side, .variant = 0, .resolve = resolve_map_side),
    PQ_FUNCTION("map_values", "X", map_side, .variant = 1, .resolve = resolve_map_side),
    PQ_FUNCTION("array", "x*", array, .flags = PQ_FN_TAKES_NULL | PQ_FN_NEVER_NULL,
                .resolve = resolve_array),
    PQ_FUNCTION("named_struct", "XX*", named_struct, .flags = PQ_FN_TAKES_NULL | PQ_FN_NEVER_NULL,
                .resolve = resolve_named_struct),
    {0},
};
