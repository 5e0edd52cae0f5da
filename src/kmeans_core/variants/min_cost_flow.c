#include "variants/min_cost_flow.h"

#include "simd/variants.h"

/* Nodes 0..k-1 are the clusters, and node k is the sink. Each cluster sends the sink a `quota` of
   rows that is within its limits, and holds the rest as its `excess`. */
typedef struct {
    km_flow_edges moves;
    int k;
    const int64_t *min_sizes, *max_sizes;
    int64_t *quota, *excess;
    double *prices;
    double *tentative, *length; /* path lengths, before and after a node is settled */
    double *settled_penalty;    /* infinite for a settled node, and otherwise 0 */
    double *to_sink, *from_sink;
    int32_t *predecessor, *settled, *moved_rows;
} flow;

static void set_quota(flow *self, int j, int64_t quota) {
    self->excess[j] -= quota - self->quota[j];
    self->excess[self->k] += quota - self->quota[j];
    self->quota[j] = quota;
    self->to_sink[j] = quota < self->max_sizes[j] ? 0 : INFINITY;
    self->from_sink[j] = quota > self->min_sizes[j] ? 0 : INFINITY;
}

/* Runs Dijkstra's algorithm until it settles a node with a deficit. Returns the number of settled
   nodes, or 0 if no such node is reachable. */
static int find_path(flow *self, int source) {
    int k = self->k, count = 0;
    for (int j = 0; j <= k; j++) self->tentative[j] = INFINITY;
    memset(self->settled_penalty, 0, (k + 1) * sizeof(double));
    self->tentative[source] = 0;
    for (int node = source; self->tentative[node] < INFINITY;
         node = km_simd->metric->argmin(self->tentative, k + 1)) {
        double length = self->tentative[node], offset = length - self->prices[node];
        self->length[node] = length;
        self->settled[count++] = node;
        self->tentative[node] = self->settled_penalty[node] = INFINITY;
        if (self->excess[node] < 0) return count;
        const double *costs =
            node == k ? self->from_sink : self->moves.min_costs + (int64_t)node * k;
        km_simd->variants->relax_paths(costs, self->prices, self->settled_penalty, k, offset,
                                       length, node, self->tentative, self->predecessor);
        if (node < k)
            km_simd->variants->relax_paths(self->to_sink + node, self->prices + k,
                                           self->settled_penalty + k, 1, offset, length, node,
                                           self->tentative + k, self->predecessor + k);
    }
    return 0;
}

/* The path was found from lower bounds. This makes them exact, and tells whether they all were. */
static km_status verify_path(flow *self, int source, int end, bool *is_exact) {
    *is_exact = true;
    for (int to = end; to != source; to = self->predecessor[to]) {
        int from = self->predecessor[to];
        if (from == self->k || to == self->k) continue;
        int64_t edge = (int64_t)from * self->k + to;
        double bound = self->moves.min_costs[edge];
        KM_TRY(km_cheapest_move(&self->moves, from, to, &self->moved_rows[to]));
        *is_exact &= self->moves.min_costs[edge] <= bound;
    }
    return KM_OK;
}

static km_status augment(flow *self, int source, int end) {
    for (int to = end; to != source; to = self->predecessor[to]) {
        int from = self->predecessor[to];
        if (to == self->k) {
            set_quota(self, from, self->quota[from] + 1);
        } else if (from == self->k) {
            set_quota(self, to, self->quota[to] - 1);
        } else {
            KM_TRY(km_move_to_cluster(&self->moves, self->moved_rows[to], to));
            self->excess[from]--;
            self->excess[to]++;
        }
    }
    bool unused;
    return verify_path(self, source, end, &unused); /* the next path is likely to be the same */
}

static km_status remove_excess(flow *self, km_team *team, int source) {
    for (int64_t n_paths = 1; self->excess[source] > 0; n_paths++) {
        int count = find_path(self, source);
        if (!count) return KM_NOT_FINITE;
        int end = self->settled[count - 1];
        for (int i = 0; i < count; i++)
            self->prices[self->settled[i]] += self->length[end] - self->length[self->settled[i]];
        bool is_exact;
        KM_TRY(verify_path(self, source, end, &is_exact));
        if (is_exact) KM_TRY(augment(self, source, end));
        if (n_paths % 16 == 1 || count > 64) KM_TRY(km_poll(team));
    }
    return KM_OK;
}

double km_min_cost_flow_bytes(int64_t n_rows, int64_t n_features, int64_t k, int threads) {
    double per_node = 6 * sizeof(double) + 2 * sizeof(int64_t) + 3 * sizeof(int32_t);
    return km_moves_bytes(n_rows, n_features, k, threads) + per_node * (k + 1);
}

km_status km_min_cost_flow(km_team *team, const km_rows *rows, const km_rows *points,
                           const int64_t *min_sizes, const int64_t *max_sizes, double *prices,
                           int32_t *labels) {
    KM_SCOPED km_pool pool = {0};
    int k = (int)points->n;
    flow self = {.k = k, .min_sizes = min_sizes, .max_sizes = max_sizes};
    KM_TRY(km_moves_init(&self.moves, &pool, team, rows, points, prices, labels));
    double **vectors[] = {&self.prices,          &self.tentative, &self.length,
                          &self.settled_penalty, &self.to_sink,   &self.from_sink};
    for (size_t v = 0; v < sizeof vectors / sizeof *vectors; v++)
        KM_ALLOC_ZEROS(&pool, *vectors[v], k + 1);
    KM_ALLOC_ZEROS(&pool, self.quota, k);
    KM_ALLOC(&pool, self.excess, k + 1);
    KM_ALLOC(&pool, self.predecessor, k + 1);
    KM_ALLOC(&pool, self.settled, k + 1);
    KM_ALLOC(&pool, self.moved_rows, k + 1);
    KM_TRY(km_pool_status(&pool));
    self.excess[k] = -rows->n;
    for (int j = 0; j < k; j++) {
        int64_t min_size = self.min_sizes[j], max_size = self.max_sizes[j];
        int64_t quota = km_max(min_size, km_min(self.moves.sizes[j], max_size));
        if (prices[j] != 0) quota = prices[j] > 0 ? max_size : min_size;
        self.excess[j] = self.moves.sizes[j];
        self.prices[j] = prices[j];
        set_quota(&self, j, quota);
    }
    for (int source = 0; source <= k; source++) KM_TRY(remove_excess(&self, team, source));
    for (int j = 0; j < k; j++) {
        /* Rounding must not give a price to a cluster that is at neither limit. */
        prices[j] = self.prices[j] - self.prices[k];
        if (prices[j] > 0 ? self.to_sink[j] == 0 : self.from_sink[j] == 0) prices[j] = 0;
    }
    return KM_OK;
}
