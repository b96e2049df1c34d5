/* Which local files a context has opened as input. A writer that replaces a directory asks, to tell
 * a late file whose rows it has taken in from one that it must keep. */
#ifndef PQ_BASE_READ_LOG_H
#define PQ_BASE_READ_LOG_H

#include <pthread.h>
#include <sys/stat.h>

#include "base/buffer.h"

/* A file's contents, under any name. */
typedef struct {
    uint64_t device, inode, size, modified;
} pq_file_version;

pq_file_version pq_file_version_of(const struct stat *about);

/* An order for qsort and bsearch. */
int pq_file_version_compare(const void *a, const void *b);

typedef struct {
    pthread_mutex_t lock;
    size_t watchers; /* Nothing is logged without one. */
    pq_buffer versions;
    size_t sorted_size;
} pq_read_log;

void pq_read_log_watch(pq_read_log *log);
void pq_read_log_unwatch(pq_read_log *log);
pq_status pq_read_log_add(pq_read_log *log, const struct stat *about, pq_error *err);
bool pq_read_log_has(pq_read_log *log, const pq_file_version *version);

#endif
