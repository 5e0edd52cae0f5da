#include "assign/scan.h"

#include "exact/distance.h"

/* A block with more pairs than this tries every centre for the rows that did not fit. */
enum { PAIRS_PER_ROW = 24, MIN_PAIRS = 8192 };

/* The error of KM_SCORE_INT8_DOT_ERROR grows with the centre's length, and that of KM_SCORE_INT8
   with its distance. So the first is tighter where rows are far from centres that are near the
   origin, but with few features that does not repay its extra work. */
enum { MIN_DOT_ERROR_FEATURES = 32 };

/* Heads are scored against this many panels before any centre is ruled out, since the best of more
   centres gives a tighter upper bound. Their scores stay in the second-level cache. */
enum { HEAD_PANELS = 8 };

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
        self->head_policy = km_head_policy_for(&screen->head);
        int n_panels = screen->head_tiles ? (int)km_min(HEAD_PANELS, km_ceil_div(k, KM_PANEL)) : 1;
        KM_ALLOC(pool, self->candidates, n_panels);
        if (screen->head_tiles) KM_ALLOC(pool, self->pair_upper, KM_TILE * KM_PANEL);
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
                               km_screen_result *candidates, int first, int n_centers) {
    const km_block_state block = self->block;
    int group = first >> block.log2_group_size,
        last = (first + n_centers - 1) >> block.log2_group_size;
    bool continues = first != group << block.log2_group_size;
    float (*group_lower)[KM_TILE] = candidates->group_lower;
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

/* Returns the lanes whose hits can be listed, and leaves the other rows to try every centre. */
static uint32_t listable_lanes(km_scanner *self, const km_screen_result *candidates,
                               const int32_t *ids, uint32_t lanes) {
    bool is_full = self->pairs.count > self->pairs.capacity;
    uint32_t unbounded = is_full ? lanes : lanes & candidates->unbounded_lanes;
    KM_EACH_BIT(lane, unbounded) self->unbounded[ids[lane] / KM_TILE] |= 1u << ids[lane] % KM_TILE;
    return lanes & ~unbounded;
}

static bool is_whole_tile(const int32_t *ids, int count) {
    return ids[0] % KM_TILE == 0 && count == KM_TILE && ids[count - 1] == ids[0] + count - 1;
}

static void record_pairs(km_scanner *self, const int32_t *ids, uint32_t lanes, int first,
                         int n_centers) {
    km_screen_result *candidates = self->candidates;
    int64_t at = self->pairs.count;
    if (!(lanes = listable_lanes(self, candidates, ids, lanes))) return;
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
    bool is_final = is_all_centers && end <= KM_PANEL && !screen->head_tiles;
    bool whole_tile = is_whole_tile(ids, count);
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
        if (block->lower)
            store_lower_bounds(self, ids, count, whole_tile, candidates, first, n_centers);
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

/* A tile of rows whose heads are being scanned. */
typedef struct {
    const int32_t *ids;
    const int32_t *int8_ids; /* each lane's row in `int8` */
    km_int8_pairs int8;
    bool tries_labels; /* whether the last labels give the first upper bounds */
    int64_t n_pairs;
    float upper[KM_TILE];
} head_scan;

static bool has_label_in(const km_block_state *block, int row, int begin, int end) {
    int position = block->position_of ? block->position_of[block->labels[row]] : -1;
    return position >= begin && position < end;
}

KM_INLINE void prefetch_int8_row(const head_scan *tile, int lane) {
    int64_t stride = tile->int8.n_words + KM_CACHE_EXTRA_WORDS;
    const uint32_t *row = tile->int8.rows + tile->int8_ids[lane] * stride;
    for (int64_t w = 0; w < stride + 15; w += 16) km_prefetch_l2(row + w);
}

/* Bounds the distances of pairs by all their features, and tightens the upper bounds. */
static void bound_pairs(km_scanner *self, head_scan *tile, const int32_t *lanes,
                        const int32_t *positions, int count, float *lower) {
    int32_t *rows = self->pairs.center;
    for (int p = 0; p < count; p++) rows[p] = tile->int8_ids[lanes[p]];
    km_simd->screen->bound_pairs(&tile->int8, rows, positions, count, lower, self->pair_upper);
    for (int p = 0; p < count; p++) {
        float *upper = &tile->upper[lanes[p]];
        *upper = self->pair_upper[p] < *upper ? self->pair_upper[p] : *upper;
    }
    tile->n_pairs += count;
}

/* Heads give no upper bounds, so each row first takes a pair with a likely centre: that of its last
   label, or else the one whose head is nearest. That centre then leaves the panels. */
static void record_likely_pairs(km_scanner *self, head_scan *tile, int count, int first,
                                int n_centers) {
    const km_block_state *block = &self->block;
    if (self->pairs.count > self->pairs.capacity) return;
    int32_t likely[KM_TILE], lanes[KM_TILE];
    int32_t *positions = self->pairs.position + self->pairs.count;
    if (!tile->tries_labels) km_simd->screen->lowest_positions(self->candidates, n_centers, likely);
    int n_pairs = 0;
    for (int lane = 0; lane < count; lane++) {
        int at = tile->tries_labels ? block->position_of[block->labels[tile->ids[lane]]] - first
                                    : (int)km_min(likely[lane], n_centers - 1);
        if (at < 0 || at >= n_centers) continue;
        self->candidates[at / KM_PANEL].score[at % KM_PANEL][lane] = INFINITY;
        self->pairs.row[self->pairs.count + n_pairs] = tile->ids[lane];
        positions[n_pairs] = first + at;
        lanes[n_pairs++] = lane;
    }
    bound_pairs(self, tile, lanes, positions, n_pairs, self->pairs.lower + self->pairs.count);
    self->pairs.count += n_pairs;
}

/* Records the hits of one panel of heads that all the features do not rule out either. */
static void record_head_hits(km_scanner *self, head_scan *tile, int count, km_screen_result *panel,
                             int first, int n_centers) {
    const km_block_state block = self->block;
    for (int lane = 0; lane < KM_TILE; lane++) panel->threshold_score[lane] = INFINITY;
    memcpy(panel->upper, tile->upper, sizeof tile->upper);
    km_simd->screen->select_candidates(&self->loader.heads, &self->screen->head_error_model,
                                       n_centers, block.lower ? 1 << block.log2_group_size : 0, 0,
                                       panel);
    if (block.lower)
        store_lower_bounds(self, tile->ids, count, is_whole_tile(tile->ids, count), panel, first,
                           n_centers);
    uint32_t lanes = listable_lanes(self, panel, tile->ids, panel->hit_lanes & km_low_bits(count));
    if (!lanes) return;
    int32_t *rows = self->pairs.row + self->pairs.count;
    int32_t *positions = self->pairs.position + self->pairs.count;
    float *lower = self->pairs.lower + self->pairs.count;
    int n_hits = km_simd->screen->list_hits(panel, lanes, n_centers, rows, positions), n_kept = 0;
    for (int p = 0; p < n_hits; p++) positions[p] += first;
    bound_pairs(self, tile, rows, positions, n_hits, lower);
    for (int p = 0; p < n_hits; p++) {
        int32_t row = tile->ids[rows[p]];
        bool is_kept = !(lower[p] > tile->upper[rows[p]]);
        if (block.lower)
            reduce_lower_bound(&block, row, positions[p], lower[p] + IGNORED_IF[is_kept]);
        rows[n_kept] = row;
        positions[n_kept] = positions[p];
        lower[n_kept] = lower[p];
        n_kept += is_kept;
    }
    self->pairs.count += n_kept;
}

/* Does what scan_tile does, by heads first. Returns the pairs that took all the features. */
static int64_t scan_heads(km_scanner *self, const int32_t *ids, int n_listed, int begin, int end) {
    int count = (int)km_min(KM_TILE, n_listed);
    const km_screen *screen = self->screen;
    head_scan tile = {
        .ids = ids,
        .int8_ids = screen->screen_data->cached_heads ? ids : km_consecutive,
        .int8 = {.rows = km_load_heads(&self->loader, self->block.first, ids, n_listed),
                 .centers = screen->int8_centers,
                 .headers = screen->headers,
                 .n_words = km_tile_words(screen->centers->d, true),
                 .rounding = screen->error_model[KM_SCORE_INT8].rounding}};
    bool is_all_centers = end - begin == screen->centers->k;
    /* The first panels need an upper bound, even if a row's label lies beyond them. */
    tile.tries_labels =
        self->block.position_of && (!is_all_centers || end <= HEAD_PANELS * KM_PANEL);
    for (int lane = 0; lane < count; lane++)
        tile.upper[lane] = is_all_centers ? INFINITY : self->block.upper[ids[lane]];
    for (int lane = 0; lane < count; lane++) {
        if (is_all_centers || has_label_in(&self->block, ids[lane], begin, end))
            prefetch_int8_row(&tile, lane);
    }
    for (int first = begin; first < end; first += HEAD_PANELS * KM_PANEL) {
        int n_centers = (int)km_min(HEAD_PANELS * KM_PANEL, end - first);
        for (int at = 0; at < n_centers; at += KM_PANEL)
            km_simd->screen->score(&self->loader.heads, count, screen->head_tiles, first + at,
                                   (int)km_min(KM_PANEL, n_centers - at),
                                   km_head_words(screen->head.n_axes), KM_SCORE_INT8,
                                   self->candidates + at / KM_PANEL);
        record_likely_pairs(self, &tile, count, first, n_centers);
        for (int at = 0; at < n_centers; at += KM_PANEL)
            record_head_hits(self, &tile, count, self->candidates + at / KM_PANEL, first + at,
                             (int)km_min(KM_PANEL, n_centers - at));
    }
    for (int lane = 0; lane < count; lane++) self->block.upper[ids[lane]] = tile.upper[lane];
    self->pairs.is_final = false;
    return tile.n_pairs;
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
        int64_t n_pairs = 0;
        if (km_scans_heads(self)) {
            n_pairs = scan_heads(self, ids + at, count - at, begin, end);
        } else {
            scan_tile(self, ids + at, count - at, begin, end);
        }
        if (self->screen->head_tiles)
            km_head_policy_update(&self->head_policy, self->screen->screen_data,
                                  km_min(KM_TILE, count - at) * (end - begin), n_pairs);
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
