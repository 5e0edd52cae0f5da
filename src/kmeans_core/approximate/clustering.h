/* Approximate k-means, for finding a good start quickly.

   Rows and centres are rounded to int8, and a row is compared with a short list of candidate
   centres in place of all k. A pass therefore costs the same for any k. Nothing is verified, but
   every result depends on the data and the arguments alone, never on the threads or SIMD level.

   Clusters occupy `capacity` slots, and a slot without rows is unused. The rows are stored in a
   shuffled order, and only the first `n_active` of them have been given clusters. */
#pragma once

#include "base/team.h"
#include "rows/rows.h"
#include "simd/approximate.h"

/* What the last pass and the last search for splits found. Costs are in the scaled frame. */
typedef struct {
    double weight;
    double inertia;
    double removal_cost; /* the rise in inertia if its rows went to their second choices */
    double split_gain;
    int32_t size;
    int32_t neighbor; /* the majority of its rows' second choices, if there is one */
    int32_t votes;    /* the counter of the Boyer-Moore vote for `neighbor` */
    bool is_stale;    /* whether its sum has changed since its centre was rounded */
} km_approximate_cluster;

typedef struct {
    km_pool pool;
    int64_t n, n_active, d;
    int capacity; /* slot `capacity` is never used, and is the cluster of inactive rows */
    int n_slots;  /* no later slot has been used */
    km_int8_points rows, centers;
    float *sums; /* [slot][stride] */
    km_approximate_cluster *clusters;

    int32_t *labels;                      /* the cluster whose sum holds each row */
    int32_t (*candidates)[KM_CANDIDATES]; /* each row's; it belongs to the first */
    km_row_cost *costs;
    bool *is_split_off; /* whether the split of its cluster would move the row */

    int32_t (*neighbors)[KM_CANDIDATES]; /* for each cluster, the candidates of one of its rows */
    int32_t *siblings;                   /* the other half of a cluster just split, or -1 */
    uint32_t n_passes;
} km_approximate;

/* Rounds (row - origin) * scale for each dense row, and stores row i at positions[i]. The first
   `n_active` positions form cluster 0. Weights should be of order 1. The caller owns `sums`, which
   has room for `capacity` points padded to whole blocks. */
km_status km_approximate_init(km_approximate *self, km_team *team, const km_rows *rows,
                              const int64_t *positions, const double *origin, double scale,
                              float *sums, int capacity, int64_t n_active);

/* Returns the peak bytes for n rows of d features in k clusters, with the caller's arrays. */
double km_approximate_bytes(int64_t n, int64_t d, int64_t k);

/* Moves these rows to their first candidates, and updates the centres. */
km_status km_approximate_apply_moves(km_approximate *self, km_team *team, int64_t first,
                                     int64_t count);

/* Makes one pass of Hartigan's moves over the first `n_active` rows (hartigan.c). */
km_status km_approximate_pass(km_approximate *self, km_team *team, int64_t n_active,
                              int64_t batch_size, bool scans_all_centers);

/* Sets `split_gain` of the listed clusters, and marks the rows that would leave (split.c). */
km_status km_approximate_find_splits(km_approximate *self, km_team *team, const int32_t *clusters,
                                     int count);

/* Splits the listed clusters as was just found. The new halves take the lowest unused slots. */
km_status km_approximate_split(km_approximate *self, km_team *team, const int32_t *clusters,
                               int count);

/* Removes up to `max_removed` of the listed clusters, in order, but never one and its neighbour. */
km_status km_approximate_remove(km_approximate *self, km_team *team, const int32_t *clusters,
                                int count, int max_removed);
