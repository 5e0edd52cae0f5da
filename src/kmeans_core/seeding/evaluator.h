/* The interface that finds the rows for which a candidate would be the nearest centre. The kd-tree
   and the screen both implement it, with identical results. */
#pragma once

#include "screen/screen_data.h"
#include "seeding/potential.h"
#include "tree/tree.h"

enum { KM_MAX_CANDIDATES = 32 };

typedef struct km_candidate_evaluator km_candidate_evaluator;

/* The state that the seeding shares with its evaluator. */
typedef struct {
    km_potential potential; /* `squared` is the distance to the nearest chosen centre */
    km_centers candidates;
    km_centers chosen; /* the first `n_chosen` are set; empty for sparse rows */
    int n_chosen;
    int32_t *nearest; /* [n], the nearest chosen centre; only the screen updates it */
    km_candidate_evaluator *evaluator;
} km_seeding_state;

struct km_candidate_evaluator {
    /* Must be called whenever the candidates have changed. */
    km_status (*prepare)(km_candidate_evaluator *self, km_team *team);
    /* Finds the first of these candidates that would reduce the potential by the most units. */
    km_status (*select_best)(km_candidate_evaluator *self, km_team *team, int first, int count,
                             int *best);
    /* Makes the candidate centre number `n_chosen`, and lowers the potential of its rows. */
    km_status (*add_center)(km_candidate_evaluator *self, km_team *team, int best);
};

/* These set `state->evaluator`, once the initial centres have set the potential. */
km_status km_tree_evaluator(km_pool *pool, km_team *team, km_seeding_state *state,
                            const km_kdtree *tree);
km_status km_screen_evaluator(km_pool *pool, km_team *team, km_seeding_state *state,
                              km_screen_data *screen_data);

static inline int km_argmax(const double *values, int count) {
    int best = 0;
    for (int i = 1; i < count; i++) best = values[i] > values[best] ? i : best;
    return best;
}
