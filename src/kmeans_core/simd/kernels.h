/* The table of hot kernels. One source, kernel_table.c, is compiled once for each SIMD level, and
   no vector type crosses this interface. Each area has a table of its own, whose header is included
   only by the code that uses it. A kernel is described where it is defined. */
#pragma once

#include "simd/batch.h"

typedef struct {
    const char *name;
    int lanes;
    bool has_int8;     /* whether the 8-bit screen exists */
    bool has_int8_dot; /* whether it is one instruction */

    /* These are in exact_kernels.h, but convert_packed is in pack_kernels.h. */
    km_value_range (*value_range)(const km_batch *rows, int64_t d, const double *origin);
    void (*pair_distances)(const km_batch *rows, const double *const *points, int64_t d,
                           double *squared);
    void (*column_distances)(const km_columns *columns, int count, const double *point,
                             double *squared);
    bool (*widen_rows)(const km_batch *rows, int64_t d, double *out);

    void (*convert_packed)(km_dtype dtype, const void *const *rows, int n_rows, int64_t d, void *to,
                           ptrdiff_t to_stride, bool to_float64);
    void (*scale_values)(const void *from, int64_t count, double scale, bool is_float64,
                         bool round_to_float, void *to);

    const struct km_metric_kernels *metric;
    const struct km_variant_kernels *variants;
    const struct km_sum_kernels *sums;
    const struct km_tree_kernels *tree;
    const struct km_small_kernels *small;
    const struct km_screen_kernels *screen;
    const struct km_approximate_kernels *approximate;
} km_kernels;

/* This is the level in use. */
extern const km_kernels *km_simd;

/* Returns the exact squared distance between two points, which must allow KM_OVERREAD. */
static inline double km_squared_distance(const double *a, const double *b, int64_t d) {
    km_batch batch;
    batch.count = 1;
    batch.is_float64 = true;
    batch.row[0] = batch.row[2] = a; /* the kernel looks two rows ahead */
    double squared;
    km_simd->pair_distances(&batch, &b, d, &squared);
    return squared;
}

/* Returns a level of this build, lowest first, or NULL past the last. */
const km_kernels *km_simd_level(int index, bool *runs_here);
