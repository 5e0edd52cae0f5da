/* The kernels of the head screen (screen/head.h).

   A point's head is its coordinates on some orthonormal axes, and the norm of what they leave out.
   By the reverse triangle inequality, two heads are no farther apart than their points. So heads
   give lower bounds alone, and the int8 products of the pairs that remain give the upper bounds.
   docs/exactness.md bounds the rounding. */
#pragma once

#include "simd/candidate_kernels.h"

/* Subtracts from `vector` its components along `count` orthonormal axes, by modified Gram-Schmidt.
   All are `stride` doubles long, a multiple of a tile. */
static void remove_components(const double *axes, int count, int64_t stride, double *vector) {
    for (const double *axis = axes; axis < axes + count * stride; axis += stride) {
        vdouble sum[4] = {{0}};
        for (int64_t j = 0; j < stride; j += 4 * DOUBLES) {
            UNROLL for (int v = 0; v < 4; v++) sum[v] +=
                load_vdouble(axis + j + v * DOUBLES) * load_vdouble(vector + j + v * DOUBLES);
        }
        double product = sum_lanes((sum[0] + sum[1]) + (sum[2] + sum[3]));
        for (int64_t j = 0; j < stride; j += DOUBLES)
            store_vdouble(vector + j, load_vdouble(vector + j) - product * load_vdouble(axis + j));
    }
}

/* Writes the int8 heads of a float32 tile. The tail's norm is spread over four features, which
   keeps the step small. */
static void quantize_heads(const km_tile *from, int64_t d, const km_head *head, km_tile_kind kind,
                           km_tile *to) {
    _Alignas(64) float words[KM_MAX_HEAD_AXES + 4][KM_TILE];
    km_tile heads = {.words = words[0]};
    int n_axes = head->n_axes;
    for (int lane = 0; lane < KM_TILE; lane += STRIP) {
        vfloat unused[STRIP_VECTORS] = {{0}};
        for (int a = 0; a < n_axes; a += CENTERS_AT_ONCE)
            score_block(from, lane, head->axes + a / KM_TILE, a % KM_TILE, CENTERS_AT_ONCE, d,
                        KM_SCORE_FLOAT32, words + a, unused, unused);
    }
    float rounding = (float)(d + 12) * sqrtf((float)n_axes) * 0x1p-24f;
    for (int lane = 0; lane < KM_TILE; lane += FLOATS) {
        vfloat half_squared_norm = load_vfloat(from->half_squared_norm + lane);
        vfloat squared_norm = 2 * half_squared_norm, squared_tail = squared_norm;
        for (int a = 0; a < n_axes; a++) {
            vfloat coordinate = load_vfloat(words[a] + lane);
            squared_tail = sub_product(squared_tail, coordinate, coordinate);
        }
        vfloat tail = sqrt_floats(max_floats(squared_tail, floats(0)));
        for (int a = n_axes; a < n_axes + 4; a++) store_vfloat(words[a] + lane, 0.5f * tail);
        vfloat squared_error = 3 * rounding * squared_norm;
        vfloat tail_error = min_floats(squared_error / tail, sqrt_floats(squared_error));
        store_vfloat(heads.half_squared_norm + lane, half_squared_norm);
        store_vfloat(heads.error_bound + lane, load_vfloat(from->error_bound + lane) + tail_error +
                                                   rounding * sqrt_floats(squared_norm));
    }
    quantize(&heads, n_axes + 4, kind, to);
}

/* Finds the position of each lane's lowest score among `count` centres, in consecutive panels. A
   tie or a NaN gives some other position, which may lie past the last. */
static void lowest_positions(const km_screen_result *panels, int count, int32_t *positions) {
    for (int lane = 0; lane < KM_TILE; lane += STRIP) {
        vfloat lowest[STRIP_VECTORS] = {floats(INFINITY), floats(INFINITY)};
        vint best[STRIP_VECTORS] = {{0}};
        for (int p = 0; p * KM_PANEL < count; p++) {
            UNROLL for (int v = 0; v < STRIP_VECTORS; v++) lowest[v] =
                min_floats(load_vfloat(panels[p].min_score + lane + v * FLOATS), lowest[v]);
        }
        for (int first = 0; first < count; first += KM_PANEL) {
            const km_screen_result *panel = panels + first / KM_PANEL;
            vint position = ints(first);
            for (int c = 0; c < km_min(KM_PANEL, count - first); c++, position += 1) {
                UNROLL for (int v = 0; v < STRIP_VECTORS; v++) {
                    vfloat score = load_vfloat(panel->score[c] + lane + v * FLOATS);
                    best[v] = or_where(not_above(score, lowest[v]), best[v], position);
                }
            }
        }
        memcpy(positions + lane, best, sizeof best);
    }
}

KM_INLINE float float_of_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* Bounds the distances of listed pairs by their int8 products over all features. Each takes the
   error bound of its own centre. It writes whole vectors of results. */
static void bound_pairs(const km_int8_pairs *pairs, const int32_t *ids, const int32_t *positions,
                        int count, float *lower, float *upper) {
    int64_t n_words = pairs->n_words, stride = n_words + KM_CACHE_EXTRA_WORDS;
    int64_t center_stride = km_padded_words(n_words);
    for (int first = 0; first < count; first += FLOATS) {
        _Alignas(64) float scores[FLOATS] = {0}, half_norms[FLOATS] = {0}, errors[FLOATS] = {0};
        for (int at = 0; at < FLOATS && first + at < count; at += 4) {
            const uint32_t *row[4], *center[4];
            int32_t position[4];
            UNROLL for (int p = 0; p < 4; p++) {
                int64_t pair = km_min(first + at + p, count - 1);
                position[p] = positions[pair];
                row[p] = pairs->rows + ids[pair] * stride;
                center[p] = pairs->centers + position[p] * center_stride;
            }
            vint sums[4] = {{0}};
            int64_t w = 0;
            for (; w + FLOATS <= n_words; w += FLOATS) {
                UNROLL for (int p = 0; p < 4; p++) sums[p] =
                    add_byte_products(sums[p], load_vint(row[p] + w), load_vint(center[p] + w));
            }
            /* The last vector ends with the row, and meets zeros where it overlaps. */
            UNROLL for (int p = 0; p < 4; p++) {
                if (w == n_words) break;
                sums[p] = add_byte_products(sums[p], load_vint(row[p] + n_words - FLOATS),
                                            load_vint(center[p] + w));
            }
            int_quad products = sum_lanes_of_four(sums);
            UNROLL for (int p = 0; p < 4; p++) {
                const km_center_header *header = pairs->headers + position[p];
                uint32_t step_and_error = row[p][n_words + 2];
                float product = (float)(products[p] + header->bias_correction) *
                                float_of_bits(step_and_error & 0xffff0000);
                scores[at + p] = header->half_squared_norm - product * header->step;
                half_norms[at + p] = float_of_bits(row[p][n_words]);
                errors[at + p] = float_of_bits(step_and_error << 16) + header->error_bound;
            }
        }
        vfloat norm = 2 * load_vfloat(half_norms);
        row_errors row = {.norm = norm,
                          .length = sqrt_floats(norm),
                          .error_bound = load_vfloat(errors),
                          .model = {.rounding = pairs->rounding}};
        store_vfloat(lower + first, lower_bound(row, load_vfloat(scores)));
        store_vfloat(upper + first, upper_bound(row, load_vfloat(scores)));
    }
}

/* Stores the first `count` centres of an int8 tile one by one, as `bound_pairs` reads them. */
static void store_centers(const km_tile *tile, int64_t n_words, int count, uint32_t *centers,
                          km_center_header *headers) {
    int64_t stride = km_padded_words(n_words), whole = n_words / FLOATS * FLOATS;
    int64_t overlap = whole + FLOATS - n_words;
    for (int lane = 0; lane < count; lane++) {
        uint32_t *center = centers + lane * stride;
        memset(center + whole, 0, (stride - whole) * sizeof *center);
        for (int64_t w = 0; w < n_words; w++)
            memcpy(center + w + (w < whole ? 0 : overlap), tile->words + w * KM_TILE + lane, 4);
        headers[lane] = (km_center_header){.half_squared_norm = tile->half_squared_norm[lane],
                                           .step = tile->step[lane],
                                           .error_bound = tile->error_bound[lane],
                                           .bias_correction = tile->bias_correction[lane]};
    }
}
