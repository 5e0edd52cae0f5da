#include "rows/value_range.h"

#include "simd/kernels.h"

enum { MAX_LEVELS = 4, MAX_AVERAGED = 1024, MIN_AVERAGED = 64, RUN = 256 };

/* The remedian (Rousseeuw and Bassett, 1990): medians of three, over evenly spaced rows. */
static void remedian(km_reader *reader, int64_t first, int64_t count, int levels, double *out,
                     double *scratch) {
    int64_t d = reader->rows->d, third = count / 3;
    if (levels == 0) {
        km_copy_row(reader, first + count / 2, out);
        return;
    }
    double *b = scratch, *c = scratch + d;
    remedian(reader, first, third, levels - 1, out, scratch + 2 * d);
    remedian(reader, first + third, third, levels - 1, b, scratch + 2 * d);
    remedian(reader, first + 2 * third, third, levels - 1, c, scratch + 2 * d);
    for (int64_t j = 0; j < d; j++) {
        double low = b[j] < c[j] ? b[j] : c[j], high = b[j] > c[j] ? b[j] : c[j];
        double capped = out[j] < high ? out[j] : high;
        out[j] = capped > low ? capped : low;
    }
}

static double squared_distance_to(km_reader *reader, int64_t row, const double *point,
                                  double *values) {
    km_copy_row(reader, row, values);
    return km_squared_distance(values, point, reader->rows->d);
}

/* Moves a median to the mean of the sampled rows that are not outliers. The 8-bit screen's error
   grows with the centres' distance from here, and on diffuse data they crowd around the mean. */
static void move_to_mean(km_reader *reader, int64_t sample, double *center, double *scratch) {
    int64_t d = reader->rows->d, step = reader->rows->n / sample, count = 1;
    double *values = scratch, *sum = scratch + d, typical = INFINITY;
    for (int group = 0; group < 3; group++) {
        double largest = 0;
        for (int64_t i = 0, gap = sample / 9 * step; i < 3; i++)
            largest =
                fmax(largest, squared_distance_to(reader, (3 * i + group) * gap, center, values));
        typical = fmin(typical, largest);
    }
    memset(sum, 0, d * sizeof *sum);
    for (int64_t i = 0; i < sample; i++) {
        if (!(squared_distance_to(reader, i * step, center, values) < 16 * typical)) continue;
        for (int64_t j = 0; j < d; j++) sum[j] += values[j] - center[j];
        count++;
    }
    for (int64_t j = 0; j < d; j++) center[j] += sum[j] / (double)count;
}

km_status km_robust_center(const km_rows *rows, int min_rows_to_average, double *center) {
    if (km_is_sparse(rows)) {
        memset(center, 0, rows->d * sizeof *center);
        return KM_OK;
    }
    int levels = rows->n >= 3;
    for (int64_t sample = 9; levels < MAX_LEVELS && 4 * sample <= rows->n; sample *= 3) levels++;
    km_pool pool = {0};
    km_reader reader = {.rows = rows};
    double *scratch;
    if (KM_ALLOC(&pool, scratch, 2 * levels * rows->d)) {
        remedian(&reader, 0, rows->n, levels, center, scratch);
        int64_t sample = km_min(MAX_AVERAGED, km_max(MIN_AVERAGED, rows->n / 96));
        if (rows->n >= km_max(9, min_rows_to_average) && rows->d >= 16)
            move_to_mean(&reader, km_min(sample, rows->n), center, scratch);
    }
    km_pool_free(&pool);
    return scratch ? KM_OK : KM_NO_MEMORY;
}

typedef struct {
    const km_rows *rows;
    const double *origin;
    int block_rows;
    km_reader *readers;
    km_value_range *by_thread;
} job;

static const km_value_range EMPTY_RANGE = {.lowest_bit = INFINITY};

static void merge_range(km_value_range *whole, km_value_range part) {
    if (isnan(part.max_abs) || part.max_abs > whole->max_abs) whole->max_abs = part.max_abs;
    if (part.spread > whole->spread) whole->spread = part.spread;
    if (part.lowest_bit < whole->lowest_bit) whole->lowest_bit = part.lowest_bit;
}

static void measure_block(void *context, int64_t task, int thread) {
    job *self = context;
    km_span block = km_block(task, self->block_rows, self->rows->n);
    km_value_range range = EMPTY_RANGE;
    km_reader *reader = &self->readers[thread];
    km_batch batch = {.count = 1, .is_float64 = true};
    for (int at = 0; at < block.count; at += batch.count) {
        int64_t length = self->rows->d;
        if (km_is_sparse(self->rows)) {
            km_sparse_row row = km_fetch_sparse(reader, block.first + at);
            batch.row[0] = row.value;
            length = row.count;
        } else {
            km_fetch(reader, block.first + at, km_consecutive, block.count - at, &batch);
        }
        merge_range(&range, km_simd->value_range(&batch, length, self->origin));
    }
    merge_range(&self->by_thread[thread], range);
}

static km_status measure_rows(km_team *team, km_rows rows, const double *origin,
                              km_value_range *range) {
    if (rows.n == 0) return KM_OK;
    km_pool pool = {0};
    double cycles = 4 + 0.5 * km_values_per_row(&rows), *zeros;
    job self = {.rows = &rows, .origin = origin};
    bool is_wide = km_values_per_row(&rows) >= KM_WIDE_FEATURES;
    self.block_rows = is_wide ? 1 : km_block_rows(team, rows.n, cycles, 4096);
    if (!origin)
        self.origin =
            KM_ALLOC_ZEROS(&pool, zeros, km_is_sparse(&rows) ? rows.max_row_entries : rows.d);
    self.readers = km_readers_for(&rows, team->threads, &pool);
    KM_ALLOC(&pool, self.by_thread, team->threads);
    km_status status = km_pool_status(&pool);
    if (status == KM_OK) {
        for (int t = 0; t < team->threads; t++) self.by_thread[t] = EMPTY_RANGE;
        status = km_parallel_for(team, km_ceil_div(rows.n, self.block_rows), cycles * rows.n,
                                 measure_block, &self);
        for (int t = 0; t < team->threads; t++) merge_range(range, self.by_thread[t]);
    }
    km_pool_free(&pool);
    return status;
}

km_status km_measure_range(km_team *team, const km_rows *rows, const double *origin,
                           km_value_range *range) {
    *range = EMPTY_RANGE;
    km_rows rest = *rows;
    int64_t rows_per_run = RUN / rest.d;
    bool is_contiguous = !km_is_sparse(rows) && !km_is_indexed_or_scaled(rows) &&
                         rest.row_stride == rest.d * rest.column_stride;
    if (rows_per_run >= 8 && rest.n >= 4 * RUN && is_contiguous) {
        /* Short rows that lie end to end fill the vectors better as one long row. */
        double repeated[RUN + 8] = {0};
        for (int64_t j = 0; origin && j < rows_per_run * rest.d; j++)
            repeated[j] = origin[j % rest.d];
        km_rows runs =
            km_dense_rows(rest.values, rest.dtype, rest.n / rows_per_run, rows_per_run * rest.d,
                          rows_per_run * rest.row_stride, rest.column_stride);
        KM_TRY(measure_rows(team, runs, repeated, range));
        rest = km_dense_rows(rest.values + runs.n * runs.row_stride, rest.dtype,
                             rest.n % rows_per_run, rest.d, rest.row_stride, rest.column_stride);
    }
    KM_TRY(measure_rows(team, rest, km_is_sparse(rows) ? NULL : origin, range));
    return isnan(range->max_abs) ? KM_NOT_FINITE : KM_OK;
}
