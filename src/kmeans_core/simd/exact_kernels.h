/* The exact squared distance, which decides every result.

   Differences are taken and squared in float64. Feature j goes to partial sum j % 16, in order,
   and the 16 are folded pairwise: p with p + 8, then p + 4, p + 2 and p + 1. Nothing is fused, so
   the bits are the same at any vector width, and whether lanes run over features
   (pair_distances) or over points (distances_in_lanes). */
#pragma once

#include "simd/kernels.h"
#include "simd/vector.h"

enum { PARTIALS = 16, PARTIAL_VECTORS = PARTIALS / DOUBLES };

/* Calls `function` with a last argument that the compiler can see is constant. */
#define WITH_FLAG(flag, function, ...)                                                             \
    ((flag) ? function(__VA_ARGS__, true) : function(__VA_ARGS__, false))

KM_INLINE km_value_range value_range_as(const km_batch *rows, int64_t d, const double *origin,
                                        bool is_float64) {
    vdouble max_abs = {0}, spread = {0}, nan_if_not_finite = {0}, lowest_bit = doubles(INFINITY);
    for (int r = 0; r < rows->count; r++) {
        for (int64_t j = 0; j < d; j += DOUBLES) {
            vlong lanes = first_lanes(km_min(d - j, DOUBLES));
            vdouble x = load_as_doubles(rows->row[r], j, is_float64);
            vdouble magnitude = keep_lanes(lanes, abs_doubles(x));
            vdouble offset = keep_lanes(lanes, abs_doubles(x - load_vdouble(origin + j)));
            /* Clearing the lowest set bit takes its value off; a zero turns into NaN. */
            vdouble cleared = (vdouble)((vlong)magnitude & ((vlong)magnitude - 1));
            vdouble bit = (vdouble)((vlong)(magnitude - cleared) | ((vlong)magnitude - 1) >> 63);
            lowest_bit = min_doubles(bit, lowest_bit);
            max_abs = max_doubles(magnitude, max_abs);
            spread = max_doubles(offset, spread);
            nan_if_not_finite =
                (vdouble)((vlong)nan_if_not_finite | (vlong)(magnitude - magnitude));
        }
    }
    return (km_value_range){.max_abs = max_lane(max_abs) + sum_lanes(nan_if_not_finite),
                            .spread = max_lane(spread),
                            .lowest_bit = min_lane(lowest_bit)};
}

/* Measures the rows about `origin`. x - x is NaN exactly when x is not finite, so one sum detects
   every such value. */
static km_value_range value_range(const km_batch *rows, int64_t d, const double *origin) {
    return WITH_FLAG(rows->is_float64, value_range_as, rows, d, origin);
}

KM_INLINE vdouble distance_term(vdouble difference, bool absolute) {
    return absolute ? abs_doubles(difference) : difference * difference;
}

/* Adds partial sums in the order that every vector width can keep. */
KM_INLINE double sum_partials(vdouble partial[PARTIAL_VECTORS]) {
    UNROLL for (int half = PARTIAL_VECTORS / 2; half > 0; half /= 2) {
        UNROLL for (int v = 0; v < half; v++) partial[v] += partial[v + half];
    }
    return sum_lanes(partial[0]);
}

KM_INLINE void pair_distances_as(const km_batch *rows, const double *const *points, int64_t d,
                                 double *squared, bool is_float64) {
    int64_t n_whole = d / PARTIALS * PARTIALS;
    vlong tail[PARTIAL_VECTORS];
    UNROLL for (int v = 0; v < PARTIAL_VECTORS; v++) tail[v] =
        first_lanes(km_min(km_max(d - n_whole - v * DOUBLES, 0), DOUBLES));
    for (int r = 0; r < rows->count; r++) {
        const char *row = rows->row[r], *next = rows->row[km_min(r + 2, KM_TILE - 1)];
        const double *point = points[r];
        vdouble partial[PARTIAL_VECTORS] = {{0}};
        for (int64_t j = 0; j < n_whole; j += PARTIALS) {
            km_prefetch_l1(next + j * (is_float64 ? 8 : 4));
            if (is_float64) km_prefetch_l1(next + j * 8 + 64);
            UNROLL for (int v = 0; v < PARTIAL_VECTORS; v++) {
                int64_t at = j + v * DOUBLES;
                vdouble difference =
                    load_as_doubles(row, at, is_float64) - load_vdouble(point + at);
                partial[v] += difference * difference;
            }
        }
        UNROLL for (int v = 0; v < PARTIAL_VECTORS; v++) {
            int64_t at = n_whole + v * DOUBLES;
            if (at >= d) break;
            vdouble difference = load_as_doubles(row, at, is_float64) - load_vdouble(point + at);
            difference = keep_lanes(tail[v], difference);
            partial[v] += difference * difference;
        }
        squared[r] = sum_partials(partial);
    }
}

/* Sets squared[r] to the exact squared distance from row r to points[r]. */
static void pair_distances(const km_batch *rows, const double *const *points, int64_t d,
                           double *squared) {
    WITH_FLAG(rows->is_float64, pair_distances_as, rows, points, d, squared);
}

/* Two vectors of points from `columns`, against one or two other points. */
enum { POINT_VECTORS = 2, POINTS_AT_ONCE = POINT_VECTORS * DOUBLES };

typedef struct {
    vdouble to[2][POINT_VECTORS];
} vdistances;

KM_INLINE vdistances add_squares(vdistances a, vdistances b, int n_points) {
    UNROLL for (int r = 0; r < n_points; r++) {
        UNROLL for (int v = 0; v < POINT_VECTORS; v++) a.to[r][v] += b.to[r][v];
    }
    return a;
}

/* Returns the terms of feature j, whose elements start at `first`. */
KM_INLINE vdistances squared_differences(km_columns columns, int64_t first, const double *points,
                                         int n_points, int64_t j) {
    vdistances squares = {0};
    UNROLL for (int v = 0; v < POINT_VECTORS; v++) {
        vdouble x = load_as_doubles(columns.values, first + v * DOUBLES, columns.is_float64);
        UNROLL for (int r = 0; r < n_points; r++) {
            vdouble y = doubles(points[r * columns.d + j]);
            vdouble difference = r ? subtract_on_multiplier(x, y) : x - y;
            squares.to[r][v] = distance_term(difference, columns.absolute);
        }
    }
    return squares;
}

/* Takes the partial sums in the order in which they are folded, so that few are held at once. */
KM_INLINE vdistances distances_in_lanes(km_columns columns, int64_t first, const double *points,
                                        int n_points) {
    static const int ORDER[PARTIALS] = {0, 8, 4, 12, 2, 10, 6, 14, 1, 9, 5, 13, 3, 11, 7, 15};
    vdistances pending[4], sum;
    UNROLL for (int step = 0; step < PARTIALS; step++) {
        int p = ORDER[step];
        int64_t at = first + p * columns.stride;
        bool is_empty = p >= columns.d;
        sum = is_empty ? (vdistances){0} : squared_differences(columns, at, points, n_points, p);
        for (int64_t j = p + PARTIALS; j < columns.d; j += PARTIALS) {
            at += columns.block_stride;
            sum = add_squares(sum, squared_differences(columns, at, points, n_points, j), n_points);
        }
        int level = 0;
        UNROLL for (; step >> level & 1; level++) {
            bool is_zero =
                __builtin_constant_p(columns.d) && ORDER[step >> level << level] >= columns.d;
            sum = is_zero ? pending[level] : add_squares(pending[level], sum, n_points);
        }
        if (level < 4) pending[level] = sum;
    }
    return sum;
}

KM_INLINE km_columns with_constant_shape(const km_columns *columns, int64_t d, bool is_float64) {
    int64_t block_stride =
        columns->block_stride ? columns->block_stride : PARTIALS * columns->stride;
    return (km_columns){.values = columns->values,
                        .stride = columns->stride,
                        .d = d,
                        .is_float64 = is_float64,
                        .block_stride = block_stride};
}

/* Calls `function` on columns whose precision, and whose d if it is small, are constants. */
#define WITH_D(columns, is_float64, function, ...)                                                 \
    ((columns)->d == 1   ? function(with_constant_shape(columns, 1, is_float64), __VA_ARGS__)      \
     : (columns)->d == 2 ? function(with_constant_shape(columns, 2, is_float64), __VA_ARGS__)      \
     : (columns)->d == 3 ? function(with_constant_shape(columns, 3, is_float64), __VA_ARGS__)      \
     : (columns)->d == 4                                                                           \
         ? function(with_constant_shape(columns, 4, is_float64), __VA_ARGS__)                      \
         : function(with_constant_shape(columns, (columns)->d, is_float64), __VA_ARGS__))
#define WITH_SHAPE(columns, ...)                                                                   \
    ((columns)->is_float64 ? WITH_D(columns, true, __VA_ARGS__)                                    \
                           : WITH_D(columns, false, __VA_ARGS__))

KM_INLINE void column_distances_as(km_columns columns, int count, const double *point,
                                   double *squared) {
    for (int i = 0; i < count; i += POINTS_AT_ONCE) {
        vdistances squares = distances_in_lanes(columns, i, point, 1);
        UNROLL for (int v = 0; v < POINT_VECTORS; v++)
            store_vdouble(squared + i + v * DOUBLES, squares.to[0][v]);
    }
}

/* Writes the exact squared distance from each of `count` points to `point`. It fills `squared` to a
   multiple of 16. */
static void column_distances(const km_columns *columns, int count, const double *point,
                             double *squared) {
    WITH_SHAPE(columns, column_distances_as, count, point, squared);
}

/* Writes the rows end to end as doubles, and up to a vector more. Returns false if a value is NaN
   or exceeds KM_MAX_VALUE. */
static bool widen_rows(const km_batch *rows, int64_t d, double *out) {
    vlong overflow = {0};
    for (int r = 0; r < rows->count; r++) {
        const char *next = rows->prefetch_offset
                               ? (const char *)rows->row[r] + rows->prefetch_offset
                               : rows->row[km_min(r + 2, KM_TILE - 1)];
        for (int64_t j = 0; j < d; j += DOUBLES) {
            km_prefetch_l2(next + j * (rows->is_float64 ? 8 : 4));
            vdouble x = load_as_doubles(rows->row[r], j, rows->is_float64);
            x = keep_lanes(first_lanes(km_min(d - j, DOUBLES)), x);
            overflow |= (vlong)doubles(KM_MAX_VALUE) - (vlong)abs_doubles(x);
            store_vdouble(out + r * d + j, x);
        }
    }
    bool in_range = true;
    for (int lane = 0; lane < DOUBLES; lane++) in_range &= overflow[lane] >= 0;
    return in_range;
}

/* Multiplies `count` values by `scale`, in float64. `from` may be `to`, and need not be aligned. */
static void scale_values(const void *from, int64_t count, double scale, bool is_float64,
                         bool round_to_float, void *to) {
    typedef float unaligned_float __attribute__((aligned(1)));
    typedef double unaligned_double __attribute__((aligned(1)));
    for (int64_t j = 0; !is_float64 && j < count; j++)
        ((float *)to)[j] = (float)(((const unaligned_float *)from)[j] * scale);
    for (int64_t j = 0; is_float64 && j < count; j++) {
        double scaled = ((const unaligned_double *)from)[j] * scale;
        ((double *)to)[j] = round_to_float ? (float)scaled : scaled;
    }
}
