/* The within-cluster and nearest-cluster distances of the silhouette (Rousseeuw, 1987), in memory
   linear in the number of rows.

   Each pairwise distance is computed once and added for both of its rows. The rows are sorted by
   cluster and divided into blocks, and round r pairs block i with block (i + r) mod n_blocks. A row
   therefore visits the blocks after it in ascending order and those before it in descending order,
   and needs only one running sum in each direction. No two tasks of a round share a sum, so the
   result does not depend on the number of threads. */
#pragma once

#include "metric/pairwise.h"

/* `labels`, [n], must be sorted, and all `cluster_weights` must be positive. `within`, [n],
   receives each row's weighted sum of distances to its own cluster, and `between`, [n], its
   smallest mean distance to another cluster. */
km_status km_silhouette_distances(km_team *team, const km_rows *rows, km_metric metric,
                                  const int32_t *labels, const double *cluster_weights,
                                  double *within, double *between);
