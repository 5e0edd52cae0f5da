#include "sample.h"

enum { BLOBS = 5 };

void *allocate(sample *self, int64_t count, size_t size) {
    void *block = km_pool_alloc_zeros(&self->pool, count, size);
    REQUIRE(block);
    return block;
}

/* This is Knuth's linear congruential generator. */
double *uniforms(sample *self, int64_t count) {
    double *drawn = ALLOCATE(self, double, count);
    for (int64_t i = 0; i < count; i++) {
        self->random_state = self->random_state * 6364136223846793005u + 1442695040888963407u;
        drawn[i] = (double)(self->random_state >> 11) * 0x1p-53;
    }
    return drawn;
}

/* The hash is FNV-1a. */
void record(sample *self, const void *bytes, size_t size) {
    for (size_t i = 0; i < size; i++) {
        self->hash = (self->hash ^ ((const uint8_t *)bytes)[i]) * 1099511628211u;
    }
}

/* Returns the value as it was stored. */
static double store(void *values, km_dtype dtype, int64_t at, double value) {
    if (dtype == KM_UINT8) return ((uint8_t *)values)[at] = (uint8_t)value;
    if (dtype == KM_FLOAT32) return ((float *)values)[at] = (float)value;
    return ((double *)values)[at] = value;
}

/* Rounds `matrix`, [n][d], to what the rows hold. */
static km_rows dense_rows(sample *self, const sample_spec *spec, double *matrix) {
    int n = spec->n, d = spec->d;
    int size = spec->dtype == KM_UINT8 ? 1 : spec->dtype == KM_FLOAT32 ? 4 : 8;
    int row_step = spec->storage == BY_ROW ? d : 1, column_step = spec->storage == BY_ROW ? 1 : n;
    void *values = allocate(self, n * d, size);
    for (int i = 0; i < n * d; i++) {
        matrix[i] = store(values, spec->dtype, i / d * row_step + i % d * column_step, matrix[i]);
    }
    return km_dense_rows(values, spec->dtype, n, d, row_step * size, column_step * size);
}

/* Does the same, and sets nine tenths of `matrix` to zero. */
static km_rows sparse_rows(sample *self, const sample_spec *spec, double *matrix) {
    int n = spec->n, d = spec->d, stored = 0;
    double *values = ALLOCATE(self, double, n *d), *draws = uniforms(self, n * d);
    int32_t *starts = ALLOCATE(self, int32_t, n + 1), *columns = ALLOCATE(self, int32_t, n *d);
    for (int i = 0; i < n * d; i++) {
        bool is_stored = draws[i] < 0.1;
        matrix[i] = is_stored ? store(values, spec->dtype, stored, matrix[i]) : 0;
        if (is_stored) columns[stored++] = i % d;
        starts[i / d + 1] = stored;
    }
    km_rows rows;
    REQUIRE(km_sparse_rows(&rows, values, spec->dtype, n, d, starts, columns, false, stored) ==
            KM_CSR_VALID);
    return rows;
}

void make_sample(sample *self, const sample_spec *spec, int threads) {
    *self = (sample){.team.threads = threads, .k = spec->k, .hash = 14695981039346656037u};
    int n = spec->n, d = spec->d;
    double *matrix = uniforms(self, n * d), *blobs = uniforms(self, BLOBS * d);
    for (int i = 0; i < n * d; i++) {
        matrix[i] = spec->offset + 5 * matrix[i] + 9 * blobs[i % (BLOBS * d)];
    }
    km_rows rows = (spec->storage == SPARSE ? sparse_rows : dense_rows)(self, spec, matrix);
    if (spec->weighted) rows.weights = uniforms(self, n);
    self->points =
        km_dense_rows(matrix, KM_FLOAT64, spec->k, d, d * sizeof *matrix, sizeof *matrix);
    REQUIRE_OK(km_dataset_init(&self->data, &self->team, &rows));
}

void free_sample(sample *self) {
    km_dataset_free(&self->data);
    km_pool_free(&self->pool);
}
