#include "screen/residuals.h"

#include "exact/distance.h"

km_residuals *km_residuals_for(const km_screen *screen, km_pool *pool) {
    km_residuals *self;
    if (!screen->tiles[KM_SCORE_INT8] || screen->centers->k > KM_TILE) return NULL;
    if (!KM_ALLOC_ZEROS(pool, self, 1)) return NULL;
    int64_t n_words = km_tile_words(screen->centers->d, true);
    KM_ALLOC_ZEROS(pool, self->float32.words, 4 * n_words * KM_TILE);
    KM_ALLOC(pool, self->int8.words, n_words * KM_TILE);
    return self;
}

void km_residuals_refresh(km_residuals *self, const km_screen *screen) {
    const km_tile *float32 = screen->tiles[KM_SCORE_FLOAT32], *int8 = screen->tiles[KM_SCORE_INT8];
    int64_t k = screen->centers->k, d = screen->centers->d;
    for (int64_t j = 0; j < d; j++) {
        for (int lane = 0; lane < k; lane++) {
            uint32_t word;
            memcpy(&word, int8->words + j / 4 * KM_TILE + lane, sizeof word);
            float rounded = (int8_t)(word >> j % 4 * 8) * int8->step[lane]; /* this is exact */
            self->float32.words[j * KM_TILE + lane] = float32->words[j * KM_TILE + lane] - rounded;
        }
    }
    for (int lane = 0; lane < k; lane++) /* for the rounding of that subtraction */
        self->float32.error_bound[lane] = int8->error_bound[lane] * 0x1p-20f;
    km_simd->screen->quantize(&self->float32, d, KM_CENTER_TILE, &self->int8);
    memset(self->int8.half_squared_norm, 0, sizeof self->int8.half_squared_norm);

    float error = 0, round_up = 1 + screen->error_model[KM_SCORE_FLOAT32].rounding;
    for (int lane = 0; lane < k; lane++)
        error = fmaxf(error, self->int8.error_bound[lane] / int8->step[lane]);
    /* The second level is no longer than the first one's error plus its own. */
    km_dot_error_model first = screen->dot_error;
    self->dot_error =
        (km_dot_error_model){.length = (first.length + first.error_bound + error) * round_up,
                             .error_bound = error * round_up,
                             .margin = first.margin};
}

/* Residuals spare about two exact distances in three, on uniform and on normal rows. */
static const double SPARED_PER_REMAINING = 2;

bool km_residuals_pay(const km_screen *screen, bool were_used, int64_t scores, int64_t distances) {
    const km_screen_data *data = screen->screen_data;
    double spared = distances * SPARED_PER_REMAINING / (were_used ? 1 : 1 + SPARED_PER_REMAINING);
    double distance_cycles = km_distance_cycles(data->rows) + km_gather_cycles(data, false) / 2;
    return spared * distance_cycles > 1.5 * scores * km_score_cycles(data, true);
}
