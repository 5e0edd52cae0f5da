#include "exact/costs.h"

#include "exact/distance.h"

/* A double goes whole into the limb for its exponent: limb l counts units of 2^(32 l - 1074).
   Only the limbs that occur are ever touched. */
typedef unsigned __int128 limb;
enum { LIMBS = 64, DIGITS_PER_LIMB = 4, RUN = 256 };

typedef struct {
    double squared;
    int64_t row, size;
} tally;

typedef struct {
    _Alignas(64) limb *limbs; /* [LIMBS][k] */
    uint64_t in_use;
    tally *tallies;
    km_reader reader;
} worker;

typedef struct {
    const km_rows *rows;
    const km_centers *centers;
    const int32_t *labels;
    km_costs *costs;
    const double *given; /* distances, in place of `centers` */
    int k, block_rows, threads;
    worker *workers;
} job;

static inline void add_cost(worker *own, int64_t k, int cluster, double cost) {
    uint64_t bits;
    memcpy(&bits, &cost, sizeof bits);
    unsigned exponent = bits >> 52 & 0x7ff, normal = exponent > 0, place = exponent - normal;
    uint64_t digits = (bits & ((1ull << 52) - 1)) | (uint64_t)normal << 52;
    limb *plane = own->limbs + place / 32 * k;
    if (!(own->in_use >> place / 32 & 1)) {
        own->in_use |= 1ull << place / 32;
        memset(plane, 0, k * sizeof *plane);
    }
    plane[cluster] += (limb)digits * (1u << place % 32);
}

/* The result depends on the sum alone, not on how it was spread over the limbs. */
static double round_limbs(const limb sum[LIMBS], uint64_t in_use) {
    if (!in_use) return 0;
    int lowest = __builtin_ctzll(in_use), highest = 63 - __builtin_clzll(in_use);
    limb carry = 0, top = 0, window = 0; /* the last three digits of 32 bits */
    int top_at = 0;
    for (int l = lowest; l <= highest || carry; l++) {
        if (l <= highest) carry += sum[l];
        uint32_t digit = (uint32_t)carry;
        carry >>= 32;
        window = window >> 32 | (limb)digit << 64;
        if (digit) top = window, top_at = l;
    }
    return ldexp((double)(uint64_t)(top >> 32) * 0x1p32 + (uint32_t)top, 32 * (top_at - 2) - 1074);
}

static void write_digits(const limb sum[LIMBS], km_costs *costs, int64_t k, int64_t cluster) {
    limb carry = 0;
    for (int l = costs->first_digit; l < costs->end_digit; l++, carry >>= 32) {
        if (l < LIMBS) carry += sum[l];
        costs->digits[l * k + cluster] = (uint32_t)carry;
    }
}

static inline void consider(tally *best, double squared, int64_t row) {
    if (squared < best->squared || (squared == best->squared && row > best->row)) return;
    best->squared = squared, best->row = row;
}

static void measure_block(void *context, int64_t task, int thread) {
    job *self = context;
    worker *own = &self->workers[thread];
    const double *weights = self->rows->weights;
    km_span block = km_block(task, self->block_rows, self->rows->n);
    int64_t end = block.first + block.count, k = self->k;
    for (int64_t first = block.first; first < end; first += RUN) {
        int count = (int)km_min(RUN, end - first);
        const int32_t *labels = self->labels + first;
        double measured[RUN];
        const double *squared = self->given ? self->given + first : measured;
        if (!self->given)
            km_distances(&own->reader, self->centers, first, NULL, labels, count, measured);
        if (self->costs->labels)
            memcpy(self->costs->labels + first, labels, count * sizeof *labels);
        if (self->costs->squared)
            memcpy(self->costs->squared + first, squared, count * sizeof *squared);
        for (int i = 0; i < count; i++) {
            if (labels[i] < 0) continue;
            own->tallies[labels[i]].size++;
            if (weights && weights[first + i] == 0) continue;
            consider(&own->tallies[labels[i]], squared[i], first + i);
            add_cost(own, k, labels[i], weights ? weights[first + i] * squared[i] : squared[i]);
        }
    }
}

static void collect(job *self) {
    int64_t k = self->k;
    uint64_t in_use = 0;
    for (int t = 0; t < self->threads; t++) in_use |= self->workers[t].in_use;
    self->costs->first_digit = in_use ? __builtin_ctzll(in_use) : 0;
    self->costs->end_digit = in_use ? 64 - __builtin_clzll(in_use) + DIGITS_PER_LIMB : 0;
    limb total[LIMBS] = {0}, cluster[LIMBS] = {0};
    for (int64_t j = 0; j < k; j++) {
        tally best = {0, -1, 0};
        for (uint64_t left = in_use; left; left &= left - 1) {
            int l = __builtin_ctzll(left);
            cluster[l] = 0;
            for (int t = 0; t < self->threads; t++) {
                if (self->workers[t].in_use >> l & 1)
                    cluster[l] += self->workers[t].limbs[l * k + j];
            }
            total[l] += cluster[l];
        }
        for (int t = 0; t < self->threads; t++) {
            const tally *part = &self->workers[t].tallies[j];
            best.size += part->size;
            consider(&best, part->squared, part->row);
        }
        self->costs->inertia[j] = round_limbs(cluster, in_use);
        if (self->costs->digits) write_digits(cluster, self->costs, k, j);
        self->costs->sizes[j] = best.size;
        self->costs->farthest[j] = best.squared;
        self->costs->farthest_row[j] = best.row;
    }
    self->costs->total = round_limbs(total, in_use);
}

static km_status add_up(km_team *team, job self) {
    km_pool pool = {0};
    const km_rows *rows = self.rows;
    double cycles = 6 + (self.given ? 0 : km_distance_cycles(rows));
    self.block_rows = km_block_rows(team, rows->n, cycles, 4096), self.threads = team->threads;
    KM_ALLOC_ZEROS(&pool, self.workers, team->threads);
    for (int t = 0; !pool.failed && t < team->threads; t++) {
        worker *own = &self.workers[t];
        own->reader = km_reader_for(rows, &pool);
        KM_ALLOC(&pool, own->limbs, (int64_t)LIMBS * self.k);
        KM_ALLOC(&pool, own->tallies, self.k);
        for (int j = 0; own->tallies && j < self.k; j++) own->tallies[j] = (tally){0, -1, 0};
    }
    km_status status = km_pool_status(&pool);
    if (status == KM_OK) {
        status = km_for(team, km_ceil_div(rows->n, self.block_rows), cycles * rows->n,
                        measure_block, &self);
    }
    if (status == KM_OK) collect(&self);
    km_pool_free(&pool);
    return status;
}

km_status km_measure_costs(km_team *team, const km_rows *rows, const km_centers *centers,
                           const int32_t *labels, km_costs *costs) {
    return add_up(team, (job){rows, centers, labels, costs, NULL, centers->k});
}

km_status km_sum_costs(km_team *team, const km_rows *rows, int k, const int32_t *labels,
                       const double *distances, km_costs *costs) {
    return add_up(team, (job){rows, NULL, labels, costs, distances, k});
}

km_status km_measure_labels(km_team *team, const km_rows *rows, const km_rows *points,
                            const int32_t *labels, km_costs *costs) {
    km_pool pool = {0};
    km_centers centers;
    km_status status = km_centers_at(&centers, &pool, team, points, rows);
    if (status == KM_OK) status = km_measure_costs(team, rows, &centers, labels, costs);
    km_pool_free(&pool);
    return status;
}
