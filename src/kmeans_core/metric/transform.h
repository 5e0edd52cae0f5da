/* Distances from all rows to given points, in any metric but a precomputed one. */
#pragma once

#include "metric/workspace.h"
#include "simd/metric.h"

/* `out` is [n][k], of doubles or floats. */
km_status km_transform(km_team *team, const km_rows *rows, const km_rows *points, km_metric metric,
                       void *out, bool is_float64_output);

/* Each row's nearest point, with ties to the lowest index, and its distance. */
km_status km_nearest_target(km_team *team, const km_rows *rows, const km_rows *points,
                            km_metric metric, int32_t *labels, double *distances);
