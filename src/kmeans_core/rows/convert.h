/* Every input type into floats or doubles. Private to this layer. */
#pragma once

#include "rows/rows.h"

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

static inline km_dtype plain(km_dtype dtype) { return dtype & ~KM_SWAPPED; }
static inline ptrdiff_t item_size(km_dtype dtype) { return ITEM_SIZE[plain(dtype)]; }

/* As `convert`, for the other byte order. */
void km_convert_swapped(km_dtype dtype, const char *from, ptrdiff_t stride, const int32_t *ids,
                        int64_t count, void *to, int64_t to_stride, bool always_wide);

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
    switch (dtype) {
        EACH_DTYPE(CONVERT)
    default:
        km_convert_swapped(plain(dtype), from, stride, ids, count, to, to_stride, always_wide);
    }
}

static inline void convert_run(km_dtype dtype, const char *from, ptrdiff_t stride, int64_t count,
                               void *to) {
    convert(dtype, from, stride, NULL, count, to, 1, false);
}

static inline void widen_run(km_dtype dtype, const char *from, ptrdiff_t stride, int64_t count,
                             double *to) {
    if (dtype == KM_FLOAT32 && stride == sizeof(float)) {
        km_simd->widen_floats(from, count, to);
    } else {
        convert(dtype, from, stride, NULL, count, to, 1, true);
    }
}

/* Values of one stored row, with its scale. `as_doubles` must be set if the rows are wide. */
static inline void read_run(const km_rows *rows, int64_t stored, const char *from, ptrdiff_t stride,
                            int64_t count, void *to, bool as_doubles) {
    bool is_ready = rows->scales && rows->dtype == (as_doubles ? KM_FLOAT64 : KM_FLOAT32) &&
                    stride == item_size(rows->dtype);
    if (!is_ready) {
        if (as_doubles) {
            widen_run(rows->dtype, from, stride, count, to);
        } else {
            convert_run(rows->dtype, from, stride, count, to);
        }
    }
    if (rows->scales)
        km_simd->scale_run(is_ready ? from : to, count, rows->scales[stored], as_doubles,
                           !rows->wide, to);
}

static inline ptrdiff_t magnitude(ptrdiff_t stride) { return stride < 0 ? -stride : stride; }

static inline int64_t index_at(const void *indices, bool is_long, int64_t i) {
    return is_long ? ((const int64_t *)indices)[i] : ((const int32_t *)indices)[i];
}
