/* Parallel loops over a range, which km_parallel_for runs in blocks of consecutive indices. */
#pragma once

#include "base/team.h"

typedef void km_block_task(void *context, km_span block, int thread);

typedef struct {
    int64_t n;
    int block_size;
    km_block_task *run_block; /* if this is NULL, `run_index` is called for each index */
    km_task *run_index;
    void *context;
} km_loop;

static inline void km_run_block(void *context, int64_t task, int thread) {
    const km_loop *loop = context;
    km_span block = km_block(task, loop->block_size, loop->n);
    if (loop->run_block) loop->run_block(loop->context, block, thread);
    for (int i = 0; loop->run_index && i < block.count; i++)
        loop->run_index(loop->context, block.first + i, thread);
}

/* Calls `run` on each block of 0..n-1. `cycles` is a rough total, as for km_parallel_for. */
static inline km_status km_for_blocks(km_team *team, int64_t n, int block_size, double cycles,
                                      km_block_task *run, void *context) {
    km_loop loop = {.n = n, .block_size = block_size, .run_block = run, .context = context};
    return km_parallel_for(team, km_ceil_div(n, block_size), cycles, km_run_block, &loop);
}

/* Calls `run` on each index. One thread takes a whole block, in order. */
static inline km_status km_for_each(km_team *team, int64_t n, int block_size, double cycles,
                                    km_task *run, void *context) {
    km_loop loop = {.n = n, .block_size = block_size, .run_index = run, .context = context};
    return km_parallel_for(team, km_ceil_div(n, block_size), cycles, km_run_block, &loop);
}
