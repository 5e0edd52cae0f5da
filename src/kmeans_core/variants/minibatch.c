#include "variants/minibatch.h"

#include "variants/members.h"
#include "simd/metric.h"
#include "simd/variants.h"

enum { CLUSTERS_PER_TASK = 4, PREFETCH_DISTANCE = 3 };

typedef struct {
    _Alignas(64) km_reader reader;
    double scale;        /* the `distance_scale` of km_minibatch_update */
    double *mean, *axis; /* padded copies that share no cache line; `axis` may be NULL */
    double *residual_sum, *axis_sum;           /* see add_residual in variant_kernels.h */
    double *stored_weight, *stored_projection; /* by column, for sparse rows; 0 between clusters */
} worker;

typedef struct {
    const km_rows *rows;
    km_members members;
    km_moving_averages *averages;
    double decay;
    worker *workers;
} job;

/* Sets `axis` to `vector` over its norm, and returns the norm, or 0 if that is out of range. */
static double normalize_into(double *axis, const double *vector, int64_t d) {
    double length = sqrt(km_simd->metric->weighted_sum(vector, vector, (int)d));
    if (!(length > 0x1p-500 && length < INFINITY)) return 0;
    km_simd->scale_values(vector, d, 1 / length, true, false, axis);
    return length;
}

static void init_axis(worker *local, int64_t row) {
    int64_t d = local->reader.rows->d;
    km_copy_row(&local->reader, row, local->axis_sum);
    km_simd->metric->add_scaled(local->mean, d, -1, local->axis_sum);
    km_simd->scale_values(local->axis_sum, d, local->scale, true, false, local->axis_sum);
    normalize_into(local->axis, local->axis_sum, d);
}

/* Accumulates the residuals of a cluster's members, and returns their inertia. */
static double sum_dense(worker *local, km_member_span members, const int64_t *end) {
    const km_rows *rows = local->reader.rows;
    double cost = 0;
    for (int64_t i = 0; i < members.count; i++) {
        km_batch batch;
        /* The next cluster's members follow these. */
        int64_t next_row = members.rows[km_min(i + PREFETCH_DISTANCE, end - members.rows - 1)];
        km_fetch(&local->reader, members.rows[i], km_consecutive, 1, &batch);
        cost += km_simd->variants->add_residual(batch.row[0], km_address_of(rows, next_row, 0),
                                                batch.is_float64, local->mean, local->axis, rows->d,
                                                km_weight(rows, members.rows[i]), local->scale,
                                                local->residual_sum, local->axis_sum);
    }
    return cost;
}

/* Adds to `sum` the residuals of the zeros that are not stored, and returns their inertia. Their
   weight in a column is `total` less `stored`, which is cleared. */
static double add_unstored(const double *mean, int d, double total, double *stored, double *sum) {
    for (int f = 0; f < d; f++) stored[f] = (total - stored[f]) * mean[f];
    km_simd->metric->add_scaled(stored, d, -1, sum);
    double cost = km_simd->metric->weighted_sum(stored, mean, d);
    memset(stored, 0, d * sizeof *stored);
    return cost;
}

/* Does what sum_dense does for sparse rows. A column that every member stores has an unstored
   weight of exactly 0, so a large offset in it cancels nothing. */
static double sum_sparse(worker *local, km_member_span members) {
    const double *mean = local->mean, *axis = local->axis;
    const km_rows *rows = local->reader.rows;
    int d = (int)rows->d;
    double offset = axis ? km_simd->metric->weighted_sum(mean, axis, d) : 0;
    double cost = 0, total = 0, total_projection = 0;
    for (int64_t i = 0; i < members.count; i++) {
        if (i + PREFETCH_DISTANCE < members.count)
            km_prefetch_sparse_row(rows, members.rows[i + PREFETCH_DISTANCE]);
        km_sparse_row row = km_fetch_sparse(&local->reader, members.rows[i]);
        double weight = km_weight(rows, members.rows[i]), squared = 0, projection = -offset;
        for (int64_t e = 0; e < row.count; e++) {
            int64_t f = row.column[e];
            double residual = row.value[e] - mean[f];
            squared += residual * residual;
            local->residual_sum[f] += weight * residual;
            local->stored_weight[f] += weight;
            if (axis) projection += row.value[e] * axis[f];
        }
        projection = projection * local->scale * local->scale * weight;
        for (int64_t e = 0; axis && e < row.count; e++) {
            int64_t f = row.column[e];
            local->axis_sum[f] += projection * (row.value[e] - mean[f]);
            local->stored_projection[f] += projection;
        }
        cost += weight * squared;
        total += weight;
        total_projection += projection;
    }
    if (axis) add_unstored(mean, d, total_projection, local->stored_projection, local->axis_sum);
    return cost + add_unstored(mean, d, total, local->stored_weight, local->residual_sum);
}

static void update_cluster(void *context, int64_t j, int thread) {
    job *self = context;
    worker *local = &self->workers[thread];
    km_moving_averages *averages = self->averages;
    km_member_span members = km_members_in(self->members, j);
    int64_t d = self->rows->d;
    double *axis = local->axis, scale = local->scale, weight = 0;
    for (int64_t i = 0; i < members.count; i++) weight += km_weight(self->rows, members.rows[i]);
    averages->weights[j] = self->decay * averages->weights[j] + weight;
    averages->costs[j] = 0;
    bool has_axis = axis && averages->axis_inertia[j] > 0;
    if (axis) averages->axis_inertia[j] *= self->decay;
    if (weight == 0) return;

    memcpy(local->mean, averages->means + j * d, d * sizeof(double));
    if (axis) {
        memcpy(axis, averages->axes + j * d, d * sizeof *axis);
        if (!has_axis) init_axis(local, members.rows[members.count / 2]);
        km_simd->scale_values(axis, d, averages->axis_inertia[j] * scale * scale, true, false,
                              local->axis_sum);
    }
    memset(local->residual_sum, 0, d * sizeof *local->residual_sum);
    const int64_t *end = self->members.rows + self->rows->n;
    averages->costs[j] =
        km_is_sparse(self->rows) ? sum_sparse(local, members) : sum_dense(local, members, end);
    km_simd->metric->add_scaled(local->residual_sum, d, 1 / averages->weights[j],
                                averages->means + j * d);
    if (!axis) return;
    double length = normalize_into(averages->axes + j * d, local->axis_sum, d);
    averages->axis_inertia[j] = length / scale / scale;
}

km_status km_minibatch_update(km_team *team, const km_rows *rows, const int32_t *labels,
                              double decay, double distance_scale, km_moving_averages *averages) {
    KM_SCOPED km_pool pool = {0};
    km_members members = km_members_of(&pool, labels, rows->n, averages->k);
    job self = {.rows = rows, .members = members, .averages = averages, .decay = decay};
    KM_ALLOC_ZEROS(&pool, self.workers, team->threads);
    for (int t = 0; !pool.failed && t < team->threads; t++) {
        self.workers[t].reader = km_reader_for(rows, &pool);
        KM_ALLOC(&pool, self.workers[t].mean, rows->d);
        self.workers[t].scale = distance_scale;
        if (averages->axes) KM_ALLOC(&pool, self.workers[t].axis, rows->d);
        KM_ALLOC_ZEROS(&pool, self.workers[t].residual_sum, rows->d);
        KM_ALLOC_ZEROS(&pool, self.workers[t].axis_sum, rows->d);
        if (!km_is_sparse(rows)) continue;
        KM_ALLOC_ZEROS(&pool, self.workers[t].stored_weight, rows->d);
        if (averages->axes) KM_ALLOC_ZEROS(&pool, self.workers[t].stored_projection, rows->d);
    }
    double cycles = rows->n * (40 + km_values_per_row(rows)) + (double)averages->k * rows->d;
    KM_TRY(km_pool_status(&pool));
    return km_for_each(team, averages->k, CLUSTERS_PER_TASK, cycles, update_cluster, &self);
}
