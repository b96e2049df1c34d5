/* What the machine allows this process. */
#ifndef PQ_BASE_MACHINE_H
#define PQ_BASE_MACHINE_H

#include <stdint.h>

/* The machine's memory, or the lowest limit of the process's cgroup and those above it. `root` is
 * the directory that holds proc and sys: "" for the real ones. */
uint64_t pq_machine_memory(const char *root);

#endif
