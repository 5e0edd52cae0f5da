#include "exact/distance.h"

double km_sparse_distance(km_sparse_row row, const km_centers *centers, int j) {
    const double *center = km_center(centers, j);
    const km_center_norm *of = &centers->norms[j];
    double stored = 0, high = of->norm[0], low = of->norm[1];
    int64_t nonzeros_left = of->nonzeros;
    for (int64_t e = 0; e < row.count; e++) {
        double c = center[row.column[e]], gap = row.value[e] - c;
        stored += gap * gap;
        nonzeros_left -= c != 0;
        double square = c * c, less = high - square, taken = high - less;
        low += (high - (less + taken)) + (taken - square);
        high = less;
    }
    double rest = high + low;
    return nonzeros_left == 0 || rest < 0 ? stored : stored + rest;
}

void km_distances(km_reader *reader, const km_centers *centers, int64_t first, const int32_t *ids,
                  const int32_t *which, int64_t count, double *squared) {
    if (km_is_sparse(reader->rows)) {
        for (int64_t i = 0; i < count; i++) {
            if (i + 4 < count)
                km_prefetch_sparse_row(reader->rows, first + (ids ? ids[i + 4] : i + 4));
            squared[i] = km_sparse_distance(km_fetch_sparse(reader, first + (ids ? ids[i] : i)),
                                            centers, which[i]);
        }
        return;
    }
    for (int64_t at = 0; at < count; at += KM_TILE) {
        km_batch batch;
        km_fetch(reader, ids ? first : first + at, ids ? ids + at : km_consecutive, count - at,
                 &batch);
        const double *points[KM_TILE];
        for (int i = 0; i < batch.count; i++) points[i] = km_center(centers, which[at + i]);
        km_simd->pair_distances(&batch, points, centers->d, squared + at);
    }
}
