# The C core, as Cython sees it. The headers document it.
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t, int64_t, uint32_t

cdef extern from "base/team.h" nogil:
    ctypedef bint cbool "bool"
    ctypedef enum km_status:
        KM_OK, KM_NO_MEMORY, KM_INTERRUPTED, KM_NOT_FINITE
    ctypedef struct km_team:
        int threads
        int (*interrupted)() noexcept nogil
        double next_poll
    int km_openmp_threads()
    bint km_has_openmp()
    void km_release_threads()

cdef extern from "simd/kernels.h" nogil:
    double KM_MAX_VALUE
    ctypedef struct km_kernels:
        const char *name
        int lanes
        bint has_int8
    ctypedef struct km_value_range:
        double max_abs
        double spread
        double lowest_bit
    ctypedef enum km_metric_kind:
        KM_SQUARED_EUCLIDEAN, KM_EUCLIDEAN, KM_MANHATTAN, KM_MINKOWSKI, KM_COSINE, KM_GREAT_CIRCLE, KM_PRECOMPUTED
    ctypedef struct km_metric:
        km_metric_kind kind
        double p
    ctypedef struct km_soft_exponents:
        double ratio_exponent
        double sum_exponent
        double distance_exponent
        double unit
    const km_kernels *km_simd
    const km_kernels *km_simd_level(int index, cbool *runs_here)

cdef extern from "rows/rows.h" nogil:
    ctypedef enum km_dtype:
        KM_FLOAT32, KM_FLOAT16, KM_INT8, KM_UINT8, KM_INT16, KM_UINT16
        KM_FLOAT64, KM_INT32, KM_UINT32, KM_INT64, KM_UINT64, KM_SWAPPED
    ctypedef enum km_csr_state:
        KM_CSR_VALID, KM_CSR_UNSORTED, KM_CSR_CORRUPT
    ctypedef struct km_rows:
        int64_t n
        int64_t d
        const double *weights
        const double *scales
    km_rows km_dense_rows(const void *values, km_dtype dtype, int64_t n, int64_t d,
                          ptrdiff_t row_stride, ptrdiff_t column_stride)
    km_csr_state km_sparse_rows(km_rows *rows, const void *values, km_dtype dtype, int64_t n,
                                int64_t d, const void *starts, const void *columns,
                                bint long_indices, int64_t n_entries)
    bint km_is_sparse(const km_rows *rows)
    bint km_select_rows(km_rows *rows, int64_t n_stored, const int64_t *row_indices, int64_t count)
    void km_scale_rows(km_rows *rows, const double *scales)

cdef extern from "base/pool.h" nogil:
    ctypedef struct km_pool:
        pass
    void km_pool_free(km_pool *pool)

cdef extern from "exact/costs.h" nogil:
    ctypedef struct km_centers:
        int k
        int64_t d
        double *values
    ctypedef struct km_costs:
        double total
        double *inertia
        int64_t *sizes
        double *farthest
        int64_t *farthest_row
        int32_t *labels
        double *squared
        uint32_t *digits
        int first_digit
        int end_digit
    int KM_COST_DIGITS
    km_status km_measure_labels(km_team *team, const km_rows *rows, const km_rows *points,
                                const int32_t *labels, km_costs *costs)
    km_status km_sum_costs(km_team *team, const km_rows *rows, int k, const int32_t *labels,
                             const double *distances, km_costs *costs)

cdef extern from "metric/transform.h" nogil:
    km_status km_transform(km_team *team, const km_rows *rows, const km_rows *points,
                           km_metric metric, void *out, bint is_float64_output)
    km_status km_nearest_target(km_team *team, const km_rows *rows, const km_rows *points,
                         km_metric metric, int32_t *labels, double *distances)

cdef extern from "metric/lengths.h" nogil:
    km_status km_unit_scales(km_team *team, const km_rows *rows, double *scales)

cdef extern from "metric/silhouette.h" nogil:
    km_status km_silhouette(km_team *team, const km_rows *rows, km_metric metric,
                            const int32_t *labels, const double *cluster_weights, double *within,
                            double *between)

cdef extern from "assign/center_index.h" nogil:
    km_status km_nearest(km_team *team, const km_rows *rows, const km_rows *points, int rank,
                         int32_t *indices, double *squared)

cdef extern from "lloyd/dataset.h" nogil:
    int64_t KM_MAX_TREE_ROWS
    ctypedef struct km_screen_data:
        km_value_range range
    ctypedef struct km_sum_layout:
        int64_t size
    ctypedef struct km_dataset:
        km_rows rows
        km_screen_data screen_data
        km_value_range weights
        km_sum_layout layout
        bint has_tree
    km_status km_dataset_init(km_dataset *data, km_team *team, const km_rows *rows)
    void km_dataset_set_global_range(km_dataset *data, int64_t n, const km_value_range *values,
                         const km_value_range *weights)
    km_status km_dataset_add_tree(km_dataset *data, km_team *team)
    km_status km_dataset_enable_int8(km_dataset *data, bint keep)
    void km_dataset_free(km_dataset *data)

cdef extern from "lloyd/center_shift.h" nogil:
    ctypedef struct km_center_shift:
        pass
    ctypedef struct km_track:
        km_pool pool
        km_centers centers
        km_center_shift shift_state
    double km_total_shift(const km_center_shift *self, cbool *any_moved)
    km_status km_has_converged(km_center_shift *self, km_team *team, double tolerance, cbool *settled)
    km_status km_track_init(km_track *self, km_team *team, const km_rows *points)
    void km_track_move(km_track *self, const km_rows *points)

cdef extern from "lloyd/clustering.h" nogil:
    int KM_FILTERING
    ctypedef struct km_assign_stats:
        int64_t moved
        int64_t distances
        int64_t node_pairs
    ctypedef struct km_cluster_sums:
        double *records
    ctypedef struct km_relocation:
        pass
    ctypedef struct km_clustering:
        km_centers centers
        km_cluster_sums sums
        int n_fixed
        bint float_centers
        bint unit_centers
        km_center_shift shift_state
    int64_t km_cluster_rows(const km_cluster_sums *sums, int j)
    double km_cluster_weight(const km_cluster_sums *sums, int j)
    km_status km_clustering_init(km_clustering *self, km_team *team, km_dataset *data, int k,
                                 int n_fixed, bint float_centers, int group_size)
    void km_clustering_free(km_clustering *self)
    km_status km_clustering_set_centers(km_clustering *self, km_team *team, const km_rows *points,
                                  bint reset)
    km_status km_clustering_assign(km_clustering *self, km_team *team, km_assign_stats *work)
    km_status km_clustering_update(km_clustering *self, km_team *team, const km_relocation *relocations,
                                   int n_relocations, double *shift, cbool *any_moved)
    void km_clustering_adopt(km_clustering *self, const double *totals)
    km_status km_clustering_measure(km_clustering *self, km_team *team, km_costs *costs)

cdef extern from "seeding/potential.h" nogil:
    km_status km_draw_rows(km_team *team, const km_rows *rows, const double *squared,
                           bint distinct, const double *uniforms, int64_t count, int64_t *drawn)

cdef extern from "seeding/plusplus.h" nogil:
    km_status km_kmeans_plusplus(km_team *team, km_dataset *data, const km_rows *given,
                          const double *uniforms, int count, int trials, int64_t *rows)

cdef extern from "seeding/partition_means.h" nogil:
    km_status km_partition_means(km_team *team, const km_dataset *data, const int32_t *labels,
                                 int k, double *means, int64_t *counts)

cdef extern from "refine/splits.h" nogil:
    ctypedef struct km_coresets:
        int64_t count
        int64_t *rows
        int32_t *clusters
        double *shares
        double *squared
    int km_max_coreset_size(const km_rows *rows)
    km_status km_draw_coresets(const km_rows *rows, int k, const km_costs *by_row,
                               const double *inertia, const double *cluster_weights,
                               int64_t *passed, km_coresets *drawn)
    ctypedef struct km_splits:
        km_pool pool
        km_centers centers
        double *gains
    km_status km_find_splits(km_splits *self, km_team *team, const km_rows *rows,
                             const km_rows *points, int n_fixed, const km_coresets *coresets,
                             const double *inertia)
    void km_split_centers(km_splits *self, int cluster, double *halves)

cdef extern from "refine/hartigan.h" nogil:
    km_status km_hartigan(km_team *team, const km_rows *rows, int k, int n_fixed, double *values,
                          double *cluster_weights, int64_t *n_moves)

cdef extern from "kmeans1d/optimum.h" nogil:
    km_status km_optimal_groups(km_team *team, const double *values, const double *weights,
                                int64_t n, int64_t k, int64_t *starts)

cdef extern from "variants/medians.h" nogil:
    km_status km_medians(km_team *team, const km_rows *rows, const int32_t *labels, int k,
                         double *medians)

cdef extern from "variants/soft.h" nogil:
    km_status km_soft_step(km_team *team, const km_rows *rows, const km_rows *points,
                           km_soft_exponents softness, double step, double *moved, double *objective)
    km_status km_memberships(km_team *team, const km_rows *rows, const km_rows *points,
                             double ratio_exponent, void *out, bint is_float64_output)

cdef extern from "variants/medoids.h" nogil:
    ctypedef struct km_medoid_search:
        int64_t passes
        bint converged
        double cost
    km_status km_swap_medoids(km_team *team, const km_rows *rows, km_metric metric,
                              int64_t *medoids, int k, const int64_t *candidates,
                              int64_t n_candidates, km_medoid_search *search)

cdef extern from "variants/split_tree.h" nogil:
    km_status km_find_leaves(km_team *team, const km_rows *rows, const km_rows *points,
                         const int32_t *children, int32_t *leaves)

cdef extern from "variants/min_cost_flow.h" nogil:
    int64_t KM_MAX_FLOW_ROWS
    km_status km_min_cost_flow(km_team *team, const km_rows *rows, const km_rows *points,
                         const int64_t *min_sizes, const int64_t *max_sizes, double *prices,
                         int32_t *labels)

cdef extern from "variants/minibatch.h" nogil:
    ctypedef struct km_averages:
        int k
        double *means
        double *masses
        double *costs
        double *axes
        double *spreads
    km_status km_minibatch_update(km_team *team, const km_rows *rows, const int32_t *labels, double keep,
                       double unit, km_averages *averages)
