/* The kernels of this area, and their types. */
#pragma once

#include "simd/kernels.h"

/* Screens see (x - origin) * scale. */
typedef struct {
    const double *origin;
    const float *origin_float32;
    double scale;
    float margin; /* covers underflow, in screens and in exact distances */
} km_frame;

/* Stand-ins for a tile of points, one to a lane: floats, or bytes times the lane's `step`. */
typedef struct {
    _Alignas(64) float half_norm[KM_TILE];
    float error_bound[KM_TILE]; /* bounds the distance from the point; NaN if it is out of range */
    float step[KM_TILE];
    float float_half_norm[KM_TILE]; /* of bytes: that of the floats they were made from */
    float dot_error[KM_TILE];       /* of rows: the error of a score, in steps of its centre */
    int32_t unbias[KM_TILE];        /* of centres: undoes the bias of row bytes */
    float *words;                   /* [word][lane]; a word is a float or four bytes */
} km_tile;

/* Stand-ins for a tile of sparse rows. */
typedef struct {
    int64_t start[KM_TILE + 1];
    int32_t *column;
    float *value;
} km_entries;

/* How far scores may mislead. Each centre's loss is within both `flat` and `relative` times its
   norm, and `rounding` covers the float arithmetic. */
typedef struct {
    float flat, relative, rounding;
} km_error_model;

/* The other way to account for bytes: charge their losses to each score, which then bounds the
   score of the floats. No centre's length, or loss, is more than this many of its steps. */
typedef struct {
    float length, error_bound, margin;
} km_dot_error_model;

/* A tile against a panel of centres. */
typedef struct {
    _Alignas(64) float score[KM_PANEL + 4][KM_TILE]; /* |c|^2 / 2 - x.c, of the stand-ins */
    float least[KM_TILE];
    float threshold_score[KM_TILE]; /* the score that sets `upper`: the least, unless charged or
                                       ranked */
    float upper[KM_TILE];           /* in and out: centres beyond it are ruled out */
    uint32_t hits[KM_PANEL / 32][KM_TILE]; /* a bit for each centre that is not */
    int32_t only_hit[KM_TILE];             /* the hit of a lane that has just one */
    float nearest[KM_TILE];                /* lower bound on the distance to any hit */
    float error[KM_TILE];                  /* of a hit's squared distance, from its score */
    float rest[KM_PANEL][KM_TILE];         /* lower bound on the others, by group */
    uint32_t hit_lanes, ambiguous_lanes;   /* lanes with one hit or more; with two or more */
    uint32_t unbounded_lanes;              /* lanes about which the screen knows nothing */
} km_candidates;

typedef enum { KM_SCORE_FLOAT32, KM_SCORE_INT8, KM_SCORE_INT8_DOT_ERROR } km_scoring;

enum { KM_WANT_NEAREST = 1, KM_WANT_ERROR = 2 };

typedef struct km_screen_kernels {
    /* pack_kernels.h */
    void (*pack)(const km_batch *rows, int64_t d, const km_frame *frame, km_tile *tile);
    void (*pack_columns)(const km_columns *rows, const km_frame *frame, km_tile *tile);
    double (*pack_entries)(const double *values, int64_t count, double scale, float *out);
    void (*transpose)(const km_batch *points, int n_features, const km_frame *frame, float *out,
                      int64_t stride);
    void (*quantize)(const km_tile *from, int64_t d, bool centers, km_tile *to);
    void (*cache_rows)(const km_tile *tile, int64_t n_words, int count, uint32_t *rows);
    void (*load_cached_rows)(const uint32_t *rows, const int32_t *ids, int count, int64_t n_words,
                             km_tile *tile);

    /* score_kernels.h */
    void (*dot_error)(km_tile *rows, const km_dot_error_model *dot_error);
    void (*score)(const km_tile *rows, int n_rows, const km_tile *centers, int first, int count,
                  int64_t n_words, km_scoring scoring, km_candidates *candidates);
    void (*score_sparse)(const km_entries *rows, const float *centers, int64_t stride,
                         const float *half_norms, int count, km_candidates *candidates);

    /* candidate_kernels.h */
    void (*keep_lowest_scores)(km_candidates *candidates, int count, int rank, float *ranked);
    void (*select_candidates)(const km_tile *rows, const km_error_model *error_model, int count,
                              int group_size, int wants, km_candidates *candidates);
    int (*list_hits)(km_candidates *candidates, uint32_t lanes, int count, int32_t *hit_lane,
                     int32_t *hit_center);
    int64_t (*update_bounds)(int count, const int32_t *labels, int k, const float *center_drift,
                             const float *group_drift, int n_groups, float *upper, float *lower,
                             uint32_t *doubtful);
    void (*failing_groups)(const float *upper, const float *lower, int n_groups, uint32_t among,
                           uint32_t *lanes, int64_t stride);
    int (*list_lanes)(uint32_t lanes, int32_t first, int32_t *ids);
    int (*list_within_reach)(const float *radius, const float *safe, const int32_t *nearest,
                             int count, int32_t *ids);
    void (*differing)(const int32_t *a, const int32_t *b, int count, uint32_t *lanes);
} km_screen_kernels;
