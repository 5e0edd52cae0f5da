/* Takes rows down a binary tree of centres, always to the nearer child, and on a tie the first. */
#pragma once

#include "exact/centers.h"

/* `points` has a centre for each node. `children` is [node][2]: -1 for a leaf, and otherwise later
   nodes. `leaves` gets the node where each row ends. */
km_status km_find_leaves(km_team *team, const km_rows *rows, const km_rows *points,
                         const int32_t *children, int32_t *leaves);
