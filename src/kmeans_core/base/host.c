#define _GNU_SOURCE
#include "base/host.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

size_t km_size_in_environment(const char *name) {
    static const char UNITS[] = "bkmg";
    const char *text = getenv(name);
    size_t count = 0;
    char letter = 'k';
    if (text) sscanf(text, "%zu %c", &count, &letter);
    const char *unit = strchr(UNITS, tolower((unsigned char)letter));
    return unit ? count << (10 * (unit - UNITS)) : 0;
}

#ifdef __linux__
#include <link.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

bool km_is_forked(void) {
    enum { PF_FORKNOEXEC = 0x40 }; /* a bit of the ninth field: see proc_pid_stat(5) */
    char line[256] = "";
    FILE *file = fopen("/proc/self/stat", "re");
    if (!file) return true;
    size_t length = fread(line, 1, sizeof line - 1, file);
    fclose(file);
    const char *name_end = memrchr(line, ')', length);
    unsigned flags = PF_FORKNOEXEC;
    if (name_end) sscanf(name_end, ") %*c %*d %*d %*d %*d %*d %u", &flags);
    return flags & PF_FORKNOEXEC;
}

bool km_is_main_thread(void) { return syscall(SYS_gettid) == getpid(); }

static bool holds(const struct dl_phdr_info *library, uintptr_t address) {
    for (int i = 0; i < library->dlpi_phnum; i++) {
        uintptr_t offset = address - library->dlpi_addr - library->dlpi_phdr[i].p_vaddr;
        if (library->dlpi_phdr[i].p_type == PT_LOAD && offset < library->dlpi_phdr[i].p_memsz)
            return true;
    }
    return false;
}

/* Libraries are visited in the order of loading, until one gives a result other than 0. */
static int find_first(struct dl_phdr_info *library, size_t size, void *address) {
    return holds(library, (uintptr_t)find_first) ? -1 : holds(library, (uintptr_t)address);
}

bool km_was_loaded_earlier(uintptr_t address) {
    return dl_iterate_phdr(find_first, (void *)address) > 0;
}

/* This covers a thread's guard page and the runtime's records: malloc grows by up to 1 MB. */
static const size_t SPARE_BYTES = 1 << 20;

typedef struct {
    pthread_t thread;
    pthread_mutex_t *gate;
    long id;
    void *memory;
} trial_thread;

static void *wait_at_gate(void *context) {
    trial_thread *self = context;
    self->id = syscall(SYS_gettid);
    pthread_mutex_lock(self->gate);
    pthread_mutex_unlock(self->gate);
    return NULL;
}

/* The stack is mapped here, because glibc would hold on to one of its own after the trial. */
static bool start_trial(trial_thread *self, size_t stack_bytes, size_t total_bytes) {
    self->memory = mmap(NULL, total_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (self->memory == MAP_FAILED) return false;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    bool has_started = mprotect(self->memory, stack_bytes, PROT_READ | PROT_WRITE) == 0 &&
                       pthread_attr_setstack(&attributes, self->memory, stack_bytes) == 0 &&
                       pthread_create(&self->thread, &attributes, wait_at_gate, self) == 0;
    pthread_attr_destroy(&attributes);
    if (!has_started) munmap(self->memory, total_bytes);
    return has_started;
}

static void end_trial(trial_thread *self, size_t total_bytes) {
    pthread_join(self->thread, NULL);
    munmap(self->memory, total_bytes);
    /* A joined thread counts against the limit on tasks until the kernel has released it. */
    while (syscall(SYS_tgkill, getpid(), self->id, 0) == 0) sched_yield();
}

static size_t default_stack_bytes(void) {
    size_t bytes = 0;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_getstacksize(&attributes, &bytes);
    pthread_attr_destroy(&attributes);
    return bytes;
}

int km_startable_threads(int wanted, size_t stack_bytes, size_t reserved_bytes) {
    trial_thread *trials = calloc(wanted, sizeof *trials);
    if (!trials) return 0;
    stack_bytes = (stack_bytes ? stack_bytes : default_stack_bytes()) + SPARE_BYTES;
    pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&gate);
    int started = 0;
    for (; started < wanted; started++) {
        trials[started].gate = &gate;
        if (!start_trial(&trials[started], stack_bytes, stack_bytes + reserved_bytes)) break;
    }
    pthread_mutex_unlock(&gate);
    for (int t = 0; t < started; t++) end_trial(&trials[t], stack_bytes + reserved_bytes);
    free(trials);
    return started;
}

#else
bool km_is_forked(void) { return false; }
bool km_is_main_thread(void) { return true; }
bool km_was_loaded_earlier(uintptr_t address) { return true; }
int km_startable_threads(int wanted, size_t stack_bytes, size_t reserved_bytes) { return wanted; }
#endif
