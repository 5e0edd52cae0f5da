/* The inertia of any interval of sorted values, from prefix sums.

   The inertia is a difference of large numbers, so the sums are double-doubles. They accumulate
   outward from the value nearest zero, so that no interval loses precision to values larger than
   its own. */
#pragma once

#include "base/pool.h"
#include "simd/extended.h"

/* Each moment is a high part followed by a low part. */
typedef struct {
    double weight[2], sum[2], squares[2];
} km_moments;

/* Returns n + 1 prefix sums, of which element b less element a gives the moments of the values
   a..b-1. Values and weights are rescaled by powers of two. */
km_moments *km_prefix_moments(km_pool *pool, const double *values, const double *weights,
                              int64_t n);

KM_INLINE vextended km_moment_difference(const double a[2], const double b[2],
                                         const double end[2]) {
    vextended moment = two_sum(doubles(end[0]), -(vdouble){a[0], b[0]});
    return two_sum(moment.high, moment.low + (end[1] - (vdouble){a[1], b[1]}));
}

/* Returns the inertias of the intervals a..end and b..end, one in each lane. */
KM_INLINE vdouble km_interval_costs(const km_moments *a, const km_moments *b,
                                    const km_moments *end) {
    vextended weight = km_moment_difference(a->weight, b->weight, end->weight);
    vextended sum = km_moment_difference(a->sum, b->sum, end->sum);
    vextended squares = km_moment_difference(a->squares, b->squares, end->squares);
    vextended whole = extended_product(squares, weight), between = extended_product(sum, sum);
    vdouble cost = ((whole.high - between.high) + (whole.low - between.low)) / weight.high;
    /* A single value costs exactly 0. The rounding error of a huge one would exceed every true
       cost. */
    return keep_lanes((vlong){-(end - a > 1), -(end - b > 1)}, max_doubles(cost, doubles(0)));
}
