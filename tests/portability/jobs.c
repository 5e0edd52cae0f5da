#include "jobs.h"

#include "approximate/clustering.h"
#include "assign/center_index.h"
#include "kmeans1d/optimum.h"
#include "lloyd/clustering.h"
#include "metric/unit_scales.h"
#include "metric/silhouette.h"
#include "refine/hartigan.h"
#include "refine/splits.h"
#include "seeding/plusplus.h"
#include "seeding/potential.h"
#include "variants/medians.h"
#include "variants/medoids.h"
#include "variants/min_cost_flow.h"
#include "variants/minibatch.h"
#include "variants/soft.h"
#include "variants/split_tree.h"

enum { ITERATIONS = 5, TRIALS = 3, N_NEAREST = 3, FEW_ROWS = 2, CANDIDATES = 150 };

static const km_metric METRICS[] = {
    {.kind = KM_EUCLIDEAN},
    {.kind = KM_SQUARED_EUCLIDEAN},
    {.kind = KM_MANHATTAN},
    {.kind = KM_MINKOWSKI, .p = 2.5},
    {.kind = KM_MINKOWSKI, .p = __builtin_inf()},
    {.kind = KM_COSINE},
};

/* ---- Shared steps ---- */

static void enable_int8(sample *self, bool cache) {
    if (km_simd->has_int8 && !km_is_sparse(&self->data.rows))
        REQUIRE_OK(km_dataset_enable_int8(&self->data, cache));
}

static bool build_tree(sample *self) {
    if (km_is_sparse(&self->data.rows)) return false;
    REQUIRE_OK(km_dataset_build_tree(&self->data, &self->team));
    return true;
}

typedef struct {
    km_rows centers;
    double *values, *weights;
    km_costs costs;
} fitted;

/* The costs are those of the last labels, and the centres are their means. */
static fitted fit(sample *self, km_algorithm algorithm) {
    int64_t n = self->data.rows.n, d = self->data.rows.d, k = self->k;
    fitted result = {
        .values = ALLOCATE(self, double, k *d),
        .weights = ALLOCATE(self, double, k),
        .costs = {.inertia = ALLOCATE(self, double, k),
                  .sizes = ALLOCATE(self, int64_t, k),
                  .farthest = ALLOCATE(self, double, k),
                  .farthest_row = ALLOCATE(self, int64_t, k),
                  .labels = ALLOCATE(self, int32_t, n),
                  .squared = ALLOCATE(self, double, n)},
    };
    km_clustering run = {0};
    km_clustering_options options = {.k = self->k,
                                     .algorithm = algorithm,
                                     .group_size = 8,
                                     .float32_centers = self->data.rows.dtype == KM_FLOAT32};
    REQUIRE_OK(km_clustering_init(&run, &self->team, &self->data, options));
    REQUIRE_OK(km_clustering_set_centers(&run, &self->team, &self->points, true));
    for (int iteration = 1; iteration <= ITERATIONS; iteration++) {
        km_assign_stats stats;
        double shift;
        bool any_moved;
        REQUIRE_OK(km_clustering_assign(&run, &self->team, &stats));
        if (iteration == ITERATIONS)
            REQUIRE_OK(km_clustering_measure(&run, &self->team, &result.costs));
        REQUIRE_OK(km_clustering_update(&run, &self->team, NULL, 0, &shift, &any_moved));
        RECORD(self, &stats.moved, 1);
        RECORD(self, &shift, 1);
    }
    memcpy(result.values, run.centers.values, k * d * sizeof(double));
    for (int j = 0; j < k; j++) result.weights[j] = km_cluster_weight(&run.sums, j);
    km_clustering_free(&run);
    result.centers = km_dense_rows(result.values, KM_FLOAT64, k, d, d * 8, 8);
    RECORD(self, result.values, k * d);
    RECORD(self, result.weights, k);
    RECORD(self, &result.costs.total, 1);
    RECORD(self, result.costs.inertia, k);
    RECORD(self, result.costs.farthest_row, k);
    RECORD(self, result.costs.labels, n);
    RECORD(self, result.costs.squared, n);
    return result;
}

static void seed(sample *self, km_seeding_method method) {
    km_rows first = self->points;
    first = km_dense_rows(first.values, first.dtype, 1, first.d, first.row_stride, 8);
    int64_t *rows = ALLOCATE(self, int64_t, self->k);
    double *draws = uniforms(self, self->k * 2 * TRIALS);
    REQUIRE_OK(
        km_seed_centers(&self->team, &self->data, &first, method, draws, self->k, TRIALS, rows));
    RECORD(self, rows, self->k);
}

static void find_nearest(sample *self, const km_rows *rows, int n_nearest) {
    int32_t *indices = ALLOCATE(self, int32_t, rows->n *n_nearest);
    double *squared = ALLOCATE(self, double, rows->n *n_nearest);
    REQUIRE_OK(km_nearest(&self->team, rows, &self->points, n_nearest, indices, squared));
    RECORD(self, indices, rows->n * n_nearest);
    RECORD(self, squared, rows->n * n_nearest);
}

static int32_t *sorted_labels(sample *self) {
    int64_t n = self->data.rows.n;
    int32_t *labels = ALLOCATE(self, int32_t, n);
    for (int64_t i = 0; i < n; i++) labels[i] = (int32_t)(i * self->k / n);
    return labels;
}

/* ---- Jobs ---- */

static void lloyd(sample *self) { fit(self, KM_LLOYD); }
static void hamerly(sample *self) { fit(self, KM_HAMERLY); }
static void yinyang(sample *self) { fit(self, KM_YINYANG); }
static void elkan(sample *self) { fit(self, KM_ELKAN); }

static void lloyd_int8(sample *self) {
    enable_int8(self, false);
    lloyd(self);
}

static void yinyang_cached_int8(sample *self) {
    enable_int8(self, true);
    yinyang(self);
}

static void filtering(sample *self) {
    if (build_tree(self)) fit(self, KM_FILTERING);
}

static void plusplus(sample *self) { seed(self, KM_GREEDY_KMEANSPP); }
static void maximin(sample *self) { seed(self, KM_MAXIMIN); }

static void plusplus_int8(sample *self) {
    enable_int8(self, true);
    plusplus(self);
}

static void plusplus_tree(sample *self) {
    if (build_tree(self)) plusplus(self);
}

static void draws(sample *self) {
    const km_rows *rows = &self->data.rows;
    double *squared = uniforms(self, rows->n), *random = uniforms(self, self->k);
    int64_t *drawn = ALLOCATE(self, int64_t, self->k);
    REQUIRE_OK(km_draw_rows(&self->team, rows, squared, true, random, self->k, drawn));
    RECORD(self, drawn, self->k);
}

static void cluster_means(sample *self) {
    int64_t d = self->data.rows.d, k = self->k;
    int32_t *labels = sorted_labels(self);
    double *means = ALLOCATE(self, double, k *d);
    REQUIRE_OK(
        km_means_of_labels(&self->team, &self->data, labels, k, means, ALLOCATE(self, int64_t, k)));
    RECORD(self, means, k * d);
}

static void splits(sample *self) {
    fitted model = fit(self, KM_LLOYD);
    const km_rows *rows = &self->data.rows;
    int64_t capacity = self->k * km_max_coreset_size(rows);
    km_coresets drawn = {.rows = ALLOCATE(self, int64_t, capacity),
                         .clusters = ALLOCATE(self, int32_t, capacity),
                         .weights = ALLOCATE(self, double, capacity),
                         .squared = ALLOCATE(self, double, capacity)};
    REQUIRE_OK(km_sample_coresets(rows, self->k, &model.costs, model.costs.inertia, model.weights,
                                  ALLOCATE(self, int64_t, self->k), &drawn));
    km_splits found = {0};
    REQUIRE_OK(
        km_find_splits(&found, &self->team, rows, &model.centers, 0, &drawn, model.costs.inertia));
    RECORD(self, found.gains, self->k);
    double *halves = ALLOCATE(self, double, 2 * model.centers.d);
    for (int j = 0; j < self->k; j++) {
        if (found.gains[j] <= 0) continue;
        km_split_centers(&found, j, halves);
        RECORD(self, halves, 2 * model.centers.d);
    }
    km_pool_free(&found.pool);
}

static void hartigan(sample *self) {
    fitted model = fit(self, KM_LLOYD);
    int64_t moves = 0;
    REQUIRE_OK(km_hartigan(&self->team, &self->data.rows, self->k, 0, model.values, model.weights,
                           &moves));
    RECORD(self, &moves, 1);
    RECORD(self, model.values, self->k * model.centers.d);
}

/* Doubles the clusters while rows join, by passes of both kinds, and then removes some. */
static void approximate(sample *self) {
    enum { CAPACITY = 32, BATCH_SIZE = 200 };
    const km_rows *rows = &self->data.rows;
    if (km_is_sparse(rows)) return;
    int64_t n = rows->n, stride = km_round_up(rows->d, KM_INT8_BLOCK);
    int64_t *positions = ALLOCATE(self, int64_t, n);
    for (int64_t i = 0; i < n; i++) positions[i] = n - 1 - i;
    double *weights = uniforms(self, n);
    for (int64_t i = 0; i < n; i++) weights[i] += 0.5;
    km_rows weighted = *rows;
    weighted.weights = weights;
    int32_t slots[CAPACITY];
    for (int j = 0; j < CAPACITY; j++) slots[j] = j;
    float *sums = ALLOCATE(self, float, stride *CAPACITY);
    km_approximate state;
    km_team *team = &self->team;
    REQUIRE_OK(km_approximate_init(&state, team, &weighted, positions,
                                   (const double *)self->points.values, 1, sums, CAPACITY, n / 2));
    REQUIRE_OK(km_approximate_pass(&state, team, n, BATCH_SIZE, true));
    for (int count = 1; count < CAPACITY; count *= 2) {
        REQUIRE_OK(km_approximate_find_splits(&state, team, slots, count));
        for (int j = 0; j < count; j++) REQUIRE(state.clusters[j].split_gain > 0);
        REQUIRE_OK(km_approximate_split(&state, team, slots, count));
        REQUIRE_OK(km_approximate_pass(&state, team, n, BATCH_SIZE, false));
    }
    REQUIRE_OK(km_approximate_remove(&state, team, slots, CAPACITY, CAPACITY / 4));
    REQUIRE_OK(km_approximate_pass(&state, team, n, BATCH_SIZE, true));
    RECORD(self, sums, stride * CAPACITY);
    RECORD(self, state.candidates, n);
    RECORD(self, state.costs, n);
    km_pool_free(&state.pool);
}

static void nearest(sample *self) {
    find_nearest(self, &self->data.rows, 1);
    find_nearest(self, &self->data.rows, N_NEAREST);
}

static void nearest_direct(sample *self) {
    int64_t d = self->points.d;
    km_rows few = km_dense_rows(uniforms(self, FEW_ROWS * d), KM_FLOAT64, FEW_ROWS, d, d * 8, 8);
    find_nearest(self, &few, N_NEAREST);
}

static void center_neighbors(sample *self) {
    km_search search = {.n_nearest = N_NEAREST,
                        .indices = ALLOCATE(self, int32_t, self->k *N_NEAREST),
                        .distances = ALLOCATE(self, double, self->k *N_NEAREST)};
    km_center_index *index = km_center_index_new(&self->points, KM_SQUARED_METRIC, KM_COPY_CENTERS);
    REQUIRE(index);
    REQUIRE_OK(km_center_index_neighbors(index, &self->team, &search));
    RECORD(self, search.indices, self->k * N_NEAREST);
    RECORD(self, search.distances, self->k * N_NEAREST);
    km_center_index_free(index);
}

static void transform(sample *self) {
    const km_rows *rows = &self->data.rows;
    int64_t size = rows->n * self->k;
    double *doubles = ALLOCATE(self, double, size);
    float *floats = ALLOCATE(self, float, size);
    int32_t *labels = ALLOCATE(self, int32_t, rows->n *N_NEAREST);
    for (size_t m = 0; m < sizeof METRICS / sizeof *METRICS; m++) {
        km_center_index *index = km_center_index_new(&self->points, METRICS[m], KM_COPY_CENTERS);
        REQUIRE(index);
        REQUIRE_OK(km_center_index_distances(index, &self->team, rows, doubles, true));
        REQUIRE_OK(km_center_index_distances(index, &self->team, rows, floats, false));
        RECORD(self, doubles, size);
        RECORD(self, floats, size);
        km_search search = {.n_nearest = N_NEAREST, .indices = labels, .distances = doubles};
        REQUIRE_OK(km_center_index_search_metric(index, &self->team, rows, &search));
        RECORD(self, labels, rows->n * N_NEAREST);
        km_center_index_free(index);
    }
}

static void unit_scales(sample *self) {
    double *scales = ALLOCATE(self, double, self->data.rows.n);
    REQUIRE_OK(km_unit_scales(&self->team, &self->data.rows, scales));
    RECORD(self, scales, self->data.rows.n);
}

static void silhouette(sample *self) {
    int64_t n = self->data.rows.n;
    double *within = ALLOCATE(self, double, n), *between = ALLOCATE(self, double, n);
    REQUIRE_OK(km_silhouette_distances(&self->team, &self->data.rows, METRICS[0],
                                       sorted_labels(self), uniforms(self, self->k), within,
                                       between));
    RECORD(self, within, n);
    RECORD(self, between, n);
}

static void medians(sample *self) {
    double *found = ALLOCATE(self, double, self->k * self->points.d);
    REQUIRE_OK(
        km_cluster_medians(&self->team, &self->data.rows, sorted_labels(self), self->k, found));
    RECORD(self, found, self->k * self->points.d);
}

static void medoids(sample *self) {
    int64_t *rows = ALLOCATE(self, int64_t, CANDIDATES), *chosen = ALLOCATE(self, int64_t, self->k);
    for (int i = 0; i < CANDIDATES; i++) rows[i] = i;
    memcpy(chosen, rows, self->k * sizeof *rows);
    km_medoid_search search = {.max_passes = 2};
    REQUIRE_OK(km_swap_medoids(&self->team, &self->data.rows, METRICS[0], chosen, self->k, rows,
                               CANDIDATES, &search));
    RECORD(self, chosen, self->k);
    RECORD(self, &search.cost, 1);
}

static void soft(sample *self) {
    const km_rows *rows = &self->data.rows;
    const km_soft_exponents fuzzy = {.ratio_exponent = 1, .sum_exponent = 2, .distance_scale = 1};
    const km_soft_exponents harmonic = {.ratio_exponent = 1.75,
                                        .sum_exponent = 2,
                                        .distance_exponent = 0.75,
                                        .distance_scale = 0.25};
    double *moved = ALLOCATE(self, double, self->k * rows->d), objective;
    double *memberships = ALLOCATE(self, double, rows->n * self->k);
    for (int is_harmonic = 0; is_harmonic < 2; is_harmonic++) {
        km_soft_exponents exponents = is_harmonic ? harmonic : fuzzy;
        REQUIRE_OK(
            km_soft_step(&self->team, rows, &self->points, exponents, 0.5, moved, &objective));
        REQUIRE_OK(km_memberships(&self->team, rows, &self->points, exponents.ratio_exponent,
                                  memberships, true));
        RECORD(self, moved, self->k * rows->d);
        RECORD(self, &objective, 1);
        RECORD(self, memberships, rows->n * self->k);
    }
}

static void min_cost_flow(sample *self) {
    int64_t n = self->data.rows.n, k = self->k;
    int64_t *min_sizes = ALLOCATE(self, int64_t, k), *max_sizes = ALLOCATE(self, int64_t, k);
    for (int j = 0; j < k; j++) {
        min_sizes[j] = n / k - 2;
        max_sizes[j] = n / k + 3;
    }
    double *prices = ALLOCATE(self, double, k);
    int32_t *labels = ALLOCATE(self, int32_t, n);
    REQUIRE_OK(km_min_cost_flow(&self->team, &self->data.rows, &self->points, min_sizes, max_sizes,
                                prices, labels));
    RECORD(self, prices, k);
    RECORD(self, labels, n);
}

static void minibatch_update(sample *self) {
    int k = self->k;
    int64_t size = k * self->points.d;
    km_moving_averages state = {.k = k,
                                .means = uniforms(self, size),
                                .weights = uniforms(self, k),
                                .costs = ALLOCATE(self, double, k),
                                .axes = ALLOCATE(self, double, size),
                                .axis_inertia = ALLOCATE(self, double, k)};
    for (int batch = 0; batch < 3; batch++)
        REQUIRE_OK(km_minibatch_update(&self->team, &self->data.rows, sorted_labels(self), 0.5,
                                       0.125, &state));
    RECORD(self, state.means, size);
    RECORD(self, state.axes, size);
    RECORD(self, state.costs, k);
    RECORD(self, state.axis_inertia, k);
}

static void find_leaves(sample *self) {
    int32_t *children = ALLOCATE(self, int32_t, 2 * self->k);
    for (int i = 0; i < 2 * self->k; i++) children[i] = (i | 1) + 1 < self->k ? i + 1 : -1;
    int32_t *leaves = ALLOCATE(self, int32_t, self->data.rows.n);
    REQUIRE_OK(km_find_leaves(&self->team, &self->data.rows, &self->points, children, leaves));
    RECORD(self, leaves, self->data.rows.n);
}

static void kmeans1d(sample *self) {
    int64_t n = self->data.rows.n;
    double *values = uniforms(self, n), *weights = uniforms(self, n);
    for (int i = 1; i < n; i++) values[i] += values[i - 1];
    int64_t *starts = ALLOCATE(self, int64_t, self->k + 1);
    REQUIRE_OK(km_optimal_boundaries(&self->team, values, weights, n, self->k, starts));
    RECORD(self, starts, self->k + 1);
}

#define JOB(function) {.name = #function, .run = function}

const job JOBS[] = {
    JOB(lloyd),
    JOB(hamerly),
    JOB(yinyang),
    JOB(elkan),
    JOB(lloyd_int8),
    JOB(yinyang_cached_int8),
    JOB(filtering),
    JOB(plusplus),
    JOB(maximin),
    JOB(plusplus_int8),
    JOB(plusplus_tree),
    JOB(draws),
    JOB(cluster_means),
    JOB(splits),
    JOB(hartigan),
    JOB(approximate),
    JOB(nearest),
    JOB(nearest_direct),
    JOB(center_neighbors),
    JOB(transform),
    JOB(unit_scales),
    JOB(silhouette),
    JOB(medians),
    JOB(medoids),
    JOB(soft),
    JOB(min_cost_flow),
    JOB(minibatch_update),
    JOB(find_leaves),
    JOB(kmeans1d),
    {0},
};

/* No size is a multiple of a vector's width. Small integers in few dimensions give many ties. */
const sample_spec SAMPLE_SPECS[] = {
    {.name = "plane", .n = 2001, .d = 2, .k = 37, .dtype = KM_FLOAT32},
    {.name = "ties", .n = 2001, .d = 3, .k = 37, .dtype = KM_UINT8},
    {.name = "columns",
     .n = 1501,
     .d = 7,
     .k = 21,
     .dtype = KM_FLOAT64,
     .storage = BY_COLUMN,
     .weighted = true},
    {.name = "far", .n = 1001, .d = 13, .k = 5, .dtype = KM_FLOAT64, .offset = 1e9},
    {.name = "long", .n = 601, .d = 75, .k = 37, .dtype = KM_FLOAT32, .weighted = true},
    {.name = "sparse", .n = 601, .d = 91, .k = 19, .dtype = KM_FLOAT32, .storage = SPARSE},
    {0},
};
