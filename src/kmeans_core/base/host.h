/* What the operating system knows of this process. Only Linux is asked: elsewhere, a process counts
   as not forked, and as having room for any number of threads. */
#pragma once

#include "base/base.h"

/* Returns whether this process came from fork() with no exec() since. */
bool km_is_forked(void);
bool km_is_main_thread(void);

/* Returns whether the shared library that holds this address was loaded before ours. */
bool km_was_loaded_earlier(uintptr_t address);

/* Returns how many of `wanted` more threads can run at once, by trying. Each has a stack of
   `stack_bytes`, or the default for 0, and `reserved_bytes` of address space besides. */
int km_startable_threads(int wanted, size_t stack_bytes, size_t reserved_bytes);

/* Returns the bytes in a variable such as OMP_STACKSIZE, or 0. The default unit is the kilobyte. */
size_t km_size_in_environment(const char *name);
