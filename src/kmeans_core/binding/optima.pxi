# The search for better optima than Lloyd's iteration finds.
cimport c_api as c
cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t


@cython.no_gc_clear
cdef class Splits:
    """What splitting each cluster would gain. It uses up `costs`, measured `for_splits`."""

    cdef c.km_splits splits
    cdef Dataset dataset
    cdef Costs costs
    cdef readonly cnp.ndarray gains

    def __cinit__(self, Dataset dataset not None, centers, int n_fixed, Costs costs not None,
                  cnp.ndarray weights not None):
        cdef c.km_rows points
        view_points(centers, &dataset.data.rows, &points)
        cdef cnp.npy_intp k = points.n
        cdef double *of_cluster = <double *>flat_data(weights, cnp.NPY_FLOAT64, k)
        cdef int64_t n = dataset.data.rows.n
        if costs.squared is None or len(costs.squared) != n or len(costs.sizes) != k:
            raise ValueError("These costs were not measured for splitting these clusters.")
        self.dataset, self.costs = dataset, costs
        cdef c.km_status status
        with nogil:
            status = c.km_find_splits(&self.splits, &dataset.team, &dataset.data.rows, &points,
                                      n_fixed, &costs.costs, of_cluster)
        check(status)
        costs.squared, costs.costs.squared = None, NULL
        self.gains = cnp.PyArray_SimpleNewFromData(1, &k, cnp.NPY_FLOAT64, self.splits.gains).copy()

    def __dealloc__(self):
        c.km_pool_free(&self.splits.pool)

    def halves(self, int cluster):
        """The two centres that would replace this one. A fixed centre is the first."""
        if not 0 <= cluster < self.splits.centers.k:
            raise IndexError(f"There is no cluster {cluster}.")
        cdef cnp.ndarray halves = new_matrix(2, self.dataset.data.rows.d, cnp.NPY_FLOAT64)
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
