# The steps that are particular to the variants of k-means.

SoftExponents = namedtuple(
    "SoftExponents", "ratio_exponent sum_exponent distance_exponent distance_scale",
    module=__name__)
MedoidSearch = namedtuple("MedoidSearch", "medoids cost n_passes converged", module=__name__)


def optimal_boundaries(const double[::1] values not None, const double[::1] weights not None,
                       int64_t k):
    """Return the k + 1 boundaries of the optimal clusters of distinct, sorted values."""
    cdef int64_t n = values.shape[0]
    if not 1 <= k <= n:
        raise ValueError(f"Cannot make {k} clusters of {n} values.")
    check_length(weights.shape[0], n)
    boundaries, team = new_vector(k + 1, cnp.NPY_INT64), make_team(1)
    with nogil:
        check(c.km_optimal_boundaries(&team, &values[0], &weights[0], n, k,
                                      <int64_t *>boundaries.data))
    return boundaries


def cluster_medians(Rows rows not None, const int32_t[::1] labels not None, centers, int n_threads):
    """Return each cluster's weighted medians, or its centre if it has no weight.

    Rows labelled -1 are skipped.
    """
    if rows.rows.scales:
        raise UnsupportedArrayError("Medians are not taken of scaled rows.")
    cdef cnp.ndarray medians = centers.astype("f8", order="C")
    k, team = as_centers(medians, rows.rows.d).n, make_team(n_threads)
    check_indices(labels, rows.rows.n, -1, k)
    with nogil:
        check(c.km_cluster_medians(&team, &rows.rows, &labels[0], k, <double *>medians.data))
    return medians


def soft_step(Rows rows not None, centers, exponents, double step, int n_threads):
    """Return the centres after one update of soft k-means, and the objective before it."""
    cdef c.km_soft_exponents c_exponents = exponents._asdict()
    cdef double objective = 0
    c_centers, team = as_centers(centers, rows.rows.d), make_team(n_threads)
    moved = new_matrix(c_centers.n, c_centers.d, cnp.NPY_FLOAT64)
    with nogil:
        check(c.km_soft_step(&team, &rows.rows, &c_centers, c_exponents, step, <double *>moved.data,
                             &objective))
    return moved, objective


def memberships(Rows rows not None, centers, double ratio_exponent, int n_threads, *,
                dtype=np.float64):
    """Return (n_rows, k) memberships, in proportion to squared distance ** -ratio_exponent."""
    c_centers, team = as_centers(centers, rows.rows.d), make_team(n_threads)
    cdef int out_type = float_type(dtype)
    out = new_matrix(rows.rows.n, c_centers.n, out_type)
    with nogil:
        check(c.km_memberships(&team, &rows.rows, &c_centers, ratio_exponent, out.data,
                               out_type == cnp.NPY_FLOAT64))
    return out


def swap_medoids(Rows rows not None, tuple metric, medoids, const int64_t[::1] candidates not None,
                 int64_t max_passes, int n_threads):
    """Swap medoids with candidate rows while that lowers the cost. Return a `MedoidSearch`."""
    cdef int64_t[::1] swapped = medoids.copy()
    if swapped.shape[0] < 1 or candidates.shape[0] < 1:
        raise ValueError("There must be medoids and candidates.")
    check_indices[int64_t](swapped, swapped.shape[0], 0, rows.rows.n)
    check_indices(candidates, candidates.shape[0], 0, rows.rows.n)
    cdef c.km_medoid_search search = c.km_medoid_search(
        max_passes=max_passes, n_passes=0, converged=False, cost=0)
    c_metric, team = as_metric(metric, rows), make_team(n_threads)
    with nogil:
        check(c.km_swap_medoids(&team, &rows.rows, c_metric, &swapped[0], swapped.shape[0],
                                &candidates[0], candidates.shape[0], &search))
    return MedoidSearch(swapped.base, search.cost, search.n_passes, search.converged)


def find_leaves(Rows rows not None, centers, const int32_t[:, ::1] children not None,
                int n_threads):
    """Return the leaf that each row reaches in a tree whose `children` have shape (n_nodes, 2)."""
    nodes, team = as_centers(centers, rows.rows.d), make_team(n_threads)
    check_length(children.shape[0], nodes.n)
    check_length(children.shape[1], 2)
    for node in range(nodes.n):
        left, right = children[node, 0], children[node, 1]
        if not (left == right == -1 or node < left < right < nodes.n):
            raise ValueError(f"The split tree is corrupt at node {node}.")
    leaves = new_vector(rows.rows.n, cnp.NPY_INT32)
    with nogil:
        check(c.km_find_leaves(&team, &rows.rows, &nodes, &children[0, 0], <int32_t *>leaves.data))
    return leaves


def min_cost_flow_bytes(n_rows, n_features, k, n_threads):
    return c.km_min_cost_flow_bytes(n_rows, n_features, k, make_team(n_threads).threads)


def min_cost_flow(Rows rows not None, centers, const int64_t[::1] min_sizes not None,
                  const int64_t[::1] max_sizes not None, prices, int n_threads):
    """Return the cheapest labels within these sizes, and the dual prices that prove it."""
    if rows.rows.n > c.KM_MAX_FLOW_ROWS:
        raise ValueError(f"Sizes are limited for up to {c.KM_MAX_FLOW_ROWS} rows.")
    c_centers, team = as_centers(centers, rows.rows.d), make_team(n_threads)
    cdef double[::1] new_prices = prices.copy()
    for length in min_sizes.shape[0], max_sizes.shape[0], new_prices.shape[0]:
        check_length(length, c_centers.n)
    labels = new_vector(rows.rows.n, cnp.NPY_INT32)
    with nogil:
        check(c.km_min_cost_flow(&team, &rows.rows, &c_centers, &min_sizes[0], &max_sizes[0],
                                 &new_prices[0], <int32_t *>labels.data))
    return labels, new_prices.base


def minibatch_update(Rows rows not None, const int32_t[::1] labels not None,
                     double[:, ::1] means not None, double[::1] weights not None, int n_threads, *,
                     double decay=1, double distance_scale=1, double[:, ::1] axes=None,
                     double[::1] axis_inertia=None):
    """Add the rows to moving averages, in place, and return each cluster's cost before that.

    `means` and `axes` have shape (k, n_features), and `weights` and `axis_inertia` shape (k,).
    """
    cdef int k = weights.shape[0]
    check_indices(labels, rows.rows.n, 0, k)
    check_length(as_centers(means.base, rows.rows.d).n, k)
    costs, team = new_vector(k, cnp.NPY_FLOAT64), make_team(n_threads)
    cdef c.km_moving_averages averages = c.km_moving_averages(
        k=k, means=&means[0, 0], weights=&weights[0], costs=<double *>costs.data, axes=NULL,
        axis_inertia=NULL)
    if axes is not None and axis_inertia is not None:
        check_length(as_centers(axes.base, rows.rows.d).n, k)
        check_length(axis_inertia.shape[0], k)
        averages.axes, averages.axis_inertia = &axes[0, 0], &axis_inertia[0]
    with nogil:
        check(c.km_minibatch_update(&team, &rows.rows, &labels[0], decay, distance_scale,
                                    &averages))
    return costs
