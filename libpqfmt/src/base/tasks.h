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

/* Whether pq_task_await_turn would return at once. */
bool pq_task_has_turn(const pq_task *task);

/* A task's last act: has `deliver` called with the bytes in task order and alone, unless the task
 * is dropped. A few bytes are copied and left for whoever ends the tasks before this one, so that
 * one slow task does not hold up the rest. `deliver` may change the bytes. */
typedef pq_status pq_delivery(void *self, uint8_t *bytes, size_t size, pq_error *err);
pq_status pq_task_hand_in(const pq_task *task, uint8_t *bytes, size_t size, pq_delivery *deliver,
                          void *self, pq_error *err);

/* Drops this task and all later ones, and their errors: a stream stops feeding them. Earlier ones
 * still run to their end. */
void pq_task_drop_rest(const pq_task *task);

/* False once an earlier task has failed, or this one was dropped. */
bool pq_task_is_wanted(const pq_task *task);

#endif
