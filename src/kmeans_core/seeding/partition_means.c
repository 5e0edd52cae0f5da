#include "seeding/partition_means.h"

enum { BLOCK_ROWS = 512 };

typedef struct {
    const km_rows *rows;
    const int32_t *labels;
    km_cluster_sums sums;
    km_reader *readers;
    int32_t row_offsets[BLOCK_ROWS], unassigned[BLOCK_ROWS];
} job;

static void add_block(void *context, int64_t task, int thread) {
    job *self = context;
    km_span span = km_block(task, BLOCK_ROWS, self->rows->n);
    km_move_rows(&self->sums, thread, &self->readers[thread], span.first, self->row_offsets,
                 self->unassigned, self->labels + span.first, span.count);
}

km_status km_partition_means(km_team *team, const km_dataset *data, const int32_t *labels, int k,
                             double *means, int64_t *counts) {
    km_pool pool = {0};
    const km_rows *rows = &data->rows;
    job self = {
        .rows = rows, .labels = labels, .readers = km_readers_for(rows, team->threads, &pool)};
    for (int i = 0; i < BLOCK_ROWS; i++) {
        self.row_offsets[i] = i;
        self.unassigned[i] = -1;
    }
    km_cluster_sums_init(&self.sums, &pool, &data->layout, k, team->threads);
    double *mean;
    KM_ALLOC(&pool, mean, rows->d);
    km_status status = km_pool_status(&pool);
    if (status == KM_OK)
        status = km_for(team, km_ceil_div(rows->n, BLOCK_ROWS),
                        rows->n * (10 + km_row_length(rows)), add_block, &self);
    if (status == KM_OK) status = km_merge_sums(team, &self.sums);
    for (int j = 0; status == KM_OK && j < k; j++) {
        counts[j] = km_cluster_rows(&self.sums, j);
        if (counts[j] == 0) continue;
        km_cluster_mean(&self.sums, j, false, mean);
        memcpy(means + j * rows->d, mean, rows->d * sizeof *mean);
    }
    km_pool_free(&pool);
    return status;
}
