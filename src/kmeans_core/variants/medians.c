#include "variants/medians.h"

#include "variants/members.h"

/* Columns are gathered a few at a time, since they share cache lines. */
enum { MAX_COLUMNS = 16, VALUES_PER_THREAD = 1 << 22 };

typedef struct {
    double *values, *weights; /* without weights, each is 1 */
    int64_t count;
} sample;

typedef struct {
    _Alignas(64) km_reader reader;
    double *values, *weights;
    sample spare[2];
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

static inline double middle_of(double a, double b, double c) {
    double low = a < b ? a : b, high = a < b ? b : a, capped = c < high ? c : high;
    return capped > low ? capped : low;
}

/* The middle of three values at pseudo-random places, which no order of the rows can foil. */
static double pivot_of(sample from, uint64_t *state) {
    double drawn[3];
    for (int i = 0; i < 3; i++) {
        *state = *state * 6364136223846793005u + 1442695040888963407u;
        drawn[i] = from.values[(int64_t)((double)(*state >> 11) * 0x1p-53 * from.count)];
    }
    return middle_of(drawn[0], drawn[1], drawn[2]);
}

/* Deals the values below and above the pivot to `sides`, of which one may be `from` itself, and
   weighs them, and those equal to it. Nothing branches on a value. */
KM_INLINE void deal(sample from, double pivot, sample sides[2], double weights[3], bool weighted) {
    int64_t n_below = 0, n_above = 0;
    double below = 0, equal = 0, above = 0;
    for (int64_t i = 0; i < from.count; i++) {
        double value = from.values[i];
        sides[0].values[n_below] = sides[1].values[n_above] = value;
        if (weighted) {
            double weight = from.weights[i];
            sides[0].weights[n_below] = sides[1].weights[n_above] = weight;
            below += weight * (value < pivot), above += weight * (value > pivot);
            equal += weight * (value == pivot);
        }
        n_below += value<pivot, n_above += value> pivot;
    }
    sides[0].count = n_below, sides[1].count = n_above;
    weights[0] = weighted ? below : n_below, weights[1] = weighted ? above : n_above;
    weights[2] = weighted ? equal : from.count - n_below - n_above;
}

static double extreme_of(sample from, double sign, double start) {
    double greatest = sign * start;
    for (int64_t i = 0; i < from.count; i++)
        greatest = sign * from.values[i] > greatest ? sign * from.values[i] : greatest;
    return sign * greatest;
}

/* `error_model` is the weight by which rounding may have upset an even balance. */
static double median_of(worker *own, sample from, double error_model) {
    double outside[2] = {0, 0}, fence[2] = {-INFINITY, INFINITY}; /* below and above what is left */
    uint64_t state = 0;
    for (bool weighted = from.weights;;) {
        double pivot = pivot_of(from, &state), weights[3];
        sample sides[2] = {own->spare[0], own->spare[1]};
        if (weighted) {
            deal(from, pivot, sides, weights, true);
        } else {
            deal(from, pivot, sides, weights, false);
        }
        double below = outside[0] + weights[0], above = outside[1] + weights[1];
        int side = above > below;
        double excess = fabs(above - below) - weights[2];
        if (excess < -error_model || (excess > error_model && !sides[side].count)) return pivot + 0;
        if (excess <= error_model) {
            double neighbor = extreme_of(sides[side], side ? -1 : 1, fence[side]);
            return isinf(neighbor) ? pivot + 0 : (pivot + neighbor) / 2 + 0;
        }
        outside[!side] += weights[!side] + weights[2], fence[!side] = pivot;
        from = sides[side];
    }
}

/* Weights of 1 sum exactly. */
static double slack_for(const km_rows *rows, double weight, int64_t count) {
    return rows->weights ? weight * 0x1p-52 * count : 0;
}

static void dense_medians(job *self, worker *own, km_list members, km_span columns,
                          double *medians) {
    int32_t listed[MAX_COLUMNS];
    for (int c = 0; c < columns.count; c++) listed[c] = (int32_t)columns.first + c;
    int64_t count = 0,
            stride = members.count | 8; /* no power of two, which would crowd the cache */
    double total = 0, values[MAX_COLUMNS];
    for (const int64_t *row = members.rows; row < members.rows + members.count; row++) {
        double weight = km_weight(self->rows, *row);
        if (weight == 0) continue;
        if (row + 8 < members.rows + members.count) {
            km_prefetch_l1(km_address_of(self->rows, row[8], listed[0]));
            km_prefetch_l1(km_address_of(self->rows, row[8], listed[columns.count - 1]));
        }
        km_copy_entries(self->rows, *row, listed, columns.count, values);
        for (int c = 0; c < columns.count; c++) own->values[c * stride + count] = values[c];
        if (own->weights) own->weights[count] = weight;
        total += weight, count++;
    }
    for (int c = 0; count && c < columns.count; c++)
        medians[listed[c]] = median_of(own, (sample){own->values + c * stride, own->weights, count},
                                       slack_for(self->rows, total, count));
}

/* Sorts the entries by column. Each column's zeros are one more value, with their joint weight. */
static void sparse_medians(job *self, worker *own, km_list members, double *medians) {
    int64_t d = self->rows->d, *ends = own->column_ends, count = 0;
    double total = 0;
    memset(ends, 0, (d + 1) * sizeof *ends);
    for (int filling = 0; filling < 2; filling++) {
        for (const int64_t *row = members.rows; row < members.rows + members.count; row++) {
            double weight = km_weight(self->rows, *row);
            if (weight == 0) continue;
            km_sparse_row entries = km_fetch_sparse(&own->reader, *row);
            for (int64_t e = 0; e < entries.count; e++) {
                int64_t at = ends[entries.column[e] + !filling]++;
                if (filling) own->values[at] = entries.value[e], own->weights[at] = weight;
            }
            if (filling) total += weight, count++;
        }
        for (int64_t j = 0; !filling && j < d; j++) ends[j + 1] += ends[j] + 1;
    }
    for (int64_t j = 0, begin = 0; count && j < d; begin = ends[j++] + 1) {
        sample column = {own->values + begin, own->weights + begin, ends[j] - begin};
        double stored = 0;
        for (int64_t i = 0; i < column.count; i++) stored += column.weights[i];
        if (column.count < count)
            column.values[column.count] = 0, column.weights[column.count++] = total - stored;
        medians[j] =
            stored < 0.49 * total ? 0 : median_of(own, column, slack_for(self->rows, total, count));
    }
}

static void take_medians(void *context, int64_t task, int thread) {
    job *self = context;
    int64_t cluster = task / self->n_groups, d = self->rows->d;
    km_list members = km_members_in(self->members, cluster);
    if (members.count == 0) return;
    if (km_is_sparse(self->rows)) {
        sparse_medians(self, &self->workers[thread], members, self->medians + cluster * d);
    } else {
        dense_medians(self, &self->workers[thread], members,
                      km_block(task % self->n_groups, self->width, d), self->medians + cluster * d);
    }
}

static km_status medians_by_cluster(job *self, km_pool *pool, km_team *team, int k) {
    const km_rows *rows = self->rows;
    KM_TRY(km_pool_status(pool));
    int64_t max_rows = 1;
    for (int j = 0; j < k; j++) max_rows = km_max(max_rows, km_members_in(self->members, j).count);
    bool is_sparse = km_is_sparse(rows);
    self->width =
        (int)km_max(1, km_min(km_min(MAX_COLUMNS, rows->d), VALUES_PER_THREAD / max_rows));
    self->n_groups = is_sparse ? 1 : km_ceil_div(rows->d, self->width);
    int64_t room = is_sparse ? km_min(max_rows * rows->longest, km_stored_values(rows)) + rows->d
                             : (max_rows + 8) * self->width;
    KM_ALLOC_ZEROS(pool, self->workers, team->threads);
    for (int t = 0; !pool->failed && t < team->threads; t++) {
        worker *own = &self->workers[t];
        bool weighted = is_sparse || rows->weights;
        own->reader = km_reader_for(rows, pool);
        KM_ALLOC(pool, own->values, room);
        if (weighted) KM_ALLOC(pool, own->weights, is_sparse ? room : max_rows);
        if (is_sparse) KM_ALLOC(pool, own->column_ends, rows->d + 1);
        for (int side = 0; side < 2; side++) {
            KM_ALLOC(pool, own->spare[side].values, max_rows + 1);
            if (weighted) KM_ALLOC(pool, own->spare[side].weights, max_rows + 1);
        }
    }
    KM_TRY(km_pool_status(pool));
    return km_for(team, k * self->n_groups, 10.0 * km_stored_values(rows), take_medians, self);
}

km_status km_medians(km_team *team, const km_rows *rows, const int32_t *labels, int k,
                     double *medians) {
    km_pool pool = {0};
    job self = {rows, km_members_of(&pool, labels, rows->n, k), medians};
    km_status status = medians_by_cluster(&self, &pool, team, k);
    km_pool_free(&pool);
    return status;
}
