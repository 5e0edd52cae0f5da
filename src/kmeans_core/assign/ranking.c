#include "assign/ranking.h"

#include "exact/distance.h"
#include "exact/sort.h"

/* With fewer tiles of rows than this for each thread, the threads share one tile at a time. */
enum { MIN_TILES_PER_THREAD = 2 };

/* A thread's scores take at most 16 MB, so with very many centres a tile has fewer rows. */
enum { MAX_SCORES = 1 << 22 };

/* A frame for unprepared centres is fitted to this many. Any frame gives the same result. */
enum { FRAME_SAMPLE = 3 };

/* A tile of rows and its scores. */
typedef struct {
    km_tile_loader loader;
    km_int8_policy policy;
    km_span span;
    const km_tile *rows;
    float *scores; /* [row][stride] */
} scored_tile;

typedef struct {
    _Alignas(64) scored_tile tile;
    km_tile packed_centers;
    km_screen_result *sparse_scores;
    km_reader center_reader, row_reader;
    double *row;
    km_pairs listed, spare;
    int64_t n_surplus; /* exact distances beyond the n of each row */
    bool is_out_of_range, not_finite;
} worker;

typedef struct {
    km_ranking ranking;
    km_screen_data *data;
    km_error_model error_model[2]; /* by km_scoring */
    int64_t stride;
    int tile_rows;
    worker *workers;
    bool is_shared; /* whether every thread works on the first worker's tile */
} job;

static scored_tile *tile_of(const job *self, int thread) {
    return &self->workers[self->is_shared ? 0 : thread].tile;
}

static void score_sparse_panel(job *self, km_span panel, int thread) {
    scored_tile *tile = tile_of(self, thread);
    km_screen_result *result = self->workers[thread].sparse_scores;
    km_score(self->ranking.screen, &tile->loader, tile->span.count, KM_SCORE_FLOAT32,
             (int)panel.first, panel.count, result);
    for (int row = 0; row < tile->span.count; row++) {
        for (int c = 0; c < panel.count; c++)
            tile->scores[row * self->stride + panel.first + c] = result->score[c][row];
    }
}

static const km_tile *pack_centers(job *self, worker *own, int64_t first) {
    const km_rows *centers = self->ranking.centers;
    km_batch batch;
    km_fetch(&own->center_reader, first, km_consecutive, centers->n - first, &batch);
    km_simd->screen->pack(&batch, centers->d, &self->data->frame, &own->packed_centers);
    int n_unbounded = 0;
    for (int lane = 0; lane < KM_TILE; lane++)
        n_unbounded += !(own->packed_centers.error_bound[lane] < INFINITY);
    own->is_out_of_range |= n_unbounded > 0;
    return &own->packed_centers;
}

static void score_panel(void *context, km_span panel, int thread) {
    job *self = context;
    if (km_is_sparse(self->data->rows)) {
        score_sparse_panel(self, panel, thread);
        return;
    }
    const km_screen *screen = self->ranking.screen;
    scored_tile *tile = tile_of(self, thread);
    bool use_int8 = tile->policy.use_int8;
    for (int64_t first = panel.first; first < panel.first + panel.count; first += KM_TILE) {
        const km_tile *centers = screen ? &screen->tiles[use_int8][first / KM_TILE]
                                        : pack_centers(self, &self->workers[thread], first);
        km_simd->screen->score_by_row(tile->rows, tile->span.count, centers,
                                      km_tile_words(self->data->rows->d, use_int8), use_int8,
                                      tile->scores + first, self->stride);
    }
}

/* Dense rows are measured against the centres as they were given, which may be half the bytes. */
static void measure_listed(job *self, worker *own, int64_t row, int count) {
    km_pairs listed = own->listed;
    if (km_is_sparse(self->data->rows)) {
        km_sparse_row entries = km_fetch_sparse(&own->row_reader, row);
        for (int i = 0; i < count; i++)
            listed.keys[i] =
                km_sparse_distance(entries, self->ranking.screen->centers, listed.indices[i]);
        return;
    }
    km_batch batch;
    km_fetch(&own->row_reader, row, km_consecutive, 1, &batch);
    km_simd->widen_rows(&batch, self->data->rows->d, own->row);
    const double *repeated_row[KM_TILE];
    for (int i = 0; i < KM_TILE; i++) repeated_row[i] = own->row;
    for (int at = 0; at < count; at += KM_TILE) {
        km_fetch(&own->center_reader, 0, listed.indices + at, count - at, &batch);
        km_simd->pair_distances(&batch, repeated_row, self->data->rows->d, listed.keys + at);
    }
}

static void rank_row(void *context, int64_t lane, int thread) {
    job *self = context;
    worker *own = &self->workers[thread];
    scored_tile *tile = tile_of(self, thread);
    km_ranking ranking = self->ranking;
    int64_t n = ranking.n_nearest, row = tile->span.first + lane;
    int count = km_simd->screen->list_nearest(
        tile->rows, (int)lane, &self->error_model[tile->policy.use_int8],
        tile->scores + lane * self->stride, (int)ranking.centers->n, (int)n, own->listed.indices);
    own->n_surplus += count - n;
    if (count > 1 || ranking.squared || ranking.centers->n == 1) {
        measure_listed(self, own, row, count);
        bool is_finite = true;
        for (int i = 0; i < count; i++) is_finite &= own->listed.keys[i] < INFINITY;
        own->not_finite |= !is_finite;
        if (!is_finite) return;
        km_sort_pairs(own->listed, own->spare, count);
    }
    memcpy(ranking.indices + row * n, own->listed.indices, n * sizeof *ranking.indices);
    if (ranking.squared)
        memcpy(ranking.squared + row * n, own->listed.keys, n * sizeof *ranking.squared);
}

static void load_tile(job *self, scored_tile *tile, km_span span) {
    tile->span = span;
    tile->policy.use_int8 |= self->ranking.is_int8_forced;
    tile->rows =
        km_load_tile(&tile->loader, span.first, km_consecutive, span.count, tile->policy.use_int8);
}

static void update_policy(job *self, scored_tile *tile, worker *workers, int n_workers) {
    int64_t n_surplus = 0, count = tile->span.count;
    for (int t = 0; t < n_workers; t++) {
        n_surplus += workers[t].n_surplus;
        workers[t].n_surplus = 0;
    }
    km_int8_policy_update(&tile->policy, self->data, count, count * self->ranking.centers->n,
                          n_surplus);
}

static void rank_block(void *context, km_span block, int thread) {
    job *self = context;
    worker *own = &self->workers[thread];
    int64_t k = self->ranking.centers->n, end = block.first + block.count;
    for (int64_t at = block.first; at < end && !own->not_finite; at += self->tile_rows) {
        load_tile(self, &own->tile,
                  (km_span){.first = at, .count = (int)km_min(self->tile_rows, end - at)});
        for (int64_t panel = 0; panel * KM_PANEL < k; panel++)
            score_panel(self, km_block(panel, KM_PANEL, k), thread);
        for (int lane = 0; lane < own->tile.span.count && !km_task_is_cancelled(); lane++)
            rank_row(self, lane, thread);
        update_policy(self, &own->tile, own, 1);
    }
}

/* These estimate the cycles for one row. */
static double scoring_cycles(const job *self) {
    return self->ranking.centers->n * km_score_cycles(self->data, self->data->may_use_int8);
}

static double ranking_cycles(const job *self) {
    return 300 + self->ranking.centers->n / 4.0 +
           self->ranking.n_nearest * (40 + km_distance_cycles(self->data->rows));
}

static km_status rank_shared_tile(job *self, km_team *team, km_span span) {
    const km_rows *centers = self->ranking.centers;
    load_tile(self, tile_of(self, 0), span);
    /* Reading the centres takes about as long as scoring three more rows. */
    KM_TRY(km_for_blocks(team, centers->n, KM_PANEL, (span.count + 3) * scoring_cycles(self),
                         score_panel, self));
    for (int t = 0; t < team->threads; t++) {
        if (self->workers[t].is_out_of_range) self->error_model[KM_SCORE_FLOAT32].rounding = NAN;
    }
    KM_TRY(km_parallel_for(team, span.count, span.count * ranking_cycles(self), rank_row, self));
    update_policy(self, tile_of(self, 0), self->workers, team->threads);
    return KM_OK;
}

static km_status fit_frame(job *self, km_pool *pool, km_team *team) {
    const km_rows *centers = self->ranking.centers, *rows = self->data->rows;
    int64_t sampled[FRAME_SAMPLE];
    km_rows sample = *centers;
    for (int i = 0; i < FRAME_SAMPLE; i++)
        sampled[i] = km_stored_row(centers, (2 * i + 1) * centers->n / (2 * FRAME_SAMPLE));
    sample.row_indices = sampled;
    sample.n = FRAME_SAMPLE;
    sample.weights = NULL;
    self->error_model[KM_SCORE_FLOAT32] = km_float32_error_model(centers->d);
    /* If either side is read as floats, the origin must be made of floats. */
    return km_fit_frame(&self->data->frame, pool, team, &sample, rows->is_float64 ? centers : rows,
                        0, &(km_value_range){0});
}

static void init_worker(job *self, int thread, const km_rows *centers, km_pool *pool) {
    worker *own = &self->workers[thread];
    const km_rows *rows = self->data->rows;
    if (thread == 0 || !self->is_shared) {
        km_tile_loader_init(&own->tile.loader, pool, self->data);
        own->tile.policy = km_int8_policy_for(self->data);
        KM_ALLOC(pool, own->tile.scores, self->tile_rows * self->stride);
    }
    own->row_reader = km_reader_for(rows, pool);
    own->listed = km_pairs_for(self->stride, pool);
    own->spare = km_pairs_for(self->stride, pool);
    if (km_is_sparse(rows)) {
        KM_ALLOC(pool, own->sparse_scores, 1);
        return;
    }
    own->center_reader = km_reader_for(centers, pool);
    KM_ALLOC(pool, own->row, rows->d + 8);
    if (!self->ranking.screen)
        KM_ALLOC(pool, own->packed_centers.words, km_round_up(rows->d, 4) * KM_TILE);
}

km_status km_rank_centers(km_team *team, const km_rows *rows, km_ranking ranking) {
    KM_SCOPED km_pool pool = {0};
    const km_screen *screen = ranking.screen;
    km_screen_data unprepared = {.rows = rows};
    km_rows centers = *ranking.centers;
    job self = {.ranking = ranking,
                .data = screen ? screen->screen_data : &unprepared,
                /* The spare line keeps the rows of scores out of each other's cache sets. */
                .stride = km_round_up(centers.n, KM_TILE) + 16,
                .is_shared = !screen || rows->n < MIN_TILES_PER_THREAD * KM_TILE * team->threads};
    self.tile_rows = (int)km_max(1, km_min(km_min(KM_TILE, rows->n), MAX_SCORES / centers.n));
    if (screen) {
        memcpy(self.error_model, screen->error_model, sizeof self.error_model);
        if (centers.in_place_end == 0) centers = km_centers_as_rows(screen->centers);
    } else {
        KM_TRY(fit_frame(&self, &pool, team));
    }
    KM_ALLOC_ZEROS(&pool, self.workers, team->threads);
    for (int t = 0; !pool.failed && t < team->threads; t++) init_worker(&self, t, &centers, &pool);
    KM_TRY(km_pool_status(&pool));
    if (self.is_shared) {
        for (int64_t tile = 0; tile * self.tile_rows < rows->n; tile++)
            KM_TRY(rank_shared_tile(&self, team, km_block(tile, self.tile_rows, rows->n)));
    } else {
        double cycles = scoring_cycles(&self) + ranking_cycles(&self);
        KM_TRY(km_for_blocks(team, rows->n, km_block_rows(team, rows->n, cycles, 1024),
                             cycles * rows->n, rank_block, &self));
    }
    for (int t = 0; t < team->threads; t++) {
        if (self.workers[t].not_finite) return KM_NOT_FINITE;
    }
    return KM_OK;
}
