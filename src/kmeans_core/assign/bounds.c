/* Assignment by scanning, with or without triangle-inequality bounds.

   Each row keeps an upper bound on the distance to its centre, and for each group of centres a
   lower bound on the distance to the others in it. When centres move, the bounds are loosened by as
   much, and a row whose upper bound is below every lower bound keeps its label. One group is
   Hamerly's algorithm (2010), groups of one are Elkan's (2003), and between them lies Yinyang (Ding
   et al., 2015), all in the simplified forms of Newling and Fleuret (2016). With no bounds it is
   Lloyd's. */
#include "assign/strategy.h"

#include "assign/groups.h"
#include "assign/scan.h"

typedef struct {
    _Alignas(64) int32_t *previous_labels; /* the block's labels before this pass */
    int32_t *ids, *from, *to, *group_ends;
    uint32_t *lanes, *lanes_by_group;
    int64_t moved;
} worker;

typedef struct {
    km_assigner strategy;
    km_screen screen;
    km_residuals *residuals; /* may be NULL */
    km_cluster_sums *sums;
    int64_t n;
    int threads, block_rows, n_groups, log2_group_size;
    bool has_labels;
    int32_t *labels, *position_of;
    float *upper, *lower, *center_drift, *group_drift;
    km_scanner *scanners;
    worker *workers;
} bounds;

static int list_rows(const uint32_t *lanes, int n_rows, int32_t *ids) {
    int count = 0;
    for (int first = 0; first < n_rows; first += KM_TILE)
        count += km_simd->screen->list_lanes(lanes[first / KM_TILE], first, ids + count);
    return count;
}

/* A row's own group comes first, since that tightens its upper bound and rules out most others. */
static void scan_by_group(bounds *self, km_scanner *scanner, worker *own, int n_unresolved) {
    const km_block_state *block = &scanner->block;
    int n_groups = self->n_groups, n_tiles = (int)km_ceil_div(block->count, KM_TILE);
    int32_t *ends = own->group_ends, *groups = own->from, *sorted = own->to;
    memset(ends, 0, (n_groups + 1) * sizeof *ends);
    for (int i = 0; i < n_unresolved; i++) {
        groups[i] = self->position_of[block->labels[own->ids[i]]] >> self->log2_group_size;
        ends[groups[i] + 1]++;
    }
    for (int g = 0; g < n_groups; g++) ends[g + 1] += ends[g];
    for (int i = 0; i < n_unresolved; i++) sorted[ends[groups[i]]++] = own->ids[i];
    for (int g = 0, begin = 0; g < n_groups; begin = ends[g++])
        km_scan_group(scanner, sorted + begin, ends[g] - begin, g);

    for (int64_t tile = 0; tile < n_tiles; tile++)
        km_simd->screen->failing_groups(block->upper + tile * KM_TILE,
                                        block->lower + tile * n_groups * KM_TILE, n_groups,
                                        own->lanes[tile], own->lanes_by_group + tile, n_tiles);
    for (int i = 0; i < n_unresolved; i++)
        own->lanes_by_group[(int64_t)groups[i] * n_tiles + own->ids[i] / KM_TILE] &=
            ~(1u << own->ids[i] % KM_TILE);
    for (int g = 0; g < n_groups; g++) {
        int count = list_rows(own->lanes_by_group + (int64_t)g * n_tiles, block->count, sorted);
        km_scan_group(scanner, sorted, count, g);
    }
}

/* Storing a row's results for one group takes roughly this many cycles. */
static const double GROUP_VISIT_CYCLES = 12;

/* Scans the rows whose bounds no longer prove their label, in the cheapest of three ways. */
static void scan_unresolved(bounds *self, km_scanner *scanner, worker *own) {
    const km_block_state *block = &scanner->block;
    int64_t failing = km_simd->screen->update_bounds(
        block->count, block->labels, self->screen.centers->k, self->center_drift, self->group_drift,
        self->n_groups, block->upper, block->lower, own->lanes);
    int n_unresolved = list_rows(own->lanes, block->count, own->ids);

    const km_screen_data *screen_data = self->screen.screen_data;
    double load = km_load_cycles(screen_data, scanner->int8_policy.use_int8);
    double score = km_score_cycles(screen_data, scanner->int8_policy.use_int8);
    if (km_scans_heads(scanner)) {
        load = km_head_load_cycles(&self->screen.head);
        score = km_head_score_cycles(&self->screen.head);
    }
    double whole_row = load + score * self->screen.centers->k + 0.5 * self->n_groups;
    double by_block = block->count * whole_row;
    double gather = km_gather_cycles(screen_data, scanner->int8_policy.use_int8);
    double by_row = n_unresolved * (whole_row + gather + self->n_groups);
    double by_group =
        failing * (load + gather + GROUP_VISIT_CYCLES + ldexp(score, self->log2_group_size));
    if (self->n_groups > 1 && by_group < fmin(by_row, by_block)) {
        scan_by_group(self, scanner, own, n_unresolved);
    } else if (by_row < by_block) {
        km_scan_all(scanner, own->ids, n_unresolved);
    } else {
        km_scan_all(scanner, scanner->every_row, block->count);
    }
}

static void assign_block(void *context, km_span span, int thread) {
    bounds *self = context;
    km_scanner *scanner = &self->scanners[thread];
    worker *own = &self->workers[thread];
    int32_t *labels = self->labels + span.first;
    km_block_state block = {.first = span.first,
                            .count = span.count,
                            .labels = labels,
                            .n_groups = self->n_groups,
                            .log2_group_size = self->log2_group_size};
    if (self->lower) {
        block.upper = self->upper + span.first;
        block.lower = self->lower + span.first * self->n_groups;
    }
    if (self->has_labels) {
        block.position_of = self->position_of;
        memcpy(own->previous_labels, labels, span.count * sizeof *labels);
    } else {
        memset(own->previous_labels, -1, span.count * sizeof *labels);
    }

    km_scan_begin(scanner, block);
    if (self->lower && self->has_labels) {
        scan_unresolved(self, scanner, own);
    } else {
        km_scan_all(scanner, scanner->every_row, span.count);
    }
    km_scan_finish(scanner);

    km_simd->screen->mark_differences(own->previous_labels, labels, span.count, own->lanes);
    int count = list_rows(own->lanes, span.count, own->ids);
    for (int i = 0; i < count; i++) {
        own->from[i] = own->previous_labels[own->ids[i]];
        own->to[i] = labels[own->ids[i]];
    }
    own->moved += km_cluster_sums_move_rows(self->sums, thread, &scanner->loader.reader, span.first,
                                            own->ids, own->from, own->to, count);
}

static void update_drift(bounds *self) {
    const km_centers *centers = self->screen.centers;
    memset(self->group_drift, 0, self->n_groups * sizeof *self->group_drift);
    for (int j = 0; j < centers->k; j++) {
        float drift = centers->drift[j]
                          ? km_upper_in_frame(&self->screen.screen_data->frame, centers->drift[j])
                          : 0;
        float *group_drift = &self->group_drift[self->position_of[j] >> self->log2_group_size];
        self->center_drift[j] = drift;
        if (drift > *group_drift) *group_drift = drift;
    }
}

static km_status assign(km_assigner *strategy, km_team *team, km_assign_stats *stats) {
    bounds *self = (bounds *)strategy;
    const km_centers *centers = self->screen.centers;
    if (!self->has_labels && self->n_groups > 1) {
        KM_TRY(km_group_centers(team, centers, 1 << self->log2_group_size, self->screen.order));
        for (int position = 0; position < centers->k; position++)
            self->position_of[self->screen.order[position]] = position;
        self->screen.needs_full_refresh = true;
    }
    KM_TRY(km_screen_refresh(team, &self->screen));
    if (self->residuals) km_residuals_refresh(self->residuals, &self->screen);
    if (self->lower) update_drift(self);
    for (int t = 0; t < self->threads; t++)
        self->workers[t].moved = self->scanners[t].distances = 0;
    KM_TRY(km_for_blocks(team, self->n, self->block_rows, self->n * km_scan_cycles(&self->screen),
                         assign_block, self));
    self->has_labels = true;
    for (int t = 0; t < self->threads; t++) {
        km_add_assign_stats(stats, (km_assign_stats){.moved = self->workers[t].moved,
                                                     .distances = self->scanners[t].distances});
    }
    return KM_OK;
}

static void reset(km_assigner *strategy) {
    bounds *self = (bounds *)strategy;
    self->has_labels = false;
    for (int t = 0; t < self->threads; t++)
        self->scanners[t].int8_policy = km_int8_policy_for(self->screen.screen_data);
}

static km_status labels(km_assigner *strategy, km_team *team, const int32_t **out) {
    *out = ((bounds *)strategy)->labels;
    return KM_OK;
}

/* Lists by group fill their tiles only if blocks are long, but a block must stay in cache. */
static int max_block_rows(const km_rows *rows, int n_groups) {
    if (n_groups <= 1) return 1024;
    return (int)km_max(1024,
                       km_min(4096, (int64_t)(600e3 / (km_values_per_row(rows) + 4 * n_groups))));
}

/* A group holds 2^shift centres, so a shift of 30 puts them all in one. */
static int log2_group_size(int64_t k, km_algorithm algorithm, int group_size) {
    if (algorithm == KM_ELKAN) group_size = 1;
    return algorithm == KM_HAMERLY || group_size >= k ? 30 : __builtin_ctz(group_size);
}

double km_bounds_bytes(int64_t n, int64_t k, km_algorithm algorithm, int group_size) {
    if (algorithm == KM_LLOYD || algorithm == KM_FILTERING) return 0;
    if (algorithm == KM_UNSCREENED) return (double)sizeof(double) * n * (1 + k);
    int64_t n_groups = km_ceil_div(k, 1 << log2_group_size(k, algorithm, group_size));
    return (double)sizeof(float) * n * (1 + n_groups);
}

/* Heads are so quick to score that a visit to a smaller group would be mostly overhead. */
enum { MIN_HEAD_GROUP_SIZE = 64 };

/* Refreshing the residuals costs about as much as scanning a few hundred rows. */
enum { MIN_ROWS_FOR_RESIDUALS = 8192 };

km_assigner *km_bounds_strategy(km_pool *pool, const km_team *team, km_screen_data *screen_data,
                                const km_centers *centers, km_cluster_sums *sums,
                                km_algorithm algorithm, int group_size) {
    bounds *self;
    if (!KM_ALLOC_ZEROS(pool, self, 1)) return NULL;
    int k = centers->k;
    int64_t n = screen_data->rows->n, padded = km_round_up(n, KM_TILE);
    *self = (bounds){.strategy = {.reset = reset, .assign = assign, .labels = labels},
                     .sums = sums,
                     .n = n,
                     .threads = team->threads};
    km_screen_init(&self->screen, pool, screen_data, centers);
    km_screen_add_head(&self->screen, pool, screen_data->head);
    KM_ALLOC(pool, self->labels, padded);
    if (screen_data->head.n_axes) group_size = (int)km_max(group_size, MIN_HEAD_GROUP_SIZE);
    if (algorithm != KM_LLOYD) {
        self->log2_group_size = log2_group_size(k, algorithm, group_size);
        self->n_groups = (int)km_ceil_div(k, 1 << self->log2_group_size);
        KM_ALLOC(pool, self->upper, padded);
        KM_ALLOC(pool, self->lower, padded * self->n_groups);
        KM_ALLOC(pool, self->center_drift, k);
        KM_ALLOC(pool, self->group_drift, self->n_groups);
    }
    KM_ALLOC(pool, self->position_of, k);
    for (int j = 0; self->position_of && j < k; j++) self->position_of[j] = j;
    int rows = km_block_rows(team, n, km_scan_cycles(&self->screen),
                             max_block_rows(screen_data->rows, self->n_groups));
    self->block_rows = rows;
    self->scanners = km_scanners_for(&self->screen, team->threads, rows, pool);
    if (n >= MIN_ROWS_FOR_RESIDUALS) self->residuals = km_residuals_for(&self->screen, pool);
    KM_ALLOC(pool, self->workers, team->threads);
    for (int t = 0; !pool->failed && t < team->threads; t++) {
        worker *own = &self->workers[t];
        self->scanners[t].residuals = self->residuals;
        KM_ALLOC(pool, own->previous_labels, rows);
        KM_ALLOC(pool, own->ids, rows);
        KM_ALLOC(pool, own->from, rows);
        KM_ALLOC(pool, own->to, rows);
        KM_ALLOC(pool, own->lanes, rows / KM_TILE);
        KM_ALLOC(pool, own->group_ends, self->n_groups + 1);
        KM_ALLOC(pool, own->lanes_by_group, (int64_t)self->n_groups * (rows / KM_TILE));
    }
    for (int64_t row = n; self->labels && row < padded; row++) self->labels[row] = 0;
    return &self->strategy;
}
