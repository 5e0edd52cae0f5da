#include "tree/tree.h"

#include "tree/partition.h"

enum {
    LEAF_ROWS = 64,
    MAX_DEPTH = 120,   /* deeper nodes stay leaves, whatever their size */
    ROWS_PER_NODE = 8, /* sets the capacity; when it is reached, nodes stay leaves */
    MAX_SUBTREE_ROWS = 1 << 16,
    COPY_ROWS = 4096,
};

typedef struct {
    km_kdtree *tree;
    const km_rows *source;
    const km_sum_layout *layout;
    km_sort_buffers buffers;
    double *weights;
    atomic_int n_nodes;
    int32_t capacity, subtree_rows;
    uint8_t *depth_of;
    atomic_bool failed;
} builder;

static void copy_block(void *context, km_span span, int thread) {
    builder *self = context;
    for (int64_t j = 0; j < self->source->d; j++)
        km_copy_column(self->source, j, span.first, span.count,
                       km_tree_column(self->tree, j, span.first));
    for (int32_t i = 0; i < span.count; i++)
        self->tree->row_at_position[span.first + i] = (int32_t)span.first + i;
}

/* Skips cuts that leave one side empty. Returns false if the cells make a leaf. */
static bool find_cut(const int32_t **starts, int *n_cells) {
    while (*n_cells > 1 && (*starts)[*n_cells] - (*starts)[0] > LEAF_ROWS) {
        int half = *n_cells / 2;
        if ((*starts)[half] == (*starts)[0]) {
            *starts += half;
        } else if ((*starts)[half] != (*starts)[*n_cells]) {
            return true;
        }
        *n_cells = half;
    }
    return false;
}

static int32_t count_descendants(const int32_t *starts, int n_cells) {
    if (!find_cut(&starts, &n_cells)) return 0;
    return 2 + count_descendants(starts, n_cells / 2) +
           count_descendants(starts + n_cells / 2, n_cells / 2);
}

static void add_descendants(builder *self, int32_t node, const int32_t *starts, int n_cells,
                            int32_t *next) {
    if (!find_cut(&starts, &n_cells)) return;
    int32_t left = self->tree->nodes[node].left = *next;
    *next += 2;
    for (int side = 0, half = n_cells / 2; side < 2; side++) {
        self->tree->nodes[left + side] =
            (km_node){.begin = starts[0], .count = starts[half] - starts[0]};
        self->depth_of[left + side] = self->depth_of[node] + 1;
        add_descendants(self, left + side, starts, half, next);
        starts += half;
    }
}

/* Gives a leaf descendants, if it is too large and can have them. */
static km_status split(builder *self, km_team *team, int32_t node) {
    const km_node *at = &self->tree->nodes[node];
    if (at->left || at->count <= LEAF_ROWS || self->depth_of[node] >= MAX_DEPTH) return KM_OK;
    int32_t starts[KM_MAX_CELLS + 1];
    int n_cells;
    KM_TRY(km_sort_into_cells(team, self->tree, self->buffers, node, starts, &n_cells));
    int32_t n_new = count_descendants(starts, n_cells);
    int next = atomic_load(&self->n_nodes);
    do {
        if (n_new > self->capacity - next) return KM_OK;
    } while (!atomic_compare_exchange_weak(&self->n_nodes, &next, next + n_new));
    add_descendants(self, node, starts, n_cells, &next);
    return KM_OK;
}

/* All threads split each large node together. The nodes below are the subtrees, one to a task. */
static km_status split_top_levels(builder *self, km_team *team, int32_t node) {
    km_kdtree *tree = self->tree;
    bool is_large = tree->nodes[node].count > self->subtree_rows;
    if (is_large) KM_TRY(split(self, team, node));
    if (!is_large || !tree->nodes[node].left) {
        tree->subtrees[tree->n_subtrees++] = node;
        return KM_OK;
    }
    KM_TRY(split_top_levels(self, team, tree->nodes[node].left));
    return split_top_levels(self, team, tree->nodes[node].left + 1);
}

static void summarize_leaf(builder *self, int32_t node) {
    km_kdtree *tree = self->tree;
    km_node at = tree->nodes[node];
    km_bounding_box(tree, (km_span){.first = at.begin, .count = at.count}, km_box(tree, node));
    for (int64_t i = at.begin; self->weights && i < at.begin + at.count; i++)
        self->weights[i] = self->source->weights[tree->row_at_position[i]];
    if (!self->layout) return;
    km_sum_node_columns(self->layout, &tree->rows, at.begin, at.count, km_node_sums(tree, node));
}

static void summarize_children(km_kdtree *tree, int32_t node) {
    int32_t left = tree->nodes[node].left;
    double *box = km_box(tree, node), *node_sums = km_node_sums(tree, node);
    const double *a = km_box(tree, left), *b = km_box(tree, left + 1);
    for (int64_t i = 0; i < 2 * tree->rows.d; i += 2) {
        box[i] = a[i] < b[i] ? a[i] : b[i];
        box[i + 1] = a[i + 1] > b[i + 1] ? a[i + 1] : b[i + 1];
    }
    const double *left_sums = km_node_sums(tree, left), *right_sums = km_node_sums(tree, left + 1);
    for (int64_t i = 0; i < tree->node_sums_size; i++) node_sums[i] = left_sums[i] + right_sums[i];
}

static void build_subtree(builder *self, int32_t node) {
    km_kdtree *tree = self->tree;
    bool is_small = tree->nodes[node].count <= self->subtree_rows;
    if (is_small && split(self, &(km_team){.threads = 1}, node) != KM_OK)
        atomic_store(&self->failed, true);
    if (!tree->nodes[node].left) {
        summarize_leaf(self, node);
        return;
    }
    build_subtree(self, tree->nodes[node].left);
    build_subtree(self, tree->nodes[node].left + 1);
    summarize_children(tree, node);
}

static void build_subtree_task(void *context, int64_t subtree, int thread) {
    builder *self = context;
    build_subtree(self, self->tree->subtrees[subtree]);
}

static void summarize_top_levels(builder *self, int32_t node) {
    const km_node *at = &self->tree->nodes[node];
    if (at->count <= self->subtree_rows || !at->left) return;
    summarize_top_levels(self, at->left);
    summarize_top_levels(self, at->left + 1);
    summarize_children(self->tree, node);
}

static km_status build(builder *self, km_team *team) {
    km_kdtree *tree = self->tree;
    int64_t n = tree->rows.n;
    double cycles = (double)n * tree->rows.d;
    tree->nodes[0] = (km_node){.count = (int32_t)n};
    self->depth_of[0] = 0;
    KM_TRY(km_for_blocks(team, n, COPY_ROWS, 2 * cycles, copy_block, self));
    KM_TRY(split_top_levels(self, team, 0));
    KM_TRY(km_parallel_for(team, tree->n_subtrees, 10 * cycles, build_subtree_task, self));
    if (atomic_load(&self->failed)) return KM_NO_MEMORY;
    summarize_top_levels(self, 0);
    tree->n_nodes = atomic_load(&self->n_nodes);
    for (int32_t node = 0; node < tree->n_nodes; node++)
        tree->depth = (int32_t)km_max(tree->depth, self->depth_of[node]);
    return KM_OK;
}

km_status km_tree_build(km_kdtree *tree, km_pool *pool, km_team *team, const km_rows *rows,
                        const km_sum_layout *layout) {
    int64_t n = rows->n, d = rows->d, size = km_value_bytes(rows);
    /* An odd number of cache lines between columns keeps them out of each other's cache sets. */
    int64_t column_bytes = km_round_up(n * size, 128) + 64;
    builder self = {.tree = tree, .source = rows, .layout = layout, .n_nodes = 1};
    self.capacity = (int32_t)(n / ROWS_PER_NODE + 1);
    self.subtree_rows = (int32_t)km_max(512, km_min(MAX_SUBTREE_ROWS, n / (8 * team->threads)));
    *tree = (km_kdtree){.node_sums_size = layout ? km_node_sums_size(layout) : 0};
    tree->rows =
        km_dense_rows(km_pool_alloc(pool, d, column_bytes),
                      rows->is_float64 ? KM_FLOAT64 : KM_FLOAT32, n, d, size, column_bytes);
    if (rows->weights) tree->rows.weights = KM_ALLOC(pool, self.weights, n);
    KM_ALLOC(pool, tree->row_at_position, n);
    KM_ALLOC(pool, tree->nodes, self.capacity);
    KM_ALLOC(pool, tree->boxes, 2 * d * self.capacity);
    KM_ALLOC(pool, tree->node_sums, tree->node_sums_size * self.capacity);
    KM_ALLOC(pool, tree->subtrees,
             km_min(self.capacity, (n / self.subtree_rows + 1) * (MAX_DEPTH + KM_MAX_CUTS) + 1));
    KM_TRY(km_pool_status(pool));

    KM_SCOPED km_pool scratch = {0};
    KM_ALLOC(&scratch, self.buffers.destination, n);
    KM_ALLOC(&scratch, self.buffers.values, n * size);
    KM_ALLOC(&scratch, self.depth_of, self.capacity);
    return scratch.failed ? KM_NO_MEMORY : build(&self, team);
}

/* A row has its values, a scratch value, its weight, and three indices: row_at_position, its
   destination in a partition, and its label. Typical data has a node for every 16 rows, and sums of
   three bins, or five with weights. */
double km_tree_bytes(int64_t n, int64_t d, bool is_float64, bool is_weighted) {
    double row = (is_float64 ? 8 : 4) * (d + 1) + 8 * is_weighted + 3 * sizeof(int32_t);
    double node = sizeof(km_node) + sizeof(double) * (2 * d + 2 + d * (is_weighted ? 5 : 3));
    return n * (row + node / 16);
}
