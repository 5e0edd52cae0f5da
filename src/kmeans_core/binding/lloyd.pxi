# The state of a fit. One thread at a time may use a Dataset and what was made from it.

MAX_TREE_ROWS = c.KM_MAX_TREE_ROWS

Algorithm = IntEnum("Algorithm", module=__name__, names=dict(
    LLOYD=c.KM_LLOYD, HAMERLY=c.KM_HAMERLY, ELKAN=c.KM_ELKAN, YINYANG=c.KM_YINYANG,
    FILTERING=c.KM_FILTERING, UNSCREENED=c.KM_UNSCREENED))
ValueRange = namedtuple("ValueRange", "max_abs spread lowest_bit", module=__name__)
Ranges = namedtuple("Ranges", "values weights", module=__name__)
AssignStats = namedtuple("AssignStats", "n_moved n_distances n_node_pairs", module=__name__)
Shift = namedtuple("Shift", "total any_moved", module=__name__)


def tree_bytes(n_rows, n_features, is_float64, is_weighted):
    return c.km_tree_bytes(n_rows, n_features, is_float64, is_weighted)


def bounds_bytes(n_rows, k, strategy, group_size):
    return c.km_bounds_bytes(n_rows, k, strategy, group_size)


def clustering_bytes(k, n_features):
    return c.km_clustering_bytes(k, n_features)


def is_too_wide_to_screen(n_rows, n_features, k):
    return c.km_is_too_wide_to_screen(n_rows, n_features, k)


def int8_cache_bytes(n_rows, n_features):
    return c.km_int8_cache_bytes(n_rows, n_features)


def head_cache_bytes(n_rows, n_features):
    return c.km_head_cache_bytes(n_rows, n_features)


def head_may_pay(n_rows, n_features, k):
    """Tell whether a fit could repay a screen on principal components, if its rows suit one."""
    return c.km_head_may_pay(c.km_int8_problem(
        n=n_rows, d=n_features, k=k, item_bytes=4, is_sparse=False, is_read_in_place=True,
        is_cached=True))


def int8_is_faster(n_rows, n_features, k, item_bytes, is_read_in_place, *, is_cached=True):
    """Tell whether the 8-bit screen is faster than the float32 one, for dense rows."""
    return c.km_int8_is_faster(c.km_int8_problem(
        n=n_rows, d=n_features, k=k, item_bytes=item_bytes, is_sparse=False,
        is_read_in_place=is_read_in_place, is_cached=is_cached))


@cython.no_gc_clear
cdef class Dataset:
    """Rows with their range of values, and the tree and 8-bit rows that all restarts share."""

    cdef c.km_dataset data
    cdef c.km_team team
    cdef Rows rows
    cdef bint is_in_use

    def __cinit__(self, Rows rows not None, int n_threads):
        self.rows, self.team = rows, make_team(n_threads)
        with nogil:
            check(c.km_dataset_init(&self.data, &self.team, &rows.rows))

    def __dealloc__(self):
        c.km_dataset_free(&self.data)

    @property
    def ranges(self):
        """The ranges of the values, and of the weights if there are any."""
        values, weights = self.data.screen_data.range, self.data.weights
        return Ranges(ValueRange(values.max_abs, values.spread, values.lowest_bit),
                      ValueRange(weights.max_abs, 0.0, weights.lowest_bit))

    def set_global_ranges(self, int64_t n_rows, ranges):
        """Lay out the sums for data of this size and `Ranges`, of which this is a partition."""
        if self.is_in_use:
            raise RuntimeError("The sums have been laid out already.")
        cdef c.km_value_range values = ranges.values._asdict(), weights = ranges.weights._asdict()
        c.km_dataset_set_global_ranges(&self.data, n_rows, &values, &weights)

    def build_tree(self):
        if c.km_is_sparse(&self.data.rows) or self.data.rows.n > c.KM_MAX_TREE_ROWS:
            raise ValueError("These rows cannot go into a kd-tree.")
        self.is_in_use = True
        with nogil:
            check(c.km_dataset_build_tree(&self.data, &self.team))

    def enable_int8(self, *, bint cache):
        """Allow the 8-bit screen. Without `cache`, each pass quantises the rows again."""
        check(c.km_dataset_enable_int8(&self.data, cache))

    def enable_head(self):
        """Add a head to the cached 8-bit screen. Return its axes, or 0 if none suits the rows."""
        cdef int n_axes
        with nogil:
            check(c.km_dataset_enable_head(&self.data, &self.team, &n_axes))
        return n_axes

    def cluster_means(self, const int32_t[::1] labels not None, int k):
        """Return the means of the clusters that have weight, of shape (at most k, n_features)."""
        check_indices(labels, self.data.rows.n, 0, k)
        means = new_matrix(k, self.data.rows.d, cnp.NPY_FLOAT64)
        counts = new_vector(k, cnp.NPY_INT64)
        with nogil:
            check(c.km_means_of_labels(&self.team, &self.data, &labels[0], k, <double *>means.data,
                                       <int64_t *>counts.data))
        return means[counts > 0]

    def kmeans_plusplus(self, centers, const double[:, :, ::1] uniforms not None):
        """Return the rows that greedy k-means++ adds to `centers`; -1 once all rows are centres.

        `uniforms` has shape (count, 2, n_trials).
        """
        if uniforms.shape[1] != 2 or uniforms.shape[2] < 1:
            raise ValueError("uniforms must have shape (count, 2, n_trials), with some trials.")
        return self.seed(centers, c.KM_GREEDY_KMEANSPP, &uniforms[0, 0, 0], uniforms.shape[0],
                         uniforms.shape[2])

    def maximin(self, centers, int count):
        """Do the same, but always take the row that is farthest from the centres so far."""
        return self.seed(centers, c.KM_MAXIMIN, NULL, count, 0)

    cdef seed(self, centers, c.km_seeding_method method, const double *uniforms, int count,
              int n_trials):
        given, rows = as_centers(centers, self.data.rows.d), new_vector(count, cnp.NPY_INT64)
        with nogil:
            check(c.km_seed_centers(&self.team, &self.data, &given, method, uniforms, count,
                                    n_trials, <int64_t *>rows.data))
        return rows


def draw_rows(Rows rows not None, const double[::1] uniforms not None, int n_threads, *,
              bint distinct=False, squared=None):
    """Draw one row for each uniform, by weight times `squared`; -1 once no row is left."""
    cdef const double *factors = doubles(squared, rows.rows.n)
    sample, team = new_vector(uniforms.shape[0], cnp.NPY_INT64), make_team(n_threads)
    with nogil:
        check(c.km_draw_rows(&team, &rows.rows, factors, distinct, &uniforms[0], uniforms.shape[0],
                             <int64_t *>sample.data))
    return sample


cdef bint has_converged(c.km_center_shift *shift, c.km_team *team, double tolerance) except -1:
    cdef c.cbool converged = False
    with nogil:
        check(c.km_has_converged(shift, team, tolerance, &converged))
    return converged


cdef class CenterShift(PoolOwner):
    """The convergence test of `Clustering`, for centres that are computed elsewhere."""

    cdef c.km_center_shift shift
    cdef c.km_team team

    def __cinit__(self, centers, int n_threads):
        start, self.team = as_centers(centers), make_team(n_threads)
        check(c.km_center_shift_from_rows(&self.shift, &self.pool, &self.team, &start))

    def update(self, centers):
        """Move to new centres, and return the `Shift`, whose total is a sum of squares."""
        moved = as_centers(centers, self.shift.centers.d)
        check_length(moved.n, self.shift.centers.k)
        c.km_center_shift_move(&self.shift, &moved)
        cdef c.cbool any_moved = False
        total = c.km_total_shift(&self.shift, &any_moved)
        return Shift(total, any_moved)

    def has_converged(self, double tolerance):
        return has_converged(&self.shift, &self.team, tolerance)


@cython.no_gc_clear
cdef class Clustering:
    """Centres, labels and exact sums, with the steps of Lloyd's iteration.

    The first `n_fixed` centres never move. Only `Algorithm.YINYANG` reads `group_size`.
    """

    cdef c.km_clustering state
    cdef c.km_team *team
    cdef Dataset dataset
    cdef readonly int k, n_fixed
    cdef bint has_labels

    def __cinit__(self, Dataset dataset not None, int k, c.km_algorithm strategy, *,
                  int group_size=0, int n_fixed=0, bint float32_centers=False,
                  bint spherical=False):
        if not 0 <= n_fixed <= k or k < 1:
            raise ValueError(f"Cannot fix {n_fixed} of {k} centres.")
        if Algorithm(strategy) is Algorithm.FILTERING:
            dataset.build_tree()
        if strategy == c.KM_UNSCREENED and c.km_is_sparse(&dataset.data.rows):
            raise ValueError("Sparse rows are always screened.")
        if strategy == c.KM_YINYANG and (
                group_size < 1 or group_size < k and group_size & (group_size - 1)):
            raise ValueError("group_size must be a power of two, or cover all of the centres.")
        self.dataset, self.team, self.k, self.n_fixed = dataset, &dataset.team, k, n_fixed
        dataset.is_in_use = True
        check(c.km_clustering_init(&self.state, self.team, &dataset.data, c.km_clustering_options(
            k=k, n_fixed=n_fixed, algorithm=strategy, group_size=group_size,
            float32_centers=float32_centers, spherical=spherical)))

    def __dealloc__(self):
        c.km_clustering_free(&self.state)

    def set_centers(self, centers, *, bint reset):
        """Set the centres. `reset` discards the labels, so that every row counts as moved."""
        moved = as_centers(centers, self.state.centers.d)
        check_length(moved.n, self.k)
        self.has_labels &= not reset
        with nogil:
            check(c.km_clustering_set_centers(&self.state, self.team, &moved, reset))

    def assign(self):
        """Label each row with its nearest centre, and return the `AssignStats`."""
        cdef c.km_assign_stats stats
        with nogil:
            check(c.km_clustering_assign(&self.state, self.team, &stats))
        self.has_labels = True
        return AssignStats(stats.moved, stats.distances, stats.node_pairs)

    def update(self, const int64_t[:, ::1] relocations=None):
        """Move the centres to their means, and return the `Shift`.

        Each (row, source, target) of `relocations` counts that row for cluster `target`, or for
        none if it is -1, in this update only.
        """
        cdef int64_t count = 0 if relocations is None else relocations.shape[0]
        cdef const c.km_relocation *moves = NULL
        if count:
            check_length(relocations.shape[1], 3)
            array, stops = np.asarray(relocations), (self.dataset.data.rows.n, self.k, self.k)
            if (array < (0, 0, -1)).any() or (array >= stops).any():
                raise IndexError("A relocation is out of range.")
            moves = <const c.km_relocation *>&relocations[0, 0]
        cdef double total = 0
        cdef c.cbool any_moved = False
        with nogil:
            check(c.km_clustering_update(&self.state, self.team, moves, count, &total, &any_moved))
        return Shift(total, any_moved)

    def has_converged(self, double tolerance):
        """Tell whether the last shifts were small compared with the gaps between centres."""
        return has_converged(&self.state.shift_state, self.team, tolerance)

    def empty_clusters(self):
        """List the clusters, other than fixed ones, that have no row with positive weight."""
        return [j for j in range(self.n_fixed, self.k)
                if c.km_cluster_row_count(&self.state.sums, j) == 0]

    def counts_and_weights(self):
        """Return each cluster's number of rows with positive weight, and its weight."""
        return counts_and_weights(&self.state.sums)

    def sums(self):
        """Return a copy of the `ClusterSums`."""
        return ClusterSums(*serialize_sums(&self.state.sums))

    def centers(self):
        """Return a copy of the centres, of shape (k, n_features)."""
        view = cnp.PyArray_SimpleNewFromData(2, [self.k, self.state.centers.d], cnp.NPY_FLOAT64,
                                             self.state.centers.values)
        return view.astype("f4" if self.state.options.float32_centers else "f8")

    def measure(self, *, bint with_labels=False, bint with_distances=False):
        """Return the current `Costs`. `with_distances` adds labels and squared distances."""
        if not self.has_labels:
            raise RuntimeError("The rows have not been assigned.")
        cdef Costs costs = Costs()
        out = costs.allocate(self.k)
        if with_labels or with_distances:
            costs.labels = new_vector(self.dataset.data.rows.n, cnp.NPY_INT32)
            out.labels = <int32_t *>costs.labels.data
        if with_distances:
            costs.squared = new_vector(self.dataset.data.rows.n, cnp.NPY_FLOAT64)
            out.squared = <double *>costs.squared.data
        with nogil:
            check(c.km_clustering_measure(&self.state, self.team, &out))
        costs.total = out.total
        return costs
