/* The exact means of a given partition of the rows. */
#pragma once

#include "lloyd/dataset.h"

/* `labels`, [n], must be below k. `counts`, [k], receives each cluster's number of rows with
   positive weight, and `means`, [k][d], is written wherever that is not 0. */
km_status km_partition_means(km_team *team, const km_dataset *data, const int32_t *labels, int k,
                             double *means, int64_t *counts);
