#include "screen/screen.h"

/* Up to this many centres are stored without padding for sparse rows, so that they stay in cache.
   The spare lanes of their scores are not used. */
enum { MAX_UNPADDED_CENTERS = 3 };

static km_tile *new_tiles(km_pool *pool, int64_t n_tiles, int64_t n_words) {
    int64_t size = km_round_up(n_words, 4) * KM_TILE;
    km_tile *tiles = km_pool_alloc(pool, n_tiles, sizeof *tiles);
    float *words = km_pool_alloc(pool, n_tiles * size, sizeof *words);
    for (int64_t t = 0; !pool->failed && t < n_tiles; t++) tiles[t].words = words + t * size;
    return tiles;
}

void km_screen_init_in_frame(km_screen *screen, km_pool *pool, const km_frame *frame,
                             const km_centers *centers, km_scoring scoring) {
    int k = centers->k;
    int64_t n_tiles = km_ceil_div(k, KM_TILE);
    *screen = (km_screen){.frame = *frame, .centers = centers, .needs_full_refresh = true};
    KM_ALLOC(pool, screen->order, k);
    for (int j = 0; screen->order && j < k; j++) screen->order[j] = j;
    if (frame->is_sparse) {
        screen->stride = k <= MAX_UNPADDED_CENTERS ? k : km_round_up(k, km_simd->lanes);
        KM_ALLOC_ZEROS(pool, screen->by_feature, centers->d * screen->stride);
        KM_ALLOC_ZEROS(pool, screen->half_squared_norms, km_round_up(k, km_simd->lanes));
        KM_ALLOC(pool, screen->is_stale, n_tiles);
        return;
    }
    for (int is_int8 = 0; is_int8 <= (scoring != KM_SCORE_FLOAT32); is_int8++)
        screen->tiles[is_int8] = new_tiles(pool, n_tiles, km_tile_words(centers->d, is_int8));
}

void km_screen_add_head(km_screen *screen, km_pool *pool, km_head head) {
    if (!head.n_axes) return;
    int64_t k = screen->centers->k, n_words = km_tile_words(screen->centers->d, true);
    screen->head = head;
    screen->head_tiles = new_tiles(pool, km_ceil_div(k, KM_TILE), km_head_words(head.n_axes));
    KM_ALLOC(pool, screen->int8_centers, k * km_padded_words(n_words));
    KM_ALLOC(pool, screen->headers, k);
}

void km_screen_init(km_screen *screen, km_pool *pool, km_screen_data *screen_data,
                    const km_centers *centers) {
    km_screen_init_in_frame(screen, pool, &screen_data->frame, centers,
                            screen_data->may_use_int8 ? KM_SCORE_INT8 : KM_SCORE_FLOAT32);
    screen->screen_data = screen_data;
}

static bool is_stale(const km_screen *screen, km_span positions) {
    bool stale = screen->needs_full_refresh;
    for (int i = 0; i < positions.count; i++)
        stale |= screen->centers->drift[screen->order[positions.first + i]] != 0;
    return stale;
}

static void refresh_tile(void *context, int64_t tile, int thread) {
    km_screen *screen = context;
    km_span positions = km_block(tile, KM_TILE, screen->centers->k);
    if (!is_stale(screen, positions)) return;
    km_rows points = km_centers_as_rows(screen->centers);
    km_frame frame = screen->frame;
    frame.margin = 0; /* The margin of the rows covers the centres too. */
    km_batch batch;
    km_fetch(&(km_reader){.rows = &points}, 0, screen->order + positions.first, positions.count,
             &batch);
    km_tile *float32 = screen->tiles[KM_SCORE_FLOAT32], *int8 = screen->tiles[KM_SCORE_INT8];
    km_simd->screen->pack(&batch, points.d, &frame, float32 + tile);
    if (int8) km_simd->screen->quantize(float32 + tile, points.d, KM_CENTER_TILE, int8 + tile);
    if (!screen->head_tiles) return;
    int64_t n_words = km_tile_words(points.d, true);
    km_simd->screen->quantize_heads(float32 + tile, points.d, &screen->head, KM_CENTER_TILE,
                                    screen->head_tiles + tile);
    km_simd->screen->store_centers(int8 + tile, n_words, positions.count,
                                   screen->int8_centers +
                                       positions.first * km_padded_words(n_words),
                                   screen->headers + positions.first);
}

enum { FEATURES_PER_TASK = 128 };

static void refresh_features(void *context, km_span features, int thread) {
    km_screen *screen = context;
    for (int64_t tile = 0; tile * KM_TILE < screen->centers->k; tile++) {
        if (!screen->is_stale[tile]) continue;
        km_span positions = km_block(tile, KM_TILE, screen->centers->k);
        km_batch batch = {.count = positions.count, .is_float64 = true};
        for (int lane = 0; lane < KM_TILE; lane++) {
            int j = screen->order[positions.first + km_min(lane, positions.count - 1)];
            batch.row[lane] = km_center(screen->centers, j) + features.first;
        }
        float *out = screen->by_feature + features.first * screen->stride + positions.first;

        if (screen->stride > MAX_UNPADDED_CENTERS) {
            km_simd->screen->transpose(&batch, features.count, &screen->frame, out, screen->stride);
            continue;
        }
        for (int lane = 0; lane < batch.count; lane++) {
            for (int j = 0; j < features.count; j++)
                out[j * screen->stride + lane] =
                    (float)(((const double *)batch.row[lane])[j] * screen->frame.scale);
        }
    }
}

static const km_error_model UNBOUNDED = {.absolute = NAN, .relative = NAN, .rounding = NAN};

/* Bounds the relative rounding error of a score with this many terms, and of the bounds made from
   it. This is G in docs/exactness.md. */
static float rounding_of(int64_t terms) {
    float rounding = 6 * (float)(terms + 12) * 0x1p-24f;
    return rounding <= 0.25f ? rounding : NAN;
}

km_error_model km_float32_error_model(int64_t d) {
    return (km_error_model){.absolute = 0x1p100f, .relative = 0x1p-22f, .rounding = rounding_of(d)};
}

/* A sparse score has one term for each entry, so its rounding depends on the rows. */
static void set_sparse_rounding(km_screen *screen) {
    km_error_model *model = &screen->error_model[KM_SCORE_FLOAT32];
    if (screen->screen_data && !isnan(model->absolute))
        model->rounding = rounding_of(screen->screen_data->rows->max_row_entries);
}

km_screen km_screen_for_rows(const km_screen *screen, km_screen_data *screen_data) {
    km_screen copy = *screen;
    copy.screen_data = screen_data;
    if (copy.frame.is_sparse) set_sparse_rounding(&copy);
    return copy;
}

static km_status refresh_sparse(km_team *team, km_screen *screen) {
    const km_centers *centers = screen->centers;
    double scale = screen->frame.scale;
    bool in_range = true;
    for (int position = 0; position < centers->k; position++) {
        double half_squared_norm =
            0.5 * centers->norms[screen->order[position]].norm[0] * scale * scale;
        screen->half_squared_norms[position] = (float)half_squared_norm;
        in_range &= half_squared_norm < 0x1p120;
    }
    for (int64_t tile = 0; tile * KM_TILE < centers->k; tile++)
        screen->is_stale[tile] = is_stale(screen, km_block(tile, KM_TILE, centers->k));
    km_error_model model = {.absolute = 0x1p100f, .relative = 0x1p-22f, .rounding = NAN};
    screen->error_model[KM_SCORE_FLOAT32] = in_range ? model : UNBOUNDED;
    set_sparse_rounding(screen);
    return km_for_blocks(team, centers->d, FEATURES_PER_TASK, centers->k * centers->d,
                         refresh_features, screen);
}

static inline float max_float(float a, float b) { return a > b ? a : b; }

/* Returns the error model of tiles from the largest error of any centre. With `dot_model`, it sets
   that too. */
static km_error_model measure_errors(const km_screen *screen, const km_tile *tiles,
                                     km_dot_error_model *dot_model) {
    km_error_model model = {.relative = 0x1p-22f, .rounding = rounding_of(screen->centers->d)};
    km_dot_error_model dot_error = {.margin = screen->frame.margin};
    bool in_range = true;
    for (int position = 0; position < screen->centers->k; position++) {
        const km_tile *tile = &tiles[position / KM_TILE];
        int lane = position % KM_TILE;
        float error = tile->error_bound[lane], length = sqrtf(2 * tile->half_squared_norm[lane]);
        float relative = error / (length + screen->frame.margin / 4);
        in_range &= relative < 0.9f;
        model.absolute = max_float(model.absolute, error);
        model.relative = max_float(model.relative, relative);
        if (!dot_model) continue;
        dot_error.length = max_float(dot_error.length, length / tile->step[lane]);
        dot_error.error_bound = max_float(dot_error.error_bound, error / tile->step[lane]);
    }
    model.relative *= 1 + model.rounding;
    dot_error.length *= 1 + model.rounding;
    dot_error.error_bound *= 1 + model.rounding;
    if (dot_model) *dot_model = dot_error;
    return in_range ? model : UNBOUNDED;
}

static void set_error_models(km_screen *screen) {
    km_error_model *models = screen->error_model;
    models[KM_SCORE_FLOAT32] = measure_errors(screen, screen->tiles[KM_SCORE_FLOAT32], NULL);
    if (!screen->tiles[KM_SCORE_INT8]) return;
    models[KM_SCORE_INT8] =
        measure_errors(screen, screen->tiles[KM_SCORE_INT8], &screen->dot_error);
    models[KM_SCORE_INT8_DOT_ERROR] =
        isnan(models[KM_SCORE_INT8].absolute) ? UNBOUNDED : models[KM_SCORE_FLOAT32];
    if (screen->head_tiles)
        screen->head_error_model = measure_errors(screen, screen->head_tiles, NULL);
}

km_status km_screen_refresh(km_team *team, km_screen *screen) {
    int64_t k = screen->centers->k, d = screen->centers->d;
    if (screen->frame.is_sparse) {
        KM_TRY(refresh_sparse(team, screen));
    } else {
        KM_TRY(km_parallel_for(team, km_ceil_div(k, KM_TILE), k * d, refresh_tile, screen));
        set_error_models(screen);
    }
    screen->needs_full_refresh = false;
    return KM_OK;
}

void km_score(const km_screen *screen, const km_tile_loader *loader, int n_rows, km_scoring scoring,
              int first, int count, km_screen_result *candidates) {
    bool use_int8 = scoring != KM_SCORE_FLOAT32;
    if (screen->frame.is_sparse) {
        km_simd->screen->score_sparse(&loader->entries, screen->by_feature + first, screen->stride,
                                      screen->half_squared_norms + first, count, candidates);
    } else {
        km_simd->screen->score(use_int8 ? &loader->int8 : &loader->float32, n_rows,
                               screen->tiles[use_int8], first, count,
                               km_tile_words(screen->centers->d, use_int8), scoring, candidates);
    }
}
