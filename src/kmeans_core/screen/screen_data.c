#include "screen/screen_data.h"

static int64_t cached_row_words(int64_t d) { return km_tile_words(d, true) + KM_CACHE_EXTRA_WORDS; }

double km_int8_cache_bytes(int64_t n, int64_t d) { return 4.0 * n * cached_row_words(d); }

void km_screen_data_enable_int8(km_screen_data *screen_data, km_pool *pool, bool with_cache) {
    const km_rows *rows = screen_data->rows;
    screen_data->may_use_int8 =
        km_simd->has_int8 && !km_is_sparse(rows) && rows->d <= KM_MAX_INT8_FEATURES;
    if (!screen_data->may_use_int8 || !with_cache || screen_data->quantized_rows) return;
    KM_ALLOC_ZEROS(pool, screen_data->is_cached, km_ceil_div(rows->n, KM_TILE));
    KM_ALLOC(pool, screen_data->quantized_rows, rows->n * cached_row_words(rows->d));
}

static int64_t cached_head_words(int n_axes) {
    return km_head_words(n_axes) + KM_CACHE_EXTRA_WORDS;
}

double km_head_cache_bytes(int64_t n, int64_t d) {
    return 4.0 * n * cached_head_words(km_max_head_axes(d, true));
}

km_status km_screen_data_enable_head(km_screen_data *screen_data, km_pool *pool, km_team *team) {
    const km_rows *rows = screen_data->rows;
    if (!screen_data->quantized_rows || screen_data->head.axes) return KM_OK;
    km_head head;
    KM_TRY(km_fit_head(&head, pool, team, rows, &screen_data->frame, true));
    if (head.n_axes) {
        KM_ALLOC_ZEROS(pool, screen_data->is_head_cached, km_ceil_div(rows->n, KM_TILE));
        KM_ALLOC(pool, screen_data->cached_heads, rows->n * cached_head_words(head.n_axes));
        KM_TRY(km_pool_status(pool));
    }
    screen_data->head = head;
    return KM_OK;
}

void km_tile_loader_init(km_tile_loader *loader, km_pool *pool, km_screen_data *screen_data) {
    const km_rows *rows = screen_data->rows;
    loader->screen_data = screen_data;
    loader->reader = km_reader_for(rows, pool);
    if (km_is_sparse(rows)) {
        int64_t capacity = km_min(KM_TILE * rows->max_row_entries, km_stored_values(rows));
        KM_ALLOC(pool, loader->entries.column, capacity);
        KM_ALLOC(pool, loader->entries.value, capacity + 8);
        return;
    }
    KM_ALLOC(pool, loader->float32.words, km_round_up(rows->d, 4) * KM_TILE);
    KM_ALLOC(pool, loader->int8.words, (cached_row_words(rows->d) + 3) * KM_TILE);
    if (!screen_data->head.n_axes) return;
    KM_ALLOC(pool, loader->heads.words,
             (cached_head_words(screen_data->head.n_axes) + 3) * KM_TILE);
    KM_ALLOC(pool, loader->tile_rows, cached_row_words(rows->d) * KM_TILE);
}

static void load_sparse(km_tile_loader *loader, int64_t first, const int32_t *ids, int n_listed) {
    enum { PREFETCH_ROWS = 6 };
    const km_frame *frame = &loader->screen_data->frame;
    km_sparse_tile *entries = &loader->entries;
    int64_t end = 0;
    for (int lane = 0; lane < KM_TILE; lane++) {
        km_sparse_row row = {0};
        if (lane + PREFETCH_ROWS < n_listed)
            km_prefetch_sparse_row(loader->screen_data->rows, first + ids[lane + PREFETCH_ROWS]);
        if (lane < n_listed) row = km_fetch_sparse(&loader->reader, first + ids[lane]);
        double norm = 0;
        entries->start[lane] = end;
        if (row.count) {
            memcpy(entries->column + end, row.column, row.count * sizeof *row.column);
            norm = km_simd->screen->pack_entries(row.value, row.count, frame->scale,
                                                 entries->value + end);
            end += row.count;
        }
        loader->float32.half_squared_norm[lane] = (float)(0.5 * norm);
        loader->float32.error_bound[lane] =
            norm < 0x1p120 ? sqrtf((float)norm) * 0x1p-22f + frame->margin : NAN;
    }
    entries->start[KM_TILE] = end;
}

static void load_dense(km_tile_loader *loader, int64_t first, const int32_t *ids, int64_t n_listed,
                       bool use_int8) {
    const km_rows *rows = loader->screen_data->rows;
    int64_t d = rows->d;
    if (ids == km_consecutive && rows->has_in_place_columns && first + KM_TILE <= rows->n) {
        km_columns columns = km_columns_from(rows, first);
        km_simd->screen->pack_columns(&columns, &loader->screen_data->frame, &loader->float32);
    } else {
        km_batch batch;
        km_fetch(&loader->reader, first, ids, n_listed, &batch);
        km_simd->screen->pack(&batch, d, &loader->screen_data->frame, &loader->float32);
    }
    if (use_int8) km_simd->screen->quantize(&loader->float32, d, KM_ROW_TILE, &loader->int8);
}

/* Rows are quantised when they are first needed, which spares a pass over the data. */
static void fill_cache(km_tile_loader *loader, int64_t first, const int32_t *ids, int n_listed,
                       bool with_heads) {
    km_screen_data *data = loader->screen_data;
    int64_t n_words = km_tile_words(data->rows->d, true), stride = cached_row_words(data->rows->d);
    int64_t last_tile = (first + ids[km_min(KM_TILE, n_listed) - 1]) / KM_TILE;
    for (int64_t tile = (first + ids[0]) / KM_TILE; tile <= last_tile; tile++) {
        if ((with_heads ? data->is_head_cached : data->is_cached)[tile]) continue;
        km_span span = km_block(tile, KM_TILE, data->rows->n);
        int64_t n_upcoming = km_max(span.count, first + ids[n_listed - 1] + 1 - span.first);
        load_dense(loader, span.first, km_consecutive, n_upcoming, !data->is_cached[tile]);
        if (!data->is_cached[tile])
            km_simd->screen->cache_rows(&loader->int8, n_words, span.count,
                                        data->quantized_rows + span.first * stride);
        data->is_cached[tile] = true;
        if (!with_heads) continue;
        int n_axes = data->head.n_axes;
        km_simd->screen->quantize_heads(&loader->float32, data->rows->d, &data->head, KM_ROW_TILE,
                                        &loader->heads);
        km_simd->screen->cache_rows(&loader->heads, km_head_words(n_axes), span.count,
                                    data->cached_heads + span.first * cached_head_words(n_axes));
        data->is_head_cached[tile] = true;
    }
}

static void load_cached(km_tile_loader *loader, int64_t first, const int32_t *ids, int n_listed) {
    km_screen_data *data = loader->screen_data;
    int64_t n_words = km_tile_words(data->rows->d, true), stride = cached_row_words(data->rows->d);
    fill_cache(loader, first, ids, n_listed, false);
    km_simd->screen->load_cached_rows(data->quantized_rows + first * stride, ids, n_listed, n_words,
                                      &loader->int8);
}

km_tile *km_load_tile(km_tile_loader *loader, int64_t first, const int32_t *ids, int n_listed,
                      bool use_int8) {
    const km_rows *rows = loader->screen_data->rows;
    if (km_is_sparse(rows)) {
        load_sparse(loader, first, ids, n_listed);
    } else if (use_int8 && loader->screen_data->quantized_rows) {
        load_cached(loader, first, ids, n_listed);
    } else if (ids[n_listed - 1] - ids[0] < n_listed) {
        load_dense(loader, first + ids[0], km_consecutive, n_listed, use_int8);
    } else {
        for (int r = KM_TILE; r < km_min(2 * KM_TILE, n_listed); r++)
            km_prefetch_row(rows, first + ids[r]);
        load_dense(loader, first, ids, n_listed, use_int8);
    }
    return use_int8 ? &loader->int8 : &loader->float32;
}

const uint32_t *km_load_heads(km_tile_loader *loader, int64_t first, const int32_t *ids,
                              int n_listed) {
    km_screen_data *data = loader->screen_data;
    int64_t d = data->rows->d;
    if (!data->cached_heads) {
        km_load_tile(loader, first, ids, n_listed, true);
        km_simd->screen->quantize_heads(&loader->float32, d, &data->head, KM_ROW_TILE,
                                        &loader->heads);
        km_simd->screen->cache_rows(&loader->int8, km_tile_words(d, true), KM_TILE,
                                    loader->tile_rows);
        return loader->tile_rows;
    }
    int n_axes = data->head.n_axes;
    fill_cache(loader, first, ids, n_listed, true);
    km_simd->screen->load_cached_rows(data->cached_heads + first * cached_head_words(n_axes), ids,
                                      n_listed, km_head_words(n_axes), &loader->heads);
    return data->quantized_rows + first * cached_row_words(d);
}
