/* Seeding through the screen. One pass scores every candidate, notes the rows that each might take,
   and brackets what each would save. Exact distances are needed only for candidates whose brackets
   reach the leader's, and for the rows of the winner. Rows much nearer their centre than any
   candidate is are not read at all (the triangle inequality, as in Raff, 2021). */
#include "exact/distance.h"
#include "screen/screen.h"
#include "seeding/evaluator.h"
#include "simd/screen.h"

typedef struct {
    _Alignas(64) km_loader loader;
    km_candidates *candidates;
    km_int8_policy int8_policy;
    int32_t *ids;
    double least[KM_MAX_CANDIDATES], most[KM_MAX_CANDIDATES], units[KM_MAX_CANDIDATES];
    double forestalled[KM_MAX_CANDIDATES]; /* what later centres saved of a candidate's rows */
    int64_t n_hits;
} worker;

typedef struct {
    km_candidate_evaluator evaluator;
    km_seeds *seeds;
    km_screen screen;
    int threads, block_rows;
    int64_t n, n_blocks, n_hits;
    float *radius; /* by row: bounds the distance to its centre, in the frame */
    float *safe; /* by chosen centre: rows within this radius are beyond every candidate's reach */
    bool has_safe;
    /* Each block's rows that some candidate may take, from the start of the block's own range */
    uint16_t *hit_row;
    uint32_t *hit_by;
    int32_t *block_hits;
    uint32_t contenders;
    bool is_adopting;
    worker *workers;
} screen_judge;

enum { CENTERS_PER_TASK = 16, PAIRS_AT_ONCE = 256 };

static void find_safe_radii(void *context, int64_t task, int thread) {
    screen_judge *self = context;
    const km_seeds *seeds = self->seeds;
    km_rows candidates = km_centers_as_rows(&seeds->candidates);
    km_reader reader = {.rows = &candidates};
    km_span span = km_block(task, CENTERS_PER_TASK, seeds->n_chosen);
    for (int32_t j = (int32_t)span.first; j < span.first + span.count; j++) {
        int32_t same[KM_TILE];
        double squared[KM_TILE], least = INFINITY;
        for (int c = 0; c < candidates.n; c++) same[c] = j;
        km_distances(&reader, &seeds->chosen, 0, NULL, same, (int)candidates.n, squared);
        for (int c = 0; c < candidates.n; c++) least = squared[c] < least ? squared[c] : least;
        self->safe[j] = km_lower_in_frame(&self->screen.screen_data->frame, 0.5 * sqrt(least));
    }
}

static void bracket_savings(screen_judge *self, worker *own, const km_tile *tile, int lane,
                            int64_t row) {
    const km_potential *potential = &self->seeds->potential;
    const km_candidates *candidates = own->candidates;
    double inverse = 1 / self->screen.screen_data->frame.scale, unscale = inverse * inverse;
    double squared = potential->squared[row], weight = km_weight(potential->rows, row);
    double error = candidates->error[lane] * unscale + 0x1p-30 * squared;
    KM_EACH_BIT(c, candidates->hits[0][lane]) {
        double saving =
            squared - 2 * ((double)tile->half_norm[lane] + candidates->score[c][lane]) * unscale;
        double least = saving - error > 0 ? saving - error : 0;
        double most = saving + error < squared ? saving + error : squared;
        own->least[c] += weight * least;
        own->most[c] += weight * (most > 0 ? most : 0);
    }
}

static void screen_block(void *context, int64_t task, int thread) {
    screen_judge *self = context;
    worker *own = &self->workers[thread];
    km_candidates *candidates = own->candidates;
    km_span span = km_block(task, self->block_rows, self->n);
    const float *radius = self->radius + span.first;
    int k = self->seeds->candidates.k, n_hits = 0;
    int n_listed =
        km_simd->screen->list_within_reach(radius, self->has_safe ? self->safe : NULL,
                                           self->seeds->nearest + span.first, span.count, own->ids);
    bool bytes = own->int8_policy.bytes;
    for (int at = 0; at < n_listed; at += KM_TILE) {
        const int32_t *ids = own->ids + at;
        int count = (int)km_min(KM_TILE, n_listed - at);
        const km_tile *tile = km_load(&own->loader, span.first, ids, n_listed - at, bytes);
        for (int lane = 0; lane < count; lane++) candidates->upper[lane] = radius[ids[lane]];
        km_score(&self->screen, &own->loader, count, bytes, 0, k, candidates);
        for (int lane = 0; lane < KM_TILE; lane++)
            candidates->threshold_score[lane] = INFINITY; /* keeps the radius */
        km_simd->screen->select_candidates(tile, &self->screen.error_model[bytes], k, 0,
                                           KM_WANT_ERROR, candidates);
        KM_EACH_BIT(lane, candidates->hit_lanes & km_low_bits(count)) {
            self->hit_row[span.first + n_hits] = (uint16_t)ids[lane];
            self->hit_by[span.first + n_hits++] = candidates->hits[0][lane];
            bracket_savings(self, own, tile, lane, span.first + ids[lane]);
        }
    }
    self->block_hits[task] = n_hits;
    own->n_hits += n_hits;
    km_int8_policy_update(&own->int8_policy, self->screen.screen_data, n_listed,
                          (int64_t)n_listed * k, 0);
}

static void settle_pairs(screen_judge *self, int thread, int64_t first, const int32_t *ids,
                         const int32_t *which, const uint32_t *hit_by, int count) {
    worker *own = &self->workers[thread];
    km_potential *potential = &self->seeds->potential;
    double squared[PAIRS_AT_ONCE];
    int in_vain = 0;
    km_distances(&own->loader.reader, &self->seeds->candidates, first, ids, which, count, squared);
    for (int i = 0; i < count; i++) {
        int64_t row = first + ids[i];
        double before = potential->squared[row];
        if (!(squared[i] < before)) {
            in_vain++;
        } else if (self->is_adopting) {
            km_potential_lower(potential, thread, row, before, squared[i]);
            self->radius[row] =
                km_upper_in_frame(&self->screen.screen_data->frame, sqrt(squared[i]));
            double saved = km_weight(potential->rows, row) * (before - squared[i]);
            KM_EACH_BIT(c, hit_by[i]) own->forestalled[c] += saved;
            self->seeds->nearest[row] = self->seeds->n_chosen;
        } else {
            own->units[which[i]] +=
                km_units(potential, row, before) - km_units(potential, row, squared[i]);
        }
    }
    km_int8_policy_update(&own->int8_policy, self->screen.screen_data, 0, 0, in_vain);
}

static void verify_block(void *context, int64_t task, int thread) {
    screen_judge *self = context;
    int64_t first = task * self->block_rows;
    int32_t ids[PAIRS_AT_ONCE], which[PAIRS_AT_ONCE];
    uint32_t hit_by[PAIRS_AT_ONCE];
    int count = 0;
    for (int64_t hit = first; hit < first + self->block_hits[task]; hit++) {
        KM_EACH_BIT(c, self->hit_by[hit] & self->contenders) {
            ids[count] = self->hit_row[hit], which[count] = c, hit_by[count] = self->hit_by[hit];
            km_prefetch_row(self->screen.screen_data->rows, first + ids[count]);
            if (++count < PAIRS_AT_ONCE) continue;
            settle_pairs(self, thread, first, ids, which, hit_by, count);
            count = 0;
        }
    }
    if (count) settle_pairs(self, thread, first, ids, which, hit_by, count);
}

static km_status verify(screen_judge *self, km_team *team, uint32_t contenders, bool is_adopting) {
    self->contenders = contenders, self->is_adopting = is_adopting;
    double cycles = self->n_hits * km_distance_cycles(self->screen.screen_data->rows);
    return km_for(team, self->n_blocks, cycles, verify_block, self);
}

/* The candidates that the brackets cannot put behind another. */
static uint32_t find_contenders(const screen_judge *self, int first, int count) {
    double least[KM_MAX_CANDIDATES] = {0}, most[KM_MAX_CANDIDATES] = {0};
    for (const worker *own = self->workers; own < self->workers + self->threads; own++) {
        for (int c = first; c < first + count; c++) {
            least[c] += own->least[c] * (1 - 0x1p-12) - own->forestalled[c] * (1 + 0x1p-12);
            most[c] += own->most[c];
        }
    }
    /* Rounding to units can change a saving by one for each row. */
    double rounding = self->n_hits * (2 / self->seeds->potential.scale + 0x1p-1060);
    double bar = least[first + km_argmax(least + first, count)] - rounding;
    uint32_t contenders = 0;
    for (int c = first; c < first + count; c++) contenders |= (uint32_t)!(most[c] < bar) << c;
    return contenders;
}

static km_status review(km_candidate_evaluator *evaluator, km_team *team) {
    screen_judge *self = (screen_judge *)evaluator;
    km_seeds *seeds = self->seeds;
    const km_screen_data *screen_data = self->screen.screen_data;
    int k = seeds->candidates.k;
    bool bytes = self->workers[0].int8_policy.bytes;
    double scan_cycles =
        self->n * (km_load_cycles(screen_data, bytes) + k * km_score_cycles(screen_data, bytes));
    double safe_cycles = seeds->n_chosen * (k * km_distance_cycles(screen_data->rows));
    self->has_safe = !km_is_sparse(screen_data->rows) && safe_cycles < scan_cycles / 4;
    if (self->has_safe)
        KM_TRY(km_for(team, km_ceil_div(seeds->n_chosen, CENTERS_PER_TASK), safe_cycles,
                      find_safe_radii, self));
    self->screen.is_new = true;
    KM_TRY(km_screen_refresh(team, &self->screen));

    for (worker *own = self->workers; own < self->workers + self->threads; own++) {
        for (int c = 0; c < k; c++) own->least[c] = own->most[c] = own->forestalled[c] = 0;
        own->n_hits = 0;
    }
    KM_TRY(km_for(team, self->n_blocks, scan_cycles, screen_block, self));
    self->n_hits = 0;
    for (int t = 0; t < self->threads; t++) self->n_hits += self->workers[t].n_hits;
    return KM_OK;
}

static km_status choose(km_candidate_evaluator *evaluator, km_team *team, int first, int count,
                        int *winner) {
    screen_judge *self = (screen_judge *)evaluator;
    uint32_t contenders = find_contenders(self, first, count);
    for (int t = 0; t < self->threads; t++)
        memset(self->workers[t].units, 0, sizeof self->workers[t].units);
    if (contenders & (contenders - 1)) KM_TRY(verify(self, team, contenders, false));
    double units[KM_MAX_CANDIDATES];
    for (int c = first; c < first + count; c++) {
        units[c] = contenders >> c & 1 ? 0 : -1;
        for (int t = 0; t < self->threads; t++) units[c] += self->workers[t].units[c];
    }
    *winner = first + km_argmax(units + first, count);
    return KM_OK;
}

static km_status adopt(km_candidate_evaluator *evaluator, km_team *team, int winner) {
    return verify((screen_judge *)evaluator, team, 1u << winner, true);
}

static void set_radii(void *context, int64_t task, int thread) {
    screen_judge *self = context;
    km_span span = km_block(task, self->block_rows, self->n);
    const km_frame frame = self->screen.screen_data->frame;
    for (int64_t row = span.first; row < span.first + span.count; row++) {
        self->radius[row] = km_upper_in_frame(&frame, sqrt(self->seeds->potential.squared[row]));
    }
}

static km_status start(km_candidate_evaluator *evaluator, km_team *team) {
    screen_judge *self = (screen_judge *)evaluator;
    return km_for(team, self->n_blocks, 5.0 * self->n, set_radii, self);
}

km_candidate_evaluator *km_screen_evaluator(km_pool *pool, const km_team *team, km_seeds *seeds,
                                            km_screen_data *screen_data) {
    screen_judge *self;
    if (!KM_ALLOC(pool, self, 1)) return NULL;
    int64_t n = screen_data->rows->n;
    *self = (screen_judge){{start, review, choose, adopt}, seeds, .threads = team->threads, .n = n};
    self->block_rows =
        km_block_rows(team, n, km_load_cycles(screen_data, screen_data->may_use_int8), 2048);
    self->n_blocks = km_ceil_div(n, self->block_rows);
    km_screen_init(&self->screen, pool, screen_data, &seeds->candidates);
    KM_ALLOC(pool, self->radius, n);
    KM_ALLOC(pool, self->safe, seeds->chosen.k);
    KM_ALLOC(pool, self->hit_row, n);
    KM_ALLOC(pool, self->hit_by, n);
    KM_ALLOC(pool, self->block_hits, self->n_blocks);
    KM_ALLOC(pool, self->workers, team->threads);
    for (int t = 0; !pool->failed && t < team->threads; t++) {
        worker *own = &self->workers[t];
        own->int8_policy = km_int8_policy_for(screen_data);
        km_loader_init(&own->loader, pool, screen_data);
        KM_ALLOC(pool, own->ids, self->block_rows);
        KM_ALLOC_ZEROS(pool, own->candidates, 1);
    }
    return &self->evaluator;
}
