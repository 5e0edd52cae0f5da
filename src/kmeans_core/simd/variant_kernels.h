/* The inner loops of the variants. Each lane adds its rows in order, so the vector width does not
 * show in the result. */
#pragma once

#include "simd/metric_kernels.h"
#include "simd/variants.h"

/* Turns rows of squared distances into forces (see km_soft_exponents) times `weights`, and gives
   each row's sum of forces times squared distances. Without weights, it turns them into
   memberships. The stride is a multiple of PARTIALS, and the padding ends as zeros. */
static void soft_weights(double *squared, int n_rows, int k, int64_t stride,
                         const km_soft_exponents *exponents, const double *weights, double *costs) {
    double least[KM_TILE] = {0}, total[KM_TILE], factor[KM_TILE];
    for (int r = 0; r < KM_TILE; r++) total[r] = 1;
    for (int r = 0; r < n_rows; r++) {
        for (int64_t j = k; j < stride; j++) squared[r * stride + j] = INFINITY;
    }
    for (int r = 0; r < n_rows; r++) least[r] = min_of(squared + r * stride, k);
    for (int r = 0; r < n_rows; r++) {
        vdouble partial[PARTIAL_VECTORS] = {{0}}, nearest = doubles(least[r]);
        for (double *at = squared + r * stride; at < squared + (r + 1) * stride;) {
            UNROLL for (int v = 0; v < PARTIAL_VECTORS; v++, at += DOUBLES) {
                vdouble ratio = min_doubles(nearest / load_vdouble(at), doubles(1)); /* 0/0 too */
                vdouble share = power_of(ratio, exponents->ratio_exponent);
                partial[v] += share;
                store_vdouble(at, weights ? share * ratio : share);
            }
        }
        total[r] = fold_partials(partial);
    }
    for (int r = 0; r < n_rows; r += DOUBLES) {
        vdouble sum = load_vdouble(total + r), nearest = load_vdouble(least + r), scale = 1 / sum;
        if (weights) {
            scale = load_vdouble(weights + r) * power_of(sum, -exponents->sum_exponent) *
                    power_of(nearest * exponents->unit, exponents->distance_exponent);
            store_vdouble(costs + r, scale * sum * nearest);
        }
        store_vdouble(factor + r, scale);
    }
    for (int r = 0; r < n_rows; r++) {
        for (double *at = squared + r * stride; at < squared + (r + 1) * stride; at += DOUBLES)
            store_vdouble(at, load_vdouble(at) * factor[r]);
    }
}

KM_INLINE void add_pulls_in(const km_columns *tile, int at, int64_t first, int n_features,
                            const double *points, int n_points, const double *forces,
                            int64_t stride, double *pulls) {
    vdouble center[8], sum[8];
    UNROLL for (int j = 0; j < n_features; j++) {
        center[j] = load_feature(tile, first + j, at);
        sum[j] = load_vdouble(pulls + (first + j) * stride + at);
    }
    for (int r = 0; r < n_points; r++) {
        vdouble force = load_vdouble(forces + r * stride + at);
        UNROLL for (int j = 0; j < n_features; j++) sum[j] +=
            force * (points[r * tile->d + first + j] - center[j]);
    }
    UNROLL for (int j = 0; j < n_features; j++)
        store_vdouble(pulls + (first + j) * stride + at, sum[j]);
}

/* pulls[j][c] += forces[r][c] * (points[r][j] - centre c's feature j), for a tile of centres.
   Differences keep the precision that sums of the points would lose at an offset. */
static void add_weighted_offsets(const km_columns *tile, int count, const double *points,
                                 int n_points, const double *forces, int64_t stride,
                                 double *pulls) {
    int64_t first = 0;
    UNROLL for (int n_features = CENTERS_AT_ONCE; n_features > 0; n_features /= 2) {
        for (; first + n_features <= tile->d; first += n_features) {
            for (int at = 0; at < count; at += DOUBLES)
                add_pulls_in(tile, at, first, n_features, points, n_points, forces, stride, pulls);
        }
    }
}

/* For a tile of candidates, [row][KM_TILE]: what rows gain by a candidate's arrival, and what they
   then lose if their own medoid leaves, [medoid][KM_TILE] (Schubert and Rousseeuw, 2021). */
static void add_swap_costs(const double *distances, int n_rows, const double *weights,
                           const int32_t *nearest, const double *first, const double *second,
                           double *gains, double *losses) {
    enum { VECTORS = KM_TILE / DOUBLES };
    vdouble gain[VECTORS];
    UNROLL for (int v = 0; v < VECTORS; v++) gain[v] = load_vdouble(gains + v * DOUBLES);
    for (int r = 0; r < n_rows; r++) {
        double *loss = losses + (int64_t)nearest[r] * KM_TILE;
        vdouble weight = doubles(weights ? weights[r] : 1), now = doubles(first[r]);
        vdouble most = doubles(second[r] - first[r]), zero = {0};
        UNROLL for (int v = 0; v < VECTORS; v++, loss += DOUBLES) {
            vdouble change = load_vdouble(distances + r * KM_TILE + v * DOUBLES) - now;
            gain[v] -= weight * min_doubles(change, zero);
            store_vdouble(loss, load_vdouble(loss) +
                                    weight * min_doubles(max_doubles(change, zero), most));
        }
    }
    UNROLL for (int v = 0; v < VECTORS; v++) store_vdouble(gains + v * DOUBLES, gain[v]);
}

static int32_t cheapest_with_prices(const double *restrict squared, int k, double weight,
                                    const double *restrict prices, double *restrict scratch) {
    for (int j = 0; j < k; j++) scratch[j] = weight * squared[j] + prices[j];
    return argmin(scratch, k);
}

/* Lowers each `least` to what the row would cost more in that cluster than in its own. */
static void update_move_costs(const double *restrict squared, int k, double weight, int own,
                              double *restrict least) {
    for (int j = 0; j < k; j++) {
        double margin = weight * (squared[j] - squared[own]);
        least[j] = margin < least[j] ? margin : least[j];
    }
}

/* A step of Dijkstra's algorithm from `node`, whose path has this length. No edge counts as less
   than 0, which rounding could make it. */
static void relax_paths(const double *restrict costs, const double *restrict prices,
                        const double *restrict blocked, int count, double offset, double length,
                        int32_t node, double *restrict open, int32_t *restrict before) {
    for (int j = 0; j < count; j++) {
        double through = costs[j] + prices[j] + offset;
        through = (through > length ? through : length) + blocked[j];
        before[j] = through < open[j] ? node : before[j];
        open[j] = through < open[j] ? through : open[j];
    }
}

KM_INLINE double add_residual_as(const void *row, const char *upcoming, const double *mean,
                                 const double *axis, int64_t d, double weight, double unit,
                                 double *shift, double *turn, bool is_float64) {
    vdouble squares[PARTIAL_VECTORS] = {{0}}, along[PARTIAL_VECTORS] = {{0}};
    for (int64_t first = 0; first < d; first += PARTIALS) {
        UNROLL for (int v = 0; v < PARTIAL_VECTORS; v++) {
            int64_t at = first + v * DOUBLES;
            if (at >= d) break;
            if (v * DOUBLES * (is_float64 ? 8 : 4) % 64 == 0)
                km_prefetch_l2(upcoming + at * (is_float64 ? 8 : 4));
            vlong lanes = first_lanes(km_min(d - at, DOUBLES));
            vdouble gap =
                keep_lanes(lanes, load_as_doubles(row, at, is_float64) - load_vdouble(mean + at));
            squares[v] += gap * gap;
            if (axis) along[v] += gap * keep_lanes(lanes, load_vdouble(axis + at));
            store_vdouble(shift + at, load_vdouble(shift + at) + weight * gap);
        }
    }
    double factor = axis ? fold_partials(along) * unit * unit * weight : 0;
    for (int64_t at = 0; axis && at < d; at += DOUBLES) {
        vdouble gap = load_as_doubles(row, at, is_float64) - load_vdouble(mean + at);
        gap = keep_lanes(first_lanes(km_min(d - at, DOUBLES)), gap);
        store_vdouble(turn + at, load_vdouble(turn + at) + factor * gap);
    }
    return weight * fold_partials(squares);
}

/* With r the row less the mean: adds weight * r to `shift`, and if there is an axis, that times
   unit^2 (r . axis) to `turn`. Returns weight * |r|^2. All allow a vector past their ends.
   `upcoming` is asked of memory meanwhile. */
static double add_residual(const void *row, const void *upcoming, bool is_float64,
                           const double *mean, const double *axis, int64_t d, double weight,
                           double unit, double *shift, double *turn) {
    return WITH_FLAG(is_float64, add_residual_as, row, upcoming, mean, axis, d, weight, unit, shift,
                     turn);
}
