#include "screen/cost_model.h"

#include "exact/distance.h"

/* The constants are cycles, fitted to timings of the sweep in bench/. */
static const double QUANTIZE_CYCLES_PER_FEATURE = 0.2;

/* A core multiplies two vectors a cycle, and int8 without a dot product instruction takes two. */
static double score_cycles(double n_features, bool use_int8) {
    double products = n_features;
    if (use_int8) products = 2 + ceil(n_features / 4) * (km_simd->has_int8_dot ? 1 : 2);
    return (products + 3) / (2 * km_simd->lanes);
}

double km_score_cycles(const km_screen_data *screen_data, bool use_int8) {
    const km_rows *rows = screen_data->rows;
    return score_cycles(km_is_sparse(rows) ? 4 * km_values_per_row(rows) : rows->d, use_int8);
}

/* Returns the cycles to read a dense row from memory, or 0 if the rows fit in a cache. */
static double memory_cycles(const km_rows *rows) {
    double row_bytes = (double)rows->d * km_value_bytes(rows);
    return rows->in_place_end > 0 && row_bytes * rows->n > 48e6 ? row_bytes / 6 : 0;
}

double km_load_cycles(const km_screen_data *screen_data, bool use_int8) {
    const km_rows *rows = screen_data->rows;
    if (km_is_sparse(rows)) return 40 + 3 * km_values_per_row(rows);
    if (use_int8 && screen_data->quantized_rows) return 8 + 0.07 * rows->d;
    bool is_converted = rows->in_place_end == 0 && !rows->has_in_place_columns;
    double packing = rows->d * ((rows->is_float64 ? 0.7 : 0.35) + (is_converted ? 0.4 : 0));
    return 8 + fmax(packing, memory_cycles(rows)) +
           (use_int8 ? QUANTIZE_CYCLES_PER_FEATURE * rows->d : 0);
}

double km_gather_cycles(const km_screen_data *screen_data, bool use_int8) {
    const km_rows *rows = screen_data->rows;
    if (use_int8 && screen_data->quantized_rows) return 4;
    if (rows->has_in_place_columns) return 4 + 2.5 * rows->d;
    double unprefetched_bytes = fmax(0, (double)rows->d * km_value_bytes(rows) - KM_PREFETCH_BYTES);
    double streaming = memory_cycles(rows), latency = streaming > 0 ? 45 : 0;
    return 4 + fmax(2 * streaming + latency, unprefetched_bytes / 16);
}

/* A single pass over fewer rows repays neither quantising the centres nor trying the policy. */
enum { MIN_INT8_FEATURES = 8, MIN_UNCACHED_ROWS = 512 };

/* Int8 saves cycles on every score, and with a cache on reading rows that are many or need
   converting. It spends them on more exact distances, and without a cache on quantising. */
bool km_int8_is_faster(km_int8_problem problem) {
    double d = (double)problem.d;
    if (problem.is_sparse || d < MIN_INT8_FEATURES || !km_simd->has_int8) return false;
    double saved = problem.k * (score_cycles(d, false) - score_cycles(d, true));
    double spent = 30 + 0.1 * d;
    if (!problem.is_cached)
        return problem.n >= MIN_UNCACHED_ROWS && saved > spent + QUANTIZE_CYCLES_PER_FEATURE * d;
    if (problem.n * d * problem.item_bytes > 32 << 20) saved += 0.03 * problem.item_bytes * d;
    if (!problem.is_read_in_place) saved += d;
    return saved > spent;
}

/* Credit is in cycles. The cap lets a change for the worse be noticed soon. While the int8 screen
   is off, a small share of what it might have saved pays for another try. */
static const double INITIAL_CREDIT = 2e5, MAX_CREDIT = 2e7, RETRY_SHARE = 0.05;

km_int8_policy km_int8_policy_for(const km_screen_data *screen_data) {
    return (km_int8_policy){.use_int8 = screen_data->may_use_int8, .credit = INITIAL_CREDIT};
}

void km_int8_policy_update(km_int8_policy *policy, const km_screen_data *screen_data,
                           int64_t rows_loaded, int64_t scores, int64_t exact_distances) {
    if (!screen_data->may_use_int8) return;
    double saved =
        rows_loaded * (km_load_cycles(screen_data, false) - km_load_cycles(screen_data, true)) +
        scores * (km_score_cycles(screen_data, false) - km_score_cycles(screen_data, true));
    double spent = exact_distances * (16 + km_distance_cycles(screen_data->rows));
    double gain = policy->use_int8 ? saved - spent : RETRY_SHARE * saved;
    policy->credit = fmin(policy->credit + gain, MAX_CREDIT);
    policy->use_int8 = policy->credit > (policy->use_int8 ? 0 : INITIAL_CREDIT);
}

double km_head_score_cycles(const km_head *head) { return score_cycles(head->n_axes + 12, true); }

double km_head_load_cycles(const km_head *head) { return 12 + 0.07 * head->n_axes; }

/* Fitting a head costs about as much as scoring 2^22 pairs, and projecting a row as much as scoring
   a few hundred centres. A fit projects its rows once for all its passes. */
enum { MIN_HEAD_FEATURES = 128, MIN_CACHED_HEAD_CENTERS = 512, MIN_HEAD_CENTERS = 2048 };
static const double MIN_CACHED_HEAD_PAIRS = 0x1p25, MIN_HEAD_PAIRS = 0x1p28;

bool km_head_may_pay(km_int8_problem problem) {
    if (problem.d < MIN_HEAD_FEATURES || !km_int8_is_faster(problem)) return false;
    double pairs = (double)problem.n * problem.k;
    if (problem.is_cached)
        return problem.k >= MIN_CACHED_HEAD_CENTERS && pairs >= MIN_CACHED_HEAD_PAIRS;
    return problem.k >= MIN_HEAD_CENTERS && pairs >= MIN_HEAD_PAIRS;
}

km_head_policy km_head_policy_for(const km_head *head) {
    return (km_head_policy){.use_head = head->n_axes > 0, .credit = INITIAL_CREDIT};
}

void km_head_policy_update(km_head_policy *policy, const km_screen_data *screen_data,
                           int64_t scores, int64_t pairs) {
    double saved =
        scores * (km_score_cycles(screen_data, true) - km_head_score_cycles(&screen_data->head));
    double spent = pairs * (12 + screen_data->rows->d / (2.0 * km_simd->lanes));
    double gain = policy->use_head ? saved - spent : RETRY_SHARE * saved;
    policy->credit = fmin(policy->credit + gain, MAX_CREDIT);
    policy->use_head = policy->credit > (policy->use_head ? 0 : INITIAL_CREDIT);
}
