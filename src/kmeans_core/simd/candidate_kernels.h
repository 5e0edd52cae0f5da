/* These kernels turn scores into bounds on true distances, and bounds into the centres that may be
   nearest.

   A score gives the distance t between two approximations, to within `rounding`. By the triangle
   inequality the true distance is within their two error bounds of t. docs/exactness.md has the
   proof. Every test is written so that a NaN rules nothing out. */
#pragma once

#include "simd/score_kernels.h"

typedef struct {
    vfloat norm, length, error_bound; /* of a vector of rows; `norm` is squared */
    km_error_model model;
} row_errors;

KM_INLINE row_errors row_errors_at(const km_tile *rows, int lane, const km_error_model *model) {
    vfloat norm = 2 * load_vfloat(rows->half_squared_norm + lane);
    return (row_errors){.norm = norm,
                        .length = sqrt_floats(norm),
                        .error_bound = load_vfloat(rows->error_bound + lane),
                        .model = *model};
}

/* Returns the row's error bound plus that of any centre whose approximation is within t of it. */
KM_INLINE vfloat total_error(row_errors row, vfloat t) {
    return row.error_bound +
           min_floats(floats(row.model.absolute), row.model.relative * (row.length + t));
}

KM_INLINE vfloat upper_bound(row_errors row, vfloat score) {
    vfloat squared = add_product(row.norm, floats(2), score) + row.model.rounding * row.norm;
    vfloat t = sqrt_floats(max_floats(floats(0), squared));
    return (t + total_error(row, t)) * (1 + row.model.rounding);
}

KM_INLINE vfloat lower_bound(row_errors row, vfloat score) {
    vfloat squared = add_product(row.norm, floats(2), score) - row.model.rounding * row.norm;
    vfloat t = sqrt_floats(max_floats(floats(0), squared)) * (1 - row.model.rounding);
    return max_floats(t - total_error(row, t), floats(0));
}

/* Approximations farther apart than this belong to points farther apart than `upper`. */
KM_INLINE vfloat pruning_radius(row_errors row, vfloat upper) {
    vfloat base = upper + row.error_bound;
    vfloat by_relative = (base + row.model.relative * row.length) * (1 / (1 - row.model.relative));
    return min_floats(base + row.model.absolute, by_relative) * (1 + row.model.rounding);
}

/* Keeps each lane's `rank` lowest scores so far in lowest[rank][lane], ascending, and makes the
   last the `threshold_score`. No centre beyond its bound is among the `rank` nearest. */
static void keep_lowest_scores(km_screen_result *candidates, int count, int rank, float *lowest) {
    for (int lane = 0; lane < KM_TILE; lane += FLOATS) {
        float *last = lowest + (rank - 1) * KM_TILE + lane;
        for (int c = 0; c < count; c++) {
            vfloat score = load_vfloat(candidates->score[c] + lane);
            if (rank > 2 && !mask_bits(not_above(score, load_vfloat(last)))) continue;
            for (float *kept = lowest + lane; kept <= last; kept += KM_TILE) {
                vfloat previous = load_vfloat(kept);
                store_vfloat(kept, min_floats(score, previous));
                score = max_floats(score, previous);
            }
        }
        store_vfloat(candidates->threshold_score + lane, load_vfloat(last));
    }
}

#define BITS_4(n) 1u << (n), 2u << (n), 4u << (n), 8u << (n)
static const uint32_t BIT[32] = {BITS_4(0),  BITS_4(4),  BITS_4(8),  BITS_4(12),
                                 BITS_4(16), BITS_4(20), BITS_4(24), BITS_4(28)};

/* Marks the hits among scores first..end-1, within one word, and keeps the lowest other score. */
KM_INLINE void mark_hits(const km_screen_result *candidates, int lane, int first, int end,
                         const vfloat limit[STRIP_VECTORS], vint hits[STRIP_VECTORS],
                         vfloat min_other[STRIP_VECTORS], bool grouped) {
    const uint32_t *bit = BIT + first % 32;
    _Pragma("GCC unroll 2") for (int c = first; c < end; c++) {
        UNROLL for (int v = 0; v < STRIP_VECTORS; v++) {
            vfloat score = load_vfloat(candidates->score[c] + lane + v * FLOATS);
            hits[v] = or_where(not_above(score, limit[v]), hits[v], ints((int32_t)bit[c - first]));
            if (grouped) min_other[v] = min_where_above(min_other[v], score, limit[v]);
        }
    }
}

KM_INLINE void select_in_strip(const km_tile *rows, const km_error_model *model, int count,
                               int group_size, int outputs, km_screen_result *candidates, int lane,
                               bool grouped) {
    row_errors row[STRIP_VECTORS];
    vfloat limit[STRIP_VECTORS], min_other[STRIP_VECTORS];
    vint seen[STRIP_VECTORS] = {{0}}, extra[STRIP_VECTORS] = {{0}}, base[STRIP_VECTORS] = {{0}};
    uint32_t may_hit = 0;
    UNROLL for (int v = 0; v < STRIP_VECTORS; v++) {
        int at = lane + v * FLOATS;
        row[v] = row_errors_at(rows, at, model);
        vfloat min_score = load_vfloat(candidates->min_score + at),
               upper = load_vfloat(candidates->upper + at);
        upper =
            min_floats(upper_bound(row[v], load_vfloat(candidates->threshold_score + at)), upper);
        store_vfloat(candidates->upper + at, upper);
        vfloat t = pruning_radius(row[v], upper);
        limit[v] = 0.5f * (t * t - row[v].norm * (1 - model->rounding));
        min_other[v] = min_score;
        may_hit |= mask_bits(not_above(min_score, limit[v]));
        candidates->unbounded_lanes |= mask_bits(not_above(floats(INFINITY), limit[v])) << at;
        if (outputs & KM_WANT_HIT_LOWER)
            store_vfloat(candidates->hit_lower + at, lower_bound(row[v], min_score));
        if (outputs & KM_WANT_ERROR) {
            vfloat error = total_error(row[v], t);
            store_vfloat(candidates->error + at, (error * (2 * t + error)) * (1 + model->rounding) +
                                                     2 * model->rounding * (row[v].norm + t * t));
        }
    }
    if (!may_hit && (!grouped || group_size >= count)) {
        UNROLL for (int v = 0; v < grouped * STRIP_VECTORS; v++) store_vfloat(
            candidates->group_lower[0] + lane + v * FLOATS, lower_bound(row[v], min_other[v]));
        return;
    }

    int run = grouped && group_size < 32 ? group_size : 32, group = 0, group_end = group_size;
    UNROLL for (int v = 0; v < STRIP_VECTORS; v++) min_other[v] = floats(INFINITY);
    for (int first = 0; first < count; first += 32) {
        vint hits[STRIP_VECTORS] = {{0}};
        for (int c = first; c < km_min(first + 32, count); c += run) {
            int end = (int)km_min(c + run, count);
            mark_hits(candidates, lane, c, end, limit, hits, min_other, grouped);
            if (!grouped || (end < count && end < group_end)) continue;
            UNROLL for (int v = 0; v < STRIP_VECTORS; v++) {
                store_vfloat(candidates->group_lower[group] + lane + v * FLOATS,
                             lower_bound(row[v], min_other[v]));
                min_other[v] = floats(INFINITY);
            }
            group++;
            group_end += end < count ? group_size : 0;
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
        vint repeated = extra[v] | (seen[v] & (vint)((vword)seen[v] - 1));
        store_vint(candidates->only_hit + at, base[v] + position);
        candidates->hit_lanes |= mask_bits(unequal(seen[v], ints(0))) << at;
        candidates->ambiguous_lanes |= mask_bits(unequal(repeated, ints(0))) << at;
    }
}

/* Tightens `upper` by `threshold_score`, and marks as hits the centres whose lower bound is within
   it. Both bounds rise with the score, so one limit for each lane decides. With a `group_size`,
   which is a power of two or covers the panel, it also bounds each group's other centres. */
static void select_candidates(const km_tile *rows, const km_error_model *model, int count,
                              int group_size, int outputs, km_screen_result *candidates) {
    candidates->hit_lanes = candidates->ambiguous_lanes = candidates->unbounded_lanes = 0;
    for (int lane = 0; lane < KM_TILE; lane += STRIP)
        WITH_FLAG(group_size, select_in_strip, rows, model, count, group_size, outputs, candidates,
                  lane);
}

/* Moves the hits of `lanes` into two lists, in no set order, and returns how many. The lists need
   capacity for every pair and a vector more. */
static int list_hits(km_screen_result *candidates, uint32_t lanes, int count, int32_t *hit_lane,
                     int32_t *hit_center) {
    uint32_t *hits = (uint32_t *)candidates->hits;
    int n_hits = 0;
    for (int at = 0; at < km_round_up(count, 32); at += FLOATS) {
        uint32_t nonempty =
            mask_bits(unequal(load_vint(hits + at), ints(0))) & lanes >> at % KM_TILE;
        n_hits += list_bits(nonempty, at, hit_lane + n_hits);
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

/* Loosens the bounds of whole tiles by how far the centres moved, rounding outward, so that they
   hold by the triangle inequality (Hamerly, 2010; Ding et al., 2015). Marks the rows of each tile
   whose label may change, and returns how many of their group bounds fail. */
static int64_t update_bounds(int count, const int32_t *labels, int k, const float *center_drift,
                             const float *group_drift, int n_groups, float *upper, float *lower,
                             uint32_t *failing_rows) {
    int64_t n_failing = 0;
    for (int first = 0; first < count; first += KM_TILE) {
        uint32_t lanes = 0, present = km_low_bits(count - first);
        UNROLL for (int lane = 0; lane < KM_TILE; lane += FLOATS) {
            vfloat drift = look_up(center_drift, k, labels + first + lane);
            vfloat high = (load_vfloat(upper + first + lane) + drift) * (1 + 0x1p-22f);
            store_vfloat(upper + first + lane, high);
            for (int64_t g = 0; g < n_groups; g++) {
                float *at = lower + g * KM_TILE + lane;
                vfloat low = (load_vfloat(at) - group_drift[g]) * (1 - 0x1p-22f);
                store_vfloat(at, low);
                uint32_t fails = mask_bits(not_above(low, high)) << lane & present;
                lanes |= fails;
                n_failing += __builtin_popcount(fails);
            }
        }
        failing_rows[first / KM_TILE] = lanes;
        lower += (int64_t)n_groups * KM_TILE;
    }
    return n_failing;
}

/* Sets lanes[group * stride] to those lanes of `lane_mask`, in one tile, whose lower bound on the
   group does not exceed their upper bound. */
static void failing_groups(const float *upper, const float *lower, int n_groups, uint32_t lane_mask,
                           uint32_t *lanes, int64_t stride) {
    for (int g = 0; g < n_groups; g++) {
        uint32_t fails = 0;
        UNROLL for (int lane = 0; lane < KM_TILE; lane += FLOATS) {
            vfloat low = load_vfloat(lower + (int64_t)g * KM_TILE + lane);
            fails |= mask_bits(not_above(low, load_vfloat(upper + lane))) << lane;
        }
        lanes[g * stride] = fails & lane_mask;
    }
}

/* Writes first + lane for each of the lanes, and perhaps more up to a tile. Returns how many. */
static int list_lanes(uint32_t lanes, int32_t first, int32_t *ids) {
    int count = 0;
    UNROLL for (int lane = 0; lane < KM_TILE; lane += FLOATS) count +=
        list_bits(lanes >> lane & km_low_bits(FLOATS), first + lane, ids + count);
    return count;
}

/* Lists the rows whose radius is not below safe_radius[nearest], or all if that is NULL, and
   returns how many. No new centre can be nearer to the others (Raff, 2021). */
static int list_unpruned_rows(const float *radius, const float *safe_radius, const int32_t *nearest,
                              int count, int32_t *ids) {
    int n_listed = 0;
    for (int first = 0; first < count; first += FLOATS) {
        uint32_t lanes = km_low_bits(km_min(FLOATS, count - first));
        if (safe_radius && first + FLOATS <= count)
            lanes = mask_bits(not_above(look_up(safe_radius, INT32_MAX, nearest + first),
                                        load_vfloat(radius + first)));
        n_listed += list_bits(lanes, first, ids + n_listed);
    }
    return n_listed;
}

/* Marks, tile by tile, where two arrays differ. */
static void mark_differences(const int32_t *a, const int32_t *b, int count, uint32_t *lanes) {
    for (int first = 0; first < count; first += KM_TILE) {
        uint32_t differ = 0;
        UNROLL for (int lane = 0; lane < KM_TILE; lane += FLOATS) differ |=
            mask_bits(unequal(load_vint(a + first + lane), load_vint(b + first + lane))) << lane;
        lanes[first / KM_TILE] = differ & km_low_bits(count - first);
    }
}
