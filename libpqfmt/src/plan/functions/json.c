/* Reading a value out of JSON text. */
#include "text/json.h"

#include "plan/functions/characters.h"
#include "plan/functions/kernel.h"
#include "vector/numeral.h"

/* Takes .name, ['name'] or [index] off a path. `*index` is negative for a name. */
static bool take_step(pq_bytes *path, pq_bytes *name, int64_t *index)
{
    enum { INDEX_DIGITS = 9 };
    bool is_bracketed = pq_bytes_take(path, '[');
    if (is_bracketed && pq_bytes_take_number(path, INDEX_DIGITS, index))
        return pq_bytes_take(path, ']');
    if (!pq_bytes_take(path, is_bracketed ? '\'' : '.')) return false;
    size_t size = 0;
    while (size < path->size && !strchr(is_bracketed ? "'" : ".[*", path->data[size])) size++;
    *name = pq_bytes_part(*path, 0, size);
    *index = -1;
    pq_bytes_skip(path, size);
    return is_bracketed ? pq_bytes_take(path, '\'') && pq_bytes_take(path, ']') : size > 0;
}

static pq_status descend(pq_invocation *call, pq_bytes name, int64_t index, pq_cell *cell)
{
    pq_cell container = *cell;
    cell->kind = PQ_CELL_NULL;
    if (container.kind != (index < 0 ? PQ_CELL_OBJECT : PQ_CELL_LIST)) return PQ_OK;
    PQ_TRY(pq_json_open(&container, call->scratch, call->arena, call->err));
    const pq_json_member *members = (const pq_json_member *)call->scratch->data;
    for (size_t i = call->scratch->size / sizeof *members; i--;)
        if (index < 0 ? pq_bytes_equal(pq_cell_bytes(&members[i].key), name) : (int64_t)i == index)
            *cell = members[i].value;
    call->scratch->size = 0;
    return PQ_OK;
}

static pq_status get_json_object_row(pq_invocation *call, size_t row)
{
    pq_bytes text = pq_arg_bytes(call, 0, row);
    pq_bytes path = pq_arg_bytes(call, 1, row);
    pq_cell cell = {.data = text.data, .size = (uint32_t)text.size, .kind = PQ_CELL_NULL};
    PQ_TRY(pq_json_reparse(&cell, call->arena, call->err));
    pq_bytes name = {0};
    int64_t index;
    for (pq_bytes_skip(&path, 1); take_step(&path, &name, &index);)
        PQ_TRY(descend(call, name, index, &cell));
    if (cell.kind == PQ_CELL_NULL) return pq_give_null(call, row);
    if (cell.kind == PQ_CELL_ESCAPED) PQ_TRY(pq_json_unescape(&cell, call->arena, call->err));
    return pq_give_view(call, row, pq_cell_bytes(&cell));
}
PQ_ROW_KERNEL(get_json_object)

static pq_status resolve_path(pq_binding *b)
{
    PQ_TRY(pq_bind_literal(b, 1));
    pq_bytes path = b->args[1]->value.bytes;
    pq_bytes name;
    int64_t index;
    bool is_valid = pq_bytes_take(&path, '$');
    while (is_valid && path.size) is_valid = take_step(&path, &name, &index);
    return is_valid ? PQ_OK
                    : PQ_FAIL(b->build.err, PQ_USAGE,
                              "a JSON path is like $.items[0].name; wildcards are not supported");
}

const pq_function pq_json_functions[] = {
    PQ_FUNCTION("get_json_object", "SS>S", get_json_object, .flags = PQ_FN_GIVES_NULL,
                .resolve = resolve_path),
    {0},
};
