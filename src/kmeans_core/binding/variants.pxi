# The steps that are particular to the variants of k-means.
cimport c_api as c
cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t

MAX_BALANCED_ROWS = c.KM_MAX_FLOW_ROWS


def medians(Rows rows not None, cnp.ndarray labels not None, centers, int threads):
    """Each cluster's weighted medians. Those labelled -1, or without weight, keep their centre."""
    cdef cnp.ndarray values = centers.astype("f8", order="C")
    cdef c.km_rows points
    view_points(values, &rows.rows, &points)
    cdef int32_t *of_row = <int32_t *>indices_within(labels, cnp.NPY_INT32, rows.rows.n, -1,
                                                     points.n)
    if rows.rows.scales:
        raise UnsupportedArrayError("Medians are not taken of scaled rows.")
    cdef c.km_team team = team_of(threads)
    cdef c.km_status status
    with nogil:
        status = c.km_medians(&team, &rows.rows, of_row, <int>points.n, <double *>values.data)
    check(status)
    return values


def soft_step(Rows rows not None, centers, tuple softness, double step, int threads):
    """The centres after every row has pulled on them, and the objective before."""
    cdef c.km_rows points
    view_points(centers, &rows.rows, &points)
    cdef c.km_soft_exponents rule
    rule.ratio_exponent, rule.sum_exponent, rule.distance_exponent, rule.unit = softness
    cdef cnp.ndarray moved = new_matrix(points.n, points.d, cnp.NPY_FLOAT64)
    cdef double objective = 0
    cdef c.km_team team = team_of(threads)
    cdef c.km_status status
    with nogil:
        status = c.km_soft_step(&team, &rows.rows, &points, rule, step, <double *>moved.data,
                                &objective)
    check(status)
    return moved, objective


def memberships(Rows rows not None, centers, double ratio_exponent, bint as_float32, int threads):
    """Each row's shares, in proportion to its squared distances to the power -sharpness."""
    cdef c.km_rows points
    view_points(centers, &rows.rows, &points)
    cdef int number = cnp.NPY_FLOAT32 if as_float32 else cnp.NPY_FLOAT64
    cdef cnp.ndarray shares = new_matrix(rows.rows.n, points.n, number)
    cdef c.km_team team = team_of(threads)
    cdef c.km_status status
    with nogil:
        status = c.km_memberships(&team, &rows.rows, &points, ratio_exponent, shares.data,
                                  not as_float32)
    check(status)
    return shares


def swap_medoids(Rows rows not None, tuple metric, start, cnp.ndarray candidates not None,
                 int64_t max_passes, int threads):
    """Better medoids, their cost, the passes over the candidates, and whether those sufficed."""
    cdef c.km_metric measure = metric_of(metric, rows)
    cdef cnp.ndarray medoids = start.copy()
    cdef int k = len(medoids)
    cdef int64_t n = rows.rows.n, n_candidates = len(candidates)
    if k < 1 or n_candidates < 1:
        raise ValueError("There must be medoids and candidates.")
    cdef int64_t *chosen = <int64_t *>indices_within(medoids, cnp.NPY_INT64, k, 0, n)
    cdef int64_t *listed = <int64_t *>indices_within(candidates, cnp.NPY_INT64, n_candidates, 0, n)
    cdef c.km_medoid_search search = c.km_medoid_search(max_passes, False, 0)
    cdef c.km_team team = team_of(threads)
    cdef c.km_status status
    with nogil:
        status = c.km_swap_medoids(&team, &rows.rows, measure, chosen, k, listed, n_candidates,
                                   &search)
    check(status)
    return medoids, search.cost, search.passes, search.converged


def descend(Rows rows not None, centers, cnp.ndarray children not None, int threads):
    """The leaf that each row reaches in a tree of centres."""
    cdef c.km_rows points
    view_points(centers, &rows.rows, &points)
    cdef int32_t *below = <int32_t *>flat_data(children, cnp.NPY_INT32, 2 * points.n)
    cdef int64_t node
    for node in range(points.n):
        if not (below[2 * node] == below[2 * node + 1] == -1
                or node < below[2 * node] < below[2 * node + 1] < points.n):
            raise ValueError(f"The split tree is corrupt at node {node}.")
    cdef cnp.ndarray leaves = new_vector(rows.rows.n, cnp.NPY_INT32)
    cdef c.km_team team = team_of(threads)
    cdef c.km_status status
    with nogil:
        status = c.km_find_leaves(&team, &rows.rows, &points, below, <int32_t *>leaves.data)
    check(status)
    return leaves


def balance(Rows rows not None, centers, cnp.ndarray least not None, cnp.ndarray most not None,
            first_prices, int threads):
    """The cheapest labels that keep to these sizes, and the prices that prove it."""
    cdef c.km_rows points
    view_points(centers, &rows.rows, &points)
    cdef cnp.ndarray prices = first_prices.copy()
    cdef double *of_cluster = <double *>flat_data(prices, cnp.NPY_FLOAT64, points.n)
    cdef int64_t *lower = <int64_t *>flat_data(least, cnp.NPY_INT64, points.n)
    cdef int64_t *upper = <int64_t *>flat_data(most, cnp.NPY_INT64, points.n)
    if rows.rows.n > c.KM_MAX_FLOW_ROWS:
        raise ValueError(f"Sizes are limited for up to {c.KM_MAX_FLOW_ROWS} rows.")
    cdef cnp.ndarray labels = new_vector(rows.rows.n, cnp.NPY_INT32)
    cdef c.km_team team = team_of(threads)
    cdef c.km_status status
    with nogil:
        status = c.km_min_cost_flow(&team, &rows.rows, &points, lower, upper, of_cluster,
                              <int32_t *>labels.data)
    check(status)
    return labels, prices


def blend(Rows rows not None, cnp.ndarray labels not None, double keep, double unit,
          cnp.ndarray means not None, cnp.ndarray masses not None, cnp.ndarray axes,
          cnp.ndarray spreads, int threads):
    """Take the rows into moving averages, in place. Returns each cluster's cost before."""
    cdef int k = len(masses)
    cdef int32_t *of_row = <int32_t *>indices_within(labels, cnp.NPY_INT32, rows.rows.n, 0, k)
    cdef cnp.ndarray costs = new_vector(k, cnp.NPY_FLOAT64)
    cdef c.km_averages averages = c.km_averages(
        k, <double *>flat_data(means, cnp.NPY_FLOAT64, k * rows.rows.d),
        <double *>flat_data(masses, cnp.NPY_FLOAT64, k), <double *>costs.data, NULL, NULL)
    if axes is not None and spreads is not None:
        averages.axes = <double *>flat_data(axes, cnp.NPY_FLOAT64, k * rows.rows.d)
        averages.spreads = <double *>flat_data(spreads, cnp.NPY_FLOAT64, k)
    cdef c.km_team team = team_of(threads)
    cdef c.km_status status
    with nogil:
        status = c.km_minibatch_update(&team, &rows.rows, of_row, keep, unit, &averages)
    check(status)
    return costs
