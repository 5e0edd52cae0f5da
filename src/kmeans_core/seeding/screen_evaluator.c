/* Evaluates seeding candidates with the low-precision screen.

   One pass scores every candidate, records the rows to which it may be nearest, and bounds its gain
   (the decrease in potential) from both sides with the screen's error bound. Exact distances are
   needed only for candidates whose upper bound reaches the best lower bound, and for the rows of
   the chosen one. A row within half the distance from its centre to every candidate is not read at
   all, by the triangle inequality (Raff, 2021). */
#include "exact/distance.h"
#include "screen/screen.h"
#include "seeding/evaluator.h"

typedef struct {
    _Alignas(64) km_tile_loader loader;
    km_screen_result *candidates;
    km_int8_policy int8_policy;
    int32_t *ids;
    double min_gain[KM_MAX_CANDIDATES], max_gain[KM_MAX_CANDIDATES], units[KM_MAX_CANDIDATES];
    double lost_gain[KM_MAX_CANDIDATES]; /* gain taken by centres added since the pass */
    int64_t n_hits;
} worker;

/* What the pass of exact distances does with a row that is nearer to a candidate. */
typedef enum { COUNT_GAIN, ASSIGN_ROW } verify_mode;

typedef struct {
    km_candidate_evaluator evaluator;
    km_seeding_state *state;
    km_screen screen;
    const km_frame *frame;
    int threads, block_rows;
    int64_t n, n_blocks, n_hits;
    float *radius;      /* [n], an upper bound on the distance to the row's centre, in the frame */
    float *safe_radius; /* [n_chosen]; no candidate is nearest to a row within this radius */
    bool has_safe_radii;
    bool is_screened; /* if not, any candidate may be nearest to a row beyond its safe radius */
    /* Each block lists, from its own first index, the rows to which a candidate may be nearest. */
    uint16_t *hit_row;
    uint32_t *hit_mask;
    int32_t *block_hits;
    uint32_t shortlist;
    verify_mode mode;
    worker *workers;
} screen_evaluator;

enum { CENTERS_PER_TASK = 16, PAIRS_AT_ONCE = 256 };

static void find_safe_radii(void *context, km_span span, int thread) {
    screen_evaluator *self = context;
    const km_seeding_state *state = self->state;
    km_rows candidates = km_centers_as_rows(&state->candidates);
    km_reader reader = {.rows = &candidates};
    for (int32_t j = (int32_t)span.first; j < span.first + span.count; j++) {
        int32_t center_ids[KM_TILE];
        double squared[KM_TILE], nearest = INFINITY;
        for (int c = 0; c < candidates.n; c++) center_ids[c] = j;
        km_distances(&reader, &state->chosen, 0, NULL, center_ids, (int)candidates.n, squared);
        for (int c = 0; c < candidates.n; c++)
            nearest = squared[c] < nearest ? squared[c] : nearest;
        self->safe_radius[j] = km_lower_in_frame(self->frame, 0.5 * sqrt(nearest));
    }
}

static void bound_gains(screen_evaluator *self, worker *local, const km_tile *tile, int lane,
                        int64_t row) {
    const km_potential *potential = &self->state->potential;
    const km_screen_result *candidates = local->candidates;
    double inverse = 1 / self->frame->scale, to_data_units = inverse * inverse;
    double squared = potential->squared[row], weight = km_weight(potential->rows, row);
    double error = candidates->error[lane] * to_data_units + 0x1p-30 * squared;
    KM_EACH_BIT(c, candidates->hits[0][lane]) {
        double approximate =
            2 * ((double)tile->half_squared_norm[lane] + candidates->score[c][lane]);
        double gain = squared - approximate * to_data_units;
        double upper = gain + error < squared ? gain + error : squared;
        local->min_gain[c] += weight * (gain - error > 0 ? gain - error : 0);
        local->max_gain[c] += weight * (upper > 0 ? upper : 0);
    }
}

static void screen_block(void *context, int64_t task, int thread) {
    screen_evaluator *self = context;
    worker *local = &self->workers[thread];
    km_screen_result *candidates = local->candidates;
    km_span span = km_block(task, self->block_rows, self->n);
    const float *radius = self->radius + span.first;
    int k = self->state->candidates.k, n_hits = 0;
    int n_listed = km_simd->screen->list_unpruned_rows(
        radius, self->has_safe_radii ? self->safe_radius : NULL, self->state->nearest + span.first,
        span.count, local->ids);
    bool use_int8 = local->int8_policy.use_int8;
    for (; !self->is_screened && n_hits < n_listed; n_hits++) {
        self->hit_row[span.first + n_hits] = (uint16_t)local->ids[n_hits];
        self->hit_mask[span.first + n_hits] = km_low_bits(k);
    }
    for (int at = 0; self->is_screened && at < n_listed; at += KM_TILE) {
        const int32_t *ids = local->ids + at;
        int count = (int)km_min(KM_TILE, n_listed - at);
        const km_tile *tile =
            km_load_tile(&local->loader, span.first, ids, n_listed - at, use_int8);
        for (int lane = 0; lane < count; lane++) candidates->upper[lane] = radius[ids[lane]];
        km_score(&self->screen, &local->loader, count, use_int8, 0, k, candidates);
        for (int lane = 0; lane < KM_TILE; lane++)
            candidates->threshold_score[lane] = INFINITY; /* keeps the radius */
        km_simd->screen->select_candidates(tile, &self->screen.error_model[use_int8], k, 0,
                                           KM_WANT_ERROR, candidates);
        KM_EACH_BIT(lane, candidates->hit_lanes & km_low_bits(count)) {
            self->hit_row[span.first + n_hits] = (uint16_t)ids[lane];
            self->hit_mask[span.first + n_hits++] = candidates->hits[0][lane];
            bound_gains(self, local, tile, lane, span.first + ids[lane]);
        }
    }
    self->block_hits[task] = n_hits;
    local->n_hits += n_hits;
    km_int8_policy_update(&local->int8_policy, self->screen.screen_data, n_listed,
                          (int64_t)n_listed * k, 0);
}

static void evaluate_pairs(screen_evaluator *self, int thread, int64_t first, const int32_t *ids,
                           const int32_t *center_ids, const uint32_t *hit_mask, int count) {
    worker *local = &self->workers[thread];
    km_potential *potential = &self->state->potential;
    double squared[PAIRS_AT_ONCE];
    int n_false_hits = 0;
    km_distances(&local->loader.reader, &self->state->candidates, first, ids, center_ids, count,
                 squared);
    for (int i = 0; i < count; i++) {
        int64_t row = first + ids[i];
        double before = potential->squared[row];
        if (!(squared[i] < before)) {
            n_false_hits++;
        } else if (self->mode == ASSIGN_ROW) {
            km_potential_decrease(potential, thread, row, before, squared[i]);
            self->radius[row] = km_upper_in_frame(self->frame, sqrt(squared[i]));
            double gain = km_weight(potential->rows, row) * (before - squared[i]);
            KM_EACH_BIT(c, hit_mask[i]) local->lost_gain[c] += gain;
            self->state->nearest[row] = self->state->n_chosen;
        } else {
            local->units[center_ids[i]] += km_fixed_point_potential(potential, row, before) -
                                           km_fixed_point_potential(potential, row, squared[i]);
        }
    }
    km_int8_policy_update(&local->int8_policy, self->screen.screen_data, 0, 0, n_false_hits);
}

static void verify_block(void *context, int64_t task, int thread) {
    screen_evaluator *self = context;
    int64_t first = task * self->block_rows;
    int32_t ids[PAIRS_AT_ONCE], center_ids[PAIRS_AT_ONCE];
    uint32_t hit_mask[PAIRS_AT_ONCE];
    int count = 0;
    for (int64_t hit = first; hit < first + self->block_hits[task]; hit++) {
        KM_EACH_BIT(c, self->hit_mask[hit] & self->shortlist) {
            ids[count] = self->hit_row[hit];
            center_ids[count] = c;
            hit_mask[count] = self->hit_mask[hit];
            km_prefetch_row(self->screen.screen_data->rows, first + ids[count]);
            if (++count < PAIRS_AT_ONCE) continue;
            evaluate_pairs(self, thread, first, ids, center_ids, hit_mask, count);
            count = 0;
        }
    }
    if (count) evaluate_pairs(self, thread, first, ids, center_ids, hit_mask, count);
}

static km_status verify(screen_evaluator *self, km_team *team, uint32_t shortlist,
                        verify_mode mode) {
    self->shortlist = shortlist;
    self->mode = mode;
    double cycles = self->n_hits * km_distance_cycles(self->screen.screen_data->rows);
    return km_parallel_for(team, self->n_blocks, cycles, verify_block, self);
}

/* Returns a mask of the candidates that the bounds cannot rule out as the best. */
static uint32_t make_shortlist(const screen_evaluator *self, int first, int count) {
    double min_gain[KM_MAX_CANDIDATES] = {0}, max_gain[KM_MAX_CANDIDATES] = {0};
    for (const worker *local = self->workers; local < self->workers + self->threads; local++) {
        for (int c = first; c < first + count; c++) {
            min_gain[c] += local->min_gain[c] * (1 - 0x1p-12) - local->lost_gain[c] * (1 + 0x1p-12);
            max_gain[c] += local->max_gain[c];
        }
    }
    /* Rounding to units can change a gain by one unit for each row. */
    double rounding = self->n_hits * (2 / self->state->potential.scale + 0x1p-1060);
    double threshold = min_gain[first + km_argmax(min_gain + first, count)] - rounding;
    uint32_t shortlist = 0;
    for (int c = first; c < first + count; c++)
        shortlist |= (uint32_t)!(max_gain[c] < threshold) << c;
    return shortlist;
}

static km_status prepare(km_candidate_evaluator *evaluator, km_team *team) {
    screen_evaluator *self = (screen_evaluator *)evaluator;
    km_seeding_state *state = self->state;
    const km_screen_data *screen_data = self->screen.screen_data;
    int k = state->candidates.k;
    bool use_int8 = self->workers[0].int8_policy.use_int8;
    double scan_cycles = self->n * (km_load_cycles(screen_data, use_int8) +
                                    k * km_score_cycles(screen_data, use_int8));
    double safe_cycles = state->n_chosen * (k * km_distance_cycles(screen_data->rows));
    self->has_safe_radii = !km_is_sparse(screen_data->rows) && safe_cycles < scan_cycles / 4;
    if (self->has_safe_radii)
        KM_TRY(km_for_blocks(team, state->n_chosen, CENTERS_PER_TASK, safe_cycles, find_safe_radii,
                             self));
    self->screen.needs_full_refresh = true;
    if (self->is_screened) KM_TRY(km_screen_refresh(team, &self->screen));

    for (worker *local = self->workers; local < self->workers + self->threads; local++) {
        for (int c = 0; c < k; c++)
            local->min_gain[c] = local->max_gain[c] = local->lost_gain[c] = 0;
        local->n_hits = 0;
    }
    KM_TRY(km_parallel_for(team, self->n_blocks, scan_cycles, screen_block, self));
    self->n_hits = 0;
    for (int t = 0; t < self->threads; t++) self->n_hits += self->workers[t].n_hits;
    return KM_OK;
}

static km_status select_best(km_candidate_evaluator *evaluator, km_team *team, int first, int count,
                             int *best) {
    screen_evaluator *self = (screen_evaluator *)evaluator;
    uint32_t shortlist =
        self->is_screened ? make_shortlist(self, first, count) : km_low_bits(count) << first;
    for (int t = 0; t < self->threads; t++)
        memset(self->workers[t].units, 0, sizeof self->workers[t].units);
    if (shortlist & (shortlist - 1)) KM_TRY(verify(self, team, shortlist, COUNT_GAIN));
    double units[KM_MAX_CANDIDATES];
    for (int c = first; c < first + count; c++) {
        units[c] = shortlist >> c & 1 ? 0 : -1;
        for (int t = 0; t < self->threads; t++) units[c] += self->workers[t].units[c];
    }
    *best = first + km_argmax(units + first, count);
    return KM_OK;
}

static km_status add_center(km_candidate_evaluator *evaluator, km_team *team, int best) {
    return verify((screen_evaluator *)evaluator, team, 1u << best, ASSIGN_ROW);
}

static void set_radii(void *context, km_span span, int thread) {
    screen_evaluator *self = context;
    const km_frame frame = *self->frame;
    for (int64_t row = span.first; row < span.first + span.count; row++)
        self->radius[row] = km_upper_in_frame(&frame, sqrt(self->state->potential.squared[row]));
}

km_status km_screen_evaluator(km_pool *pool, km_team *team, km_seeding_state *state,
                              km_screen_data *screen_data) {
    screen_evaluator *self;
    if (!KM_ALLOC_ZEROS(pool, self, 1)) return KM_NO_MEMORY;
    int64_t n = screen_data->rows->n;
    self->evaluator = (km_candidate_evaluator){
        .prepare = prepare, .select_best = select_best, .add_center = add_center};
    state->evaluator = &self->evaluator;
    self->state = state;
    self->frame = &screen_data->frame;
    self->threads = team->threads;
    self->n = n;
    self->block_rows =
        km_block_rows(team, n, km_load_cycles(screen_data, screen_data->may_use_int8), 2048);
    self->n_blocks = km_ceil_div(n, self->block_rows);
    const km_rows *rows = screen_data->rows;
    self->is_screened =
        km_is_sparse(rows) || !km_is_too_wide_to_screen(n, rows->d, state->candidates.k);
    self->screen.screen_data = screen_data;
    if (self->is_screened) km_screen_init(&self->screen, pool, screen_data, &state->candidates);
    KM_ALLOC(pool, self->radius, n);
    KM_ALLOC(pool, self->safe_radius, state->chosen.k);
    KM_ALLOC(pool, self->hit_row, n);
    KM_ALLOC(pool, self->hit_mask, n);
    KM_ALLOC(pool, self->block_hits, self->n_blocks);
    KM_ALLOC(pool, self->workers, team->threads);
    for (int t = 0; !pool->failed && t < team->threads; t++) {
        worker *local = &self->workers[t];
        local->int8_policy = km_int8_policy_for(screen_data);
        if (self->is_screened) {
            km_tile_loader_init(&local->loader, pool, screen_data);
        } else {
            local->loader.reader = km_reader_for(rows, pool);
        }
        KM_ALLOC(pool, local->ids, self->block_rows);
        KM_ALLOC_ZEROS(pool, local->candidates, 1);
    }
    KM_TRY(km_pool_status(pool));
    return km_for_blocks(team, self->n, self->block_rows, 5.0 * self->n, set_radii, self);
}
