#include "seeding/plusplus.h"

#include "assign/center_index.h"
#include "seeding/evaluator.h"

typedef struct {
    km_seeding_state state;
    km_reader reader;
    double *point, *block_bounds;
    km_seeding_method method;
    const double *uniforms; /* [count][2][n_trials] */
    int n_trials, count;
    int next_slot; /* the first candidate of the next step, if it was drawn early */
    int64_t rows[KM_MAX_CANDIDATES];
    double squared_when_drawn[KM_MAX_CANDIDATES];
} seeder;

/* With fewer centres, each one changes the potential so much that early draws are rejected. */
enum { MIN_CENTERS_FOR_EARLY_DRAWS = 16 };

static int max_candidates(int n_trials, int64_t n_chosen, int64_t steps_left) {
    if (n_trials > KM_MAX_CANDIDATES) return KM_MAX_CANDIDATES;
    if (n_chosen < MIN_CENTERS_FOR_EARLY_DRAWS) return n_trials;
    return n_trials * (int)km_min(KM_MAX_CANDIDATES / n_trials, steps_left);
}

static km_status prepare(seeder *self, km_team *team, int count) {
    self->state.candidates.k = count;
    for (int slot = 0; slot < count; slot++) {
        self->squared_when_drawn[slot] = self->state.potential.squared[self->rows[slot]];
        km_copy_row(&self->reader, self->rows[slot], self->point);
        km_move_center(&self->state.candidates, slot, self->point);
    }
    return self->state.evaluator->prepare(self->state.evaluator, team);
}

/* Writes this step's candidates to `rows`, and tells whether all the early draws were accepted. */
static bool accept_early_draws(seeder *self, const double *uniforms, int64_t *rows) {
    const km_potential *potential = &self->state.potential;
    bool all_accepted = true;
    for (int t = 0; t < self->n_trials; t++) {
        int slot = self->next_slot + t;
        double probability = potential->squared[self->rows[slot]] / self->squared_when_drawn[slot];
        bool is_accepted = uniforms[t] < probability;
        double rescaled = (uniforms[t] - probability) / (1 - probability);
        rows[t] = is_accepted ? self->rows[slot] : km_potential_draw(potential, rescaled);
        all_accepted &= is_accepted;
    }
    return all_accepted;
}

static km_status select_among_trials(seeder *self, km_team *team, const double *uniforms,
                                     int64_t steps_left, int *best) {
    int n_trials = self->n_trials, slot = 0;
    int64_t early[KM_MAX_CANDIDATES];
    bool has_early = self->next_slot > 0 && self->next_slot < self->state.candidates.k;
    if (!has_early || !accept_early_draws(self, uniforms + n_trials, early)) {
        int count = max_candidates(n_trials, self->state.n_chosen, steps_left);
        for (; has_early && slot < n_trials; slot++) self->rows[slot] = early[slot];
        for (; slot < count; slot++) {
            double uniform = uniforms[slot / n_trials * 2 * n_trials + slot % n_trials];
            self->rows[slot] = km_potential_draw(&self->state.potential, uniform);
        }
        KM_TRY(prepare(self, team, count));
        self->next_slot = 0;
    }
    int first = self->next_slot;
    self->next_slot += n_trials;
    return self->state.evaluator->select_best(self->state.evaluator, team, first, n_trials, best);
}

/* Takes more than KM_MAX_CANDIDATES trials in batches, each of which includes the best so far. */
static km_status select_in_batches(seeder *self, km_team *team, const double *uniforms, int *best) {
    for (int trial = 0; trial < self->n_trials;) {
        int count = 0;
        if (trial > 0) self->rows[count++] = self->rows[*best];
        while (count < KM_MAX_CANDIDATES && trial < self->n_trials)
            self->rows[count++] = km_potential_draw(&self->state.potential, uniforms[trial++]);
        KM_TRY(prepare(self, team, count));
        KM_TRY(self->state.evaluator->select_best(self->state.evaluator, team, 0, count, best));
    }
    return KM_OK;
}

static km_status add_next_center(seeder *self, km_team *team, int64_t step, int64_t *row) {
    km_seeding_state *state = &self->state;
    int best = 0;
    if (self->method == KM_MAXIMIN) {
        self->rows[0] = km_potential_farthest(&state->potential, self->block_bounds);
        KM_TRY(prepare(self, team, 1));
    } else {
        const double *uniforms = self->uniforms + 2 * step * self->n_trials;
        KM_TRY(self->n_trials > KM_MAX_CANDIDATES
                   ? select_in_batches(self, team, uniforms, &best)
                   : select_among_trials(self, team, uniforms, self->count - step, &best));
    }
    *row = self->rows[best];
    KM_TRY(state->evaluator->add_center(state->evaluator, team, best));
    if (state->chosen.k)
        km_move_center(&state->chosen, state->n_chosen, km_center(&state->candidates, best));
    state->n_chosen++;
    return km_potential_commit(&state->potential, team);
}

km_status km_seed_centers(km_team *team, km_dataset *data, const km_rows *given,
                          km_seeding_method method, const double *uniforms, int count, int n_trials,
                          int64_t *rows) {
    KM_SCOPED km_pool pool = {0};
    seeder self = {.method = method, .uniforms = uniforms, .n_trials = n_trials, .count = count};
    km_seeding_state *state = &self.state;

    km_potential_init(&state->potential, &pool, &data->rows, team->threads);
    int capacity = method == KM_MAXIMIN ? 1 : max_candidates(n_trials, given->n + count, count);
    km_centers_init(&state->candidates, &pool, capacity, &data->rows);
    if (!km_is_sparse(&data->rows))
        km_centers_init(&state->chosen, &pool, (int)given->n + count, &data->rows);
    state->n_chosen = (int)given->n;
    KM_ALLOC(&pool, state->nearest, data->rows.n);
    KM_ALLOC(&pool, self.point, data->rows.d);
    KM_ALLOC(&pool, self.block_bounds, state->potential.n_blocks);
    for (int64_t b = 0; self.block_bounds && b < state->potential.n_blocks; b++)
        self.block_bounds[b] = INFINITY;
    self.reader = km_reader_for(&data->rows, &pool);
    KM_TRY(km_pool_status(&pool));
    if (state->chosen.k) KM_TRY(km_set_centers(team, &state->chosen, given));
    KM_TRY(km_nearest(team, &data->rows, given, 1, state->nearest, state->potential.squared));
    KM_TRY(km_potential_start(&state->potential, team));
    KM_TRY(data->has_tree ? km_tree_evaluator(&pool, team, state, &data->tree)
                          : km_screen_evaluator(&pool, team, state, &data->screen_data));

    for (int64_t i = 0; i < count; i++) {
        rows[i] = -1;
        if (self.state.potential.total > 0) KM_TRY(add_next_center(&self, team, i, &rows[i]));
        KM_TRY(km_poll(team));
    }
    return KM_OK;
}
