/* A lightweight coreset (Bachem et al., 2018) of each cluster. Distant rows are more likely to be
   sampled, and are weighted down in proportion, so that a small outlying group is not missed.

   Sampling is systematic, in row order. Probabilities are summed in fixed point, so a partition of
   the rows gives the same sample as the whole would, once it knows the sum before it. */
#pragma once

#include "exact/costs.h"

enum { KM_MAX_CORESET_ROWS = 130 };

typedef struct {
    int64_t count;
    int64_t *rows; /* ascending */
    int32_t *clusters;
    double *weights; /* the fraction of its cluster's weight that each row represents */
    double *squared;
} km_coresets;

/* Returns the largest number of rows that is drawn from one cluster. */
int km_max_coreset_size(const km_rows *rows);

/* `by_row` holds the rows' labels and squared distances. `inertia` and `cluster_weights`, [k],
   cover all partitions. The probabilities of these rows are added to `cumulative_units`, [k]. The
   arrays of `drawn` must have k * km_max_coreset_size(rows) elements. */
km_status km_sample_coresets(const km_rows *rows, int k, const km_costs *by_row,
                             const double *inertia, const double *cluster_weights,
                             int64_t *cumulative_units, km_coresets *drawn);
