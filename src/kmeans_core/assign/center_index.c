#include "assign/center_index.h"

#include "assign/scan.h"
#include "exact/distance.h"
#include "exact/few_rows.h"
#include "simd/screen.h"

/* The best so far of one row, as a heap with the worst on top. */
typedef struct {
    double *squared;
    int32_t *index;
    int size;
} top_k_heap;

static inline bool is_worse(top_k_heap best, int at, double squared, int32_t index) {
    return best.squared[at] > squared || (best.squared[at] == squared && best.index[at] > index);
}

static void replace_worst(top_k_heap best, double squared, int32_t index) {
    int at = 0;
    for (int child; (child = 2 * at + 1) < best.size; at = child) {
        child += child + 1 < best.size &&
                 is_worse(best, child + 1, best.squared[child], best.index[child]);
        if (!is_worse(best, child, squared, index)) break;
        best.squared[at] = best.squared[child], best.index[at] = best.index[child];
    }
    best.squared[at] = squared, best.index[at] = index;
}

static inline void offer(top_k_heap best, double squared, int32_t index) {
    if (is_worse(best, 0, squared, index)) replace_worst(best, squared, index);
}

static void clear(top_k_heap best) {
    for (int at = 0; at < best.size; at++) best.squared[at] = INFINITY, best.index[at] = 0;
}

/* Sorts, nearest first, and tells whether every distance is finite. */
static bool finish(top_k_heap best) {
    bool finite = best.squared[0] < INFINITY;
    while (--best.size > 0) {
        double squared = best.squared[best.size];
        int32_t index = best.index[best.size];
        best.squared[best.size] = best.squared[0], best.index[best.size] = best.index[0];
        replace_worst(best, squared, index);
    }
    return finite;
}

static km_status nearest_directly(km_team *team, km_pool *pool, const km_rows *rows,
                                  const km_rows *points, int rank, int32_t *indices,
                                  double *squared) {
    double *all, least;
    KM_TRY(km_few_rows_distances(team, pool, rows, points, &all));
    for (int64_t row = 0; row < rows->n; row++) {
        top_k_heap best = {squared ? squared + row * rank : &least, indices + row * rank, rank};
        clear(best);
        for (int32_t j = 0; j < points->n; j++) offer(best, *all++, j);
        finish(best);
    }
    return KM_OK;
}

typedef struct {
    km_screen_data screen_data;
    km_centers centers;
    km_screen screen;
    km_scanner *scanners;
    int rank, block_rows;
    int32_t *indices;
    double *squared;
    float *ranked; /* [thread][rank][lane] */
} job;

static void label_block(job *self, km_scanner *scanner, km_span span) {
    int32_t *labels = self->indices + span.first;
    if (self->centers.k == 1 && self->squared) {
        memset(labels, 0, span.count * sizeof *labels);
    } else {
        km_scan_begin(scanner,
                      (km_block_state){.first = span.first, .count = span.count, .labels = labels});
        km_scan_all(scanner, scanner->every_row, span.count);
        km_scan_finish(scanner);
    }
    if (self->squared)
        km_distances(&scanner->loader.reader, &self->centers, span.first, NULL, labels, span.count,
                     self->squared + span.first);
    for (int i = 0; self->squared && i < span.count; i++)
        scanner->not_finite |= !(self->squared[span.first + i] < INFINITY);
}

static top_k_heap podium_of(const job *self, int64_t row) {
    return (top_k_heap){self->squared + row * self->rank, self->indices + row * self->rank,
                        self->rank};
}

/* Offers each of the sieve's hits to its row. Returns how many there were. */
static int offer_hits(job *self, km_scanner *scanner, km_span tile, int first, int count) {
    int32_t *lanes = scanner->pairs.row, *centers = scanner->pairs.place;
    int n_hits = km_simd->screen->list_hits(
        scanner->candidates, scanner->candidates->hit_lanes & km_low_bits(tile.count), count, lanes,
        centers);
    for (int i = 0; i < n_hits; i++) centers[i] += first;
    km_distances(&scanner->loader.reader, &self->centers, tile.first, lanes, centers, n_hits,
                 scanner->pairs.squared);
    for (int i = 0; i < n_hits; i++)
        offer(podium_of(self, tile.first + lanes[i]), scanner->pairs.squared[i], centers[i]);
    return n_hits;
}

/* The screen rules out centres beyond the upper bound of the rank-th least score so far. */
static void rank_tile(job *self, km_scanner *scanner, float *ranked, km_span tile) {
    km_candidates *candidates = scanner->candidates;
    bool bytes = scanner->int8_policy.bytes;
    const km_tile *rows = km_load(&scanner->loader, tile.first, km_consecutive, tile.count, bytes);
    for (int64_t i = 0; i < (int64_t)self->rank * KM_TILE; i++) ranked[i] = INFINITY;
    for (int lane = 0; lane < KM_TILE; lane++) candidates->upper[lane] = INFINITY;
    for (int lane = 0; lane < tile.count; lane++) clear(podium_of(self, tile.first + lane));
    int64_t n_hits = 0;
    int k = self->centers.k;
    for (int first = 0; first < k; first += KM_PANEL) {
        int count = (int)km_min(KM_PANEL, k - first);
        km_score(&self->screen, &scanner->loader, tile.count, bytes, first, count, candidates);
        km_simd->screen->keep_lowest_scores(candidates, count, self->rank, ranked);
        km_simd->screen->select_candidates(rows, &self->screen.error_model[bytes], count, 0, 0,
                                           candidates);
        n_hits += offer_hits(self, scanner, tile, first, count);
    }
    for (int lane = 0; lane < tile.count; lane++)
        scanner->not_finite |= !finish(podium_of(self, tile.first + lane));
    int64_t unavoidable = (int64_t)(tile.count * self->rank * (1 + log(1 + (double)k / KM_PANEL)));
    km_int8_policy_update(&scanner->int8_policy, &self->screen_data, tile.count,
                          (int64_t)tile.count * k, km_max(0, n_hits - unavoidable));
}

static void nearest_block(void *context, int64_t task, int thread) {
    job *self = context;
    km_scanner *scanner = &self->scanners[thread];
    km_span span = km_block(task, self->block_rows, self->screen_data.rows->n);
    if (scanner->not_finite) return;
    if (self->rank == 1) {
        label_block(self, scanner, span);
        return;
    }
    for (int at = 0; at < span.count; at += KM_TILE) {
        rank_tile(self, scanner, self->ranked + (int64_t)thread * self->rank * KM_TILE,
                  (km_span){span.first + at, (int)km_min(KM_TILE, span.count - at)});
    }
}

/* Fewer rows would not repay the centres' bytes, nor the finding out whether bytes help. */
enum { MIN_ROWS_FOR_BYTES = 512 };

/* Rows are quantised afresh here, which must be repaid twice over, for the exact distances too. */
static bool bytes_pay(const km_screen_data *screen_data, int k) {
    double saved = k * (km_score_cycles(screen_data, false) - km_score_cycles(screen_data, true));
    return screen_data->rows->n >= MIN_ROWS_FOR_BYTES &&
           saved >
               15 + 2 * (km_load_cycles(screen_data, true) - km_load_cycles(screen_data, false));
}

static km_status nearest_by_screen(km_team *team, km_pool *pool, const km_rows *rows,
                                   const km_rows *points, job *self) {
    int k = (int)points->n;
    KM_TRY(km_centers_at(&self->centers, pool, team, points, rows));
    KM_TRY(km_screen_data_init(&self->screen_data, pool, team, rows, rows->n > k ? rows : points,
                               points));
    if (bytes_pay(&self->screen_data, k))
        km_screen_data_enable_int8(&self->screen_data, pool, false);
    km_screen_init(&self->screen, pool, &self->screen_data, &self->centers);
    double cycles =
        km_scan_cycles(&self->screen) + (self->rank - 1) * (100 + km_distance_cycles(rows));
    self->block_rows = km_block_rows(team, rows->n, cycles, 1024);
    self->scanners = km_scanners_for(&self->screen, team->threads, self->block_rows, pool);
    KM_ALLOC(pool, self->ranked, (int64_t)team->threads * self->rank * KM_TILE);
    KM_TRY(km_pool_status(pool));
    KM_TRY(km_screen_refresh(team, &self->screen));
    KM_TRY(km_for(team, km_ceil_div(rows->n, self->block_rows), cycles * rows->n, nearest_block,
                  self));
    for (int t = 0; t < team->threads; t++) {
        if (self->scanners[t].not_finite) return KM_NOT_FINITE;
    }
    return KM_OK;
}

km_status km_nearest(km_team *team, const km_rows *rows, const km_rows *points, int rank,
                     int32_t *indices, double *squared) {
    km_pool pool = {0};
    km_status status =
        km_are_few_rows(rows, points)
            ? nearest_directly(team, &pool, rows, points, rank, indices, squared)
            : nearest_by_screen(team, &pool, rows, points,
                                &(job){.rank = rank, .indices = indices, .squared = squared});
    km_pool_free(&pool);
    return status;
}
