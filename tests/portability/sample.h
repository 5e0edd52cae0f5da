/* The input of a job: rows that are the same on every machine, and a hash of the job's results. */
#pragma once

#include "lloyd/dataset.h"

#include <stdio.h>
#include <stdlib.h>

#define REQUIRE(condition)                                                                         \
    do {                                                                                           \
        if (condition) break;                                                                      \
        fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, __LINE__, #condition);                    \
        exit(EXIT_FAILURE);                                                                        \
    } while (0)

#define REQUIRE_OK(call) REQUIRE((call) == KM_OK)

typedef enum { BY_ROW, BY_COLUMN, SPARSE } storage;

typedef struct {
    const char *name;
    int n, d, k;
    km_dtype dtype; /* KM_FLOAT32, KM_FLOAT64 or KM_UINT8 */
    storage storage;
    bool weighted;
    double offset;
} sample_spec;

typedef struct {
    km_pool pool;
    km_team team;
    km_dataset data;
    km_rows points; /* the first k rows, as dense doubles */
    int k;
    uint64_t random_state, hash;
} sample;

void make_sample(sample *self, const sample_spec *spec, int threads);
void free_sample(sample *self);

/* Returns zeroed memory that is freed with the sample. */
void *allocate(sample *self, int64_t count, size_t size);
#define ALLOCATE(self, type, count) ((type *)allocate(self, count, sizeof(type)))

/* Returns pseudo-random numbers in [0, 1). */
double *uniforms(sample *self, int64_t count);

/* Adds the bytes to the sample's hash. */
void record(sample *self, const void *bytes, size_t size);
#define RECORD(self, values, count) record(self, values, (count) * sizeof *(values))
