#include "metric/transform.h"

#include "exact/few_rows.h"
#include "simd/metric.h"

typedef struct {
    const km_rows *rows;
    km_output_view out; /* all distances, or with `labels` a tile of them for each thread */
    int32_t *labels;
    double *distances;
    int block_rows;
    km_targets targets;
    km_distance_workspace *workspaces;
} job;

static void measure_block(void *context, int64_t task, int thread) {
    job *self = context;
    km_span block = km_block(task, self->block_rows, self->rows->n);
    int k = self->targets.count;
    for (int64_t first = block.first, end = first + block.count; first < end; first += KM_TILE) {
        km_output_view out = km_output_at(self->out, self->labels ? thread * KM_TILE : first, 0);
        int count = km_tile_distances(&self->workspaces[thread], first, km_consecutive, end - first,
                                      &self->targets, 0, k, out);
        for (int r = 0; self->labels && r < count; r++) {
            const double *row = (double *)out.values + (int64_t)r * k;
            self->labels[first + r] = km_simd->metric->argmin(row, k);
            self->distances[first + r] = row[self->labels[first + r]];
        }
    }
}

static km_status measure(km_team *team, km_pool *pool, const km_rows *points, km_metric metric,
                         job *self) {
    const km_rows *rows = self->rows;
    double cycles = km_metric_cycles(rows, metric, points->n);
    self->block_rows = km_block_rows(team, rows->n, cycles, 2048);
    self->workspaces = km_distance_workspaces_for(rows, metric, team->threads, pool);
    KM_TRY(km_targets_at(&self->targets, pool, team, points, rows, metric));
    KM_TRY(km_for(team, km_ceil_div(rows->n, self->block_rows), cycles * rows->n, measure_block,
                  self));
    return km_distance_workspaces_status(self->workspaces, team->threads);
}

static km_status transform_few(km_team *team, km_pool *pool, const km_rows *rows,
                               const km_rows *points, void *out, bool is_float64_output) {
    double *squared;
    KM_TRY(km_few_rows_distances(team, pool, rows, points, &squared));
    for (int64_t i = 0; i < rows->n * points->n; i++) squared[i] = sqrt(squared[i]);
    km_write_output((km_output_view){out, 0, is_float64_output}, squared, rows->n * points->n);
    return KM_OK;
}

km_status km_transform(km_team *team, const km_rows *rows, const km_rows *points, km_metric metric,
                       void *out, bool is_float64_output) {
    km_pool pool = {0};
    km_status status =
        metric.kind == KM_EUCLIDEAN && !km_is_sparse(points) && km_are_few_rows(rows, points)
            ? transform_few(team, &pool, rows, points, out, is_float64_output)
            : measure(team, &pool, points, metric,
                      &(job){rows, {out, points->n, is_float64_output}});
    km_pool_free(&pool);
    return status;
}

km_status km_nearest_target(km_team *team, const km_rows *rows, const km_rows *points,
                            km_metric metric, int32_t *labels, double *distances) {
    km_pool pool = {0};
    double *tiles;
    KM_ALLOC(&pool, tiles, (int64_t)team->threads * KM_TILE * points->n);
    km_status status = measure(team, &pool, points, metric,
                               &(job){rows, {tiles, points->n, true}, labels, distances});
    km_pool_free(&pool);
    return status;
}
