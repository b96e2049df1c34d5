/* Decides which passes a table needs, and turns what they find into its plan. */
#include "base/suggest.h"
#include "text/pass.h"
#include "vector/numeral.h"

enum { SAMPLE_CHUNKS = 4 };

static pq_status parse_typed(const char *option, pq_arena *arena, pq_field *field, pq_error *err)
{
    const char *equals = strrchr(option, '=');
    if (!equals) return PQ_FAIL(err, PQ_USAGE, "expected COLUMN=TYPE, such as zip=STRING");
    pq_bytes name = pq_bytes_trim((pq_bytes){(const uint8_t *)option, (size_t)(equals - option)});
    PQ_TRY(pq_arena_copy(arena, name, &name, err));
    field->name = (const char *)name.data;
    return pq_type_parse(equals + 1, arena, &field->type, err);
}

static pq_status read_options(pq_text_table *table, pq_error *err)
{
    const pq_input_options *options = &table->options;
    PQ_TRY(pq_text_chunker_check(options, err));
    if (options->schema && pq_schema_parse(options->schema, &table->arena, &table->schema, err)) {
        pq_error_prefix(err, "--schema");
        return err->code;
    }
    while (options->types && options->types[table->typed_count]) table->typed_count++;
    PQ_ARENA_NEW(table->typed, &table->arena, table->typed_count, err);
    for (size_t i = 0; i < table->typed_count; i++) {
        if (parse_typed(options->types[i], &table->arena, &table->typed[i], err) == PQ_OK) continue;
        pq_error_prefix(err, "--type %s", options->types[i]);
        return err->code;
    }
    return PQ_OK;
}

pq_status pq_text_table_new(pq_context *context, const pq_text_files *files,
                            const pq_input_options *options, pq_text_table **table, pq_error *err)
{
    PQ_NEW(*table, context, 1, err);
    **table = (pq_text_table){.context = context,
                              .files = *files,
                              .options = *options,
                              .arena = {.context = context},
                              .rejected = {.context = context}};
    return read_options(*table, err);
}

void pq_text_table_free(pq_text_table *table)
{
    if (!table) return;
    pq_arena_free(&table->arena);
    pq_buffer_free(&table->rejected);
    pq_free(table);
}

pq_status pq_text_table_prefer(pq_text_table *table, const pq_type *columns, pq_error *err)
{
    return pq_type_copy(columns, &table->arena, &table->preferred, err);
}

uint64_t pq_text_table_bytes_read(const pq_text_table *table)
{
    return table->bytes_read;
}

/* A plan in the making. */
typedef struct {
    pq_text_table *table;
    pq_text_plan *plan;
    pq_shape *root;
    pq_shape_findings findings;
    bool read_all;
    const char *unknown_typed; /* A name in --type that no column has. */
} draft;

static const char *name_of(const pq_shape *shape)
{
    return (const char *)shape->name.data;
}

static const char *first_file(const pq_text_table *table)
{
    return pq_text_file_name(table->files.items);
}

static size_t find_column(const pq_shape *root, const char *name)
{
    size_t place = pq_shape_search(root, pq_bytes_of(name));
    for (size_t i = 0; place == SIZE_MAX && i < root->member_count; i++)
        if (pq_names_match(name_of(root->members[i]), name)) place = i;
    return place;
}

static pq_status apply_schema(draft *self, pq_error *err)
{
    const pq_shape seen = *self->root;
    PQ_TRY(pq_shape_declare(self->root, self->table->schema, &self->table->arena, err));
    for (size_t i = 0; i < seen.member_count; i++) {
        if (seen.members[i]->declared) continue;
        pq_text_note(self->table, "%s: columns that --schema lacks are left out, such as '%s'",
                     first_file(self->table), pq_excerpt_of(seen.members[i]->name).text);
        break;
    }
    return PQ_OK;
}

/* A column that the sample had stays as it was declared there, so all passes read it alike. */
static pq_status apply_type(draft *self, const pq_field *typed, pq_error *err)
{
    pq_text_table *table = self->table;
    size_t place = find_column(self->root, typed->name);
    if (place == SIZE_MAX) {
        self->unknown_typed = typed->name;
        if (self->read_all || table->schema) return PQ_OK;
        pq_shape *late;
        pq_surveyor surveyor = {.arena = &table->arena, .clock = UINT64_MAX};
        PQ_TRY(
            pq_shape_column(self->root, pq_bytes_of(typed->name), SIZE_MAX, &surveyor, &late, err));
        return pq_shape_declare(late, typed->type, &table->arena, err);
    }
    pq_shape *column = self->root->members[place];
    size_t sampled = table->sample ? pq_shape_search(table->sample->root, column->name) : SIZE_MAX;
    if (sampled == SIZE_MAX) return pq_shape_declare(column, typed->type, &table->arena, err);
    uint64_t first_seen = column->first_seen;
    *column = *table->sample->root->members[sampled];
    column->first_seen = first_seen;
    return PQ_OK;
}

static pq_status add_constants(draft *self, pq_error *err)
{
    const pq_text_files *files = &self->table->files;
    pq_arena *arena = &self->table->arena;
    size_t stored = self->root->member_count;
    pq_type *schema;
    pq_field *fields;
    size_t *constants;
    PQ_ARENA_ARRAY(schema, arena, 1, err);
    PQ_ARENA_ARRAY(fields, arena, stored + files->constant_count, err);
    PQ_ARENA_ARRAY(constants, arena, files->constant_count, err);
    memcpy(fields, self->root->type->fields, stored * sizeof *fields);
    *schema = (pq_type){.id = PQ_TYPE_STRUCT, .fields = fields, .field_count = stored};
    for (size_t i = 0; i < files->constant_count; i++) {
        if (find_column(self->root, files->constants[i].name) != SIZE_MAX) continue;
        constants[schema->field_count - stored] = i;
        fields[schema->field_count++] = files->constants[i];
    }
    self->plan->schema = schema;
    self->plan->constants = constants;
    return PQ_OK;
}

static pq_status make_draft(pq_text_table *table, size_t chunk_limit, draft *self, pq_error *err)
{
    *self = (draft){.table = table};
    PQ_ARENA_NEW(self->plan, &table->arena, 1, err);
    PQ_ARENA_NEW(self->root, &table->arena, 1, err);
    PQ_TRY(pq_text_survey(table, chunk_limit, self->root, self->plan, &self->read_all, err));
    if (table->schema) PQ_TRY(apply_schema(self, err));
    for (size_t i = 0; i < table->typed_count; i++) PQ_TRY(apply_type(self, &table->typed[i], err));
    PQ_TRY(pq_shape_settle(self->root, &table->arena, &self->findings, err));
    bool leans = false;
    if (table->preferred)
        PQ_TRY(pq_shape_prefer(self->root, table->preferred, &table->arena, &leans, err));
    if (leans) PQ_TRY(pq_shape_settle(self->root, &table->arena, &self->findings, err));
    /* A type that is declared takes later values, such as 007, that inference would not. */
    self->findings.fragile |= leans;
    self->plan->root = self->root;
    self->plan->node_count = self->findings.node_count;
    return add_constants(self, err);
}

static void describe_unknown_typed(const draft *self, pq_error *err)
{
    pq_suggestion suggestion = {.unknown = self->unknown_typed};
    for (size_t i = 0; i < self->root->member_count; i++)
        pq_suggestion_offer(&suggestion, name_of(self->root->members[i]));
    pq_error_set(err, PQ_USAGE, "%s: it has no column '%s' for --type", first_file(self->table),
                 self->unknown_typed);
    pq_suggestion_append(&suggestion, err);
}

static pq_status make_final(const draft *self, pq_text_purpose purpose, pq_error *err)
{
    pq_text_table *table = self->table;
    const char *file = first_file(table);
    const pq_shape *doubtful = self->findings.in_doubt;
    if (!self->root->member_count)
        return PQ_FAIL(err, PQ_BAD_DATA,
                       "%s: the input is empty, so it has no columns; --schema names some", file);
    if (self->unknown_typed) {
        describe_unknown_typed(self, err);
        if (purpose != PQ_TEXT_FOR_QUERY) return PQ_USAGE;
        pq_text_note(table, "%s", err->message);
    }
    if (doubtful) {
        (void)pq_doubt_failure(doubtful->reading.certainty,
                               pq_bytes_of(doubtful->evidence.doubtful), err);
        pq_error_prefix(err, "%s: column '%s'", file, pq_excerpt_of(doubtful->name).text);
        return PQ_BAD_DATA;
    }
    if (self->findings.short_years)
        pq_text_note(table, "%s: column '%s': years of two digits are read as 1969 to 2068", file,
                     pq_excerpt_of(self->findings.short_years->name).text);
    const pq_shape *wordy = self->findings.stand_in;
    if (wordy)
        pq_text_note(
            table, "%s: column '%s' is STRING because it holds %s; --null '%s' reads that as NULL",
            file, pq_excerpt_of(wordy->name).text, wordy->reading.stand_in,
            wordy->reading.stand_in);
    if (table->options.date_format && !self->findings.fits_format && !table->schema &&
        !table->typed_count)
        pq_text_note(table, "%s: no column fits --date-format %s throughout", file,
                     table->options.date_format);
    table->final = self->plan;
    return PQ_OK;
}

/* JSON with this many keys likely has data for keys, so the rest has more, perhaps past the limit.
 * Writing a guess would cost rows times columns before that came out. */
static bool has_endless_keys(const draft *sample)
{
    enum { MANY_KEYS = 2000 };
    return sample->plan->is_json && sample->root->member_count > MANY_KEYS;
}

static pq_status take_sample(pq_text_table *table, pq_text_purpose purpose, pq_error *err)
{
    draft sample;
    PQ_TRY(make_draft(table, SAMPLE_CHUNKS, &sample, err));
    if (table->options.rejects && !table->vetted) PQ_TRY(pq_text_vet(table, sample.plan, err));
    if (table->schema || (sample.read_all && !table->rejected.size))
        return make_final(&sample, purpose, err);
    const pq_shape_findings *findings = &sample.findings;
    table->sample = sample.plan;
    /* A sample that calls for a note, or has rows that were then rejected, is no guide. */
    table->sample->is_guess =
        sample.root->member_count && !findings->fragile && !findings->short_years &&
        !findings->stand_in && !sample.unknown_typed && !table->rejected.size &&
        !has_endless_keys(&sample) && (!table->options.date_format || findings->fits_format);
    return PQ_OK;
}

pq_status pq_text_table_plan(pq_text_table *table, pq_text_purpose purpose,
                             const pq_text_plan **plan, pq_error *err)
{
    if (!table->sample && !table->final) PQ_TRY(take_sample(table, purpose, err));
    if (!table->final && !(purpose == PQ_TEXT_FOR_RETRY && table->sample->is_guess)) {
        draft whole;
        PQ_TRY(make_draft(table, SIZE_MAX, &whole, err));
        PQ_TRY(make_final(&whole, purpose, err));
    }
    *plan = table->final ? table->final : table->sample;
    return PQ_OK;
}
