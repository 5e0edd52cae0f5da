#include "assign/scan.h"

#include "exact/distance.h"

/* A block with more pairs than this tries every centre for the rows that did not fit. */
enum { PAIRS_PER_ROW = 24, MIN_PAIRS = 8192 };

/* The error of KM_SCORE_INT8_DOT_ERROR grows with the centre's length, and that of KM_SCORE_INT8
   with its distance. So the first is tighter where rows are far from centres that are near the
   origin, but with few features that does not repay its extra work. */
enum { MIN_DOT_ERROR_FEATURES = 32 };

km_scanner *km_scanners_for(const km_screen *screen, int threads, int block_rows, km_pool *pool) {
    km_scanner *scanners = km_pool_alloc_zeros(pool, threads, sizeof *scanners);
    int k = screen->centers->k;
    for (int t = 0; !pool->failed && t < threads; t++) {
        km_scanner *self = &scanners[t];
        self->screen = screen;
        self->int8_policy = km_int8_policy_for(screen->screen_data);
        self->pairs.capacity = km_max(
            k, km_min((int64_t)block_rows * k, km_max(MIN_PAIRS, block_rows * PAIRS_PER_ROW)));
        int64_t capacity = self->pairs.capacity + KM_TILE * km_min(k, KM_PANEL);
        km_tile_loader_init(&self->loader, pool, screen->screen_data);
        KM_ALLOC(pool, self->candidates, 1);
        KM_ALLOC(pool, self->pairs.row, capacity);
        KM_ALLOC(pool, self->pairs.position, capacity);
        KM_ALLOC(pool, self->pairs.center, capacity);
        KM_ALLOC(pool, self->pairs.lower, capacity);
        KM_ALLOC(pool, self->pairs.squared, capacity);
        KM_ALLOC(pool, self->scratch_upper, block_rows);
        KM_ALLOC(pool, self->min_squared, block_rows);
        KM_ALLOC_ZEROS(pool, self->pair_counts, block_rows);
        KM_ALLOC_ZEROS(pool, self->unbounded, block_rows / KM_TILE);
        KM_ALLOC(pool, self->every_row, block_rows);
        for (int row = 0; self->every_row && row < block_rows; row++) self->every_row[row] = row;
    }
    return scanners;
}

double km_scan_cycles(const km_screen *screen) {
    bool use_int8 = screen->screen_data->may_use_int8;
    return km_load_cycles(screen->screen_data, use_int8) +
           screen->centers->k * km_score_cycles(screen->screen_data, use_int8);
}

void km_scan_begin(km_scanner *self, km_block_state block) {
    if (!block.upper) block.upper = self->scratch_upper;
    self->block = block;
    self->pairs.count = self->rows_loaded = self->scores = 0;
    self->pairs.is_final = true;
}

static inline float *lower_of(const km_block_state *block, uint32_t row, int64_t group) {
    return block->lower + (row / KM_TILE * (int64_t)block->n_groups + group) * KM_TILE +
           row % KM_TILE;
}

/* Adding this makes a bound have no effect, where a branch would be mispredicted. */
static const float IGNORED_IF[] = {0, INFINITY};

static inline void reduce_lower_bound(const km_block_state *block, int32_t row, int32_t position,
                                      float lower) {
    float *bound = lower_of(block, row, position >> block->log2_group_size);
    *bound = lower < *bound ? lower : *bound;
}

/* Stores, by group, the lower bounds on the centres that the screen ruled out. */
static void store_lower_bounds(km_scanner *self, const int32_t *ids, int count, bool whole_tile,
                               int first, int n_centers) {
    const km_block_state block = self->block;
    int group = first >> block.log2_group_size,
        last = (first + n_centers - 1) >> block.log2_group_size;
    bool continues = first != group << block.log2_group_size;
    float (*group_lower)[KM_TILE] = self->candidates->group_lower;
    if (whole_tile && !continues) {
        memcpy(lower_of(&block, ids[0], group), group_lower,
               (last - group + 1) * sizeof *group_lower);
        return;
    }
    for (; group <= last; group++, group_lower++) {
        for (int lane = 0; lane < count; lane++) {
            float *bound = lower_of(&block, ids[lane], group);
            *bound = continues && *bound < (*group_lower)[lane] ? *bound : (*group_lower)[lane];
        }
    }
}

static void record_pairs(km_scanner *self, const int32_t *ids, uint32_t lanes, int first,
                         int n_centers) {
    km_screen_result *candidates = self->candidates;
    int64_t at = self->pairs.count;
    uint32_t unbounded = at > self->pairs.capacity ? lanes : lanes & candidates->unbounded_lanes;
    KM_EACH_BIT(lane, unbounded) self->unbounded[ids[lane] / KM_TILE] |= 1u << ids[lane] % KM_TILE;
    if (!(lanes &= ~unbounded)) return;
    KM_EACH_BIT(lane, lanes & candidates->ambiguous_lanes)
    km_prefetch_row(self->screen->screen_data->rows, self->block.first + ids[lane]);
    int32_t *rows = self->pairs.row + at, *positions = self->pairs.position + at;
    float *lower = self->pairs.lower + at;
    int count = km_simd->screen->list_hits(candidates, lanes, n_centers, rows, positions);
    for (int i = 0; i < count; i++) {
        lower[i] = candidates->hit_lower[rows[i]];
        rows[i] = ids[rows[i]];
        positions[i] += first;
    }
    self->pairs.count += count;
}

static void scan_tile(km_scanner *self, const int32_t *ids, int n_listed, int begin, int end) {
    int count = (int)km_min(KM_TILE, n_listed);
    const km_screen *screen = self->screen;
    const km_block_state *block = &self->block;
    km_screen_result *candidates = self->candidates;
    bool use_int8 = self->int8_policy.use_int8, is_all_centers = end - begin == screen->centers->k;
    bool is_final = is_all_centers && end <= KM_PANEL;
    bool whole_tile =
        ids[0] % KM_TILE == 0 && count == KM_TILE && ids[count - 1] == ids[0] + count - 1;
    km_tile *tile = km_load_tile(&self->loader, block->first, ids, n_listed, use_int8);
    km_scoring scoring = !use_int8                   ? KM_SCORE_FLOAT32
                         : self->far_fraction > 0.5f ? KM_SCORE_INT8_DOT_ERROR
                                                     : KM_SCORE_INT8;
    bool use_residuals = self->use_residuals && scoring == KM_SCORE_INT8_DOT_ERROR;
    if (scoring == KM_SCORE_INT8_DOT_ERROR)
        km_simd->screen->dot_error(tile, use_residuals ? &self->residuals->dot_error
                                                       : &screen->dot_error);

    for (int lane = 0; lane < KM_TILE; lane++) candidates->upper[lane] = INFINITY;
    for (int lane = 0; !is_all_centers && lane < count; lane++)
        candidates->upper[lane] = block->upper[ids[lane]];
    for (int first = begin; first < end; first += KM_PANEL) {
        int n_centers = (int)km_min(KM_PANEL, end - first);
        if (use_residuals) {
            km_simd->screen->score_with_residuals(
                tile, count, screen->tiles[KM_SCORE_INT8], &self->residuals->int8, first, n_centers,
                km_tile_words(screen->centers->d, true), candidates);
        } else {
            km_score(screen, &self->loader, count, scoring, first, n_centers, candidates);
        }
        km_simd->screen->select_candidates(tile, &screen->error_model[scoring], n_centers,
                                           block->lower ? 1 << block->log2_group_size : 0,
                                           is_final ? 0 : KM_WANT_HIT_LOWER, candidates);
        if (block->lower) store_lower_bounds(self, ids, count, whole_tile, first, n_centers);
        uint32_t lanes = is_final ? candidates->ambiguous_lanes | candidates->unbounded_lanes
                                  : candidates->hit_lanes;
        if (lanes &= km_low_bits(count)) record_pairs(self, ids, lanes, first, n_centers);
    }

    if (use_int8 && screen->centers->d >= MIN_DOT_ERROR_FEATURES) {
        bool is_far =
            candidates->upper[0] * candidates->upper[0] > 1.1f * tile->half_squared_norm[0];
        self->far_fraction += (is_far - self->far_fraction) / 16 + 1e-9f;
    }
    if (whole_tile) {
        memcpy(block->upper + ids[0], candidates->upper, sizeof candidates->upper);
    } else {
        for (int lane = 0; lane < count; lane++) block->upper[ids[lane]] = candidates->upper[lane];
    }
    self->pairs.is_final &= is_final;
    if (!is_final) return;
    /* Lanes with several hits get a meaningless label here, and their true one when verified. */
    int32_t *labels = block->labels;
    if (block->n_groups > 1) {
        KM_EACH_BIT(lane, km_low_bits(count) & ~candidates->ambiguous_lanes) {
            labels[ids[lane]] = screen->order[candidates->only_hit[lane]];
        }
    } else if (whole_tile) {
        memcpy(labels + ids[0], candidates->only_hit, sizeof candidates->only_hit);
    } else {
        for (int lane = 0; lane < count; lane++) labels[ids[lane]] = candidates->only_hit[lane];
    }
}

/* Drops the pairs that later panels and scans have ruled out. */
static void drop_ruled_out_pairs(km_scanner *self) {
    const km_block_state block = self->block;
    int32_t *rows = self->pairs.row, *positions = self->pairs.position;
    int64_t n_kept = 0;
    for (int64_t p = 0; p < self->pairs.count; p++) {
        int32_t row = rows[p], position = positions[p];
        float lower = self->pairs.lower[p];
        bool is_kept = !(lower > block.upper[row]);
        if (block.lower) reduce_lower_bound(&block, row, position, lower + IGNORED_IF[is_kept]);
        rows[n_kept] = row;
        positions[n_kept] = position;
        self->pairs.lower[n_kept] = lower;
        n_kept += is_kept;
    }
    self->pairs.count = n_kept;
}

static void scan(km_scanner *self, const int32_t *ids, int count, int begin, int end) {
    for (int at = 0; at < count; at += KM_TILE) {
        /* Centres that are sorted by place come ever nearer to a row, and each adds a pair. */
        if (!self->pairs.is_final && self->pairs.count > self->pairs.capacity / 2)
            drop_ruled_out_pairs(self);
        scan_tile(self, ids + at, count - at, begin, end);
    }
    self->rows_loaded += count;
    self->scores += (int64_t)count * (end - begin);
}

void km_scan_all(km_scanner *self, const int32_t *ids, int count) {
    scan(self, ids, count, 0, self->screen->centers->k);
}

void km_scan_group(km_scanner *self, const int32_t *ids, int count, int group) {
    int64_t shift = self->block.log2_group_size;
    scan(self, ids, count, group << shift,
         (int)km_min((int64_t)(group + 1) << shift, self->screen->centers->k));
}

void km_scan_cells(km_scanner *self, int32_t *scratch) {
    const km_probes *probes = self->block.probes;
    int count = self->block.count, n_cells = probes->n_cells, n_probe = probes->n_probe;
    const int32_t *cells = probes->cells + self->block.first * n_probe;
    /* A counting sort lists each cell's rows. Those of cell -1 come first, and are passed over. */
    int32_t *ends = scratch, *ids = scratch + n_cells + 2;
    memset(ends, 0, (n_cells + 2) * sizeof *ends);
    for (int i = 0; i < count * n_probe; i++) ends[cells[i] + 2]++;
    for (int c = 0; c <= n_cells; c++) ends[c + 1] += ends[c];
    for (int row = 0; row < count; row++) {
        self->block.upper[row] = INFINITY;
        self->block.labels[row] = -1;
        for (int p = 0; p < n_probe; p++) ids[ends[cells[row * n_probe + p] + 1]++] = row;
    }
    for (int c = 0; c < n_cells; c++)
        scan(self, ids + ends[c], ends[c + 1] - ends[c], probes->cell_starts[c],
             probes->cell_starts[c + 1]);
}

/* Labels the rows that have just one pair left, and keeps the pairs of the others. */
static void label_unambiguous(km_scanner *self) {
    const km_block_state block = self->block;
    int32_t *rows = self->pairs.row, *positions = self->pairs.position,
            *pair_counts = self->pair_counts;
    drop_ruled_out_pairs(self);
    int64_t n_kept = self->pairs.count, n_ambiguous = 0;
    for (int64_t p = 0; p < n_kept; p++) pair_counts[rows[p]]++;
    for (int64_t p = 0; p < n_kept; p++) {
        int32_t row = rows[p], position = positions[p];
        block.labels[row] = self->screen->order[position];
        rows[n_ambiguous] = row;
        positions[n_ambiguous] = position;
        n_ambiguous += pair_counts[row] > 1;
    }
    memset(pair_counts, 0, block.count * sizeof *pair_counts);
    self->pairs.count = n_ambiguous;
}

/* Turns the exact distances of the pairs into bounds, rounded outward. */
static void tighten_bounds(km_scanner *self) {
    const km_block_state block = self->block;
    const km_screen_data *screen_data = self->screen->screen_data;
    const int32_t *rows = self->pairs.row, *positions = self->pairs.position,
                  *centers = self->pairs.center;
    const double *squared = self->pairs.squared;
    int64_t count = self->pairs.count;
    double scale = screen_data->frame.scale;
    float *distance = self->pairs.lower, margin = screen_data->frame.margin;
    if (km_is_sparse(screen_data->rows)) { /* its distances are exact only relative to the norms */
        margin += (float)(0x1p-36 * screen_data->range.max_abs * scale *
                          sqrt((double)screen_data->rows->max_row_entries));
    }
    for (int64_t p = 0; p < count; p++) distance[p] = sqrtf((float)(squared[p] * (scale * scale)));
    for (int64_t p = 0; p < count; p++) {
        int32_t row = rows[p];
        bool is_label = centers[p] == block.labels[row];
        float lower = distance[p] * (1 - 0x1p-20f) - margin,
              upper = distance[p] * (1 + 0x1p-20f) + margin;
        lower = lower < 0x1p60f ? lower : 0x1p60f;
        reduce_lower_bound(&block, row, positions[p], lower + IGNORED_IF[is_label]);
        block.upper[row] = upper < block.upper[row] ? upper : block.upper[row];
    }
}

/* Decides the rows of the pairs by exact distances. */
static void verify(km_scanner *self) {
    const km_block_state block = self->block;
    const int32_t *rows = self->pairs.row, *positions = self->pairs.position,
                  *order = self->screen->order;
    int64_t count = self->pairs.count;
    double *squared = self->pairs.squared, *min_squared = self->min_squared;
    int32_t *centers = self->pairs.center;
    for (int64_t p = 0; p < count; p++) {
        centers[p] = order[positions[p]];
        min_squared[rows[p]] = INFINITY;
        block.labels[rows[p]] = INT32_MAX;
    }
    km_distances(&self->loader.reader, self->screen->centers, block.first, rows, centers, count,
                 squared);
    for (int64_t p = 0; p < count; p++)
        min_squared[rows[p]] =
            squared[p] < min_squared[rows[p]] ? squared[p] : min_squared[rows[p]];
    bool not_finite = false;
    for (int64_t p = 0; p < count; p++) {
        int32_t *label = &block.labels[rows[p]];
        int32_t tied = centers[p] | (-(int32_t)(squared[p] > min_squared[rows[p]]) & INT32_MAX);
        *label = tied < *label ? tied : *label;
        not_finite |= min_squared[rows[p]] == INFINITY;
    }
    self->not_finite |= not_finite;
    self->distances += count;

    if (block.lower) tighten_bounds(self);
}

static void list_pairs(km_scanner *self, int row, int begin, int end) {
    for (int position = begin; position < end; position++) {
        self->pairs.row[self->pairs.count] = row;
        self->pairs.position[self->pairs.count++] = position;
    }
}

/* Pairs a row with every centre that it may take. */
static void list_all_pairs(km_scanner *self, int row) {
    const km_probes *probes = self->block.probes;
    self->pairs.count = 0;
    if (!probes) list_pairs(self, row, 0, self->screen->centers->k);
    for (int p = 0; probes && p < probes->n_probe; p++) {
        int32_t cell = probes->cells[(self->block.first + row) * probes->n_probe + p];
        if (cell >= 0)
            list_pairs(self, row, probes->cell_starts[cell], probes->cell_starts[cell + 1]);
    }
}

void km_scan_finish(km_scanner *self) {
    int64_t before = self->distances;
    if (!self->pairs.is_final) label_unambiguous(self);
    verify(self);
    for (int tile = 0; tile * KM_TILE < self->block.count; tile++) {
        KM_EACH_BIT(lane, self->unbounded[tile]) {
            list_all_pairs(self, tile * KM_TILE + lane);
            verify(self);
        }
        self->unbounded[tile] = 0;
    }
    if (self->residuals && self->int8_policy.use_int8)
        self->use_residuals = km_residuals_pay(self->screen, self->use_residuals, self->scores,
                                               self->distances - before);
    km_int8_policy_update(&self->int8_policy, self->screen->screen_data, self->rows_loaded,
                          self->scores, self->distances - before);
    self->distances += self->scores;
}
