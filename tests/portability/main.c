/* Prints a hash of each job's results, to compare between builds and processors. It fails unless
   every SIMD level that runs here gives that hash, on one thread and on several.

   The first line names those levels. */
#include "jobs.h"

#include <inttypes.h>

enum { SEVERAL_THREADS = 3 };

static uint64_t hash_of(const job *task, const sample_spec *spec, int threads) {
    sample input;
    make_sample(&input, spec, threads);
    task->run(&input);
    free_sample(&input);
    return input.hash;
}

/* Returns the level at or after *index that runs here, or NULL. */
static const km_kernels *next_level(int *index) {
    const km_kernels *level;
    bool runs = false;
    while ((level = km_simd_level((*index)++, &runs)) && !runs) {
    }
    return level;
}

static bool levels_agree(const job *task, const sample_spec *spec) {
    int index = 0;
    km_simd = next_level(&index);
    uint64_t expected = hash_of(task, spec, 1);
    printf("%s on %s: %016" PRIx64 "\n", task->name, spec->name, expected);
    bool agree = true;
    for (index = 0; (km_simd = next_level(&index));) {
        if (hash_of(task, spec, SEVERAL_THREADS) == expected) continue;
        fprintf(stderr, "%s on %s differs at %s\n", task->name, spec->name, km_simd->name);
        agree = false;
    }
    return agree;
}

int main(void) {
    for (int index = 0; (km_simd = next_level(&index));) printf("%s ", km_simd->name);
    printf("\n");
    bool agree = true;
    for (const job *task = JOBS; task->name; task++) {
        for (const sample_spec *spec = SAMPLE_SPECS; spec->name; spec++)
            agree &= levels_agree(task, spec);
    }
    return agree ? EXIT_SUCCESS : EXIT_FAILURE;
}
