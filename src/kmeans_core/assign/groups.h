/* Puts centres that lie near each other into the same group. It affects speed alone. */
#pragma once

#include "exact/centers.h"

/* Sorts `order`, [k], so that each `group_size` consecutive entries are a group. */
km_status km_group_centers(km_team *team, const km_centers *centers, int group_size,
                           int32_t *order);
