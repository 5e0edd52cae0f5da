/* Powers and the arcsine, from their series. They use only operations that IEEE 754 rounds
   exactly, so unlike a C library's they give the same bits on every processor. */
#pragma once

#include "simd/vector.h"

#define UNROLL_SERIES _Pragma("GCC unroll 32")

static const double LN_2 = 0x1.62e42fefa39efp-1, HALF_PI = 0x1.921fb54442d18p0;

/* Added to a small number, it leaves the nearest integer in the low bits. */
static const double INTEGER_SHIFT = 0x1.8p52;

/* Returns log2(x) for normal x > 0, by the series of artanh. */
KM_INLINE vdouble binary_log(vdouble x) {
    vlong exponent = ((vlong)x - (vlong)doubles(0x1.6a09e667f3bcdp-1)) >> 52;
    vdouble near_one = (vdouble)((vlong)x - exponent * (1ll << 52));
    vdouble s = (near_one - 1) / (near_one + 1), series = {0};
    UNROLL_SERIES for (int n = 21; n > 0; n -= 2) series = series * (s * s) + 2 / (LN_2 * n);
    return ((vdouble)(exponent + (vlong)doubles(INTEGER_SHIFT)) - INTEGER_SHIFT) + s * series;
}

/* Returns 2^y, which saturates at 0 and at 2^1023. */
KM_INLINE vdouble binary_exp(vdouble y) {
    y = min_doubles(max_doubles(y, doubles(-1023)), doubles(1023));
    vdouble shifted = y + INTEGER_SHIFT, rest = (y - (shifted - INTEGER_SHIFT)) * LN_2,
            series = {0};
    double coefficient = 1 / 6227020800.0; /* 1 / 13! */
    UNROLL_SERIES for (int n = 13; n >= 0; coefficient *= n--) series =
        series * rest + (n > 1 ? coefficient : 1);
    return series * (vdouble)(((vlong)shifted - (vlong)doubles(INTEGER_SHIFT) + 1023) << 52);
}

/* Returns x^exponent for x >= 0, to within 1 + |log2 of the result| ulps. A subnormal x counts as
   0, and then the exponent must not be negative. */
KM_INLINE vdouble power_of(vdouble x, double exponent) {
    if (exponent == 0) return doubles(1);
    if (exponent == 1) return x;
    if (exponent == 2) return x * x;
    if (exponent == 3) return x * x * x;
    if (exponent == -2) return 1 / (x * x);
    if (exponent == 0.5) return sqrt_doubles(x);
    return keep_lanes((vlong)(x >= 0x1p-1022), binary_exp(exponent * binary_log(x)));
}

/* Returns asin x for 0 <= x <= 1. Above a half, asin x = pi/2 - 2 asin sqrt((1 - x) / 2). */
KM_INLINE vdouble arcsine(vdouble x) {
    enum { TERMS = 24 };
    vlong is_high = (vlong)(x > 0.5);
    vdouble square = choose_doubles(is_high, (1 - x) * 0.5, x * x), series = {0};
    double coefficients[TERMS], central = 1;
    UNROLL_SERIES for (int n = 0; n < TERMS; n++) {
        coefficients[n] = central / (2 * n + 1);
        central *= (2.0 * n + 1) / (2 * n + 2);
    }
    UNROLL_SERIES for (int n = TERMS - 1; n >= 0; n--) series = series * square + coefficients[n];
    return choose_doubles(is_high, HALF_PI - 2 * sqrt_doubles(square) * series, x * series);
}
