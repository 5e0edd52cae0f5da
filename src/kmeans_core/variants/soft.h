/* Fuzzy c-means (Bezdek, 1981) and k-harmonic means (Zhang, Hsu and Dayal, 1999), in which every
   row has a soft weight in every centre's mean (see km_soft_exponents).

   These sums are rounded. To keep them independent of the number of threads, rows are summed in
   blocks that depend only on the shape of the data, and the blocks are added in order. */
#pragma once

#include "metric/pairwise.h"
#include "simd/variants.h"

/* Moves each centre the fraction `step` of the way to its weighted mean, and writes it to `moved`,
   [k][d]. A centre without weight stays. `objective` receives the sum of soft weights times squared
   distances before the move. */
km_status km_soft_step(km_team *team, const km_rows *rows, const km_rows *points,
                       km_soft_exponents exponents, double step, double *moved, double *objective);

/* Writes the memberships to `out`, [n][k], as doubles or floats. */
km_status km_memberships(km_team *team, const km_rows *rows, const km_rows *points,
                         double ratio_exponent, void *out, bool is_float64_output);
