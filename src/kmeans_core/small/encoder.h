/* The codebooks of a product quantiser, prepared once to find exactly nearest codes. */
#pragma once

#include "base/team.h"
#include "rows/rows.h"
#include "simd/small.h"

typedef struct {
    km_pool pool;
    int n_subspaces;
    km_subspace *subspaces;
} km_encoder;

/* Copies `codebooks`, [n_subspaces][k][d], which must be finite, with k at most 65,536. `self` must
   be zeroed, and its pool must be freed whatever the status. */
km_status km_encoder_init(km_encoder *self, const double *codebooks, int n_subspaces, int k, int d);

/* Writes the codes of dense rows, as [n][n_subspaces] of uint8, or of uint16 if k exceeds 256. */
km_status km_encode(const km_encoder *self, km_team *team, const km_rows *rows, void *codes);
