/* The labels of least inertia among those that keep every cluster's size within limits (Bradley,
   Bennett and Demiriz, 2000), as a flow of least cost by successive shortest paths.

   Each cluster has a price, and every row is always where its cost plus the price is least. A full
   cluster may have a positive price, and one at its minimum a negative one; once the sizes agree
   with the prices, no labelling is cheaper. Paths run over the k clusters, not the n rows, and last
   iteration's prices leave few rows to move. */
#pragma once

#include "variants/cheapest_moves.h"

enum { KM_MAX_FLOW_ROWS = INT32_MAX };

/* The limits, [k], must allow for the rows. `prices`, [k], may start anywhere, and end optimal. */
km_status km_min_cost_flow(km_team *team, const km_rows *rows, const km_rows *points,
                           const int64_t *min_sizes, const int64_t *max_sizes, double *prices,
                           int32_t *labels);
