#include "exact/brute_force.h"

#include "simd/kernels.h"
#include "exact/distance.h"

/* The distances take at most 32 MB, and the centres of a task stay in the first-level cache. */
enum { MAX_DISTANCES = 1 << 22, DENSE_BYTES_PER_TASK = 24 << 10 };

/* Preparing a screen takes roughly this many cycles, and this many more for each centre value. */
static const double SETUP_CYCLES = 8000, CYCLES_PER_VALUE = 3;

typedef struct {
    const km_rows *rows, *points;
    double *squared;
    double *widened;     /* dense rows, or else the centres, as doubles */
    km_reader *readers;  /* by thread: of whichever are not widened */
    km_centers *centers; /* by thread, for sparse rows: one centre at a time */
} job;

bool km_brute_force_is_faster(const km_rows *rows, const km_rows *points) {
    double n_distances = (double)rows->n * points->n;
    double preparing = SETUP_CYCLES + CYCLES_PER_VALUE * points->n * points->d;
    bool is_wide = !km_is_sparse(rows) && km_is_too_wide_to_screen(rows->n, rows->d, points->n);
    return rows->n == 1 || (n_distances <= MAX_DISTANCES &&
                            (is_wide || n_distances * km_distance_cycles(rows) < preparing));
}

static void measure_dense(void *context, km_span span, int thread) {
    job *self = context;
    km_batch batch;
    km_fetch(&self->readers[thread], span.first, km_consecutive, span.count, &batch);
    for (int64_t row = 0; row < self->rows->n; row++) {
        const double *repeated_row[KM_TILE];
        for (int i = 0; i < span.count; i++)
            repeated_row[i] = self->widened + row * km_round_up(self->rows->d, 8);
        km_simd->pair_distances(&batch, repeated_row, self->rows->d,
                                self->squared + row * self->points->n + span.first);
    }
}

/* Wide rows that outnumber the centres are read in place, and the centres are widened instead. */
static void measure_wide(void *context, int64_t row, int thread) {
    job *self = context;
    km_batch batch;
    km_fetch(&self->readers[thread], row, km_consecutive, 1, &batch);
    for (int64_t j = 0; j < self->points->n; j++) {
        const double *center = self->widened + j * km_round_up(self->rows->d, 8);
        km_simd->pair_distances(&batch, &center, self->rows->d,
                                self->squared + row * self->points->n + j);
    }
}

static void measure_sparse(void *context, int64_t j, int thread) {
    job *self = context;
    km_centers *center = &self->centers[thread];
    km_copy_row(&(km_reader){.rows = self->points}, j, center->values);
    km_update_center_norm(center, 0);
    for (int64_t row = 0; row < self->rows->n; row++)
        self->squared[row * self->points->n + j] =
            km_sparse_distance(km_fetch_sparse(&self->readers[thread], row), center, 0);
}

km_status km_brute_force_distances(km_team *team, km_pool *pool, const km_rows *rows,
                                   const km_rows *points, double **squared) {
    bool is_sparse = km_is_sparse(rows);
    int64_t n = rows->n, k = points->n, d = rows->d;
    double cycles = k * (n * km_distance_cycles(rows) + is_sparse * d);
    km_team *workers = cycles < 4 * SETUP_CYCLES ? &(km_team){.threads = 1} : team;
    job self = {.rows = rows, .points = points};
    *squared = KM_ALLOC(pool, self.squared, n * k);
    bool is_wide = !is_sparse && d >= KM_WIDE_FEATURES && n > k;
    self.readers = km_readers_for(is_sparse || is_wide ? rows : points, workers->threads, pool);
    if (is_sparse) {
        KM_ALLOC(pool, self.centers, workers->threads);
        for (int t = 0; self.centers && t < workers->threads; t++)
            km_centers_init(&self.centers[t], pool, 1, rows);
    } else {
        const km_rows *source = is_wide ? points : rows;
        KM_ALLOC(pool, self.widened, source->n * km_round_up(d, 8));
        for (int64_t row = 0; self.widened && row < source->n; row++) {
            km_copy_row(&(km_reader){.rows = source}, row, self.widened + row * km_round_up(d, 8));
        }
    }
    KM_TRY(km_pool_status(pool));
    int per_task = (int)km_max(4, km_min(KM_TILE, DENSE_BYTES_PER_TASK / (4 * d)));
    KM_TRY(is_sparse ? km_parallel_for(workers, k, cycles, measure_sparse, &self)
           : is_wide ? km_parallel_for(workers, n, cycles, measure_wide, &self)
                     : km_for_blocks(workers, k, per_task, cycles, measure_dense, &self));
    bool finite = true;
    for (int64_t i = 0; i < n * k; i++) finite &= self.squared[i] < INFINITY;
    return finite ? KM_OK : KM_NOT_FINITE;
}
