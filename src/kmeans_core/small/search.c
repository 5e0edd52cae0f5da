#include "small/search.h"

#include "refine/hartigan.h"
#include "simd/tree.h"

enum { MAX_PASSES = 100, REMOVAL_DRAWS = 4, INSERTION_DRAWS = 4 };

/* A trial is given up when it is behind by this many times what its last pass gained. */
static const double MAX_PASSES_BEHIND = 6;

/* A row that is handled alone, outside the kernel, costs as much as this many distances. */
static const double DISTANCES_PER_ROW = 12;

static void count_distances(km_local_search *self, double count) {
    self->work += count * (self->problem->d + KM_DISTANCE_OVERHEAD);
}

static void allocate_solution(km_local_search *self, km_pool *pool, km_solution *solution) {
    const km_problem *p = self->problem;
    int64_t n = km_round_up(p->n, 16), k = km_round_up(p->k, 8);
    self->solution_bytes = (k * p->d + k + 2 * n) * sizeof(double) + n * sizeof(int32_t);
    solution->centers = km_pool_alloc_zeros(pool, self->solution_bytes, 1);
    if (!solution->centers) return;
    solution->weights = solution->centers + k * p->d;
    solution->squared = solution->weights + k;
    solution->leaving_costs = solution->squared + n;
    solution->labels = (int32_t *)(solution->leaving_costs + n);
}

km_status km_local_search_init(km_local_search *self, km_pool *pool, const km_problem *problem,
                               uint64_t seed) {
    int64_t n = km_round_up(problem->n + 1, 16), k = problem->k;
    *self = (km_local_search){.problem = problem, .random_state = seed};
    allocate_solution(self, pool, &self->best);
    allocate_solution(self, pool, &self->trial);
    KM_ALLOC(pool, self->cumulative, n);
    KM_ALLOC(pool, self->is_changed, k);
    KM_ALLOC(pool, self->changed, k);
    KM_ALLOC(pool, self->ids, n);
    KM_ALLOC_ZEROS(pool, self->gathered_labels, n);
    KM_ALLOC(pool, self->ranks, 2 * k);
    KM_ALLOC(pool, self->factors, k);
    KM_ALLOC_ZEROS(pool, self->gathered, problem->columns.stride * problem->d);
    KM_ALLOC_ZEROS(pool, self->gathered_limits, n);
    KM_ALLOC(pool, self->sums, k * problem->d);
    KM_ALLOC(pool, self->keys, k);
    KM_ALLOC(pool, self->moves, 2 * n);
    return km_pool_status(pool);
}

/* This is SplitMix64 (Steele, Lea and Flood, 2014). */
static double uniform(km_local_search *self) {
    uint64_t bits = self->random_state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return (double)((bits ^ bits >> 31) >> 11) * 0x1p-53;
}

int km_random_below(km_local_search *self, int count) { return (int)(uniform(self) * count); }

/* With few features, a call to the kernel would cost more than the distance. */
KM_INLINE double distance(const double *a, const double *b, int64_t d) {
    if (d > 8) return km_squared_distance(a, b, d);
    double sum = 0;
    for (int64_t j = 0; j < d; j++) sum += (a[j] - b[j]) * (a[j] - b[j]);
    return sum;
}

static inline double cost_factor(const km_local_search *self, int32_t cluster, double weight) {
    if (cluster < self->problem->n_fixed) return 1;
    return km_hartigan_factor(self->trial.weights[cluster], weight);
}

/* ---- The descent ---- */

/* Lists the rows of the changed clusters in `ids`, and returns how many. */
static int list_changed_rows(km_local_search *self) {
    const int32_t *labels = self->trial.labels;
    const bool *is_changed = self->is_changed;
    int32_t *ids = self->ids;
    int count = 0;
    for (int i = 0, n = self->problem->n; i < n; i++) {
        ids[count] = i;
        count += is_changed[labels[i]];
    }
    count_distances(self, self->problem->n);
    return count;
}

KM_INLINE void measure_rows_as(km_local_search *self, int count, int64_t d) {
    const km_problem *p = self->problem;
    km_solution s = self->trial;
    const int32_t *ids = self->ids;
    const double *values = p->values, *weights = p->weights, *unit_factors = self->keys;
    double change = 0;
    for (int at = 0; at < count; at++) {
        int32_t i = ids[at], j = s.labels[i];
        double squared = distance(values + i * d, s.centers + j * d, d);
        change += (weights ? weights[i] : 1) * (squared - s.squared[i]);
        s.squared[i] = squared;
        s.leaving_costs[i] =
            squared * (weights ? cost_factor(self, j, -weights[i]) : unit_factors[j]);
    }
    self->trial.inertia += change;
}

/* Brings the rows of the changed clusters up to date, lists them in `ids`, and returns how many. */
static int measure_changed_rows(km_local_search *self) {
    const km_problem *p = self->problem;
    int count = list_changed_rows(self);
    for (int j = 0; j < p->k; j++) self->keys[j] = cost_factor(self, j, -1);
    if (p->d == 2) {
        measure_rows_as(self, count, 2);
    } else {
        measure_rows_as(self, count, p->d);
    }
    count_distances(self, DISTANCES_PER_ROW * count);
    return count;
}

/* Lists in `moves` the rows that have a cheaper cluster, and marks every cluster as unchanged. */
static int propose_moves(km_local_search *self, const double *limits) {
    const km_problem *p = self->problem;
    const int32_t *labels = self->trial.labels;
    int count = measure_changed_rows(self), n_changed = 0;
    for (int j = 0; j < p->k; j++) {
        self->changed[n_changed] = j;
        n_changed += self->is_changed[j];
        self->is_changed[j] = false;
    }
    km_listed_centers all = {self->trial.centers, self->factors, p->every, p->k};
    km_listed_centers changed = {self->trial.centers, self->factors, self->changed, n_changed};
    double n_pairs = (double)p->n * n_changed + count * (p->k + DISTANCES_PER_ROW);
    count_distances(self, fmin(n_pairs, (double)p->n * p->k));
    if (n_pairs >= (double)p->n * p->k)
        return km_simd->small->find_moves(&p->columns, p->n, &all, labels, limits, self->moves);

    km_columns gathered = p->columns;
    gathered.values = self->gathered;
    const int32_t *ids = self->ids;
    for (int64_t j = 0; j < p->d; j++) {
        const double *from = (const double *)p->columns.values + j * gathered.stride;
        double *to = self->gathered + j * gathered.stride;
        for (int at = 0; at < count; at++) to[at] = from[ids[at]];
    }
    for (int at = 0; at < count; at++) {
        self->gathered_labels[at] = labels[ids[at]];
        self->gathered_limits[at] = limits[ids[at]];
    }
    int n_moves = km_simd->small->find_moves(&gathered, count, &all, self->gathered_labels,
                                             self->gathered_limits, self->moves);
    for (int m = 0; m < n_moves; m++) self->moves[m].row = ids[self->moves[m].row];
    return n_moves + km_simd->small->find_moves(&p->columns, p->n, &changed, labels, limits,
                                                self->moves + n_moves);
}

/* Moves the changed centres to their means, which are summed as offsets to keep their precision. */
static void update_means(km_local_search *self) {
    const km_problem *p = self->problem;
    km_solution s = self->trial;
    int64_t d = p->d;
    int count = list_changed_rows(self);
    memset(self->sums, 0, p->k * d * sizeof *self->sums);
    for (int j = 0; j < p->k; j++) s.weights[j] = self->is_changed[j] ? 0 : s.weights[j];
    for (int at = 0; at < count; at++) {
        int32_t i = self->ids[at], j = s.labels[i];
        const double *row = km_problem_row(p, i), *center = s.centers + j * d;
        double weight = km_problem_weight(p, i), *restrict sum = self->sums + j * d;
        s.weights[j] += weight;
        for (int64_t f = 0; f < d; f++) sum[f] += weight * (row[f] - center[f]);
    }
    for (int j = p->n_fixed; j < p->k; j++) {
        if (!self->is_changed[j] || s.weights[j] == 0) continue;
        for (int64_t f = j * d; f < (j + 1) * d; f++) s.centers[f] += self->sums[f] / s.weights[j];
    }
    count_distances(self, DISTANCES_PER_ROW * count);
}

/* Relabels the rows after the changed centres were moved, and takes the new means. */
static void lloyd_step(km_local_search *self) {
    const km_problem *p = self->problem;
    km_solution s = self->trial;
    int32_t *was_changed = self->ranks;
    for (int j = 0; j < p->k; j++) {
        self->factors[j] = 1;
        was_changed[j] = self->is_changed[j];
    }
    /* A row may be listed twice, and its better move comes first. */
    for (int m = propose_moves(self, s.squared) - 1; m >= 0; m--) {
        km_move move = self->moves[m];
        self->is_changed[s.labels[move.row]] = self->is_changed[move.to] = true;
        s.labels[move.row] = move.to;
    }
    for (int j = 0; j < p->k; j++) self->is_changed[j] |= was_changed[j];
    update_means(self);
}

static inline void add_row(km_local_search *self, int32_t cluster, const double *row,
                           double weight) {
    const km_problem *p = self->problem;
    self->is_changed[cluster] = true;
    self->trial.weights[cluster] += weight;
    if (cluster < p->n_fixed) return;
    double *restrict center = self->trial.centers + cluster * p->d;
    double step = weight / self->trial.weights[cluster];
    for (int64_t f = 0; f < p->d; f++) center[f] += step * (row[f] - center[f]);
}

/* Makes the proposed moves that still gain when their turn comes, and returns the total gain. */
static double hartigan_pass(km_local_search *self) {
    const km_problem *p = self->problem;
    km_solution s = self->trial;
    for (int j = 0; j < p->k; j++) self->factors[j] = cost_factor(self, j, p->mean_weight);
    int n_moves = propose_moves(self, s.leaving_costs);
    double gain = 0;
    for (int m = 0; m < n_moves; m++) {
        int32_t i = self->moves[m].row, from = s.labels[i], to = self->moves[m].to;
        if (from == to) continue;
        const double *row = km_problem_row(p, i);
        double weight = km_problem_weight(p, i);
        double saved =
            distance(row, s.centers + from * p->d, p->d) * cost_factor(self, from, -weight);
        double cost = distance(row, s.centers + to * p->d, p->d) * cost_factor(self, to, weight);
        if (!(cost < saved * KM_HARTIGAN_MARGIN)) continue;
        add_row(self, from, row, -weight);
        add_row(self, to, row, weight);
        s.labels[i] = to;
        gain += weight * (saved - cost);
    }
    count_distances(self, 6 * DISTANCES_PER_ROW * n_moves);
    return gain;
}

/* Fills `cumulative` with the running total of weight times `squared`, and returns the total. */
static double accumulate(km_local_search *self, const double *squared) {
    const double *weights = self->problem->weights;
    double total = 0, *cumulative = self->cumulative;
    for (int i = 0, n = self->problem->n; i < n; i++) {
        total += weights ? weights[i] * squared[i] : squared[i];
        cumulative[i] = total;
    }
    return total;
}

/* Descends from the trial, whose changed centres were just moved, and keeps it if it is better. */
static void descend(km_local_search *self) {
    lloyd_step(self);
    bool is_first = self->best.inertia == INFINITY;
    double gain = 1;
    for (int pass = 0; gain > 0 && pass < MAX_PASSES; pass++) {
        gain = hartigan_pass(self);
        if (self->trial.inertia - MAX_PASSES_BEHIND * gain > self->best.inertia) return;
        if (km_task_is_cancelled()) break;
    }
    if (gain > 0) measure_changed_rows(self);
    /* The running inertia has been through cancellations, so it is summed afresh. */
    self->trial.inertia = accumulate(self, self->trial.squared);
    self->has_cumulative =
        is_first || self->trial.inertia < self->best.inertia * KM_HARTIGAN_MARGIN;
    if (!self->has_cumulative) return;
    km_solution previous = self->best;
    self->best = self->trial;
    self->trial = previous;
}

/* ---- Where trials start ---- */

/* Draws a row by the potential in `cumulative`, whose total must be positive. */
static int draw_row(km_local_search *self) {
    int low = 0, high = self->problem->n - 1;
    double total = self->cumulative[high], point = uniform(self) * total;
    while (low < high) {
        int middle = (low + high) / 2;
        bool is_past = self->cumulative[middle] > point || self->cumulative[middle] == total;
        high = is_past ? middle : high;
        low = is_past ? low : middle + 1;
    }
    return low;
}

/* Takes a step of greedy k-means++: of some draws, it returns the row that would save most. */
static const double *best_of_draws(km_local_search *self, const double *squared, int n_draws) {
    const km_problem *p = self->problem;
    double scale = ldexp(1, (int)km_min(50 - km_exponent(self->cumulative[p->n - 1]), 1000));
    const double *best = NULL;
    double max_gain = 0;
    for (int draw = 0; draw < n_draws; draw++) {
        const double *row = km_problem_row(p, draw_row(self));
        double gain =
            km_simd->tree->potential_decrease(&p->columns, p->n, row, squared, p->weights, scale);
        if (best && gain <= max_gain) continue;
        best = row;
        max_gain = gain;
    }
    count_distances(self, (double)n_draws * p->n);
    return best;
}

static void place_center(km_local_search *self, int j, const double *point) {
    int64_t d = self->problem->d;
    self->is_changed[j] |= memcmp(self->trial.centers + j * d, point, d * sizeof *point) != 0;
    memcpy(self->trial.centers + j * d, point, d * sizeof *point);
}

int km_local_search_start(km_local_search *self, const double *centers, int n_given) {
    const km_problem *p = self->problem;
    double *squared = self->trial.squared, *to_center = self->trial.leaving_costs;
    int n = p->n, n_draws = 2 + km_exponent(p->k) * 2 / 3; /* about 2 + ln k */
    memset(self->is_changed, true, p->k);
    for (int i = 0; i < n; i++) squared[i] = 1;
    for (int j = 0; j < p->k; j++) {
        if (j >= n_given && !(accumulate(self, squared) > 0) && j > 0) {
            memcpy(self->best.centers, self->trial.centers, j * p->d * sizeof *centers);
            self->best.inertia = 0;
            return j;
        }
        const double *center =
            j < n_given ? centers + j * p->d : best_of_draws(self, squared, j ? n_draws : 1);
        place_center(self, j, center);
        km_simd->column_distances(&p->columns, n, center, j ? to_center : squared);
        for (int i = 0; j && i < n; i++)
            squared[i] = to_center[i] < squared[i] ? to_center[i] : squared[i];
    }
    count_distances(self, 3.0 * n * p->k);
    km_simd->tree->nearest_listed(&p->columns, n, self->trial.centers, p->every, p->k,
                                  self->trial.labels);
    update_means(self);
    self->best.inertia = INFINITY;
    descend(self);
    return p->k;
}

static void begin_trial(km_local_search *self) {
    memcpy(self->trial.centers, self->best.centers, self->solution_bytes);
    self->trial.inertia = self->best.inertia;
    memset(self->is_changed, false, self->problem->k);
    count_distances(self, 2.0 * self->problem->n);
}

/* Returns Ward's cost of merging cluster j into the neighbour that makes it least. */
static double merge_cost(km_local_search *self, int j) {
    const km_problem *p = self->problem;
    const km_solution *s = &self->trial;
    double minimum = INFINITY;
    for (int other = 0; other < p->k; other++) {
        double cost = distance(s->centers + j * p->d, s->centers + other * p->d, p->d) *
                      cost_factor(self, other, s->weights[j]);
        minimum = other != j && cost < minimum ? cost : minimum;
    }
    count_distances(self, DISTANCES_PER_ROW * p->k);
    return s->weights[j] * minimum;
}

void km_try_swap(km_local_search *self) {
    const km_problem *p = self->problem;
    begin_trial(self);
    int n_free = p->k - p->n_fixed, removed = p->n_fixed;
    /* The number of draws varies, so that the usual choices are not the only ones. */
    int n_draws = 1 + km_random_below(self, (int)km_max(REMOVAL_DRAWS, n_free / 4));
    double min_cost = INFINITY;
    for (int draw = 0; draw < n_draws; draw++) {
        int j = p->n_fixed + km_random_below(self, n_free);
        double cost = merge_cost(self, j);
        if (!(cost < min_cost)) continue;
        min_cost = cost;
        removed = j;
    }
    if (!self->has_cumulative) accumulate(self, self->best.squared);
    self->has_cumulative = true;
    n_draws = 1 + km_random_below(self, (int)km_max(INSERTION_DRAWS, n_free / 4));
    place_center(self, removed, best_of_draws(self, self->best.squared, n_draws));
    descend(self);
}

/* Writes the `count` free centres that are nearest to `pivot`, nearest first, to `nearest`. */
static void list_nearest(km_local_search *self, const double *centers, const double *pivot,
                         int count, int32_t *nearest) {
    const km_problem *p = self->problem;
    int length = 0;
    for (int j = p->n_fixed; j < p->k; j++) {
        self->keys[j] = distance(centers + j * p->d, pivot, p->d);
        int at = length;
        for (; at > 0 && self->keys[nearest[at - 1]] > self->keys[j]; at--)
            nearest[at] = nearest[at - 1];
        nearest[at] = j;
        length += length < count;
    }
    count_distances(self, (DISTANCES_PER_ROW + count) * p->k);
}

void km_try_crossover(km_local_search *self, const double *other) {
    const km_problem *p = self->problem;
    begin_trial(self);
    int n_free = p->k - p->n_fixed, count = 1 + km_random_below(self, (n_free + 1) / 2);
    const double *pivot = km_problem_row(p, km_random_below(self, p->n));
    int32_t *own = self->ranks, *theirs = self->ranks + p->k;
    list_nearest(self, self->best.centers, pivot, count, own);
    list_nearest(self, other, pivot, count, theirs);
    /* A centre that both solutions have stays where it is, so that its rows need no work. */
    int n_new = 0;
    for (int t = 0; t < count; t++) {
        const double *center = other + theirs[t] * p->d;
        int at = t - n_new;
        while (at < count && distance(self->best.centers + own[at] * p->d, center, p->d) *
                                     self->best.weights[own[at]] >
                                 0x1p-40 * self->best.inertia)
            at++;
        if (at == count) {
            theirs[n_new++] = theirs[t];
            continue;
        }
        int32_t shared = own[at];
        own[at] = own[t - n_new];
        own[t - n_new] = shared;
    }
    count_distances(self, DISTANCES_PER_ROW * count * count / 2);
    for (int t = 0; t < n_new; t++)
        place_center(self, own[count - n_new + t], other + theirs[t] * p->d);
    if (n_new) descend(self);
}
