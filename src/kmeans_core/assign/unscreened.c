/* Elkan's algorithm (2003) on exact distances alone, for dense rows that are too wide to screen.

   A screen works on tiles of 32 rows and 32 centres, which at this width leave the cache and can be
   larger than X. Here each row is a task, and is read where it lies. It keeps a lower bound on its
   distance to each centre, and is measured only against those that the bounds do not rule out. */
#include "assign/strategy.h"

#include "exact/distance.h"

/* These cover the rounding of a distance or of a bound, and the underflow of a distance. */
static const double RELATIVE_MARGIN = 0x1p-22, ABSOLUTE_MARGIN = 0x1p-490;

typedef struct {
    km_assigner strategy;
    const km_rows *rows;
    const km_centers *centers;
    km_cluster_sums *sums;
    km_reader *readers;
    int32_t *labels, *previous_labels; /* -1 before the first pass */
    double *upper, *lower;             /* [n] and [n][k] */
    _Atomic int64_t distances;
} unscreened;

static double rounded_up(double distance) {
    return distance * (1 + RELATIVE_MARGIN) + ABSOLUTE_MARGIN;
}

static double rounded_down(double distance) {
    return distance * (1 - RELATIVE_MARGIN) - ABSOLUTE_MARGIN;
}

/* Loosens a row's bounds by how far the centres moved. Returns whether they prove its label. */
static bool update_bounds(unscreened *self, int64_t row) {
    const km_centers *centers = self->centers;
    double *lower = self->lower + row * centers->k;
    int32_t label = self->labels[row];
    if (label < 0) {
        memset(lower, 0, centers->k * sizeof *lower);
        return false;
    }
    self->upper[row] = rounded_up(self->upper[row] + centers->drift[label]);
    bool is_proven = true;
    for (int j = 0; j < centers->k; j++) {
        lower[j] = rounded_down(lower[j] - centers->drift[j]);
        is_proven &= j == label || lower[j] > self->upper[row];
    }
    return is_proven;
}

static void assign_row(void *context, int64_t row, int thread) {
    unscreened *self = context;
    const km_centers *centers = self->centers;
    self->previous_labels[row] = self->labels[row];
    if (update_bounds(self, row)) return;
    km_batch batch;
    km_fetch(&self->readers[thread], row, km_consecutive, 1, &batch);
    double *lower = self->lower + row * centers->k, least = INFINITY, upper = INFINITY;
    /* The row's own centre comes first, since its distance rules out the most. */
    int first = (int)km_max(self->labels[row], 0), label = first;
    for (int i = 0; i < centers->k && !km_task_is_cancelled(); i++) {
        int j = (first + i) % centers->k;
        if (lower[j] > upper) continue;
        const double *center = km_center(centers, j);
        double squared;
        km_simd->pair_distances(&batch, &center, centers->d, &squared);
        self->distances++;
        lower[j] = rounded_down(sqrt(squared));
        if (squared > least || (squared == least && j > label)) continue;
        least = squared;
        label = j;
        upper = rounded_up(sqrt(squared));
    }
    self->labels[row] = label;
    self->upper[row] = upper;
}

static km_status assign(km_assigner *strategy, km_team *team, km_assign_stats *stats) {
    unscreened *self = (unscreened *)strategy;
    const km_rows *rows = self->rows;
    self->distances = 0;
    KM_TRY(km_parallel_for(team, rows->n, km_distance_cycles(rows) * rows->n * self->centers->k,
                           assign_row, self));
    stats->distances += self->distances;
    for (int64_t row = 0; row < rows->n; row++)
        stats->moved += self->labels[row] != self->previous_labels[row] && km_weight(rows, row) > 0;
    return km_cluster_sums_move_by_features(self->sums, team, rows, self->previous_labels,
                                            self->labels);
}

static void reset(km_assigner *strategy) {
    unscreened *self = (unscreened *)strategy;
    memset(self->labels, -1, self->rows->n * sizeof *self->labels);
}

static km_status labels(km_assigner *strategy, km_team *team, const int32_t **out) {
    *out = ((unscreened *)strategy)->labels;
    return KM_OK;
}

km_assigner *km_unscreened_strategy(km_pool *pool, const km_team *team, const km_rows *rows,
                                    const km_centers *centers, km_cluster_sums *sums) {
    unscreened *self;
    if (!KM_ALLOC_ZEROS(pool, self, 1)) return NULL;
    self->strategy = (km_assigner){.reset = reset, .assign = assign, .labels = labels};
    self->rows = rows;
    self->centers = centers;
    self->sums = sums;
    self->readers = km_readers_for(rows, team->threads, pool);
    KM_ALLOC(pool, self->labels, rows->n);
    KM_ALLOC(pool, self->previous_labels, rows->n);
    KM_ALLOC(pool, self->upper, rows->n);
    KM_ALLOC(pool, self->lower, rows->n * centers->k);
    return &self->strategy;
}
