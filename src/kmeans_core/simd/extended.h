/* Arithmetic in twice the precision of a double.

   Products are split by Dekker's method (1971), which needs no fused multiply-add and so behaves
   alike on every processor, in underflow too. */
#pragma once

#include "simd/vector.h"

/* A value held as high + low. */
typedef struct {
    vdouble high, low;
} vextended;

/* Returns a + b and its rounding error, exactly (Knuth's TwoSum). */
KM_INLINE vextended two_sum(vdouble a, vdouble b) {
    vdouble sum = a + b, from_b = sum - a;
    return (vextended){.high = sum, .low = (a - (sum - from_b)) + (b - from_b)};
}

KM_INLINE vextended add_extended(vextended sum, vdouble term) {
    vextended next = two_sum(sum.high, term);
    return (vextended){.high = next.high, .low = sum.low + next.low};
}

KM_INLINE vextended veltkamp_split(vdouble value) {
    vdouble scaled = value * (0x1p27 + 1), high = scaled - (scaled - value);
    return (vextended){.high = high, .low = value - high};
}

/* Returns a * b and its rounding error, exactly unless they underflow. */
KM_INLINE vextended two_product(vdouble a, vdouble b) {
    vextended x = veltkamp_split(a), y = veltkamp_split(b);
    vdouble product = a * b;
    vdouble error = x.high * y.high - product + x.high * y.low + x.low * y.high + x.low * y.low;
    return (vextended){.high = product, .low = error};
}

KM_INLINE vextended extended_product(vextended a, vextended b) {
    vextended product = two_product(a.high, b.high);
    product.low += a.high * b.low + a.low * b.high;
    return product;
}
