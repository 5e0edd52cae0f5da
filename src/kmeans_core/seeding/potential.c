#include "seeding/potential.h"

void km_potential_init(km_potential *self, km_pool *pool, const km_rows *rows, int threads) {
    *self = (km_potential){.rows = rows, .threads = threads};
    self->log2_block_rows = (int)km_max(5, km_exponent((double)rows->n) / 2 - 1);
    self->n_blocks = km_ceil_div(rows->n, (int64_t)1 << self->log2_block_rows);
    KM_ALLOC(pool, self->squared, rows->n);
    KM_ALLOC(pool, self->cumulative, self->n_blocks);
    KM_ALLOC_ZEROS(pool, self->by_thread, threads);
    for (int t = 0; !pool->failed && t < threads; t++)
        KM_ALLOC_ZEROS(pool, self->by_thread[t].units, self->n_blocks);
}

static km_span rows_of(const km_potential *self, int64_t block) {
    return km_block(block, 1 << self->log2_block_rows, self->rows->n);
}

/* Uses the two per-block arrays as scratch, for the largest potential and the count of nonzeros. */
static void find_block_maximum(void *context, int64_t block, int thread) {
    km_potential *self = context;
    km_span span = rows_of(self, block);
    double maximum = 0;
    int count = 0;
    for (int64_t row = span.first; row < span.first + span.count; row++) {
        double potential = km_weight(self->rows, row) * self->squared[row];
        maximum = potential > maximum ? potential : maximum;
        count += potential > 0;
    }
    self->cumulative[block] = maximum;
    self->by_thread[0].units[block] = count;
}

static void count_units(void *context, int64_t block, int thread) {
    km_potential *self = context;
    km_span span = rows_of(self, block);
    double units = 0;
    for (int64_t row = span.first; row < span.first + span.count; row++)
        units += km_fixed_point_potential(self, row, self->squared[row]);
    self->by_thread[0].units[block] = units;
}

static void accumulate(km_potential *self) {
    double total = 0;
    for (int64_t block = 0; block < self->n_blocks; block++) {
        total += self->by_thread[0].units[block];
        self->cumulative[block] = total;
    }
    self->total = total;
}

static km_status quantize_potential(km_potential *self, km_team *team, int64_t exponent) {
    self->scale = ldexp(1, (int)km_max(-1022, km_min(exponent, 1023)));
    KM_TRY(km_parallel_for(team, self->n_blocks, 2.0 * self->rows->n, count_units, self));
    accumulate(self);
    self->min_total = self->total * 0x1p-12;
    return KM_OK;
}

km_status km_potential_start(km_potential *self, km_team *team) {
    KM_TRY(km_parallel_for(team, self->n_blocks, 2.0 * self->rows->n, find_block_maximum, self));
    double maximum = 0, count = 0;
    for (int64_t block = 0; block < self->n_blocks; block++) {
        maximum = fmax(maximum, self->cumulative[block]);
        count += self->by_thread[0].units[block];
    }
    if (isinf(maximum)) return KM_NOT_FINITE;
    int64_t exponent = 50 - km_exponent(maximum) - km_exponent(count);
    KM_TRY(quantize_potential(self, team, exponent));
    /* If a few rows hold most of the potential, there are spare bits for a finer scale. */
    int spare_bits = 50 - km_exponent(self->total + count);
    if (count == 0 || spare_bits <= 6) return KM_OK;
    return quantize_potential(self, team, exponent + spare_bits);
}

km_status km_potential_commit(km_potential *self, km_team *team) {
    double *units = self->by_thread[0].units;
    for (int t = 1; t < self->threads; t++) {
        km_unit_changes *changes = &self->by_thread[t];
        for (int64_t block = 0; changes->has_changes && block < self->n_blocks; block++) {
            units[block] += changes->units[block];
            changes->units[block] = 0;
        }
        changes->has_changes = false;
    }
    accumulate(self);
    return self->total < self->min_total ? km_potential_start(self, team) : KM_OK;
}

int64_t km_potential_draw(const km_potential *self, double uniform) {
    double target = fmin(floor(uniform * self->total), self->total - 1);
    int64_t low = 0, high = self->n_blocks - 1;
    while (low < high) {
        int64_t middle = (low + high) / 2;
        if (self->cumulative[middle] > target) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    km_span span = rows_of(self, low);
    int64_t row = span.first;
    double cumulative = low ? self->cumulative[low - 1] : 0;
    for (; row + 1 < span.first + span.count; row++) {
        cumulative += km_fixed_point_potential(self, row, self->squared[row]);
        if (cumulative > target) break;
    }
    return row;
}

int64_t km_potential_farthest(const km_potential *self, double *block_bounds) {
    /* Distances only decrease, so a block's last known maximum remains an upper bound. */
    for (;;) {
        int64_t block = 0, farthest = -1;
        for (int64_t b = 1; b < self->n_blocks && block_bounds[block] < INFINITY; b++)
            block = block_bounds[b] > block_bounds[block] ? b : block;
        km_span span = rows_of(self, block);
        double maximum = 0;
        for (int64_t row = span.first; row < span.first + span.count; row++) {
            if (self->squared[row] <= maximum || km_weight(self->rows, row) == 0) continue;
            maximum = self->squared[row];
            farthest = row;
        }
        if (maximum == block_bounds[block]) return farthest;
        block_bounds[block] = maximum;
    }
}

km_status km_draw_rows(km_team *team, const km_rows *rows, const double *squared, bool distinct,
                       const double *uniforms, int64_t count, int64_t *drawn) {
    KM_SCOPED km_pool pool = {0};
    km_potential self;
    km_potential_init(&self, &pool, rows, 1);
    KM_TRY(km_pool_status(&pool));
    for (int64_t row = 0; row < rows->n; row++) self.squared[row] = squared ? squared[row] : 1;
    KM_TRY(km_potential_start(&self, team));
    for (int64_t i = 0; i < count; i++) {
        drawn[i] = self.total > 0 ? km_potential_draw(&self, uniforms[i]) : -1;
        if (drawn[i] < 0 || !distinct) continue;
        km_potential_decrease(&self, 0, drawn[i], self.squared[drawn[i]], 0);
        KM_TRY(km_potential_commit(&self, team));
        KM_TRY(km_poll(team));
    }
    return KM_OK;
}
