#include "advise/subject.h"

#include <sys/stat.h>

bool pq_paths_meet(const char *a, const char *b)
{
    struct stat first;
    struct stat second;
    return strcmp(a, b) == 0 || (stat(a, &first) == 0 && stat(b, &second) == 0 &&
                                 first.st_dev == second.st_dev && first.st_ino == second.st_ino);
}

static pq_status find(void *self, const char *name, const pq_catalog_table **table, pq_error *err)
{
    pq_subject *subject = self;
    PQ_TRY(subject->others.catalog.find(&subject->others, name, table, err));
    if (*table || strpbrk(name, "./")) return PQ_OK;
    if (!subject->alias) PQ_TRY(pq_arena_printf(&subject->arena, &subject->alias, err, "%s", name));
    if (!pq_names_match(subject->alias, name))
        return PQ_FAIL(err, PQ_USAGE,
                       "only one of '%s' and '%s' can be %s; name the other with -t NAME=PATH",
                       subject->alias, name, subject->table.location);
    *table = &subject->table;
    return PQ_OK;
}

static pq_status open_path(void *self, const char *path, const pq_catalog_table **table,
                           pq_error *err)
{
    pq_subject *subject = self;
    *table = &subject->table;
    if (pq_paths_meet(path, subject->table.location)) return PQ_OK;
    return subject->others.catalog.open_path(&subject->others, path, table, err);
}

static const char *name_at(void *self, size_t index)
{
    pq_subject *subject = self;
    return subject->others.catalog.name_at(&subject->others, index);
}

void pq_subject_open(pq_subject *subject, pq_session *session, const char *path,
                     pq_dataset *dataset)
{
    *subject = (pq_subject){.catalog = {subject, find, open_path, name_at},
                            .table = {.name = path,
                                      .schema = pq_dataset_schema(dataset),
                                      .rows = pq_dataset_row_estimate(dataset),
                                      .dataset = dataset,
                                      .format = "parquet",
                                      .location = path,
                                      .handle = &subject->handle},
                            .arena.context = session->context,
                            .planner.arena = &subject->arena};
    pq_statement_catalog_open(&subject->others, session, &subject->arena);
}

void pq_subject_close(pq_subject *subject)
{
    pq_statement_catalog_close(&subject->others);
    pq_dataset_release(subject->table.dataset);
    pq_arena_free(&subject->arena);
}

pq_status pq_filter_column_name(const pq_type *table, const pq_filter_column *column,
                                pq_arena *arena, const char **name, pq_error *err)
{
    const pq_field *field = &table->fields[column->index];
    *name = field->name;
    for (size_t i = 0; i < column->depth; i++) {
        field = &field->type->fields[column->path[i]];
        PQ_TRY(pq_arena_printf(arena, name, err, "%s.%s", *name, field->name));
    }
    return PQ_OK;
}
