"""Living inside someone else's process: threads, forks, signals, memory and pickles."""

import copy
import os
import pickle
import pickletools
import signal
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import samples
import threadpoolctl
from numpy.testing import assert_array_equal

import kmeans
from kmeans import KMeans
from kmeans_core import native

X = samples.uniform(np.random.default_rng(0), 30_000, 12)

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="uses fork, timers or /proc")


def run_python(code, **environment):
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code)],
        env={**os.environ, **environment},
        capture_output=True,
        text=True,
        timeout=120,
    )
    return done.stdout.strip() if done.returncode == 0 else done.stderr


@on_linux
def test_a_forked_child_can_fit():
    code = """
        import os, signal, numpy as np
        from kmeans import KMeans
        X = np.random.default_rng(0).random((50_000, 8))
        fit = lambda: KMeans(20, n_threads=2, max_iter=5, random_state=0).fit(X).inertia_
        inertia = fit()
        if os.fork() == 0:
            signal.alarm(30)
            os._exit(fit() != inertia)
        print(os.wait()[1], fit() == inertia)
    """
    assert run_python(code) == "0 True"


def test_python_threads_share_a_model_and_change_no_global_state():
    model = KMeans(40, max_iter=3, random_state=0).fit(X)
    before = threadpoolctl.threadpool_info()
    with ThreadPoolExecutor(4) as pool:
        for labels in pool.map(model.predict, [X] * 12):
            assert_array_equal(labels, model.labels_)
        refits = pool.map(lambda _: copy.copy(model).fit(X).inertia_, range(4))
        assert set(refits) == {model.inertia_}
    assert threadpoolctl.threadpool_info() == before


@on_linux
@pytest.mark.parametrize("init", ["k-means++", "random"])
def test_an_interrupt_ends_the_fit_and_leaves_the_model_as_it_was(init):
    model = KMeans(3, random_state=0).fit(X[:100, :2])
    model.set_params(n_clusters=5000, init=init, n_init=10**6)
    before = dict(vars(model))
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.1)
    try:
        with pytest.raises(KeyboardInterrupt):
            model.fit(X)
    finally:
        signal.signal(signal.SIGALRM, previous)
    assert vars(model).keys() == before.keys()
    assert all(vars(model)[name] is value for name, value in before.items())


@on_linux
@pytest.mark.parametrize(
    ("dtype", "order", "share"),
    [("f4", "C", 0.5), ("f4", "F", 0.5), ("f2", "C", 0.9), ("u1", "C", 1.6)],
)
def test_a_fit_makes_no_widened_copy(dtype, order, share):
    code = f"""
        import numpy as np
        from kmeans import KMeans
        def kilobytes(field):
            return int(next(line for line in open("/proc/self/status") if field in line).split()[1])
        n = 500_000 // np.dtype("{dtype}").itemsize
        X = np.empty((n, 200), "{dtype}", "{order}")
        for first in range(0, len(X), 1000):
            X[first : first + 1000] = np.random.default_rng(first).integers(100, size=(1000, 200))
        before = kilobytes("VmRSS")
        KMeans(20, max_iter=2, n_threads=2, random_state=0).fit(X)
        print((kilobytes("VmHWM") - before) * 1024 / X.nbytes)
    """
    assert float(run_python(code)) < share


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


def test_a_pickle_names_only_public_classes_and_numpy():
    model = KMeans(3, random_state=0).fit(X[:50])
    saved = pickle.dumps(model)
    texts = [text for _, text, _ in pickletools.genops(saved) if isinstance(text, str)]
    assert not [text for text in texts if text.startswith(("kmeans.", "kmeans_core", "sklearn"))]
    assert samples.fingerprint(pickle.loads(saved)) == samples.fingerprint(model)


@pytest.mark.parametrize("model", [KMeans(2, init=[[0], [9]]), kmeans.KMeans1D(2)], ids=repr)
def test_a_pickle_of_format_1_opens_whole(model):
    path = Path(__file__).parent / "pickles" / f"{type(model).__name__}-1.pickle"
    saved = pickle.loads(path.read_bytes())
    np.testing.assert_equal(vars(saved), vars(model.fit([[1], [2], [10], [12]])))
    assert saved.predict([[8]]).tolist() == [1]


def test_a_pickle_from_a_later_release_is_refused():
    with pytest.raises(ValueError, match="later release"):
        KMeans().__setstate__({"_pickle_format": 2})
