#include "refine/hartigan.h"

#include "assign/center_index.h"
#include "exact/distance.h"

enum { CHOICES = 3, MAX_SWEEPS = 20 };

typedef struct {
    const km_rows *rows;
    km_centers centers;
    km_reader reader;
    int n_fixed, rank;
    double *weights, *row, *moved;
} mover;

/* How much a row of this weight adds to a cluster's inertia, per squared distance from its centre.
   A negative weight leaves. */
static double leverage(const mover *self, int32_t cluster, double weight) {
    if (cluster < self->n_fixed) return 1;
    double before = self->weights[cluster], after = before + weight;
    return after > 0x1p-30 * before ? before / after : 0; /* a last row stays */
}

/* Which of the row's choices is best, if it beats the first, its own cluster, by `margin`. */
static int best_choice(const mover *self, double weight, const int32_t *clusters,
                       const double *squared, double margin) {
    double least = margin * squared[0] * leverage(self, clusters[0], -weight);
    int best = 0;
    for (int c = 1; c < self->rank; c++) {
        double cost = squared[c] * leverage(self, clusters[c], weight);
        if (cost < least) least = cost, best = c;
    }
    return best;
}

static void add_row(mover *self, int32_t cluster, double weight) {
    self->weights[cluster] += weight;
    if (cluster < self->n_fixed) return;
    const double *center = km_center(&self->centers, cluster);
    double pull = weight / self->weights[cluster];
    for (int64_t j = 0; j < self->centers.d; j++)
        self->moved[j] = center[j] + pull * (self->row[j] - center[j]);
    km_move_center(&self->centers, cluster, self->moved);
}

static bool try_row(mover *self, int64_t row, int32_t *clusters) {
    static const int32_t SAME_ROW[CHOICES];
    double squared[CHOICES], weight = km_weight(self->rows, row);
    km_distances(&self->reader, &self->centers, row, SAME_ROW, clusters, self->rank, squared);
    int best = best_choice(self, weight, clusters, squared, 1 - 0x1p-40);
    if (!best) return false;
    int32_t from = clusters[0], to = clusters[best];
    km_copy_row(&self->reader, row, self->row);
    add_row(self, from, -weight);
    add_row(self, to, weight);
    clusters[0] = to, clusters[best] = from;
    return true;
}

static km_status move_rows(mover *self, km_pool *pool, km_team *team, const km_rows *points,
                           int64_t *n_moves) {
    const km_rows *rows = self->rows;
    int rank = self->rank;
    int32_t *clusters;
    double *squared;
    int64_t *close, n_close = 0;
    KM_ALLOC(pool, clusters, rows->n * rank);
    KM_ALLOC(pool, squared, rows->n * rank);
    KM_ALLOC(pool, close, rows->n);
    KM_ALLOC(pool, self->row, rows->d);
    KM_ALLOC(pool, self->moved, rows->d);
    self->reader = km_reader_for(rows, pool);
    KM_TRY(km_centers_at(&self->centers, pool, team, points, rows));
    KM_TRY(km_nearest(team, rows, points, rank, clusters, squared));

    /* The moves go one after another, so only rows that are within a few moves of a gain take part.
     */
    for (int64_t row = 0; row < rows->n; row++) {
        double weight = km_weight(rows, row);
        if (weight == 0) continue;
        double margin = 1 + 16 * weight / self->weights[clusters[row * rank]];
        if (best_choice(self, weight, clusters + row * rank, squared + row * rank, margin))
            close[n_close++] = row;
    }
    for (int64_t sweep = 0, before = -1; sweep < MAX_SWEEPS && before != *n_moves; sweep++) {
        before = *n_moves;
        for (int64_t i = 0; i < n_close; i++) {
            *n_moves += try_row(self, close[i], clusters + close[i] * rank);
            if (i % 256 == 255) KM_TRY(km_poll(team));
        }
    }
    return KM_OK;
}

km_status km_hartigan(km_team *team, const km_rows *rows, int k, int n_fixed, double *values,
                      double *cluster_weights, int64_t *n_moves) {
    km_pool pool = {0};
    km_rows points = km_dense_rows(values, KM_FLOAT64, k, rows->d, 8 * rows->d, 8);
    mover self = {rows, .n_fixed = n_fixed, .rank = (int)km_min(k, CHOICES),
                  .weights = cluster_weights};
    *n_moves = 0;
    km_status status = move_rows(&self, &pool, team, &points, n_moves);
    if (status == KM_OK) memcpy(values, self.centers.values, k * rows->d * sizeof *values);
    km_pool_free(&pool);
    return status;
}
