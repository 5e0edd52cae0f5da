#include "exact/centers.h"

#include "simd/metric.h"
#include "simd/sums.h"

#include <stdatomic.h>

static void init_with_values(km_centers *centers, km_pool *pool, int k, const km_rows *rows,
                             double *values) {
    *centers = (km_centers){.k = k, .d = rows->d, .values = values};
    KM_ALLOC(pool, centers->drift, k);
    if (km_is_sparse(rows)) KM_ALLOC_ZEROS(pool, centers->norms, k);
    for (int j = 0; centers->drift && j < k; j++) centers->drift[j] = INFINITY;
}

void km_centers_init(km_centers *centers, km_pool *pool, int k, const km_rows *rows) {
    init_with_values(centers, pool, k, rows,
                     km_pool_alloc_zeros(pool, k * rows->d, sizeof(double)));
}

void km_update_center_norm(km_centers *centers, int j) {
    if (!centers->norms) return;
    km_center_norm *norm = &centers->norms[j];
    norm->nonzeros =
        km_simd->sums->extended_norm(km_center(centers, j), centers->d, false, norm->norm);
}

double km_move_center(km_centers *centers, int j, const double *values) {
    double *center = km_center(centers, j);
    size_t bytes = centers->d * sizeof *center;
    if (memcmp(center, values, bytes) == 0) return 0;
    double squared = km_squared_distance(center, values, centers->d);
    memcpy(center, values, bytes);
    /* The margins cover the rounding of the distance, and its underflow. */
    centers->drift[j] += sqrt(squared) * (1 + 0x1p-22) + 0x1p-510;
    km_update_center_norm(centers, j);
    return squared;
}

typedef struct {
    km_centers *centers;
    const km_rows *points;
    double *scratch;
    atomic_bool is_out_of_range;
} job;

static void set_center(void *context, int64_t task, int thread) {
    job *self = context;
    double *point = self->scratch + thread * km_round_up(self->centers->d + 8, 8);
    km_copy_row(&(km_reader){.rows = self->points}, task, point);
    km_move_center(self->centers, (int)task, point);
}

km_status km_set_centers(km_team *team, km_centers *centers, const km_rows *points) {
    KM_SCOPED km_pool pool = {0};
    job self = {.centers = centers, .points = points};
    KM_ALLOC(&pool, self.scratch, team->threads * km_round_up(centers->d + 8, 8));
    KM_TRY(km_pool_status(&pool));
    return km_parallel_for(team, points->n, points->n * points->d, set_center, &self);
}

enum { VALUES_PER_TASK = 2048 };

static void copy_centers(void *context, int64_t j, int thread) {
    job *self = context;
    km_centers *centers = self->centers;
    double *center = km_center(centers, j);
    km_copy_row(&(km_reader){.rows = self->points}, j, center);
    km_update_center_norm(centers, (int)j);
    double norm = centers->norms ? centers->norms[j].norm[0]
                                 : km_simd->metric->weighted_sum(center, center, (int)centers->d);
    if (!(norm <= KM_MAX_VALUE * KM_MAX_VALUE * (centers->d + 1)))
        atomic_store(&self->is_out_of_range, true);
}

km_status km_centers_from_rows(km_centers *centers, km_pool *pool, km_team *team,
                               const km_rows *points, const km_rows *rows) {
    double *values = km_pool_alloc(pool, points->n * rows->d, sizeof *values);
    init_with_values(centers, pool, (int)points->n, rows, values);
    KM_TRY(km_pool_status(pool));
    job self = {.centers = centers, .points = points};
    int per_task = (int)km_ceil_div(VALUES_PER_TASK, centers->d);
    KM_TRY(km_for_each(team, points->n, per_task, points->n * points->d, copy_centers, &self));
    return atomic_load(&self.is_out_of_range) ? KM_NOT_FINITE : KM_OK;
}

void km_centers_reset_drift(km_centers *centers) {
    memset(centers->drift, 0, centers->k * sizeof *centers->drift);
}

km_rows km_centers_as_rows(const km_centers *centers) {
    km_rows rows =
        km_dense_rows(centers->values, KM_FLOAT64, centers->k, centers->d, 8 * centers->d, 8);
    rows.in_place_end = rows.n; /* memory from a pool can be read past its end */
    return rows;
}
