/* The forms in which rows are passed to kernels. */
#pragma once

#include "simd/dtype.h"

enum {
    KM_TILE = 32,            /* rows that a kernel takes at once, one to a lane */
    KM_OVERREAD = 64,        /* bytes that a kernel may read past the end of a row */
    KM_PREFETCH_BYTES = 512, /* bytes of a listed row that callers prefetch */
};

/* The squares of values up to this size cannot overflow, summed over any number of features. */
#define KM_MAX_VALUE 1e145

/* Up to a tile of rows, each contiguous, of doubles or floats. The last one is repeated to fill
   `row`. */
typedef struct {
    const void *row[KM_TILE];
    int count;
    bool is_float64;
    ptrdiff_t prefetch_offset; /* bytes from a row to the next one of its lane, or 0 */
} km_batch;

/* Points stored by column: feature j of point i is element j * stride + i. With a `block_stride`
   it is element j % 16 * stride + j / 16 * block_stride + i, the order in which distances read. */
typedef struct {
    const void *values;
    int64_t stride, d;
    bool is_float64;
    int64_t block_stride;
    bool absolute; /* whether distances sum absolute differences, rather than their squares */
} km_columns;

typedef struct {
    double max_abs;    /* the largest |x|; NaN if any x is not finite */
    double spread;     /* the largest |x - origin| */
    double lowest_bit; /* a lower bound on the value of any set bit */
} km_value_range;
