/* Stand-ins for the centres, and their scores against a tile of rows. */
#pragma once

#include "exact/centers.h"
#include "screen/screen_data.h"

typedef struct {
    km_screen_data *screen_data;
    const km_centers *centers;
    int32_t *order;                /* the centre at each place; scores come in this order */
    km_tile *tiles[2];             /* floats, and bytes where they may be used */
    km_error_model error_model[3]; /* by km_scoring */
    km_dot_error_model dot_error;
    bool is_new;

    /* For sparse rows, in place of tiles */
    float *by_feature, *half_norms;
    int64_t stride;
    bool *is_stale;
} km_screen;

/* `order` starts as the identity. After changing it, set `is_new`. */
void km_screen_init(km_screen *screen, km_pool *pool, km_screen_data *screen_data,
                    const km_centers *centers);

/* Catches up with the centres that have drift. */
km_status km_screen_refresh(km_team *team, km_screen *screen);

/* Scores the loader's tile against places first..first+count-1, at most a panel. */
void km_score(const km_screen *screen, const km_loader *loader, int n_rows, km_scoring scoring,
              int first, int count, km_candidates *candidates);

/* Rough cycles for each row: to score one centre, to load the row, and more to pick it from a list.
 */
double km_score_cycles(const km_screen_data *screen_data, bool bytes);
double km_load_cycles(const km_screen_data *screen_data, bool bytes);
double km_gather_cycles(const km_screen_data *screen_data, bool bytes);

/* Whether the 8-bit screen is saving more than its extra exact distances cost. One per thread. */
typedef struct {
    bool bytes;
    double credit;
} km_int8_policy;

km_int8_policy km_int8_policy_for(const km_screen_data *screen_data);
void km_int8_policy_update(km_int8_policy *int8_policy, const km_screen_data *screen_data,
                           int64_t rows_loaded, int64_t scores, int64_t exact_distances);
