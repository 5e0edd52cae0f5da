#include "seeding/plusplus.h"

#include "assign/center_index.h"
#include "seeding/evaluator.h"

typedef struct {
    km_seeds seeds;
    km_candidate_evaluator *evaluator;
    km_reader reader;
    double *point, *ceilings;
    int trials, next_slot; /* the first candidate of the next step, if it was drawn early */
    int64_t rows[KM_MAX_CANDIDATES];
    double squared_when_drawn[KM_MAX_CANDIDATES];
} seeder;

/* Before this, each centre changes the potential too much for early draws to stay. */
enum { MIN_CENTERS_FOR_EARLY_DRAWS = 16 };

static int max_candidates(int trials, int64_t n_chosen, int64_t steps_left) {
    if (trials == 0 || trials > KM_MAX_CANDIDATES) return trials ? KM_MAX_CANDIDATES : 1;
    return trials * (n_chosen < MIN_CENTERS_FOR_EARLY_DRAWS
                         ? 1
                         : (int)km_min(KM_MAX_CANDIDATES / trials, steps_left));
}

static km_status review(seeder *self, km_team *team, int count) {
    self->seeds.candidates.k = count;
    for (int slot = 0; slot < count; slot++) {
        self->squared_when_drawn[slot] = self->seeds.potential.squared[self->rows[slot]];
        km_copy_row(&self->reader, self->rows[slot], self->point);
        km_move_center(&self->seeds.candidates, slot, self->point);
    }
    return self->evaluator->review(self->evaluator, team);
}

/* Gives this step's candidates, and tells whether they are the ones that were reviewed. */
static bool early_draws_stay(seeder *self, const double *uniforms, int64_t *rows) {
    const km_potential *potential = &self->seeds.potential;
    bool all_stay = true;
    for (int t = 0, slot = self->next_slot; t < self->trials; t++, slot++) {
        double chance = potential->squared[self->rows[slot]] / self->squared_when_drawn[slot];
        bool stays = uniforms[t] < chance;
        rows[t] = stays ? self->rows[slot]
                        : km_potential_draw(potential, (uniforms[t] - chance) / (1 - chance));
        all_stay &= stays;
    }
    return all_stay;
}

static km_status pick_by_trials(seeder *self, km_team *team, const double *uniforms,
                                int64_t steps_left, int *winner) {
    int trials = self->trials, slot = 0;
    int64_t early[KM_MAX_CANDIDATES];
    bool has_early = self->next_slot > 0 && self->next_slot < self->seeds.candidates.k;
    if (!has_early || !early_draws_stay(self, uniforms + trials, early)) {
        int count = max_candidates(trials, self->seeds.n_chosen, steps_left);
        for (; has_early && slot < trials; slot++) self->rows[slot] = early[slot];
        for (; slot < count; slot++) {
            self->rows[slot] = km_potential_draw(
                &self->seeds.potential, uniforms[slot / trials * 2 * trials + slot % trials]);
        }
        KM_TRY(review(self, team, count));
        self->next_slot = 0;
    }
    self->next_slot += trials;
    return self->evaluator->choose(self->evaluator, team, self->next_slot - trials, trials, winner);
}

/* For more trials than fit at once: the winner so far meets the next of them. */
static km_status pick_by_heats(seeder *self, km_team *team, const double *uniforms, int *winner) {
    for (int trial = 0; trial < self->trials;) {
        int count = 0;
        if (trial > 0) self->rows[count++] = self->rows[*winner];
        while (count < KM_MAX_CANDIDATES && trial < self->trials) {
            self->rows[count++] = km_potential_draw(&self->seeds.potential, uniforms[trial++]);
        }
        KM_TRY(review(self, team, count));
        KM_TRY(self->evaluator->choose(self->evaluator, team, 0, count, winner));
    }
    return KM_OK;
}

static km_status add_center(seeder *self, km_team *team, const double *uniforms, int64_t steps_left,
                            int64_t *row) {
    km_seeds *seeds = &self->seeds;
    int winner = 0;
    if (self->trials == 0) {
        self->rows[0] = km_potential_farthest(&seeds->potential, self->ceilings);
        KM_TRY(review(self, team, 1));
    } else if (self->trials <= KM_MAX_CANDIDATES) {
        KM_TRY(pick_by_trials(self, team, uniforms, steps_left, &winner));
    } else {
        KM_TRY(pick_by_heats(self, team, uniforms, &winner));
    }
    *row = self->rows[winner];
    KM_TRY(self->evaluator->adopt(self->evaluator, team, winner));
    if (seeds->chosen.k)
        km_move_center(&seeds->chosen, seeds->n_chosen, km_center(&seeds->candidates, winner));
    seeds->n_chosen++;
    return km_potential_commit(&seeds->potential, team);
}

static km_status seed(seeder *self, km_pool *pool, km_team *team, km_dataset *data,
                      const km_rows *given, int count, int trials) {
    km_seeds *seeds = &self->seeds;
    const km_rows *rows = &data->rows;
    km_potential_init(&seeds->potential, pool, rows, team->threads);
    km_centers_init(&seeds->candidates, pool, max_candidates(trials, given->n + count, count),
                    rows);
    if (!km_is_sparse(rows)) km_centers_init(&seeds->chosen, pool, (int)given->n + count, rows);
    seeds->n_chosen = (int)given->n;
    KM_ALLOC(pool, seeds->nearest, rows->n);
    KM_ALLOC(pool, self->point, rows->d);
    KM_ALLOC(pool, self->ceilings, seeds->potential.n_blocks);
    for (int64_t b = 0; self->ceilings && b < seeds->potential.n_blocks; b++)
        self->ceilings[b] = INFINITY;
    self->reader = km_reader_for(rows, pool);
    self->evaluator = data->has_tree ? km_tree_evaluator(pool, team, seeds, &data->tree)
                                     : km_screen_evaluator(pool, team, seeds, &data->screen_data);
    KM_TRY(km_pool_status(pool));
    if (seeds->chosen.k) KM_TRY(km_set_centers(team, &seeds->chosen, given));
    KM_TRY(km_nearest(team, rows, given, 1, seeds->nearest, seeds->potential.squared));
    KM_TRY(km_potential_start(&seeds->potential, team));
    return self->evaluator->start(self->evaluator, team);
}

km_status km_kmeans_plusplus(km_team *team, km_dataset *data, const km_rows *given,
                             const double *uniforms, int count, int trials, int64_t *rows) {
    km_pool pool = {0};
    seeder self = {.trials = trials};
    km_status status = seed(&self, &pool, team, data, given, count, trials);
    for (int64_t i = 0; status == KM_OK && i < count; i++) {
        rows[i] = -1;
        if (self.seeds.potential.total > 0)
            status = add_center(&self, team, uniforms + 2 * i * trials, count - i, &rows[i]);
        if (status == KM_OK) status = km_poll(team);
    }
    km_pool_free(&pool);
    return status;
}
