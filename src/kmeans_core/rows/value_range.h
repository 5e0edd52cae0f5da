/* One pass that finds the size and precision of the values, and any that is not finite. */
#pragma once

#include "base/team.h"
#include "rows/reader.h"

/* With fewer rows, averaging a sample would add noticeably to the cost of a fit. */
enum { KM_MIN_ROWS_TO_AVERAGE = 1024 };

/* Finds a central point that outliers cannot move far: a median, refined to a trimmed mean if there
   are at least `min_rows_to_average` rows. It is zero for sparse rows. */
km_status km_robust_center(const km_rows *rows, int min_rows_to_average, double *center);

/* Measures the rows about `origin`, which is taken as zero if it is NULL or they are sparse. */
km_status km_measure_range(km_team *team, const km_rows *rows, const double *origin,
                           km_value_range *range);
