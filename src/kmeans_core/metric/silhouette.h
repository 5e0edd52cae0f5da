/* The two means behind each row's silhouette (Rousseeuw, 1987), in memory linear in the rows.

   Each distance is taken once and serves both its rows. The rows lie in a ring of blocks, sorted by
   cluster, and in round r block I meets block I + r. So a row meets the blocks ahead of it in
   ascending order and those behind it in descending order, and on each side has just one cluster's
   sum open. No two tasks of a round share a sum, so the threads do not show in the result. */
#pragma once

#include "metric/workspace.h"
#include "simd/metric.h"

/* `labels` ascend, and every one of `cluster_weights` is positive. `within` gets each row's
   weighted sum of distances to its own cluster, and `between` its least mean distance to another.
 */
km_status km_silhouette(km_team *team, const km_rows *rows, km_metric metric, const int32_t *labels,
                        const double *cluster_weights, double *within, double *between);
