/* The update of mini-batch k-means (Sculley, 2010), which adds labelled rows to moving averages.
   One thread adds each cluster's rows in order, so the result does not depend on the threads. */
#pragma once

#include "base/loops.h"
#include "rows/reader.h"

typedef struct {
    int k;
    double *means, *weights; /* [k][d], and the decayed weights, [k] */
    double *costs;           /* [k], receives the batch's inertia about the previous means */

    /* One step of power iteration for each batch (Oja, 1982) tracks each cluster's principal
       axis. */
    double *axes;         /* [k][d], of length 1; may be NULL */
    double *axis_inertia; /* [k], the inertia along the axis; 0 until there is one */
} km_moving_averages;

/* The previous weights are multiplied by `decay`. `distance_scale` is a power of two near the
   inverse of the rows' scale, which keeps products of distances in range. */
km_status km_minibatch_update(km_team *team, const km_rows *rows, const int32_t *labels,
                              double decay, double distance_scale, km_moving_averages *averages);
