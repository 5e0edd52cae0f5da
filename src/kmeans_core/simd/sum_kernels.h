/* Sums without rounding, and means from them (see exact/cluster_sums.h). */
#pragma once

#include "simd/exact_kernels.h"
#include "simd/extended.h"
#include "simd/sums.h"

/* Adds a value to the bins, largest first (Demmel and Nguyen, 2013). Each piece is a multiple of
   its bin's unit, and each bin has spare bits for every row, so no addition rounds. */
KM_INLINE void deposit(vdouble value, const km_bins *bins, int n_bins, int64_t stride,
                       double *sums) {
    for (int b = 0; b < n_bins - 1; b++) {
        vdouble piece = (value + bins->rounder[b]) - bins->rounder[b];
        store_vdouble(sums, load_vdouble(sums) + piece);
        value -= piece;
        sums += stride;
    }
    store_vdouble(sums, load_vdouble(sums) + value);
}

/* Adds x * factor exactly. Unless `weighted`, the product is known not to round. */
KM_INLINE void deposit_product(vdouble x, vdouble factor, bool weighted, const km_bins *bins,
                               int n_bins, int64_t stride, double *sums) {
    deposit(x * factor, bins, n_bins, stride, sums);
    if (weighted) deposit(two_product(x, factor).low, bins, n_bins, stride, sums);
}

KM_INLINE void accumulate_as(const km_batch *rows, int64_t d, const double *factors,
                             const km_bins *bins, int n_bins, int64_t stride, double *const *sums,
                             bool weighted, bool is_float64) {
    for (int r = 0; r < rows->count; r++) {
        const char *row = rows->row[r], *next = rows->row[km_min(r + 2, KM_TILE - 1)];
        vdouble factor = doubles(factors[r]);
        double *sum = sums[r];
        for (int64_t j = 0; j < d; j += DOUBLES) {
            km_prefetch_l1(next + j * (is_float64 ? 8 : 4));
            vdouble x = load_as_doubles(row, j, is_float64);
            if (j + DOUBLES > d) x = keep_lanes(first_lanes(d - j), x);
            deposit_product(x, factor, weighted, bins, n_bins, stride, sum + j);
        }
    }
}

/* Adds factors[r] times row r to sums[r], which is laid out [bin][stride]. Unless `weighted`, the
   factors are 1 or -1. */
static void accumulate(const km_batch *rows, int64_t d, const double *factors, bool weighted,
                       const km_bins *bins, int64_t stride, double *const *sums) {
    int n_bins = bins->count;
    if (weighted) {
        WITH_FLAG(rows->is_float64, accumulate_as, rows, d, factors, bins, n_bins, stride, sums,
                  true);
    } else if (n_bins == 1) {
        WITH_FLAG(rows->is_float64, accumulate_as, rows, d, factors, bins, 1, stride, sums, false);
    } else {
        WITH_FLAG(rows->is_float64, accumulate_as, rows, d, factors, bins, n_bins, stride, sums,
                  false);
    }
}

/* Sets sums[bin * stride] to the sum of column * weights * scale, in the pieces that `accumulate`
   would make. The scale is a power of two. */
static void sum_column(const void *column, bool is_float64, int64_t count, const double *weights,
                       double scale, const km_bins *bins, int64_t stride, double *sums) {
    vdouble by_lane[KM_MAX_BINS];
    by_lane[0] = by_lane[1] = by_lane[2] = (vdouble){0};
    for (int b = 3; b < bins->count; b++) by_lane[b] = (vdouble){0};
    for (int64_t i = 0; i < count; i += DOUBLES) {
        vlong lanes = first_lanes(km_min(count - i, DOUBLES));
        vdouble x = keep_lanes(lanes, load_as_doubles(column, i, is_float64)),
                factor = doubles(scale);
        if (weights) factor *= keep_lanes(lanes, load_vdouble(weights + i));
        deposit_product(x, factor, weights, bins, bins->count, DOUBLES, (double *)by_lane);
    }
    for (int b = 0; b < bins->count; b++) sums[b * stride] = sum_lanes(by_lane[b]);
}

/* Divides binned sums by weight[0] + weight[1]. The quotient is corrected by its exact remainder,
   which brings it within an ulp. It fills whole vectors of `out`. */
static void mean(const double *sums, int n_bins, int64_t stride, int64_t d, const double weight[2],
                 bool round_to_float, double *out) {
    vdouble divisor = doubles(weight[0]), inverse = 1 / divisor;
    for (int64_t j = 0; j < d; j += DOUBLES) {
        vextended sum = {.high = load_vdouble(sums + j)};
        for (int b = 1; b < n_bins; b++)
            sum = add_extended(sum, load_vdouble(sums + b * stride + j));
        sum = two_sum(sum.high, sum.low);
        vdouble quotient = sum.high * inverse;
        vextended product = two_product(quotient, divisor);
        quotient +=
            (sum.high - product.high - product.low + sum.low - quotient * weight[1]) * inverse;
        store_vdouble(out + j, round_to_float ? widen(narrow(quotient)) : quotient);
    }
}

/* Sums the rounded squares, or the absolute values, into norm[0] + norm[1], in an order that is the
   same at every vector width. Returns how many values are not zero. */
static int64_t extended_norm(const double *point, int64_t d, bool absolute, double norm[2]) {
    vextended partial[PARTIAL_VECTORS] = {0}, total = {0};
    vlong nonzeros = {0};
    for (int64_t j = 0; j < d; j += PARTIALS) {
        UNROLL for (int v = 0; v < PARTIAL_VECTORS; v++) {
            int64_t at = j + v * DOUBLES;
            if (at >= d) break;
            vdouble x = keep_lanes(first_lanes(km_min(d - at, DOUBLES)), load_vdouble(point + at));
            partial[v] = add_extended(partial[v], distance_term(x, absolute));
            nonzeros -= (vlong)(x != 0);
        }
    }
    int64_t count = 0;
    for (int lane = 0; lane < DOUBLES; lane++) count += nonzeros[lane];
    for (int p = 0; p < PARTIALS; p++) {
        total = add_extended(total, doubles(partial[p / DOUBLES].high[p % DOUBLES]));
        total.low += partial[p / DOUBLES].low[p % DOUBLES];
    }
    norm[0] = total.high[0];
    norm[1] = total.low[0];
    return count;
}
