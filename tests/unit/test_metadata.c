/* The Thrift decoder against Thrift's own writer, and the schema against the specification. */
#include <thrift/c_glib/protocol/thrift_compact_protocol.h>
#include <thrift/c_glib/transport/thrift_memory_buffer.h>

#include "format/schema.h"
#include "format/thrift.h"
#include "format/thrift_fields.h"
#include "support.h"

/* Random structs, which Thrift c_glib writes for the encoder */

static void fill_struct(fixture *f, const pq_thrift_struct *type, uint8_t *object);

static int64_t random_integer(fixture *f, unsigned bits)
{
    return (int64_t)random_bits(f) >> (63 - random_below(f, bits));
}

static void fill_item(fixture *f, const pq_thrift_field *field, void *item)
{
    size_t size = random_below(f, 4) ? random_below(f, 6) : random_below(f, 300);
    switch (field->kind) {
    case PQ_THRIFT_BOOL: *(bool *)item = random_below(f, 2); break;
    case PQ_THRIFT_I8: *(int32_t *)item = (int32_t)random_integer(f, 8); break;
    case PQ_THRIFT_I16: *(int32_t *)item = (int32_t)random_integer(f, 16); break;
    case PQ_THRIFT_I32: *(int32_t *)item = (int32_t)random_integer(f, 32); break;
    case PQ_THRIFT_I64: *(int64_t *)item = random_integer(f, 64); break;
    case PQ_THRIFT_ENCODED: *(pq_bytes *)item = (pq_bytes){(const uint8_t *)"\x1c\0\0", 3}; break;
    case PQ_THRIFT_BINARY: {
        uint8_t *data = fixture_alloc(f, size, 1);
        for (size_t i = 0; i < size; i++) data[i] = (uint8_t)random_bits(f);
        *(pq_bytes *)item = (pq_bytes){data, size};
        break;
    }
    default: fill_struct(f, field->type, item);
    }
}

static void fill_field(fixture *f, const pq_thrift_field *field, uint8_t *object)
{
    if (field->presence == PQ_THRIFT_FLAGGED) object[field->flag_offset] = true;
    if (!field->is_list) {
        fill_item(f, field, object + field->offset);
        return;
    }
    size_t size = pq_thrift_item_size(field);
    size_t count = random_below(f, 8) ? random_below(f, 4) : 14 + random_below(f, 3);
    pq_thrift_list list = {fixture_alloc(f, count, size), count};
    for (size_t i = 0; i < count; i++) fill_item(f, field, list.items + i * size);
    memcpy(object + field->offset, &list, sizeof list);
}

static void fill_struct(fixture *f, const pq_thrift_struct *type, uint8_t *object)
{
    uint32_t member = 1 + (uint32_t)random_below(f, type->field_count + 20);
    if (type->is_union) pq_store32(object, member);
    for (size_t id = 1; id < type->field_count; id++) {
        const pq_thrift_field *field = &type->fields[id];
        bool wanted = type->is_union ? id == member
                                     : field->presence <= PQ_THRIFT_EXPECTED || random_below(f, 3);
        if (field->kind && wanted) fill_field(f, field, object);
    }
}

static void assert_same(fixture *f, const pq_thrift_struct *type, const uint8_t *a,
                        const uint8_t *b);

static void assert_same_item(fixture *f, const pq_thrift_field *field, const void *a, const void *b)
{
    if (field->kind == PQ_THRIFT_STRUCT) {
        assert_same(f, field->type, a, b);
    } else if (field->kind == PQ_THRIFT_BINARY || field->kind == PQ_THRIFT_ENCODED) {
        assert_true(pq_bytes_equal(*(const pq_bytes *)a, *(const pq_bytes *)b));
        assert_int_equal(!((const pq_bytes *)a)->data, !((const pq_bytes *)b)->data);
    } else {
        assert_memory_equal(a, b, pq_thrift_item_size(field));
    }
}

static void assert_same_chunks(fixture *f, const pq_column_chunk_list *written,
                               const pq_column_chunk_list *read)
{
    for (size_t i = 0; i < written->count; i++) {
        pq_bytes bytes = {read->starts[i], (size_t)(read->starts[i + 1] - read->starts[i])};
        pq_column_chunk chunk;
        ASSERT_OK(
            f, pq_thrift_decode(&pq_thrift_column_chunk, &bytes, &f->arena, &chunk, NULL, &f->err));
        assert_int_equal(bytes.size, 0);
        assert_same(f, &pq_thrift_column_chunk, (uint8_t *)&written->items[i], (uint8_t *)&chunk);
    }
}

static void assert_same(fixture *f, const pq_thrift_struct *type, const uint8_t *a,
                        const uint8_t *b)
{
    if (type->is_union) assert_int_equal(pq_load32(a), pq_load32(b));
    for (size_t id = 1; id < type->field_count; id++) {
        const pq_thrift_field *field = &type->fields[id];
        if (!field->kind) continue;
        if (field->presence == PQ_THRIFT_FLAGGED)
            assert_int_equal(a[field->flag_offset], b[field->flag_offset]);
        const void *first = a + field->offset;
        const void *second = b + field->offset;
        if (!field->is_list) {
            assert_same_item(f, field, first, second);
            continue;
        }
        const pq_thrift_list *lists[] = {first, second};
        size_t size = pq_thrift_item_size(field);
        assert_int_equal(lists[0]->count, lists[1]->count);
        if (field->kind == PQ_THRIFT_DEFERRED) assert_same_chunks(f, first, second);
        for (size_t i = 0; i < lists[0]->count && field->kind != PQ_THRIFT_DEFERRED; i++)
            assert_same_item(f, field, lists[0]->items + i * size, lists[1]->items + i * size);
    }
}

/* The bytes have no slack after them, so a sanitizer sees any read past the end. */
static pq_status decode_exact_copy(fixture *f, const pq_thrift_struct *type, pq_bytes bytes,
                                   bool *cut_short)
{
    uint8_t *copy = g_memdup2(bytes.data, bytes.size);
    bytes.data = copy;
    pq_status status = pq_thrift_decode(type, &bytes, &f->arena, fixture_alloc(f, 1, type->size),
                                        cut_short, &f->err);
    g_free(copy);
    return status;
}

static void assert_round_trip(fixture *f, pq_thrift_encoder *encoder, const pq_thrift_struct *type,
                              const void *written)
{
    pq_buffer out = {.context = f->context};
    uint8_t *read = fixture_alloc(f, 1, type->size);
    ASSERT_OK(f, pq_thrift_encode(encoder, type, written, &out, &f->err));
    pq_bytes bytes = pq_buffer_bytes(&out);
    ASSERT_OK(f, pq_thrift_decode(type, &bytes, &f->arena, read, NULL, &f->err));
    assert_int_equal(bytes.size, 0);
    assert_same(f, type, written, read);

    bool cut_short;
    pq_bytes start = {out.data, random_below(f, out.size)};
    assert_int_equal(decode_exact_copy(f, type, start, &cut_short), PQ_BAD_DATA);
    assert_true(cut_short);
    out.data[random_below(f, out.size)] = (uint8_t)random_bits(f);
    pq_status status = decode_exact_copy(f, type, pq_buffer_bytes(&out), &cut_short);
    assert_true(status == PQ_OK || status == PQ_BAD_DATA);
    pq_buffer_free(&out);
}

static void decodes_what_thrift_writes(void **state)
{
    fixture *f = *state;
    const pq_thrift_struct *types[] = {&pq_thrift_file_metadata, &pq_thrift_page_header,
                                       &pq_thrift_offset_index,  &pq_thrift_column_index,
                                       &pq_thrift_bloom_header,  &pq_thrift_logical_type};
    pq_thrift_encoder *encoder;
    ASSERT_OK(f, pq_thrift_encoder_new(f->context, &encoder, &f->err));
    for (size_t round = 0; round < 900; round++) {
        const pq_thrift_struct *type = types[round % PQ_COUNT_OF(types)];
        pq_arena_reset(&f->arena);
        uint8_t *written = fixture_alloc(f, 1, type->size);
        fill_struct(f, type, written);
        assert_round_trip(f, encoder, type, written);
    }
    pq_thrift_encoder_free(encoder);
}

/* Chunks that keep their shape, or change it by a byte, from one row group to the next. */
static void finds_the_ends_of_similar_chunks(void **state)
{
    fixture *f = *state;
    enum { GROUPS = 300, COLUMNS = 4 };
    static const uint8_t text[300] = {0x15, 0x80, 0x1C, 0x18, 0x7F};
    pq_file_metadata file = {
        .row_groups = {fixture_alloc(f, GROUPS, sizeof(pq_row_group)), GROUPS}};
    for (size_t group = 0; group < GROUPS; group++) {
        pq_column_chunk *chunks = fixture_alloc(f, COLUMNS, sizeof *chunks);
        file.row_groups.items[group].columns = (pq_column_chunk_list){chunks, COLUMNS, NULL};
        for (size_t i = 0; i < COLUMNS; i++) {
            size_t longest = random_below(f, 1 + 9 * i) ? 4 : random_below(f, 290);
            chunks[i].has_meta_data = chunks[i].meta_data.has_statistics = true;
            chunks[i].meta_data.num_values = (int64_t)random_below(f, 66);
            chunks[i].meta_data.data_page_offset = (int64_t)(group * 100 + i);
            chunks[i].meta_data.statistics =
                (pq_statistics){.min_value = {text + random_below(f, 5), longest},
                                .has_null_count = random_below(f, 20) != 0};
        }
    }
    pq_thrift_encoder *encoder;
    ASSERT_OK(f, pq_thrift_encoder_new(f->context, &encoder, &f->err));
    for (int round = 0; round < 20; round++)
        assert_round_trip(f, encoder, &pq_thrift_file_metadata, &file);
    pq_thrift_encoder_free(encoder);
}

/* Fields that we do not know */

static void write_any(fixture *f, ThriftProtocol *out, ThriftType type, int depth);

static ThriftType any_type(fixture *f, int depth)
{
    static const ThriftType types[] = {T_BOOL,   T_BYTE, T_I16, T_I32, T_I64,   T_DOUBLE,
                                       T_STRING, T_LIST, T_SET, T_MAP, T_STRUCT};
    return types[random_below(f, depth < 4 ? PQ_COUNT_OF(types) : 7)];
}

static void write_any_field(fixture *f, ThriftProtocol *out, int id, int depth)
{
    ThriftType type = any_type(f, depth);
    thrift_protocol_write_field_begin(out, "", type, (gint16)id, NULL);
    write_any(f, out, type, depth + 1);
}

static void write_any(fixture *f, ThriftProtocol *out, ThriftType type, int depth)
{
    ThriftType items[] = {any_type(f, depth), any_type(f, depth)};
    guint32 count = (guint32)random_below(f, depth > 1 ? 3 : 20);
    switch (type) {
    case T_BOOL: thrift_protocol_write_bool(out, count % 2 != 0, NULL); return;
    case T_BYTE: thrift_protocol_write_byte(out, (gint8)random_bits(f), NULL); return;
    case T_I16: thrift_protocol_write_i16(out, (gint16)random_bits(f), NULL); return;
    case T_I32: thrift_protocol_write_i32(out, (gint32)random_bits(f), NULL); return;
    case T_I64: thrift_protocol_write_i64(out, random_integer(f, 64), NULL); return;
    case T_DOUBLE: thrift_protocol_write_double(out, 0.1 * count, NULL); return;
    case T_STRING:
        thrift_protocol_write_string(out, &"some twenty characters"[count], NULL);
        return;
    case T_STRUCT:
        thrift_protocol_write_struct_begin(out, "", NULL);
        for (guint32 i = 0; i < count; i++)
            write_any_field(f, out, 1 + (int)random_below(f, 40), depth);
        thrift_protocol_write_field_stop(out, NULL);
        thrift_protocol_write_struct_end(out, NULL);
        return;
    case T_MAP: thrift_protocol_write_map_begin(out, items[0], items[1], count, NULL); break;
    case T_SET: thrift_protocol_write_set_begin(out, items[0], count, NULL); break;
    default: thrift_protocol_write_list_begin(out, items[0], count, NULL);
    }
    for (guint32 i = 0; i < (type == T_MAP ? 2 * count : count); i++)
        write_any(f, out, items[type == T_MAP ? i % 2 : 0], depth + 1);
}

static void skips_unknown_fields(void **state)
{
    fixture *f = *state;
    /* Kept for good, since Thrift leaks part of a memory buffer that is finalized. */
    static ThriftMemoryBuffer *volatile memory;
    memory = g_object_new(THRIFT_TYPE_MEMORY_BUFFER, NULL);
    ThriftProtocol *out = g_object_new(THRIFT_TYPE_COMPACT_PROTOCOL, "transport", memory, NULL);
    for (int round = 0; round < 300; round++) {
        g_byte_array_set_size(memory->buf, 0);
        thrift_protocol_write_struct_begin(out, "PageHeader", NULL);
        for (int id = 1; id <= 3; id++) {
            write_any_field(f, out, 9 + (int)random_below(f, 100), 0);
            thrift_protocol_write_field_begin(out, "", T_I32, (gint16)id, NULL);
            thrift_protocol_write_i32(out, 1000 * id + round, NULL);
        }
        thrift_protocol_write_field_stop(out, NULL);
        thrift_protocol_write_struct_end(out, NULL);

        pq_bytes bytes = {memory->buf->data, memory->buf->len};
        pq_page_header header;
        ASSERT_OK(f,
                  pq_thrift_decode(&pq_thrift_page_header, &bytes, NULL, &header, NULL, &f->err));
        assert_int_equal(bytes.size, 0);
        assert_int_equal(header.type, 1000 + round);
        assert_int_equal(header.compressed_page_size, 3000 + round);
    }
    g_object_unref(out);
}

static void refuses_hostile_bytes(void **state)
{
    fixture *f = *state;
    bool cut_short;
    uint8_t nested[4000];
    memset(nested, 0xFC, sizeof nested);
    ASSERT_FAILS(f, decode_exact_copy(f, &pq_thrift_page_header, (pq_bytes){nested, 4000}, NULL),
                 PQ_BAD_DATA, "nested too deeply");
    pq_bytes huge_list = pq_bytes_of("\x19\xfc\xff\xff\xff\xff\x07");
    ASSERT_FAILS(f, decode_exact_copy(f, &pq_thrift_offset_index, huge_list, NULL), PQ_BAD_DATA,
                 "cut short");
    pq_bytes only_a_type = {(const uint8_t *)"\x15\0\0", 3};
    ASSERT_FAILS(f, decode_exact_copy(f, &pq_thrift_page_header, only_a_type, &cut_short),
                 PQ_BAD_DATA, "lacks its uncompressed_page_size");
    assert_false(cut_short);
}

/* Schemas */

enum { PLAIN = -1, MAP = 1, MAP_KEY_VALUE = 2, LIST = 3 };

/* An INT32 if it has no children. */
static pq_schema_element element(pq_repetition repetition, const char *name, int children,
                                 int converted)
{
    return (pq_schema_element){.name = pq_bytes_of(name),
                               .repetition_type = repetition,
                               .num_children = children,
                               .has_type = children == 0,
                               .type = PQ_PHYSICAL_INT32,
                               .has_converted_type = converted != PLAIN,
                               .converted_type = converted};
}

#define GROUP(repetition, name, children, converted)                                               \
    element(PQ_##repetition, name, children, converted)
#define INT(repetition, name) element(PQ_##repetition, name, 0, PLAIN)
#define ELEMENTS(...)                                                                              \
    (pq_schema_element_list)                                                                       \
    {                                                                                              \
        (pq_schema_element[]){GROUP(REQUIRED, "root", 1, PLAIN), __VA_ARGS__},                     \
            1 + sizeof((pq_schema_element[]){__VA_ARGS__}) / sizeof(pq_schema_element)             \
    }

static void assert_reads_as(fixture *f, pq_schema_element_list elements, const char *type,
                            int definition, int repetition)
{
    pq_schema schema;
    pq_buffer text = {.context = f->context};
    ASSERT_OK(f, pq_schema_from_elements(elements, &f->arena, &schema, &f->err));
    ASSERT_OK(f, pq_type_format(schema.type->fields[0].type, &text, &f->err));
    assert_string_equal(text.data, type);
    assert_int_equal(schema.leaves[0].max_definition, definition);
    assert_int_equal(schema.leaves[0].max_repetition, repetition);
    pq_buffer_free(&text);

    /* The standard layout that we write has the same type and levels. */
    pq_schema rewritten;
    ASSERT_OK(f, pq_schema_to_elements(schema.type, &f->arena, &elements, &f->err));
    ASSERT_OK(f, pq_schema_from_elements(elements, &f->arena, &rewritten, &f->err));
    assert_true(pq_type_equal(schema.type, rewritten.type));
    assert_int_equal(rewritten.leaves[0].max_definition, definition);
}

/* The examples of LogicalTypes.md. */
static void reads_older_lists_and_maps(void **state)
{
    fixture *f = *state;
    pq_schema_element list = GROUP(OPTIONAL, "l", 1, LIST);
    assert_reads_as(f, ELEMENTS(INT(REPEATED, "n")), "ARRAY<INT>", 1, 1);
    assert_reads_as(f, ELEMENTS(list, INT(REPEATED, "element")), "ARRAY<INT>", 2, 1);
    assert_reads_as(
        f, ELEMENTS(list, GROUP(REPEATED, "e", 2, PLAIN), INT(REQUIRED, "a"), INT(REQUIRED, "b")),
        "ARRAY<STRUCT<a: INT, b: INT>>", 2, 1);
    assert_reads_as(f, ELEMENTS(list, GROUP(REPEATED, "array", 1, LIST), INT(REPEATED, "array")),
                    "ARRAY<ARRAY<INT>>", 3, 2);
    assert_reads_as(f, ELEMENTS(list, GROUP(REPEATED, "array", 1, PLAIN), INT(REQUIRED, "a")),
                    "ARRAY<STRUCT<a: INT>>", 2, 1);
    assert_reads_as(f, ELEMENTS(list, GROUP(REPEATED, "l_tuple", 1, PLAIN), INT(REQUIRED, "a")),
                    "ARRAY<STRUCT<a: INT>>", 2, 1);
    assert_reads_as(f, ELEMENTS(list, GROUP(REPEATED, "m_tuple", 1, PLAIN), INT(OPTIONAL, "a")),
                    "ARRAY<INT>", 3, 1);
    for (int outer = MAP; outer <= MAP_KEY_VALUE; outer++)
        assert_reads_as(f,
                        ELEMENTS(GROUP(OPTIONAL, "m", 1, outer),
                                 GROUP(REPEATED, "map", 2, MAP_KEY_VALUE), INT(REQUIRED, "str"),
                                 INT(OPTIONAL, "num")),
                        "MAP<INT, INT>", 2, 1);
}

static void refuses_broken_schemas(void **state)
{
    fixture *f = *state;
    pq_schema schema;
    ASSERT_FAILS(
        f,
        pq_schema_from_elements(ELEMENTS(GROUP(OPTIONAL, "s", 2, PLAIN), INT(OPTIONAL, "a")),
                                &f->arena, &schema, &f->err),
        PQ_BAD_DATA, "column 's': the schema ends");
    ASSERT_FAILS(f,
                 pq_schema_from_elements(ELEMENTS(element(PQ_OPTIONAL, "d", 0, 5)), &f->arena,
                                         &schema, &f->err),
                 PQ_BAD_DATA, "DECIMAL(0,0)");
    pq_schema_element_list deep = {fixture_alloc(f, 100000, sizeof(pq_schema_element)), 100000};
    for (size_t i = 0; i < deep.count; i++) deep.items[i] = GROUP(OPTIONAL, "s", 1, PLAIN);
    ASSERT_FAILS(f, pq_schema_from_elements(deep, &f->arena, &schema, &f->err), PQ_LIMIT, "200");
}

static void finds_leaves_by_short_names(void **state)
{
    fixture *f = *state;
    pq_schema schema;
    size_t leaf;
    ASSERT_OK(f, pq_schema_from_elements(
                     ELEMENTS(GROUP(OPTIONAL, "points", 1, LIST), GROUP(REPEATED, "list", 1, PLAIN),
                              GROUP(OPTIONAL, "element", 3, PLAIN), INT(OPTIONAL, "x"),
                              INT(OPTIONAL, "y"), INT(OPTIONAL, "z")),
                     &f->arena, &schema, &f->err));
    const char *names[] = {"points.list.element.x", "points.list.item.y", "Points.Z"};
    for (size_t i = 0; i < PQ_COUNT_OF(names); i++) {
        ASSERT_OK(f, pq_schema_find_leaf(&schema, names[i], &leaf, &f->err));
        assert_int_equal(leaf, i);
    }
    ASSERT_FAILS(f, pq_schema_find_leaf(&schema, "points", &leaf, &f->err), PQ_USAGE, "is nested");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(decodes_what_thrift_writes),  FIXTURE_TEST(finds_the_ends_of_similar_chunks),
        FIXTURE_TEST(skips_unknown_fields),        FIXTURE_TEST(refuses_hostile_bytes),
        FIXTURE_TEST(reads_older_lists_and_maps),  FIXTURE_TEST(refuses_broken_schemas),
        FIXTURE_TEST(finds_leaves_by_short_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
