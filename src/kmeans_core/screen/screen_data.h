/* One set of rows as the screens see it: its frame, its int8 cache, and the loading of tiles. */
#pragma once

#include "screen/head.h"

/* With more features an int8 product could overflow, or a centre's error could exceed its norm. */
enum { KM_MAX_INT8_FEATURES = 8192 };

/* To start, set `rows` and `frame` and leave the rest zero. */
typedef struct {
    const km_rows *rows;
    km_frame frame;
    km_value_range range; /* of the rows, if the frame was fitted to them */
    bool may_use_int8;
    uint32_t *quantized_rows; /* the int8 cache, kept between passes; may be NULL */
    bool *is_cached;          /* [tile] */
    km_head head;
    uint32_t *cached_heads; /* kept beside the int8 cache, if there are both */
    bool *is_head_cached;   /* [tile] */
} km_screen_data;

/* Allows the int8 screen if the processor and the rows support it, and may allocate its cache. */
void km_screen_data_enable_int8(km_screen_data *screen_data, km_pool *pool, bool with_cache);

/* Fits a head to rows that have an int8 cache, and allocates its own cache if it has any axes. */
km_status km_screen_data_enable_head(km_screen_data *screen_data, km_pool *pool, km_team *team);

/* The most bytes that the heads of n rows of d features take. */
double km_head_cache_bytes(int64_t n, int64_t d);

/* The bytes that the int8 cache of n rows of d features takes. */
double km_int8_cache_bytes(int64_t n, int64_t d);

/* One thread's current tile of approximated rows. */
typedef struct {
    km_tile float32, int8, heads;
    uint32_t *tile_rows; /* the int8 tile row by row, for a head with no cache */
    km_sparse_tile entries;
    km_reader reader;
    km_screen_data *screen_data;
} km_tile_loader;

void km_tile_loader_init(km_tile_loader *loader, km_pool *pool, km_screen_data *screen_data);

/* Loads the first tile of the rows first + ids[0..n_listed), which ascend. `first` starts a tile,
   and no other thread may be loading from the same tiles. */
km_tile *km_load_tile(km_tile_loader *loader, int64_t first, const int32_t *ids, int n_listed,
                      bool use_int8);

/* Loads the heads of that tile into `heads`. Returns the int8 rows, in which row first + i is the
   i-th if there is a cache. Without one, the tile's rows are there in order. */
const uint32_t *km_load_heads(km_tile_loader *loader, int64_t first, const int32_t *ids,
                              int n_listed);
