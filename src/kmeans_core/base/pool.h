/* Allocations that are checked once and freed together. */
#pragma once

#include "base/base.h"

typedef struct {
    void *last;
    bool failed;
} km_pool;

/* Returns uninitialised memory that is aligned to a cache line and safe to read 128 bytes past its
   end, or NULL on failure. */
void *km_pool_alloc(km_pool *pool, int64_t count, size_t size);
void *km_pool_alloc_zeros(km_pool *pool, int64_t count, size_t size);
void km_pool_free(km_pool *pool);

/* This marks a local pool that is freed on every return from its function. */
#define KM_SCOPED __attribute__((cleanup(km_pool_free)))

static inline km_status km_pool_status(const km_pool *pool) {
    return pool->failed ? KM_NO_MEMORY : KM_OK;
}

#define KM_ALLOC(pool, pointer, count) ((pointer) = km_pool_alloc(pool, count, sizeof *(pointer)))
#define KM_ALLOC_ZEROS(pool, pointer, count)                                                       \
    ((pointer) = km_pool_alloc_zeros(pool, count, sizeof *(pointer)))
