#include "tree/nearest.h"

#include "simd/kernels.h"

/* Rounding is monotonic, so no term exceeds that of a point in the box. The margin covers the
   different order of the additions. */
static double box_lower_bound(const km_kdtree *tree, int32_t node, const double *query) {
    const double *box = km_box(tree, node);
    double squared = 0;
    for (int64_t j = 0; j < tree->rows.d; j++) {
        double nearest = query[j] > box[2 * j] ? query[j] : box[2 * j];
        nearest = nearest < box[2 * j + 1] ? nearest : box[2 * j + 1];
        squared += (query[j] - nearest) * (query[j] - nearest);
    }
    return squared * (1 - 0x1p-48);
}

static void search_leaf(const km_kdtree *tree, km_node leaf, const double *query, km_heap heap) {
    enum { RUN = 64 };
    double squared[RUN];
    for (int64_t first = leaf.begin, end = first + leaf.count; first < end; first += RUN) {
        int count = (int)km_min(RUN, end - first), n_near = 0;
        km_columns columns = km_columns_from(&tree->rows, first);
        km_simd->column_distances(&columns, count, query, squared);
        /* The heap's top falls quickly, so the points are compared with it a few at a time. */
        for (int i = 0; i < count; n_near = 0) {
            uint8_t near[RUN];
            double limit = heap.keys[0];
            for (int stop = (int)km_min(count, i + 16); i < stop; i++) {
                near[n_near] = (uint8_t)i;
                n_near += squared[i] <= limit;
            }
            for (int at = 0; at < n_near; at++)
                km_heap_keep_smallest(heap, squared[near[at]],
                                      tree->row_at_position[first + near[at]]);
        }
    }
}

/* A box at the same distance as the heap's top is searched, as it may hold a lower row. */
static void search_node(const km_kdtree *tree, int32_t node, const double *query, km_heap heap) {
    int32_t left = tree->nodes[node].left;
    if (!left) {
        search_leaf(tree, tree->nodes[node], query, heap);
        return;
    }
    double lower[] = {box_lower_bound(tree, left, query), box_lower_bound(tree, left + 1, query)};
    int nearer = lower[1] < lower[0];
    if (lower[nearer] <= heap.keys[0]) search_node(tree, left + nearer, query, heap);
    if (lower[!nearer] <= heap.keys[0]) search_node(tree, left + !nearer, query, heap);
}

void km_tree_nearest(const km_kdtree *tree, const double *query, km_heap heap) {
    search_node(tree, 0, query, heap);
}
