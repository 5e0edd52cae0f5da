# Distances in any metric, which is given as its name and Minkowski's p.
cimport c_api as c
cimport numpy as cnp
from libc.stdint cimport int32_t

cdef dict METRIC_KINDS = {
    "squared": c.KM_SQUARED_EUCLIDEAN,
    "euclidean": c.KM_EUCLIDEAN,
    "manhattan": c.KM_MANHATTAN,
    "minkowski": c.KM_MINKOWSKI,
    "cosine": c.KM_COSINE,
    "arc": c.KM_GREAT_CIRCLE,
    "precomputed": c.KM_PRECOMPUTED,
}


cdef c.km_metric metric_of(tuple metric, Rows among=None) except *:
    """Only distances `among` rows can be precomputed, and then the rows are a square matrix."""
    cdef c.km_metric result = c.km_metric(METRIC_KINDS[metric[0]], metric[1])
    if result.kind == c.KM_PRECOMPUTED and (
        among is None or among.n_stored != among.rows.d or among.rows.scales
        or c.km_is_sparse(&among.rows)
    ):
        raise UnsupportedArrayError("Precomputed distances must be a dense, square matrix.")
    return result


def all_distances(rows, targets, bint as_float32, int threads, tuple metric=("euclidean", 2)):
    """The distance from every row to every target."""
    cdef c.km_rows data, points
    view_rows(rows, &data)
    view_targets(targets, &data, &points)
    cdef c.km_metric measure = metric_of(metric)
    cdef int number = cnp.NPY_FLOAT32 if as_float32 else cnp.NPY_FLOAT64
    cdef cnp.ndarray distances = new_matrix(data.n, points.n, number)
    cdef c.km_team team = team_of(threads)
    cdef c.km_status status
    with nogil:
        status = c.km_transform(&team, &data, &points, measure, distances.data, not as_float32)
    check(status)
    return distances


def closest(Rows rows not None, targets, tuple metric, int threads):
    """The distance to each row's nearest target, and its index."""
    cdef c.km_rows points
    view_targets(targets, &rows.rows, &points)
    cdef c.km_metric measure = metric_of(metric)
    cdef cnp.ndarray labels = new_vector(rows.rows.n, cnp.NPY_INT32)
    cdef cnp.ndarray distances = new_vector(rows.rows.n, cnp.NPY_FLOAT64)
    cdef c.km_team team = team_of(threads)
    cdef c.km_status status
    with nogil:
        status = c.km_nearest_target(&team, &rows.rows, &points, measure, <int32_t *>labels.data,
                              <double *>distances.data)
    check(status)
    return distances, labels


def unit_scales(Rows rows not None, int threads):
    """What brings each row to length 1, or 0 for a row of zeros."""
    cdef cnp.ndarray scales = new_vector(rows.rows.n, cnp.NPY_FLOAT64)
    cdef c.km_team team = team_of(threads)
    cdef c.km_status status
    with nogil:
        status = c.km_unit_scales(&team, &rows.rows, <double *>scales.data)
    check(status)
    return scales


def silhouette_means(Rows rows not None, tuple metric, cnp.ndarray labels not None,
                     cnp.ndarray cluster_weights not None, int threads):
    """For rows sorted by label: the sum of distances within, and the least mean between."""
    cdef c.km_metric measure = metric_of(metric, rows)
    cdef cnp.npy_intp n = rows.rows.n, k = len(cluster_weights)
    cdef int32_t *of_row = <int32_t *>indices_within(labels, cnp.NPY_INT32, n, 0, k)
    cdef double *of_cluster = <double *>flat_data(cluster_weights, cnp.NPY_FLOAT64, k)
    cdef cnp.ndarray within = new_vector(n, cnp.NPY_FLOAT64)
    cdef cnp.ndarray between = new_vector(n, cnp.NPY_FLOAT64)
    cdef c.km_team team = team_of(threads)
    cdef c.km_status status
    with nogil:
        status = c.km_silhouette(&team, &rows.rows, measure, of_row, of_cluster,
                                 <double *>within.data, <double *>between.data)
    check(status)
    return within, between
