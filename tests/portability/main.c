/* Prints a digest of each job's results, to compare between builds and processors. It fails unless
   every SIMD level that runs here gives that digest, on one thread and on several.

   The first line names those levels. */
#include "jobs.h"

#include <inttypes.h>

enum { SEVERAL_THREADS = 3 };

static uint64_t digest_of(const job *task, const recipe *from, int threads) {
    sample input;
    make_sample(&input, from, threads);
    task->run(&input);
    free_sample(&input);
    return input.node_sums;
}

/* The level at or after *index that runs here, or NULL. */
static const km_kernels *next_level(int *index) {
    const km_kernels *level;
    bool runs = false;
    while ((level = km_simd_level((*index)++, &runs)) && !runs) {
    }
    return level;
}

static bool levels_agree(const job *task, const recipe *from) {
    int index = 0;
    km_simd = next_level(&index);
    uint64_t expected = digest_of(task, from, 1);
    printf("%s on %s: %016" PRIx64 "\n", task->name, from->name, expected);
    bool agree = true;
    for (index = 0; (km_simd = next_level(&index));) {
        if (digest_of(task, from, SEVERAL_THREADS) == expected) continue;
        fprintf(stderr, "%s on %s differs at %s\n", task->name, from->name, km_simd->name);
        agree = false;
    }
    return agree;
}

int main(void) {
    for (int index = 0; (km_simd = next_level(&index));) printf("%s ", km_simd->name);
    printf("\n");
    bool agree = true;
    for (const job *task = JOBS; task->name; task++) {
        for (const recipe *from = RECIPES; from->name; from++) agree &= levels_agree(task, from);
    }
    return agree ? EXIT_SUCCESS : EXIT_FAILURE;
}
