/* What every layer shares: status codes and a few helpers. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef enum { KM_OK, KM_NO_MEMORY, KM_INTERRUPTED, KM_NOT_FINITE } km_status;

#define KM_TRY(call)                                                                               \
    do {                                                                                           \
        km_status try_status = (call);                                                             \
        if (try_status != KM_OK) return try_status;                                                \
    } while (0)

/* This marks a function that is specialised by the constants that its callers pass. */
#define KM_INLINE static inline __attribute__((always_inline))

/* Visits the set bits of a 32-bit mask, lowest first. */
#define KM_EACH_BIT(bit, mask)                                                                     \
    for (uint32_t bit##_left = (mask), bit; bit##_left && (bit = __builtin_ctz(bit##_left), true); \
         bit##_left &= bit##_left - 1)

static inline int64_t km_min(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t km_max(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t km_ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }
static inline int64_t km_round_up(int64_t a, int64_t b) { return km_ceil_div(a, b) * b; }
static inline uint32_t km_low_bits(int64_t count) { return count >= 32 ? ~0u : (1u << count) - 1; }

/* These prefetch into the L1 or the L2 cache. The empty asm keeps GCC from deleting a loop that
   does nothing else. */
KM_INLINE void km_prefetch_l1(const void *address) {
    __builtin_prefetch(address, 0, 3);
    __asm__ volatile("");
}

KM_INLINE void km_prefetch_l2(const void *address) {
    __builtin_prefetch(address, 0, 2);
    __asm__ volatile("");
}

/* Returns the smallest e with |value| < 2^e. */
static inline int km_exponent(double value) {
    int exponent;
    frexp(value, &exponent);
    return exponent;
}
