#include "exec/session/session.h"

#include "base/source.h"
#include "base/suggest.h"

typedef struct pq_session_table {
    pq_catalog_table table; /* Without a schema until it is opened. */
    /* What it will be opened from. */
    const char *path;
    pq_source *source;
    pq_stream *stream;
    pq_piles rows;
    pq_table_handle handle;
    struct pq_session_table *next;
} session_table;

static void close_tables(session_table *table)
{
    for (; table; table = table->next) {
        pq_input_release(table->handle.input);
        pq_source_release(table->source);
        pq_stream_close(table->stream);
        pq_piles_free(&table->rows);
    }
}

static pq_status copy_text(pq_arena *arena, const char *text, const char **copy, pq_error *err)
{
    return pq_arena_printf(arena, copy, err, "%s", text);
}

static pq_status switch_off_skip(const char *name, pq_run_options *options, pq_error *err)
{
    bool all = pq_names_match(name, "all"), known = all || pq_names_match(name, "runtime");
    pq_suggestion suggestion = {.unknown = name};
    pq_suggestion_offer(&suggestion, "all");
    pq_suggestion_offer(&suggestion, "runtime");
    options->no_runtime_filters |= known;
    for (pq_skip skip = 0; skip < PQ_SKIP_COUNT; skip++) {
        pq_suggestion_offer(&suggestion, pq_skip_name(skip));
        if (!all && !pq_names_match(name, pq_skip_name(skip))) continue;
        options->disabled_skips |= 1U << skip;
        known = true;
    }
    if (known) return PQ_OK;
    pq_error_set(err, PQ_USAGE, "'%s' is not a way of skipping data", name);
    pq_suggestion_append(&suggestion, err);
    return PQ_USAGE;
}

static pq_status apply_options(pq_session *session, const pq_session_options *options,
                               pq_error *err)
{
    if (!(options->runtime_filter_fpp >= 0 && options->runtime_filter_fpp < 1))
        return PQ_FAIL(err, PQ_USAGE,
                       "a runtime filter's false-positive rate lies between 0 and 1");
    session->input_options = options->input;
    session->trace_rules = options->trace_rules;
    session->run_options = (pq_run_options){
        .map_row_groups = options->map_row_groups,
        .filter_limits = {options->runtime_filter_fpp, options->runtime_filter_bytes}};
    for (const char *rest = options->no_prune; rest && *(rest += strspn(rest, ", "));) {
        const char *name;
        int length = (int)strcspn(rest, ", ");
        PQ_TRY(pq_arena_printf(&session->memory, &name, err, "%.*s", length, rest));
        PQ_TRY(switch_off_skip(name, &session->run_options, err));
        rest += length;
    }
    return pq_rule_set_parse(options->disabled_rules, &session->disabled_rules, err);
}

pq_status pq_session_new(pq_context *context, const pq_session_options *options,
                         pq_session **session, pq_error *err)
{
    PQ_NEW(*session, context, 1, err);
    (*session)->context = (*session)->memory.context = context;
    (*session)->references = 1;
    pq_status status = apply_options(*session, options ? options : &(pq_session_options){0}, err);
    if (status != PQ_OK) {
        pq_session_free(*session);
        *session = NULL;
    }
    return status;
}

void pq_session_free(pq_session *session)
{
    if (!session || --session->references) return;
    close_tables(session->named);
    pq_arena_free(&session->memory);
    pq_free(session);
}

/* The link that holds the table of that name, or else the one at the end. */
static session_table **link_to(pq_session *session, const char *name)
{
    session_table **link = &session->named;
    while (*link && !pq_names_match((*link)->table.name, name)) link = &(*link)->next;
    return link;
}

static pq_status add_table(pq_session *session, const char *name, session_table draft,
                           pq_error *err)
{
    session_table **link = link_to(session, name), *table;
    if (*link) return PQ_FAIL(err, PQ_USAGE, "there is a table or view named '%s' already", name);
    PQ_ARENA_ARRAY(table, &session->memory, 1, err);
    *table = draft;
    PQ_TRY(copy_text(&session->memory, name, &table->table.name, err));
    *link = table;
    return PQ_OK;
}

pq_status pq_session_add_path(pq_session *session, const char *name, const char *path,
                              pq_error *err)
{
    PQ_TRY(copy_text(&session->memory, path, &path, err));
    return add_table(session, name, (session_table){.path = path}, err);
}

pq_status pq_session_add_source(pq_session *session, const char *name, pq_source *source,
                                pq_error *err)
{
    PQ_TRY(add_table(session, name, (session_table){.source = source}, err));
    pq_source_retain(source);
    return PQ_OK;
}

pq_status pq_session_add_input(pq_session *session, const char *name, pq_input *input,
                               pq_error *err)
{
    PQ_TRY(add_table(session, name, (session_table){.handle.input = input}, err));
    pq_input_retain(input);
    return PQ_OK;
}

pq_status pq_session_add_stream(pq_session *session, const char *name, pq_stream *stream,
                                pq_error *err)
{
    pq_status status = add_table(session, name, (session_table){.stream = stream}, err);
    if (status != PQ_OK) pq_stream_close(stream);
    return status;
}

pq_status pq_session_change_view(pq_session *session, const pq_statement *statement, pq_error *err)
{
    const char *name = statement->view.name, *sql;
    session_table **link = link_to(session, name);
    bool creates = statement->kind == PQ_STATEMENT_CREATE_VIEW;
    if (statement->view.conditional && creates == (*link != NULL)) return PQ_OK;
    if (!creates && !*link) return PQ_FAIL(err, PQ_USAGE, "there is no view named '%s'", name);
    if (*link && (!creates || statement->view.or_replace)) {
        if (!(*link)->table.view_sql)
            return PQ_FAIL(err, PQ_USAGE, "'%s' is a table, not a view", name);
        *link = (*link)->next;
    }
    if (!creates) return PQ_OK;
    PQ_TRY(copy_text(&session->memory, statement->view.sql, &sql, err));
    return add_table(session, name, (session_table){.table.view_sql = sql}, err);
}

/* A stream can be read only once, so after a failure the table stays unusable. */
static pq_status read_into_memory(pq_session *session, session_table *entry, pq_error *err)
{
    pq_stream *stream = entry->stream;
    if (!stream)
        return PQ_FAIL(err, PQ_BAD_DATA, "table '%s' could not be read earlier", entry->table.name);
    const pq_type *schema;
    entry->stream = NULL;
    pq_status status = pq_type_copy(stream->schema, &session->memory, &schema, err);
    if (status == PQ_OK) status = pq_piles_collect(&entry->rows, stream, schema, err);
    pq_stream_close(stream);
    PQ_TRY(status);
    entry->handle.rows = entry->rows.piles;
    entry->table.schema = schema;
    entry->table.rows = entry->rows.piles->rows;
    entry->table.format = entry->table.location = "memory";
    return PQ_OK;
}

static pq_status open_table(pq_session *session, session_table *entry, pq_error *err)
{
    pq_catalog_table *table = &entry->table;
    pq_input **input = &entry->handle.input;
    if (table->schema || table->view_sql) return PQ_OK;
    table->handle = &entry->handle;
    if (!entry->path && !entry->source && !*input) return read_into_memory(session, entry, err);
    if (!*input)
        PQ_TRY(entry->source
                   ? pq_input_open_source(entry->source, &session->input_options, input, err)
                   : pq_input_open(session->context, &entry->path, 1, &session->input_options,
                                   input, err));
    pq_input_facts facts;
    PQ_TRY(pq_input_describe(*input, &facts, err));
    table->schema = facts.schema;
    table->rows = facts.rows;
    table->dataset = pq_input_dataset(*input);
    table->format = pq_input_format(*input);
    table->location = pq_input_location(*input);
    return PQ_OK;
}

static pq_status find_named(void *self, const char *name, const pq_catalog_table **table,
                            pq_error *err)
{
    pq_session *session = ((pq_statement_catalog *)self)->session;
    session_table *entry = *link_to(session, name);
    *table = entry ? &entry->table : NULL;
    return entry ? open_table(session, entry, err) : PQ_OK;
}

static pq_status open_path(void *argument, const char *path, const pq_catalog_table **table,
                           pq_error *err)
{
    pq_statement_catalog *self = argument;
    session_table *entry = self->by_path;
    while (entry && strcmp(entry->path, path) != 0) entry = entry->next;
    if (!entry) {
        PQ_ARENA_NEW(entry, self->arena, 1, err);
        PQ_TRY(copy_text(self->arena, path, &entry->path, err));
        entry->table.name = entry->path;
        entry->next = self->by_path;
        self->by_path = entry;
    }
    *table = &entry->table;
    return open_table(self->session, entry, err);
}

static const char *name_at(void *self, size_t index)
{
    const session_table *entry = ((pq_statement_catalog *)self)->session->named;
    for (; entry && index; index--) entry = entry->next;
    return entry ? entry->table.name : NULL;
}

void pq_statement_catalog_open(pq_statement_catalog *catalog, pq_session *session, pq_arena *arena)
{
    session->references++;
    *catalog =
        (pq_statement_catalog){{catalog, find_named, open_path, name_at}, session, arena, NULL};
}

void pq_statement_catalog_close(pq_statement_catalog *catalog)
{
    close_tables(catalog->by_path);
    pq_session_free(catalog->session);
}
