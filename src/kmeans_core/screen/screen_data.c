#include "screen/screen_data.h"

#include "rows/value_range.h"
#include "simd/screen.h"

/* The frame puts the widest coordinate near 2^36: squares cannot overflow, rows far outside still
   fit, and there is room below for much finer detail. */
enum { WIDEST_EXPONENT = 36 };

/* Beside a sentinel such as 1e30, ordinary rows would sink below this, and all the room goes to
 * them. */
enum { MIN_USUAL_EXPONENT = -20, WIDEST_NORM_EXPONENT = 58 };

static int64_t choose_lift(const km_rows *rows, const double *origin, double spread,
                           double *scratch) {
    int64_t lift = WIDEST_EXPONENT - km_exponent(spread), sunk = 0;
    for (int i = 0; i < 3 && !km_is_sparse(rows); i++) {
        km_copy_row(&(km_reader){.rows = rows}, (2 * i + 1) * rows->n / 6, scratch);
        double length = sqrt(km_squared_distance(scratch, origin, rows->d));
        sunk += length > 0 && length < INFINITY && km_exponent(length) + lift < MIN_USUAL_EXPONENT;
    }
    return sunk ? WIDEST_NORM_EXPONENT - km_exponent(spread * sqrt((double)rows->d)) : lift;
}

km_status km_screen_data_init(km_screen_data *screen_data, km_pool *pool, km_team *team,
                              const km_rows *rows, const km_rows *middle_of,
                              const km_rows *scale_of) {
    *screen_data = (km_screen_data){.rows = rows};
    double *origin, *scratch;
    float *origin_float32;
    KM_ALLOC(pool, origin, rows->d);
    KM_ALLOC(pool, scratch, rows->d);
    KM_ALLOC(pool, origin_float32, rows->d);
    KM_TRY(km_pool_status(pool));
    KM_TRY(km_robust_center(km_is_sparse(rows) ? rows : middle_of, origin));
    for (int64_t j = 0; j < rows->d; j++) {
        origin_float32[j] = fabs(origin[j]) < 0x1.fp127 ? (float)origin[j] : 0;
        if (!rows->is_float64) origin[j] = origin_float32[j];
    }
    KM_TRY(km_measure_range(team, scale_of, origin, &screen_data->range));
    int64_t lift = choose_lift(scale_of, origin, screen_data->range.spread, scratch),
            limit = rows->is_float64 ? 500 : 120;
    double scale = ldexp(1, (int)km_max(-limit, km_min(lift, limit)));
    screen_data->frame = (km_frame){origin, origin_float32, scale,
                                    (float)fmax(0x1p-59 * sqrt(rows->d + 2.0), scale * 0x1p-498)};
    return KM_OK;
}

static int64_t byte_words(const km_rows *rows) { return km_ceil_div(rows->d, 4); }

void km_screen_data_enable_int8(km_screen_data *screen_data, km_pool *pool, bool keep) {
    const km_rows *rows = screen_data->rows;
    screen_data->may_use_int8 =
        km_simd->has_int8 && !km_is_sparse(rows) && rows->d <= KM_MAX_INT8_FEATURES;
    if (!screen_data->may_use_int8 || !keep || screen_data->quantized_rows) return;
    KM_ALLOC_ZEROS(pool, screen_data->is_cached, km_ceil_div(rows->n, KM_TILE));
    KM_ALLOC(pool, screen_data->quantized_rows,
             rows->n * (byte_words(rows) + KM_CACHED_ROW_EXTRA_WORDS));
}

void km_loader_init(km_loader *loader, km_pool *pool, km_screen_data *screen_data) {
    const km_rows *rows = screen_data->rows;
    loader->screen_data = screen_data;
    loader->reader = km_reader_for(rows, pool);
    if (km_is_sparse(rows)) {
        int64_t most = km_min(KM_TILE * rows->longest, km_stored_values(rows));
        KM_ALLOC(pool, loader->entries.column, most);
        KM_ALLOC(pool, loader->entries.value, most + 8);
        return;
    }
    KM_ALLOC(pool, loader->floats.words, 4 * byte_words(rows) * KM_TILE);
    KM_ALLOC(pool, loader->bytes.words, (byte_words(rows) + 6) * KM_TILE);
}

static void load_sparse(km_loader *loader, int64_t first, const int32_t *ids, int n_listed) {
    enum { AHEAD = 6 };
    const km_frame *frame = &loader->screen_data->frame;
    km_entries *entries = &loader->entries;
    int64_t end = 0;
    for (int lane = 0; lane < KM_TILE; lane++) {
        km_sparse_row row = {0};
        if (lane + AHEAD < n_listed)
            km_prefetch_sparse_row(loader->screen_data->rows, first + ids[lane + AHEAD]);
        if (lane < n_listed) row = km_fetch_sparse(&loader->reader, first + ids[lane]);
        double norm = 0;
        entries->start[lane] = end;
        if (row.count) {
            memcpy(entries->column + end, row.column, row.count * sizeof *row.column);
            norm = km_simd->screen->pack_entries(row.value, row.count, frame->scale,
                                                 entries->value + end);
            end += row.count;
        }
        loader->floats.half_norm[lane] = (float)(0.5 * norm);
        loader->floats.error_bound[lane] =
            norm < 0x1p120 ? sqrtf((float)norm) * 0x1p-22f + frame->margin : NAN;
    }
    entries->start[KM_TILE] = end;
}

static void load_dense(km_loader *loader, int64_t first, const int32_t *ids, int64_t n_listed,
                       bool bytes) {
    const km_rows *rows = loader->screen_data->rows;
    int64_t d = rows->d;
    if (ids == km_consecutive && rows->has_direct_columns && first + KM_TILE <= rows->n) {
        km_columns columns = km_columns_from(rows, first);
        km_simd->screen->pack_columns(&columns, &loader->screen_data->frame, &loader->floats);
    } else {
        km_batch batch;
        km_fetch(&loader->reader, first, ids, n_listed, &batch);
        km_simd->screen->pack(&batch, d, &loader->screen_data->frame, &loader->floats);
    }
    if (bytes) km_simd->screen->quantize(&loader->floats, d, false, &loader->bytes);
}

km_tile *km_load(km_loader *loader, int64_t first, const int32_t *ids, int n_listed, bool bytes) {
    km_screen_data *screen_data = loader->screen_data;
    int count = (int)km_min(KM_TILE, n_listed);
    if (km_is_sparse(screen_data->rows)) {
        load_sparse(loader, first, ids, n_listed);
    } else if (!bytes || !screen_data->quantized_rows) {
        bool has_gaps = ids[n_listed - 1] - ids[0] >= n_listed;
        for (int r = count; has_gaps && r < km_min(2 * KM_TILE, n_listed); r++)
            km_prefetch_row(screen_data->rows, first + ids[r]);
        load_dense(loader, has_gaps ? first : first + ids[0], has_gaps ? ids : km_consecutive,
                   n_listed, bytes);
    } else {
        /* Rows are quantised when first needed, which spares a pass over the data. */
        int64_t n_words = byte_words(screen_data->rows),
                last_tile = (first + ids[count - 1]) / KM_TILE;
        for (int64_t tile = (first + ids[0]) / KM_TILE; tile <= last_tile; tile++) {
            if (screen_data->is_cached[tile]) continue;
            km_span span = km_block(tile, KM_TILE, screen_data->rows->n);
            load_dense(loader, span.first, km_consecutive,
                       km_max(span.count, first + ids[n_listed - 1] + 1 - span.first), true);
            km_simd->screen->cache_rows(&loader->bytes, n_words, span.count,
                                        screen_data->quantized_rows +
                                            span.first * (n_words + KM_CACHED_ROW_EXTRA_WORDS));
            screen_data->is_cached[tile] = true;
        }
        km_simd->screen->load_cached_rows(screen_data->quantized_rows +
                                              first * (n_words + KM_CACHED_ROW_EXTRA_WORDS),
                                          ids, n_listed, n_words, &loader->bytes);
    }
    return bytes ? &loader->bytes : &loader->floats;
}
