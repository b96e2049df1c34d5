#include "base/tasks.h"

#include <pthread.h>
#include <sched.h>
#include <string.h>

#include "base/memory.h"

#define IDLE SIZE_MAX

enum { MOST_BYTES_LEFT = 1 << 20 }; /* For others to deliver, by all tasks together. */

typedef struct parcel {
    struct parcel *next;
    size_t task, size;
    pq_delivery *deliver;
    void *self;
    uint8_t bytes[];
} parcel;

typedef struct {
    pq_crew *crew;
    pthread_t thread;
    size_t running; /* The task it holds, or IDLE. */
} crew_member;

struct pq_crew {
    pq_context *context;
    pq_claim_function *claim;
    pq_task_function *run;
    void *self;

    /* Held while claiming, which may be slow, so it is apart from the lock that ending tasks take.
     */
    pthread_mutex_t claiming;
    size_t next_task;
    bool exhausted;
    int started, capacity;
    cpu_set_t cpus; /* The caller's, once a thread has been added. */

    pthread_mutex_t lock;
    pthread_cond_t task_ended;
    _Atomic size_t wanted; /* Tasks from this number on are dropped. */
    size_t failed_task;
    pq_error failure;
    crew_member *members;
    parcel *parcels; /* In task order. */
    size_t parcel_bytes;
};

static void *work(void *argument);

static void drop_from(pq_crew *crew, size_t number)
{
    pthread_mutex_lock(&crew->lock);
    if (number < crew->wanted) crew->wanted = number;
    pthread_cond_broadcast(&crew->task_ended);
    pthread_mutex_unlock(&crew->lock);
}

static bool is_earliest(const pq_crew *crew, size_t number)
{
    for (int i = 0; i < crew->context->threads; i++)
        if (crew->members[i].running < number) return false;
    return true;
}

/* Ends the member's task. If that makes a parcel the earliest, the member takes it, and stands in
 * for its task. */
static parcel *end_task(crew_member *member)
{
    pq_crew *crew = member->crew;
    pthread_mutex_lock(&crew->lock);
    member->running = IDLE;
    parcel *due =
        crew->parcels && is_earliest(crew, crew->parcels->task + 1) ? crew->parcels : NULL;
    if (due) {
        crew->parcels = due->next;
        crew->parcel_bytes -= sizeof *due + due->size;
        member->running = due->task;
    }
    pthread_cond_broadcast(&crew->task_ended);
    pthread_mutex_unlock(&crew->lock);
    return due;
}

static void record_failure(const pq_task *task, const pq_error *err)
{
    pq_crew *crew = task->crew;
    pthread_mutex_lock(&crew->lock);
    if (task->number < crew->failed_task) {
        crew->failed_task = task->number;
        crew->failure = *err;
    }
    pthread_mutex_unlock(&crew->lock);
    drop_from(crew, task->number + 1);
}

static void *work_anywhere(void *argument)
{
    const pq_crew *crew = ((crew_member *)argument)->crew;
    (void)sched_setaffinity(0, sizeof crew->cpus, &crew->cpus);
    return work(argument);
}

/* The kernel may queue a new thread behind its busy creator for longer than a lookup takes, while
 * another CPU idles. So the thread starts elsewhere, and is then free to move. */
static bool start_elsewhere(crew_member *member)
{
    pq_crew *crew = member->crew;
    if (crew->started == 1) (void)sched_getaffinity(0, sizeof crew->cpus, &crew->cpus);
    cpu_set_t others = crew->cpus;
    CPU_CLR(sched_getcpu(), &others);
    pthread_attr_t attributes;
    if (!CPU_COUNT(&others) || pthread_attr_init(&attributes) != 0) return false;
    bool started = pthread_attr_setaffinity_np(&attributes, sizeof others, &others) == 0 &&
                   pthread_create(&member->thread, &attributes, work_anywhere, member) == 0;
    pthread_attr_destroy(&attributes);
    return started;
}

/* If the system refuses a thread, those that there are do the work. */
static void add_member(pq_crew *crew)
{
    crew_member *member = &crew->members[crew->started];
    if (start_elsewhere(member) || pthread_create(&member->thread, NULL, work, member) == 0)
        crew->started++;
    else
        crew->capacity = crew->started;
}

static bool claim_task(crew_member *member, pq_task *task, pq_error *err)
{
    pq_crew *crew = member->crew;
    pthread_mutex_lock(&crew->claiming);
    task->number = crew->next_task++;
    bool found = !crew->exhausted && task->number < crew->wanted;
    if (found && (pq_check_cancelled(crew->context, err) != PQ_OK ||
                  (crew->claim && crew->claim(crew->self, task, &found, err) != PQ_OK))) {
        record_failure(task, err);
        found = false;
    }
    if (found) {
        pthread_mutex_lock(&crew->lock);
        member->running = task->number;
        pthread_mutex_unlock(&crew->lock);
        if (crew->started < crew->capacity && crew->next_task < crew->wanted) add_member(crew);
    } else {
        crew->exhausted = true;
    }
    pthread_mutex_unlock(&crew->claiming);
    return found;
}

static void *work(void *argument)
{
    crew_member *member = argument;
    pq_crew *crew = member->crew;
    pq_task task = {.crew = crew, .worker = (int)(member - crew->members)};
    pq_error err;
    while (claim_task(member, &task, &err)) {
        if (crew->run(crew->self, &task, &err) != PQ_OK) record_failure(&task, &err);
        for (parcel *due; (due = end_task(member)); pq_free(due)) {
            task.number = due->task;
            if (pq_task_is_wanted(&task) &&
                due->deliver(due->self, due->bytes, due->size, &err) != PQ_OK)
                record_failure(&task, &err);
        }
    }
    return NULL;
}

/* Two thirds of the limit are left for what is done with the rows. */
static int affordable_workers(const pq_context *context)
{
    uint64_t most = context->memory_limit / 3 / PQ_MAX(atomic_load(&context->bytes_per_worker), 1U);
    return (int)PQ_MIN(PQ_MAX(most, 1U), (uint64_t)context->threads);
}

pq_status pq_parallel_claiming(pq_context *context, size_t limit, pq_claim_function *claim,
                               pq_task_function *run, void *self, pq_error *err)
{
    pq_crew crew = {
        .context = context,
        .claim = claim,
        .run = run,
        .self = self,
        .claiming = PTHREAD_MUTEX_INITIALIZER,
        .started = 1,
        .capacity = affordable_workers(context),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .task_ended = PTHREAD_COND_INITIALIZER,
        .wanted = limit,
        .failed_task = SIZE_MAX,
    };
    PQ_NEW(crew.members, context, (size_t)context->threads, err);
    for (int i = 0; i < context->threads; i++)
        crew.members[i] = (crew_member){.crew = &crew, .running = IDLE};

    /* Once a claim finds nothing, no thread is added, so `started` is final. */
    work(&crew.members[0]);
    for (int i = 1; i < crew.started; i++) pthread_join(crew.members[i].thread, NULL);
    pq_free(crew.members);

    if (crew.failed_task >= crew.wanted) return PQ_OK;
    *err = crew.failure;
    return err->code;
}

pq_status pq_parallel(pq_context *context, size_t count, pq_task_function *run, void *self,
                      pq_error *err)
{
    return pq_parallel_claiming(context, count, NULL, run, self, err);
}

bool pq_task_await_turn(const pq_task *task)
{
    pq_crew *crew = task->crew;
    pthread_mutex_lock(&crew->lock);
    while (pq_task_is_wanted(task) && !is_earliest(crew, task->number))
        pthread_cond_wait(&crew->task_ended, &crew->lock);
    pthread_mutex_unlock(&crew->lock);
    return pq_task_is_wanted(task);
}

bool pq_task_has_turn(const pq_task *task)
{
    pthread_mutex_lock(&task->crew->lock);
    bool has_turn = is_earliest(task->crew, task->number);
    pthread_mutex_unlock(&task->crew->lock);
    return has_turn;
}

static bool leave_parcel(pq_crew *crew, parcel *left)
{
    pthread_mutex_lock(&crew->lock);
    bool has_room = crew->parcel_bytes + sizeof *left + left->size <= MOST_BYTES_LEFT;
    if (has_room) {
        parcel **link = &crew->parcels;
        while (*link && (*link)->task < left->task) link = &(*link)->next;
        left->next = *link;
        *link = left;
        crew->parcel_bytes += sizeof *left + left->size;
    }
    pthread_mutex_unlock(&crew->lock);
    return has_room;
}

pq_status pq_task_hand_in(const pq_task *task, uint8_t *bytes, size_t size, pq_delivery *deliver,
                          void *self, pq_error *err)
{
    if (!size) return PQ_OK;
    if (size < MOST_BYTES_LEFT && !pq_task_has_turn(task)) {
        parcel *left = pq_alloc(task->crew->context, 1, sizeof *left + size, err);
        if (!left) return PQ_NO_MEMORY;
        *left = (parcel){.task = task->number, .size = size, .deliver = deliver, .self = self};
        memcpy(left->bytes, bytes, size);
        if (leave_parcel(task->crew, left)) return PQ_OK;
        pq_free(left);
    }
    return pq_task_await_turn(task) ? deliver(self, bytes, size, err) : PQ_OK;
}

void pq_task_drop_rest(const pq_task *task)
{
    drop_from(task->crew, task->number);
}

bool pq_task_is_wanted(const pq_task *task)
{
    return task->number < task->crew->wanted;
}
