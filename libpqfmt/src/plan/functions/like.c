/* LIKE, and the plain tests that its simplest patterns come to. */
#include "plan/functions/like.h"

#include "base/context.h"
#include "plan/evaluate.h"
#include "plan/functions/characters.h"
#include "plan/functions/kernel.h"
#include "vector/value_text.h"

static pq_bytes escape_of(const pq_expr *const *args, size_t count)
{
    return count > 2 ? args[2]->value.bytes : pq_bytes_of("\\");
}

static pq_status parse_pattern(pq_bytes text, pq_bytes escape, pq_arena *arena,
                               pq_like_pattern *pattern, pq_error *err)
{
    size_t wildcards = 0;
    for (size_t i = 0; i < text.size; i++) wildcards += text.data[i] == '%' || text.data[i] == '_';
    pq_like_piece *piece;
    uint8_t *to;
    PQ_ARENA_NEW(piece, arena, wildcards + 1, err);
    PQ_ARENA_ARRAY(to, arena, text.size, err);
    pattern->pieces = piece;
    piece->text.data = to;
    for (pq_bytes rest = text; rest.size; pq_bytes_skip(&rest, 1)) {
        bool escaped = escape.size && pq_has_prefix(rest, escape);
        if (escaped) pq_bytes_skip(&rest, escape.size);
        bool is_wildcard = rest.size && (rest.data[0] == '%' || rest.data[0] == '_');
        if (escaped && !is_wildcard && !pq_has_prefix(rest, escape))
            return PQ_FAIL(
                err, PQ_USAGE,
                "in the LIKE pattern '%s', the escape character must come before %%, _ or itself",
                pq_excerpt_of(text).text);
        if (escaped || !is_wildcard) {
            *to++ = rest.data[0];
            piece->text.size++;
            continue;
        }
        if (piece->text.size || piece == pattern->pieces) (++piece)->text.data = to;
        piece->after_percent |= rest.data[0] == '%';
        piece->skipped += rest.data[0] == '_';
    }
    pattern->count = (size_t)(piece - pattern->pieces) + 1;
    return PQ_OK;
}

pq_status pq_like_pattern_of(const pq_expr *like, pq_arena *arena, pq_like_pattern *pattern,
                             pq_error *err)
{
    return parse_pattern(like->args[1]->value.bytes, escape_of(like->args, like->arg_count), arena,
                         pattern, err);
}

/* Moves `*at` over a piece's underscores. False if the text is too short. */
static inline bool skip_wildcards(pq_bytes text, size_t *at, const pq_like_piece *piece)
{
    if (!piece->skipped) return true;
    *at = pq_skip_characters(text, *at, piece->skipped - 1);
    if (*at == text.size) return false;
    *at = pq_skip_characters(text, *at, 1);
    return true;
}

/* Takes each piece at its earliest place. On a mismatch only the latest `%` need stretch. That can
 * take as long as the text times the pattern, so it gives up once the query is cancelled. */
static inline bool matches(const pq_like_pattern *pattern, pq_bytes text, const pq_context *context)
{
    size_t latest_percent = 0;
    size_t retry_at = 0;
    size_t at = 0;
    for (size_t i = 0;;) {
        const pq_like_piece *piece = &pattern->pieces[i];
        bool is_last = i + 1 == pattern->count;
        if (i != latest_percent && !skip_wildcards(text, &at, piece)) return false;
        if (piece->after_percent) {
            if (is_last) return pq_has_suffix(pq_bytes_part(text, at, text.size), piece->text);
            at = pq_find_bytes(text, at, piece->text);
            if (at == SIZE_MAX) return false;
            latest_percent = i;
            retry_at = at + 1;
        } else if (!pq_has_prefix(pq_bytes_part(text, at, text.size), piece->text) ||
                   (is_last && at + piece->text.size != text.size)) {
            if (!latest_percent || atomic_load_explicit(&context->cancelled, memory_order_relaxed))
                return false;
            i = latest_percent;
            at = retry_at;
            continue;
        }
        if (is_last) return true;
        at += piece->text.size;
        i++;
    }
}

static pq_status prepare_like(const pq_expr *expr, pq_arena *arena, const void **prepared,
                              pq_error *err)
{
    if (!pq_expr_is_value(expr->args[1])) return PQ_OK;
    pq_like_pattern *pattern;
    PQ_ARENA_ARRAY(pattern, arena, 1, err);
    *prepared = pattern;
    return pq_like_pattern_of(expr, arena, pattern, err);
}

static pq_status like_row(pq_invocation *call, size_t row)
{
    pq_bytes text = pq_arg_bytes(call, 0, row);
    if (call->prepared)
        return pq_give_boolean(call, row, matches(call->prepared, text, call->arena->context));
    pq_like_pattern pattern;
    pq_arena_mark mark = pq_arena_save(call->arena);
    PQ_TRY(parse_pattern(pq_arg_bytes(call, 1, row),
                         escape_of(call->expr->args, call->expr->arg_count), call->arena, &pattern,
                         call->err));
    bool found = matches(&pattern, text, call->arena->context);
    pq_arena_restore(call->arena, mark);
    return pq_give_boolean(call, row, found);
}
PQ_ROW_KERNEL(like)

static bool pattern_varies(const pq_expr *expr)
{
    return !expr->args[1]->constant;
}

static pq_status resolve_like(pq_binding *b)
{
    if (b->count > 2) PQ_TRY(pq_bind_literal(b, 2));
    pq_bytes escape = escape_of(b->args, b->count);
    if (pq_count_characters(escape) > 1)
        return PQ_FAIL(b->build.err, PQ_USAGE, "ESCAPE takes one character, not '%s'",
                       pq_excerpt_of(escape).text);
    PQ_TRY(pq_expr_fold_if_able(NULL, b->build.arena, b->args[1], &b->args[1], b->build.err));
    if (!pq_expr_is_value(b->args[1])) return PQ_OK;
    pq_like_pattern checked;
    return parse_pattern(b->args[1]->value.bytes, escape, b->build.arena, &checked, b->build.err);
}

static pq_status resolve_ilike(pq_binding *b)
{
    for (size_t i = 0; i < b->count; i++)
        b->args[i] = PQ_BUILD_CALL(&b->build, "lower", b->args[i]);
    return pq_bind_as(b, pq_build_op(&b->build, PQ_OP_LIKE, b->args, b->count));
}

static pq_status starts_with_row(pq_invocation *call, size_t row)
{
    /* The first bytes are in the views, which settles most rows without following a pointer. */
    const pq_string *text = &PQ_ARG(pq_string, call, 0, row);
    const pq_string *prefix = &PQ_ARG(pq_string, call, 1, row);
    uint64_t head_mask = ((uint64_t)1 << 8 * PQ_MIN(prefix->size, 4U)) - 1;
    bool may = !((pq_load32(text->prefix) ^ pq_load32(prefix->prefix)) & head_mask) &
               (text->size >= prefix->size);
    if (prefix->size <= 4) return pq_give_boolean(call, row, may);
    return pq_give_boolean(call, row,
                           may && pq_has_prefix(pq_string_bytes(text), pq_string_bytes(prefix)));
}
PQ_ROW_KERNEL(starts_with)

static pq_status ends_with_row(pq_invocation *call, size_t row)
{
    pq_bytes text = pq_arg_bytes(call, 0, row);
    pq_bytes suffix = pq_arg_bytes(call, 1, row);
    if (suffix.size && text.size && text.data[text.size - 1] != suffix.data[suffix.size - 1])
        return pq_give_boolean(call, row, false);
    return pq_give_boolean(call, row, pq_has_suffix(text, suffix));
}
PQ_ROW_KERNEL(ends_with)

static pq_status contains_row(pq_invocation *call, size_t row)
{
    return pq_give_boolean(
        call, row,
        pq_find_bytes(pq_arg_bytes(call, 0, row), 0, pq_arg_bytes(call, 1, row)) != SIZE_MAX);
}
PQ_ROW_KERNEL(contains)

const pq_function pq_like_functions[] = {
    PQ_FUNCTION("like", "SSs>B", like, .op = PQ_OP_LIKE, .resolve = resolve_like,
                .can_fail = pattern_varies, .prepare = prepare_like),
    PQ_FUNCTION("ilike", "SSs", NULL, .resolve = resolve_ilike),
    PQ_FUNCTION("StartsWith starts_with", "SS>B", starts_with, .op = PQ_OP_STARTS_WITH),
    PQ_FUNCTION("EndsWith ends_with", "SS>B", ends_with),
    PQ_FUNCTION("Contains", "SS>B", contains),
    {0},
};
