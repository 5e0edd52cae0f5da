/* Soft assignment, in which every row pulls on every centre (see km_soft_exponents).

   These sums round, so rows are summed in blocks whose size depends on the shape alone, and the
   blocks are added in order. */
#pragma once

#include "metric/workspace.h"
#include "simd/variants.h"

/* Moves each of `points` by the mean of its pulls, times `step`, into `moved`, [k][d]. A point that
   nothing pulls stays. `objective` is the sum of forces times squared distances before the move. */
km_status km_soft_step(km_team *team, const km_rows *rows, const km_rows *points,
                       km_soft_exponents exponents, double step, double *moved, double *objective);

/* `out` is [n][k], of doubles or floats. */
km_status km_memberships(km_team *team, const km_rows *rows, const km_rows *points,
                         double ratio_exponent, void *out, bool is_float64_output);
