#include "exact/distance.h"

#include "simd/kernels.h"

double km_sparse_distance(km_sparse_row row, const km_centers *centers, int j) {
    const double *center = km_center(centers, j);
    const km_center_norm *norm = &centers->norms[j];
    double stored = 0, high = norm->norm[0], low = norm->norm[1];
    int64_t nonzeros_left = norm->nonzeros;
    for (int64_t e = 0; e < row.count; e++) {
        double c = center[row.column[e]], difference = row.value[e] - c;
        stored += difference * difference;
        nonzeros_left -= c != 0;
        double square = c * c, remainder = high - square, subtracted = high - remainder;
        low += (high - (remainder + subtracted)) + (subtracted - square);
        high = remainder;
    }
    double rest = high + low;
    return nonzeros_left == 0 || rest < 0 ? stored : stored + rest;
}

void km_distances(km_reader *reader, const km_centers *centers, int64_t first, const int32_t *ids,
                  const int32_t *labels, int64_t count, double *squared) {
    if (km_is_sparse(reader->rows)) {
        for (int64_t i = 0; i < count; i++) {
            if (i + 4 < count)
                km_prefetch_sparse_row(reader->rows, first + (ids ? ids[i + 4] : i + 4));
            squared[i] = km_sparse_distance(km_fetch_sparse(reader, first + (ids ? ids[i] : i)),
                                            centers, labels[i]);
        }
        return;
    }
    for (int64_t at = 0; at < count; at += KM_TILE) {
        km_batch batch;
        km_fetch(reader, ids ? first : first + at, ids ? ids + at : km_consecutive, count - at,
                 &batch);
        const double *points[KM_TILE];
        for (int i = 0; i < batch.count; i++) points[i] = km_center(centers, labels[at + i]);
        km_simd->pair_distances(&batch, points, centers->d, squared + at);
    }
}
