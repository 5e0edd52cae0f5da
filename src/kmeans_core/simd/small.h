/* The table of kernels for problems that fit in cache. They are described in small_kernels.h. */
#pragma once

#include "simd/kernels.h"

/* Some centres, each with a factor on the squared distances to it. */
typedef struct {
    const double *values, *factors; /* [k][d] and [k] */
    const int32_t *listed;
    int n_listed;
} km_listed_centers;

typedef struct {
    int32_t row, to;
} km_move;

/* The codes of a subspace are scored in blocks of this many, at every vector width. */
enum { KM_CODE_BLOCK = 128 };

/* The centres of one subspace, less `origin` and times `scale`, which leaves them within length 1.
   `table` is [block][1 + d][KM_CODE_BLOCK]: half of each squared norm, and then the features. */
typedef struct {
    int k, d;
    const double *centers, *origin; /* [k][d], as given, and [d] */
    double scale;
    const float *table;
} km_subspace;

typedef struct km_small_kernels {
    int (*find_moves)(const km_columns *rows, int count, const km_listed_centers *centers,
                      const int32_t *labels, const double *limits, km_move *moves);
    bool (*nearest_codes)(const km_subspace *subspace, const km_batch *rows, int64_t first_feature,
                          float *scratch, int32_t *codes);
} km_small_kernels;
