#include "variants/soft.h"

enum { PARTIAL_BYTES_PER_THREAD = 1 << 20, VALUES_PER_TASK = 4096 };

typedef struct {
    const km_rows *rows;
    km_soft_exponents exponents;
    km_center_tiles centers;
    km_distance_workspace *workspaces;
    int block_rows;
    int64_t stride;
    double *row_weights; /* [threads][KM_TILE][stride] */
    double cycles_per_row;

    /* A partial sum holds weighted offsets, [d][stride], total weights, [stride], and a cost. */
    double *partial_sums, *total;
    int64_t partial_size, first_block, n_partials;

    km_output_matrix memberships;
} job;

static km_status prepare(job *self, km_pool *pool, km_team *team, const km_rows *points) {
    const km_rows *rows = self->rows;
    self->stride = km_round_up(points->n, 16);
    self->cycles_per_row = 2 * km_metric_cycles(rows, KM_SQUARED_METRIC, points->n);
    /* A block takes about 2e7 operations at most, so that it can be interrupted, but a sparse one
       must be long enough to outweigh the cost of adding its dense partial sum. */
    double length = km_values_per_row(rows) + 1, max_rows = 2e7 / (self->stride * length);
    self->block_rows = (int)km_round_up(
        (int64_t)fmax(fmin(max_rows, 1024), fmin(32 * rows->d / length, 1 << 20)) + 1, KM_TILE);
    self->workspaces = km_distance_workspaces_for(rows, KM_SQUARED_METRIC, team->threads, pool);
    KM_ALLOC(pool, self->row_weights, team->threads * KM_TILE * self->stride);
    return km_center_tiles_from_rows(&self->centers, pool, team, points, rows, KM_SQUARED_METRIC);
}

static void add_tile(job *self, int thread, int64_t first, int64_t end, double *partial) {
    km_distance_workspace *workspace = &self->workspaces[thread];
    int64_t stride = self->stride, d = self->rows->d;
    double *row_weights = self->row_weights + thread * KM_TILE * stride;
    double weights[KM_TILE] = {0}, costs[KM_TILE];
    int k = self->centers.count;
    int count = km_tile_to_all_targets(workspace, first, end, &self->centers, row_weights, stride);
    for (int r = 0; r < count; r++) weights[r] = km_weight(self->rows, first + r);
    km_simd->variants->soft_weights(row_weights, count, k, stride, &self->exponents, weights,
                                    costs);
    for (int r = 0; r < count; r++) {
        km_simd->metric->add_scaled(row_weights + r * stride, stride, 1, partial + d * stride);
        partial[(d + 1) * stride] += costs[r];
        if (!km_is_sparse(self->rows)) continue;
        km_sparse_row row = km_fetch_sparse(&workspace->reader, first + r);
        for (int64_t e = 0; e < row.count; e++)
            km_simd->metric->add_scaled(row_weights + r * stride, stride, row.value[e],
                                        partial + row.column[e] * stride);
    }
    for (int j = 0; !km_is_sparse(self->rows) && j < k; j += KM_TILE) {
        km_columns tile = km_target_tile(&self->centers, j);
        km_simd->variants->add_weighted_offsets(&tile, (int)km_min(KM_TILE, k - j),
                                                workspace->points, count, row_weights + j, stride,
                                                partial + j);
    }
}

static void sum_block(void *context, int64_t task, int thread) {
    job *self = context;
    km_span block = km_block(self->first_block + task, self->block_rows, self->rows->n);
    double *partial = self->partial_sums + task * self->partial_size;
    memset(partial, 0, self->partial_size * sizeof *partial);
    for (int64_t first = block.first, end = first + block.count; first < end; first += KM_TILE)
        add_tile(self, thread, first, end, partial);
}

static void add_partial_sums(void *context, km_span span, int thread) {
    job *self = context;
    for (int64_t p = 0; p < self->n_partials; p++)
        km_simd->metric->add_scaled(self->partial_sums + p * self->partial_size + span.first,
                                    span.count, 1, self->total + span.first);
}

static km_status sum_all_rows(job *self, km_pool *pool, km_team *team) {
    int64_t n_blocks = km_ceil_div(self->rows->n, self->block_rows);
    self->partial_size = (self->rows->d + 1) * self->stride + 8;
    int64_t round_size = km_min(
        n_blocks, team->threads * km_max(1, PARTIAL_BYTES_PER_THREAD / (8 * self->partial_size)));
    KM_ALLOC(pool, self->partial_sums, round_size * self->partial_size);
    KM_ALLOC_ZEROS(pool, self->total, self->partial_size);
    KM_TRY(km_pool_status(pool));
    for (self->first_block = 0; self->first_block < n_blocks; self->first_block += round_size) {
        self->n_partials = km_min(round_size, n_blocks - self->first_block);
        KM_TRY(km_parallel_for(team, self->n_partials,
                               self->n_partials * self->block_rows * self->cycles_per_row,
                               sum_block, self));
        KM_TRY(km_for_blocks(team, self->partial_size, VALUES_PER_TASK,
                             0.3 * self->n_partials * self->partial_size, add_partial_sums, self));
        KM_TRY(km_poll(team));
    }
    return km_distance_workspaces_status(self->workspaces, team->threads);
}

km_status km_soft_step(km_team *team, const km_rows *rows, const km_rows *points,
                       km_soft_exponents exponents, double step, double *moved, double *objective) {
    KM_SCOPED km_pool pool = {0};
    job self = {.rows = rows, .exponents = exponents};
    KM_TRY(prepare(&self, &pool, team, points));
    KM_TRY(sum_all_rows(&self, &pool, team));
    int64_t d = rows->d;
    for (int64_t j = 0; j < points->n; j++) {
        double weight = self.total[d * self.stride + j], *center = moved + j * d;
        km_copy_row(&(km_reader){.rows = points}, j, center);
        for (int64_t f = 0; weight > 0x1p-1000 && f < d; f++) {
            double mean = self.total[f * self.stride + j] / weight;
            center[f] += step * (km_is_sparse(rows) ? mean - center[f] : mean);
        }
    }
    *objective = self.total[(d + 1) * self.stride];
    return KM_OK;
}

static void membership_block(void *context, km_span block, int thread) {
    job *self = context;
    double *memberships = self->row_weights + thread * KM_TILE * self->stride;
    int k = self->centers.count;
    for (int64_t first = block.first, end = first + block.count; first < end; first += KM_TILE) {
        int count = km_tile_to_all_targets(&self->workspaces[thread], first, end, &self->centers,
                                           memberships, self->stride);
        km_simd->variants->soft_weights(memberships, count, k, self->stride, &self->exponents, NULL,
                                        NULL);
        for (int r = 0; r < count; r++)
            km_write_output(km_output_at(self->memberships, first + r, 0),
                            memberships + r * self->stride, k);
    }
}

km_status km_memberships(km_team *team, const km_rows *rows, const km_rows *points,
                         double ratio_exponent, void *out, bool is_float64_output) {
    KM_SCOPED km_pool pool = {0};
    km_output_matrix view = {.values = out, .stride = points->n, .is_float64 = is_float64_output};
    job self = {.rows = rows, .exponents.ratio_exponent = ratio_exponent, .memberships = view};
    KM_TRY(prepare(&self, &pool, team, points));
    self.block_rows = km_block_rows(team, rows->n, self.cycles_per_row, 2048);
    KM_TRY(km_for_blocks(team, rows->n, self.block_rows, rows->n * self.cycles_per_row,
                         membership_block, &self));
    return km_distance_workspaces_status(self.workspaces, team->threads);
}
