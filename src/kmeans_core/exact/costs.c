#include "exact/costs.h"

#include "exact/distance.h"

enum { BATCH_ROWS = 256 };

typedef struct {
    double farthest;
    int64_t farthest_row, size;
} cluster_stats;

typedef struct {
    _Alignas(64) km_exact_sums inertia;
    cluster_stats *clusters;
    km_reader reader;
} worker;

typedef struct {
    const km_rows *rows;
    const km_centers *centers;
    const double *distances; /* in place of `centers`; with neither, every distance is 1 */
    const int32_t *labels;
    km_costs *costs;
    worker *workers;
} job;

static inline void update_farthest(cluster_stats *stats, double squared, int64_t row) {
    if (squared < stats->farthest || (squared == stats->farthest && row > stats->farthest_row))
        return;
    stats->farthest = squared;
    stats->farthest_row = row;
}

static void measure_block(void *context, km_span block, int thread) {
    job *self = context;
    worker *own = &self->workers[thread];
    const double *weights = self->rows->weights;
    for (int64_t first = block.first, end = first + block.count; first < end; first += BATCH_ROWS) {
        int count = (int)km_min(BATCH_ROWS, end - first);
        const int32_t *labels = self->labels + first;
        double measured[BATCH_ROWS];
        const double *squared = self->distances ? self->distances + first : measured;
        if (self->centers) {
            km_distances(&own->reader, self->centers, first, NULL, labels, count, measured);
        } else if (!self->distances) {
            for (int i = 0; i < count; i++) measured[i] = 1;
        }
        if (self->costs->labels)
            memcpy(self->costs->labels + first, labels, count * sizeof *labels);
        if (self->costs->squared)
            memcpy(self->costs->squared + first, squared, count * sizeof *squared);
        for (int i = 0; i < count; i++) {
            if (labels[i] < 0) continue;
            own->clusters[labels[i]].size++;
            if (weights && weights[first + i] == 0) continue;
            update_farthest(&own->clusters[labels[i]], squared[i], first + i);
            km_exact_sums_add(&own->inertia, labels[i],
                              weights ? weights[first + i] * squared[i] : squared[i]);
        }
    }
}

static void merge_workers(worker *workers, int threads, km_costs *costs) {
    km_exact_sums *inertia = &workers[0].inertia;
    for (int t = 1; t < threads; t++) km_exact_sums_merge(inertia, &workers[t].inertia);
    if (costs->exact) km_exact_sums_merge(costs->exact, inertia);
    if (!costs->inertia) return;
    costs->total = km_exact_sums_round(inertia, costs->inertia);
    for (int64_t j = 0; j < inertia->k; j++) {
        cluster_stats stats = workers[0].clusters[j];
        for (int t = 1; t < threads; t++) {
            const cluster_stats *part = &workers[t].clusters[j];
            stats.size += part->size;
            update_farthest(&stats, part->farthest, part->farthest_row);
        }
        costs->sizes[j] = stats.size;
        costs->farthest[j] = stats.farthest;
        costs->farthest_row[j] = stats.farthest_row;
    }
}

static km_status run(km_team *team, job self, int k) {
    KM_SCOPED km_pool pool = {0};
    const km_rows *rows = self.rows;
    double cycles = 6 + (self.centers ? km_distance_cycles(rows) : 0);
    bool is_wide = self.centers && km_values_per_row(rows) >= KM_WIDE_FEATURES;
    int block_rows = is_wide ? 1 : km_block_rows(team, rows->n, cycles, 4096);
    KM_ALLOC_ZEROS(&pool, self.workers, team->threads);
    for (int t = 0; !pool.failed && t < team->threads; t++) {
        worker *own = &self.workers[t];
        own->reader = km_reader_for(rows, &pool);
        km_exact_sums_init(&own->inertia, &pool, k);
        KM_ALLOC(&pool, own->clusters, k);
        for (int j = 0; own->clusters && j < k; j++)
            own->clusters[j] = (cluster_stats){.farthest_row = -1};
    }
    KM_TRY(km_pool_status(&pool));
    KM_TRY(km_for_blocks(team, rows->n, block_rows, cycles * rows->n, measure_block, &self));
    merge_workers(self.workers, team->threads, self.costs);
    return KM_OK;
}

km_status km_measure_costs(km_team *team, const km_rows *rows, const km_centers *centers,
                           const int32_t *labels, km_costs *costs) {
    job self = {.rows = rows, .centers = centers, .labels = labels, .costs = costs};
    return run(team, self, centers->k);
}

km_status km_sum_costs(km_team *team, const km_rows *rows, int k, const int32_t *labels,
                       const double *distances, km_costs *costs) {
    job self = {.rows = rows, .distances = distances, .labels = labels, .costs = costs};
    return run(team, self, k);
}

km_status km_sum_weights(km_team *team, const km_rows *rows, const int32_t *labels,
                         km_exact_sums *sums) {
    return km_sum_costs(team, rows, (int)sums->k, labels, NULL, &(km_costs){.exact = sums});
}
