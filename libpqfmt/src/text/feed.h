/* A text file's bytes in order: decompressed, and in UTF-8 if the file is in another encoding. */
#ifndef PQ_TEXT_FEED_H
#define PQ_TEXT_FEED_H

#include "base/source.h"

typedef struct pq_feed pq_feed;

/* gzip and zstd are known by their first bytes. A NULL `encoding` is UTF-8. Close the feed even if
 * this fails. */
pq_status pq_feed_open(pq_source *source, const char *encoding, pq_feed **feed, pq_error *err);
/* NULL is fine. */
void pq_feed_close(pq_feed *feed);

/* Appends until the buffer has about `size` bytes, or the file has ended. After a failure the
 * buffer has the text that came before the fault. Messages do not name the file. */
pq_status pq_feed_fill(pq_feed *feed, pq_buffer *text, size_t size, bool *ended, pq_error *err);

/* How many of the source's bytes have been read. */
uint64_t pq_feed_offset(const pq_feed *feed);

/* Whether the text is the source's own bytes. Then a caller may read some itself, and skip them. */
bool pq_feed_is_plain(const pq_feed *feed);
void pq_feed_skip(pq_feed *feed, size_t size);

#endif
