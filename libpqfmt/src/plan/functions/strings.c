/* Functions of strings. Positions count characters from 1, but bytes in a BINARY. */
#include <glib.h>

#include "plan/functions/characters.h"
#include "plan/functions/kernel.h"

static bool counts_bytes(const pq_invocation *call)
{
    return call->args[0].type->id == PQ_TYPE_BINARY;
}

/* For a function that takes a BINARY as it is. */
static pq_status resolve_bytes(pq_binding *b)
{
    if (b->args[0]->type->id != PQ_TYPE_BINARY) PQ_TRY(pq_bind_letter(b, 0, 'S'));
    if (!b->type) b->type = pq_type_of(b->args[0]->type->id);
    return PQ_OK;
}

enum { CHARACTERS, BYTES };

static pq_status length_row(pq_invocation *call, size_t row)
{
    pq_bytes text = pq_arg_bytes(call, 0, row);
    bool in_bytes = call->expr->function->variant == BYTES || counts_bytes(call);
    return pq_give_int(call, row, (int64_t)(in_bytes ? text.size : pq_count_characters(text)));
}
PQ_ROW_KERNEL(length)

enum { LOWER, UPPER };

static pq_status give_unicode_case(pq_invocation *call, size_t row, pq_bytes text, bool upper)
{
    char *changed =
        (upper ? g_utf8_strup : g_utf8_strdown)((const char *)text.data, (gssize)text.size);
    pq_status status = pq_give_copy(call, row, pq_bytes_of(changed));
    g_free(changed);
    return status;
}

/* Eight bytes at once: the top bit of each sum says which side of a bound a byte is on. */
static uint64_t ascii_case(uint64_t word, bool upper)
{
    const uint64_t ones = UINT64_C(0x0101010101010101);
    uint64_t low = word & 0x7F * ones;
    uint64_t from_first = low + (0x80U - (upper ? 'a' : 'A')) * ones;
    uint64_t past_last = low + (0x7FU - (upper ? 'z' : 'Z')) * ones;
    return word ^ (from_first & ~past_last & ~word & 0x80 * ones) >> 2;
}

static pq_status change_case_row(pq_invocation *call, size_t row)
{
    pq_string string = PQ_ARG(pq_string, call, 0, row);
    pq_bytes text = pq_arg_bytes(call, 0, row);
    bool upper = call->expr->function->variant == UPPER;
    if (!pq_is_ascii(text) && g_utf8_validate_len((const char *)text.data, text.size, NULL))
        return give_unicode_case(call, row, text, upper);
    if (text.size <= PQ_STRING_INLINE) {
        string.words[0] = ascii_case(string.words[0], upper); /* The size is no letter. */
        string.words[1] = ascii_case(string.words[1], upper);
        PQ_OUT(pq_string, call, row) = string;
        return PQ_OK;
    }
    uint8_t *room;
    PQ_TRY(pq_string_room(call, text.size, &room));
    for (size_t i = 0; i < text.size; i += 8) {
        size_t at = PQ_MIN(i, text.size - 8);
        pq_store64(room + at, ascii_case(pq_load64(text.data + at), upper));
    }
    return pq_give_view(call, row, (pq_bytes){room, text.size});
}
PQ_ROW_KERNEL(change_case)

static pq_bytes character_at(pq_bytes text, size_t at)
{
    return pq_bytes_part(text, at, pq_skip_characters(text, at, 1));
}

/* Negative if the bytes are not a character. */
static int32_t code_point(pq_bytes character)
{
    return character.data[0] ? (int32_t)g_utf8_get_char_validated((const char *)character.data,
                                                                  (gssize)character.size)
                             : 0;
}

static pq_status append_code_point(pq_invocation *call, gunichar code)
{
    char encoded[6];
    return pq_scratch_append(
        call, (pq_bytes){(const uint8_t *)encoded, (size_t)g_unichar_to_utf8(code, encoded)});
}

static pq_status initcap_row(pq_invocation *call, size_t row)
{
    pq_bytes text = pq_arg_bytes(call, 0, row);
    for (size_t at = 0; at < text.size;) {
        pq_bytes character = character_at(text, at);
        int32_t code = code_point(character);
        bool starts_word = at == 0 || text.data[at - 1] == ' ';
        PQ_TRY(code <= 0
                   ? pq_scratch_append(call, character)
                   : append_code_point(call, (starts_word ? g_unichar_totitle
                                                          : g_unichar_tolower)((gunichar)code)));
        at += character.size;
    }
    return pq_give_scratch(call, row);
}
PQ_ROW_KERNEL(initcap)

/* `start` counts from 1, or back from the end if it is negative. */
PQ_INLINE pq_status give_substring(pq_invocation *call, size_t row, int64_t start, int64_t count)
{
    pq_bytes text = pq_arg_bytes(call, 0, row);
    bool in_bytes = counts_bytes(call);
    int64_t first = start - (start > 0);
    if (start < 0) first += (int64_t)(in_bytes ? text.size : pq_count_characters(text));
    if (count > 0 && first < 0) count += first;
    uint64_t skipped = (uint64_t)PQ_MAX(first, 0);
    uint64_t taken = (uint64_t)PQ_MAX(count, 0);
    size_t from = in_bytes ? PQ_MIN(skipped, text.size) : pq_skip_characters(text, 0, skipped);
    size_t to =
        in_bytes ? from + PQ_MIN(taken, text.size - from) : pq_skip_characters(text, from, taken);
    return pq_give_view(call, row, pq_bytes_part(text, from, to));
}

static pq_status substring_row(pq_invocation *call, size_t row)
{
    return give_substring(call, row, PQ_ARG(int64_t, call, 1, row),
                          pq_arg_long_or(call, 2, row, INT64_MAX));
}
PQ_ROW_KERNEL(substring)

static pq_status right_row(pq_invocation *call, size_t row)
{
    int64_t count = PQ_MAX(PQ_ARG(int64_t, call, 1, row), 0);
    return give_substring(call, row, -count, count);
}
PQ_ROW_KERNEL(right)

static pq_status left_row(pq_invocation *call, size_t row)
{
    return give_substring(call, row, 1, PQ_ARG(int64_t, call, 1, row));
}
PQ_ROW_KERNEL(left)

enum { AT_START = 1, AT_END = 2 };

static pq_status trim_row(pq_invocation *call, size_t row)
{
    pq_bytes text = pq_arg_bytes(call, 0, row);
    pq_bytes set = pq_has_arg(call, 1) ? pq_arg_bytes(call, 1, row) : pq_bytes_of(" ");
    int ends = call->expr->function->variant;
    while ((ends & AT_START) && text.size) {
        pq_bytes character = character_at(text, 0);
        if (pq_find_bytes(set, 0, character) == SIZE_MAX) break;
        pq_bytes_skip(&text, character.size);
    }
    while ((ends & AT_END) && text.size) {
        size_t last = text.size - 1;
        while (last && pq_continues_character(text.data[last])) last--;
        if (pq_find_bytes(set, 0, pq_bytes_part(text, last, text.size)) == SIZE_MAX) break;
        text.size = last;
    }
    return pq_give_view(call, row, text);
}
PQ_ROW_KERNEL(trim)

/* All results share one piece of memory, with room to copy a short part as its whole view. */
static pq_status concat(pq_invocation *call)
{
    size_t total = 0, parts = call->expr->arg_count;
    pq_clear_dead_rows(call);
    pq_string *out = call->out;
    PQ_EACH_ROW(row, call->live, call->count) {
        size_t size = 0;
        for (size_t i = 0; i < parts; i++) size += PQ_ARG(pq_string, call, i, row).size;
        PQ_TRY(pq_check_string_size(call, size));
        out[row].size = (uint32_t)size;
        total += size;
    }
    uint8_t *room;
    PQ_ARENA_ARRAY(room, call->arena, total + PQ_STRING_INLINE, call->err);
    uint8_t *to = room;
    PQ_EACH_ROW(row, call->live, call->count) {
        for (size_t i = 0; i < parts; i++) {
            const pq_string *part = &PQ_ARG(pq_string, call, i, row);
            uint32_t size = part->size;
            if (size <= PQ_STRING_INLINE)
                memcpy(to, part->raw + sizeof part->size, PQ_STRING_INLINE);
            else
                memcpy(to, part->data, size);
            to += size;
        }
    }
    /* A pass of its own, since loading bytes that were just stored piecemeal stalls. */
    PQ_EACH_ROW(row, call->live, call->count) {
        out[row] = pq_string_of_padded(room, out[row].size);
        room += out[row].size;
    }
    return PQ_OK;
}

/* Appends a string, or a list's strings, leaving out NULLs. */
static pq_status append_joined(pq_invocation *call, const pq_vector *vector, size_t row,
                               pq_bytes separator, bool *started)
{
    if (pq_vector_is_null(vector, row)) return PQ_OK;
    if (vector->type->id == PQ_TYPE_LIST) {
        pq_span span = ((const pq_span *)vector->values)[row];
        for (size_t i = 0; i < span.length; i++)
            PQ_TRY(append_joined(call, vector->children, span.offset + i, separator, started));
        return PQ_OK;
    }
    if (*started) PQ_TRY(pq_scratch_append(call, separator));
    *started = true;
    return pq_scratch_append(call, pq_vector_get(vector, row).bytes);
}

static pq_status concat_ws_row(pq_invocation *call, size_t row)
{
    if (pq_vector_is_null(&call->args[0], row)) return pq_give_null(call, row);
    bool started = false;
    for (size_t i = 1; i < call->expr->arg_count; i++)
        PQ_TRY(append_joined(call, &call->args[i], row, pq_arg_bytes(call, 0, row), &started));
    return pq_give_scratch(call, row);
}
PQ_ROW_KERNEL(concat_ws)

static pq_status resolve_concat_ws(pq_binding *b)
{
    const pq_type *strings;
    PQ_TRY(pq_list_type(&b->build, b->type, &strings));
    for (size_t i = 1; i < b->count; i++)
        PQ_TRY(b->args[i]->type->id == PQ_TYPE_LIST ? pq_bind_cast(b, i, strings)
                                                    : pq_bind_letter(b, i, 'S'));
    return PQ_OK;
}

static pq_status resolve_array_join(pq_binding *b)
{
    const pq_expr *joined = PQ_BUILD_CALL(&b->build, "concat_ws", b->args[1], b->args[0]);
    return pq_bind_as(b,
                      PQ_BUILD_OP(&b->build, PQ_OP_CASE,
                                  PQ_BUILD_OP(&b->build, PQ_OP_IS_NOT_NULL, b->args[0]), joined));
}

static pq_status replace_row(pq_invocation *call, size_t row)
{
    pq_bytes text = pq_arg_bytes(call, 0, row);
    pq_bytes old = pq_arg_bytes(call, 1, row);
    size_t at = 0;
    for (size_t found; old.size && (found = pq_find_bytes(text, at, old)) != SIZE_MAX;
         at = found + old.size) {
        PQ_TRY(pq_scratch_append(call, pq_bytes_part(text, at, found)));
        if (pq_has_arg(call, 2)) PQ_TRY(pq_scratch_append(call, pq_arg_bytes(call, 2, row)));
    }
    if (!at) return pq_give_view(call, row, text);
    PQ_TRY(pq_scratch_append(call, pq_bytes_part(text, at, text.size)));
    return pq_give_scratch(call, row);
}
PQ_ROW_KERNEL(replace)

static pq_status translate_row(pq_invocation *call, size_t row)
{
    pq_bytes text = pq_arg_bytes(call, 0, row);
    pq_bytes from = pq_arg_bytes(call, 1, row);
    pq_bytes to = pq_arg_bytes(call, 2, row);
    for (size_t at = 0; at < text.size;) {
        pq_bytes character = character_at(text, at);
        at += character.size;
        size_t found = pq_find_bytes(from, 0, character);
        if (found != SIZE_MAX)
            character = character_at(
                to, pq_skip_characters(to, 0, pq_count_characters(pq_bytes_part(from, 0, found))));
        PQ_TRY(pq_scratch_append(call, character));
    }
    return pq_give_scratch(call, row);
}
PQ_ROW_KERNEL(translate)

/* The variant is which argument is the text; the other of the first two is what to find. */
static pq_status locate_row(pq_invocation *call, size_t row)
{
    size_t text_index = (size_t)call->expr->function->variant;
    pq_bytes text = pq_arg_bytes(call, text_index, row);
    pq_bytes part = pq_arg_bytes(call, !text_index, row);
    int64_t start = pq_arg_long_or(call, 2, row, 1);
    if (start < 1 || !part.size) return pq_give_int(call, row, start >= 1);
    size_t found = pq_find_bytes(text, pq_skip_characters(text, 0, (uint64_t)start - 1), part);
    return pq_give_int(
        call, row,
        found == SIZE_MAX ? 0 : (int64_t)pq_count_characters(pq_bytes_part(text, 0, found)) + 1);
}
PQ_ROW_KERNEL(locate)

/* Fills `size` bytes with copies of `pattern`, the last perhaps cut short. */
static void fill_with(uint8_t *to, size_t size, pq_bytes pattern)
{
    for (size_t done = 0; done < size; done += pattern.size)
        memcpy(to + done, pattern.data, PQ_MIN(pattern.size, size - done));
}

static pq_status pad_row(pq_invocation *call, size_t row)
{
    pq_bytes text = pq_arg_bytes(call, 0, row);
    uint64_t width = (uint64_t)PQ_MAX(PQ_ARG(int64_t, call, 1, row), 0);
    pq_bytes filler = pq_has_arg(call, 2) ? pq_arg_bytes(call, 2, row) : pq_bytes_of(" ");
    size_t have = pq_count_characters(text);
    size_t each = pq_count_characters(filler);
    if (width <= have || !each)
        return pq_give_view(call, row, pq_bytes_part(text, 0, pq_skip_characters(text, 0, width)));
    pq_uint128 added = (pq_uint128)((width - have) / each) * filler.size +
                       pq_skip_characters(filler, 0, (width - have) % each);
    uint8_t *room;
    PQ_TRY(pq_string_room(call, added + text.size, &room));
    bool at_start = call->expr->function->variant == AT_START;
    fill_with(room + (at_start ? 0 : text.size), (size_t)added, filler);
    memcpy(room + (at_start ? (size_t)added : 0), text.data, text.size);
    return pq_give_view(call, row, (pq_bytes){room, (size_t)added + text.size});
}
PQ_ROW_KERNEL(pad)

static pq_status repeat_row(pq_invocation *call, size_t row)
{
    pq_bytes text = pq_arg_bytes(call, 0, row);
    pq_uint128 size = (pq_uint128)PQ_MAX(PQ_ARG(int64_t, call, 1, row), 0) * text.size;
    uint8_t *room;
    PQ_TRY(pq_string_room(call, size, &room));
    fill_with(room, (size_t)size, text);
    return pq_give_view(call, row, (pq_bytes){room, (size_t)size});
}
PQ_ROW_KERNEL(repeat)

static pq_status reverse_row(pq_invocation *call, size_t row)
{
    pq_bytes text = pq_arg_bytes(call, 0, row);
    uint8_t *room;
    PQ_TRY(pq_string_room(call, text.size, &room));
    for (size_t at = 0; at < text.size;) {
        pq_bytes character = character_at(text, at);
        at += character.size;
        memcpy(room + text.size - at, character.data, character.size);
    }
    return pq_give_view(call, row, (pq_bytes){room, text.size});
}
PQ_ROW_KERNEL(reverse)

/* Where part `number` of a delimited text lies. It counts from 1, or back from -1. */
static bool find_part(pq_bytes text, pq_bytes delimiter, int64_t number, size_t *first, size_t *end)
{
    if (number < 0) {
        number += 2;
        for (size_t at = 0; delimiter.size && (at = pq_find_bytes(text, at, delimiter)) != SIZE_MAX;
             at += delimiter.size)
            number++;
    }
    for (*first = 0; number > 0; *first = *end + delimiter.size) {
        size_t found = delimiter.size ? pq_find_bytes(text, *first, delimiter) : SIZE_MAX;
        *end = PQ_MIN(found, text.size);
        if (--number == 0) return true;
        if (found == SIZE_MAX) break;
    }
    return false;
}

static pq_status split_part_row(pq_invocation *call, size_t row)
{
    pq_bytes text = pq_arg_bytes(call, 0, row);
    int64_t number = PQ_ARG(int64_t, call, 2, row);
    size_t first;
    size_t end;
    if (!number)
        return PQ_FAIL(call->err, PQ_BAD_DATA, "split_part counts from 1, so 0 is no part");
    if (!find_part(text, pq_arg_bytes(call, 1, row), number, &first, &end)) first = end = 0;
    return pq_give_view(call, row, pq_bytes_part(text, first, end));
}
PQ_ROW_KERNEL(split_part)

static pq_status substring_index_row(pq_invocation *call, size_t row)
{
    pq_bytes text = pq_arg_bytes(call, 0, row);
    pq_bytes delimiter = pq_arg_bytes(call, 1, row);
    int64_t number = PQ_ARG(int64_t, call, 2, row);
    size_t first;
    size_t end;
    if (!number || !delimiter.size)
        text.size = 0;
    else if (find_part(text, delimiter, number, &first, &end))
        text = number > 0 ? pq_bytes_part(text, 0, end) : pq_bytes_part(text, first, text.size);
    return pq_give_view(call, row, text);
}
PQ_ROW_KERNEL(substring_index)

static pq_status ascii_row(pq_invocation *call, size_t row)
{
    pq_bytes text = pq_arg_bytes(call, 0, row);
    int32_t code = text.size ? code_point(character_at(text, 0)) : 0;
    return pq_give_int(call, row, code < 0 ? 0xFFFD : code);
}
PQ_ROW_KERNEL(ascii)

static pq_status chr_row(pq_invocation *call, size_t row)
{
    int64_t code = PQ_ARG(int64_t, call, 0, row);
    if (code >= 0) PQ_TRY(append_code_point(call, (gunichar)(code % 256)));
    return pq_give_scratch(call, row);
}
PQ_ROW_KERNEL(chr)

const pq_function pq_string_functions[] = {
    PQ_FUNCTION("length len char_length character_length", "X>I", length, .variant = CHARACTERS,
                .resolve = resolve_bytes),
    PQ_FUNCTION("octet_length", "S>I", length, .variant = BYTES),
    PQ_FUNCTION("lower lcase", "S>S", change_case, .variant = LOWER),
    PQ_FUNCTION("upper ucase", "S>S", change_case, .variant = UPPER),
    PQ_FUNCTION("initcap", "S>S", initcap),
    PQ_FUNCTION("substring substr", "XLl", substring, .resolve = resolve_bytes),
    PQ_FUNCTION("left", "XL", left, .resolve = resolve_bytes),
    PQ_FUNCTION("right", "XL", right, .resolve = resolve_bytes),
    PQ_FUNCTION("trim", "S>S", trim, .variant = AT_START | AT_END),
    PQ_FUNCTION("btrim", "Ss>S", trim, .variant = AT_START | AT_END),
    PQ_FUNCTION("ltrim", "Ss>S", trim, .variant = AT_START),
    PQ_FUNCTION("rtrim", "Ss>S", trim, .variant = AT_END),
    PQ_FUNCTION("concat ||", "s*>S", concat),
    PQ_FUNCTION("concat_ws", "Sx*>S", concat_ws, .flags = PQ_FN_TAKES_NULL | PQ_FN_GIVES_NULL,
                .resolve = resolve_concat_ws),
    PQ_FUNCTION("array_join", "VS", NULL, .resolve = resolve_array_join),
    PQ_FUNCTION("replace", "SSs>S", replace),
    PQ_FUNCTION("translate", "SSS>S", translate),
    PQ_FUNCTION("instr strpos", "SS>I", locate, .variant = 0),
    PQ_FUNCTION("position locate", "SSl>I", locate, .variant = 1),
    PQ_FUNCTION("lpad", "SLs>S", pad, .variant = AT_START),
    PQ_FUNCTION("rpad", "SLs>S", pad, .variant = AT_END),
    PQ_FUNCTION("repeat", "SL>S", repeat),
    PQ_FUNCTION("reverse", "S>S", reverse),
    PQ_FUNCTION("split_part", "SSL>S", split_part, .flags = PQ_FN_CAN_FAIL),
    PQ_FUNCTION("substring_index", "SSL>S", substring_index),
    PQ_FUNCTION("ascii", "S>I", ascii),
    PQ_FUNCTION("chr char", "L>S", chr),
    {0},
};
