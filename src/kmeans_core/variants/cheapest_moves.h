/* For each pair of clusters, the cheapest row to move from the one to the other.

   `least` always bounds that cost from below. It is made exact on demand, from a heap of the pair's
   cheapest rows that is filled when first needed, and twice as deep each time it runs dry. */
#pragma once

#include "exact/centers.h"
#include "metric/workspace.h"

typedef struct km_move_heap km_move_heap;
typedef struct km_member_list km_member_list;

typedef struct {
    const km_rows *rows;
    int k;
    int32_t *labels;
    int64_t *sizes;
    double *least; /* [from][to] */

    km_centers centers;
    km_targets targets;
    km_distance_workspace *workspaces;
    double *squared, *own; /* scratch; each row's squared distance to its own centre */
    km_move_heap *offers;  /* [from][to] */
    km_member_list *rosters;
    km_pool *pool;
} km_moves;

/* Labels each row with the centre of least weight * squared distance + price. */
km_status km_moves_init(km_moves *self, km_pool *pool, km_team *team, const km_rows *rows,
                        const km_rows *points, const double *prices, int32_t *labels);

/* Makes least[from][to] exact, and gives its row, or -1 if the cluster is empty. */
km_status km_cheapest_move(km_moves *self, int from, int to, int32_t *row);

km_status km_move(km_moves *self, int32_t row, int to);
