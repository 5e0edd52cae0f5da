/* A problem that fits in cache: its rows as doubles, both by row and by column. */
#pragma once

#include "base/team.h"
#include "rows/reader.h"

typedef struct {
    int n, n_all; /* the rows of positive weight, which come first, and all of them */
    int k, n_fixed;
    int64_t d;
    double *values;  /* [n_all][d] */
    double *weights; /* [n_all], or NULL for all ones */
    double mean_weight;
    int32_t *positions; /* [n_all]: where each row was */
    int32_t *every;     /* [max(n_all, k)]: 0, 1, 2, ... */
    km_columns columns;
} km_problem;

/* Copies `count` rows from `first` on. At least one must have positive weight. */
km_status km_problem_load(km_problem *self, km_pool *pool, const km_rows *rows, int64_t first,
                          int count, int k, int n_fixed);

static inline const double *km_problem_row(const km_problem *self, int64_t row) {
    return self->values + row * self->d;
}

static inline double km_problem_weight(const km_problem *self, int64_t row) {
    return self->weights ? self->weights[row] : 1;
}

/* Runs exact Lloyd iterations on the first k of `centers`, which must come from a pool, until no
   label changes. Writes the labels, [n_all], in the rows' first order, and the inertia. */
km_status km_problem_finish(const km_problem *self, km_team *team, int k, bool float32_centers,
                            double *centers, int32_t *labels, double *inertia);
