/* Cuts a scan into tasks. Small row groups and files share one. Large row groups are split, if that
 * is needed to keep the threads busy; failing that, their columns are shared out. All of the sizes
 * here are rules of thumb. */
#include "dataset/scan_state.h"

/* Work is counted in rows. Where they are large, it is counted in this many bytes instead. */
enum { ROW_BYTES = 128, LEAST_TASK_WORK = 32 << 10, OPENING_WORK = 1000 };

/* Each part of a row group reads the dictionaries again, and a page that it shares with the next.
 */
enum { USUAL_PART_ROWS = 256 << 10, LEAST_PART_BYTES = LEAST_TASK_WORK * ROW_BYTES };

/* Lanes are worth their threads where a batch starts by loading this much. */
enum { LEAST_LANE_BYTES = 512 << 10 };

static uint64_t work_in(const pq_scan *scan, size_t file)
{
    const pq_dataset *dataset = scan->dataset;
    size_t slots, columns = PQ_MAX(dataset->schema.field_count, 1);
    pq_scan_slots(scan, &slots);
    uint64_t bytes = dataset->listing.files[file].size / columns * PQ_MIN(slots, columns);
    return PQ_MAX(scan->files[file].rows, bytes / ROW_BYTES);
}

static bool has_few_groups(const pq_scan *scan)
{
    uint64_t threads = (uint64_t)scan->stream.context->threads;
    return threads > 1 && scan->group_count < 2 * threads;
}

pq_scan_task pq_scan_first_task(const pq_scan *scan, size_t file)
{
    size_t file_count = scan->dataset->listing.file_count;
    while (file < file_count && !scan->files[file].groups) file++;
    if (file == file_count) return (pq_scan_task){.file = file};
    const pq_scan_file *about = &scan->files[file];
    uint64_t groups = about->groups, work = PQ_MAX(work_in(scan, file) / groups, 1);
    uint64_t threads = (uint64_t)scan->stream.context->threads;
    uint64_t together = PQ_MAX(LEAST_TASK_WORK / work, 1), parts = 1;
    /* A task's round trips serve all of its row groups, and filters leave few of those. */
    if (about->is_remote && scan->tests.size) together = (groups + threads - 1) / threads;
    if (!about->is_remote && work > LEAST_TASK_WORK && has_few_groups(scan))
        parts = PQ_MAX(PQ_MIN(about->rows / groups / scan->part_rows, scan->most_parts), 1);
    return (pq_scan_task){.file = file, .end_group = PQ_MIN(together, groups), .parts = parts};
}

static pq_scan_task task_after(const pq_scan *scan, pq_scan_task task)
{
    size_t groups = scan->files[task.file].groups;
    if (++task.part < task.parts) return task;
    if (task.end_group == groups) return pq_scan_first_task(scan, task.file + 1);
    return (pq_scan_task){task.file, task.end_group,
                          PQ_MIN(2 * task.end_group - task.group, groups), 0, task.parts};
}

/* Remote files are never taken together, so that their round trips overlap. */
static uint64_t claim_work(const pq_scan *scan, size_t file)
{
    return scan->files[file].is_remote ? LEAST_TASK_WORK : work_in(scan, file) + OPENING_WORK;
}

size_t pq_scan_pass_claim(const pq_scan *scan, pq_scan_task *task)
{
    uint64_t work = claim_work(scan, task->file);
    for (size_t later = 0;; later++) {
        *task = task_after(scan, *task);
        if (task->file == scan->dataset->listing.file_count) return later;
        if ((work += claim_work(scan, task->file)) > LEAST_TASK_WORK) return later;
    }
}

/* The chunks that the scan reads of the first row group, which speaks for all. */
typedef struct {
    double bytes;    /* Decompressed. */
    double repeated; /* What one more part would read again. */
    bool is_walked;  /* Whether a part must decode the rows before it to find its own. */
    double held;     /* By a worker at once: the pages of a batch. */
} chunk_sizes;

static void add_chunk(pq_scan *scan, size_t leaf, chunk_sizes *sizes)
{
    pq_chunk chunk;
    pq_error ignored; /* A chunk that cannot be read fails when a worker comes to it. */
    if (pq_file_chunk(scan->dataset->first, 0, leaf, &scan->arena, &chunk, &ignored) != PQ_OK)
        return;
    const pq_column_metadata *about = &chunk.column.meta_data;
    double bytes = (double)about->total_uncompressed_size;
    double dictionary_share =
        ((double)about->data_page_offset - (double)chunk.offset) / (double)PQ_MAX(chunk.size, 1);
    int64_t pages = pq_chunk_page_count(&chunk);
    sizes->bytes += bytes;
    sizes->is_walked |= chunk.leaf->max_repetition && !chunk.column.has_offset_index_offset;
    sizes->repeated += bytes * PQ_MAX(dictionary_share, 0) + bytes / (double)PQ_MAX(pages, 1);
    /* A writer that does not count or index its pages, such as DuckDB, may make one of a chunk. */
    if (!pages && !chunk.column.has_offset_index_offset)
        sizes->held += (double)chunk.size + bytes;
    else
        sizes->held += bytes * PQ_BATCH_ROWS / (double)PQ_MAX(chunk.rows, PQ_BATCH_ROWS);
}

static chunk_sizes measure_chunks(pq_scan *scan)
{
    const pq_node *root = &scan->dataset->first->schema.root;
    size_t count;
    const pq_scan_slot *slots = pq_scan_slots(scan, &count);
    pq_arena_mark mark = pq_arena_save(&scan->arena);
    chunk_sizes sizes = {0};
    for (const pq_scan_slot *slot = slots; slot < slots + count; slot++) {
        if (slot->column.depth || slot->column.index >= root->field->type->field_count) continue;
        const pq_node *node = &root->children[slot->column.index];
        for (size_t i = 0; i < node->leaf_count; i++) add_chunk(scan, node->first_leaf + i, &sizes);
    }
    pq_arena_restore(&scan->arena, mark);
    return sizes;
}

/* Large rows, such as long texts, make a part worth while with fewer of them. Like large pages,
 * they leave room for fewer workers. */
static void weigh_rows(pq_scan *scan, chunk_sizes *measured)
{
    pq_context *context = scan->stream.context;
    const pq_file *file = scan->dataset->first;
    if (!file || !file->metadata.row_groups.count) return;
    bool may_split = has_few_groups(scan) && work_in(scan, 0) > LEAST_TASK_WORK;
    bool may_crowd = scan->dataset->members[0].listed_size >= context->memory_limit / 1024;
    if (!may_split && !may_crowd) return;
    chunk_sizes sizes = *measured = measure_chunks(scan);
    double parts = sizes.bytes / PQ_MAX(2 * sizes.repeated, LEAST_PART_BYTES);
    double rows = (double)file->metadata.row_groups.items[0].num_rows / PQ_MAX(parts, 1);
    if (parts >= 2) scan->part_rows = (uint64_t)PQ_MIN(PQ_MAX(rows, 1), USUAL_PART_ROWS);
    scan->page_bytes = (uint64_t)PQ_MIN(sizes.held, (double)context->memory_limit / 2);
    context->bytes_per_worker += scan->page_bytes;
}

void pq_scan_plan_tasks(pq_scan *scan)
{
    scan->part_rows = USUAL_PART_ROWS;
    chunk_sizes sizes = {0};
    weigh_rows(scan, &sizes);
    size_t threads = (size_t)scan->stream.context->threads;
    scan->most_parts = sizes.is_walked ? threads / PQ_MAX(scan->group_count, 1) : 4 * threads;
    scan->next_task = pq_scan_first_task(scan, 0);
    scan->stream.task_limit = 0;
    for (pq_scan_task task = scan->next_task; task.file < scan->dataset->listing.file_count;
         scan->stream.task_limit++)
        pq_scan_pass_claim(scan, &task);
    size_t threads_a_task = threads / PQ_MAX(scan->stream.task_limit, 1);
    size_t lanes = (size_t)PQ_MIN(sizes.held / LEAST_LANE_BYTES, (double)threads_a_task);
    scan->lane_count = PQ_MAX(PQ_MIN(lanes, scan->schema.field_count), 1);
}
