/* The kernels of this area, and their types. */
#pragma once

#include "simd/kernels.h"

/* With r the least squared distance of a row over that to a centre, and S the sum of r^sharpness,
   the centre's membership is r^sharpness / S, and the row pulls on it with a force of
   r^(sharpness + 1) * S^-crowding * (least squared distance * unit)^reach. */
typedef struct {
    double ratio_exponent, sum_exponent, distance_exponent, unit;
} km_soft_exponents;

typedef struct km_variant_kernels {
    /* variant_kernels.h */
    void (*soft_weights)(double *squared, int n_rows, int k, int64_t stride,
                         const km_soft_exponents *exponents, const double *weights, double *costs);
    void (*add_weighted_offsets)(const km_columns *tile, int count, const double *points,
                                 int n_points, const double *forces, int64_t stride, double *pulls);
    void (*add_swap_costs)(const double *distances, int n_rows, const double *weights,
                           const int32_t *nearest, const double *first, const double *second,
                           double *gains, double *losses);
    int32_t (*cheapest_with_prices)(const double *squared, int k, double weight,
                                    const double *prices, double *scratch);
    void (*update_move_costs)(const double *squared, int k, double weight, int own, double *least);
    double (*add_residual)(const void *row, const void *upcoming, bool is_float64,
                           const double *mean, const double *axis, int64_t d, double weight,
                           double unit, double *shift, double *turn);
    void (*relax_paths)(const double *costs, const double *prices, const double *blocked, int count,
                        double offset, double length, int32_t node, double *open, int32_t *before);

} km_variant_kernels;
