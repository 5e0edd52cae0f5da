/* Evaluates seeding candidates with the kd-tree. Each node keeps an upper bound on its rows'
   squared distances to their nearest centres. If a candidate is at least that far from the node's
   bounding box, it is nearest to none of those rows, and the node is pruned. */
#include "seeding/evaluator.h"
#include "simd/tree.h"

enum { CHUNK_ROWS = 128, MIN_ROWS_PER_THREAD = 4000 };

typedef struct {
    _Alignas(64) double units[KM_MAX_CANDIDATES];
} thread_gains;

typedef struct {
    km_candidate_evaluator evaluator;
    km_seeding_state *state;
    const km_kdtree *tree;
    double *squared;     /* [n], in the tree's order */
    double *max_squared; /* [n_nodes], an upper bound on `squared` */
    thread_gains *by_thread;
    int threads, first, count, best;
    const int32_t *roots;
    int32_t n_roots;
} tree_evaluator;

/* The margins cover the rounding of this sum and of the rows' own distances. */
static inline bool can_prune(const tree_evaluator *self, int32_t node, const double *point) {
    const double *box = km_box(self->tree, node);
    double squared = 0;
    for (int64_t j = 0; j < self->tree->rows.d; j++) {
        double clamped = point[j] > box[2 * j] ? point[j] : box[2 * j];
        clamped = clamped < box[2 * j + 1] ? clamped : box[2 * j + 1];
        squared += (point[j] - clamped) * (point[j] - clamped);
    }
    double bound = self->max_squared[node];
    return squared * (1 - 0x1p-22) - 0x1p-1000 >= bound || bound == 0;
}

static double gain_in_units(const tree_evaluator *self, int32_t node, const double *point) {
    if (can_prune(self, node, point)) return 0;
    km_node at = self->tree->nodes[node];
    if (at.left && at.count > CHUNK_ROWS)
        return gain_in_units(self, at.left, point) + gain_in_units(self, at.left + 1, point);
    km_columns rows = km_columns_from(&self->tree->rows, at.begin);
    const double *weights = self->tree->rows.weights;
    return km_simd->tree->potential_decrease(&rows, at.count, point, self->squared + at.begin,
                                             weights ? weights + at.begin : NULL,
                                             self->state->potential.scale);
}

static void evaluate_candidate(void *context, int64_t task, int thread) {
    tree_evaluator *self = context;
    int candidate = self->first + (int)(task % self->count);
    self->by_thread[thread].units[candidate] += gain_in_units(
        self, self->roots[task / self->count], km_center(&self->state->candidates, candidate));
}

/* Estimates how many rows a candidate affects, and divides the work by subtree if they are many. */
static double select_roots(tree_evaluator *self) {
    static const int32_t ROOT = 0;
    double rows = 3.0 * self->tree->rows.n / self->state->n_chosen + 200;
    bool is_parallel = self->threads > 1 && rows > MIN_ROWS_PER_THREAD * self->threads;
    self->roots = is_parallel ? self->tree->subtrees : &ROOT;
    self->n_roots = is_parallel ? self->tree->n_subtrees : 1;
    return rows;
}

static km_status prepare(km_candidate_evaluator *evaluator, km_team *team) { return KM_OK; }

static km_status select_best(km_candidate_evaluator *evaluator, km_team *team, int first, int count,
                             int *best) {
    tree_evaluator *self = (tree_evaluator *)evaluator;
    self->first = first;
    self->count = count;
    double cycles = select_roots(self) * count * (3.0 + self->tree->rows.d);
    memset(self->by_thread, 0, self->threads * sizeof *self->by_thread);
    KM_TRY(km_parallel_for(team, (int64_t)self->n_roots * count, cycles, evaluate_candidate, self));
    for (int t = 1; t < self->threads; t++) {
        for (int c = first; c < first + count; c++)
            self->by_thread[0].units[c] += self->by_thread[t].units[c];
    }
    *best = first + km_argmax(self->by_thread[0].units + first, count);
    return KM_OK;
}

static void update_max_squared(tree_evaluator *self, int32_t node) {
    km_node at = self->tree->nodes[node];
    const double *values = at.left ? self->max_squared + at.left : self->squared + at.begin;
    double range[2] = {0, 0};
    km_simd->tree->column_range(values, true, at.left ? 2 : at.count, range);
    self->max_squared[node] = range[1];
}

static void reassign_rows(tree_evaluator *self, int thread, int32_t node, const double *point) {
    if (can_prune(self, node, point)) return;
    km_node at = self->tree->nodes[node];
    if (at.left) {
        reassign_rows(self, thread, at.left, point);
        reassign_rows(self, thread, at.left + 1, point);
    }
    for (int64_t first = at.begin; !at.left && first < at.begin + at.count; first += CHUNK_ROWS) {
        int count = (int)km_min(CHUNK_ROWS, at.begin + at.count - first), n_closer = 0;
        int closer[CHUNK_ROWS];
        double distances[CHUNK_ROWS], *squared = self->squared + first;
        km_columns rows = km_columns_from(&self->tree->rows, first);
        km_simd->column_distances(&rows, count, point, distances);
        for (int i = 0; i < count; i++) {
            closer[n_closer] = i;
            n_closer += distances[i] < squared[i];
        }
        for (const int *i = closer; i < closer + n_closer; i++) {
            km_potential_decrease(&self->state->potential, thread,
                                  self->tree->row_at_position[first + *i], squared[*i],
                                  distances[*i]);
            squared[*i] = distances[*i];
        }
    }
    update_max_squared(self, node);
}

static void reassign_task(void *context, int64_t task, int thread) {
    tree_evaluator *self = context;
    reassign_rows(self, thread, self->roots[task], km_center(&self->state->candidates, self->best));
}

static km_status add_center(km_candidate_evaluator *evaluator, km_team *team, int best) {
    tree_evaluator *self = (tree_evaluator *)evaluator;
    double cycles = select_roots(self) * (8.0 + self->tree->rows.d);
    self->best = best;
    return km_parallel_for(team, self->n_roots, cycles, reassign_task, self);
}

static void gather_subtree(tree_evaluator *self, int32_t node) {
    km_node at = self->tree->nodes[node];
    if (at.left) {
        gather_subtree(self, at.left);
        gather_subtree(self, at.left + 1);
    }
    for (int32_t i = at.begin; !at.left && i < at.begin + at.count; i++)
        self->squared[i] = self->state->potential.squared[self->tree->row_at_position[i]];
    update_max_squared(self, node);
}

static void gather_task(void *context, int64_t task, int thread) {
    tree_evaluator *self = context;
    gather_subtree(self, self->tree->subtrees[task]);
}

km_status km_tree_evaluator(km_pool *pool, km_team *team, km_seeding_state *state,
                            const km_kdtree *tree) {
    tree_evaluator *self;
    if (!KM_ALLOC(pool, self, 1)) return KM_NO_MEMORY;
    *self = (tree_evaluator){.state = state, .tree = tree, .threads = team->threads};
    self->evaluator = (km_candidate_evaluator){
        .prepare = prepare, .select_best = select_best, .add_center = add_center};
    state->evaluator = &self->evaluator;
    KM_ALLOC(pool, self->squared, tree->rows.n);
    KM_ALLOC(pool, self->max_squared, tree->n_nodes);
    KM_ALLOC(pool, self->by_thread, team->threads);
    KM_TRY(km_pool_status(pool));
    for (int32_t node = 0; node < tree->n_nodes; node++) self->max_squared[node] = INFINITY;
    return km_parallel_for(team, tree->n_subtrees, 5.0 * tree->rows.n, gather_task, self);
}
