#include "seeding/plusplus.h"

#include "assign/nearest.h"
#include "seeding/judge.h"

typedef struct {
    km_seeds seeds;
    km_judge *judge;
    km_reader reader;
    double *point, *ceilings;
    int64_t rows[KM_MOST_CANDIDATES];
} seeder;

static void nominate(seeder *self, int slot, int64_t row) {
    self->rows[slot] = row;
    km_copy_row(&self->reader, row, self->point);
    km_move_center(&self->seeds.candidates, slot, self->point);
}

static km_status add_center(seeder *self, km_team *team, const double *uniforms, int trials,
                            int64_t *row) {
    km_seeds *seeds = &self->seeds;
    int winner = 0;
    if (trials == 0) {
        nominate(self, 0, km_potential_farthest(&seeds->potential, self->ceilings));
        KM_TRY(self->judge->choose(self->judge, team, &winner));
    }
    /* Trials beyond one heat meet the winner so far. */
    for (int trial = 0; trial < trials;) {
        int slot = 0;
        if (trial > 0) nominate(self, slot++, self->rows[winner]);
        for (; slot < seeds->candidates.k && trial < trials; slot++) {
            nominate(self, slot, km_potential_draw(&seeds->potential, uniforms[trial++]));
        }
        KM_TRY(self->judge->choose(self->judge, team, &winner));
    }
    *row = self->rows[winner];
    KM_TRY(self->judge->adopt(self->judge, team, winner));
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
    km_centers_init(&seeds->candidates, pool, (int)km_max(1, km_min(trials, KM_MOST_CANDIDATES)),
                    rows);
    if (!km_is_sparse(rows)) km_centers_init(&seeds->chosen, pool, (int)given->n + count, rows);
    seeds->n_chosen = (int)given->n;
    KM_TAKE(pool, seeds->nearest, rows->n);
    KM_TAKE(pool, self->point, rows->d);
    KM_TAKE(pool, self->ceilings, seeds->potential.n_blocks);
    for (int64_t b = 0; self->ceilings && b < seeds->potential.n_blocks; b++)
        self->ceilings[b] = INFINITY;
    self->reader = km_reader_for(rows, pool);
    self->judge = data->has_tree ? km_tree_judge(pool, team, seeds, &data->tree)
                                 : km_screen_judge(pool, team, seeds, &data->space);
    KM_TRY(km_pool_status(pool));
    if (seeds->chosen.k) KM_TRY(km_place_centers(team, &seeds->chosen, 0, given));
    KM_TRY(km_nearest(team, rows, given, 1, seeds->nearest, seeds->potential.squared));
    KM_TRY(km_potential_start(&seeds->potential, team));
    return self->judge->start(self->judge, team);
}

km_status km_plusplus(km_team *team, km_dataset *data, const km_rows *given, const double *uniforms,
                      int count, int trials, int64_t *rows) {
    km_pool pool = {0};
    seeder self = {0};
    km_status status = seed(&self, &pool, team, data, given, count, trials);
    for (int64_t i = 0; status == KM_OK && i < count; i++) {
        rows[i] = -1;
        if (self.seeds.potential.total > 0)
            status = add_center(&self, team, uniforms + i * trials, trials, &rows[i]);
        if (status == KM_OK) status = km_poll(team);
    }
    km_pool_free(&pool);
    return status;
}
