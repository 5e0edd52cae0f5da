/* Each cluster's weighted sum of rows, with no rounding at all.

   A value is cut at fixed powers of two into pieces that go to separate doubles, or bins (after
   Demmel and Nguyen, 2013). The cuts leave each bin enough spare bits for every row, and there are
   as many bins as the data's range of exponents needs. So additions commute, and subtracting a row
   restores the sum exactly. */
#pragma once

#include "exact/centers.h"
#include "simd/sums.h"

#include <stdatomic.h>

/* A cluster's record is `header` doubles, which start with these, and then [bin][stride]. */
enum { KM_MODIFIED, KM_ROW_COUNT, KM_WEIGHT_BINS };

/* This is plain data without pointers, so it can be serialised and compared as bytes. */
typedef struct {
    km_bins values, weights;
    double weight_scale; /* a power of two that keeps products clear of underflow */
    int64_t d, stride, header, size;
} km_sum_layout;

/* Chooses the bins for up to n rows within these ranges. `weights` may be NULL. */
void km_sum_layout_init(km_sum_layout *layout, int64_t n, int64_t d, const km_value_range *values,
                        const km_value_range *weights);

/* The sums of a tree node are a record without padding, of this many doubles. */
int64_t km_node_sums_size(const km_sum_layout *layout);

/* Sums consecutive rows that are stored by column, as floats or doubles, in memory from a pool. */
void km_sum_node_columns(const km_sum_layout *layout, const km_rows *rows, int64_t first,
                         int64_t count, double *node_sums);

/* Between passes the first k * layout.size doubles of `records` hold the totals. With `layout` and
   k they are the whole state, and all that has to be serialised. */
typedef struct {
    km_sum_layout layout;
    int k, n_copies;
    double *records;       /* [copy][k][layout.size] */
    atomic_bool *locks;    /* [copy][k], if threads share copies */
    int64_t first_feature; /* of the rows that are being moved, if they are a range of features */
    bool *stale;           /* [k]: whether the sum changed since its mean was last taken */
} km_cluster_sums;

/* The sums start at zero. `threads` is the number of threads that may move rows at once. */
void km_cluster_sums_init(km_cluster_sums *sums, km_pool *pool, const km_sum_layout *layout, int k,
                          int threads);
void km_cluster_sums_clear(km_cluster_sums *sums);

/* Adds each row to cluster to[i] and, unless `from` is NULL, subtracts it from cluster from[i]. A
   negative label means no cluster. The rows must be within the ranges of the layout, and have
   weights if and only if it does. */
km_status km_cluster_sums_add(km_cluster_sums *sums, km_team *team, const km_rows *rows,
                              const int32_t *from, const int32_t *to);

/* Does the same for the dense rows whose two labels differ, and leaves the pass to be ended by
   km_cluster_sums_merge_threads. Each task takes some features of every row, so wide sums stay in
   cache, and threads need neither copies nor locks. */
km_status km_cluster_sums_move_by_features(km_cluster_sums *sums, km_team *team,
                                           const km_rows *rows, const int32_t *from,
                                           const int32_t *to);

/* Adds the totals of `other`. Returns false, and adds nothing, if its k or its layout differs. */
bool km_cluster_sums_merge(km_cluster_sums *sums, const km_cluster_sums *other);

/* Writes the means, as [k][d], and leaves those of empty clusters as they are. */
km_status km_cluster_sums_means(const km_cluster_sums *sums, bool round_to_float, double *means);

/* These read one cluster's totals. Only rows of positive weight count. `mean` has layout.stride
   doubles. */
int64_t km_cluster_row_count(const km_cluster_sums *sums, int j);
double km_cluster_weight(const km_cluster_sums *sums, int j);
void km_cluster_mean(const km_cluster_sums *sums, int j, bool round_to_float, double *mean);

/* Within a parallel pass, moves rows first + ids[i] as km_cluster_sums_add does, or moves
   a whole tree node. Both return the number of rows of positive weight. */
int64_t km_cluster_sums_move_rows(km_cluster_sums *sums, int thread, km_reader *reader,
                                  int64_t first, const int32_t *ids, const int32_t *from,
                                  const int32_t *to, int count);
int64_t km_cluster_sums_move_node(km_cluster_sums *sums, int thread, const double *node_sums,
                                  int from, int to);

/* Ends such a pass, by adding every thread's changes to the totals. */
km_status km_cluster_sums_merge_threads(km_team *team, km_cluster_sums *sums);
