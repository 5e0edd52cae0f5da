/* The centres as exact values, with a record of which have moved and how far. */
#pragma once

#include "base/loops.h"
#include "rows/reader.h"

/* What the distance from a sparse row needs of a centre, besides its values. */
typedef struct {
    double norm[2]; /* squared, as the sum of two doubles */
    int64_t nonzeros;
} km_center_norm;

typedef struct {
    int k;
    int64_t d;
    double *values; /* [k][d] */
    double *drift;  /* [k]: bounds the distance moved since the last reset; 0 only if unchanged */
    km_center_norm *norms; /* NULL unless the rows are sparse */
} km_centers;

/* The centres start unset, with infinite drift. */
void km_centers_init(km_centers *centers, km_pool *pool, int k, const km_rows *rows);

static inline double *km_center(const km_centers *centers, int64_t j) {
    return centers->values + j * centers->d;
}

/* Recomputes a centre's norm, if norms are kept, after its values were written. */
void km_update_center_norm(km_centers *centers, int j);

/* Returns the squared shift. It must be safe to read a vector past the end of `values`. */
double km_move_center(km_centers *centers, int j, const double *values);

/* Moves the first centres onto the given dense rows. */
km_status km_set_centers(km_team *team, km_centers *centers, const km_rows *points);

/* Copies `points`, to measure `rows` against. NaN or too large a value gives KM_NOT_FINITE. */
km_status km_centers_from_rows(km_centers *centers, km_pool *pool, km_team *team,
                               const km_rows *points, const km_rows *rows);

void km_centers_reset_drift(km_centers *centers);
km_rows km_centers_as_rows(const km_centers *centers);
