#include "small/one_feature.h"

#include "kmeans1d/optimum.h"

/* A fixed centre is a value that weighs this many times all the rows, and so holds its cluster's
   mean. That misstates a cost by one part in this many, and leaves the moments 60 of their bits. */
static const double FIXED_WEIGHT = 0x1p44;

typedef struct {
    double value, weight;
} weighted_value;

/* This is a stable merge sort, without branches on the values. It returns the array that it ends
   in. */
static weighted_value *sort_values(weighted_value *from, weighted_value *to, int64_t n) {
    for (int64_t width = 1; width < n; width *= 2) {
        for (int64_t first = 0; first < n; first += 2 * width) {
            int64_t middle = km_min(first + width, n), end = km_min(middle + width, n);
            int64_t left = first, right = middle, at = first;
            while (left < middle && right < end) {
                int64_t takes_right = from[right].value < from[left].value;
                to[at++] = from[left + ((right - left) & -takes_right)];
                right += takes_right;
                left += 1 - takes_right;
            }
            for (int64_t rest = left < middle ? left : right; at < end; at++) to[at] = from[rest++];
        }
        weighted_value *sorted = to;
        to = from;
        from = sorted;
    }
    return from;
}

km_status km_optimal_centers(const km_problem *problem, km_team *team, const double *fixed,
                             double *centers, int *n_centers) {
    KM_SCOPED km_pool pool = {0};
    int64_t count = problem->n + problem->n_fixed, n = 0;
    weighted_value *pairs = km_pool_alloc(&pool, 2 * count, sizeof *pairs);
    double *values = km_pool_alloc(&pool, 2 * count, sizeof *values);
    int64_t *starts = km_pool_alloc(&pool, problem->k + 1, sizeof *starts);
    KM_TRY(km_pool_status(&pool));
    double *weights = values + count, fixed_weight = FIXED_WEIGHT * problem->n;
    for (int i = 0; i < problem->n; i++) {
        double weight = problem->weights ? problem->weights[i] / problem->mean_weight : 1;
        pairs[i] = (weighted_value){problem->values[i], weight > 0x1p-900 ? weight : 0x1p-900};
    }
    for (int j = 0; j < problem->n_fixed; j++)
        pairs[problem->n + j] = (weighted_value){fixed[j], fixed_weight};
    pairs = sort_values(pairs, pairs + count, count);
    int n_distinct_fixed = 0;
    for (int64_t i = 0; i < count; i++) {
        if (n == 0 || pairs[i].value != values[n - 1]) {
            values[n] = pairs[i].value;
            weights[n++] = 0;
        }
        n_distinct_fixed += pairs[i].weight == fixed_weight && weights[n - 1] < fixed_weight;
        weights[n - 1] += pairs[i].weight;
    }
    int64_t n_groups = km_min(n, problem->k - problem->n_fixed + n_distinct_fixed);
    KM_TRY(km_optimal_boundaries(team, values, weights, n, n_groups, starts));

    for (int j = 0; j < problem->n_fixed; j++) centers[j] = fixed[j];
    *n_centers = problem->n_fixed;
    for (int64_t g = 0; g < n_groups && *n_centers < problem->k; g++) {
        double weight = 0, offset = 0, origin = values[starts[g]];
        for (int64_t i = starts[g]; i < starts[g + 1]; i++) {
            weight += weights[i];
            offset += weights[i] * (values[i] - origin);
        }
        if (weight < fixed_weight) centers[(*n_centers)++] = origin + offset / weight;
    }
    return KM_OK;
}
