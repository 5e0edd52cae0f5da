/* A thread's floating-point mode: its rounding, its traps, and whether it flushes subnormals.
   Results and error bounds hold in the default mode only, and a host may have set another. */
#pragma once

#include <fenv.h>

#include "base/base.h"

/* This reads one register, where fegetenv and fesetenv would take hundreds of cycles. */
static inline bool km_has_default_float_mode(void) {
#if defined(__x86_64__)
    enum { EXCEPTION_FLAGS = 0x3f, DEFAULT_MXCSR = 0x1f80 };
    return (__builtin_ia32_stmxcsr() & ~EXCEPTION_FLAGS) == DEFAULT_MXCSR;
#elif defined(__aarch64__)
    uint64_t control;
    __asm__ volatile("mrs %0, fpcr" : "=r"(control));
    return control == 0;
#else
    return false;
#endif
}

static inline void km_use_default_float_mode(void) { fesetenv(FE_DFL_ENV); }
