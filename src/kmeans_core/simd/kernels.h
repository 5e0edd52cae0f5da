/* The hot kernels: one source (level.c), compiled once for each SIMD level. No vector type
   crosses this interface. Kernels may read KM_OVERREAD bytes past the end of a row. */
#pragma once

#include "simd/dtype.h"

enum {
    KM_TILE = 32,   /* rows that a kernel takes at once, one to a lane */
    KM_PANEL = 256, /* centres that a tile is scored against at once */
    KM_OVERREAD = 64,
    KM_EXPECTED_BYTES = 512, /* of a listed row, that callers ask memory for in advance */
    KM_STOWED_EXTRAS = 3,    /* words that a stowed row has besides its bytes */
    KM_MOST_BINS = 160,
};

/* Values up to this size leave room for their squares, summed over any number of features. */
#define KM_GREATEST_VALUE 1e145

/* Up to a tile of rows, each contiguous, of doubles (`wide`) or floats. The last one is repeated
   to fill `row`. */
typedef struct {
    const void *row[KM_TILE];
    int count;
    bool wide;
    ptrdiff_t ahead; /* bytes from a row to the one that its lane will take next, or 0 */
} km_batch;

/* Points stored by column: feature j of point i is element j * stride + i. With a `lap`, it is
   element j % 16 * stride + j / 16 * lap + i, the order in which distances read them. */
typedef struct {
    const void *values;
    int64_t stride, d;
    bool wide;
    int64_t lap;
    bool absolute; /* whether distances add the differences' sizes, not their squares */
} km_columns;

typedef enum {
    KM_SQUARED,
    KM_EUCLIDEAN,
    KM_MANHATTAN,
    KM_MINKOWSKI,
    KM_COSINE, /* of rows scaled to length 1: half the squared distance */
    KM_ARC,    /* the angle between such rows */
    KM_PRECOMPUTED,
} km_metric_kind;

typedef struct {
    km_metric_kind kind;
    double p; /* Minkowski's, which may be infinite */
} km_metric;

/* Where distances go: [row][stride], of doubles (`wide`) or floats. */
typedef struct {
    void *values;
    int64_t stride;
    bool wide;
} km_outlet;

/* What the distances from sparse rows need of a tile of points, besides their values. */
typedef struct {
    double high[KM_TILE], low[KM_TILE]; /* each norm, in two parts */
    int64_t nonzeros[KM_TILE];
} km_tile_norms;

/* With r the least squared distance of a row over that to a centre, and S the sum of r^sharpness,
   the centre's membership is r^sharpness / S, and the row pulls on it with a force of
   r^(sharpness + 1) * S^-crowding * (least squared distance * unit)^reach. */
typedef struct {
    double sharpness, crowding, reach, unit;
} km_softness;

typedef struct {
    double magnitude; /* greatest |x|; NaN if any x is not finite */
    double spread;    /* greatest |x - origin| */
    double finest;    /* at most the least value of any set bit */
} km_extent;

/* Bins that split a double so that sums of the pieces are exact (see exact/sums.h). */
typedef struct {
    int count;
    double rounder[KM_MOST_BINS];
} km_bins;

/* Screens see (x - origin) * scale. */
typedef struct {
    const double *origin;
    const float *narrow_origin;
    double scale;
    float margin; /* covers underflow, in screens and in exact distances */
} km_frame;

/* Stand-ins for a tile of points, one to a lane: floats, or bytes times the lane's `step`. */
typedef struct {
    _Alignas(64) float half_norm[KM_TILE];
    float loss[KM_TILE]; /* bounds the distance from the point; NaN if it is out of range */
    float step[KM_TILE];
    float float_half_norm[KM_TILE]; /* of bytes: that of the floats they were made from */
    float charge[KM_TILE];          /* of rows: the error of a score, in steps of its centre */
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
} km_slack;

/* The other way to account for bytes: charge their losses to each score, which then bounds the
   score of the floats. No centre's length, or loss, is more than this many of its steps. */
typedef struct {
    float length, loss, margin;
} km_charge;

/* A tile against a panel of centres. */
typedef struct {
    _Alignas(64) float score[KM_PANEL + 4][KM_TILE]; /* |c|^2 / 2 - x.c, of the stand-ins */
    float least[KM_TILE];
    float pace[KM_TILE];  /* the score that sets `upper`: the least, unless charged or ranked */
    float upper[KM_TILE]; /* in and out: centres beyond it are ruled out */
    uint32_t hits[KM_PANEL / 32][KM_TILE]; /* a bit for each centre that is not */
    int32_t sole[KM_TILE];                 /* the hit of a lane that has just one */
    float nearest[KM_TILE];                /* lower bound on the distance to any hit */
    float error[KM_TILE];                  /* of a hit's squared distance, from its score */
    float rest[KM_PANEL][KM_TILE];         /* lower bound on the others, by group */
    uint32_t hit_lanes, crowded_lanes;     /* lanes with one hit or more; with two or more */
    uint32_t blind_lanes;                  /* lanes about which the screen knows nothing */
} km_sieve;

typedef enum { KM_FLOATS, KM_BYTES, KM_CHARGED_BYTES } km_scoring;

enum { KM_WANT_NEAREST = 1, KM_WANT_ERROR = 2 };

typedef struct {
    const char *name;
    int lanes;
    bool has_bytes;        /* whether the 8-bit screen exists */
    bool has_byte_product; /* whether it is one instruction */

    /* exact_kernels.h */
    km_extent (*survey)(const km_batch *rows, int64_t d, const double *origin);
    void (*pair_distances)(const km_batch *rows, const double *const *points, int64_t d,
                           double *squared);
    void (*column_distances)(const km_columns *columns, int count, const double *point,
                             double *squared);
    bool (*widen_rows)(const km_batch *rows, int64_t d, double *out);
    /* As km_convert, for rows of d values that lie side by side. `to_stride` is in bytes. */
    void (*convert_packed)(km_dtype dtype, const void *const *rows, int n_rows, int64_t d, void *to,
                           ptrdiff_t to_stride, bool always_wide);
    void (*scale_run)(const void *from, int64_t count, double scale, bool wide, bool round_to_float,
                      void *to);

    /* metric_kernels.h */
    void (*tile_distances)(const km_columns *tile, int count, const double *points, int n_points,
                           km_metric metric, km_outlet out);
    void (*sparse_distances)(const km_columns *tile, const km_tile_norms *norms, int count,
                             const int32_t *columns, const double *values, int64_t n_entries,
                             km_metric metric, km_outlet out);
    int32_t (*least_at)(const double *values, int count);
    void (*add_scaled)(const double *values, int64_t count, double factor, double *sums);
    double (*weighted_sum)(const double *values, const double *weights, int count);

    /* family_kernels.h */
    void (*soften)(double *squared, int n_rows, int k, int64_t stride, const km_softness *softness,
                   const double *weights, double *costs);
    void (*add_pulls)(const km_columns *tile, int count, const double *points, int n_points,
                      const double *forces, int64_t stride, double *pulls);
    void (*add_swap_costs)(const double *distances, int n_rows, const double *weights,
                           const int32_t *nearest, const double *first, const double *second,
                           double *gains, double *losses);
    int32_t (*cheapest_with_prices)(const double *squared, int k, double weight,
                                    const double *prices, double *scratch);
    void (*lower_to_margins)(const double *squared, int k, double weight, int own, double *least);
    double (*add_residual)(const void *row, const void *upcoming, bool wide, const double *mean,
                           const double *axis, int64_t d, double weight, double unit, double *shift,
                           double *turn);
    void (*relax_paths)(const double *costs, const double *prices, const double *blocked, int count,
                        double offset, double length, int32_t node, double *open, int32_t *before);

    /* sum_kernels.h */
    void (*accumulate)(const km_batch *rows, int64_t d, const double *factors, bool weighted,
                       const km_bins *bins, int64_t stride, double *const *sums);
    void (*sum_column)(const void *column, bool wide, int64_t count, const double *weights,
                       double scale, const km_bins *bins, int64_t stride, double *sums);
    void (*mean)(const double *sums, int n_bins, int64_t stride, int64_t d, const double weight[2],
                 bool round_to_float, double *mean);
    int64_t (*extended_norm)(const double *point, int64_t d, bool absolute, double norm[2]);

    /* cell_kernels.h */
    void (*column_range)(const void *column, bool wide, int64_t count, double range[2]);
    void (*add_cell_keys)(const void *column, bool wide, int count, double low, double scale,
                          int cells, int shift, int32_t *keys);
    int (*filter_cell)(const double *box, const double *centers, int64_t d, const int32_t *from,
                       int count, int32_t *kept, double *scratch);
    void (*nearest_listed)(const km_columns *rows, int count, const double *centers,
                           const int32_t *listed, int n_listed, int32_t *labels);
    double (*potential_drop)(const km_columns *rows, int64_t count, const double *point,
                             const double *squared, const double *weights, double scale);

    /* pack_kernels.h */
    void (*pack)(const km_batch *rows, int64_t d, const km_frame *frame, km_tile *tile);
    void (*pack_columns)(const km_columns *rows, const km_frame *frame, km_tile *tile);
    double (*pack_entries)(const double *values, int64_t count, double scale, float *out);
    void (*transpose)(const km_batch *points, int n_features, const km_frame *frame, float *out,
                      int64_t stride);
    void (*quantize)(const km_tile *from, int64_t d, bool centers, km_tile *to);
    void (*stow)(const km_tile *tile, int64_t n_words, int count, uint32_t *rows);
    void (*unstow)(const uint32_t *rows, const int32_t *ids, int count, int64_t n_words,
                   km_tile *tile);

    /* score_kernels.h */
    void (*charge)(km_tile *rows, const km_charge *charge);
    void (*score)(const km_tile *rows, int n_rows, const km_tile *centers, int first, int count,
                  int64_t n_words, km_scoring scoring, km_sieve *sieve);
    void (*score_sparse)(const km_entries *rows, const float *centers, int64_t stride,
                         const float *half_norms, int count, km_sieve *sieve);

    /* sift_kernels.h */
    void (*keep_least)(km_sieve *sieve, int count, int rank, float *ranked);
    void (*sift)(const km_tile *rows, const km_slack *slack, int count, int group_size, int wants,
                 km_sieve *sieve);
    int (*list_hits)(km_sieve *sieve, uint32_t lanes, int count, int32_t *hit_lane,
                     int32_t *hit_center);
    int64_t (*age)(int count, const int32_t *labels, int k, const float *center_drift,
                   const float *group_drift, int n_groups, float *upper, float *lower,
                   uint32_t *doubtful);
    void (*failing_groups)(const float *upper, const float *lower, int n_groups, uint32_t among,
                           uint32_t *lanes, int64_t stride);
    int (*list_lanes)(uint32_t lanes, int32_t first, int32_t *ids);
    int (*list_exposed)(const float *radius, const float *safe, const int32_t *nearest, int count,
                        int32_t *ids);
    void (*differing)(const int32_t *a, const int32_t *b, int count, uint32_t *lanes);
} km_kernels;

/* The level in use. */
extern const km_kernels *km_simd;

/* The exact squared distance between two points, which must allow KM_OVERREAD. */
static inline double km_squared_gap(const double *a, const double *b, int64_t d) {
    km_batch batch;
    batch.count = 1, batch.wide = true;
    batch.row[0] = batch.row[2] = a; /* the kernel looks two rows ahead */
    double squared;
    km_simd->pair_distances(&batch, &b, d, &squared);
    return squared;
}

/* The levels of this build, lowest first, or NULL past the last. */
const km_kernels *km_simd_level(int index, bool *runs_here);
