/* The hot kernels: one source (level.c), compiled once for each SIMD level. No vector type
   crosses this interface. Kernels may read KM_OVERREAD bytes past the end of a row. */
#pragma once

#include "simd/dtype.h"

enum {
    KM_TILE = 32,   /* rows that a kernel takes at once, one to a lane */
    KM_PANEL = 256, /* centres that a tile is scored against at once */
    KM_OVERREAD = 64,
    KM_PREFETCH_BYTES = 512,       /* of a listed row, that callers ask memory for in advance */
    KM_CACHED_ROW_EXTRA_WORDS = 3, /* words that a stowed row has besides its bytes */
    KM_MAX_BINS = 160,
};

/* Values up to this size leave room for their squares, summed over any number of features. */
#define KM_MAX_VALUE 1e145

/* Up to a tile of rows, each contiguous, of doubles (`is_float64`) or floats. The last one is
   repeated to fill `row`. */
typedef struct {
    const void *row[KM_TILE];
    int count;
    bool is_float64;
    ptrdiff_t ahead; /* bytes from a row to the one that its lane will take next, or 0 */
} km_batch;

/* Points stored by column: feature j of point i is element j * stride + i. With a `lap`, it is
   element j % 16 * stride + j / 16 * lap + i, the order in which distances read them. */
typedef struct {
    const void *values;
    int64_t stride, d;
    bool is_float64;
    int64_t lap;
    bool absolute; /* whether distances add the differences' sizes, not their squares */
} km_columns;

typedef struct {
    double max_abs;    /* greatest |x|; NaN if any x is not finite */
    double spread;     /* greatest |x - origin| */
    double lowest_bit; /* at most the least value of any set bit */
} km_value_range;

typedef struct {
    const char *name;
    int lanes;
    bool has_int8;     /* whether the 8-bit screen exists */
    bool has_int8_dot; /* whether it is one instruction */

    /* exact_kernels.h */
    km_value_range (*value_range)(const km_batch *rows, int64_t d, const double *origin);
    void (*pair_distances)(const km_batch *rows, const double *const *points, int64_t d,
                           double *squared);
    void (*column_distances)(const km_columns *columns, int count, const double *point,
                             double *squared);
    bool (*widen_rows)(const km_batch *rows, int64_t d, double *out);
    /* As km_convert, for rows of d values that lie side by side. `to_stride` is in bytes. */
    void (*convert_packed)(km_dtype dtype, const void *const *rows, int n_rows, int64_t d, void *to,
                           ptrdiff_t to_stride, bool to_float64);
    void (*scale_run)(const void *from, int64_t count, double scale, bool is_float64,
                      bool round_to_float, void *to);

    const struct km_metric_kernels *metric;
    const struct km_variant_kernels *variants;
    const struct km_sum_kernels *sums;
    const struct km_tree_kernels *tree;
    const struct km_screen_kernels *screen;
} km_kernels;

/* The level in use. */
extern const km_kernels *km_simd;

/* The exact squared distance between two points, which must allow KM_OVERREAD. */
static inline double km_squared_distance(const double *a, const double *b, int64_t d) {
    km_batch batch;
    batch.count = 1, batch.is_float64 = true;
    batch.row[0] = batch.row[2] = a; /* the kernel looks two rows ahead */
    double squared;
    km_simd->pair_distances(&batch, &b, d, &squared);
    return squared;
}

/* The levels of this build, lowest first, or NULL past the last. */
const km_kernels *km_simd_level(int index, bool *runs_here);
