/* What the machine allows this process. */
#ifndef PQ_BASE_MACHINE_H
#define PQ_BASE_MACHINE_H

#include <stdint.h>

/* The least of the machine's memory, the limits of the process's cgroup and those above it,
 * `ulimit -d`, and half of `ulimit -v`. `root` is the directory that holds proc and sys: "" for the
 * real ones. */
uint64_t pq_machine_memory(const char *root);

#endif
