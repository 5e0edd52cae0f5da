/* A kd-tree over an exact copy of the rows, with a tight box and exact sums in every node.

   Cells are cut at midpoints, up to ten levels in one counting sort. The shape of the tree affects
   speed alone. Once built it is read-only, so restarts and seeding share it. */
#pragma once

#include "exact/cluster_sums.h"

/* Positions in the tree are 32-bit, to halve their traffic. */
#define KM_MAX_TREE_ROWS INT32_MAX

typedef struct {
    int32_t begin, count; /* positions */
    int32_t left;         /* 0 for a leaf; the right child follows the left */
} km_node;

typedef struct {
    km_rows rows;             /* in tree order, by column */
    int32_t *row_at_position; /* the caller's row at each position */
    km_node *nodes;           /* the root is first */
    double *boxes;            /* [node][feature][low, high] */
    double *node_sums;        /* [node] */
    int64_t node_sums_size;
    int32_t n_nodes, depth;
    int32_t *subtrees, n_subtrees; /* disjoint subtrees that cover the rows: one task each */
} km_kdtree;

/* With a NULL `layout` the nodes have no sums. */
km_status km_tree_build(km_kdtree *tree, km_pool *pool, km_team *team, const km_rows *rows,
                        const km_sum_layout *layout);

/* Estimates the peak bytes of a tree over n rows of d features, read as doubles or as floats. */
double km_tree_bytes(int64_t n, int64_t d, bool is_float64, bool is_weighted);

static inline double *km_box(const km_kdtree *tree, int64_t node) {
    return tree->boxes + 2 * node * tree->rows.d;
}

static inline double *km_node_sums(const km_kdtree *tree, int64_t node) {
    return tree->node_sums + node * tree->node_sums_size;
}

static inline char *km_tree_column(const km_kdtree *tree, int64_t column, int64_t position) {
    const km_rows *rows = &tree->rows;
    return (char *)rows->values + column * rows->column_stride + position * rows->row_stride;
}
