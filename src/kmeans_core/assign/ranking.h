/* The n nearest centres of each row, from all of its scores at once.

   A row's scores give a threshold, the centres within it are measured exactly, and those are
   sorted, so the time is linear in k for any n. Threads divide the centres if rows are few. */
#pragma once

#include "screen/screen.h"

typedef struct {
    const km_rows *centers;
    /* The prepared centres, in their own order. If this is NULL, the rows must be dense, and the
       centres are rounded to float32 a tile at a time, as they are read. */
    const km_screen *screen;
    bool is_int8_forced;
    int n_nearest;
    int32_t *indices; /* [n][n_nearest] */
    double *squared;  /* [n][n_nearest]; may be NULL if n_nearest is 1 */
} km_ranking;

km_status km_rank_centers(km_team *team, const km_rows *rows, km_ranking ranking);
