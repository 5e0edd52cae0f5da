# Distances and nearest centres. A metric is given as its name and Minkowski's p.

Neighbors = namedtuple("Neighbors", "distances indices", module=__name__)
SearchPath = IntEnum("SearchPath", module=__name__, names=dict(
    AUTO=c.KM_PATH_AUTO, DIRECT=c.KM_PATH_DIRECT, FLOAT32=c.KM_PATH_FLOAT32, INT8=c.KM_PATH_INT8,
    TREE=c.KM_PATH_TREE, HEAD=c.KM_PATH_HEAD))

cdef dict METRIC_KINDS = dict(
    sqeuclidean=c.KM_SQUARED_EUCLIDEAN, euclidean=c.KM_EUCLIDEAN, manhattan=c.KM_MANHATTAN,
    minkowski=c.KM_MINKOWSKI, cosine=c.KM_COSINE, haversine=c.KM_HAVERSINE,
    precomputed=c.KM_PRECOMPUTED)


cdef c.km_metric as_metric(tuple metric, Rows pairwise=None) except *:
    """Convert a metric. It can be precomputed only if `pairwise` is a square matrix."""
    name, p = metric
    if name == "precomputed" and (pairwise is None or pairwise.n_stored != pairwise.rows.d
                                  or pairwise.rows.scales or c.km_is_sparse(&pairwise.rows)):
        raise UnsupportedArrayError("Precomputed distances must be a dense, square matrix.")
    return c.km_metric(kind=METRIC_KINDS[name], p=p)


CELL_ALIGNMENT = c.KM_CELL_ALIGNMENT


@cython.no_gc_clear
cdef class CenterIndex:
    """Centres of shape (k, n_features), prepared for queries. Threads may share an index.

    The centres are copied unless `copy` is false or they are a `Rows`, and then they must not
    change. Results are sorted nearest first, with ties to the lower index. `path` forces the way
    that a squared Euclidean search runs, and `last_path` is the way that the last one ran.
    """

    cdef c.km_center_index *index
    cdef c.km_rows centers
    cdef object owner
    cdef bint is_squared
    cdef readonly int last_path

    def __cinit__(self, centers, tuple metric=("sqeuclidean", 2), *, bint copy=True):
        self.owner, self.centers = centers, as_rows(centers)
        if self.centers.n > INT32_MAX:
            raise UnsupportedArrayError(f"There can be at most {INT32_MAX} centres.")
        self.is_squared = metric[0] == "sqeuclidean" and not c.km_is_sparse(&self.centers)
        self.index = c.km_center_index_new(
            &self.centers, as_metric(metric),
            c.KM_COPY_CENTERS if copy and type(centers) is not Rows else c.KM_BORROW_CENTERS)
        check(c.KM_OK if self.index else c.KM_NO_MEMORY)

    def __dealloc__(self):
        c.km_center_index_free(self.index)

    cdef search_squared(self, const c.km_rows *rows, c.km_search search, int n_threads):
        if c.km_is_sparse(&self.centers):
            raise UnsupportedArrayError("Centres must be dense.")
        team = make_team(n_threads)
        with nogil:
            check(c.km_center_index_search(self.index, &team, rows, &search))
        self.last_path = search.path

    def labels(self, rows, int n_threads, *, c.km_search_path path=c.KM_PATH_AUTO):
        """Return each row's nearest centre by Euclidean distance, of shape (n_rows,)."""
        queries = as_rows(rows, self.centers.d)
        labels = new_vector(queries.n, cnp.NPY_INT32)
        self.search_squared(&queries, c.km_search(
            n_nearest=1, indices=<int32_t *>labels.data, distances=NULL, path=path, probes=NULL),
            n_threads)
        return labels

    def search(self, rows, int n, int n_threads, *, bint squared=False,
               c.km_search_path path=c.KM_PATH_AUTO):
        """Return each row's n nearest centres, as `Neighbors` of shape (n_rows, n).

        Distances are in the index's metric, or are squared Euclidean ones if `squared` is true.
        """
        cdef c.km_search search
        queries, team = as_rows(rows, self.centers.d), make_team(n_threads)
        neighbors = new_neighbors(&search, queries.n, n, self.centers.n, path)
        if squared or self.is_squared:
            self.search_squared(&queries, search, n_threads)
        else:
            with nogil:
                check(c.km_center_index_search_metric(self.index, &team, &queries, &search))
        return neighbors

    def search_cells(self, rows, const int32_t[::1] cell_starts not None,
                     const int32_t[:, ::1] cells not None, int n_threads):
        """Return each row's nearest centre in its distinct `cells`, of shape (n_rows, n_probe).

        Cell -1 is empty. `cell_starts` ascends from 0 to k in multiples of `CELL_ALIGNMENT`.
        """
        cdef c.km_search search
        queries, starts = as_rows(rows, self.centers.d), np.asarray(cell_starts)
        if (starts[0] or starts[-1] != self.centers.n or (np.diff(starts) <= 0).any()
                or (starts % CELL_ALIGNMENT).any()):
            raise ValueError("The cells do not divide the centres.")
        check_length(cells.shape[0], queries.n)
        check_indices[int32_t](np.ravel(cells), cells.size, -1, len(starts) - 1)
        cdef c.km_probes probes = c.km_probes(
            cell_starts=&cell_starts[0], cells=&cells[0, 0], n_cells=len(starts) - 1,
            n_probe=cells.shape[1])
        neighbors = new_neighbors(&search, queries.n, 1, self.centers.n, c.KM_PATH_AUTO)
        search.probes = &probes
        self.search_squared(&queries, search, n_threads)
        return neighbors

    def neighbors(self, int n, int n_threads):
        """Return each centre's n nearest other centres, by squared Euclidean distance."""
        cdef c.km_search search
        cdef int64_t k = as_centers(self.owner).n
        neighbors, team = new_neighbors(&search, k, n, k - 1, c.KM_PATH_AUTO), make_team(n_threads)
        with nogil:
            check(c.km_center_index_neighbors(self.index, &team, &search))
        return neighbors

    def distances(self, rows, int n_threads, *, dtype=np.float64):
        """Return all distances in the index's metric, of shape (n_rows, k)."""
        queries, team = as_rows(rows, self.centers.d), make_team(n_threads)
        cdef int out_type = float_type(dtype)
        distances = new_matrix(queries.n, self.centers.n, out_type)
        with nogil:
            check(c.km_center_index_distances(self.index, &team, &queries, distances.data,
                                              out_type == cnp.NPY_FLOAT64))
        return distances

    def costs(self, rows, const int32_t[::1] labels not None, int n_threads):
        """Return the `Costs` of these labels, in squared Euclidean distance."""
        queries, team = as_rows(rows, self.centers.d), make_team(n_threads)
        check_indices(labels, queries.n, 0, as_centers(self.owner).n)
        cdef Costs costs = Costs()
        out = costs.allocate(self.centers.n)
        with nogil:
            check(c.km_center_index_costs(self.index, &team, &queries, &labels[0], &out))
        costs.total, costs.labels = out.total, labels.base
        return costs


def labels_of_few_centers(X, centers, int64_t max_values, int n_threads):
    """Return Euclidean labels in one call, which matters for a single row.

    Return None if the arrays need converting, hold bad values, or the centres have `max_values` or
    more, or if the floating-point mode is not the default.
    """
    if not (type(X) is cnp.ndarray and is_readable(X) and is_readable(centers)):
        return None
    cdef c.km_rows rows = as_rows(X), c_centers = as_rows(centers)
    if rows.d != c_centers.d or c_centers.n * rows.d >= max_values or not has_default_float_mode():
        return None
    labels, team = new_vector(rows.n, cnp.NPY_INT32), make_team(n_threads)
    cdef c.km_status status
    with nogil:
        status = c.km_nearest(&team, &rows, &c_centers, 1, <int32_t *>labels.data, NULL)
    if status == c.KM_NOT_FINITE:
        return None
    check(status)
    return labels


cdef new_neighbors(c.km_search *search, int64_t n_rows, int n, int64_t k, c.km_search_path path):
    """Allocate the result of a search for n of k centres, and point `search` to it."""
    if not 1 <= n <= k:
        raise ValueError(f"Cannot find the {n} nearest of {k} centres.")
    distances = new_matrix(n_rows, n, cnp.NPY_FLOAT64)
    indices = new_matrix(n_rows, n, cnp.NPY_INT32)
    search[0] = c.km_search(n_nearest=n, indices=<int32_t *>indices.data,
                            distances=<double *>distances.data, path=path, probes=NULL)
    return Neighbors(distances, indices)


def product_distance_count():
    """Return how many distances this process has settled by dot products."""
    return c.km_product_distance_count()


def unit_scales(Rows rows not None, int n_threads):
    """Return the factor that scales each row to length 1, or 0 for a row of zeros."""
    scales, team = new_vector(rows.rows.n, cnp.NPY_FLOAT64), make_team(n_threads)
    with nogil:
        check(c.km_unit_scales(&team, &rows.rows, <double *>scales.data))
    return scales


def silhouette_distances(Rows rows not None, tuple metric, const int32_t[::1] labels not None,
                         const double[::1] cluster_weights not None, int n_threads):
    """Return each row's summed distance within its cluster, and least mean distance to another.

    The rows must be sorted by label.
    """
    cdef int64_t n = rows.rows.n
    check_indices(labels, n, 0, cluster_weights.shape[0])
    within, between = new_vector(n, cnp.NPY_FLOAT64), new_vector(n, cnp.NPY_FLOAT64)
    c_metric, team = as_metric(metric, rows), make_team(n_threads)
    with nogil:
        check(c.km_silhouette_distances(
            &team, &rows.rows, c_metric, &labels[0], &cluster_weights[0],
            <double *>within.data, <double *>between.data))
    return within, between
