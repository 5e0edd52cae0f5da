/* Every distance from a tile of rows to a set of targets, in any metric, with no screen. */
#pragma once

#include "base/team.h"
#include "rows/reader.h"
#include "simd/metric.h"

typedef struct {
    km_metric metric;
    int64_t d;
    int count;            /* in use; the caller may lower it */
    double *tiles;        /* by column */
    km_tile_norms *norms; /* by tile, if the rows are sparse */
    int64_t *held;        /* the sparse row that each target was made from, or -1 */
    bool *is_zero;        /* for cosines */
    int32_t *columns;     /* for a precomputed matrix, in place of all these */
} km_targets;

/* Room for `count` targets, to measure `rows` against. */
void km_targets_init(km_targets *targets, km_pool *pool, const km_rows *rows, km_metric metric,
                     int count);

/* Targets at all the rows of `points`. KM_NOT_FINITE if a value is NaN or too large. */
km_status km_targets_at(km_targets *targets, km_pool *pool, km_team *team, const km_rows *points,
                        const km_rows *rows, km_metric metric);

km_columns km_target_tile(const km_targets *targets, int first);

static inline km_output_view km_output_at(km_output_view out, int64_t row, int64_t column) {
    out.values = (char *)out.values + (row * out.stride + column) * (out.is_float64 ? 8 : 4);
    return out;
}

static inline void km_write_output(km_output_view out, const double *values, int64_t count) {
    if (out.is_float64) memcpy(out.values, values, count * sizeof *values);
    for (int64_t i = 0; !out.is_float64 && i < count; i++)
        ((float *)out.values)[i] = (float)values[i];
}

/* One thread's view of some rows. */
typedef struct {
    km_reader reader;
    double *points; /* the last dense rows measured, end to end */
    bool not_finite;
} km_distance_workspace;

km_distance_workspace *km_distance_workspaces_for(const km_rows *rows, km_metric metric,
                                                  int threads, km_pool *pool);

/* KM_NOT_FINITE if any of them met a value that is NaN or too large. */
km_status km_distance_workspaces_status(const km_distance_workspace *workspaces, int threads);

/* Makes target j a row of the gauge's. For a precomputed matrix it is the column of that number.
   All sparse rows of one set of targets must come from the same rows. */
void km_set_target(km_targets *targets, int j, km_distance_workspace *workspace, int64_t row);

/* From the first tile of rows first + ids[0..n_listed), to targets begin..end-1. `begin` starts a
   tile, and goes to the outlet's first column. Returns the number of rows. */
int km_tile_distances(km_distance_workspace *workspace, int64_t first, const int32_t *ids,
                      int64_t n_listed, const km_targets *targets, int begin, int end,
                      km_output_view out);

/* From the first tile of the rows first..end-1 to every target, as [row][stride]. */
static inline int km_tile_to_all_targets(km_distance_workspace *workspace, int64_t first,
                                         int64_t end, const km_targets *targets, double *out,
                                         int64_t stride) {
    return km_tile_distances(workspace, first, km_consecutive, end - first, targets, 0,
                             targets->count, (km_output_view){out, stride, true});
}

/* Rough cycles to measure one row against this many targets. */
double km_metric_cycles(const km_rows *rows, km_metric metric, int64_t n_targets);
