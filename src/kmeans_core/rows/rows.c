#include "rows/rows.h"

#define EIGHT(n) n, n + 1, n + 2, n + 3, n + 4, n + 5, n + 6, n + 7
const int32_t km_consecutive[KM_TILE] = {EIGHT(0), EIGHT(8), EIGHT(16), EIGHT(24)};

static inline float from_half(uint16_t half) {
    /* Moves the exponent's bias; a subnormal gets an implicit one, which is then taken off. */
    uint32_t exponent = half & 0x7c00, bits = ((uint32_t)(half & 0x7fff) << 13) + (112u << 23);
    bits += exponent == 0x7c00 ? 112u << 23 : exponent == 0 ? 1u << 23 : 0;
    float size;
    memcpy(&size, &bits, sizeof size);
    size -= exponent == 0 ? 0x1p-14f : 0;
    return half & 0x8000 ? -size : size;
}

#define EACH_DTYPE(DO)                                                                             \
    DO(KM_FLOAT32, float, )                                                                        \
    DO(KM_FLOAT16, uint16_t, from_half)                                                            \
    DO(KM_INT8, int8_t, )                                                                          \
    DO(KM_UINT8, uint8_t, )                                                                        \
    DO(KM_INT16, int16_t, )                                                                        \
    DO(KM_UINT16, uint16_t, )                                                                      \
    DO(KM_FLOAT64, double, )                                                                       \
    DO(KM_INT32, int32_t, )                                                                        \
    DO(KM_UINT32, uint32_t, )                                                                      \
    DO(KM_INT64, int64_t, )                                                                        \
    DO(KM_UINT64, uint64_t, )

#define SIZE_OF(name, type, decode) [name] = sizeof(type),
static const ptrdiff_t ITEM_SIZE[] = {EACH_DTYPE(SIZE_OF)};

/* Element i is read at from + stride * (ids ? ids[i] : i) and written to to[i * to_stride]. */
KM_INLINE void convert(km_dtype dtype, const char *from, ptrdiff_t stride, const int32_t *ids,
                       int64_t count, void *to, int64_t to_stride, bool always_wide) {
#define CONVERT_AT(name, type, decode, step)                                                       \
    for (int64_t i = 0; i < count; i++) {                                                          \
        type value;                                                                                \
        memcpy(&value, from + (step) * (ids ? ids[i] : i), sizeof value);                          \
        if (always_wide || name >= KM_FLOAT64) {                                                   \
            ((double *)to)[i * to_stride] = (double)decode(value);                                 \
        } else {                                                                                   \
            ((float *)to)[i * to_stride] = (float)decode(value);                                   \
        }                                                                                          \
    }
#define CONVERT(name, type, decode)                                                                \
    case name:                                                                                     \
        if (!ids && stride == sizeof(type)) { /* vectorises */                                     \
            CONVERT_AT(name, type, decode, sizeof(type))                                           \
        } else {                                                                                   \
            CONVERT_AT(name, type, decode, stride)                                                 \
        }                                                                                          \
        break;
    switch (dtype) { EACH_DTYPE(CONVERT) }
}

static void convert_run(km_dtype dtype, const char *from, ptrdiff_t stride, int64_t count,
                        void *to) {
    convert(dtype, from, stride, NULL, count, to, 1, false);
}

static void widen_run(km_dtype dtype, const char *from, ptrdiff_t stride, int64_t count,
                      double *to) {
    convert(dtype, from, stride, NULL, count, to, 1, true);
}

static ptrdiff_t magnitude(ptrdiff_t stride) { return stride < 0 ? -stride : stride; }

km_rows km_dense_rows(const void *values, km_dtype dtype, int64_t n, int64_t d,
                      ptrdiff_t row_stride, ptrdiff_t column_stride) {
    km_rows rows = {.n = n, .d = d, .values = values, .dtype = dtype, .wide = dtype >= KM_FLOAT64};
    rows.row_stride = row_stride;
    rows.column_stride = d == 1 ? ITEM_SIZE[dtype] : column_stride;
    bool is_float = dtype == KM_FLOAT32 || dtype == KM_FLOAT64;
    if (is_float && rows.column_stride == ITEM_SIZE[dtype] && row_stride != 0) {
        /* Reading past the end of a row is safe while more rows follow it in memory. */
        int64_t last_few = km_min(n, km_ceil_div(KM_OVERREAD, magnitude(row_stride)));
        rows.direct_begin = row_stride > 0 ? 0 : last_few;
        rows.direct_end = row_stride > 0 ? n - last_few : n;
    }
    return rows;
}

static inline int64_t index_at(const void *indices, bool is_long, int64_t i) {
    return is_long ? ((const int64_t *)indices)[i] : ((const int32_t *)indices)[i];
}

km_csr_state km_sparse_rows(km_rows *rows, const void *values, km_dtype dtype, int64_t n, int64_t d,
                            const void *starts, const void *columns, bool long_indices,
                            int64_t n_entries) {
    *rows = (km_rows){.n = n, .d = d, .values = values, .dtype = dtype, .wide = dtype >= KM_FLOAT64};
    rows->starts = starts, rows->columns = columns, rows->long_indices = long_indices;
    bool unsorted = false, corrupt = index_at(starts, long_indices, 0) != 0;
    for (int64_t row = 0; row < n && !corrupt; row++) {
        int64_t begin = index_at(starts, long_indices, row), previous = -1;
        int64_t end = index_at(starts, long_indices, row + 1);
        if (end < begin || end > n_entries) return KM_CSR_CORRUPT;
        rows->longest = km_max(rows->longest, end - begin);
        for (int64_t e = begin; e < end; e++) {
            int64_t column = index_at(columns, long_indices, e);
            corrupt |= (uint64_t)column >= (uint64_t)d;
            unsorted |= column <= previous;
            previous = column;
        }
    }
    return corrupt ? KM_CSR_CORRUPT : unsorted ? KM_CSR_UNSORTED : KM_CSR_SOUND;
}

int64_t km_stored_values(const km_rows *rows) {
    return km_is_sparse(rows) ? index_at(rows->starts, rows->long_indices, rows->n)
                              : rows->n * rows->d;
}

double km_row_length(const km_rows *rows) {
    if (!km_is_sparse(rows)) return (double)rows->d;
    return (double)km_stored_values(rows) / (double)km_max(rows->n, 1);
}

km_rows km_entries_as_rows(const km_rows *rows) {
    ptrdiff_t size = ITEM_SIZE[rows->dtype];
    return km_dense_rows(rows->values, rows->dtype, km_stored_values(rows), 1, size, size);
}

km_reader km_reader_for(const km_rows *rows, km_pool *pool) {
    km_reader reader = {.rows = rows};
    if (km_is_sparse(rows)) {
        reader.staging = km_pool_take(pool, rows->longest, sizeof(double));
        KM_TAKE(pool, reader.columns, rows->longest);
    } else {
        reader.staging = km_pool_take(pool, KM_TILE * rows->d, rows->wide ? 8 : 4);
    }
    return reader;
}

km_reader *km_readers_for(const km_rows *rows, int threads, km_pool *pool) {
    km_reader *readers;
    KM_TAKE(pool, readers, threads);
    for (int t = 0; readers && t < threads; t++) readers[t] = km_reader_for(rows, pool);
    return readers;
}

static void stage(km_reader *reader, int64_t first, const int32_t *ids, int count,
                  km_batch *batch) {
    const km_rows *rows = reader->rows;
    const char *base = rows->values + first * rows->row_stride;
    int64_t size = rows->wide ? 8 : 4, d = rows->d;
    bool by_column = count > 1 && (d < 8 || magnitude(rows->row_stride) < magnitude(rows->column_stride));
    for (int64_t j = 0; by_column && j < d; j++) {
        convert(rows->dtype, base + j * rows->column_stride, rows->row_stride, ids, count,
                reader->staging + j * size, d, false);
    }
    for (int r = 0; r < count; r++) {
        char *to = reader->staging + r * d * size;
        if (!by_column && r > 0 && ids[r] == ids[r - 1]) {
            batch->row[r] = batch->row[r - 1];
            continue;
        }
        if (!by_column) convert_run(rows->dtype, base + ids[r] * rows->row_stride, rows->column_stride, d, to);
        batch->row[r] = to;
    }
}

void km_fetch(km_reader *reader, int64_t first, const int32_t *ids, int count, km_batch *batch) {
    const km_rows *rows = reader->rows;
    int32_t lowest = 0, highest = count - 1;
    for (int r = 0; ids != km_consecutive && r < count; r++) {
        lowest = ids[r] < lowest ? ids[r] : lowest;
        highest = ids[r] > highest ? ids[r] : highest;
    }
    batch->count = count, batch->wide = rows->wide, batch->ahead = 0;
    if (first + lowest >= rows->direct_begin && first + highest < rows->direct_end) {
        ptrdiff_t stride = rows->row_stride;
        const char *base = rows->values + first * stride;
        if (ids == km_consecutive) {
            for (int r = 0; r < count; r++) batch->row[r] = base + r * stride;
            batch->ahead = km_max(KM_TILE * stride, 2048);
        } else {
            for (int r = 0; r < count; r++) batch->row[r] = base + ids[r] * stride;
        }
    } else {
        stage(reader, first, ids, count, batch);
    }
    for (int r = count; r < KM_TILE; r++) batch->row[r] = batch->row[count - 1];
}

void km_prefetch(const km_batch *batch, int64_t d) {
    int64_t bytes = km_min(d * (batch->wide ? 8 : 4), 256);
    for (int r = 0; r < batch->count; r++) {
        const char *row = batch->row[r];
        for (int64_t at = 0; at < bytes; at += 64) km_prefetch_near(row + at);
        km_prefetch_near(row + bytes - 1);
    }
}

km_sparse_row km_fetch_sparse(km_reader *reader, int64_t row) {
    const km_rows *rows = reader->rows;
    int64_t begin = index_at(rows->starts, rows->long_indices, row);
    int64_t count = index_at(rows->starts, rows->long_indices, row + 1) - begin;
    ptrdiff_t size = ITEM_SIZE[rows->dtype];
    double *values = (double *)reader->staging;
    widen_run(rows->dtype, rows->values + begin * size, size, count, values);
    if (!rows->long_indices) return (km_sparse_row){count, (const int32_t *)rows->columns + begin, values};
    for (int64_t e = 0; e < count; e++) reader->columns[e] = (int32_t)index_at(rows->columns, true, begin + e);
    return (km_sparse_row){count, reader->columns, values};
}

void km_copy_row(km_reader *reader, int64_t row, double *out) {
    const km_rows *rows = reader->rows;
    if (km_is_sparse(rows)) {
        km_sparse_row entries = km_fetch_sparse(reader, row);
        memset(out, 0, rows->d * sizeof *out);
        for (int64_t e = 0; e < entries.count; e++) out[entries.column[e]] = entries.value[e];
    } else {
        widen_run(rows->dtype, rows->values + row * rows->row_stride, rows->column_stride, rows->d, out);
    }
}

void km_copy_column(const km_rows *rows, int64_t column, int64_t first, int count, void *out) {
    const char *from = rows->values + first * rows->row_stride + column * rows->column_stride;
    convert_run(rows->dtype, from, rows->row_stride, count, out);
}
