/* Seeding by greedy k-means++ (Arthur and Vassilvitskii, 2007) or maximin (Gonzalez, 1985).

   To make fewer passes over the rows, k-means++ draws and screens the candidates of several steps
   together. At its own step, a candidate is accepted with probability (its current potential) /
   (its potential when drawn), and is otherwise drawn again. This is rejection sampling, so the
   result is an exact draw from the current potential. */
#pragma once

#include "lloyd/dataset.h"

typedef enum {
    KM_GREEDY_KMEANSPP, /* the best of `n_trials` rows drawn by weighted squared distance */
    KM_MAXIMIN,         /* the row farthest from the centres so far */
} km_seeding_method;

/* Chooses `count` centres in addition to `given`, which must have at least one, and writes their
   indices to `rows`. An index is -1 once every row with positive weight coincides with a centre.
   `uniforms` is [count][2][n_trials], for the draws and then for their acceptance. Maximin ignores
   `uniforms` and `n_trials`. */
km_status km_seed_centers(km_team *team, km_dataset *data, const km_rows *given,
                          km_seeding_method method, const double *uniforms, int count, int n_trials,
                          int64_t *rows);
