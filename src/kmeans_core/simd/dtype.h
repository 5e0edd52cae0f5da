/* The types that values may be stored in, and their conversion into floats or doubles. */
#pragma once

#include "base/base.h"

/* Floats hold every type before KM_FLOAT64 exactly. */
typedef enum {
    KM_FLOAT32,
    KM_FLOAT16,
    KM_BFLOAT16,
    KM_BOOL,
    KM_INT8,
    KM_UINT8,
    KM_INT16,
    KM_UINT16,
    KM_FLOAT64,
    KM_INT32,
    KM_UINT32,
    KM_INT64,
    KM_UINT64,
    KM_BYTE_SWAPPED = 16, /* added to any of these for the other byte order */
} km_dtype;

static inline float km_from_half(uint16_t half) {
    /* Moves the exponent's bias; a subnormal gets an implicit one, which is then taken off. */
    uint32_t exponent = half & 0x7c00, bits = ((uint32_t)(half & 0x7fff) << 13) + (112u << 23);
    bits += exponent == 0x7c00 ? 112u << 23 : exponent == 0 ? 1u << 23 : 0;
    float magnitude;
    memcpy(&magnitude, &bits, sizeof magnitude);
    magnitude -= exponent == 0 ? 0x1p-14f : 0;
    return half & 0x8000 ? -magnitude : magnitude;
}

static inline float km_from_bfloat16(uint16_t upper_half) {
    uint32_t bits = (uint32_t)upper_half << 16;
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* NumPy takes any byte but 0 as true, and Pillow writes 255. */
static inline uint8_t km_from_bool(uint8_t byte) { return byte != 0; }

#define KM_EACH_DTYPE(DO)                                                                          \
    DO(KM_FLOAT32, float, )                                                                        \
    DO(KM_FLOAT16, uint16_t, km_from_half)                                                         \
    DO(KM_BFLOAT16, uint16_t, km_from_bfloat16)                                                    \
    DO(KM_BOOL, uint8_t, km_from_bool)                                                             \
    DO(KM_INT8, int8_t, )                                                                          \
    DO(KM_UINT8, uint8_t, )                                                                        \
    DO(KM_INT16, int16_t, )                                                                        \
    DO(KM_UINT16, uint16_t, )                                                                      \
    DO(KM_FLOAT64, double, )                                                                       \
    DO(KM_INT32, int32_t, )                                                                        \
    DO(KM_UINT32, uint32_t, )                                                                      \
    DO(KM_INT64, int64_t, )                                                                        \
    DO(KM_UINT64, uint64_t, )

/* Element i is read at from + stride * (ids ? ids[i] : i) and written to to[i * to_stride]. */
KM_INLINE void km_convert(km_dtype dtype, const char *restrict from, ptrdiff_t stride,
                          const int32_t *ids, int64_t count, void *restrict to, int64_t to_stride,
                          bool to_float64) {
#define CONVERT(name, type, decode)                                                                \
    case name:                                                                                     \
        for (int64_t i = 0; i < count; i++) {                                                      \
            type value;                                                                            \
            memcpy(&value, from + stride * (ids ? ids[i] : i), sizeof value);                      \
            if (to_float64 || name >= KM_FLOAT64) {                                                \
                ((double *)to)[i * to_stride] = (double)decode(value);                             \
            } else {                                                                               \
                ((float *)to)[i * to_stride] = (float)decode(value);                               \
            }                                                                                      \
        }                                                                                          \
        break;
    switch (dtype) {
        KM_EACH_DTYPE(CONVERT)
    case KM_BYTE_SWAPPED:
        break;
    }
#undef CONVERT
}
