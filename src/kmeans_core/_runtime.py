"""The surroundings that OpenMP's runtime needs while it is loaded."""

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_BINDING_VARIABLES = {"OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY"}


def _cores_of_runtimes() -> Iterator[int]:
    """Yield the cores in the places of each OpenMP runtime that is loaded."""
    from threadpoolctl import ThreadpoolController  # Few processes bind their threads.

    for controller in ThreadpoolController().select(user_api="openmp").lib_controllers:
        runtime = controller.dynlib
        for place in range(getattr(runtime, "omp_get_num_places", lambda: 0)()):
            cores = (ctypes.c_int * runtime.omp_get_place_num_procs(place))()
            runtime.omp_get_place_proc_ids(place, cores)
            yield from cores


@contextmanager
def unbound() -> Iterator[None]:
    """Give this thread the cores that it had before OpenMP bound it, and then restore its own.

    A runtime that binds threads narrows the main thread to one core. Whatever reads the affinity
    after that, such as the next runtime to be loaded, takes that core for the whole machine.
    """
    if sys.platform != "linux" or not any(name in os.environ for name in _BINDING_VARIABLES):
        yield
        return
    own = os.sched_getaffinity(0)
    os.sched_setaffinity(0, own.union(_cores_of_runtimes()))
    try:
        yield
    finally:
        os.sched_setaffinity(0, own)


@contextmanager
def resetting_at_fork() -> Iterator[None]:
    """Hide KMP_INIT_AT_FORK for a while, so that LLVM's runtime resets itself in a forked child.

    scikit-learn turns that off as it is imported, for the sake of one release of Intel's runtime.
    """
    setting = os.environ.pop("KMP_INIT_AT_FORK", None)
    try:
        yield
    finally:
        if setting is not None:
            os.environ["KMP_INIT_AT_FORK"] = setting
