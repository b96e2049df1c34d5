/* The two shapes of kernel: a loop over every row that the compiler vectorises, and a body that is
 * run for each live row. */
#ifndef PQ_PLAN_FUNCTIONS_KERNEL_H
#define PQ_PLAN_FUNCTIONS_KERNEL_H

#include "plan/function.h"
#include "plan/row_set.h"

/* A loop over two flat arrays. It returns false if some value, perhaps of a row that does not
 * matter, needs more care than it gave. */
typedef bool pq_binary_loop(const void *left, const void *right, void *to, size_t count);

/* `statement` sets `out[i]` from `a` and `b`, and may set bits in `awkward`, whose type is `Flag`.
 */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments include types. */
#define PQ_BINARY_LOOP(name, In, Out, Flag, statement)                                             \
    PQ_INLINE bool name##_body(const void *left, const void *right, void *to, size_t count)        \
    {                                                                                              \
        const In *restrict lefts = left;                                                           \
        const In *restrict rights = right;                                                         \
        Out *restrict out = to;                                                                    \
        Flag awkward = 0;                                                                          \
        for (size_t i = 0; i < count; i++) {                                                       \
            In a = lefts[i];                                                                       \
            In b = rights[i];                                                                      \
            statement;                                                                             \
        }                                                                                          \
        return !awkward;                                                                           \
    }                                                                                              \
    PQ_KERNEL(bool, name, (const void *left, const void *right, void *to, size_t count),           \
              (left, right, to, count))
/* NOLINTEND(bugprone-macro-parentheses) */

/* Runs a loop into `call->out`, over two vectors of one storage that are flat or constant. */
bool pq_run_binary_loop(const pq_invocation *call, pq_binary_loop *loop, const pq_vector *left,
                        const pq_vector *right, size_t out_width);

/* Gives the rows that are not live a harmless result. */
void pq_clear_dead_rows(const pq_invocation *call);

/* Defines the kernel `name` from `static pq_status name_row(pq_invocation *call, size_t row)`. */
#define PQ_ROW_KERNEL(name)                                                                        \
    static pq_status name(pq_invocation *call)                                                     \
    {                                                                                              \
        pq_clear_dead_rows(call);                                                                  \
        const uint64_t *live = call->live;                                                         \
        PQ_EACH_ROW(row, live, call->count) PQ_TRY(name##_row(call, row));                         \
        return PQ_OK;                                                                              \
    }

/* A row's arguments. */

static inline size_t pq_arg_slot(const pq_invocation *call, size_t index, size_t row)
{
    return call->args[index].form == PQ_FLAT ? row : 0;
}

/* NOLINTNEXTLINE(bugprone-macro-parentheses): the first argument is a type. */
#define PQ_ARG(Type, call, index, row)                                                             \
    (((const Type *)(call)->args[index].values)[pq_arg_slot((call), (index), (row))])

static inline bool pq_has_arg(const pq_invocation *call, size_t index)
{
    return index < call->expr->arg_count;
}

static inline pq_bytes pq_arg_bytes(const pq_invocation *call, size_t index, size_t row)
{
    return pq_string_bytes(&PQ_ARG(pq_string, call, index, row));
}

/* An optional BIGINT. */
static inline int64_t pq_arg_long_or(const pq_invocation *call, size_t index, size_t row,
                                     int64_t absent)
{
    return pq_has_arg(call, index) ? PQ_ARG(int64_t, call, index, row) : absent;
}

/* A row's result. */

/* NOLINTNEXTLINE(bugprone-macro-parentheses): the first argument is a type. */
#define PQ_OUT(Type, call, row) (((Type *)(call)->out)[row])

/* Needs PQ_FN_GIVES_NULL. */
static inline pq_status pq_give_null(pq_invocation *call, size_t row)
{
    size_t width = pq_type_width(call->expr->type);
    memset((uint8_t *)call->out + row * width, 0, width);
    pq_bit_clear(call->validity, row);
    return PQ_OK;
}

static inline pq_status pq_give_boolean(pq_invocation *call, size_t row, bool value)
{
    PQ_OUT(uint8_t, call, row) = value;
    return PQ_OK;
}

/* Fails, saying that the call's result does not fit its type. */
pq_status pq_result_overflows(const pq_invocation *call);

/* For an INT or a DATE. */
static inline pq_status pq_give_int(pq_invocation *call, size_t row, int64_t value)
{
    PQ_OUT(int32_t, call, row) = (int32_t)value;
    return value == (int32_t)value ? PQ_OK : pq_result_overflows(call);
}

/* For a BIGINT or a TIMESTAMP. */
static inline pq_status pq_give_long(pq_invocation *call, size_t row, pq_int128 value)
{
    PQ_OUT(int64_t, call, row) = (int64_t)value;
    return value == (int64_t)value ? PQ_OK : pq_result_overflows(call);
}

/* Bytes that last as long as the result: an argument's, or the arena's. */
static inline pq_status pq_give_view(pq_invocation *call, size_t row, pq_bytes bytes)
{
    pq_string *out = &PQ_OUT(pq_string, call, row);
    if (bytes.size > PQ_STRING_INLINE) {
        *out = pq_string_of(bytes.data, bytes.size);
        return PQ_OK;
    }
    /* Overlapping words, where a call of memcpy would cost more than the function itself. */
    *out = (pq_string){.size = (uint32_t)bytes.size};
    if (bytes.size >= 4) {
        pq_store32(out->prefix, pq_load32(bytes.data));
        pq_store32(out->raw + 2 + bytes.size / 2, pq_load32(bytes.data + bytes.size / 2 - 2));
        pq_store32(out->raw + bytes.size, pq_load32(bytes.data + bytes.size - 4));
    } else {
        for (size_t i = 0; i < bytes.size; i++) out->prefix[i] = bytes.data[i];
    }
    return PQ_OK;
}

pq_status pq_give_copy(pq_invocation *call, size_t row, pq_bytes bytes);

/* Fails if a result of this size would be too long. */
pq_status pq_check_string_size(const pq_invocation *call, pq_uint128 size);

/* Room in the arena for a string, which must not be too long. */
pq_status pq_string_room(pq_invocation *call, pq_uint128 size, uint8_t **room);

/* Building a string in `call->scratch`: append parts, then give it, which empties the scratch. */
pq_status pq_scratch_append(pq_invocation *call, pq_bytes part);
pq_status pq_give_scratch(pq_invocation *call, size_t row);

/* Makes the result a list, of the elements that the spans in `call->out` point to. */
pq_status pq_give_elements(pq_invocation *call, const pq_vector *elements, size_t count);

/* Makes the result's type a list of `element`. */
pq_status pq_list_type(const pq_builder *b, const pq_type *element, const pq_type **list);

#endif
