#include "arrow/import_array.h"

#include "base/cpu.h"
#include "format/physical.h"
#include "vector/calendar.h"
#include "vector/mask.h"

struct pq_known_dictionary {
    pq_known_dictionary *next;
    const struct ArrowArray *array;
    pq_vector entries;
    uint64_t id;
};

/* Some rows of an array. */
typedef struct {
    pq_array_importer *importer;
    pq_arena *arena;
    const pq_arrow_layout *layout;
    const struct ArrowArray *array;
    size_t first; /* In the buffers. */
    size_t count;
} slice;

static pq_status import_slice(slice self, const uint64_t *present, pq_vector *vector,
                              pq_error *err);

static const uint8_t *items(const slice *self, size_t buffer)
{
    return (const uint8_t *)self->array->buffers[buffer] + self->first * self->layout->width;
}

static pq_status malformed(const char *what, pq_error *err)
{
    return PQ_FAIL(err, PQ_BAD_DATA, "the Arrow array has wrong %s", what);
}

static pq_status copy_bits(const slice *self, size_t buffer, uint64_t **bits, pq_error *err)
{
    PQ_ARENA_NEW(*bits, self->arena, pq_bit_words(self->count), err);
    pq_bits_copy(*bits, 0, self->array->buffers[buffer], self->first, self->count);
    return PQ_OK;
}

/* A row is NULL also where its struct is, as `present` says. */
static pq_status import_validity(const slice *self, const uint64_t *present, pq_vector *vector,
                                 pq_error *err)
{
    vector->validity = present;
    if (!self->array->null_count || !self->array->buffers[0]) return PQ_OK;
    uint64_t *bits;
    PQ_TRY(copy_bits(self, 0, &bits, err));
    for (size_t i = 0; present && i < pq_bit_words(self->count); i++) bits[i] &= present[i];
    vector->validity = pq_bits_count(bits, 0, self->count) == self->count ? NULL : bits;
    return PQ_OK;
}

/* Of a decimal of 32 bytes, the lower half. */
PQ_INLINE pq_int128 load_integer(const uint8_t *from, size_t width, bool is_signed)
{
    pq_int128 value = 0;
    memcpy(&value, from, PQ_MIN(width, sizeof value));
    int spare = width >= sizeof value ? 0 : 128 - 8 * (int)width;
    return is_signed ? (pq_int128)((pq_uint128)value << spare) >> spare : value;
}

PQ_INLINE void resize_from(const uint8_t *from, size_t width, bool is_signed, size_t count,
                           size_t to_width, void *to)
{
    for (size_t i = 0; to_width == 4 && i < count; i++)
        ((int32_t *)to)[i] = (int32_t)load_integer(from + i * width, width, is_signed);
    for (size_t i = 0; to_width == 8 && i < count; i++)
        ((int64_t *)to)[i] = (int64_t)load_integer(from + i * width, width, is_signed);
    for (size_t i = 0; to_width == 16 && i < count; i++)
        ((pq_int128 *)to)[i] = load_integer(from + i * width, width, is_signed);
}

static pq_status read_integers(const slice *self, size_t buffer, size_t count, size_t to_width,
                               void *result, pq_error *err)
{
    void *to = pq_arena_alloc(self->arena, count, to_width, err);
    if (!to) return PQ_NO_MEMORY;
    memcpy(result, (void *)&to, sizeof to);
    const uint8_t *from = items(self, buffer);
    bool is_signed = self->layout->storage != PQ_ARROW_UNSIGNED;
    switch (self->layout->width) {
    case 1: resize_from(from, 1, is_signed, count, to_width, to); break;
    case 2: resize_from(from, 2, is_signed, count, to_width, to); break;
    case 4: resize_from(from, 4, is_signed, count, to_width, to); break;
    case 8: resize_from(from, 8, is_signed, count, to_width, to); break;
    case 16: resize_from(from, 16, true, count, to_width, to); break;
    default: resize_from(from, 32, true, count, to_width, to); break;
    }
    return PQ_OK;
}

/* Seconds become milliseconds, and a date's milliseconds days. */
static pq_status change_unit(const slice *self, pq_vector *vector, pq_error *err)
{
    const pq_arrow_layout *layout = self->layout;
    pq_int128 *numbers;
    pq_int128 least, greatest;
    pq_type_range(vector->type, &least, &greatest);
    PQ_TRY(read_integers(self, 1, self->count, sizeof *numbers, (void *)&numbers, err));
    void *values = pq_arena_alloc(self->arena, self->count, pq_type_width(vector->type), err);
    if (!values) return PQ_NO_MEMORY;
    for (size_t i = 0; i < self->count; i++) {
        pq_value value = {.integer = layout->divisor
                                         ? pq_floor_div((int64_t)numbers[i], layout->divisor)
                                         : numbers[i] * layout->multiplier,
                          .is_null = pq_vector_is_null(vector, i)};
        if (!value.is_null && (value.integer < least || value.integer > greatest))
            return PQ_FAIL(err, PQ_BAD_DATA, "a value is out of range for %s",
                           pq_type_label(vector->type).text);
        pq_value_store(pq_type_storage(vector->type), &value, values, i);
    }
    vector->values = values;
    return PQ_OK;
}

static pq_status import_numbers(const slice *self, pq_vector *vector, pq_error *err)
{
    const pq_arrow_layout *layout = self->layout;
    size_t width = pq_type_width(vector->type);
    if (layout->multiplier || layout->divisor) return change_unit(self, vector, err);
    /* Arrow promises no padding, so the array's last rows are copied. */
    size_t after = (size_t)(self->array->offset + self->array->length) - self->first - self->count;
    if (layout->width == width && after * width >= PQ_PADDING &&
        (uintptr_t)items(self, 1) % width == 0) {
        vector->values = items(self, 1);
        return PQ_OK;
    }
    PQ_TRY(read_integers(self, 1, self->count, width, (void *)&vector->values, err));
    uint8_t *halves = vector->type->id == PQ_TYPE_FLOAT16 ? (uint8_t *)vector->values : NULL;
    for (size_t i = 0; halves && i < self->count; i++) {
        float real = pq_half_to_float((uint16_t)pq_load32(halves + i * sizeof real));
        memcpy(halves + i * sizeof real, &real, sizeof real);
    }
    return PQ_OK;
}

static pq_status import_booleans(const slice *self, pq_vector *vector, pq_error *err)
{
    uint64_t *bits;
    uint8_t *mask;
    PQ_TRY(copy_bits(self, 1, &bits, err));
    PQ_ARENA_ARRAY(mask, self->arena, self->count, err);
    pq_mask_from_bits(bits, self->count, mask);
    vector->values = mask;
    return PQ_OK;
}

static pq_status convert_interval(const uint8_t *from, size_t width, uint8_t *to, pq_error *err)
{
    int64_t nanos = width == 16  ? (int64_t)pq_load64(from + 8)
                    : width == 8 ? (int32_t)pq_load32(from + 4) * INT64_C(1000000)
                                 : 0;
    if (nanos < 0 || nanos % 1000000 || nanos / 1000000 > UINT32_MAX)
        return PQ_FAIL(
            err, PQ_BAD_DATA,
            "an interval's time is not the 0 to 2^32 whole milliseconds that Parquet holds");
    pq_store32(to, width == 8 ? 0 : pq_load32(from));
    pq_store32(to + 4, width == 4 ? 0 : pq_load32(width == 8 ? from : from + 4));
    pq_store32(to + 8, (uint32_t)(nanos / 1000000));
    return PQ_OK;
}

static pq_status import_fixed_bytes(const slice *self, const pq_vector *vector, pq_string *strings,
                                    pq_error *err)
{
    size_t width = self->layout->width;
    size_t length = (size_t)vector->type->length;
    for (size_t i = 0; i < self->count; i++) {
        const uint8_t *from = items(self, 1) + i * width;
        uint8_t *made = NULL;
        if (self->layout->storage != PQ_ARROW_FIXED_BYTES)
            PQ_ARENA_NEW(made, self->arena, length, err);
        if (self->layout->storage == PQ_ARROW_DECIMAL256) {
            for (size_t j = 0; j < length; j++) made[j] = from[length - 1 - j];
            made[0] ^= PQ_WIDE_SIGN;
        }
        if (self->layout->storage == PQ_ARROW_INTERVAL && !pq_vector_is_null(vector, i))
            PQ_TRY(convert_interval(from, width, made, err));
        strings[i] = pq_string_of(made ? made : from, length);
    }
    return PQ_OK;
}

PQ_INLINE bool view_bytes_body(const uint8_t *data, const int64_t *offsets, size_t count,
                               pq_string *strings)
{
    uint64_t sizes = 0;
    for (size_t i = 0; i < count; i++) sizes |= (uint64_t)offsets[i + 1] - (uint64_t)offsets[i];
    if (sizes > INT32_MAX || offsets[0] < 0) return false;
    size_t i = 0;
    for (; i < count && offsets[i] + PQ_STRING_INLINE <= offsets[count]; i++)
        strings[i] =
            pq_string_of_padded(data + offsets[i], (uint32_t)(offsets[i + 1] - offsets[i]));
    for (; i < count; i++)
        strings[i] = pq_string_of(data + offsets[i], (size_t)(offsets[i + 1] - offsets[i]));
    return true;
}
PQ_KERNEL(bool, view_bytes,
          (const uint8_t *data, const int64_t *offsets, size_t count, pq_string *strings),
          (data, offsets, count, strings))

static pq_status import_views(const slice *self, const pq_vector *vector, pq_string *strings,
                              pq_error *err)
{
    const struct ArrowArray *array = self->array;
    memcpy(strings, items(self, 1), self->count * sizeof *strings);
    for (size_t i = 0; i < self->count; i++) {
        if (pq_vector_is_null(vector, i)) strings[i] = (pq_string){0};
        if (strings[i].size <= PQ_STRING_INLINE) continue;
        uint32_t buffer = (uint32_t)strings[i].words[1];
        if (buffer >= array->n_buffers - 3) return malformed("views", err);
        strings[i].data = (const uint8_t *)array->buffers[2 + buffer] + (strings[i].words[1] >> 32);
    }
    return PQ_OK;
}

static pq_status import_strings(const slice *self, pq_vector *vector, pq_error *err)
{
    pq_string *strings;
    PQ_ARENA_ARRAY(strings, self->arena, self->count, err);
    vector->values = strings;
    if (self->layout->storage == PQ_ARROW_VIEWS) return import_views(self, vector, strings, err);
    if (self->layout->storage != PQ_ARROW_BYTES)
        return import_fixed_bytes(self, vector, strings, err);
    const int64_t *offsets;
    const uint8_t *data = self->array->buffers[2];
    PQ_TRY(read_integers(self, 1, self->count + 1, sizeof *offsets, (void *)&offsets, err));
    if (view_bytes(data ? data : (const uint8_t *)"", offsets, self->count, strings)) return PQ_OK;
    return malformed("offsets, or a value of over 2 GiB", err);
}

static pq_status import_child(const slice *self, size_t index, size_t first, size_t count,
                              const uint64_t *present, pq_vector *vector, pq_error *err)
{
    const struct ArrowArray *array = self->array->children[index];
    if (first + count > (size_t)array->length) return malformed("lengths", err);
    slice child = {self->importer,
                   self->arena,
                   &self->layout->children[index],
                   array,
                   (size_t)array->offset + first,
                   count};
    return import_slice(child, present, vector, err);
}

static pq_status import_lists(const slice *self, pq_vector *vector, pq_error *err)
{
    pq_arrow_storage storage = self->layout->storage;
    size_t count = self->count;
    int64_t *starts, *sizes;
    if (storage == PQ_ARROW_FIXED_LIST) {
        PQ_ARENA_ARRAY(starts, self->arena, count + 1, err);
        for (size_t i = 0; i <= count; i++)
            starts[i] = (int64_t)((self->first + i) * self->layout->width);
    } else {
        PQ_TRY(read_integers(self, 1, count + (storage == PQ_ARROW_LIST), sizeof *starts,
                             (void *)&starts, err));
    }
    if (storage == PQ_ARROW_LIST_VIEW) {
        PQ_TRY(read_integers(self, 2, count, sizeof *sizes, (void *)&sizes, err));
    } else {
        PQ_ARENA_ARRAY(sizes, self->arena, count, err);
        for (size_t i = 0; i < count; i++) sizes[i] = starts[i + 1] - starts[i];
    }

    int64_t low = INT64_MAX;
    int64_t high = 0;
    for (size_t i = 0; i < count; i++) {
        if (pq_vector_is_null(vector, i)) sizes[i] = 0;
        if (!sizes[i]) continue;
        if (sizes[i] < 0 || starts[i] < 0 || sizes[i] > INT64_MAX - starts[i])
            return malformed("offsets", err);
        low = PQ_MIN(low, starts[i]);
        high = PQ_MAX(high, starts[i] + sizes[i]);
    }
    low = PQ_MIN(low, high);
    if (high - low > UINT32_MAX)
        return PQ_FAIL(err, PQ_LIMIT, "a batch of lists has over 2^32 elements");
    pq_span *spans;
    pq_vector *elements;
    PQ_ARENA_ARRAY(spans, self->arena, count, err);
    PQ_ARENA_ARRAY(elements, self->arena, 1, err);
    for (size_t i = 0, end = 0; i < count; end = spans[i].offset + spans[i].length, i++)
        spans[i] =
            (pq_span){sizes[i] ? (uint32_t)(starts[i] - low) : (uint32_t)end, (uint32_t)sizes[i]};
    vector->values = spans;
    vector->entry_count = (uint32_t)(high - low);
    vector->children = elements;
    return import_child(self, 0, (size_t)low, vector->entry_count, NULL, elements, err);
}

/* Not for a list's elements, where those under a NULL list may be NULL whatever their field says.
 */
static pq_status check_required(const pq_field *field, const pq_vector *vector,
                                const uint64_t *present, size_t count, pq_error *err)
{
    if (field->nullable || !vector->validity ||
        pq_bits_count(vector->validity, 0, count) ==
            (present ? pq_bits_count(present, 0, count) : count))
        return PQ_OK;
    return PQ_FAIL(err, PQ_BAD_DATA, "it has a null, but its field is not nullable");
}

static pq_status import_struct(const slice *self, pq_vector *vector, pq_error *err)
{
    pq_vector *children;
    PQ_ARENA_ARRAY(children, self->arena, vector->type->field_count, err);
    vector->children = children;
    for (size_t i = 0; i < vector->type->field_count; i++) {
        const pq_field *field = &vector->type->fields[i];
        if (!import_child(self, i, self->first, self->count, vector->validity, &children[i], err) &&
            !check_required(field, &children[i], vector->validity, self->count, err))
            continue;
        pq_error_prefix(err, "column '%s'", field->name);
        return err->code;
    }
    return PQ_OK;
}

static pq_status find_dictionary(const slice *self, const pq_known_dictionary **found,
                                 pq_error *err)
{
    pq_array_importer *importer = self->importer;
    const struct ArrowArray *array = self->array->dictionary;
    for (*found = importer->dictionaries; *found; *found = (*found)->next)
        if ((*found)->array == array) return PQ_OK;
    if (!array || array->length > UINT32_MAX) return malformed("dictionaries", err);
    pq_known_dictionary *known;
    PQ_ARENA_NEW(known, &importer->dictionary_memory, 1, err);
    slice entries = {importer, &importer->dictionary_memory, self->layout->dictionary,
                     array,    (size_t)array->offset,        (size_t)array->length};
    PQ_TRY(import_slice(entries, NULL, &known->entries, err));
    known->array = array;
    known->id = pq_dictionary_id_new();
    known->next = importer->dictionaries;
    *found = importer->dictionaries = known;
    return PQ_OK;
}

static pq_status import_nulls(const slice *self, pq_vector *vector, pq_error *err)
{
    PQ_TRY(pq_vector_constant(vector->type, &(pq_value){.is_null = true}, self->count, self->arena,
                              vector, err));
    return pq_vector_flatten(vector, self->count, self->arena, vector, err);
}

static pq_status import_codes(const slice *self, pq_vector *vector, pq_error *err)
{
    const pq_known_dictionary *known;
    uint32_t *codes;
    PQ_TRY(find_dictionary(self, &known, err));
    PQ_TRY(read_integers(self, 1, self->count, sizeof *codes, (void *)&codes, err));
    uint32_t entry_count = (uint32_t)known->array->length;
    for (size_t i = 0; i < self->count; i++) {
        if (codes[i] < entry_count) continue;
        if (!pq_vector_is_null(vector, i)) return malformed("dictionary indices", err);
        codes[i] = 0;
    }
    if (!entry_count) return import_nulls(self, vector, err);
    const pq_vector *entries = &known->entries;
    if (entries->form == PQ_FLAT && !entries->validity && !pq_type_is_nested(entries->type)) {
        vector->form = PQ_DICTIONARY;
        vector->values = entries->values;
        vector->codes = codes;
        vector->entry_count = entry_count;
        vector->dictionary_id = known->id;
        return PQ_OK;
    }
    const uint64_t *present = vector->validity;
    PQ_TRY(pq_vector_take(entries, codes, self->count, self->arena, vector, err));
    vector->type = self->layout->field->type;
    return present ? pq_vector_add_nulls(vector, present, self->count, self->arena, err) : PQ_OK;
}

static pq_status import_slice(slice self, const uint64_t *present, pq_vector *vector, pq_error *err)
{
    const pq_arrow_layout *layout = self.layout;
    pq_arrow_storage storage = layout->storage;
    *vector = (pq_vector){.type = layout->field->type};
    if (storage == PQ_ARROW_NULLS || !self.count) return import_nulls(&self, vector, err);
    int64_t buffers = storage >= PQ_ARROW_FIXED_LIST                          ? 1
                      : storage >= PQ_ARROW_BYTES && storage != PQ_ARROW_LIST ? 3
                                                                              : 2;
    size_t children = layout->dictionary ? 0 : vector->type->field_count;
    if (self.array->n_buffers < buffers || (size_t)self.array->n_children != children)
        return malformed("counts of buffers or children", err);
    PQ_TRY(import_validity(&self, present, vector, err));
    if (layout->dictionary) return import_codes(&self, vector, err);
    switch (pq_type_storage(vector->type)) {
    case PQ_STORAGE_BOOL: return import_booleans(&self, vector, err);
    case PQ_STORAGE_STRING: return import_strings(&self, vector, err);
    case PQ_STORAGE_LIST: return import_lists(&self, vector, err);
    case PQ_STORAGE_STRUCT: return import_struct(&self, vector, err);
    default: return import_numbers(&self, vector, err);
    }
}

pq_status pq_array_import(pq_array_importer *importer, const pq_arrow_layout *layout,
                          const struct ArrowArray *array, size_t first, size_t count,
                          pq_vector *vector, pq_error *err)
{
    slice rows = {importer, &importer->scratch, layout, array, (size_t)array->offset + first,
                  count};
    PQ_TRY(import_slice(rows, NULL, vector, err));
    return vector->validity ? malformed("nulls in place of rows", err) : PQ_OK;
}

void pq_array_importer_forget(pq_array_importer *importer)
{
    importer->dictionaries = NULL;
    pq_arena_reset(&importer->dictionary_memory);
}
