/* Parallel work, as numbered tasks that workers claim in order.
 *
 * The caller is worker 0. Other threads start only when there is a task for them and end with the
 * call, so a small job starts none. If tasks fail, the lowest-numbered one's error is reported,
 * whatever the thread count. */
#ifndef PQ_BASE_TASKS_H
#define PQ_BASE_TASKS_H

#include <stdbool.h>

#include "base/context.h"

typedef struct pq_crew pq_crew;

typedef struct {
    pq_crew *crew;
    size_t number; /* From 0, in the order claimed. */
    int worker;    /* Below the context's thread count; indexes per-thread state. */
} pq_task;

typedef pq_status pq_task_function(void *self, const pq_task *task, pq_error *err);

/* Runs tasks 0 to `count` - 1. */
pq_status pq_parallel(pq_context *context, size_t count, pq_task_function *run, void *self,
                      pq_error *err);

/* For work of unknown length: `claim` is called by one worker at a time, before each task, and
 * clears `found` when none is left. `limit` bounds the number of tasks, or is SIZE_MAX. */
typedef pq_status pq_claim_function(void *self, const pq_task *task, bool *found, pq_error *err);
pq_status pq_parallel_claiming(pq_context *context, size_t limit, pq_claim_function *claim,
                               pq_task_function *run, void *self, pq_error *err);

/* Waits until every earlier task has ended, so that what follows happens in task order and
 * alone. False if the task is no longer wanted; it should then return PQ_OK. */
bool pq_task_await_turn(const pq_task *task);

/* Drops all later tasks, and their errors. Earlier ones still run to their end. */
void pq_task_drop_later(const pq_task *task);

/* The same, and this task is no longer wanted either: a stream stops feeding it. */
void pq_task_drop_rest(const pq_task *task);

/* False once an earlier task has failed, or this one was dropped. */
bool pq_task_is_wanted(const pq_task *task);

#endif
