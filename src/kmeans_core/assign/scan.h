/* Screen, then verify: labels for a block of rows, by one thread.

   Scans rule centres out and note the rest as pairs. A row left with one pair takes its centre; a
   row left with several is decided by exact distances. With bounds, every centre that loses is
   folded into the lower bound of its group. */
#pragma once

#include "screen/screen.h"

/* Where a block's results go. Rows count from `first`. */
typedef struct {
    int64_t first;
    int count;
    int32_t *labels;
    float *upper;              /* on the distance to the label's centre */
    float *lower;              /* on every other centre, [tile][group][lane]; NULL for no bounds */
    int n_groups, group_shift; /* a centre's group is its place >> group_shift */
} km_block_state;

typedef struct {
    _Alignas(64) const km_screen *screen;
    km_loader loader;
    km_candidates *candidates;
    km_int8_policy int8_policy;
    float diffuse_share; /* of recent rows */
    km_block_state block;
    int32_t *every_row; /* 0, 1, 2, ... */
    int64_t distances;  /* screened or exact, since the caller last reset it */
    bool not_finite;

    struct {
        int32_t *row, *place, *center;
        float *lower;
        double *squared;
        int64_t count, capacity;
        bool final; /* no later scan can rule one out */
    } pairs;
    float *own_upper;
    int32_t *votes;
    double *best;
    uint32_t *unbounded; /* by tile: rows that must try every centre */
    int64_t rows_loaded, scores;
} km_scanner;

km_scanner *km_scanners_for(const km_screen *screen, int threads, int block_rows, km_pool *pool);

/* `block.upper` may be NULL. */
void km_scan_begin(km_scanner *scanner, km_block_state block);

/* The rows `ids`, which ascend, against every centre. */
void km_scan_all(km_scanner *scanner, const int32_t *ids, int count);

/* Against one group, for rows whose `upper` holds. */
void km_scan_group(km_scanner *scanner, const int32_t *ids, int count, int group);

/* Labels every row that was scanned. */
void km_scan_finish(km_scanner *scanner);

/* Rough cycles to scan one row against every centre. */
double km_scan_cycles(const km_screen *screen);
