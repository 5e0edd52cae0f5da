/* The nearest points of a kd-tree to a query (Friedman, Bentley and Finkel, 1977). */
#pragma once

#include "base/heap.h"
#include "tree/tree.h"

/* The margin on the distance to a box covers the rounding of a sum of this many terms. */
enum { KM_MAX_NEAREST_FEATURES = 8 };

/* Offers a full max-heap the exact squared distance and the row of each point that could enter it.
 */
void km_tree_nearest(const km_kdtree *tree, const double *query, km_heap heap);
