/* Conversion of every input type into floats or doubles. It is private to this layer. */
#pragma once

#include "rows/rows.h"
#include "simd/kernels.h"

#define SIZE_OF(name, type, decode) [name] = sizeof(type),
static const ptrdiff_t ITEM_SIZE[] = {KM_EACH_DTYPE(SIZE_OF)};

static inline km_dtype native_dtype(km_dtype dtype) { return dtype & ~KM_BYTE_SWAPPED; }
static inline ptrdiff_t item_size(km_dtype dtype) { return ITEM_SIZE[native_dtype(dtype)]; }

/* Does what km_convert does, for values in the other byte order. */
void km_convert_swapped(km_dtype dtype, const char *from, ptrdiff_t stride, const int32_t *ids,
                        int64_t count, void *to, int64_t to_stride, bool to_float64);

KM_INLINE void convert(km_dtype dtype, const char *from, ptrdiff_t stride, const int32_t *ids,
                       int64_t count, void *to, int64_t to_stride, bool to_float64) {
    if (dtype & KM_BYTE_SWAPPED) {
        km_convert_swapped(native_dtype(dtype), from, stride, ids, count, to, to_stride,
                           to_float64);
    } else if (!ids && to_stride == 1 && stride == item_size(dtype)) {
        km_simd->convert_packed(dtype, &(const void *){from}, 1, count, to, 0, to_float64);
    } else {
        km_convert(dtype, from, stride, ids, count, to, to_stride, to_float64);
    }
}

static inline void convert_values(km_dtype dtype, const char *from, ptrdiff_t stride, int64_t count,
                                  void *to) {
    convert(dtype, from, stride, NULL, count, to, 1, false);
}

/* Converts values of one stored row and applies its scale. `as_doubles` must be set if the rows are
   read as float64. */
static inline void read_values(const km_rows *rows, int64_t stored, const char *from,
                               ptrdiff_t stride, int64_t count, void *to, bool as_doubles) {
    bool needs_only_scale = rows->scales && rows->dtype == (as_doubles ? KM_FLOAT64 : KM_FLOAT32) &&
                            stride == item_size(rows->dtype);
    if (!needs_only_scale && as_doubles)
        convert(rows->dtype, from, stride, NULL, count, to, 1, true);
    if (!needs_only_scale && !as_doubles) convert_values(rows->dtype, from, stride, count, to);
    if (rows->scales)
        km_simd->scale_values(needs_only_scale ? from : to, count, rows->scales[stored], as_doubles,
                              !rows->is_float64, to);
}

static inline ptrdiff_t abs_stride(ptrdiff_t stride) { return stride < 0 ? -stride : stride; }

static inline int64_t index_at(const void *indices, bool is_int64, int64_t i) {
    return is_int64 ? ((const int64_t *)indices)[i] : ((const int32_t *)indices)[i];
}
