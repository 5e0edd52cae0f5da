#include "small/encoder.h"

#include <stdatomic.h>

#include "base/loops.h"
#include "rows/reader.h"

static void prepare(km_subspace *self, double *origin, float *table) {
    int64_t k = self->k, d = self->d;
    double radius = 0;
    for (int64_t c = 0; c < k; c++) {
        for (int64_t j = 0; j < d; j++) origin[j] += self->centers[c * d + j] / k;
    }
    for (int64_t c = 0; c < k; c++)
        radius = fmax(radius, sqrt(km_squared_distance(self->centers + c * d, origin, d)));
    self->scale = ldexp(1, (int)km_min(-km_exponent(radius + 0x1p-500), 500));
    for (int64_t c = 0; c < km_round_up(k, KM_CODE_BLOCK); c++) {
        float *column = table + (c - c % KM_CODE_BLOCK) * (1 + d) + c % KM_CODE_BLOCK;
        double norm = c < k ? 0 : INFINITY;
        for (int64_t j = 0; c < k && j < d; j++) {
            double value = (self->centers[c * d + j] - origin[j]) * self->scale;
            column[(1 + j) * KM_CODE_BLOCK] = (float)value;
            norm += value * value;
        }
        column[0] = (float)(norm / 2);
    }
    self->origin = origin;
    self->table = table;
}

km_status km_encoder_init(km_encoder *self, const double *codebooks, int n_subspaces, int k,
                          int d) {
    int64_t size = (int64_t)k * d, table_size = km_round_up(k, KM_CODE_BLOCK) * (1 + d);
    self->n_subspaces = n_subspaces;
    KM_ALLOC(&self->pool, self->subspaces, n_subspaces);
    double *centers = km_pool_alloc(&self->pool, n_subspaces * size, sizeof *centers);
    double *origins = km_pool_alloc_zeros(&self->pool, (int64_t)n_subspaces * d, sizeof *origins);
    float *tables = km_pool_alloc_zeros(&self->pool, n_subspaces * table_size, sizeof *tables);
    KM_TRY(km_pool_status(&self->pool));
    memcpy(centers, codebooks, n_subspaces * size * sizeof *centers);
    for (int64_t s = 0; s < n_subspaces; s++) {
        self->subspaces[s] = (km_subspace){.k = k, .d = d, .centers = centers + s * size};
        prepare(&self->subspaces[s], origins + s * d, tables + s * table_size);
    }
    return KM_OK;
}

typedef struct {
    const km_encoder *encoder;
    km_reader *readers;
    float *scratch;
    int64_t scratch_size;
    void *codes;
    atomic_bool is_not_finite;
} job;

static void encode_tile(void *context, km_span span, int thread) {
    job *self = context;
    int64_t n_subspaces = self->encoder->n_subspaces;
    km_batch batch;
    km_fetch(&self->readers[thread], span.first, km_consecutive, span.count, &batch);
    for (int64_t s = 0; s < n_subspaces; s++) {
        const km_subspace *subspace = &self->encoder->subspaces[s];
        int32_t codes[KM_TILE];
        if (!km_simd->small->nearest_codes(subspace, &batch, s * subspace->d,
                                           self->scratch + thread * self->scratch_size, codes))
            atomic_store(&self->is_not_finite, true);
        for (int i = 0; i < span.count; i++) {
            int64_t at = (span.first + i) * n_subspaces + s;
            if (subspace->k > 256) {
                ((uint16_t *)self->codes)[at] = (uint16_t)codes[i];
            } else {
                ((uint8_t *)self->codes)[at] = (uint8_t)codes[i];
            }
        }
    }
}

km_status km_encode(const km_encoder *self, km_team *team, const km_rows *rows, void *codes) {
    KM_SCOPED km_pool pool = {0};
    int64_t n_scores = km_round_up(self->subspaces->k, KM_CODE_BLOCK);
    int threads = rows->n > KM_TILE ? team->threads : 1;
    job work = {.encoder = self,
                .scratch_size = 2 * n_scores + KM_TILE * (self->subspaces->d + (int64_t)16),
                .codes = codes};
    work.readers = km_readers_for(rows, threads, &pool);
    KM_ALLOC(&pool, work.scratch, threads * work.scratch_size);
    KM_TRY(km_pool_status(&pool));
    double cycles = (double)rows->n * rows->d * n_scores / 16;
    KM_TRY(km_for_blocks(team, rows->n, KM_TILE, cycles, encode_tile, &work));
    return atomic_load(&work.is_not_finite) ? KM_NOT_FINITE : KM_OK;
}
