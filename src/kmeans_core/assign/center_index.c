/* A Euclidean search takes one of four paths. A few rows are measured against every centre

   directly. More rows go through the float32 or the 8-bit screen, which rules out a centre only if
   its lower bound exceeds the upper bound of the n-th nearest, and exact distances decide the rest.
   The screen's frame comes from the centres alone. A row too far away for that frame has no bound,
   and is measured exactly against every centre. Many centres with few features go in a kd-tree. */
#include "assign/center_index.h"

#include "assign/ranking.h"
#include "base/heap.h"
#include "exact/brute_force.h"
#include "exact/distance.h"
#include "exact/sort.h"
#include "tree/nearest.h"

#include <stdatomic.h>
#include <stdlib.h>

/* One form of the centres. It is read-only once it is in the index. */
typedef struct {
    km_pool pool;
    union {
        km_centers exact;
        km_center_tiles targets;
        km_screen screen;
        km_kdtree tree;
    };
} prepared;

/* Each form depends on whether rows are sparse, and a screen also on their precision and on whether
   it has 8-bit tiles and a head. The slot is the sum of a form and the flags that apply. */
enum { FOR_SPARSE = 1, FOR_FLOAT64 = 2, FOR_INT8 = 4, FOR_HEAD = 8 };
enum { SCREEN = 0, EXACT = 16, TARGETS = 18, TREE = 20, N_SLOTS = 21 };

struct km_center_index {
    km_pool pool;
    km_rows centers;
    km_metric metric;
    prepared *_Atomic slots[N_SLOTS];
    atomic_bool is_reused; /* whether it has been searched before, and so is worth preparing */
};

static void free_prepared(prepared *form) {
    if (form) km_pool_free(&form->pool);
    free(form);
}

static void free_contents(km_center_index *index) {
    for (int slot = 0; slot < N_SLOTS; slot++) free_prepared(index->slots[slot]);
    km_pool_free(&index->pool);
}

void km_center_index_free(km_center_index *index) {
    if (index) free_contents(index);
    free(index);
}

km_center_index *km_center_index_new(const km_rows *centers, km_metric metric,
                                     km_ownership ownership) {
    km_center_index *index = malloc(sizeof *index);
    if (!index) return NULL;
    *index = (km_center_index){.centers = *centers, .metric = metric};
    if (ownership == KM_BORROW_CENTERS) return index;
    int64_t item_bytes = centers->is_float64 ? 8 : 4, row_bytes = centers->d * item_bytes;
    km_reader reader = km_reader_for(centers, &index->pool);
    char *copy = km_pool_alloc(&index->pool, centers->n, row_bytes);
    if (!copy) {
        km_center_index_free(index);
        return NULL;
    }
    km_batch batch;
    for (int64_t first = 0; first < centers->n; first += batch.count) {
        km_fetch(&reader, first, km_consecutive, centers->n - first, &batch);
        for (int i = 0; i < batch.count; i++)
            memcpy(copy + (first + i) * row_bytes, batch.row[i], row_bytes);
    }
    index->centers = km_dense_rows(copy, centers->is_float64 ? KM_FLOAT64 : KM_FLOAT32, centers->n,
                                   centers->d, row_bytes, item_bytes);
    return index;
}

static km_status get_prepared(km_center_index *index, km_team *team, const km_rows *rows, int slot,
                              const prepared **out);

static km_status prepare(km_center_index *index, km_team *team, const km_rows *rows, int slot,
                         prepared *form) {
    const km_rows *centers = &index->centers;
    km_pool *pool = &form->pool;
    const prepared *exact;
    if (slot == TREE) {
        KM_TRY(get_prepared(index, team, rows, EXACT, &exact));
        km_rows points = km_centers_as_rows(&exact->exact);
        return km_tree_build(&form->tree, pool, team, &points, NULL);
    }
    if (slot >= TARGETS)
        return km_center_tiles_from_rows(&form->targets, pool, team, centers, rows, index->metric);
    if (slot >= EXACT) return km_centers_from_rows(&form->exact, pool, team, centers, rows);
    KM_TRY(get_prepared(index, team, rows, EXACT, &exact));
    km_frame frame;
    KM_TRY(km_fit_frame(&frame, pool, team, centers, rows, 0, &(km_value_range){0}));
    km_screen_init_in_frame(&form->screen, pool, &frame, &exact->exact,
                            slot & FOR_INT8 ? KM_SCORE_INT8 : KM_SCORE_FLOAT32);
    km_head head = {0};
    if (slot & FOR_HEAD) KM_TRY(km_fit_head(&head, pool, team, centers, &frame, false));
    km_screen_add_head(&form->screen, pool, head);
    KM_TRY(km_pool_status(pool));
    return km_screen_refresh(team, &form->screen);
}

/* There is no lock, because a waiting thread could not be interrupted, and a child of fork() could
   wait for ever. If threads race to fill a slot, all use the first result. */
static km_status get_prepared(km_center_index *index, km_team *team, const km_rows *rows, int slot,
                              const prepared **out) {
    slot += km_is_sparse(rows) ? FOR_SPARSE : 0;
    if ((*out = atomic_load(&index->slots[slot]))) return KM_OK;
    prepared *form = calloc(1, sizeof *form), *expected = NULL;
    km_status status = form ? prepare(index, team, rows, slot, form) : KM_NO_MEMORY;
    if (status != KM_OK || !atomic_compare_exchange_strong(&index->slots[slot], &expected, form))
        free_prepared(form);
    *out = atomic_load(&index->slots[slot]);
    return status;
}

/* A row's results are a max-heap until they are sorted. */
static km_heap heap_of(const km_search *search, int64_t row) {
    return (km_heap){.keys = search->distances + row * search->n_nearest,
                     .indices = search->indices + row * search->n_nearest,
                     .size = search->n_nearest};
}

static void clear_heap(km_heap heap) {
    for (int at = 0; at < heap.size; at++) km_heap_set(heap, at, INFINITY, INT32_MAX);
}

static void sort_heap(km_heap heap) {
    while (heap.size > 1) km_heap_pop(&heap, KM_MAX_HEAP);
}

/* Fills a row's results by sorting all k distances. Returns false, and leaves them to the heap, if
   there is no memory or the sort cannot take a distance. */
static bool select_by_sorting(km_heap results, const double *distances, int k) {
    KM_SCOPED km_pool pool = {0};
    km_pairs pairs = km_pairs_for(k, &pool), spare = km_pairs_for(k, &pool);
    if (pool.failed) return false;
    for (int32_t j = 0; j < k; j++) {
        if (isnan(distances[j]) || signbit(distances[j])) return false;
        pairs.keys[j] = distances[j];
        pairs.indices[j] = j;
    }
    km_sort_pairs(pairs, spare, k);
    memcpy(results.keys, pairs.keys, results.size * sizeof *pairs.keys);
    memcpy(results.indices, pairs.indices, results.size * sizeof *pairs.indices);
    return true;
}

/* Writes one row's results, given its distances to all k centres. */
static void select_nearest(const km_search *search, int64_t row, const double *distances, int k) {
    if (search->n_nearest == 1) {
        search->indices[row] = km_simd->metric->argmin(distances, k);
        if (search->distances) search->distances[row] = distances[search->indices[row]];
        return;
    }
    km_heap heap = heap_of(search, row);
    /* A place in the heap costs about as much as sorting 32 distances. */
    if (heap.size > 32 + k / 32 && select_by_sorting(heap, distances, k)) return;
    clear_heap(heap);
    for (int32_t j = 0; j < k; j++) km_heap_keep_smallest(heap, distances[j], j);
    sort_heap(heap);
}

static km_status search_directly(km_center_index *index, km_team *team, const km_rows *rows,
                                 km_search *search) {
    KM_SCOPED km_pool pool = {0};
    int k = (int)index->centers.n;
    double *squared;
    search->path = KM_PATH_DIRECT;
    KM_TRY(km_brute_force_distances(team, &pool, rows, &index->centers, &squared));
    for (int64_t row = 0; row < rows->n; row++) select_nearest(search, row, squared + row * k, k);
    return KM_OK;
}

typedef struct {
    const km_search *search;
    const km_kdtree *tree;
    km_reader *readers;
    atomic_bool not_finite;
} tree_job;

static bool can_use_tree(const km_rows *rows) {
    return rows->d <= KM_MAX_NEAREST_FEATURES && !km_is_sparse(rows);
}

/* Estimates the cycles for one row, from timings on uniform points, which are the slowest. */
static double tree_cycles(const km_rows *rows, int n_nearest) {
    return (200 + 130.0 * n_nearest) * exp2(0.5 * rows->d);
}

static void search_tree_block(void *context, km_span block, int thread) {
    tree_job *self = context;
    const km_search *search = self->search;
    for (int64_t row = block.first; row < block.first + block.count; row++) {
        if (atomic_load(&self->not_finite) || km_task_is_cancelled()) return;
        double query[KM_MAX_NEAREST_FEATURES], squared;
        km_heap heap = search->distances ? heap_of(search, row)
                                         : (km_heap){&squared, search->indices + row, 1};
        km_copy_row(&self->readers[thread], row, query);
        clear_heap(heap);
        km_tree_nearest(self->tree, query, heap);
        if (!(heap.keys[0] < INFINITY)) atomic_store(&self->not_finite, true);
        sort_heap(heap);
    }
}

static km_status search_by_tree(km_center_index *index, km_team *team, const km_rows *rows,
                                km_search *search) {
    KM_SCOPED km_pool pool = {0};
    const prepared *form;
    KM_TRY(get_prepared(index, team, rows, TREE, &form));
    search->path = KM_PATH_TREE;
    tree_job self = {.search = search, .tree = &form->tree};
    self.readers = km_readers_for(rows, team->threads, &pool);
    KM_TRY(km_pool_status(&pool));
    /* At worst, as when they lie on a sphere about it, a row is measured against every centre. */
    int block_rows = km_block_rows(team, rows->n, (double)index->centers.n * rows->d, 1024);
    KM_TRY(km_for_blocks(team, rows->n, block_rows, rows->n * tree_cycles(rows, search->n_nearest),
                         search_tree_block, &self));
    return atomic_load(&self.not_finite) ? KM_NOT_FINITE : KM_OK;
}

static bool is_tree_faster(km_center_index *index, const km_rows *rows, int n_nearest) {
    static const double BUILD_CYCLES_PER_VALUE = 30;
    if (!can_use_tree(rows)) return false;
    double k = (double)index->centers.n;
    double screening =
        k * (km_score_cycles(&(km_screen_data){.rows = rows}, false) + (n_nearest > 1 ? 0.25 : 0));
    double saved = screening - tree_cycles(rows, n_nearest);
    return saved * rows->n >
           (atomic_load(&index->is_reused) ? 0 : BUILD_CYCLES_PER_VALUE * k * rows->d);
}

typedef struct {
    const km_search *search;
    km_screen_data screen_data;
    km_screen screen;
    km_scanner *scanners;
    bool is_int8_forced;
    float *lowest_scores; /* [thread][n_nearest][lane] */
    int32_t *cell_lists;  /* [thread][cell_list_size] */
    int64_t cell_list_size;
} screen_job;

static void label_block(screen_job *self, km_scanner *scanner, km_span span) {
    int32_t *labels = self->search->indices + span.first;
    double *squared = self->search->distances;
    if (self->screen.centers->k == 1 && squared) {
        memset(labels, 0, span.count * sizeof *labels);
    } else {
        km_scan_begin(scanner,
                      (km_block_state){.first = span.first, .count = span.count, .labels = labels});
        km_scan_all(scanner, scanner->every_row, span.count);
        km_scan_finish(scanner);
    }
    if (!squared) return;
    km_distances(&scanner->loader.reader, self->screen.centers, span.first, NULL, labels,
                 span.count, squared + span.first);
    for (int i = 0; i < span.count; i++)
        scanner->not_finite |= !(squared[span.first + i] < INFINITY);
}

static void probe_block(void *context, km_span span, int thread) {
    screen_job *self = context;
    km_scanner *scanner = &self->scanners[thread];
    int32_t *labels = self->search->indices + span.first, *ids = scanner->pairs.row;
    double *squared = self->search->distances + span.first;
    km_block_state block = {
        .first = span.first, .count = span.count, .labels = labels, .probes = self->search->probes};
    km_scan_begin(scanner, block);
    km_scan_cells(scanner, self->cell_lists + thread * self->cell_list_size);
    km_scan_finish(scanner);
    int count = 0;
    for (int row = 0; row < span.count; row++) {
        squared[row] = INFINITY;
        ids[count] = row;
        scanner->pairs.center[count] = labels[row];
        count += labels[row] >= 0;
    }
    km_distances(&scanner->loader.reader, self->screen.centers, span.first, ids,
                 scanner->pairs.center, count, scanner->pairs.squared);
    for (int i = 0; i < count; i++) {
        squared[ids[i]] = scanner->pairs.squared[i];
        scanner->not_finite |= !(squared[ids[i]] < INFINITY);
    }
}

/* Measures the candidates among `count` centres from `first` exactly, and returns their number. */
static int push_candidates(screen_job *self, km_scanner *scanner, km_span tile, int first,
                           int count) {
    int32_t *lanes = scanner->pairs.row, *centers = scanner->pairs.center;
    double *squared = scanner->pairs.squared;
    int n_hits = km_simd->screen->list_hits(
        scanner->candidates, scanner->candidates->hit_lanes & km_low_bits(tile.count), count, lanes,
        centers);
    for (int i = 0; i < n_hits; i++) centers[i] += first;
    km_distances(&scanner->loader.reader, self->screen.centers, tile.first, lanes, centers, n_hits,
                 squared);
    for (int i = 0; i < n_hits; i++)
        km_heap_keep_smallest(heap_of(self->search, tile.first + lanes[i]), squared[i], centers[i]);
    return n_hits;
}

static void search_tile(screen_job *self, km_scanner *scanner, float *lowest_scores, km_span tile) {
    km_screen_result *candidates = scanner->candidates;
    int k = self->screen.centers->k, n_nearest = self->search->n_nearest;
    bool use_int8 = scanner->int8_policy.use_int8;
    km_scoring scoring = use_int8 ? KM_SCORE_INT8 : KM_SCORE_FLOAT32;
    const km_tile *rows =
        km_load_tile(&scanner->loader, tile.first, km_consecutive, tile.count, use_int8);
    for (int64_t i = 0; i < (int64_t)n_nearest * KM_TILE; i++) lowest_scores[i] = INFINITY;
    for (int lane = 0; lane < KM_TILE; lane++) candidates->upper[lane] = INFINITY;
    for (int lane = 0; lane < tile.count; lane++)
        clear_heap(heap_of(self->search, tile.first + lane));
    int64_t n_hits = 0;
    for (int first = 0; first < k; first += KM_PANEL) {
        int count = (int)km_min(KM_PANEL, k - first);
        km_score(&self->screen, &scanner->loader, tile.count, scoring, first, count, candidates);
        km_simd->screen->keep_lowest_scores(candidates, count, n_nearest, lowest_scores);
        km_simd->screen->select_candidates(rows, &self->screen.error_model[scoring], count, 0, 0,
                                           candidates);
        n_hits += push_candidates(self, scanner, tile, first, count);
    }
    for (int lane = 0; lane < tile.count; lane++) {
        km_heap heap = heap_of(self->search, tile.first + lane);
        scanner->not_finite |= !(heap.keys[0] < INFINITY);
        sort_heap(heap);
    }
    /* Even an exact screen would pass this many, so they do not count against the 8-bit one. */
    int64_t unavoidable = (int64_t)(tile.count * n_nearest * (1 + log(1 + (double)k / KM_PANEL)));
    km_int8_policy_update(&scanner->int8_policy, &self->screen_data, tile.count,
                          (int64_t)tile.count * k, km_max(0, n_hits - unavoidable));
}

static void search_block(void *context, km_span span, int thread) {
    screen_job *self = context;
    km_scanner *scanner = &self->scanners[thread];
    int n_nearest = self->search->n_nearest, step = n_nearest == 1 ? span.count : KM_TILE;
    for (int at = 0; at < span.count && !scanner->not_finite; at += step) {
        km_span part = {.first = span.first + at, .count = (int)km_min(step, span.count - at)};
        scanner->int8_policy.use_int8 |= self->is_int8_forced;
        if (n_nearest == 1) {
            label_block(self, scanner, part);
        } else {
            search_tile(self, scanner, self->lowest_scores + (int64_t)thread * n_nearest * KM_TILE,
                        part);
        }
    }
}

/* These are from timings. Up to FEW_ROWS, preparing the centres for one search does not pay, and
   tiles of rows are too few to divide among threads. The lowest scores of a tile are kept in lanes
   up to MAX_RANK_IN_LANES, at a cost that grows as its square. */
enum { FEW_ROWS = 128, MANY_CENTERS = 128, MAX_RANK_IN_LANES = 4 };

static bool has_few_rows(const km_center_index *index, const km_rows *rows) {
    return rows->n <= FEW_ROWS && index->centers.n >= MANY_CENTERS && !km_is_sparse(rows);
}

static bool has_many_nearest(const km_center_index *index, const km_search *search) {
    return search->n_nearest > MAX_RANK_IN_LANES &&
           search->n_nearest * index->centers.n >= 2 * MAX_RANK_IN_LANES * MANY_CENTERS;
}

static km_status search_by_ranking(km_center_index *index, km_team *team, const km_rows *rows,
                                   const km_screen *screen, bool is_int8_forced,
                                   km_search *search) {
    km_ranking ranking = {.centers = &index->centers,
                          .screen = screen,
                          .is_int8_forced = is_int8_forced,
                          .n_nearest = search->n_nearest,
                          .indices = search->indices,
                          .squared = search->distances};
    return km_rank_centers(team, rows, ranking);
}

static km_status search_by_screen(km_center_index *index, km_team *team, const km_rows *rows,
                                  km_search *search) {
    KM_SCOPED km_pool pool = {0};
    screen_job self = {.search = search, .screen_data = {.rows = rows}};
    km_screen_data *data = &self.screen_data;
    const km_probes *probes = search->probes;
    km_int8_problem problem = {
        .n = rows->n, .d = rows->d, .k = index->centers.n, .is_sparse = km_is_sparse(rows)};
    bool tries_head =
        search->path == KM_PATH_AUTO ? km_head_may_pay(problem) : search->path == KM_PATH_HEAD;
    if (search->path == KM_PATH_HEAD) search->path = KM_PATH_INT8;
    if (atomic_load(&index->is_reused)) problem.n = INT32_MAX; /* over all its searches */
    if (search->path == KM_PATH_INT8 ||
        (search->path == KM_PATH_AUTO && km_int8_is_faster(problem)))
        km_screen_data_enable_int8(data, &pool, probes != NULL);
    self.is_int8_forced = search->path == KM_PATH_INT8 && data->may_use_int8;
    search->path = data->may_use_int8 ? KM_PATH_INT8 : KM_PATH_FLOAT32;

    const prepared *form;
    int slot = SCREEN + FOR_FLOAT64 * rows->is_float64 + FOR_INT8 * data->may_use_int8;
    if (tries_head && data->may_use_int8 && search->n_nearest == 1 && !probes &&
        !has_few_rows(index, rows))
        slot += FOR_HEAD;
    KM_TRY(get_prepared(index, team, rows, slot, &form));
    data->frame = form->screen.frame;
    data->head = form->screen.head;
    if (data->head.n_axes) search->path = KM_PATH_HEAD;
    self.screen = km_screen_for_rows(&form->screen, data);
    if (!probes && (has_many_nearest(index, search) || has_few_rows(index, rows)))
        return search_by_ranking(index, team, rows, &self.screen, self.is_int8_forced, search);

    double cycles =
        km_scan_cycles(&self.screen) + (search->n_nearest - 1) * (100 + km_distance_cycles(rows));
    int block_rows = km_block_rows(team, rows->n, cycles, 1024);
    if (probes) { /* A block should fill a few tiles for each cell, and stay in cache. */
        int n_probe = probes->n_probe;
        cycles *= fmin(1, (double)n_probe / probes->n_cells);
        int64_t wanted = km_max(1024, km_min(4 * KM_TILE * probes->n_cells / n_probe, 16384));
        block_rows = (int)km_round_up(km_min(wanted, km_ceil_div(rows->n, team->threads)), KM_TILE);
        self.cell_list_size = (int64_t)block_rows * n_probe + probes->n_cells + 2;
        KM_ALLOC(&pool, self.cell_lists, team->threads * self.cell_list_size);
    }
    self.scanners = km_scanners_for(&self.screen, team->threads, block_rows, &pool);
    KM_ALLOC(&pool, self.lowest_scores, (int64_t)team->threads * search->n_nearest * KM_TILE);
    KM_TRY(km_pool_status(&pool));
    KM_TRY(km_for_blocks(team, rows->n, block_rows, cycles * rows->n,
                         probes ? probe_block : search_block, &self));
    for (int t = 0; t < team->threads; t++)
        if (self.scanners[t].not_finite) return KM_NOT_FINITE;
    return KM_OK;
}

/* A search by ranking spends about this many cycles before it scores a centre. */
static double ranking_setup_cycles(const km_rows *rows) { return 6000 + 40.0 * rows->d; }

static km_status search_by_best_path(km_center_index *index, km_team *team, const km_rows *rows,
                                     km_search *search) {
    if (search->probes) return search_by_screen(index, team, rows, search);
    if (search->path == KM_PATH_DIRECT) return search_directly(index, team, rows, search);
    if (search->path == KM_PATH_AUTO ? is_tree_faster(index, rows, search->n_nearest)
                                     : search->path == KM_PATH_TREE && can_use_tree(rows))
        return search_by_tree(index, team, rows, search);
    if (search->path != KM_PATH_AUTO) return search_by_screen(index, team, rows, search);
    double direct_cycles = (double)rows->n * index->centers.n * km_distance_cycles(rows);
    if (has_few_rows(index, rows) && direct_cycles > 2 * ranking_setup_cycles(rows)) {
        if (atomic_load(&index->is_reused)) return search_by_screen(index, team, rows, search);
        /* Rounding a centre costs about as much as two exact distances. */
        if (rows->n > 2 || search->n_nearest > KM_TILE) {
            search->path = KM_PATH_FLOAT32;
            return search_by_ranking(index, team, rows, NULL, false, search);
        }
    }
    bool is_direct = km_brute_force_is_faster(rows, &index->centers);
    return (is_direct ? search_directly : search_by_screen)(index, team, rows, search);
}

km_status km_center_index_search(km_center_index *index, km_team *team, const km_rows *rows,
                                 km_search *search) {
    km_status status = search_by_best_path(index, team, rows, search);
    if (!atomic_load(&index->is_reused)) atomic_store(&index->is_reused, true);
    return status;
}

km_status km_nearest(km_team *team, const km_rows *rows, const km_rows *centers, int n_nearest,
                     int32_t *indices, double *squared) {
    km_center_index index = {.centers = *centers};
    km_search search = {.n_nearest = n_nearest, .indices = indices, .distances = squared};
    km_status status = km_center_index_search(&index, team, rows, &search);
    free_contents(&index);
    return status;
}

km_status km_center_index_neighbors(km_center_index *index, km_team *team, km_search *search) {
    KM_SCOPED km_pool pool = {0};
    int64_t k = index->centers.n, n = search->n_nearest;
    km_search with_self = {.n_nearest = (int)n + 1, .path = search->path};
    KM_ALLOC(&pool, with_self.indices, k * (n + 1));
    KM_ALLOC(&pool, with_self.distances, k * (n + 1));
    KM_TRY(km_pool_status(&pool));
    KM_TRY(km_center_index_search(index, team, &index->centers, &with_self));
    for (int64_t j = 0; j < k; j++) {
        /* A centre that has duplicates may come anywhere in its own list, or be left out. */
        for (int64_t from = j * (n + 1), to = j * n; to < (j + 1) * n; from++) {
            if (with_self.indices[from] == j) continue;
            if (search->distances) search->distances[to] = with_self.distances[from];
            search->indices[to++] = with_self.indices[from];
        }
    }
    search->path = with_self.path;
    return KM_OK;
}

km_status km_center_index_costs(km_center_index *index, km_team *team, const km_rows *rows,
                                const int32_t *labels, km_costs *costs) {
    const prepared *form;
    KM_TRY(get_prepared(index, team, rows, EXACT, &form));
    return km_measure_costs(team, rows, &form->exact, labels, costs);
}

typedef struct {
    const km_rows *rows;
    const km_search *search; /* NULL to keep every distance */
    km_output_matrix out;    /* [n][k], or for a search [thread][KM_TILE][k] */
    const km_center_tiles *targets;
    km_distance_workspace *workspaces;
} metric_job;

static void measure_block(void *context, km_span block, int thread) {
    metric_job *self = context;
    int k = self->targets->count;
    for (int64_t first = block.first, end = first + block.count; first < end; first += KM_TILE) {
        km_output_matrix out = km_output_at(self->out, self->search ? thread * KM_TILE : first, 0);
        int count = km_tile_distances(&self->workspaces[thread], first, km_consecutive, end - first,
                                      self->targets, 0, k, out);
        for (int r = 0; self->search && r < count; r++)
            select_nearest(self->search, first + r, km_output_at(out, r, 0).values, k);
    }
}

static km_status measure_all(km_center_index *index, km_team *team, metric_job self) {
    KM_SCOPED km_pool pool = {0};
    const km_rows *rows = self.rows;
    const prepared *form;
    KM_TRY(get_prepared(index, team, rows, TARGETS, &form));
    double cycles = km_metric_cycles(rows, index->metric, index->centers.n);
    self.targets = &form->targets;
    int block_rows = km_block_rows(team, rows->n, cycles, 2048);
    self.workspaces = km_distance_workspaces_for(rows, index->metric, team->threads, &pool);
    KM_TRY(km_pool_status(&pool));
    KM_TRY(km_for_blocks(team, rows->n, block_rows, cycles * rows->n, measure_block, &self));
    return km_distance_workspaces_status(self.workspaces, team->threads);
}

km_status km_center_index_search_metric(km_center_index *index, km_team *team, const km_rows *rows,
                                        km_search *search) {
    KM_SCOPED km_pool pool = {0};
    km_output_matrix tiles = {.stride = index->centers.n, .is_float64 = true};
    tiles.values = km_pool_alloc(&pool, team->threads * KM_TILE * tiles.stride, sizeof(double));
    KM_TRY(km_pool_status(&pool));
    search->path = KM_PATH_DIRECT;
    return measure_all(index, team, (metric_job){.rows = rows, .search = search, .out = tiles});
}

km_status km_center_index_distances(km_center_index *index, km_team *team, const km_rows *rows,
                                    void *out, bool is_float64_output) {
    const km_rows *centers = &index->centers;
    km_output_matrix view = {.values = out, .stride = centers->n, .is_float64 = is_float64_output};
    if (index->metric.kind != KM_EUCLIDEAN || km_is_sparse(centers) ||
        !km_brute_force_is_faster(rows, centers))
        return measure_all(index, team, (metric_job){.rows = rows, .out = view});
    KM_SCOPED km_pool pool = {0};
    double *all;
    KM_TRY(km_brute_force_distances(team, &pool, rows, centers, &all));
    for (int64_t i = 0; i < rows->n * centers->n; i++) all[i] = sqrt(all[i]);
    km_write_output(view, all, rows->n * centers->n);
    return KM_OK;
}
