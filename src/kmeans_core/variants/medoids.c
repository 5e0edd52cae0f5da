#include "variants/medoids.h"
#include "simd/metric.h"
#include "simd/variants.h"

enum { MIN_BLOCK_ROWS = 256, MAX_BLOCKS = 256 };

/* A swap must gain this share of the cost, so that rounding cannot make it look like progress. */
static const double MIN_GAIN = 1e-12;

typedef struct {
    const km_rows *rows;
    int k, block_rows, changed; /* the medoid that was just replaced, or -1 */
    int64_t n_blocks, part_size;
    km_targets medoids, candidates;
    km_distance_workspace *workspaces;
    double *distances; /* a tile of rows against all medoids, or the candidates, for each thread */
    int64_t room;
    int32_t *nearest, *runner_up;
    double *first, *second; /* the distances to those */
    double *parts;          /* by block: [k] losses and then the gains, each for a tile */
    double *costs;          /* by block */
} job;

static void rank_medoids(job *self, int thread, int64_t first, const int32_t *ids, int count) {
    double *distances = self->distances + thread * self->room;
    km_tile_distances(&self->workspaces[thread], first, ids, count, &self->medoids, 0, self->k,
                      (km_output_view){distances, self->k, true});
    for (int r = 0; r < count; r++, distances += self->k) {
        int64_t row = first + ids[r];
        self->first[row] =
            distances[self->nearest[row] = km_simd->metric->argmin(distances, self->k)];
        distances[self->nearest[row]] = INFINITY;
        self->second[row] =
            distances[self->runner_up[row] = km_simd->metric->argmin(distances, self->k)];
    }
}

/* Tasks are single tiles, since a block against every medoid would hold up Ctrl-C. */
static void rank_tile(void *context, int64_t task, int thread) {
    job *self = context;
    km_span tile = km_block(task, KM_TILE, self->rows->n);
    rank_medoids(self, thread, tile.first, km_consecutive, tile.count);
}

/* Lists the rows that lost one of their two nearest medoids, and brings the others up to date. */
static int meet_new_medoid(job *self, int thread, km_span tile, int32_t *orphans) {
    double *distances = self->distances + thread * self->room;
    int changed = self->changed, count = 0;
    km_tile_distances(&self->workspaces[thread], tile.first, km_consecutive, tile.count,
                      &self->medoids, changed / KM_TILE * KM_TILE, changed + 1,
                      (km_output_view){distances, KM_TILE, true});
    for (int64_t r = 0, row = tile.first; r < tile.count; r++, row++) {
        double distance = distances[r * KM_TILE + changed % KM_TILE];
        if (self->nearest[row] == changed || self->runner_up[row] == changed) {
            orphans[count++] = (int32_t)r;
        } else if (distance < self->first[row]) {
            self->second[row] = self->first[row], self->runner_up[row] = self->nearest[row];
            self->first[row] = distance, self->nearest[row] = changed;
        } else if (distance < self->second[row]) {
            self->second[row] = distance, self->runner_up[row] = changed;
        }
    }
    return count;
}

static void update_block(void *context, int64_t task, int thread) {
    job *self = context;
    km_span block = km_block(task, self->block_rows, self->rows->n);
    double cost = 0;
    for (int at = 0; at < block.count; at += KM_TILE) {
        km_span tile = {block.first + at, (int)km_min(KM_TILE, block.count - at)};
        int32_t orphans[KM_TILE];
        int count = self->changed < 0 ? 0 : meet_new_medoid(self, thread, tile, orphans);
        if (count) rank_medoids(self, thread, tile.first, orphans, count);
        for (int64_t row = tile.first; row < tile.first + tile.count; row++)
            cost += km_weight(self->rows, row) * self->first[row];
    }
    self->costs[task] = cost;
}

static km_status update(job *self, km_team *team, int changed, double *cost) {
    self->changed = changed;
    double cycles = km_metric_cycles(self->rows, self->medoids.metric, KM_TILE);
    KM_TRY(km_for(team, self->n_blocks, self->rows->n * cycles, update_block, self));
    *cost = 0;
    for (int64_t block = 0; block < self->n_blocks; block++) *cost += self->costs[block];
    return isfinite(*cost) ? km_distance_workspaces_status(self->workspaces, team->threads)
                           : KM_NOT_FINITE;
}

static void price_block(void *context, int64_t task, int thread) {
    job *self = context;
    km_span block = km_block(task, self->block_rows, self->rows->n);
    double *distances = self->distances + thread * self->room,
           *part = self->parts + task * self->part_size;
    const double *weights = self->rows->weights;
    memset(part, 0, self->part_size * sizeof *part);
    for (int64_t first = block.first, end = first + block.count; first < end; first += KM_TILE) {
        int count = km_tile_to_all_targets(&self->workspaces[thread], first, end, &self->candidates,
                                           distances, KM_TILE);
        km_simd->variants->add_swap_costs(
            distances, count, weights ? weights + first : NULL, self->nearest + first,
            self->first + first, self->second + first, part + (int64_t)self->k * KM_TILE, part);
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
    double cycles = km_metric_cycles(self->rows, self->medoids.metric, KM_TILE);
    KM_TRY(km_for(team, self->n_blocks, self->rows->n * cycles, price_block, self));
    double *losses = self->parts, *gains = losses + (int64_t)self->k * KM_TILE;
    for (int64_t block = 1; block < self->n_blocks; block++)
        km_simd->metric->add_scaled(self->parts + block * self->part_size, self->part_size, 1,
                                    self->parts);
    *best = (swap){0};
    for (int medoid = 0; medoid < self->k; medoid++, losses += KM_TILE) {
        for (int c = 0; c < count; c++) {
            if (gains[c] - losses[c] > best->gain) *best = (swap){gains[c] - losses[c], medoid, c};
        }
    }
    return KM_OK;
}

static km_status prepare(job *self, km_pool *pool, km_team *team, km_metric metric) {
    const km_rows *rows = self->rows;
    int64_t least = km_max(km_max(MIN_BLOCK_ROWS, 8 * (int64_t)self->k), rows->n / MAX_BLOCKS);
    self->n_blocks = km_max(1 + (rows->n > MIN_BLOCK_ROWS), rows->n / least / 2 * 2);
    self->block_rows = (int)km_round_up(km_ceil_div(rows->n, self->n_blocks), KM_TILE);
    self->n_blocks = km_ceil_div(rows->n, self->block_rows);
    self->part_size = ((int64_t)self->k + 1) * KM_TILE;
    self->room = KM_TILE * km_max(KM_TILE, self->k);
    km_targets_init(&self->medoids, pool, rows, metric, self->k);
    km_targets_init(&self->candidates, pool, rows, metric, KM_TILE);
    self->workspaces = km_distance_workspaces_for(rows, metric, team->threads, pool);
    KM_ALLOC_ZEROS(pool, self->distances, team->threads * self->room);
    KM_ALLOC(pool, self->nearest, rows->n);
    KM_ALLOC(pool, self->runner_up, rows->n);
    KM_ALLOC(pool, self->first, rows->n);
    KM_ALLOC(pool, self->second, rows->n);
    KM_ALLOC(pool, self->parts, self->n_blocks * self->part_size);
    KM_ALLOC(pool, self->costs, self->n_blocks);
    return km_pool_status(pool);
}

static km_status improve(job *self, km_team *team, int64_t *medoids, const int64_t *candidates,
                         int64_t n_candidates, km_medoid_search *search) {
    for (int j = 0; j < self->k; j++)
        km_set_target(&self->medoids, j, self->workspaces, medoids[j]);
    int64_t n = self->rows->n;
    double cycles = n * km_metric_cycles(self->rows, self->medoids.metric, self->k);
    KM_TRY(km_for(team, km_ceil_div(n, KM_TILE), cycles, rank_tile, self));
    KM_TRY(update(self, team, -1, &search->cost));
    int64_t n_tiles = km_ceil_div(n_candidates, KM_TILE), turn = 0, fruitless = 0;
    for (; fruitless < n_tiles && turn / n_tiles < search->passes; turn++, fruitless++) {
        km_span tile = km_block(turn % n_tiles, KM_TILE, n_candidates);
        /* A tile that had one good candidate may have another. */
        for (swap best;; fruitless = 0) {
            KM_TRY(best_swap(self, team, candidates + tile.first, tile.count, &best));
            KM_TRY(km_poll(team));
            if (!(best.gain > MIN_GAIN * search->cost)) break;
            medoids[best.medoid] = candidates[tile.first + best.candidate];
            km_set_target(&self->medoids, best.medoid, self->workspaces, medoids[best.medoid]);
            double before = search->cost;
            KM_TRY(update(self, team, best.medoid, &search->cost));
            if (!(search->cost < before)) break; /* whatever the distances, this ends */
        }
    }
    search->passes = km_ceil_div(turn, n_tiles), search->converged = fruitless >= n_tiles;
    return KM_OK;
}

km_status km_swap_medoids(km_team *team, const km_rows *rows, km_metric metric, int64_t *medoids,
                          int k, const int64_t *candidates, int64_t n_candidates,
                          km_medoid_search *search) {
    km_pool pool = {0};
    job self = {rows, k};
    km_status status = prepare(&self, &pool, team, metric);
    if (status == KM_OK) status = improve(&self, team, medoids, candidates, n_candidates, search);
    km_pool_free(&pool);
    return status;
}
