#include "kmeans1d/optimum.h"

#include "kmeans1d/moments.h"

enum { COARSE_STOPS = 4096, COARSE_STOPS_PER_GROUP = 32, STOPS_BETWEEN_POLLS = 4096 };

/* The best grouping of the values before a stop. Costs leave the penalty out, which could swamp
 * them. */
typedef struct {
    double cost;
    int64_t groups, last_start;
} prefix;

/* A start for the last group, and the first stop for which it is the best. */
typedef struct {
    int64_t start, from;
} reign;

typedef struct {
    double cost, penalty;
    int64_t groups, *starts;
} grouping;

typedef struct {
    km_team *team;
    const km_moments *moments;
    int64_t n, stride; /* groups may start at stops 0..n, which are `stride` values apart */
    double penalty;
    prefix *best;
    reign *reigns;
} solver;

KM_INLINE vdouble costs_via(const solver *self, int64_t a, int64_t b, int64_t stop) {
    const km_moments *at = self->moments;
    return km_group_costs(at + a * self->stride, at + b * self->stride, at + stop * self->stride) +
           (vdouble){self->best[a].cost, self->best[b].cost};
}

/* Whether the last group before `stop` does as well starting at `later`. Once true, it stays so. */
static inline bool overtakes(const solver *self, int64_t earlier, int64_t later, int64_t stop) {
    vdouble cost = costs_via(self, earlier, later, stop);
    return cost[0] - cost[1] >=
           self->penalty * (double)(self->best[later].groups - self->best[earlier].groups);
}

/* The first stop after `behind` at which `later` overtakes, or n + 1. It is usually near. */
static int64_t overtaking_stop(const solver *self, int64_t earlier, int64_t later, int64_t behind) {
    int64_t ahead = behind + 1;
    for (int64_t step = 4; ahead <= self->n && !overtakes(self, earlier, later, ahead); step *= 4) {
        behind = ahead;
        ahead = behind == self->n ? behind + 1 : km_min(behind + step, self->n);
    }
    while (ahead - behind > 1) {
        int64_t middle = (behind + ahead) / 2;
        *(overtakes(self, earlier, later, middle) ? &ahead : &behind) = middle;
    }
    return ahead;
}

static km_status solve_with_penalty(solver *self, double penalty, grouping *result) {
    self->penalty = penalty;
    reign *first = self->reigns, *end = first + 1;
    *first = (reign){0, 1};
    self->best[0] = (prefix){0, 0, 0};
    for (int64_t stop = 1;; stop++) {
        while (first + 1 < end && first[1].from <= stop) first++;
        int64_t start = first->start;
        self->best[stop] =
            (prefix){costs_via(self, start, start, stop)[0], self->best[start].groups + 1, start};
        if (stop == self->n) break;
        if (stop % STOPS_BETWEEN_POLLS == 0) KM_TRY(km_poll(self->team));

        int64_t from = stop + 1;
        while (end > first && overtakes(self, end[-1].start, stop, km_max(end[-1].from, from)))
            end--;
        if (end > first)
            from = overtaking_stop(self, end[-1].start, stop, km_max(end[-1].from, from));
        if (from <= self->n) *end++ = (reign){stop, from};
    }
    *result =
        (grouping){self->best[self->n].cost, penalty, self->best[self->n].groups, result->starts};
    for (int64_t g = result->groups, stop = self->n; g >= 0;
         g--, stop = self->best[stop].last_start)
        result->starts[g] = stop;
    return KM_OK;
}

/* Where a group of `many` lies within one of `few`, crossing from one to the other costs nothing.
 */
static void splice(const grouping *few, const grouping *many, int64_t k, int64_t *starts) {
    int64_t extra = k - few->groups, g = 0;
    while (many->starts[g + extra + 1] > few->starts[g + 1]) g++;
    memcpy(starts, many->starts, (g + extra + 1) * sizeof *starts);
    memcpy(starts + g + extra + 1, few->starts + g + 1, (few->groups - g) * sizeof *starts);
}

/* Starts from `*penalty` if that is not 0, and leaves the last one tried there. */
static km_status solve(solver *self, int64_t *room[3], int64_t k, double *penalty,
                       int64_t *starts) {
    self->best[0].cost = 0;
    grouping few = {costs_via(self, 0, 0, self->n)[0], INFINITY, 1, room[0]};
    grouping many = {0, 0, self->n, room[1]}, next = {.starts = room[2]};
    few.starts[0] = 0, few.starts[1] = self->n;
    for (int64_t stop = 0; stop <= self->n; stop++) many.starts[stop] = stop;
    for (int64_t stop = 0; self->stride > 1 && stop < self->n; stop++) {
        const km_moments *at = self->moments + stop * self->stride;
        many.cost += km_group_costs(at, at, at + self->stride)[0];
    }

    double guess = *penalty;
    while (few.groups < k && k < many.groups) {
        /* The chord finds a number of groups between the two, if any penalty does. */
        bool is_chord = !(many.penalty < guess && guess < few.penalty);
        *penalty =
            is_chord ? fmax(0, few.cost - many.cost) / (double)(many.groups - few.groups) : guess;
        KM_TRY(solve_with_penalty(self, *penalty, &next));
        bool is_between = few.groups < next.groups && next.groups < many.groups;
        if (is_chord && !is_between) break;
        /* On smooth data the penalty falls as the cube of the number of groups. */
        double ratio = (double)next.groups / (double)k;
        guess = is_between ? *penalty * ratio * ratio * ratio : 0;
        if (!is_between) continue;
        grouping *replaced = next.groups <= k ? &few : &many, spare = *replaced;
        *replaced = next, next = spare;
    }
    if (few.groups == k || many.groups == k) {
        memcpy(starts, few.groups == k ? few.starts : many.starts, (k + 1) * sizeof *starts);
    } else {
        splice(&few, &many, k, starts);
    }
    return KM_OK;
}

km_status km_optimal_groups(km_team *team, const double *values, const double *weights, int64_t n,
                            int64_t k, int64_t *starts) {
    km_pool pool = {0};
    solver self = {team, km_running_moments(&pool, values, weights, n)};
    int64_t *room[3];
    for (int i = 0; i < 3; i++) KM_ALLOC(&pool, room[i], n + 1);
    KM_ALLOC(&pool, self.best, n + 1);
    KM_ALLOC(&pool, self.reigns, n + 1);
    km_status status = km_pool_status(&pool);

    /* A search among few stops gives a penalty that is often right at the first try. */
    double penalty = 0;
    self.stride = n / km_max(COARSE_STOPS, COARSE_STOPS_PER_GROUP * k);
    if (status == KM_OK && self.stride >= 4) {
        self.n = n / self.stride;
        status = solve(&self, room, k, &penalty, starts);
    }
    self.stride = 1, self.n = n;
    if (status == KM_OK) status = solve(&self, room, k, &penalty, starts);
    km_pool_free(&pool);
    return status;
}
