/* Each cluster's weighted sum of rows, with no rounding at all.

   A value is cut at fixed powers of two into pieces that go to separate doubles, or bins (after
   Demmel and Nguyen, 2013). The cuts leave each bin enough spare bits for every row, and there are
   as many bins as the data's range of exponents needs. So additions commute, and a row that leaves
   a cluster is taken out without a trace. */
#pragma once

#include "exact/centers.h"
#include "simd/sums.h"

#include <stdatomic.h>

/* A record is `header` doubles, then [bin][stride]. */
enum { KM_TOUCHED, KM_ROW_COUNT, KM_WEIGHT_BINS };

typedef struct {
    km_bins values, weights;
    double weight_scale; /* a power of two that keeps products clear of underflow */
    int64_t d, stride, header, size;
} km_sum_layout;

/* `weights` is NULL if the rows have none. */
void km_sum_layout_init(km_sum_layout *layout, int64_t n, int64_t d, const km_value_range *values,
                        const km_value_range *weights);

/* A digest is a record without padding. */
int64_t km_node_sums_size(const km_sum_layout *layout);

/* Sums a run of rows that are stored by column, as floats or doubles, with room to read past. */
void km_sum_node_columns(const km_sum_layout *layout, const km_rows *rows, int64_t first,
                         int64_t count, double *node_sums);

typedef struct {
    const km_sum_layout *layout;
    int k, n_copies;
    double *records;    /* [copy][k]. Between passes, the first copy holds the totals */
    atomic_bool *locks; /* [copy][k], if threads share copies */
    bool *stale;        /* clusters whose sums changed since their mean was last taken */
} km_cluster_sums;

void km_cluster_sums_init(km_cluster_sums *sums, km_pool *pool, const km_sum_layout *layout, int k,
                          int threads);
void km_cluster_sums_clear(km_cluster_sums *sums);

/* Moves rows first + ids[i] from cluster from[i], or from none if that is negative, to to[i].
   Returns how many of them have weight. */
int64_t km_move_rows(km_cluster_sums *sums, int thread, km_reader *reader, int64_t first,
                     const int32_t *ids, const int32_t *from, const int32_t *to, int count);
int64_t km_move_node_sums(km_cluster_sums *sums, int thread, const double *node_sums, int from,
                          int to);

/* Gathers every thread's changes into the totals. */
km_status km_merge_sums(km_team *team, km_cluster_sums *sums);

/* These read the totals. `mean` must allow a vector past its end. */
int64_t km_cluster_rows(const km_cluster_sums *sums, int j);
double km_cluster_weight(const km_cluster_sums *sums, int j);
void km_cluster_mean(const km_cluster_sums *sums, int j, bool round_to_float, double *mean);
