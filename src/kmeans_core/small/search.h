/* Local search on a small problem, by one thread.

   A trial moves some centres, relabels the rows as Lloyd's iteration does, and then descends by
   Hartigan's moves. It is kept if it lowers the inertia. Each pass compares only the pairs of a row
   and a centre in which one of the two clusters has changed, so a local trial is cheap. The search
   only finds a start for exact iterations, so its means may round, but they round alike at every
   SIMD level. */
#pragma once

#include "simd/small.h"
#include "small/problem.h"

/* Beyond its features, a distance costs about as much as this many more. */
enum { KM_DISTANCE_OVERHEAD = 2 };

typedef struct {
    double inertia;
    double *centers, *weights; /* [k][d] and [k]; all five arrays are one block, from `centers` */
    double *squared;           /* [n]: to the row's own centre */
    double *leaving_costs;     /* [n]: what the row saves by leaving, for each unit of its weight */
    int32_t *labels;           /* [n] */
} km_solution;

typedef struct {
    const km_problem *problem;
    km_solution best, trial;
    uint64_t random_state;
    double work; /* counted so far, in units of one feature of one distance */

    size_t solution_bytes;
    bool has_cumulative; /* whether `cumulative` is that of `best` */
    double *cumulative;  /* [n]: of weight times squared distance */
    bool *is_changed;    /* [k] */
    int32_t *changed, *ids, *gathered_labels, *ranks;
    double *factors, *gathered, *gathered_limits, *sums, *keys;
    km_move *moves;
} km_local_search;

km_status km_local_search_init(km_local_search *self, km_pool *pool, const km_problem *problem,
                               uint64_t seed);

/* Returns a whole number from 0 to count - 1. */
int km_random_below(km_local_search *self, int count);

/* Keeps the first `n_given` of `centers`, [k][d], adds others by greedy k-means++, and descends.
   Returns the number of centres in `best`. If that is below k, every row lies on one of them, and
   no trial may follow. */
int km_local_search_start(km_local_search *self, const double *centers, int n_given);

/* Moves a centre that is cheap to remove to a row where one is needed (after Franti, 2018). */
void km_try_swap(km_local_search *self);

/* Replaces the centres around a random row with those that another solution, [k][d], has there. */
void km_try_crossover(km_local_search *self, const double *other);

/* Tells whether a trial could lower the inertia. */
static inline bool km_can_improve(const km_local_search *self) {
    return self->best.inertia > 0 && self->problem->k > km_max(1, self->problem->n_fixed);
}
