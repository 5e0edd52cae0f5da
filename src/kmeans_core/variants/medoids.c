#include "variants/medoids.h"

#include "simd/variants.h"

enum { MIN_BLOCK_ROWS = 256, MAX_BLOCKS = 256 };

/* A swap must gain this fraction of the cost, so that rounding cannot make it look like
   progress. */
static const double MIN_GAIN = 1e-12;

typedef struct {
    const km_rows *rows;
    int k, block_rows, changed; /* the medoid that was just replaced, or -1 */
    int64_t n_blocks, partial_size;
    km_center_tiles medoids, candidates;
    km_distance_workspace *workspaces;
    double *distances; /* [threads][scratch_size], from a tile of rows to medoids or candidates */
    int64_t scratch_size;
    int32_t *nearest, *second_nearest;
    double *first, *second; /* the distances to those */
    double *partial_sums;   /* [n_blocks][k + 1][KM_TILE], the losses and then the gains */
    double *costs;          /* [n_blocks] */
    double tile_cycles;     /* for the distances from all rows to a tile of targets */
} job;

static void find_two_nearest(job *self, int thread, int64_t first, const int32_t *ids, int count) {
    double *distances = self->distances + thread * self->scratch_size;
    km_tile_distances(&self->workspaces[thread], first, ids, count, &self->medoids, 0, self->k,
                      km_float64_output(distances, self->k));
    for (int r = 0; r < count; r++) {
        int64_t row = first + ids[r];
        double *to_medoids = distances + (int64_t)r * self->k;
        self->nearest[row] = km_simd->metric->argmin(to_medoids, self->k);
        self->first[row] = to_medoids[self->nearest[row]];
        to_medoids[self->nearest[row]] = INFINITY;
        self->second_nearest[row] = km_simd->metric->argmin(to_medoids, self->k);
        self->second[row] = to_medoids[self->second_nearest[row]];
    }
}

/* Tasks are single tiles, since a block against every medoid would hold up Ctrl-C. */
static void init_tile(void *context, km_span tile, int thread) {
    find_two_nearest(context, thread, tile.first, km_consecutive, tile.count);
}

/* Lists the rows that lost one of their two nearest medoids, and brings the others up to date. */
static int update_nearest(job *self, int thread, km_span tile, int32_t *stale_rows) {
    double *distances = self->distances + thread * self->scratch_size;
    int changed = self->changed, count = 0;
    km_tile_distances(&self->workspaces[thread], tile.first, km_consecutive, tile.count,
                      &self->medoids, changed / KM_TILE * KM_TILE, changed + 1,
                      km_float64_output(distances, KM_TILE));
    for (int32_t r = 0; r < tile.count; r++) {
        int64_t row = tile.first + r;
        double distance = distances[r * KM_TILE + changed % KM_TILE];
        if (self->nearest[row] == changed || self->second_nearest[row] == changed) {
            stale_rows[count++] = r;
        } else if (distance < self->first[row]) {
            self->second[row] = self->first[row];
            self->second_nearest[row] = self->nearest[row];
            self->first[row] = distance;
            self->nearest[row] = changed;
        } else if (distance < self->second[row]) {
            self->second[row] = distance;
            self->second_nearest[row] = changed;
        }
    }
    return count;
}

static void update_block(void *context, int64_t task, int thread) {
    job *self = context;
    km_span block = km_block(task, self->block_rows, self->rows->n);
    double cost = 0;
    for (int at = 0; at < block.count; at += KM_TILE) {
        km_span tile = {.first = block.first + at, .count = (int)km_min(KM_TILE, block.count - at)};
        int32_t stale_rows[KM_TILE];
        int count = self->changed < 0 ? 0 : update_nearest(self, thread, tile, stale_rows);
        if (count) find_two_nearest(self, thread, tile.first, stale_rows, count);
        for (int64_t row = tile.first; row < tile.first + tile.count; row++)
            cost += km_weight(self->rows, row) * self->first[row];
    }
    self->costs[task] = cost;
}

static km_status update(job *self, km_team *team, int changed, double *cost) {
    self->changed = changed;
    KM_TRY(km_parallel_for(team, self->n_blocks, self->tile_cycles, update_block, self));
    *cost = 0;
    for (int64_t block = 0; block < self->n_blocks; block++) *cost += self->costs[block];
    if (!isfinite(*cost)) return KM_NOT_FINITE;
    return km_distance_workspaces_status(self->workspaces, team->threads);
}

static void evaluate_swaps(void *context, int64_t task, int thread) {
    job *self = context;
    km_span block = km_block(task, self->block_rows, self->rows->n);
    double *distances = self->distances + thread * self->scratch_size;
    double *partial = self->partial_sums + task * self->partial_size;
    double *gains = partial + (int64_t)self->k * KM_TILE;
    const double *weights = self->rows->weights;
    memset(partial, 0, self->partial_size * sizeof *partial);
    for (int64_t first = block.first, end = first + block.count; first < end; first += KM_TILE) {
        int count = km_tile_to_all_targets(&self->workspaces[thread], first, end, &self->candidates,
                                           distances, KM_TILE);
        km_simd->variants->add_swap_costs(distances, count, weights ? weights + first : NULL,
                                          self->nearest + first, self->first + first,
                                          self->second + first, gains, partial);
    }
}

typedef struct {
    double gain;
    int medoid, candidate;
} swap;

static km_status best_swap(job *self, km_team *team, const int64_t *candidates, int count,
                           swap *best) {
    self->candidates.count = count;
    for (int c = 0; c < count; c++)
        km_set_target(&self->candidates, c, self->workspaces, candidates[c]);
    KM_TRY(km_parallel_for(team, self->n_blocks, self->tile_cycles, evaluate_swaps, self));
    double *losses = self->partial_sums, *gains = losses + (int64_t)self->k * KM_TILE;
    for (int64_t block = 1; block < self->n_blocks; block++)
        km_simd->metric->add_scaled(self->partial_sums + block * self->partial_size,
                                    self->partial_size, 1, self->partial_sums);
    *best = (swap){0};
    for (int medoid = 0; medoid < self->k; medoid++) {
        for (int c = 0; c < count; c++) {
            double gain = gains[c] - losses[(int64_t)medoid * KM_TILE + c];
            if (gain > best->gain) *best = (swap){.gain = gain, .medoid = medoid, .candidate = c};
        }
    }
    return KM_OK;
}

static km_status improve(job *self, km_team *team, int64_t *medoids, const int64_t *candidates,
                         int64_t n_candidates, km_medoid_search *search) {
    for (int j = 0; j < self->k; j++)
        km_set_target(&self->medoids, j, self->workspaces, medoids[j]);
    int64_t n = self->rows->n;
    double cycles = n * km_metric_cycles(self->rows, self->medoids.metric, self->k);
    KM_TRY(km_for_blocks(team, n, KM_TILE, cycles, init_tile, self));
    KM_TRY(update(self, team, -1, &search->cost));
    int64_t n_tiles = km_ceil_div(n_candidates, KM_TILE), n_visited = 0, n_unimproved = 0;
    for (; n_unimproved < n_tiles && n_visited / n_tiles < search->max_passes; n_visited++) {
        km_span tile = km_block(n_visited % n_tiles, KM_TILE, n_candidates);
        /* A tile that had one good candidate may have another. */
        for (swap best;; n_unimproved = 0) {
            KM_TRY(best_swap(self, team, candidates + tile.first, tile.count, &best));
            KM_TRY(km_poll(team));
            if (!(best.gain > MIN_GAIN * search->cost)) break;
            medoids[best.medoid] = candidates[tile.first + best.candidate];
            km_set_target(&self->medoids, best.medoid, self->workspaces, medoids[best.medoid]);
            double before = search->cost;
            KM_TRY(update(self, team, best.medoid, &search->cost));
            if (!(search->cost < before)) break; /* guarantees termination */
        }
        n_unimproved++;
    }
    search->n_passes = km_ceil_div(n_visited, n_tiles);
    search->converged = n_unimproved >= n_tiles;
    return KM_OK;
}

km_status km_swap_medoids(km_team *team, const km_rows *rows, km_metric metric, int64_t *medoids,
                          int k, const int64_t *candidates, int64_t n_candidates,
                          km_medoid_search *search) {
    KM_SCOPED km_pool pool = {0};
    job self = {.rows = rows, .k = k};
    self.tile_cycles = rows->n * km_metric_cycles(rows, metric, KM_TILE);
    int64_t min_rows = km_max(km_max(MIN_BLOCK_ROWS, 8 * (int64_t)k), rows->n / MAX_BLOCKS);
    self.n_blocks = km_max(1 + (rows->n > MIN_BLOCK_ROWS), rows->n / min_rows / 2 * 2);
    self.block_rows = (int)km_round_up(km_ceil_div(rows->n, self.n_blocks), KM_TILE);
    self.n_blocks = km_ceil_div(rows->n, self.block_rows);
    self.partial_size = ((int64_t)k + 1) * KM_TILE;
    self.scratch_size = KM_TILE * km_max(KM_TILE, k);
    km_targets_init(&self.medoids, &pool, rows, metric, k);
    km_targets_init(&self.candidates, &pool, rows, metric, KM_TILE);
    self.workspaces = km_distance_workspaces_for(rows, metric, team->threads, &pool);
    KM_ALLOC_ZEROS(&pool, self.distances, team->threads * self.scratch_size);
    KM_ALLOC(&pool, self.nearest, rows->n);
    KM_ALLOC(&pool, self.second_nearest, rows->n);
    KM_ALLOC(&pool, self.first, rows->n);
    KM_ALLOC(&pool, self.second, rows->n);
    KM_ALLOC(&pool, self.partial_sums, self.n_blocks * self.partial_size);
    KM_ALLOC(&pool, self.costs, self.n_blocks);
    KM_TRY(km_pool_status(&pool));
    return improve(&self, team, medoids, candidates, n_candidates, search);
}
