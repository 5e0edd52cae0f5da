/* Swaps of medoids, after FasterPAM (Schubert and Rousseeuw, 2021).

   One pass over the rows prices the swap of a candidate with every medoid. Here it does so for a
   tile of candidates, with distances taken on demand, and the best swap among them is made at once.
   Rows are summed in blocks that depend on the shape alone, and the blocks in order. */
#pragma once

#include "metric/workspace.h"
#include "simd/metric.h"

typedef struct {
    int64_t passes; /* in: the most to make over the candidates; out: how many were begun */
    bool converged; /* whether no swap is left that would help */
    double cost;
} km_medoid_search;

/* Improves `medoids`, k rows, in place. `candidates` are rows too. */
km_status km_swap_medoids(km_team *team, const km_rows *rows, km_metric metric, int64_t *medoids,
                          int k, const int64_t *candidates, int64_t n_candidates,
                          km_medoid_search *search);
