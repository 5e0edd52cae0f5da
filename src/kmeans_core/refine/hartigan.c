#include "refine/hartigan.h"

#include "assign/center_index.h"
#include "exact/distance.h"

enum { MAX_NEIGHBORS = 3, MAX_SWEEPS = 20 };

typedef struct {
    const km_rows *rows;
    km_centers centers;
    km_reader reader;
    int n_fixed, n_neighbors;
    double *weights, *row, *new_center;
} hartigan_state;

static double cost_factor(const hartigan_state *self, int32_t cluster, double weight) {
    return cluster < self->n_fixed ? 1 : km_hartigan_factor(self->weights[cluster], weight);
}

/* Returns the position of the best of `clusters`. The first is the row's own, and its cost is
   multiplied by `margin`. */
static int best_neighbor(const hartigan_state *self, double weight, const int32_t *clusters,
                         const double *squared, double margin) {
    double min_cost = margin * squared[0] * cost_factor(self, clusters[0], -weight);
    int best = 0;
    for (int c = 1; c < self->n_neighbors; c++) {
        double cost = squared[c] * cost_factor(self, clusters[c], weight);
        if (!(cost < min_cost)) continue;
        min_cost = cost;
        best = c;
    }
    return best;
}

static void add_row(hartigan_state *self, int32_t cluster, double weight) {
    self->weights[cluster] += weight;
    if (cluster < self->n_fixed) return;
    const double *center = km_center(&self->centers, cluster);
    double step = weight / self->weights[cluster];
    for (int64_t j = 0; j < self->centers.d; j++)
        self->new_center[j] = center[j] + step * (self->row[j] - center[j]);
    km_move_center(&self->centers, cluster, self->new_center);
}

static bool try_move(hartigan_state *self, int64_t row, int32_t *clusters) {
    static const int32_t SAME_ROW[MAX_NEIGHBORS];
    double squared[MAX_NEIGHBORS], weight = km_weight(self->rows, row);
    km_distances(&self->reader, &self->centers, row, SAME_ROW, clusters, self->n_neighbors,
                 squared);
    int best = best_neighbor(self, weight, clusters, squared, KM_HARTIGAN_MARGIN);
    if (!best) return false;
    int32_t from = clusters[0], to = clusters[best];
    km_copy_row(&self->reader, row, self->row);
    add_row(self, from, -weight);
    add_row(self, to, weight);
    clusters[0] = to;
    clusters[best] = from;
    return true;
}

km_status km_hartigan(km_team *team, const km_rows *rows, int k, int n_fixed, double *values,
                      double *cluster_weights, int64_t *n_moves) {
    KM_SCOPED km_pool pool = {0};
    km_rows points = km_dense_rows(values, KM_FLOAT64, k, rows->d, 8 * rows->d, 8);
    int n_neighbors = (int)km_min(k, MAX_NEIGHBORS);
    hartigan_state self = {
        .rows = rows, .n_fixed = n_fixed, .n_neighbors = n_neighbors, .weights = cluster_weights};
    *n_moves = 0;
    int32_t *clusters = km_pool_alloc(&pool, rows->n * n_neighbors, sizeof *clusters);
    double *squared = km_pool_alloc(&pool, rows->n * n_neighbors, sizeof *squared);
    int64_t *candidates = km_pool_alloc(&pool, rows->n, sizeof *candidates), n_candidates = 0;
    KM_ALLOC(&pool, self.row, rows->d);
    KM_ALLOC(&pool, self.new_center, rows->d);
    self.reader = km_reader_for(rows, &pool);
    KM_TRY(km_centers_from_rows(&self.centers, &pool, team, &points, rows));
    KM_TRY(km_nearest(team, rows, &points, n_neighbors, clusters, squared));

    /* The moves are serial, so only rows that a few other moves could make movable are tried. */
    for (int64_t row = 0; row < rows->n; row++) {
        double weight = km_weight(rows, row);
        if (weight == 0) continue;
        double margin = 1 + 16 * weight / self.weights[clusters[row * n_neighbors]];
        if (best_neighbor(&self, weight, clusters + row * n_neighbors, squared + row * n_neighbors,
                          margin))
            candidates[n_candidates++] = row;
    }
    for (int64_t sweep = 0, before = -1; sweep < MAX_SWEEPS && before != *n_moves; sweep++) {
        before = *n_moves;
        for (int64_t i = 0; i < n_candidates; i++) {
            *n_moves += try_move(&self, candidates[i], clusters + candidates[i] * n_neighbors);
            if (i % 256 == 255) KM_TRY(km_poll(team));
        }
    }
    memcpy(values, self.centers.values, k * rows->d * sizeof *values);
    return KM_OK;
}
