# Checks of array arguments, and their conversion to the core's rows.

MAX_VALUE = c.KM_MAX_VALUE


class UnsupportedArrayError(TypeError):
    """The array needs converting, or does not have the shape that the call needs."""


class UnsortedIndicesError(ValueError):
    """A row of a CSR matrix repeats a column or has its columns out of order."""


cdef int dtype_of(cnp.ndarray array) except -2:
    """Return the core's code for the array's dtype, or -1 if the core cannot read it."""
    cdef int dtype = cnp.PyArray_TYPE(array), size = <int>cnp.PyArray_ITEMSIZE(array)
    cdef int order = 0 if cnp.PyArray_ISNOTSWAPPED(array) or size == 1 else c.KM_BYTE_SWAPPED
    if dtype == cnp.NPY_FLOAT32 or dtype == cnp.NPY_FLOAT64:
        return order + (c.KM_FLOAT32 if size == 4 else c.KM_FLOAT64)
    if cnp.PyTypeNum_ISSIGNED(dtype):
        return order + {1: c.KM_INT8, 2: c.KM_INT16, 4: c.KM_INT32, 8: c.KM_INT64}[size]
    if cnp.PyTypeNum_ISUNSIGNED(dtype):
        return order + {1: c.KM_UINT8, 2: c.KM_UINT16, 4: c.KM_UINT32, 8: c.KM_UINT64}[size]
    if dtype == cnp.NPY_BOOL:
        return c.KM_BOOL
    if dtype == cnp.NPY_FLOAT16:
        return order + c.KM_FLOAT16
    # ml_dtypes registers this type as it is imported, so it has no fixed number.
    return order + c.KM_BFLOAT16 if size == 2 and array.dtype.type.__name__ == "bfloat16" else -1


cdef bint is_readable(object matrix) except -1:
    if not cnp.PyArray_Check(matrix):
        return False
    cdef cnp.ndarray array = <cnp.ndarray>matrix
    return (array.ndim == 2 and array.shape[0] > 0 and 0 < array.shape[1] <= INT32_MAX
            and dtype_of(array) >= 0)


def are_compatible_arrays(X, centers):
    """Tell whether both are plain arrays that the core reads in place, with the same features."""
    return (type(X) is cnp.ndarray and is_readable(X) and is_readable(centers)
            and (<cnp.ndarray>X).shape[1] == (<cnp.ndarray>centers).shape[1])


def are_identical(cnp.ndarray first not None, cnp.ndarray second not None, int n_threads):
    """Tell whether these are contiguous arrays with the same dtype, layout and bytes."""
    if not (cnp.PyArray_SAMESHAPE(first, second) and first.dtype == second.dtype
            and (cnp.PyArray_IS_C_CONTIGUOUS(first) and cnp.PyArray_IS_C_CONTIGUOUS(second)
                 or cnp.PyArray_IS_F_CONTIGUOUS(first) and cnp.PyArray_IS_F_CONTIGUOUS(second))):
        return False
    cdef c.cbool are_equal = False
    cdef int64_t n_bytes = cnp.PyArray_NBYTES(first)
    team = make_team(n_threads)
    with nogil:
        check(c.km_compare_bytes(&team, first.data, second.data, n_bytes, &are_equal))
    return are_equal


cdef c.km_rows as_rows(object matrix, int64_t n_features=0) except *:
    """View a `Rows` or a dense array, which must have `n_features` columns unless that is 0."""
    cdef c.km_rows rows
    if type(matrix) is Rows:
        rows = (<Rows>matrix).rows
    elif is_readable(matrix):
        # The array is read directly, since a memoryview has one dtype and would slow small calls.
        array = <cnp.ndarray>matrix
        rows = c.km_dense_rows(array.data, <c.km_dtype>dtype_of(array), array.shape[0],
                               array.shape[1], array.strides[0], array.strides[1])
    else:
        raise UnsupportedArrayError("Expected a 2-d array of real numbers, with rows and columns.")
    if n_features and rows.d != n_features:
        raise UnsupportedArrayError(f"Expected {n_features} features, not {rows.d}.")
    return rows


cdef c.km_rows as_centers(object centers, int64_t n_features=0) except *:
    cdef c.km_rows rows = as_rows(centers, n_features)
    if c.km_is_sparse(&rows) or rows.n > INT32_MAX:
        raise UnsupportedArrayError(f"Centres must be dense, and at most {INT32_MAX} in number.")
    return rows


cdef int check_length(Py_ssize_t length, Py_ssize_t expected) except -1:
    if length != expected:
        raise UnsupportedArrayError(f"Expected an array of length {expected}, not {length}.")


cdef const double *doubles(const double[::1] values, Py_ssize_t length) except? NULL:
    """Return the address of `length` values, or NULL for None. The caller keeps them alive."""
    if values is None:
        return NULL
    check_length(values.shape[0], length)
    return &values[0]


cdef int check_indices(const index_t[::1] indices, Py_ssize_t length, int64_t start,
                       int64_t stop) except -1:
    """Check that there are `length` indices, all in range(start, stop)."""
    check_length(indices.shape[0], length)
    cdef index_t low = start, high = start
    for i in range(length):
        low, high = min(low, indices[i]), max(high, indices[i])
    if length and (low < start or high >= stop):
        raise IndexError(f"An index is outside range({start}, {stop}).")


cdef cnp.ndarray new_vector(cnp.npy_intp length, int dtype):
    return cnp.PyArray_EMPTY(1, &length, dtype, False)


cdef cnp.ndarray new_matrix(cnp.npy_intp n_rows, cnp.npy_intp n_columns, int dtype):
    return cnp.PyArray_EMPTY(2, [n_rows, n_columns], dtype, False)


cdef int float_type(object dtype) except -1:
    return cnp.NPY_FLOAT32 if np.dtype(dtype).char == "f" else cnp.NPY_FLOAT64


cdef class Rows:
    """A dense array or a CSR matrix, with optional float64 weights. Nothing is copied."""

    cdef c.km_rows rows
    cdef tuple owners  # The objects whose memory `rows` points to.
    cdef int64_t n_stored

    def __init__(self, matrix, weights=None):
        if cnp.PyArray_Check(matrix):
            self.owners = (matrix, weights)
            self.rows = as_rows(matrix)
        else:
            self.owners = (matrix.data, matrix.indptr, matrix.indices, weights)
            self.view_csr(matrix.data, matrix.indptr, matrix.indices, matrix.shape)
        self.n_stored = self.rows.n
        self.rows.weights = doubles(weights, self.rows.n)

    @property
    def is_float64(self):
        """Whether the core reads the values as doubles, because floats cannot hold them."""
        return self.rows.is_float64

    def view(self, const int64_t[::1] row_indices, weights, scales):
        """Select stored rows, weight them, and scale each stored row. Any argument may be None."""
        cdef Rows view = Rows.__new__(Rows)
        view.rows, view.n_stored = self.rows, self.n_stored
        view.owners = (self, row_indices, weights, scales)
        if row_indices is not None and not (row_indices.shape[0] and c.km_select_rows(
                &view.rows, self.n_stored, &row_indices[0], row_indices.shape[0])):
            raise IndexError(f"Expected at least one row, and all in range({self.n_stored}).")
        if scales is not None:
            c.km_scale_rows(&view.rows, doubles(scales, self.n_stored))
        view.rows.weights = doubles(weights, view.rows.n)
        return view

    cdef view_csr(self, cnp.ndarray values, cnp.ndarray indptr, cnp.ndarray indices, shape):
        n, d = shape
        if d > INT32_MAX:
            raise ValueError(f"X has {d} columns; the most that k-means takes is {INT32_MAX}.")
        if not (cnp.PyArray_ISCARRAY_RO(values) and cnp.PyArray_ISCARRAY_RO(indptr)
                and cnp.PyArray_ISCARRAY_RO(indices) and dtype_of(values) >= 0
                and values.ndim == indptr.ndim == indices.ndim == 1
                and dtype_of(indptr) == dtype_of(indices) in (c.KM_INT32, c.KM_INT64)):
            raise UnsupportedArrayError("The sparse matrix's arrays must be converted first.")
        cdef c.km_csr_state state = c.KM_CSR_CORRUPT
        if len(indptr) == n + 1:
            state = c.km_sparse_rows(
                &self.rows, values.data, <c.km_dtype>dtype_of(values), n, d, indptr.data,
                indices.data, dtype_of(indptr) == c.KM_INT64, min(len(values), len(indices)))
        if state == c.KM_CSR_CORRUPT:
            raise UnsupportedArrayError("The sparse matrix is corrupt: an index is out of range.")
        if state == c.KM_CSR_UNSORTED:
            raise UnsortedIndicesError()
