/* Weighted draws in row order.

   A row's potential is its weight times `squared`, rounded to whole units so small that their
   total still fits a double exactly. Sums of units ignore order, so draws and comparisons come out
   the same on any number of threads. */
#pragma once

#include "base/team.h"
#include "rows/rows.h"

typedef struct {
    _Alignas(64) double *units; /* by block */
    bool in_use;
} km_unit_changes;

typedef struct {
    const km_rows *rows;
    double *squared;
    double scale;          /* units per potential; a power of two */
    double total, too_few; /* below `too_few` units, a finer scale is due */
    int block_shift, threads;
    int64_t n_blocks;
    double *cumulative;
    km_unit_changes *by_thread; /* the first holds the sums, and the others changes to them */
} km_potential;

void km_potential_init(km_potential *self, km_pool *pool, const km_rows *rows, int threads);

/* Call once `squared` is filled. The total is 0 only if every potential is. */
km_status km_potential_start(km_potential *self, km_team *team);

static inline double km_units(const km_potential *self, int64_t row, double squared) {
    return (km_weight(self->rows, row) * squared * self->scale + 0x1p52) - 0x1p52;
}

static inline void km_potential_lower(km_potential *self, int thread, int64_t row, double before,
                                      double after) {
    km_unit_changes *own = &self->by_thread[thread];
    own->units[row >> self->block_shift] +=
        km_units(self, row, after) - km_units(self, row, before);
    own->in_use = true;
    self->squared[row] = after;
}

/* Call after lowering and before drawing. */
km_status km_potential_commit(km_potential *self, km_team *team);

/* The row at which cumulative potential passes `uniform`, in [0, 1), times the total. */
int64_t km_potential_draw(const km_potential *self, double uniform);

/* The first of the rows with weight whose `squared` is greatest. `ceilings`, by block, start
 * infinite. */
int64_t km_potential_farthest(const km_potential *self, double *ceilings);

/* Draws rows by weight times `squared`, or by weight alone if that is NULL. Rows are -1 once none
   is left. */
km_status km_draw_rows(km_team *team, const km_rows *rows, const double *squared, bool distinct,
                       const double *uniforms, int64_t count, int64_t *drawn);
