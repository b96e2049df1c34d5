/* Regular expressions, in GLib's syntax, which is Perl's. The pattern is always argument 1. */
#include <glib.h>

#include "plan/functions/characters.h"
#include "plan/functions/kernel.h"
#include "vector/utf8.h"
#include "vector/value_text.h"

static pq_status compile_pattern(pq_bytes pattern, GRegex **regex, pq_error *err)
{
    if (!g_utf8_validate_len((const char *)pattern.data, pattern.size, NULL))
        return PQ_FAIL(err, PQ_USAGE, "the regular expression '%s' is not valid text",
                       pq_excerpt_of(pattern).text);
    g_autofree char *text = g_strndup((const char *)pattern.data, pattern.size);
    g_autoptr(GError) error = NULL;
    *regex = g_regex_new(text, G_REGEX_OPTIMIZE, 0, &error);
    return *regex ? PQ_OK : PQ_FAIL(err, PQ_USAGE, "bad regular expression: %s", error->message);
}

static void free_regex(void *regex)
{
    g_regex_unref(regex);
}

/* Each evaluator keeps the last pattern that it compiled. */
static pq_status regex_of(pq_invocation *call, size_t row, GRegex **regex)
{
    pq_bytes pattern = pq_arg_bytes(call, 1, row);
    *regex = *call->state;
    if (*regex && pq_bytes_equal(pq_bytes_of(g_regex_get_pattern(*regex)), pattern)) return PQ_OK;
    PQ_TRY(compile_pattern(pattern, regex, call->err));
    if (*call->state) free_regex(*call->state);
    *call->state = *regex;
    return PQ_OK;
}

/* Clears `*more` to stop at this match. */
typedef pq_status match_visitor(pq_invocation *call, size_t row, const GMatchInfo *match,
                                void *self, bool *more);

static pq_status visit_matches(pq_invocation *call, size_t row, match_visitor *visit, void *self)
{
    pq_bytes text = pq_arg_bytes(call, 0, row);
    GRegex *regex;
    PQ_TRY(regex_of(call, row, &regex));
    if (pq_utf8_valid_size(text) < text.size)
        return PQ_FAIL(call->err, PQ_BAD_DATA,
                       "a regular expression cannot search '%s', which is not UTF-8",
                       pq_excerpt_of(text).text);
    g_autoptr(GMatchInfo) match = NULL;
    g_autoptr(GError) error = NULL;
    bool more =
        g_regex_match_full(regex, (const char *)text.data, (gssize)text.size, 0, 0, &match, &error);
    while (more) {
        PQ_TRY(visit(call, row, match, self, &more));
        more = more && g_match_info_next(match, &error);
    }
    return error ? PQ_FAIL(call->err, PQ_LIMIT, "%s", error->message) : PQ_OK;
}

/* A group that took no part in the match is empty. */
static pq_status group_of(pq_invocation *call, size_t row, const GMatchInfo *match, int64_t group,
                          pq_bytes *bytes)
{
    int groups = g_regex_get_capture_count(g_match_info_get_regex(match));
    if (group < 0 || group > groups)
        return PQ_FAIL(call->err, PQ_USAGE,
                       "the regular expression has %d groups, so there is no group %lld", groups,
                       (long long)group);
    int first;
    int end;
    if (!g_match_info_fetch_pos(match, (int)group, &first, &end) || first < 0 || end < first)
        first = end = 0;
    *bytes = pq_bytes_part(pq_arg_bytes(call, 0, row), (size_t)first, (size_t)end);
    return PQ_OK;
}

static bool is_plain_text(pq_bytes pattern)
{
    for (size_t i = 0; i < pattern.size; i++)
        if (strchr("\\^$.|?*+()[]{}", pattern.data[i])) return false;
    return pattern.size > 0;
}

static pq_status note_match(pq_invocation *call, size_t row, const GMatchInfo *match, void *self,
                            bool *more)
{
    (void)match, (void)self;
    *more = false;
    return pq_give_boolean(call, row, true);
}

static pq_status rlike_row(pq_invocation *call, size_t row)
{
    PQ_OUT(uint8_t, call, row) = false;
    return visit_matches(call, row, note_match, NULL);
}
PQ_ROW_KERNEL(rlike)

static pq_status take_group(pq_invocation *call, size_t row, const GMatchInfo *match, void *found,
                            bool *more)
{
    *more = false;
    bool has_groups = g_regex_get_capture_count(g_match_info_get_regex(match)) > 0;
    return group_of(call, row, match, pq_arg_long_or(call, 2, row, has_groups), found);
}

static pq_status extract_row(pq_invocation *call, size_t row)
{
    pq_bytes found = {0};
    PQ_TRY(visit_matches(call, row, take_group, &found));
    return pq_give_view(call, row, found);
}
PQ_ROW_KERNEL(extract)

/* The text from `*rest` up to the match; `*rest` then starts after the match. */
static pq_status cut_at_match(pq_invocation *call, size_t row, const GMatchInfo *match,
                              pq_bytes *rest, pq_bytes *before)
{
    pq_bytes whole;
    PQ_TRY(group_of(call, row, match, 0, &whole));
    if (whole.data < rest->data) whole = pq_bytes_part(*rest, 0, 0); /* \K can look back. */
    *before = pq_bytes_part(*rest, 0, (size_t)(whole.data - rest->data));
    pq_bytes_skip(rest, before->size + whole.size);
    return PQ_OK;
}

/* In the replacement, $1 is a group, and a backslash makes the next character plain. */
static pq_status replace_match(pq_invocation *call, size_t row, const GMatchInfo *match, void *rest,
                               bool *more)
{
    *more = true;
    pq_bytes part;
    PQ_TRY(cut_at_match(call, row, match, rest, &part));
    PQ_TRY(pq_scratch_append(call, part));
    pq_bytes with = pq_arg_bytes(call, 2, row);
    int groups = g_regex_get_capture_count(g_match_info_get_regex(match));
    for (size_t at = 0; at < with.size;) {
        if (with.data[at] == '$' && at + 1 < with.size && g_ascii_isdigit(with.data[at + 1])) {
            int group = with.data[at + 1] - '0';
            for (at += 2; at < with.size && g_ascii_isdigit(with.data[at]) &&
                          10 * group + with.data[at] - '0' <= groups;
                 at++)
                group = 10 * group + with.data[at] - '0';
            PQ_TRY(group_of(call, row, match, group, &part));
        } else {
            at += 1 + (with.data[at] == '\\' && at + 1 < with.size);
            part = pq_bytes_part(with, at - 1, at);
        }
        PQ_TRY(pq_scratch_append(call, part));
    }
    return PQ_OK;
}

static pq_status replace_row(pq_invocation *call, size_t row)
{
    pq_bytes rest = pq_arg_bytes(call, 0, row);
    PQ_TRY(visit_matches(call, row, replace_match, &rest));
    PQ_TRY(pq_scratch_append(call, rest));
    return pq_give_scratch(call, row);
}
PQ_ROW_KERNEL(replace)

/* The parts of every row gather in the scratch, as views. */
typedef struct {
    pq_bytes rest;
    uint64_t cuts_left;
} splitter;

static pq_status add_part(pq_invocation *call, pq_bytes part)
{
    pq_string view = pq_string_of(part.data, part.size);
    return pq_buffer_append(call->scratch, &view, sizeof view, call->err);
}

static size_t part_count(const pq_invocation *call)
{
    return call->scratch->size / sizeof(pq_string);
}

static pq_status give_parts_since(pq_invocation *call, size_t row, size_t first)
{
    PQ_OUT(pq_span, call, row) = (pq_span){(uint32_t)first, (uint32_t)(part_count(call) - first)};
    return PQ_OK;
}

static pq_status split_at_match(pq_invocation *call, size_t row, const GMatchInfo *match,
                                void *self, bool *more)
{
    splitter *split = self;
    pq_bytes text = pq_arg_bytes(call, 0, row);
    int first;
    int end;
    (void)g_match_info_fetch_pos(match, 0, &first, &end);
    /* An empty match cuts nothing off the start, and an empty pattern nothing off the end. */
    if (end == 0 || ((size_t)first == text.size && !pq_arg_bytes(call, 1, row).size)) return PQ_OK;
    pq_bytes part;
    PQ_TRY(cut_at_match(call, row, match, &split->rest, &part));
    *more = --split->cuts_left > 0;
    return add_part(call, part);
}

static pq_status split_parts_row(pq_invocation *call, size_t row)
{
    size_t first = part_count(call);
    int64_t limit = pq_arg_long_or(call, 2, row, 0);
    splitter split = {pq_arg_bytes(call, 0, row), limit > 0 ? (uint64_t)limit - 1 : UINT64_MAX};
    pq_bytes pattern = pq_arg_bytes(call, 1, row);
    if (is_plain_text(pattern)) {
        for (size_t at; split.cuts_left && (at = pq_find_bytes(split.rest, 0, pattern)) != SIZE_MAX;
             split.cuts_left--) {
            PQ_TRY(add_part(call, pq_bytes_part(split.rest, 0, at)));
            pq_bytes_skip(&split.rest, at + pattern.size);
        }
    } else if (split.cuts_left) {
        PQ_TRY(visit_matches(call, row, split_at_match, &split));
    }
    PQ_TRY(add_part(call, split.rest));
    return give_parts_since(call, row, first);
}
PQ_ROW_KERNEL(split_parts)

static pq_status give_parts(pq_invocation *call)
{
    pq_bytes parts;
    PQ_TRY(pq_arena_copy(call->arena, pq_buffer_bytes(call->scratch), &parts, call->err));
    return pq_give_elements(call,
                            &(pq_vector){.type = pq_type_of(PQ_TYPE_STRING), .values = parts.data},
                            part_count(call));
}

static pq_status split(pq_invocation *call)
{
    PQ_TRY(split_parts(call));
    return give_parts(call);
}

static pq_status add_group(pq_invocation *call, size_t row, const GMatchInfo *match, void *self,
                           bool *more)
{
    pq_bytes found;
    (void)self;
    PQ_TRY(take_group(call, row, match, &found, more));
    *more = true;
    return add_part(call, found);
}

static pq_status extract_parts_row(pq_invocation *call, size_t row)
{
    size_t first = part_count(call);
    PQ_TRY(visit_matches(call, row, add_group, NULL));
    return give_parts_since(call, row, first);
}
PQ_ROW_KERNEL(extract_parts)

static pq_status extract_all(pq_invocation *call)
{
    PQ_TRY(extract_parts(call));
    return give_parts(call);
}

static pq_status resolve_count(pq_binding *b)
{
    const pq_expr *matches = PQ_BUILD_CALL(&b->build, "regexp_extract_all", b->args[0], b->args[1],
                                           pq_build_int(&b->build, 0));
    return pq_bind_as(b, PQ_BUILD_CALL(&b->build, "size", matches));
}

static pq_status resolve_regex(pq_binding *b)
{
    if (!b->type) PQ_TRY(pq_list_type(&b->build, pq_type_of(PQ_TYPE_STRING), &b->type));
    if (!pq_expr_is_value(b->args[1])) return PQ_OK;
    if (b->function->kernel == rlike && is_plain_text(b->args[1]->value.bytes))
        return pq_bind_as(b, pq_build_call(&b->build, "contains", b->args, 2));
    GRegex *checked;
    PQ_TRY(compile_pattern(b->args[1]->value.bytes, &checked, b->build.err));
    free_regex(checked);
    return PQ_OK;
}

#define REGEX(names, signature, kernel)                                                            \
    PQ_FUNCTION(names, signature, kernel, .flags = PQ_FN_CAN_FAIL, .resolve = resolve_regex,       \
                .free_state = free_regex)

const pq_function pq_regex_functions[] = {
    REGEX("RLIKE regexp regexp_like", "SS>B", rlike),
    REGEX("regexp_extract", "SSl>S", extract),
    REGEX("regexp_extract_all", "SSl", extract_all),
    PQ_FUNCTION("regexp_count", "SS", NULL, .resolve = resolve_count),
    REGEX("regexp_replace", "SSS>S", replace),
    REGEX("split", "SSl", split),
    {0},
};
