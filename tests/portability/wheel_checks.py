"""The wheel's own copy of OpenMP, beside those in scikit-learn's and faiss's wheels.

These hold only for a repaired wheel, so `make install-check` names this file to pytest.
"""

import itertools
import os
import subprocess
import sys
import textwrap

import joblib
import pytest

PRELUDE = """
    import os, signal, numpy as np, threadpoolctl
    X = np.random.default_rng(0).random((50_000, 8), dtype="f4")
    def fit():
        import kmeans
        return kmeans.KMeans(20, max_iter=5, random_state=0).fit(X).inertia_
    def threads_started_by_a_fit():
        import kmeans
        before = len(os.listdir("/proc/self/task"))
        fit()
        return len(os.listdir("/proc/self/task")) - before
"""

needs_two_cores = pytest.mark.skipif(joblib.cpu_count() < 2, reason="needs two cores")


def printed_by(code, threads=2):
    return subprocess.check_output(
        [sys.executable, "-c", textwrap.dedent(PRELUDE) + textwrap.dedent(code)],
        env={**os.environ, "OMP_NUM_THREADS": str(threads)},
        text=True,
        timeout=120,
    ).strip()


def test_openmp_comes_from_the_wheel():
    code = """
        import kmeans_core
        print(*(pool["filepath"] for pool in threadpoolctl.threadpool_info()))
    """
    (path,) = [path for path in printed_by(code).split() if "libgomp" in path]
    assert "/kmeans_core.libs/libgomp-" in path


@needs_two_cores
@pytest.mark.parametrize("threads", [1, 2])
def test_the_environment_sets_the_threads(threads):
    assert printed_by("print(threads_started_by_a_fit())", threads) == str(threads - 1)


@needs_two_cores
def test_threadpoolctl_limits_the_threads_for_a_while():
    code = """
        import kmeans
        with threadpoolctl.threadpool_limits(1, "openmp"):
            print(threads_started_by_a_fit())
        print(threads_started_by_a_fit())
    """
    assert printed_by(code).split() == ["0", "1"]


@pytest.mark.parametrize(
    "order", list(itertools.permutations(["kmeans_core", "sklearn.cluster", "faiss"])), ids=",".join
)
def test_any_order_of_imports_fits_and_forks(order):
    code = f"""
        import {", ".join(order)}
        inertia = fit()
        sklearn.cluster.KMeans(20, max_iter=5).fit(X)
        faiss.Kmeans(8, 20, niter=5).train(X)
        if os.fork() == 0:
            signal.alarm(60)
            os._exit(fit() != inertia)
        print(os.wait()[1], fit() == inertia)
    """
    assert printed_by(code) == "0 True"
