#include "base/openmp.h"

#ifdef _OPENMP
#include <omp.h>

#include "base/host.h"

/* These belong to LLVM's runtime, which Intel's shares. Conda installs it under libgomp's name
   too, so the compiler does not tell which one is in use. */
#ifdef KMP_VERSION_MAJOR
int32_t __kmpc_global_num_threads(void *location);
static bool is_llvm(void) { return true; }
#else
__attribute__((weak)) int32_t __kmpc_global_num_threads(void *location);
__attribute__((weak)) size_t kmp_get_stacksize_s(void);
static bool is_llvm(void) { return __kmpc_global_num_threads != NULL; }
#endif

/* A thread is started twice for a nested team, at about 50,000 cycles each time. */
static const double MIN_CYCLES_PER_NEW_THREAD = 2e5;

/* LLVM's threads call malloc as they start, and glibc then reserves this much for an arena. */
static const size_t ARENA_BYTES = 128 << 20;

/* Whether the runtime may count on threads that exist only in an ancestor of this process. */
static bool has_lost_threads;

/* The size of the calling thread's last team, whose threads the runtime keeps. */
static _Thread_local int kept_threads = 1;

/* What the thread that forks hands on to the child. */
static _Thread_local bool forks_with_lost_threads;
static _Thread_local int limit_at_fork;

static bool llvm_has_threads(void) { return __kmpc_global_num_threads(NULL) > 1; }

/* LLVM has one pool for the process. libgomp has one for each thread that starts teams, and of
   those only the thread that forked lives on. */
static bool is_pool_lost(void) { return has_lost_threads && (is_llvm() || km_is_main_thread()); }

/* Returns the bytes of a thread's stack, or 0 for the system's default. */
static size_t stack_bytes(void) {
    if (is_llvm()) return kmp_get_stacksize_s();
    size_t bytes = km_size_in_environment("OMP_STACKSIZE");
    return bytes ? bytes : km_size_in_environment("GOMP_STACKSIZE");
}

static int startable_threads(int wanted) {
    return km_startable_threads(wanted, stack_bytes(), is_llvm() ? ARENA_BYTES : 0);
}

/* libgomp starts new threads for a nested team, and leaves its pool alone. LLVM has no such way. */
static void run_without_pool(int threads, double cycles, void (*body)(void *, int), void *context) {
    threads = is_llvm() ? 1 : (int)fmin(threads, cycles / MIN_CYCLES_PER_NEW_THREAD);
    if (threads > 1) threads = 1 + startable_threads(threads - 1);
    if (threads <= 1) {
        body(context, 0);
        return;
    }
#pragma omp parallel num_threads(1)
#pragma omp parallel num_threads(threads)
    body(context, omp_get_thread_num());
}

void km_parallel(int threads, double cycles, void (*body)(void *, int), void *context) {
    if (is_pool_lost()) {
        run_without_pool(threads, cycles, body, context);
        return;
    }
    if (threads > kept_threads) threads = kept_threads + startable_threads(threads - kept_threads);
    kept_threads = threads;
#pragma omp parallel num_threads(threads)
    body(context, omp_get_thread_num());
}

int km_openmp_threads(void) {
    if (has_lost_threads && is_llvm()) return 1;
    return (int)km_min(omp_get_max_threads(), omp_get_num_procs());
}

bool km_has_openmp(void) { return true; }

/* libgomp does not tell whether it has threads, but it can have some only if it was here first. */
void km_after_load(void) {
    has_lost_threads =
        km_is_forked() &&
        (is_llvm() ? llvm_has_threads() : km_was_loaded_earlier((uintptr_t)omp_get_num_procs));
    km_openmp_threads(); /* LLVM reads the CPU affinity when it is first used. */
}

static bool stop_pool(void) {
#ifdef KM_OPENMP_CAN_PAUSE
    return omp_pause_resource_all(omp_pause_soft) == 0;
#else
    return false;
#endif
}

/* LLVM is not paused: a soft pause keeps its threads, and a hard one crashes it if a second thread
   has used it. It resets itself in the child instead, unless it began with KMP_INIT_AT_FORK off. */
void km_before_fork(void) {
    limit_at_fork = is_pool_lost() && is_llvm() ? 1 : omp_get_max_threads();
    if (is_llvm()) return;
    forks_with_lost_threads = is_pool_lost() || !stop_pool();
    kept_threads = 1;
}

void km_after_fork_in_child(void) {
    has_lost_threads = is_llvm() ? llvm_has_threads() : forks_with_lost_threads;
    kept_threads = 1;
    if (!has_lost_threads) omp_set_num_threads(limit_at_fork); /* LLVM's reset forgets it. */
}

#else
void km_parallel(int threads, double cycles, void (*body)(void *, int), void *context) {
    body(context, 0);
}

int km_openmp_threads(void) { return 1; }
bool km_has_openmp(void) { return false; }
void km_after_load(void) {}
void km_before_fork(void) {}
void km_after_fork_in_child(void) {}
#endif
