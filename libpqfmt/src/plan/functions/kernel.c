#include "plan/functions/kernel.h"

#include "base/limits.h"

/* A constant is spread over this many items, so that one loop serves all forms. */
enum { RUN = 256 };

bool pq_run_binary_loop(const pq_invocation *call, pq_binary_loop *loop, const pq_vector *left,
                        const pq_vector *right, size_t out_width)
{
    if (call->count == 1 || (left->form == PQ_FLAT && right->form == PQ_FLAT))
        return loop(left->values, right->values, call->out, call->count);
    size_t width = pq_type_width(left->type);

    bool left_is_flat = left->form == PQ_FLAT;
    const uint8_t *flat = left_is_flat ? left->values : right->values;
    _Alignas(64) uint8_t copies[RUN * sizeof(pq_int128)];
    pq_repeat(width, left_is_flat ? right->values : left->values, PQ_MIN(call->count, (size_t)RUN),
              copies);
    bool plain = true;
    for (size_t first = 0; first < call->count; first += RUN) {
        const uint8_t *run = flat + first * width;
        plain &= loop(left_is_flat ? run : copies, left_is_flat ? copies : run,
                      (uint8_t *)call->out + first * out_width,
                      PQ_MIN(call->count - first, (size_t)RUN));
    }
    return plain;
}

void pq_clear_dead_rows(const pq_invocation *call)
{
    if (pq_bits_count(call->live, 0, call->count) < call->count)
        memset(call->out, 0, call->count * pq_type_width(call->expr->type));
    call->scratch->size = 0;
}

pq_status pq_result_overflows(const pq_invocation *call)
{
    pq_bytes name = pq_function_name(call->expr->function);
    return PQ_FAIL(call->err, PQ_BAD_DATA, "the result of '%.*s' overflows %s", (int)name.size,
                   name.data, pq_type_label(call->expr->type).text);
}

pq_status pq_check_string_size(const pq_invocation *call, pq_uint128 size)
{
    if (size <= PQ_MAX_COMPUTED_STRING) return PQ_OK;
    pq_bytes name = pq_function_name(call->expr->function);
    return PQ_FAIL(call->err, PQ_LIMIT, "the result of '%.*s' is longer than %d MiB",
                   (int)name.size, name.data, PQ_MAX_COMPUTED_STRING >> 20);
}

pq_status pq_string_room(pq_invocation *call, pq_uint128 size, uint8_t **room)
{
    PQ_TRY(pq_check_string_size(call, size));
    PQ_ARENA_ARRAY(*room, call->arena, (size_t)size, call->err);
    return PQ_OK;
}

pq_status pq_give_copy(pq_invocation *call, size_t row, pq_bytes bytes)
{
    if (bytes.size > PQ_STRING_INLINE) {
        uint8_t *room;
        PQ_TRY(pq_string_room(call, bytes.size, &room));
        bytes.data = memcpy(room, bytes.data, bytes.size);
    }
    return pq_give_view(call, row, bytes);
}

pq_status pq_scratch_append(pq_invocation *call, pq_bytes part)
{
    PQ_TRY(pq_check_string_size(call, call->scratch->size + part.size));
    return pq_buffer_append(call->scratch, part.data, part.size, call->err);
}

pq_status pq_give_scratch(pq_invocation *call, size_t row)
{
    pq_bytes bytes = pq_buffer_bytes(call->scratch);
    call->scratch->size = 0;
    return pq_give_copy(call, row, bytes);
}

pq_status pq_give_elements(pq_invocation *call, const pq_vector *elements, size_t count)
{
    if (count > UINT32_MAX)
        return PQ_FAIL(call->err, PQ_LIMIT, "a batch of lists has over 2^32 elements");
    pq_vector *child;
    PQ_ARENA_ARRAY(child, call->arena, 1, call->err);
    *child = *elements;
    call->result.children = child;
    call->result.entry_count = (uint32_t)count;
    return PQ_OK;
}

pq_status pq_list_type(const pq_builder *b, const pq_type *element, const pq_type **list)
{
    pq_type *type;
    pq_field *field;
    PQ_ARENA_ARRAY(type, b->arena, 1, b->err);
    PQ_ARENA_ARRAY(field, b->arena, 1, b->err);
    *field = (pq_field){.name = "element", .type = element, .nullable = true};
    *type = (pq_type){.id = PQ_TYPE_LIST, .fields = field, .field_count = 1};
    *list = type;
    return PQ_OK;
}
