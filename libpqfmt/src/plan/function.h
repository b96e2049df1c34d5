/* What a row of the function table holds: how a call is typed, and the kernel that computes it.
 * Each file under plan/functions/ ends with the rows of its family. */
#ifndef PQ_PLAN_FUNCTION_H
#define PQ_PLAN_FUNCTION_H

#include "base/cpu.h"
#include "plan/build.h"
#include "vector/cast.h"

/* A call being typed. A resolver casts `args` in place and sets `type`. It may instead change
 * `function`, or set `result` to an expression that stands for the whole call. */
typedef struct {
    pq_builder build;
    const pq_call *call;
    const pq_function *function;
    const pq_expr **args; /* With room for two more. */
    size_t count;
    const pq_type *type;
    const pq_expr *result;
} pq_binding;

/* A call being computed. Only the live rows matter, and only they may raise an error; but every
 * row's result must be safe to follow. */
typedef struct {
    const pq_expr *expr;
    const pq_vector *args; /* Flat or constant. */
    size_t count;
    const uint64_t *live; /* Bits past `count` are clear. */
    void *out;            /* Room for `count` results, which `result` points to at first. */
    uint64_t *validity;   /* With PQ_FN_GIVES_NULL: starts as `live`, and is the result's. */
    pq_vector result;
    pq_arena *arena;    /* Lasts as long as the result. */
    pq_buffer *scratch; /* For use within the call. */
    const void *prepared;
    void **state; /* The call's own, for each evaluator. NULL at first. */
    pq_error *err;
} pq_invocation;

typedef pq_status pq_resolver(pq_binding *b);
typedef pq_status pq_kernel(pq_invocation *call);

enum {
    PQ_FN_CAN_FAIL = 1 << 0,
    PQ_FN_TAKES_NULL = 1 << 1, /* Without this, a NULL argument makes the result NULL. */
    PQ_FN_GIVES_NULL = 1 << 2, /* Also when no argument is NULL. */
    PQ_FN_NEVER_NULL = 1 << 3,
    PQ_FN_VOLATILE = 1 << 4,
    /* With its other arguments fixed, it never falls as its first rises; or as its last does. */
    PQ_FN_RISES_WITH_FIRST = 1 << 5,
    PQ_FN_RISES_WITH_LAST = 1 << 6,
    PQ_FN_INFIX = 1 << 7,    /* Printed as an operator. */
    PQ_FN_IMPLICIT = 1 << 8, /* Left out of a result column's name. */
    PQ_FN_WINDOW = 1 << 9
};

struct pq_function {
    const char *names; /* Between spaces; the first is printed. */
    /* A letter for each argument, in lower case if it is optional; `*` repeats the last. Then
     * perhaps `>` and the result. Arguments are cast to:
     *
     *     S string   L bigint   I int   D double   B boolean   A date   T timestamp   P interval
     *     N a signed number   V a list, as it is   X anything, as it is   = the first's type */
    const char *signature;
    pq_kernel *kernel;
    unsigned flags;
    int variant;          /* Tells apart the functions that share a kernel. */
    pq_resolver *resolve; /* Runs after the signature. */
    pq_op op;
    bool (*can_fail)(const pq_expr *expr); /* If that depends on the arguments. */
    /* Work on literal arguments, done once for each program. */
    pq_status (*prepare)(const pq_expr *expr, pq_arena *arena, const void **prepared,
                         pq_error *err);
    void (*free_state)(void *state);
};

/* A row: the names, the signature and the kernel, then any other members by name. */
#define PQ_FUNCTION(names_, signature_, ...)                                                       \
    {                                                                                              \
        .names = (names_), .signature = (signature_), .kernel = __VA_ARGS__                        \
    }

/* Each family ends with a row without names. */
extern const pq_function pq_logic_functions[], pq_comparison_functions[], pq_arithmetic_functions[],
    pq_math_functions[], pq_string_functions[], pq_encoding_functions[], pq_like_functions[],
    pq_regex_functions[], pq_date_functions[], pq_interval_functions[], pq_date_text_functions[],
    pq_nested_functions[], pq_cast_functions[], pq_aggregate_functions[], pq_array_functions[],
    pq_json_functions[], pq_zone_functions[], pq_shorthand_functions[];

static inline pq_bytes pq_function_name(const pq_function *function)
{
    return (pq_bytes){(const uint8_t *)function->names, strcspn(function->names, " ")};
}

/* Whether a name, in any letter case, is among some between spaces. */
bool pq_names_include(const char *names, pq_bytes wanted);

static inline bool pq_expr_calls(const pq_expr *expr, const char *name)
{
    return expr->op == PQ_OP_FUNCTION && pq_names_include(expr->function->names, pq_bytes_of(name));
}

const pq_function *pq_function_of(pq_op op);

/* Completes a node whose op, type, function, arguments and own members are set. `args` is kept. */
pq_status pq_expr_make(pq_arena *arena, const pq_expr *draft, const pq_expr **result,
                       pq_error *err);

/* For resolvers. */

/* An implicit cast of one argument: to a type, or as a letter of a signature says. */
pq_status pq_bind_cast(pq_binding *b, size_t index, const pq_type *type);
pq_status pq_bind_letter(pq_binding *b, size_t index, char letter);
/* Casts the arguments that `takes_part` picks, or all if it is NULL, to their common type, which
 * becomes the result's. */
pq_status pq_bind_common(pq_binding *b, bool (*takes_part)(size_t index, size_t count));
/* Casts all the arguments to a type in which they compare exactly. */
pq_status pq_bind_comparable(pq_binding *b);
/* Folds an argument into a literal other than NULL, or fails saying that it must be one. */
pq_status pq_bind_literal(pq_binding *b, size_t index);
/* Fails, naming the function and its arguments' types. */
pq_status pq_bind_mismatch(const pq_binding *b);

/* Lets `built`, from plan/build.h, stand for the call. */
static inline pq_status pq_bind_as(pq_binding *b, const pq_expr *built)
{
    return pq_built(&b->build, built, &b->result);
}

/* The resolver of an arithmetic operator that has a date, timestamp or interval operand. */
pq_resolver pq_resolve_time_arithmetic;

/* The signed type that arithmetic reads an unsigned or half-precision one as. */
const pq_type *pq_signed_type(const pq_type *type);

typedef enum {
    PQ_EXPLICIT_CAST,
    PQ_EXPLICIT_TRY_CAST,
    PQ_IMPLICIT_CAST,
    PQ_COMPARISON_CAST
} pq_cast_kind;
pq_status pq_expr_cast_as(pq_arena *arena, const pq_expr *expr, const pq_type *type,
                          pq_cast_kind kind, const pq_expr **result, pq_error *err);

#endif
