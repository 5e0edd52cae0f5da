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

static inline void add_term(const double from[2], vextended term, double to[2]) {
    vextended sum = two_sum(doubles(from[0]), term.high);
    sum = two_sum(sum.high, sum.low + (term.low + from[1]));
    to[0] = sum.high[0];
    to[1] = sum.low[0];
}

static inline void add_value(const km_moments *from, double value, double weight, km_moments *to) {
    vextended sum = two_product(doubles(weight), doubles(value));
    add_term(from->weight, (vextended){.high = doubles(weight)}, to->weight);
    add_term(from->sum, sum, to->sum);
    add_term(from->squares, extended_product(sum, (vextended){.high = doubles(value)}),
             to->squares);
}

/* Returns n + 1 prefix sums, of which element b less element a gives the moments of the values
   a..b-1. Values and weights are rescaled by powers of two. */
static inline km_moments *km_prefix_moments(km_pool *pool, const double *values,
                                            const double *weights, int64_t n) {
    km_moments *moments;
    if (!KM_ALLOC(pool, moments, n + 1)) return NULL;
    double max_weight = 0;
    for (int64_t i = 0; i < n; i++) max_weight = weights[i] > max_weight ? weights[i] : max_weight;
    /* These powers of two keep products of moments as far as possible from overflow and
       underflow. */
    double weight_scale = ldexp(1, (int)km_min(-km_exponent(max_weight), 1000));
    double value_scale = ldexp(1, 400 - (int)km_max(km_exponent(values[n - 1] - values[0]), -600));
    int64_t origin = 0;
    while (origin + 1 < n && fabs(values[origin + 1]) < fabs(values[origin])) origin++;
    moments[origin] = (km_moments){0};
    for (int64_t i = origin; i < n; i++)
        add_value(&moments[i], (values[i] - values[origin]) * value_scale,
                  weights[i] * weight_scale, &moments[i + 1]);
    for (int64_t i = origin - 1; i >= 0; i--)
        add_value(&moments[i + 1], (values[i] - values[origin]) * value_scale,
                  -weights[i] * weight_scale, &moments[i]);
    return moments;
}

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
