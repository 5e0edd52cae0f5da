#include "rows/rows.h"

#include "rows/convert.h"

void km_convert_swapped(km_dtype dtype, const char *from, ptrdiff_t stride, const int32_t *ids,
                        int64_t count, void *to, int64_t to_stride, bool to_float64) {
    enum { RUN = 128 };
    char swapped[RUN * 8];
    ptrdiff_t size = item_size(dtype), to_size = to_float64 || dtype >= KM_FLOAT64 ? 8 : 4;
    for (int64_t first = 0; first < count; first += RUN) {
        int64_t length = km_min(RUN, count - first);
#define SWAP_BYTES(bits)                                                                           \
    for (int64_t i = 0; size * 8 == bits && i < length; i++) {                                     \
        uint##bits##_t value;                                                                      \
        memcpy(&value, from + stride * (ids ? ids[first + i] : first + i), sizeof value);          \
        value = __builtin_bswap##bits(value);                                                      \
        memcpy(swapped + i * sizeof value, &value, sizeof value);                                  \
    }
        SWAP_BYTES(16)
        SWAP_BYTES(32)
        SWAP_BYTES(64)
        convert(dtype, swapped, size, NULL, length, (char *)to + first * to_stride * to_size,
                to_stride, to_float64);
    }
}

static km_rows rows_of(const void *values, km_dtype dtype, int64_t n, int64_t d) {
    bool is_float64 = native_dtype(dtype) >= KM_FLOAT64;
    return (km_rows){.n = n, .d = d, .values = values, .dtype = dtype, .is_float64 = is_float64};
}

km_rows km_dense_rows(const void *values, km_dtype dtype, int64_t n, int64_t d,
                      ptrdiff_t row_stride, ptrdiff_t column_stride) {
    km_rows rows = rows_of(values, dtype, n, d);
    rows.row_stride = row_stride;
    rows.column_stride = d == 1 ? item_size(dtype) : column_stride;
    bool is_float = dtype == KM_FLOAT32 || dtype == KM_FLOAT64;
    rows.has_in_place_columns =
        is_float && row_stride == item_size(dtype) && rows.column_stride % row_stride == 0;
    if (is_float && rows.column_stride == item_size(dtype) && row_stride != 0) {
        /* Reading past the end of a row is safe while more rows follow it in memory. */
        int64_t n_unsafe = km_min(n, km_ceil_div(KM_OVERREAD, abs_stride(row_stride)));
        rows.in_place_begin = row_stride > 0 ? 0 : n_unsafe;
        rows.in_place_end = row_stride > 0 ? n - n_unsafe : n;
    }
    return rows;
}

km_csr_state km_sparse_rows(km_rows *rows, const void *values, km_dtype dtype, int64_t n, int64_t d,
                            const void *starts, const void *columns, bool has_int64_indices,
                            int64_t n_entries) {
    *rows = rows_of(values, dtype, n, d);
    rows->starts = starts;
    rows->columns = columns;
    rows->has_int64_indices = has_int64_indices;
    bool unsorted = false, corrupt = index_at(starts, has_int64_indices, 0) != 0;
    for (int64_t row = 0; row < n && !corrupt; row++) {
        int64_t begin = index_at(starts, has_int64_indices, row), previous = -1;
        int64_t end = index_at(starts, has_int64_indices, row + 1);
        if (end < begin || end > n_entries) return KM_CSR_CORRUPT;
        rows->max_row_entries = km_max(rows->max_row_entries, end - begin);
        for (int64_t e = begin; e < end; e++) {
            int64_t column = index_at(columns, has_int64_indices, e);
            corrupt |= (uint64_t)column >= (uint64_t)d;
            unsorted |= column <= previous;
            previous = column;
        }
    }
    rows->n_entries = index_at(starts, has_int64_indices, n);
    return corrupt ? KM_CSR_CORRUPT : unsorted ? KM_CSR_UNSORTED : KM_CSR_VALID;
}

bool km_select_rows(km_rows *rows, int64_t n_stored, const int64_t *row_indices, int64_t count) {
    rows->row_indices = row_indices;
    rows->n = count;
    rows->n_entries = 0;
    rows->has_in_place_columns = false;
    for (const int64_t *row = row_indices; row < row_indices + count; row++) {
        if ((uint64_t)*row >= (uint64_t)n_stored) return false;
        if (km_is_sparse(rows))
            rows->n_entries += index_at(rows->starts, rows->has_int64_indices, *row + 1) -
                               index_at(rows->starts, rows->has_int64_indices, *row);
    }
    return true;
}

void km_scale_rows(km_rows *rows, const double *scales) {
    rows->scales = scales;
    km_dtype dtype = native_dtype(rows->dtype);
    rows->is_float64 = dtype != KM_FLOAT32 && dtype != KM_FLOAT16 && dtype != KM_BFLOAT16;
    rows->in_place_begin = rows->in_place_end = 0;
    rows->has_in_place_columns = false;
}

int64_t km_stored_values(const km_rows *rows) {
    return km_is_sparse(rows) ? rows->n_entries : rows->n * rows->d;
}

double km_values_per_row(const km_rows *rows) {
    if (!km_is_sparse(rows)) return (double)rows->d;
    return (double)km_stored_values(rows) / (double)km_max(rows->n, 1);
}

void km_copy_column(const km_rows *rows, int64_t column, int64_t first, int count, void *out) {
    const char *from = rows->values + column * rows->column_stride;
    if (!km_is_indexed_or_scaled(rows)) {
        convert_values(rows->dtype, from + first * rows->row_stride, rows->row_stride, count, out);
        return;
    }
    for (int i = 0; i < count; i++) {
        int64_t stored = km_stored_row(rows, first + i);
        read_values(rows, stored, from + stored * rows->row_stride, 0, 1,
                    (char *)out + i * km_value_bytes(rows), rows->is_float64);
    }
}

void km_copy_entries(const km_rows *rows, int64_t row, const int32_t *columns, int count,
                     double *out) {
    convert(rows->dtype, rows->values + km_stored_row(rows, row) * rows->row_stride,
            rows->column_stride, columns, count, out, 1, true);
}
