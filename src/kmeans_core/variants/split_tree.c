#include "variants/split_tree.h"

#include "exact/distance.h"

#include <stdatomic.h>

enum { RUN = 64 };

typedef struct {
    const km_rows *rows;
    const int32_t *children;
    int32_t *leaves;
    km_centers centers;
    km_reader *readers;
    int block_rows;
    atomic_bool not_finite;
} job;

static void descend_run(job *self, km_reader *reader, int64_t first, int count) {
    int32_t ids[RUN], which[2][RUN], *nodes = self->leaves + first;
    double squared[2][RUN];
    bool finite = true;
    for (int i = 0; i < count; i++) ids[i] = i, nodes[i] = 0;
    for (int left; count > 0; count = left) {
        for (int side = 0; side < 2; side++) {
            /* A root that is a leaf is measured all the same, to notice bad values. */
            for (int i = 0; i < count; i++)
                which[side][i] =
                    (int32_t)km_max(0, self->children[2 * (int64_t)nodes[ids[i]] + side]);
            km_distances(reader, &self->centers, first, ids, which[side], count, squared[side]);
        }
        for (int i = left = 0; i < count; i++) {
            int32_t node = nodes[ids[i]] = which[squared[1][i] < squared[0][i]][i];
            finite &= squared[0][i] < INFINITY;
            ids[left] = ids[i];
            left += self->children[2 * (int64_t)node] >= 0;
        }
    }
    if (!finite) atomic_store(&self->not_finite, true);
}

static void descend_block(void *context, int64_t task, int thread) {
    job *self = context;
    km_span block = km_block(task, self->block_rows, self->rows->n);
    for (int at = 0; at < block.count; at += RUN)
        descend_run(self, &self->readers[thread], block.first + at,
                    (int)km_min(RUN, block.count - at));
}

km_status km_find_leaves(km_team *team, const km_rows *rows, const km_rows *points,
                         const int32_t *children, int32_t *leaves) {
    km_pool pool = {0};
    double cycles = 2 * km_exponent((double)points->n) * km_distance_cycles(rows);
    job self = {rows, children, leaves, .readers = km_readers_for(rows, team->threads, &pool),
                .block_rows = km_block_rows(team, rows->n, cycles, 2048)};
    km_status status = km_centers_at(&self.centers, &pool, team, points, rows);
    if (status == KM_OK)
        status = km_for(team, km_ceil_div(rows->n, self.block_rows), cycles * rows->n,
                        descend_block, &self);
    km_pool_free(&pool);
    return status == KM_OK && atomic_load(&self.not_finite) ? KM_NOT_FINITE : status;
}
