/* A binary heap of (key, index) pairs, held in two arrays that the caller owns.

   Pairs are ordered by key and then by index, so the top does not depend on the order of insertion.
   Callers pass `order` as a constant, and the comparison is specialised when it is inlined. */
#pragma once

#include "base/base.h"

typedef enum { KM_MIN_HEAP, KM_MAX_HEAP } km_heap_order;

typedef struct {
    double *keys;
    int32_t *indices;
    int32_t size;
} km_heap;

/* Tells whether the pair at position `at` belongs nearer the top than the given pair. */
KM_INLINE bool km_heap_precedes(km_heap heap, km_heap_order order, int64_t at, double key,
                                int32_t index) {
    if (order == KM_MAX_HEAP)
        return heap.keys[at] > key || (heap.keys[at] == key && heap.indices[at] > index);
    return heap.keys[at] < key || (heap.keys[at] == key && heap.indices[at] < index);
}

KM_INLINE void km_heap_set(km_heap heap, int64_t at, double key, int32_t index) {
    heap.keys[at] = key;
    heap.indices[at] = index;
}

/* Replaces the pair at `at`, whose subtrees must be heaps. Position 0 is the top. */
KM_INLINE void km_heap_sift_down(km_heap heap, km_heap_order order, int64_t at, double key,
                                 int32_t index) {
    for (int64_t child; (child = 2 * at + 1) < heap.size; at = child) {
        child += child + 1 < heap.size &&
                 km_heap_precedes(heap, order, child + 1, heap.keys[child], heap.indices[child]);
        if (!km_heap_precedes(heap, order, child, key, index)) break;
        km_heap_set(heap, at, heap.keys[child], heap.indices[child]);
    }
    km_heap_set(heap, at, key, index);
}

KM_INLINE void km_heapify(km_heap heap, km_heap_order order) {
    for (int64_t at = heap.size / 2 - 1; at >= 0; at--)
        km_heap_sift_down(heap, order, at, heap.keys[at], heap.indices[at]);
}

/* The arrays must have space for one more pair. */
KM_INLINE void km_heap_push(km_heap *heap, km_heap_order order, double key, int32_t index) {
    int64_t at = heap->size++;
    for (; at > 0 && !km_heap_precedes(*heap, order, (at - 1) / 2, key, index); at = (at - 1) / 2)
        km_heap_set(*heap, at, heap->keys[(at - 1) / 2], heap->indices[(at - 1) / 2]);
    km_heap_set(*heap, at, key, index);
}

/* Moves the top just past the new end, so that emptying a max-heap sorts it in ascending order. */
KM_INLINE void km_heap_pop(km_heap *heap, km_heap_order order) {
    int32_t last = --heap->size, index = heap->indices[last];
    double key = heap->keys[last];
    km_heap_set(*heap, last, heap->keys[0], heap->indices[0]);
    km_heap_sift_down(*heap, order, 0, key, index);
}

/* Keeps the smallest pairs in a max-heap: the given pair replaces the top if it is smaller. */
KM_INLINE void km_heap_keep_smallest(km_heap heap, double key, int32_t index) {
    if (km_heap_precedes(heap, KM_MAX_HEAP, 0, key, index))
        km_heap_sift_down(heap, KM_MAX_HEAP, 0, key, index);
}
