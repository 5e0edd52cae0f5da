#include "sample.h"

enum { BLOBS = 5 };

void *take(sample *self, int64_t count, size_t size) {
    void *block = km_pool_alloc_zeros(&self->pool, count, size);
    REQUIRE(block);
    return block;
}

/* Knuth's linear congruential generator. */
double *uniforms(sample *self, int64_t count) {
    double *drawn = TAKE(self, double, count);
    for (int64_t i = 0; i < count; i++) {
        self->random_state = self->random_state * 6364136223846793005u + 1442695040888963407u;
        drawn[i] = (double)(self->random_state >> 11) * 0x1p-53;
    }
    return drawn;
}

/* FNV-1a. */
void record(sample *self, const void *bytes, size_t size) {
    for (size_t i = 0; i < size; i++) {
        self->node_sums = (self->node_sums ^ ((const uint8_t *)bytes)[i]) * 1099511628211u;
    }
}

/* Returns the value as it was stored. */
static double store(void *values, km_dtype dtype, int64_t at, double value) {
    if (dtype == KM_UINT8) return ((uint8_t *)values)[at] = (uint8_t)value;
    if (dtype == KM_FLOAT32) return ((float *)values)[at] = (float)value;
    return ((double *)values)[at] = value;
}

/* Rounds `table`, [n][d], to what the rows hold. */
static km_rows dense_rows(sample *self, const recipe *from, double *table) {
    int n = from->n, d = from->d;
    int size = from->dtype == KM_UINT8 ? 1 : from->dtype == KM_FLOAT32 ? 4 : 8;
    int row_step = from->storage == BY_ROW ? d : 1, column_step = from->storage == BY_ROW ? 1 : n;
    void *values = take(self, n * d, size);
    for (int i = 0; i < n * d; i++) {
        table[i] = store(values, from->dtype, i / d * row_step + i % d * column_step, table[i]);
    }
    return km_dense_rows(values, from->dtype, n, d, row_step * size, column_step * size);
}

/* Likewise, and zeroes most of it. */
static km_rows sparse_rows(sample *self, const recipe *from, double *table) {
    int n = from->n, d = from->d, stored = 0;
    double *values = TAKE(self, double, n *d), *luck = uniforms(self, n * d);
    int32_t *starts = TAKE(self, int32_t, n + 1), *columns = TAKE(self, int32_t, n *d);
    for (int i = 0; i < n * d; i++) {
        bool kept = luck[i] < 0.1;
        table[i] = kept ? store(values, from->dtype, stored, table[i]) : 0;
        if (kept) columns[stored++] = i % d;
        starts[i / d + 1] = stored;
    }
    km_rows rows;
    REQUIRE(km_sparse_rows(&rows, values, from->dtype, n, d, starts, columns, false, stored) ==
            KM_CSR_VALID);
    return rows;
}

void make_sample(sample *self, const recipe *from, int threads) {
    *self = (sample){.team.threads = threads, .k = from->k, .node_sums = 14695981039346656037u};
    int n = from->n, d = from->d;
    double *table = uniforms(self, n * d), *blobs = uniforms(self, BLOBS * d);
    for (int i = 0; i < n * d; i++) {
        table[i] = from->offset + 5 * table[i] + 9 * blobs[i % (BLOBS * d)];
    }
    km_rows rows = (from->storage == SPARSE ? sparse_rows : dense_rows)(self, from, table);
    if (from->weighted) rows.weights = uniforms(self, n);
    self->points = km_dense_rows(table, KM_FLOAT64, from->k, d, d * sizeof *table, sizeof *table);
    MUST(km_dataset_init(&self->data, &self->team, &rows));
}

void free_sample(sample *self) {
    km_dataset_free(&self->data);
    km_pool_free(&self->pool);
}
