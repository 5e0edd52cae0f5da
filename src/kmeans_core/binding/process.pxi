# Threads, signals, errors and the SIMD level.
cimport c_api as c
cimport numpy as cnp

cnp.import_array()

cdef extern from "Python.h":
    # Declared without `except`, so that the exception waits until the C core has unwound.
    int check_signals "PyErr_CheckSignals"()


class NotFiniteError(ValueError):
    """A value was NaN or infinite, or so large that a distance overflowed."""


cdef int interrupted() noexcept nogil:
    with gil:
        return check_signals()


cdef inline c.km_team team_of(int threads) noexcept:
    cdef c.km_team team
    # OpenMP ends the process if it cannot start a thread, so absurd requests are trimmed.
    team.threads = min(threads, max(thread_limit, 16)) if threads > 0 else usable_threads()
    team.interrupted, team.next_poll = interrupted, 0
    return team


cdef int check(c.km_status status) except -1:
    if status == c.KM_INTERRUPTED:
        return -1
    if status == c.KM_NO_MEMORY:
        raise MemoryError("k-means could not allocate its working memory.")
    if status == c.KM_NOT_FINITE:
        raise NotFiniteError("The input holds NaN, infinity or values too large to square.")
    return 0


cdef int thread_limit = 1 << 30


cpdef int usable_threads() noexcept:
    """What OpenMP would use now, within the limit that was set."""
    return min(c.km_openmp_threads(), thread_limit)


def limit_threads(int limit):
    global thread_limit
    thread_limit = max(limit, 1)


def release_threads():
    c.km_release_threads()


def has_openmp():
    return c.km_has_openmp()


def simd_levels():
    """Each level of this build, lowest first, and whether this processor runs it."""
    cdef c.cbool runs = False
    cdef const c.km_kernels *level
    levels = {}
    while (level := c.km_simd_level(len(levels), &runs)) != NULL:
        levels[level.name.decode()] = runs
    return levels


def simd_level():
    return c.km_simd.name.decode()


def simd_has_bytes():
    return c.km_simd.has_int8


def use_simd_level(str name):
    """Switch kernels. No Dataset or Clustering may be in use across the switch."""
    cdef c.cbool runs = False
    levels = simd_levels()
    if not levels.get(name):
        raise ValueError(f"This processor or build has no SIMD level {name!r}.")
    c.km_simd = c.km_simd_level(list(levels).index(name), &runs)
