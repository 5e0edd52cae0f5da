/* Hartigan's method (1975) moves a single row to another cluster whenever that lowers the inertia,
   allowing for the shift of both means. It escapes local optima of Lloyd's algorithm. */
#pragma once

#include "exact/centers.h"

/* A move must cost less than this share of what it saves, so that rounding cannot make a cycle. */
#define KM_HARTIGAN_MARGIN (1 - 0x1p-40)

/* Returns the change in a cluster's inertia per unit of weighted squared distance, when a row of
   this weight joins it. A negative weight stands for a row that leaves. */
static inline double km_hartigan_factor(double cluster_weight, double weight) {
    double after = cluster_weight + weight;
    return after > 0x1p-30 * cluster_weight ? cluster_weight / after
                                            : 0; /* never empty a cluster */
}

/* `values`, [k][d], must be the means of their nearest rows, whose total weights are
   `cluster_weights`, [k]. Both are updated. A row may move to any of its three nearest centres. The
   first `n_fixed` centres do not move. */
km_status km_hartigan(km_team *team, const km_rows *rows, int k, int n_fixed, double *values,
                      double *cluster_weights, int64_t *n_moves);
