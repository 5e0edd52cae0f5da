/* The kernels of this area, and their types. */
#pragma once

#include "simd/kernels.h"

typedef enum {
    KM_SQUARED_EUCLIDEAN,
    KM_EUCLIDEAN,
    KM_MANHATTAN,
    KM_MINKOWSKI,
    KM_COSINE,       /* of rows scaled to length 1: half the squared distance */
    KM_GREAT_CIRCLE, /* the angle between such rows */
    KM_PRECOMPUTED,
} km_metric_kind;

typedef struct {
    km_metric_kind kind;
    double p; /* Minkowski's, which may be infinite */
} km_metric;

/* Where distances go: [row][stride], of doubles (`is_float64`) or floats. */
typedef struct {
    void *values;
    int64_t stride;
    bool is_float64;
} km_output_view;

/* What the distances from sparse rows need of a tile of points, besides their values. */
typedef struct {
    double high[KM_TILE], low[KM_TILE]; /* each norm, in two parts */
    int64_t nonzeros[KM_TILE];
} km_tile_norms;

typedef struct km_metric_kernels {
    /* metric_kernels.h */
    void (*tile_distances)(const km_columns *tile, int count, const double *points, int n_points,
                           km_metric metric, km_output_view out);
    void (*sparse_distances)(const km_columns *tile, const km_tile_norms *norms, int count,
                             const int32_t *columns, const double *values, int64_t n_entries,
                             km_metric metric, km_output_view out);
    int32_t (*argmin)(const double *values, int count);
    void (*add_scaled)(const double *values, int64_t count, double factor, double *sums);
    double (*weighted_sum)(const double *values, const double *weights, int count);

} km_metric_kernels;
