/* The kernels of simd/approximate.h. Byte c of word w in a block holds its feature 16 c + w, so
   shifts alone convert between bytes and floats, at any vector width. */
#pragma once

#include "simd/approximate.h"
#include "simd/score_kernels.h"

enum { BLOCK_WORDS = KM_INT8_BLOCK / 4, TRIAL_VECTORS = KM_TRIALS / FLOATS };

/* Every level rounds centres to the range that AVX2 can multiply without saturating. */
enum { PORTABLE_CENTER_LIMIT = 64 };

static const uint32_t ROW_WORD_BIAS = ROW_BYTE_BIAS * 0x01010101u;

KM_INLINE void to_frame_as(const void *row, int64_t d, const double *origin, double scale,
                           float *out, bool is_float64) {
    for (int64_t j = 0; j < d; j += DOUBLES) {
        vdouble x = (load_as_doubles(row, j, is_float64) - load_vdouble(origin + j)) * scale;
        x = max_doubles(min_doubles(x, doubles(0x1p40)), doubles(-0x1p40));
        store_vfloat_half(out + j, narrow(keep_lanes(first_lanes(km_min(d - j, DOUBLES)), x)));
    }
}

/* Writes (row - origin) * scale as floats, clipped so that no squared distance overflows. */
static void to_frame(const void *row, int64_t d, const double *origin, double scale, float *out,
                     bool is_float64) {
    WITH_FLAG(is_float64, to_frame_as, row, d, origin, scale, out);
}

/* Stores values * factor as point i, in whole multiples of a step of its own. */
static void quantize_point(const float *values, float factor, km_tile_kind kind,
                           const km_int8_points *points, int64_t i) {
    const float rounder = 0x1.8p23f; /* leaves the rounded integer in the low bits */
    int64_t stride = points->stride;
    int8_t *out = km_int8_point(points, i);
    vfloat peak[4] = {floats(0x1p-60f)};
    for (int64_t j = 0; j < stride; j += 4 * FLOATS) {
        UNROLL for (int c = 0; c < 4; c++) peak[c] =
            max_floats(abs_floats(load_vfloat(values + j + c * FLOATS)), peak[c]);
    }
    float top = max_float(max_floats(max_floats(peak[0], peak[1]), max_floats(peak[2], peak[3])));
    float inverse = (kind == KM_CENTER_TILE ? PORTABLE_CENTER_LIMIT : 127) / top;
    vint totals[4] = {{0}}; /* of the integers, and of their squares */
    for (int64_t j = 0; j < stride; j += KM_INT8_BLOCK) {
        UNROLL for (int w = 0; w < BLOCK_WORDS; w += FLOATS) {
            vword bytes = {0};
            UNROLL for (int c = 0; c < 4; c++) {
                vfloat x = load_vfloat(values + j + c * BLOCK_WORDS + w);
                vint whole = (vint)(x * inverse + rounder) - (vint)floats(rounder);
                totals[0] += whole;
                totals[1] += whole * whole;
                bytes |= ((vword)whole & 0xff) << 8 * c;
            }
            store_vword(out + j + 4 * w, kind == KM_ROW_TILE ? bytes ^ ROW_WORD_BIAS : bytes);
        }
    }
    int_quad total = sum_lanes_of_four(totals);
    km_int8_header *header = &points->headers[i];
    header->step = factor / inverse;
    header->half_squared_norm = 0.5f * (float)total[1] * header->step * header->step;
    header->bias_correction = -ROW_BYTE_BIAS * total[0];
}

/* Adds a row's integers times `factor` to `sum`. */
static void add_point(const int8_t *row, int64_t stride, float factor, float *sum) {
    for (int64_t j = 0; j < stride; j += KM_INT8_BLOCK) {
        UNROLL for (int w = 0; w < BLOCK_WORDS; w += FLOATS) {
            vword bytes = load_vword(row + j + 4 * w) ^ ROW_WORD_BIAS;
            UNROLL for (int c = 0; c < 4; c++) {
                float *to = sum + j + c * BLOCK_WORDS + w;
                vfloat whole = to_floats((vint)(bytes << (24 - 8 * c)) >> 24);
                store_vfloat(to, load_vfloat(to) + whole * factor);
            }
        }
    }
}

/* Writes the biased products of 4 * n_quads pairs. Each pair has the first row if `is_one_row`, and
   otherwise the first centre. */
KM_INLINE void pair_products(const int8_t *const *rows, const int8_t *const *centers, int n_quads,
                             bool is_one_row, int64_t stride, int_quad *products) {
    vint sums[8] = {{0}};
    for (int64_t j = 0; j < stride; j += VECTOR_BYTES) {
        UNROLL for (int p = 0; p < 4 * n_quads; p++) {
            sums[p] = add_byte_products(sums[p], load_vint(rows[is_one_row ? 0 : p] + j),
                                        load_vint(centers[is_one_row ? p : 0] + j));
        }
    }
    UNROLL for (int q = 0; q < n_quads; q++) products[q] = sum_lanes_of_four(sums + 4 * q);
}

/* Writes the product of each listed row with `axis`, in steps of the axis. */
static void project(const km_int8_points *rows, const int64_t *ids, int64_t count,
                    const km_int8_points *axis, float *out) {
    const int8_t *center = axis->bytes;
    for (int64_t first = 0; first < count; first += 4) {
        const int8_t *row[4];
        UNROLL for (int r = 0; r < 4; r++) {
            row[r] = km_int8_point(rows, ids[km_min(first + r, count - 1)]);
            if (first + r + 8 < count) km_prefetch_int8_point(rows, ids[first + r + 8]);
        }
        int_quad products;
        pair_products(row, &center, 1, false, rows->stride, &products);
        products += axis->headers->bias_correction;
        for (int r = 0; r < km_min(4, count - first); r++)
            out[first + r] = (float)products[r] * rows->headers[ids[first + r]].step;
    }
}

static const int32_t TRIAL_SLOTS[KM_TRIALS] = {0, 1, 2,  3,  4,  5,  6,  7,
                                               8, 9, 10, 11, 12, 13, 14, 15};

/* Writes the slots in order of their non-negative costs. A key is a cost whose last bits are
   replaced by its slot, so keys differ and ties go to the first slot. */
KM_INLINE void sort_slots(const float *costs, int32_t *order) {
    _Alignas(64) int32_t keys[KM_TRIALS], ranks[KM_TRIALS];
    vint key[TRIAL_VECTORS], rank[TRIAL_VECTORS] = {{0}};
    UNROLL for (int v = 0; v < TRIAL_VECTORS; v++) {
        key[v] = (load_vint(costs + v * FLOATS) & -KM_TRIALS) | load_vint(TRIAL_SLOTS + v * FLOATS);
        store_vint(keys + v * FLOATS, key[v]);
    }
    KEEP_IN_MEMORY(keys);
    UNROLL for (int slot = 0; slot < KM_TRIALS; slot++) {
        UNROLL for (int v = 0; v < TRIAL_VECTORS; v++) rank[v] +=
            (vint)((vword)(keys[slot] - key[v]) >> 31);
    }
    UNROLL for (int v = 0; v < TRIAL_VECTORS; v++) store_vint(ranks + v * FLOATS, rank[v]);
    KEEP_IN_MEMORY(ranks);
    UNROLL for (int slot = 0; slot < KM_TRIALS; slot++) order[ranks[slot]] = slot;
}

/* Writes a row's squared distances to its trials, and their costs by Hartigan's rule: joining a
   cluster of weight W adds W / (W + w) of the squared distance to the inertia, and leaving the
   first saves W / (W - w) of it. A repeated or unused cluster costs infinity. */
KM_INLINE void trial_costs(const int8_t *row, km_int8_header own, const km_int8_points *centers,
                           const int32_t *trial, float *squared, float *costs) {
    const int8_t *center[KM_TRIALS];
    const void *header[KM_TRIALS];
    _Alignas(64) int_quad products[KM_TRIALS / 4];
    UNROLL for (int slot = 0; slot < KM_TRIALS; slot++) {
        center[slot] = km_int8_point(centers, trial[slot]);
        header[slot] = centers->headers + trial[slot];
    }
    UNROLL for (int slot = 0; slot < KM_TRIALS; slot += 8)
        pair_products(&row, center + slot, 2, true, centers->stride, products + slot / 4);
    UNROLL for (int at = 0; at < KM_TRIALS; at += FLOATS) {
        vfloat field[4]; /* those of km_int8_header */
        load_transposed(header + at, 0, NULL, field);
        vfloat product =
            to_floats((vint)join_quads((const quad *)products + at / 4) + (vint)field[2]);
        vfloat half = (field[1] + own.half_squared_norm) - product * (field[0] * own.step);
        vfloat distance = max_floats(half + half, floats(0));
        vint slots = load_vint(TRIAL_SLOTS + at), ids = load_vint(trial + at), repeated = {0};
        UNROLL for (int slot = 0; slot < at + FLOATS - 1; slot++) repeated |=
            (ids == trial[slot]) & (slots > slot);
        vfloat joined =
            field[3] + choose_floats(slots == 0, floats(-own.weight), floats(own.weight));
        /* A row that is all of its cluster, to rounding, stays. */
        vfloat factor = choose_floats(joined > field[3] * 0x1p-16f, field[3] / joined, floats(0));
        store_vfloat(squared + at, distance);
        store_vfloat(costs + at, choose_floats(repeated, floats(INFINITY),
                                               min_floats(distance * factor, floats(INFINITY))));
    }
}

/* Writes the cheapest of each row's trials to its list, in order. The first trial is the row's own
   cluster. */
static void rank_trials(const km_int8_points *rows, int64_t first, int count,
                        const km_int8_points *centers, const int32_t (*trials)[KM_TRIALS],
                        int32_t (*lists)[KM_CANDIDATES], km_row_cost *costs) {
    /* Short centres give the processor too little work to hide its wait for the next. */
    bool prefetches =
        centers->stride <= 4 * KM_INT8_BLOCK && centers->count * centers->stride > 1 << 20;
    _Alignas(64) float squared[KM_TILE][KM_TRIALS], cost[KM_TILE][KM_TRIALS];
    for (int i = 0; i < count; i++) {
        for (int slot = 0; prefetches && i + 1 < count && slot < KM_TRIALS; slot++)
            km_prefetch_int8_point(centers, trials[i + 1][slot]);
        trial_costs(km_int8_point(rows, first + i), rows->headers[first + i], centers, trials[i],
                    squared[i], cost[i]);
    }
    for (int i = 0; i < count; i++) {
        int32_t order[KM_TRIALS];
        sort_slots(cost[i], order);
        UNROLL for (int c = 0; c < KM_CANDIDATES; c++) lists[i][c] = trials[i][order[c]];
        costs[i].squared = squared[i][order[0]];
        costs[i].margin = cost[i][order[1]] - costs[i].squared;
    }
}

/* Transposes KM_TILE points, from `first`, into a tile for the screen's products. */
static void points_to_tile(const km_int8_points *points, int64_t first, km_tile *tile) {
    for (int lane = 0; lane < KM_TILE; lane += FLOATS) {
        const void *point[FLOATS];
        for (int r = 0; r < FLOATS; r++) {
            km_int8_header header = points->headers[first + lane + r];
            point[r] = km_int8_point(points, first + lane + r);
            tile->step[lane + r] = header.step;
            tile->half_squared_norm[lane + r] = header.half_squared_norm;
            tile->bias_correction[lane + r] = header.bias_correction;
        }
        for (int64_t w = 0; w < points->stride / 4; w += 4) {
            vfloat word[4];
            load_transposed(point, w, NULL, word);
            UNROLL for (int c = 0; c < 4; c++)
                store_vfloat(tile->words + (w + c) * KM_TILE + lane, word[c]);
        }
    }
}

/* Scores a tile of rows against k centres, a multiple of KM_TRIALS, and writes near ones as the
   second half of each row's trials. They are the best of the winners of KM_TRIALS interleaved bins,
   which cost three operations a score and always include the nearest (Chern et al., 2022). */
static void scan_centers(const km_tile *rows, const km_tile *centers, int k, int64_t n_words,
                         km_screen_result *scores, int32_t (*trials)[KM_TRIALS]) {
    _Alignas(64) float best[KM_TRIALS][KM_TILE];
    _Alignas(64) int32_t winner[KM_TRIALS][KM_TILE];
    for (int first = 0; first < k; first += KM_PANEL / 2) {
        int count = (int)km_min(KM_PANEL / 2, k - first);
        score_as(rows, KM_TILE, centers, first, count, n_words, scores, KM_SCORE_INT8_UNFUSED);
        for (int bin = 0; bin < KM_TRIALS; bin++) {
            UNROLL for (int lane = 0; lane < KM_TILE; lane += FLOATS) {
                vfloat low = first ? load_vfloat(best[bin] + lane) : floats(INFINITY);
                vfloat index = first ? load_vfloat(winner[bin] + lane) : (vfloat)ints(bin);
                for (int c = bin; c < count; c += KM_TRIALS) {
                    vfloat score = load_vfloat(scores->score[c] + lane);
                    index = choose_floats(score < low, (vfloat)ints(first + c), index);
                    low = min_floats(score, low);
                }
                store_vfloat(best[bin] + lane, low);
                store_vfloat(winner[bin] + lane, index);
            }
        }
    }
    _Alignas(64) float half_squared[KM_TILE][KM_TRIALS];
    for (int lane = 0; lane < KM_TILE; lane++) {
        for (int bin = 0; bin < KM_TRIALS; bin++)
            half_squared[lane][bin] = fabsf(best[bin][lane] + rows->half_squared_norm[lane]);
    }
    for (int lane = 0; lane < KM_TILE; lane++) {
        int32_t order[KM_TRIALS];
        sort_slots(half_squared[lane], order);
        UNROLL for (int c = 0; c < KM_CANDIDATES; c++) trials[lane][KM_CANDIDATES + c] =
            winner[order[c]][lane];
    }
}

static const km_approximate_kernels APPROXIMATE_KERNELS = {
    .to_frame = to_frame,
    .quantize_point = quantize_point,
    .add_point = add_point,
    .project = project,
    .rank_trials = rank_trials,
    .points_to_tile = points_to_tile,
    .scan_centers = scan_centers,
};
