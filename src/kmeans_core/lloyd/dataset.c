#include "lloyd/dataset.h"

km_status km_dataset_init(km_dataset *data, km_team *team, const km_rows *rows) {
    data->rows = *rows;
    data->screen_data.rows = &data->rows;
    KM_TRY(km_fit_frame(&data->screen_data.frame, &data->pool, team, rows, rows,
                        KM_MIN_ROWS_TO_AVERAGE, &data->screen_data.range));
    if (rows->weights) {
        km_rows column = km_dense_rows(rows->weights, KM_FLOAT64, rows->n, 1, 8, 8);
        KM_TRY(km_measure_range(team, &column, NULL, &data->weights));
    }
    km_dataset_set_global_ranges(data, rows->n, &data->screen_data.range, &data->weights);
    return KM_OK;
}

void km_dataset_set_global_ranges(km_dataset *data, int64_t n, const km_value_range *values,
                                  const km_value_range *weights) {
    km_sum_layout_init(&data->layout, n, data->rows.d, values, data->rows.weights ? weights : NULL);
}

km_status km_dataset_build_tree(km_dataset *data, km_team *team) {
    if (!data->has_tree)
        KM_TRY(km_tree_build(&data->tree, &data->pool, team, &data->rows, &data->layout));
    data->has_tree = true;
    return KM_OK;
}

km_status km_dataset_enable_int8(km_dataset *data, bool keep) {
    km_screen_data_enable_int8(&data->screen_data, &data->pool, keep);
    return km_pool_status(&data->pool);
}

km_status km_dataset_enable_head(km_dataset *data, km_team *team, int *n_axes) {
    km_status status = km_screen_data_enable_head(&data->screen_data, &data->pool, team);
    *n_axes = data->screen_data.head.n_axes;
    return status;
}

void km_dataset_free(km_dataset *data) { km_pool_free(&data->pool); }

km_status km_means_of_labels(km_team *team, const km_dataset *data, const int32_t *labels, int k,
                             double *means, int64_t *counts) {
    KM_SCOPED km_pool pool = {0};
    km_cluster_sums sums;
    km_cluster_sums_init(&sums, &pool, &data->layout, k, team->threads);
    KM_TRY(km_pool_status(&pool));
    KM_TRY(km_cluster_sums_add(&sums, team, &data->rows, NULL, labels));
    KM_TRY(km_cluster_sums_means(&sums, false, means));
    for (int j = 0; j < k; j++) counts[j] = km_cluster_row_count(&sums, j);
    return KM_OK;
}
