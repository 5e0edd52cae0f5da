#include "screen/screen.h"

#include "exact/distance.h"

enum { FEW_CENTERS = 3 };

static int64_t words_in(const km_space *space, bool bytes) {
    return bytes ? km_ceil_div(space->rows->d, 4) : space->rows->d;
}

void km_screen_init(km_screen *screen, km_pool *pool, km_space *space, const km_centers *centers) {
    int k = centers->k;
    int64_t n_tiles = km_ceil_div(k, KM_TILE);
    *screen = (km_screen){.space = space, .centers = centers, .is_new = true};
    KM_TAKE(pool, screen->order, k);
    for (int j = 0; screen->order && j < k; j++) screen->order[j] = j;
    if (km_is_sparse(space->rows)) {
        /* A few centres lie close, to stay in cache. The spare lanes of their scores are not used.
         */
        screen->stride = k <= FEW_CENTERS ? k : km_round_up(k, km_simd->lanes);
        KM_TAKE_ZEROS(pool, screen->by_feature, centers->d * screen->stride);
        KM_TAKE_ZEROS(pool, screen->half_norms, km_round_up(k, km_simd->lanes));
        KM_TAKE(pool, screen->is_stale, n_tiles);
        return;
    }
    for (int bytes = 0; bytes <= space->may_use_bytes; bytes++) {
        int64_t size = km_round_up(words_in(space, bytes), 4) * KM_TILE;
        float *words;
        KM_TAKE(pool, screen->tiles[bytes], n_tiles);
        KM_TAKE(pool, words, n_tiles * size);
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
    km_frame frame = screen->space->frame;
    frame.margin = 0; /* the rows' margin serves both */
    km_batch batch;
    km_fetch(&(km_reader){.rows = &points}, 0, screen->order + places.first, places.count, &batch);
    km_simd->pack(&batch, points.d, &frame, &screen->tiles[0][tile]);
    if (screen->tiles[1])
        km_simd->quantize(&screen->tiles[0][tile], points.d, true, &screen->tiles[1][tile]);
}

enum { FEATURES_PER_TASK = 128 };

static void refresh_features(void *context, int64_t task, int thread) {
    km_screen *screen = context;
    km_span features = km_block(task, FEATURES_PER_TASK, screen->centers->d);
    for (int64_t tile = 0; tile * KM_TILE < screen->centers->k; tile++) {
        if (!screen->is_stale[tile]) continue;
        km_span places = km_block(tile, KM_TILE, screen->centers->k);
        km_batch batch = {.count = places.count, .wide = true};
        for (int lane = 0; lane < KM_TILE; lane++) {
            int j = screen->order[places.first + km_min(lane, places.count - 1)];
            batch.row[lane] = km_center(screen->centers, j) + features.first;
        }
        float *out = screen->by_feature + features.first * screen->stride + places.first;
        const km_frame *frame = &screen->space->frame;
        if (screen->stride > FEW_CENTERS) {
            km_simd->transpose(&batch, features.count, frame, out, screen->stride);
            continue;
        }
        for (int lane = 0; lane < batch.count; lane++) {
            for (int j = 0; j < features.count; j++)
                out[j * screen->stride + lane] =
                    (float)(((const double *)batch.row[lane])[j] * frame->scale);
        }
    }
}

static const km_slack BLIND = {NAN, NAN, NAN};

/* Covers the float arithmetic of a score with this many terms, and of the bounds made from it. */
static float rounding_of(int64_t terms) {
    float rounding = 6 * (float)(terms + 12) * 0x1p-24f;
    return rounding <= 0.25f ? rounding : NAN;
}

static km_status refresh_sparse(km_team *team, km_screen *screen) {
    const km_centers *centers = screen->centers;
    double scale = screen->space->frame.scale;
    bool in_range = true;
    for (int place = 0; place < centers->k; place++) {
        double half_norm = 0.5 * centers->norms[screen->order[place]].norm[0] * scale * scale;
        screen->half_norms[place] = (float)half_norm;
        in_range &= half_norm < 0x1p120;
    }
    for (int64_t tile = 0; tile * KM_TILE < centers->k; tile++) {
        screen->is_stale[tile] = is_stale(screen, km_block(tile, KM_TILE, centers->k));
    }
    float rounding = rounding_of(screen->space->rows->longest);
    screen->slack[0] = in_range ? (km_slack){0x1p100f, 0x1p-22f, rounding} : BLIND;
    return km_for(team, km_ceil_div(centers->d, FEATURES_PER_TASK), centers->k * centers->d,
                  refresh_features, screen);
}

static inline float greater(float a, float b) { return a > b ? a : b; }

static void measure_losses(km_screen *screen, bool bytes) {
    float margin = screen->space->frame.margin;
    km_slack slack = {0, 0x1p-22f, rounding_of(screen->centers->d)};
    km_charge charge = {0, 0, margin};
    bool in_range = true;
    for (int place = 0; place < screen->centers->k; place++) {
        const km_tile *tile = &screen->tiles[bytes][place / KM_TILE];
        float loss = tile->loss[place % KM_TILE],
              length = sqrtf(2 * tile->half_norm[place % KM_TILE]);
        float relative = loss / (length + margin / 4);
        in_range &= relative < 0.9f;
        slack.flat = greater(slack.flat, loss);
        slack.relative = greater(slack.relative, relative);
        if (!bytes) continue;
        charge.length = greater(charge.length, length / tile->step[place % KM_TILE]);
        charge.loss = greater(charge.loss, loss / tile->step[place % KM_TILE]);
    }
    slack.relative *= 1 + slack.rounding;
    charge.length *= 1 + slack.rounding, charge.loss *= 1 + slack.rounding;
    screen->slack[bytes] = in_range ? slack : BLIND;
    screen->charge = charge;
    if (bytes) screen->slack[KM_CHARGED_BYTES] = in_range ? screen->slack[KM_FLOATS] : BLIND;
}

km_status km_screen_refresh(km_team *team, km_screen *screen) {
    const km_centers *centers = screen->centers;
    if (km_is_sparse(screen->space->rows)) {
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
              int first, int count, km_sieve *sieve) {
    bool bytes = scoring != KM_FLOATS;
    if (km_is_sparse(screen->space->rows)) {
        km_simd->score_sparse(&loader->entries, screen->by_feature + first, screen->stride,
                              screen->half_norms + first, count, sieve);
    } else {
        km_simd->score(bytes ? &loader->bytes : &loader->floats, n_rows, screen->tiles[bytes],
                       first, count, words_in(screen->space, bytes), scoring, sieve);
    }
}

double km_score_cycles(const km_space *space, bool bytes) {
    double products =
        km_is_sparse(space->rows) ? 4 * km_row_length(space->rows) : (double)words_in(space, bytes);
    if (bytes) products = 2 + products * (km_simd->has_byte_product ? 1 : 2);
    return (products + 3) / (2 * km_simd->lanes);
}

/* To bring a dense row from memory, if the rows are too many for any cache. */
static double memory_cycles(const km_rows *rows) {
    double row_bytes = (double)rows->d * (rows->wide ? 8 : 4);
    return rows->direct_end > 0 && row_bytes * rows->n > 48e6 ? row_bytes / 6 : 0;
}

double km_load_cycles(const km_space *space, bool bytes) {
    const km_rows *rows = space->rows;
    if (km_is_sparse(rows)) return 40 + 3 * km_row_length(rows);
    if (bytes && space->stowed) return 8 + 0.07 * rows->d;
    bool is_converted = rows->direct_end == 0 && !rows->has_direct_columns;
    double packing = rows->d * ((rows->wide ? 0.7 : 0.35) + (is_converted ? 0.4 : 0));
    return 8 + fmax(packing, memory_cycles(rows)) + (bytes ? 0.2 * rows->d : 0);
}

double km_gather_cycles(const km_space *space, bool bytes) {
    const km_rows *rows = space->rows;
    if (bytes && space->stowed) return 4;
    if (rows->has_direct_columns) return 4 + 2.5 * rows->d;
    double unexpected_bytes = fmax(0, (double)rows->d * (rows->wide ? 8 : 4) - KM_EXPECTED_BYTES);
    double streaming = memory_cycles(rows), waiting = streaming > 0 ? 45 : 0;
    return 4 + fmax(2 * streaming + waiting, unexpected_bytes / 16);
}

/* Credit is in cycles. The cap lets a change for the worse be noticed soon. While the 8-bit screen
   is off, a small share of what it might have saved pays for another try. */
static const double FIRST_CREDIT = 2e5, MOST_CREDIT = 2e7, RETRY_SHARE = 0.05;

km_thrift km_thrift_for(const km_space *space) {
    return (km_thrift){space->may_use_bytes, FIRST_CREDIT};
}

void km_thrift_note(km_thrift *thrift, const km_space *space, int64_t rows_loaded, int64_t scores,
                    int64_t exact_distances) {
    if (!space->may_use_bytes) return;
    double saved = rows_loaded * (km_load_cycles(space, false) - km_load_cycles(space, true)) +
                   scores * (km_score_cycles(space, false) - km_score_cycles(space, true));
    double spent = exact_distances * (16 + km_distance_cycles(space->rows));
    thrift->credit =
        fmin(thrift->credit + (thrift->bytes ? saved - spent : RETRY_SHARE * saved), MOST_CREDIT);
    thrift->bytes = thrift->credit > (thrift->bytes ? 0 : FIRST_CREDIT);
}
