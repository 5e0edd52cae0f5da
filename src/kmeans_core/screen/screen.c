#include "screen/screen.h"

#include "exact/distance.h"
#include "simd/screen.h"

enum { FEW_CENTERS = 3 };

static int64_t words_in(const km_screen_data *screen_data, bool bytes) {
    return bytes ? km_ceil_div(screen_data->rows->d, 4) : screen_data->rows->d;
}

void km_screen_init(km_screen *screen, km_pool *pool, km_screen_data *screen_data,
                    const km_centers *centers) {
    int k = centers->k;
    int64_t n_tiles = km_ceil_div(k, KM_TILE);
    *screen = (km_screen){.screen_data = screen_data, .centers = centers, .is_new = true};
    KM_ALLOC(pool, screen->order, k);
    for (int j = 0; screen->order && j < k; j++) screen->order[j] = j;
    if (km_is_sparse(screen_data->rows)) {
        /* A few centres lie close, to stay in cache. The spare lanes of their scores are not used.
         */
        screen->stride = k <= FEW_CENTERS ? k : km_round_up(k, km_simd->lanes);
        KM_ALLOC_ZEROS(pool, screen->by_feature, centers->d * screen->stride);
        KM_ALLOC_ZEROS(pool, screen->half_norms, km_round_up(k, km_simd->lanes));
        KM_ALLOC(pool, screen->is_stale, n_tiles);
        return;
    }
    for (int bytes = 0; bytes <= screen_data->may_use_int8; bytes++) {
        int64_t size = km_round_up(words_in(screen_data, bytes), 4) * KM_TILE;
        float *words;
        KM_ALLOC(pool, screen->tiles[bytes], n_tiles);
        KM_ALLOC(pool, words, n_tiles * size);
        for (int64_t t = 0; words && t < n_tiles; t++)
            screen->tiles[bytes][t].words = words + t * size;
    }
}

static bool is_stale(const km_screen *screen, km_span places) {
    bool stale = screen->is_new;
    for (int i = 0; i < places.count; i++)
        stale |= screen->centers->drift[screen->order[places.first + i]] != 0;
    return stale;
}

static void refresh_tile(void *context, int64_t tile, int thread) {
    km_screen *screen = context;
    km_span places = km_block(tile, KM_TILE, screen->centers->k);
    if (!is_stale(screen, places)) return;
    km_rows points = km_centers_as_rows(screen->centers);
    km_frame frame = screen->screen_data->frame;
    frame.margin = 0; /* the rows' margin serves both */
    km_batch batch;
    km_fetch(&(km_reader){.rows = &points}, 0, screen->order + places.first, places.count, &batch);
    km_simd->screen->pack(&batch, points.d, &frame, &screen->tiles[0][tile]);
    if (screen->tiles[1])
        km_simd->screen->quantize(&screen->tiles[0][tile], points.d, true, &screen->tiles[1][tile]);
}

enum { FEATURES_PER_TASK = 128 };

static void refresh_features(void *context, int64_t task, int thread) {
    km_screen *screen = context;
    km_span features = km_block(task, FEATURES_PER_TASK, screen->centers->d);
    for (int64_t tile = 0; tile * KM_TILE < screen->centers->k; tile++) {
        if (!screen->is_stale[tile]) continue;
        km_span places = km_block(tile, KM_TILE, screen->centers->k);
        km_batch batch = {.count = places.count, .is_float64 = true};
        for (int lane = 0; lane < KM_TILE; lane++) {
            int j = screen->order[places.first + km_min(lane, places.count - 1)];
            batch.row[lane] = km_center(screen->centers, j) + features.first;
        }
        float *out = screen->by_feature + features.first * screen->stride + places.first;
        const km_frame *frame = &screen->screen_data->frame;
        if (screen->stride > FEW_CENTERS) {
            km_simd->screen->transpose(&batch, features.count, frame, out, screen->stride);
            continue;
        }
        for (int lane = 0; lane < batch.count; lane++) {
            for (int j = 0; j < features.count; j++)
                out[j * screen->stride + lane] =
                    (float)(((const double *)batch.row[lane])[j] * frame->scale);
        }
    }
}

static const km_error_model UNBOUNDED = {NAN, NAN, NAN};

/* Covers the float arithmetic of a score with this many terms, and of the bounds made from it. */
static float rounding_of(int64_t terms) {
    float rounding = 6 * (float)(terms + 12) * 0x1p-24f;
    return rounding <= 0.25f ? rounding : NAN;
}

static km_status refresh_sparse(km_team *team, km_screen *screen) {
    const km_centers *centers = screen->centers;
    double scale = screen->screen_data->frame.scale;
    bool in_range = true;
    for (int place = 0; place < centers->k; place++) {
        double half_norm = 0.5 * centers->norms[screen->order[place]].norm[0] * scale * scale;
        screen->half_norms[place] = (float)half_norm;
        in_range &= half_norm < 0x1p120;
    }
    for (int64_t tile = 0; tile * KM_TILE < centers->k; tile++) {
        screen->is_stale[tile] = is_stale(screen, km_block(tile, KM_TILE, centers->k));
    }
    float rounding = rounding_of(screen->screen_data->rows->longest);
    screen->error_model[0] = in_range ? (km_error_model){0x1p100f, 0x1p-22f, rounding} : UNBOUNDED;
    return km_for(team, km_ceil_div(centers->d, FEATURES_PER_TASK), centers->k * centers->d,
                  refresh_features, screen);
}

static inline float greater(float a, float b) { return a > b ? a : b; }

static void measure_losses(km_screen *screen, bool bytes) {
    float margin = screen->screen_data->frame.margin;
    km_error_model error_model = {0, 0x1p-22f, rounding_of(screen->centers->d)};
    km_dot_error_model dot_error = {0, 0, margin};
    bool in_range = true;
    for (int place = 0; place < screen->centers->k; place++) {
        const km_tile *tile = &screen->tiles[bytes][place / KM_TILE];
        float error_bound = tile->error_bound[place % KM_TILE],
              length = sqrtf(2 * tile->half_norm[place % KM_TILE]);
        float relative = error_bound / (length + margin / 4);
        in_range &= relative < 0.9f;
        error_model.flat = greater(error_model.flat, error_bound);
        error_model.relative = greater(error_model.relative, relative);
        if (!bytes) continue;
        dot_error.length = greater(dot_error.length, length / tile->step[place % KM_TILE]);
        dot_error.error_bound =
            greater(dot_error.error_bound, error_bound / tile->step[place % KM_TILE]);
    }
    error_model.relative *= 1 + error_model.rounding;
    dot_error.length *= 1 + error_model.rounding, dot_error.error_bound *= 1 + error_model.rounding;
    screen->error_model[bytes] = in_range ? error_model : UNBOUNDED;
    screen->dot_error = dot_error;
    if (bytes)
        screen->error_model[KM_SCORE_INT8_DOT_ERROR] =
            in_range ? screen->error_model[KM_SCORE_FLOAT32] : UNBOUNDED;
}

km_status km_screen_refresh(km_team *team, km_screen *screen) {
    const km_centers *centers = screen->centers;
    if (km_is_sparse(screen->screen_data->rows)) {
        KM_TRY(refresh_sparse(team, screen));
    } else {
        KM_TRY(km_for(team, km_ceil_div(centers->k, KM_TILE), centers->k * centers->d, refresh_tile,
                      screen));
        for (int bytes = 0; bytes < 2 && screen->tiles[bytes]; bytes++) {
            measure_losses(screen, bytes);
        }
    }
    screen->is_new = false;
    return KM_OK;
}

void km_score(const km_screen *screen, const km_loader *loader, int n_rows, km_scoring scoring,
              int first, int count, km_candidates *candidates) {
    bool bytes = scoring != KM_SCORE_FLOAT32;
    if (km_is_sparse(screen->screen_data->rows)) {
        km_simd->screen->score_sparse(&loader->entries, screen->by_feature + first, screen->stride,
                                      screen->half_norms + first, count, candidates);
    } else {
        km_simd->screen->score(bytes ? &loader->bytes : &loader->floats, n_rows,
                               screen->tiles[bytes], first, count,
                               words_in(screen->screen_data, bytes), scoring, candidates);
    }
}

double km_score_cycles(const km_screen_data *screen_data, bool bytes) {
    double products = km_is_sparse(screen_data->rows) ? 4 * km_row_length(screen_data->rows)
                                                      : (double)words_in(screen_data, bytes);
    if (bytes) products = 2 + products * (km_simd->has_int8_dot ? 1 : 2);
    return (products + 3) / (2 * km_simd->lanes);
}

/* To bring a dense row from memory, if the rows are too many for any cache. */
static double memory_cycles(const km_rows *rows) {
    double row_bytes = (double)rows->d * (rows->is_float64 ? 8 : 4);
    return rows->direct_end > 0 && row_bytes * rows->n > 48e6 ? row_bytes / 6 : 0;
}

double km_load_cycles(const km_screen_data *screen_data, bool bytes) {
    const km_rows *rows = screen_data->rows;
    if (km_is_sparse(rows)) return 40 + 3 * km_row_length(rows);
    if (bytes && screen_data->quantized_rows) return 8 + 0.07 * rows->d;
    bool is_converted = rows->direct_end == 0 && !rows->has_direct_columns;
    double packing = rows->d * ((rows->is_float64 ? 0.7 : 0.35) + (is_converted ? 0.4 : 0));
    return 8 + fmax(packing, memory_cycles(rows)) + (bytes ? 0.2 * rows->d : 0);
}

double km_gather_cycles(const km_screen_data *screen_data, bool bytes) {
    const km_rows *rows = screen_data->rows;
    if (bytes && screen_data->quantized_rows) return 4;
    if (rows->has_direct_columns) return 4 + 2.5 * rows->d;
    double unexpected_bytes =
        fmax(0, (double)rows->d * (rows->is_float64 ? 8 : 4) - KM_PREFETCH_BYTES);
    double streaming = memory_cycles(rows), waiting = streaming > 0 ? 45 : 0;
    return 4 + fmax(2 * streaming + waiting, unexpected_bytes / 16);
}

/* Credit is in cycles. The cap lets a change for the worse be noticed soon. While the 8-bit screen
   is off, a small share of what it might have saved pays for another try. */
static const double FIRST_CREDIT = 2e5, MAX_CREDIT = 2e7, RETRY_SHARE = 0.05;

km_int8_policy km_int8_policy_for(const km_screen_data *screen_data) {
    return (km_int8_policy){screen_data->may_use_int8, FIRST_CREDIT};
}

void km_int8_policy_update(km_int8_policy *int8_policy, const km_screen_data *screen_data,
                           int64_t rows_loaded, int64_t scores, int64_t exact_distances) {
    if (!screen_data->may_use_int8) return;
    double saved =
        rows_loaded * (km_load_cycles(screen_data, false) - km_load_cycles(screen_data, true)) +
        scores * (km_score_cycles(screen_data, false) - km_score_cycles(screen_data, true));
    double spent = exact_distances * (16 + km_distance_cycles(screen_data->rows));
    int8_policy->credit =
        fmin(int8_policy->credit + (int8_policy->bytes ? saved - spent : RETRY_SHARE * saved),
             MAX_CREDIT);
    int8_policy->bytes = int8_policy->credit > (int8_policy->bytes ? 0 : FIRST_CREDIT);
}
