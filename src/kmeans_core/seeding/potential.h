/* Sampling of rows in proportion to the k-means++ potential.

   A row's potential is its weight times `squared`. It is held in fixed point, as a whole number of
   units that is small enough for the total to be exact in a double. Sums of units do not depend on
   their order, so draws and comparisons are the same on any number of threads. */
#pragma once

#include "base/team.h"
#include "rows/rows.h"

typedef struct {
    _Alignas(64) double *units; /* [n_blocks] */
    bool has_changes;
} km_unit_changes;

typedef struct {
    const km_rows *rows;
    double *squared;
    double scale;            /* units per potential; a power of two */
    double total, min_total; /* below `min_total` units, a finer scale is chosen */
    int log2_block_rows, threads;
    int64_t n_blocks;
    double *cumulative;
    km_unit_changes *by_thread; /* the first holds the sums, and the others changes to them */
} km_potential;

void km_potential_init(km_potential *self, km_pool *pool, const km_rows *rows, int threads);

/* Must be called once `squared` is filled. The total is 0 only if every row's potential is. */
km_status km_potential_start(km_potential *self, km_team *team);

static inline double km_fixed_point_potential(const km_potential *self, int64_t row,
                                              double squared) {
    return (km_weight(self->rows, row) * squared * self->scale + 0x1p52) - 0x1p52;
}

static inline void km_potential_decrease(km_potential *self, int thread, int64_t row, double before,
                                         double after) {
    km_unit_changes *local = &self->by_thread[thread];
    local->units[row >> self->log2_block_rows] +=
        km_fixed_point_potential(self, row, after) - km_fixed_point_potential(self, row, before);
    local->has_changes = true;
    self->squared[row] = after;
}

/* Merges the threads' changes. It must be called between km_potential_decrease and the next draw.
 */
km_status km_potential_commit(km_potential *self, km_team *team);

/* Returns the row at which the cumulative potential passes `uniform` in [0, 1) times the total. */
int64_t km_potential_draw(const km_potential *self, double uniform);

/* Returns the first row of positive weight with the largest `squared`. `block_bounds`, [n_blocks],
   holds upper bounds on `squared` between calls, and must start infinite. */
int64_t km_potential_farthest(const km_potential *self, double *block_bounds);

/* Draws `count` rows in proportion to weight times `squared`, [n], or to weight alone if that is
   NULL. `distinct` draws without replacement. An index is -1 once no row is left. */
km_status km_draw_rows(km_team *team, const km_rows *rows, const double *squared, bool distinct,
                       const double *uniforms, int64_t count, int64_t *drawn);
