/* A view of the caller's data, without a copy. This is the only layer that knows its layouts. */
#pragma once

#include "base/pool.h"
#include "simd/batch.h"

/* From this many features, a tile of rows is far beyond a second-level cache, and one row is work
   enough for a task. */
enum { KM_WIDE_FEATURES = 1 << 15 };

/* Tells whether exact distances from n dense rows to k centres cost less than a screen, whose tiles
   would be mostly padding, and out of cache. */
static inline bool km_is_too_wide_to_screen(int64_t n, int64_t d, int64_t k) {
    return d >= KM_WIDE_FEATURES && (k <= 4 || n * k <= KM_TILE * KM_TILE);
}

typedef struct {
    int64_t n, d;
    const char *values;
    km_dtype dtype;
    bool is_float64;       /* whether rows are read as doubles */
    const double *weights; /* NULL for all ones */

    /* A view of the stored rows */
    const int64_t *row_indices; /* the stored row behind each row; NULL for all, in order */
    const double *scales;       /* what each stored row is multiplied by; may be NULL */

    /* Dense */
    ptrdiff_t row_stride, column_stride;
    int64_t in_place_begin, in_place_end; /* the stored rows that kernels can read in place */
    bool has_in_place_columns;            /* whether they can read columns in place instead */

    /* CSR */
    const void *starts, *columns;
    bool has_int64_indices;
    int64_t max_row_entries, n_entries; /* of the longest row, and of all rows */
} km_rows;

km_rows km_dense_rows(const void *values, km_dtype dtype, int64_t n, int64_t d,
                      ptrdiff_t row_stride, ptrdiff_t column_stride);

typedef enum { KM_CSR_VALID, KM_CSR_UNSORTED, KM_CSR_CORRUPT } km_csr_state;

/* Checks every index. Only valid rows, with ascending columns, may be used. */
km_csr_state km_sparse_rows(km_rows *rows, const void *values, km_dtype dtype, int64_t n, int64_t d,
                            const void *starts, const void *columns, bool has_int64_indices,
                            int64_t n_entries);

/* Returns the size of a value as kernels read it. */
static inline int km_value_bytes(const km_rows *rows) { return rows->is_float64 ? 8 : 4; }

static inline bool km_is_sparse(const km_rows *rows) { return rows->starts != NULL; }

/* Narrows a view to some of the stored rows, in any order. Returns false if one is not among
   `n_stored`. */
bool km_select_rows(km_rows *rows, int64_t n_stored, const int64_t *row_indices, int64_t count);

/* Returns a view of `count` consecutive features of dense rows. */
static inline km_rows km_feature_range(const km_rows *rows, int64_t first, int64_t count) {
    km_rows range = *rows;
    range.values += first * rows->column_stride;
    range.d = count;
    return range;
}

/* Scaled rows are rounded to floats if they are stored as float32 or float16. */
void km_scale_rows(km_rows *rows, const double *scales);

static inline bool km_is_indexed_or_scaled(const km_rows *rows) {
    return rows->row_indices || rows->scales;
}

static inline int64_t km_stored_row(const km_rows *rows, int64_t row) {
    return rows->row_indices ? rows->row_indices[row] : row;
}

static inline double km_weight(const km_rows *rows, int64_t row) {
    return rows->weights ? rows->weights[row] : 1;
}

/* Returns the rows from `first` on, for rows that have direct columns. */
static inline km_columns km_columns_from(const km_rows *rows, int64_t first) {
    return (km_columns){.values = rows->values + first * rows->row_stride,
                        .stride = rows->column_stride >> (rows->is_float64 ? 3 : 2),
                        .d = rows->d,
                        .is_float64 = rows->is_float64};
}

int64_t km_stored_values(const km_rows *rows);

/* Returns the values that a pass reads in a typical row, for estimates of work. */
double km_values_per_row(const km_rows *rows);

/* Writes `count` values of a dense column, as doubles or floats according to `is_float64`. */
void km_copy_column(const km_rows *rows, int64_t column, int64_t first, int count, void *out);

/* Writes the given columns of a dense row that has no scale. */
void km_copy_entries(const km_rows *rows, int64_t row, const int32_t *columns, int count,
                     double *out);
