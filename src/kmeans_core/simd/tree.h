/* The kernels that build the kd-tree and search its cells, whose rows are stored by column. They
   use exact distances, so they give the same labels at every SIMD level. tree_kernels.h defines
   them. */
#pragma once

#include "simd/kernels.h"

typedef struct km_tree_kernels {

    void (*column_range)(const void *column, bool is_float64, int64_t count, double range[2]);
    void (*add_cell_keys)(const void *column, bool is_float64, int count, double low, double scale,
                          int cells, int shift, int32_t *keys);
    int (*filter_candidates)(const double *box, const double *centers, int64_t d,
                             const int32_t *candidates, int count, int32_t *kept, double *scratch);
    void (*nearest_listed)(const km_columns *rows, int count, const double *centers,
                           const int32_t *listed, int n_listed, int32_t *labels);
    double (*potential_decrease)(const km_columns *rows, int64_t count, const double *point,
                                 const double *squared, const double *weights, double scale);

} km_tree_kernels;
