/* Each job runs on every sample and records the values that could reach a result. Counts of work
   depend on the SIMD level and the threads, so they are left out. */
#pragma once

#include "sample.h"

typedef struct {
    const char *name;
    void (*run)(sample *self);
} job;

/* Both end with an entry that has no name. */
extern const job JOBS[];
extern const sample_spec SAMPLE_SPECS[];
