#include "refine/coreset.h"

/* Systematic sampling may draw EXTRA_ROWS more than it aims for. MAX_SAMPLE_BYTES limits the dense
   copy of one coreset that each thread makes in splits.c. */
enum { EXTRA_ROWS = 2, MIN_SAMPLE = 16, MAX_SAMPLE_BYTES = 32 << 20, UNIT_BITS = 48 };

int km_max_coreset_size(const km_rows *rows) {
    if (km_is_sparse(rows)) return KM_MAX_CORESET_ROWS;
    int64_t within_budget = km_max(MIN_SAMPLE, MAX_SAMPLE_BYTES / (8 * rows->d));
    return (int)km_min(KM_MAX_CORESET_ROWS, EXTRA_ROWS + within_budget);
}

typedef struct {
    double per_squared, per_weight;
    int64_t cumulative_units, next_threshold;
    int n_thresholds;
} sampler;

/* Advances past the thresholds that have been reached, and returns their number. They are unevenly
   spaced, so that periodic data is not always sampled in the same phase. */
static int advance_thresholds(sampler *self) {
    int before = self->n_thresholds;
    for (;; self->n_thresholds++) {
        int64_t in_128ths = 64 + 128 * self->n_thresholds + self->n_thresholds * 79 % 128;
        self->next_threshold = in_128ths << (UNIT_BITS - 7);
        if (self->next_threshold > self->cumulative_units) return self->n_thresholds - before;
    }
}

km_status km_sample_coresets(const km_rows *rows, int k, const km_costs *by_row,
                             const double *inertia, const double *cluster_weights,
                             int64_t *cumulative_units, km_coresets *drawn) {
    KM_SCOPED km_pool pool = {0};
    sampler *samplers;
    if (!KM_ALLOC_ZEROS(&pool, samplers, k)) return KM_NO_MEMORY;
    int64_t capacity = km_max_coreset_size(rows);
    for (int j = 0; j < k; j++) {
        double half = (double)((capacity - EXTRA_ROWS) / 2);
        if (inertia[j] > 0x1p-1000 && cluster_weights[j] > 0x1p-1000)
            samplers[j] = (sampler){.per_squared = half / inertia[j],
                                    .per_weight = half / cluster_weights[j],
                                    .cumulative_units = cumulative_units[j]};
        advance_thresholds(&samplers[j]);
    }
    drawn->count = 0;
    for (int64_t row = 0; row < rows->n && drawn->count < k * capacity; row++) {
        int32_t j = by_row->labels[row];
        sampler *local = &samplers[j];
        double weight = km_weight(rows, row), squared = by_row->squared[row];
        double probability = weight * squared * local->per_squared + weight * local->per_weight;
        if (probability < 1) {
            local->cumulative_units += (int64_t)(probability * (double)(1ll << UNIT_BITS));
            if (local->cumulative_units < local->next_threshold) continue;
        }
        double fraction = weight / cluster_weights[j];
        int64_t at = drawn->count++;
        drawn->rows[at] = row;
        drawn->clusters[at] = j;
        drawn->squared[at] = squared;
        drawn->weights[at] =
            probability < 1 ? fraction / probability * advance_thresholds(local) : fraction;
    }
    for (int j = 0; j < k; j++) cumulative_units[j] = samplers[j].cumulative_units;
    return KM_OK;
}
