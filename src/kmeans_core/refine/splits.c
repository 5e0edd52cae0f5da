#include "refine/splits.h"

#include "exact/distance.h"
#include "simd/sums.h"

enum { N_BINS = 32 };

/* One thread's buffers for the cluster that it is splitting. */
struct km_splitter {
    _Alignas(64) km_reader reader;
    const km_coreset_row *sample;
    int count;
    const double *center;
    double *values;        /* [count][d], the sample less the centre; NULL if sparse or wide */
    double *gram;          /* [count][count], products of those offsets, for wide rows; else NULL */
    double *wide_row;      /* [d], for wide rows */
    km_centers axis_point; /* a point on the axis */
    double *halves;        /* [2][d], as offsets from the centre */
    double projections[KM_MAX_CORESET_ROWS], factors[KM_MAX_CORESET_ROWS];
};

static void group_by_cluster(km_splits *self, const km_coresets *drawn) {
    for (int64_t i = 0; i < drawn->count; i++) {
        int64_t j = drawn->clusters[i];
        if (self->n_sampled[j] == self->capacity) continue;
        self->samples[j * self->capacity + self->n_sampled[j]++] = (km_coreset_row){
            .row = drawn->rows[i], .weight = drawn->weights[i], .squared = drawn->squared[i]};
    }
}

/* Sets `out`, [d], to the sum of factors[i] * (row i - centre). */
static void sum_offsets(km_splitter *local, double *restrict out) {
    int64_t d = local->reader.rows->d;
    double total = 0;
    memset(out, 0, d * sizeof *out);
    for (int i = 0; i < local->count; i++) {
        double factor = local->factors[i];
        if (factor == 0) continue;
        if (local->values) {
            const double *restrict x = local->values + i * d;
            for (int64_t j = 0; j < d; j++) out[j] += factor * x[j];
        } else if (local->gram) {
            double *restrict x = local->wide_row;
            km_copy_row(&local->reader, local->sample[i].row, x);
            for (int64_t j = 0; j < d; j++) out[j] += factor * (x[j] - local->center[j]);
        } else {
            km_sparse_row x = km_fetch_sparse(&local->reader, local->sample[i].row);
            for (int64_t e = 0; e < x.count; e++) out[x.column[e]] += factor * x.value[e];
            total += factor;
        }
    }
    for (int64_t j = 0; total != 0 && j < d; j++) out[j] -= total * local->center[j];
}

/* Projects the rows onto `axis`, in units of `radius`, by the law of cosines from their distances
   to the centre and to a point on the axis. Returns false if the axis is zero. */
static bool project(km_splitter *local, double *axis, double radius) {
    int64_t d = local->reader.rows->d;
    double norm[2];
    km_simd->sums->extended_norm(axis, d, false, norm);
    double length = sqrt(norm[0]);
    if (!(length > 0)) return false;
    for (int64_t j = 0; j < d; j++)
        axis[j] = axis[j] * (radius / length) + (local->values ? 0 : local->center[j]);
    if (local->values) {
        km_rows sample = km_dense_rows(local->values, KM_FLOAT64, local->count, d, 8 * d, 8);
        sample.in_place_end = sample.n;
        static const int32_t ZERO_LABELS[KM_MAX_CORESET_ROWS];
        km_distances(&(km_reader){.rows = &sample}, &(km_centers){.k = 1, .d = d, .values = axis},
                     0, NULL, ZERO_LABELS, local->count, local->projections);
    } else {
        km_move_center(&local->axis_point, 0, axis);
        for (int i = 0; i < local->count; i++) {
            km_sparse_row x = km_fetch_sparse(&local->reader, local->sample[i].row);
            local->projections[i] = km_sparse_distance(x, &local->axis_point, 0);
        }
    }
    for (int i = 0; i < local->count; i++)
        local->projections[i] =
            0.5 * ((local->sample[i].squared - local->projections[i]) / (radius * radius) + 1);
    return true;
}

/* Fills `gram`, in units of `inertia`, by the law of cosines. Wide rows are then read once, where
   the search for an axis would read them at every step. */
static void measure_gram(km_splitter *local, double inertia) {
    const km_coreset_row *sample = local->sample;
    km_centers other = {.k = 1, .d = local->reader.rows->d, .values = local->wide_row};
    for (int i = 0, count = local->count; i < count && !km_task_is_cancelled(); i++) {
        if (i > 0) km_copy_row(&local->reader, sample[i].row, other.values);
        for (int j = 0; j <= i; j++) {
            double squared = 0;
            if (j < i)
                km_distances(&local->reader, &other, sample[j].row, NULL, &(int32_t){0}, 1,
                             &squared);
            local->gram[i * count + j] = local->gram[j * count + i] =
                0.5 * (sample[i].squared + sample[j].squared - squared) / inertia;
        }
    }
}

/* Does what `sum_offsets` and `project` do, from `gram`. Returns the axis's squared length. */
static double project_by_gram(km_splitter *local, double *projections) {
    double squared = 0;
    for (int i = 0; i < local->count; i++) {
        projections[i] = 0;
        for (int j = 0; j < local->count; j++)
            projections[i] += local->gram[i * local->count + j] * local->factors[j];
        squared += local->factors[i] * projections[i];
    }
    for (int i = 0; squared > 0 && i < local->count; i++) projections[i] /= sqrt(squared);
    return squared;
}

static bool find_axis(km_splitter *local, double radius) {
    int farthest = 0;
    for (int i = 0; i < local->count; i++)
        farthest = local->sample[i].squared > local->sample[farthest].squared ? i : farthest;
    for (int i = 0; i < local->count; i++) local->factors[i] = i == farthest;
    /* In more dimensions, the first guess has a smaller component along the principal axis. */
    for (int steps = 2 + km_exponent((double)local->reader.rows->d); steps > 0; steps--) {
        if (local->gram) {
            if (!(project_by_gram(local, local->projections) > 0)) return false;
        } else {
            sum_offsets(local, local->halves);
            if (!project(local, local->halves, radius)) return false;
        }
        for (int i = 0; i < local->count; i++)
            local->factors[i] = local->sample[i].weight * local->projections[i];
    }
    return true;
}

/* Finds the best threshold on a histogram of the projections, and replaces each projection by its
   side: 1 for the half that gets the new centre. Returns false if no threshold helps. */
static bool choose_sides(km_splitter *local, bool is_fixed) {
    double weights[N_BINS] = {0}, sums[N_BINS] = {0};
    double low = INFINITY, high = -INFINITY, weight = 0, sum = 0;
    for (int i = 0; i < local->count; i++) {
        low = local->projections[i] < low ? local->projections[i] : low;
        high = local->projections[i] > high ? local->projections[i] : high;
    }
    if (!(high - low > 0x1p-40 && high - low < 0x1p500)) return false;
    for (int i = 0; i < local->count; i++) {
        int bin = (int)((local->projections[i] - low) * ((N_BINS - 0.5) / (high - low)));
        double row_weight = local->sample[i].weight;
        weights[bin] += row_weight;
        sums[bin] += row_weight * local->projections[i];
        weight += row_weight;
        sum += row_weight * local->projections[i];
        local->projections[i] = bin;
    }
    double best = 0, weight_below = 0, sum_below = 0;
    int cut = 0;
    bool new_center_above = true;
    for (int bin = 1; bin < N_BINS; bin++) {
        weight_below += weights[bin - 1];
        sum_below += sums[bin - 1];
        if (!(weight_below > 0 && weight > weight_below)) continue;
        double below = sum_below * sum_below / weight_below;
        double above = (sum - sum_below) * (sum - sum_below) / (weight - weight_below);
        double gain = is_fixed ? fmax(below, above) : below + above;
        if (!(gain > best)) continue;
        best = gain;
        cut = bin;
        new_center_above = !is_fixed || above >= below;
    }
    for (int i = 0; i < local->count; i++)
        local->projections[i] = (local->projections[i] >= cut) == new_center_above;
    return cut > 0;
}

/* Sets `halves`, [2][d], and returns the fraction of the cluster's inertia that the split would
 * remove. For wide rows `halves` may be NULL. */
static double split(const km_splits *self, km_splitter *local, int cluster, double *halves) {
    int64_t d = self->centers.d;
    bool is_fixed = cluster < self->n_fixed;
    local->sample = self->samples + (int64_t)cluster * self->capacity;
    local->count = self->n_sampled[cluster];
    local->center = km_center(&self->centers, cluster);
    double inertia = 0, weights[2] = {0, 0};
    for (int i = 0; i < local->count; i++) {
        inertia += local->sample[i].weight * local->sample[i].squared;
        if (!local->values) continue;
        double *x = local->values + i * d;
        km_copy_row(&local->reader, local->sample[i].row, x);
        for (int64_t j = 0; j < d; j++) x[j] -= local->center[j];
    }
    if (local->gram && inertia > 0) measure_gram(local, inertia);
    bool is_splittable =
        inertia > 0 && find_axis(local, sqrt(inertia)) && choose_sides(local, is_fixed);
    /* If the rows coincide, they can still leave a fixed centre together. */
    for (int i = 0; !is_splittable && i < local->count; i++) local->projections[i] = is_fixed;
    for (int i = 0; i < local->count; i++)
        weights[(int)local->projections[i]] += local->sample[i].weight;
    double difference[KM_MAX_CORESET_ROWS] = {0}; /* the factors of one half less the other */
    for (int side = 0; side < 2; side++) {
        bool moves = weights[side] > 0 && (side || !is_fixed);
        for (int i = 0; i < local->count; i++) {
            bool is_on_side = local->projections[i] == side;
            local->factors[i] = moves && is_on_side ? local->sample[i].weight / weights[side] : 0;
            difference[i] += side ? local->factors[i] : -local->factors[i];
        }
        if (halves) sum_offsets(local, halves + side * d);
    }
    double weight = is_fixed ? weights[1] : weights[0] * weights[1] / (weights[0] + weights[1]);
    if (!(weight > 0 && inertia > 0)) return 0;
    if (!local->gram) return weight * km_squared_distance(halves, halves + d, d) / inertia;
    memcpy(local->factors, difference, sizeof difference);
    return weight * fmax(0, project_by_gram(local, difference));
}

static void estimate_gain(void *context, int64_t cluster, int thread) {
    km_splits *self = context;
    km_splitter *local = &self->splitters[thread];
    self->gains[cluster] = self->inertia[cluster] * split(self, local, (int)cluster, local->halves);
}

km_status km_find_splits(km_splits *self, km_team *team, const km_rows *rows, const km_rows *points,
                         int n_fixed, const km_coresets *coresets, const double *inertia) {
    km_pool *pool = &self->pool;
    int64_t k = points->n, d = rows->d;
    self->n_fixed = n_fixed;
    self->inertia = inertia;
    self->capacity = km_max_coreset_size(rows);
    KM_TRY(km_centers_from_rows(&self->centers, pool, team, points, points));
    KM_ALLOC(pool, self->samples, k * self->capacity);
    KM_ALLOC_ZEROS(pool, self->n_sampled, k);
    KM_ALLOC(pool, self->gains, k);
    KM_ALLOC_ZEROS(pool, self->splitters, team->threads);
    for (int t = 0; !pool->failed && t < team->threads; t++) {
        km_splitter *local = &self->splitters[t];
        local->reader = km_reader_for(rows, pool);
        if (!km_is_sparse(rows) && d >= KM_WIDE_FEATURES) {
            KM_ALLOC_ZEROS(pool, local->gram, self->capacity * self->capacity);
            KM_ALLOC(pool, local->wide_row, d);
            continue;
        }
        if (!km_is_sparse(rows)) KM_ALLOC(pool, local->values, self->capacity * d);
        km_centers_init(&local->axis_point, pool, 1, rows);
        KM_ALLOC(pool, local->halves, 2 * d);
    }
    KM_TRY(km_pool_status(pool));
    group_by_cluster(self, coresets);
    double cycles = coresets->count * 12 * km_distance_cycles(rows) + 10.0 * k * d;
    return km_parallel_for(team, k, cycles, estimate_gain, self);
}

void km_split_centers(km_splits *self, int cluster, double *halves) {
    int64_t d = self->centers.d;
    km_splitter *local = self->splitters;
    double *offsets = local->gram ? halves : local->halves; /* only the second allows overreads */
    split(self, local, cluster, offsets);
    for (int64_t j = 0; j < d; j++) {
        halves[j] = offsets[j] + local->center[j];
        halves[d + j] = offsets[d + j] + local->center[j];
    }
}
