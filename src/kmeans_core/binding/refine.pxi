# The search for better optima than Lloyd's iteration finds.

Coresets = namedtuple("Coresets", "rows clusters weights squared", module=__name__)


cdef c.km_coresets as_coresets(const int64_t[::1] rows, const int32_t[::1] clusters,
                               const double[::1] weights, const double[::1] squared) except *:
    for length in clusters.shape[0], weights.shape[0], squared.shape[0]:
        check_length(length, rows.shape[0])
    return c.km_coresets(count=rows.shape[0], rows=<int64_t *>&rows[0],
                         clusters=<int32_t *>&clusters[0], weights=<double *>&weights[0],
                         squared=<double *>&squared[0])


def sample_coresets(Rows rows not None, Costs costs not None, inertia not None, weights not None,
                    int64_t[::1] offsets not None):
    """Return a weighted sample of each cluster, from `costs` that were measured `with_distances`.

    The rows may be one partition of the data. `inertia` and `weights`, of shape (k,), describe all
    of it. `offsets` holds the sampling mass of earlier partitions, and this one's is added to it.
    """
    cdef int k = offsets.shape[0]
    if costs.squared is None or costs.labels is None:
        raise ValueError("These costs were not measured with distances.")
    cdef const int32_t[::1] labels = costs.labels
    check_indices(labels, rows.rows.n, 0, k)
    cdef c.km_costs by_row = c.km_costs(
        total=0, inertia=NULL, sizes=NULL, farthest=NULL, farthest_row=NULL, exact=NULL,
        labels=<int32_t *>&labels[0], squared=<double *>doubles(costs.squared, rows.rows.n))
    capacity = <int64_t>k * c.km_max_coreset_size(&rows.rows)
    arrays = [np.empty(capacity, dtype) for dtype in ("i8", "i4", "f8", "f8")]
    out = as_coresets(arrays[0], arrays[1], arrays[2], arrays[3])
    c_inertia, c_weights = doubles(inertia, k), doubles(weights, k)
    with nogil:
        check(c.km_sample_coresets(&rows.rows, k, &by_row, c_inertia, c_weights, &offsets[0], &out))
    return Coresets(*[array[:out.count] for array in arrays])


@cython.no_gc_clear
cdef class Splits:
    """The best split of each cluster's coreset. `gains` estimates the inertia that each saves."""

    cdef c.km_splits splits
    cdef Rows rows
    cdef readonly cnp.ndarray gains

    def __cinit__(self, Rows rows not None, centers, int n_fixed, coresets,
                  const double[::1] inertia not None, int n_threads):
        c_centers, team = as_centers(centers, rows.rows.d), make_team(n_threads)
        sample = as_coresets(coresets[0], coresets[1], coresets[2], coresets[3])
        check_indices[int64_t](coresets[0], sample.count, 0, rows.rows.n)
        check_indices[int32_t](coresets[1], sample.count, 0, c_centers.n)
        check_length(inertia.shape[0], c_centers.n)
        self.rows = rows
        with nogil:
            check(c.km_find_splits(&self.splits, &team, &rows.rows, &c_centers, n_fixed, &sample,
                                   &inertia[0]))
        self.gains = cnp.PyArray_SimpleNewFromData(1, [c_centers.n], cnp.NPY_FLOAT64,
                                                   self.splits.gains).copy()

    def __dealloc__(self):
        c.km_pool_free(&self.splits.pool)

    def split_centers(self, int cluster):
        """Return the two centres that would replace this one. A fixed centre comes first."""
        if not 0 <= cluster < self.splits.centers.k:
            raise IndexError(f"There is no cluster {cluster}.")
        centers = new_matrix(2, self.rows.rows.d, cnp.NPY_FLOAT64)
        c.km_split_centers(&self.splits, cluster, <double *>centers.data)
        return centers


def hartigan(Dataset dataset not None, centers, int n_fixed, weights):
    """Return the centres after Hartigan's single-row moves, or None if no move gains."""
    cdef cnp.ndarray moved = centers.astype("f8", order="C")
    cdef double[::1] new_weights = weights.copy()
    cdef int64_t k = as_centers(moved, dataset.data.rows.d).n, n_moves = 0
    check_length(new_weights.shape[0], k)
    with nogil:
        check(c.km_hartigan(&dataset.team, &dataset.data.rows, k, n_fixed, <double *>moved.data,
                            &new_weights[0], &n_moves))
    return moved if n_moves else None
