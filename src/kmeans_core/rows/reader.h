/* Hands rows to the kernels: in place where possible, and otherwise converted a few at a time. */
#pragma once

#include "rows/rows.h"

/* One thread's buffer for rows that cannot be read in place. */
typedef struct {
    _Alignas(64) const km_rows *rows;
    char *staging;
    int32_t *columns; /* of a sparse row */

    /* For rows stored by column, row window + i is staged at slots[i] - 1, unless slots[i] is 0. */
    int64_t window, window_rows;
    int32_t *slots, *staged_rows;
    int capacity;
} km_reader;

km_reader km_reader_for(const km_rows *rows, km_pool *pool);
km_reader *km_readers_for(const km_rows *rows, int threads, km_pool *pool);

/* This holds 0, 1, ..., KM_TILE - 1. km_fetch takes it for consecutive rows of any number. */
extern const int32_t km_consecutive[KM_TILE];

/* Fetches the first tile of the dense rows first + ids[0..n_listed). They stay valid until the
   reader's next call. */
void km_fetch(km_reader *reader, int64_t first, const int32_t *ids, int64_t n_listed,
              km_batch *batch);

/* Prefetches the start of each row, where the hardware could not predict it. */
void km_prefetch_batch(const km_batch *batch, int64_t d);

/* Prefetches a dense row that will be fetched soon. */
static inline void km_prefetch_row(const km_rows *rows, int64_t row) {
    row = km_stored_row(rows, row);
    if (row < rows->in_place_begin || row >= rows->in_place_end) return;
    const char *start = rows->values + row * rows->row_stride;
    int64_t bytes = km_min(rows->d * rows->column_stride, KM_PREFETCH_BYTES);
    for (int64_t at = 0; at < bytes; at += 64) km_prefetch_l2(start + at);
    km_prefetch_l2(start + bytes - 1);
}

void km_prefetch_sparse_row(const km_rows *rows, int64_t row);

/* Returns the address of an entry of a dense row, for prefetching. */
static inline const char *km_address_of(const km_rows *rows, int64_t row, int64_t column) {
    return rows->values + km_stored_row(rows, row) * rows->row_stride +
           column * rows->column_stride;
}

typedef struct {
    int64_t count;
    const int32_t *column;
    const double *value;
} km_sparse_row;

km_sparse_row km_fetch_sparse(km_reader *reader, int64_t row);

/* Writes any row out as d doubles. */
void km_copy_row(km_reader *reader, int64_t row, double *out);
