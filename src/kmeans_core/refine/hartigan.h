/* Hartigan's method (1975): a single row changes cluster whenever that lowers the inertia, counting
   how both centres would follow it. It escapes optima at which Lloyd's iteration stops. */
#pragma once

#include "exact/centers.h"

/* `values`, [k][d], are the means of their nearest rows, with these weights; both are updated. A
   row may move to any of its few nearest centres. */
km_status km_hartigan(km_team *team, const km_rows *rows, int k, int n_fixed, double *values,
                      double *cluster_weights, int64_t *n_moves);
