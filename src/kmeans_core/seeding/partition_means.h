/* Centres for a given partition of the rows. */
#pragma once

#include "lloyd/dataset.h"

/* `labels` are below k. Fills `means`, [k][d], except for clusters whose count of rows with weight
   is 0. */
km_status km_partition_means(km_team *team, const km_dataset *data, const int32_t *labels, int k,
                             double *means, int64_t *counts);
