#include "dataset/scan_state.h"

const char *pq_skip_name(pq_skip skip)
{
    static const char *const names[] = {"partition", "stats", "bloom", "page", "dictionary"};
    return names[skip];
}

static pq_status add_worker(pq_scan *scan, pq_scan_worker **made, pq_error *err)
{
    pq_context *context = scan->stream.context;
    pq_arena empty = {.context = context}, first = empty;
    PQ_ARENA_ARRAY(*made, &first, 1, err);
    pq_scan_worker *worker = *made;
    *worker = (pq_scan_worker){.arena = first,
                               .scan = scan,
                               .file_arena = empty,
                               .indexes = pq_read_ahead_of(context),
                               .pages = pq_read_ahead_of(context),
                               .group_arena = empty,
                               .batch_arena = empty,
                               .stash_arena = empty};
    worker->slots = pq_scan_slots(scan, &worker->slot_count);
    worker->tests = pq_scan_tests(scan, &worker->test_count);
    PQ_ARENA_NEW(worker->slot_states, &worker->arena, worker->slot_count, err);
    PQ_ARENA_NEW(worker->vectors, &worker->arena, worker->slot_count, err);
    PQ_ARENA_NEW(worker->test_states, &worker->arena, worker->test_count, err);
    PQ_ARENA_NEW(worker->conjuncts, &worker->arena, worker->test_count, err);
    for (size_t i = 0; i < scan->schema.field_count; i++)
        PQ_TRY(pq_stash_init(&worker->slot_states[i].stash, context, scan->schema.fields[i].type,
                             err));
    for (size_t i = 0; i < worker->test_count; i++)
        worker->test_states[i].memo.passes.context = context;
    for (size_t i = 0; i < worker->test_count; i = worker->tests[i].end)
        worker->conjuncts[worker->conjunct_count++].test = i;
    return PQ_OK;
}

static pq_status add_lanes(pq_scan_worker *worker, pq_error *err)
{
    const pq_scan *scan = worker->scan;
    pq_context *context = scan->stream.context;
    PQ_ARENA_ARRAY(worker->lanes, &worker->arena, scan->lane_count, err);
    for (size_t i = 0; i < scan->lane_count; i++)
        worker->lanes[i] = (pq_scan_lane){
            .workspace = {.stored = {.context = context},
                          .ignore_offset_index = !pq_scan_may_skip(scan, PQ_SKIP_PAGE)},
            .arena = {.context = context}};
    return PQ_OK;
}

static void free_worker(pq_scan_worker *worker)
{
    pq_scan_leave_file(worker);
    for (size_t i = 0; worker->test_states && i < worker->test_count; i++)
        pq_buffer_free(&worker->test_states[i].memo.passes);
    for (size_t i = 0; worker->slot_states && i < worker->slot_count; i++)
        pq_stash_free(&worker->slot_states[i].stash);
    for (size_t i = 0; worker->lanes && i < worker->scan->lane_count; i++) {
        pq_read_workspace_free(&worker->lanes[i].workspace);
        pq_arena_free(&worker->lanes[i].arena);
    }
    pq_read_ahead_free(&worker->indexes);
    pq_read_ahead_free(&worker->pages);
    pq_arena_free(&worker->file_arena);
    pq_arena_free(&worker->group_arena);
    pq_arena_free(&worker->batch_arena);
    pq_arena_free(&worker->stash_arena);
    pq_arena_free(&worker->arena);
}

/* Reads the footers of the files that their partitions do not rule out. */
static pq_status load_files(pq_scan *scan, bool *wanted, pq_error *err)
{
    pq_dataset *dataset = scan->dataset;
    PQ_TRY(add_worker(scan, &scan->workers[0], err));
    pq_scan_worker *worker = scan->workers[0];
    for (size_t i = 0; i < dataset->listing.file_count; i++) {
        worker->task.file = i;
        PQ_TRY(pq_scan_rehearse(worker, PQ_SKIP_PARTITION, err));
        wanted[i] = worker->rows.starts_inside;
    }
    return pq_dataset_load(dataset, wanted, err);
}

/* Accounts for a file that its partition rules out, so that it needs no task. */
static pq_status pass_over(pq_scan *scan, size_t file, pq_error *err)
{
    pq_scan_worker *worker = scan->workers[0];
    worker->task = (pq_scan_task){.file = file, .parts = 1};
    for (worker->group = 0; worker->group < scan->files[file].groups; worker->group++)
        PQ_TRY(pq_scan_prune(worker, err));
    scan->files[file].groups = scan->files[file].rows = 0;
    return PQ_OK;
}

static pq_status start(pq_stream *stream, pq_error *err)
{
    pq_scan *scan = (pq_scan *)stream;
    size_t file_count = scan->dataset->listing.file_count, test_count;
    pq_scan_tests(scan, &test_count);
    PQ_ARENA_NEW(scan->files, &scan->arena, file_count, err);
    PQ_ARENA_NEW(scan->files_read, &scan->arena, file_count, err);
    PQ_ARENA_NEW(scan->hints_dropped, &scan->arena, test_count, err);
    bool *wanted;
    PQ_ARENA_NEW(wanted, &scan->arena, file_count, err);
    PQ_TRY(load_files(scan, wanted, err));
    stream->row_limit = 0;
    for (size_t i = 0; i < file_count; i++) {
        const pq_member *member = &scan->dataset->members[i];
        bool is_loaded = member->is_loaded;
        scan->files[i].groups = is_loaded ? member->row_groups : 1;
        scan->files[i].rows = is_loaded ? member->rows : 0;
        scan->files[i].is_remote = is_loaded && member->is_remote;
        if (!wanted[i]) PQ_TRY(pass_over(scan, i, err));
        scan->group_count += scan->files[i].groups;
        stream->row_limit = PQ_MIN(stream->row_limit + scan->files[i].rows, (uint64_t)INT64_MAX);
    }
    pq_scan_plan_tasks(scan);
    return PQ_OK;
}

static pq_status claim(pq_stream *stream, int number, bool *found, pq_error *err)
{
    pq_scan *scan = (pq_scan *)stream;
    *found = scan->next_task.file < scan->dataset->listing.file_count;
    if (!*found) return PQ_OK;
    if (!scan->workers[number]) PQ_TRY(add_worker(scan, &scan->workers[number], err));
    pq_scan_worker *worker = scan->workers[number];
    if (!worker->lanes) PQ_TRY(add_lanes(worker, err));
    worker->task = scan->next_task;
    worker->rows.count = worker->indexes_end = worker->pages_end = 0;
    worker->later_files = pq_scan_pass_claim(scan, &scan->next_task);
    return PQ_OK;
}

static pq_status next_group(pq_scan_worker *worker, pq_error *err)
{
    pq_status status = pq_scan_fetch_ahead(worker, err);
    worker->group = worker->task.group++;
    return status == PQ_OK ? pq_scan_prune(worker, err) : status;
}

static pq_status next(pq_stream *stream, int number, pq_batch *batch, pq_error *err)
{
    pq_scan_worker *worker = ((pq_scan *)stream)->workers[number];
    for (*batch = (pq_batch){0}; !batch->count;) {
        PQ_TRY(pq_check_cancelled(stream->context, err));
        if (!worker->rows.count && worker->task.group == worker->task.end_group) {
            if (!worker->later_files) break;
            worker->later_files--;
            worker->task = pq_scan_first_task(worker->scan, worker->task.file + 1);
        }
        pq_status status =
            worker->rows.count ? pq_scan_read(worker, batch, err) : next_group(worker, err);
        if (status == PQ_OK) continue;
        worker->rows.count = 0;
        return status;
    }
    return PQ_OK;
}

static void close_scan(pq_stream *stream)
{
    pq_scan *scan = (pq_scan *)stream;
    for (int i = 0; scan->workers && i < stream->context->threads; i++)
        if (scan->workers[i]) free_worker(scan->workers[i]);
    stream->context->bytes_per_worker -= scan->page_bytes;
    pq_buffer_free(&scan->slots);
    pq_buffer_free(&scan->tests);
    pq_dataset_release(scan->dataset);
    pq_arena_free(&scan->arena);
}

/* Only a whole column that is not nested can serve both the output and filters, as its type is then
 * the same for both. */
static pq_status add_slot(pq_scan *scan, pq_filter_column column, pq_error *err)
{
    pq_scan_slot slot = {column, 1};
    PQ_TRY(pq_buffer_append(&scan->slots, &slot, sizeof slot, err));
    if (!column.depth && !pq_type_is_nested(column.type))
        scan->column_slots[column.index] = scan->slots.size / sizeof slot;
    return PQ_OK;
}

static pq_status use_slot(pq_scan *scan, pq_filter_column column, size_t *slot, pq_error *err)
{
    size_t count;
    pq_scan_slot *slots = pq_scan_slots(scan, &count);
    *slot = column.depth ? SIZE_MAX : scan->column_slots[column.index] - 1;
    for (size_t i = scan->schema.field_count; i < count && *slot == SIZE_MAX && column.depth; i++)
        if (pq_filter_column_compare(&slots[i].column, &column) == 0) *slot = i;
    if (*slot != SIZE_MAX) {
        slots[*slot].uses++;
        return PQ_OK;
    }
    *slot = count;
    return add_slot(scan, column, err);
}

static pq_status add_test(pq_scan *scan, const pq_filter *filter, bool is_hint, pq_error *err)
{
    size_t index, end;
    pq_scan_tests(scan, &index);
    pq_scan_test test = {.filter = filter, .is_hint = is_hint};
    if (filter->kind == PQ_FILTER_LEAF) PQ_TRY(use_slot(scan, filter->column, &test.slot, err));
    PQ_TRY(pq_buffer_append(&scan->tests, &test, sizeof test, err));
    for (size_t i = 0; i < filter->operand_count; i++)
        PQ_TRY(add_test(scan, filter->operands[i], false, err));
    pq_scan_test *tests = pq_scan_tests(scan, &end);
    tests[index].end = end;
    return PQ_OK;
}

static pq_status add_conjuncts(pq_stream *scan, const pq_filter *filter, bool is_hint,
                               pq_error *err)
{
    if (filter->kind != PQ_FILTER_AND) return add_test((pq_scan *)scan, filter, is_hint, err);
    for (size_t i = 0; i < filter->operand_count; i++)
        PQ_TRY(add_test((pq_scan *)scan, filter->operands[i], is_hint, err));
    return PQ_OK;
}

pq_status pq_scan_add_filter(pq_stream *scan, const pq_filter *filter, pq_error *err)
{
    return add_conjuncts(scan, filter, false, err);
}

pq_status pq_scan_add_hint(pq_stream *scan, const pq_filter *filter, pq_error *err)
{
    return add_conjuncts(scan, filter, true, err);
}

pq_status pq_scan_add_live_hint(pq_stream *scan, pq_filter_column column,
                                const pq_live_filter *latest, pq_error *err)
{
    pq_scan *self = (pq_scan *)scan;
    pq_scan_test test = {.is_hint = true, .live = latest};
    pq_scan_tests(self, &test.end);
    test.end++;
    PQ_TRY(use_slot(self, column, &test.slot, err));
    return pq_buffer_append(&self->tests, &test, sizeof test, err);
}

static pq_status choose_columns(pq_scan *scan, const pq_scan_options *options, pq_error *err)
{
    const pq_type *all = &scan->dataset->schema;
    size_t count = options ? options->column_count : all->field_count;
    pq_field *fields;
    PQ_ARENA_ARRAY(fields, &scan->arena, count, err);
    PQ_ARENA_NEW(scan->column_slots, &scan->arena, all->field_count, err);
    for (size_t i = 0; i < count; i++) {
        size_t column = options ? options->columns[i] : i;
        fields[i] = all->fields[column];
        if (options && options->types) fields[i].type = options->types[i];
        PQ_TRY(add_slot(scan, (pq_filter_column){.index = column, .type = fields[i].type}, err));
    }
    scan->schema = (pq_type){.id = PQ_TYPE_STRUCT, .fields = fields, .field_count = count};
    scan->workers = pq_arena_alloc_zeroed(&scan->arena, (size_t)scan->stream.context->threads,
                                          sizeof(pq_scan_worker *), err);
    return scan->workers ? PQ_OK : PQ_NO_MEMORY;
}

pq_status pq_scan_open(pq_dataset *dataset, const pq_scan_options *options, pq_stream **scan,
                       pq_error *err)
{
    static const pq_stream_ops ops = {start, claim, next, close_scan};
    pq_context *context = dataset->pool.context;
    pq_arena arena = {.context = context};
    pq_scan *self;
    PQ_ARENA_ARRAY(self, &arena, 1, err);
    *self = (pq_scan){.stream = {.ops = &ops,
                                 .context = context,
                                 .schema = &self->schema,
                                 .row_limit = UINT64_MAX},
                      .arena = arena,
                      .dataset = pq_dataset_retain(dataset),
                      .options = options ? *options : (pq_scan_options){0},
                      .slots = {.context = context},
                      .tests = {.context = context}};
    pq_status status = choose_columns(self, options, err);
    if (status == PQ_OK && !options)
        status = pq_dataset_properties(dataset, &self->arena, &self->stream.properties,
                                       &self->stream.property_count, err);
    if (status != PQ_OK) close_scan(&self->stream);
    *scan = status == PQ_OK ? &self->stream : NULL;
    return status;
}

static void add_profile(pq_scan_profile *total, const pq_scan_worker *worker)
{
    const pq_scan_profile *part = &worker->profile;
    total->row_groups.read += part->row_groups.read;
    total->bytes.read += worker->bytes_read;
    total->rows.read += part->rows.read;
    for (size_t i = 0; worker->lanes && i < worker->scan->lane_count; i++)
        total->pages_read += worker->lanes[i].workspace.pages_read;
    total->rows_out += part->rows_out;
    for (size_t skip = 0; skip < PQ_SKIP_COUNT; skip++) {
        total->row_groups_skipped[skip] += part->row_groups_skipped[skip];
        total->rows_skipped[skip] += part->rows_skipped[skip];
    }
}

pq_scan_profile pq_scan_get_profile(const pq_stream *scan)
{
    const pq_scan *self = (const pq_scan *)scan;
    const pq_dataset *dataset = self->dataset;
    pq_scan_profile profile = {
        .files = {.total = dataset->listing.file_count},
        .bytes = {pq_dataset_byte_count(dataset), dataset->pool.footer_bytes_read}};
    for (size_t i = 0; i < profile.files.total; i++) {
        const pq_member *member = &dataset->members[i];
        profile.row_groups.total += member->is_loaded ? member->row_groups : 1;
        profile.rows.total += member->is_loaded ? member->rows : 0;
    }
    if (!scan->started) return profile;
    size_t test_count;
    pq_scan_tests(self, &test_count);
    for (size_t i = 0; i < test_count; i++) profile.hints_dropped += self->hints_dropped[i];
    for (size_t i = 0; i < profile.files.total; i++) profile.files.read += self->files_read[i];
    for (int i = 0; i < scan->context->threads; i++)
        if (self->workers[i]) add_profile(&profile, self->workers[i]);
    return profile;
}
