#include "tree/partition.h"
#include "simd/tree.h"

enum { ROWS_PER_CELL = 12, MIN_CHUNK_ROWS = 8192, MAX_CHUNK_ROWS = 1 << 20, KEYS_AT_ONCE = 1024 };

typedef struct {
    int64_t feature;
    int bits, shift; /* of this feature's part of a key */
    double low, scale;
} axis;

typedef struct {
    km_kdtree *tree;
    km_sort_buffers buffers;
    km_span positions;
    int chunk_rows, n_axes, n_cells;
    axis axes[KM_MAX_CUTS];
    double *boxes;    /* [chunk] */
    int32_t *cursors; /* [chunk][key] */
    char *array;      /* the one being permuted */
    int size;
} job;

static km_span chunk_of(const job *self, int64_t chunk) {
    km_span span = km_block(chunk, self->chunk_rows, self->positions.count);
    span.first += self->positions.first;
    return span;
}

void km_bounding_box(const km_kdtree *tree, km_span positions, double *box) {
    for (int64_t j = 0; j < tree->rows.d; j++) {
        box[2 * j] = INFINITY;
        box[2 * j + 1] = -INFINITY;
        km_simd->tree->column_range(km_tree_column(tree, j, positions.first), tree->rows.is_float64,
                                    positions.count, box + 2 * j);
    }
}

static void bound_chunk(void *context, int64_t chunk, int thread) {
    job *self = context;
    km_bounding_box(self->tree, chunk_of(self, chunk),
                    self->boxes + 2 * chunk * self->tree->rows.d);
}

/* Each cut halves the feature in which cells are widest. Also sets the key of each cell. */
static void plan_cuts(job *self, const double *box, int32_t key_of[KM_MAX_CELLS]) {
    int n_cuts = 0, axis_of_cut[KM_MAX_CUTS];
    while (n_cuts < KM_MAX_CUTS && ROWS_PER_CELL << (n_cuts + 1) <= self->positions.count) {
        int widest = 0;
        int64_t feature = -1;
        double max_width = 0x1p-1000;
        for (int64_t j = 0; j < self->tree->rows.d; j++) {
            int a = 0;
            while (a < self->n_axes && self->axes[a].feature != j) a++;
            double width =
                (box[2 * j + 1] - box[2 * j]) / (1 << (a < self->n_axes ? self->axes[a].bits : 0));
            if (!(width > max_width)) continue;
            max_width = width;
            feature = j;
            widest = a;
        }
        if (feature < 0) break;
        if (widest == self->n_axes)
            self->axes[self->n_axes++] = (axis){.feature = feature, .low = box[2 * feature]};
        self->axes[widest].bits++;
        self->axes[widest].scale = 2 / max_width;
        axis_of_cut[n_cuts++] = widest;
    }
    int next_bit[KM_MAX_CUTS];
    for (int a = 0, shift = 0; a < self->n_axes; a++) {
        next_bit[a] = self->axes[a].shift = shift;
        shift += self->axes[a].bits;
    }
    key_of[0] = 0;
    for (self->n_cells = 1; n_cuts > 0; self->n_cells *= 2) {
        int32_t bit = 1 << next_bit[axis_of_cut[--n_cuts]]++;
        for (int c = 0; c < self->n_cells; c++) key_of[self->n_cells + c] = key_of[c] | bit;
    }
}

static void count_chunk(void *context, int64_t chunk, int thread) {
    job *self = context;
    km_span span = chunk_of(self, chunk);
    int32_t *counts = self->cursors + chunk * self->n_cells;
    memset(counts, 0, self->n_cells * sizeof *counts);
    for (int at = 0; at < span.count; at += KEYS_AT_ONCE) {
        int count = (int)km_min(KEYS_AT_ONCE, span.count - at);
        int32_t *keys = self->buffers.destination + span.first + at;
        memset(keys, 0, count * sizeof *keys);
        for (const axis *a = self->axes; a < self->axes + self->n_axes; a++)
            km_simd->tree->add_cell_keys(km_tree_column(self->tree, a->feature, span.first + at),
                                         self->tree->rows.is_float64, count, a->low, a->scale,
                                         1 << a->bits, a->shift, keys);
        for (int i = 0; i < count; i++) counts[keys[i]]++;
    }
}

static void set_destinations(void *context, int64_t chunk, int thread) {
    job *self = context;
    km_span span = chunk_of(self, chunk);
    int32_t *cursors = self->cursors + chunk * self->n_cells,
            *keys = self->buffers.destination + span.first;
    for (int i = 0; i < span.count; i++) keys[i] = cursors[keys[i]]++;
}

/* A node's part of the buffer starts where its widest values would, so that nodes never overlap. */
static char *scratch_of(const job *self) {
    return self->buffers.values +
           self->positions.first * (self->tree->rows.row_stride - self->size);
}

KM_INLINE void scatter(const job *self, km_span span, int64_t size) {
    char *to = scratch_of(self), *from = self->array;
    const int32_t *destination = self->buffers.destination;
    for (int64_t i = span.first; i < span.first + span.count; i++)
        memcpy(to + destination[i] * size, from + i * size, size);
}

static void scatter_chunk(void *context, int64_t chunk, int thread) {
    job *self = context;
    if (self->size == 8) scatter(self, chunk_of(self, chunk), 8);
    if (self->size == 4) scatter(self, chunk_of(self, chunk), 4);
}

static void copy_chunk_back(void *context, int64_t chunk, int thread) {
    job *self = context;
    km_span span = chunk_of(self, chunk);
    memcpy(self->array + span.first * self->size, scratch_of(self) + span.first * self->size,
           (size_t)span.count * self->size);
}

static km_status sort_into_cells(km_team *team, job *self, int64_t n_chunks, double *box,
                                 int32_t *starts) {
    km_kdtree *tree = self->tree;
    int64_t d = tree->rows.d;
    double cycles = 2.0 * self->positions.count;
    KM_TRY(km_parallel_for(team, n_chunks, cycles, bound_chunk, self));
    for (int64_t i = 0; n_chunks > 1 && i < 2 * d; i++) {
        box[i] = self->boxes[i];
        for (int64_t c = 1; c < n_chunks; c++)
            box[i] = (i % 2 ? fmax : fmin)(box[i], self->boxes[2 * c * d + i]);
    }
    int32_t key_of[KM_MAX_CELLS], next = (int32_t)self->positions.first;
    plan_cuts(self, box, key_of);
    if (self->n_cells == 1) return KM_OK;

    KM_TRY(km_parallel_for(team, n_chunks, cycles, count_chunk, self));
    for (int cell = 0; cell < self->n_cells; cell++) {
        starts[cell] = next;
        for (int64_t c = 0; c < n_chunks; c++) {
            int32_t *cursor = &self->cursors[c * self->n_cells + key_of[cell]], count = *cursor;
            *cursor = next;
            next += count;
        }
    }
    starts[self->n_cells] = next;
    KM_TRY(km_parallel_for(team, n_chunks, cycles, set_destinations, self));
    for (int64_t j = 0; j <= d; j++) {
        self->array = j < d ? km_tree_column(tree, j, 0) : (char *)tree->row_at_position;
        self->size = j < d ? (int)tree->rows.row_stride : 4;
        KM_TRY(km_parallel_for(team, n_chunks, cycles, scatter_chunk, self));
        KM_TRY(km_parallel_for(team, n_chunks, cycles, copy_chunk_back, self));
    }
    return KM_OK;
}

km_status km_sort_into_cells(km_team *team, km_kdtree *tree, km_sort_buffers buffers, int32_t node,
                             int32_t starts[KM_MAX_CELLS + 1], int *n_cells) {
    km_span positions = {.first = tree->nodes[node].begin, .count = tree->nodes[node].count};
    int32_t cursors[KM_MAX_CELLS];
    double *box = km_box(tree, node);
    job self = {
        .tree = tree, .buffers = buffers, .positions = positions, .boxes = box, .cursors = cursors};
    int64_t rows_per_task = km_ceil_div(positions.count, team->threads > 1 ? 2 * team->threads : 1);
    self.chunk_rows = (int)km_max(MIN_CHUNK_ROWS, km_min(rows_per_task, MAX_CHUNK_ROWS));
    int64_t n_chunks = km_ceil_div(positions.count, self.chunk_rows);
    KM_SCOPED km_pool pool = {0};
    if (n_chunks > 1) {
        KM_ALLOC(&pool, self.boxes, 2 * n_chunks * tree->rows.d);
        KM_ALLOC(&pool, self.cursors, n_chunks * KM_MAX_CELLS);
    }
    KM_TRY(km_pool_status(&pool));
    KM_TRY(sort_into_cells(team, &self, n_chunks, box, starts));
    *n_cells = self.n_cells;
    return KM_OK;
}
