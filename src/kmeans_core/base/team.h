/* The one parallel loop. */
#pragma once

#include "base/base.h"

typedef struct {
    int threads;
    int (*interrupted)(void); /* polled on the calling thread; may be NULL */
    double next_poll;
} km_team;

typedef void km_task(void *context, int64_t task, int thread);

/* Runs tasks 0..count-1 in any order. `cycles`, a rough total, keeps small jobs on one thread. */
km_status km_parallel_for(km_team *team, int64_t count, double cycles, km_task *run, void *context);

/* Checks for an interrupt in a long serial loop. km_parallel_for polls by itself. */
km_status km_poll(km_team *team);

/* Tells a task that cannot be made short whether its loop was interrupted. It may then skip its
   work, since the results are discarded. */
bool km_task_is_cancelled(void);

/* Returns the rows for each task: few enough to balance the threads and to allow interrupts. */
int km_block_rows(const km_team *team, int64_t n, double cycles_per_row, int max_rows);

/* The rows of one task. */
typedef struct {
    int64_t first;
    int count;
} km_span;

static inline km_span km_block(int64_t task, int block_rows, int64_t n) {
    int64_t first = task * block_rows;
    return (km_span){.first = first, .count = (int)km_min(block_rows, n - first)};
}
