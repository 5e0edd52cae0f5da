/* The kernels of the screens, which rule out centres by approximate distances with proven error
   bounds (docs/exactness.md). A tile of rows is packed as float32, perhaps quantised to int8, and
   scored against a panel of centres. A centre that the scores cannot rule out for a row is a hit.
   Scores may differ between SIMD levels, but the nearest centre is always among the hits. */
#pragma once

#include "simd/kernels.h"

enum {
    KM_PANEL = 256,           /* centres that a tile is scored against at once */
    KM_CACHE_EXTRA_WORDS = 3, /* words that a cached row has besides its int8 values */
};

/* Screens see a point x as (x - origin) * scale. screen/frame.h fits frames. */
typedef struct {
    const double *origin;
    const float *origin_float32;
    double scale;
    float margin;   /* covers underflow, in screens and in exact distances */
    bool is_sparse; /* whether it is for sparse rows, and so has a zero origin */
} km_frame;

/* Approximations of a tile of points, one to a lane: floats, or int8 values times `step`. */
typedef struct {
    _Alignas(64) float half_squared_norm[KM_TILE];
    float error_bound[KM_TILE]; /* bounds the distance from the point; NaN if it is out of range */
    float step[KM_TILE];
    float float32_half_squared_norm[KM_TILE]; /* for int8: that of the floats that were quantised */
    float dot_error[KM_TILE];         /* for rows: a score's error, in steps of its centre */
    int32_t bias_correction[KM_TILE]; /* for centres: cancels the bias of the rows' bytes */
    float *words;                     /* [word][lane]; a word is a float or four bytes */
} km_tile;

typedef enum { KM_ROW_TILE, KM_CENTER_TILE } km_tile_kind;

/* Returns the words that hold d features in one lane of a tile. */
static inline int64_t km_tile_words(int64_t d, bool is_int8) { return is_int8 ? (d + 3) / 4 : d; }

/* Float32 approximations of a tile of sparse rows, in CSR form. */
typedef struct {
    int64_t start[KM_TILE + 1];
    int32_t *column;
    float *value;
} km_sparse_tile;

/* Each centre's error is at most `absolute`, and at most `relative` times its norm. `rounding`
   bounds the relative error of the float arithmetic. */
typedef struct {
    float absolute, relative, rounding;
} km_error_model;

/* KM_SCORE_INT8_DOT_ERROR subtracts the quantisation error from each score, which then bounds the
   float32 score. No centre's length, or error bound, is more than this many of its steps. */
typedef struct {
    float length, error_bound, margin;
} km_dot_error_model;

/* The scores of a tile against a panel of centres, and the centres that they leave as hits. */
typedef struct {
    _Alignas(64) float score[KM_PANEL + 4][KM_TILE]; /* |c|^2 / 2 - x.c, of the approximations */
    float min_score[KM_TILE];
    float threshold_score[KM_TILE];        /* the score from which `upper` is set */
    float upper[KM_TILE];                  /* in and out: centres beyond it are ruled out */
    uint32_t hits[KM_PANEL / 32][KM_TILE]; /* a bit for each centre that is not */
    int32_t only_hit[KM_TILE];             /* the hit of a lane that has just one */
    float hit_lower[KM_TILE];              /* lower bound on the distance to any hit */
    float error[KM_TILE];                  /* of a hit's squared distance, from its score */
    float group_lower[KM_PANEL][KM_TILE];  /* lower bound on the other centres, by group */
    uint32_t hit_lanes, ambiguous_lanes;   /* lanes with one hit or more; with two or more */
    uint32_t unbounded_lanes;              /* lanes about which the screen knows nothing */
} km_screen_result;

typedef enum {
    KM_SCORE_FLOAT32,
    KM_SCORE_INT8,
    KM_SCORE_INT8_DOT_ERROR,
    KM_SCORE_INT8_UNFUSED, /* rounds alike at every level, for approximate k-means */
} km_scoring;

enum { KM_WANT_HIT_LOWER = 1, KM_WANT_ERROR = 2 };

/* This many heads of a tile fit in the first-level cache as floats. */
enum { KM_MAX_HEAD_AXES = 192 };

/* Orthonormal or zero axes, as float32 tiles whose norms are set to zero. */
typedef struct {
    const km_tile *axes;
    int n_axes; /* a multiple of 8; 0 if there is no head */
} km_head;

/* Returns the words of an int8 head: its coordinates, and one for the norm of the tail. */
static inline int64_t km_head_words(int n_axes) { return n_axes / 4 + 1; }

/* Returns the words of a centre that is stored by itself, in whole cache lines. */
static inline int64_t km_padded_words(int64_t n_words) { return km_round_up(n_words, 16); }

typedef struct {
    float half_squared_norm, step, error_bound;
    int32_t bias_correction;
} km_center_header;

/* Int8 rows from `cache_rows`, and centres from `store_centers`. */
typedef struct {
    const uint32_t *rows, *centers;
    const km_center_header *headers;
    int64_t n_words;
    float rounding; /* that of km_error_model */
} km_int8_pairs;

typedef struct km_screen_kernels {
    /* pack_kernels.h */
    void (*pack)(const km_batch *rows, int64_t d, const km_frame *frame, km_tile *tile);
    void (*pack_columns)(const km_columns *rows, const km_frame *frame, km_tile *tile);
    double (*pack_entries)(const double *values, int64_t count, double scale, float *out);
    void (*transpose)(const km_batch *points, int n_features, const km_frame *frame, float *out,
                      int64_t stride);
    void (*quantize)(const km_tile *from, int64_t d, km_tile_kind kind, km_tile *to);
    void (*cache_rows)(const km_tile *tile, int64_t n_words, int count, uint32_t *rows);
    void (*load_cached_rows)(const uint32_t *rows, const int32_t *ids, int count, int64_t n_words,
                             km_tile *tile);

    /* score_kernels.h */
    void (*dot_error)(km_tile *rows, const km_dot_error_model *dot_error);
    void (*score)(const km_tile *rows, int n_rows, const km_tile *centers, int first, int count,
                  int64_t n_words, km_scoring scoring, km_screen_result *candidates);
    void (*score_with_residuals)(const km_tile *rows, int n_rows, const km_tile *centers,
                                 const km_tile *residuals, int first, int count, int64_t n_words,
                                 km_screen_result *candidates);
    void (*score_sparse)(const km_sparse_tile *rows, const float *centers, int64_t stride,
                         const float *half_squared_norms, int count, km_screen_result *candidates);

    /* candidate_kernels.h */
    void (*keep_lowest_scores)(km_screen_result *candidates, int count, int rank, float *lowest);
    void (*select_candidates)(const km_tile *rows, const km_error_model *error_model, int count,
                              int group_size, int outputs, km_screen_result *candidates);
    int (*list_hits)(km_screen_result *candidates, uint32_t lanes, int count, int32_t *hit_lane,
                     int32_t *hit_center);
    int64_t (*update_bounds)(int count, const int32_t *labels, int k, const float *center_drift,
                             const float *group_drift, int n_groups, float *upper, float *lower,
                             uint32_t *failing_rows);
    void (*failing_groups)(const float *upper, const float *lower, int n_groups, uint32_t lane_mask,
                           uint32_t *lanes, int64_t stride);
    int (*list_lanes)(uint32_t lanes, int32_t first, int32_t *ids);
    int (*list_unpruned_rows)(const float *radius, const float *safe_radius, const int32_t *labels,
                              int count, int32_t *ids);
    void (*mark_differences)(const int32_t *a, const int32_t *b, int count, uint32_t *lanes);

    /* head_kernels.h */
    void (*remove_components)(const double *axes, int count, int64_t stride, double *vector);
    void (*quantize_heads)(const km_tile *from, int64_t d, const km_head *head, km_tile_kind kind,
                           km_tile *to);
    void (*lowest_positions)(const km_screen_result *panels, int count, int32_t *positions);
    void (*bound_pairs)(const km_int8_pairs *pairs, const int32_t *ids, const int32_t *positions,
                        int count, float *lower, float *upper);
    void (*store_centers)(const km_tile *tile, int64_t n_words, int count, uint32_t *centers,
                          km_center_header *headers);

    /* ranking_kernels.h */
    void (*score_by_row)(const km_tile *rows, int n_rows, const km_tile *centers, int64_t n_words,
                         bool is_int8, float *scores, int64_t stride);
    int (*list_nearest)(const km_tile *rows, int row, const km_error_model *model, float *scores,
                        int k, int rank, int32_t *listed);
    void (*sort_few)(const double *keys, const int32_t *indices, int count, double *sorted_keys,
                     int32_t *sorted_indices);
} km_screen_kernels;
