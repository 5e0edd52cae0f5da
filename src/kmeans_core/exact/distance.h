/* Exact squared distances between rows of any kind and centres. */
#pragma once

#include "exact/centers.h"

/* From row first + ids[i], or first + i if `ids` is NULL, to centre which[i]. */
void km_distances(km_reader *reader, const km_centers *centers, int64_t first, const int32_t *ids,
                  const int32_t *which, int64_t count, double *squared);

/* The sum over the stored entries, plus the rest of the centre's norm. */
double km_sparse_distance(km_sparse_row row, const km_centers *centers, int j);

/* Rough cycles for one distance. */
static inline double km_distance_cycles(const km_rows *rows) {
    return 12 + km_row_length(rows) * (km_is_sparse(rows) ? 8 : 0.25);
}
