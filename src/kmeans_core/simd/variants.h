/* The table of the kernels in variant_kernels.h. */
#pragma once

#include "simd/kernels.h"

/* The exponents that define fuzzy c-means and k-harmonic means. Let m be a row's smallest squared
   distance, r the ratio of m to its squared distance from a centre, and S the sum of
   r^ratio_exponent over the centres. The row's membership of that centre is r^ratio_exponent / S.
   Its soft weight in the centre's mean is r^(ratio_exponent + 1) * S^-sum_exponent * (m *
   distance_scale)^distance_exponent, where `distance_scale` keeps the last factor in range. */
typedef struct {
    double ratio_exponent, sum_exponent, distance_exponent, distance_scale;
} km_soft_exponents;

typedef struct km_variant_kernels {
    void (*soft_weights)(double *squared, int n_rows, int k, int64_t stride,
                         const km_soft_exponents *exponents, const double *weights, double *costs);
    void (*add_weighted_offsets)(const km_columns *tile, int count, const double *points,
                                 int n_points, const double *row_weights, int64_t stride,
                                 double *offset_sums);
    void (*add_swap_costs)(const double *distances, int n_rows, const double *weights,
                           const int32_t *nearest, const double *first, const double *second,
                           double *gains, double *losses);
    int32_t (*cheapest_with_prices)(const double *squared, int k, double weight,
                                    const double *prices, double *scratch);
    void (*update_move_costs)(const double *squared, int k, double weight, int label,
                              double *min_costs);
    double (*add_residual)(const void *row, const void *next_row, bool is_float64,
                           const double *mean, const double *axis, int64_t d, double weight,
                           double distance_scale, double *residual_sum, double *axis_sum);
    void (*relax_paths)(const double *costs, const double *prices, const double *settled_penalty,
                        int count, double offset, double length, int32_t node, double *tentative,
                        int32_t *predecessor);
} km_variant_kernels;
