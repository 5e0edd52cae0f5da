/* The coordinate frame of the screens, in which a point x is (x - origin) * scale.

   Any frame gives the same labels. A good one keeps the rounding errors of float32 and int8 small
   beside the distances between centres, so that few exact distances are needed. */
#pragma once

#include "rows/value_range.h"
#include "simd/screen.h"

/* Fits a frame to `points`, which are the rows themselves or the centres, and stores the range of
   their values about its origin. The frame serves any rows that agree with `rows` in being sparse
   and in being read as float64. `min_rows_to_average` is that of km_robust_center. */
km_status km_fit_frame(km_frame *frame, km_pool *pool, km_team *team, const km_rows *points,
                       const km_rows *rows, int min_rows_to_average, km_value_range *range);

/* These convert a true distance to a float in the frame, rounding outward. */
static inline float km_upper_in_frame(const km_frame *frame, double distance) {
    return (float)(distance * frame->scale * (1 + 0x1p-21)) + frame->margin;
}

static inline float km_lower_in_frame(const km_frame *frame, double distance) {
    double lower = distance * frame->scale * (1 - 0x1p-21) - frame->margin;
    return (float)(lower < 0x1p100 ? lower : 0x1p100);
}
