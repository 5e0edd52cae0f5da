/* Stand-ins for the centres, and their scores against a tile of rows. */
#pragma once

#include "exact/centers.h"
#include "screen/space.h"

typedef struct {
    km_space *space;
    const km_centers *centers;
    int32_t *order;    /* the centre at each place; scores come in this order */
    km_tile *tiles[2]; /* floats, and bytes where they may be used */
    km_slack slack[3]; /* by km_scoring */
    km_charge charge;
    bool is_new;

    /* For sparse rows, in place of tiles */
    float *by_feature, *half_norms;
    int64_t stride;
    bool *is_stale;
} km_screen;

/* `order` starts as the identity. After changing it, set `is_new`. */
void km_screen_init(km_screen *screen, km_pool *pool, km_space *space, const km_centers *centers);

/* Catches up with the centres that have drift. */
km_status km_screen_refresh(km_team *team, km_screen *screen);

/* Scores the loader's tile against places first..first+count-1, at most a panel. */
void km_score(const km_screen *screen, const km_loader *loader, int n_rows, km_scoring scoring,
              int first, int count, km_sieve *sieve);

/* Rough cycles for each row: to score one centre, to load the row, and more to pick it from a list.
 */
double km_score_cycles(const km_space *space, bool bytes);
double km_load_cycles(const km_space *space, bool bytes);
double km_gather_cycles(const km_space *space, bool bytes);

/* Whether the 8-bit screen is saving more than its extra exact distances cost. One per thread. */
typedef struct {
    bool bytes;
    double credit;
} km_thrift;

km_thrift km_thrift_for(const km_space *space);
void km_thrift_note(km_thrift *thrift, const km_space *space, int64_t rows_loaded, int64_t scores,
                    int64_t exact_distances);
