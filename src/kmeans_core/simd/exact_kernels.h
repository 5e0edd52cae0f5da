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

KM_INLINE km_extent survey_as(const km_batch *rows, int64_t d, const double *origin, bool wide) {
    vdouble magnitude = {0}, spread = {0}, poison = {0}, finest = doubles(INFINITY);
    for (int r = 0; r < rows->count; r++) {
        for (int64_t j = 0; j < d; j += DOUBLES) {
            vlong lanes = first_lanes(km_min(d - j, DOUBLES));
            vdouble x = load_as_doubles(rows->row[r], j, wide);
            vdouble size = keep_lanes(lanes, abs_doubles(x));
            vdouble offset = keep_lanes(lanes, abs_doubles(x - load_vdouble(origin + j)));
            /* Clearing the lowest set bit takes its value off; a zero turns into NaN. */
            vdouble cleared = (vdouble)((vlong)size & ((vlong)size - 1));
            vdouble bit = (vdouble)((vlong)(size - cleared) | ((vlong)size - 1) >> 63);
            finest = min_doubles(bit, finest);
            magnitude = max_doubles(size, magnitude);
            spread = max_doubles(offset, spread);
            poison = (vdouble)((vlong)poison | (vlong)(size - size));
        }
    }
    return (km_extent){greatest_lane(magnitude) + fold_lanes(poison), greatest_lane(spread),
                       least_lane(finest)};
}

static km_extent survey(const km_batch *rows, int64_t d, const double *origin) {
    return WITH_FLAG(rows->wide, survey_as, rows, d, origin);
}

KM_INLINE void pair_distances_as(const km_batch *rows, const double *const *points, int64_t d,
                                 double *squared, bool wide) {
    int64_t whole = d / PARTIALS * PARTIALS;
    vlong tail[PARTIAL_VECTORS];
    UNROLL for (int v = 0; v < PARTIAL_VECTORS; v++) {
        tail[v] = first_lanes(km_min(km_max(d - whole - v * DOUBLES, 0), DOUBLES));
    }
    for (int r = 0; r < rows->count; r++) {
        const char *row = rows->row[r], *next = rows->row[km_min(r + 2, KM_TILE - 1)];
        const double *point = points[r];
        vdouble partial[PARTIAL_VECTORS] = {{0}};
        for (int64_t j = 0; j < whole; j += PARTIALS) {
            __builtin_prefetch(next + j * (wide ? 8 : 4));
            if (wide) __builtin_prefetch(next + j * 8 + 64);
            UNROLL for (int v = 0; v < PARTIAL_VECTORS; v++) {
                int64_t at = j + v * DOUBLES;
                vdouble gap = load_as_doubles(row, at, wide) - load_vdouble(point + at);
                partial[v] += gap * gap;
            }
        }
        UNROLL for (int v = 0; v < PARTIAL_VECTORS; v++) {
            int64_t at = whole + v * DOUBLES;
            if (at >= d) break;
            vdouble gap = load_as_doubles(row, at, wide) - load_vdouble(point + at);
            gap = keep_lanes(tail[v], gap);
            partial[v] += gap * gap;
        }
        UNROLL for (int half = PARTIAL_VECTORS / 2; half > 0; half /= 2) {
            UNROLL for (int v = 0; v < half; v++) partial[v] += partial[v + half];
        }
        squared[r] = fold_lanes(partial[0]);
    }
}

static void pair_distances(const km_batch *rows, const double *const *points, int64_t d,
                           double *squared) {
    WITH_FLAG(rows->wide, pair_distances_as, rows, points, d, squared);
}

/* Squared gaps in feature j, between `point` and the vector of points that starts at `first`. */
KM_INLINE vdouble squared_gaps(km_columns columns, int64_t first, const double *point, int64_t j) {
    vdouble gap =
        load_as_doubles(columns.values, j * columns.stride + first, columns.wide) - point[j];
    return gap * gap;
}

KM_INLINE vdouble distances_in_lanes(km_columns columns, int64_t first, const double *point) {
    int64_t d = columns.d, j = PARTIALS;
    vdouble partial[PARTIALS];
    UNROLL for (int p = 0; p < PARTIALS; p++) {
        partial[p] = p < d ? squared_gaps(columns, first, point, p) : (vdouble){0};
    }
    for (; j + PARTIALS <= d; j += PARTIALS) {
        UNROLL for (int p = 0; p < PARTIALS; p++) {
            partial[p] += squared_gaps(columns, first, point, j + p);
        }
    }
    UNROLL for (int p = 0; p < PARTIALS - 1; p++) {
        if (j + p >= d) break;
        partial[p] += squared_gaps(columns, first, point, j + p);
    }
    UNROLL for (int half = PARTIALS / 2; half > 0; half /= 2) {
        UNROLL for (int p = 0; p < half; p++) {
            if (!__builtin_constant_p(d) || p + half < d) partial[p] += partial[p + half];
        }
    }
    return partial[0];
}

KM_INLINE km_columns shaped(const km_columns *columns, int64_t d, bool wide) {
    return (km_columns){columns->values, columns->stride, d, wide};
}

/* Calls `function` on columns whose width, and whose d if it is small, are constants. */
#define WITH_D(columns, wide, function, ...)                                                       \
    ((columns)->d == 1   ? function(shaped(columns, 1, wide), __VA_ARGS__)                         \
     : (columns)->d == 2 ? function(shaped(columns, 2, wide), __VA_ARGS__)                         \
     : (columns)->d == 3 ? function(shaped(columns, 3, wide), __VA_ARGS__)                         \
     : (columns)->d == 4 ? function(shaped(columns, 4, wide), __VA_ARGS__)                         \
                         : function(shaped(columns, (columns)->d, wide), __VA_ARGS__))
#define WITH_SHAPE(columns, ...)                                                                   \
    ((columns)->wide ? WITH_D(columns, true, __VA_ARGS__) : WITH_D(columns, false, __VA_ARGS__))

KM_INLINE void column_distances_as(km_columns columns, int count, const double *point,
                                   double *squared) {
    for (int i = 0; i < count; i += DOUBLES) {
        store_vdouble(squared + i, distances_in_lanes(columns, i, point));
    }
}

/* Fills whole vectors of `squared`. */
static void column_distances(const km_columns *columns, int count, const double *point,
                             double *squared) {
    WITH_SHAPE(columns, column_distances_as, count, point, squared);
}

KM_INLINE void root_distances_as(km_columns centers, int count, const double *points, int n_points,
                                 char *out, int64_t out_stride, bool wide_out) {
    int size = wide_out ? 8 : 4;
    centers.stride = KM_TILE;
    for (int r = 0; r < n_points; r++, out += out_stride * size, points += centers.d) {
        for (int i = 0; i < count; i += DOUBLES) {
            vdouble distance = sqrt_doubles(distances_in_lanes(centers, i, points));
            char last[sizeof distance], *to = i + DOUBLES <= count ? out + i * size : last;
            if (wide_out) {
                store_vdouble(to, distance);
            } else {
                store_vfloat_half(to, narrow(distance));
            }
            if (to == last) memcpy(out + i * size, last, (size_t)(count - i) * size);
        }
    }
}

/* Distances from points to a tile of centres, which are doubles at a stride of KM_TILE. */
static void root_distances(const km_columns *centers, int count, const double *points, int n_points,
                           void *out, int64_t out_stride, bool wide_out) {
    WITH_D(centers, true, root_distances_as, count, points, n_points, out, out_stride, wide_out);
}

/* Writes the rows end to end, and up to a vector more. False if a value is NaN or too large. */
static bool widen_rows(const km_batch *rows, int64_t d, double *out) {
    vlong beyond = {0};
    for (int r = 0; r < rows->count; r++, out += d) {
        for (int64_t j = 0; j < d; j += DOUBLES) {
            vdouble x = load_as_doubles(rows->row[r], j, rows->wide);
            x = keep_lanes(first_lanes(km_min(d - j, DOUBLES)), x);
            beyond |= (vlong)doubles(KM_GREATEST_VALUE) - (vlong)abs_doubles(x);
            store_vdouble(out + j, x);
        }
    }
    bool within = true;
    for (int lane = 0; lane < DOUBLES; lane++) within &= beyond[lane] >= 0;
    return within;
}
