/* Seeding through the kd-tree: a node whose box is farther from a candidate than any of its rows is
   from a chosen centre holds nothing for that candidate. */
#include "seeding/evaluator.h"
#include "simd/tree.h"

enum { RUN = 128, ROWS_WORTH_BRANCHES = 4000 };

typedef struct {
    _Alignas(64) double units[KM_MAX_CANDIDATES];
} savings;

typedef struct {
    km_candidate_evaluator evaluator;
    km_seeds *seeds;
    const km_tree *tree;
    double *squared;  /* by position */
    double *farthest; /* by node: at least the greatest `squared` */
    savings *by_thread;
    int threads, first, count, winner;
    const int32_t *roots;
    int32_t n_roots;
} tree_judge;

static inline bool is_out_of_reach(const tree_judge *self, int32_t node, const double *point) {
    const double *box = km_box(self->tree, node);
    double squared = 0;
    for (int64_t j = 0; j < self->tree->rows.d; j++) {
        double inside = point[j] > box[2 * j] ? point[j] : box[2 * j];
        inside = inside < box[2 * j + 1] ? inside : box[2 * j + 1];
        squared += (point[j] - inside) * (point[j] - inside);
    }
    return squared * (1 - 0x1p-22) - 0x1p-1000 >= self->farthest[node] || self->farthest[node] == 0;
}

static double units_saved(const tree_judge *self, int32_t node, const double *point) {
    if (is_out_of_reach(self, node, point)) return 0;
    km_node at = self->tree->nodes[node];
    if (at.left && at.count > RUN)
        return units_saved(self, at.left, point) + units_saved(self, at.left + 1, point);
    km_columns rows = km_columns_from(&self->tree->rows, at.begin);
    const double *weights = self->tree->rows.weights;
    return km_simd->tree->potential_drop(&rows, at.count, point, self->squared + at.begin,
                                         weights ? weights + at.begin : NULL,
                                         self->seeds->potential.scale);
}

static void try_candidate(void *context, int64_t task, int thread) {
    tree_judge *self = context;
    int candidate = self->first + (int)(task % self->count);
    self->by_thread[thread].units[candidate] += units_saved(
        self, self->roots[task / self->count], km_center(&self->seeds->candidates, candidate));
}

/* Early centres reach many rows, and are worth sharing out by branch. Returns about how many. */
static double pick_roots(tree_judge *self) {
    static const int32_t ROOT = 0;
    double rows = 3.0 * self->tree->rows.n / self->seeds->n_chosen + 200;
    bool by_branch = self->threads > 1 && rows > ROWS_WORTH_BRANCHES * self->threads;
    self->roots = by_branch ? self->tree->branches : &ROOT;
    self->n_roots = by_branch ? self->tree->n_branches : 1;
    return rows;
}

static km_status review(km_candidate_evaluator *evaluator, km_team *team) { return KM_OK; }

static km_status choose(km_candidate_evaluator *evaluator, km_team *team, int first, int count,
                        int *winner) {
    tree_judge *self = (tree_judge *)evaluator;
    self->first = first, self->count = count;
    double cycles = pick_roots(self) * count * (3.0 + self->tree->rows.d);
    memset(self->by_thread, 0, self->threads * sizeof *self->by_thread);
    KM_TRY(km_for(team, (int64_t)self->n_roots * count, cycles, try_candidate, self));
    for (int t = 1; t < self->threads; t++) {
        for (int c = first; c < first + count; c++)
            self->by_thread[0].units[c] += self->by_thread[t].units[c];
    }
    *winner = first + km_argmax(self->by_thread[0].units + first, count);
    return KM_OK;
}

static void update_farthest(tree_judge *self, int32_t node) {
    km_node at = self->tree->nodes[node];
    double range[2] = {0, 0};
    if (at.left) {
        km_simd->tree->column_range(self->farthest + at.left, true, 2, range);
    } else {
        km_simd->tree->column_range(self->squared + at.begin, true, at.count, range);
    }
    self->farthest[node] = range[1];
}

static void take_rows(tree_judge *self, int thread, int32_t node, const double *point) {
    if (is_out_of_reach(self, node, point)) return;
    km_node at = self->tree->nodes[node];
    if (at.left) {
        take_rows(self, thread, at.left, point);
        take_rows(self, thread, at.left + 1, point);
    }
    for (int64_t first = at.begin; !at.left && first < at.begin + at.count; first += RUN) {
        int count = (int)km_min(RUN, at.begin + at.count - first), n_taken = 0, taken[RUN];
        double fresh[RUN], *squared = self->squared + first;
        km_columns rows = km_columns_from(&self->tree->rows, first);
        km_simd->column_distances(&rows, count, point, fresh);
        for (int i = 0; i < count; i++) {
            taken[n_taken] = i;
            n_taken += fresh[i] < squared[i];
        }
        for (const int *i = taken; i < taken + n_taken; i++) {
            km_potential_lower(&self->seeds->potential, thread, self->tree->row_at[first + *i],
                               squared[*i], fresh[*i]);
            squared[*i] = fresh[*i];
        }
    }
    update_farthest(self, node);
}

static void adopt_below(void *context, int64_t task, int thread) {
    tree_judge *self = context;
    take_rows(self, thread, self->roots[task], km_center(&self->seeds->candidates, self->winner));
}

static km_status adopt(km_candidate_evaluator *evaluator, km_team *team, int winner) {
    tree_judge *self = (tree_judge *)evaluator;
    double cycles = pick_roots(self) * (8.0 + self->tree->rows.d);
    self->winner = winner;
    return km_for(team, self->n_roots, cycles, adopt_below, self);
}

static void gather_below(tree_judge *self, int32_t node) {
    km_node at = self->tree->nodes[node];
    if (at.left) {
        gather_below(self, at.left);
        gather_below(self, at.left + 1);
    }
    for (int32_t i = at.begin; !at.left && i < at.begin + at.count; i++) {
        self->squared[i] = self->seeds->potential.squared[self->tree->row_at[i]];
    }
    update_farthest(self, node);
}

static void gather_branch(void *context, int64_t branch, int thread) {
    tree_judge *self = context;
    gather_below(self, self->tree->branches[branch]);
}

static km_status start(km_candidate_evaluator *evaluator, km_team *team) {
    tree_judge *self = (tree_judge *)evaluator;
    for (int32_t node = 0; node < self->tree->n_nodes; node++) self->farthest[node] = INFINITY;
    return km_for(team, self->tree->n_branches, 5.0 * self->tree->rows.n, gather_branch, self);
}

km_candidate_evaluator *km_tree_evaluator(km_pool *pool, const km_team *team, km_seeds *seeds,
                                          const km_tree *tree) {
    tree_judge *self;
    if (!KM_ALLOC(pool, self, 1)) return NULL;
    *self = (tree_judge){{start, review, choose, adopt}, seeds, tree, .threads = team->threads};
    KM_ALLOC(pool, self->squared, tree->rows.n);
    KM_ALLOC(pool, self->farthest, tree->n_nodes);
    KM_ALLOC(pool, self->by_thread, team->threads);
    return &self->evaluator;
}
