/* A screen holds float32 and int8 approximations of the centres. Their scores against a tile of
   rows rule out most centres, so that few exact distances are needed (docs/exactness.md). */
#pragma once

#include "exact/centers.h"
#include "screen/cost_model.h"

typedef struct {
    km_frame frame;
    const km_centers *centers;
    km_screen_data *screen_data;   /* the rows being searched; NULL if there are none yet */
    int32_t *order;                /* the centre at each position; scores come in this order */
    km_tile *tiles[2];             /* by km_scoring; the int8 tiles may be NULL */
    km_error_model error_model[3]; /* by km_scoring */
    km_dot_error_model dot_error;
    bool needs_full_refresh; /* whether the next refresh must redo every centre */

    /* A screen with a head also keeps the int8 centres one by one, for the pairs that it leaves. */
    km_head head;
    km_tile *head_tiles;
    km_error_model head_error_model;
    uint32_t *int8_centers;
    km_center_header *headers;

    /* Sparse rows use these in place of tiles. */
    float *by_feature, *half_squared_norms; /* [feature][stride] and [position] */
    int64_t stride;
    bool *is_stale; /* [tile] */
} km_screen;

/* Allocates a screen of the centres alone. It supports float32 scores, and `scoring` as well.
   `order` starts as the identity; after changing it, set `needs_full_refresh`. */
void km_screen_init_in_frame(km_screen *screen, km_pool *pool, const km_frame *frame,
                             const km_centers *centers, km_scoring scoring);

/* Allocates a screen for one set of rows, in their frame. */
void km_screen_init(km_screen *screen, km_pool *pool, km_screen_data *screen_data,
                    const km_centers *centers);

/* Adds a head, if it has any axes, to an int8 screen that has not been refreshed yet. */
void km_screen_add_head(km_screen *screen, km_pool *pool, km_head head);

/* Returns an error model that holds for any float32 tile of centres with finite error bounds. */
km_error_model km_float32_error_model(int64_t d);

/* Recomputes the approximations of the centres that have moved. */
km_status km_screen_refresh(km_team *team, km_screen *screen);

/* Returns a shallow copy of a refreshed screen, to search other rows that are in its frame. */
km_screen km_screen_for_rows(const km_screen *screen, km_screen_data *screen_data);

/* Scores the loader's tile against positions first..first+count-1, which are at most a panel. */
void km_score(const km_screen *screen, const km_tile_loader *loader, int n_rows, km_scoring scoring,
              int first, int count, km_screen_result *candidates);
