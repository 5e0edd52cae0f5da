#include "variants/cheapest_moves.h"

#include "exact/distance.h"
#include "simd/variants.h"

enum { FIRST_DEPTH = 16, RUN = 256 };

static const km_metric SQUARED = {KM_SQUARED_EUCLIDEAN};

typedef struct {
    double cost;
    int32_t row;
} km_offer;

/* A heap, cheapest on top. It may hold rows that have left; members that it lacks cost `cutoff` or
   more. */
struct km_move_heap {
    km_offer *heap;
    int32_t count, room;
    double cutoff;
};

/* A cluster's members, and perhaps rows that have left it. */
struct km_member_list {
    int32_t *rows;
    int64_t count, room;
};

typedef struct {
    km_moves *moves;
    const double *prices;
    int block_rows;
    int64_t room;
    int threads;
    double *least; /* by thread */
} labelling;

static void clear_least(void *context, int64_t from, int thread) {
    labelling *job = context;
    int64_t k = job->moves->k;
    for (int t = 0; t < job->threads; t++) {
        for (int64_t to = 0; to < k; to++) job->least[(t * k + from) * k + to] = INFINITY;
    }
}

static void merge_least(void *context, int64_t from, int thread) {
    labelling *job = context;
    int64_t k = job->moves->k;
    double *least = job->least + from * k;
    for (int t = 1; t < job->threads; t++) {
        const double *part = least + t * k * k;
        for (int64_t to = 0; to < k; to++) least[to] = part[to] < least[to] ? part[to] : least[to];
    }
}

static void label_block(void *context, int64_t task, int thread) {
    labelling *job = context;
    km_moves *self = job->moves;
    int64_t k = self->k;
    km_span block = km_block(task, job->block_rows, self->rows->n);
    double *squared = self->squared + thread * job->room, *least = job->least + thread * k * k;
    for (int64_t first = block.first, end = first + block.count; first < end; first += KM_TILE) {
        int count = km_tile_to_all_targets(&self->workspaces[thread], first, end, &self->targets,
                                           squared, k);
        for (int64_t r = 0, row = first; r < count; r++, row++) {
            double weight = km_weight(self->rows, row), *to = squared + r * k;
            int label = km_simd->variants->cheapest_with_prices(to, self->k, weight, job->prices,
                                                                squared + KM_TILE * k);
            self->labels[row] = label, self->own[row] = to[label];
            km_simd->variants->update_move_costs(to, self->k, weight, label, least + label * k);
        }
    }
}

static km_status enrol(km_moves *self, int32_t row, int cluster) {
    km_member_list *roster = &self->rosters[cluster];
    if (roster->count == roster->room) {
        int32_t *rows = roster->rows;
        roster->room = 2 * roster->room + 16;
        if (!KM_ALLOC(self->pool, roster->rows, roster->room)) return KM_NO_MEMORY;
        memcpy(roster->rows, rows, roster->count * sizeof *rows);
    }
    roster->rows[roster->count++] = row;
    return KM_OK;
}

km_status km_moves_init(km_moves *self, km_pool *pool, km_team *team, const km_rows *rows,
                        const km_rows *points, const double *prices, int32_t *labels) {
    int64_t k = points->n, n = rows->n;
    double cycles = km_metric_cycles(rows, SQUARED, k);
    *self = (km_moves){rows, (int)k, labels, .pool = pool};
    labelling job = {self, prices, km_block_rows(team, n, cycles, 2048),
                     km_round_up((KM_TILE + 1) * k, 8), team->threads};
    self->workspaces = km_distance_workspaces_for(rows, SQUARED, team->threads, pool);
    self->least = KM_ALLOC(pool, job.least, team->threads * k * k);
    KM_ALLOC(pool, self->squared, team->threads * job.room);
    KM_ALLOC(pool, self->own, n);
    KM_ALLOC_ZEROS(pool, self->sizes, k);
    KM_ALLOC_ZEROS(pool, self->offers, k * k);
    KM_ALLOC_ZEROS(pool, self->rosters, k);
    KM_TRY(km_targets_at(&self->targets, pool, team, points, rows, SQUARED));
    KM_TRY(km_centers_at(&self->centers, pool, team, points, rows));
    KM_TRY(km_for(team, k, (double)team->threads * k * k, clear_least, &job));
    KM_TRY(km_for(team, km_ceil_div(n, job.block_rows), cycles * n, label_block, &job));
    KM_TRY(km_distance_workspaces_status(self->workspaces, team->threads));
    KM_TRY(km_for(team, k, (double)team->threads * k * k, merge_least, &job));
    for (int64_t row = 0; row < n; row++) self->sizes[labels[row]]++;
    for (int j = 0; j < k; j++)
        KM_ALLOC(pool, self->rosters[j].rows,
                 self->rosters[j].room = self->sizes[j] + self->sizes[j] / 8);
    KM_TRY(km_pool_status(pool));
    for (int32_t row = 0; row < n; row++) KM_TRY(enrol(self, row, labels[row]));
    return KM_OK;
}

/* With a sign of -1, the dearest comes first. */
static inline bool comes_before(km_offer a, km_offer b, double sign) {
    return sign * a.cost < sign * b.cost || (a.cost == b.cost && sign * a.row < sign * b.row);
}

KM_INLINE void sink(km_offer *heap, int64_t count, int64_t at, double sign) {
    km_offer offer = heap[at];
    for (int64_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && comes_before(heap[child + 1], heap[child], sign);
        if (!comes_before(heap[child], offer, sign)) break;
        heap[at] = heap[child];
    }
    heap[at] = offer;
}

KM_INLINE void make_heap(km_offer *heap, int64_t count, double sign) {
    for (int64_t at = count / 2 - 1; at >= 0; at--) sink(heap, count, at, sign);
}

static km_status make_room(km_moves *self, km_move_heap *offers, int64_t room) {
    km_offer *heap = offers->heap;
    offers->room = (int32_t)km_min(room, INT32_MAX);
    if (!KM_ALLOC(self->pool, offers->heap, offers->room)) return KM_NO_MEMORY;
    if (offers->count) memcpy(offers->heap, heap, offers->count * sizeof *heap);
    return KM_OK;
}

/* A row that left and came back is listed twice, which does no harm. */
static void drop_leavers(km_moves *self, int cluster) {
    km_member_list *roster = &self->rosters[cluster];
    int64_t kept = 0;
    for (int64_t i = 0; i < roster->count; i++) {
        roster->rows[kept] = roster->rows[i];
        kept += self->labels[roster->rows[i]] == cluster;
    }
    roster->count = kept;
}

static km_status refill(km_moves *self, int from, int to, km_move_heap *offers) {
    const km_member_list *roster = &self->rosters[from];
    if (roster->count > self->sizes[from]) drop_leavers(self, from);
    int64_t depth = km_min(roster->count, km_max(FIRST_DEPTH, offers->room)), count = 0;
    if (offers->room <= depth) KM_TRY(make_room(self, offers, 2 * depth));
    km_offer *heap = offers->heap;
    int32_t which[RUN];
    double squared[RUN];
    for (int i = 0; i < RUN; i++) which[i] = to;
    for (int64_t first = 0; first < roster->count; first += RUN) {
        const int32_t *ids = roster->rows + first;
        int n_ids = (int)km_min(RUN, roster->count - first);
        km_distances(&self->workspaces->reader, &self->centers, 0, ids, which, n_ids, squared);
        for (int i = 0; i < n_ids; i++) {
            km_offer offer = {km_weight(self->rows, ids[i]) * (squared[i] - self->own[ids[i]]),
                              ids[i]};
            if (count < depth) {
                heap[count++] = offer;
                if (count == depth) make_heap(heap, count, -1);
            } else if (comes_before(offer, heap[0], 1)) {
                heap[0] = offer;
                sink(heap, count, 0, -1);
            }
        }
    }
    offers->count = (int32_t)count;
    offers->cutoff = count < roster->count ? heap[0].cost : INFINITY;
    make_heap(heap, count, 1);
    return KM_OK;
}

km_status km_cheapest_move(km_moves *self, int from, int to, int32_t *row) {
    km_move_heap *offers = &self->offers[(int64_t)from * self->k + to];
    while (offers->count && self->labels[offers->heap[0].row] != from) {
        offers->heap[0] = offers->heap[--offers->count];
        sink(offers->heap, offers->count, 0, 1);
    }
    if (!offers->count && self->sizes[from]) KM_TRY(refill(self, from, to, offers));
    *row = offers->count ? offers->heap[0].row : -1;
    self->least[(int64_t)from * self->k + to] = offers->count ? offers->heap[0].cost : INFINITY;
    return KM_OK;
}

static km_status add_offer(km_moves *self, km_move_heap *offers, km_offer offer) {
    if (offers->count == offers->room) KM_TRY(make_room(self, offers, 2 * (int64_t)offers->room));
    int64_t at = offers->count++;
    for (; at > 0 && comes_before(offer, offers->heap[(at - 1) / 2], 1); at = (at - 1) / 2)
        offers->heap[at] = offers->heap[(at - 1) / 2];
    offers->heap[at] = offer;
    return KM_OK;
}

km_status km_move(km_moves *self, int32_t row, int to) {
    int64_t k = self->k;
    double weight = km_weight(self->rows, row), *squared = self->squared;
    km_tile_to_all_targets(self->workspaces, row, row + 1, &self->targets, squared, k);
    self->sizes[self->labels[row]]--, self->sizes[to]++;
    self->labels[row] = to, self->own[row] = squared[to];
    km_simd->variants->update_move_costs(squared, self->k, weight, to, self->least + to * k);
    for (km_move_heap *offers = self->offers + to * k; offers < self->offers + (to + 1) * k;
         offers++) {
        km_offer offer = {weight * (*squared++ - self->own[row]), row};
        if (offers->count && offer.cost < offers->cutoff) KM_TRY(add_offer(self, offers, offer));
    }
    return enrol(self, row, to);
}
