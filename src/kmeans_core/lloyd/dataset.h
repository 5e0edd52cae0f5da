/* The rows of a fit, with everything that is computed from them once and shared by all restarts. */
#pragma once

#include "screen/screen_data.h"
#include "tree/tree.h"

typedef struct {
    km_pool pool;
    km_rows rows;
    km_screen_data screen_data;
    km_value_range weights; /* unset if the rows have none */
    km_sum_layout layout;
    km_kdtree tree;
    bool has_tree;
} km_dataset;

/* `data` must be zeroed, and freed whatever the status. */
km_status km_dataset_init(km_dataset *data, km_team *team, const km_rows *rows);

/* Lays out the sums for a larger dataset of n rows, of which these are a partition, so that the
   sums of all partitions can be merged. Call it before anything is built from the data. */
void km_dataset_set_global_ranges(km_dataset *data, int64_t n, const km_value_range *values,
                                  const km_value_range *weights);

km_status km_dataset_build_tree(km_dataset *data, km_team *team);

/* Only clusterings and seedings that are created afterwards use the 8-bit screen. */
km_status km_dataset_enable_int8(km_dataset *data, bool keep);

/* Adds a head (screen/head.h) to a cached 8-bit screen, if the rows suit one. */
km_status km_dataset_enable_head(km_dataset *data, km_team *team, int *n_axes);
void km_dataset_free(km_dataset *data);

/* Computes the exact means of a given partition of the rows. `labels`, [n], must be below k.
   `counts`, [k], receives each cluster's number of rows with positive weight, and `means`, [k][d],
   is written wherever that is not 0. */
km_status km_means_of_labels(km_team *team, const km_dataset *data, const int32_t *labels, int k,
                             double *means, int64_t *counts);
