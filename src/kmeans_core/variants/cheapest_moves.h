/* The edges of the min-cost flow: for each pair of clusters, the cheapest row to move between them.

   `min_costs` is always a lower bound on that cost. It is made exact on demand, from a heap of the
   pair's cheapest rows. The heap is filled when first needed, and doubles in size whenever it is
   exhausted. */
#pragma once

#include "exact/centers.h"
#include "metric/pairwise.h"

typedef struct km_move_heap km_move_heap;
typedef struct km_member_list km_member_list;

typedef struct {
    const km_rows *rows;
    int k;
    int32_t *labels;
    int64_t *sizes;
    double *min_costs; /* [from][to] */

    km_centers centers;
    km_center_tiles targets;
    km_distance_workspace *workspaces;
    double *squared;     /* scratch */
    double *own_squared; /* [n], each row's squared distance to its own centre */
    km_move_heap *heaps; /* [from][to] */
    km_member_list *members;
    km_pool *pool;
} km_flow_edges;

/* Labels each row with the centre that minimises weight * squared distance + price. */
km_status km_moves_init(km_flow_edges *self, km_pool *pool, km_team *team, const km_rows *rows,
                        const km_rows *points, const double *prices, int32_t *labels);

/* Returns the bytes that km_moves_init allocates. The heaps grow later, for the pairs in use. */
double km_moves_bytes(int64_t n, int64_t d, int64_t k, int threads);

/* Makes min_costs[from][to] exact, and sets `row` to its row, or to -1 if the cluster is empty. */
km_status km_cheapest_move(km_flow_edges *self, int from, int to, int32_t *row);

km_status km_move_to_cluster(km_flow_edges *self, int32_t row, int to);
