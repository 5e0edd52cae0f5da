/* Each row's nearest centres, in one pass that keeps nothing. */
#pragma once

#include "exact/centers.h"

/* `points` are the centres, as dense rows. `indices` and `squared` are [n][rank], nearest first
   and ties to the lower index; `squared` may be NULL if the rank is 1. KM_NOT_FINITE if a row has
   no finite distance, or a centre is not finite. */
km_status km_nearest(km_team *team, const km_rows *rows, const km_rows *points, int rank,
                     int32_t *indices, double *squared);
