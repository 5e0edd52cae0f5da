/* The filtering algorithm of Kanungo et al. (2002).

   Candidates are pruned on the way down the tree: a centre is dropped if another is nearer to every
   point of the node's box. A node left with one candidate is assigned whole, through its sums, and
   a leaf left with several takes exact distances. Nodes keep their labels between passes, so one
   whose label does not change costs nothing. */
#pragma once

#include "assign/strategy.h"
#include "tree/tree.h"

km_strategy *km_filtering_strategy(km_pool *pool, const km_team *team, const km_tree *tree,
                                   const km_centers *centers, km_cluster_sums *sums);
