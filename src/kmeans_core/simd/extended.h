/* Arithmetic in twice the precision of a double.

   Products are split by Dekker's method (1971), which needs no fused multiply-add and so behaves
   alike on every processor, in underflow too. */
#pragma once

#include "simd/vector.h"

/* A value held as high + low. */
typedef struct {
    vdouble high, low;
} vextended;

KM_INLINE vextended exact_sum(vdouble a, vdouble b) {
    vdouble sum = a + b, from_b = sum - a;
    return (vextended){sum, (a - (sum - from_b)) + (b - from_b)};
}

KM_INLINE vextended add_extended(vextended sum, vdouble term) {
    vextended next = exact_sum(sum.high, term);
    return (vextended){next.high, sum.low + next.low};
}

KM_INLINE vextended halves(vdouble value) {
    vdouble spread = value * (0x1p27 + 1), high = spread - (spread - value);
    return (vextended){high, value - high};
}

KM_INLINE vextended exact_product(vdouble a, vdouble b) {
    vextended x = halves(a), y = halves(b);
    vdouble product = a * b;
    return (vextended){product,
                       x.high * y.high - product + x.high * y.low + x.low * y.high + x.low * y.low};
}

KM_INLINE vextended extended_product(vextended a, vextended b) {
    vextended product = exact_product(a.high, b.high);
    return (vextended){product.high, product.low + (a.high * b.low + a.low * b.high)};
}
