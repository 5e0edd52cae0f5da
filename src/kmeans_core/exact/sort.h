/* A stable sort of distances with their indices, in linear time. */
#pragma once

#include "base/pool.h"

typedef struct {
    double *keys;
    int32_t *indices;
} km_pairs;

static inline km_pairs km_pairs_for(int64_t count, km_pool *pool) {
    return (km_pairs){.keys = km_pool_alloc(pool, count, sizeof(double)),
                      .indices = km_pool_alloc(pool, count, sizeof(int32_t))};
}

/* Sorts by key, and overwrites `spare`. No key may be NaN or have its sign bit set. */
void km_sort_pairs(km_pairs pairs, km_pairs spare, int count);
