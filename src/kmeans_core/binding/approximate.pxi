# Approximate k-means on int8 rows. approximate/clustering.h documents it.

APPROXIMATE_CLUSTER = np.dtype(
    [("weight", "f8"), ("inertia", "f8"), ("removal_cost", "f8"), ("split_gain", "f8"),
     ("size", "i4"), ("neighbor", "i4"), ("votes", "i4"), ("is_stale", "?")], align=True)


def approximate_bytes(n_rows, n_features, k):
    return c.km_approximate_bytes(n_rows, n_features, k)


cdef class ApproximateClustering:
    """Up to `capacity` clusters of dense rows, of which the first `n_active` start in one."""

    cdef c.km_approximate state
    cdef c.km_team team
    cdef readonly object sums  # Each slot's weighted sum, of shape (capacity, n_features).

    def __cinit__(self, Rows rows not None, const int64_t[::1] positions not None, origin not None,
                  double scale, int capacity, int64_t n_active, int n_threads):
        as_centers(rows)
        check_indices(positions, rows.rows.n, 0, rows.rows.n)
        if not 1 <= n_active <= rows.rows.n or not 1 <= capacity < INT32_MAX // 2:
            raise ValueError("There must be active rows, and room for clusters.")
        c_origin, self.team = doubles(origin, rows.rows.d), make_team(n_threads)
        padding = -rows.rows.d % c.KM_INT8_BLOCK
        cdef float[:, ::1] sums = new_matrix(capacity, rows.rows.d + padding, cnp.NPY_FLOAT32)
        self.sums = sums.base[:, :rows.rows.d]
        with nogil:
            check(c.km_approximate_init(&self.state, &self.team, &rows.rows, &positions[0],
                                        c_origin, scale, &sums[0, 0], capacity, n_active))

    def __dealloc__(self):
        c.km_pool_free(&self.state.pool)

    cdef view(self, void *data, cnp.npy_intp n_rows, cnp.npy_intp row_bytes, dtype):
        array = cnp.PyArray_SimpleNewFromData(2, [n_rows, row_bytes], cnp.NPY_UINT8, data)
        cnp.set_array_base(array, self)
        array.flags.writeable = False
        return array.view(dtype)

    @property
    def clusters(self):
        """A read-only view of every slot's `APPROXIMATE_CLUSTER` record."""
        return self.view(self.state.clusters, self.state.capacity,
                         sizeof(c.km_approximate_cluster), APPROXIMATE_CLUSTER)[:, 0]

    @property
    def row_steps(self):
        """A read-only view of the step to which each row is rounded."""
        return self.view(self.state.rows.headers, self.state.n, 16, "f4")[:, 0]

    @property
    def center_steps(self):
        """A read-only view of the step to which each slot's centre is rounded."""
        return self.view(self.state.centers.headers, self.state.capacity, 16, "f4")[:, 0]

    def hartigan(self, int64_t n_active, int64_t batch_size, *, bint scan=False):
        """Make one pass. Only one that scans all centres can activate more rows."""
        limit = self.state.n if scan else self.state.n_active
        if not self.state.n_active <= n_active <= limit or batch_size < 1:
            raise ValueError(f"Cannot pass over {n_active} rows in batches of {batch_size}.")
        with nogil:
            check(c.km_approximate_pass(&self.state, &self.team, n_active, batch_size, scan))

    def find_splits(self, const int32_t[::1] slots not None):
        check_indices(slots, slots.shape[0], 0, self.state.n_slots)
        with nogil:
            check(c.km_approximate_find_splits(&self.state, &self.team, &slots[0], slots.shape[0]))

    def split(self, const int32_t[::1] slots not None):
        check_indices(slots, slots.shape[0], 0, self.state.n_slots)
        with nogil:
            check(c.km_approximate_split(&self.state, &self.team, &slots[0], slots.shape[0]))

    def remove(self, const int32_t[::1] slots not None, int max_removed):
        check_indices(slots, slots.shape[0], 0, self.state.n_slots)
        with nogil:
            check(c.km_approximate_remove(&self.state, &self.team, &slots[0], slots.shape[0],
                                          max_removed))
