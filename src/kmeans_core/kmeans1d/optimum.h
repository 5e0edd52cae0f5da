/* The optimal grouping of values on a line (Fisher, 1958), in memory linear in their number.

   Charging a penalty for each group removes k from the dynamic programme, and as the cost of a
   group is a Monge function, one pass then solves it. The least cost is convex in k, so some
   penalty gives k groups, or ties a solution with fewer and one with more, which are then spliced
   (Aggarwal, Schieber and Tokuyama, 1994; Gronlund et al., 2017). */
#pragma once

#include "base/team.h"

/* `values` ascend strictly, `weights` are positive, and 1 <= k <= n. Group g is values
   starts[g]..starts[g+1]-1. */
km_status km_optimal_groups(km_team *team, const double *values, const double *weights, int64_t n,
                            int64_t k, int64_t *starts);
