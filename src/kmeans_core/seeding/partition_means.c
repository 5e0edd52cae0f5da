#include "seeding/partition_means.h"

km_status km_partition_means(km_team *team, const km_dataset *data, const int32_t *labels, int k,
                             double *means, int64_t *counts) {
    KM_SCOPED km_pool pool = {0};
    km_cluster_sums sums;
    km_cluster_sums_init(&sums, &pool, &data->layout, k, team->threads);
    KM_TRY(km_pool_status(&pool));
    KM_TRY(km_cluster_sums_add(&sums, team, &data->rows, NULL, labels));
    KM_TRY(km_cluster_sums_means(&sums, false, means));
    for (int j = 0; j < k; j++) counts[j] = km_cluster_rows(&sums, j);
    return KM_OK;
}
