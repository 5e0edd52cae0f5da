/* How far the centres moved in an update, and whether that is little enough to stop. */
#pragma once

#include "exact/centers.h"

typedef struct {
    const km_centers *centers;
    double *shifts;     /* squared; whoever moves the centres fills them in */
    double *gaps;       /* squared, to each centre's neighbour */
    int32_t *neighbors; /* some other centre, usually the nearest */
} km_center_shift;

void km_center_shift_init(km_center_shift *self, km_pool *pool, const km_centers *centers);

/* The sum of the squared shifts. */
double km_total_shift(const km_center_shift *self, bool *any_moved);

/* Whether the shifts, each over the gap to the nearest other centre, have squares that sum to
   `tolerance` or less. */
km_status km_has_converged(km_center_shift *self, km_team *team, double tolerance, bool *settled);

/* The motion of centres that are computed elsewhere. */
typedef struct {
    km_pool pool;
    km_centers centers;
    km_center_shift shift_state;
    double *point;
} km_track;

/* `self` must be zeroed, and its pool freed whatever the status. */
km_status km_track_init(km_track *self, km_team *team, const km_rows *points);
void km_track_move(km_track *self, const km_rows *points);
