/* Adds clusters by splitting them across their principal axes (Boley, 1998), and removes them. */
#include "approximate/clustering.h"

#include "base/loops.h"
#include "variants/members.h"

/* The axis starts at the farthest row, so a small and distant group is found at once. */
enum { POWER_ITERATIONS = 2 };

/* The axis comes from a sample, unless a row costs this many times the cluster's mean. */
enum { MAX_AXIS_ROWS = 256, OUTLIER = 8 };

/* The best cut is sought among the edges of a histogram (Otsu, 1979), which needs no sort. */
enum { N_BINS = 16 };

typedef struct {
    km_approximate *self;
    const int32_t *clusters;
    km_members members;
    float *projections; /* in the order of `members` */
    float *sums;        /* a vector for each thread, as are the axes */
    km_int8_points axes;
} split_job;

static void add_row(const km_approximate *self, int64_t row, float factor, float *sum) {
    km_simd->approximate->add_point(km_int8_point(&self->rows, row), self->rows.stride,
                                    factor * self->rows.headers[row].step, sum);
}

/* Writes the rows' coordinates along the unit vector of `direction`, about their weighted mean. */
static void project(const km_approximate *self, km_member_span rows, const float *direction,
                    const km_int8_points *axis, float *projections) {
    km_simd->approximate->quantize_point(direction, 1, KM_CENTER_TILE, axis, 0);
    km_simd->approximate->project(&self->rows, rows.rows, rows.count, axis, projections);
    double total = 0, weight = 0, length = sqrt(2.0 * axis->headers->half_squared_norm);
    for (int64_t i = 0; i < rows.count; i++) {
        double row_weight = self->rows.headers[rows.rows[i]].weight;
        total += row_weight * projections[i];
        weight += row_weight;
    }
    float mean = (float)(total / weight);
    float scale = length > 0 && length < INFINITY ? (float)(axis->headers->step / length) : 0;
    for (int64_t i = 0; i < rows.count; i++) projections[i] = (projections[i] - mean) * scale;
}

/* Marks the rows beyond the best cut, and returns the inertia that the cut removes. */
static double cut(km_approximate *self, km_member_span rows, const float *projections,
                  double weight) {
    float low = 0, high = 0;
    for (int64_t i = 0; i < rows.count; i++) {
        low = projections[i] < low ? projections[i] : low;
        high = projections[i] > high ? projections[i] : high;
    }
    if (!(high - low > 0x1p-60f)) return 0;
    float bins_per_unit = (N_BINS - 0.5f) / (high - low);
    double weights[N_BINS] = {0}, moments[N_BINS] = {0};
    for (int64_t i = 0; i < rows.count; i++) {
        int bin = (int)((projections[i] - low) * bins_per_unit);
        double row_weight = self->rows.headers[rows.rows[i]].weight;
        weights[bin] += row_weight;
        moments[bin] += row_weight * projections[i];
    }
    double best_gain = 0, below = 0, moment = 0;
    int last_kept = N_BINS;
    for (int bin = 0; bin < N_BINS - 1; bin++) {
        below += weights[bin];
        moment += moments[bin];
        double gain = moment * moment * weight / (below * (weight - below));
        if (gain > best_gain && gain < INFINITY) {
            best_gain = gain;
            last_kept = bin;
        }
    }
    for (int64_t i = 0; i < rows.count; i++)
        self->is_split_off[rows.rows[i]] =
            (int)((projections[i] - low) * bins_per_unit) > last_kept;
    return best_gain;
}

static void find_split(void *context, int64_t task, int thread) {
    const split_job *job = context;
    km_approximate *self = job->self;
    int slot = job->clusters[task];
    km_approximate_cluster *cluster = &self->clusters[slot];
    km_member_span rows = km_members_in(job->members, slot);
    cluster->split_gain = 0;
    if (rows.count < 2) return;
    int64_t stride = self->rows.stride, farthest = rows.rows[0];
    float *direction = job->sums + thread * stride;
    float *projections = job->projections + (rows.rows - job->members.rows);
    km_int8_header header;
    km_int8_points axis = {
        .bytes = km_int8_point(&job->axes, thread), .headers = &header, .stride = stride};
    for (int64_t i = 0; i < rows.count; i++) {
        if (i < 32) km_prefetch_int8_point(&self->rows, rows.rows[i]);
        bool is_farther = self->costs[rows.rows[i]].squared > self->costs[farthest].squared;
        farthest = is_farther ? rows.rows[i] : farthest;
    }
    float to_mean = (float)(-1 / cluster->weight);
    for (int64_t j = 0; j < stride; j++) direction[j] = self->sums[slot * stride + j] * to_mean;
    add_row(self, farthest, 1, direction);
    /* Rows are shuffled, so the first are a sample. */
    km_member_span sample = {.rows = rows.rows, .count = km_min(rows.count, MAX_AXIS_ROWS)};
    bool has_outlier = self->costs[farthest].squared * cluster->weight > OUTLIER * cluster->inertia;
    sample = has_outlier ? rows : sample;
    for (int iteration = 0; iteration < POWER_ITERATIONS; iteration++) {
        project(self, sample, direction, &axis, projections);
        memset(direction, 0, stride * sizeof *direction);
        for (int64_t i = 0; i < sample.count; i++) {
            float weight = self->rows.headers[sample.rows[i]].weight;
            add_row(self, sample.rows[i], -to_mean * weight * projections[i], direction);
        }
    }
    project(self, rows, direction, &axis, projections);
    cluster->split_gain = cut(self, rows, projections, cluster->weight);
}

km_status km_approximate_find_splits(km_approximate *self, km_team *team, const int32_t *clusters,
                                     int count) {
    KM_SCOPED km_pool pool = {0};
    int64_t stride = self->rows.stride;
    split_job job = {.self = self, .clusters = clusters, .axes.stride = stride};
    KM_ALLOC(&pool, job.projections, self->n_active);
    KM_ALLOC(&pool, job.sums, team->threads * stride);
    KM_ALLOC(&pool, job.axes.bytes, team->threads * stride);
    job.members = km_members_of(&pool, self->labels, self->n_active, self->n_slots);
    KM_TRY(km_pool_status(&pool));
    double cycles = (50.0 + stride) * self->n_active * count / self->n_slots;
    return km_for_each(team, count, count > 1024 ? 16 : 1, cycles, find_split, &job);
}

km_status km_approximate_split(km_approximate *self, km_team *team, const int32_t *clusters,
                               int count) {
    int32_t *siblings = self->siblings;
    /* If no pass has followed the last splits, their marks would move rows back. */
    for (int slot = 0; slot < self->n_slots; slot++) siblings[slot] = -1;
    for (int i = 0, slot = 0; i < count; i++, slot++) {
        while (slot < self->capacity && self->clusters[slot].size > 0) slot++;
        if (slot == self->capacity) break;
        siblings[clusters[i]] = slot;
        siblings[slot] = clusters[i];
        memcpy(self->neighbors[slot], self->neighbors[clusters[i]], sizeof *self->neighbors);
        self->n_slots = (int)km_max(self->n_slots, slot + 1);
    }
    for (int64_t row = 0; row < self->n_active; row++) {
        int32_t label = self->labels[row], sibling = siblings[label];
        self->candidates[row][0] = sibling >= 0 && self->is_split_off[row] ? sibling : label;
    }
    return km_approximate_apply_moves(self, team, 0, self->n_active);
}

km_status km_approximate_remove(km_approximate *self, km_team *team, const int32_t *clusters,
                                int count, int max_removed) {
    enum { UNDECIDED, KEPT, REMOVED };
    KM_SCOPED km_pool pool = {0};
    uint8_t *states;
    if (!KM_ALLOC_ZEROS(&pool, states, self->capacity + 1)) return KM_NO_MEMORY;
    for (int j = 0; j <= self->capacity; j++)
        states[j] = self->clusters[j].size ? UNDECIDED : REMOVED;
    for (int i = 0; i < count && max_removed > 0; i++) {
        int slot = clusters[i], neighbor = self->clusters[slot].neighbor;
        if (states[slot] != UNDECIDED || states[neighbor] == REMOVED || neighbor == slot) continue;
        states[slot] = REMOVED;
        states[neighbor] = KEPT;
        max_removed--;
    }
    for (int64_t row = 0; row < self->n_active; row++) {
        if (states[self->labels[row]] != REMOVED) continue;
        int32_t *candidates = self->candidates[row];
        int32_t next = self->clusters[self->labels[row]].neighbor;
        for (int c = KM_CANDIDATES - 1; c > 0; c--)
            next = states[candidates[c]] == REMOVED ? next : candidates[c];
        candidates[0] = next;
    }
    return km_approximate_apply_moves(self, team, 0, self->n_active);
}
