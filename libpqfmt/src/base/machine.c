#include "base/machine.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/memory.h"

/* A file that is absent, or says "max", sets no limit. */
static uint64_t lower_to_limit_in(const char *path, uint64_t memory)
{
    FILE *file = fopen(path, "re");
    if (!file) return memory;
    char text[32];
    uint64_t limit = fgets(text, sizeof text, file) ? strtoull(text, NULL, 10) : 0;
    (void)fclose(file);
    return limit && limit < memory ? limit : memory;
}

/* Walks up to the mount itself, which is all that a container sees of its own group. */
static uint64_t lower_to_group(const char *root, const char *mount, char *group, const char *file,
                               uint64_t memory)
{
    for (char *end = strchr(group, 0); end; end = strrchr(group, '/')) {
        *end = 0;
        char path[PATH_MAX];
        (void)snprintf(path, sizeof path, "%s%s%s/%s", root, mount, group, file);
        memory = lower_to_limit_in(path, memory);
    }
    return memory;
}

static uint64_t process_limit(int resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 ? limit.rlim_cur : UINT64_MAX;
}

uint64_t pq_machine_memory(const char *root)
{
    uint64_t memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    /* Address space goes to what is merely reserved too, such as malloc's heap for each thread. */
    uint64_t data = process_limit(RLIMIT_DATA), addresses = process_limit(RLIMIT_AS);
    memory = PQ_MIN(memory, PQ_MIN(data, addresses / 2));
    char line[PATH_MAX];
    (void)snprintf(line, sizeof line, "%s/proc/self/cgroup", root);
    FILE *groups = fopen(line, "re");
    if (!groups) return memory;
    /* Lines are "0::/group" in version 2, and "4:memory:/group" in version 1. */
    while (fgets(line, sizeof line, groups)) {
        line[strcspn(line, "\n")] = 0;
        char *old = strstr(line, ":memory:");
        if (strncmp(line, "0::", 3) == 0)
            memory = lower_to_group(root, "/sys/fs/cgroup", line + 3, "memory.max", memory);
        else if (old)
            memory = lower_to_group(root, "/sys/fs/cgroup/memory", old + strlen(":memory:"),
                                    "memory.limit_in_bytes", memory);
    }
    (void)fclose(groups);
    return memory;
}
