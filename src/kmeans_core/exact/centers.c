#include "exact/centers.h"

void km_centers_init(km_centers *centers, km_pool *pool, int k, const km_rows *rows) {
    *centers = (km_centers){.k = k, .d = rows->d};
    KM_TAKE_ZEROS(pool, centers->values, k * rows->d);
    KM_TAKE(pool, centers->drift, k);
    if (km_is_sparse(rows)) KM_TAKE_ZEROS(pool, centers->norms, k);
    for (int j = 0; centers->drift && j < k; j++) centers->drift[j] = INFINITY;
}

double km_move_center(km_centers *centers, int j, const double *values) {
    double *center = km_center(centers, j);
    size_t bytes = centers->d * sizeof *center;
    if (memcmp(center, values, bytes) == 0) return 0;
    double squared = km_squared_gap(center, values, centers->d);
    memcpy(center, values, bytes);
    centers->drift[j] += sqrt(squared) * (1 + 0x1p-22) + 0x1p-510;
    if (centers->norms) {
        km_center_norm *of = &centers->norms[j];
        of->nonzeros = km_simd->extended_norm(center, centers->d, of->norm);
    }
    return squared;
}

typedef struct {
    km_centers *centers;
    int first;
    const km_rows *points;
    double *scratch;
} job;

static void place_one(void *context, int64_t task, int thread) {
    job *self = context;
    double *point = self->scratch + thread * km_round_up(self->centers->d + 8, 8);
    km_copy_row(&(km_reader){.rows = self->points}, task, point);
    km_move_center(self->centers, self->first + (int)task, point);
}

km_status km_place_centers(km_team *team, km_centers *centers, int first, const km_rows *points) {
    km_pool pool = {0};
    job self = {centers, first, points, NULL};
    KM_TAKE(&pool, self.scratch, team->threads * km_round_up(centers->d + 8, 8));
    km_status status = km_pool_status(&pool);
    if (status == KM_OK) status = km_for(team, points->n, points->n * points->d, place_one, &self);
    km_pool_free(&pool);
    return status;
}

km_status km_centers_at(km_centers *centers, km_pool *pool, km_team *team, const km_rows *points,
                        const km_rows *rows) {
    km_centers_init(centers, pool, (int)points->n, rows);
    KM_TRY(km_pool_status(pool));
    KM_TRY(km_place_centers(team, centers, 0, points));
    bool within = true;
    for (int64_t i = 0; i < points->n * points->d; i++)
        within &= fabs(centers->values[i]) <= KM_GREATEST_VALUE;
    return within ? KM_OK : KM_NOT_FINITE;
}

void km_centers_settle(km_centers *centers) {
    memset(centers->drift, 0, centers->k * sizeof *centers->drift);
}

km_rows km_centers_as_rows(const km_centers *centers) {
    km_rows rows =
        km_dense_rows(centers->values, KM_FLOAT64, centers->k, centers->d, 8 * centers->d, 8);
    rows.direct_end = rows.n; /* the pool leaves room to read past the end */
    return rows;
}
