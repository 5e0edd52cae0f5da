/* These kernels compute the scores |c|^2 / 2 - x.c for the approximations of a tile of rows and a
   panel of centres. Lanes run over rows, so one kernel serves every k and d with no horizontal
   step. */
#pragma once

#include "simd/pack_kernels.h"

enum { STRIP_VECTORS = 2, STRIP = STRIP_VECTORS * FLOATS };

/* Scores a strip of rows against `count` centres from `slot` of one tile, all in registers. */
KM_INLINE void score_block(const km_tile *rows, int lane, const km_tile *centers, int slot,
                           int count, int64_t n_words, km_scoring scoring, float (*scores)[KM_TILE],
                           vfloat min_score[STRIP_VECTORS], vfloat threshold_score[STRIP_VECTORS]) {
    bool is_int8 = scoring != KM_SCORE_FLOAT32;
    vfloat sum[CENTERS_AT_ONCE][STRIP_VECTORS];
    vint dot[CENTERS_AT_ONCE][STRIP_VECTORS];
    UNROLL for (int c = 0; c < count; c++) {
        UNROLL for (int v = 0; v < STRIP_VECTORS; v++) {
            sum[c][v] = floats(centers->half_squared_norm[slot + c]);
            dot[c][v] = ints(centers->bias_correction[slot + c]);
        }
    }
    const float *row_words = rows->words + lane, *center_words = centers->words + slot;
    const float *end = row_words + n_words * KM_TILE;
    do {
        UNROLL for (int c = 0; c < count; c++) {
            int32_t four_bytes;
            memcpy(&four_bytes, center_words + c, 4);
            UNROLL for (int v = 0; v < STRIP_VECTORS; v++) {
                vfloat x = load_vfloat(row_words + v * FLOATS);
                if (is_int8) {
                    dot[c][v] = add_byte_products(dot[c][v], (vint)x, ints(four_bytes));
                } else {
                    sum[c][v] = sub_product(sum[c][v], x, floats(center_words[c]));
                }
            }
        }
        row_words += KM_TILE;
        center_words += KM_TILE;
    } while (row_words != end);
    UNROLL for (int c = 0; c < count; c++) {
        UNROLL for (int v = 0; v < STRIP_VECTORS; v++) {
            vfloat row_step = load_vfloat(rows->step + lane + v * FLOATS),
                   step = floats(centers->step[slot + c]);
            if (scoring == KM_SCORE_INT8) {
                sum[c][v] = sub_product(floats(centers->half_squared_norm[slot + c]),
                                        to_floats(dot[c][v]) * row_step, step);
            } else if (scoring == KM_SCORE_INT8_UNFUSED) {
                sum[c][v] =
                    centers->half_squared_norm[slot + c] - to_floats(dot[c][v]) * row_step * step;
            } else if (scoring == KM_SCORE_INT8_DOT_ERROR) {
                vfloat dot_error = load_vfloat(rows->dot_error + lane + v * FLOATS);
                vfloat max_product = add_product(dot_error, to_floats(dot[c][v]), row_step);
                sum[c][v] = sub_product(floats(centers->float32_half_squared_norm[slot + c]),
                                        max_product, step);
                threshold_score[v] = min_floats(add_product(sum[c][v], dot_error + dot_error, step),
                                                threshold_score[v]);
            }
            store_vfloat(scores[c] + lane + v * FLOATS, sum[c][v]);
            min_score[v] = min_floats(sum[c][v], min_score[v]);
        }
    }
}

KM_INLINE void score_as(const km_tile *rows, int n_rows, const km_tile *centers, int first,
                        int count, int64_t n_words, km_screen_result *candidates,
                        km_scoring scoring) {
    for (int lane = 0; lane < n_rows; lane += STRIP) {
        vfloat min_score[STRIP_VECTORS] = {floats(INFINITY), floats(INFINITY)};
        vfloat threshold_score[STRIP_VECTORS] = {floats(INFINITY), floats(INFINITY)};
        unsigned done = 0;
        /* Panels start at a multiple of their greatest block, so no block spans two tiles. One that
           runs past the last centre reads copies of it. */
        UNROLL for (unsigned block = CENTERS_AT_ONCE; block > 0; block /= 2) {
            for (; done + block / 2 < (unsigned)count; done += block)
                score_block(rows, lane, centers + (first + done) / KM_TILE,
                            (first + done) % KM_TILE, block, n_words, scoring,
                            candidates->score + done, min_score, threshold_score);
        }
        UNROLL for (int v = 0; v < STRIP_VECTORS; v++) {
            store_vfloat(candidates->min_score + lane + v * FLOATS, min_score[v]);
            store_vfloat(candidates->threshold_score + lane + v * FLOATS,
                         scoring == KM_SCORE_INT8_DOT_ERROR ? threshold_score[v] : min_score[v]);
        }
    }
}

/* Scores the rows against centres first..first+count-1, and sets `min_score` and `threshold_score`
   of each lane. Products of int8 values are summed exactly. */
static void score(const km_tile *rows, int n_rows, const km_tile *centers, int first, int count,
                  int64_t n_words, km_scoring scoring, km_screen_result *candidates) {
    if (scoring == KM_SCORE_FLOAT32 || CENTER_BYTE_LIMIT == 0) {
        score_as(rows, n_rows, centers, first, count, n_words, candidates, KM_SCORE_FLOAT32);
    } else if (scoring == KM_SCORE_INT8) {
        score_as(rows, n_rows, centers, first, count, n_words, candidates, KM_SCORE_INT8);
    } else {
        score_as(rows, n_rows, centers, first, count, n_words, candidates, KM_SCORE_INT8_DOT_ERROR);
    }
}

/* Prepares an int8 tile for KM_SCORE_INT8_DOT_ERROR. By Cauchy-Schwarz, an int8 product is within
   (row's error)(centre's length) + (row's length)(centre's error) of the float32 product. The tile
   then takes the norms and error bounds of the floats, and keeps any NaN. */
static void dot_error(km_tile *rows, const km_dot_error_model *dot_error) {
    for (int lane = 0; lane < KM_TILE; lane += FLOATS) {
        vfloat half_squared_norm = load_vfloat(rows->float32_half_squared_norm + lane),
               error_bound = load_vfloat(rows->error_bound + lane);
        vfloat length = sqrt_floats(2 * half_squared_norm) + dot_error->margin;
        store_vfloat(rows->dot_error + lane,
                     error_bound * dot_error->length + length * dot_error->error_bound);
        store_vfloat(rows->half_squared_norm + lane, half_squared_norm);
        store_vfloat(rows->error_bound + lane, float32_error(half_squared_norm, dot_error->margin) +
                                                   (error_bound - error_bound));
    }
}

/* Does what `score` does with KM_SCORE_INT8_DOT_ERROR, for one tile of centres that are the sum of
   two int8 levels. The half norms of `residuals` must be zero. */
static void score_with_residuals(const km_tile *rows, int n_rows, const km_tile *centers,
                                 const km_tile *residuals, int first, int count, int64_t n_words,
                                 km_screen_result *candidates) {
    float (*corrections)[KM_TILE] = candidates->score + 2 * KM_TILE;
    score(rows, n_rows, residuals, first, count, n_words, KM_SCORE_INT8, candidates);
    memcpy(corrections, candidates->score, count * sizeof *corrections);
    score(rows, n_rows, centers, first, count, n_words, KM_SCORE_INT8_DOT_ERROR, candidates);
    for (int lane = 0; lane < n_rows; lane += FLOATS) {
        vfloat min_score = floats(INFINITY), threshold_score = floats(INFINITY);
        vfloat width = 2 * load_vfloat(rows->dot_error + lane);
        for (int c = 0; c < count; c++) {
            vfloat sum =
                load_vfloat(candidates->score[c] + lane) + load_vfloat(corrections[c] + lane);
            store_vfloat(candidates->score[c] + lane, sum);
            min_score = min_floats(sum, min_score);
            threshold_score = min_floats(add_product(sum, width, floats(centers->step[first + c])),
                                         threshold_score);
        }
        store_vfloat(candidates->min_score + lane, min_score);
        store_vfloat(candidates->threshold_score + lane, threshold_score);
    }
}

KM_INLINE void score_sparse_row(const km_sparse_tile *rows, int lane, const float *centers,
                                int64_t stride, const float *half_squared_norms, int n_vectors,
                                float *scores) {
    vfloat sum[8];
    UNROLL for (int v = 0; v < n_vectors; v++) sum[v] =
        load_vfloat(half_squared_norms + v * FLOATS);
    for (int64_t e = rows->start[lane]; e < rows->start[lane + 1]; e++) {
        const float *feature = centers + rows->column[e] * stride;
        UNROLL for (int v = 0; v < n_vectors; v++) sum[v] =
            sub_product(sum[v], floats(rows->value[e]), load_vfloat(feature + v * FLOATS));
    }
    UNROLL for (int v = 0; v < n_vectors; v++) store_vfloat(scores + v * FLOATS, sum[v]);
}

/* Does what `score` does, for sparse rows. They share no features, so lanes run over centres, which
   are stored [feature][stride], and the scores are transposed afterwards. */
static void score_sparse(const km_sparse_tile *rows, const float *centers, int64_t stride,
                         const float *half_squared_norms, int count, km_screen_result *candidates) {
    int n_vectors = (int)km_ceil_div(count, FLOATS);
    for (int lane = 0; lane < KM_TILE; lane += FLOATS) {
        _Alignas(64) float by_row[FLOATS][KM_PANEL];
        const void *row[FLOATS];
        for (int r = 0; r < FLOATS; r++) {
            row[r] = by_row[r];
            int done = 0;
            UNROLL for (int block = 8; block > 0; block /= 2) {
                for (; done + block <= n_vectors; done += block) {
                    int at = done * FLOATS;
                    score_sparse_row(rows, lane + r, centers + at, stride, half_squared_norms + at,
                                     block, by_row[r] + at);
                }
            }
        }
        vfloat min_score = floats(INFINITY);
        for (int c = 0; c < count; c += 4) {
            vfloat word[4];
            load_transposed(row, c, NULL, word);
            UNROLL for (int i = 0; i < 4; i++) {
                store_vfloat(candidates->score[c + i] + lane, word[i]);
                if (c + i < count) min_score = min_floats(word[i], min_score);
            }
        }
        store_vfloat(candidates->min_score + lane, min_score);
        store_vfloat(candidates->threshold_score + lane, min_score);
    }
}
