/* Distances in any metric from points to a tile of targets, with one target in each vector lane.

   A tile holds KM_TILE doubles for each feature. Squared distances are summed in the same order as
   in exact_kernels.h, or km_sparse_distance for sparse rows, and so have the same bits. */
#pragma once

#include "simd/elementary.h"
#include "simd/exact_kernels.h"
#include "simd/extended.h"
#include "simd/metric.h"

KM_INLINE vdouble load_feature(const km_columns *tile, int64_t j, int lane) {
    return load_vdouble((const double *)tile->values + km_feature_offset(tile->stride, j) + lane);
}

static __attribute__((noinline)) vdouble chord_to_angle(vdouble squared) {
    return 2 * arcsine(min_doubles(0.5 * sqrt_doubles(squared), doubles(1)));
}

KM_INLINE vdouble finish_distance(vdouble sum, km_metric_kind kind) {
    if (kind == KM_EUCLIDEAN) return sqrt_doubles(sum);
    return kind == KM_COSINE ? 0.5 * sum : kind == KM_HAVERSINE ? chord_to_angle(sum) : sum;
}

/* Stores the lanes in columns at, at + 1, ..., and leaves columns from `count` on untouched. */
KM_INLINE void store_distances(vdouble distance, km_output_matrix out, int row, int at, int count) {
    int size = out.is_float64 ? 8 : 4;
    char *destination = (char *)out.values + (row * out.stride + at) * size;
    char buffer[sizeof distance], *to = count - at >= DOUBLES ? destination : buffer;
    if (out.is_float64) {
        store_vdouble(to, distance);
    } else {
        store_vfloat_half(to, narrow(distance));
    }
    for (int i = 0; to == buffer && i < (count - at) * size; i += 4)
        memcpy(destination + i, buffer + i, 4);
}

KM_INLINE void summed_distances(km_columns tile, bool absolute, int count, const double *points,
                                int n_points, km_metric_kind kind, km_output_matrix out) {
    tile.block_stride = KM_TILE;
    tile.absolute = absolute;
    for (int first = 0; first < n_points; first += 2) {
        for (int i = 0; i < count; i += POINTS_AT_ONCE) {
            vdistances sums = distances_in_lanes(tile, i, points + first * tile.d, 2);
            UNROLL for (int r = 0; r < 2; r++) {
                UNROLL for (int w = 0; w < POINT_VECTORS; w++) {
                    int at = i + w * DOUBLES;
                    if (first + r >= n_points || at >= count) continue;
                    store_distances(finish_distance(sums.to[r][w], kind), out, first + r, at,
                                    count);
                }
            }
        }
    }
}

/* Differences are divided by the largest of them, so that no power overflows. */
static vdouble minkowski(const km_columns *tile, int lane, const double *point, double p) {
    vdouble max_abs = {0}, sum = {0};
    for (int64_t j = 0; j < tile->d; j++)
        max_abs = max_doubles(abs_doubles(load_feature(tile, j, lane) - point[j]), max_abs);
    if (isinf(p)) return max_abs;
    vdouble inverse = 1 / max_doubles(max_abs, doubles(0x1p-1022));
    for (int64_t j = 0; j < tile->d; j++)
        sum += power_of(abs_doubles(load_feature(tile, j, lane) - point[j]) * inverse, p);
    return max_abs * power_of(sum, 1 / p);
}

/* Points are read in pairs, so `points`, [n_points][d], must be padded to an even length. */
static void tile_distances(const km_columns *tile, int count, const double *points, int n_points,
                           km_metric metric, km_output_matrix out) {
    if (metric.kind == KM_MINKOWSKI) {
        for (int r = 0; r < n_points; r++) {
            for (int at = 0; at < count; at += DOUBLES)
                store_distances(minkowski(tile, at, points + r * tile->d, metric.p), out, r, at,
                                count);
        }
    } else if (metric.kind == KM_MANHATTAN) {
        WITH_D(tile, true, summed_distances, true, count, points, n_points, KM_MANHATTAN, out);
    } else {
        WITH_D(tile, true, summed_distances, false, count, points, n_points, metric.kind, out);
    }
}

/* The distance from a sparse row is the sum over its stored entries, plus the part of the target's
   norm in the other columns. That part is a difference, so it is kept as a double-double, and is
   exactly zero if the row covers all of the target's nonzeros. */
static void sparse_distances(const km_columns *tile, const km_tile_norms *norms, int count,
                             const int32_t *columns, const double *values, int64_t n_entries,
                             km_metric metric, km_output_matrix out) {
    bool absolute = metric.kind == KM_MANHATTAN;
    for (int at = 0; at < count; at += DOUBLES) {
        vdouble stored = {0};
        vextended remaining_norm = {.high = load_vdouble(norms->high + at),
                                    .low = load_vdouble(norms->low + at)};
        vlong nonzeros_left = load_vlong(norms->nonzeros + at);
        for (int64_t e = 0; e < n_entries; e++) {
            vdouble target = load_feature(tile, columns[e], at);
            stored += distance_term(values[e] - target, absolute);
            nonzeros_left += (vlong)(target != 0);
            remaining_norm = add_extended(remaining_norm, -distance_term(target, absolute));
        }
        vdouble unstored = max_doubles(doubles(0), remaining_norm.high + remaining_norm.low);
        stored += keep_lanes((vlong)(nonzeros_left != 0), unstored);
        store_distances(finish_distance(stored, metric.kind), out, 0, at, count);
    }
}

KM_INLINE double min_value(const double *values, int count) {
    vdouble minimum = doubles(INFINITY);
    int at = 0;
    for (; at + DOUBLES <= count; at += DOUBLES)
        minimum = min_doubles(load_vdouble(values + at), minimum);
    if (at < count) {
        vdouble buffer =
            choose_doubles(first_lanes(count - at), load_vdouble(values + at), minimum);
        minimum = min_doubles(buffer, minimum);
    }
    return min_lane(minimum);
}

/* Returns the index of the first minimum. */
static int32_t argmin(const double *values, int count) {
    vdouble minimum = doubles(min_value(values, count));
    for (int at = 0;; at += DOUBLES) {
        uint32_t lanes = bits_not_above(load_vdouble(values + at), minimum);
        if (lanes) return at + __builtin_ctz(lanes);
    }
}

static void add_scaled(const double *restrict values, int64_t count, double factor,
                       double *restrict sums) {
    for (int64_t i = 0; i < count; i++) sums[i] += factor * values[i];
}

static double weighted_sum(const double *values, const double *weights, int count) {
    vdouble partial[PARTIAL_VECTORS] = {{0}};
    for (int first = 0; first < count; first += PARTIALS) {
        UNROLL for (int v = 0; v < PARTIAL_VECTORS; v++) {
            int at = first + v * DOUBLES;
            if (at >= count) break;
            vdouble term = load_vdouble(values + at) * load_vdouble(weights + at);
            partial[v] += at + DOUBLES <= count ? term : keep_lanes(first_lanes(count - at), term);
        }
    }
    return sum_partials(partial);
}
