#include "metric/silhouette.h"
#include "simd/metric.h"

enum { MAX_BLOCK_ROWS = 256, DENSE_VALUES_PER_BLOCK = 1 << 17, SPARSE_VALUES_PER_BLOCK = 1 << 23 };

/* What the rows have met on one side. */
typedef struct {
    double *open;     /* the sum for the cluster that they are passing through */
    int32_t *cluster; /* which that is, by block */
    double *within, *between;
} side;

typedef struct {
    const km_rows *rows;
    const int32_t *labels;
    const double *cluster_weights;
    double *weights;
    int block_rows;
    int64_t n_blocks, round;
    side ahead, behind;
    km_distance_workspace *workspaces;
    km_targets *targets;
    double *distances; /* a tile of rows against a block, for each thread */
} job;

static inline void close_sum(const job *self, side *of, int64_t row, int32_t cluster) {
    if (cluster == self->labels[row]) {
        of->within[row] += of->open[row];
    } else {
        double mean = of->open[row] / self->cluster_weights[cluster];
        if (mean < of->between[row]) of->between[row] = mean;
    }
    of->open[row] = 0;
}

static void look_ahead(job *self, const double *distances, km_span tile, km_span targets,
                       int32_t open) {
    const int32_t *labels = self->labels + targets.first;
    for (int begin = 0, end; begin < targets.count; open = labels[begin], begin = end) {
        end = labels[begin] == labels[targets.count - 1] ? targets.count : begin;
        while (end < targets.count && labels[end] == labels[begin]) end++;
        /* A block's first cluster may go on behind it, so that side takes the sum over. */
        bool hands_over = self->round == 0 && open == labels[0];
        for (int64_t r = 0, row = tile.first; r < tile.count; r++, row++) {
            if (labels[begin] != open && hands_over) {
                self->behind.open[row] = self->ahead.open[row], self->ahead.open[row] = 0;
            } else if (labels[begin] != open) {
                close_sum(self, &self->ahead, row, open);
            }
            self->ahead.open[row] +=
                km_simd->metric->weighted_sum(distances + r * self->block_rows + begin,
                                              self->weights + targets.first + begin, end - begin);
        }
    }
}

static void look_behind(job *self, const double *distances, km_span tile, km_span targets,
                        int32_t *open) {
    for (int64_t r = tile.count - 1; r >= 0; r--) {
        int32_t cluster = self->labels[tile.first + r];
        for (int i = 0; cluster != *open && i < targets.count; i++)
            close_sum(self, &self->behind, targets.first + i, *open);
        *open = cluster;
        km_simd->metric->add_scaled(distances + r * self->block_rows, targets.count,
                                    self->weights[tile.first + r],
                                    self->behind.open + targets.first);
    }
}

static void meet(void *context, int64_t own, int thread) {
    job *self = context;
    int64_t other = (own + self->round) % self->n_blocks;
    km_span rows = km_block(own, self->block_rows, self->rows->n);
    km_span targets = km_block(other, self->block_rows, self->rows->n);
    km_distance_workspace *workspace = &self->workspaces[thread];
    double *distances = self->distances + (int64_t)thread * KM_TILE * self->block_rows;
    self->targets[thread].count = targets.count;
    for (int j = 0; j < targets.count; j++)
        km_set_target(&self->targets[thread], j, workspace, targets.first + j);
    for (int at = (rows.count - 1) / KM_TILE * KM_TILE; at >= 0; at -= KM_TILE) {
        km_span tile = {rows.first + at, (int)km_min(KM_TILE, rows.count - at)};
        km_tile_to_all_targets(workspace, tile.first, tile.first + tile.count,
                               &self->targets[thread], distances, self->block_rows);
        look_ahead(self, distances, tile, targets, self->ahead.cluster[own]);
        /* Blocks that face each other across the ring both look ahead. */
        if (2 * self->round % self->n_blocks)
            look_behind(self, distances, tile, targets, &self->behind.cluster[other]);
    }
    self->ahead.cluster[own] = self->labels[targets.first + targets.count - 1];
}

static void join_sides(job *self) {
    side *ahead = &self->ahead, *behind = &self->behind;
    for (int64_t row = 0; row < self->rows->n; row++) {
        int64_t block = row / self->block_rows;
        if (ahead->cluster[block] == behind->cluster[block]) {
            ahead->open[row] += behind->open[row];
        } else {
            close_sum(self, behind, row, behind->cluster[block]);
        }
        close_sum(self, ahead, row, ahead->cluster[block]);
        ahead->within[row] += behind->within[row];
        if (behind->between[row] < ahead->between[row]) ahead->between[row] = behind->between[row];
    }
}

static km_status silhouette(job *self, km_pool *pool, km_team *team, km_metric metric) {
    const km_rows *rows = self->rows;
    int64_t n = rows->n,
            values = km_is_sparse(rows) ? SPARSE_VALUES_PER_BLOCK : DENSE_VALUES_PER_BLOCK;
    self->block_rows = (int)km_round_up(km_min(MAX_BLOCK_ROWS, 1 + values / rows->d), KM_TILE);
    self->n_blocks = km_ceil_div(n, self->block_rows);
    self->workspaces = km_distance_workspaces_for(rows, metric, team->threads, pool);
    KM_ALLOC(pool, self->distances, (int64_t)team->threads * KM_TILE * self->block_rows);
    KM_ALLOC(pool, self->weights, n);
    KM_ALLOC(pool, self->behind.within, n);
    KM_ALLOC(pool, self->behind.between, n);
    KM_ALLOC(pool, self->targets, team->threads);
    for (int t = 0; !pool->failed && t < team->threads; t++)
        km_targets_init(&self->targets[t], pool, rows, metric, self->block_rows);
    side *sides[] = {&self->ahead, &self->behind};
    for (int s = 0; s < 2; s++) {
        KM_ALLOC_ZEROS(pool, sides[s]->open, n);
        KM_ALLOC(pool, sides[s]->cluster, self->n_blocks);
        KM_TRY(km_pool_status(pool));
        for (int64_t row = 0; row < n; row++)
            sides[s]->within[row] = 0, sides[s]->between[row] = INFINITY;
        for (int64_t block = 0; block < self->n_blocks; block++)
            sides[s]->cluster[block] = self->labels[block * self->block_rows];
    }
    for (int64_t row = 0; row < n; row++) self->weights[row] = km_weight(rows, row);

    double cycles = n * km_metric_cycles(rows, metric, self->block_rows);
    for (self->round = 0; 2 * self->round <= self->n_blocks; self->round++) {
        KM_TRY(km_for(team, self->n_blocks, cycles, meet, self));
        KM_TRY(km_distance_workspaces_status(self->workspaces, team->threads));
    }
    join_sides(self);
    return KM_OK;
}

km_status km_silhouette(km_team *team, const km_rows *rows, km_metric metric, const int32_t *labels,
                        const double *cluster_weights, double *within, double *between) {
    km_pool pool = {0};
    job self = {rows, labels, cluster_weights, .ahead = {.within = within, .between = between}};
    km_status status = silhouette(&self, &pool, team, metric);
    km_pool_free(&pool);
    return status;
}
