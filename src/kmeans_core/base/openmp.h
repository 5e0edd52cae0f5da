/* The only code that knows of OpenMP. Its runtimes end the process if a thread cannot start, and
   wait for ever for threads that a fork() left behind, so both are ruled out here. */
#pragma once

#include "base/base.h"

/* Runs `body` on up to `threads` threads. The caller is thread 0, and may be the only one. */
void km_parallel(int threads, double cycles, void (*body)(void *context, int thread),
                 void *context);

/* Returns the threads that CPU affinity, OMP_NUM_THREADS and omp_set_num_threads allow. */
int km_openmp_threads(void);
bool km_has_openmp(void);

/* These are to be called once the library is loaded, before each fork(), and in each child. */
void km_after_load(void);
void km_before_fork(void);
void km_after_fork_in_child(void);
