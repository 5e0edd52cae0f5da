# Arrays as the C core's rows.
cimport c_api as c
cimport numpy as cnp
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint32_t

MAX_VALUE = c.KM_MAX_VALUE


class UnsupportedArrayError(TypeError):
    """The array needs converting, or does not have the shape that the call needs."""


class UnsortedIndicesError(ValueError):
    """A row of a CSR matrix repeats a column or has its columns out of order."""


cdef int dtype_of(cnp.ndarray array) except -1:
    cdef int number = cnp.PyArray_TYPE(array)
    cdef int size = <int>cnp.PyArray_ITEMSIZE(array)
    cdef int order = 0 if cnp.PyArray_ISNOTSWAPPED(array) or size == 1 else c.KM_SWAPPED
    if number == cnp.NPY_FLOAT32:
        return order + c.KM_FLOAT32
    if number == cnp.NPY_FLOAT64:
        return order + c.KM_FLOAT64
    if array.dtype.char == "e":
        return order + c.KM_FLOAT16
    if cnp.PyTypeNum_ISSIGNED(number):
        return order + {1: c.KM_INT8, 2: c.KM_INT16, 4: c.KM_INT32, 8: c.KM_INT64}[size]
    if cnp.PyTypeNum_ISUNSIGNED(number) or number == cnp.NPY_BOOL:
        return order + {1: c.KM_UINT8, 2: c.KM_UINT16, 4: c.KM_UINT32, 8: c.KM_UINT64}[size]
    raise UnsupportedArrayError(f"Arrays of {array.dtype} must be converted first.")


cdef int view_dense(object value, c.km_rows *rows) except -1:
    if not cnp.PyArray_Check(value):
        raise UnsupportedArrayError(f"Expected an array, not {type(value).__name__}.")
    cdef cnp.ndarray array = <cnp.ndarray>value
    if array.ndim != 2 or array.shape[0] < 1 or not 1 <= array.shape[1] <= INT32_MAX:
        raise UnsupportedArrayError("Expected a 2-d array with rows and columns.")
    rows[0] = c.km_dense_rows(array.data, <c.km_dtype>dtype_of(array), array.shape[0],
                              array.shape[1], array.strides[0], array.strides[1])
    return 0


cdef void *flat_data(cnp.ndarray array, int number, cnp.npy_intp size) except NULL:
    """The memory of a contiguous array of at least `size` items of the given type."""
    if not (cnp.PyArray_ISCARRAY_RO(array) and cnp.PyArray_SIZE(array) >= size
            and cnp.PyArray_EquivTypenums(cnp.PyArray_TYPE(array), number)):
        raise UnsupportedArrayError("An array has the wrong type, layout or length.")
    return array.data


cdef void *indices_within(cnp.ndarray array, int number, cnp.npy_intp size, int64_t least,
                          int64_t count) except NULL:
    """The same, for indices that must be at least `least` and below `count`."""
    cdef void *data = flat_data(array, number, size)
    if size and not least <= array.min() <= array.max() < count:
        raise IndexError(f"An index is not among the {count} that there are.")
    return data


cdef cnp.ndarray new_vector(cnp.npy_intp length, int number):
    return cnp.PyArray_EMPTY(1, &length, number, False)


cdef cnp.ndarray new_matrix(cnp.npy_intp n_rows, cnp.npy_intp n_columns, int number):
    cdef cnp.npy_intp[2] shape = [n_rows, n_columns]
    return cnp.PyArray_EMPTY(2, shape, number, False)


cdef class Rows:
    """A dense array or a CSR matrix, with optional float64 weights. Nothing is copied."""

    cdef c.km_rows rows
    cdef tuple held
    cdef int64_t n_stored

    def __init__(self, matrix, cnp.ndarray weights=None):
        if cnp.PyArray_Check(matrix):
            self.held = (matrix, weights)
            view_dense(matrix, &self.rows)
        else:
            self.held = (matrix.data, matrix.indptr, matrix.indices, weights)
            self.view_csr(matrix.data, matrix.indptr, matrix.indices, matrix.shape)
        self.n_stored = self.rows.n
        self.weigh(weights)

    def view(self, cnp.ndarray row_indices, cnp.ndarray weights, cnp.ndarray scales):
        """Of the stored rows `row_indices`, each times its stored row's scale. Any may be None."""
        cdef Rows view = Rows.__new__(Rows)
        view.rows, view.n_stored = self.rows, self.n_stored
        view.held = (self, row_indices, weights, scales)
        cdef int64_t *listed
        if row_indices is not None:
            listed = <int64_t *>flat_data(row_indices, cnp.NPY_INT64, 1)
            if not c.km_select_rows(&view.rows, self.n_stored, listed, len(row_indices)):
                raise IndexError(f"A row is not among the {self.n_stored} that there are.")
        if scales is not None:
            c.km_scale_rows(&view.rows, <double *>flat_data(scales, cnp.NPY_FLOAT64, self.n_stored))
        view.weigh(weights)
        return view

    cdef weigh(self, cnp.ndarray weights):
        self.rows.weights = NULL
        if weights is not None:
            self.rows.weights = <double *>flat_data(weights, cnp.NPY_FLOAT64, self.rows.n)

    cdef view_csr(self, cnp.ndarray values, cnp.ndarray starts, cnp.ndarray columns, shape):
        n, d = shape
        if d > INT32_MAX:
            raise ValueError(f"X has {d} columns; the most that k-means takes is {INT32_MAX}.")
        cdef bint long_indices = cnp.PyArray_ITEMSIZE(starts) == 8
        cdef int index_type = cnp.NPY_INT64 if long_indices else cnp.NPY_INT32
        cdef c.km_csr_state state = c.KM_CSR_CORRUPT
        if len(starts) == n + 1:
            state = c.km_sparse_rows(
                &self.rows, flat_data(values, cnp.PyArray_TYPE(values), 0),
                <c.km_dtype>dtype_of(values), n, d, flat_data(starts, index_type, 0),
                flat_data(columns, index_type, 0), long_indices, min(len(values), len(columns)))
        if state == c.KM_CSR_CORRUPT:
            raise ValueError("The sparse matrix is corrupt: an index is out of range.")
        if state == c.KM_CSR_UNSORTED:
            raise UnsortedIndicesError()


cdef inline int view_rows(object value, c.km_rows *rows) except -1:
    if type(value) is not Rows:
        return view_dense(value, rows)
    rows[0] = (<Rows>value).rows
    return 0


cdef int view_targets(object value, const c.km_rows *rows, c.km_rows *points) except -1:
    view_rows(value, points)
    if points.d != rows.d or points.n > INT32_MAX:
        raise UnsupportedArrayError(f"The centres have {points.d} features, the rows {rows.d}.")
    return 0


cdef int view_points(object value, const c.km_rows *rows, c.km_rows *points) except -1:
    view_targets(value, rows, points)
    if c.km_is_sparse(points):
        raise UnsupportedArrayError("Centres must be dense.")
    return 0


cdef class Costs:
    """What a labelling costs, by cluster, and with `n_rows` its labels."""

    cdef c.km_costs costs
    cdef readonly cnp.ndarray inertia, sizes, farthest, farthest_row, labels
    cdef public cnp.ndarray squared
    cdef cnp.ndarray all_digits

    def __cinit__(self, int k, cnp.npy_intp n_rows=0, bint with_squared=False):
        self.inertia = new_vector(k, cnp.NPY_FLOAT64)
        self.sizes = new_vector(k, cnp.NPY_INT64)
        self.farthest = new_vector(k, cnp.NPY_FLOAT64)
        self.farthest_row = new_vector(k, cnp.NPY_INT64)
        self.all_digits = new_matrix(c.KM_COST_DIGITS, k, cnp.NPY_UINT32)
        self.costs = c.km_costs(0, <double *>self.inertia.data, <int64_t *>self.sizes.data,
                                <double *>self.farthest.data, <int64_t *>self.farthest_row.data,
                                NULL, NULL, <uint32_t *>self.all_digits.data, 0, 0)
        if n_rows:
            self.labels = new_vector(n_rows, cnp.NPY_INT32)
            self.costs.labels = <int32_t *>self.labels.data
        if with_squared:
            self.squared = new_vector(n_rows, cnp.NPY_FLOAT64)
            self.costs.squared = <double *>self.squared.data

    @property
    def total(self):
        return self.costs.total

    def digits(self):
        """`inertia` with no rounding: each power of two, with its multiples by cluster."""
        return {32 * place - 1074: self.all_digits[place].astype("i8")
                for place in range(self.costs.first_digit, self.costs.end_digit)
                if self.all_digits[place].any()}
