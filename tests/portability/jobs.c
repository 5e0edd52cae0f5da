#include "jobs.h"

#include "assign/center_index.h"
#include "variants/min_cost_flow.h"
#include "variants/minibatch.h"
#include "variants/split_tree.h"
#include "variants/medians.h"
#include "variants/medoids.h"
#include "variants/soft.h"
#include "metric/lengths.h"
#include "metric/silhouette.h"
#include "metric/transform.h"
#include "kmeans1d/optimum.h"
#include "lloyd/clustering.h"
#include "refine/hartigan.h"
#include "refine/splits.h"
#include "seeding/partition_means.h"
#include "seeding/plusplus.h"
#include "seeding/potential.h"

enum { NO_BOUNDS = 0, ITERATIONS = 5, TRIALS = 3, RANK = 3, FEW_ROWS = 2, CANDIDATES = 150 };

/* It ends with an entry that has no power. */
static const km_metric METRICS[] = {{KM_EUCLIDEAN, 2},
                                    {KM_SQUARED_EUCLIDEAN, 2},
                                    {KM_MANHATTAN, 1},
                                    {KM_MINKOWSKI, 2.5},
                                    {KM_MINKOWSKI, __builtin_inf()},
                                    {KM_COSINE, 2},
                                    {0}};

/* ---- Shared steps ---- */

static void allow_bytes(sample *self, bool keep) {
    if (km_simd->has_int8 && !km_is_sparse(&self->data.rows))
        MUST(km_dataset_enable_int8(&self->data, keep));
}

static bool allow_tree(sample *self) {
    if (km_is_sparse(&self->data.rows)) return false;
    MUST(km_dataset_add_tree(&self->data, &self->team));
    return true;
}

typedef struct {
    km_rows centers;
    double *values, *weights;
    km_costs costs;
} fitted;

/* The costs are those of the last labels, and the centres are their means. */
static fitted fit(sample *self, int group_size) {
    int64_t n = self->data.rows.n, d = self->data.rows.d, k = self->k;
    fitted result = {
        .values = TAKE(self, double, k *d),
        .weights = TAKE(self, double, k),
        .costs = {.inertia = TAKE(self, double, k),
                  .sizes = TAKE(self, int64_t, k),
                  .farthest = TAKE(self, double, k),
                  .farthest_row = TAKE(self, int64_t, k),
                  .labels = TAKE(self, int32_t, n),
                  .squared = TAKE(self, double, n)},
    };
    km_clustering run = {0};
    bool float_centers = self->data.rows.dtype == KM_FLOAT32;
    MUST(km_clustering_init(&run, &self->team, &self->data, k, 0, float_centers, group_size));
    MUST(km_clustering_set_centers(&run, &self->team, &self->points, true));
    for (int iteration = 1; iteration <= ITERATIONS; iteration++) {
        km_assign_stats work;
        double shift;
        bool any_moved;
        MUST(km_clustering_assign(&run, &self->team, &work));
        if (iteration == ITERATIONS) MUST(km_clustering_measure(&run, &self->team, &result.costs));
        MUST(km_clustering_update(&run, &self->team, NULL, 0, &shift, &any_moved));
        RECORD(self, &work.moved, 1);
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

static void seed(sample *self, int trials) {
    km_rows first = self->points;
    first = km_dense_rows(first.values, first.dtype, 1, first.d, first.row_stride, 8);
    int64_t *rows = TAKE(self, int64_t, self->k);
    double *draws = uniforms(self, self->k * 2 * trials);
    MUST(km_kmeans_plusplus(&self->team, &self->data, &first, draws, self->k, trials, rows));
    RECORD(self, rows, self->k);
}

static void find_nearest(sample *self, const km_rows *rows, int rank) {
    int32_t *indices = TAKE(self, int32_t, rows->n *rank);
    double *squared = TAKE(self, double, rows->n *rank);
    MUST(km_nearest(&self->team, rows, &self->points, rank, indices, squared));
    RECORD(self, indices, rows->n * rank);
    RECORD(self, squared, rows->n * rank);
}

static int32_t *labels_in_runs(sample *self) {
    int64_t n = self->data.rows.n;
    int32_t *labels = TAKE(self, int32_t, n);
    for (int64_t i = 0; i < n; i++) labels[i] = (int32_t)(i * self->k / n);
    return labels;
}

/* ---- Jobs ---- */

static void lloyd(sample *self) { fit(self, NO_BOUNDS); }
static void hamerly(sample *self) { fit(self, self->k); }
static void yinyang(sample *self) { fit(self, 8); }
static void elkan(sample *self) { fit(self, 1); }

static void lloyd_on_bytes(sample *self) {
    allow_bytes(self, false);
    lloyd(self);
}

static void yinyang_on_kept_bytes(sample *self) {
    allow_bytes(self, true);
    yinyang(self);
}

static void filtering(sample *self) {
    if (allow_tree(self)) fit(self, KM_FILTERING);
}

static void plusplus(sample *self) { seed(self, TRIALS); }
static void maximin(sample *self) { seed(self, 0); }

static void plusplus_on_bytes(sample *self) {
    allow_bytes(self, true);
    plusplus(self);
}

static void plusplus_on_tree(sample *self) {
    if (allow_tree(self)) plusplus(self);
}

static void draws(sample *self) {
    const km_rows *rows = &self->data.rows;
    double *squared = uniforms(self, rows->n), *luck = uniforms(self, self->k);
    int64_t *drawn = TAKE(self, int64_t, self->k);
    MUST(km_draw_rows(&self->team, rows, squared, true, luck, self->k, drawn));
    RECORD(self, drawn, self->k);
}

static void partition_means(sample *self) {
    int64_t d = self->data.rows.d, k = self->k;
    int32_t *labels = labels_in_runs(self);
    double *means = TAKE(self, double, k *d);
    MUST(km_partition_means(&self->team, &self->data, labels, k, means, TAKE(self, int64_t, k)));
    RECORD(self, means, k * d);
}

static void splits(sample *self) {
    fitted model = fit(self, NO_BOUNDS);
    const km_rows *rows = &self->data.rows;
    int64_t room = self->k * km_max_coreset_size(rows);
    km_coresets drawn = {0, TAKE(self, int64_t, room), TAKE(self, int32_t, room),
                         TAKE(self, double, room), TAKE(self, double, room)};
    MUST(km_draw_coresets(rows, self->k, &model.costs, model.costs.inertia, model.weights,
                          TAKE(self, int64_t, self->k), &drawn));
    km_splits found = {0};
    MUST(km_find_splits(&found, &self->team, rows, &model.centers, 0, &drawn, model.costs.inertia));
    RECORD(self, found.gains, self->k);
    double *halves = TAKE(self, double, 2 * model.centers.d);
    for (int j = 0; j < self->k; j++) {
        if (found.gains[j] <= 0) continue;
        km_split_centers(&found, j, halves);
        RECORD(self, halves, 2 * model.centers.d);
    }
    km_pool_free(&found.pool);
}

static void hartigan(sample *self) {
    fitted model = fit(self, NO_BOUNDS);
    int64_t moves = 0;
    MUST(km_hartigan(&self->team, &self->data.rows, self->k, 0, model.values, model.weights,
                     &moves));
    RECORD(self, &moves, 1);
    RECORD(self, model.values, self->k * model.centers.d);
}

static void nearest(sample *self) {
    find_nearest(self, &self->data.rows, 1);
    find_nearest(self, &self->data.rows, RANK);
}

static void nearest_of_few(sample *self) {
    int64_t d = self->points.d;
    km_rows few = km_dense_rows(uniforms(self, FEW_ROWS * d), KM_FLOAT64, FEW_ROWS, d, d * 8, 8);
    find_nearest(self, &few, RANK);
}

static void transform(sample *self) {
    const km_rows *rows = &self->data.rows;
    int64_t size = rows->n * self->k;
    double *is_float64 = TAKE(self, double, size);
    float *narrow = TAKE(self, float, size);
    int32_t *labels = TAKE(self, int32_t, rows->n);
    for (const km_metric *metric = METRICS; metric->p; metric++) {
        MUST(km_transform(&self->team, rows, &self->points, *metric, is_float64, true));
        MUST(km_transform(&self->team, rows, &self->points, *metric, narrow, false));
        RECORD(self, is_float64, size);
        RECORD(self, narrow, size);
        MUST(km_nearest_target(&self->team, rows, &self->points, *metric, labels, is_float64));
        RECORD(self, labels, rows->n);
    }
}

static void unit_scales(sample *self) {
    double *scales = TAKE(self, double, self->data.rows.n);
    MUST(km_unit_scales(&self->team, &self->data.rows, scales));
    RECORD(self, scales, self->data.rows.n);
}

static void silhouette(sample *self) {
    int64_t n = self->data.rows.n;
    double *within = TAKE(self, double, n), *between = TAKE(self, double, n);
    MUST(km_silhouette(&self->team, &self->data.rows, METRICS[0], labels_in_runs(self),
                       uniforms(self, self->k), within, between));
    RECORD(self, within, n);
    RECORD(self, between, n);
}

static void medians(sample *self) {
    double *found = TAKE(self, double, self->k * self->points.d);
    MUST(km_medians(&self->team, &self->data.rows, labels_in_runs(self), self->k, found));
    RECORD(self, found, self->k * self->points.d);
}

static void medoids(sample *self) {
    int64_t *rows = TAKE(self, int64_t, CANDIDATES), *chosen = TAKE(self, int64_t, self->k);
    for (int i = 0; i < CANDIDATES; i++) rows[i] = i;
    memcpy(chosen, rows, self->k * sizeof *rows);
    km_medoid_search search = {.passes = 2};
    MUST(km_swap_medoids(&self->team, &self->data.rows, METRICS[0], chosen, self->k, rows,
                         CANDIDATES, &search));
    RECORD(self, chosen, self->k);
    RECORD(self, &search.cost, 1);
}

static void soft(sample *self) {
    const km_rows *rows = &self->data.rows;
    const km_soft_exponents fuzzy = {1, 2, 0, 1}, harmonic = {1.75, 2, 0.75, 0.25};
    double *moved = TAKE(self, double, self->k * rows->d), objective;
    double *shares = TAKE(self, double, rows->n * self->k);
    for (int turn = 0; turn < 2; turn++) {
        km_soft_exponents rule = turn ? harmonic : fuzzy;
        MUST(km_soft_step(&self->team, rows, &self->points, rule, 0.5, moved, &objective));
        MUST(km_memberships(&self->team, rows, &self->points, rule.ratio_exponent, shares, true));
        RECORD(self, moved, self->k * rows->d);
        RECORD(self, &objective, 1);
        RECORD(self, shares, rows->n * self->k);
    }
}

static void balance(sample *self) {
    int64_t n = self->data.rows.n, k = self->k;
    int64_t *least = TAKE(self, int64_t, k), *most = TAKE(self, int64_t, k);
    for (int j = 0; j < k; j++) least[j] = n / k - 2, most[j] = n / k + 3;
    double *prices = TAKE(self, double, k);
    int32_t *labels = TAKE(self, int32_t, n);
    MUST(km_min_cost_flow(&self->team, &self->data.rows, &self->points, least, most, prices,
                          labels));
    RECORD(self, prices, k);
    RECORD(self, labels, n);
}

static void blend(sample *self) {
    int k = self->k;
    int64_t size = k * self->points.d;
    km_averages state = {k,
                         uniforms(self, size),
                         uniforms(self, k),
                         TAKE(self, double, k),
                         TAKE(self, double, size),
                         TAKE(self, double, k)};
    for (int batch = 0; batch < 3; batch++)
        MUST(km_minibatch_update(&self->team, &self->data.rows, labels_in_runs(self), 0.5, 0.125,
                                 &state));
    RECORD(self, state.means, size);
    RECORD(self, state.axes, size);
    RECORD(self, state.costs, k);
    RECORD(self, state.spreads, k);
}

static void descend(sample *self) {
    int32_t *children = TAKE(self, int32_t, 2 * self->k);
    for (int i = 0; i < 2 * self->k; i++) children[i] = (i | 1) + 1 < self->k ? i + 1 : -1;
    int32_t *leaves = TAKE(self, int32_t, self->data.rows.n);
    MUST(km_find_leaves(&self->team, &self->data.rows, &self->points, children, leaves));
    RECORD(self, leaves, self->data.rows.n);
}

static void line(sample *self) {
    int64_t n = self->data.rows.n;
    double *values = uniforms(self, n), *weights = uniforms(self, n);
    for (int i = 1; i < n; i++) values[i] += values[i - 1];
    int64_t *starts = TAKE(self, int64_t, self->k + 1);
    MUST(km_optimal_groups(&self->team, values, weights, n, self->k, starts));
    RECORD(self, starts, self->k + 1);
}

#define JOB(function) {#function, function}

const job JOBS[] = {
    JOB(lloyd),
    JOB(hamerly),
    JOB(yinyang),
    JOB(elkan),
    JOB(lloyd_on_bytes),
    JOB(yinyang_on_kept_bytes),
    JOB(filtering),
    JOB(plusplus),
    JOB(maximin),
    JOB(plusplus_on_bytes),
    JOB(plusplus_on_tree),
    JOB(draws),
    JOB(partition_means),
    JOB(splits),
    JOB(hartigan),
    JOB(nearest),
    JOB(nearest_of_few),
    JOB(transform),
    JOB(unit_scales),
    JOB(silhouette),
    JOB(medians),
    JOB(medoids),
    JOB(soft),
    JOB(balance),
    JOB(blend),
    JOB(descend),
    JOB(line),
    {0},
};

/* No size is a multiple of a vector's. Bytes in few dimensions give many ties. */
const recipe RECIPES[] = {
    {"plane", 2001, 2, 37, KM_FLOAT32, BY_ROW},
    {"ties", 2001, 3, 37, KM_UINT8, BY_ROW},
    {"columns", 1501, 7, 21, KM_FLOAT64, BY_COLUMN, .weighted = true},
    {"far", 1001, 13, 5, KM_FLOAT64, BY_ROW, .offset = 1e9},
    {"long", 601, 75, 37, KM_FLOAT32, BY_ROW, .weighted = true},
    {"sparse", 601, 91, 19, KM_FLOAT32, SPARSE},
    {0},
};
