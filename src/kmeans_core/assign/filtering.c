/* The filtering algorithm of Kanungo et al. (2002).

   Candidates are pruned on the way down the tree: a centre is dropped if another is nearer to every
   point of the node's box. A node left with one candidate is assigned whole, through its sums, and
   a leaf left with several takes exact distances. Nodes keep their labels between passes, so one
   whose label does not change costs nothing. */
#include "assign/strategy.h"

#include "simd/tree.h"

/* A node label other than MIXED holds for all its rows, and labels below it are out of date. */
enum { UNLABELLED = -1, MIXED = -2 };

enum { BATCH_ROWS = 128, QUEUE_ROWS = 256 };

typedef struct {
    _Alignas(64) km_reader reader;
    int32_t *candidates; /* a list for each level */
    double *scratch;
    km_assign_stats stats;
    int n_queued, thread;
    int32_t position[QUEUE_ROWS + BATCH_ROWS], from[QUEUE_ROWS + BATCH_ROWS],
        to[QUEUE_ROWS + BATCH_ROWS];
} worker;

typedef struct {
    km_assigner strategy;
    const km_kdtree *tree;
    const km_centers *centers;
    km_cluster_sums *sums;
    int threads;
    int32_t *node_labels, *every_center;
    int32_t *labels_by_position, *labels;
    worker *workers;
} filtering;

static void flush_moves(filtering *self, worker *own) {
    own->stats.moved += km_cluster_sums_move_rows(self->sums, own->thread, &own->reader, 0,
                                                  own->position, own->from, own->to, own->n_queued);
    own->n_queued = 0;
}

static void fill(int32_t *labels, int count, int32_t label) {
    for (int i = 0; i < count; i++) labels[i] = label;
}

/* Gives a leaf's rows the nearest of the candidates. */
static void assign_leaf(filtering *self, worker *own, int32_t node, const int32_t *candidates,
                        int count) {
    km_node leaf = self->tree->nodes[node];
    if (self->node_labels[node] != MIXED)
        fill(self->labels_by_position + leaf.begin, leaf.count, self->node_labels[node]);
    for (int64_t first = leaf.begin; first < leaf.begin + leaf.count; first += BATCH_ROWS) {
        int n_rows = (int)km_min(BATCH_ROWS, leaf.begin + leaf.count - first);
        int32_t new_labels[BATCH_ROWS], *labels = self->labels_by_position + first;
        uint32_t changed[BATCH_ROWS / KM_TILE];
        km_columns rows = km_columns_from(&self->tree->rows, first);
        km_simd->tree->nearest_listed(&rows, n_rows, self->centers->values, candidates, count,
                                      new_labels);
        km_simd->screen->mark_differences(new_labels, labels, n_rows, changed);
        for (int at = 0; at < n_rows; at += KM_TILE) {
            KM_EACH_BIT(lane, changed[at / KM_TILE]) {
                own->position[own->n_queued] = (int32_t)first + at + lane;
                own->from[own->n_queued] = labels[at + lane];
                own->to[own->n_queued++] = labels[at + lane] = new_labels[at + lane];
            }
        }
        if (own->n_queued >= QUEUE_ROWS) flush_moves(self, own);
    }
    own->stats.distances += (int64_t)leaf.count * count;
}

static void assign_node(filtering *self, worker *own, int32_t node, int32_t center) {
    int32_t label = self->node_labels[node], left = self->tree->nodes[node].left;
    if (label == center) return;
    if (label != MIXED) {
        own->stats.moved += km_cluster_sums_move_node(
            self->sums, own->thread, km_node_sums(self->tree, node), label, center);
    } else if (left) {
        assign_node(self, own, left, center);
        assign_node(self, own, left + 1, center);
    } else {
        assign_leaf(self, own, node, &center, 1);
    }
    self->node_labels[node] = center;
}

static void filter_node(filtering *self, worker *own, int32_t node, const int32_t *candidates,
                        int count, int32_t *kept) {
    const km_kdtree *tree = self->tree;
    int32_t left = tree->nodes[node].left;
    km_prefetch_l1(left ? (void *)km_box(tree, left)
                        : km_tree_column(tree, 0, tree->nodes[node].begin));
    own->stats.node_pairs += count;
    count = km_simd->tree->filter_candidates(km_box(tree, node), self->centers->values,
                                             tree->rows.d, candidates, count, kept, own->scratch);
    if (count == 1) {
        assign_node(self, own, node, kept[0]);
        return;
    }
    if (left) {
        if (self->node_labels[node] != MIXED)
            self->node_labels[left] = self->node_labels[left + 1] = self->node_labels[node];
        filter_node(self, own, left, kept, count, kept + count);
        filter_node(self, own, left + 1, kept, count, kept + count);
    } else {
        assign_leaf(self, own, node, kept, count);
    }
    self->node_labels[node] = MIXED;
}

static void filter_subtree(void *context, int64_t subtree, int thread) {
    filtering *self = context;
    worker *own = &self->workers[thread];
    filter_node(self, own, self->tree->subtrees[subtree], self->every_center, self->centers->k,
                own->candidates);
    flush_moves(self, own);
}

static km_status assign(km_assigner *strategy, km_team *team, km_assign_stats *stats) {
    filtering *self = (filtering *)strategy;
    const km_kdtree *tree = self->tree;
    for (int t = 0; t < self->threads; t++) self->workers[t].stats = (km_assign_stats){0};
    double cycles = (double)tree->rows.n * tree->rows.d * sqrt(self->centers->k) / 4;
    KM_TRY(km_parallel_for(team, tree->n_subtrees, cycles, filter_subtree, self));
    for (int t = 0; t < self->threads; t++) km_add_assign_stats(stats, self->workers[t].stats);
    return KM_OK;
}

static void reset(km_assigner *strategy) {
    filtering *self = (filtering *)strategy;
    for (int32_t b = 0; b < self->tree->n_subtrees; b++)
        self->node_labels[self->tree->subtrees[b]] = UNLABELLED;
}

static void export_node(filtering *self, int32_t node) {
    km_node at = self->tree->nodes[node];
    int32_t label = self->node_labels[node], *labels = self->labels;
    const int32_t *row_at_position = self->tree->row_at_position + at.begin,
                  *stored = self->labels_by_position + at.begin;
    if (label != MIXED) {
        for (int32_t i = 0; i < at.count; i++) labels[row_at_position[i]] = label;
    } else if (!at.left) {
        for (int32_t i = 0; i < at.count; i++) labels[row_at_position[i]] = stored[i];
    } else {
        export_node(self, at.left);
        export_node(self, at.left + 1);
    }
}

static void export_subtree(void *context, int64_t subtree, int thread) {
    filtering *self = context;
    export_node(self, self->tree->subtrees[subtree]);
}

static km_status labels(km_assigner *strategy, km_team *team, const int32_t **out) {
    filtering *self = (filtering *)strategy;
    *out = self->labels;
    return km_parallel_for(team, self->tree->n_subtrees, 3.0 * self->tree->rows.n, export_subtree,
                           self);
}

km_assigner *km_filtering_strategy(km_pool *pool, const km_team *team, const km_kdtree *tree,
                                   const km_centers *centers, km_cluster_sums *sums) {
    filtering *self;
    if (!KM_ALLOC(pool, self, 1)) return NULL;
    int k = centers->k;
    *self = (filtering){.strategy = {.reset = reset, .assign = assign, .labels = labels},
                        .tree = tree,
                        .centers = centers,
                        .sums = sums,
                        .threads = team->threads};
    KM_ALLOC(pool, self->node_labels, tree->n_nodes);
    KM_ALLOC(pool, self->labels_by_position, tree->rows.n);
    KM_ALLOC(pool, self->labels, tree->rows.n);
    KM_ALLOC(pool, self->every_center, k);
    for (int j = 0; self->every_center && j < k; j++) self->every_center[j] = j;
    KM_ALLOC(pool, self->workers, team->threads);
    for (int t = 0; !pool->failed && t < team->threads; t++) {
        worker *own = &self->workers[t];
        own->reader = km_reader_for(&tree->rows, pool);
        own->thread = t;
        own->n_queued = 0;
        KM_ALLOC(pool, own->candidates, (tree->depth + 1) * (int64_t)k);
        KM_ALLOC(pool, own->scratch, (tree->rows.d + 1) * (k + 8));
    }
    return &self->strategy;
}
