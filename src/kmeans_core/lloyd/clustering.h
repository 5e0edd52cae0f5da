/* The state of one run of Lloyd's iteration, and its two steps. The loop itself is in Python. */
#pragma once

#include "assign/strategy.h"
#include "exact/costs.h"
#include "lloyd/center_shift.h"
#include "lloyd/dataset.h"

typedef struct {
    int k;
    int n_fixed;            /* the first centres, which never move */
    km_algorithm algorithm; /* KM_FILTERING needs the dataset's tree */
    int group_size;         /* for KM_YINYANG: a power of two */
    bool float32_centers;   /* whether means are rounded to float */
    bool spherical;         /* whether they are then scaled to length 1 */
} km_clustering_options;

typedef struct {
    km_pool pool;
    km_dataset *data;
    km_clustering_options options;
    km_centers centers;
    km_cluster_sums sums;
    km_assigner *strategy;
    bool is_assigned;
    km_center_shift shift_state;
    double *means; /* [thread][layout.stride] */
    km_reader *reader;
} km_clustering;

/* `self` must be zeroed, and freed whatever the status. */
km_status km_clustering_init(km_clustering *self, km_team *team, km_dataset *data,
                             km_clustering_options options);
void km_clustering_free(km_clustering *self);

/* Estimates the bytes of the centres, their sums and their screens, before the data is read. */
double km_clustering_bytes(int64_t k, int64_t d);

/* Moves every centre. `reset` discards the labels, which is quicker if the centres move far. */
km_status km_clustering_set_centers(km_clustering *self, km_team *team, const km_rows *points,
                                    bool reset);

km_status km_clustering_assign(km_clustering *self, km_team *team, km_assign_stats *stats);

/* For one update, `row` counts for cluster `to`, or for none if that is -1, instead of `from`. */
typedef struct {
    int64_t row, from, to;
} km_relocation;

/* Moves each centre to the mean of its rows. A centre without rows stays. */
km_status km_clustering_update(km_clustering *self, km_team *team, const km_relocation *relocations,
                               int64_t n_relocations, double *shift, bool *any_moved);

km_status km_clustering_measure(km_clustering *self, km_team *team, km_costs *costs);
