#include "variants/min_cost_flow.h"
#include "simd/metric.h"
#include "simd/variants.h"

/* Node k is the sink. Each cluster passes it a `quota` of rows within the limits, and holds the
   rest as its excess. */
typedef struct {
    km_moves moves;
    int k;
    const int64_t *min_sizes, *max_sizes;
    int64_t *quota, *excess;
    double *prices;
    double *open, *length; /* of the shortest path: while the node is not settled, and once it is */
    double *blocked;       /* infinite once it is settled, else 0 */
    double *to_sink, *from_sink;
    int32_t *before, *settled, *movers;
} flow;

static void set_quota(flow *self, int j, int64_t quota) {
    self->excess[j] -= quota - self->quota[j], self->excess[self->k] += quota - self->quota[j];
    self->quota[j] = quota;
    self->to_sink[j] = quota < self->max_sizes[j] ? 0 : INFINITY;
    self->from_sink[j] = quota > self->min_sizes[j] ? 0 : INFINITY;
}

/* Settles nodes, nearest first, until one lacks rows. Returns their number. */
static int find_path(flow *self, int source) {
    int k = self->k, count = 0;
    for (int j = 0; j <= k; j++) self->open[j] = INFINITY, self->blocked[j] = 0;
    self->open[source] = 0;
    for (int node = source; self->open[node] < INFINITY;
         node = km_simd->metric->argmin(self->open, k + 1)) {
        double length = self->length[node] = self->open[node], offset = length - self->prices[node];
        self->settled[count++] = node;
        self->open[node] = self->blocked[node] = INFINITY;
        if (self->excess[node] < 0) return count;
        const double *costs = node == k ? self->from_sink : self->moves.least + (int64_t)node * k;
        km_simd->variants->relax_paths(costs, self->prices, self->blocked, k, offset, length, node,
                                       self->open, self->before);
        if (node < k)
            km_simd->variants->relax_paths(self->to_sink + node, self->prices + k,
                                           self->blocked + k, 1, offset, length, node,
                                           self->open + k, self->before + k);
    }
    return 0;
}

/* The path was found from lower bounds. False if one of them was not the true cost. */
static km_status confirm_path(flow *self, int source, int end, bool *is_sound) {
    *is_sound = true;
    for (int to = end; to != source; to = self->before[to]) {
        int from = self->before[to];
        if (from == self->k || to == self->k) continue;
        const double *least = &self->moves.least[(int64_t)from * self->k + to], assumed = *least;
        KM_TRY(km_cheapest_move(&self->moves, from, to, &self->movers[to]));
        *is_sound &= *least <= assumed;
    }
    return KM_OK;
}

static km_status send_row(flow *self, int source, int end) {
    for (int to = end; to != source; to = self->before[to]) {
        int from = self->before[to];
        if (to == self->k) {
            set_quota(self, from, self->quota[from] + 1);
        } else if (from == self->k) {
            set_quota(self, to, self->quota[to] - 1);
        } else {
            KM_TRY(km_move(&self->moves, self->movers[to], to));
            self->excess[from]--, self->excess[to]++;
        }
    }
    bool unused;
    return confirm_path(self, source, end, &unused); /* the next path is likely to be the same */
}

static km_status drain(flow *self, km_team *team, int source) {
    for (int64_t turn = 1; self->excess[source] > 0; turn++) {
        int count = find_path(self, source);
        if (!count) return KM_NOT_FINITE;
        int end = self->settled[count - 1];
        for (int i = 0; i < count; i++)
            self->prices[self->settled[i]] += self->length[end] - self->length[self->settled[i]];
        bool is_sound;
        KM_TRY(confirm_path(self, source, end, &is_sound));
        if (is_sound) KM_TRY(send_row(self, source, end));
        if (turn % 16 == 1 || count > 64) KM_TRY(km_poll(team));
    }
    return KM_OK;
}

static km_status balance(flow *self, km_pool *pool, km_team *team, double *prices) {
    int k = self->k;
    double **vectors[] = {&self->prices,  &self->open,    &self->length,
                          &self->blocked, &self->to_sink, &self->from_sink};
    for (size_t v = 0; v < sizeof vectors / sizeof *vectors; v++)
        KM_ALLOC_ZEROS(pool, *vectors[v], k + 1);
    KM_ALLOC_ZEROS(pool, self->quota, k);
    KM_ALLOC(pool, self->excess, k + 1);
    KM_ALLOC(pool, self->before, k + 1);
    KM_ALLOC(pool, self->settled, k + 1);
    KM_ALLOC(pool, self->movers, k + 1);
    KM_TRY(km_pool_status(pool));
    self->excess[k] = -self->moves.rows->n;
    for (int j = 0; j < k; j++) {
        int64_t size = self->excess[j] = self->moves.sizes[j], least = self->min_sizes[j],
                most = self->max_sizes[j];
        self->prices[j] = prices[j];
        set_quota(self, j,
                  prices[j] > 0   ? most
                  : prices[j] < 0 ? least
                                  : km_max(least, km_min(size, most)));
    }
    for (int source = 0; source <= k; source++) KM_TRY(drain(self, team, source));
    for (int j = 0; j < k; j++) {
        /* Rounding must not give a price to a cluster that is at neither limit. */
        prices[j] = self->prices[j] - self->prices[k];
        if (prices[j] > 0 ? self->to_sink[j] == 0 : self->from_sink[j] == 0) prices[j] = 0;
    }
    return KM_OK;
}

km_status km_min_cost_flow(km_team *team, const km_rows *rows, const km_rows *points,
                           const int64_t *min_sizes, const int64_t *max_sizes, double *prices,
                           int32_t *labels) {
    km_pool pool = {0};
    flow self = {.k = (int)points->n, .min_sizes = min_sizes, .max_sizes = max_sizes};
    km_status status = km_moves_init(&self.moves, &pool, team, rows, points, prices, labels);
    if (status == KM_OK) status = balance(&self, &pool, team, prices);
    km_pool_free(&pool);
    return status;
}
