#include "lloyd/center_shift.h"

#include "assign/center_index.h"

enum { CENTERS_PER_TASK = 4 };

void km_center_shift_init(km_center_shift *self, km_pool *pool, km_centers *centers) {
    int k = centers->k;
    self->centers = centers;
    KM_ALLOC_ZEROS(pool, self->shifts, k);
    KM_ALLOC(pool, self->gaps, k);
    KM_ALLOC(pool, self->neighbors, k);
    for (int j = 0; self->neighbors && j < k; j++) self->neighbors[j] = (j + 1) % k;
}

km_status km_center_shift_from_rows(km_center_shift *self, km_pool *pool, km_team *team,
                                    const km_rows *points) {
    km_centers *centers;
    if (!KM_ALLOC(pool, centers, 1)) return KM_NO_MEMORY;
    KM_TRY(km_centers_from_rows(centers, pool, team, points, points));
    km_center_shift_init(self, pool, centers);
    KM_ALLOC(pool, self->point, points->d);
    return km_pool_status(pool);
}

void km_center_shift_move(km_center_shift *self, const km_rows *points) {
    km_centers_reset_drift(self->centers);
    for (int j = 0; j < self->centers->k; j++) {
        km_copy_row(&(km_reader){.rows = points}, j, self->point);
        self->shifts[j] = km_move_center(self->centers, j, self->point);
    }
}

double km_total_shift(const km_center_shift *self, bool *any_moved) {
    double shift = 0;
    *any_moved = false;
    for (int j = 0; j < self->centers->k; j++) {
        shift += self->shifts[j];
        *any_moved |= self->centers->drift[j] != 0;
    }
    return shift;
}

static void measure_gaps(void *context, int64_t j, int thread) {
    km_center_shift *self = context;
    const km_centers *centers = self->centers;
    if (self->shifts[j] == 0) return;
    self->gaps[j] = km_squared_distance(km_center(centers, j),
                                        km_center(centers, self->neighbors[j]), centers->d);
}

static km_status relative_shift(km_center_shift *self, km_team *team, double *sum) {
    int k = self->centers->k;
    KM_TRY(km_for_each(team, k, CENTERS_PER_TASK, k * (40 + 0.3 * self->centers->d), measure_gaps,
                       self));
    *sum = 0;
    for (int j = 0; j < k; j++) *sum += self->shifts[j] ? self->shifts[j] / self->gaps[j] : 0;
    return KM_OK;
}

static km_status find_neighbors(km_center_shift *self, km_team *team) {
    km_rows points = km_centers_as_rows(self->centers);
    km_center_index *index =
        km_center_index_new(&points, (km_metric){.kind = KM_EUCLIDEAN}, KM_BORROW_CENTERS);
    if (!index) return KM_NO_MEMORY;
    km_search search = {.n_nearest = 1, .indices = self->neighbors};
    km_status status = km_center_index_neighbors(index, team, &search);
    km_center_index_free(index);
    return status;
}

km_status km_has_converged(km_center_shift *self, km_team *team, double tolerance,
                           bool *converged) {
    *converged = true;
    if (self->centers->k == 1) return KM_OK;
    /* Any other centre gives a sum that is no greater, so most calls need no search. */
    double sum;
    KM_TRY(relative_shift(self, team, &sum));
    if (sum <= tolerance) {
        KM_TRY(find_neighbors(self, team));
        KM_TRY(relative_shift(self, team, &sum));
    }
    *converged = sum <= tolerance;
    return KM_OK;
}
