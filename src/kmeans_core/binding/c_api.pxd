# The C core, as Cython sees it. The headers document it.
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t, int64_t, uint64_t

cdef extern from "base/team.h" nogil:
    ctypedef bint cbool "bool"
    ctypedef enum km_status:
        KM_OK, KM_NO_MEMORY, KM_INTERRUPTED, KM_NOT_FINITE
    ctypedef struct km_team:
        int threads
        int (*interrupted)() noexcept nogil
        double next_poll

cdef extern from "base/compare.h" nogil:
    km_status km_compare_bytes(km_team *, const char *, const char *, int64_t, cbool *are_equal)

cdef extern from "base/openmp.h" nogil:
    int km_openmp_threads()
    bint km_has_openmp()
    void km_after_load()
    void km_before_fork()
    void km_after_fork_in_child()

cdef extern from "base/float_mode.h" nogil:
    ctypedef struct fenv_t:
        pass
    int fegetenv(fenv_t *mode)
    int fesetenv(const fenv_t *mode)
    bint km_has_default_float_mode()
    void km_use_default_float_mode()

cdef extern from "simd/kernels.h" nogil:
    double KM_MAX_VALUE
    ctypedef struct km_kernels:
        const char *name
        bint has_int8
    ctypedef struct km_value_range:
        double max_abs, spread, lowest_bit
    const km_kernels *km_simd
    const km_kernels *km_simd_level(int index, cbool *is_supported)

cdef extern from "simd/metric.h" nogil:
    ctypedef enum km_metric_kind:
        KM_SQUARED_EUCLIDEAN, KM_EUCLIDEAN, KM_MANHATTAN, KM_MINKOWSKI, KM_COSINE
        KM_HAVERSINE, KM_PRECOMPUTED
    ctypedef struct km_metric:
        km_metric_kind kind
        double p

cdef extern from "rows/rows.h" nogil:
    ctypedef enum km_dtype:
        KM_FLOAT32, KM_FLOAT16, KM_BFLOAT16, KM_BOOL, KM_INT8, KM_UINT8, KM_INT16, KM_UINT16
        KM_FLOAT64, KM_INT32, KM_UINT32, KM_INT64, KM_UINT64, KM_BYTE_SWAPPED
    ctypedef enum km_csr_state:
        KM_CSR_VALID, KM_CSR_UNSORTED, KM_CSR_CORRUPT
    ctypedef struct km_rows:
        bint is_float64
        int64_t n, d
        const double *weights
        const double *scales
    km_rows km_dense_rows(const void *values, km_dtype dtype, int64_t n, int64_t d,
                          ptrdiff_t row_stride, ptrdiff_t column_stride)
    km_csr_state km_sparse_rows(km_rows *, const void *values, km_dtype dtype, int64_t n, int64_t d,
                                const void *starts, const void *columns, bint has_int64_indices,
                                int64_t n_entries)
    bint km_is_sparse(const km_rows *)
    bint km_select_rows(km_rows *, int64_t n_stored, const int64_t *row_indices, int64_t count)
    void km_scale_rows(km_rows *, const double *scales)

cdef extern from "exact/costs.h" nogil:
    ctypedef struct km_pool:
        pass
    void km_pool_free(km_pool *)
    km_status km_pool_status(const km_pool *)
    ctypedef struct km_centers:
        int k
        int64_t d
        double *values
    ctypedef unsigned long long km_limb  # It has 128 bits in C.
    ctypedef struct km_exact_sums:
        int64_t k
        uint64_t in_use
    void km_exact_sums_init(km_exact_sums *, km_pool *, int64_t k)
    km_limb *km_exact_sums_limb(km_exact_sums *, unsigned limb)
    void km_exact_sums_merge(km_exact_sums *, const km_exact_sums *other)
    double km_exact_sums_round(const km_exact_sums *, double *values)
    ctypedef struct km_costs:
        double total
        double *inertia
        int64_t *sizes
        double *farthest
        int64_t *farthest_row
        int32_t *labels
        double *squared
        km_exact_sums *exact
    km_status km_sum_costs(km_team *, const km_rows *, int k, const int32_t *labels,
                           const double *distances, km_costs *)
    km_status km_sum_weights(km_team *, const km_rows *, const int32_t *labels, km_exact_sums *)

cdef extern from "exact/cluster_sums.h" nogil:
    ctypedef struct km_sum_layout:
        int64_t d, size
    ctypedef struct km_cluster_sums:
        km_sum_layout layout
        int k
        double *records
    void km_cluster_sums_init(km_cluster_sums *, km_pool *, const km_sum_layout *layout, int k,
                              int threads)
    km_status km_cluster_sums_add(km_cluster_sums *, km_team *, const km_rows *,
                                  const int32_t *sources, const int32_t *targets)
    bint km_cluster_sums_merge(km_cluster_sums *, const km_cluster_sums *other)
    km_status km_cluster_sums_means(const km_cluster_sums *, bint to_float, double *means)
    int64_t km_cluster_row_count(const km_cluster_sums *, int j)
    double km_cluster_weight(const km_cluster_sums *, int j)

cdef extern from "metric/unit_scales.h" nogil:
    km_status km_unit_scales(km_team *, const km_rows *, double *scales)

cdef extern from "metric/pairwise.h" nogil:
    int64_t km_product_distance_count()

cdef extern from "metric/silhouette.h" nogil:
    km_status km_silhouette_distances(km_team *, const km_rows *, km_metric, const int32_t *labels,
                                      const double *weights, double *within, double *between)

cdef extern from "assign/center_index.h" nogil:
    ctypedef struct km_center_index
    ctypedef enum km_ownership:
        KM_COPY_CENTERS, KM_BORROW_CENTERS
    ctypedef enum km_search_path:
        KM_PATH_AUTO, KM_PATH_DIRECT, KM_PATH_FLOAT32, KM_PATH_INT8, KM_PATH_TREE, KM_PATH_HEAD
    enum: KM_CELL_ALIGNMENT
    ctypedef struct km_probes:
        const int32_t *cell_starts
        const int32_t *cells
        int n_cells, n_probe
    ctypedef struct km_search:
        int n_nearest
        int32_t *indices
        double *distances
        km_search_path path
        const km_probes *probes
    km_center_index *km_center_index_new(const km_rows *centers, km_metric, km_ownership)
    void km_center_index_free(km_center_index *)
    km_status km_nearest(km_team *, const km_rows *, const km_rows *, int, int32_t *, double *)
    km_status km_center_index_search(km_center_index *, km_team *, const km_rows *, km_search *)
    km_status km_center_index_search_metric(km_center_index *, km_team *, const km_rows *,
                                            km_search *)
    km_status km_center_index_neighbors(km_center_index *, km_team *, km_search *)
    km_status km_center_index_costs(km_center_index *, km_team *, const km_rows *,
                                    const int32_t *labels, km_costs *)
    km_status km_center_index_distances(km_center_index *, km_team *, const km_rows *, void *out,
                                        bint is_float64_output)

cdef extern from "lloyd/dataset.h" nogil:
    int64_t KM_MAX_TREE_ROWS
    bint km_is_too_wide_to_screen(int64_t n, int64_t d, int64_t k)
    ctypedef struct km_screen_data:
        km_value_range range
    ctypedef struct km_dataset:
        km_rows rows
        km_screen_data screen_data
        km_value_range weights
    km_status km_dataset_init(km_dataset *, km_team *, const km_rows *)
    void km_dataset_set_global_ranges(km_dataset *, int64_t n, const km_value_range *values,
                                      const km_value_range *weights)
    km_status km_dataset_build_tree(km_dataset *, km_team *)
    km_status km_dataset_enable_int8(km_dataset *, bint cache)
    km_status km_dataset_enable_head(km_dataset *, km_team *, int *n_axes)
    km_status km_means_of_labels(km_team *, const km_dataset *, const int32_t *labels, int k,
                                 double *means, int64_t *counts)
    void km_dataset_free(km_dataset *)
    double km_tree_bytes(int64_t n, int64_t d, bint is_float64, bint is_weighted)

cdef extern from "screen/screen.h" nogil:
    ctypedef struct km_int8_problem:
        int64_t n, d, k
        int item_bytes
        bint is_sparse, is_read_in_place, is_cached
    bint km_int8_is_faster(km_int8_problem problem)
    bint km_head_may_pay(km_int8_problem problem)
    double km_head_cache_bytes(int64_t n, int64_t d)
    double km_int8_cache_bytes(int64_t n, int64_t d)

cdef extern from "lloyd/center_shift.h" nogil:
    ctypedef struct km_center_shift:
        km_centers *centers
    km_status km_center_shift_from_rows(km_center_shift *, km_pool *, km_team *, const km_rows *)
    void km_center_shift_move(km_center_shift *, const km_rows *centers)
    double km_total_shift(const km_center_shift *, cbool *any_moved)
    km_status km_has_converged(km_center_shift *, km_team *, double tolerance, cbool *converged)

cdef extern from "lloyd/clustering.h" nogil:
    ctypedef enum km_algorithm:
        KM_LLOYD, KM_HAMERLY, KM_ELKAN, KM_YINYANG, KM_FILTERING, KM_UNSCREENED
    ctypedef struct km_assign_stats:
        int64_t moved, distances, node_pairs
    double km_bounds_bytes(int64_t n, int64_t k, km_algorithm algorithm, int group_size)
    ctypedef struct km_relocation
    ctypedef struct km_clustering_options:
        int k, n_fixed
        km_algorithm algorithm
        int group_size
        bint float32_centers, spherical
    ctypedef struct km_clustering:
        km_clustering_options options
        km_centers centers
        km_cluster_sums sums
        km_center_shift shift_state
    km_status km_clustering_init(km_clustering *, km_team *, km_dataset *, km_clustering_options)
    void km_clustering_free(km_clustering *)
    double km_clustering_bytes(int64_t k, int64_t d)
    km_status km_clustering_set_centers(km_clustering *, km_team *, const km_rows *, bint reset)
    km_status km_clustering_assign(km_clustering *, km_team *, km_assign_stats *)
    km_status km_clustering_update(km_clustering *, km_team *, const km_relocation *,
                                   int64_t n_relocations, double *shift, cbool *any_moved)
    km_status km_clustering_measure(km_clustering *, km_team *, km_costs *)


cdef extern from "seeding/potential.h" nogil:
    km_status km_draw_rows(km_team *, const km_rows *, const double *squared, bint distinct,
                           const double *uniforms, int64_t count, int64_t *out)

cdef extern from "seeding/plusplus.h" nogil:
    ctypedef enum km_seeding_method:
        KM_GREEDY_KMEANSPP, KM_MAXIMIN
    km_status km_seed_centers(km_team *, km_dataset *, const km_rows *given, km_seeding_method,
                              const double *uniforms, int count, int n_trials, int64_t *rows)

cdef extern from "refine/splits.h" nogil:
    ctypedef struct km_coresets:
        int64_t count
        int64_t *rows
        int32_t *clusters
        double *weights
        double *squared
    int km_max_coreset_size(const km_rows *)
    km_status km_sample_coresets(const km_rows *, int k, const km_costs *by_row,
                                 const double *inertia, const double *cluster_weights,
                                 int64_t *offsets, km_coresets *out)
    ctypedef struct km_splits:
        km_pool pool
        km_centers centers
        double *gains
    km_status km_find_splits(km_splits *, km_team *, const km_rows *, const km_rows *centers,
                             int n_fixed, const km_coresets *, const double *inertia)
    void km_split_centers(km_splits *, int cluster, double *out)

cdef extern from "refine/hartigan.h" nogil:
    km_status km_hartigan(km_team *, const km_rows *, int k, int n_fixed, double *values,
                          double *cluster_weights, int64_t *n_moves)

cdef extern from "kmeans1d/optimum.h" nogil:
    km_status km_optimal_boundaries(km_team *, const double *values, const double *weights,
                                    int64_t n, int64_t k, int64_t *starts)

cdef extern from "variants/medians.h" nogil:
    km_status km_cluster_medians(km_team *, const km_rows *, const int32_t *labels, int k,
                                 double *medians)

cdef extern from "variants/soft.h" nogil:
    ctypedef struct km_soft_exponents:
        double ratio_exponent, sum_exponent, distance_exponent, distance_scale
    km_status km_soft_step(km_team *, const km_rows *, const km_rows *centers,
                           km_soft_exponents exponents, double step, double *moved,
                           double *objective)
    km_status km_memberships(km_team *, const km_rows *, const km_rows *centers,
                             double ratio_exponent, void *out, bint is_float64_output)

cdef extern from "variants/medoids.h" nogil:
    ctypedef struct km_medoid_search:
        int64_t max_passes, n_passes
        bint converged
        double cost
    km_status km_swap_medoids(km_team *, const km_rows *, km_metric, int64_t *medoids, int k,
                              const int64_t *candidates, int64_t n_candidates, km_medoid_search *)

cdef extern from "variants/split_tree.h" nogil:
    km_status km_find_leaves(km_team *, const km_rows *, const km_rows *centers,
                             const int32_t *children, int32_t *leaves)

cdef extern from "variants/min_cost_flow.h" nogil:
    int64_t KM_MAX_FLOW_ROWS
    double km_min_cost_flow_bytes(int64_t n_rows, int64_t n_features, int64_t k, int threads)
    km_status km_min_cost_flow(km_team *, const km_rows *, const km_rows *centers,
                               const int64_t *min_sizes, const int64_t *max_sizes, double *prices,
                               int32_t *labels)

cdef extern from "variants/minibatch.h" nogil:
    ctypedef struct km_moving_averages:
        int k
        double *means
        double *weights
        double *costs
        double *axes
        double *axis_inertia
    km_status km_minibatch_update(km_team *, const km_rows *, const int32_t *labels, double decay,
                                  double distance_scale, km_moving_averages *)

cdef extern from "approximate/clustering.h" nogil:
    enum: KM_INT8_BLOCK
    double km_approximate_bytes(int64_t, int64_t, int64_t)
    ctypedef struct km_int8_points:
        void *headers
        int64_t stride
    ctypedef struct km_approximate_cluster:
        pass
    ctypedef struct km_approximate:
        km_pool pool
        int64_t n, n_active, d
        int capacity, n_slots
        km_int8_points rows, centers
        km_approximate_cluster *clusters
    km_status km_approximate_init(km_approximate *, km_team *, const km_rows *, const int64_t *,
                                  const double *, double, float *, int, int64_t)
    km_status km_approximate_pass(km_approximate *, km_team *, int64_t, int64_t, bint)
    km_status km_approximate_find_splits(km_approximate *, km_team *, const int32_t *, int)
    km_status km_approximate_split(km_approximate *, km_team *, const int32_t *, int)
    km_status km_approximate_remove(km_approximate *, km_team *, const int32_t *, int, int)

cdef extern from "small/driver.h" nogil:
    ctypedef struct km_small_options:
        int k, n_fixed
        const double *centers
        uint64_t seed
        double passes
        cbool float32_centers
    km_status km_fit_many(km_team *team, const km_rows *rows, const int64_t *bounds,
                          int64_t n_problems, const km_small_options *options, double *centers,
                          int32_t *labels, double *inertia)
    km_status km_improve_centers(km_team *team, const km_rows *rows,
                                 const km_small_options *options, int population, double *centers,
                                 double *inertia)

cdef extern from "small/encoder.h" nogil:
    ctypedef struct km_encoder:
        km_pool pool
        int n_subspaces
    km_status km_encoder_init(km_encoder *self, const double *codebooks, int n_subspaces, int k,
                              int d)
    km_status km_encode(const km_encoder *self, km_team *team, const km_rows *rows, void *codes)
