/* Takes a batch of labelled rows into moving averages. One thread takes each cluster's rows, in
 * order. */
#pragma once

#include "base/team.h"
#include "rows/reader.h"

typedef struct {
    int k;
    double *means, *masses; /* [k][d] and [k] */
    double *costs;          /* out: the batch's weighted squared distances to the means before */

    /* One step of power iteration a batch (Oja, 1982) follows each cluster's main axis. */
    double *axes;    /* [k][d], of length 1; may be NULL */
    double *spreads; /* the mass times the variance along it; 0 until there is an axis */
} km_averages;

/* What was there counts for `keep` of its weight. `unit` is a power of two, about one over the
   rows' spread. */
km_status km_minibatch_update(km_team *team, const km_rows *rows, const int32_t *labels,
                              double keep, double unit, km_averages *averages);
