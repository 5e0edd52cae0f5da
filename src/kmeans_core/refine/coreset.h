/* A small sample of each cluster, in which far rows are favoured and weighted down to match (a
   lightweight coreset, Bachem et al., 2018), so that a small group on the edge is not missed.

   Sampling is systematic in row order. Chances are counted in whole units, so a part of the rows
   draws just what the whole would, once it knows how many units came before it. */
#pragma once

#include "exact/costs.h"

enum { KM_MAX_CORESET_ROWS = 130 };

typedef struct {
    int64_t count;
    int64_t *rows; /* ascending */
    int32_t *clusters;
    double *shares; /* of the cluster's weight, that each row stands for */
    double *squared;
} km_coresets;

/* The most rows that are drawn from one cluster. */
int km_max_coreset_size(const km_rows *rows);

/* `by_row` has the rows' labels and squared distances; `inertia` and `cluster_weights` are of all
   parts. Adds these rows' units to `passed`, by cluster. `drawn` needs k times the room. */
km_status km_draw_coresets(const km_rows *rows, int k, const km_costs *by_row,
                           const double *inertia, const double *cluster_weights, int64_t *passed,
                           km_coresets *drawn);
