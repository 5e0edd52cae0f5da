#include "metric/silhouette.h"

/* A dense block of targets takes at most 1 MB, to stay in the L2 cache. Sparse rows touch little of
   theirs, so it may take 8 MB, a share of the L3 cache. */
enum { MAX_BLOCK_ROWS = 256, DENSE_VALUES_PER_BLOCK = 1 << 17, SPARSE_VALUES_PER_BLOCK = 1 << 20 };

/* The sums over the blocks that have been visited in one direction. */
typedef struct {
    double *running;  /* [n], the sum of distances to the current cluster */
    int32_t *cluster; /* [n_blocks], the current cluster */
    double *within, *between;
} direction_sums;

typedef struct {
    const km_rows *rows;
    const int32_t *labels;
    const double *cluster_weights;
    double *weights;
    int block_rows;
    int64_t n_blocks, round;
    direction_sums forward, backward;
    km_distance_workspace *workspaces;
    km_center_tiles *targets;
    double *distances; /* [threads][KM_TILE][block_rows] */
} job;

static inline void finish_cluster(const job *self, direction_sums *sums, int64_t row,
                                  int32_t cluster) {
    if (cluster == self->labels[row]) {
        sums->within[row] += sums->running[row];
    } else {
        double mean = sums->running[row] / self->cluster_weights[cluster];
        if (mean < sums->between[row]) sums->between[row] = mean;
    }
    sums->running[row] = 0;
}

static void accumulate_forward(job *self, const double *distances, km_span tile, km_span targets,
                               int32_t current) {
    const int32_t *labels = self->labels + targets.first;
    for (int begin = 0, end; begin < targets.count; begin = end) {
        end = labels[begin] == labels[targets.count - 1] ? targets.count : begin;
        while (end < targets.count && labels[end] == labels[begin]) end++;
        /* A block's first cluster may continue in earlier blocks, so its sum changes direction. */
        bool continues_backward = self->round == 0 && current == labels[0];
        for (int r = 0; r < tile.count; r++) {
            int64_t row = tile.first + r;
            if (labels[begin] != current && continues_backward) {
                self->backward.running[row] = self->forward.running[row];
                self->forward.running[row] = 0;
            } else if (labels[begin] != current) {
                finish_cluster(self, &self->forward, row, current);
            }
            self->forward.running[row] +=
                km_simd->metric->weighted_sum(distances + r * self->block_rows + begin,
                                              self->weights + targets.first + begin, end - begin);
        }
        current = labels[begin];
    }
}

static void accumulate_backward(job *self, const double *distances, km_span tile, km_span targets,
                                int32_t *current) {
    for (int64_t r = tile.count - 1; r >= 0; r--) {
        int32_t cluster = self->labels[tile.first + r];
        for (int i = 0; cluster != *current && i < targets.count; i++)
            finish_cluster(self, &self->backward, targets.first + i, *current);
        *current = cluster;
        km_simd->metric->add_scaled(distances + r * self->block_rows, targets.count,
                                    self->weights[tile.first + r],
                                    self->backward.running + targets.first);
    }
}

static void process_block_pair(void *context, int64_t block, int thread) {
    job *self = context;
    int64_t other = (block + self->round) % self->n_blocks;
    km_span rows = km_block(block, self->block_rows, self->rows->n);
    km_span targets = km_block(other, self->block_rows, self->rows->n);
    km_distance_workspace *workspace = &self->workspaces[thread];
    double *distances = self->distances + (int64_t)thread * KM_TILE * self->block_rows;
    km_set_targets(&self->targets[thread], workspace, targets);
    for (int at = (rows.count - 1) / KM_TILE * KM_TILE; at >= 0; at -= KM_TILE) {
        km_span tile = {.first = rows.first + at, .count = (int)km_min(KM_TILE, rows.count - at)};
        km_tile_to_all_targets(workspace, tile.first, tile.first + tile.count,
                               &self->targets[thread], distances, self->block_rows);
        accumulate_forward(self, distances, tile, targets, self->forward.cluster[block]);
        /* A block paired with itself, or with the one opposite, is covered by the forward sums. */
        if (2 * self->round % self->n_blocks)
            accumulate_backward(self, distances, tile, targets, &self->backward.cluster[other]);
    }
    self->forward.cluster[block] = self->labels[targets.first + targets.count - 1];
}

static void merge_directions(job *self) {
    direction_sums *forward = &self->forward, *backward = &self->backward;
    for (int64_t row = 0; row < self->rows->n; row++) {
        int64_t block = row / self->block_rows;
        if (forward->cluster[block] == backward->cluster[block]) {
            forward->running[row] += backward->running[row];
        } else {
            finish_cluster(self, backward, row, backward->cluster[block]);
        }
        finish_cluster(self, forward, row, forward->cluster[block]);
        forward->within[row] += backward->within[row];
        forward->between[row] = fmin(forward->between[row], backward->between[row]);
    }
}

/* Returns the most values that any block of rows stores. */
static int64_t max_block_entries(km_reader *reader, int block_rows) {
    const km_rows *rows = reader->rows;
    if (!km_is_sparse(rows)) return block_rows * rows->d;
    int64_t most = 0, count = 0;
    for (int64_t row = 0; row < rows->n; row++) {
        if (row % block_rows == 0) count = 0;
        count += km_fetch_sparse(reader, row).count;
        most = km_max(most, count);
    }
    return most;
}

/* Returns the largest multiple of KM_TILE whose last tile of targets starts within the budget. */
static int choose_block_rows(km_reader *reader, km_metric metric) {
    const km_rows *rows = reader->rows;
    int64_t budget = km_is_sparse(rows) ? SPARSE_VALUES_PER_BLOCK : DENSE_VALUES_PER_BLOCK;
    int block_rows = MAX_BLOCK_ROWS;
    for (; block_rows > KM_TILE; block_rows -= KM_TILE) {
        int64_t size = km_compact_target_size(rows, metric, max_block_entries(reader, block_rows));
        if ((block_rows - KM_TILE) * size <= budget) break;
    }
    return block_rows;
}

km_status km_silhouette_distances(km_team *team, const km_rows *rows, km_metric metric,
                                  const int32_t *labels, const double *cluster_weights,
                                  double *within, double *between) {
    KM_SCOPED km_pool pool = {0};
    job self = {.rows = rows,
                .labels = labels,
                .cluster_weights = cluster_weights,
                .forward = {.within = within, .between = between}};
    int64_t n = rows->n;
    km_reader reader = km_reader_for(rows, &pool);
    KM_TRY(km_pool_status(&pool));
    self.block_rows = choose_block_rows(&reader, metric);
    self.n_blocks = km_ceil_div(n, self.block_rows);
    int64_t max_entries = max_block_entries(&reader, self.block_rows);
    self.workspaces = km_distance_workspaces_for(rows, metric, team->threads, &pool);
    KM_ALLOC(&pool, self.distances, (int64_t)team->threads * KM_TILE * self.block_rows);
    KM_ALLOC(&pool, self.weights, n);
    KM_ALLOC_ZEROS(&pool, self.backward.within, n);
    KM_ALLOC(&pool, self.backward.between, n);
    KM_ALLOC(&pool, self.targets, team->threads);
    for (int t = 0; !pool.failed && t < team->threads; t++)
        km_compact_targets_init(&self.targets[t], &pool, rows, metric, self.block_rows,
                                max_entries);
    memset(within, 0, n * sizeof(double));
    direction_sums *directions[] = {&self.forward, &self.backward};
    for (int s = 0; s < 2; s++) {
        KM_ALLOC_ZEROS(&pool, directions[s]->running, n);
        KM_ALLOC(&pool, directions[s]->cluster, self.n_blocks);
        KM_TRY(km_pool_status(&pool));
        for (int64_t row = 0; row < n; row++) directions[s]->between[row] = INFINITY;
        for (int64_t block = 0; block < self.n_blocks; block++)
            directions[s]->cluster[block] = self.labels[block * self.block_rows];
    }
    for (int64_t row = 0; row < n; row++) self.weights[row] = km_weight(rows, row);

    double cycles = n * km_metric_cycles(rows, metric, self.block_rows);
    for (self.round = 0; 2 * self.round <= self.n_blocks; self.round++) {
        KM_TRY(km_parallel_for(team, self.n_blocks, cycles, process_block_pair, &self));
        KM_TRY(km_distance_workspaces_status(self.workspaces, team->threads));
    }
    merge_directions(&self);
    return KM_OK;
}
