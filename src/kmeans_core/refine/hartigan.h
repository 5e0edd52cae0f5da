/* Hartigan's method (1975) moves a single row to another cluster whenever that lowers the inertia,
   allowing for the shift of both means. It escapes local optima of Lloyd's algorithm. */
#pragma once

#include "exact/centers.h"

/* `values`, [k][d], must be the means of their nearest rows, whose total weights are
   `cluster_weights`, [k]. Both are updated. A row may move to any of its three nearest centres. The
   first `n_fixed` centres do not move. */
km_status km_hartigan(km_team *team, const km_rows *rows, int k, int n_fixed, double *values,
                      double *cluster_weights, int64_t *n_moves);
