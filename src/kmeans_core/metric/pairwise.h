/* Exact distances, in any metric, from a tile of rows to every one of a set of points, which are
   called the targets. Targets are stored by column, so that vector lanes run over targets. */
#pragma once

#include "base/loops.h"
#include "rows/reader.h"
#include "simd/metric.h"

typedef struct {
    km_metric metric;
    int64_t d;
    int count;            /* the number in use, which the caller may lower */
    double *tiles;        /* the coordinates, KM_TILE targets to a tile */
    km_tile_norms *norms; /* one for each tile, if the rows are sparse */
    km_tile_terms *terms; /* one for each tile, if distances may come from products */
    int64_t *source_rows; /* the sparse row that each target was made from, or -1 */
    bool *is_zero;        /* [count], for the cosine metric only */
    int32_t *columns;     /* [count], the only array for a precomputed matrix */

    /* Compact targets store only the columns that they use, each in a slot; slot 0 holds zeros. */
    int32_t *slots;     /* [rows->d], the slot of each column, or NULL if they are not compact */
    int32_t *row_slots; /* [d], scratch for the slots of one row's entries */
} km_center_tiles;

/* Allocates `count` targets, in the form that suits distances from `rows`. */
void km_targets_init(km_center_tiles *targets, km_pool *pool, const km_rows *rows, km_metric metric,
                     int count);

/* Does the same for one thread's targets, which km_set_targets alone will set, from rows that store
   at most `max_entries` values in all. Their size then follows that number, not the columns. */
void km_compact_targets_init(km_center_tiles *targets, km_pool *pool, const km_rows *rows,
                             km_metric metric, int count, int64_t max_entries);

/* Returns the number of values that each of those targets takes. */
int64_t km_compact_target_size(const km_rows *rows, km_metric metric, int64_t max_entries);

/* Makes a target of every row of `points`. Returns KM_NOT_FINITE if a value is NaN or too large. */
km_status km_center_tiles_from_rows(km_center_tiles *targets, km_pool *pool, km_team *team,
                                    const km_rows *points, const km_rows *rows, km_metric metric);

km_columns km_target_tile(const km_center_tiles *targets, int first);

static inline km_output_matrix km_float64_output(double *values, int64_t stride) {
    return (km_output_matrix){.values = values, .stride = stride, .is_float64 = true};
}

static inline km_output_matrix km_output_at(km_output_matrix out, int64_t row, int64_t column) {
    out.values = (char *)out.values + (row * out.stride + column) * (out.is_float64 ? 8 : 4);
    return out;
}

static inline void km_write_output(km_output_matrix out, const double *values, int64_t count) {
    if (out.is_float64) memcpy(out.values, values, count * sizeof *values);
    for (int64_t i = 0; !out.is_float64 && i < count; i++)
        ((float *)out.values)[i] = (float)values[i];
}

/* One thread's reader and buffers. */
typedef struct {
    km_reader reader;
    double *points;   /* [KM_TILE][d], the dense rows of the latest tile */
    int direct_tiles; /* tiles of targets to measure directly before products are tried again */
    bool not_finite;
} km_distance_workspace;

km_distance_workspace *km_distance_workspaces_for(const km_rows *rows, km_metric metric,
                                                  int threads, km_pool *pool);

/* Returns KM_NOT_FINITE if any workspace has read a value that is NaN or too large. */
km_status km_distance_workspaces_status(const km_distance_workspace *workspaces, int threads);

/* Sets target j to one of the workspace's rows, or for a precomputed matrix to the column with that
   index. The sparse rows of one set of targets must all come from the same matrix. */
void km_set_target(km_center_tiles *targets, int j, km_distance_workspace *workspace, int64_t row);

/* Makes the targets those of the workspace's rows that are in `span`. */
void km_set_targets(km_center_tiles *targets, km_distance_workspace *workspace, km_span span);

/* Returns how many distances this process has settled by products. Tests use it to see them run. */
int64_t km_product_distance_count(void);

/* Computes the distances from the first KM_TILE of the rows first + ids[0..n_listed) to the targets
   begin..end-1, and returns the number of rows. `begin` must be a multiple of KM_TILE, and
   corresponds to the first column of `out`. */
int km_tile_distances(km_distance_workspace *workspace, int64_t first, const int32_t *ids,
                      int64_t n_listed, const km_center_tiles *targets, int begin, int end,
                      km_output_matrix out);

/* Does the same for the rows first..end-1 and all targets. `out` is [KM_TILE][stride]. */
static inline int km_tile_to_all_targets(km_distance_workspace *workspace, int64_t first,
                                         int64_t end, const km_center_tiles *targets, double *out,
                                         int64_t stride) {
    return km_tile_distances(workspace, first, km_consecutive, end - first, targets, 0,
                             targets->count, km_float64_output(out, stride));
}

/* Estimates the cycles taken by the distances from one row to `n_targets` targets. */
double km_metric_cycles(const km_rows *rows, km_metric metric, int64_t n_targets);
