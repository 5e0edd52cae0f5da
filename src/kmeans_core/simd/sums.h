/* The kernels behind exact/cluster_sums.h, which add rows to binned sums without rounding and
   divide those sums into means. They give the same bits at every SIMD level. sum_kernels.h defines
   them. */
#pragma once

#include "simd/kernels.h"

/* This many bins cover the exponents of any weighted values. */
enum { KM_MAX_BINS = 160 };

/* Bins split a double into pieces whose sums are exact. Adding and then subtracting rounder[b]
   rounds a value to the unit of bin b. */
typedef struct {
    int count;
    double rounder[KM_MAX_BINS];
} km_bins;

typedef struct km_sum_kernels {

    void (*accumulate)(const km_batch *rows, int64_t d, const double *factors, bool weighted,
                       const km_bins *bins, int64_t stride, double *const *sums);
    void (*sum_column)(const void *column, bool is_float64, int64_t count, const double *weights,
                       double scale, const km_bins *bins, int64_t stride, double *sums);
    void (*mean)(const double *sums, int n_bins, int64_t stride, int64_t d, const double weight[2],
                 bool round_to_float, double *mean);
    int64_t (*extended_norm)(const double *point, int64_t d, bool absolute, double norm[2]);

} km_sum_kernels;
