# Rows against given centres. `rows` is a Rows or a dense array; 0 threads means the usable ones.
cimport c_api as c
cimport numpy as cnp
from libc.stdint cimport int32_t


def nearest_labels(rows, centers, int threads):
    """The index of each row's nearest centre."""
    cdef c.km_rows data, points
    view_rows(rows, &data)
    view_points(centers, &data, &points)
    cdef cnp.ndarray labels = new_vector(data.n, cnp.NPY_INT32)
    cdef c.km_team team = team_of(threads)
    cdef c.km_status status
    with nogil:
        status = c.km_nearest(&team, &data, &points, 1, <int32_t *>labels.data, NULL)
    check(status)
    return labels


def nearest_ranked(rows, centers, int rank, int threads):
    """Squared distances and indices of each row's `rank` nearest centres."""
    cdef c.km_rows data, points
    view_rows(rows, &data)
    view_points(centers, &data, &points)
    if not 1 <= rank <= points.n:
        raise ValueError(f"Cannot rank {rank} of {points.n} centres.")
    cdef cnp.ndarray indices = new_matrix(data.n, rank, cnp.NPY_INT32)
    cdef cnp.ndarray squared = new_matrix(data.n, rank, cnp.NPY_FLOAT64)
    cdef c.km_team team = team_of(threads)
    cdef c.km_status status
    with nogil:
        status = c.km_nearest(&team, &data, &points, rank, <int32_t *>indices.data,
                              <double *>squared.data)
    check(status)
    return squared, indices


def all_distances(rows, centers, bint as_float32, int threads):
    """The distance from every row to every centre."""
    cdef c.km_rows data, points
    view_rows(rows, &data)
    view_points(centers, &data, &points)
    cdef int number = cnp.NPY_FLOAT32 if as_float32 else cnp.NPY_FLOAT64
    cdef cnp.ndarray distances = new_matrix(data.n, points.n, number)
    cdef c.km_team team = team_of(threads)
    cdef c.km_status status
    with nogil:
        status = c.km_transform(&team, &data, &points, distances.data, not as_float32)
    check(status)
    return distances


def nearest_costs(rows, centers, int threads):
    """The costs of giving each row its nearest centre."""
    cdef cnp.ndarray labels = nearest_labels(rows, centers, threads)
    cdef c.km_rows data, points
    view_rows(rows, &data)
    view_points(centers, &data, &points)
    cdef Costs result = Costs(points.n)
    cdef c.km_team team = team_of(threads)
    cdef c.km_status status
    with nogil:
        status = c.km_measure_labels(&team, &data, &points, <int32_t *>labels.data,
                                     &result.costs)
    check(status)
    return result
