/* What a fit learns of its rows once, and every restart shares. */
#pragma once

#include "screen/screen_data.h"
#include "tree/tree.h"

typedef struct {
    km_pool pool;
    km_rows rows;
    km_screen_data screen_data;
    km_value_range weights; /* unset if the rows have none */
    km_sum_layout layout;
    km_tree tree;
    bool has_tree;
} km_dataset;

/* `data` must be zeroed, and freed whatever the status. */
km_status km_dataset_init(km_dataset *data, km_team *team, const km_rows *rows);

/* Lays out the sums for a whole of n rows, of which these are part, so that parts add up to the
   bits of the whole. Must come before anything else is made of the data. */
void km_dataset_set_global_range(km_dataset *data, int64_t n, const km_value_range *values,
                                 const km_value_range *weights);

km_status km_dataset_add_tree(km_dataset *data, km_team *team);

/* Must come before any clustering or seeder is made that should use them. */
km_status km_dataset_enable_int8(km_dataset *data, bool keep);
void km_dataset_free(km_dataset *data);
