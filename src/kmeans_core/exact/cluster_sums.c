#include "exact/cluster_sums.h"

/* Each thread has its own copy of the sums, if all copies fit in a typical last-level cache or one
   fits in the second level. Otherwise threads share copies, and lock a cluster at a time. */
static const int64_t BYTES_FOR_COPIES = 16 << 20, BYTES_FOR_ANY_COPY = 256 << 10;

/* Chooses bins for n terms, or pairs of terms, that are below 2^top and multiples of 2^bottom. */
static void choose_bins(km_bins *bins, int64_t n, int top, int bottom) {
    int width = (int)km_min(50, 52 - km_exponent((double)n));
    bins->count = (int)km_max(1, km_ceil_div(top - km_max(bottom, -1074), width));
    for (int b = 0; b + 1 < bins->count; b++)
        bins->rounder[b] = ldexp(1.5, top - (b + 1) * width + 52);
}

static int lowest_bit(const km_value_range *range) {
    return range->max_abs > 0 ? km_exponent(range->lowest_bit) - 1 : 0;
}

void km_sum_layout_init(km_sum_layout *layout, int64_t n, int64_t d, const km_value_range *values,
                        const km_value_range *weights) {
    int top = km_exponent(values->max_abs), bottom = lowest_bit(values);
    memset(layout, 0, sizeof *layout); /* the padding too, since layouts are compared as bytes */
    layout->weight_scale = 1;
    if (weights) {
        int weight_exponent = km_exponent(weights->max_abs);
        int scale_exponent = (int)km_min(400 - weight_exponent, 1000);
        layout->weight_scale = ldexp(1, scale_exponent);
        choose_bins(&layout->weights, n, weight_exponent + scale_exponent,
                    lowest_bit(weights) + scale_exponent);
        top += weight_exponent + scale_exponent;
        bottom += lowest_bit(weights) + scale_exponent;
    }
    choose_bins(&layout->values, n, top, bottom);
    layout->d = d;
    layout->stride = km_round_up(d, 8);
    layout->header = km_round_up(KM_WEIGHT_BINS + layout->weights.count, 8);
    layout->size = layout->header + layout->values.count * layout->stride;
}

static inline void add_to_bins(double value, const km_bins *bins, int64_t stride, double *sums) {
    for (int b = 0; b < bins->count - 1; b++, sums += stride) {
        double piece = (value + bins->rounder[b]) - bins->rounder[b];
        *sums += piece;
        value -= piece;
    }
    *sums += value;
}

static void add_sparse_row(const km_sum_layout *layout, km_sparse_row row, double factor,
                           bool weighted, double *sums) {
    for (int64_t e = 0; e < row.count; e++) {
        double product = row.value[e] * factor, *sum = sums + row.column[e];
        add_to_bins(product, &layout->values, layout->stride, sum);
        if (weighted)
            add_to_bins(fma(row.value[e], factor, -product), &layout->values, layout->stride, sum);
    }
}

/* Adds the rows, times `sign`, to their records. `batch` holds them if they are dense. */
static void add_batch(const km_cluster_sums *self, km_reader *reader, const km_batch *batch,
                      int64_t first, const int32_t *ids, double sign, double *const *records) {
    const km_sum_layout *layout = &self->layout;
    const double *weights = reader->rows->weights;
    double factors[KM_TILE], *sums[KM_TILE];
    for (int i = 0; i < batch->count; i++) {
        factors[i] = weights ? sign * layout->weight_scale * weights[first + ids[i]] : sign;
        sums[i] = records[i] + layout->header + self->first_feature;
        if (self->first_feature > 0 || (weights && factors[i] == 0)) continue;
        records[i][KM_MODIFIED] = 1;
        records[i][KM_ROW_COUNT] += sign;
        if (weights) add_to_bins(factors[i], &layout->weights, 1, records[i] + KM_WEIGHT_BINS);
    }
    if (!km_is_sparse(reader->rows)) {
        km_simd->sums->accumulate(batch, reader->rows->d, factors, weights, &layout->values,
                                  layout->stride, sums);
        return;
    }
    for (int i = 0; i < batch->count; i++)
        add_sparse_row(layout, km_fetch_sparse(reader, first + ids[i]), factors[i], weights,
                       sums[i]);
}

static void fetch(km_reader *reader, int64_t first, const int32_t *ids, int count,
                  km_batch *batch) {
    batch->count = (int)km_min(KM_TILE, count);
    if (km_is_sparse(reader->rows)) return;
    km_fetch(reader, first, ids, count, batch);
    if (ids != km_consecutive) km_prefetch_batch(batch, reader->rows->d);
}

static int64_t node_header_size(const km_sum_layout *layout) {
    return KM_WEIGHT_BINS + layout->weights.count;
}

int64_t km_node_sums_size(const km_sum_layout *layout) {
    return node_header_size(layout) + layout->values.count * layout->d;
}

void km_sum_node_columns(const km_sum_layout *layout, const km_rows *rows, int64_t first,
                         int64_t count, double *node_sums) {
    const double *weights = rows->weights ? rows->weights + first : NULL;
    int64_t n_positive_weight = count;
    for (int64_t i = 0; weights && i < count; i++) n_positive_weight -= weights[i] == 0;
    node_sums[KM_MODIFIED] = 0;
    node_sums[KM_ROW_COUNT] = (double)n_positive_weight;
    if (weights)
        km_simd->sums->sum_column(weights, true, count, NULL, layout->weight_scale,
                                  &layout->weights, 1, node_sums + KM_WEIGHT_BINS);
    for (int64_t j = 0; j < layout->d; j++)
        km_simd->sums->sum_column(rows->values + first * rows->row_stride + j * rows->column_stride,
                                  rows->is_float64, count, weights, layout->weight_scale,
                                  &layout->values, layout->d,
                                  node_sums + node_header_size(layout) + j);
}

void km_cluster_sums_init(km_cluster_sums *sums, km_pool *pool, const km_sum_layout *layout, int k,
                          int threads) {
    int64_t bytes = k * layout->size * 8;
    int64_t max_bytes = km_max(BYTES_FOR_COPIES, threads * BYTES_FOR_ANY_COPY);
    *sums = (km_cluster_sums){.k = k};
    memcpy(&sums->layout, layout, sizeof *layout);
    sums->n_copies = (int)km_max(1, km_min(threads, max_bytes / bytes));
    KM_ALLOC_ZEROS(pool, sums->records, sums->n_copies * (k * layout->size));
    if (sums->n_copies < threads) KM_ALLOC_ZEROS(pool, sums->locks, (int64_t)sums->n_copies * k);
    KM_ALLOC_ZEROS(pool, sums->stale, k);
}

static inline double *record_at(const km_cluster_sums *sums, int64_t slot) {
    return sums->records + slot * sums->layout.size;
}

void km_cluster_sums_clear(km_cluster_sums *sums) {
    memset(sums->records, 0, sums->n_copies * (sums->k * sums->layout.size) * sizeof(double));
}

static inline int64_t first_slot(const km_cluster_sums *sums, int thread) {
    return (int64_t)(thread % sums->n_copies) * sums->k;
}

static inline void lock(km_cluster_sums *sums, int64_t slot) {
    while (sums->locks &&
           atomic_exchange_explicit(&sums->locks[slot], true, memory_order_acquire)) {
    }
}

static inline void unlock(km_cluster_sums *sums, int64_t slot) {
    if (sums->locks) atomic_store_explicit(&sums->locks[slot], false, memory_order_release);
}

static void add_to_clusters(km_cluster_sums *sums, int thread, km_reader *reader,
                            const km_batch *batch, int64_t first, const int32_t *ids, double sign,
                            const int32_t *clusters) {
    int64_t base = first_slot(sums, thread);
    double *records[KM_TILE];
    int32_t lowest = 0;
    for (int i = 0; i < batch->count; i++) {
        lowest = clusters[i] < lowest ? clusters[i] : lowest;
        records[i] = record_at(sums, base + (clusters[i] < 0 ? 0 : clusters[i]));
    }
    if (lowest >= 0 && !sums->locks) {
        add_batch(sums, reader, batch, first, ids, sign, records);
        return;
    }
    km_batch one;
    one.count = 1;
    one.is_float64 = reader->rows->is_float64;
    for (int i = 0; i < batch->count; i++) {
        if (clusters[i] < 0) continue;
        if (!km_is_sparse(reader->rows)) {
            one.row[0] = batch->row[i];
            one.row[2] =
                batch->row[km_min(i + 1, KM_TILE - 1)]; /* the kernel prefetches this one */
        }
        lock(sums, base + clusters[i]);
        add_batch(sums, reader, &one, first, ids + i, sign, records + i);
        unlock(sums, base + clusters[i]);
    }
}

int64_t km_cluster_sums_move_rows(km_cluster_sums *sums, int thread, km_reader *reader,
                                  int64_t first, const int32_t *ids, const int32_t *from,
                                  const int32_t *to, int count) {
    for (int at = 0; at < count; at += KM_TILE) {
        km_batch batch;
        fetch(reader, first, ids + at, count - at, &batch);
        add_to_clusters(sums, thread, reader, &batch, first, ids + at, 1, to + at);
        if (from) add_to_clusters(sums, thread, reader, &batch, first, ids + at, -1, from + at);
    }
    int64_t moved = count;
    const double *weights = reader->rows->weights;
    for (int i = 0; weights && i < count; i++) moved -= weights[first + ids[i]] == 0;
    return moved;
}

static void add_node_sums(km_cluster_sums *sums, int64_t slot, const double *node_sums,
                          double sign) {
    const km_sum_layout *layout = &sums->layout;
    double *record = record_at(sums, slot);
    lock(sums, slot);
    for (int64_t i = 0; i < node_header_size(layout); i++) record[i] += sign * *node_sums++;
    record[KM_MODIFIED] = 1;
    for (int b = 0; b < layout->values.count; b++) {
        double *bin = record + layout->header + b * layout->stride;
        for (int64_t j = 0; j < layout->d; j++) bin[j] += sign * *node_sums++;
    }
    unlock(sums, slot);
}

int64_t km_cluster_sums_move_node(km_cluster_sums *sums, int thread, const double *node_sums,
                                  int from, int to) {
    add_node_sums(sums, first_slot(sums, thread) + to, node_sums, 1);
    if (from >= 0) add_node_sums(sums, first_slot(sums, thread) + from, node_sums, -1);
    return (int64_t)node_sums[KM_ROW_COUNT];
}

enum { CLUSTERS_PER_TASK = 8 };

static void merge_clusters(void *context, int64_t j, int thread) {
    km_cluster_sums *sums = context;
    int64_t size = sums->layout.size;
    double *total = record_at(sums, j);
    for (int64_t copy = 1; copy < sums->n_copies; copy++) {
        double *part = record_at(sums, copy * sums->k + j);
        if (!part[KM_MODIFIED]) continue;
        for (int64_t i = 0; i < size; i++) {
            total[i] += part[i];
            part[i] = 0;
        }
    }
    if (total[KM_MODIFIED]) sums->stale[j] = true;
    total[KM_MODIFIED] = 0;
}

km_status km_cluster_sums_merge_threads(km_team *team, km_cluster_sums *sums) {
    double cycles = sums->k * (8 + 0.7 * (sums->n_copies - 1) * sums->layout.size);
    return km_for_each(team, sums->k, CLUSTERS_PER_TASK, cycles, merge_clusters, sums);
}

enum { ROWS_PER_TASK = 512 };

typedef struct {
    km_cluster_sums *sums;
    km_reader *readers;
    const int32_t *from, *to;
    int32_t every_row[ROWS_PER_TASK];
} add_job;

static void add_block(void *context, km_span span, int thread) {
    add_job *self = context;
    km_cluster_sums_move_rows(self->sums, thread, &self->readers[thread], span.first,
                              self->every_row, self->from ? self->from + span.first : NULL,
                              self->to + span.first, span.count);
}

km_status km_cluster_sums_add(km_cluster_sums *sums, km_team *team, const km_rows *rows,
                              const int32_t *from, const int32_t *to) {
    KM_SCOPED km_pool pool = {0};
    add_job self = {.sums = sums, .from = from, .to = to};
    for (int i = 0; i < ROWS_PER_TASK; i++) self.every_row[i] = i;
    self.readers = km_readers_for(rows, team->threads, &pool);
    /* Sums that were made for a smaller team have neither a copy for each thread nor locks. */
    km_team *workers = sums->locks || team->threads <= sums->n_copies
                           ? team
                           : &(km_team){.threads = 1, .interrupted = team->interrupted};
    KM_TRY(km_pool_status(&pool));
    KM_TRY(km_for_blocks(workers, rows->n, ROWS_PER_TASK, rows->n * (10 + km_values_per_row(rows)),
                         add_block, &self));
    return km_cluster_sums_merge_threads(team, sums);
}

/* One bin of this many features takes 16 KB, so a few clusters' sums stay near the core. */
enum { FEATURES_PER_TASK = 2048 };

typedef struct {
    const km_cluster_sums *sums;
    const km_rows *rows;
    km_reader *readers;
    int32_t *ids, *from, *to; /* of the rows that move */
    int count;
} feature_job;

static void move_features(void *context, km_span features, int thread) {
    feature_job *self = context;
    km_rows range = km_feature_range(self->rows, features.first, features.count);
    km_reader reader = self->readers[thread];
    reader.rows = &range;
    km_cluster_sums sums = *self->sums;
    sums.locks = NULL;
    sums.first_feature = features.first;
    km_cluster_sums_move_rows(&sums, 0, &reader, 0, self->ids, self->from, self->to, self->count);
}

km_status km_cluster_sums_move_by_features(km_cluster_sums *sums, km_team *team,
                                           const km_rows *rows, const int32_t *from,
                                           const int32_t *to) {
    KM_SCOPED km_pool pool = {0};
    km_rows widest = km_feature_range(rows, 0, km_min(rows->d, FEATURES_PER_TASK));
    feature_job self = {.sums = sums, .rows = rows};
    self.readers = km_readers_for(&widest, team->threads, &pool);
    KM_ALLOC(&pool, self.ids, rows->n);
    KM_ALLOC(&pool, self.from, rows->n);
    KM_ALLOC(&pool, self.to, rows->n);
    KM_TRY(km_pool_status(&pool));
    for (int32_t row = 0; row < rows->n; row++) {
        self.ids[self.count] = row;
        self.from[self.count] = from[row];
        self.to[self.count] = to[row];
        self.count += from[row] != to[row];
    }
    return km_for_blocks(team, rows->d, FEATURES_PER_TASK, (double)self.count * rows->d,
                         move_features, &self);
}

bool km_cluster_sums_merge(km_cluster_sums *sums, const km_cluster_sums *other) {
    if (sums->k != other->k || memcmp(&sums->layout, &other->layout, sizeof sums->layout))
        return false;
    for (int64_t i = 0; i < sums->k * sums->layout.size; i++) sums->records[i] += other->records[i];
    return true;
}

int64_t km_cluster_row_count(const km_cluster_sums *sums, int j) {
    return (int64_t)record_at(sums, j)[KM_ROW_COUNT];
}

/* Gives the weight, still scaled, as the unevaluated sum weight[0] + weight[1]. */
static void extended_weight(const km_cluster_sums *sums, int j, double weight[2]) {
    const double *record = record_at(sums, j);
    int n_bins = sums->layout.weights.count;
    double high = n_bins ? 0 : record[KM_ROW_COUNT], low = 0;
    for (int b = 0; b < n_bins; b++) {
        double term = record[KM_WEIGHT_BINS + b], sum = high + term, from_term = sum - high;
        low += (high - (sum - from_term)) + (term - from_term);
        high = sum;
    }
    weight[0] = high + low;
    weight[1] = low - (weight[0] - high);
}

double km_cluster_weight(const km_cluster_sums *sums, int j) {
    double weight[2];
    extended_weight(sums, j, weight);
    return weight[0] / sums->layout.weight_scale;
}

void km_cluster_mean(const km_cluster_sums *sums, int j, bool round_to_float, double *mean) {
    const km_sum_layout *layout = &sums->layout;
    double weight[2];
    extended_weight(sums, j, weight);
    km_simd->sums->mean(record_at(sums, j) + layout->header, layout->values.count, layout->stride,
                        layout->d, weight, round_to_float, mean);
}

km_status km_cluster_sums_means(const km_cluster_sums *sums, bool round_to_float, double *means) {
    KM_SCOPED km_pool pool = {0};
    double *mean;
    if (!KM_ALLOC(&pool, mean, sums->layout.stride)) return KM_NO_MEMORY;
    for (int j = 0; j < sums->k; j++) {
        if (km_cluster_row_count(sums, j) == 0) continue;
        km_cluster_mean(sums, j, round_to_float, mean);
        memcpy(means + j * sums->layout.d, mean, sums->layout.d * sizeof *mean);
    }
    return KM_OK;
}
