/* The weighted median of every feature in each cluster, by quickselect (Hoare, 1961). */
#pragma once

#include "base/team.h"
#include "rows/reader.h"

/* Where the weight divides evenly between two values, the median is their midpoint. Rows with a
   negative label are left out. `medians`, [k][d], is not written for a cluster without weight. */
km_status km_cluster_medians(km_team *team, const km_rows *rows, const int32_t *labels, int k,
                             double *medians);
