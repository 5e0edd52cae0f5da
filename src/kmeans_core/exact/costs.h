/* The inertia of a labelling, by cluster: exact distances, summed without rounding. */
#pragma once

#include "exact/centers.h"
#include "exact/exact_sums.h"

/* The caller provides the arrays. */
typedef struct {
    double total;
    double *inertia;       /* [k] */
    int64_t *sizes;        /* [k]: the number of rows, whatever their weight */
    double *farthest;      /* [k]: the greatest squared distance of a row of positive weight */
    int64_t *farthest_row; /* [k]: the lowest such row, or -1 if that distance is 0 */
    int32_t *labels;       /* [n], or NULL: receives a copy of the labels */
    double *squared;       /* [n], or NULL: receives the squared distances */
    km_exact_sums *exact;  /* or NULL: `inertia` is added to it before it is rounded */
} km_costs;

km_status km_measure_costs(km_team *team, const km_rows *rows, const km_centers *centers,
                           const int32_t *labels, km_costs *costs);

/* Does the same for given distances, in any metric. Rows with a negative label are skipped. */
km_status km_sum_costs(km_team *team, const km_rows *rows, int k, const int32_t *labels,
                       const double *distances, km_costs *costs);

/* Adds each row's weight to the sum for its label. Rows with a negative label are skipped. */
km_status km_sum_weights(km_team *team, const km_rows *rows, const int32_t *labels,
                         km_exact_sums *sums);
