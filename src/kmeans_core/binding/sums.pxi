# Sums without rounding. Those of separate partitions merge to the same bits in any order.


cdef class PoolOwner:
    """The base of the types whose memory comes from one pool."""

    cdef c.km_pool pool

    def __dealloc__(self):
        c.km_pool_free(&self.pool)


cdef class ExactSum(PoolOwner):
    """One exact sum of non-negative numbers for each of k clusters."""

    cdef c.km_exact_sums sums

    def __cinit__(self, int k):
        c.km_exact_sums_init(&self.sums, &self.pool, k)
        check(c.km_pool_status(&self.pool))

    def __reduce__(self):
        cdef size_t size = self.sums.k * sizeof(c.km_limb)
        limbs = {i: (<char *>c.km_exact_sums_limb(&self.sums, i))[:size]
                 for i in range(64) if self.sums.in_use >> i & 1}
        return ExactSum, (self.sums.k,), limbs

    def __setstate__(self, dict limbs):
        for i, limb in limbs.items():
            check_length(len(limb), self.sums.k * sizeof(c.km_limb))
            memcpy(c.km_exact_sums_limb(&self.sums, range(64).index(i)), <char *>limb, len(limb))

    def merge(self, ExactSum other not None):
        """Return the sums of both."""
        check_length(other.sums.k, self.sums.k)
        cdef ExactSum merged = ExactSum(self.sums.k)
        c.km_exact_sums_merge(&merged.sums, &self.sums)
        c.km_exact_sums_merge(&merged.sums, &other.sums)
        return merged

    def value(self):
        """Return the rounded sums, of shape (k,)."""
        values = new_vector(self.sums.k, cnp.NPY_FLOAT64)
        c.km_exact_sums_round(&self.sums, <double *>values.data)
        return values

    def total(self):
        """Return the sum over all clusters, rounded once."""
        values = new_vector(self.sums.k, cnp.NPY_FLOAT64)
        return c.km_exact_sums_round(&self.sums, <double *>values.data)


cdef class Costs:
    """The costs of a labelling. exact/costs.h documents the attributes.

    `labels` and `squared` have shape (n_rows,), or are None. The other arrays have shape (k,).
    """

    cdef public double total
    cdef public cnp.ndarray inertia, sizes, farthest, farthest_row, labels, squared
    cdef readonly ExactSum exact_inertia

    cdef c.km_costs allocate(self, int k) except *:
        """Allocate the arrays by cluster, and return the struct through which C fills them."""
        self.inertia, self.sizes = new_vector(k, cnp.NPY_FLOAT64), new_vector(k, cnp.NPY_INT64)
        self.farthest = new_vector(k, cnp.NPY_FLOAT64)
        self.farthest_row = new_vector(k, cnp.NPY_INT64)
        self.exact_inertia = ExactSum(k)
        return c.km_costs(
            total=0, inertia=<double *>self.inertia.data, sizes=<int64_t *>self.sizes.data,
            farthest=<double *>self.farthest.data, farthest_row=<int64_t *>self.farthest_row.data,
            labels=NULL, squared=NULL, exact=&self.exact_inertia.sums)

    def merge(self, Costs other not None):
        """Return the costs of both sets of rows, without the arrays by row."""
        cdef Costs merged = Costs()
        merged.exact_inertia = self.exact_inertia.merge(other.exact_inertia)
        merged.inertia, merged.total = merged.exact_inertia.value(), merged.exact_inertia.total()
        merged.sizes = self.sizes + other.sizes
        merged.farthest = np.maximum(self.farthest, other.farthest)
        is_farther = np.where(other.farthest == self.farthest,
                              other.farthest_row < self.farthest_row,
                              other.farthest > self.farthest)
        merged.farthest_row = np.where(is_farther, other.farthest_row, self.farthest_row)
        return merged


def sum_costs(Rows rows not None, const int32_t[::1] labels not None,
              const double[::1] distances not None, int k, int n_threads):
    """Return the `Costs` of rows at the given distances. Rows labelled -1 are skipped."""
    check_indices(labels, rows.rows.n, -1, k)
    check_length(distances.shape[0], rows.rows.n)
    cdef Costs costs = Costs()
    out, team = costs.allocate(k), make_team(n_threads)
    with nogil:
        check(c.km_sum_costs(&team, &rows.rows, k, &labels[0], &distances[0], &out))
    costs.total, costs.labels = out.total, labels.base
    return costs


def sum_weights(Rows rows not None, const int32_t[::1] labels not None, int k, int n_threads):
    """Return the clusters' weights as an `ExactSum`. Rows labelled -1 are skipped."""
    check_indices(labels, rows.rows.n, -1, k)
    cdef ExactSum weights = ExactSum(k)
    team = make_team(n_threads)
    with nogil:
        check(c.km_sum_weights(&team, &rows.rows, &labels[0], &weights.sums))
    return weights


cdef tuple counts_and_weights(const c.km_cluster_sums *sums):
    counts, weights = new_vector(sums.k, cnp.NPY_INT64), new_vector(sums.k, cnp.NPY_FLOAT64)
    for j in range(sums.k):
        (<int64_t *>counts.data)[j] = c.km_cluster_row_count(sums, j)
        (<double *>weights.data)[j] = c.km_cluster_weight(sums, j)
    return counts, weights


cdef tuple serialize_sums(const c.km_cluster_sums *sums):
    """Return the arguments from which `ClusterSums` makes a copy."""
    return (sums.k, (<char *>&sums.layout)[:sizeof(c.km_sum_layout)],
            (<char *>sums.records)[:sums.k * sums.layout.size * sizeof(double)])


cdef class ClusterSums(PoolOwner):
    """Each cluster's exact weighted sum of rows. `Clustering.sums` makes one."""

    cdef c.km_cluster_sums sums

    def __cinit__(self, int k, bytes layout not None, bytes records not None):
        check_length(len(layout), sizeof(c.km_sum_layout))
        c.km_cluster_sums_init(&self.sums, &self.pool, <c.km_sum_layout *><char *>layout, k, 1)
        check(c.km_pool_status(&self.pool))
        check_length(len(records), k * self.sums.layout.size * sizeof(double))
        memcpy(self.sums.records, <char *>records, len(records))

    def __reduce__(self):
        return ClusterSums, serialize_sums(&self.sums)

    def merge(self, ClusterSums other not None):
        """Return the sums of both, whose datasets must have the same global ranges."""
        cdef ClusterSums merged = ClusterSums(*serialize_sums(&self.sums))
        if not c.km_cluster_sums_merge(&merged.sums, &other.sums):
            raise ValueError("The sums differ in their number of clusters or in their ranges.")
        return merged

    def add(self, rows, labels):
        """Add rows of the same data to clusters, in place. Rows labelled -1 are skipped."""
        self.move(as_rows(rows, self.sums.layout.d), np.full_like(labels, -1), labels)

    def subtract(self, rows, labels):
        """Undo `add`."""
        self.move(as_rows(rows, self.sums.layout.d), labels, np.full_like(labels, -1))

    cdef move(self, c.km_rows rows, const int32_t[::1] sources, const int32_t[::1] targets):
        check_indices(sources, rows.n, -1, self.sums.k)
        check_indices(targets, rows.n, -1, self.sums.k)
        team = make_team(1)
        check(c.km_cluster_sums_add(&self.sums, &team, &rows, &sources[0], &targets[0]))

    def counts(self):
        """Return each cluster's number of rows with positive weight."""
        return counts_and_weights(&self.sums)[0]

    def weights(self):
        return counts_and_weights(&self.sums)[1]

    def means(self, centers):
        """Return a copy of `centers` in which each cluster that has weight is at its mean."""
        cdef cnp.ndarray means = centers.astype("f8", order="C")
        check_length(as_centers(means, self.sums.layout.d).n, self.sums.k)
        check(c.km_cluster_sums_means(&self.sums, centers.dtype == "f4", <double *>means.data))
        return means.astype(centers.dtype, copy=False)
