/* Greedy k-means++ (Arthur and Vassilvitskii, 2007): each new centre is the best of a few rows
   drawn in proportion to their weighted squared distance from the centres so far. With no trials it
   is maximin (Gonzalez, 1985): each new centre is the farthest row.

   To read the rows less often, the candidates of several steps are drawn and screened together.
   When its step comes, a candidate stays with probability (its potential now) / (its potential when
   drawn), and is otherwise drawn anew. That is exactly a draw from the potential as it is now. */
#pragma once

#include "lloyd/dataset.h"

/* Adds `count` centres to those `given`, which are at least one. `uniforms` is [count][2][trials]:
   for drawing, and for staying. Rows are -1 once every row with weight lies on a centre. */
km_status km_kmeans_plusplus(km_team *team, km_dataset *data, const km_rows *given,
                             const double *uniforms, int count, int trials, int64_t *rows);
