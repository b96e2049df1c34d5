#include "text/evidence.h"

#include "text/plain_values.h"
#include "vector/numeral.h"

enum {
    /* The kinds of value. */
    SEEN_TEXT = 1 << 0,
    SEEN_BOOLEAN = 1 << 1,
    SEEN_NUMBER = 1 << 2,
    SEEN_DATE = 1 << 3,
    SEEN_LIST = 1 << 4,
    SEEN_OBJECT = 1 << 5,
    SEEN_STAND_IN = 1 << 6, /* Text that people write for a missing value. */
    SCALAR_KINDS = SEEN_TEXT | SEEN_STAND_IN | SEEN_BOOLEAN | SEEN_NUMBER | SEEN_DATE,
    ALL_KINDS = SCALAR_KINDS | SEEN_LIST | SEEN_OBJECT,

    SEEN_UNBOUNDED = 1 << 7,      /* NaN or an infinity. */
    SEEN_DOUBTFUL_POINT = 1 << 8, /* 1.234 */
    SEEN_DOUBTFUL_COMMA = 1 << 9,
    SEEN_SEMICOLONS = 1 << 10,

    SEEN_TIME = 1 << 11,
    SEEN_ZONE = 1 << 12,
    SEEN_NO_ZONE = 1 << 13,
    SEEN_NANOS = 1 << 14,
    SEEN_FAR_YEAR = 1 << 15, /* Past what 64 bits of nanoseconds hold. */
    SEEN_SHORT_YEAR = 1 << 16,
    SEEN_DOUBTFUL_DATE = 1 << 17,
    SEEN_FORMAT = 1 << 18,            /* A value that fits --date-format. */
    SEEN_UNFORMATTED_NUMBER = 1 << 19 /* A number that does not. */
};

enum { HAS_FRACTION = 1, PAST_INT64 = 2, PAST_DOUBLE = 4 };

enum { DOUBLE_DIGITS = 15, INT64_DIGITS = 19 };

static const char *const STAND_INS[] = {"n/a",  "N/A",  "NA",   "na",  "#N/A", "null", "NULL",
                                        "Null", "None", "none", "nil", "\\N",  "-",    "?"};

static void add_digits(pq_number_evidence *number, unsigned flags, int64_t whole, int64_t scale)
{
    number->flags |= flags;
    number->whole = PQ_MAX(number->whole, whole);
    number->scale = PQ_MAX(number->scale, scale);
}

static void note_doubt(pq_evidence *evidence, pq_bytes text)
{
    char spelled[sizeof evidence->doubtful] = {0};
    memcpy(spelled, text.data, PQ_MIN(text.size, sizeof spelled - 1));
    if (!evidence->doubtful[0] || strcmp(spelled, evidence->doubtful) < 0)
        memcpy(evidence->doubtful, spelled, sizeof spelled);
}

/* False for digits that are a name rather than an amount: 00123, or +4930123456. */
static bool judge_numeral(pq_bytes plain, pq_number_evidence *number)
{
    enum { SHORTEST_PHONE_NUMBER = 7 };
    pq_numeral numeral;
    pq_numeral_scan(plain, '.', &numeral);
    size_t whole = numeral.whole.size;
    bool is_integer = !numeral.has_mark && !numeral.has_exponent;
    if ((whole > 1 && numeral.whole.data[0] == '0') ||
        (is_integer && numeral.has_plus && whole >= SHORTEST_PHONE_NUMBER))
        return false;

    unsigned flags = is_integer ? 0 : HAS_FRACTION;
    bool faithful = whole <= DOUBLE_DIGITS;
    pq_value value;
    if (!is_integer)
        pq_numeral_to_double(&numeral, &faithful);
    else if (whole >= INT64_DIGITS &&
             pq_value_parse(pq_type_of(PQ_TYPE_INT64), plain, NULL, &value))
        flags |= PAST_INT64;
    add_digits(number, flags | (faithful ? 0 : PAST_DOUBLE), (int64_t)whole + numeral.exponent,
               (int64_t)numeral.fraction.size - numeral.exponent);
    return true;
}

/* A file whose mark is known says nothing about the marks of other files, so both of the column's
 * readings take its numbers by that mark. */
static uint8_t mark_in_file(const pq_conventions *conventions, pq_mark mark)
{
    return pq_mark_byte(
        conventions->marks == PQ_ANY_MARK ? mark : (pq_mark)__builtin_ctz(conventions->marks));
}

static bool observe_number(pq_evidence *evidence, const pq_conventions *conventions, pq_bytes text)
{
    unsigned fitting = 0;
    pq_number_room rooms[PQ_MARKS];
    pq_bytes plain[PQ_MARKS];
    for (pq_mark mark = 0; mark < PQ_MARKS; mark++)
        if (pq_respell_number(text, mark_in_file(conventions, mark), &rooms[mark], &plain[mark]) &&
            judge_numeral(plain[mark], &evidence->numbers[mark]))
            fitting |= 1U << mark;
    if (!fitting) return false;
    evidence->flags |= SEEN_NUMBER;
    evidence->refuted_marks |= PQ_ANY_MARK & ~fitting;
    if (fitting == PQ_ANY_MARK && !pq_bytes_equal(plain[PQ_POINT], plain[PQ_COMMA])) {
        evidence->flags |=
            memchr(text.data, '.', text.size) ? SEEN_DOUBTFUL_POINT : SEEN_DOUBTFUL_COMMA;
        note_doubt(evidence, text);
    }
    return true;
}

PQ_INLINE unsigned moment_flags(const pq_moment *moment)
{
    return (moment->has_time ? SEEN_TIME : 0) | (moment->has_zone ? SEEN_ZONE : SEEN_NO_ZONE) |
           (moment->nanos % 1000 ? SEEN_NANOS : 0) | (moment->past_nanos ? SEEN_TEXT : 0) |
           (moment->days <= -PQ_NANOS_DAYS || moment->days >= PQ_NANOS_DAYS ? SEEN_FAR_YEAR : 0);
}

static bool observe_date(pq_evidence *evidence, const pq_conventions *conventions,
                         const pq_cell *cell)
{
    pq_spelled_date date;
    if (!pq_read_spelled_date(pq_cell_bytes(cell), conventions->date_format, &date)) return false;
    evidence->refuted_orders |= PQ_ANY_DATE_ORDER & ~date.orders;
    if (!pq_spelled_date_settle(&date, PQ_ANY_DATE_ORDER)) {
        evidence->flags |= SEEN_DOUBTFUL_DATE;
        note_doubt(evidence, pq_cell_bytes(cell));
    }
    evidence->flags |= moment_flags(&date.moment) | (date.short_year ? SEEN_SHORT_YEAR : 0) |
                       (date.fits_format ? SEEN_FORMAT : 0);
    return true;
}

static unsigned kind_of_word(pq_bytes word)
{
    if (!word.size) return 0;
    if (pq_bytes_is_word(word, "true") || pq_bytes_is_word(word, "false")) return SEEN_BOOLEAN;
    pq_value value;
    return !pq_is_digit(word.data[word.size - 1]) &&
                   pq_value_parse(pq_type_of(PQ_TYPE_DOUBLE), word, NULL, &value) == PQ_PARSED &&
                   value.real - value.real != 0
               ? SEEN_UNBOUNDED
               : SEEN_TEXT;
}

static bool observe_stand_in(pq_evidence *evidence, pq_bytes text)
{
    for (size_t i = 0; text.size <= 4 && i < PQ_COUNT_OF(STAND_INS); i++) {
        if (!pq_bytes_equal(text, pq_bytes_of(STAND_INS[i]))) continue;
        evidence->flags |= SEEN_STAND_IN;
        evidence->stand_ins |= 1U << i;
        return true;
    }
    return false;
}

static void observe_any(pq_evidence *evidence, const pq_conventions *conventions,
                        const pq_cell *cell)
{
    /* Without a format, no date is also a number, so the likelier one is tried first. */
    if ((evidence->flags & SEEN_DATE) && !conventions->date_format &&
        observe_date(evidence, conventions, cell))
        return;
    bool is_bare = cell->kind == PQ_CELL_BARE;
    pq_bytes text = pq_bytes_trim(pq_cell_bytes(cell));
    if (is_bare && observe_stand_in(evidence, text)) return;
    unsigned word = is_bare ? kind_of_word(text) : SEEN_TEXT;
    if (word != SEEN_TEXT) {
        evidence->flags |= word;
    } else if (is_bare && observe_number(evidence, conventions, text)) {
        /* 20240131 is a date only if --date-format fits the whole column. */
        if (!conventions->date_format || (evidence->flags & SEEN_UNFORMATTED_NUMBER) ||
            !observe_date(evidence, conventions, cell))
            evidence->flags |= SEEN_UNFORMATTED_NUMBER;
    } else {
        evidence->flags |= observe_date(evidence, conventions, cell) ? SEEN_DATE : SEEN_TEXT;
    }
}

/* These two do what observe_any would, for the usual values. */
PQ_INLINE bool observe_plain_number(pq_evidence *evidence, const pq_conventions *conventions,
                                    const pq_cell *cell)
{
    pq_mark mark = evidence->refuted_marks >> PQ_POINT & 1 ? PQ_COMMA : PQ_POINT;
    bool knows_mark = conventions->marks != PQ_ANY_MARK || evidence->refuted_marks;
    pq_plain_decimal number = {.whole = cell->size - (cell->data[0] == '-')};
    int64_t integer;
    bool faithful = number.whole <= DOUBLE_DIGITS;
    if (knows_mark && (evidence->numbers[mark].flags & HAS_FRACTION)) {
        if (!pq_read_plain_decimal(cell->data, cell->size, mark_in_file(conventions, mark),
                                   &number))
            return false;
        faithful = number.whole + number.scale <= DOUBLE_DIGITS;
        if (!faithful)
            pq_scientific_to_double((pq_scientific){number.digits, -(int)number.scale}, &faithful);
    } else if (!pq_read_plain_integer(cell->data, cell->size, &integer)) {
        return false;
    }
    for (pq_mark each = 0; each < PQ_MARKS; each++)
        add_digits(&evidence->numbers[each],
                   (number.scale ? HAS_FRACTION : 0) | (faithful ? 0 : PAST_DOUBLE),
                   (int64_t)number.whole, (int64_t)number.scale);
    return true;
}

PQ_INLINE bool observe_plain_date(pq_evidence *evidence, const pq_cell *cell)
{
    pq_moment moment = {0};
    if (cell->size == 10 ? !pq_read_plain_date(cell->data, &moment.days)
                         : !pq_read_plain_timestamp(cell->data, cell->size, &moment))
        return false;
    evidence->flags |= moment_flags(&moment);
    return true;
}

PQ_INLINE void observe_cells_body(pq_evidence *evidence, const pq_conventions *conventions,
                                  const pq_cell *cells, size_t count)
{
    for (const pq_cell *cell = cells; cell < cells + count; cell++) {
        unsigned flags = evidence->flags;
        if (cell->kind == PQ_CELL_NULL) continue;
        if (cell->kind >= PQ_CELL_LIST) {
            evidence->flags |= cell->kind == PQ_CELL_LIST ? SEEN_LIST : SEEN_OBJECT;
            continue;
        }
        if ((flags & SEEN_TEXT) ||
            ((flags & SEEN_UNFORMATTED_NUMBER) && cell->kind == PQ_CELL_BARE &&
             observe_plain_number(evidence, conventions, cell)) ||
            ((flags & SEEN_DATE) && !conventions->date_format &&
             observe_plain_date(evidence, cell)))
            continue;
        observe_any(evidence, conventions, cell);
    }
}
PQ_VOID_KERNEL(observe_cells,
               (pq_evidence * evidence, const pq_conventions *conventions, const pq_cell *cells,
                size_t count),
               (evidence, conventions, cells, count))

void pq_evidence_observe(pq_evidence *evidence, const pq_conventions *conventions,
                         const pq_cell *cells, size_t count)
{
    evidence->flags |= conventions->semicolons ? SEEN_SEMICOLONS : 0;
    observe_cells(evidence, conventions, cells, count);
}

void pq_evidence_merge(pq_evidence *evidence, const pq_evidence *other)
{
    evidence->flags |= other->flags;
    evidence->stand_ins |= other->stand_ins;
    evidence->refuted_marks |= other->refuted_marks;
    evidence->refuted_orders |= other->refuted_orders;
    for (pq_mark mark = 0; mark < PQ_MARKS; mark++) {
        const pq_number_evidence *number = &other->numbers[mark];
        add_digits(&evidence->numbers[mark], number->flags, number->whole, number->scale);
    }
    if (other->doubtful[0]) note_doubt(evidence, pq_bytes_of(other->doubtful));
}

bool pq_evidence_is_empty(const pq_evidence *evidence)
{
    return !(evidence->flags & (ALL_KINDS | SEEN_UNBOUNDED));
}

bool pq_evidence_is_final(const pq_evidence *evidence)
{
    return evidence->flags & SEEN_TEXT;
}

static bool is_single(unsigned set)
{
    return set && !(set & (set - 1));
}

void pq_precedent_add(pq_precedent *precedent, const pq_evidence *evidence)
{
    unsigned kinds = evidence->flags & ALL_KINDS;
    unsigned orders = PQ_ANY_DATE_ORDER & ~evidence->refuted_orders;
    if (kinds == SEEN_NUMBER && evidence->refuted_marks)
        precedent->marks |= PQ_ANY_MARK & ~evidence->refuted_marks;
    if (kinds == SEEN_DATE && is_single(orders)) precedent->orders |= orders;
}

/* Without a precedent, 1.234 has a decimal point, and 1,234 is in doubt. Semicolons are the custom
 * where the comma is the decimal mark, so between them it is the other way round. */
static void decide_mark(const pq_evidence *evidence, pq_precedent precedent, pq_reading *reading)
{
    unsigned doubts = evidence->flags & (SEEN_DOUBTFUL_POINT | SEEN_DOUBTFUL_COMMA);
    if (reading->marks != PQ_ANY_MARK || !doubts) return;
    bool semicolons = evidence->flags & SEEN_SEMICOLONS;
    reading->certainty = PQ_LEANING;
    if (is_single(precedent.marks))
        reading->marks = precedent.marks;
    else if (doubts == (semicolons ? SEEN_DOUBTFUL_COMMA : SEEN_DOUBTFUL_POINT))
        reading->marks = 1U << (semicolons ? PQ_COMMA : PQ_POINT);
    else
        reading->certainty = PQ_DOUBTS_MARK;
}

static pq_type number_type(const pq_number_evidence *number, bool has_unbounded)
{
    bool is_real = (number->flags & HAS_FRACTION) || has_unbounded;
    if (!(number->flags & (is_real ? PAST_DOUBLE : PAST_INT64)))
        return *pq_type_of(is_real ? PQ_TYPE_DOUBLE : PQ_TYPE_INT64);
    if (has_unbounded || number->whole + number->scale > PQ_MAX_DECIMAL_DIGITS)
        return *pq_type_of(PQ_TYPE_STRING);
    return (pq_type){
        .id = PQ_TYPE_DECIMAL, .precision = PQ_MAX_DECIMAL_DIGITS, .scale = (int32_t)number->scale};
}

static void decide_date(const pq_evidence *evidence, pq_precedent precedent, pq_reading *reading)
{
    unsigned flags = evidence->flags;
    bool mixes_zones = (flags & SEEN_ZONE) && (flags & SEEN_NO_ZONE);
    if (!reading->orders || mixes_zones || ((flags & SEEN_NANOS) && (flags & SEEN_FAR_YEAR)))
        return;
    reading->type = (pq_type){.id = PQ_TYPE_DATE};
    if (flags & SEEN_TIME)
        reading->type = (pq_type){.id = PQ_TYPE_TIMESTAMP,
                                  .unit = flags & SEEN_NANOS ? PQ_NANOS : PQ_MICROS,
                                  .utc = flags & SEEN_ZONE};
    reading->short_years = flags & SEEN_SHORT_YEAR;
    reading->fits_format = flags & SEEN_FORMAT;
    if (is_single(reading->orders) || !(flags & SEEN_DOUBTFUL_DATE)) return;
    bool settled = is_single(precedent.orders) && (reading->orders & precedent.orders);
    reading->certainty = settled ? PQ_LEANING : PQ_DOUBTS_ORDER;
    if (settled) reading->orders = precedent.orders;
}

pq_reading pq_evidence_decide(const pq_evidence *evidence, pq_precedent precedent)
{
    pq_reading reading = {.type = {.id = PQ_TYPE_STRING},
                          .marks = PQ_ANY_MARK & ~evidence->refuted_marks,
                          .orders = PQ_ANY_DATE_ORDER & ~evidence->refuted_orders};
    unsigned flags = evidence->flags;
    bool has_unbounded = flags & SEEN_UNBOUNDED;
    unsigned kinds = flags & ALL_KINDS;
    if (kinds & SEEN_STAND_IN) {
        pq_evidence others = *evidence;
        others.flags &= ~(unsigned)SEEN_STAND_IN;
        pq_type_id id = pq_evidence_decide(&others, precedent).type.id;
        if (id != PQ_TYPE_STRING && !(kinds & ~SCALAR_KINDS))
            reading.stand_in = STAND_INS[__builtin_ctz(evidence->stand_ins)];
    }
    if (has_unbounded && kinds != SEEN_NUMBER) kinds |= SEEN_TEXT;
    bool all_formatted =
        (flags & SEEN_FORMAT) && !(flags & SEEN_UNFORMATTED_NUMBER) && !has_unbounded;
    if (all_formatted && (kinds & SEEN_NUMBER)) kinds = (kinds & ~SEEN_NUMBER) | SEEN_DATE;

    if (kinds & ~SCALAR_KINDS) {
        reading.type.id = kinds == SEEN_LIST     ? PQ_TYPE_LIST
                          : kinds == SEEN_OBJECT ? PQ_TYPE_STRUCT
                                                 : PQ_TYPE_JSON;
    } else if (kinds == SEEN_BOOLEAN) {
        reading.type.id = PQ_TYPE_BOOLEAN;
    } else if (kinds == SEEN_DATE) {
        decide_date(evidence, precedent, &reading);
    } else if (kinds == SEEN_NUMBER && reading.marks) {
        decide_mark(evidence, precedent, &reading);
        reading.type = number_type(&evidence->numbers[__builtin_ctz(reading.marks)], has_unbounded);
    }
    return reading;
}
