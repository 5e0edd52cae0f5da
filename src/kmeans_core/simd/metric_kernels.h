/* Distances in any metric from points to a tile of targets, whose lanes the vectors run over.

   A tile holds doubles, with a lap of KM_TILE. Squared distances have the bits of exact_kernels.h,
   and for sparse rows those of km_sparse_distance. */
#pragma once

#include "simd/elementary.h"
#include "simd/exact_kernels.h"
#include "simd/extended.h"
#include "simd/metric.h"

KM_INLINE int64_t feature_at(const km_columns *tile, int64_t j) {
    return (uint64_t)j % PARTIALS * tile->stride + (uint64_t)j / PARTIALS * KM_TILE;
}

KM_INLINE vdouble load_feature(const km_columns *tile, int64_t j, int lane) {
    return load_vdouble((const double *)tile->values + feature_at(tile, j) + lane);
}

static __attribute__((noinline)) vdouble arc_of(vdouble squared) {
    return 2 * arcsine(min_doubles(0.5 * sqrt_doubles(squared), doubles(1)));
}

KM_INLINE vdouble distance_from(vdouble sum, km_metric_kind kind) {
    if (kind == KM_EUCLIDEAN) return sqrt_doubles(sum);
    return kind == KM_COSINE ? 0.5 * sum : kind == KM_GREAT_CIRCLE ? arc_of(sum) : sum;
}

/* Those of lanes at, at + 1, ... that are below `count`. */
KM_INLINE void store_distances(vdouble distance, km_output_view out, int row, int at, int count) {
    int size = out.is_float64 ? 8 : 4;
    char *place = (char *)out.values + (row * out.stride + at) * size;
    char last[sizeof distance], *to = count - at >= DOUBLES ? place : last;
    if (out.is_float64) {
        store_vdouble(to, distance);
    } else {
        store_vfloat_half(to, narrow(distance));
    }
    for (int i = 0; to == last && i < (count - at) * size; i += 4) memcpy(place + i, last + i, 4);
}

KM_INLINE void summed_distances(km_columns tile, bool absolute, int count, const double *points,
                                int n_points, km_metric_kind kind, km_output_view out) {
    tile.lap = KM_TILE, tile.absolute = absolute;
    for (int first = 0; first < n_points; first += 2) {
        for (int i = 0; i < count; i += WAY_POINTS) {
            vsquares sums = distances_in_lanes(tile, i, points + first * tile.d, 2);
            UNROLL for (int r = 0; r < 2; r++) {
                UNROLL for (int w = 0; w < WAYS; w++) {
                    int at = i + w * DOUBLES;
                    if (first + r >= n_points || at >= count) continue;
                    store_distances(distance_from(sums.to[r][w], kind), out, first + r, at, count);
                }
            }
        }
    }
}

/* Differences are taken relative to the greatest, so that no power overflows. */
static vdouble minkowski(const km_columns *tile, int lane, const double *point, double p) {
    vdouble greatest = {0}, sum = {0};
    for (int64_t j = 0; j < tile->d; j++)
        greatest = max_doubles(abs_doubles(load_feature(tile, j, lane) - point[j]), greatest);
    if (isinf(p)) return greatest;
    vdouble inverse = 1 / max_doubles(greatest, doubles(0x1p-1022));
    for (int64_t j = 0; j < tile->d; j++)
        sum += power_of(abs_doubles(load_feature(tile, j, lane) - point[j]) * inverse, p);
    return greatest * power_of(sum, 1 / p);
}

/* An even number of points is read. */
static void tile_distances(const km_columns *tile, int count, const double *points, int n_points,
                           km_metric metric, km_output_view out) {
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

/* From one sparse row: the sum over its entries, plus the rest of each target's norm. */
static void sparse_distances(const km_columns *tile, const km_tile_norms *norms, int count,
                             const int32_t *columns, const double *values, int64_t n_entries,
                             km_metric metric, km_output_view out) {
    bool absolute = metric.kind == KM_MANHATTAN;
    for (int at = 0; at < count; at += DOUBLES) {
        vdouble stored = {0};
        vextended rest = {load_vdouble(norms->high + at), load_vdouble(norms->low + at)};
        vlong nonzeros_left = load_vlong(norms->nonzeros + at);
        for (int64_t e = 0; e < n_entries; e++) {
            vdouble target = load_feature(tile, columns[e], at);
            stored += term_of(values[e] - target, absolute);
            nonzeros_left += (vlong)(target != 0);
            rest = add_extended(rest, -term_of(target, absolute));
        }
        vdouble others = max_doubles(doubles(0), rest.high + rest.low);
        stored += keep_lanes((vlong)(nonzeros_left != 0), others);
        store_distances(distance_from(stored, metric.kind), out, 0, at, count);
    }
}

KM_INLINE double min_of(const double *values, int count) {
    vdouble least = doubles(INFINITY);
    int at = 0;
    for (; at + DOUBLES <= count; at += DOUBLES)
        least = min_doubles(load_vdouble(values + at), least);
    if (at < count) {
        vdouble last = choose_doubles(first_lanes(count - at), load_vdouble(values + at), least);
        least = min_doubles(last, least);
    }
    return min_lane(least);
}

/* The first place of the least value. */
static int32_t argmin(const double *values, int count) {
    vdouble least = doubles(min_of(values, count));
    for (int at = 0;; at += DOUBLES) {
        uint32_t lanes = bits_not_above(load_vdouble(values + at), least);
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
    return fold_partials(partial);
}
