/* How far the centres moved in an update, and whether that is little enough to stop. */
#pragma once

#include "exact/centers.h"

typedef struct {
    km_centers *centers;
    double *shifts;     /* [k], squared; the code that moves the centres fills them in */
    int32_t *neighbors; /* [k]: some other centre, usually the nearest */
    double *gaps;       /* [k]: the squared distance to that centre */
    double *point;      /* [d], scratch for km_center_shift_move */
} km_center_shift;

/* Follows `centers`, which must outlive it. */
void km_center_shift_init(km_center_shift *self, km_pool *pool, km_centers *centers);

/* Follows a copy of `points`, for centres that are computed elsewhere. */
km_status km_center_shift_from_rows(km_center_shift *self, km_pool *pool, km_team *team,
                                    const km_rows *points);

/* For such a copy, moves the centres to `points`, and records the shifts. */
void km_center_shift_move(km_center_shift *self, const km_rows *points);

/* Returns the sum of the squared shifts. */
double km_total_shift(const km_center_shift *self, bool *any_moved);

/* Tells whether the shifts, each divided by the distance to the nearest other centre, have squares
   that sum to `tolerance` or less. */
km_status km_has_converged(km_center_shift *self, km_team *team, double tolerance, bool *converged);
