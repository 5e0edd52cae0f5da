#include "metric/pairwise.h"

#include <stdatomic.h>

#include "simd/sums.h"

/* Products repay their setup from about MIN_PRODUCT_FEATURES, and from a few rows and over half a
   tile of targets. Beyond MAX_PRODUCT_FEATURES, a call could hold up Ctrl-C for 10 ms. Where
   products settle too little, as far from the origin, a pause keeps the waste to a few percent. */
enum {
    MIN_PRODUCT_FEATURES = 48,
    MAX_PRODUCT_FEATURES = 1 << 14,
    MIN_PRODUCT_ROWS = 8,
    MIN_PRODUCT_TARGETS = 17,
    PAUSE_TILES = 32,
};

static _Atomic int64_t product_distance_count;

int64_t km_product_distance_count(void) { return product_distance_count; }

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

static bool suits_products(const km_rows *rows, km_metric metric) {
    return (metric.kind == KM_EUCLIDEAN || metric.kind == KM_SQUARED_EUCLIDEAN) &&
           !km_is_sparse(rows) && rows->d >= MIN_PRODUCT_FEATURES &&
           rows->d <= MAX_PRODUCT_FEATURES;
}

static void set_terms(km_tile_terms *tile, int lane, const double *point, int64_t d) {
    km_product_terms terms = km_simd->metric->product_terms(point, d);
    tile->offset[lane] = terms.offset;
    tile->margin[lane] = terms.margin;
    tile->is_integer[lane] = terms.is_integer;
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
    if (suits_products(rows, metric) && count >= MIN_PRODUCT_TARGETS)
        KM_ALLOC_ZEROS(pool, targets->terms, n_tiles);
    if (metric.kind == KM_COSINE) KM_ALLOC_ZEROS(pool, targets->is_zero, count);
    KM_ALLOC(pool, targets->source_rows, count);
    for (int j = 0; targets->source_rows && j < count; j++) targets->source_rows[j] = -1;
}

int64_t km_compact_target_size(const km_rows *rows, km_metric metric, int64_t max_entries) {
    return stays_sparse(rows, metric) ? km_min(rows->d, max_entries + 1) : rows->d;
}

void km_compact_targets_init(km_center_tiles *targets, km_pool *pool, const km_rows *rows,
                             km_metric metric, int count, int64_t max_entries) {
    km_rows narrowed = *rows;
    narrowed.d = km_compact_target_size(rows, metric, max_entries);
    km_targets_init(targets, pool, &narrowed, metric, count);
    if (narrowed.d == rows->d) return;
    KM_ALLOC_ZEROS(pool, targets->slots, rows->d);
    KM_ALLOC(pool, targets->row_slots, narrowed.d);
}

/* Fetches a sparse row, with its columns numbered as the targets number them. */
static km_sparse_row fetch_entries(km_distance_workspace *workspace, const km_center_tiles *targets,
                                   int64_t row) {
    km_sparse_row entries = km_fetch_sparse(&workspace->reader, row);
    if (!targets->slots) return entries;
    for (int64_t e = 0; e < entries.count; e++)
        targets->row_slots[e] = targets->slots[entries.column[e]];
    entries.column = targets->row_slots;
    return entries;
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

static double *target_lane(const km_center_tiles *targets, int j) {
    return targets->tiles + j / KM_TILE * tile_size(targets->d) + j % KM_TILE;
}

static void clear_sparse_target(km_center_tiles *targets, int j, km_distance_workspace *workspace) {
    if (targets->source_rows[j] < 0) return;
    km_sparse_row entries = fetch_entries(workspace, targets, targets->source_rows[j]);
    double *lane = target_lane(targets, j);
    for (int64_t e = 0; e < entries.count; e++)
        lane[km_feature_offset(tile_stride(targets->d), entries.column[e])] = 0;
}

/* Empties compact targets, and gives a slot to each column that the rows in `span` use. */
static void assign_slots(km_center_tiles *targets, km_distance_workspace *workspace, km_span span) {
    for (int j = 0; j < targets->count; j++) clear_sparse_target(targets, j, workspace);
    for (int j = 0; j < targets->count && targets->source_rows[j] >= 0; j++) {
        km_sparse_row entries = km_fetch_sparse(&workspace->reader, targets->source_rows[j]);
        for (int64_t e = 0; e < entries.count; e++) targets->slots[entries.column[e]] = 0;
        targets->source_rows[j] = -1;
    }
    int32_t n_slots = 1;
    for (int j = 0; j < span.count; j++) {
        km_sparse_row entries = km_fetch_sparse(&workspace->reader, span.first + j);
        for (int64_t e = 0; e < entries.count; e++) {
            if (!targets->slots[entries.column[e]]) targets->slots[entries.column[e]] = n_slots++;
        }
    }
}

void km_set_target(km_center_tiles *targets, int j, km_distance_workspace *workspace, int64_t row) {
    const km_rows *rows = workspace->reader.rows;
    if (targets->columns) {
        targets->columns[j] = (int32_t)km_stored_row(rows, row);
        return;
    }
    if (is_cancelled(targets)) return;
    int64_t stride = tile_stride(targets->d);
    double *lane = target_lane(targets, j);
    km_sparse_row point = {.count = targets->d, .value = workspace->points};
    if (stays_sparse(rows, targets->metric)) {
        clear_sparse_target(targets, j, workspace);
        targets->source_rows[j] = row;
        point = fetch_entries(workspace, targets, row);
    } else {
        km_copy_row(&workspace->reader, row, workspace->points);
    }
    for (int64_t e = 0; e < point.count; e++)
        lane[km_feature_offset(stride, point.column ? point.column[e] : e)] = point.value[e];
    workspace->not_finite |= !all_in_range(point.value, point.count);
    if (targets->is_zero) targets->is_zero[j] = is_zero(rows, row);
    if (targets->terms)
        set_terms(&targets->terms[j / KM_TILE], j % KM_TILE, point.value, targets->d);
    if (!targets->norms) return;
    km_tile_norms *norms = &targets->norms[j / KM_TILE];
    double norm[2];
    norms->nonzeros[j % KM_TILE] = km_simd->sums->extended_norm(
        point.value, point.count, targets->metric.kind == KM_MANHATTAN, norm);
    norms->high[j % KM_TILE] = norm[0];
    norms->low[j % KM_TILE] = norm[1];
}

/* Reads the first tile of the dense rows first + ids[0..n_listed) into the workspace's points. */
static void read_points(km_distance_workspace *workspace, int64_t first, const int32_t *ids,
                        int64_t n_listed) {
    km_batch batch;
    km_fetch(&workspace->reader, first, ids, n_listed, &batch);
    workspace->not_finite |=
        !km_simd->widen_rows(&batch, workspace->reader.rows->d, workspace->points);
}

/* Dense rows go a tile at a time, so that each cache line of the targets is written only once. */
void km_set_targets(km_center_tiles *targets, km_distance_workspace *workspace, km_span span) {
    const km_rows *rows = workspace->reader.rows;
    if (targets->slots) assign_slots(targets, workspace, span);
    targets->count = span.count;
    if (targets->columns || km_is_sparse(rows)) {
        for (int j = 0; j < span.count; j++) km_set_target(targets, j, workspace, span.first + j);
        return;
    }
    int64_t d = targets->d, stride = tile_stride(d);
    const double *points = workspace->points;
    for (int first = 0; first < span.count && !is_cancelled(targets); first += KM_TILE) {
        int count = (int)km_min(KM_TILE, span.count - first);
        read_points(workspace, span.first + first, km_consecutive, count);
        double *tile = target_lane(targets, first);
        for (int64_t j = 0; j < d; j++) {
            double *feature = tile + km_feature_offset(stride, j);
            for (int r = 0; r < KM_TILE; r++) feature[r] = points[r * d + j];
        }
        for (int r = 0; r < count; r++) {
            if (targets->is_zero)
                targets->is_zero[first + r] = is_zero(rows, span.first + first + r);
            if (targets->terms) set_terms(&targets->terms[first / KM_TILE], r, points + r * d, d);
        }
    }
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

/* Gives the same bits as dense_distances, from products wherever they settle a row's distances to a
   tile of targets. */
static void distances_by_products(km_distance_workspace *workspace, int n_points,
                                  const km_center_tiles *targets, int begin, int end,
                                  km_output_matrix out) {
    const double *points = workspace->points;
    int64_t d = targets->d, n_settled = 0;
    bool is_rounded = !out.is_float64 && targets->metric.kind == KM_EUCLIDEAN, has_terms = false;
    km_tile_terms terms;
    for (int j = begin; j < end; j += KM_TILE) {
        int count = (int)km_min(KM_TILE, end - j);
        const km_tile_terms *tile_terms = &targets->terms[j / KM_TILE];
        km_output_matrix part = km_output_at(out, 0, j - begin);
        bool is_paused = workspace->direct_tiles > 0;
        workspace->direct_tiles -= is_paused;
        if (is_paused || is_cancelled(targets) ||
            !(is_rounded || km_all_integers(tile_terms, count))) {
            dense_distances(points, n_points, targets, j, j + count, part);
            continue;
        }
        for (int r = 0; !has_terms && r < n_points; r++) set_terms(&terms, r, points + r * d, d);
        has_terms = true;
        uint32_t unsettled = UINT32_MAX >> (KM_TILE - n_points);
        km_columns tile = km_target_tile(targets, j);
        if (is_rounded || km_all_integers(&terms, n_points))
            unsettled = km_simd->metric->product_distances(&tile, tile_terms, count, points, &terms,
                                                           n_points, targets->metric.kind, part);
        int n_redone = 0;
        for (int r = 0; r < n_points; r += 2) {
            if (!(unsettled >> r & 3)) continue;
            int n = (int)km_min(2, n_points - r);
            dense_distances(points + r * d, n, targets, j, j + count, km_output_at(part, r, 0));
            n_redone += n;
        }
        if (2 * n_redone > n_points) workspace->direct_tiles = PAUSE_TILES;
        n_settled += (n_points - n_redone) * count;
    }
    if (n_settled) product_distance_count += n_settled;
}

static void sparse_row_distances(km_distance_workspace *workspace, int64_t row,
                                 const km_center_tiles *targets, int begin, int end,
                                 km_output_matrix out) {
    km_sparse_row entries = fetch_entries(workspace, targets, row);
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

/* The rows of a precomputed matrix lie far apart, but candidates are adjacent columns, 8 or more to
   a cache line. Matrices under 1,000 columns, or 8 MB, stay in the cache. */
static void prefetch_entries(const km_rows *rows, int64_t row, const int32_t *columns, int count) {
    if (rows->d < 1000) return;
    for (int j = 0; j < count; j += 8) km_prefetch_l2(km_address_of(rows, row, columns[j]));
    km_prefetch_l2(km_address_of(rows, row, columns[count - 1]));
}

int km_tile_distances(km_distance_workspace *workspace, int64_t first, const int32_t *ids,
                      int64_t n_listed, const km_center_tiles *targets, int begin, int end,
                      km_output_matrix out) {
    const km_rows *rows = workspace->reader.rows;
    int count = (int)km_min(KM_TILE, n_listed);
    if (targets->columns) {
        for (int r = 0; r < count; r++) {
            double *distances = km_output_at(out, r, 0).values;
            int64_t ahead = km_min(first + ids[r] + KM_TILE, rows->n - 1);
            prefetch_entries(rows, ahead, targets->columns + begin, end - begin);
            km_copy_entries(rows, first + ids[r], targets->columns + begin, end - begin, distances);
            for (int j = 0; j < end - begin; j++)
                distances[j] = distances[j] < 0 ? 0 : distances[j];
        }
    } else if (km_is_sparse(rows)) {
        for (int r = 0; r < count; r++)
            sparse_row_distances(workspace, first + ids[r], targets, begin, end,
                                 km_output_at(out, r, 0));
    } else {
        read_points(workspace, first, ids, n_listed);
        if (targets->terms && count >= MIN_PRODUCT_ROWS && end - begin >= MIN_PRODUCT_TARGETS) {
            distances_by_products(workspace, count, targets, begin, end, out);
        } else {
            dense_distances(workspace->points, count, targets, begin, end, out);
        }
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
