/* The interface behind which every way of assigning rows gives the same labels. */
#pragma once

#include "exact/sums.h"

typedef struct {
    int64_t moved;      /* rows with weight whose label changed */
    int64_t distances;  /* from a row to a centre, screened or exact */
    int64_t node_pairs; /* of a tree node and a candidate centre */
} km_assign_stats;

typedef struct km_strategy km_strategy;
struct km_strategy {
    /* Forgets every label. The sums must be cleared with it. */
    void (*reset)(km_strategy *self);
    /* Labels each row with its nearest centre, and moves it in the sums if its label changed. */
    km_status (*assign)(km_strategy *self, km_team *team, km_assign_stats *work);
    /* The labels in row order, which last until the next call. */
    km_status (*labels)(km_strategy *self, km_team *team, const int32_t **labels);
};

static inline void km_add_assign_stats(km_assign_stats *total, km_assign_stats part) {
    total->moved += part.moved;
    total->distances += part.distances;
    total->node_pairs += part.node_pairs;
}
