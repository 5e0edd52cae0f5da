/* The axes of the head screen, which approximate the leading principal components of a sample.

   Where a few axes hold most of the variance, they rule out most centres with a fraction of the
   products. Any orthonormal axes give the same labels. */
#pragma once

#include "screen/frame.h"

/* Returns the most axes that pay for d features. A fit allows fewer, since a head loosens the
   lower bounds that spare it many products already. */
static inline int km_max_head_axes(int64_t d, bool is_fit) {
    return (int)km_min(KM_MAX_HEAD_AXES, d / (is_fit ? 4 : 2) / 8 * 8);
}

/* Fits axes to dense `points`. It leaves `n_axes` at 0 if too many would be needed, as on noise. */
km_status km_fit_head(km_head *head, km_pool *pool, km_team *team, const km_rows *points,
                      const km_frame *frame, bool is_fit);
