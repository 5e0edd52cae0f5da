#include "screen/space.h"

#include "rows/survey.h"

/* The frame puts the widest coordinate near 2^36: squares cannot overflow, rows far outside still
   fit, and there is room below for much finer detail. */
enum { WIDEST_EXPONENT = 36 };

/* Beside a sentinel such as 1e30, ordinary rows would sink below this, and all the room goes to
 * them. */
enum { LEAST_USUAL_EXPONENT = -20, WIDEST_NORM_EXPONENT = 58 };

static int64_t choose_lift(const km_rows *rows, const double *origin, double spread,
                           double *scratch) {
    int64_t lift = WIDEST_EXPONENT - km_exponent(spread), sunk = 0;
    for (int i = 0; i < 3 && !km_is_sparse(rows); i++) {
        km_copy_row(&(km_reader){.rows = rows}, (2 * i + 1) * rows->n / 6, scratch);
        double length = sqrt(km_squared_gap(scratch, origin, rows->d));
        sunk +=
            length > 0 && length < INFINITY && km_exponent(length) + lift < LEAST_USUAL_EXPONENT;
    }
    return sunk ? WIDEST_NORM_EXPONENT - km_exponent(spread * sqrt((double)rows->d)) : lift;
}

km_status km_space_init(km_space *space, km_pool *pool, km_team *team, const km_rows *rows,
                        const km_rows *middle_of, const km_rows *scale_of) {
    *space = (km_space){.rows = rows};
    double *origin, *scratch;
    float *narrow_origin;
    KM_TAKE(pool, origin, rows->d);
    KM_TAKE(pool, scratch, rows->d);
    KM_TAKE(pool, narrow_origin, rows->d);
    KM_TRY(km_pool_status(pool));
    KM_TRY(km_middle(km_is_sparse(rows) ? rows : middle_of, origin));
    for (int64_t j = 0; j < rows->d; j++) {
        narrow_origin[j] = fabs(origin[j]) < 0x1.fp127 ? (float)origin[j] : 0;
        if (!rows->wide) origin[j] = narrow_origin[j];
    }
    KM_TRY(km_survey(team, scale_of, origin, &space->extent));
    int64_t lift = choose_lift(scale_of, origin, space->extent.spread, scratch),
            limit = rows->wide ? 500 : 120;
    double scale = ldexp(1, (int)km_max(-limit, km_min(lift, limit)));
    space->frame = (km_frame){origin, narrow_origin, scale,
                              (float)fmax(0x1p-59 * sqrt(rows->d + 2.0), scale * 0x1p-498)};
    return KM_OK;
}

static int64_t byte_words(const km_rows *rows) { return km_ceil_div(rows->d, 4); }

void km_space_allow_bytes(km_space *space, km_pool *pool, bool keep) {
    const km_rows *rows = space->rows;
    space->may_use_bytes =
        km_simd->has_bytes && !km_is_sparse(rows) && rows->d <= KM_MOST_BYTE_FEATURES;
    if (!space->may_use_bytes || !keep || space->stowed) return;
    KM_TAKE_ZEROS(pool, space->is_stowed, km_ceil_div(rows->n, KM_TILE));
    KM_TAKE(pool, space->stowed, rows->n * (byte_words(rows) + KM_STOWED_EXTRAS));
}

void km_loader_init(km_loader *loader, km_pool *pool, km_space *space) {
    const km_rows *rows = space->rows;
    loader->space = space;
    loader->reader = km_reader_for(rows, pool);
    if (km_is_sparse(rows)) {
        int64_t most = km_min(KM_TILE * rows->longest, km_stored_values(rows));
        KM_TAKE(pool, loader->entries.column, most);
        KM_TAKE(pool, loader->entries.value, most + 8);
        return;
    }
    KM_TAKE(pool, loader->floats.words, 4 * byte_words(rows) * KM_TILE);
    KM_TAKE(pool, loader->bytes.words, (byte_words(rows) + 6) * KM_TILE);
}

static void load_sparse(km_loader *loader, int64_t first, const int32_t *ids, int n_listed) {
    enum { AHEAD = 6 };
    const km_frame *frame = &loader->space->frame;
    km_entries *entries = &loader->entries;
    int64_t end = 0;
    for (int lane = 0; lane < KM_TILE; lane++) {
        km_sparse_row row = {0};
        if (lane + AHEAD < n_listed)
            km_expect_sparse_row(loader->space->rows, first + ids[lane + AHEAD]);
        if (lane < n_listed) row = km_fetch_sparse(&loader->reader, first + ids[lane]);
        double norm = 0;
        entries->start[lane] = end;
        if (row.count) {
            memcpy(entries->column + end, row.column, row.count * sizeof *row.column);
            norm = km_simd->pack_entries(row.value, row.count, frame->scale, entries->value + end);
            end += row.count;
        }
        loader->floats.half_norm[lane] = (float)(0.5 * norm);
        loader->floats.loss[lane] =
            norm < 0x1p120 ? sqrtf((float)norm) * 0x1p-22f + frame->margin : NAN;
    }
    entries->start[KM_TILE] = end;
}

static void load_dense(km_loader *loader, int64_t first, const int32_t *ids, int64_t n_listed,
                       bool bytes) {
    const km_rows *rows = loader->space->rows;
    int64_t d = rows->d;
    if (ids == km_consecutive && rows->has_direct_columns && first + KM_TILE <= rows->n) {
        km_columns columns = km_columns_from(rows, first);
        km_simd->pack_columns(&columns, &loader->space->frame, &loader->floats);
    } else {
        km_batch batch;
        km_fetch(&loader->reader, first, ids, n_listed, &batch);
        km_simd->pack(&batch, d, &loader->space->frame, &loader->floats);
    }
    if (bytes) km_simd->quantize(&loader->floats, d, false, &loader->bytes);
}

km_tile *km_load(km_loader *loader, int64_t first, const int32_t *ids, int n_listed, bool bytes) {
    km_space *space = loader->space;
    int count = (int)km_min(KM_TILE, n_listed);
    if (km_is_sparse(space->rows)) {
        load_sparse(loader, first, ids, n_listed);
    } else if (!bytes || !space->stowed) {
        bool has_gaps = ids[n_listed - 1] - ids[0] >= n_listed;
        for (int r = count; has_gaps && r < km_min(2 * KM_TILE, n_listed); r++)
            km_expect_row(space->rows, first + ids[r]);
        load_dense(loader, has_gaps ? first : first + ids[0], has_gaps ? ids : km_consecutive,
                   n_listed, bytes);
    } else {
        /* Rows are quantised when first needed, which spares a pass over the data. */
        int64_t n_words = byte_words(space->rows), last_tile = (first + ids[count - 1]) / KM_TILE;
        for (int64_t tile = (first + ids[0]) / KM_TILE; tile <= last_tile; tile++) {
            if (space->is_stowed[tile]) continue;
            km_span span = km_block(tile, KM_TILE, space->rows->n);
            load_dense(loader, span.first, km_consecutive,
                       km_max(span.count, first + ids[n_listed - 1] + 1 - span.first), true);
            km_simd->stow(&loader->bytes, n_words, span.count,
                          space->stowed + span.first * (n_words + KM_STOWED_EXTRAS));
            space->is_stowed[tile] = true;
        }
        km_simd->unstow(space->stowed + first * (n_words + KM_STOWED_EXTRAS), ids, n_listed,
                        n_words, &loader->bytes);
    }
    return bytes ? &loader->bytes : &loader->floats;
}
