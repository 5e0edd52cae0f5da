#include "lloyd/dataset.h"

#include "rows/value_range.h"

km_status km_dataset_init(km_dataset *data, km_team *team, const km_rows *rows) {
    data->rows = *rows;
    KM_TRY(km_screen_data_init(&data->screen_data, &data->pool, team, &data->rows));
    if (rows->weights) {
        km_rows column = km_dense_rows(rows->weights, KM_FLOAT64, rows->n, 1, 8, 8);
        KM_TRY(km_measure_range(team, &column, NULL, &data->weights));
    }
    km_dataset_set_global_range(data, rows->n, &data->screen_data.range, &data->weights);
    return KM_OK;
}

void km_dataset_set_global_range(km_dataset *data, int64_t n, const km_value_range *values,
                                 const km_value_range *weights) {
    km_sum_layout_init(&data->layout, n, data->rows.d, values, data->rows.weights ? weights : NULL);
}

km_status km_dataset_add_tree(km_dataset *data, km_team *team) {
    if (!data->has_tree)
        KM_TRY(km_tree_build(&data->tree, &data->pool, team, &data->rows, &data->layout));
    data->has_tree = true;
    return KM_OK;
}

km_status km_dataset_enable_int8(km_dataset *data, bool keep) {
    km_screen_data_enable_int8(&data->screen_data, &data->pool, keep);
    return km_pool_status(&data->pool);
}

void km_dataset_free(km_dataset *data) { km_pool_free(&data->pool); }
