/* Prediction for bisecting k-means: each row descends a binary tree of centres, always to the
   nearer child, and to the first on a tie. */
#pragma once

#include "exact/centers.h"

/* `points` has one centre for each node. `children`, [n_nodes][2], is -1 for a leaf, and otherwise
   holds later nodes. `leaves`, [n], receives the leaf that each row reaches. */
km_status km_find_leaves(km_team *team, const km_rows *rows, const km_rows *points,
                         const int32_t *children, int32_t *leaves);
