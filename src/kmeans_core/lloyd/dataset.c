#include "lloyd/dataset.h"

#include "rows/survey.h"

km_status km_dataset_init(km_dataset *data, km_team *team, const km_rows *rows) {
    data->rows = *rows;
    KM_TRY(km_space_init(&data->space, &data->pool, team, &data->rows, rows, rows));
    if (rows->weights) {
        km_rows column = km_dense_rows(rows->weights, KM_FLOAT64, rows->n, 1, 8, 8);
        KM_TRY(km_survey(team, &column, NULL, &data->weights));
    }
    km_dataset_join(data, rows->n, &data->space.extent, &data->weights);
    return KM_OK;
}

void km_dataset_join(km_dataset *data, int64_t n, const km_extent *values,
                     const km_extent *weights) {
    km_layout_init(&data->layout, n, data->rows.d, values, data->rows.weights ? weights : NULL);
}

km_status km_dataset_add_tree(km_dataset *data, km_team *team) {
    if (!data->has_tree)
        KM_TRY(km_tree_build(&data->tree, &data->pool, team, &data->rows, &data->layout));
    data->has_tree = true;
    return KM_OK;
}

km_status km_dataset_add_bytes(km_dataset *data, bool keep) {
    km_space_allow_bytes(&data->space, &data->pool, keep);
    return km_pool_status(&data->pool);
}

void km_dataset_free(km_dataset *data) { km_pool_free(&data->pool); }
