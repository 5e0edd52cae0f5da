#include "variants/split_tree.h"

#include "exact/distance.h"

#include <stdatomic.h>

enum { CHUNK_ROWS = 64 };

typedef struct {
    const km_rows *rows;
    const int32_t *children;
    int32_t *leaves;
    km_centers centers;
    km_reader *readers;
    atomic_bool not_finite;
} job;

static void descend_chunk(job *self, km_reader *reader, int64_t first, int count) {
    int32_t ids[CHUNK_ROWS], child_ids[2][CHUNK_ROWS], *nodes = self->leaves + first;
    double squared[2][CHUNK_ROWS];
    bool finite = true;
    for (int i = 0; i < count; i++) ids[i] = i;
    memset(nodes, 0, count * sizeof *nodes);
    for (int n_active; count > 0; count = n_active) {
        for (int side = 0; side < 2; side++) {
            /* Distances to a root that is a leaf are still computed, to detect non-finite
               values. */
            for (int i = 0; i < count; i++)
                child_ids[side][i] =
                    (int32_t)km_max(0, self->children[2 * (int64_t)nodes[ids[i]] + side]);
            km_distances(reader, &self->centers, first, ids, child_ids[side], count, squared[side]);
        }
        n_active = 0;
        for (int i = 0; i < count; i++) {
            int32_t node = child_ids[squared[1][i] < squared[0][i]][i];
            nodes[ids[i]] = node;
            finite &= squared[0][i] < INFINITY;
            ids[n_active] = ids[i];
            n_active += self->children[2 * (int64_t)node] >= 0;
        }
    }
    if (!finite) atomic_store(&self->not_finite, true);
}

static void descend_block(void *context, km_span block, int thread) {
    job *self = context;
    for (int at = 0; at < block.count; at += CHUNK_ROWS)
        descend_chunk(self, &self->readers[thread], block.first + at,
                      (int)km_min(CHUNK_ROWS, block.count - at));
}

km_status km_find_leaves(km_team *team, const km_rows *rows, const km_rows *points,
                         const int32_t *children, int32_t *leaves) {
    KM_SCOPED km_pool pool = {0};
    double cycles = 2 * km_exponent((double)points->n) * km_distance_cycles(rows);
    job self = {.rows = rows, .children = children, .leaves = leaves};
    self.readers = km_readers_for(rows, team->threads, &pool);
    int block_rows = km_block_rows(team, rows->n, cycles, 2048);
    KM_TRY(km_centers_from_rows(&self.centers, &pool, team, points, rows));
    KM_TRY(km_for_blocks(team, rows->n, block_rows, cycles * rows->n, descend_block, &self));
    return atomic_load(&self.not_finite) ? KM_NOT_FINITE : KM_OK;
}
