/* Assignment by scanning, with or without triangle-inequality bounds.

   Each row keeps an upper bound on the distance to its centre, and for each group of centres a
   lower bound on the distance to the others in it. When centres move, the bounds are loosened by as
   much, and a row whose upper bound is below every lower bound keeps its label. One group is
   Hamerly's algorithm (2010), groups of one are Elkan's (2003), and between them lies Yinyang (Ding
   et al., 2015), all in the simplified forms of Newling and Fleuret (2016). With no bounds it is
   Lloyd's. */
#pragma once

#include "assign/strategy.h"
#include "screen/screen_data.h"

/* `algorithm` is any but KM_FILTERING. Only KM_YINYANG reads `group_size`, a power of two. */
km_strategy *km_bounds_strategy(km_pool *pool, const km_team *team, km_screen_data *screen_data,
                                const km_centers *centers, km_cluster_sums *sums,
                                km_algorithm algorithm, int group_size);

/* Returns the bytes that the bounds of n rows take. */
double km_bounds_bytes(int64_t n, int64_t k, km_algorithm algorithm, int group_size);
