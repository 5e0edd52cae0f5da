/* Whole fits of problems that fit in cache, with threads over the problems or over the starts.
   Budgets are counted in the units of km_local_search's `work`, so results never depend on time. */
#pragma once

#include "base/team.h"
#include "rows/rows.h"

typedef struct {
    int k, n_fixed;
    const double *centers; /* the fixed ones, [n_fixed][d], or for km_improve_centers all k */
    uint64_t seed;
    double passes; /* the budget of a search, in comparisons of every row with every centre */
    bool float32_centers;
} km_small_options;

/* Problem p has the rows bounds[p][0] to bounds[p][1] - 1, and one of them has positive weight.
   Writes `centers`, [n_problems][k][d], `inertia`, [n_problems], and those rows' `labels`. Every
   problem uses the same seed, so that its result does not depend on its position. */
km_status km_fit_many(km_team *team, const km_rows *rows, const int64_t *bounds, int64_t n_problems,
                      const km_small_options *options, double *centers, int32_t *labels,
                      double *inertia);

/* Searches from the given centres, and writes the best that it finds to `centers`, [k][d]. With a
   population above 1, the other members are seeded afresh, each has the whole budget, and they take
   regions of each other's centres by crossover. */
km_status km_improve_centers(km_team *team, const km_rows *rows, const km_small_options *options,
                             int population, double *centers, double *inertia);
