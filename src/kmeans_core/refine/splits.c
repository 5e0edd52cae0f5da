#include "refine/splits.h"

#include "exact/distance.h"
#include "simd/sums.h"

enum { CUTS = 32 };

/* One thread's work on one cluster. */
struct km_splitter {
    _Alignas(64) km_reader reader;
    const km_sampled *sample;
    int count;
    const double *center;
    double *values;   /* the sample, if it is dense */
    km_centers probe; /* a point on the axis */
    double *halves;   /* [2][d], from the centre */
    double along[KM_MAX_CORESET_ROWS], factors[KM_MAX_CORESET_ROWS];
};

static void sort_by_cluster(km_splits *self, const km_coresets *coresets) {
    for (int64_t i = 0; i < coresets->count; i++) {
        int64_t j = coresets->clusters[i];
        if (self->n_sampled[j] == self->room) continue;
        self->samples[j * self->room + self->n_sampled[j]++] =
            (km_sampled){coresets->rows[i], coresets->shares[i], coresets->squared[i]};
    }
}

/* out = the sum of factors[i] * (row i - centre) */
static void combine(km_splitter *own, double *restrict out) {
    int64_t d = own->probe.d;
    double total = 0;
    memset(out, 0, d * sizeof *out);
    for (int i = 0; i < own->count; i++) {
        double factor = own->factors[i];
        if (factor == 0) continue;
        if (own->values) {
            const double *restrict x = own->values + i * d;
            for (int64_t j = 0; j < d; j++) out[j] += factor * x[j];
        } else {
            km_sparse_row x = km_fetch_sparse(&own->reader, own->sample[i].row);
            for (int64_t e = 0; e < x.count; e++) out[x.column[e]] += factor * x.value[e];
            total += factor;
        }
    }
    for (int64_t j = 0; total != 0 && j < d; j++) out[j] -= total * own->center[j];
}

static double squared_length(const double *vector, int64_t d) {
    double norm[2];
    km_simd->sums->extended_norm(vector, d, false, norm);
    return norm[0];
}

/* Each row's position along `axis`, in units of `radius`. False if there is no axis. */
static bool project(km_splitter *own, double *axis, double radius) {
    int64_t d = own->probe.d;
    double length = sqrt(squared_length(axis, d));
    if (!(length > 0)) return false;
    for (int64_t j = 0; j < d; j++)
        axis[j] = axis[j] * (radius / length) + (own->values ? 0 : own->center[j]);
    if (own->values) {
        km_rows sample = km_dense_rows(own->values, KM_FLOAT64, own->count, d, 8 * d, 8);
        sample.direct_end = sample.n;
        static const int32_t FIRST[KM_MAX_CORESET_ROWS];
        km_distances(&(km_reader){.rows = &sample}, &(km_centers){1, d, axis}, 0, NULL, FIRST,
                     own->count, own->along);
    } else {
        km_move_center(&own->probe, 0, axis);
        for (int i = 0; i < own->count; i++) {
            own->along[i] = km_sparse_distance(km_fetch_sparse(&own->reader, own->sample[i].row),
                                               &own->probe, 0);
        }
    }
    for (int i = 0; i < own->count; i++)
        own->along[i] = 0.5 * ((own->sample[i].squared - own->along[i]) / (radius * radius) + 1);
    return true;
}

static bool find_axis(km_splitter *own, double radius) {
    int farthest = 0;
    for (int i = 0; i < own->count; i++)
        farthest = own->sample[i].squared > own->sample[farthest].squared ? i : farthest;
    for (int i = 0; i < own->count; i++) own->factors[i] = i == farthest;
    /* In more dimensions, the first guess has less of the main axis in it. */
    for (int steps = 2 + km_exponent((double)own->probe.d); steps > 0; steps--) {
        combine(own, own->halves);
        if (!project(own, own->halves, radius)) return false;
        for (int i = 0; i < own->count; i++)
            own->factors[i] = own->sample[i].weight * own->along[i];
    }
    return true;
}

/* Turns `along` into the side of the best cut: 1 for the half that is to get the new centre. */
static bool choose_sides(km_splitter *own, bool is_fixed) {
    double low = INFINITY, high = -INFINITY, weights[CUTS] = {0}, sums[CUTS] = {0}, weight = 0,
           sum = 0;
    for (int i = 0; i < own->count; i++) {
        low = own->along[i] < low ? own->along[i] : low;
        high = own->along[i] > high ? own->along[i] : high;
    }
    if (!(high - low > 0x1p-40 && high - low < 0x1p500)) return false;
    for (int i = 0; i < own->count; i++) {
        int slice = (int)((own->along[i] - low) * ((CUTS - 0.5) / (high - low)));
        double share = own->sample[i].weight;
        weights[slice] += share, sums[slice] += share * own->along[i];
        weight += share, sum += share * own->along[i];
        own->along[i] = slice;
    }
    double best = 0, weight_below = 0, sum_below = 0;
    int cut = 0;
    bool leaves_above = true;
    for (int slice = 1; slice < CUTS; slice++) {
        weight_below += weights[slice - 1], sum_below += sums[slice - 1];
        if (!(weight_below > 0 && weight > weight_below)) continue;
        double below = sum_below * sum_below / weight_below;
        double above = (sum - sum_below) * (sum - sum_below) / (weight - weight_below);
        double gain = is_fixed ? fmax(below, above) : below + above;
        if (gain > best) best = gain, cut = slice, leaves_above = !is_fixed || above >= below;
    }
    for (int i = 0; i < own->count; i++) own->along[i] = (own->along[i] >= cut) == leaves_above;
    return cut > 0;
}

/* Sets `halves`, and returns the share of the cluster's inertia that they would save. */
static double split(const km_splits *self, km_splitter *own, int cluster) {
    int64_t d = self->centers.d;
    bool is_fixed = cluster < self->n_fixed;
    own->sample = self->samples + (int64_t)cluster * self->room,
    own->count = self->n_sampled[cluster];
    own->center = km_center(&self->centers, cluster);
    double inertia = 0, weights[2] = {0, 0};
    for (int i = 0; i < own->count; i++) {
        inertia += own->sample[i].weight * own->sample[i].squared;
        if (!own->values) continue;
        double *x = own->values + i * d;
        km_copy_row(&own->reader, own->sample[i].row, x);
        for (int64_t j = 0; j < d; j++) x[j] -= own->center[j];
    }
    bool has_sides = inertia > 0 && find_axis(own, sqrt(inertia)) && choose_sides(own, is_fixed);
    if (!has_sides) { /* the rows coincide, perhaps away from a fixed centre */
        for (int i = 0; i < own->count; i++) own->along[i] = is_fixed;
    }
    for (int i = 0; i < own->count; i++) weights[(int)own->along[i]] += own->sample[i].weight;
    for (int side = 0; side < 2; side++) {
        for (int i = 0; i < own->count; i++) {
            bool counts = own->along[i] == side && weights[side] > 0 && (side || !is_fixed);
            own->factors[i] = counts ? own->sample[i].weight / weights[side] : 0;
        }
        combine(own, own->halves + side * d);
    }
    double weight = is_fixed ? weights[1] : weights[0] * weights[1] / (weights[0] + weights[1]);
    return weight > 0 && inertia > 0
               ? weight * km_squared_distance(own->halves, own->halves + d, d) / inertia
               : 0;
}

static void estimate_gain(void *context, int64_t cluster, int thread) {
    km_splits *self = context;
    self->gains[cluster] =
        self->inertia[cluster] * split(self, &self->splitters[thread], (int)cluster);
}

km_status km_find_splits(km_splits *self, km_team *team, const km_rows *rows, const km_rows *points,
                         int n_fixed, const km_coresets *coresets, const double *inertia) {
    km_pool *pool = &self->pool;
    int64_t k = points->n, d = rows->d;
    bool is_sparse = km_is_sparse(rows);
    self->rows = rows, self->n_fixed = n_fixed, self->inertia = inertia;
    self->room = km_max_coreset_size(rows);
    KM_TRY(km_centers_at(&self->centers, pool, team, points, points));
    KM_ALLOC(pool, self->samples, k * self->room);
    KM_ALLOC_ZEROS(pool, self->n_sampled, k);
    KM_ALLOC(pool, self->gains, k);
    KM_ALLOC(pool, self->splitters, team->threads);
    for (int t = 0; !pool->failed && t < team->threads; t++) {
        km_splitter *own = &self->splitters[t];
        own->reader = km_reader_for(rows, pool);
        own->values = is_sparse ? NULL : km_pool_alloc(pool, self->room * d, sizeof(double));
        km_centers_init(&own->probe, pool, 1, rows);
        KM_ALLOC(pool, own->halves, 2 * d);
    }
    KM_TRY(km_pool_status(pool));
    sort_by_cluster(self, coresets);
    double cycles = coresets->count * 12 * km_distance_cycles(rows) + 10.0 * k * d;
    return km_for(team, k, cycles, estimate_gain, self);
}

void km_split_centers(km_splits *self, int cluster, double *halves) {
    int64_t d = self->centers.d;
    split(self, self->splitters, cluster);
    for (int64_t j = 0; j < 2 * d; j++)
        halves[j] = self->splitters->halves[j] + self->splitters->center[j % d];
}
