#include "small/problem.h"

#include "exact/cluster_sums.h"
#include "exact/exact_sums.h"
#include "rows/value_range.h"
#include "simd/tree.h"

/* This is the default `max_iter`. From a local optimum, one or two iterations are usual. */
enum { MAX_ITERATIONS = 300 };

km_status km_problem_load(km_problem *self, km_pool *pool, const km_rows *rows, int64_t first,
                          int count, int k, int n_fixed) {
    int64_t d = rows->d, stride = km_round_up(count, 16);
    *self = (km_problem){.n_all = count, .k = k, .n_fixed = n_fixed, .d = d};
    double *columns = km_pool_alloc_zeros(pool, stride * d, sizeof *columns);
    self->columns = (km_columns){.values = columns, .stride = stride, .d = d, .is_float64 = true};
    KM_ALLOC(pool, self->values, count * d);
    KM_ALLOC(pool, self->positions, count);
    KM_ALLOC(pool, self->every, km_max(count, k));
    if (rows->weights) KM_ALLOC(pool, self->weights, count);
    km_reader reader = km_is_sparse(rows) ? km_reader_for(rows, pool) : (km_reader){.rows = rows};
    KM_TRY(km_pool_status(pool));
    for (int i = 0; i < km_max(count, k); i++) self->every[i] = i;
    for (int i = 0, end = count; i < count; i++) {
        double weight = km_weight(rows, first + i);
        int at = weight > 0 ? self->n++ : --end;
        self->positions[at] = i;
        self->mean_weight += weight;
        if (self->weights) self->weights[at] = weight;
        km_copy_row(&reader, first + i, self->values + at * d);
    }
    self->mean_weight /= self->n;
    for (int64_t j = 0; j < d; j++) {
        for (int i = 0; i < count; i++) columns[j * stride + i] = self->values[i * d + j];
    }
    return KM_OK;
}

static km_status lay_out_sums(const km_rows *rows, km_team *team, km_sum_layout *layout) {
    km_value_range values, weights;
    km_rows all = km_dense_rows(rows->values, KM_FLOAT64, 1, rows->n * rows->d, 0, 8);
    all.in_place_end = 1; /* Memory from a pool can be read past its end. */
    KM_TRY(km_measure_range(team, &all, NULL, &values));
    if (rows->weights) {
        all.values = (const char *)rows->weights;
        all.d = rows->n;
        KM_TRY(km_measure_range(team, &all, NULL, &weights));
    }
    km_sum_layout_init(layout, rows->n, rows->d, &values, rows->weights ? &weights : NULL);
    return KM_OK;
}

static double exact_inertia(const km_problem *self, const double *centers, const int32_t *labels,
                            km_exact_sums *sum) {
    for (int first = 0; first < self->n; first += KM_TILE) {
        km_batch batch = {.count = (int)km_min(KM_TILE, self->n - first), .is_float64 = true};
        const double *points[KM_TILE];
        double squared[KM_TILE];
        for (int i = 0; i < batch.count; i++) {
            batch.row[i] = km_problem_row(self, first + i);
            points[i] = centers + labels[first + i] * self->d;
        }
        km_simd->pair_distances(&batch, points, self->d, squared);
        for (int i = 0; i < batch.count; i++)
            km_exact_sums_add(sum, 0, km_problem_weight(self, first + i) * squared[i]);
    }
    double total;
    return km_exact_sums_round(sum, &total);
}

km_status km_problem_finish(const km_problem *self, km_team *team, int k, bool float32_centers,
                            double *centers, int32_t *labels, double *inertia) {
    KM_SCOPED km_pool pool = {0};
    int64_t d = self->d, padded = self->columns.stride;
    km_rows rows = km_dense_rows(self->values, KM_FLOAT64, self->n, d, 8 * d, 8);
    rows.in_place_end = rows.n;
    rows.weights = self->weights;
    km_sum_layout layout;
    KM_TRY(lay_out_sums(&rows, team, &layout));
    km_cluster_sums sums;
    km_cluster_sums_init(&sums, &pool, &layout, k, 1);
    km_exact_sums total;
    km_exact_sums_init(&total, &pool, 1);
    km_reader reader = km_reader_for(&rows, &pool);
    double *mean = km_pool_alloc(&pool, layout.stride, sizeof *mean);
    int32_t *current = km_pool_alloc(&pool, 2 * padded, sizeof *current);
    KM_TRY(km_pool_status(&pool));
    int32_t *next = current + padded;

    km_simd->tree->nearest_listed(&self->columns, self->n_all, centers, self->every, k, current);
    km_cluster_sums_move_rows(&sums, 0, &reader, 0, self->every, NULL, current, self->n);
    for (int64_t iteration = 0, n_moved = 1; n_moved && iteration < MAX_ITERATIONS; iteration++) {
        for (int j = self->n_fixed; j < k; j++) {
            if (km_cluster_row_count(&sums, j) == 0) continue;
            km_cluster_mean(&sums, j, float32_centers, mean);
            memcpy(centers + j * d, mean, d * sizeof *mean);
        }
        km_simd->tree->nearest_listed(&self->columns, self->n_all, centers, self->every, k, next);
        n_moved = 0;
        for (int32_t i = 0; i < self->n; i++) {
            if (next[i] == current[i]) continue;
            n_moved +=
                km_cluster_sums_move_rows(&sums, 0, &reader, 0, &i, current + i, next + i, 1);
        }
        memcpy(current, next, self->n_all * sizeof *next);
        if (n_moved) KM_TRY(km_poll(team));
    }
    for (int i = 0; i < self->n_all; i++) labels[self->positions[i]] = current[i];
    *inertia = exact_inertia(self, centers, current, &total);
    return KM_OK;
}
