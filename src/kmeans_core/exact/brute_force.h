/* Every squared distance from a few rows, with the centres read once, in place. */
#pragma once

#include "base/loops.h"
#include "rows/reader.h"

/* Tells whether there are so few rows that preparing the centres would cost more than it saves. */
bool km_brute_force_is_faster(const km_rows *rows, const km_rows *points);

/* Allocates `*squared`, [n][k], from the pool. A distance out of range gives KM_NOT_FINITE. */
km_status km_brute_force_distances(km_team *team, km_pool *pool, const km_rows *rows,
                                   const km_rows *points, double **squared);
