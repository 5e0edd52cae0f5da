#include "metric/pairwise.h"

#include "simd/sums.h"

/* These sizes follow the layout of km_feature_offset. */
static int64_t tile_stride(int64_t d) { return km_ceil_div(d, 16) * KM_TILE; }
static int64_t tile_size(int64_t d) { return km_min(d, 16) * tile_stride(d); }

/* Minkowski distances cannot be completed from a target's norm, so those rows are densified. */
static bool stays_sparse(const km_rows *rows, km_metric metric) {
    return km_is_sparse(rows) && metric.kind != KM_MINKOWSKI;
}

static bool is_zero(const km_rows *rows, int64_t row) {
    return rows->scales && rows->scales[km_stored_row(rows, row)] == 0;
}

void km_targets_init(km_center_tiles *targets, km_pool *pool, const km_rows *rows, km_metric metric,
                     int count) {
    *targets = (km_center_tiles){.metric = metric, .d = rows->d, .count = count};
    if (metric.kind == KM_PRECOMPUTED) {
        KM_ALLOC_ZEROS(pool, targets->columns, count);
        return;
    }
    int64_t n_tiles = km_ceil_div(count, KM_TILE);
    KM_ALLOC_ZEROS(pool, targets->tiles, n_tiles * tile_size(rows->d));
    if (stays_sparse(rows, metric)) KM_ALLOC_ZEROS(pool, targets->norms, n_tiles);
    if (metric.kind == KM_COSINE) KM_ALLOC_ZEROS(pool, targets->is_zero, count);
    KM_ALLOC(pool, targets->source_rows, count);
    for (int j = 0; targets->source_rows && j < count; j++) targets->source_rows[j] = -1;
}

km_columns km_target_tile(const km_center_tiles *targets, int first) {
    return (km_columns){.values = targets->tiles + first / KM_TILE * tile_size(targets->d),
                        .stride = tile_stride(targets->d),
                        .d = targets->d,
                        .is_float64 = true,
                        .block_stride = KM_TILE};
}

km_distance_workspace *km_distance_workspaces_for(const km_rows *rows, km_metric metric,
                                                  int threads, km_pool *pool) {
    km_distance_workspace *workspaces = km_pool_alloc_zeros(pool, threads, sizeof *workspaces);
    int64_t n_points = km_is_sparse(rows) ? 1 : KM_TILE;
    if (metric.kind == KM_PRECOMPUTED || stays_sparse(rows, metric)) n_points = 0;
    for (int t = 0; !pool->failed && t < threads; t++) {
        workspaces[t].reader = km_reader_for(rows, pool);
        KM_ALLOC_ZEROS(pool, workspaces[t].points, n_points * rows->d + 8);
    }
    return workspaces;
}

km_status km_distance_workspaces_status(const km_distance_workspace *workspaces, int threads) {
    bool not_finite = false;
    for (int t = 0; t < threads; t++) not_finite |= workspaces[t].not_finite;
    return not_finite ? KM_NOT_FINITE : KM_OK;
}

/* Beyond this many features, the distances between two tiles may take over 10 ms. */
enum { MAX_UNPOLLED_FEATURES = 1 << 11 };

static bool is_cancelled(const km_center_tiles *targets) {
    return targets->d > MAX_UNPOLLED_FEATURES && km_task_is_cancelled();
}

static bool all_in_range(const double *values, int64_t count) {
    int out_of_range = 0;
    for (int64_t i = 0; i < count; i++) out_of_range |= !(fabs(values[i]) <= KM_MAX_VALUE);
    return !out_of_range;
}

void km_set_target(km_center_tiles *targets, int j, km_distance_workspace *workspace, int64_t row) {
    const km_rows *rows = workspace->reader.rows;
    if (targets->columns) {
        targets->columns[j] = (int32_t)km_stored_row(rows, row);
        return;
    }
    if (is_cancelled(targets)) return;
    int64_t stride = tile_stride(targets->d);
    double *lane = targets->tiles + j / KM_TILE * tile_size(targets->d) + j % KM_TILE;
    km_sparse_row point = {.count = targets->d, .value = workspace->points};
    if (stays_sparse(rows, targets->metric)) {
        if (targets->source_rows[j] >= 0) {
            point = km_fetch_sparse(&workspace->reader, targets->source_rows[j]);
            for (int64_t e = 0; e < point.count; e++)
                lane[km_feature_offset(stride, point.column[e])] = 0;
        }
        targets->source_rows[j] = row;
        point = km_fetch_sparse(&workspace->reader, row);
    } else {
        km_copy_row(&workspace->reader, row, workspace->points);
    }
    for (int64_t e = 0; e < point.count; e++)
        lane[km_feature_offset(stride, point.column ? point.column[e] : e)] = point.value[e];
    workspace->not_finite |= !all_in_range(point.value, point.count);
    if (targets->is_zero) targets->is_zero[j] = is_zero(rows, row);
    if (!targets->norms) return;
    km_tile_norms *norms = &targets->norms[j / KM_TILE];
    double norm[2];
    norms->nonzeros[j % KM_TILE] = km_simd->sums->extended_norm(
        point.value, point.count, targets->metric.kind == KM_MANHATTAN, norm);
    norms->high[j % KM_TILE] = norm[0];
    norms->low[j % KM_TILE] = norm[1];
}

typedef struct {
    km_center_tiles *targets;
    km_distance_workspace *workspaces;
} job;

static void set_target(void *context, int64_t j, int thread) {
    job *self = context;
    km_set_target(self->targets, (int)j, &self->workspaces[thread], j);
}

km_status km_center_tiles_from_rows(km_center_tiles *targets, km_pool *pool, km_team *team,
                                    const km_rows *points, const km_rows *rows, km_metric metric) {
    km_targets_init(targets, pool, rows, metric, (int)points->n);
    job self = {.targets = targets,
                .workspaces = km_distance_workspaces_for(points, metric, team->threads, pool)};
    KM_TRY(km_pool_status(pool));
    KM_TRY(
        km_for_each(team, points->n, KM_TILE, 3.0 * km_stored_values(points), set_target, &self));
    return km_distance_workspaces_status(self.workspaces, team->threads);
}

/* A cancelled task still reads its distances, so they must be numbers. */
static void write_zeros(km_output_matrix out, int n_points, int count) {
    static const double zeros[KM_TILE];
    for (int r = 0; r < n_points; r++) km_write_output(km_output_at(out, r, 0), zeros, count);
}

static void dense_distances(const double *points, int n_points, const km_center_tiles *targets,
                            int begin, int end, km_output_matrix out) {
    /* The kernels take points in pairs, except for Minkowski's, which is far slower. */
    int step = targets->metric.kind == KM_MINKOWSKI ? 1 : 2;
    if (targets->d <= MAX_UNPOLLED_FEATURES) step = KM_TILE;
    for (int j = begin; j < end; j += KM_TILE) {
        km_columns tile = km_target_tile(targets, j);
        int count = (int)km_min(KM_TILE, end - j);
        for (int r = 0; r < n_points; r += step) {
            int n = (int)km_min(step, n_points - r);
            km_output_matrix part = km_output_at(out, r, j - begin);
            if (is_cancelled(targets)) {
                write_zeros(part, n, count);
            } else {
                km_simd->metric->tile_distances(&tile, count, points + r * targets->d, n,
                                                targets->metric, part);
            }
        }
    }
}

static void sparse_row_distances(km_distance_workspace *workspace, int64_t row,
                                 const km_center_tiles *targets, int begin, int end,
                                 km_output_matrix out) {
    km_sparse_row entries = km_fetch_sparse(&workspace->reader, row);
    workspace->not_finite |= !all_in_range(entries.value, entries.count);
    if (!targets->norms) {
        if (!is_cancelled(targets)) km_copy_row(&workspace->reader, row, workspace->points);
        dense_distances(workspace->points, 1, targets, begin, end, out);
        return;
    }
    for (int j = begin; j < end; j += KM_TILE) {
        if (entries.count > MAX_UNPOLLED_FEATURES && is_cancelled(targets)) {
            write_zeros(km_output_at(out, 0, j - begin), 1, (int)km_min(KM_TILE, end - j));
            continue;
        }
        km_columns tile = km_target_tile(targets, j);
        km_simd->metric->sparse_distances(
            &tile, &targets->norms[j / KM_TILE], (int)km_min(KM_TILE, end - j), entries.column,
            entries.value, entries.count, targets->metric, km_output_at(out, 0, j - begin));
    }
}

/* A row of zeros has no direction. Its cosine distance is defined as 1 to any other row, and as 0
   to another row of zeros, which the kernel already gives. */
static void apply_cosine_zero_rule(bool row_is_zero, const bool *is_zero, int count,
                                   km_output_matrix out) {
    if (!row_is_zero && !memchr(is_zero, true, count)) return;
    for (int j = 0; j < count; j++) {
        if (row_is_zero != is_zero[j]) km_write_output(km_output_at(out, 0, j), &(double){1}, 1);
    }
}

int km_tile_distances(km_distance_workspace *workspace, int64_t first, const int32_t *ids,
                      int64_t n_listed, const km_center_tiles *targets, int begin, int end,
                      km_output_matrix out) {
    const km_rows *rows = workspace->reader.rows;
    int count = (int)km_min(KM_TILE, n_listed);
    if (targets->columns) {
        for (int r = 0; r < count; r++) {
            double *distances = km_output_at(out, r, 0).values;
            km_copy_entries(rows, first + ids[r], targets->columns + begin, end - begin, distances);
            for (int j = 0; j < end - begin; j++)
                distances[j] = distances[j] < 0 ? 0 : distances[j];
        }
    } else if (km_is_sparse(rows)) {
        for (int r = 0; r < count; r++)
            sparse_row_distances(workspace, first + ids[r], targets, begin, end,
                                 km_output_at(out, r, 0));
    } else {
        km_batch batch;
        km_fetch(&workspace->reader, first, ids, n_listed, &batch);
        workspace->not_finite |= !km_simd->widen_rows(&batch, rows->d, workspace->points);
        dense_distances(workspace->points, count, targets, begin, end, out);
    }
    for (int r = 0; targets->is_zero && r < count; r++)
        apply_cosine_zero_rule(is_zero(rows, first + ids[r]), targets->is_zero + begin, end - begin,
                               km_output_at(out, r, 0));
    return count;
}

double km_metric_cycles(const km_rows *rows, km_metric metric, int64_t n_targets) {
    double per_target = metric.kind == KM_PRECOMPUTED ? 1
                        : metric.kind == KM_MINKOWSKI
                            ? 3.0 * rows->d
                            : km_values_per_row(rows) * (km_is_sparse(rows) ? 1 : 0.12);
    return 20 + km_round_up(n_targets, 16) * (1.5 + per_target);
}
