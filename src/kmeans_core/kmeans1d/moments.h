/* The inertia of any run of sorted values, from running sums.

   That is a difference of large numbers, so the sums have twice the usual precision, and run
   outward from the value nearest zero: no run is then blurred by values larger than its own. */
#pragma once

#include "base/pool.h"
#include "simd/extended.h"

/* Each as a high and a low part. */
typedef struct {
    double weight[2], sum[2], squares[2];
} km_moments;

/* n + 1 of them: values a..b-1 have the moments of b less those of a. The weights are rescaled. */
km_moments *km_running_moments(km_pool *pool, const double *values, const double *weights,
                               int64_t n);

KM_INLINE vextended km_moment_since(const double a[2], const double b[2], const double end[2]) {
    vextended moment = exact_sum(doubles(end[0]), -(vdouble){a[0], b[0]});
    return exact_sum(moment.high, moment.low + (end[1] - (vdouble){a[1], b[1]}));
}

/* Two runs with the same end, one to a lane. */
KM_INLINE vdouble km_group_costs(const km_moments *a, const km_moments *b, const km_moments *end) {
    vextended weight = km_moment_since(a->weight, b->weight, end->weight);
    vextended sum = km_moment_since(a->sum, b->sum, end->sum);
    vextended squares = km_moment_since(a->squares, b->squares, end->squares);
    vextended whole = extended_product(squares, weight), between = extended_product(sum, sum);
    vdouble cost = ((whole.high - between.high) + (whole.low - between.low)) / weight.high;
    /* What rounding left of a lone huge value would swamp every true cost. */
    return keep_lanes((vlong){-(end - a > 1), -(end - b > 1)}, max_doubles(cost, doubles(0)));
}
