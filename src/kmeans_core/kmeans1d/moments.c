#include "kmeans1d/moments.h"

static void add_term(const double from[2], vextended term, double to[2]) {
    vextended sum = two_sum(doubles(from[0]), term.high);
    sum = two_sum(sum.high, sum.low + (term.low + from[1]));
    to[0] = sum.high[0];
    to[1] = sum.low[0];
}

static void add_value(const km_moments *from, double value, double weight, km_moments *to) {
    vextended sum = two_product(doubles(weight), doubles(value));
    add_term(from->weight, (vextended){.high = doubles(weight)}, to->weight);
    add_term(from->sum, sum, to->sum);
    add_term(from->squares, extended_product(sum, (vextended){.high = doubles(value)}),
             to->squares);
}

km_moments *km_prefix_moments(km_pool *pool, const double *values, const double *weights,
                              int64_t n) {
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
