/* Euclidean distances from dot products, kept only where they provably have the bits of the exact
   distance: between points of integers, and in float32 away from a rounding boundary.
   docs/exactness.md has the proof.

   Some features are multiplied in pairs, by Winograd's identity (1968):

       x[i] c[i] + x[j] c[j] = (x[i] + c[j]) (x[j] + c[i]) - x[i] x[j] - c[i] c[j].

   The last two terms belong to one point each, so a pair takes two additions and one fused product.
   That gives work to the adders, which a plain product leaves idle. */
#pragma once

#include "simd/metric_kernels.h"

/* In each whole group of 16 features, feature p < PAIRS is paired with feature p + 8. That makes 10
   additions and 11 products. */
enum { PAIRS = 5 };

/* Half the registers hold sums. */
enum { PRODUCT_ROWS = 4, PRODUCT_VECTORS = CENTERS_AT_ONCE / 2 };

static km_product_terms product_terms(const double *point, int64_t d) {
    vdouble squares[PARTIAL_VECTORS] = {{0}}, pairs = {0};
    vlong fractions = {0};
    for (int64_t j = 0; j < d; j += PARTIALS) {
        UNROLL for (int v = 0; v < PARTIAL_VECTORS; v++) {
            int64_t at = j + v * DOUBLES;
            if (at >= d) break;
            vdouble x = load_vdouble(point + at);
            if (at + DOUBLES > d) x = keep_lanes(first_lanes(d - at), x);
            squares[v] += x * x;
            fractions |= (vlong)((x + 0x1.8p52) - 0x1.8p52 - x);
            if (v * DOUBLES >= PAIRS || j + PARTIALS > d) continue;
            vlong lanes = first_lanes(km_min(PAIRS - v * DOUBLES, DOUBLES));
            pairs += keep_lanes(lanes, x * load_vdouble(point + at + 8));
        }
    }
    double norm = sum_partials(squares);
    bool is_integer = norm <= 0x1p49;
    for (int lane = 0; lane < DOUBLES; lane++) is_integer &= fractions[lane] == 0;
    return (km_product_terms){.offset = norm + 2 * sum_lanes(pairs),
                              .margin = (d + 8) * 0x1p-48 * norm + 0x1p-250,
                              .is_integer = is_integer};
}

typedef vdouble product_sums[PRODUCT_ROWS][PRODUCT_VECTORS];

/* `targets` and `points` are at the same feature, and points are d apart. */
KM_INLINE void add_feature(product_sums sums, const double *targets, const double *points,
                           int64_t d) {
    UNROLL for (int r = 0; r < PRODUCT_ROWS; r++) {
        UNROLL for (int v = 0; v < PRODUCT_VECTORS; v++) {
            sums[r][v] = add_double_product(sums[r][v], load_vdouble(targets + v * DOUBLES),
                                            doubles(points[r * d]));
        }
    }
}

KM_INLINE void add_feature_pair(product_sums sums, const double *targets, int64_t stride,
                                const double *points, int64_t d) {
    UNROLL for (int r = 0; r < PRODUCT_ROWS; r++) {
        UNROLL for (int v = 0; v < PRODUCT_VECTORS; v++) {
            vdouble left = load_vdouble(targets + 8 * stride + v * DOUBLES) + points[r * d];
            vdouble right = load_vdouble(targets + v * DOUBLES) + points[r * d + 8];
            sums[r][v] = add_double_product(sums[r][v], left, right);
        }
    }
}

KM_INLINE void sum_products(product_sums sums, const km_columns *tile, int lane,
                            const double *points) {
    static const int UNPAIRED[PAIRS] = {5, 6, 7, 13, 14};
    const double *targets = (const double *)tile->values + lane;
    int64_t d = tile->d, stride = tile->stride, n_whole = d / PARTIALS * PARTIALS;
    for (int p = 0; p < PAIRS; p++) {
        const double *pair = targets + p * stride, *single = targets + UNPAIRED[p] * stride;
        for (int64_t j = 0; j < n_whole; j += PARTIALS, pair += KM_TILE, single += KM_TILE) {
            add_feature_pair(sums, pair, stride, points + j + p, d);
            add_feature(sums, single, points + j + UNPAIRED[p], d);
        }
    }
    for (int64_t j = PARTIALS - 1; j < d; j += j < n_whole - 1 ? PARTIALS : 1)
        add_feature(sums, targets + km_feature_offset(stride, j), points + j, d);
}

/* Returns the lanes whose float32 rounding is in doubt, given the margin of the squared distance.
   Boundaries lie halfway between floats, where the 29 bits that float32 drops are 100...0. */
KM_INLINE uint32_t near_rounding_boundary(vdouble squared, vdouble distance, vdouble margin) {
    vdouble boundary = (vdouble)(((vlong)distance & -(1 << 29)) | 1 << 28);
    return bits_not_above(abs_doubles(squared - boundary * boundary), margin);
}

/* Writes distances as tile_distances does, and returns a bit for each point that needs exact ones
   instead. `points` must be padded to KM_TILE rows, and d must be at least 16. Unless all points
   and targets are integers, the metric must be Euclidean and the output float32. */
static uint32_t product_distances(const km_columns *tile, const km_tile_terms *tile_terms,
                                  int count, const double *points, const km_tile_terms *point_terms,
                                  int n_points, km_metric_kind kind, km_output_matrix out) {
    bool is_exact = km_all_integers(tile_terms, count) && km_all_integers(point_terms, n_points);
    uint32_t unsettled = 0;
    for (int first = 0; first < n_points; first += PRODUCT_ROWS) {
        for (int lane = 0; lane < count; lane += PRODUCT_VECTORS * DOUBLES) {
            product_sums sums = {{{0}}};
            sum_products(sums, tile, lane, points + first * tile->d);
            UNROLL for (int r = 0; r < PRODUCT_ROWS; r++) {
                UNROLL for (int v = 0; v < PRODUCT_VECTORS; v++) {
                    int row = first + r, at = lane + v * DOUBLES;
                    if (row >= n_points || at >= count) continue;
                    vdouble offsets =
                        load_vdouble(tile_terms->offset + at) + point_terms->offset[row];
                    vdouble squared = offsets - 2 * sums[r][v];
                    vdouble distance = kind == KM_EUCLIDEAN ? sqrt_doubles(squared) : squared;
                    store_distances(distance, out, row, at, count);
                    if (is_exact) continue;
                    vdouble margin =
                        load_vdouble(tile_terms->margin + at) + point_terms->margin[row];
                    uint32_t lanes = near_rounding_boundary(squared, distance, margin);
                    unsettled |= (uint32_t)(lanes << (32 - km_min(count - at, DOUBLES)) != 0)
                                 << row;
                }
            }
        }
    }
    return unsettled;
}
