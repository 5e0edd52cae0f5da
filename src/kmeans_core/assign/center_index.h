/* A fixed set of centres, and every query for the distances to them.

   The index prepares what a query needs when it is first needed, and keeps it. Nothing that it
   keeps depends on the values of the query rows, and threads may share it, each with its own team.
   Results are sorted nearest first, with ties to the lower index. A query returns KM_NOT_FINITE if
   a row has no finite distance, or a centre is not finite. */
#pragma once

#include "assign/scan.h"
#include "exact/costs.h"
#include "metric/pairwise.h"

typedef struct km_center_index km_center_index;

/* Only dense, unscaled centres can be copied. Borrowed centres must outlive the index and stay
   unchanged; borrowing suits an index for one small query, which would cost less than the copy. */
typedef enum { KM_COPY_CENTERS, KM_BORROW_CENTERS } km_ownership;

/* Returns NULL if there is no memory. */
km_center_index *km_center_index_new(const km_rows *centers, km_metric metric,
                                     km_ownership ownership);
void km_center_index_free(km_center_index *index);

/* The path affects speed alone. */
typedef enum {
    KM_PATH_AUTO,
    KM_PATH_DIRECT,
    KM_PATH_FLOAT32,
    KM_PATH_INT8,
    KM_PATH_TREE,
    KM_PATH_HEAD
} km_search_path;

typedef struct {
    int n_nearest;       /* from 1 to k */
    int32_t *indices;    /* [n][n_nearest] */
    double *distances;   /* [n][n_nearest]; may be NULL if n_nearest is 1 */
    km_search_path path; /* the path to force, if any; on return, the path that ran */
    /* If given, n_nearest is 1, a row's cells differ, and one with no cell gets distance infinity.
     */
    const km_probes *probes;
} km_search;

/* Finds each row's nearest centres by squared Euclidean distance, whatever the index's metric. The
   centres must be dense. KM_PATH_INT8 and KM_PATH_TREE give way to KM_PATH_FLOAT32 where they do
   not apply. */
km_status km_center_index_search(km_center_index *index, km_team *team, const km_rows *rows,
                                 km_search *search);

/* Does the same for each centre among the other centres, so n_nearest is at most k - 1. */
km_status km_center_index_neighbors(km_center_index *index, km_team *team, km_search *search);

/* Sums the squared Euclidean distances from the rows to the centres that `labels` names. */
km_status km_center_index_costs(km_center_index *index, km_team *team, const km_rows *rows,
                                const int32_t *labels, km_costs *costs);

/* Finds each row's nearest centres by computing every distance in the index's metric. */
km_status km_center_index_search_metric(km_center_index *index, km_team *team, const km_rows *rows,
                                        km_search *search);

/* Writes every distance in the index's metric, as [n][k] doubles or floats. */
km_status km_center_index_distances(km_center_index *index, km_team *team, const km_rows *rows,
                                    void *out, bool is_float64_output);

/* Runs km_center_index_search on an index that lasts for this one call. */
km_status km_nearest(km_team *team, const km_rows *rows, const km_rows *centers, int n_nearest,
                     int32_t *indices, double *squared);
