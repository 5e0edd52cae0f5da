#include "lloyd/clustering.h"

#include "assign/bounds.h"
#include "assign/filtering.h"
#include "assign/nearest.h"

enum { CENTERS_PER_TASK = 4 };

km_status km_clustering_init(km_clustering *self, km_team *team, km_dataset *data, int k,
                             int n_fixed, bool float_centers, int group_size) {
    km_pool *pool = &self->pool;
    self->data = data, self->n_fixed = n_fixed, self->float_centers = float_centers;
    km_centers_init(&self->centers, pool, k, &data->rows);
    km_sums_init(&self->sums, pool, &data->layout, k, team->threads);
    self->strategy =
        group_size == KM_FILTERING
            ? km_filtering_strategy(pool, team, &data->tree, &self->centers, &self->sums)
            : km_bounds_strategy(pool, team, &data->space, &self->centers, &self->sums, group_size);
    self->reader = km_readers_for(&data->rows, 1, pool);
    KM_TAKE_ZEROS(pool, self->shifts, k);
    KM_TAKE(pool, self->gaps, k);
    KM_TAKE(pool, self->neighbors, k);
    KM_TAKE(pool, self->means, team->threads * data->layout.stride);
    KM_TRY(km_pool_status(pool));
    for (int j = 0; j < k; j++) self->neighbors[j] = (j + 1) % k;
    self->strategy->reset(self->strategy);
    return KM_OK;
}

void km_clustering_free(km_clustering *self) { km_pool_free(&self->pool); }

km_status km_clustering_place(km_clustering *self, km_team *team, const km_rows *points,
                              bool afresh) {
    if (afresh && self->is_assigned) {
        self->strategy->reset(self->strategy);
        km_sums_clear(&self->sums);
        self->is_assigned = false;
    }
    for (int j = 0; j < self->centers.k; j++) self->sums.stale[j] = true;
    return km_place_centers(team, &self->centers, points);
}

km_status km_clustering_assign(km_clustering *self, km_team *team, km_work *work) {
    *work = (km_work){0};
    self->is_assigned = true;
    KM_TRY(self->strategy->assign(self->strategy, team, work));
    km_centers_settle(&self->centers);
    return km_merge_sums(team, &self->sums);
}

static km_status for_each_center(km_clustering *self, km_team *team, double cycles_per_value,
                                 km_task *run) {
    int k = self->centers.k;
    return km_for(team, km_ceil_div(k, CENTERS_PER_TASK),
                  k * (40 + cycles_per_value * self->centers.d), run, self);
}

static void take_means(void *context, int64_t task, int thread) {
    km_clustering *self = context;
    km_span span = km_block(task, CENTERS_PER_TASK, self->centers.k);
    double *mean = self->means + thread * self->data->layout.stride;
    for (int j = (int)span.first; j < span.first + span.count; j++) {
        self->shifts[j] = 0;
        if (j < self->n_fixed || !self->sums.stale[j] || km_cluster_rows(&self->sums, j) == 0)
            continue;
        km_cluster_mean(&self->sums, j, self->float_centers, mean);
        self->shifts[j] = km_move_center(&self->centers, j, mean);
        self->sums.stale[j] = false;
    }
}

static km_status lend(km_clustering *self, km_team *team, const km_loan *loans, int n_loans,
                      bool back) {
    for (const km_loan *loan = loans; loan < loans + n_loans; loan++) {
        int32_t ends[2] = {(int32_t)loan->from, (int32_t)loan->to};
        km_move_rows(&self->sums, 0, self->reader, loan->row, km_consecutive, &ends[back],
                     &ends[!back], 1);
    }
    return n_loans ? km_merge_sums(team, &self->sums) : KM_OK;
}

km_status km_clustering_update(km_clustering *self, km_team *team, const km_loan *loans,
                               int n_loans, double *shift, bool *any_moved) {
    KM_TRY(lend(self, team, loans, n_loans, false));
    KM_TRY(for_each_center(self, team, 1.5, take_means));
    *shift = 0, *any_moved = false;
    for (int j = 0; j < self->centers.k; j++) {
        *shift += self->shifts[j];
        *any_moved |= self->centers.drift[j] != 0;
    }
    return lend(self, team, loans, n_loans, true);
}

static void measure_gaps(void *context, int64_t task, int thread) {
    km_clustering *self = context;
    const km_centers *centers = &self->centers;
    km_span span = km_block(task, CENTERS_PER_TASK, centers->k);
    for (int64_t j = span.first; j < span.first + span.count; j++) {
        if (self->shifts[j] == 0) continue;
        self->gaps[j] = km_squared_gap(km_center(centers, j),
                                       km_center(centers, self->neighbors[j]), centers->d);
    }
}

static km_status relative_shift(km_clustering *self, km_team *team, double *sum) {
    KM_TRY(for_each_center(self, team, 0.3, measure_gaps));
    *sum = 0;
    for (int j = 0; j < self->centers.k; j++)
        *sum += self->shifts[j] ? self->shifts[j] / self->gaps[j] : 0;
    return KM_OK;
}

static km_status find_neighbors(km_clustering *self, km_team *team) {
    km_pool pool = {0};
    km_rows points = km_centers_as_rows(&self->centers);
    int32_t *nearest;
    double *squared;
    KM_TAKE(&pool, nearest, 2 * points.n);
    KM_TAKE(&pool, squared, 2 * points.n);
    km_status status =
        pool.failed ? KM_NO_MEMORY : km_nearest(team, &points, &points, 2, nearest, squared);
    for (int j = 0; status == KM_OK && j < points.n; j++)
        self->neighbors[j] = nearest[2 * j + (nearest[2 * j] == j)];
    km_pool_free(&pool);
    return status;
}

km_status km_clustering_has_settled(km_clustering *self, km_team *team, double tolerance,
                                    bool *settled) {
    *settled = true;
    if (self->centers.k == 1) return KM_OK;
    /* Any other centre gives a sum that is no greater, so most calls need no search. */
    double sum;
    KM_TRY(relative_shift(self, team, &sum));
    if (sum <= tolerance) {
        KM_TRY(find_neighbors(self, team));
        KM_TRY(relative_shift(self, team, &sum));
    }
    *settled = sum <= tolerance;
    return KM_OK;
}

km_status km_clustering_measure(km_clustering *self, km_team *team, km_costs *costs) {
    const int32_t *current;
    KM_TRY(self->strategy->labels(self->strategy, team, &current));
    return km_measure_costs(team, &self->data->rows, &self->centers, current, costs);
}
