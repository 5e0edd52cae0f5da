# The helpers that the files in binding/ share.
cimport c_api as c
cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t

ctypedef fused index_t:
    int32_t
    int64_t

# process.pxi
cdef c.km_team make_team(int n_threads) noexcept
cdef int check(c.km_status status) except -1 nogil

# arrays.pxi
cdef c.km_rows as_rows(object matrix, int64_t n_features=*) except *
cdef c.km_rows as_centers(object centers, int64_t n_features=*) except *
cdef int check_length(Py_ssize_t length, Py_ssize_t expected) except -1
cdef const double *doubles(const double[::1] values, Py_ssize_t length) except? NULL
cdef int check_indices(const index_t[::1] indices, Py_ssize_t length, int64_t start,
                       int64_t stop) except -1
cdef cnp.ndarray new_vector(cnp.npy_intp length, int dtype)
cdef cnp.ndarray new_matrix(cnp.npy_intp n_rows, cnp.npy_intp n_columns, int dtype)
cdef int float_type(object dtype) except -1
