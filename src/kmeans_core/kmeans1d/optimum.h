/* Optimal k-means in one dimension (Fisher, 1958), in memory linear in the number of values.

   A penalty for each cluster (Lagrangian relaxation) removes k from the dynamic programme. The cost
   of an interval is a Monge function, so one pass then solves it. The optimal cost is convex in k,
   so some penalty either gives k clusters, or ties a solution with fewer and one with more, which
   are then spliced (Aggarwal, Schieber and Tokuyama, 1994; Gronlund et al., 2017). */
#pragma once

#include "base/team.h"

/* `values`, [n], must be strictly increasing, `weights`, [n], positive, and 1 <= k <= n. Fills
   `starts`, [k + 1], so that cluster j has the values starts[j]..starts[j + 1]-1. */
km_status km_optimal_boundaries(km_team *team, const double *values, const double *weights,
                                int64_t n, int64_t k, int64_t *starts);
