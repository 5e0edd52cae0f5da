/* Exact squared distances between rows of any kind and centres. */
#pragma once

#include "exact/centers.h"

/* Measures row first + ids[i], or first + i if `ids` is NULL, against centre labels[i]. */
void km_distances(km_reader *reader, const km_centers *centers, int64_t first, const int32_t *ids,
                  const int32_t *labels, int64_t count, double *squared);

/* Sums over the row's stored entries, and adds the rest of the centre's squared norm. That rest is
   kept in two doubles with compensated subtraction, so that it survives cancellation. */
double km_sparse_distance(km_sparse_row row, const km_centers *centers, int j);

/* Estimates the cycles that one distance takes. */
static inline double km_distance_cycles(const km_rows *rows) {
    return 12 + km_values_per_row(rows) * (km_is_sparse(rows) ? 8 : 0.25);
}
