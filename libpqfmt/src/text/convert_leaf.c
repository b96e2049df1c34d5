/* A tight loop for each common type reads the plain values and lists the others, which are then
 * read one by one. A plain value never changes what was inferred, so only those need checking. */
#include "text/convert.h"
#include "text/plain_lanes.h"
#include "text/plain_values.h"
#include "vector/cast.h"
#include "vector/mask.h"
#include "vector/numeral.h"

typedef enum {
    PLAIN_NONE,
    PLAIN_STRING,
    PLAIN_BOOLEAN,
    PLAIN_INT64,
    PLAIN_INT32,
    PLAIN_DOUBLE,
    PLAIN_DECIMAL,
    PLAIN_DATE,
    PLAIN_TIMESTAMP
} plain_kind;

typedef struct {
    plain_kind kind;
    const pq_type *type;
    pq_storage storage;
    uint8_t mark;
    int64_t least, greatest;
    void *values;
    uint8_t *valid;   /* A byte for each cell. */
    uint32_t *others; /* The cells that are neither NULL nor plain. */
} plain_job;

PQ_INLINE bool read_double(const pq_cell *cell, uint8_t mark, double *value)
{
    pq_plain_decimal number;
    if (!pq_read_plain_decimal(cell->data, cell->size, mark, &number)) return false;
    bool faithful = true;
    double magnitude = number.whole + number.scale <= 15
                           ? (double)(int64_t)number.digits / (double)(int64_t)pq_tens[number.scale]
                           : pq_scientific_to_double(
                                 (pq_scientific){number.digits, -(int)number.scale}, &faithful);
    pq_store64(value, pq_load64(&magnitude) | (uint64_t)number.negative << 63);
    return faithful;
}

PQ_INLINE bool read_decimal(const plain_job *job, const pq_cell *cell, size_t index)
{
    pq_plain_decimal number;
    size_t scale = (size_t)job->type->scale;
    if (!pq_read_plain_decimal(cell->data, cell->size, job->mark, &number) ||
        scale - number.scale >= PQ_COUNT_OF(pq_tens) ||
        number.whole + scale > (size_t)job->type->precision)
        return false;
    pq_int128 value = (pq_int128)((pq_uint128)number.digits * pq_tens[scale - number.scale]);
    if (number.negative) value = -value;
    if (job->storage == PQ_STORAGE_INT32) ((int32_t *)job->values)[index] = (int32_t)value;
    if (job->storage == PQ_STORAGE_INT64) ((int64_t *)job->values)[index] = (int64_t)value;
    if (job->storage == PQ_STORAGE_INT128) ((pq_int128 *)job->values)[index] = value;
    return true;
}

PQ_INLINE bool read_timestamp(const pq_type *type, const pq_cell *cell, int64_t *value)
{
    pq_moment moment;
    if (!pq_read_plain_timestamp(cell->data, cell->size, &moment) || moment.has_zone != type->utc)
        return false;
    int64_t seconds = moment.days * PQ_SECONDS_PER_DAY - moment.offset;
    int64_t micros = (int64_t)((uint64_t)moment.nanos / 1000);
    if (type->unit == PQ_MICROS) {
        *value = seconds * 1000000 + micros;
        return micros * 1000 == moment.nanos;
    }
    if (moment.days <= -PQ_NANOS_DAYS || moment.days >= PQ_NANOS_DAYS) return false;
    *value = seconds * PQ_NANOS_PER_SECOND + moment.nanos;
    return true;
}

PQ_INLINE bool read_plain(const plain_job *job, plain_kind kind, const pq_cell *cell, size_t index)
{
    bool may_be_string = kind == PLAIN_STRING || kind >= PLAIN_DATE;
    if (cell->kind != PQ_CELL_BARE && (!may_be_string || cell->kind != PQ_CELL_STRING))
        return false;
    int64_t integer = 0;
    bool read = false;
    switch (kind) {
    case PLAIN_NONE: return false;
    case PLAIN_STRING:
        ((pq_string *)job->values)[index] = pq_string_of_padded(cell->data, cell->size);
        return true;
    case PLAIN_BOOLEAN:
        ((uint8_t *)job->values)[index] = cell->size == 4;
        return (pq_load32(cell->data) | 0x20202020) ==
                   pq_load32(cell->size == 4 ? "true" : "fals") &&
               (cell->size == 4 || (cell->size == 5 && (cell->data[4] | ' ') == 'e'));
    case PLAIN_INT64:
        return pq_read_plain_integer(cell->data, cell->size, (int64_t *)job->values + index);
    case PLAIN_DOUBLE: return read_double(cell, job->mark, (double *)job->values + index);
    case PLAIN_DECIMAL: return read_decimal(job, cell, index);
    case PLAIN_TIMESTAMP: return read_timestamp(job->type, cell, (int64_t *)job->values + index);
    case PLAIN_INT32:
        read = pq_read_plain_integer(cell->data, cell->size, &integer) && integer >= job->least &&
               integer <= job->greatest;
        break;
    case PLAIN_DATE: read = cell->size == 10 && pq_read_plain_date(cell->data, &integer); break;
    }
    ((int32_t *)job->values)[index] = (int32_t)integer;
    return read;
}

PQ_INLINE size_t read_all_plain(const plain_job *job, plain_kind kind, const pq_cell *cells,
                                size_t count)
{
    size_t other_count = 0;
    bool has_lanes = kind == PLAIN_INT64 || kind == PLAIN_DOUBLE || kind == PLAIN_DATE;
    if (has_lanes) {
        pq_read_lanes(kind == PLAIN_INT64  ? PQ_LANES_INT64
                      : kind == PLAIN_DATE ? PQ_LANES_DATE
                                           : PQ_LANES_DOUBLE,
                      job->mark, cells, count, job->values, job->valid);
        if (!memchr(job->valid, 0, count)) return 0;
        size_t left = 0;
        for (size_t i = 0; i < count; i++) {
            job->others[left] = (uint32_t)i;
            left += !job->valid[i] & (cells[i].kind != PQ_CELL_NULL);
        }
        count = left;
    }
    for (size_t next = 0; next < count; next++) {
        size_t i = has_lanes ? job->others[next] : next;
        if ((job->valid[i] = read_plain(job, kind, &cells[i], i))) continue;
        pq_value_store(job->storage, &(pq_value){.is_null = true}, job->values, i);
        job->others[other_count] = (uint32_t)i;
        other_count += cells[i].kind != PQ_CELL_NULL;
    }
    return other_count;
}

PQ_INLINE size_t read_plain_cells_body(plain_job job, const pq_cell *cells, size_t count)
{
    switch (job.kind) {
    case PLAIN_STRING: return read_all_plain(&job, PLAIN_STRING, cells, count);
    case PLAIN_BOOLEAN: return read_all_plain(&job, PLAIN_BOOLEAN, cells, count);
    case PLAIN_INT64: return read_all_plain(&job, PLAIN_INT64, cells, count);
    case PLAIN_INT32: return read_all_plain(&job, PLAIN_INT32, cells, count);
    case PLAIN_DOUBLE: return read_all_plain(&job, PLAIN_DOUBLE, cells, count);
    case PLAIN_DECIMAL: return read_all_plain(&job, PLAIN_DECIMAL, cells, count);
    case PLAIN_DATE: return read_all_plain(&job, PLAIN_DATE, cells, count);
    case PLAIN_TIMESTAMP: return read_all_plain(&job, PLAIN_TIMESTAMP, cells, count);
    default: return read_all_plain(&job, PLAIN_NONE, cells, count);
    }
}
PQ_KERNEL(size_t, read_plain_cells, (plain_job job, const pq_cell *cells, size_t count),
          (job, cells, count))

static unsigned possible_marks(const pq_converter *converter, const pq_shape *shape)
{
    unsigned marks = converter->conventions->marks & shape->reading.marks;
    return marks ? marks : converter->conventions->marks;
}

static plain_kind choose_plain(const pq_converter *converter, const pq_shape *shape)
{
    bool knows_mark = possible_marks(converter, shape) != PQ_ANY_MARK;
    bool has_format = converter->conventions->date_format;
    switch (shape->type->id) {
    case PQ_TYPE_JSON: return converter->is_json ? PLAIN_NONE : PLAIN_STRING;
    case PQ_TYPE_STRING: return PLAIN_STRING;
    case PQ_TYPE_BOOLEAN: return PLAIN_BOOLEAN;
    case PQ_TYPE_INT64: return PLAIN_INT64;
    case PQ_TYPE_DOUBLE: return knows_mark ? PLAIN_DOUBLE : PLAIN_NONE;
    case PQ_TYPE_DECIMAL: return knows_mark ? PLAIN_DECIMAL : PLAIN_NONE;
    case PQ_TYPE_DATE: return has_format ? PLAIN_NONE : PLAIN_DATE;
    case PQ_TYPE_TIMESTAMP:
        return has_format || shape->type->unit == PQ_MILLIS ? PLAIN_NONE : PLAIN_TIMESTAMP;
    default:
        return shape->type->id >= PQ_TYPE_INT8 && shape->type->id <= PQ_TYPE_UINT16 ? PLAIN_INT32
                                                                                    : PLAIN_NONE;
    }
}

static pq_status check_parse(pq_parse_result result, const pq_type *type, pq_bytes text,
                             pq_error *err)
{
    return result == PQ_PARSED ? PQ_OK : pq_parse_failure(result, type, text, err);
}

static pq_status read_number(const pq_converter *converter, const pq_shape *shape, pq_bytes text,
                             uint8_t *room, pq_value *value, pq_error *err)
{
    const pq_type *type = shape->type;
    unsigned marks = possible_marks(converter, shape);
    pq_number_room rooms[PQ_MARKS];
    pq_bytes plain = {0};
    for (pq_mark mark = 0; mark < PQ_MARKS; mark++) {
        pq_bytes respelled;
        if (!(marks >> mark & 1) ||
            !pq_respell_number(text, pq_mark_byte(mark), &rooms[mark], &respelled))
            continue;
        if (plain.size && !pq_bytes_equal(plain, respelled))
            return pq_doubt_failure(PQ_DOUBTS_MARK, text, err);
        plain = respelled;
    }
    /* Only a word, such as NaN, can still be a number. */
    if (!plain.size && !memchr(text.data, '.', text.size)) plain = text;
    if (!pq_type_is_integer(type))
        return check_parse(pq_value_parse(type, plain, room, value), type, text, err);

    /* As a decimal, so that 12.0 is taken too. */
    static const pq_type whole = {.id = PQ_TYPE_DECIMAL, .precision = PQ_MAX_DECIMAL_DIGITS};
    PQ_TRY(check_parse(pq_value_parse(&whole, plain, NULL, value), type, text, err));
    pq_int128 least, greatest;
    pq_type_range(type, &least, &greatest);
    bool fits = value->integer >= least && value->integer <= greatest;
    return check_parse(fits ? PQ_PARSED : PQ_PARSE_OUT_OF_RANGE, type, text, err);
}

static pq_status read_date(const pq_converter *converter, const pq_shape *shape, pq_bytes text,
                           pq_value *value, pq_error *err)
{
    pq_spelled_date date;
    if (!pq_read_spelled_date(text, converter->conventions->date_format, &date) ||
        !(date.orders & shape->reading.orders))
        return check_parse(pq_value_parse(shape->type, text, NULL, value), shape->type, text, err);
    if (!pq_spelled_date_settle(&date, shape->reading.orders))
        return pq_doubt_failure(PQ_DOUBTS_ORDER, text, err);
    return check_parse(pq_moment_to_value(&date.moment, shape->type, &value->integer), shape->type,
                       text, err);
}

/* PQ_BAD_DATA is the value's fault. */
static pq_status read_any(const pq_converter *converter, const pq_shape *shape, const pq_cell *cell,
                          pq_value *value, pq_error *err)
{
    const pq_type *type = shape->type;
    pq_bytes text = pq_cell_bytes(cell);
    bool is_verbatim = pq_type_is_bytes(type);
    *value = (pq_value){.is_null = !is_verbatim && !pq_bytes_trim(text).size};
    if (value->is_null) return PQ_OK;
    if (type->id == PQ_TYPE_JSON && (cell->kind == PQ_CELL_STRING || cell->kind == PQ_CELL_ESCAPED))
        text = (pq_bytes){text.data - 1, text.size + 2};
    uint8_t *room = NULL;
    if (type->length) PQ_ARENA_ARRAY(room, converter->arena, (size_t)type->length, err);

    if (pq_type_is_any_number(type)) return read_number(converter, shape, text, room, value, err);
    if (pq_type_is_calendar(type)) return read_date(converter, shape, text, value, err);
    return check_parse(pq_value_parse(type, text, room, value), type, text, err);
}

static pq_status check_guess(const pq_converter *converter, const pq_shape *shape,
                             const plain_job *job, const pq_cell *cells, size_t count,
                             size_t other_count, pq_error *err)
{
    /* A column may be a string only because its sample had no values. */
    bool is_open = shape->type->id == PQ_TYPE_STRING && !pq_evidence_is_final(&shape->evidence);
    if (!converter->guessing || shape->declared || shape->type->id == PQ_TYPE_JSON ||
        (!is_open && !other_count))
        return PQ_OK;
    pq_evidence evidence = shape->evidence;
    if (is_open) pq_evidence_observe(&evidence, converter->conventions, cells, count);
    for (size_t i = 0; !is_open && i < other_count; i++)
        pq_evidence_observe(&evidence, converter->conventions, &cells[job->others[i]], 1);
    pq_reading reading = pq_evidence_decide(&evidence, (pq_precedent){0});
    const pq_reading *guess = &shape->reading;
    bool spelled_alike = reading.marks == guess->marks && reading.orders == guess->orders &&
                         reading.certainty == PQ_SURE &&
                         reading.short_years == guess->short_years && !reading.stand_in;
    if (pq_type_equal(&reading.type, shape->type) &&
        (spelled_alike || reading.type.id == PQ_TYPE_STRING))
        return PQ_OK;
    return pq_convert_misfit(shape->name, err);
}

static pq_status read_others(pq_converter *converter, const pq_shape *shape, const plain_job *job,
                             pq_cell *cells, size_t other_count, pq_error *err)
{
    for (const uint32_t *index = job->others; index < job->others + other_count; index++) {
        pq_value value;
        pq_status status = read_any(converter, shape, &cells[*index], &value, err);
        if (status == PQ_BAD_DATA) {
            status = pq_convert_fault(converter, shape, &cells[*index], err);
            value.is_null = true;
        }
        PQ_TRY(status);
        pq_value_store(job->storage, &value, job->values, *index);
        job->valid[*index] = !value.is_null;
    }
    return PQ_OK;
}

pq_status pq_convert_leaf(pq_converter *converter, const pq_shape *shape, pq_cell *cells,
                          size_t count, pq_vector *vector, pq_error *err)
{
    pq_arena *arena = converter->arena;
    plain_job job = {.kind = choose_plain(converter, shape),
                     .type = shape->type,
                     .storage = pq_type_storage(shape->type),
                     .mark = possible_marks(converter, shape) >> PQ_POINT & 1 ? '.' : ','};
    if (job.kind == PLAIN_INT32) {
        pq_int128 least, greatest;
        pq_type_range(shape->type, &least, &greatest);
        job.least = (int64_t)least;
        job.greatest = (int64_t)greatest;
    }
    uint64_t *validity;
    PQ_ARENA_ARRAY(validity, arena, pq_bit_words(count), err);
    job.values = pq_arena_alloc(arena, count, pq_storage_width(job.storage), err);
    if (!job.values) return PQ_NO_MEMORY;
    PQ_ARENA_ARRAY(job.valid, arena, count, err);
    PQ_ARENA_ARRAY(job.others, arena, count, err);

    size_t other_count = read_plain_cells(job, cells, count);
    for (size_t i = 0; shape->type->id != PQ_TYPE_JSON && i < other_count; i++)
        if (cells[job.others[i]].kind == PQ_CELL_ESCAPED)
            PQ_TRY(pq_json_unescape(&cells[job.others[i]], arena, err));
    PQ_TRY(check_guess(converter, shape, &job, cells, count, other_count, err));
    PQ_TRY(read_others(converter, shape, &job, cells, other_count, err));
    vector->values = job.values;
    if (memchr(job.valid, 0, count)) {
        pq_mask_to_bits(job.valid, count, validity);
        vector->validity = validity;
    }
    return PQ_OK;
}
