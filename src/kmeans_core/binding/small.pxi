# Whole fits of problems that fit in cache, and the codes of a product quantiser.

cdef c.km_small_options small_options(int k, int n_fixed, const double[:, ::1] centers,
                                      Py_ssize_t n_features, seed, double passes) except *:
    check_length(centers.shape[1], n_features)
    if not (0 <= n_fixed <= centers.shape[0] <= k and k > 0):
        raise ValueError(f"Expected from {n_fixed} to {k} centres, not {centers.shape[0]}.")
    return c.km_small_options(k=k, n_fixed=n_fixed, centers=&centers[0, 0], seed=seed,
                              passes=passes, float32_centers=False)


def fit_many(Rows rows not None, const int64_t[:, ::1] bounds not None, int k,
             const double[:, ::1] fixed not None, seed, double passes, bint float32_centers,
             int32_t[::1] labels not None, int n_threads):
    """Fit each range of rows in `bounds`, write their labels, and return centres and inertias."""
    options = small_options(k, fixed.shape[0], fixed, rows.rows.d, seed, passes)
    options.float32_centers = float32_centers
    check_length(labels.shape[0], rows.rows.n)
    check_length(bounds.shape[1], 2)
    cdef Py_ssize_t n_problems = bounds.shape[0]
    for p in range(n_problems):
        if not 0 <= bounds[p, 0] < bounds[p, 1] <= min(rows.rows.n, bounds[p, 0] + INT32_MAX // 4):
            raise IndexError(f"Problem {p} has no rows, too many, or rows that do not exist.")
    cdef cnp.ndarray centers = np.empty((n_problems, k, rows.rows.d))
    cdef cnp.ndarray inertia = np.empty(n_problems)
    team = make_team(n_threads)
    with nogil:
        check(c.km_fit_many(&team, &rows.rows, &bounds[0, 0], n_problems, &options,
                            <double *>centers.data, &labels[0], <double *>inertia.data))
    return centers, inertia


def improve_centers(Rows rows not None, const double[:, ::1] start not None, int n_fixed, seed,
                    double passes, int population, int n_threads):
    """Search from these centres. Return the best that were found, and their rough inertia."""
    options = small_options(start.shape[0], n_fixed, start, rows.rows.d, seed, passes)
    if population < 1 or rows.rows.n > INT32_MAX // 4:
        raise ValueError("Expected a small problem, and a population of at least 1.")
    centers, team = new_matrix(options.k, rows.rows.d, cnp.NPY_FLOAT64), make_team(n_threads)
    cdef double inertia = 0
    with nogil:
        check(c.km_improve_centers(&team, &rows.rows, &options, population,
                                   <double *>centers.data, &inertia))
    return centers, inertia


cdef class Encoder:
    """A copy of finite codebooks of shape (n_subspaces, n_codes, features of a subspace)."""

    cdef c.km_encoder encoder
    cdef int64_t n_features
    cdef int code_type

    def __cinit__(self, const double[:, :, ::1] codebooks not None):
        self.n_features = codebooks.shape[0] * codebooks.shape[2]
        if not (0 < self.n_features <= INT32_MAX and 0 < codebooks.shape[1] <= 1 << 16):
            raise UnsupportedArrayError("Expected features, and from 1 to 65,536 codes.")
        self.code_type = cnp.NPY_UINT16 if codebooks.shape[1] > 256 else cnp.NPY_UINT8
        check(c.km_encoder_init(&self.encoder, &codebooks[0, 0, 0], codebooks.shape[0],
                                codebooks.shape[1], codebooks.shape[2]))

    def __dealloc__(self):
        c.km_pool_free(&self.encoder.pool)

    def encode(self, matrix, int n_threads):
        """Return the nearest codes of dense rows, of shape (n_rows, n_subspaces)."""
        rows, team = as_rows(matrix, self.n_features), make_team(n_threads)
        if c.km_is_sparse(&rows):
            raise UnsupportedArrayError("Expected dense rows.")
        codes = new_matrix(rows.n, self.encoder.n_subspaces, self.code_type)
        with nogil:
            check(c.km_encode(&self.encoder, &team, &rows, codes.data))
        return codes
