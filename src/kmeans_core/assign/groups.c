#include "assign/groups.h"

#include "simd/kernels.h"

#include <stdlib.h>

/* A few rounds of 2-means bisect the centres recursively, with whole groups on each side. */
enum { ROUNDS = 3 };

typedef struct {
    double side; /* negative if the centre is nearer to the first of the two means */
    int32_t center;
} sort_key;

typedef struct {
    const km_centers *centers;
    int part_size; /* parts of this level hold this many centres */
    sort_key *keys;
    double *means; /* two points for each thread */
} job;

static int compare_keys(const void *a, const void *b) {
    const sort_key *x = a, *y = b;
    return x->side != y->side ? (x->side > y->side) - (x->side < y->side) : x->center - y->center;
}

static void average(const km_centers *centers, const sort_key *keys, int count, double *mean) {
    memset(mean, 0, centers->d * sizeof *mean);
    for (int i = 0; i < count; i++) {
        const double *center = km_center(centers, keys[i].center);
        for (int64_t j = 0; j < centers->d; j++) mean[j] += center[j] * (1.0 / count);
    }
}

static void bisect(void *context, km_span part, int thread) {
    job *self = context;
    const km_centers *centers = self->centers;
    int left = self->part_size / 2;
    if (part.count <= left) return;
    sort_key *keys = self->keys + part.first;
    int64_t d = centers->d;
    double *a = self->means + 2 * thread * d, *b = a + d;
    for (int round = 0; round < ROUNDS; round++) {
        /* The first round starts from the two ends of the parent's order. */
        average(centers, keys, round ? left : 1, a);
        average(centers, keys + (round ? left : part.count - 1), round ? part.count - left : 1, b);
        for (int i = 0; i < part.count; i++) {
            const double *center = km_center(centers, keys[i].center);
            keys[i].side = km_squared_distance(center, a, d) - km_squared_distance(center, b, d);
        }
        qsort(keys, part.count, sizeof *keys, compare_keys);
    }
}

km_status km_group_centers(km_team *team, const km_centers *centers, int group_size,
                           int32_t *order) {
    if (group_size == 1) return KM_OK;
    KM_SCOPED km_pool pool = {0};
    int k = centers->k;
    job self = {.centers = centers, .part_size = group_size};
    KM_ALLOC(&pool, self.keys, k);
    KM_ALLOC(&pool, self.means, 2 * team->threads * centers->d);
    KM_TRY(km_pool_status(&pool));
    for (int j = 0; j < k; j++) self.keys[j].center = j;
    while (self.part_size < k) self.part_size *= 2;
    for (; self.part_size > group_size; self.part_size /= 2)
        KM_TRY(km_for_blocks(team, k, self.part_size, ROUNDS * k * (100.0 + centers->d), bisect,
                             &self));
    for (int j = 0; j < k; j++) order[j] = self.keys[j].center;
    return KM_OK;
}
