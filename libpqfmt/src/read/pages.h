/* The pages of one column chunk, in order. Only headers are fetched until a page is asked for. */
#ifndef PQ_READ_PAGES_H
#define PQ_READ_PAGES_H

#include "format/codec.h"
#include "format/file.h"

/* What the readers of one thread share, so that many columns cost one set of buffers. Starts as
 * `{.stored = {.context = context}}`. */
typedef struct {
    pq_buffer stored; /* The current page, as it is in the file. */
    pq_codecs codecs;
    bool ignore_offset_index;
    uint64_t pages_read; /* Decompressed so far. */
} pq_read_workspace;

void pq_read_workspace_free(pq_read_workspace *workspace);

/* Nearly every page header fits in this many bytes. */
enum { PQ_HEADER_GUESS = 128 };

typedef struct {
    /* The current page. Its type's own header is present, and no size or count is negative. The
     * bytes of its statistics last only until the workspace is next used. */
    pq_page_header header;
    uint64_t offset; /* Of the header. */
    size_t header_size;

    const pq_chunk *chunk;
    pq_read_workspace *workspace;
    uint64_t next_offset;
    size_t next_size;     /* With its header; 0 if unknown. */
    uint64_t values_seen; /* In the data pages so far. */
    /* The last bytes fetched, which usually hold the next header. */
    uint8_t ahead[PQ_HEADER_GUESS];
    uint64_t ahead_offset;
    size_t ahead_size;
    size_t skew;     /* Where the current page starts in the workspace. */
    bool knows_size; /* Of the current page, so that nothing past it is fetched. */
} pq_page_reader;

/* Owns nothing, so needs no closing. The chunk must outlive it. Messages from the functions below
 * name the page; pq_chunk_blame adds the rest. */
pq_page_reader pq_page_reader_of(const pq_chunk *chunk, pq_read_workspace *workspace);

/* Puts the current page's place before the message if `status` is a failure, and returns it. */
pq_status pq_page_blame(const pq_page_reader *pages, pq_status status, pq_error *err);

/* Moves to the next page of any type. The chunk ends once its values have all been seen. */
pq_status pq_page_next(pq_page_reader *pages, bool *found, pq_error *err);

/* Makes the next page the one that an offset index places at `offset`. */
void pq_page_jump(pq_page_reader *pages, uint64_t offset, size_t size);

static inline bool pq_page_is_data(const pq_page_header *header)
{
    return header->type == PQ_PAGE_DATA || header->type == PQ_PAGE_DATA_V2;
}

/* For a data or dictionary page: its entries, NULLs included, and its values' encoding. */
size_t pq_page_entry_count(const pq_page_header *header);
int32_t pq_page_encoding(const pq_page_header *header);

/* Call either of these straight after pq_page_next. They verify the checksum, if there is one. */

/* The page's body as it is stored, valid until the workspace is next used. */
pq_status pq_page_fetch(pq_page_reader *pages, pq_bytes *stored, pq_error *err);

/* The body decompressed, with a V2 page's levels before its values. It lies in `into`. */
pq_status pq_page_load(pq_page_reader *pages, pq_buffer *into, pq_bytes *body, pq_error *err);

#endif
