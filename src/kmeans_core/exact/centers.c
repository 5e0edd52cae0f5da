#include "exact/centers.h"
#include "simd/metric.h"
#include "simd/sums.h"

#include <stdatomic.h>

static void init_with(km_centers *centers, km_pool *pool, int k, const km_rows *rows,
                      double *values) {
    *centers = (km_centers){.k = k, .d = rows->d, .values = values};
    KM_ALLOC(pool, centers->drift, k);
    if (km_is_sparse(rows)) KM_ALLOC_ZEROS(pool, centers->norms, k);
    for (int j = 0; centers->drift && j < k; j++) centers->drift[j] = INFINITY;
}

void km_centers_init(km_centers *centers, km_pool *pool, int k, const km_rows *rows) {
    init_with(centers, pool, k, rows, km_pool_alloc_zeros(pool, k * rows->d, sizeof(double)));
}

double km_move_center(km_centers *centers, int j, const double *values) {
    double *center = km_center(centers, j);
    size_t bytes = centers->d * sizeof *center;
    if (memcmp(center, values, bytes) == 0) return 0;
    double squared = km_squared_distance(center, values, centers->d);
    memcpy(center, values, bytes);
    centers->drift[j] += sqrt(squared) * (1 + 0x1p-22) + 0x1p-510;
    if (centers->norms) {
        km_center_norm *of = &centers->norms[j];
        of->nonzeros = km_simd->sums->extended_norm(center, centers->d, false, of->norm);
    }
    return squared;
}

typedef struct {
    km_centers *centers;
    const km_rows *points;
    double *scratch;
    atomic_bool is_out_of_range;
} job;

static void place_one(void *context, int64_t task, int thread) {
    job *self = context;
    double *point = self->scratch + thread * km_round_up(self->centers->d + 8, 8);
    km_copy_row(&(km_reader){.rows = self->points}, task, point);
    km_move_center(self->centers, (int)task, point);
}

km_status km_set_centers(km_team *team, km_centers *centers, const km_rows *points) {
    km_pool pool = {0};
    job self = {centers, points};
    KM_ALLOC(&pool, self.scratch, team->threads * km_round_up(centers->d + 8, 8));
    km_status status = km_pool_status(&pool);
    if (status == KM_OK) status = km_for(team, points->n, points->n * points->d, place_one, &self);
    km_pool_free(&pool);
    return status;
}

enum { VALUES_PER_TASK = 2048 };

static int centers_per_task(const km_centers *centers) {
    return (int)km_ceil_div(VALUES_PER_TASK, centers->d);
}

static void copy_some(void *context, int64_t task, int thread) {
    job *self = context;
    km_centers *centers = self->centers;
    km_span span = km_block(task, centers_per_task(centers), centers->k);
    for (int j = (int)span.first; j < span.first + span.count; j++) {
        double *center = km_center(centers, j);
        km_copy_row(&(km_reader){.rows = self->points}, j, center);
        km_center_norm *of = centers->norms ? &centers->norms[j] : NULL;
        if (of) of->nonzeros = km_simd->sums->extended_norm(center, centers->d, false, of->norm);
        double norm =
            of ? of->norm[0] : km_simd->metric->weighted_sum(center, center, (int)centers->d);
        if (!(norm <= KM_MAX_VALUE * KM_MAX_VALUE * (centers->d + 1)))
            atomic_store(&self->is_out_of_range, true);
    }
}

km_status km_centers_at(km_centers *centers, km_pool *pool, km_team *team, const km_rows *points,
                        const km_rows *rows) {
    double *values;
    KM_ALLOC(pool, values, points->n * rows->d);
    init_with(centers, pool, (int)points->n, rows, values);
    KM_TRY(km_pool_status(pool));
    job self = {centers, points};
    KM_TRY(km_for(team, km_ceil_div(points->n, centers_per_task(centers)), points->n * points->d,
                  copy_some, &self));
    return atomic_load(&self.is_out_of_range) ? KM_NOT_FINITE : KM_OK;
}

void km_centers_reset_drift(km_centers *centers) {
    memset(centers->drift, 0, centers->k * sizeof *centers->drift);
}

km_rows km_centers_as_rows(const km_centers *centers) {
    km_rows rows =
        km_dense_rows(centers->values, KM_FLOAT64, centers->k, centers->d, 8 * centers->d, 8);
    rows.direct_end = rows.n; /* the pool leaves room to read past the end */
    return rows;
}
