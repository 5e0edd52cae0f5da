/* The state of one run of Lloyd's iteration, and its two steps. The loop itself is in Python. */
#pragma once

#include "assign/strategy.h"
#include "exact/costs.h"
#include "lloyd/dataset.h"
#include "lloyd/center_shift.h"

typedef struct {
    km_pool pool;
    km_dataset *data;
    km_centers centers;
    km_cluster_sums sums;
    km_strategy *strategy;
    int n_fixed;        /* the first centres, which never move */
    bool float_centers; /* whether means are rounded to float */
    bool unit_centers;  /* whether they are then scaled to length 1; the caller may set it */
    bool is_assigned;
    km_center_shift shift_state;
    double *means; /* one for each thread */
    km_reader *reader;
} km_clustering;

enum { KM_FILTERING = -1 };

/* `self` must be zeroed, and freed whatever the status. `group_size` is as in assign/bounds.h, or
   KM_FILTERING if the data has its tree. */
km_status km_clustering_init(km_clustering *self, km_team *team, km_dataset *data, int k,
                             int n_fixed, bool float_centers, int group_size);
void km_clustering_free(km_clustering *self);

/* Moves every centre. With `reset` the labels are forgotten, which is quicker after a long jump.
 */
km_status km_clustering_set_centers(km_clustering *self, km_team *team, const km_rows *points,
                                    bool reset);

km_status km_clustering_assign(km_clustering *self, km_team *team, km_assign_stats *work);

/* In place of an assignment: takes the totals, [k][layout.size], of rows that are elsewhere. */
void km_clustering_adopt(km_clustering *self, const double *totals);

/* Lends `row` of cluster `from` to cluster `to`, or to none if that is -1, for one update. */
typedef struct {
    int64_t row, from, to;
} km_relocation;

/* Moves each centre to the mean of its rows. A centre without rows stays. */
km_status km_clustering_update(km_clustering *self, km_team *team, const km_relocation *relocations,
                               int64_t n_relocations, double *shift, bool *any_moved);

km_status km_clustering_measure(km_clustering *self, km_team *team, km_costs *costs);
