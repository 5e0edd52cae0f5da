/* These kernels find the n nearest centres of one row at a time. Lanes run over centres, so a few
   rows waste none, and each row's scores are contiguous. */
#pragma once

#include "simd/candidate_kernels.h"

/* Does what score_block does, for `count` rows from `row` and a strip of centres from `lane`. */
KM_INLINE void score_strip(const km_tile *rows, int row, int count, const km_tile *centers,
                           int lane, int64_t n_words, bool is_int8, float *scores, int64_t stride) {
    vfloat sum[CENTERS_AT_ONCE][STRIP_VECTORS];
    vint dot[CENTERS_AT_ONCE][STRIP_VECTORS];
    UNROLL for (int r = 0; r < count; r++) {
        UNROLL for (int v = 0; v < STRIP_VECTORS; v++) {
            sum[r][v] = load_vfloat(centers->half_squared_norm + lane + v * FLOATS);
            dot[r][v] = load_vint(centers->bias_correction + lane + v * FLOATS);
        }
    }
    const float *row_words = rows->words + row, *center_words = centers->words + lane;
    const float *end = row_words + n_words * KM_TILE;
    do {
        if (is_int8) { /* The next tile follows this one. */
            UNROLL for (int at = 0; at < STRIP; at += 16)
                km_prefetch_l2(center_words + n_words * KM_TILE + at);
        }
        UNROLL for (int r = 0; r < count; r++) {
            int32_t four_bytes;
            memcpy(&four_bytes, row_words + r, 4);
            UNROLL for (int v = 0; v < STRIP_VECTORS; v++) {
                vfloat c = load_vfloat(center_words + v * FLOATS);
                if (is_int8) {
                    dot[r][v] = add_byte_products(dot[r][v], ints(four_bytes), (vint)c);
                } else {
                    sum[r][v] = sub_product(sum[r][v], c, floats(row_words[r]));
                }
            }
        }
        row_words += KM_TILE;
        center_words += KM_TILE;
    } while (row_words != end);
    UNROLL for (int r = 0; r < count; r++) {
        UNROLL for (int v = 0; v < STRIP_VECTORS; v++) {
            int at = lane + v * FLOATS;
            if (is_int8)
                sum[r][v] = sub_product(load_vfloat(centers->half_squared_norm + at),
                                        to_floats(dot[r][v]) * rows->step[row + r],
                                        load_vfloat(centers->step + at));
            store_vfloat(scores + (row + r) * stride + at, sum[r][v]);
        }
    }
}

KM_INLINE void score_by_row_as(const km_tile *rows, int n_rows, const km_tile *centers,
                               int64_t n_words, float *scores, int64_t stride, bool is_int8) {
    for (int lane = 0; lane < KM_TILE; lane += STRIP) {
        int done = 0;
        UNROLL for (int block = CENTERS_AT_ONCE; block > 0; block /= 2) {
            for (; done + block <= n_rows; done += block)
                score_strip(rows, done, block, centers, lane, n_words, is_int8, scores, stride);
        }
    }
}

/* Scores the rows against one tile of centres, into scores[row][stride]. */
static void score_by_row(const km_tile *rows, int n_rows, const km_tile *centers, int64_t n_words,
                         bool is_int8, float *scores, int64_t stride) {
    WITH_FLAG(is_int8, score_by_row_as, rows, n_rows, centers, n_words, scores, stride);
}

/* Returns a value that at least `rank` finite values do not exceed, and few more, by bisection. */
KM_INLINE float value_at_rank(const float *values, int64_t count, int rank) {
    vfloat lowest = floats(INFINITY), highest = floats(-INFINITY);
    for (int64_t i = 0; i < count; i += FLOATS) {
        vfloat value = load_vfloat(values + i);
        lowest = min_floats(value, lowest);
        highest = max_floats(value + (value - value), highest); /* infinity becomes NaN */
    }
    float low = -max_float(-lowest), high = max_float(highest);
    if (rank == 1) return low;
    for (float middle; (middle = 0.5f * (low + high)) > low && middle < high;) {
        int n_below = 0;
        for (int64_t i = 0; i < count; i += FLOATS)
            n_below +=
                __builtin_popcount(mask_bits(not_above(load_vfloat(values + i), floats(middle))));
        if (n_below >= rank && n_below <= rank + rank / 8) return middle;
        float ends[] = {low, middle, high}; /* A branch would be mispredicted. */
        low = ends[n_below < rank];
        high = ends[1 + (n_below < rank)];
    }
    return high;
}

/* Lists in ascending order the centres that may be among one row's `rank` nearest, and returns
   their number. `scores` and `listed` have room for k values, rounded up to a tile.

   The scores are dealt into groups. If `rank` groups have a minimum within a threshold, so have
   that many centres, and no centre beyond the threshold's upper bound is among the nearest. */
static int list_nearest(const km_tile *rows, int row, const km_error_model *model, float *scores,
                        int k, int rank, int32_t *listed) {
    enum { GROUPS_PER_RANK = 16 }; /* so that few of the nearest centres share a group */
    int64_t padded = km_round_up(k, KM_TILE);
    int64_t n_groups = km_min(padded, km_round_up((int64_t)GROUPS_PER_RANK * rank, KM_TILE));
    for (int64_t j = k; j < padded; j++) scores[j] = INFINITY;
    float *minima = (float *)listed;
    memcpy(minima, scores, n_groups * sizeof *minima);
    for (int64_t j = n_groups, group = 0; j < padded; j += FLOATS) {
        store_vfloat(minima + group,
                     min_floats(load_vfloat(scores + j), load_vfloat(minima + group)));
        group = group + FLOATS < n_groups ? group + FLOATS : 0;
    }
    vfloat threshold = floats(value_at_rank(minima, n_groups, rank));
    vfloat norm = floats(2 * rows->half_squared_norm[row]);
    row_errors errors = {.norm = norm,
                         .length = sqrt_floats(norm),
                         .error_bound = floats(rows->error_bound[row]),
                         .model = *model};
    vfloat t = pruning_radius(errors, upper_bound(errors, threshold));
    vfloat limit = 0.5f * (t * t - norm * (1 - model->rounding));
    int count = 0;
    for (int64_t j = 0; j < padded; j += FLOATS)
        count += list_bits(mask_bits(not_above(load_vfloat(scores + j), limit)), (int32_t)j,
                           listed + count);
    while (count > 0 && listed[count - 1] >= k) count--;
    return count;
}

/* Sorts at most a tile of pairs into other arrays, stably, by counting the keys before each. */
static void sort_few(const double *keys, const int32_t *indices, int count, double *sorted_keys,
                     int32_t *sorted_indices) {
    for (int i = 0; i < count; i++) {
        uint32_t at_most = 0, at_least = 0;
        for (int j = 0; j < count; j += DOUBLES) {
            at_most |= bits_not_above(load_vdouble(keys + j), doubles(keys[i])) << j;
            at_least |= bits_not_above(doubles(keys[i]), load_vdouble(keys + j)) << j;
        }
        int rank =
            __builtin_popcount((~at_least | (at_most & km_low_bits(i))) & km_low_bits(count));
        sorted_keys[rank] = keys[i];
        sorted_indices[rank] = indices[i];
    }
}
