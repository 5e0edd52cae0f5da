#include "refine/coreset.h"

enum { SPARE = 2, MIN_SAMPLE = 16, MAX_SAMPLE_BYTES = 32 << 20, UNIT_BITS = 48 };

int km_max_coreset_size(const km_rows *rows) {
    if (km_is_sparse(rows)) return KM_MAX_CORESET_ROWS;
    int64_t affordable = km_max(MIN_SAMPLE, MAX_SAMPLE_BYTES / (8 * rows->d));
    return (int)km_min(KM_MAX_CORESET_ROWS, SPARE + affordable);
}

typedef struct {
    double per_squared, per_weight;
    int64_t passed, next_mark;
    int n_marks;
} sampler;

/* Passes the marks that have been reached, and counts them. They are unevenly spaced, so that rows
   in a repeating order are not always met in the same phase. */
static int pass_marks(sampler *self) {
    int before = self->n_marks;
    for (;; self->n_marks++) {
        int64_t in_128ths = 64 + 128 * self->n_marks + self->n_marks * 79 % 128;
        self->next_mark = in_128ths << (UNIT_BITS - 7);
        if (self->next_mark > self->passed) return self->n_marks - before;
    }
}

km_status km_draw_coresets(const km_rows *rows, int k, const km_costs *by_row,
                           const double *inertia, const double *cluster_weights, int64_t *passed,
                           km_coresets *drawn) {
    km_pool pool = {0};
    sampler *samplers;
    if (!KM_ALLOC_ZEROS(&pool, samplers, k)) return KM_NO_MEMORY;
    int64_t room = km_max_coreset_size(rows);
    for (int j = 0; j < k; j++) {
        double half = (double)((room - SPARE) / 2);
        if (inertia[j] > 0x1p-1000 && cluster_weights[j] > 0x1p-1000)
            samplers[j] = (sampler){half / inertia[j], half / cluster_weights[j], passed[j]};
        pass_marks(&samplers[j]);
    }
    drawn->count = 0;
    for (int64_t row = 0; row < rows->n && drawn->count < k * room; row++) {
        int32_t j = by_row->labels[row];
        sampler *own = &samplers[j];
        double weight = km_weight(rows, row), squared = by_row->squared[row];
        double chance = weight * squared * own->per_squared + weight * own->per_weight;
        if (chance < 1) {
            own->passed += (int64_t)(chance * (double)(1ll << UNIT_BITS));
            if (own->passed < own->next_mark) continue;
        }
        double share = weight / cluster_weights[j];
        int64_t at = drawn->count++;
        drawn->rows[at] = row, drawn->clusters[at] = j, drawn->squared[at] = squared;
        drawn->shares[at] = chance < 1 ? share / chance * pass_marks(own) : share;
    }
    for (int j = 0; j < k; j++) passed[j] = samplers[j].passed;
    km_pool_free(&pool);
    return KM_OK;
}
