/* The interface of the assignment algorithms, which all give the same labels. */
#pragma once

#include "screen/screen_data.h"
#include "tree/tree.h"

typedef enum {
    KM_LLOYD,
    KM_HAMERLY,
    KM_ELKAN,
    KM_YINYANG,
    KM_FILTERING,
    KM_UNSCREENED
} km_algorithm;

typedef struct {
    int64_t moved;      /* rows of positive weight whose label changed */
    int64_t distances;  /* from a row to a centre, screened or exact */
    int64_t node_pairs; /* tests of a tree node against a candidate centre */
} km_assign_stats;

typedef struct km_assigner km_assigner;
struct km_assigner {
    /* Discards every label. The sums must be cleared with it. */
    void (*reset)(km_assigner *self);
    /* Labels each row with its nearest centre, moves it in the sums if its label changed, and adds
       to `stats`. */
    km_status (*assign)(km_assigner *self, km_team *team, km_assign_stats *stats);
    /* Gives the labels in row order. They are valid until the next call. */
    km_status (*labels)(km_assigner *self, km_team *team, const int32_t **labels);
};

static inline void km_add_assign_stats(km_assign_stats *total, km_assign_stats part) {
    total->moved += part.moved;
    total->distances += part.distances;
    total->node_pairs += part.node_pairs;
}

/* `algorithm` is neither KM_FILTERING nor KM_UNSCREENED. Only KM_YINYANG reads `group_size`, a
 * power of two. */
km_assigner *km_bounds_strategy(km_pool *pool, const km_team *team, km_screen_data *screen_data,
                                const km_centers *centers, km_cluster_sums *sums,
                                km_algorithm algorithm, int group_size);

/* Returns the bytes that the bounds of n rows take. */
double km_bounds_bytes(int64_t n, int64_t k, km_algorithm algorithm, int group_size);

/* The rows must be dense. Threads take different features of the sums, so one copy is enough. */
km_assigner *km_unscreened_strategy(km_pool *pool, const km_team *team, const km_rows *rows,
                                    const km_centers *centers, km_cluster_sums *sums);

km_assigner *km_filtering_strategy(km_pool *pool, const km_team *team, const km_kdtree *tree,
                                   const km_centers *centers, km_cluster_sums *sums);
