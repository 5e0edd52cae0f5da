#include "variants/cheapest_moves.h"

#include "base/heap.h"
#include "exact/distance.h"
#include "simd/variants.h"

enum { MIN_HEAP_SIZE = 16, CHUNK_ROWS = 256 };

/* A min-heap of (cost, row). It may hold rows that have left the cluster. Members that are not in
   it cost at least `cutoff`. There are k * k of these, so the costs and rows share one pointer. */
struct km_move_heap {
    double *costs; /* `capacity` doubles, followed by as many int32 rows */
    int32_t size, capacity;
    double cutoff;
};

/* A cluster's members, and possibly rows that have since left it. */
struct km_member_list {
    int32_t *rows;
    int64_t count, capacity;
};

typedef struct {
    km_flow_edges *moves;
    const double *prices;
    int threads;
} labeling_job;

/* One thread's scratch holds a tile of distances and a row of priced costs. */
static int64_t scratch_size(int64_t k) { return km_round_up((KM_TILE + 1) * k, 8); }

/* While rows are labelled, each thread has its own k x k minima. The first receives the result. */
static void clear_min_costs(void *context, int64_t from, int thread) {
    labeling_job *job = context;
    int64_t k = job->moves->k;
    for (int t = 0; t < job->threads; t++) {
        double *min_costs = job->moves->min_costs + (t * k + from) * k;
        for (int64_t to = 0; to < k; to++) min_costs[to] = INFINITY;
    }
}

static void merge_min_costs(void *context, int64_t from, int thread) {
    labeling_job *job = context;
    int64_t k = job->moves->k;
    double *min_costs = job->moves->min_costs + from * k;
    for (int t = 1; t < job->threads; t++) {
        const double *part = min_costs + t * k * k;
        for (int64_t to = 0; to < k; to++)
            min_costs[to] = part[to] < min_costs[to] ? part[to] : min_costs[to];
    }
}

static void label_block(void *context, km_span block, int thread) {
    labeling_job *job = context;
    km_flow_edges *self = job->moves;
    int64_t k = self->k;
    double *squared = self->squared + thread * scratch_size(k);
    double *min_costs = self->min_costs + thread * k * k;
    for (int64_t first = block.first, end = first + block.count; first < end; first += KM_TILE) {
        int count = km_tile_to_all_targets(&self->workspaces[thread], first, end, &self->targets,
                                           squared, k);
        for (int64_t row = first; row < first + count; row++) {
            double weight = km_weight(self->rows, row), *to = squared + (row - first) * k;
            int label = km_simd->variants->cheapest_with_prices(to, self->k, weight, job->prices,
                                                                squared + KM_TILE * k);
            self->labels[row] = label;
            self->own_squared[row] = to[label];
            km_simd->variants->update_move_costs(to, self->k, weight, label, min_costs + label * k);
        }
    }
}

static km_status add_member(km_flow_edges *self, int32_t row, int cluster) {
    km_member_list *members = &self->members[cluster];
    if (members->count == members->capacity) {
        int32_t *rows = members->rows;
        members->capacity = 2 * members->capacity + 16;
        if (!KM_ALLOC(self->pool, members->rows, members->capacity)) return KM_NO_MEMORY;
        memcpy(members->rows, rows, members->count * sizeof *rows);
    }
    members->rows[members->count++] = row;
    return KM_OK;
}

double km_moves_bytes(int64_t n, int64_t d, int64_t k, int threads) {
    double per_pair = threads * sizeof(double) + sizeof(km_move_heap);
    double per_cluster = 2.0 * d * sizeof(double) + sizeof(int64_t) + sizeof(km_member_list);
    double per_thread = (scratch_size(k) + KM_TILE * d) * sizeof(double);
    double per_row = sizeof(double) + 1.125 * sizeof(int32_t);
    return per_pair * k * k + per_cluster * k + per_thread * threads + per_row * n;
}

/* Also lists each cluster's members, with an eighth more capacity for rows that join it. */
km_status km_moves_init(km_flow_edges *self, km_pool *pool, km_team *team, const km_rows *rows,
                        const km_rows *points, const double *prices, int32_t *labels) {
    int64_t k = points->n, n = rows->n;
    double cycles = km_metric_cycles(rows, KM_SQUARED_METRIC, k);
    *self = (km_flow_edges){.rows = rows, .k = (int)k, .labels = labels, .pool = pool};
    labeling_job job = {.moves = self, .prices = prices, .threads = team->threads};
    int block_rows = km_block_rows(team, n, cycles, 2048);
    self->workspaces = km_distance_workspaces_for(rows, KM_SQUARED_METRIC, team->threads, pool);
    KM_ALLOC(pool, self->min_costs, team->threads * k * k);
    KM_ALLOC(pool, self->squared, team->threads * scratch_size(k));
    KM_ALLOC(pool, self->own_squared, n);
    KM_ALLOC_ZEROS(pool, self->sizes, k);
    KM_ALLOC_ZEROS(pool, self->heaps, k * k);
    KM_ALLOC_ZEROS(pool, self->members, k);
    KM_TRY(km_center_tiles_from_rows(&self->targets, pool, team, points, rows, KM_SQUARED_METRIC));
    KM_TRY(km_centers_from_rows(&self->centers, pool, team, points, rows));
    KM_TRY(km_parallel_for(team, k, (double)team->threads * k * k, clear_min_costs, &job));
    KM_TRY(km_for_blocks(team, n, block_rows, cycles * n, label_block, &job));
    KM_TRY(km_distance_workspaces_status(self->workspaces, team->threads));
    KM_TRY(km_parallel_for(team, k, (double)team->threads * k * k, merge_min_costs, &job));
    for (int64_t row = 0; row < n; row++) self->sizes[labels[row]]++;
    for (int j = 0; j < k; j++) {
        self->members[j].capacity = self->sizes[j] + self->sizes[j] / 8;
        KM_ALLOC(pool, self->members[j].rows, self->members[j].capacity);
    }
    KM_TRY(km_pool_status(pool));
    for (int32_t row = 0; row < n; row++) KM_TRY(add_member(self, row, labels[row]));
    return KM_OK;
}

static km_heap heap_of(const km_move_heap *pair) {
    int32_t *rows = pair->costs ? (int32_t *)(pair->costs + pair->capacity) : NULL;
    return (km_heap){.keys = pair->costs, .indices = rows, .size = pair->size};
}

static km_status reserve(km_flow_edges *self, km_move_heap *pair, int64_t capacity) {
    km_heap old = heap_of(pair);
    pair->capacity = (int32_t)km_min(capacity, INT32_MAX);
    pair->costs = km_pool_alloc(self->pool, pair->capacity, sizeof(double) + sizeof(int32_t));
    if (!pair->costs) return KM_NO_MEMORY;
    for (int32_t i = 0; i < old.size; i++)
        km_heap_set(heap_of(pair), i, old.keys[i], old.indices[i]);
    return KM_OK;
}

/* A row that left and came back is listed twice, which does no harm. */
static void remove_stale_members(km_flow_edges *self, int cluster) {
    km_member_list *members = &self->members[cluster];
    int64_t kept = 0;
    for (int64_t i = 0; i < members->count; i++) {
        members->rows[kept] = members->rows[i];
        kept += self->labels[members->rows[i]] == cluster;
    }
    members->count = kept;
}

/* Selects the cheapest members with a max-heap, and then reorders them as a min-heap. */
static km_status refill(km_flow_edges *self, int from, int to, km_move_heap *pair) {
    const km_member_list *members = &self->members[from];
    if (members->count > self->sizes[from]) remove_stale_members(self, from);
    int64_t size = km_min(members->count, km_max(MIN_HEAP_SIZE, pair->capacity));
    if (pair->capacity <= size) KM_TRY(reserve(self, pair, 2 * size));
    km_heap heap = heap_of(pair);
    int32_t center_ids[CHUNK_ROWS];
    double squared[CHUNK_ROWS];
    for (int i = 0; i < CHUNK_ROWS; i++) center_ids[i] = to;
    for (int64_t first = 0; first < members->count; first += CHUNK_ROWS) {
        const int32_t *ids = members->rows + first;
        int n_ids = (int)km_min(CHUNK_ROWS, members->count - first);
        km_distances(&self->workspaces->reader, &self->centers, 0, ids, center_ids, n_ids, squared);
        for (int i = 0; i < n_ids; i++) {
            double cost = km_weight(self->rows, ids[i]) * (squared[i] - self->own_squared[ids[i]]);
            if (heap.size < size) {
                km_heap_set(heap, heap.size++, cost, ids[i]);
                if (heap.size == size) km_heapify(heap, KM_MAX_HEAP);
            } else {
                km_heap_keep_smallest(heap, cost, ids[i]);
            }
        }
    }
    pair->size = heap.size;
    pair->cutoff = heap.size < members->count ? heap.keys[0] : INFINITY;
    km_heapify(heap, KM_MIN_HEAP);
    return KM_OK;
}

km_status km_cheapest_move(km_flow_edges *self, int from, int to, int32_t *row) {
    int64_t edge = (int64_t)from * self->k + to;
    km_move_heap *pair = &self->heaps[edge];
    km_heap heap = heap_of(pair);
    while (heap.size && self->labels[heap.indices[0]] != from) km_heap_pop(&heap, KM_MIN_HEAP);
    pair->size = heap.size;
    if (!pair->size && self->sizes[from]) KM_TRY(refill(self, from, to, pair));
    *row = pair->size ? heap_of(pair).indices[0] : -1;
    self->min_costs[edge] = pair->size ? pair->costs[0] : INFINITY;
    return KM_OK;
}

km_status km_move_to_cluster(km_flow_edges *self, int32_t row, int to) {
    int64_t k = self->k;
    double weight = km_weight(self->rows, row), *squared = self->squared;
    km_tile_to_all_targets(self->workspaces, row, row + 1, &self->targets, squared, k);
    self->sizes[self->labels[row]]--;
    self->sizes[to]++;
    self->labels[row] = to;
    self->own_squared[row] = squared[to];
    km_simd->variants->update_move_costs(squared, self->k, weight, to, self->min_costs + to * k);
    for (int64_t j = 0; j < k; j++) {
        km_move_heap *pair = &self->heaps[to * k + j];
        double cost = weight * (squared[j] - self->own_squared[row]);
        if (!(pair->size && cost < pair->cutoff)) continue;
        if (pair->size == pair->capacity) KM_TRY(reserve(self, pair, 2 * (int64_t)pair->capacity));
        km_heap heap = heap_of(pair);
        km_heap_push(&heap, KM_MIN_HEAP, cost, row);
        pair->size = heap.size;
    }
    return add_member(self, row, to);
}
