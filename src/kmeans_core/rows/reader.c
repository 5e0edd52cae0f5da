#include "rows/reader.h"

#include "rows/convert.h"

#define EIGHT(n) n, n + 1, n + 2, n + 3, n + 4, n + 5, n + 6, n + 7
const int32_t km_consecutive[KM_TILE] = {EIGHT(0), EIGHT(8), EIGHT(16), EIGHT(24)};

/* Rows stored by column share their cache lines, so a window of them is staged in one sweep over
   the columns. Windows of consecutive rows are smaller, to stay in the L2 cache. */
enum {
    MAX_WINDOW_ROWS = 4096,
    MAX_STAGING_BYTES = 2 << 20,
    READ_AHEAD_BYTES = 384 << 10,
    COLUMNS_AHEAD = 4,
    COLUMN_GROUP = 8
};

enum { PADDING_BYTES = 64 };

/* The last row in memory cannot be read in place. Shorter rows are copied with their whole tile. */
enum { MIN_FEATURES_STAGED_SINGLY = 256 };

static int64_t staged_row_bytes(const km_rows *rows) {
    int64_t bytes = rows->d * km_value_bytes(rows);
    return bytes % 256 ? bytes : bytes + 64; /* a power of two would crowd into few cache sets */
}

static bool is_by_column(const km_rows *rows) {
    return !km_is_indexed_or_scaled(rows) && rows->d > 1 &&
           abs_stride(rows->row_stride) < abs_stride(rows->column_stride);
}

km_reader km_reader_for(const km_rows *rows, km_pool *pool) {
    km_reader reader = {.rows = rows};
    if (km_is_sparse(rows)) {
        reader.staging = km_pool_alloc(pool, rows->max_row_entries, sizeof(double));
        KM_ALLOC(pool, reader.columns, rows->max_row_entries);
        return reader;
    }
    reader.capacity = KM_TILE;
    if (is_by_column(rows) && rows->n > KM_TILE) {
        reader.capacity = (int)km_max(KM_TILE, km_min(km_min(rows->n, MAX_WINDOW_ROWS),
                                                      MAX_STAGING_BYTES / staged_row_bytes(rows)));
        KM_ALLOC(pool, reader.slots, MAX_WINDOW_ROWS);
        KM_ALLOC(pool, reader.staged_rows, MAX_WINDOW_ROWS + 1);
    }
    reader.staging =
        km_pool_alloc(pool, reader.capacity * staged_row_bytes(rows) + PADDING_BYTES * 4, 1);
    return reader;
}

km_reader *km_readers_for(const km_rows *rows, int threads, km_pool *pool) {
    km_reader *readers;
    KM_ALLOC(pool, readers, threads);
    for (int t = 0; readers && t < threads; t++) readers[t] = km_reader_for(rows, pool);
    return readers;
}

static inline int32_t id_at(const int32_t *ids, int64_t i) {
    return ids == km_consecutive ? (int32_t)i : ids[i];
}

/* Stages whole groups of columns, and returns how many columns that was. Writing one value to each
   staged row in turn would miss the first-level cache at every store. */
KM_INLINE int64_t stage_column_groups(km_reader *reader, km_dtype dtype, int64_t first,
                                      const int32_t *ids, int count) {
    const km_rows *rows = reader->rows;
    int64_t size = item_size(dtype), row_bytes = staged_row_bytes(rows), j = 0;
    ptrdiff_t row_stride = rows->row_stride, column_stride = rows->column_stride;
    for (; j + COLUMN_GROUP <= rows->d; j += COLUMN_GROUP) {
        const char *group = rows->values + first * row_stride + j * column_stride;
        char *to = reader->staging + j * size;
        bool has_next = j + COLUMN_GROUP < rows->d;
        for (int i = 0; i < count; i++, to += row_bytes) {
            const char *from = group + ids[i] * row_stride;
            for (int c = 0; has_next && c < COLUMN_GROUP; c++)
                km_prefetch_l1(from + (COLUMN_GROUP + c) * column_stride);
            km_convert(dtype, from, column_stride, NULL, COLUMN_GROUP, to, 1, false);
        }
    }
    return j;
}

/* Stages rows first + ids[0..count), which ascend if `prefetch`, one column at a time. */
static void stage_by_column(km_reader *reader, int64_t first, const int32_t *ids, int count,
                            bool prefetch) {
    const km_rows *rows = reader->rows;
    int64_t size = km_value_bytes(rows), stride = staged_row_bytes(rows) / size;
    int64_t rows_per_line = km_max(1, 64 / km_max(1, abs_stride(rows->row_stride)));
    bool is_dense_list = count * rows_per_line > ids[count - 1] - ids[0];
    int64_t j = 0;
    if (rows->dtype == KM_FLOAT32) j = stage_column_groups(reader, KM_FLOAT32, first, ids, count);
    if (rows->dtype == KM_FLOAT64) j = stage_column_groups(reader, KM_FLOAT64, first, ids, count);
    for (; j < rows->d; j++) {
        const char *column = rows->values + first * rows->row_stride + j * rows->column_stride;
        if (prefetch && j + COLUMNS_AHEAD < rows->d) {
            const char *upcoming = column + COLUMNS_AHEAD * rows->column_stride;
            for (int64_t id = ids[0]; is_dense_list && id < ids[count - 1] + rows_per_line;
                 id += rows_per_line) {
                km_prefetch_l1(upcoming + id * rows->row_stride);
            }
            for (int i = 0; !is_dense_list && i < count; i++)
                km_prefetch_l1(upcoming + ids[i] * rows->row_stride);
        }
        convert(rows->dtype, column, rows->row_stride, ids, count, reader->staging + j * size,
                stride, false);
    }
}

/* Stages as many of the listed rows as fit. Returns false if the first tile of them does not. */
static bool stage_window(km_reader *reader, int64_t first, const int32_t *ids, int64_t n_listed) {
    int64_t capacity = reader->capacity, count = 0, lowest = INT32_MAX, highest = 0;
    if (ids == km_consecutive)
        capacity = km_min(capacity,
                          km_max(2, READ_AHEAD_BYTES / staged_row_bytes(reader->rows) / KM_TILE) *
                              KM_TILE);
    if (n_listed > capacity) n_listed = capacity - capacity % KM_TILE;
    for (; count < n_listed; count++) {
        int64_t low = km_min(lowest, id_at(ids, count)), high = km_max(highest, id_at(ids, count));
        if (high - low >= MAX_WINDOW_ROWS) break;
        lowest = low;
        highest = high;
    }
    if (count == 0 || count < km_min(n_listed, KM_TILE)) return false;
    reader->window = first + lowest;
    reader->window_rows = highest - lowest + 1;
    int32_t *slots = reader->slots, n_staged = 0;
    memset(slots, 0, reader->window_rows * sizeof *slots);
    for (int64_t i = 0; i < count; i++) slots[id_at(ids, i) - lowest] = 1;
    for (int32_t row = 0; row < reader->window_rows; row++) {
        reader->staged_rows[n_staged] = row;
        n_staged += slots[row];
        slots[row] *= n_staged;
    }
    stage_by_column(reader, reader->window, reader->staged_rows, n_staged, true);
    return true;
}

static bool find_staged(const km_reader *reader, int64_t first, const int32_t *ids,
                        km_batch *batch) {
    int64_t row_bytes = staged_row_bytes(reader->rows);
    for (int r = 0; r < batch->count; r++) {
        uint64_t at = first + ids[r] - reader->window;
        if (at >= (uint64_t)reader->window_rows || !reader->slots[at]) return false;
        batch->row[r] = reader->staging + (reader->slots[at] - 1) * row_bytes;
    }
    return true;
}

static void stage(km_reader *reader, int64_t first, const int32_t *ids, int64_t n_listed,
                  km_batch *batch) {
    const km_rows *rows = reader->rows;
    if (reader->slots && find_staged(reader, first, ids, batch)) return;
    if (reader->slots && stage_window(reader, first, ids, n_listed)) {
        find_staged(reader, first, ids, batch);
        return;
    }
    reader->window_rows = 0;
    bool by_column = rows->d < 8 || is_by_column(rows);
    if (by_column) stage_by_column(reader, first, ids, batch->count, false);
    bool is_packed =
        rows->column_stride == item_size(rows->dtype) && !(rows->dtype & KM_BYTE_SWAPPED);
    const void *from[KM_TILE];
    int64_t last = 0;
    for (int r = 0; r < batch->count; r++) {
        char *to = reader->staging + r * staged_row_bytes(rows);
        from[r] = rows->values + (first + ids[r]) * rows->row_stride;
        if (!by_column && !is_packed)
            convert_values(rows->dtype, from[r], rows->column_stride, rows->d, to);
        batch->row[r] = to;
        last = km_max(last, first + ids[r]);
    }
    if (by_column || !is_packed) return;
    /* Whole vectors convert fastest. The excess comes from later rows, and is overwritten. */
    bool may_pad = (rows->n - 1 - last) * rows->row_stride >= PADDING_BYTES;
    km_simd->convert_packed(rows->dtype, from, batch->count,
                            may_pad ? km_round_up(rows->d, PADDING_BYTES / rows->column_stride)
                                    : rows->d,
                            reader->staging, staged_row_bytes(rows), false);
}

static void fetch_view(km_reader *reader, int64_t first, const int32_t *ids, int64_t n_listed,
                       km_batch *batch) {
    const km_rows *rows = reader->rows;
    bool is_consecutive = ids == km_consecutive;
    for (int r = 0, n_staged = 0; r < batch->count; r++) {
        int64_t stored = km_stored_row(rows, first + ids[r]);
        const char *from = rows->values + stored * rows->row_stride;
        batch->row[r] = from;
        if (is_consecutive && KM_TILE + r < n_listed) km_prefetch_row(rows, first + KM_TILE + r);
        if (stored >= rows->in_place_begin && stored < rows->in_place_end) continue;
        char *to = reader->staging + n_staged++ * staged_row_bytes(rows);
        read_values(rows, stored, from, rows->column_stride, rows->d, to, rows->is_float64);
        batch->row[r] = to;
    }
}

void km_fetch(km_reader *reader, int64_t first, const int32_t *ids, int64_t n_listed,
              km_batch *batch) {
    const km_rows *rows = reader->rows;
    int count = (int)km_min(KM_TILE, n_listed);
    int32_t lowest = 0, highest = count - 1;
    for (int r = 0; ids != km_consecutive && r < count; r++) {
        lowest = ids[r] < lowest ? ids[r] : lowest;
        highest = ids[r] > highest ? ids[r] : highest;
    }
    batch->count = count;
    batch->is_float64 = rows->is_float64;
    batch->prefetch_offset = 0;
    if (km_is_indexed_or_scaled(rows)) {
        fetch_view(reader, first, ids, n_listed, batch);
    } else if (first + lowest >= rows->in_place_begin && first + highest < rows->in_place_end) {
        ptrdiff_t stride = rows->row_stride;
        const char *base = rows->values + first * stride;
        if (ids == km_consecutive) {
            for (int r = 0; r < count; r++) batch->row[r] = base + r * stride;
            batch->prefetch_offset = km_max(KM_TILE * stride, 2048);
        } else {
            for (int r = 0; r < count; r++) batch->row[r] = base + ids[r] * stride;
        }
    } else if (rows->in_place_begin < rows->in_place_end && rows->d >= MIN_FEATURES_STAGED_SINGLY) {
        fetch_view(reader, first, ids, n_listed, batch);
    } else {
        stage(reader, first, ids, n_listed, batch);
    }
    for (int r = count; r < KM_TILE; r++) batch->row[r] = batch->row[count - 1];
}

void km_prefetch_batch(const km_batch *batch, int64_t d) {
    int64_t bytes = km_min(d * (batch->is_float64 ? 8 : 4), 256);
    for (int r = 0; r < batch->count; r++) {
        const char *row = batch->row[r];
        for (int64_t at = 0; at < bytes; at += 64) km_prefetch_l1(row + at);
        km_prefetch_l1(row + bytes - 1);
    }
}

void km_prefetch_sparse_row(const km_rows *rows, int64_t row) {
    row = km_stored_row(rows, row);
    int64_t begin = index_at(rows->starts, rows->has_int64_indices, row);
    int64_t end = km_min(index_at(rows->starts, rows->has_int64_indices, row + 1), begin + 128);
    ptrdiff_t size = item_size(rows->dtype), index_size = rows->has_int64_indices ? 8 : 4;
    for (int64_t at = begin * size & -64; at < end * size + 32; at += 64)
        km_prefetch_l1(rows->values + at);
    for (int64_t at = begin * index_size & -64; at < end * index_size + 32; at += 64)
        km_prefetch_l1((const char *)rows->columns + at);
}

km_sparse_row km_fetch_sparse(km_reader *reader, int64_t row) {
    const km_rows *rows = reader->rows;
    row = km_stored_row(rows, row);
    int64_t begin = index_at(rows->starts, rows->has_int64_indices, row);
    int64_t count = index_at(rows->starts, rows->has_int64_indices, row + 1) - begin;
    ptrdiff_t size = item_size(rows->dtype);
    double *values = (double *)reader->staging;
    read_values(rows, row, rows->values + begin * size, size, count, values, true);
    const int32_t *columns =
        rows->has_int64_indices ? reader->columns : (const int32_t *)rows->columns + begin;
    for (int64_t e = 0; rows->has_int64_indices && e < count; e++)
        reader->columns[e] = (int32_t)index_at(rows->columns, true, begin + e);
    return (km_sparse_row){.count = count, .column = columns, .value = values};
}

void km_copy_row(km_reader *reader, int64_t row, double *out) {
    const km_rows *rows = reader->rows;
    if (km_is_sparse(rows)) {
        km_sparse_row entries = km_fetch_sparse(reader, row);
        memset(out, 0, rows->d * sizeof *out);
        for (int64_t e = 0; e < entries.count; e++) out[entries.column[e]] = entries.value[e];
    } else {
        row = km_stored_row(rows, row);
        read_values(rows, row, rows->values + row * rows->row_stride, rows->column_stride, rows->d,
                    out, true);
    }
}
