/* Size-constrained assignment (Bradley, Bennett and Demiriz, 2000): the labels of lowest inertia
   that keep every cluster's size within limits, as a min-cost flow by successive shortest paths.

   Each cluster has a price (its dual variable), and the invariant is that every row is in the
   cluster that minimises its cost plus the price. Only a full cluster may have a positive price,
   and only one at its minimum a negative price. Once the sizes satisfy these complementary
   slackness conditions, the labels are optimal. Paths run over the k clusters and not the n rows,
   and the previous iteration's prices leave few rows to move. */
#pragma once

#include "variants/cheapest_moves.h"

enum { KM_MAX_FLOW_ROWS = INT32_MAX };

/* Returns the bytes that km_min_cost_flow allocates before it moves any row. */
double km_min_cost_flow_bytes(int64_t n_rows, int64_t n_features, int64_t k, int threads);

/* Fills `labels`, [n]. The limits, [k], must be feasible for n rows. `prices`, [k], may have any
   initial values, and are replaced by the optimal ones. */
km_status km_min_cost_flow(km_team *team, const km_rows *rows, const km_rows *points,
                           const int64_t *min_sizes, const int64_t *max_sizes, double *prices,
                           int32_t *labels);
