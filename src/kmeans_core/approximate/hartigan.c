/* A pass of Hartigan's (1975) single-row moves, in batches of rows whose centres are frozen.

   Each row tries its candidates and as many other centres, and keeps the cheapest as its new list.
   The others come from a scan of all centres, or else from the list of a row in a nearby cluster,
   as in NN-descent (Dong, Charikar and Li, 2011). Just after a split they are the new halves of its
   candidates, so the lists descend the hierarchy like a beam search. */
#include "approximate/clustering.h"

#include "base/loops.h"

enum { ROWS_PER_TASK = 256 };

typedef struct {
    km_approximate *self;
    int64_t first, end;
    km_tile *center_tiles; /* NULL unless the pass scans all centres */
    km_tile *row_tiles;    /* one for each thread, as are the scores */
    km_screen_result *scores;
} pass_job;

/* Returns well-mixed bits for this row in this pass, by Fibonacci hashing. */
static uint32_t hash_of(const km_approximate *self, int64_t row) {
    return (uint32_t)(((uint64_t)row * (2 * self->n_passes + 1) * 0x9e3779b97f4a7c15u) >> 32);
}

/* Returns the list of one of the row's four nearest clusters. */
static const int32_t *neighbors_of(const km_approximate *self, int64_t row) {
    return self->neighbors[self->candidates[row][hash_of(self, row) >> 30]];
}

static void add_neighbors(const km_approximate *self, int64_t row, int32_t *trial) {
    const int32_t *neighbors = neighbors_of(self, row);
    for (int c = 0; c < KM_CANDIDATES; c++) {
        int32_t sibling = self->siblings[trial[c]], neighbor = neighbors[c];
        int32_t has_none = sibling >> 31; /* A branch would often be mispredicted. */
        trial[KM_CANDIDATES + c] = (neighbor & has_none) | (sibling & ~has_none);
    }
}

static void visit_rows(void *context, km_span span, int thread) {
    const pass_job *job = context;
    km_approximate *self = job->self;
    const km_approximate_kernels *kernels = km_simd->approximate;
    _Alignas(64) int32_t trials[KM_TILE][KM_TRIALS];
    for (int at = 0; at < span.count; at += KM_TILE) {
        int64_t first = job->first + span.first + at;
        int count = (int)km_min(KM_TILE, span.count - at);
        for (int i = 0; i < count && at + KM_TILE + i < span.count; i++)
            km_prefetch_l1(neighbors_of(self, first + KM_TILE + i));
        for (int i = 0; i < count; i++) {
            memcpy(trials[i], self->candidates[first + i], sizeof *self->candidates);
            if (!job->center_tiles) add_neighbors(self, first + i, trials[i]);
        }
        if (job->center_tiles) {
            kernels->points_to_tile(&self->rows, first, &job->row_tiles[thread]);
            kernels->scan_centers(&job->row_tiles[thread], job->center_tiles,
                                  (int)km_round_up(self->n_slots, KM_TRIALS), self->rows.stride / 4,
                                  &job->scores[thread], trials);
            for (int i = 0; i < count; i++) { /* Padding may win a bin that has no cluster. */
                for (int c = KM_CANDIDATES; c < KM_TRIALS; c++)
                    trials[i][c] = (int32_t)km_min(trials[i][c], self->capacity);
            }
        }
        kernels->rank_trials(&self->rows, first, count, &self->centers, trials,
                             self->candidates + first, self->costs + first);
    }
}

static void transpose_centers(void *context, int64_t tile, int thread) {
    const pass_job *job = context;
    km_simd->approximate->points_to_tile(&job->self->centers, tile * KM_TILE,
                                         &job->center_tiles[tile]);
}

static km_tile *allocate_tiles(km_pool *pool, int64_t count, int64_t stride) {
    km_tile *tiles;
    float *words;
    KM_ALLOC(pool, tiles, count);
    KM_ALLOC(pool, words, count * KM_TILE * stride / 4);
    for (int64_t t = 0; !pool->failed && t < count; t++)
        tiles[t].words = words + t * KM_TILE * stride / 4;
    return tiles;
}

/* Adds up each cluster's costs, and gives it the candidates of another of its rows. */
static void summarize(km_approximate *self) {
    for (int j = 0; j < self->n_slots; j++) {
        km_approximate_cluster *cluster = &self->clusters[j];
        cluster->inertia = cluster->removal_cost = cluster->split_gain = 0;
        cluster->votes = 0;
        self->siblings[j] = -1;
    }
    int64_t n = self->n_active, row = (int64_t)((uint64_t)hash_of(self, 1) * n >> 32);
    for (int64_t i = 0; i < n; i++) {
        row = row + 1 < n ? row + 1 : 0;
        const int32_t *candidates = self->candidates[row];
        km_approximate_cluster *cluster = &self->clusters[candidates[0]];
        double weight = self->rows.headers[row].weight;
        cluster->inertia += weight * self->costs[row].squared;
        cluster->removal_cost += weight * self->costs[row].margin;
        cluster->neighbor = cluster->votes ? cluster->neighbor : candidates[1];
        cluster->votes += 2 * (cluster->neighbor == candidates[1]) - 1;
        if (n - i <= 8 * (int64_t)self->n_slots)
            memcpy(self->neighbors[candidates[0]], candidates, sizeof *self->neighbors);
    }
}

km_status km_approximate_pass(km_approximate *self, km_team *team, int64_t n_active,
                              int64_t batch_size, bool scans_all_centers) {
    KM_SCOPED km_pool pool = {0};
    pass_job job = {.self = self};
    int64_t stride = self->rows.stride, n_tiles = km_ceil_div(self->n_slots, KM_TILE);
    double cycles_per_row = 100 + 0.5 * stride;
    if (scans_all_centers) {
        job.center_tiles = allocate_tiles(&pool, n_tiles, stride);
        job.row_tiles = allocate_tiles(&pool, team->threads, stride);
        KM_ALLOC(&pool, job.scores, team->threads);
        cycles_per_row += (double)self->n_slots * stride / 100;
    }
    self->n_active = n_active;
    self->n_passes++;
    KM_TRY(km_pool_status(&pool));
    while (job.end < n_active) {
        job.first = job.end;
        job.end = km_min(job.first + km_round_up(batch_size, KM_TILE), n_active);
        int64_t count = job.end - job.first;
        if (scans_all_centers)
            KM_TRY(km_parallel_for(team, n_tiles, 0.1 * self->n_slots * stride, transpose_centers,
                                   &job));
        KM_TRY(km_for_blocks(team, count, ROWS_PER_TASK, count * cycles_per_row, visit_rows, &job));
        KM_TRY(km_approximate_apply_moves(self, team, job.first, count));
    }
    summarize(self);
    return KM_OK;
}
