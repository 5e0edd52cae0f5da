/* These kernels approximate rows in tiles: as float32 first, and as int8 from those. Each lane
   records its `error_bound`, a bound on the distance from the true point to its approximation
   (docs/exactness.md). */
#pragma once

#include "simd/exact_kernels.h"
#include "simd/screen.h"

/* Scores cannot overflow while half norms stay below this. */
static const float MAX_HALF_NORM = 0x1p120f;

KM_INLINE vfloat unless_out_of_range(vfloat half_squared_norm, vfloat error_bound) {
    return choose_floats(half_squared_norm < MAX_HALF_NORM, error_bound, floats(NAN));
}

/* Rounding to float32 moves a point by at most 2^-24 of its norm, and this allows 2.8 times that.
   The margin covers underflow. */
KM_INLINE vfloat float32_error(vfloat half_squared_norm, float margin) {
    return unless_out_of_range(half_squared_norm,
                               sqrt_floats(half_squared_norm) * 0x1p-22f + margin);
}

/* Loads words j..j+3 of a vector of rows, one vector to a word. Doubles are shifted before they are
   rounded, and so need the frame. */
KM_INLINE void load_transposed(const void *const *rows, int64_t j, const km_frame *float64_frame,
                               vfloat word[4]) {
    double_quad origin = {0};
    if (float64_frame) memcpy(&origin, float64_frame->origin + j, sizeof origin);
    UNROLL for (int r = 0; r < 4; r++) {
        quad part[QUADS];
        UNROLL for (int q = 0; q < QUADS; q++) {
            const char *row = rows[4 * q + r];
            if (float64_frame) {
                double_quad x;
                memcpy(&x, row + 8 * j, sizeof x);
                part[q] = __builtin_convertvector((x - origin) * float64_frame->scale, quad);
            } else {
                part[q] = load_quad(row + 4 * j);
            }
        }
        word[r] = join_quads(part);
    }
    transpose_quads(word);
}

/* Does the same for rows that are stored by column, and so need no transposing. */
KM_INLINE void load_columns(const km_columns *rows, int lane, int64_t j,
                            const km_frame *float64_frame, vfloat word[4]) {
    UNROLL for (int c = 0; c < 4; c++) {
        int64_t at = km_min(j + c, rows->d - 1) * rows->stride + lane;
        const char *column = (const char *)rows->values + at * (float64_frame ? 8 : 4);
        km_prefetch_l2(column + 512);
        if (!float64_frame) {
            word[c] = load_vfloat(column);
            continue;
        }
        km_prefetch_l2(column + 576);
        quad part[QUADS];
        UNROLL for (int q = 0; q < QUADS; q++) {
            double_quad x;
            memcpy(&x, column + q * sizeof x, sizeof x);
            part[q] = __builtin_convertvector(
                (x - float64_frame->origin[j + c]) * float64_frame->scale, quad);
        }
        word[c] = join_quads(part);
    }
}

/* One of `rows` and `columns` is NULL. */
KM_INLINE void pack_as(const km_batch *rows, const km_columns *columns, int64_t d, km_frame frame,
                       km_tile *tile, bool is_float64) {
    int size = is_float64 ? 8 : 4;
    float *words = tile->words;
    for (int lane = 0; lane < KM_TILE; lane += FLOATS) {
        const char *next_row = rows ? (const char *)rows->row[lane] + rows->prefetch_offset : NULL;
        vfloat norm[2] = {{0}};
        for (int64_t j = 0; j < d; j += 4) {
            vfloat word[4];
            if (rows) {
                /* The hardware does not prefetch this many streams. */
                if (rows->prefetch_offset) {
                    UNROLL for (int at = 0; at < 4 * FLOATS * size; at += 64)
                        km_prefetch_l2(next_row + j * FLOATS * size + at);
                } else if (j * size % 64 == 0 && j * size + KM_PREFETCH_BYTES < d * size) {
                    UNROLL for (int r = lane; r < lane + FLOATS; r++)
                        km_prefetch_l2((const char *)rows->row[r] + j * size + KM_PREFETCH_BYTES);
                }
                load_transposed(rows->row + lane, j, is_float64 ? &frame : NULL, word);
            } else {
                load_columns(columns, lane, j, is_float64 ? &frame : NULL, word);
            }
            UNROLL for (int c = 0; c < 4; c++) {
                vfloat x = is_float64
                               ? word[c]
                               : (word[c] - frame.origin_float32[j + c]) * (float)frame.scale;
                if (j + c >= d) x = (vfloat){0};
                store_vfloat(words + (j + c) * KM_TILE + lane, x);
                norm[c % 2] = add_product(norm[c % 2], x, x);
            }
        }
        vfloat half_squared_norm = 0.5f * (norm[0] + norm[1]);
        store_vfloat(tile->half_squared_norm + lane, half_squared_norm);
        store_vfloat(tile->error_bound + lane, float32_error(half_squared_norm, frame.margin));
    }
}

/* Writes the rows in the frame as float32, with their half norms and error bounds. It fills d
   words, and zeros up to a multiple of four. */
static void pack(const km_batch *rows, int64_t d, const km_frame *frame, km_tile *tile) {
    WITH_FLAG(rows->is_float64, pack_as, rows, NULL, d, *frame, tile);
}

/* Does what `pack` does, for a whole tile of rows that are stored by column. */
static void pack_columns(const km_columns *rows, const km_frame *frame, km_tile *tile) {
    WITH_FLAG(rows->is_float64, pack_as, NULL, rows, rows->d, *frame, tile);
}

/* Runs of a constant length vectorise with no tail, and the last overlaps the one before. */
KM_INLINE void convert_packed_as(km_dtype dtype, ptrdiff_t size, const void *const *rows,
                                 int n_rows, int64_t d, char *to, ptrdiff_t to_stride,
                                 bool is_float64) {
    UNROLL for (int attempt = 0; attempt < 3; attempt++) {
        int run = attempt == 0 ? 64 / size : attempt == 1 ? 4 : 1;
        if (d < run) continue;
        for (int r = 0; r < n_rows; r++) {
            for (int64_t next = 0; next < d; next += run) {
                int64_t at = km_min(next, d - run);
                km_convert(dtype, (const char *)rows[r] + at * size, size, NULL, run,
                           to + r * to_stride + at * (is_float64 ? 8 : 4), 1, is_float64);
            }
        }
        return;
    }
}

/* Does what km_convert does, for rows of d contiguous values. `to_stride` is in bytes. */
static void convert_packed(km_dtype dtype, const void *const *rows, int n_rows, int64_t d, void *to,
                           ptrdiff_t to_stride, bool to_float64) {
#define CONVERT_PACKED(name, type, decode)                                                         \
    case name:                                                                                     \
        WITH_FLAG(to_float64 || name >= KM_FLOAT64, convert_packed_as, name, sizeof(type), rows,   \
                  n_rows, d, to, to_stride);                                                       \
        break;
    switch ((int)dtype) { KM_EACH_DTYPE(CONVERT_PACKED) }
}

/* Scales a sparse row's values into floats, and returns their squared norm. It may write a vector
   past the end. */
static double pack_entries(const double *values, int64_t count, double scale, float *out) {
    vdouble norm = {0};
    for (int64_t e = 0; e < count; e += DOUBLES) {
        vlong lanes = first_lanes(km_min(count - e, DOUBLES));
        vdouble scaled = keep_lanes(lanes, load_vdouble(values + e)) * scale;
        store_vfloat_half(out + e, __builtin_convertvector(scaled, vfloat_half));
        norm += scaled * scaled;
    }
    return sum_lanes(norm);
}

/* Scales points of doubles, in a frame whose origin is zero, into out[feature][stride]. */
static void transpose(const km_batch *points, int n_features, const km_frame *frame, float *out,
                      int64_t stride) {
    for (int lane = 0; lane < points->count; lane += FLOATS) {
        for (int j = 0; j < n_features; j += 4) {
            vfloat word[4];
            load_transposed(points->row + lane, j, frame, word);
            UNROLL for (int c = 0; c < 4; c++) if (j + c < n_features)
                store_vfloat(out + (j + c) * stride + lane, word[c]);
        }
    }
}

/* Keeps 8 significant bits, so that a step and an error bound share one word of the cache. */
KM_INLINE vfloat round_up_to_bfloat16(vfloat value) {
    return (vfloat)(((vword)value + 0xffff) & 0xffff0000);
}

/* Rounds each lane to int8 multiples of its own step (symmetric scalar quantisation). The error
   bound is the measured norm of the residual, rounded up, plus that of the floats, so it holds by
   the triangle inequality whatever the data. */
static void quantize(const km_tile *from, int64_t d, km_tile_kind kind, km_tile *to) {
    const bool is_centers = kind == KM_CENTER_TILE;
    const float limit = is_centers ? CENTER_BYTE_LIMIT : 127;
    const float rounder = 0x1.8p23f; /* leaves the rounded integer in the low bits */
    const uint32_t bias = is_centers ? 0 : ROW_BYTE_BIAS * 0x01010101u;
    int64_t n_words = km_ceil_div(d, 4);
    float *words = to->words;
    for (int lane = 0; lane < KM_TILE; lane += FLOATS) {
        const float *values = from->words + lane;
        vfloat max_abs[4] = {floats(0x1p-90f)};
        for (int64_t w = 0; w < n_words; w++) {
            UNROLL for (int c = 0; c < 4; c++) max_abs[c] =
                max_floats(abs_floats(load_vfloat(values + (4 * w + c) * KM_TILE)), max_abs[c]);
        }
        vfloat largest =
            max_floats(max_floats(max_abs[0], max_abs[1]), max_floats(max_abs[2], max_abs[3]));
        vfloat step = round_up_to_bfloat16(largest * (1 / limit)), inverse = 1 / step;
        vfloat squared_error[2] = {{0}}, norm[2] = {{0}};
        vint total = {0};
        for (int64_t w = 0; w < n_words; w++) {
            vword bytes = {0};
            UNROLL for (int c = 0; c < 4; c++) {
                vfloat x = load_vfloat(values + (4 * w + c) * KM_TILE);
                vfloat shifted = add_product(floats(rounder), x, inverse),
                       rounded = shifted - rounder;
                vfloat residual = sub_product(x, rounded, step);
                squared_error[c % 2] = add_product(squared_error[c % 2], residual, residual);
                norm[c % 2] = add_product(norm[c % 2], rounded, rounded);
                bytes |= ((vword)shifted & 0xff) << 8 * c;
            }
            store_vword(words + w * KM_TILE + lane, bytes ^ bias);
            if (is_centers) total = add_byte_products(total, ints(0x01010101), (vint)bytes);
        }
        vfloat half_squared_norm = 0.5f * (norm[0] + norm[1]) * step * step;
        vfloat error_bound =
            sqrt_floats(squared_error[0] + squared_error[1]) * (1 + (float)(d + 16) * 0x1p-23f) +
            load_vfloat(from->error_bound + lane);
        store_vfloat(to->half_squared_norm + lane, half_squared_norm);
        store_vfloat(to->error_bound + lane,
                     unless_out_of_range(half_squared_norm, round_up_to_bfloat16(error_bound)));
        store_vfloat(to->step + lane, step);
        store_vfloat(to->float32_half_squared_norm + lane,
                     load_vfloat(from->half_squared_norm + lane));
        store_vint(to->bias_correction + lane, total * -ROW_BYTE_BIAS);
    }
}

/* Stores an int8 tile row by row: the words, both half norms, and a word that holds the step and
   the error bound. */
static void cache_rows(const km_tile *tile, int64_t n_words, int count, uint32_t *rows) {
    const float *words = tile->words;
    for (int lane = 0; lane < count; lane++) {
        for (int64_t w = 0; w < n_words; w++) memcpy(rows + w, words + w * KM_TILE + lane, 4);
        uint32_t step, error_bound;
        memcpy(rows + n_words, tile->half_squared_norm + lane, 4);
        memcpy(&step, tile->step + lane, 4);
        memcpy(&error_bound, tile->error_bound + lane, 4);
        memcpy(rows + n_words + 1, tile->float32_half_squared_norm + lane, 4);
        rows[n_words + 2] = (step & 0xffff0000) | error_bound >> 16;
        rows += n_words + KM_CACHE_EXTRA_WORDS;
    }
}

/* Gathers the first tile of the listed rows from the cache, and prefetches the second. It writes up
   to six words past the tile's `n_words`. */
static void load_cached_rows(const uint32_t *rows, const int32_t *ids, int count, int64_t n_words,
                             km_tile *tile) {
    float *words = tile->words;
    int64_t stride = n_words + KM_CACHE_EXTRA_WORDS;
    for (int lane = 0; lane < KM_TILE; lane += FLOATS) {
        const void *row[FLOATS];
        UNROLL for (int r = 0; r < FLOATS; r++) row[r] =
            rows + ids[lane + r < count ? lane + r : count - 1] * stride;
        int next = KM_TILE + lane;
        for (int64_t w = 0; w < stride; w += 4) {
            /* Each step reads a quarter of a cache line, so it prefetches a quarter of the rows. */
            int first = next + (w >> 2 & 3) * QUADS;
            for (int i = 0; i < QUADS && first + i < count; i++)
                km_prefetch_l2(rows + ids[first + i] * stride + (w & ~15));
            vfloat word[4];
            load_transposed(row, w, NULL, word);
            UNROLL for (int c = 0; c < 4; c++)
                store_vfloat(words + (w + c) * KM_TILE + lane, word[c]);
        }
        for (int r = next; r < km_min(next + FLOATS, count); r++) {
            const uint32_t *end = rows + (ids[r] + 1) * stride;
            km_prefetch_l2(end - 1);
            km_prefetch_l2(end - km_min(stride, 16));
        }
        vword step_and_error = load_vword(words + (n_words + 2) * KM_TILE + lane);
        store_vfloat(tile->float32_half_squared_norm + lane,
                     load_vfloat(words + (n_words + 1) * KM_TILE + lane));
        store_vfloat(tile->half_squared_norm + lane, load_vfloat(words + n_words * KM_TILE + lane));
        store_vword(tile->step + lane, step_and_error & 0xffff0000);
        store_vword(tile->error_bound + lane, step_and_error << 16);
    }
}
