/* Rows as the screens see them: a frame that centres and scales them, and their 8-bit copies. */
#pragma once

#include "base/team.h"
#include "rows/reader.h"
#include "simd/screen.h"

/* More features could overflow a product, or lose more than a centre's whole length. */
enum { KM_MAX_INT8_FEATURES = 8192 };

typedef struct {
    const km_rows *rows;
    km_frame frame;
    km_value_range range; /* of the rows that set the scale */
    bool may_use_int8;
    uint32_t *quantized_rows; /* 8-bit rows, kept between passes; may be NULL */
    bool *is_cached;          /* for each tile */
} km_screen_data;

/* Centres the frame on `middle_of` and scales it to `scale_of`. */
km_status km_screen_data_init(km_screen_data *screen_data, km_pool *pool, km_team *team,
                              const km_rows *rows, const km_rows *middle_of,
                              const km_rows *scale_of);

/* Turns the 8-bit screen on where it exists, and with `keep` reserves room for its rows. */
void km_screen_data_enable_int8(km_screen_data *screen_data, km_pool *pool, bool keep);

/* One thread's tile of stand-ins. */
typedef struct {
    km_tile floats, bytes;
    km_entries entries;
    km_reader reader;
    km_screen_data *screen_data;
} km_loader;

void km_loader_init(km_loader *loader, km_pool *pool, km_screen_data *screen_data);

/* The first tile of rows first + ids[0..n_listed), which ascend. `first` starts a tile, and no
   other thread may be loading from the same tiles. */
km_tile *km_load(km_loader *loader, int64_t first, const int32_t *ids, int n_listed, bool bytes);

/* A true distance as a float in the frame, rounded outward. */
static inline float km_upper_in_frame(const km_frame *frame, double distance) {
    return (float)(distance * frame->scale * (1 + 0x1p-21)) + frame->margin;
}

static inline float km_lower_in_frame(const km_frame *frame, double distance) {
    double lower = distance * frame->scale * (1 - 0x1p-21) - frame->margin;
    return (float)(lower < 0x1p100 ? lower : 0x1p100);
}
