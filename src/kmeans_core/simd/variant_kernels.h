/* The inner loops of the variants of k-means. Each lane adds its rows in order, so the results do
   not depend on the vector width. */
#pragma once

#include "simd/metric_kernels.h"
#include "simd/variants.h"

/* Replaces `squared`, [n_rows][stride], by the soft weights (see km_soft_exponents) times the rows'
   `weights`, and sets `costs`, [n_rows], to each row's term of the objective. If `weights` is NULL,
   it replaces them by the memberships. `stride` must be a multiple of PARTIALS, and the padding is
   set to zero. */
static void soft_weights(double *squared, int n_rows, int k, int64_t stride,
                         const km_soft_exponents *exponents, const double *weights, double *costs) {
    double minimum[KM_TILE] = {0}, total[KM_TILE], factor[KM_TILE];
    for (int r = 0; r < KM_TILE; r++) total[r] = 1;
    for (int r = 0; r < n_rows; r++) {
        for (int64_t j = k; j < stride; j++) squared[r * stride + j] = INFINITY;
    }
    for (int r = 0; r < n_rows; r++) minimum[r] = min_value(squared + r * stride, k);
    for (int r = 0; r < n_rows; r++) {
        vdouble partial[PARTIAL_VECTORS] = {{0}}, nearest = doubles(minimum[r]);
        for (double *at = squared + r * stride; at < squared + (r + 1) * stride; at += PARTIALS) {
            UNROLL for (int v = 0; v < PARTIAL_VECTORS; v++) {
                /* The minimum also turns 0 / 0 into 1. */
                vdouble ratio = min_doubles(nearest / load_vdouble(at + v * DOUBLES), doubles(1));
                vdouble membership = power_of(ratio, exponents->ratio_exponent);
                partial[v] += membership;
                store_vdouble(at + v * DOUBLES, weights ? membership * ratio : membership);
            }
        }
        total[r] = sum_partials(partial);
    }
    for (int r = 0; r < n_rows; r += DOUBLES) {
        vdouble sum = load_vdouble(total + r), nearest = load_vdouble(minimum + r), scale = 1 / sum;
        if (weights) {
            scale = load_vdouble(weights + r) * power_of(sum, -exponents->sum_exponent) *
                    power_of(nearest * exponents->distance_scale, exponents->distance_exponent);
            store_vdouble(costs + r, scale * sum * nearest);
        }
        store_vdouble(factor + r, scale);
    }
    for (int r = 0; r < n_rows; r++) {
        for (double *at = squared + r * stride; at < squared + (r + 1) * stride; at += DOUBLES)
            store_vdouble(at, load_vdouble(at) * factor[r]);
    }
}

KM_INLINE void add_offsets_in_lanes(const km_columns *tile, int at, int64_t first, int n_features,
                                    const double *points, int n_points, const double *row_weights,
                                    int64_t stride, double *offset_sums) {
    vdouble center[8], sum[8];
    UNROLL for (int j = 0; j < n_features; j++) {
        center[j] = load_feature(tile, first + j, at);
        sum[j] = load_vdouble(offset_sums + (first + j) * stride + at);
    }
    for (int r = 0; r < n_points; r++) {
        vdouble force = load_vdouble(row_weights + r * stride + at);
        UNROLL for (int j = 0; j < n_features; j++) sum[j] +=
            force * (points[r * tile->d + first + j] - center[j]);
    }
    UNROLL for (int j = 0; j < n_features; j++)
        store_vdouble(offset_sums + (first + j) * stride + at, sum[j]);
}

/* Adds row_weights[r][c] * (points[r][j] - centre[c][j]) to offset_sums[j][c], for a tile of
   centres. Summing differences keeps the precision that sums of points far from the origin would
   lose. */
static void add_weighted_offsets(const km_columns *tile, int count, const double *points,
                                 int n_points, const double *row_weights, int64_t stride,
                                 double *offset_sums) {
    int64_t first = 0;
    UNROLL for (int n_features = CENTERS_AT_ONCE; n_features > 0; n_features /= 2) {
        for (; first + n_features <= tile->d; first += n_features) {
            for (int at = 0; at < count; at += DOUBLES)
                add_offsets_in_lanes(tile, at, first, n_features, points, n_points, row_weights,
                                     stride, offset_sums);
        }
    }
}

/* Accumulates FasterPAM's swap costs (Schubert and Rousseeuw, 2021) from `distances`,
   [n_rows][KM_TILE], to a tile of candidates. `gains`, [KM_TILE], is the decrease in cost if a
   candidate is added, and `losses`, [k][KM_TILE], is the increase if a medoid is then removed. */
static void add_swap_costs(const double *distances, int n_rows, const double *weights,
                           const int32_t *nearest, const double *first, const double *second,
                           double *gains, double *losses) {
    enum { VECTORS = KM_TILE / DOUBLES };
    vdouble gain[VECTORS];
    UNROLL for (int v = 0; v < VECTORS; v++) gain[v] = load_vdouble(gains + v * DOUBLES);
    for (int r = 0; r < n_rows; r++) {
        double *loss = losses + (int64_t)nearest[r] * KM_TILE;
        vdouble weight = doubles(weights ? weights[r] : 1), current = doubles(first[r]);
        vdouble max_loss = doubles(second[r] - first[r]), zero = {0};
        UNROLL for (int v = 0; v < VECTORS; v++) {
            vdouble change = load_vdouble(distances + r * KM_TILE + v * DOUBLES) - current;
            gain[v] -= weight * min_doubles(change, zero);
            vdouble increase = weight * min_doubles(max_doubles(change, zero), max_loss);
            store_vdouble(loss + v * DOUBLES, load_vdouble(loss + v * DOUBLES) + increase);
        }
    }
    UNROLL for (int v = 0; v < VECTORS; v++) store_vdouble(gains + v * DOUBLES, gain[v]);
}

static int32_t cheapest_with_prices(const double *restrict squared, int k, double weight,
                                    const double *restrict prices, double *restrict scratch) {
    for (int j = 0; j < k; j++) scratch[j] = weight * squared[j] + prices[j];
    return argmin(scratch, k);
}

/* Lowers each of `min_costs`, [k], to the cost of moving this row from `label` to that cluster. */
static void update_move_costs(const double *restrict squared, int k, double weight, int label,
                              double *restrict min_costs) {
    for (int j = 0; j < k; j++) {
        double extra_cost = weight * (squared[j] - squared[label]);
        min_costs[j] = extra_cost < min_costs[j] ? extra_cost : min_costs[j];
    }
}

/* Relaxes the edges from `node`, whose shortest path has this `length`, in Dijkstra's algorithm.
   Reduced costs are clamped at 0, because rounding could make them negative. */
static void relax_paths(const double *restrict costs, const double *restrict prices,
                        const double *restrict settled_penalty, int count, double offset,
                        double length, int32_t node, double *restrict tentative,
                        int32_t *restrict predecessor) {
    for (int j = 0; j < count; j++) {
        double path_length = costs[j] + prices[j] + offset;
        path_length = (path_length > length ? path_length : length) + settled_penalty[j];
        predecessor[j] = path_length < tentative[j] ? node : predecessor[j];
        tentative[j] = path_length < tentative[j] ? path_length : tentative[j];
    }
}

KM_INLINE double add_residual_as(const void *row, const char *next_row, const double *mean,
                                 const double *axis, int64_t d, double weight,
                                 double distance_scale, double *residual_sum, double *axis_sum,
                                 bool is_float64) {
    vdouble squares[PARTIAL_VECTORS] = {{0}}, projection[PARTIAL_VECTORS] = {{0}};
    for (int64_t first = 0; first < d; first += PARTIALS) {
        UNROLL for (int v = 0; v < PARTIAL_VECTORS; v++) {
            int64_t at = first + v * DOUBLES;
            if (at >= d) break;
            if (v * DOUBLES * (is_float64 ? 8 : 4) % 64 == 0)
                km_prefetch_l2(next_row + at * (is_float64 ? 8 : 4));
            vlong lanes = first_lanes(km_min(d - at, DOUBLES));
            vdouble residual =
                keep_lanes(lanes, load_as_doubles(row, at, is_float64) - load_vdouble(mean + at));
            squares[v] += residual * residual;
            if (axis) projection[v] += residual * keep_lanes(lanes, load_vdouble(axis + at));
            store_vdouble(residual_sum + at, load_vdouble(residual_sum + at) + weight * residual);
        }
    }
    double factor = axis ? sum_partials(projection) * distance_scale * distance_scale * weight : 0;
    for (int64_t at = 0; axis && at < d; at += DOUBLES) {
        vdouble residual = load_as_doubles(row, at, is_float64) - load_vdouble(mean + at);
        residual = keep_lanes(first_lanes(km_min(d - at, DOUBLES)), residual);
        store_vdouble(axis_sum + at, load_vdouble(axis_sum + at) + factor * residual);
    }
    return weight * sum_partials(squares);
}

/* With r = row - mean, adds weight * r to `residual_sum`, and, if there is an axis, weight *
   distance_scale^2 * (r . axis) * r to `axis_sum`. Returns weight * |r|^2. Every array must be
   padded by one vector. The row at `next_row` is prefetched meanwhile. */
static double add_residual(const void *row, const void *next_row, bool is_float64,
                           const double *mean, const double *axis, int64_t d, double weight,
                           double distance_scale, double *residual_sum, double *axis_sum) {
    return WITH_FLAG(is_float64, add_residual_as, row, next_row, mean, axis, d, weight,
                     distance_scale, residual_sum, axis_sum);
}
