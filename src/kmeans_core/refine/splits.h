/* Estimates the decrease in inertia from splitting each cluster across its principal axis.

   The axis is found by power iteration on the cluster's coreset. One thread processes each cluster,
   in row order, so the result does not depend on the number of threads. */
#pragma once

#include "refine/coreset.h"

typedef struct {
    int64_t row;
    double weight, squared;
} km_coreset_row;

typedef struct km_splitter km_splitter;

typedef struct {
    km_pool pool;
    km_centers centers;
    int n_fixed, capacity;
    km_coreset_row *samples; /* [k][capacity] */
    int32_t *n_sampled;
    const double *inertia;
    double *gains;
    km_splitter *splitters;
} km_splits;

/* Fills `self->gains`, [k]. `self` must be zeroed, and its pool must be freed whatever the status.
   Only the coresets' rows are read. A fixed centre stays, so only the other half adds to its
   gain. */
km_status km_find_splits(km_splits *self, km_team *team, const km_rows *rows, const km_rows *points,
                         int n_fixed, const km_coresets *coresets, const double *inertia);

/* Writes the centres of the two halves to `halves`, [2][d]. A fixed centre is the first. */
void km_split_centers(km_splits *self, int cluster, double *halves);
