#include <glib.h>

#include "base/byte_masks.h"
#include "base/limits.h"
#include "text/json.h"
#include "vector/numeral.h"

/* Each scanning function takes where its part starts and returns where it ends, or NULL with the
 * fault set. A zero ends the text, and nothing accepts one, so none of them needs a size. */
typedef struct {
    uint64_t spaces; /* A bit for each byte that is white space. */
    int depth;
    const char *fault;
    const uint8_t *fault_at;
    pq_status status; /* For what is not the row's fault, with `err`. */
    pq_error *err;
    pq_arena *arena;
} json_scanner;

#define BIT(byte) ((uint64_t)1 << (byte))
#define LINE_SPACES (BIT(' ') | BIT('\t') | BIT('\r'))
#define ALL_SPACES (LINE_SPACES | BIT('\n'))

static const uint8_t *fail(json_scanner *scanner, const uint8_t *at, const char *fault)
{
    scanner->fault = fault;
    scanner->fault_at = at;
    return NULL;
}

PQ_INLINE const uint8_t *skip_spaces(const json_scanner *scanner, const uint8_t *at)
{
    while (*at <= ' ' && (scanner->spaces >> *at & 1)) at++;
    return at;
}

static int32_t read_code_unit(const uint8_t *at)
{
    if (at[0] != '\\' || at[1] != 'u') return -1;
    int32_t unit = 0;
    for (int i = 2; i < 6; i++) {
        if (!g_ascii_isxdigit(at[i])) return -1;
        unit = unit << 4 | g_ascii_xdigit_value((char)at[i]);
    }
    return unit;
}

/* The size of the escape at `at`, or 0 if it is not one, as half of a surrogate pair is not. */
static size_t read_escape(const uint8_t *at, uint32_t *character)
{
    static const uint8_t meanings[256] = {['"'] = '"',  ['\\'] = '\\', ['/'] = '/',  ['b'] = '\b',
                                          ['f'] = '\f', ['n'] = '\n',  ['r'] = '\r', ['t'] = '\t'};
    if ((*character = meanings[at[1]])) return 2;
    int32_t unit = read_code_unit(at);
    *character = (uint32_t)unit;
    if (unit < 0xD800 || unit > 0xDFFF) return unit < 0 ? 0 : 6;
    int32_t low = read_code_unit(at + 6);
    if (unit > 0xDBFF || low < 0xDC00 || low > 0xDFFF) return 0;
    *character = (uint32_t)(0x10000 + ((unit - 0xD800) << 10) + (low - 0xDC00));
    return 12;
}

PQ_INLINE const uint8_t *scan_string(json_scanner *scanner, const uint8_t *at, pq_cell *cell)
{
    cell->data = ++at;
    cell->kind = PQ_CELL_STRING;
    for (;;) {
        pq_lanes lanes = pq_lanes_load(at);
        unsigned stops =
            pq_lanes_mask((pq_lanes)((lanes == '"') | (lanes == '\\') | (lanes < ' ')));
        if (!stops) {
            at += sizeof lanes;
            continue;
        }
        at += __builtin_ctz(stops);
        if (*at == '"') break;
        if (*at != '\\') return fail(scanner, at, "a closing quote");
        uint32_t character;
        size_t size = read_escape(at, &character);
        if (!size) return fail(scanner, at, "a valid escape");
        cell->kind = PQ_CELL_ESCAPED;
        at += size;
    }
    cell->size = (uint32_t)(at - cell->data);
    return at + 1;
}

PQ_INLINE const uint8_t *skip_digits(const uint8_t *at)
{
    for (;; at += sizeof(pq_lanes)) {
        unsigned others = pq_lanes_mask((pq_lanes)(pq_lanes_load(at) - '0' > 9));
        if (others) return at + __builtin_ctz(others);
    }
}

PQ_INLINE const uint8_t *scan_number(json_scanner *scanner, const uint8_t *at)
{
    at = skip_digits(at);
    if (*at == '.') at = skip_digits(at + 1);
    if ((*at | ' ') == 'e' && pq_is_digit(at[-1]))
        at = skip_digits(at + 1 + (at[1] == '-' || at[1] == '+'));
    return pq_is_digit(at[-1]) ? at : fail(scanner, at, "a digit");
}

/* NaN and Infinity are not JSON, but Python writes them. */
PQ_INLINE const uint8_t *scan_word(json_scanner *scanner, const uint8_t *at, pq_cell *cell)
{
    if (memcmp(at, "null", 4) == 0) {
        cell->kind = PQ_CELL_NULL;
        return at + 4;
    }
    if (memcmp(at, "true", 4) == 0) return at + 4;
    if (memcmp(at, "false", 5) == 0) return at + 5;
    if (memcmp(at, "NaN", 3) == 0) return at + 3;
    if (memcmp(at + (*at == '-'), "Infinity", 8) == 0) return at + 8 + (*at == '-');
    return fail(scanner, at, "a value");
}

static const uint8_t *skip_container(json_scanner *scanner, const uint8_t *at);

PQ_INLINE const uint8_t *scan_value(json_scanner *scanner, const uint8_t *at, pq_cell *cell)
{
    if (*at == '"') return scan_string(scanner, at, cell);
    cell->data = at;
    cell->kind = PQ_CELL_BARE;
    const uint8_t *digits = at + (*at == '-');
    if (pq_is_digit(*digits)) {
        at = scan_number(scanner, digits);
    } else if (*at == '{' || *at == '[') {
        cell->kind = *at == '{' ? PQ_CELL_OBJECT : PQ_CELL_LIST;
        at = skip_container(scanner, at);
    } else {
        at = scan_word(scanner, at, cell);
    }
    if (at) cell->size = (uint32_t)(at - cell->data);
    return at;
}

/* Rows repeat their keys. Checking for the `likely` one, which is in quotes and followed by text,
 * is no less work than scanning, but where it ends is known at once, so the processor runs ahead.
 */
PQ_INLINE const uint8_t *scan_key(json_scanner *scanner, const uint8_t *at, const pq_cell *likely,
                                  pq_cell *key)
{
    if (likely && likely->kind == PQ_CELL_STRING && likely->size < PQ_PADDING - 2 &&
        pq_padded_equal(at, likely->data - 1, likely->size + 2)) {
        *key = (pq_cell){
            .data = at + 1, .size = likely->size, .row = key->row, .kind = PQ_CELL_STRING};
        at += likely->size + 2;
    } else {
        if (*at != '"') return fail(scanner, at, "a key in double quotes");
        if (!(at = scan_string(scanner, at, key))) return NULL;
    }
    if (*at != ':' && *(at = skip_spaces(scanner, at)) != ':') return fail(scanner, at, "':'");
    return skip_spaces(scanner, at + 1);
}

/* Keeps the members if `members` is not NULL. Its last `like` ones are those of the row before. */
PQ_INLINE const uint8_t *scan_container(json_scanner *scanner, const uint8_t *at,
                                        pq_buffer *members, size_t like, uint16_t row)
{
    bool is_object = *at == '{';
    uint8_t closer = is_object ? '}' : ']';
    at = skip_spaces(scanner, at + 1);
    if (*at == closer) return at + 1;
    for (;;) {
        pq_json_member unkept;
        pq_json_member *member = &unkept;
        if (members) {
            if (pq_buffer_reserve(members, sizeof *member, scanner->err)) {
                scanner->status = PQ_NO_MEMORY;
                return NULL;
            }
            member = (pq_json_member *)(members->data + members->size);
            members->size += sizeof *member;
        }
        member->key.row = member->value.row = row;
        if (is_object) {
            if (!(at = scan_key(scanner, at, like ? &(member - like)->key : NULL, &member->key)))
                return NULL;
            if (members && member->key.kind == PQ_CELL_ESCAPED) {
                if ((scanner->status =
                         pq_json_unescape(&member->key, scanner->arena, scanner->err)))
                    return NULL;
                member->key.kind = PQ_CELL_BARE;
            }
        }
        if (!(at = scan_value(scanner, at, &member->value))) return NULL;
        if (*at != ',' && *(at = skip_spaces(scanner, at)) != ',') break;
        at = skip_spaces(scanner, at + 1);
    }
    return *at == closer ? at + 1 : fail(scanner, at, is_object ? "',' or '}'" : "',' or ']'");
}

static const uint8_t *skip_container(json_scanner *scanner, const uint8_t *at)
{
    if (scanner->depth == PQ_MAX_TEXT_DEPTH) {
        scanner->status = PQ_FAIL(scanner->err, PQ_LIMIT, "a value is nested more than %d deep",
                                  PQ_MAX_TEXT_DEPTH);
        return NULL;
    }
    scanner->depth++;
    at = scan_container(scanner, at, NULL, 0, 0);
    scanner->depth--;
    return at;
}

PQ_INLINE const uint8_t *open_container_body(json_scanner *scanner, const uint8_t *at,
                                             pq_buffer *members, size_t like, size_t row)
{
    return scan_container(scanner, at, members, like, (uint16_t)row);
}
PQ_KERNEL(const uint8_t *, open_container,
          (json_scanner * scanner, const uint8_t *at, pq_buffer *members, size_t like, size_t row),
          (scanner, at, members, like, row))

pq_status pq_json_open(const pq_cell *container, pq_buffer *members, pq_arena *arena, pq_error *err)
{
    json_scanner scanner = {.spaces = ALL_SPACES, .err = err, .arena = arena};
    open_container(&scanner, container->data, members, 0, container->row);
    return scanner.status;
}

pq_status pq_json_unescape(pq_cell *cell, pq_arena *arena, pq_error *err)
{
    uint8_t *start;
    PQ_ARENA_ARRAY(start, arena, cell->size, err);
    uint8_t *to = start;
    for (const uint8_t *at = cell->data, *end = at + cell->size; at < end;) {
        if (*at != '\\') {
            *to++ = *at++;
            continue;
        }
        uint32_t character;
        at += read_escape(at, &character);
        to += g_unichar_to_utf8(character, (char *)to);
    }
    *cell = (pq_cell){
        .data = start, .size = (uint32_t)(to - start), .row = cell->row, .kind = PQ_CELL_STRING};
    return PQ_OK;
}

pq_status pq_json_reparse(pq_cell *cell, pq_arena *arena, pq_error *err)
{
    pq_bytes text;
    PQ_TRY(pq_arena_copy(arena, pq_bytes_trim(pq_cell_bytes(cell)), &text, err));
    json_scanner scanner = {.spaces = ALL_SPACES, .err = err};
    pq_cell value = *cell;
    if (scan_value(&scanner, text.data, &value) == text.data + text.size) *cell = value;
    return scanner.status;
}

bool pq_json_is_by_lines(pq_bytes text)
{
    pq_error ignored;
    json_scanner scanner = {.spaces = ALL_SPACES, .err = &ignored};
    const uint8_t *start = skip_spaces(&scanner, text.data);
    const uint8_t *line_end = memchr(start, '\n', text.size - (size_t)(start - text.data));
    if (*start != '{' || !line_end) return *start != '{' && *start != '[';
    const uint8_t *end = skip_container(&scanner, start);
    if (end) return end <= line_end;
    /* A bad first line, which can be rejected like any other; or an object longer than the text. */
    return line_end[1] == '{' && scanner.fault &&
           memchr(scanner.fault_at, '\n', text.size - (size_t)(scanner.fault_at - text.data));
}

/* The bytes that a backslash escapes. `carry` is 1 if the last block's last byte was such a one. */
PQ_INLINE uint64_t escaped_bytes(uint64_t backslashes, uint64_t *carry)
{
    uint64_t escaped = *carry;
    *carry = 0;
    for (; (backslashes &= ~escaped); backslashes &= backslashes - 1) {
        uint64_t first = backslashes & -backslashes;
        escaped |= first << 1;
        *carry = first >> 63;
    }
    return escaped;
}

PQ_INLINE size_t cut_objects_body(pq_bytes text)
{
    size_t cut = 0;
    int64_t depth = 0;
    uint64_t inside = 0;
    uint64_t carry = 0;
    for (size_t at = 0; at < text.size; at += 64) {
        const uint8_t *block = text.data + at;
        uint64_t quotes = pq_match64(block, '"') & ~escaped_bytes(pq_match64(block, '\\'), &carry);
        inside = pq_mask_carry(inside) ^ pq_mask_between(quotes);
        uint64_t braces = pq_match64(block, '{') | pq_match64(block, '}');
        for (braces &= ~inside & pq_mask_within(text.size - at); braces; braces &= braces - 1) {
            size_t brace = at + (size_t)__builtin_ctzll(braces);
            depth += text.data[brace] == '{' ? 1 : -1;
            cut = depth <= 0 ? brace + 1 : cut;
        }
    }
    return cut;
}
PQ_KERNEL(size_t, cut_objects, (pq_bytes text), (text))

size_t pq_json_cut(pq_bytes text)
{
    return cut_objects(text);
}

static pq_status describe_fault(const json_scanner *scanner, const uint8_t *end, pq_text_row *row,
                                pq_error *err)
{
    pq_bytes rest = {scanner->fault_at, PQ_MIN((size_t)(end - scanner->fault_at), 24U)};
    const uint8_t *line_end = memchr(rest.data, '\n', rest.size);
    if (line_end) rest.size = (size_t)(line_end - rest.data);
    if (!pq_bytes_trim(rest).size)
        return pq_arena_printf(scanner->arena, &row->fault, err,
                               "not valid JSON: the text ends where %s should be", scanner->fault);
    return pq_arena_printf(scanner->arena, &row->fault, err, "not valid JSON: expected %s at '%s'",
                           scanner->fault, pq_excerpt_of(rest).text);
}

/* Passes what stands between rows: commas, an array's brackets, and the byte-order marks of files
 * that were joined. An empty line is a row if such rows are kept. */
static const uint8_t *skip_to_row(bool by_lines, pq_splitter *splitter, const uint8_t *at)
{
    bool blank = by_lines && (at == splitter->text.data || at[-1] == '\n');
    for (; *at != '{'; at++) {
        if (*at == '\n') {
            if (blank && splitter->keeps_empty_rows) break;
            splitter->tally.empty += blank;
            blank = by_lines;
        } else if (memcmp(at, "\uFEFF", 3) == 0) {
            at += 2;
        } else if (!g_ascii_isspace(*at) && *at != ',' &&
                   (by_lines || (*at != '[' && *at != ']'))) {
            break;
        }
    }
    return at;
}

pq_status pq_json_split(bool by_lines, pq_splitter *splitter, size_t most, pq_error *err)
{
    pq_arena_reset(&splitter->scratch);
    PQ_ARENA_ARRAY(splitter->rows, &splitter->scratch, most, err);
    splitter->parts.size = splitter->count = 0;
    json_scanner scanner = {
        .spaces = by_lines ? LINE_SPACES : ALL_SPACES, .err = err, .arena = &splitter->scratch};
    const uint8_t *text = splitter->text.data;
    const uint8_t *end = text + splitter->text.size;
    const uint8_t *at = text + splitter->position;
    while (splitter->count < most && (at = skip_to_row(by_lines, splitter, at)) < end) {
        pq_text_row *row = &splitter->rows[splitter->count];
        *row = (pq_text_row){.offset = (uint32_t)(at - text),
                             .first = (uint32_t)(splitter->parts.size / sizeof(pq_json_member))};
        splitter->position = row->offset;
        size_t like = splitter->count ? row[-1].count : 0;
        const uint8_t *after =
            *at == '{'    ? open_container(&scanner, at, &splitter->parts, like, splitter->count)
            : *at == '\n' ? at + 1
                          : fail(&scanner, at, "a row, which is an object,");
        PQ_TRY(scanner.status);
        if (after) {
            row->count = (uint32_t)(splitter->parts.size / sizeof(pq_json_member)) - row->first;
        } else {
            PQ_TRY(describe_fault(&scanner, end, row, err));
            after = by_lines ? memchr(at, '\n', (size_t)(end - at)) : end;
        }
        row->size = (uint32_t)(after - at);
        splitter->count++;
        at = after;
    }
    splitter->position = (size_t)(at - text);
    return PQ_OK;
}
