/* One SIMD level's table of kernels. The build compiles this once for each KM_LEVEL. */
#include "simd/exact_kernels.h"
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
    .root_distances = root_distances,
    .widen_rows = widen_rows,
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
