#include "base/compare.h"

#include "base/loops.h"

#include <stdatomic.h>

/* A task takes a few microseconds, at the speed of the last-level cache. */
enum { BYTES_PER_TASK = 1 << 16, BYTES_PER_CYCLE = 12 };

typedef struct {
    const char *first, *second;
    atomic_bool differs;
} job;

static void compare_block(void *context, km_span block, int thread) {
    job *self = context;
    if (atomic_load(&self->differs)) return;
    if (memcmp(self->first + block.first, self->second + block.first, block.count) != 0)
        atomic_store(&self->differs, true);
}

km_status km_compare_bytes(km_team *team, const char *first, const char *second, int64_t n_bytes,
                           bool *are_equal) {
    job self = {.first = first, .second = second};
    double cycles = (double)n_bytes / BYTES_PER_CYCLE;
    KM_TRY(km_for_blocks(team, n_bytes, BYTES_PER_TASK, cycles, compare_block, &self));
    *are_equal = !atomic_load(&self.differs);
    return KM_OK;
}
