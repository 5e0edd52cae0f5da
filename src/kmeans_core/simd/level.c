/* One SIMD level's table of kernels. The build compiles this once for each KM_LEVEL. */
#include "simd/exact_kernels.h"
#include "simd/metric_kernels.h"
#include "simd/family_kernels.h"
#include "simd/sum_kernels.h"
#include "simd/cell_kernels.h"
#include "simd/pack_kernels.h"
#include "simd/score_kernels.h"
#include "simd/sift_kernels.h"

#define JOIN(a, b) a##b
#define TABLE(level) JOIN(km_kernels_, level)
#define QUOTE(word) #word
#define NAME(level) QUOTE(level)

const km_kernels TABLE(KM_LEVEL) = {
    .name = NAME(KM_LEVEL),
    .lanes = FLOATS,
    .has_bytes = CENTER_BYTE_LIMIT > 0,
    .has_byte_product = CENTER_BYTE_LIMIT == 127,
    .survey = survey,
    .pair_distances = pair_distances,
    .column_distances = column_distances,
    .widen_rows = widen_rows,
    .convert_packed = convert_packed,
    .scale_run = scale_run,
    .tile_distances = tile_distances,
    .sparse_distances = sparse_distances,
    .least_at = least_at,
    .add_scaled = add_scaled,
    .weighted_sum = weighted_sum,
    .soften = soften,
    .add_pulls = add_pulls,
    .add_swap_costs = add_swap_costs,
    .cheapest_with_prices = cheapest_with_prices,
    .lower_to_margins = lower_to_margins,
    .relax_paths = relax_paths,
    .add_residual = add_residual,
    .accumulate = accumulate,
    .sum_column = sum_column,
    .mean = mean,
    .extended_norm = extended_norm,
    .column_range = column_range,
    .add_cell_keys = add_cell_keys,
    .filter_cell = filter_cell,
    .nearest_listed = nearest_listed,
    .potential_drop = potential_drop,
    .pack = pack,
    .pack_columns = pack_columns,
    .pack_entries = pack_entries,
    .transpose = transpose,
    .quantize = quantize,
    .stow = stow,
    .unstow = unstow,
    .charge = charge,
    .score = score,
    .score_sparse = score_sparse,
    .keep_least = keep_least,
    .sift = sift,
    .list_hits = list_hits,
    .age = age,
    .failing_groups = failing_groups,
    .list_lanes = list_lanes,
    .list_exposed = list_exposed,
    .differing = differing,
};
