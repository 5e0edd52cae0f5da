# The search for better optima than Lloyd's iteration finds.
cimport c_api as c
cimport cython
cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t


def draw_coresets(Rows rows not None, Costs costs not None, cnp.ndarray inertia not None,
                  cnp.ndarray weights not None, cnp.ndarray passed not None):
    """A sample of each cluster: its rows, their clusters, shares and squared distances.

    `costs` were measured `for_splits`. The rest, by cluster, speak of the whole of which the rows
    may be a part, and `passed` grows by the chances of these rows.
    """
    cdef int k = len(costs.sizes)
    if costs.squared is None or len(costs.labels) != rows.rows.n:
        raise ValueError("These costs were not measured for splitting these clusters.")
    cdef c.km_costs by_row = costs.costs
    by_row.squared = <double *>flat_data(costs.squared, cnp.NPY_FLOAT64, rows.rows.n)
    cdef double *of_whole = <double *>flat_data(inertia, cnp.NPY_FLOAT64, k)
    cdef double *of_cluster = <double *>flat_data(weights, cnp.NPY_FLOAT64, k)
    cdef int64_t *units = <int64_t *>flat_data(passed, cnp.NPY_INT64, k)
    cdef cnp.npy_intp room = <cnp.npy_intp>k * c.km_max_coreset_size(&rows.rows)
    arrays = [new_vector(room, number)
              for number in (cnp.NPY_INT64, cnp.NPY_INT32, cnp.NPY_FLOAT64, cnp.NPY_FLOAT64)]
    cdef c.km_coresets drawn = view_coresets(arrays)
    cdef c.km_status status
    with nogil:
        status = c.km_draw_coresets(&rows.rows, k, &by_row, of_whole, of_cluster, units, &drawn)
    check(status)
    return tuple(array[:drawn.count] for array in arrays)


cdef c.km_coresets view_coresets(arrays) except *:
    rows, clusters, shares, squared = arrays
    cdef cnp.npy_intp count = len(rows)
    return c.km_coresets(count, <int64_t *>flat_data(rows, cnp.NPY_INT64, count),
                         <int32_t *>flat_data(clusters, cnp.NPY_INT32, count),
                         <double *>flat_data(shares, cnp.NPY_FLOAT64, count),
                         <double *>flat_data(squared, cnp.NPY_FLOAT64, count))


@cython.no_gc_clear
cdef class Splits:
    """What splitting each cluster would gain, by its coreset."""

    cdef c.km_splits splits
    cdef Rows rows
    cdef readonly cnp.ndarray gains

    def __cinit__(self, Rows rows not None, centers, int n_fixed, coresets,
                  cnp.ndarray inertia not None, int threads):
        cdef c.km_rows points
        view_points(centers, &rows.rows, &points)
        cdef cnp.npy_intp k = points.n
        cdef c.km_coresets drawn = view_coresets(coresets)
        indices_within(coresets[0], cnp.NPY_INT64, drawn.count, 0, rows.rows.n)
        indices_within(coresets[1], cnp.NPY_INT32, drawn.count, 0, k)
        cdef double *of_cluster = <double *>flat_data(inertia, cnp.NPY_FLOAT64, k)
        self.rows = rows
        cdef c.km_team team = team_of(threads)
        cdef c.km_status status
        with nogil:
            status = c.km_find_splits(&self.splits, &team, &rows.rows, &points, n_fixed, &drawn,
                                      of_cluster)
        check(status)
        self.gains = cnp.PyArray_SimpleNewFromData(1, &k, cnp.NPY_FLOAT64, self.splits.gains).copy()

    def __dealloc__(self):
        c.km_pool_free(&self.splits.pool)

    def halves(self, int cluster):
        """The two centres that would replace this one. A fixed centre is the first."""
        if not 0 <= cluster < self.splits.centers.k:
            raise IndexError(f"There is no cluster {cluster}.")
        cdef cnp.ndarray halves = new_matrix(2, self.rows.rows.d, cnp.NPY_FLOAT64)
        c.km_split_centers(&self.splits, cluster, <double *>halves.data)
        return halves


def hartigan(Dataset dataset not None, centers, int n_fixed, weights):
    """The centres after Hartigan's single-row moves, or None if no row gains by moving."""
    cdef cnp.ndarray values = centers.astype("f8", order="C"), sizes = weights.copy()
    cdef c.km_rows points
    view_points(values, &dataset.data.rows, &points)
    cdef double *of_cluster = <double *>flat_data(sizes, cnp.NPY_FLOAT64, points.n)
    cdef int64_t n_moves = 0
    cdef c.km_status status
    with nogil:
        status = c.km_hartigan(&dataset.team, &dataset.data.rows, <int>points.n, n_fixed,
                               <double *>values.data, of_cluster, &n_moves)
    check(status)
    return values if n_moves else None


def optimal_groups(cnp.ndarray values not None, cnp.ndarray weights not None, int64_t k):
    """The k + 1 edges of the best groups of distinct, sorted values."""
    cdef int64_t n = len(values)
    if not 1 <= k <= n:
        raise ValueError(f"Cannot make {k} groups of {n} values.")
    cdef double *at = <double *>flat_data(values, cnp.NPY_FLOAT64, n)
    cdef double *of_value = <double *>flat_data(weights, cnp.NPY_FLOAT64, n)
    cdef cnp.ndarray starts = new_vector(k + 1, cnp.NPY_INT64)
    cdef c.km_team team = team_of(1)
    cdef c.km_status status
    with nogil:
        status = c.km_optimal_groups(&team, at, of_value, n, k, <int64_t *>starts.data)
    check(status)
    return starts
