#define _POSIX_C_SOURCE 200809L /* for nanosleep */

#include "base/team.h"

#include <stdatomic.h>
#include <time.h>

#include "base/float_mode.h"
#include "base/openmp.h"

/* An interrupt is noticed within a poll and a task, which is too soon for a person to feel. */
static const double POLL_SECONDS = 0.04, MAX_TASK_CYCLES = 3e7;
static const double CYCLES_BETWEEN_CLOCK_READS = 1e5;

/* A wait for long tasks sleeps for a hundredth of the shortest of them at a time. */
enum { WAIT_NANOSECONDS = 100000 };

/* Waking a thread costs about this much. */
static const double MIN_CYCLES_PER_THREAD = 1.5e4;

static double seconds_now(void) {
    struct timespec clock;
    timespec_get(&clock, TIME_UTC);
    return (double)clock.tv_sec + 1e-9 * (double)clock.tv_nsec;
}

km_status km_poll(km_team *team) {
    if (!team->interrupted) return KM_OK;
    double now = seconds_now();
    if (team->next_poll == 0) team->next_poll = now + POLL_SECONDS;
    if (now < team->next_poll) return KM_OK;
    team->next_poll = now + POLL_SECONDS;
    return team->interrupted() ? KM_INTERRUPTED : KM_OK;
}

/* Where other processes hold the cores, a loop waits a whole time slice for a thread that is not
   running. After such a stall, loops shorter than it run on one thread for a while, and for twice
   as long each time that it recurs at once. */
static const double MIN_STALL_SECONDS = 5e-4, MAX_BACKOFF_SECONDS = 0.25;
static const double CYCLES_PER_SECOND = 3e9;

static _Thread_local struct {
    double stall, length, end;
} backoff;

static bool is_backing_off(double cycles) {
    if (cycles >= backoff.stall * CYCLES_PER_SECOND) return false;
    if (fabs(backoff.end - seconds_now()) > MAX_BACKOFF_SECONDS) backoff.stall = 0;
    return backoff.stall > 0 && seconds_now() < backoff.end;
}

static void update_backoff(double since, double work) {
    double now = seconds_now(), wait = now - since - work;
    if (wait < MIN_STALL_SECONDS) return;
    double length = since < backoff.end + backoff.length ? 2 * backoff.length : 2 * wait;
    backoff.stall = wait;
    backoff.length = fmin(length, MAX_BACKOFF_SECONDS);
    backoff.end = now + backoff.length;
}

/* This is work stealing. Each thread starts on its own queue, which keeps the same rows in the same
   core's cache from pass to pass, and then takes tasks from the other queues. */
typedef struct {
    _Alignas(64) atomic_llong next;
    int64_t end;
} task_queue;

enum { MAX_QUEUES = 64 };

typedef struct {
    task_queue queues[MAX_QUEUES];
    int n_queues;
    atomic_bool stopped;
    atomic_int n_working;
    bool has_long_tasks;
    _Atomic double max_work_seconds; /* the longest that a thread worked, in seconds */
    km_team *team;
    int64_t tasks_per_poll;
    km_task *run;
    void *context;
} job;

/* The loop that this thread is working on, if its tasks are long. */
static _Thread_local struct {
    job *loop;
    int thread;
} current;

bool km_task_is_cancelled(void) {
    job *loop = current.loop;
    if (!loop) return false;
    if (current.thread == 0 && !atomic_load(&loop->stopped)) {
        if (km_poll(loop->team) != KM_OK) atomic_store(&loop->stopped, true);
        current.loop = loop; /* A signal handler may have run a loop of its own. */
    }
    return atomic_load(&loop->stopped);
}

static void run_tasks(job *self, int thread) {
    int64_t until_poll = self->tasks_per_poll;
    for (int offset = 0; offset < self->n_queues; offset++) {
        task_queue *tasks = &self->queues[(thread + offset) % self->n_queues];
        int64_t task;
        while ((task = atomic_fetch_add(&tasks->next, 1)) < tasks->end) {
            if (atomic_load(&self->stopped)) return;
            self->run(self->context, task, thread);
            if (thread == 0 && --until_poll == 0 && !atomic_load(&self->stopped)) {
                until_poll = self->tasks_per_poll;
                if (km_poll(self->team) != KM_OK) atomic_store(&self->stopped, true);
            }
        }
    }
}

static void work(job *self, int thread) {
    if (!self->has_long_tasks) {
        run_tasks(self, thread);
        return;
    }
    current.loop = self;
    current.thread = thread;
    atomic_fetch_add(&self->n_working, 1);
    run_tasks(self, thread);
    atomic_fetch_sub(&self->n_working, 1);
    /* Only the calling thread can poll, so it keeps doing so until the others have finished. */
    while (thread == 0 && atomic_load(&self->n_working) > 0 && !km_task_is_cancelled())
        nanosleep(&(struct timespec){.tv_nsec = WAIT_NANOSECONDS}, NULL);
    current.loop = NULL;
}

/* A thread of the pool has the mode of whoever started it, which may be another library. */
static void work_in_default_mode(job *self, int thread) {
    if (km_has_default_float_mode()) {
        work(self, thread);
        return;
    }
    fenv_t previous;
    fegetenv(&previous);
    km_use_default_float_mode();
    work(self, thread);
    fesetenv(&previous);
}

static void timed_work(void *context, int thread) {
    job *self = context;
    double start = seconds_now();
    work_in_default_mode(self, thread);
    double elapsed = seconds_now() - start, longest = 0;
    while (longest < elapsed &&
           !atomic_compare_exchange_weak(&self->max_work_seconds, &longest, elapsed)) {
    }
}

km_status km_parallel_for(km_team *team, int64_t count, double cycles, km_task *run,
                          void *context) {
    /* A loop uses all threads or one, since OpenMP runtimes rebuild their pool for a new size. */
    bool parallel = team->threads > 1 && count > 1 && cycles >= 2 * MIN_CYCLES_PER_THREAD &&
                    !is_backing_off(cycles);
    job self;
    self.n_queues = parallel ? (int)km_min(team->threads, MAX_QUEUES) : 1;
    for (int s = 0; s < self.n_queues; s++) {
        atomic_init(&self.queues[s].next, count * s / self.n_queues);
        self.queues[s].end = count * (s + 1) / self.n_queues;
    }
    atomic_init(&self.stopped, false);
    atomic_init(&self.n_working, 0);
    self.has_long_tasks = cycles > MAX_TASK_CYCLES * count;
    self.team = team;
    self.tasks_per_poll = 1 + (int64_t)(CYCLES_BETWEEN_CLOCK_READS * count / (cycles + 1));
    self.run = run;
    self.context = context;
    if (parallel) {
        atomic_init(&self.max_work_seconds, 0);
        double start = seconds_now();
        km_parallel(team->threads, cycles, timed_work, &self);
        update_backoff(start, atomic_load(&self.max_work_seconds));
    } else {
        work(&self, 0);
    }
    return atomic_load(&self.stopped) ? KM_INTERRUPTED : KM_OK;
}

int km_block_rows(const km_team *team, int64_t n, double cycles_per_row, int max_rows) {
    int64_t balanced = team->threads > 1 ? n / (8 * team->threads) : n;
    int64_t worthwhile = (int64_t)(MIN_CYCLES_PER_THREAD / cycles_per_row);
    int64_t interruptible = (int64_t)(MAX_TASK_CYCLES / cycles_per_row);
    int64_t rows = km_min(km_min(km_max(balanced, worthwhile), interruptible), km_min(max_rows, n));
    return (int)km_round_up(km_max(rows, 1), 32);
}
