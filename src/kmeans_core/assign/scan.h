/* Screen, then verify: labels for a block of rows, by one thread.

   A scan rules out each centre whose lower bound exceeds the row's upper bound, and records the
   rest as (row, centre) pairs. The nearest centre is always among them. A row left with one pair
   takes its centre, and a row left with several is decided by exact distances. With bounds, the
   distance to every other centre goes into the lower bound of its group. */
#pragma once

#include "screen/residuals.h"

/* A cell's centres start and end at a multiple of this, so that no block of products leaves it. */
enum { KM_CELL_ALIGNMENT = 8 };

/* The cells of an inverted file that each row is compared with. */
typedef struct {
    const int32_t *cell_starts; /* cell c has the centres from cell_starts[c] to the next start */
    const int32_t *cells;       /* [row][n_probe]; -1 for none */
    int n_cells, n_probe;
} km_probes;

/* Where a block's results go. Rows count from `first`. */
typedef struct {
    int64_t first;
    int count;
    int32_t *labels;
    float *upper; /* on the distance to the label's centre */
    float *lower; /* on every other centre, [tile][group][lane]; NULL for no bounds */
    int n_groups, log2_group_size; /* a centre's group is its position >> log2_group_size */
    const km_probes *probes;       /* of all the rows; NULL if they take every centre */
    const int32_t *position_of;    /* by centre; NULL unless `labels` holds the last labels */
} km_block_state;

typedef struct {
    _Alignas(64) const km_screen *screen;
    km_tile_loader loader;
    km_screen_result *candidates;
    km_int8_policy int8_policy;
    km_head_policy head_policy;
    float *pair_upper;  /* of the pairs that a head leaves in one panel */
    float far_fraction; /* of recent rows, farther from their centre than from the origin */
    const km_residuals *residuals; /* of the centres; may be NULL */
    bool use_residuals;
    km_block_state block;
    int32_t *every_row; /* 0, 1, 2, ... */
    int64_t distances;  /* screened or exact, since the caller last reset it */
    bool not_finite;

    struct {
        int32_t *row, *position, *center;
        float *lower;
        double *squared;
        int64_t count, capacity;
        bool is_final; /* whether no later scan can rule a pair out */
    } pairs;
    float *scratch_upper;
    int32_t *pair_counts; /* by row: the pairs that remain */
    double *min_squared;  /* by row: the least exact distance */
    uint32_t *unbounded;  /* by tile: rows that must try every centre */
    int64_t rows_loaded, scores;
} km_scanner;

km_scanner *km_scanners_for(const km_screen *screen, int threads, int block_rows, km_pool *pool);

static inline bool km_scans_heads(const km_scanner *scanner) {
    return scanner->head_policy.use_head && scanner->int8_policy.use_int8;
}

/* `block.upper` may be NULL. */
void km_scan_begin(km_scanner *scanner, km_block_state block);

/* Scans the rows `ids`, which ascend, against every centre. */
void km_scan_all(km_scanner *scanner, const int32_t *ids, int count);

/* Scans them against one group. Their `upper` must be valid. */
void km_scan_group(km_scanner *scanner, const int32_t *ids, int count, int group);

/* Scans every row against the cells of `block.probes`. `scratch` has room for count * n_probe +
   n_cells + 2 values. */
void km_scan_cells(km_scanner *scanner, int32_t *scratch);

/* Labels every row that was scanned. */
void km_scan_finish(km_scanner *scanner);

/* Estimates the cycles to scan one row against every centre. */
double km_scan_cycles(const km_screen *screen);
