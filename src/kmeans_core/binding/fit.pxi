# The state of a fit. One thread at a time may use a Dataset and what was made from it.
cimport c_api as c
cimport cython
cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t

FILTERING = c.KM_FILTERING
MAX_TREE_ROWS = c.KM_MAX_TREE_ROWS


@cython.no_gc_clear
cdef class Dataset:
    """Surveyed rows, with the speed structures that all restarts share."""

    cdef c.km_dataset data
    cdef c.km_team team
    cdef Rows rows
    cdef bint is_in_use

    def __cinit__(self, Rows rows not None, int threads):
        self.rows = rows
        self.team = team_of(threads)
        cdef c.km_status status
        with nogil:
            status = c.km_dataset_init(&self.data, &self.team, &rows.rows)
        check(status)

    def __dealloc__(self):
        c.km_dataset_free(&self.data)

    @property
    def extents(self):
        """Of the values, and of the weights if there are any: the greatest size, the greatest
        difference from a point amid the rows, and the finest bit."""
        cdef c.km_value_range *of = &self.data.screen_data.range
        cdef c.km_value_range *weights = &self.data.weights
        return (of.max_abs, of.spread, of.lowest_bit), (weights.max_abs, 0.0, weights.lowest_bit)

    def join(self, int64_t n, values, weights):
        """Lay out the sums for a whole of n rows, with these extents, of which this is a part."""
        if self.is_in_use:
            raise RuntimeError("The sums have been laid out already.")
        cdef c.km_value_range of_values = c.km_value_range(values[0], values[1], values[2])
        cdef c.km_value_range of_weights = c.km_value_range(weights[0], weights[1], weights[2])
        c.km_dataset_set_global_range(&self.data, n, &of_values, &of_weights)

    def add_tree(self):
        if c.km_is_sparse(&self.data.rows) or self.data.rows.n > c.KM_MAX_TREE_ROWS:
            raise ValueError("These rows cannot go into a kd-tree.")
        self.is_in_use = True
        cdef c.km_status status
        with nogil:
            status = c.km_dataset_add_tree(&self.data, &self.team)
        check(status)

    def add_bytes(self, bint keep):
        """Allow the 8-bit screen. Unless its rows are kept, each pass makes them again."""
        check(c.km_dataset_enable_int8(&self.data, keep))

    def partition_means(self, cnp.ndarray labels not None, int k):
        """The means of the clusters that have rows with weight."""
        cdef int32_t *of_row = <int32_t *>indices_within(labels, cnp.NPY_INT32, self.data.rows.n,
                                                         0, k)
        cdef cnp.ndarray means = new_matrix(k, self.data.rows.d, cnp.NPY_FLOAT64)
        cdef cnp.ndarray counts = new_vector(k, cnp.NPY_INT64)
        cdef c.km_status status
        with nogil:
            status = c.km_partition_means(&self.team, &self.data, of_row, k, <double *>means.data,
                                          <int64_t *>counts.data)
        check(status)
        return means[counts > 0]

    def plusplus(self, given, cnp.ndarray uniforms not None):
        """The rows of more centres; -1 once all rows lie on centres.

        `uniforms` is [centre][2][trial]. With no trials, each centre is the farthest row.
        """
        cdef c.km_rows points
        view_points(given, &self.data.rows, &points)
        cdef int count, trials
        count, _, trials = (<object>uniforms).shape
        cdef int64_t n_uniforms = <int64_t>2 * count * trials
        cdef double *draws = <double *>flat_data(uniforms, cnp.NPY_FLOAT64, n_uniforms)
        cdef cnp.ndarray rows = new_vector(count, cnp.NPY_INT64)
        cdef c.km_status status
        with nogil:
            status = c.km_kmeans_plusplus(&self.team, &self.data, &points, draws, count, trials,
                                   <int64_t *>rows.data)
        check(status)
        return rows


cdef has_converged(c.km_center_shift *shift_state, c.km_team *team, double tolerance):
    cdef c.cbool settled = False
    cdef c.km_status status
    with nogil:
        status = c.km_has_converged(shift_state, team, tolerance, &settled)
    check(status)
    return settled


cdef class Track:
    """The motion of centres that are computed elsewhere, measured as Clustering's is."""

    cdef c.km_track track
    cdef c.km_team team

    def __cinit__(self, centers, int threads):
        cdef c.km_rows points
        view_dense(centers, &points)
        view_points(centers, &points, &points)
        self.team = team_of(threads)
        check(c.km_track_init(&self.track, &self.team, &points))

    def __dealloc__(self):
        c.km_pool_free(&self.track.pool)

    def move(self, centers):
        """Returns the sum of the squared shifts, and whether any centre changed."""
        cdef c.km_rows points
        view_dense(centers, &points)
        if points.n != self.track.centers.k or points.d != self.track.centers.d:
            raise ValueError("The centres have changed shape.")
        c.km_track_move(&self.track, &points)
        cdef c.cbool any_moved = False
        shift = c.km_total_shift(&self.track.shift_state, &any_moved)
        return shift, any_moved

    def has_converged(self, double tolerance):
        return has_converged(&self.track.shift_state, &self.team, tolerance)


@cython.no_gc_clear
cdef class Clustering:
    """Centres, labels and exact sums, with the steps of Lloyd's iteration."""

    cdef c.km_clustering state
    cdef c.km_team *team
    cdef Dataset dataset
    cdef int k
    cdef bint has_labels

    def __cinit__(self, Dataset dataset not None, int k, int n_fixed, bint float_centers,
                  int group_size, bint unit_centers=False):
        if group_size == c.KM_FILTERING:
            dataset.add_tree()
        elif group_size < 0 or (group_size < k and group_size & (group_size - 1)):
            raise ValueError("A group is a power of two, or all of the centres.")
        if not 0 <= n_fixed <= k or k < 1:
            raise ValueError(f"Cannot fix {n_fixed} of {k} centres.")
        self.dataset, self.k = dataset, k
        self.team, dataset.is_in_use = &dataset.team, True
        check(c.km_clustering_init(&self.state, self.team, &dataset.data, k, n_fixed,
                                   float_centers, group_size))
        self.state.unit_centers = unit_centers

    def __dealloc__(self):
        c.km_clustering_free(&self.state)

    @property
    def n_fixed(self):
        return self.state.n_fixed

    def set_centers(self, centers, bint reset):
        """Set the centres. `reset` forgets the labels, so that every row counts as moved."""
        cdef c.km_rows points
        view_points(centers, &self.dataset.data.rows, &points)
        if points.n != self.k:
            raise ValueError(f"Expected {self.k} centres, not {points.n}.")
        self.has_labels &= not reset
        cdef c.km_status status
        with nogil:
            status = c.km_clustering_set_centers(&self.state, self.team, &points, reset)
        check(status)

    def assign(self):
        """Label the rows. Returns rows moved, distances and node-candidate pairs."""
        cdef c.km_assign_stats work
        cdef c.km_status status
        with nogil:
            status = c.km_clustering_assign(&self.state, self.team, &work)
        check(status)
        self.has_labels = True
        return work.moved, work.distances, work.node_pairs

    def sums(self):
        """A copy of each cluster's exact sums. Those of the parts of a whole can be added."""
        cdef cnp.npy_intp[2] shape = [self.k, self.dataset.data.layout.size]
        view = cnp.PyArray_SimpleNewFromData(2, shape, cnp.NPY_FLOAT64, self.state.sums.records)
        return view.copy()

    def adopt(self, cnp.ndarray sums not None):
        """Take the sums of the whole, in place of assigning rows."""
        cdef cnp.npy_intp size = self.k * self.dataset.data.layout.size
        c.km_clustering_adopt(&self.state, <double *>flat_data(sums, cnp.NPY_FLOAT64, size))

    def update(self, cnp.ndarray relocations=None):
        """Move centres to their means, with each (row, from, to or -1) of `relocations` lent meanwhile.

        Returns the sum of the squared shifts, and whether any centre changed.
        """
        cdef int64_t n_relocations = 0 if relocations is None else len(relocations)
        cdef c.km_relocation *table = NULL
        if n_relocations:
            table = <c.km_relocation *>flat_data(relocations, cnp.NPY_INT64, 3 * n_relocations)
            limits = self.dataset.data.rows.n, self.k, self.k
            if (relocations < (0, 0, -1)).any() or (relocations >= limits).any():
                raise IndexError("A loan is out of range.")
        cdef double shift = 0
        cdef c.cbool any_moved = False
        cdef c.km_status status
        with nogil:
            status = c.km_clustering_update(&self.state, self.team, table, n_relocations, &shift,
                                            &any_moved)
        check(status)
        return shift, any_moved

    def has_converged(self, double tolerance):
        """Whether the last update's shifts were small against the gaps between centres."""
        return has_converged(&self.state.shift_state, self.team, tolerance)

    def empty_clusters(self):
        """The clusters, other than fixed ones, that have no row with weight."""
        cdef int j
        return [j for j in range(self.state.n_fixed, self.k)
                if c.km_cluster_rows(&self.state.sums, j) == 0]

    def counts_and_weights(self):
        """Each cluster's number of rows with weight, and its weight."""
        cdef cnp.ndarray counts = new_vector(self.k, cnp.NPY_INT64)
        cdef cnp.ndarray weights = new_vector(self.k, cnp.NPY_FLOAT64)
        cdef int j
        for j in range(self.k):
            (<int64_t *>counts.data)[j] = c.km_cluster_rows(&self.state.sums, j)
            (<double *>weights.data)[j] = c.km_cluster_weight(&self.state.sums, j)
        return counts, weights

    def centers(self):
        """A copy of the centres."""
        cdef cnp.npy_intp[2] shape = [self.k, self.dataset.data.rows.d]
        view = cnp.PyArray_SimpleNewFromData(2, shape, cnp.NPY_FLOAT64, self.state.centers.values)
        return view.astype("f4" if self.state.float_centers else "f8")

    def measure(self, bint with_labels=False, bint for_splits=False):
        """The costs of the present labels and centres."""
        if not self.has_labels:
            raise RuntimeError("The rows have not been assigned.")
        cdef Costs result = Costs(self.k, self.dataset.data.rows.n * (with_labels or for_splits),
                                  for_splits)
        cdef c.km_status status
        with nogil:
            status = c.km_clustering_measure(&self.state, self.team, &result.costs)
        check(status)
        return result
