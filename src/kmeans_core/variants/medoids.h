/* The swap phase of k-medoids, after FasterPAM (Schubert and Rousseeuw, 2021).

   One pass over the rows evaluates the swaps of a tile of candidates with every medoid, with
   distances computed on demand, and the best of those swaps is made at once. Rows are summed in
   blocks that depend only on the shape of the data, and the blocks are added in order, so the
   result does not depend on the number of threads. */
#pragma once

#include "metric/pairwise.h"

typedef struct {
    int64_t max_passes; /* the limit on passes over the candidates; the other fields are results */
    int64_t n_passes;
    bool converged; /* whether no swap would lower the cost */
    double cost;
} km_medoid_search;

/* Improves `medoids`, [k], in place. Both they and `candidates` are row indices. */
km_status km_swap_medoids(km_team *team, const km_rows *rows, km_metric metric, int64_t *medoids,
                          int k, const int64_t *candidates, int64_t n_candidates,
                          km_medoid_search *search);
