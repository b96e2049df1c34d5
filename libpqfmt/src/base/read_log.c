#include "base/read_log.h"

#include <stdlib.h>

pq_file_version pq_file_version_of(const struct stat *about)
{
    uint64_t modified =
        (uint64_t)about->st_mtim.tv_sec * 1000000000U + (uint64_t)about->st_mtim.tv_nsec;
    return (pq_file_version){about->st_dev, about->st_ino, (uint64_t)about->st_size, modified};
}

int pq_file_version_compare(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(pq_file_version));
}

void pq_read_log_watch(pq_read_log *log)
{
    pthread_mutex_lock(&log->lock);
    log->watchers++;
    pthread_mutex_unlock(&log->lock);
}

void pq_read_log_unwatch(pq_read_log *log)
{
    pthread_mutex_lock(&log->lock);
    if (--log->watchers == 0) {
        pq_buffer_free(&log->versions);
        log->sorted_size = 0;
    }
    pthread_mutex_unlock(&log->lock);
}

pq_status pq_read_log_add(pq_read_log *log, const struct stat *about, pq_error *err)
{
    pq_file_version version = pq_file_version_of(about);
    pthread_mutex_lock(&log->lock);
    pq_status status =
        log->watchers ? pq_buffer_append(&log->versions, &version, sizeof version, err) : PQ_OK;
    pthread_mutex_unlock(&log->lock);
    return status;
}

bool pq_read_log_has(pq_read_log *log, const pq_file_version *version)
{
    pthread_mutex_lock(&log->lock);
    size_t count = log->versions.size / sizeof *version;
    if (log->sorted_size != log->versions.size)
        qsort(log->versions.data, count, sizeof *version, pq_file_version_compare);
    log->sorted_size = log->versions.size;
    bool found = count && bsearch(version, log->versions.data, count, sizeof *version,
                                  pq_file_version_compare);
    pthread_mutex_unlock(&log->lock);
    return found;
}
