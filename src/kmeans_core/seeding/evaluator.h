/* The two ways of finding the rows that a new centre would take. Both give the same answers. */
#pragma once

#include "exact/centers.h"
#include "screen/screen_data.h"
#include "seeding/potential.h"
#include "tree/tree.h"

enum { KM_MAX_CANDIDATES = 32 };

/* What a judge sees of the seeding. */
typedef struct {
    km_potential potential; /* `squared` is the distance to the nearest chosen centre */
    km_centers candidates;
    km_centers chosen; /* the first `n_chosen`; not kept for sparse rows */
    int n_chosen;
    int32_t *nearest; /* among the chosen; only a screening judge keeps it up */
} km_seeds;

typedef struct km_candidate_evaluator km_candidate_evaluator;
struct km_candidate_evaluator {
    /* Call once the first centres have set the potential. */
    km_status (*start)(km_candidate_evaluator *self, km_team *team);
    /* Call when the candidates have changed. */
    km_status (*review)(km_candidate_evaluator *self, km_team *team);
    /* The first of these candidates that would now save the most units of potential. */
    km_status (*choose)(km_candidate_evaluator *self, km_team *team, int first, int count,
                        int *winner);
    /* Lowers the potential of the rows that the last winner takes, as centre `n_chosen`. */
    km_status (*adopt)(km_candidate_evaluator *self, km_team *team, int winner);
};

km_candidate_evaluator *km_tree_evaluator(km_pool *pool, const km_team *team, km_seeds *seeds,
                                          const km_tree *tree);
km_candidate_evaluator *km_screen_evaluator(km_pool *pool, const km_team *team, km_seeds *seeds,
                                            km_screen_data *screen_data);

static inline int km_argmax(const double *values, int count) {
    int best = 0;
    for (int i = 1; i < count; i++) best = values[i] > values[best] ? i : best;
    return best;
}
