/* Kernels on the cells of the kd-tree, whose rows are stored by column. */
#pragma once

#include "simd/exact_kernels.h"
#include "simd/tree.h"

KM_INLINE void column_range_as(const void *column, int64_t count, double range[2],
                               bool is_float64) {
    vdouble low = doubles(range[0]), high = doubles(range[1]);
    for (int64_t i = 0; i < count; i += DOUBLES) {
        vdouble x = load_as_doubles(column, i, is_float64);
        if (i + DOUBLES > count) x = (vdouble)((vlong)x | ~first_lanes(count - i)); /* NaN */
        low = min_doubles(x, low);
        high = max_doubles(x, high);
    }
    range[0] = min_lane(low);
    range[1] = max_lane(high);
}

/* Widens `range` to cover the column. */
static void column_range(const void *column, bool is_float64, int64_t count, double range[2]) {
    WITH_FLAG(is_float64, column_range_as, column, count, range);
}

KM_INLINE void add_cell_keys_as(const void *column, int count, double low, double scale, int cells,
                                int shift, int32_t *keys, bool is_float64) {
    for (int i = 0; i < count; i++) {
        double x = is_float64 ? ((const double *)column)[i] : ((const float *)column)[i];
        int32_t cell = (int32_t)((x - low) * scale);
        keys[i] |= (cell < cells ? cell : cells - 1) << shift;
    }
}

/* Finds each value's cell among `cells` equal ones, and puts it into its key at bit `shift`. */
static void add_cell_keys(const void *column, bool is_float64, int count, double low, double scale,
                          int cells, int shift, int32_t *keys) {
    WITH_FLAG(is_float64, add_cell_keys_as, column, count, low, scale, cells, shift, keys);
}

KM_INLINE vdouble gather_feature(const double *centers, int64_t d, const int32_t *ids, int64_t j) {
    vdouble values;
    UNROLL for (int lane = 0; lane < DOUBLES; lane++) values[lane] = centers[ids[lane] * d + j];
    return values;
}

/* The pruning test of Kanungo et al. (2002). With z the candidate nearest the middle of the box,
   |x - c|^2 - |x - z|^2 is linear in x, so its least value over the box is a sum over features of
   the lesser of two ends. Where that exceeds the rounding of any distance within the box, no row
   can be labelled c, not even by a tie. */
KM_INLINE int filter_cell_as(km_columns centers, const double *box, const int32_t *candidates,
                             int count, int32_t *kept, double *scratch) {
    int64_t d = centers.d;
    vdouble minimum = doubles(INFINITY);
    double *to_midpoint = scratch, *features = scratch + km_round_up(count, DOUBLES);
    for (int i = 0; i < count; i += DOUBLES) {
        int32_t ids[DOUBLES];
        UNROLL for (int lane = 0; lane < DOUBLES; lane++) ids[lane] =
            candidates[i + lane < count ? i + lane : i];
        vdouble sum = {0};
        for (int64_t j = 0; j < d; j++) {
            vdouble c = gather_feature(centers.values, d, ids, j);
            vdouble difference = c - 0.5 * (box[2 * j] + box[2 * j + 1]);
            store_vdouble(features + i * d + j * DOUBLES, c);
            sum += difference * difference;
        }
        store_vdouble(to_midpoint + i, sum);
        minimum = min_doubles(sum, minimum);
    }
    minimum = doubles(min_lane(minimum));
    int at = 0;
    uint32_t found;
    while (!(found = bits_not_above(load_vdouble(to_midpoint + at), minimum))) at += DOUBLES;
    const double *z = (const double *)centers.values + candidates[at + __builtin_ctz(found)] * d;

    int n_kept = 0;
    for (int i = 0; i < count; i += DOUBLES) {
        vdouble min_excess = {0}, magnitude = {0};
        for (int64_t j = 0; j < d; j++) {
            vdouble c = load_vdouble(features + i * d + j * DOUBLES);
            vdouble c_low = c - box[2 * j], c_high = c - box[2 * j + 1];
            double z_low = z[j] - box[2 * j], z_high = z[j] - box[2 * j + 1];
            c_low *= c_low;
            c_high *= c_high;
            z_low *= z_low;
            z_high *= z_high;
            min_excess += min_doubles(c_low - z_low, c_high - z_high);
            magnitude += (c_low + c_high) + (z_low + z_high);
        }
        uint32_t keep =
            bits_not_above(min_excess, magnitude * ((double)(d + 8) * 0x1p-51) + 0x1p-1000);
        KM_EACH_BIT(lane, keep & km_low_bits(count - i)) kept[n_kept++] = candidates[i + lane];
    }
    return n_kept;
}

/* Writes the candidates that may be nearest to some point of the box to `kept`, in order, and
   returns how many. `box` is [feature][low, high]; `scratch` holds (d + 1) * (count + 8). */
static int filter_candidates(const double *box, const double *centers, int64_t d,
                             const int32_t *candidates, int count, int32_t *kept, double *scratch) {
    km_columns shape = {.values = centers, .d = d, .is_float64 = true};
    return WITH_D(&shape, true, filter_cell_as, box, candidates, count, kept, scratch);
}

KM_INLINE void nearest_listed_as(km_columns rows, int count, const double *centers,
                                 const int32_t *listed, int n_listed, int32_t *labels) {
    typedef int32_t vint_half __attribute__((vector_size(VECTOR_BYTES / 2)));
    for (int i = 0; i < count; i += POINTS_AT_ONCE) {
        vdouble minimum[POINT_VECTORS] = {doubles(INFINITY), doubles(INFINITY)},
                label[POINT_VECTORS] = {{0}};
        for (int c = 0; c < n_listed; c++) {
            vdistances squares = distances_in_lanes(rows, i, centers + listed[c] * rows.d, 1);
            UNROLL for (int v = 0; v < POINT_VECTORS; v++) {
                vdouble squared = squares.to[0][v];
                label[v] =
                    choose_doubles((vlong)(squared < minimum[v]), doubles(listed[c]), label[v]);
                minimum[v] = min_doubles(squared, minimum[v]);
            }
        }
        UNROLL for (int v = 0; v < POINT_VECTORS; v++) {
            vint_half as_int = __builtin_convertvector(label[v], vint_half);
            memcpy(labels + i + v * DOUBLES, &as_int, sizeof as_int);
        }
    }
}

/* Labels each row with the nearest of the listed centres, by exact distances. The list ascends, so
   ties go to the lowest index. It fills `labels` to a multiple of 16. */
static void nearest_listed(const km_columns *rows, int count, const double *centers,
                           const int32_t *listed, int n_listed, int32_t *labels) {
    WITH_SHAPE(rows, nearest_listed_as, count, centers, listed, n_listed, labels);
}

KM_INLINE double potential_drop_as(km_columns rows, int64_t count, const double *point,
                                   const double *squared, const double *weights, double scale) {
    vdouble drop = {0};
    for (int64_t first = 0; first < count; first += POINTS_AT_ONCE) {
        vdistances squares = distances_in_lanes(rows, first, point, 1);
        UNROLL for (int v = 0; v < POINT_VECTORS; v++) {
            int64_t i = first + v * DOUBLES;
            vdouble before = load_vdouble(squared + i),
                    after = min_doubles(squares.to[0][v], before);
            if (weights) {
                before *= load_vdouble(weights + i);
                after *= load_vdouble(weights + i);
            }
            vdouble units = (before * scale + 0x1p52) - (after * scale + 0x1p52);
            drop += keep_lanes(first_lanes(km_max(0, km_min(count - i, DOUBLES))), units);
        }
    }
    return sum_lanes(drop);
}

/* Returns the whole units of potential (seeding/potential.h) that a centre at `point` would save.
   Adding 2^52 rounds each term to an integer, so the sum is exact in any order. */
static double potential_decrease(const km_columns *rows, int64_t count, const double *point,
                                 const double *squared, const double *weights, double scale) {
    return WITH_SHAPE(rows, potential_drop_as, count, point, squared, weights, scale);
}
