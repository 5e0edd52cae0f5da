"""Behaviour within a host process: threads, forks and signals."""

import copy
import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import samples
import threadpoolctl
from estimators import ESTIMATORS, bits, make, rows_for
from numpy.testing import assert_array_equal
from process import on_linux, run_python

import kmeans
from kmeans_core import native

X = samples.blobs(np.random.default_rng(0), 12_000, 12, 20)


@on_linux
def test_a_forked_child_can_fit_and_predict():
    code = """
        import os, signal, numpy as np, samples
        from estimators import ESTIMATORS, bits, make, rows_for
        X = samples.blobs(np.random.default_rng(0), 30_000, 8, 20)
        for cls in ESTIMATORS:
            rows, model = rows_for(cls, X), make(cls, 20, len(X), n_threads=2)
            result = lambda: (bits(model.fit(rows)), model.predict(rows).tobytes())
            expected = result()
            if os.fork() == 0:
                signal.alarm(30)
                os._exit(result() != expected)
            assert (os.wait()[1], result()) == (0, expected), cls
        print("the same")
    """
    assert run_python(code) == "the same"


@pytest.mark.parametrize("cls", ESTIMATORS)
def test_python_threads_share_a_model_and_change_no_global_state(cls):
    rows = rows_for(cls, X)
    model = make(cls, 20, len(X)).fit(rows)
    before, expected = threadpoolctl.threadpool_info(), model.predict(rows)
    with ThreadPoolExecutor(4) as pool:
        for labels in pool.map(model.predict, [rows] * 12):
            assert_array_equal(labels, expected)
        for refit in pool.map(lambda _: copy.copy(model).fit(rows), range(4)):
            assert bits(refit) == bits(model)
    assert threadpoolctl.threadpool_info() == before


@on_linux
@pytest.mark.parametrize(
    ("cls", "params"), [*((cls, {}) for cls in ESTIMATORS), (kmeans.KMeans, {"init": "random"})]
)
def test_an_interrupt_ends_the_fit_and_leaves_the_model_as_it_was(cls, params):
    rows = rows_for(cls, np.random.default_rng(0).random((300_000, 12)))
    model = make(cls, 3, 100).fit(rows_for(cls, X[:100]))
    model.set_params(**cls(3000, **params).get_params())
    before = dict(vars(model))
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.05)
    try:
        with pytest.raises(KeyboardInterrupt):
            model.fit(rows)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
    assert vars(model).keys() == before.keys()
    assert all(vars(model)[name] is value for name, value in before.items())


def test_threads_follow_threadpoolctl_and_the_environment():
    with threadpoolctl.threadpool_limits(1, "openmp"):
        assert native.usable_threads() == 1
    assert "threads: 1" in run_python("import kmeans; kmeans.show_config()", OMP_NUM_THREADS="1")


def test_the_environment_caps_the_simd_level():
    code = "from kmeans_core import native; print(native.simd_level())"
    assert run_python(code, KMEANS_SIMD="baseline") == "baseline"
    assert "this build has baseline" in run_python(code, KMEANS_SIMD="sse9")


def test_show_config_names_the_level(capsys, simd_level):
    kmeans.show_config()
    assert f"SIMD level: {simd_level}\n" in capsys.readouterr().out
