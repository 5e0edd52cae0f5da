/* Each cluster's weighted median in every feature, by selection. */
#pragma once

#include "base/team.h"
#include "rows/reader.h"

/* Where the weight divides evenly between two values, the median is midway. Rows with a negative
   label are left out, and `medians`, [k][d], is not written for a cluster without weight. */
km_status km_medians(km_team *team, const km_rows *rows, const int32_t *labels, int k,
                     double *medians);
