/* An open Parquet file: its footer, and its column chunks' metadata on demand.
 *
 * A file does not change once it is open, so any number of threads may read it. */
#ifndef PQ_FORMAT_FILE_H
#define PQ_FORMAT_FILE_H

#include "base/source.h"
#include "format/schema.h"

typedef struct pq_file pq_file;

struct pq_file {
    pq_context *context;
    pq_source *source;
    const char *name;
    /* Each row group has a chunk for each leaf. num_rows is the row groups' sum. */
    pq_file_metadata metadata;
    int64_t claimed_rows; /* The footer's own total. */
    pq_schema schema;
    uint64_t footer_offset; /* Pages, indexes and filters all lie before this. */
    pq_buffer footer;
    unsigned quirks; /* Of its writer; see format/quirks.h. */
    pq_arena arena;
};

/* Reads the last eight bytes and the footer. An encrypted file is PQ_UNSUPPORTED. Messages name
 * the file. Retains the source. */
pq_status pq_file_open(pq_source *source, pq_file **file, pq_error *err);
pq_status pq_file_open_path(pq_context *context, const char *path, pq_file **file, pq_error *err);
/* For the footer alone. A write that replaces the file's directory then does not count it as
 * input, and so keeps it if it came late. */
pq_status pq_file_peek_path(pq_context *context, const char *path, pq_file **file, pq_error *err);
void pq_file_close(pq_file *file); /* NULL is fine. */

/* Just the footer's bytes, even if they are damaged. Messages do not name the file. */
pq_status pq_footer_read(pq_source *source, pq_buffer *footer, pq_error *err);

/* Whether a range that the metadata gives lies between the opening magic and the footer. */
bool pq_file_holds(const pq_file *file, int64_t offset, int64_t size);

/* One leaf in one row group. */
typedef struct {
    const pq_file *file;
    const pq_leaf *leaf;
    size_t row_group;
    uint64_t rows;
    /* Its pages lie in these bytes, which lie in the file. The first may be a dictionary, whatever
     * the metadata says. For some old writers the range runs past the last page, so stop once
     * meta_data.num_values have been read. */
    uint64_t offset, size;
    pq_column_chunk column; /* meta_data is present, has the leaf's type, and no negative count. */
} pq_chunk;

/* Decodes a chunk's metadata, with its lists in `arena`. An encrypted chunk, or one in another
 * file, is PQ_UNSUPPORTED. Messages name the place. */
pq_status pq_file_chunk(const pq_file *file, size_t row_group, size_t leaf, pq_arena *arena,
                        pq_chunk *chunk, pq_error *err);

/* Puts "file: row group 3, column 'x': " before the message if `status` is a failure, and returns
 * `status`. */
pq_status pq_chunk_blame(const pq_chunk *chunk, pq_status status, pq_error *err);

/* 1 << pq_encoding for each that the metadata lists. The top bit stands for any larger number. */
uint32_t pq_chunk_encodings(const pq_chunk *chunk);

/* The data pages that the metadata counts, or 0 if it does not. */
int64_t pq_chunk_page_count(const pq_chunk *chunk);

/* Whether the metadata proves that every value in the chunk is in its dictionary. */
bool pq_chunk_is_all_dictionary(const pq_chunk *chunk);

#endif
