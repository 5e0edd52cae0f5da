#include "kmeans1d/moments.h"

static void add_term(const double from[2], vextended term, double to[2]) {
    vextended sum = exact_sum(doubles(from[0]), term.high);
    sum = exact_sum(sum.high, sum.low + (term.low + from[1]));
    to[0] = sum.high[0], to[1] = sum.low[0];
}

static void add_value(const km_moments *from, double value, double weight, km_moments *to) {
    vextended sum = exact_product(doubles(weight), doubles(value));
    add_term(from->weight, (vextended){doubles(weight), doubles(0)}, to->weight);
    add_term(from->sum, sum, to->sum);
    add_term(from->squares, extended_product(sum, (vextended){doubles(value), doubles(0)}),
             to->squares);
}

km_moments *km_running_moments(km_pool *pool, const double *values, const double *weights,
                               int64_t n) {
    km_moments *moments;
    if (!KM_ALLOC(pool, moments, n + 1)) return NULL;
    double heaviest = 0;
    for (int64_t i = 0; i < n; i++) heaviest = weights[i] > heaviest ? weights[i] : heaviest;
    /* Powers of two that leave the products of moments as much room as can be, above and below. */
    double per_weight = ldexp(1, (int)km_min(-km_exponent(heaviest), 1000));
    double per_value = ldexp(1, 400 - (int)km_max(km_exponent(values[n - 1] - values[0]), -600));
    int64_t middle = 0;
    while (middle + 1 < n && fabs(values[middle + 1]) < fabs(values[middle])) middle++;
    moments[middle] = (km_moments){0};
    for (int64_t i = middle; i < n; i++) {
        add_value(&moments[i], (values[i] - values[middle]) * per_value, weights[i] * per_weight,
                  &moments[i + 1]);
    }
    for (int64_t i = middle - 1; i >= 0; i--) {
        add_value(&moments[i + 1], (values[i] - values[middle]) * per_value,
                  -weights[i] * per_weight, &moments[i]);
    }
    return moments;
}
