#include "exact/transform.h"

#include "exact/distance.h"
#include "exact/few_rows.h"

typedef struct {
    const km_rows *rows;
    const km_centers *centers;
    char *out;
    bool wide_out;
    int block_rows;
    km_reader *readers;
    double *tiles;  /* the centres, by column */
    double *points; /* a tile of rows for each thread */
    bool *not_finite;
} job;

static int64_t points_size(int64_t d) { return KM_TILE * d + 8; }

/* Features that go to the same partial sum lie together, so that long tiles are read in order. */
static int64_t tile_stride(int64_t d) { return km_ceil_div(d, 16) * KM_TILE; }
static int64_t tile_size(int64_t d) { return km_min(d, 16) * tile_stride(d); }

static void transform_dense(job *self, int thread, int64_t first, int64_t n_left) {
    int64_t d = self->rows->d, k = self->centers->k, size = self->wide_out ? 8 : 4;
    double *points = self->points + thread * points_size(d);
    km_batch batch;
    km_fetch(&self->readers[thread], first, km_consecutive, n_left, &batch);
    if (!km_simd->widen_rows(&batch, d, points)) self->not_finite[thread] = true;
    for (int64_t j = 0; j < k; j += KM_TILE) {
        km_columns tile = {self->tiles + j / KM_TILE * tile_size(d), tile_stride(d), d, true,
                           KM_TILE};
        km_simd->root_distances(&tile, (int)km_min(KM_TILE, k - j), points, batch.count,
                                self->out + (first * k + j) * size, k, self->wide_out);
    }
}

static void store(void *out, bool wide, int64_t at, double distance) {
    if (wide) {
        ((double *)out)[at] = distance;
    } else {
        ((float *)out)[at] = (float)distance;
    }
}

static void transform_sparse(job *self, int thread, int64_t row) {
    km_sparse_row entries = km_fetch_sparse(&self->readers[thread], row);
    for (int j = 0; j < self->centers->k; j++) {
        double distance = sqrt(km_sparse_distance(entries, self->centers, j));
        if (!isfinite(distance)) self->not_finite[thread] = true;
        store(self->out, self->wide_out, row * self->centers->k + j, distance);
    }
}

static void transform_block(void *context, int64_t task, int thread) {
    job *self = context;
    km_span block = km_block(task, self->block_rows, self->rows->n);
    int64_t end = block.first + block.count;
    if (km_is_sparse(self->rows)) {
        for (int64_t row = block.first; row < end; row++) transform_sparse(self, thread, row);
        return;
    }
    for (int64_t first = block.first; first < end; first += KM_TILE) {
        transform_dense(self, thread, first, end - first);
    }
}

static km_status transform(km_team *team, km_pool *pool, const km_rows *rows,
                           const km_centers *centers, void *out, bool wide_out) {
    int64_t d = rows->d, k = centers->k;
    double cycles = 0.5 * k * km_distance_cycles(rows);
    job self = {rows, centers, out, wide_out,
                .block_rows = km_block_rows(team, rows->n, cycles, 2048)};
    self.readers = km_readers_for(rows, team->threads, pool);
    KM_TAKE_ZEROS(pool, self.not_finite, team->threads);
    if (!km_is_sparse(rows)) {
        KM_TAKE_ZEROS(pool, self.points, team->threads * points_size(d));
        KM_TAKE_ZEROS(pool, self.tiles, km_ceil_div(k, KM_TILE) * tile_size(d));
        for (int64_t j = 0; self.tiles && j < k; j++) {
            double *lane = self.tiles + j / KM_TILE * tile_size(d) + j % KM_TILE;
            for (int64_t f = 0; f < d; f++)
                lane[f % 16 * tile_stride(d) + f / 16 * KM_TILE] = km_center(centers, j)[f];
        }
    }
    KM_TRY(km_pool_status(pool));
    KM_TRY(km_for(team, km_ceil_div(rows->n, self.block_rows), cycles * rows->n, transform_block,
                  &self));
    for (int t = 0; t < team->threads; t++) {
        if (self.not_finite[t]) return KM_NOT_FINITE;
    }
    return KM_OK;
}

km_status km_transform(km_team *team, const km_rows *rows, const km_rows *points, void *out,
                       bool wide_out) {
    km_pool pool = {0};
    km_status status;
    if (km_are_few_rows(rows, points)) {
        double *squared;
        status = km_few_rows_distances(team, &pool, rows, points, &squared);
        for (int64_t i = 0; status == KM_OK && i < rows->n * points->n; i++)
            store(out, wide_out, i, sqrt(squared[i]));
    } else {
        km_centers centers;
        status = km_centers_at(&centers, &pool, team, points, rows);
        if (status == KM_OK) status = transform(team, &pool, rows, &centers, out, wide_out);
    }
    km_pool_free(&pool);
    return status;
}
