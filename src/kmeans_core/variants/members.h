/* The row indices of each cluster in ascending order, found by a counting sort. */
#pragma once

#include "base/pool.h"

typedef struct {
    int64_t *starts; /* cluster j has rows[starts[j]] up to rows[starts[j + 1]] */
    int64_t *rows;
} km_members;

/* Rows with a negative label are left out. Nothing is done if the pool has failed. */
static inline km_members km_members_of(km_pool *pool, const int32_t *labels, int64_t n, int k) {
    km_members members;
    KM_ALLOC_ZEROS(pool, members.starts, (int64_t)k + 2);
    if (!KM_ALLOC(pool, members.rows, n)) return members;
    for (int64_t row = 0; row < n; row++)
        members.starts[(int64_t)labels[row] + 2] += labels[row] >= 0;
    for (int j = 0; j < k; j++) members.starts[j + 2] += members.starts[j + 1];
    for (int64_t row = 0; row < n; row++) {
        if (labels[row] >= 0) members.rows[members.starts[labels[row] + 1]++] = row;
    }
    return members;
}

typedef struct {
    const int64_t *rows;
    int64_t count;
} km_member_span;

static inline km_member_span km_members_in(km_members members, int64_t cluster) {
    const int64_t *starts = members.starts + cluster;
    return (km_member_span){.rows = members.rows + starts[0], .count = starts[1] - starts[0]};
}
