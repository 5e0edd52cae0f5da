#include "small/driver.h"

#include <stdatomic.h>

#include "small/one_feature.h"
#include "small/search.h"

/* Members see each other's centres as they were when the generation began. */
enum { GENERATIONS = 24, CROSSOVERS_PER_SWAP = 2 };

static const double CYCLES_PER_WORK = 0.25;

static double budget(const km_small_options *options, int64_t n, int64_t d) {
    return options->passes * n * options->k * (d + KM_DISTANCE_OVERHEAD);
}

static int is_cancelled(void) { return km_task_is_cancelled(); }

static bool may_continue(const km_local_search *search, double max_work) {
    return search->work < max_work && km_can_improve(search) && !km_task_is_cancelled();
}

/* ---- Many problems ---- */

typedef struct {
    const km_rows *rows;
    const int64_t *bounds;
    const km_small_options *options;
    double *centers, *inertia;
    int32_t *labels;
    _Atomic km_status status;
} many_job;

static km_status search_for_centers(const km_problem *problem, const km_small_options *options,
                                    double *centers, int *n_centers) {
    KM_SCOPED km_pool pool = {0};
    km_local_search search;
    KM_TRY(km_local_search_init(&search, &pool, problem, options->seed));
    *n_centers = km_local_search_start(&search, options->centers, options->n_fixed);
    while (may_continue(&search, budget(options, problem->n, problem->d))) km_try_swap(&search);
    memcpy(centers, search.best.centers, *n_centers * problem->d * sizeof *centers);
    return KM_OK;
}

static km_status fit_one(many_job *self, int64_t index) {
    KM_SCOPED km_pool pool = {0};
    const km_small_options *options = self->options;
    km_team team = {.threads = 1, .interrupted = is_cancelled};
    int64_t first = self->bounds[2 * index], d = self->rows->d;
    int count = (int)(self->bounds[2 * index + 1] - first), k = options->k, n_centers;
    double *centers = km_pool_alloc(&pool, k * d, sizeof *centers);
    km_problem problem;
    KM_TRY(km_problem_load(&problem, &pool, self->rows, first, count, k, options->n_fixed));
    KM_TRY(d == 1 ? km_optimal_centers(&problem, &team, options->centers, centers, &n_centers)
                  : search_for_centers(&problem, options, centers, &n_centers));
    KM_TRY(km_problem_finish(&problem, &team, n_centers, options->float32_centers, centers,
                             self->labels + first, self->inertia + index));
    for (int j = 0; j < k; j++) {
        memcpy(self->centers + (index * k + j) * d, centers + km_min(j, n_centers - 1) * d,
               d * sizeof *centers);
    }
    return KM_OK;
}

static void fit_task(void *context, int64_t index, int thread) {
    many_job *self = context;
    km_status status = fit_one(self, index);
    if (status != KM_OK) atomic_store(&self->status, status);
}

km_status km_fit_many(km_team *team, const km_rows *rows, const int64_t *bounds, int64_t n_problems,
                      const km_small_options *options, double *centers, int32_t *labels,
                      double *inertia) {
    many_job self = {rows, bounds, options, centers, inertia, labels, KM_OK};
    /* The longest problem stands for all, so that the loop expects a long task if it has one. */
    int64_t max_rows = 0;
    for (int64_t p = 0; p < n_problems; p++)
        max_rows = km_max(max_rows, bounds[2 * p + 1] - bounds[2 * p]);
    double cycles = n_problems * CYCLES_PER_WORK * budget(options, max_rows, rows->d);
    KM_TRY(km_parallel_for(team, n_problems, cycles, fit_task, &self));
    return atomic_load(&self.status);
}

/* ---- One problem, from several starts ---- */

typedef struct {
    _Alignas(64) km_local_search search;
} member;

typedef struct {
    const km_small_options *options;
    member *members;
    int population, generation;
    double max_work;
    double *snapshot; /* [population][k][d] */
} population_job;

static void run_generation(void *context, int64_t index, int thread) {
    population_job *self = context;
    km_local_search *search = &self->members[index].search;
    int64_t size = self->options->k * search->problem->d;
    if (self->generation == 0) {
        km_local_search_start(search, self->options->centers,
                              index ? self->options->n_fixed : self->options->k);
    }
    while (may_continue(search, self->max_work)) {
        if (self->generation == 0 || km_random_below(search, 1 + CROSSOVERS_PER_SWAP) == 0) {
            km_try_swap(search);
            continue;
        }
        int64_t other = (index + 1 + km_random_below(search, self->population - 1));
        km_try_crossover(search, self->snapshot + other % self->population * size);
    }
}

km_status km_improve_centers(km_team *team, const km_rows *rows, const km_small_options *options,
                             int population, double *centers, double *inertia) {
    KM_SCOPED km_pool pool = {0};
    km_problem problem;
    KM_TRY(km_problem_load(&problem, &pool, rows, 0, (int)rows->n, options->k, options->n_fixed));
    population_job self = {.options = options, .population = population};
    int64_t size = options->k * rows->d;
    KM_ALLOC(&pool, self.members, population);
    KM_ALLOC(&pool, self.snapshot, population * size);
    KM_TRY(km_pool_status(&pool));
    for (int m = 0; m < population; m++) {
        uint64_t seed = options->seed + ((uint64_t)m << 40);
        KM_TRY(km_local_search_init(&self.members[m].search, &pool, &problem, seed));
    }
    int n_generations = population > 1 ? GENERATIONS : 1;
    double work = budget(options, problem.n, problem.d) / n_generations;
    const km_solution *best = &self.members[0].search.best;
    for (; self.generation < n_generations; self.generation++) {
        self.max_work += work;
        KM_TRY(km_parallel_for(team, population, population * work * CYCLES_PER_WORK,
                               run_generation, &self));
        for (int m = 0; m < population; m++) {
            const km_solution *solution = &self.members[m].search.best;
            memcpy(self.snapshot + m * size, solution->centers, size * sizeof *centers);
            if (solution->inertia < best->inertia) best = solution;
        }
    }
    memcpy(centers, best->centers, size * sizeof *centers);
    *inertia = best->inertia;
    return KM_OK;
}
