/* Regular expressions, in PCRE's syntax. The pattern is always argument 1. GLib's wrapper is not
 * used, because it allocates for every match, which takes longer than matching does. */
#define PCRE2_CODE_UNIT_WIDTH 8
#include <glib.h>
#include <pcre2.h>

#include "base/context.h"
#include "plan/functions/characters.h"
#include "plan/functions/kernel.h"
#include "vector/utf8.h"
#include "vector/value_text.h"

/* A compiled pattern, and its latest match. */
typedef struct {
    pq_context *context;
    pq_error refusal; /* Set if the budget refuses PCRE memory. */
    size_t rows_served;
    pcre2_code *code;
    pcre2_match_data *data;
    pcre2_match_context *limits;
    const size_t *bounds; /* The start and end of each group. */
    int group_count;
    size_t pattern_size;
    uint8_t pattern[];
} matcher;

typedef struct {
    char text[160];
} reason;

static reason reason_for(int code)
{
    reason found = {{0}};
    (void)pcre2_get_error_message(code, (uint8_t *)found.text, sizeof found.text);
    return found;
}

static void free_regex(void *regex)
{
    matcher *self = regex;
    if (!self) return;
    pcre2_match_data_free(self->data);
    pcre2_match_context_free(self->limits);
    pcre2_code_free(self->code);
    pq_free(self);
}

/* Backtracking takes memory in step with the text, so it comes from the budget. */
static void *allocate(size_t size, void *regex)
{
    matcher *self = regex;
    return pq_alloc(self->context, 1, size, &self->refusal);
}

static void release(void *block, void *regex)
{
    (void)regex;
    pq_free(block);
}

static pq_status fail_for_memory(const matcher *self, pq_error *err)
{
    return PQ_FAIL(err, PQ_NO_MEMORY, "in a regular expression: %s", self->refusal.message);
}

/* PCRE starts no match between a CR and an LF unless the pattern names one, as this ending does.
 * It first closes any \Q or comment that is open. */
static const char NAMES_CR[] = "\\E(?x)\n\\r{0}";

static bool ends_in_escape(pq_bytes pattern)
{
    size_t count = 0;
    while (count < pattern.size && pattern.data[pattern.size - 1 - count] == '\\') count++;
    return count % 2;
}

/* Without PCRE2_UCP, \d, \w and \s take only ASCII, as they do in Spark. */
static void compile_code(matcher *self, size_t size, int *problem, size_t *place)
{
    pcre2_general_context *memory = pcre2_general_context_create(allocate, release, self);
    if (memory) self->limits = pcre2_match_context_create(memory);
    pcre2_compile_context *settings = self->limits ? pcre2_compile_context_create(memory) : NULL;
    if (settings) {
        (void)pcre2_set_newline(settings, PCRE2_NEWLINE_ANYCRLF);
        self->code = pcre2_compile(self->pattern, size,
                                   PCRE2_UTF | PCRE2_NEVER_BACKSLASH_C | PCRE2_USE_OFFSET_LIMIT,
                                   problem, place, settings);
    }
    pcre2_compile_context_free(settings);
    pcre2_general_context_free(memory);
}

/* Free `*result` even if this fails. */
static pq_status compile_pattern(pq_context *context, pq_bytes pattern, matcher **result,
                                 pq_error *err)
{
    matcher *self = *result =
        pq_alloc_zeroed(context, 1, sizeof *self + pattern.size + sizeof NAMES_CR, err);
    if (!self) return PQ_NO_MEMORY;
    self->context = context;
    if (pattern.size) memcpy(self->pattern, pattern.data, pattern.size);
    memcpy(self->pattern + pattern.size, NAMES_CR, sizeof NAMES_CR);
    self->pattern_size = pattern.size;
    int problem = 0;
    size_t place = 0;
    compile_code(self, pattern.size + (ends_in_escape(pattern) ? 0 : strlen(NAMES_CR)), &problem,
                 &place);
    if (!self->code && self->refusal.code == PQ_OK)
        return PQ_FAIL(err, PQ_USAGE, "bad regular expression '%s', at byte %zu: %s",
                       pq_excerpt_of(pattern).text, PQ_MIN(place, pattern.size),
                       reason_for(problem).text);
    if (self->code) self->data = pcre2_match_data_create_from_pattern(self->code, NULL);
    if (!self->data) return fail_for_memory(self, err);
    self->bounds = pcre2_get_ovector_pointer(self->data);
    self->group_count = (int)pcre2_get_ovector_count(self->data) - 1;
    return PQ_OK;
}

/* Each evaluator keeps the last pattern that it compiled. */
static pq_status regex_of(pq_invocation *call, size_t row, matcher **regex)
{
    /* A heuristic: machine code takes as long to make as this many rows take to interpret. */
    enum { INTERPRETED_ROWS = 8 };
    pq_bytes pattern = pq_arg_bytes(call, 1, row);
    matcher *self = *call->state;
    if (!self || !self->data ||
        !pq_bytes_equal((pq_bytes){self->pattern, self->pattern_size}, pattern)) {
        free_regex(self);
        pq_status status = compile_pattern(call->arena->context, pattern, &self, call->err);
        *call->state = self;
        PQ_TRY(status);
    }
    /* Where the system allows no machine code, the pattern stays interpreted. */
    if (self->rows_served++ == (call->expr->args[1]->constant ? 0 : INTERPRETED_ROWS))
        (void)pcre2_jit_compile(self->code, PCRE2_JIT_COMPLETE);
    *regex = self;
    return PQ_OK;
}

/* The machine code has a small stack, so a match that backtracks far is interpreted. */
static int match_from(matcher *self, pq_bytes text, size_t at, pcre2_match_context *limits)
{
    int found =
        pcre2_match(self->code, text.data, text.size, at, PCRE2_NO_UTF_CHECK, self->data, limits);
    if (found != PCRE2_ERROR_JIT_STACKLIMIT) return found;
    return pcre2_match(self->code, text.data, text.size, at, PCRE2_NO_UTF_CHECK | PCRE2_NO_JIT,
                       self->data, limits);
}

/* \G and verbs such as (*COMMIT) make a search depend on where it began. */
static bool can_resume(const matcher *self)
{
    const char *pattern = (const char *)self->pattern;
    return !memmem(pattern, self->pattern_size, "\\G", 2) &&
           !memmem(pattern, self->pattern_size, "(*", 2);
}

/* Each start may cost a pass over the text, and PCRE cannot be interrupted. So a long text's starts
 * are tried a stretch at a time, and the stretch doubles while it is quick. */
static pq_status find_match(matcher *self, pq_bytes text, size_t at, int *found, pq_error *err)
{
    enum { FIRST_STRETCH_STEPS = 1 << 24, QUICK_NANOSECONDS = 20000000 };
    size_t rest = text.size - at;
    if (rest * rest > FIRST_STRETCH_STEPS && can_resume(self)) {
        for (size_t stretch = FIRST_STRETCH_STEPS / rest + 1; stretch < text.size - at;) {
            size_t end = pq_skip_characters(text, at + stretch - 1, 1);
            uint64_t began = pq_nanoseconds();
            PQ_TRY(pq_check_cancelled(self->context, err));
            (void)pcre2_set_offset_limit(self->limits, end - 1);
            *found = match_from(self, text, at, self->limits);
            if (*found != PCRE2_ERROR_NOMATCH) return PQ_OK;
            if (pq_nanoseconds() - began < QUICK_NANOSECONDS) stretch *= 2;
            at = end;
        }
    }
    *found = match_from(self, text, at, NULL);
    return pq_check_cancelled(self->context, err);
}

/* Clears `*more` to stop at this match. */
typedef pq_status match_visitor(pq_invocation *call, size_t row, const matcher *match, void *self,
                                bool *more);

static pq_status visit_matches(pq_invocation *call, size_t row, match_visitor *visit, void *self)
{
    pq_bytes text = pq_arg_bytes(call, 0, row);
    matcher *regex;
    PQ_TRY(regex_of(call, row, &regex));
    if (!pq_is_ascii(text) && pq_utf8_valid_size(text) < text.size)
        return PQ_FAIL(call->err, PQ_BAD_DATA,
                       "a regular expression cannot search '%s', which is not UTF-8",
                       pq_excerpt_of(text).text);
    for (size_t at = 0;;) {
        int found;
        PQ_TRY(find_match(regex, text, at, &found, call->err));
        if (found == PCRE2_ERROR_NOMATCH) return PQ_OK;
        if (found == PCRE2_ERROR_NOMEMORY) return fail_for_memory(regex, call->err);
        if (found < 0)
            return PQ_FAIL(call->err, PQ_LIMIT, "a regular expression cannot search '%s': %s",
                           pq_excerpt_of(text).text, reason_for(found).text);
        bool more = true;
        PQ_TRY(visit(call, row, regex, self, &more));
        bool is_empty = regex->bounds[1] <= PQ_MAX(regex->bounds[0], at);
        at = PQ_MAX(regex->bounds[1], at);
        if (!more || (is_empty && at == text.size)) return PQ_OK;
        if (is_empty) at = pq_skip_characters(text, at, 1);
    }
}

/* A group that took no part in the match is empty. */
static pq_status group_of(pq_invocation *call, size_t row, const matcher *match, int64_t group,
                          pq_bytes *bytes)
{
    if (group < 0 || group > match->group_count)
        return PQ_FAIL(call->err, PQ_USAGE,
                       "the regular expression has %d groups, so there is no group %lld",
                       match->group_count, (long long)group);
    size_t first = match->bounds[2 * group], end = match->bounds[2 * group + 1];
    if (first == PCRE2_UNSET || end < first) first = end = 0;
    *bytes = pq_bytes_part(pq_arg_bytes(call, 0, row), first, end);
    return PQ_OK;
}

static bool is_plain_text(pq_bytes pattern)
{
    for (size_t i = 0; i < pattern.size; i++)
        if (strchr("\\^$.|?*+()[]{}", pattern.data[i])) return false;
    return pattern.size > 0;
}

static pq_status note_match(pq_invocation *call, size_t row, const matcher *match, void *self,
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

static pq_status take_group(pq_invocation *call, size_t row, const matcher *match, void *found,
                            bool *more)
{
    *more = false;
    bool has_groups = match->group_count > 0;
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
static pq_status cut_at_match(pq_invocation *call, size_t row, const matcher *match, pq_bytes *rest,
                              pq_bytes *before)
{
    pq_bytes whole;
    PQ_TRY(group_of(call, row, match, 0, &whole));
    if (whole.data < rest->data) whole = pq_bytes_part(*rest, 0, 0); /* \K can look back. */
    *before = pq_bytes_part(*rest, 0, (size_t)(whole.data - rest->data));
    pq_bytes_skip(rest, before->size + whole.size);
    return PQ_OK;
}

/* In the replacement, $1 is a group, and a backslash makes the next character plain. */
static pq_status replace_match(pq_invocation *call, size_t row, const matcher *match, void *rest,
                               bool *more)
{
    *more = true;
    pq_bytes part;
    PQ_TRY(cut_at_match(call, row, match, rest, &part));
    PQ_TRY(pq_scratch_append(call, part));
    pq_bytes with = pq_arg_bytes(call, 2, row);
    int groups = match->group_count;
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

static pq_status split_at_match(pq_invocation *call, size_t row, const matcher *match, void *self,
                                bool *more)
{
    splitter *split = self;
    pq_bytes text = pq_arg_bytes(call, 0, row);
    size_t first = match->bounds[0], end = match->bounds[1];
    /* An empty match cuts nothing off the start, and an empty pattern nothing off the end. */
    if (end == 0 || (first == text.size && !pq_arg_bytes(call, 1, row).size)) return PQ_OK;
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

static pq_status add_group(pq_invocation *call, size_t row, const matcher *match, void *self,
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
    matcher *checked;
    pq_status status =
        compile_pattern(b->build.arena->context, b->args[1]->value.bytes, &checked, b->build.err);
    free_regex(checked);
    return status;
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
