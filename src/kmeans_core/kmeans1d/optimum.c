#include "kmeans1d/optimum.h"

#include "kmeans1d/moments.h"

enum { COARSE_POSITIONS = 4096, COARSE_POSITIONS_PER_CLUSTER = 32, POSITIONS_PER_POLL = 4096 };

/* The best clustering of the values before a position. The cost excludes the penalty, which could
   be large enough to absorb it in rounding. */
typedef struct {
    double cost;
    int64_t n_clusters, last_start;
} prefix_solution;

/* A start for the last cluster, and the first position for which that start is the best. */
typedef struct {
    int64_t start, from;
} candidate_interval;

typedef struct {
    double cost, penalty;
    int64_t n_clusters, *starts;
} solution;

typedef struct {
    km_team *team;
    const km_moments *moments;
    int64_t n, stride; /* clusters start at positions 0..n, which are `stride` values apart */
    double penalty;
    prefix_solution *best;
    candidate_interval *queue;
} solver;

/* Returns the cost up to `position` if the last cluster starts at a or at b, one in each lane. */
KM_INLINE vdouble total_costs(const solver *self, int64_t a, int64_t b, int64_t position) {
    const km_moments *at = self->moments;
    return km_interval_costs(at + a * self->stride, at + b * self->stride,
                             at + position * self->stride) +
           (vdouble){self->best[a].cost, self->best[b].cost};
}

/* Tells whether `later` is at least as good as `earlier` as the start of a cluster that ends at
   `position`. By the Monge property, that then holds for every later position. */
static inline bool dominates(const solver *self, int64_t earlier, int64_t later, int64_t position) {
    vdouble cost = total_costs(self, earlier, later, position);
    return cost[0] - cost[1] >=
           self->penalty * (double)(self->best[later].n_clusters - self->best[earlier].n_clusters);
}

/* Returns the first position after `low` at which `later` dominates, or n + 1. It is usually near,
   so the search is exponential. */
static int64_t crossover_position(const solver *self, int64_t earlier, int64_t later, int64_t low) {
    int64_t high = low + 1;
    for (int64_t step = 4; high <= self->n && !dominates(self, earlier, later, high); step *= 4) {
        low = high;
        high = low == self->n ? low + 1 : km_min(low + step, self->n);
    }
    while (high - low > 1) {
        int64_t middle = (low + high) / 2;
        if (dominates(self, earlier, later, middle)) {
            high = middle;
        } else {
            low = middle;
        }
    }
    return high;
}

static km_status solve_with_penalty(solver *self, double penalty, solution *result) {
    self->penalty = penalty;
    candidate_interval *first = self->queue, *end = first + 1;
    *first = (candidate_interval){.start = 0, .from = 1};
    self->best[0] = (prefix_solution){0};
    for (int64_t position = 1;; position++) {
        while (first + 1 < end && first[1].from <= position) first++;
        int64_t start = first->start;
        self->best[position] =
            (prefix_solution){.cost = total_costs(self, start, start, position)[0],
                              .n_clusters = self->best[start].n_clusters + 1,
                              .last_start = start};
        if (position == self->n) break;
        if (position % POSITIONS_PER_POLL == 0) KM_TRY(km_poll(self->team));

        int64_t from = position + 1;
        while (end > first && dominates(self, end[-1].start, position, km_max(end[-1].from, from)))
            end--;
        if (end > first)
            from = crossover_position(self, end[-1].start, position, km_max(end[-1].from, from));
        if (from <= self->n) *end++ = (candidate_interval){.start = position, .from = from};
    }
    result->cost = self->best[self->n].cost;
    result->penalty = penalty;
    result->n_clusters = self->best[self->n].n_clusters;
    result->starts[result->n_clusters] = self->n;
    for (int64_t g = result->n_clusters; g > 0; g--)
        result->starts[g - 1] = self->best[result->starts[g]].last_start;
    return KM_OK;
}

/* Joins a prefix of `more` to a suffix of `fewer`, at a cluster of the first that lies within one
   of the second. By the Monge property, the result is optimal too. */
static void splice(const solution *fewer, const solution *more, int64_t k, int64_t *starts) {
    int64_t extra = k - fewer->n_clusters, g = 0;
    while (more->starts[g + extra + 1] > fewer->starts[g + 1]) g++;
    memcpy(starts, more->starts, (g + extra + 1) * sizeof *starts);
    memcpy(starts + g + extra + 1, fewer->starts + g + 1, (fewer->n_clusters - g) * sizeof *starts);
}

/* Searches for the penalty. It starts from `*penalty` unless that is 0, and leaves the last one
   tried there. */
static km_status solve(solver *self, int64_t *buffers[3], int64_t k, double *penalty,
                       int64_t *starts) {
    self->best[0].cost = 0;
    solution fewer = {.cost = total_costs(self, 0, 0, self->n)[0],
                      .penalty = INFINITY,
                      .n_clusters = 1,
                      .starts = buffers[0]};
    solution more = {.n_clusters = self->n, .starts = buffers[1]}, next = {.starts = buffers[2]};
    fewer.starts[0] = 0;
    fewer.starts[1] = self->n;
    for (int64_t position = 0; position <= self->n; position++) more.starts[position] = position;
    for (int64_t position = 0; self->stride > 1 && position < self->n; position++) {
        const km_moments *at = self->moments + position * self->stride;
        more.cost += km_interval_costs(at, at, at + self->stride)[0];
    }

    double guess = *penalty;
    while (fewer.n_clusters < k && k < more.n_clusters) {
        /* The secant's slope gives a number of clusters between the two, if any penalty does. */
        bool is_secant = !(more.penalty < guess && guess < fewer.penalty);
        double slope =
            fmax(0, fewer.cost - more.cost) / (double)(more.n_clusters - fewer.n_clusters);
        *penalty = is_secant ? slope : guess;
        KM_TRY(solve_with_penalty(self, *penalty, &next));
        bool is_between = fewer.n_clusters < next.n_clusters && next.n_clusters < more.n_clusters;
        if (is_secant && !is_between) break;
        /* On smooth data the penalty falls as the cube of the number of clusters. */
        double ratio = (double)next.n_clusters / (double)k;
        guess = is_between ? *penalty * ratio * ratio * ratio : 0;
        if (!is_between) continue;
        solution *replaced = next.n_clusters <= k ? &fewer : &more, spare = *replaced;
        *replaced = next;
        next = spare;
    }
    const solution *nearest = fewer.n_clusters == k ? &fewer : &more;
    if (nearest->n_clusters == k) {
        memcpy(starts, nearest->starts, (k + 1) * sizeof *starts);
    } else {
        splice(&fewer, &more, k, starts);
    }
    return KM_OK;
}

km_status km_optimal_boundaries(km_team *team, const double *values, const double *weights,
                                int64_t n, int64_t k, int64_t *starts) {
    KM_SCOPED km_pool pool = {0};
    solver self = {.team = team, .moments = km_prefix_moments(&pool, values, weights, n)};
    int64_t *buffers[3];
    for (int i = 0; i < 3; i++) KM_ALLOC(&pool, buffers[i], n + 1);
    KM_ALLOC(&pool, self.best, n + 1);
    KM_ALLOC(&pool, self.queue, n + 1);
    KM_TRY(km_pool_status(&pool));

    /* A search on a coarse grid gives a penalty that is often right at the first try. */
    double penalty = 0;
    self.stride = n / km_max(COARSE_POSITIONS, COARSE_POSITIONS_PER_CLUSTER * k);
    if (self.stride >= 4) {
        self.n = n / self.stride;
        KM_TRY(solve(&self, buffers, k, &penalty, starts));
    }
    self.stride = 1;
    self.n = n;
    return solve(&self, buffers, k, &penalty, starts);
}
