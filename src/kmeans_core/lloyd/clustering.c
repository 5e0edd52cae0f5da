#include "lloyd/clustering.h"

enum { CENTERS_PER_TASK = 4 };

static km_assigner *new_strategy(km_clustering *self, const km_team *team) {
    km_pool *pool = &self->pool;
    km_dataset *data = self->data;
    if (self->options.algorithm == KM_FILTERING)
        return km_filtering_strategy(pool, team, &data->tree, &self->centers, &self->sums);
    if (self->options.algorithm == KM_UNSCREENED)
        return km_unscreened_strategy(pool, team, &data->rows, &self->centers, &self->sums);
    return km_bounds_strategy(pool, team, &data->screen_data, &self->centers, &self->sums,
                              self->options.algorithm, self->options.group_size);
}

km_status km_clustering_init(km_clustering *self, km_team *team, km_dataset *data,
                             km_clustering_options options) {
    km_pool *pool = &self->pool;
    int k = options.k;
    self->data = data;
    self->options = options;
    km_centers_init(&self->centers, pool, k, &data->rows);
    km_cluster_sums_init(&self->sums, pool, &data->layout, k,
                         options.algorithm == KM_UNSCREENED ? 1 : team->threads);
    self->strategy = new_strategy(self, team);
    self->reader = km_readers_for(&data->rows, 1, pool);
    km_center_shift_init(&self->shift_state, pool, &self->centers);
    KM_ALLOC(pool, self->means, team->threads * data->layout.stride);
    KM_TRY(km_pool_status(pool));
    self->strategy->reset(self->strategy);
    return KM_OK;
}

void km_clustering_free(km_clustering *self) { km_pool_free(&self->pool); }

/* A value takes a double in the centre, typically three in the sums, a float and a byte in the
   screens, and a little padding. */
double km_clustering_bytes(int64_t k, int64_t d) { return 5.0 * sizeof(double) * k * d; }

/* Returns false if the point has no direction. One that has length 1, to rounding, is unchanged. */
static bool to_unit_length(const km_clustering *self, double *point) {
    double norm[2];
    km_simd->sums->extended_norm(point, self->centers.d, false, norm);
    if (!(norm[0] > 0x1p-900)) return false;
    if (fabs(norm[0] - 1) <= (self->options.float32_centers ? 0x1p-23 : 0x1p-52)) return true;
    km_simd->scale_values(point, self->centers.d, 1 / sqrt(norm[0]), true,
                          self->options.float32_centers, point);
    return true;
}

km_status km_clustering_set_centers(km_clustering *self, km_team *team, const km_rows *points,
                                    bool reset) {
    if (reset && self->is_assigned) {
        self->strategy->reset(self->strategy);
        km_cluster_sums_clear(&self->sums);
        self->is_assigned = false;
    }
    for (int j = 0; j < self->centers.k; j++) self->sums.stale[j] = true;
    KM_TRY(km_set_centers(team, &self->centers, points));
    for (int j = 0; self->options.spherical && j < self->centers.k; j++) {
        memcpy(self->means, km_center(&self->centers, j), points->d * sizeof *self->means);
        if (to_unit_length(self, self->means)) km_move_center(&self->centers, j, self->means);
    }
    return KM_OK;
}

km_status km_clustering_assign(km_clustering *self, km_team *team, km_assign_stats *stats) {
    *stats = (km_assign_stats){0};
    self->is_assigned = true;
    KM_TRY(self->strategy->assign(self->strategy, team, stats));
    km_centers_reset_drift(&self->centers);
    return km_cluster_sums_merge_threads(team, &self->sums);
}

static void update_centers(void *context, int64_t cluster, int thread) {
    km_clustering *self = context;
    int j = (int)cluster;
    double *mean = self->means + thread * self->data->layout.stride;
    self->shift_state.shifts[j] = 0;
    if (j < self->options.n_fixed || !self->sums.stale[j] ||
        km_cluster_row_count(&self->sums, j) == 0)
        return;
    km_cluster_mean(&self->sums, j, self->options.float32_centers, mean);
    if (self->options.spherical && !to_unit_length(self, mean)) return;
    self->shift_state.shifts[j] = km_move_center(&self->centers, j, mean);
    self->sums.stale[j] = false;
}

typedef enum { APPLY, UNDO } direction;

static km_status relocate(km_clustering *self, km_team *team, const km_relocation *relocations,
                          int64_t n_relocations, direction way) {
    for (int64_t i = 0; i < n_relocations; i++) {
        int32_t from = (int32_t)relocations[i].from, to = (int32_t)relocations[i].to;
        km_cluster_sums_move_rows(&self->sums, 0, self->reader, relocations[i].row, km_consecutive,
                                  way == APPLY ? &from : &to, way == APPLY ? &to : &from, 1);
    }
    return n_relocations ? km_cluster_sums_merge_threads(team, &self->sums) : KM_OK;
}

km_status km_clustering_update(km_clustering *self, km_team *team, const km_relocation *relocations,
                               int64_t n_relocations, double *shift, bool *any_moved) {
    KM_TRY(relocate(self, team, relocations, n_relocations, APPLY));
    int k = self->centers.k;
    int per_task = self->centers.d < KM_WIDE_FEATURES ? CENTERS_PER_TASK : 1;
    KM_TRY(km_for_each(team, k, per_task, k * (40 + 1.5 * self->centers.d), update_centers, self));
    *shift = km_total_shift(&self->shift_state, any_moved);
    return relocate(self, team, relocations, n_relocations, UNDO);
}

km_status km_clustering_measure(km_clustering *self, km_team *team, km_costs *costs) {
    const int32_t *current;
    KM_TRY(self->strategy->labels(self->strategy, team, &current));
    return km_measure_costs(team, &self->data->rows, &self->centers, current, costs);
}
