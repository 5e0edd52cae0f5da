/* The distance from every row to every centre. */
#pragma once

#include "exact/centers.h"

/* `points` are the centres, as dense rows. `out` is [n][k], of doubles or floats. */
km_status km_transform(km_team *team, const km_rows *rows, const km_rows *points, void *out,
                       bool wide_out);
