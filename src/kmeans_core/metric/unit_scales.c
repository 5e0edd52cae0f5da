#include "metric/unit_scales.h"

#include "exact/distance.h"

#include <stdatomic.h>

enum { BLOCK_ROWS = 256 };

typedef struct {
    const km_rows *rows;
    double *scales;
    km_centers origin;
    km_reader *readers;
    double *points; /* [threads][d] */
    atomic_bool not_finite;
} job;

/* Divides by the largest magnitude first, for a row whose squares overflow or underflow. */
static double robust_inverse_norm(job *self, int thread, int64_t row) {
    km_reader *reader = &self->readers[thread];
    km_sparse_row x = {.count = self->rows->d, .value = self->points + thread * self->rows->d};
    if (km_is_sparse(self->rows)) {
        x = km_fetch_sparse(reader, row);
    } else {
        km_copy_row(reader, row, (double *)x.value);
    }
    double max_abs = 0, sum = 0;
    for (int64_t e = 0; e < x.count; e++) {
        if (!isfinite(x.value[e])) atomic_store(&self->not_finite, true);
        max_abs = fmax(max_abs, fabs(x.value[e]));
    }
    if (max_abs < 0x1p-1022) return 0;
    for (int64_t e = 0; e < x.count; e++) sum += (x.value[e] / max_abs) * (x.value[e] / max_abs);
    return 1 / max_abs / sqrt(sum);
}

static void scale_block(void *context, km_span block, int thread) {
    static const int32_t ZERO_LABELS[BLOCK_ROWS];
    job *self = context;
    double *scales = self->scales + block.first;
    km_distances(&self->readers[thread], &self->origin, block.first, NULL, ZERO_LABELS, block.count,
                 scales);
    for (int i = 0; i < block.count; i++) {
        bool is_safe = scales[i] > 0x1p-900 && scales[i] < INFINITY;
        scales[i] =
            is_safe ? 1 / sqrt(scales[i]) : robust_inverse_norm(self, thread, block.first + i);
    }
}

km_status km_unit_scales(km_team *team, const km_rows *rows, double *scales) {
    KM_SCOPED km_pool pool = {0};
    job self = {
        .rows = rows, .scales = scales, .readers = km_readers_for(rows, team->threads, &pool)};
    km_centers_init(&self.origin, &pool, 1, rows);
    KM_ALLOC(&pool, self.points, team->threads * rows->d);
    KM_TRY(km_pool_status(&pool));
    KM_TRY(km_for_blocks(team, rows->n, BLOCK_ROWS, rows->n * km_distance_cycles(rows), scale_block,
                         &self));
    return atomic_load(&self.not_finite) ? KM_NOT_FINITE : KM_OK;
}
