/* A cursor's values, apart from its levels: the dictionary, the current page's decoder, and the
 * values gathered for one result, which may come from several pages. */
#ifndef PQ_READ_VALUES_H
#define PQ_READ_VALUES_H

#include "format/value_decoder.h"
#include "read/pages.h"

typedef struct {
    const pq_leaf *leaf;
    pq_vector dictionary;
    pq_buffer dictionary_page, dictionary_entries;

    /* The current page. Its decoder starts, and skips, only once a value is taken. */
    pq_buffer page;
    pq_bytes encoded;
    int32_t encoding;
    bool is_decoding;
    size_t to_skip;
    pq_hybrid_decoder page_codes;
    pq_value_decoder decoder;

    /* Strings and borrowed values point into their page, so such a page is kept until the next
     * result: these are pq_buffers, the first `kept_count` in use and the rest spare. */
    bool page_is_lent;
    pq_buffer kept_pages;
    size_t kept_count;

    /* Codes for as long as every page has them, and values from then on. */
    pq_buffer codes, values;
    pq_bytes borrowed; /* In place of `values`, while all are one array in a page. */
    size_t count;
    bool is_flat;
} pq_value_reader;

pq_value_reader pq_value_reader_of(pq_context *context);
void pq_value_reader_free(pq_value_reader *reader);

/* Forgets the last chunk's dictionary. */
void pq_value_reader_open(pq_value_reader *reader, const pq_leaf *leaf);

/* `pages` is at the dictionary page. `arena` must last as long as the chunk. */
pq_status pq_value_reader_load_dictionary(pq_value_reader *reader, pq_page_reader *pages,
                                          pq_arena *arena, pq_error *err);

/* Loads the data page that `pages` is at. The caller then takes the levels off `encoded`. */
pq_status pq_value_reader_load_page(pq_value_reader *reader, pq_page_reader *pages, pq_error *err);

/* Starts a new result, which ends the life of the last. */
void pq_value_reader_begin(pq_value_reader *reader);

/* Adds the chosen ones of the page's next `span` values to the result. */
pq_status pq_value_reader_take(pq_value_reader *reader, size_t span, pq_selection picks,
                               pq_arena *arena, pq_error *err);

/* The `count` values taken, which may be none. */
pq_status pq_value_reader_result(pq_value_reader *reader, pq_vector *vector, pq_error *err);

#endif
