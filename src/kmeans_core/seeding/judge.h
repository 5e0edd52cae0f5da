/* The two ways of finding the rows that a new centre would take. Both give the same answers. */
#pragma once

#include "exact/centers.h"
#include "screen/space.h"
#include "seeding/potential.h"
#include "tree/tree.h"

enum { KM_MOST_CANDIDATES = 32 };

/* What a judge sees of the seeding. */
typedef struct {
    km_potential potential; /* `squared` is the distance to the nearest chosen centre */
    km_centers candidates;
    km_centers chosen; /* the first `n_chosen`; not kept for sparse rows */
    int n_chosen;
    int32_t *nearest; /* among the chosen; only a screening judge keeps it up */
} km_seeds;

typedef struct km_judge km_judge;
struct km_judge {
    /* Call once the first centres have set the potential. */
    km_status (*start)(km_judge *self, km_team *team);
    /* Call when the candidates have changed. */
    km_status (*review)(km_judge *self, km_team *team);
    /* The first of these candidates that would now save the most units of potential. */
    km_status (*choose)(km_judge *self, km_team *team, int first, int count, int *winner);
    /* Lowers the potential of the rows that the last winner takes, as centre `n_chosen`. */
    km_status (*adopt)(km_judge *self, km_team *team, int winner);
};

km_judge *km_tree_judge(km_pool *pool, const km_team *team, km_seeds *seeds, const km_tree *tree);
km_judge *km_screen_judge(km_pool *pool, const km_team *team, km_seeds *seeds, km_space *space);

static inline int km_first_greatest(const double *values, int count) {
    int best = 0;
    for (int i = 1; i < count; i++) best = values[i] > values[best] ? i : best;
    return best;
}
