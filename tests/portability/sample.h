/* What a job is given: rows that are the same on every machine, and a digest for its results. */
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

#define MUST(call) REQUIRE((call) == KM_OK)

typedef enum { BY_ROW, BY_COLUMN, SPARSE } storage;

typedef struct {
    const char *name;
    int n, d, k;
    km_dtype dtype; /* KM_FLOAT32, KM_FLOAT64 or KM_UINT8 */
    storage storage;
    bool weighted;
    double offset;
} recipe;

typedef struct {
    km_pool pool;
    km_team team;
    km_dataset data;
    km_rows points; /* the first k rows, as dense doubles */
    int k;
    uint64_t random_state, node_sums;
} sample;

void make_sample(sample *self, const recipe *from, int threads);
void free_sample(sample *self);

/* Zeroed, and freed with the sample. */
void *take(sample *self, int64_t count, size_t size);
#define TAKE(self, type, count) ((type *)take(self, count, sizeof(type)))

/* In [0, 1). */
double *uniforms(sample *self, int64_t count);

void record(sample *self, const void *bytes, size_t size);
#define RECORD(self, values, count) record(self, values, (count) * sizeof *(values))
