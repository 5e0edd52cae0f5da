#include "approximate/clustering.h"

#include "base/loops.h"
#include "rows/reader.h"

enum { ROWS_PER_TASK = 512, SLOTS_PER_RUN = 16, PREFETCH_DISTANCE = 4 };

static const km_int8_header UNUSED = {.half_squared_norm = INFINITY};

typedef struct {
    km_approximate *self;
    const km_rows *rows;
    const int64_t *positions;
    const double *origin;
    double scale;
    km_reader *readers;
    float *buffers; /* a row for each thread */
} quantize_job;

static void quantize_rows(void *context, km_span span, int thread) {
    const quantize_job *job = context;
    km_approximate *self = job->self;
    const km_approximate_kernels *kernels = km_simd->approximate;
    float *buffer = job->buffers + thread * self->rows.stride;
    for (int64_t row = span.first, end = row + span.count; row < end;) {
        km_batch batch;
        km_fetch(&job->readers[thread], row, km_consecutive, end - row, &batch);
        for (int i = 0; i < batch.count; i++, row++) {
            int64_t position = job->positions[row];
            if (row + PREFETCH_DISTANCE < end) {
                km_prefetch_row(job->rows, row + PREFETCH_DISTANCE);
                km_prefetch_int8_point(&self->rows, job->positions[row + PREFETCH_DISTANCE]);
            }
            kernels->to_frame(batch.row[i], self->d, job->origin, job->scale, buffer,
                              batch.is_float64);
            kernels->quantize_point(buffer, 1, KM_ROW_TILE, &self->rows, position);
            self->rows.headers[position].weight = (float)km_weight(job->rows, row);
        }
    }
    for (int64_t row = span.first; row < span.first + span.count; row++) {
        self->labels[row] = self->capacity;
        for (int c = 0; c < KM_CANDIDATES; c++)
            self->candidates[row][c] = row < self->n_active ? 0 : self->capacity;
    }
}

double km_approximate_bytes(int64_t n, int64_t d, int64_t k) {
    const km_approximate *self;
    double stride = (double)km_round_up(d, KM_INT8_BLOCK), point = stride + sizeof(km_int8_header);
    double to_split = sizeof(int64_t) + sizeof(float) + sizeof *self->is_split_off;
    double row = point + sizeof *self->labels + sizeof *self->candidates + sizeof *self->costs;
    double cluster = point + stride * sizeof *self->sums + sizeof *self->clusters +
                     sizeof *self->neighbors + sizeof *self->siblings;
    return n * (row + to_split) + k * cluster;
}

static void allocate_points(km_int8_points *points, km_pool *pool, int64_t count, int64_t d) {
    int64_t padded = km_round_up(count, KM_TILE);
    points->count = count;
    points->stride = km_round_up(d, KM_INT8_BLOCK);
    KM_ALLOC(pool, points->bytes, padded * points->stride);
    KM_ALLOC(pool, points->headers, padded);
    for (int64_t i = count; !pool->failed && i < padded; i++) {
        points->headers[i] = UNUSED;
        memset(km_int8_point(points, i), 0, points->stride);
    }
}

km_status km_approximate_init(km_approximate *self, km_team *team, const km_rows *rows,
                              const int64_t *positions, const double *origin, double scale,
                              float *sums, int capacity, int64_t n_active) {
    *self = (km_approximate){.n = rows->n,
                             .n_active = n_active,
                             .d = rows->d,
                             .sums = sums,
                             .capacity = capacity,
                             .n_slots = 1};
    km_pool *pool = &self->pool;
    allocate_points(&self->rows, pool, self->n, self->d);
    allocate_points(&self->centers, pool, capacity + 1, self->d);
    int64_t stride = self->rows.stride;
    KM_ALLOC_ZEROS(pool, self->clusters, capacity + 1);
    KM_ALLOC(pool, self->labels, self->n);
    KM_ALLOC(pool, self->candidates, self->n);
    KM_ALLOC(pool, self->costs, self->n);
    KM_ALLOC(pool, self->is_split_off, self->n);
    KM_ALLOC_ZEROS(pool, self->neighbors, capacity + 1);
    KM_ALLOC(pool, self->siblings, capacity + 1);
    double *padded_origin;
    KM_ALLOC(pool, padded_origin, self->d);
    quantize_job job = {.self = self,
                        .rows = rows,
                        .positions = positions,
                        .origin = padded_origin,
                        .scale = scale};
    job.readers = km_readers_for(rows, team->threads, pool);
    KM_ALLOC_ZEROS(pool, job.buffers, team->threads * stride);
    KM_TRY(km_pool_status(pool));
    memcpy(padded_origin, origin, self->d * sizeof *origin);
    memset(self->centers.bytes, 0, (capacity + 1) * stride);
    for (int j = 0; j <= capacity; j++) {
        self->centers.headers[j] = UNUSED;
        self->siblings[j] = -1;
    }
    KM_TRY(km_for_blocks(team, self->n, ROWS_PER_TASK, self->n * (50.0 + stride), quantize_rows,
                         &job));
    return km_approximate_apply_moves(self, team, 0, n_active);
}

/* Each task owns some of the slots, and changes their sums in the order of the rows. The number of
   tasks therefore cannot change a bit. */
typedef struct {
    km_approximate *self;
    int64_t first, end;
    uint32_t n_tasks; /* a power of two */
} move_job;

typedef struct {
    int64_t row;
    int32_t slot;
    int32_t sign; /* 1 to add the row, or -1 to subtract it */
} change;

static bool owns(const move_job *job, int64_t task, int32_t slot) {
    return ((slot / SLOTS_PER_RUN & (job->n_tasks - 1)) == task) & (slot < job->self->capacity);
}

static void apply_change(km_approximate *self, change change) {
    km_approximate_cluster *cluster = &self->clusters[change.slot];
    km_int8_header row = self->rows.headers[change.row];
    int64_t stride = self->rows.stride;
    float *sum = self->sums + change.slot * stride;
    float weight = (float)change.sign * row.weight;
    if (cluster->size == 0) {
        memset(sum, 0, stride * sizeof *sum);
        cluster->weight = 0;
    }
    km_simd->approximate->add_point(km_int8_point(&self->rows, change.row), stride,
                                    weight * row.step, sum);
    cluster->size += change.sign;
    cluster->weight += weight;
    cluster->is_stale = true;
}

static void round_center(km_approximate *self, int slot) {
    km_approximate_cluster *cluster = &self->clusters[slot];
    cluster->is_stale = false;
    if (cluster->size == 0) {
        self->centers.headers[slot] = UNUSED;
        return;
    }
    km_simd->approximate->quantize_point(self->sums + slot * self->rows.stride,
                                         (float)(1 / cluster->weight), KM_CENTER_TILE,
                                         &self->centers, slot);
    self->centers.headers[slot].weight = (float)cluster->weight;
}

static void move_rows(void *context, int64_t task, int thread) {
    const move_job *job = context;
    km_approximate *self = job->self;
    change changes[2 * ROWS_PER_TASK];
    for (int64_t row = job->first; row < job->end;) {
        int count = 0;
        for (; row < job->end && count < ROWS_PER_TASK; row++) {
            int32_t from = self->labels[row], to = self->candidates[row][0];
            changes[count] = (change){.row = row, .slot = from, .sign = -1};
            count += (from != to) & owns(job, task, from);
            changes[count] = (change){.row = row, .slot = to, .sign = 1};
            count += (from != to) & owns(job, task, to);
        }
        for (int i = 0; i < count; i++) {
            if (i + PREFETCH_DISTANCE < count) {
                change later = changes[i + PREFETCH_DISTANCE];
                km_prefetch_int8_point(&self->rows, later.row);
                km_prefetch_l1(&self->clusters[later.slot]);
                for (int64_t j = 0; j < km_min(self->rows.stride, 128); j += 16)
                    km_prefetch_l1(self->sums + later.slot * self->rows.stride + j);
            }
            apply_change(self, changes[i]);
        }
    }
    for (int64_t run = task * SLOTS_PER_RUN; run < self->n_slots;
         run += job->n_tasks * SLOTS_PER_RUN) {
        for (int slot = (int)run; slot < km_min(run + SLOTS_PER_RUN, self->n_slots); slot++) {
            if (self->clusters[slot].is_stale) round_center(self, slot);
        }
    }
}

km_status km_approximate_apply_moves(km_approximate *self, km_team *team, int64_t first,
                                     int64_t count) {
    /* Longer runs of rows are divided, so that an interrupt is answered. */
    int64_t max_rows = km_max(self->n_slots, (1 << 27) / self->rows.stride);
    move_job job = {.self = self, .end = first, .n_tasks = 1};
    while ((int)job.n_tasks < team->threads) job.n_tasks *= 2;
    while (job.end < first + count) {
        job.first = job.end;
        job.end = km_min(job.first + max_rows, first + count);
        KM_TRY(km_parallel_for(team, job.n_tasks,
                               (job.end - job.first) * (10 + 0.1 * self->rows.stride), move_rows,
                               &job));
        for (int64_t row = job.first; row < job.end; row++)
            self->labels[row] = self->candidates[row][0];
    }
    return KM_OK;
}
