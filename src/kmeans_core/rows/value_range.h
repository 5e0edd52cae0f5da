/* One pass that finds the size and precision of the values, and any that is not finite. */
#pragma once

#include "base/team.h"
#include "rows/reader.h"

/* A point amid the rows that outliers cannot drag away. The origin itself, for sparse rows. */
km_status km_robust_center(const km_rows *rows, double *middle);

/* `origin` is taken as zero if it is NULL or the rows are sparse. */
km_status km_measure_range(km_team *team, const km_rows *rows, const double *origin,
                           km_value_range *range);
