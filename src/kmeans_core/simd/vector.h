/* Vector types and primitives at the width of the level being compiled. Only this file has
   intrinsics. Minima and maxima return their second argument when either is NaN. */
#pragma once

#include "base/base.h"

#if defined(__AVX512F__)
#define VECTOR_BYTES 64
#define X86(name) _mm512_##name
#elif defined(__AVX2__)
#define VECTOR_BYTES 32
#define X86(name) _mm256_##name
#elif defined(__SSE2__)
#define VECTOR_BYTES 16
#define X86(name) _mm_##name
#else
#define VECTOR_BYTES 16
#endif

#if defined(X86)
#include <immintrin.h>
#elif defined(__aarch64__)
#define NEON
#include <arm_neon.h>
#endif

enum { FLOATS = VECTOR_BYTES / 4, DOUBLES = VECTOR_BYTES / 8, QUADS = VECTOR_BYTES / 16 };

/* Centres that the screen multiplies at once: half the registers hold accumulators. */
#if VECTOR_BYTES == 64 || defined(NEON)
enum { CENTERS_AT_ONCE = 8 };
#else
enum { CENTERS_AT_ONCE = 4 };
#endif

typedef float vfloat __attribute__((vector_size(VECTOR_BYTES)));
typedef int32_t vint __attribute__((vector_size(VECTOR_BYTES)));
typedef uint32_t vword __attribute__((vector_size(VECTOR_BYTES)));
typedef double vdouble __attribute__((vector_size(VECTOR_BYTES)));
typedef int64_t vlong __attribute__((vector_size(VECTOR_BYTES)));
typedef float vfloat_half __attribute__((vector_size(VECTOR_BYTES / 2)));
typedef float quad __attribute__((vector_size(16)));
typedef int32_t int_quad __attribute__((vector_size(16)));
typedef double double_quad __attribute__((vector_size(32)));

#define UNROLL _Pragma("GCC unroll 16")

/* Makes later code load the elements of an array, which is quicker than extracting lanes. */
#define KEEP_IN_MEMORY(array) __asm__("" : "+m"(array))

#define DEFINE_MEMORY_ACCESS(type)                                                                 \
    KM_INLINE type load_##type(const void *from) {                                                 \
        type value;                                                                                \
        memcpy(&value, from, sizeof value);                                                        \
        return value;                                                                              \
    }                                                                                              \
    KM_INLINE void store_##type(void *to, type value) { memcpy(to, &value, sizeof value); }

DEFINE_MEMORY_ACCESS(vfloat)
DEFINE_MEMORY_ACCESS(vint)
DEFINE_MEMORY_ACCESS(vword)
DEFINE_MEMORY_ACCESS(vdouble)
DEFINE_MEMORY_ACCESS(vlong)
DEFINE_MEMORY_ACCESS(vfloat_half)
DEFINE_MEMORY_ACCESS(quad)

KM_INLINE vfloat floats(float value) { return value - (vfloat){0}; }
KM_INLINE vdouble doubles(double value) { return value - (vdouble){0}; }
KM_INLINE vint ints(int32_t value) { return value - (vint){0}; }
KM_INLINE vfloat to_floats(vint value) { return __builtin_convertvector(value, vfloat); }
KM_INLINE vfloat abs_floats(vfloat value) { return (vfloat)((vint)value & INT32_MAX); }
KM_INLINE vdouble abs_doubles(vdouble value) { return (vdouble)((vlong)value & INT64_MAX); }

KM_INLINE vfloat choose_floats(vint where, vfloat if_true, vfloat if_false) {
    return (vfloat)((where & (vint)if_true) | (~where & (vint)if_false));
}

KM_INLINE vdouble choose_doubles(vlong where, vdouble if_true, vdouble if_false) {
    return (vdouble)((where & (vlong)if_true) | (~where & (vlong)if_false));
}

/* Returns all ones in the first `count` lanes, for 0 <= count <= DOUBLES. */
KM_INLINE vlong first_lanes(int64_t count) {
    static const int64_t ramp[16] = {-1, -1, -1, -1, -1, -1, -1, -1};
    return load_vlong(ramp + 8 - count);
}

KM_INLINE vdouble keep_lanes(vlong lanes, vdouble value) { return (vdouble)(lanes & (vlong)value); }

/* ---- Arithmetic ---- */

#ifdef X86
KM_INLINE vfloat min_floats(vfloat a, vfloat b) { return X86(min_ps)(a, b); }
KM_INLINE vfloat max_floats(vfloat a, vfloat b) { return X86(max_ps)(a, b); }
KM_INLINE vdouble min_doubles(vdouble a, vdouble b) { return X86(min_pd)(a, b); }
KM_INLINE vdouble max_doubles(vdouble a, vdouble b) { return X86(max_pd)(a, b); }
KM_INLINE vfloat sqrt_floats(vfloat a) { return X86(sqrt_ps)(a); }
KM_INLINE vdouble sqrt_doubles(vdouble a) { return X86(sqrt_pd)(a); }
#else
KM_INLINE vfloat min_floats(vfloat a, vfloat b) { return choose_floats(a < b, a, b); }
KM_INLINE vfloat max_floats(vfloat a, vfloat b) { return choose_floats(a > b, a, b); }
KM_INLINE vdouble min_doubles(vdouble a, vdouble b) { return choose_doubles((vlong)(a < b), a, b); }
KM_INLINE vdouble max_doubles(vdouble a, vdouble b) { return choose_doubles((vlong)(a > b), a, b); }
KM_INLINE vfloat sqrt_floats(vfloat a) {
    return (vfloat){sqrtf(a[0]), sqrtf(a[1]), sqrtf(a[2]), sqrtf(a[3])};
}
KM_INLINE vdouble sqrt_doubles(vdouble a) { return (vdouble){sqrt(a[0]), sqrt(a[1])}; }
#endif

/* These two may round once or twice, so only screens use them. */
#if defined(X86) && VECTOR_BYTES > 16
KM_INLINE vfloat add_product(vfloat sum, vfloat a, vfloat b) { return X86(fmadd_ps)(a, b, sum); }
KM_INLINE vfloat sub_product(vfloat sum, vfloat a, vfloat b) { return X86(fnmadd_ps)(a, b, sum); }
#elif defined(NEON)
KM_INLINE vfloat add_product(vfloat sum, vfloat a, vfloat b) { return vfmaq_f32(sum, a, b); }
KM_INLINE vfloat sub_product(vfloat sum, vfloat a, vfloat b) { return vfmsq_f32(sum, a, b); }
#else
KM_INLINE vfloat add_product(vfloat sum, vfloat a, vfloat b) { return sum + a * b; }
KM_INLINE vfloat sub_product(vfloat sum, vfloat a, vfloat b) { return sum - a * b; }
#endif

/* This too may round once or twice, so its results must be exact or have an error bound. */
KM_INLINE vdouble add_double_product(vdouble sum, vdouble a, vdouble b) {
#if defined(X86) && VECTOR_BYTES > 16
    return X86(fmadd_pd)(a, b, sum);
#elif defined(NEON)
    return vfmaq_f64(sum, a, b);
#else
    return sum + a * b;
#endif
}

/* Returns exactly a - b. Where adders and multipliers are separate, it evens out their load. */
KM_INLINE vdouble subtract_on_multiplier(vdouble a, vdouble b) {
#if defined(X86) && VECTOR_BYTES > 16
    vdouble one = doubles(1);
    __asm__("" : "+v"(one));
    return X86(fmsub_pd)(a, one, b);
#else
    return a - b;
#endif
}

KM_INLINE vdouble widen(vfloat_half value) {
#if VECTOR_BYTES > 16
    return X86(cvtps_pd)(value);
#elif defined(X86)
    return _mm_cvtps_pd((quad){value[0], value[1]});
#else
    return __builtin_convertvector(value, vdouble);
#endif
}

KM_INLINE vfloat_half narrow(vdouble value) { return __builtin_convertvector(value, vfloat_half); }

/* Loads elements j, j+1, ... of an array of doubles (`is_float64`) or floats. */
KM_INLINE vdouble load_as_doubles(const void *values, int64_t j, bool is_float64) {
    const char *bytes = values;
    return is_float64 ? load_vdouble(bytes + 8 * j) : widen(load_vfloat_half(bytes + 4 * j));
}

/* Adds the upper half of the lanes to the lower, until one is left. */
KM_INLINE double sum_lanes(vdouble value) {
#if VECTOR_BYTES == 64
    __m256d four = _mm512_castpd512_pd256(value) + _mm512_extractf64x4_pd(value, 1);
#elif VECTOR_BYTES == 32
    __m256d four = value;
#endif
#if VECTOR_BYTES > 16
    __m128d two = _mm256_castpd256_pd128(four) + _mm256_extractf128_pd(four, 1);
#else
    vdouble two = value;
#endif
    return two[0] + two[1];
}

KM_INLINE double min_lane(vdouble value) {
#if VECTOR_BYTES == 64
    return _mm512_reduce_min_pd(value);
#else
    double minimum = value[0];
    UNROLL for (int lane = 1; lane < DOUBLES; lane++) minimum =
        value[lane] < minimum ? value[lane] : minimum;
    return minimum;
#endif
}

KM_INLINE double max_lane(vdouble value) { return -min_lane(-value); }

/* Returns table[indices]. A short table is permuted in registers. A long one takes scalar loads,
   because gathers are slower on many processors. */
KM_INLINE vfloat look_up(const float *table, int size, const int32_t *indices) {
#if VECTOR_BYTES == 64
    if (size <= 2 * FLOATS) {
        return _mm512_permutex2var_ps(load_vfloat(table), (__m512i)load_vint(indices),
                                      load_vfloat(table + FLOATS));
    }
#elif VECTOR_BYTES == 32
    if (size <= FLOATS)
        return _mm256_permutevar8x32_ps(load_vfloat(table), (__m256i)load_vint(indices));
#endif
    vfloat values;
    UNROLL for (int lane = 0; lane < FLOATS; lane++) values[lane] = table[indices[lane]];
    return values;
}

/* ---- Masks over float lanes ---- */

#if VECTOR_BYTES == 64
typedef __mmask16 vmask;
KM_INLINE vmask not_above(vfloat a, vfloat b) { return _mm512_cmp_ps_mask(a, b, _CMP_NGT_UQ); }
KM_INLINE vmask unequal(vint a, vint b) { return _mm512_cmpneq_epi32_mask((__m512i)a, (__m512i)b); }
KM_INLINE uint32_t mask_bits(vmask mask) { return mask; }
KM_INLINE vint or_where(vmask mask, vint a, vint b) {
    return (vint)_mm512_mask_or_epi32((__m512i)a, mask, (__m512i)a, (__m512i)b);
}
KM_INLINE vfloat min_where_above(vfloat minimum, vfloat a, vfloat limit) {
    return _mm512_mask_min_ps(minimum, _mm512_cmp_ps_mask(a, limit, _CMP_GT_OQ), minimum, a);
}
KM_INLINE uint32_t bits_not_above(vdouble a, vdouble b) {
    return _mm512_cmp_pd_mask(a, b, _CMP_NGT_UQ);
}
#else
typedef vint vmask;
KM_INLINE vmask not_above(vfloat a, vfloat b) { return ~(a > b); }
KM_INLINE vmask unequal(vint a, vint b) { return a != b; }
KM_INLINE vint or_where(vmask mask, vint a, vint b) { return a | (mask & b); }
KM_INLINE vfloat min_where_above(vfloat minimum, vfloat a, vfloat limit) {
    return min_floats((vfloat)((vint)a | not_above(a, limit)), minimum); /* all ones is a NaN */
}
#ifdef X86
KM_INLINE uint32_t mask_bits(vmask mask) { return X86(movemask_ps)((vfloat)mask); }
KM_INLINE uint32_t bits_not_above(vdouble a, vdouble b) {
    return X86(movemask_pd)((vdouble) ~(a > b));
}
#else
KM_INLINE uint32_t mask_bits(vmask mask) {
    return (mask[0] & 1) | (mask[1] & 2) | (mask[2] & 4) | (mask[3] & 8);
}
KM_INLINE uint32_t bits_not_above(vdouble a, vdouble b) {
    return (uint32_t)!(a[0] > b[0]) | (uint32_t)!(a[1] > b[1]) << 1;
}
#endif
#endif

/* Writes first + lane for each set bit, and perhaps more up to a vector. Returns how many. */
KM_INLINE int list_bits(uint32_t bits, int32_t first, int32_t *out) {
#if VECTOR_BYTES == 64
    vint lanes = (vint){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15} + first;
    store_vint(out, (vint)_mm512_maskz_compress_epi32((vmask)bits, (__m512i)lanes));
    return __builtin_popcount(bits);
#else
    int count = 0;
    KM_EACH_BIT(lane, bits) out[count++] = first + (int32_t)lane;
    return count;
#endif
}

/* ---- Transposition ---- */

KM_INLINE vfloat join_quads(const quad part[QUADS]) {
#if VECTOR_BYTES == 64
    vfloat whole = _mm512_broadcast_f32x4(part[0]);
    whole = _mm512_mask_broadcast_f32x4(whole, 0x00f0, part[1]);
    whole = _mm512_mask_broadcast_f32x4(whole, 0x0f00, part[2]);
    return _mm512_mask_broadcast_f32x4(whole, 0xf000, part[3]);
#elif VECTOR_BYTES == 32
    return _mm256_insertf128_ps(_mm256_castps128_ps256(part[0]), part[1], 1);
#else
    return part[0];
#endif
}

/* Transposes the 4 x 4 block at each quad position of four vectors. */
KM_INLINE void transpose_quads(vfloat v[4]) {
#ifdef X86
    vfloat low01 = X86(unpacklo_ps)(v[0], v[1]), high01 = X86(unpackhi_ps)(v[0], v[1]);
    vfloat low23 = X86(unpacklo_ps)(v[2], v[3]), high23 = X86(unpackhi_ps)(v[2], v[3]);
    v[0] = X86(shuffle_ps)(low01, low23, 0x44);
    v[1] = X86(shuffle_ps)(low01, low23, 0xee);
    v[2] = X86(shuffle_ps)(high01, high23, 0x44);
    v[3] = X86(shuffle_ps)(high01, high23, 0xee);
#else
    vfloat original[4] = {v[0], v[1], v[2], v[3]};
    UNROLL for (int c = 0; c < 4; c++) v[c] =
        (vfloat){original[0][c], original[1][c], original[2][c], original[3][c]};
#endif
}

/* Returns the sum of the lanes of each of four vectors. */
KM_INLINE int_quad sum_lanes_of_four(const vint v[4]) {
    vfloat columns[4] = {(vfloat)v[0], (vfloat)v[1], (vfloat)v[2], (vfloat)v[3]};
    transpose_quads(columns);
    vint sums = ((vint)columns[0] + (vint)columns[1]) + ((vint)columns[2] + (vint)columns[3]);
#if VECTOR_BYTES == 64
    __m256i two = _mm256_add_epi32(_mm512_castsi512_si256((__m512i)sums),
                                   _mm512_extracti64x4_epi64((__m512i)sums, 1));
#elif VECTOR_BYTES == 32
    __m256i two = (__m256i)sums;
#endif
#if VECTOR_BYTES > 16
    return (int_quad)_mm256_castsi256_si128(two) + (int_quad)_mm256_extracti128_si256(two, 1);
#else
    return sums;
#endif
}

KM_INLINE float max_float(vfloat value) {
#if VECTOR_BYTES == 64
    return _mm512_reduce_max_ps(value);
#else
    float largest = value[0];
    UNROLL for (int lane = 1; lane < FLOATS; lane++) {
        largest = value[lane] > largest ? value[lane] : largest;
    }
    return largest;
#endif
}

/* ---- 8-bit dot products ---- add_byte_products adds, in each lane, four row bytes times four
   signed centre bytes. Row bytes carry ROW_BYTE_BIAS; centre bytes lie within CENTER_BYTE_LIMIT,
   which is 0 where int8 is no faster. */

#if defined(__AVX512VNNI__)
enum { ROW_BYTE_BIAS = 128, CENTER_BYTE_LIMIT = 127 };
KM_INLINE vint add_byte_products(vint sum, vint row, vint center) {
    /* Given the intrinsic, GCC 12 copies every accumulator at every step. */
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(row), "v"(center));
    return sum;
}
#elif defined(__AVXVNNI__)
enum { ROW_BYTE_BIAS = 128, CENTER_BYTE_LIMIT = 127 };
KM_INLINE vint add_byte_products(vint sum, vint row, vint center) {
    __asm__("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum) : "x"(row), "x"(center));
    return sum;
}
#elif defined(__AVX2__)
enum { ROW_BYTE_BIAS = 128, CENTER_BYTE_LIMIT = 64 }; /* 2 * 255 * 64 does not saturate 16 bits */
KM_INLINE vint add_byte_products(vint sum, vint row, vint center) {
    typedef long long vbits __attribute__((vector_size(VECTOR_BYTES)));
    vbits pairs = X86(maddubs_epi16)((vbits)row, (vbits)center);
    return sum + (vint)X86(madd_epi16)(pairs, X86(set1_epi16)(1));
}
#elif defined(__ARM_FEATURE_DOTPROD)
enum { ROW_BYTE_BIAS = 0, CENTER_BYTE_LIMIT = 127 };
KM_INLINE vint add_byte_products(vint sum, vint row, vint center) {
    return vdotq_s32(sum, (int8x16_t)row, (int8x16_t)center);
}
#else
enum { ROW_BYTE_BIAS = 0, CENTER_BYTE_LIMIT = 0 };
/* Approximate k-means needs it all the same. Its centres keep two products within 16 bits. */
KM_INLINE vint add_byte_products(vint sum, vint row, vint center) {
    typedef int16_t vshort __attribute__((vector_size(VECTOR_BYTES)));
    typedef uint16_t vhalf __attribute__((vector_size(VECTOR_BYTES)));
    vshort even = ((vshort)((vhalf)row << 8) >> 8) * ((vshort)((vhalf)center << 8) >> 8);
    vint pairs = (vint)(even + ((vshort)row >> 8) * ((vshort)center >> 8));
    return sum + (pairs >> 16) + ((vint)((vword)pairs << 16) >> 16);
}
#endif
