/* What each cluster would gain by being split in two along its main axis.

   The axis comes from power iteration on the cluster's coreset. Each cluster is worked on by one
   thread in row order, so the bits do not depend on the team. */
#pragma once

#include "refine/coreset.h"

typedef struct {
    int64_t row;
    double weight, squared;
} km_sampled;

typedef struct km_splitter km_splitter;

typedef struct {
    km_pool pool;
    const km_rows *rows;
    km_centers centers;
    int n_fixed, room;
    km_sampled *samples; /* [k][room] */
    int32_t *n_sampled;
    const double *inertia;
    double *gains;
    km_splitter *splitters;
} km_splits;

/* `self` must be zeroed, and its pool freed whatever the status. Of `rows`, only those of the
   coresets are read. The cluster of a fixed centre gains only by the half that leaves it. */
km_status km_find_splits(km_splits *self, km_team *team, const km_rows *rows, const km_rows *points,
                         int n_fixed, const km_coresets *coresets, const double *inertia);

/* The centres of the two halves, as [2][d]. A fixed centre is the first. */
void km_split_centers(km_splits *self, int cluster, double *halves);
