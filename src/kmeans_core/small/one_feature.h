/* The optimal centres of a problem with one feature, some of which may be fixed. */
#pragma once

#include "small/problem.h"

/* Writes the fixed centres, and then the others in ascending order. There are fewer than k in all
   if the distinct values run out. */
km_status km_optimal_centers(const km_problem *problem, km_team *team, const double *fixed,
                             double *centers, int *n_centers);
