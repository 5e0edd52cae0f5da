/* Assignment by scanning, with or without triangle-inequality bounds.

   Each row keeps an upper bound on the distance to its centre, and for each group of centres a
   lower bound on the distance to the others in it. One group is Hamerly's algorithm (2010), groups
   of one are Elkan's (2003), and between them lies Yinyang (Ding et al., 2015), all in the
   simplified forms of Newling and Fleuret (2016). With no bounds it is Lloyd's. */
#pragma once

#include "assign/strategy.h"
#include "screen/screen_data.h"

/* `group_size` is 0 for no bounds, k or more for one group, and otherwise a power of two. */
km_strategy *km_bounds_strategy(km_pool *pool, const km_team *team, km_screen_data *screen_data,
                                const km_centers *centers, km_cluster_sums *sums, int group_size);
