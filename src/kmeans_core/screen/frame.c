#include "screen/frame.h"

/* The scale puts the largest coordinate near 2^36. Squares then cannot overflow a float, rows far
   outside the range still fit, and much finer detail does not underflow. */
enum { MAX_COORDINATE_EXPONENT = 36 };

/* Beside an outlier such as 1e30, typical rows would fall below 2^-20. The scale then puts the
   largest possible norm at 2^58, just short of overflow. */
enum { MIN_TYPICAL_EXPONENT = -20, MAX_NORM_EXPONENT = 58 };

static int64_t scale_exponent(const km_rows *points, const double *origin, double spread,
                              double *scratch) {
    int64_t exponent = MAX_COORDINATE_EXPONENT - km_exponent(spread);
    for (int i = 0; i < 3 && !km_is_sparse(points); i++) {
        km_copy_row(&(km_reader){.rows = points}, (2 * i + 1) * points->n / 6, scratch);
        double norm = sqrt(km_squared_distance(scratch, origin, points->d));
        if (norm > 0 && norm < INFINITY && km_exponent(norm) + exponent < MIN_TYPICAL_EXPONENT)
            return MAX_NORM_EXPONENT - km_exponent(spread * sqrt((double)points->d));
    }
    return exponent;
}

km_status km_fit_frame(km_frame *frame, km_pool *pool, km_team *team, const km_rows *points,
                       const km_rows *rows, int min_rows_to_average, km_value_range *range) {
    double *origin = km_pool_alloc(pool, rows->d, sizeof *origin);
    KM_SCOPED km_pool temporary = {0};
    double *scratch = km_pool_alloc(&temporary, rows->d, sizeof *scratch);
    float *origin_float32 = km_pool_alloc(pool, rows->d, sizeof *origin_float32);
    KM_TRY(km_pool_status(pool));
    KM_TRY(km_pool_status(&temporary));
    /* Sparse rows keep the origin at zero, since a shift would make them dense. */
    KM_TRY(km_robust_center(km_is_sparse(rows) ? rows : points, min_rows_to_average, origin));
    for (int64_t j = 0; j < rows->d; j++) {
        origin_float32[j] = fabs(origin[j]) < 0x1.fp127 ? (float)origin[j] : 0;
        if (!rows->is_float64) origin[j] = origin_float32[j];
    }
    KM_TRY(km_measure_range(team, points, origin, range));
    int64_t exponent = scale_exponent(points, origin, range->spread, scratch);
    int64_t limit = rows->is_float64 ? 500 : 120;
    *frame = (km_frame){
        .origin = origin, .origin_float32 = origin_float32, .is_sparse = km_is_sparse(rows)};
    frame->scale = ldexp(1, (int)km_max(-limit, km_min(exponent, limit)));
    frame->margin = (float)fmax(0x1p-59 * sqrt(rows->d + 2.0), frame->scale * 0x1p-498);
    return KM_OK;
}
