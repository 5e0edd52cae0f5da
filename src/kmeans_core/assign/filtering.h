/* The filtering algorithm of Kanungo et al. (2002).

   Candidates are pruned on the way down the tree. A node left with one candidate is claimed whole,
   through its sums; a leaf left with several takes exact distances. Nodes remember their owner, so
   one that keeps it costs nothing. */
#pragma once

#include "assign/strategy.h"
#include "tree/tree.h"

km_strategy *km_filtering_strategy(km_pool *pool, const km_team *team, const km_tree *tree,
                                   const km_centers *centers, km_cluster_sums *sums);
