/* What a labelling costs, by cluster: exact distances, summed without rounding. */
#pragma once

#include "exact/centers.h"

/* Digit l of a sum counts units of 2^(32 l - 1074). */
enum { KM_COST_DIGITS = 68 };

typedef struct {
    double total;
    double *inertia;
    int64_t *sizes;        /* rows, whatever their weight */
    double *farthest;      /* the greatest squared distance of a row with weight */
    int64_t *farthest_row; /* the lowest such row, or -1 if that distance is 0 */
    int32_t *labels;       /* by row, if not NULL: a copy of the labels */
    double *squared;       /* by row, if not NULL */
    uint32_t *digits;      /* [KM_COST_DIGITS][k], if not NULL: `inertia` before it was rounded */
    int first_digit, end_digit; /* the others are zero, and are not written */
} km_costs;

/* Fills the arrays of `costs`, which have length k unless they are by row. */
km_status km_measure_costs(km_team *team, const km_rows *rows, const km_centers *centers,
                           const int32_t *labels, km_costs *costs);

/* The same, for distances in any metric that the caller has. Negative labels count for nothing. */
km_status km_sum_costs(km_team *team, const km_rows *rows, int k, const int32_t *labels,
                       const double *distances, km_costs *costs);

/* The same, for centres given as dense rows. */
km_status km_measure_labels(km_team *team, const km_rows *rows, const km_rows *points,
                            const int32_t *labels, km_costs *costs);
