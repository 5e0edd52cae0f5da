/* Every squared distance from a few rows, with the centres read once where they lie. Preparing the
   centres for a screen would cost more. */
#pragma once

#include "base/team.h"
#include "rows/reader.h"

bool km_are_few_rows(const km_rows *rows, const km_rows *points);

/* `*squared`, [n][k], comes from the pool. KM_NOT_FINITE if any is not. */
km_status km_few_rows_distances(km_team *team, km_pool *pool, const km_rows *rows,
                                const km_rows *points, double **squared);
