/* The metrics, and the table of the kernels in metric_kernels.h and metric_product_kernels.h. */
#pragma once

#include "simd/kernels.h"

typedef enum {
    KM_SQUARED_EUCLIDEAN,
    KM_EUCLIDEAN,
    KM_MANHATTAN,
    KM_MINKOWSKI,
    KM_COSINE,    /* half the squared distance between rows of unit length */
    KM_HAVERSINE, /* the angle between rows of unit length */
    KM_PRECOMPUTED,
} km_metric_kind;

typedef struct {
    km_metric_kind kind;
    double p; /* the Minkowski exponent, which may be infinite */
} km_metric;

#define KM_SQUARED_METRIC ((km_metric){.kind = KM_SQUARED_EUCLIDEAN})

/* An output matrix, [rows][stride], of doubles or floats. */
typedef struct {
    void *values;
    int64_t stride;
    bool is_float64;
} km_output_matrix;

/* Locates feature j in a tile of targets. Features that go to the same one of the 16 partial sums
   lie together, so that long tiles are read in order. */
KM_INLINE int64_t km_feature_offset(int64_t stride, uint64_t j) {
    return j % 16 * stride + j / 16 * KM_TILE;
}

/* The norms of a tile of targets, which complete the distances from sparse rows. */
typedef struct {
    double high[KM_TILE], low[KM_TILE]; /* each norm as a double-double */
    int64_t nonzeros[KM_TILE];
} km_tile_norms;

/* What a distance by products needs of one point, besides its values. */
typedef struct {
    double offset;   /* the point's own part of the squared distance */
    double margin;   /* its part of the error bound */
    bool is_integer; /* whether its values are integers small enough that no product rounds */
} km_product_terms;

/* The same for a tile of points. */
typedef struct {
    double offset[KM_TILE], margin[KM_TILE];
    bool is_integer[KM_TILE];
} km_tile_terms;

KM_INLINE bool km_all_integers(const km_tile_terms *terms, int count) {
    return !memchr(terms->is_integer, false, count);
}

typedef struct km_metric_kernels {
    void (*tile_distances)(const km_columns *tile, int count, const double *points, int n_points,
                           km_metric metric, km_output_matrix out);
    km_product_terms (*product_terms)(const double *point, int64_t d);
    uint32_t (*product_distances)(const km_columns *tile, const km_tile_terms *tile_terms,
                                  int count, const double *points, const km_tile_terms *point_terms,
                                  int n_points, km_metric_kind kind, km_output_matrix out);
    void (*sparse_distances)(const km_columns *tile, const km_tile_norms *norms, int count,
                             const int32_t *columns, const double *values, int64_t n_entries,
                             km_metric metric, km_output_matrix out);
    int32_t (*argmin)(const double *values, int count);
    void (*add_scaled)(const double *values, int64_t count, double factor, double *sums);
    double (*weighted_sum)(const double *values, const double *weights, int count);
} km_metric_kernels;
