/* Subspace iteration on sampled points (Halko, Martinsson and Tropp, 2011), for one tile of axes
   at a time. Its two matrix products are scores of tiles with no norms. */
#include "screen/head.h"

#include "rows/reader.h"

/* With this many features, an int8 row fills the widest vector, as `bound_pairs` needs. */
enum { MIN_FEATURES = 64 };

enum { STEPS = 2, SAMPLE_TILES = 48, SAMPLE = SAMPLE_TILES * KM_TILE, HELD_OUT = KM_TILE };

/* Returns the share of the held-out points' variance that a head may leave in its tail. The longer
   a head is, the more pairs another axis must rule out. This is from timings on images and text. */
static double max_tail_share(int n_axes, int d) { return 0.06 + 0.42 * n_axes / d; }

static km_tile *new_tiles(km_pool *pool, int64_t count, int64_t n_words) {
    km_tile *tiles = km_pool_alloc_zeros(pool, count, sizeof *tiles);
    int64_t size = km_round_up(n_words, 4) * KM_TILE;
    float *words = km_pool_alloc_zeros(pool, count * size, sizeof *words);
    for (int64_t t = 0; !pool->failed && t < count; t++) tiles[t].words = words + t * size;
    return tiles;
}

static float *value_of(const km_tile *tiles, int64_t point, int64_t word) {
    return tiles[point / KM_TILE].words + word * KM_TILE + point % KM_TILE;
}

/* Packs evenly spaced points at unit length, so that no outlier takes over or overflows. */
static void take_sample(km_reader *reader, const km_frame *frame, km_tile *sample) {
    int64_t n = km_min(reader->rows->n, INT32_MAX), d = reader->rows->d;
    for (int t = 0; t <= SAMPLE_TILES; t++) {
        int32_t ids[KM_TILE];
        for (int lane = 0; lane < KM_TILE; lane++)
            ids[lane] = (int32_t)((lane * (SAMPLE_TILES + 1) + t) * n / (SAMPLE + HELD_OUT));
        km_batch batch;
        km_fetch(reader, 0, ids, KM_TILE, &batch);
        km_simd->screen->pack(&batch, d, frame, sample + t);
        float factors[KM_TILE];
        for (int lane = 0; lane < KM_TILE; lane++) {
            factors[lane] = 1 / sqrtf(2 * sample[t].half_squared_norm[lane]);
            sample[t].half_squared_norm[lane] = 0;
        }
        for (float *word = sample[t].words; word < sample[t].words + d * KM_TILE; word += KM_TILE) {
            for (int lane = 0; lane < KM_TILE; lane++) {
                float value = word[lane] * factors[lane];
                word[lane] = fabsf(value) <= 2 ? value : 0;
            }
        }
    }
}

/* Sets word i of `out` to minus the products of `rows` with point i of `points`. */
static void multiply(const km_tile *rows, const km_tile *points, int count, int64_t n_words,
                     km_screen_result *scratch, km_tile *out) {
    for (int first = 0; first < count; first += KM_PANEL) {
        int n_points = (int)km_min(KM_PANEL, count - first);
        km_simd->screen->score(rows, KM_TILE, points, first, n_points, n_words, KM_SCORE_FLOAT32,
                               scratch);
        memcpy(out->words + first * KM_TILE, scratch->score, n_points * sizeof *scratch->score);
    }
}

/* Makes axis `a` orthonormal to the earlier ones, or zero if it lies in their span. A second pass
   that keeps most of the length leaves it orthogonal to within rounding (Kahan and Parlett). */
static void orthonormalize(double *axes, int a, int64_t stride, const double *zeros) {
    double *axis = axes + a * stride;
    for (int pass = 0; pass < 2; pass++) {
        km_simd->screen->remove_components(axes, a, stride, axis);
        double squared = km_squared_distance(axis, zeros, stride);
        double factor = squared > (pass ? 0.5 : 0x1p-100) ? 1 / sqrt(squared) : 0;
        for (int64_t j = 0; j < stride; j++) axis[j] *= factor;
    }
}

static double sum_of_squares(const float *values, int64_t count) {
    double sum = 0;
    for (int64_t i = 0; i < count; i++) sum += values[i] * values[i];
    return sum;
}

km_status km_fit_head(km_head *head, km_pool *pool, km_team *team, const km_rows *points,
                      const km_frame *frame, bool is_fit) {
    *head = (km_head){0};
    if (points->d < MIN_FEATURES) return KM_OK;
    KM_SCOPED km_pool scratch = {0};
    int d = (int)points->d, max_axes = km_max_head_axes(d, is_fit);
    int64_t stride = km_round_up(d, KM_TILE);
    km_tile *tiles = new_tiles(pool, km_ceil_div(max_axes, KM_TILE), d);
    km_tile *sample = new_tiles(&scratch, SAMPLE_TILES + 1, d), *held_out = sample + SAMPLE_TILES;
    km_tile *transposed = new_tiles(&scratch, stride / KM_TILE, SAMPLE);
    km_tile *weights = new_tiles(&scratch, 1, SAMPLE);
    km_screen_result *scores = km_pool_alloc(&scratch, 1, sizeof *scores);
    double *axes = km_pool_alloc_zeros(&scratch, (max_axes + 1) * stride, sizeof *axes);
    km_reader reader = km_reader_for(points, &scratch);
    KM_TRY(km_pool_status(pool));
    KM_TRY(km_pool_status(&scratch));
    take_sample(&reader, frame, sample);
    for (int i = 0; i < SAMPLE; i++)
        for (int j = 0; j < d; j++) *value_of(transposed, j, i) = *value_of(sample, i, j);

    head->axes = tiles;
    double total = sum_of_squares(held_out->words, d * KM_TILE), tail = total;
    for (int first = 0; first < max_axes; first += KM_TILE) {
        KM_TRY(km_poll(team));
        int end = (int)km_min(first + KM_TILE, max_axes);
        km_tile *tile = tiles + first / KM_TILE;
        for (int step = 0; step < STEPS; step++) {
            multiply(step ? tile : sample + first / KM_TILE, sample, SAMPLE, d, scores, weights);
            multiply(weights, transposed, d, SAMPLE, scores, tile);
            for (int a = first; a < end; a++) {
                for (int j = 0; j < d; j++) axes[a * stride + j] = *value_of(tiles, a, j);
                orthonormalize(axes, a, stride, axes + max_axes * stride);
                for (int j = 0; j < d; j++) *value_of(tiles, a, j) = (float)axes[a * stride + j];
            }
        }
        for (int a = first; a < end; a += 8) {
            km_simd->screen->score(held_out, KM_TILE, tiles, a, 8, d, KM_SCORE_FLOAT32, scores);
            tail -= sum_of_squares(scores->score[0], 8 * KM_TILE);
            if (tail > max_tail_share(a + 8, d) * total) continue;
            head->n_axes = a + 8;
            return KM_OK;
        }
    }
    return KM_OK;
}
