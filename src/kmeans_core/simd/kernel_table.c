/* One SIMD level's table of kernels. The build compiles this once for each KM_LEVEL. */
#include "simd/exact_kernels.h"
#include "simd/head_kernels.h"
#include "simd/metric_kernels.h"
#include "simd/metric_product_kernels.h"
#include "simd/variant_kernels.h"
#include "simd/sum_kernels.h"
#include "simd/tree_kernels.h"
#include "simd/small_kernels.h"
#include "simd/pack_kernels.h"
#include "simd/score_kernels.h"
#include "simd/candidate_kernels.h"
#include "simd/ranking_kernels.h"
#include "simd/approximate_kernels.h"

#define JOIN(a, b) a##b
#define TABLE(level) JOIN(km_kernels_, level)
#define QUOTE(word) #word
#define NAME(level) QUOTE(level)

static const km_metric_kernels METRIC_KERNELS = {
    .tile_distances = tile_distances,
    .product_terms = product_terms,
    .product_distances = product_distances,
    .sparse_distances = sparse_distances,
    .argmin = argmin,
    .add_scaled = add_scaled,
    .weighted_sum = weighted_sum,
};

static const km_variant_kernels VARIANT_KERNELS = {
    .soft_weights = soft_weights,
    .add_weighted_offsets = add_weighted_offsets,
    .add_swap_costs = add_swap_costs,
    .cheapest_with_prices = cheapest_with_prices,
    .update_move_costs = update_move_costs,
    .add_residual = add_residual,
    .relax_paths = relax_paths,
};

static const km_sum_kernels SUM_KERNELS = {
    .accumulate = accumulate,
    .sum_column = sum_column,
    .mean = mean,
    .extended_norm = extended_norm,
};

static const km_small_kernels SMALL_KERNELS = {
    .find_moves = find_moves,
    .nearest_codes = nearest_codes,
};

static const km_tree_kernels TREE_KERNELS = {
    .column_range = column_range,
    .add_cell_keys = add_cell_keys,
    .filter_candidates = filter_candidates,
    .nearest_listed = nearest_listed,
    .potential_decrease = potential_decrease,
};

static const km_screen_kernels SCREEN_KERNELS = {
    .pack = pack,
    .pack_columns = pack_columns,
    .pack_entries = pack_entries,
    .transpose = transpose,
    .quantize = quantize,
    .cache_rows = cache_rows,
    .load_cached_rows = load_cached_rows,
    .dot_error = dot_error,
    .score_with_residuals = score_with_residuals,
    .score = score,
    .score_sparse = score_sparse,
    .keep_lowest_scores = keep_lowest_scores,
    .select_candidates = select_candidates,
    .list_hits = list_hits,
    .update_bounds = update_bounds,
    .failing_groups = failing_groups,
    .list_lanes = list_lanes,
    .list_unpruned_rows = list_unpruned_rows,
    .mark_differences = mark_differences,
    .remove_components = remove_components,
    .quantize_heads = quantize_heads,
    .lowest_positions = lowest_positions,
    .bound_pairs = bound_pairs,
    .store_centers = store_centers,
    .score_by_row = score_by_row,
    .list_nearest = list_nearest,
    .sort_few = sort_few,
};

const km_kernels TABLE(KM_LEVEL) = {
    .name = NAME(KM_LEVEL),
    .lanes = FLOATS,
    .has_int8 = CENTER_BYTE_LIMIT > 0,
    .has_int8_dot = CENTER_BYTE_LIMIT == 127,
    .value_range = value_range,
    .pair_distances = pair_distances,
    .column_distances = column_distances,
    .widen_rows = widen_rows,
    .convert_packed = convert_packed,
    .scale_values = scale_values,
    .metric = &METRIC_KERNELS,
    .variants = &VARIANT_KERNELS,
    .sums = &SUM_KERNELS,
    .tree = &TREE_KERNELS,
    .small = &SMALL_KERNELS,
    .screen = &SCREEN_KERNELS,
    .approximate = &APPROXIMATE_KERNELS,
};
