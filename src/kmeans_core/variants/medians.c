#include "variants/medians.h"

#include "variants/members.h"

/* Columns are gathered a few at a time, since they share cache lines, in at most 32 MB a thread. */
enum { MAX_COLUMNS = 16, VALUES_PER_THREAD = 1 << 22 };

typedef struct {
    double *values, *weights; /* NULL weights are all 1 */
    int64_t count;
} weighted_values;

typedef struct {
    _Alignas(64) km_reader reader;
    double *values, *weights;
    weighted_values buffers[2];
    int64_t *column_ends;
} worker;

typedef struct {
    const km_rows *rows;
    km_members members;
    double *medians;
    int width; /* columns to a task */
    int64_t n_groups;
    worker *workers;
} job;

static inline double median_of_three(double a, double b, double c) {
    double low = a < b ? a : b, high = a < b ? b : a, capped = c < high ? c : high;
    return capped > low ? capped : low;
}

/* Takes the median of three pseudo-random elements, so that sorted rows are not a worst case. */
static double choose_pivot(weighted_values from, uint64_t *state) {
    double drawn[3];
    for (int i = 0; i < 3; i++) {
        *state = *state * 6364136223846793005u + 1442695040888963407u;
        drawn[i] = from.values[(int64_t)((double)(*state >> 11) * 0x1p-53 * from.count)];
    }
    return median_of_three(drawn[0], drawn[1], drawn[2]);
}

/* Copies the values below and above the pivot to `sides`, one of which may be `from` itself.
   `weights` receives the total weight below, above and at the pivot. The loop is branchless. */
KM_INLINE void partition(weighted_values from, double pivot, weighted_values sides[2],
                         double weights[3], bool weighted) {
    int64_t n_below = 0, n_above = 0;
    double below = 0, equal = 0, above = 0;
    for (int64_t i = 0; i < from.count; i++) {
        double value = from.values[i];
        sides[0].values[n_below] = sides[1].values[n_above] = value;
        if (weighted) {
            double weight = from.weights[i];
            sides[0].weights[n_below] = sides[1].weights[n_above] = weight;
            below += weight * (value < pivot);
            above += weight * (value > pivot);
            equal += weight * (value == pivot);
        }
        n_below += value < pivot;
        n_above += value > pivot;
    }
    sides[0].count = n_below;
    sides[1].count = n_above;
    weights[0] = weighted ? below : n_below;
    weights[1] = weighted ? above : n_above;
    weights[2] = weighted ? equal : from.count - n_below - n_above;
}

static double extreme_of(weighted_values from, double sign, double start) {
    double maximum = sign * start;
    for (int64_t i = 0; i < from.count; i++)
        maximum = sign * from.values[i] > maximum ? sign * from.values[i] : maximum;
    return sign * maximum;
}

/* Weights within `tolerance` of each other count as equal. Adding 0 turns -0 into 0. */
static double median_of(worker *local, weighted_values from, double tolerance) {
    /* These hold the weight discarded on each side of `from`, and the pivot that discarded it. */
    double outside[2] = {0, 0}, bounds[2] = {-INFINITY, INFINITY};
    uint64_t state = 0;
    for (bool weighted = from.weights;;) {
        double pivot = choose_pivot(from, &state), weights[3];
        weighted_values sides[2] = {local->buffers[0], local->buffers[1]};
        if (weighted) {
            partition(from, pivot, sides, weights, true);
        } else {
            partition(from, pivot, sides, weights, false);
        }
        double below = outside[0] + weights[0], above = outside[1] + weights[1];
        int side = above > below;
        double excess = fabs(above - below) - weights[2];
        if (excess < -tolerance || (excess > tolerance && !sides[side].count)) return pivot + 0;
        if (excess <= tolerance) {
            double neighbor = extreme_of(sides[side], side ? -1 : 1, bounds[side]);
            return isinf(neighbor) ? pivot + 0 : (pivot + neighbor) / 2 + 0;
        }
        outside[!side] += weights[!side] + weights[2];
        bounds[!side] = pivot;
        from = sides[side];
    }
}

/* Bounds the rounding error of a sum of weights. Unit weights sum exactly. */
static double rounding_tolerance(const km_rows *rows, double weight, int64_t count) {
    return rows->weights ? weight * 0x1p-52 * count : 0;
}

static void dense_medians(job *self, worker *local, km_member_span members, km_span columns,
                          double *medians) {
    int32_t column_ids[MAX_COLUMNS];
    for (int c = 0; c < columns.count; c++) column_ids[c] = (int32_t)columns.first + c;
    /* A stride that is a power of two would cause cache conflicts. */
    int64_t count = 0, stride = members.count | 8;
    double total = 0, values[MAX_COLUMNS];
    for (const int64_t *row = members.rows; row < members.rows + members.count; row++) {
        double weight = km_weight(self->rows, *row);
        if (weight == 0) continue;
        if (row + 8 < members.rows + members.count) {
            km_prefetch_l1(km_address_of(self->rows, row[8], column_ids[0]));
            km_prefetch_l1(km_address_of(self->rows, row[8], column_ids[columns.count - 1]));
        }
        km_copy_entries(self->rows, *row, column_ids, columns.count, values);
        for (int c = 0; c < columns.count; c++) local->values[c * stride + count] = values[c];
        if (local->weights) local->weights[count] = weight;
        total += weight;
        count++;
    }
    double tolerance = rounding_tolerance(self->rows, total, count);
    for (int c = 0; count && c < columns.count; c++) {
        double *gathered = local->values + c * stride;
        weighted_values column = {.values = gathered, .weights = local->weights, .count = count};
        medians[column_ids[c]] = median_of(local, column, tolerance);
    }
}

/* Groups the entries by column with a counting sort. A column's zeros become one more value, with
   their total weight. */
static void sparse_medians(job *self, worker *local, km_member_span members, double *medians) {
    int64_t d = self->rows->d, *ends = local->column_ends, count = 0;
    double total = 0;
    memset(ends, 0, (d + 1) * sizeof *ends);
    for (const int64_t *row = members.rows; row < members.rows + members.count; row++) {
        if (km_weight(self->rows, *row) == 0) continue;
        km_sparse_row entries = km_fetch_sparse(&local->reader, *row);
        for (int64_t e = 0; e < entries.count; e++) ends[entries.column[e] + 1]++;
    }
    for (int64_t j = 0; j < d; j++) ends[j + 1] += ends[j] + 1;
    for (const int64_t *row = members.rows; row < members.rows + members.count; row++) {
        double weight = km_weight(self->rows, *row);
        if (weight == 0) continue;
        km_sparse_row entries = km_fetch_sparse(&local->reader, *row);
        for (int64_t e = 0; e < entries.count; e++) {
            int64_t at = ends[entries.column[e]]++;
            local->values[at] = entries.value[e];
            local->weights[at] = weight;
        }
        total += weight;
        count++;
    }
    double tolerance = rounding_tolerance(self->rows, total, count);
    for (int64_t j = 0, begin = 0; count && j < d; begin = ends[j++] + 1) {
        weighted_values column = {.values = local->values + begin,
                                  .weights = local->weights + begin,
                                  .count = ends[j] - begin};
        double stored = 0;
        for (int64_t i = 0; i < column.count; i++) stored += column.weights[i];
        if (column.count < count) {
            column.values[column.count] = 0;
            column.weights[column.count++] = total - stored;
        }
        /* If zeros hold clearly more than half the weight, they are the median. */
        medians[j] = stored < 0.49 * total ? 0 : median_of(local, column, tolerance);
    }
}

static void compute_medians(void *context, int64_t task, int thread) {
    job *self = context;
    int64_t cluster = task / self->n_groups, d = self->rows->d;
    km_member_span members = km_members_in(self->members, cluster);
    if (members.count == 0) return;
    double *medians = self->medians + cluster * d;
    km_span columns = km_block(task % self->n_groups, self->width, d);
    if (km_is_sparse(self->rows)) {
        sparse_medians(self, &self->workers[thread], members, medians);
    } else {
        dense_medians(self, &self->workers[thread], members, columns, medians);
    }
}

km_status km_cluster_medians(km_team *team, const km_rows *rows, const int32_t *labels, int k,
                             double *medians) {
    KM_SCOPED km_pool pool = {0};
    job self = {
        .rows = rows, .members = km_members_of(&pool, labels, rows->n, k), .medians = medians};
    KM_TRY(km_pool_status(&pool));
    int64_t max_rows = 1;
    for (int j = 0; j < k; j++) max_rows = km_max(max_rows, km_members_in(self.members, j).count);
    bool is_sparse = km_is_sparse(rows);
    self.width = (int)km_max(1, km_min(km_min(MAX_COLUMNS, rows->d), VALUES_PER_THREAD / max_rows));
    self.n_groups = is_sparse ? 1 : km_ceil_div(rows->d, self.width);
    int64_t capacity =
        is_sparse ? km_min(max_rows * rows->max_row_entries, km_stored_values(rows)) + rows->d
                  : (max_rows + 8) * self.width;
    KM_ALLOC_ZEROS(&pool, self.workers, team->threads);
    for (int t = 0; !pool.failed && t < team->threads; t++) {
        worker *local = &self.workers[t];
        bool weighted = is_sparse || rows->weights;
        local->reader = km_reader_for(rows, &pool);
        KM_ALLOC(&pool, local->values, capacity);
        if (weighted) KM_ALLOC(&pool, local->weights, is_sparse ? capacity : max_rows);
        if (is_sparse) KM_ALLOC(&pool, local->column_ends, rows->d + 1);
        for (int side = 0; side < 2; side++) {
            KM_ALLOC(&pool, local->buffers[side].values, max_rows + 1);
            if (weighted) KM_ALLOC(&pool, local->buffers[side].weights, max_rows + 1);
        }
    }
    KM_TRY(km_pool_status(&pool));
    return km_parallel_for(team, k * self.n_groups, 10.0 * km_stored_values(rows), compute_medians,
                           &self);
}
