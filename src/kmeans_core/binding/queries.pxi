# Rows against given centres. `rows` is a Rows or a dense array; 0 threads means the usable ones.
cimport c_api as c
cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t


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


def label_costs(rows, centers, cnp.ndarray labels not None, int threads):
    """The costs of giving the rows these centres."""
    cdef c.km_rows data, points
    view_rows(rows, &data)
    view_points(centers, &data, &points)
    cdef int32_t *of_row = <int32_t *>indices_within(labels, cnp.NPY_INT32, data.n, 0, points.n)
    cdef Costs result = Costs(points.n)
    cdef c.km_team team = team_of(threads)
    cdef c.km_status status
    with nogil:
        status = c.km_measure_labels(&team, &data, &points, of_row, &result.costs)
    check(status)
    result.labels = labels
    return result


def tally_costs(Rows rows not None, cnp.ndarray labels not None, cnp.ndarray distances not None,
                int k, int threads):
    """The costs of these labels at these distances. Rows labelled -1 count for nothing."""
    cdef int32_t *of_row = <int32_t *>indices_within(labels, cnp.NPY_INT32, rows.rows.n, -1, k)
    cdef double *given = <double *>flat_data(distances, cnp.NPY_FLOAT64, rows.rows.n)
    cdef Costs result = Costs(k)
    cdef c.km_team team = team_of(threads)
    cdef c.km_status status
    with nogil:
        status = c.km_sum_costs(&team, &rows.rows, k, of_row, given, &result.costs)
    check(status)
    result.labels = labels
    return result


def draw_rows(Rows rows not None, cnp.ndarray uniforms not None, bint distinct,
              cnp.ndarray squared, int threads):
    """Rows drawn by weight, times `squared` unless that is None; -1 once none is left."""
    cdef cnp.npy_intp count = len(uniforms)
    cdef double *draws = <double *>flat_data(uniforms, cnp.NPY_FLOAT64, count)
    cdef double *factors = NULL
    if squared is not None:
        factors = <double *>flat_data(squared, cnp.NPY_FLOAT64, rows.rows.n)
    cdef cnp.ndarray drawn = new_vector(count, cnp.NPY_INT64)
    cdef c.km_team team = team_of(threads)
    cdef c.km_status status
    with nogil:
        status = c.km_draw_rows(&team, &rows.rows, factors, distinct, draws, count,
                                <int64_t *>drawn.data)
    check(status)
    return drawn
