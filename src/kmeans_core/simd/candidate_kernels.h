/* From scores to bounds on true distances, and from bounds to the centres still in question.

   A score gives the distance t between two stand-ins, to within `rounding`. By the triangle
   inequality the true distance is within the two losses of t. docs/exactness.md has the proof.
   Every test is written so that a NaN rules nothing out. */
#pragma once

#include "simd/score_kernels.h"

typedef struct {
    vfloat norm, length, error_bound; /* of a vector of rows; `norm` is squared */
    km_error_model error_model;
} lens;

KM_INLINE lens lens_at(const km_tile *rows, int lane, const km_error_model *error_model) {
    vfloat norm = 2 * load_vfloat(rows->half_norm + lane);
    return (lens){norm, sqrt_floats(norm), load_vfloat(rows->error_bound + lane), *error_model};
}

/* Both losses, for a centre whose stand-in is within t of the row's. */
KM_INLINE vfloat losses(lens row, vfloat t) {
    return row.error_bound +
           min_floats(floats(row.error_model.flat), row.error_model.relative * (row.length + t));
}

KM_INLINE vfloat upper_bound(lens row, vfloat score) {
    vfloat squared = add_product(row.norm, floats(2), score) + row.error_model.rounding * row.norm;
    vfloat t = sqrt_floats(max_floats(floats(0), squared));
    return (t + losses(row, t)) * (1 + row.error_model.rounding);
}

KM_INLINE vfloat lower_bound(lens row, vfloat score) {
    vfloat squared = add_product(row.norm, floats(2), score) - row.error_model.rounding * row.norm;
    vfloat t = sqrt_floats(max_floats(floats(0), squared)) * (1 - row.error_model.rounding);
    return max_floats(t - losses(row, t), floats(0));
}

/* Stand-ins farther apart than this belong to points farther apart than `upper`. */
KM_INLINE vfloat stand_in_reach(lens row, vfloat upper) {
    vfloat base = upper + row.error_bound;
    vfloat by_relative =
        (base + row.error_model.relative * row.length) * (1 / (1 - row.error_model.relative));
    return min_floats(base + row.error_model.flat, by_relative) * (1 + row.error_model.rounding);
}

/* Keeps each lane's `rank` least scores in ranked[rank][lane], and makes the greatest the pace. */
static void keep_lowest_scores(km_candidates *candidates, int count, int rank, float *ranked) {
    for (int lane = 0; lane < KM_TILE; lane += FLOATS) {
        float *last = ranked + (rank - 1) * KM_TILE + lane;
        for (int c = 0; c < count; c++) {
            vfloat score = load_vfloat(candidates->score[c] + lane);
            if (rank > 2 && !mask_bits(not_above(score, load_vfloat(last)))) continue;
            for (float *kept = ranked + lane; kept <= last; kept += KM_TILE) {
                vfloat held = load_vfloat(kept);
                store_vfloat(kept, min_floats(score, held));
                score = max_floats(score, held);
            }
        }
        store_vfloat(candidates->threshold_score + lane, load_vfloat(last));
    }
}

#define BITS_4(n) 1u << (n), 2u << (n), 4u << (n), 8u << (n)
static const uint32_t BIT[32] = {BITS_4(0),  BITS_4(4),  BITS_4(8),  BITS_4(12),
                                 BITS_4(16), BITS_4(20), BITS_4(24), BITS_4(28)};

/* Marks the hits among scores first..end-1, within one word, and folds the others into `rest`. */
KM_INLINE void mark_hits(const km_candidates *candidates, int lane, int first, int end,
                         const vfloat limit[STRIP_VECTORS], vint hits[STRIP_VECTORS],
                         vfloat rest[STRIP_VECTORS], bool grouped) {
    const uint32_t *bit = BIT + first % 32;
    _Pragma("GCC unroll 2") for (int c = first; c < end; c++, bit++) {
        UNROLL for (int v = 0; v < STRIP_VECTORS; v++) {
            vfloat score = load_vfloat(candidates->score[c] + lane + v * FLOATS);
            hits[v] = or_where(not_above(score, limit[v]), hits[v], ints((int32_t)*bit));
            if (grouped) rest[v] = min_where_above(rest[v], score, limit[v]);
        }
    }
}

KM_INLINE void select_in_strip(const km_tile *rows, const km_error_model *error_model, int count,
                               int group_size, int wants, km_candidates *candidates, int lane,
                               bool grouped) {
    lens row[STRIP_VECTORS];
    vfloat limit[STRIP_VECTORS], rest[STRIP_VECTORS];
    vint seen[STRIP_VECTORS] = {{0}}, extra[STRIP_VECTORS] = {{0}}, base[STRIP_VECTORS] = {{0}};
    uint32_t possible = 0;
    UNROLL for (int v = 0; v < STRIP_VECTORS; v++) {
        int at = lane + v * FLOATS;
        row[v] = lens_at(rows, at, error_model);
        vfloat least = load_vfloat(candidates->least + at),
               upper = load_vfloat(candidates->upper + at);
        upper =
            min_floats(upper_bound(row[v], load_vfloat(candidates->threshold_score + at)), upper);
        store_vfloat(candidates->upper + at, upper);
        vfloat t = stand_in_reach(row[v], upper);
        limit[v] = 0.5f * (t * t - row[v].norm * (1 - error_model->rounding));
        rest[v] = least;
        possible |= mask_bits(not_above(least, limit[v]));
        candidates->unbounded_lanes |= mask_bits(not_above(floats(INFINITY), limit[v])) << at;
        if (wants & KM_WANT_NEAREST)
            store_vfloat(candidates->nearest + at, lower_bound(row[v], least));
        if (wants & KM_WANT_ERROR) {
            vfloat both = losses(row[v], t);
            store_vfloat(candidates->error + at,
                         (both * (2 * t + both)) * (1 + error_model->rounding) +
                             2 * error_model->rounding * (row[v].norm + t * t));
        }
    }
    if (!possible && (!grouped || group_size >= count)) {
        UNROLL for (int v = 0; v < grouped * STRIP_VECTORS; v++) {
            store_vfloat(candidates->rest[0] + lane + v * FLOATS, lower_bound(row[v], rest[v]));
        }
        return;
    }

    int run = grouped && group_size < 32 ? group_size : 32, group = 0, group_end = group_size;
    UNROLL for (int v = 0; v < STRIP_VECTORS; v++) rest[v] = floats(INFINITY);
    for (int first = 0; first < count; first += 32) {
        vint hits[STRIP_VECTORS] = {{0}};
        for (int c = first; c < km_min(first + 32, count); c += run) {
            int end = (int)km_min(c + run, count);
            mark_hits(candidates, lane, c, end, limit, hits, rest, grouped);
            if (!grouped || (end < count && end < group_end)) continue;
            UNROLL for (int v = 0; v < STRIP_VECTORS; v++) {
                store_vfloat(candidates->rest[group] + lane + v * FLOATS,
                             lower_bound(row[v], rest[v]));
                rest[v] = floats(INFINITY);
            }
            group++, group_end += end < count ? group_size : 0;
        }
        UNROLL for (int v = 0; v < STRIP_VECTORS; v++) {
            store_vint(candidates->hits[first / 32] + lane + v * FLOATS, hits[v]);
            extra[v] = or_where(unequal(seen[v], ints(0)), extra[v], hits[v]);
            base[v] = or_where(unequal(hits[v], ints(0)), base[v], ints(first));
            seen[v] |= hits[v];
        }
    }
    UNROLL for (int v = 0; v < STRIP_VECTORS; v++) {
        int at = lane + v * FLOATS;
        vint position = ((vint)to_floats(seen[v]) >> 23 & 0xff) - 127; /* of a single bit */
        vint more = extra[v] | (seen[v] & (vint)((vword)seen[v] - 1));
        store_vint(candidates->only_hit + at, base[v] + position);
        candidates->hit_lanes |= mask_bits(unequal(seen[v], ints(0))) << at;
        candidates->ambiguous_lanes |= mask_bits(unequal(more, ints(0))) << at;
    }
}

/* Tightens `upper` by `threshold_score` and finds the centres within it. With a `group_size`, which
   is a power of two or covers the panel, it also bounds the other centres of each group. */
static void select_candidates(const km_tile *rows, const km_error_model *error_model, int count,
                              int group_size, int wants, km_candidates *candidates) {
    candidates->hit_lanes = candidates->ambiguous_lanes = candidates->unbounded_lanes = 0;
    for (int lane = 0; lane < KM_TILE; lane += STRIP) {
        WITH_FLAG(group_size, select_in_strip, rows, error_model, count, group_size, wants,
                  candidates, lane);
    }
}

/* Takes the hits of `lanes` out of the sieve as two lists, in no set order. The lists need room for
   a vector more than every pair. */
static int list_hits(km_candidates *candidates, uint32_t lanes, int count, int32_t *hit_lane,
                     int32_t *hit_center) {
    uint32_t *hits = (uint32_t *)candidates->hits;
    int n_hits = 0;
    for (int at = 0; at < km_round_up(count, 32); at += FLOATS) {
        uint32_t some = mask_bits(unequal(load_vint(hits + at), ints(0))) & lanes >> at % KM_TILE;
        n_hits += list_bits(some, at, hit_lane + n_hits);
    }
    /* A word with more bits joins the queue again: nested loops would be mispredicted. */
    for (int i = 0; i < n_hits; i++) {
        uint32_t at = hit_lane[i], bits = hits[at];
        hit_lane[i] = at % KM_TILE;
        hit_center[i] = at - at % KM_TILE + __builtin_ctz(bits);
        hits[at] = bits &= bits - 1;
        hit_lane[n_hits] = at;
        n_hits += bits != 0;
    }
    return n_hits;
}

/* Loosens the bounds of whole tiles by how far centres moved, rounding outward. Marks the rows of
   each tile whose label is in doubt, and returns how many of their groups are. */
static int64_t update_bounds(int count, const int32_t *labels, int k, const float *center_drift,
                             const float *group_drift, int n_groups, float *upper, float *lower,
                             uint32_t *doubtful) {
    int64_t failing = 0;
    for (int first = 0; first < count; first += KM_TILE, lower += (int64_t)n_groups * KM_TILE) {
        uint32_t lanes = 0, present = km_low_bits(count - first);
        UNROLL for (int lane = 0; lane < KM_TILE; lane += FLOATS) {
            vfloat own = look_up(center_drift, k, labels + first + lane);
            vfloat high = (load_vfloat(upper + first + lane) + own) * (1 + 0x1p-22f);
            store_vfloat(upper + first + lane, high);
            for (int64_t g = 0; g < n_groups; g++) {
                float *at = lower + g * KM_TILE + lane;
                vfloat low = (load_vfloat(at) - group_drift[g]) * (1 - 0x1p-22f);
                store_vfloat(at, low);
                uint32_t fails = mask_bits(not_above(low, high)) << lane & present;
                lanes |= fails;
                failing += __builtin_popcount(fails);
            }
        }
        doubtful[first / KM_TILE] = lanes;
    }
    return failing;
}

/* For one tile, those lanes of `among` whose bound on each group fails. */
static void failing_groups(const float *upper, const float *lower, int n_groups, uint32_t among,
                           uint32_t *lanes, int64_t stride) {
    for (int g = 0; g < n_groups; g++, lower += KM_TILE) {
        uint32_t fails = 0;
        UNROLL for (int lane = 0; lane < KM_TILE; lane += FLOATS) {
            fails |= mask_bits(not_above(load_vfloat(lower + lane), load_vfloat(upper + lane)))
                     << lane;
        }
        lanes[g * stride] = fails & among;
    }
}

/* Writes first + lane for each of the lanes, and perhaps more up to a tile. Returns how many. */
static int list_lanes(uint32_t lanes, int32_t first, int32_t *ids) {
    int count = 0;
    UNROLL for (int lane = 0; lane < KM_TILE; lane += FLOATS) {
        count += list_bits(lanes >> lane & km_low_bits(FLOATS), first + lane, ids + count);
    }
    return count;
}

/* Lists the rows whose radius reaches safe[nearest], or all of them if there is no `safe`. */
static int list_within_reach(const float *radius, const float *safe, const int32_t *nearest,
                             int count, int32_t *ids) {
    int n_listed = 0;
    for (int first = 0; first < count; first += FLOATS) {
        uint32_t lanes = km_low_bits(km_min(FLOATS, count - first));
        if (safe && first + FLOATS <= count) {
            lanes = mask_bits(
                not_above(look_up(safe, INT32_MAX, nearest + first), load_vfloat(radius + first)));
        }
        n_listed += list_bits(lanes, first, ids + n_listed);
    }
    return n_listed;
}

/* Marks, tile by tile, where two arrays differ. */
static void differing(const int32_t *a, const int32_t *b, int count, uint32_t *lanes) {
    for (int first = 0; first < count; first += KM_TILE) {
        uint32_t differ = 0;
        UNROLL for (int lane = 0; lane < KM_TILE; lane += FLOATS) {
            differ |= mask_bits(unequal(load_vint(a + first + lane), load_vint(b + first + lane)))
                      << lane;
        }
        lanes[first / KM_TILE] = differ & km_low_bits(count - first);
    }
}
