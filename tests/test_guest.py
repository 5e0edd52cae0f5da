"""The library is a good guest: it copes with its host's state, and leaves that state alone."""

import inspect
import os
import warnings

import numpy as np
import pytest
import samples
from estimators import ESTIMATORS, bits, make, rows_for
from guest import FLOAT_MODES, arithmetic, float_mode
from process import on_linux, run_python

import kmeans

pytestmark = on_linux

X = samples.blobs(np.random.default_rng(0), 3000, 6, 8).astype(np.float32)
X[:, -2:] *= np.float32(1e-41)


@pytest.fixture(scope="module")
def run():
    """Return a function that runs code beside the helpers, with the path of our runtime."""
    runtime = run_python("""
        import kmeans_core, threadpoolctl
        pools = threadpoolctl.threadpool_info()
        print(*(pool["filepath"] for pool in pools if pool["user_api"] == "openmp"))
    """)
    assert os.path.exists(runtime), "These tests need a build with OpenMP."
    usual = {"RUNTIME": runtime, "OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "2"}
    return lambda code, **environment: run_python(code, **usual | environment)


def test_a_child_has_threads_and_both_sides_keep_their_limit(run):
    code = """
        import threadpoolctl
        from guest import fit, in_child, threads_of_fit
        from kmeans_core import native
        expected = fit()
        threadpoolctl.threadpool_limits(1, "openmp")
        def is_right():
            return (fit(), native.usable_threads()) == (expected, 1)
        has_threads = lambda: len(threads_of_fit()) == 1 and is_right()
        print(in_child(lambda: has_threads() and in_child(has_threads)), is_right())
    """
    assert run(code, KMP_INIT_AT_FORK="FALSE") == "True True"


def test_a_child_can_fit_while_another_thread_of_its_parent_holds_a_pool(run):
    code = """
        from concurrent.futures import ThreadPoolExecutor
        from guest import fit, in_child
        with ThreadPoolExecutor(1) as pool:
            expected = fit()
            is_right = lambda: fit() == expected
            print(pool.submit(is_right).result(), in_child(is_right), is_right())
            print(pool.submit(in_child, is_right).result(), pool.submit(is_right).result())
    """
    assert run(code, KMP_INIT_AT_FORK="FALSE").split() == ["True"] * 5


def test_a_child_can_fit_if_another_library_used_the_runtime_first(run):
    code = """
        from guest import fit, in_child, run_team
        run_team()
        expected = fit()
        print(in_child(lambda: fit() == expected), fit() == expected)
    """
    assert run(code, KMP_INIT_AT_FORK="FALSE") == "True True"


def test_the_first_import_may_follow_another_librarys_threads_and_a_fork(run):
    code = """
        from concurrent.futures import ThreadPoolExecutor
        import sklearn.base
        from guest import fit, in_child, run_team
        run_team()
        def child():
            on_thread = ThreadPoolExecutor(1).submit(fit).result()
            return fit() == on_thread and in_child(lambda: fit() == on_thread)
        print(in_child(child))
    """
    assert run(code) == "True"


@pytest.mark.parametrize("first", ["kmeans", "sklearn.cluster"])
def test_bound_threads_have_a_core_each(run, first):
    code = f"""
        import os, {first}
        from guest import in_child, threads_of_fit
        from kmeans import KMeans  # What this imports may start threads of its own.
        from kmeans_core import native
        def count():
            (worker,) = map(os.sched_getaffinity, threads_of_fit())
            return native.usable_threads(), len(worker), len(worker | os.sched_getaffinity(0))
        before = count()
        print(before, in_child(lambda: count() == before), native.usable_threads())
    """
    cores = min(len(os.sched_getaffinity(0)), 2)
    output = run(code, OMP_PROC_BIND="true", OMP_PLACES="threads")
    assert output == f"({cores}, 1, {cores}) True {cores}"


@pytest.mark.parametrize("stack", [{}, {"OMP_STACKSIZE": "40 M"}], ids=["usual stack", "large"])
def test_a_fit_uses_fewer_threads_where_there_is_no_room_for_more(run, stack):
    code = """
        import resource, numpy as np, kmeans
        from guest import in_child, thread_ids
        from process import bytes_in
        X = np.random.default_rng(0).random((5000, 8))
        def fit(n):
            return kmeans.KMeans(9, max_iter=2, random_state=0, n_threads=n).fit(X).inertia_
        expected = fit(1)
        def fits_within(limit, field, megabytes):
            resource.setrlimit(limit, (bytes_in(field) + (megabytes << 20), -1))
            is_right = fit(16) == expected and len(thread_ids()) < 16
            resource.setrlimit(limit, (-1, -1))
            return is_right and fit(16) == expected
        limits = (resource.RLIMIT_DATA, "VmData"), (resource.RLIMIT_AS, "VmSize")
        print([in_child(lambda: fits_within(*each, room)) for each in limits for room in (6, 25)])
    """
    assert run(code, **stack) == str([True] * 4)


@pytest.mark.parametrize("mode", FLOAT_MODES)
@pytest.mark.parametrize("cls", ESTIMATORS)
def test_the_callers_float_mode_changes_no_bit_and_is_kept(cls, mode):
    rows, weights = rows_for(cls, X[:, ::-1]), np.linspace(0.3, 1.7, len(X))
    first, second = make(cls, 8, len(X)), make(cls, 8, len(X))

    def results(model):
        model.fit(rows, sample_weight=weights)
        methods = model.predict, model.transform, model.score, model.score_samples
        return bits(model), [np.asarray(method(rows)).tobytes() for method in methods]

    expected, usual = results(first), arithmetic()
    with float_mode(mode):
        before, found, after = arithmetic(), results(second), arithmetic()
    assert found == expected
    assert before == after != usual


@pytest.mark.parametrize("cls", ESTIMATORS)
def test_a_fit_is_the_same_when_numpy_raises_on_underflow(cls):
    rows = rows_for(cls, X[:500, ::-1])
    expected = bits(make(cls, 4, 500).fit(rows))
    with np.errstate(all="raise"):
        assert bits(make(cls, 4, 500).fit(rows)) == expected


def test_a_stream_is_the_same_when_numpy_raises_on_underflow():
    first, second = (kmeans.MiniBatchKMeans(4, random_state=0) for _ in range(2))
    with np.errstate(all="raise"):
        first.partial_fit(X[:500]).partial_fit(X[500:])
    assert bits(first) == bits(second.partial_fit(X[:500]).partial_fit(X[500:]))


def test_every_public_function_switches_the_float_mode():
    modules = kmeans, kmeans.image, kmeans.metrics, kmeans.plot
    functions = [getattr(module, name) for module in modules for name in module.__all__]
    bare = [f for f in functions if inspect.isfunction(f) and not hasattr(f, "__wrapped__")]
    assert bare == [kmeans.show_config]


def test_a_callback_and_an_error_see_the_callers_float_mode():
    seen, model = set(), kmeans.KMeans(8, random_state=0)
    expected = bits(model.fit(X))
    with float_mode("all"):
        own = arithmetic()
        model.fit(X, callback=lambda *_: seen.add(arithmetic()))
        with pytest.raises(ZeroDivisionError):
            model.fit(X, callback=lambda *_: 1 / 0)
        seen.add(arithmetic())
    assert (seen, bits(model)) == ({own}, expected)


def test_a_mode_that_a_callback_sets_does_not_reach_the_fit():
    model, mode = kmeans.KMeans(8, random_state=0), float_mode("all")
    expected, entered = bits(model.fit(X)), []
    model.fit(X, callback=lambda *_: None if entered else entered.append(mode.__enter__()))
    mode.__exit__(None, None, None)
    assert bits(model) == expected


def test_threads_that_were_started_in_another_float_mode_give_the_usual_bits_and_keep_it(run):
    code = """
        from concurrent.futures import ThreadPoolExecutor
        import dask, dask.array as da, numpy as np, kmeans.dask
        from guest import arithmetic, float_mode, run_team
        X = np.random.default_rng(0).random((40_000, 8), np.float32) * np.float32(1e-39)
        def results(X, n):
            model = kmeans.dask.KMeans(20, init=start, max_iter=3, n_threads=n).fit(X)
            return model.inertia_, np.asarray(model.transform(X)).tobytes()
        start, pool, modes = X[:20], ThreadPoolExecutor(1), set()
        expected = results(X, 1)
        with float_mode("all"):
            run_team()
            pool.submit(int).result()
        run_team(lambda: modes.add(arithmetic()))
        with dask.config.set(pool=pool):
            print(results(X, 2) == expected, results(da.from_array(X, (9000, 8)), 1) == expected)
        after = set()
        run_team(lambda: after.add(arithmetic()))
        print(after == modes)
    """
    assert run(code).split() == ["True"] * 3


def test_a_fit_changes_nothing_in_the_process(run):
    code = """
        import multiprocessing, os, pickle, random, signal, threading, warnings
        import numpy as np, kmeans
        from estimators import ESTIMATORS, make, rows_for
        def state():
            return [
                multiprocessing.get_start_method(allow_none=True), threading.enumerate(),
                dict(os.environ), list(warnings.filters), np.geterr(), os.sched_getaffinity(0),
                random.getstate(), pickle.dumps(np.random.get_state()),
                signal.getsignal(signal.SIGINT),
            ]
        X, before = np.random.default_rng(0).random((300, 3)), state()
        for cls in ESTIMATORS:
            make(cls, 3, len(X)).fit(rows_for(cls, X))
        for verbose in False, True:
            kmeans.KMeans(3, random_state=0, verbose=verbose).fit(X, callback=lambda *_: None)
        kmeans.choose_k(X, range(2, 5), random_state=0)
        print([i for i, (old, new) in enumerate(zip(before, state())) if old != new])
    """
    assert run(code) == "[]"


def test_choose_k_leaves_the_warning_filters_to_other_threads():
    seen = []

    class Watched(kmeans.KMeans):
        def fit(self, *args, **kwargs):
            seen.append(list(warnings.filters))
            return super().fit(*args, **kwargs)

    kmeans.choose_k(X[:200], [2, 3], estimator=Watched(), random_state=0)
    assert seen
    assert all(filters == warnings.filters for filters in seen)
