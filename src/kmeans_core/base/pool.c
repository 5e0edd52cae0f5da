#define _DEFAULT_SOURCE
#include "base/pool.h"

#include <stdlib.h>
#ifdef __linux__
#include <sys/mman.h>
#endif

#ifndef __has_feature
#define __has_feature(feature) 0
#endif
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(address, size) ((void)0)
#endif

enum { CACHE_LINE = 64, HUGE_PAGE = 2 << 20 };

/* Kernels may read two of the widest vectors past the end. The rest of the tail is a margin. */
enum { OVERREAD = 128, TAIL = 256 };

/* ASan knows only malloc's bounds, so it would miss a stray access to the padding. */
static void poison(const void *begin, const void *end) {
    ASAN_POISON_MEMORY_REGION(begin, (const char *)end - (const char *)begin);
}

static void *allocate(km_pool *pool, int64_t count, size_t size, bool zeroed) {
    size_t bytes;
    pool->failed |= __builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX / 2;
    if (pool->failed) return NULL;
    /* Faulting in small pages would cost more than a pass over the data. */
    size_t alignment = bytes >= HUGE_PAGE ? HUGE_PAGE : CACHE_LINE;
    size_t total = sizeof(void *) + alignment + bytes + TAIL;
    void **block = zeroed ? calloc(1, total) : malloc(total);
    pool->failed = !block;
    if (!block) return NULL;
    *block = pool->last;
    pool->last = block;
    char *start = (char *)(block + 1);
    start += -(uintptr_t)start & (alignment - 1);
#ifdef MADV_HUGEPAGE
    if (alignment == HUGE_PAGE) madvise(start, bytes, MADV_HUGEPAGE);
#endif
    memset(start + bytes, 0, TAIL);
    poison(block + 1, start);
    poison(start + bytes + OVERREAD, (char *)block + total);
    return start;
}

void *km_pool_alloc(km_pool *pool, int64_t count, size_t size) {
    return allocate(pool, count, size, false);
}

void *km_pool_alloc_zeros(km_pool *pool, int64_t count, size_t size) {
    return allocate(pool, count, size, true);
}

void km_pool_free(km_pool *pool) {
    while (pool->last) {
        void **block = pool->last;
        pool->last = *block;
        free(block);
    }
    pool->failed = false;
}
