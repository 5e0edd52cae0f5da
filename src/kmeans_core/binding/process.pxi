# Threads, signals, errors, the floating-point mode and the SIMD level.

cdef extern from "Python.h":
    # Declared without `except`, so that the exception waits until the C core has unwound.
    int check_signals "PyErr_CheckSignals"()


class NotFiniteError(ValueError):
    """A value was NaN or infinite, or so large that a distance overflowed."""


cdef int interrupted() noexcept nogil:
    with gil:
        return check_signals()


cdef c.km_team make_team(int n_threads) noexcept:
    cdef c.km_team team
    # Each thread has working memory of its own, so very large requests are capped.
    team.threads = min(n_threads, max(thread_limit, 16)) if n_threads > 0 else usable_threads()
    team.interrupted, team.next_poll = interrupted, 0
    return team


cdef int check(c.km_status status) except -1 nogil:
    if status == c.KM_INTERRUPTED:
        return -1  # The signal handler has already set the exception.
    if status == c.KM_NO_MEMORY:
        raise MemoryError("k-means could not allocate its working memory.")
    if status == c.KM_NOT_FINITE:
        raise NotFiniteError("The input holds NaN, infinity or values too large to square.")
    return 0


cdef int thread_limit = INT32_MAX


cpdef int usable_threads() noexcept:
    """Return the number of threads that OpenMP would use now, up to the limit."""
    return min(c.km_openmp_threads(), thread_limit)


def limit_threads(int limit):
    global thread_limit
    thread_limit = max(limit, 1)


def before_fork():
    c.km_before_fork()


def after_fork_in_child():
    c.km_after_fork_in_child()


c.km_after_load()


cdef class FloatMode:
    """The floating-point mode that this thread had when the object was made."""

    cdef c.fenv_t saved

    def __cinit__(self):
        c.fegetenv(&self.saved)


def set_float_mode(FloatMode mode):
    """Put this thread in a saved mode, or in the default one for None."""
    if mode is None:
        c.km_use_default_float_mode()
    else:
        c.fesetenv(&mode.saved)


cpdef bint has_default_float_mode() noexcept:
    return c.km_has_default_float_mode()


def has_openmp():
    return c.km_has_openmp()


def simd_levels():
    """Map each level of this build, lowest first, to whether this processor supports it."""
    cdef c.cbool is_supported = False
    cdef const c.km_kernels *level
    levels = {}
    while (level := c.km_simd_level(len(levels), &is_supported)) != NULL:
        levels[level.name.decode()] = is_supported
    return levels


def simd_level():
    return c.km_simd.name.decode()


def simd_has_int8():
    return c.km_simd.has_int8


def use_simd_level(str name):
    """Switch kernels. No Dataset or Clustering may be in use across the switch."""
    cdef c.cbool is_supported = False
    levels = simd_levels()
    if not levels.get(name):
        raise ValueError(f"This processor or build has no SIMD level {name!r}.")
    c.km_simd = c.km_simd_level(list(levels).index(name), &is_supported)
