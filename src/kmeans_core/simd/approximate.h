/* The kernels of approximate k-means, which sees rows and centres as int8 points. Products are
   summed as integers, and no float operation is fused or reordered, so every SIMD level gives the
   same bits. */
#pragma once

#include "simd/screen.h"

enum {
    KM_INT8_BLOCK = 64, /* features that are stored together; points are padded to whole blocks */
    KM_CANDIDATES = 8,  /* centres in a row's candidate list */
    KM_TRIALS = 16,     /* centres that a row is compared with at once */
};

/* A point is `step` times its integers. */
typedef struct {
    float step, half_squared_norm;
    int32_t bias_correction; /* for a centre: cancels the bias of the rows' bytes */
    float weight;
} km_int8_header;

typedef struct {
    int8_t *bytes; /* [point][stride] */
    km_int8_header *headers;
    int64_t count, stride;
} km_int8_points;

static inline int8_t *km_int8_point(const km_int8_points *points, int64_t i) {
    return points->bytes + i * points->stride;
}

KM_INLINE void km_prefetch_int8_point(const km_int8_points *points, int64_t i) {
    km_prefetch_l1(points->headers + i);
    for (int64_t j = 0; j < points->stride; j += 64) km_prefetch_l1(km_int8_point(points, i) + j);
}

/* A row's squared distance to its cheapest centre, and how much more the next one costs. */
typedef struct {
    float squared, margin;
} km_row_cost;

typedef struct km_approximate_kernels {
    void (*to_frame)(const void *row, int64_t d, const double *origin, double scale, float *out,
                     bool is_float64);
    void (*quantize_point)(const float *values, float factor, km_tile_kind kind,
                           const km_int8_points *points, int64_t i);
    void (*add_point)(const int8_t *row, int64_t stride, float factor, float *sum);
    void (*project)(const km_int8_points *rows, const int64_t *ids, int64_t count,
                    const km_int8_points *axis, float *out);
    void (*rank_trials)(const km_int8_points *rows, int64_t first, int count,
                        const km_int8_points *centers, const int32_t (*trials)[KM_TRIALS],
                        int32_t (*lists)[KM_CANDIDATES], km_row_cost *costs);
    void (*points_to_tile)(const km_int8_points *points, int64_t first, km_tile *tile);
    void (*scan_centers)(const km_tile *rows, const km_tile *centers, int k, int64_t n_words,
                         km_screen_result *scores, int32_t (*trials)[KM_TRIALS]);
} km_approximate_kernels;
