"""Stand-ins for the other libraries of a host process, which share our OpenMP runtime."""

import ctypes
import os
import platform
import signal
import traceback
from contextlib import contextmanager

# For each mode, the word of glibc's fenv_t that holds the control register, and the bits to set.
FLOAT_MODES = {
    "x86_64": {"flush": (7, 0x8000), "denormals": (7, 0x40), "up": (7, 0x4000), "all": (7, 0xE040)},
    "aarch64": {"flush": (0, 1 << 24), "up": (0, 1 << 22), "all": (0, 7 << 22)},
}.get(platform.machine(), {})


@contextmanager
def float_mode(name):
    libm, saved = ctypes.CDLL("libm.so.6"), (ctypes.c_uint32 * 8)()
    libm.fegetenv(saved)
    changed, (word, mask) = type(saved)(*saved), FLOAT_MODES[name]
    changed[word] |= mask
    libm.fesetenv(changed)
    try:
        yield
    finally:
        libm.fesetenv(saved)


def arithmetic(tiny=2.0**-1022, subnormal=2.0**-1030, one=1.0):
    """Return results that differ in each mode, in a form that no mode affects."""
    results = tiny / 4, subnormal * 2.0**100, one / 3, one / 10
    return bytes((ctypes.c_double * 4)(*results))


def run_team(body=lambda: None):
    """Call `body` on two threads of the runtime in $RUNTIME. LLVM has GCC's entry points too."""
    function = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: body())
    ctypes.CDLL(os.environ["RUNTIME"]).GOMP_parallel(function, None, 2, 0)


def in_child(function):
    """Return whether the function returns something true in a forked child, without hanging."""
    if (child := os.fork()) == 0:
        signal.alarm(120)
        try:
            os._exit(not function())
        except BaseException:
            traceback.print_exc()
            os._exit(2)
    return os.waitpid(child, 0)[1] == 0


def fit():
    """Import the library only now, and return the bytes of a fit that is worth two threads."""
    import numpy as np

    import kmeans

    X = np.random.default_rng(0).random((20_000, 16))
    model = kmeans.KMeans(30, max_iter=3, random_state=0, n_threads=2).fit(X)
    return model.cluster_centers_.tobytes()


def thread_ids():
    return {int(name) for name in os.listdir("/proc/self/task")}


def threads_of_fit():
    """Return the threads that fits start. On a busy machine, a few fits may back off to none."""
    before = thread_ids()
    for _ in range(100):
        fit()
        if started := thread_ids() - before:
            return started
    return set()
