/* Kernels for problems that fit in cache, where testing bounds would cost more than it saves. */
#pragma once

#include "simd/exact_kernels.h"
#include "simd/small.h"

KM_INLINE int find_moves_as(km_columns rows, int count, km_listed_centers centers,
                            const int32_t *labels, const double *limits, km_move *moves) {
    typedef int32_t vint_half __attribute__((vector_size(VECTOR_BYTES / 2)));
    int n_moves = 0;
    for (int i = 0; i < count; i += POINTS_AT_ONCE) {
        vdouble minimum[POINT_VECTORS], own[POINT_VECTORS], best[POINT_VECTORS];
        UNROLL for (int v = 0; v < POINT_VECTORS; v++) {
            vint_half as_int;
            memcpy(&as_int, labels + i + v * DOUBLES, sizeof as_int);
            best[v] = own[v] = __builtin_convertvector(as_int, vdouble);
            minimum[v] = load_vdouble(limits + i + v * DOUBLES);
        }
        for (int c = 0; c < centers.n_listed; c++) {
            int32_t j = centers.listed[c];
            vdistances squares = distances_in_lanes(rows, i, centers.values + j * rows.d, 1);
            UNROLL for (int v = 0; v < POINT_VECTORS; v++) {
                vdouble cost = squares.to[0][v] * centers.factors[j];
                cost = choose_doubles((vlong)(own[v] == doubles(j)), doubles(INFINITY), cost);
                best[v] = choose_doubles((vlong)(cost < minimum[v]), doubles(j), best[v]);
                minimum[v] = min_doubles(cost, minimum[v]);
            }
        }
        UNROLL for (int v = 0; v < POINT_VECTORS; v++) {
            int first = i + v * DOUBLES;
            uint32_t stays = bits_not_above(abs_doubles(best[v] - own[v]), doubles(0));
            uint32_t in_range = km_low_bits(km_max(0, km_min(count - first, DOUBLES)));
            double targets[DOUBLES];
            store_vdouble(targets, best[v]);
            KM_EACH_BIT(lane, ~stays & in_range)
            moves[n_moves++] = (km_move){first + (int)lane, (int32_t)targets[lane]};
        }
    }
    return n_moves;
}

/* Lists the rows for which a listed centre, other than their own, costs less than their limit, each
   with the cheapest such centre. The cost is the exact squared distance times the centre's factor.
   The rows are doubles. Returns the length of the list. */
static int find_moves(const km_columns *rows, int count, const km_listed_centers *centers,
                      const int32_t *labels, const double *limits, km_move *moves) {
    return WITH_D(rows, true, find_moves_as, count, *centers, labels, limits, moves);
}

enum { CODE_VECTORS = 8 };

/* Writes |c|^2 / 2 - y.c for each centre c of the table, and returns the least. */
KM_INLINE float score_codes(const float *table, int n_scores, int d, const float *y,
                            float *scores) {
    vfloat minimum = floats(INFINITY);
    for (int first = 0; first < n_scores; first += CODE_VECTORS * FLOATS) {
        int within = first & (KM_CODE_BLOCK - 1);
        const float *column = table + (int64_t)(first - within) * (1 + d) + within;
        vfloat sums[CODE_VECTORS];
        UNROLL for (int v = 0; v < CODE_VECTORS; v++) sums[v] = load_vfloat(column + v * FLOATS);
        for (int j = 0; j < d; j++) {
            column += KM_CODE_BLOCK;
            UNROLL for (int v = 0; v < CODE_VECTORS; v++) sums[v] =
                sub_product(sums[v], floats(y[j]), load_vfloat(column + v * FLOATS));
        }
        UNROLL for (int v = 0; v < CODE_VECTORS; v++)
            store_vfloat(scores + first + v * FLOATS, sums[v]);
        UNROLL for (int half = CODE_VECTORS / 2; half > 0; half /= 2) {
            UNROLL for (int v = 0; v < half; v++) sums[v] = min_floats(sums[v], sums[v + half]);
        }
        minimum = min_floats(minimum, sums[0]);
    }
    return -max_float(-minimum);
}

/* Returns the one position whose score is within the limit, or -1 if there are several. */
KM_INLINE int32_t only_score_within(const float *scores, int n_scores, float limit) {
    /* A lane collects the bits of its positions and of their complements. They share a bit only if
       the lane has two positions. */
    vint seen = {0}, tag = ints(0x7fff << 16);
    for (int first = 0; first < n_scores; first += CODE_VECTORS * FLOATS) {
        UNROLL for (int v = 0; v < CODE_VECTORS; v++) {
            vmask is_within = not_above(load_vfloat(scores + first + v * FLOATS), floats(limit));
            seen = or_where(is_within, seen, tag);
            tag += 1 - (1 << 16);
        }
    }
    uint32_t lanes = mask_bits(unequal(seen, ints(0)));
    if (!lanes || (lanes & (lanes - 1))) return -1;
    int32_t words[FLOATS], lane = __builtin_ctz(lanes);
    store_vint(words, seen);
    return words[lane] & words[lane] >> 16 ? -1 : (words[lane] & 0xffff) * FLOATS + lane;
}

/* Returns the exactly nearest of the centres that score within the limit, or -1 if no distance is
   finite. */
static int32_t nearest_within(const km_subspace *subspace, const void *row, bool is_float64,
                              const float *scores, float limit) {
    km_batch batch;
    batch.count = 1;
    batch.is_float64 = is_float64;
    batch.row[0] = batch.row[2] = row;
    int32_t nearest = -1;
    double minimum = INFINITY, squared;
    for (int32_t j = 0; j < subspace->k; j++) {
        if (scores[j] > limit) continue;
        const double *center = subspace->centers + (int64_t)j * subspace->d;
        pair_distances(&batch, &center, subspace->d, &squared);
        if (!(squared < minimum)) continue;
        minimum = squared;
        nearest = j;
    }
    return nearest;
}

/* Finds each row's exactly nearest centre, over the d features from `first_feature` on. Returns
   false if a row has no finite distance. `scratch` holds KM_TILE * (d + 16) floats, and the scores
   of two rows.

   With |c| <= 1, rounding y, c and the d + 1 terms changes a score by less than
   (d + 4) 2^-24 (|y|^2 + 1). So the nearest centre scores within twice that of the least, and the
   margin has room for the rounding of the limit and of the exact distances. */
static bool nearest_codes(const km_subspace *subspace, const km_batch *rows, int64_t first_feature,
                          float *scratch, int32_t *codes) {
    int d = subspace->d, n_scores = (int)km_round_up(subspace->k, KM_CODE_BLOCK);
    int64_t stride = km_round_up(d, DOUBLES);
    float *ys = scratch + 2 * n_scores, margins[KM_TILE], limits[2];
    double underflow = 0x1p-1000 * subspace->scale * subspace->scale;
    for (int r = 0; r < rows->count; r++) {
        vdouble squares = {0};
        for (int j = 0; j < d; j += DOUBLES) {
            vdouble x = load_as_doubles(rows->row[r], first_feature + j, rows->is_float64);
            vdouble y = (x - load_vdouble(subspace->origin + j)) * subspace->scale;
            y = keep_lanes(first_lanes(km_min(d - j, DOUBLES)), y);
            store_vfloat_half(ys + r * stride + j, narrow(y));
            squares += y * y;
        }
        double norm = sum_lanes(squares);
        margins[r] = norm < 1e30 ? (float)((d + 8) * 0x1p-23 * (norm + 1) + underflow) : NAN;
    }
    /* Each row is settled after the next is scored, which hides the wait for its least score. */
    bool is_finite = true;
    for (int r = 0; r <= rows->count; r++) {
        if (r < rows->count) {
            limits[r & 1] = margins[r] + score_codes(subspace->table, n_scores, d, ys + r * stride,
                                                     scratch + (r & 1) * n_scores);
        }
        if (r == 0) continue;
        int last = r - 1;
        const float *scores = scratch + (last & 1) * n_scores;
        codes[last] = only_score_within(scores, n_scores, limits[last & 1]);
        if (codes[last] >= 0) continue;
        const char *row =
            (const char *)rows->row[last] + first_feature * (rows->is_float64 ? 8 : 4);
        codes[last] = nearest_within(subspace, row, rows->is_float64, scores, limits[last & 1]);
        is_finite &= codes[last] >= 0;
    }
    return is_finite;
}
