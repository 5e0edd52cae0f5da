#include "variants/minibatch.h"

#include "variants/members.h"
#include "simd/metric.h"
#include "simd/variants.h"

enum { CLUSTERS_PER_TASK = 4, ROWS_AHEAD = 3 };

typedef struct {
    _Alignas(64) km_reader reader;
    double *mean, *axis;  /* copies, which may be read past and share no cache line */
    double *shift, *turn; /* weighted sums of the rows less the mean, and of those times their place
                             on the axis */
} worker;

typedef struct {
    const km_rows *rows;
    km_members members;
    km_averages *averages;
    double keep, unit;
    worker *workers;
} job;

static double length_of(const double *vector, int64_t d) {
    return sqrt(km_simd->metric->weighted_sum(vector, vector, (int)d));
}

/* False if the vector has no direction. */
static bool point_along(double *axis, const double *vector, int64_t d, double *length) {
    if (!((*length = length_of(vector, d)) > 0x1p-500 && *length < INFINITY)) return false;
    km_simd->scale_run(vector, d, 1 / *length, true, false, axis);
    return true;
}

static void guess_axis(worker *own, int64_t row, const double *mean, double unit, double *axis) {
    int64_t d = own->reader.rows->d;
    double length;
    km_copy_row(&own->reader, row, own->turn);
    km_simd->metric->add_scaled(mean, d, -1, own->turn);
    km_simd->scale_run(own->turn, d, unit, true, false, own->turn);
    point_along(axis, own->turn, d, &length);
}

/* Returns the cost. */
static double sum_dense(worker *own, km_list members, const int64_t *end, const double *mean,
                        const double *axis, double unit) {
    const km_rows *rows = own->reader.rows;
    double cost = 0;
    for (int64_t i = 0; i < members.count; i++) {
        km_batch batch;
        /* The next cluster's members follow these. */
        const int64_t *upcoming = members.rows + km_min(i + ROWS_AHEAD, end - members.rows - 1);
        km_fetch(&own->reader, members.rows[i], km_consecutive, 1, &batch);
        cost += km_simd->variants->add_residual(
            batch.row[0], km_address_of(rows, *upcoming, 0), batch.is_float64, mean, axis, rows->d,
            km_weight(rows, members.rows[i]), unit, own->shift, own->turn);
    }
    return cost;
}

/* Sums the stored entries, and takes the mean off at the end. */
static double sum_sparse(worker *own, km_list members, const double *mean, const double *axis,
                         double unit) {
    const km_rows *rows = own->reader.rows;
    int d = (int)rows->d;
    double norm = km_simd->metric->weighted_sum(mean, mean, d),
           offset = axis ? km_simd->metric->weighted_sum(mean, axis, d) : 0;
    double cost = 0, total = 0, total_along = 0;
    for (int64_t i = 0; i < members.count; i++) {
        if (i + ROWS_AHEAD < members.count)
            km_prefetch_sparse_row(rows, members.rows[i + ROWS_AHEAD]);
        km_sparse_row row = km_fetch_sparse(&own->reader, members.rows[i]);
        double weight = km_weight(rows, members.rows[i]), squared = norm, along = -offset;
        for (int64_t e = 0; e < row.count; e++) {
            squared += row.value[e] * (row.value[e] - 2 * mean[row.column[e]]);
            if (axis) along += row.value[e] * axis[row.column[e]];
        }
        along = along * unit * unit * weight;
        for (int64_t e = 0; e < row.count; e++) {
            own->shift[row.column[e]] += weight * row.value[e];
            if (axis) own->turn[row.column[e]] += along * row.value[e];
        }
        cost += weight * fmax(squared, 0), total += weight, total_along += along;
    }
    km_simd->metric->add_scaled(mean, d, -total, own->shift);
    if (axis) km_simd->metric->add_scaled(mean, d, -total_along, own->turn);
    return cost;
}

static void blend_cluster(job *self, worker *own, int64_t j) {
    km_averages *averages = self->averages;
    km_list members = km_members_in(self->members, j);
    int64_t d = self->rows->d;
    double *mean = own->mean, *axis = averages->axes ? own->axis : NULL;
    double weight = 0, unit = self->unit, length;
    for (int64_t i = 0; i < members.count; i++) weight += km_weight(self->rows, members.rows[i]);
    averages->masses[j] = self->keep * averages->masses[j] + weight, averages->costs[j] = 0;
    if (axis) averages->spreads[j] *= self->keep;
    if (weight == 0) return;

    memcpy(mean, averages->means + j * d, d * sizeof *mean);
    if (axis) memcpy(axis, averages->axes + j * d, d * sizeof *axis);
    if (axis && averages->spreads[j] == 0)
        guess_axis(own, members.rows[members.count / 2], mean, unit, axis);
    if (axis)
        km_simd->scale_run(axis, d, averages->spreads[j] * unit * unit, true, false, own->turn);
    memset(own->shift, 0, d * sizeof *own->shift);
    averages->costs[j] =
        km_is_sparse(self->rows)
            ? sum_sparse(own, members, mean, axis, unit)
            : sum_dense(own, members, self->members.rows + self->rows->n, mean, axis, unit);
    km_simd->metric->add_scaled(own->shift, d, 1 / averages->masses[j], averages->means + j * d);
    if (axis)
        averages->spreads[j] =
            point_along(averages->axes + j * d, own->turn, d, &length) ? length / unit / unit : 0;
}

static void blend_clusters(void *context, int64_t task, int thread) {
    job *self = context;
    km_span clusters = km_block(task, CLUSTERS_PER_TASK, self->averages->k);
    for (int j = 0; j < clusters.count; j++)
        blend_cluster(self, &self->workers[thread], clusters.first + j);
}

km_status km_minibatch_update(km_team *team, const km_rows *rows, const int32_t *labels,
                              double keep, double unit, km_averages *averages) {
    km_pool pool = {0};
    job self = {rows, km_members_of(&pool, labels, rows->n, averages->k), averages, keep, unit};
    KM_ALLOC(&pool, self.workers, team->threads);
    for (int t = 0; !pool.failed && t < team->threads; t++) {
        self.workers[t].reader = km_reader_for(rows, &pool);
        KM_ALLOC(&pool, self.workers[t].mean, rows->d);
        KM_ALLOC(&pool, self.workers[t].axis, rows->d);
        KM_ALLOC_ZEROS(&pool, self.workers[t].shift, rows->d);
        KM_ALLOC_ZEROS(&pool, self.workers[t].turn, rows->d);
    }
    km_status status = km_pool_status(&pool);
    if (status == KM_OK)
        status = km_for(team, km_ceil_div(averages->k, CLUSTERS_PER_TASK),
                        rows->n * (40 + km_row_length(rows)) + (double)averages->k * rows->d,
                        blend_clusters, &self);
    km_pool_free(&pool);
    return status;
}
