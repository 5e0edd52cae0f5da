"""A fit on Dask has the bits of the fit in memory, for any chunks and on any scheduler."""

import os
import pickle
import signal
import sys
import warnings
from collections import Counter

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import samples
import scipy.sparse as sp
from distributed import Client, LocalCluster, wait
from estimators import bits
from numpy.testing import assert_array_equal
from sklearn.exceptions import ConvergenceWarning, NotFittedError

import kmeans
from kmeans._algorithms import memory
from kmeans._algorithms.plan import ALGORITHMS
from kmeans._algorithms.seeding import SEEDERS
from kmeans._distributed.partition import Partition
from kmeans.dask import KMeans
from kmeans.dask._cluster import rebalance

X = samples.blobs(np.random.default_rng(0), 6000, 5, 20, 0.3)


def random_chunks(array, rng, n_blocks=7):
    """Return a Dask array with uneven blocks, some of them empty."""
    edges = np.sort(np.r_[0, 0, rng.integers(len(array), size=n_blocks - 2), len(array)])
    return da.from_array(array, (tuple(np.diff(edges).tolist()), *array.shape[1:]))


def assert_same_fit(X, lazy, weights=None, lazy_weights=None, callback=None, **params):
    params = {"n_clusters": 20, "init": "k-means||", "random_state": 0, **params}
    expected = kmeans.KMeans(**params).fit(X, sample_weight=weights)
    lazy_weights = weights if lazy_weights is None else lazy_weights
    model = KMeans(**params).fit(lazy, sample_weight=lazy_weights, callback=callback)
    assert isinstance(model.labels_, da.Array)
    varying = "algorithm_", "history_", "feature_names_in_"
    assert bits(model, *varying) == bits(expected, *varying)
    assert_array_equal(model.history_[["moved", "shift"]], expected.history_[["moved", "shift"]])
    return model


@pytest.mark.parametrize("seed", range(16))
def test_any_chunks_give_the_bits_of_a_fit_in_memory(seed):
    rng = np.random.default_rng(seed)
    n, d, k = rng.integers(200, 4000), rng.choice([1, 2, 5, 20, 70]), rng.integers(1, 30)
    data = samples.blobs(rng, n, d, 15, 0.5) * 3
    data *= 10.0 ** np.linspace(0, rng.choice([0, 3]), n)[:, None]  # partitions of different scales
    data = data.astype(rng.choice(["f4", "f8", "i4"]))
    weights = [None, rng.random(n), rng.integers(3, size=n) * (np.arange(n) > n / 3)][seed % 3]
    assert_same_fit(data, random_chunks(data, rng), weights, n_clusters=k, tol=[0, 1e-3][seed % 2])


@pytest.mark.parametrize("name", [name for name in ALGORITHMS if name != "auto"])
def test_every_algorithm_gives_the_same_bits(name):
    lazy = random_chunks(X, np.random.default_rng(1))
    assert assert_same_fit(X, lazy, algorithm=name, init=X[:20]).algorithm_ == name


@pytest.mark.parametrize("init", [*SEEDERS, lambda X, k, random_state: X[:k]])
def test_on_few_rows_every_seeding_method_gives_the_same_bits(init):
    weights = np.random.default_rng(0).integers(3, size=900)
    weights[:20] = 1
    assert_same_fit(X[:900], da.from_array(X[:900], 400), weights, init=init, n_init=2)


@pytest.mark.parametrize("weighted", [False, True])
def test_on_many_rows_a_seeding_sample_does_not_depend_on_the_chunks(weighted):
    rng = np.random.default_rng(2)
    data = samples.blobs(rng, 40_000, 2, 8, 0.05)
    weights = rng.random(len(data)) ** 8 if weighted else None
    fits = [
        KMeans(8, init="k-means++", random_state=0).fit(
            random_chunks(data, rng, n), sample_weight=weights
        )
        for n in (3, 9)
    ]
    assert_array_equal(fits[0].cluster_centers_, fits[1].cluster_centers_)
    best = kmeans.KMeans(8, random_state=0).fit(data, sample_weight=weights).inertia_
    assert fits[0].inertia_ == pytest.approx(best, rel=1e-3)


def test_swaps_repair_a_poor_start():
    start, lazy = X[np.argsort(X[:, 0])[:20]], random_chunks(X, np.random.default_rng(3))
    plain = assert_same_fit(X, lazy, init=start)
    assert assert_same_fit(X, lazy, init=start, refine="swap").inertia_ < 0.8 * plain.inertia_


@pytest.mark.parametrize("weights", [None, np.arange(len(X)) % 5 / 3])
def test_empty_clusters_are_relocated_as_in_memory(weights):
    start = np.r_[X[:14], np.full((6, 5), 1e3)]
    model = assert_same_fit(X, random_chunks(X, np.random.default_rng(4)), weights, init=start)
    assert model.cluster_sizes_.all()


@pytest.mark.parametrize(
    "params", [{"fixed_centers": X[:3]}, {"target_inertia": 1e9}, {"max_iter": 2}, {"n_init": 3}]
)
def test_the_other_parameters(params):
    assert_same_fit(X, da.from_array(X, (1000, 5)), **params)


def test_too_few_distinct_rows_give_one_warning():
    data = np.repeat(np.eye(3), 50, axis=0)
    with pytest.warns(ConvergenceWarning, match=r"distinct clusters \(3\)") as caught:
        model = KMeans(5, random_state=0).fit(da.from_array(data, (40, 3)))
    assert len(caught) == 1
    assert model.inertia_ == 0


def test_chunks_split_by_column():
    assert_same_fit(X, da.from_array(X, (2500, 2)))


@pytest.mark.parametrize(
    "weights_as", ["numpy", "known", "unknown", "other blocks", "as many blocks"]
)
def test_chunks_of_unknown_size(weights_as):
    weights, keep = np.random.default_rng(5).random(len(X)), np.arange(len(X)) % 2500 < 900
    lazy = da.from_array(X, (1000, 2))[da.from_array(keep, 1000)]
    lazy_weights = {
        "numpy": weights[keep],
        "known": da.from_array(weights[keep], 333),
        "unknown": da.from_array(weights, 1000)[da.from_array(keep, 1000)],
        "as many blocks": da.from_array(weights, 1100)[da.from_array(keep, 1100)],
        "other blocks": da.from_array(weights, 700)[da.from_array(keep, 700)],
    }[weights_as]
    assert_same_fit(X[keep], lazy, weights[keep], lazy_weights)
    assert np.isnan(lazy.shape[0])


def test_sparse_blocks():
    data = sp.csr_array(np.maximum(np.random.default_rng(0).random((900, 200)) - 0.95, 0))
    assert_same_fit(data, da.from_array(data, (250, 200), asarray=False), n_clusters=6)


def test_a_frame_from_parquet(tmp_path):
    frame = pd.DataFrame(X, columns=list("abcde")).astype({"a": "f4"})
    frame["b"], frame["w"] = frame["b"].round().astype("Int64"), np.arange(len(X)) % 4
    dd.from_pandas(frame, npartitions=5).to_parquet(tmp_path)
    lazy = dd.read_parquet(tmp_path)
    lazy, frame = lazy[lazy["c"] > 0], frame[frame["c"] > 0]
    columns = list("abcde")
    model = assert_same_fit(frame[columns], lazy[columns], frame["w"], lazy["w"])
    assert model.feature_names_in_.tolist() == columns
    with pytest.raises(ValueError, match="same order"):
        model.predict(lazy[columns[::-1]])


@pytest.mark.parametrize("attempt", range(4))
def test_weights_stay_with_their_rows_through_a_shuffle(attempt):
    frame = pd.DataFrame({"x": X[:, 0], "w": 1.0 * (X[:, 0] > 0), "key": range(len(X))})
    lazy = dd.from_pandas(frame, npartitions=5).groupby("key").mean(split_out=3)
    model = KMeans(1).fit(lazy[["x"]], sample_weight=lazy["w"])
    assert model.cluster_centers_[0, 0] == pytest.approx(X[X[:, 0] > 0, 0].mean())


def test_positions_are_refused_after_a_shuffle_that_keeps_no_order():
    frame = dd.from_pandas(pd.DataFrame({"x": X[:, 0], "key": np.arange(len(X)) % 50}), 5)
    lazy = frame.shuffle("key", shuffle_method="disk")[["x"]]
    model = KMeans(3, random_state=0).fit(lazy)
    for call in (
        model.labels_.compute,
        lambda: model.predict(lazy),
        lambda: model.representatives(lazy),
        lambda: model.score(lazy, sample_weight=np.arange(len(X))),
        lambda: KMeans(2).fit(lazy.to_dask_array()).labels_.compute(),
    ):
        with pytest.raises(ValueError, match="shuffle on disk"):
            call()
    for stable in (lazy.persist(), frame.shuffle("key", shuffle_method="tasks")[["x"]]):
        assert_array_equal(model.fit(stable).labels_.compute(), model.predict(stable.compute()))


def test_a_pool_of_processes_is_started_once(monkeypatch):
    calls = []

    def get(graph, keys, **options):
        calls.append(keys)
        return dask.get(graph, keys)

    monkeypatch.setattr("dask.multiprocessing.get", get)
    with dask.config.set(scheduler=get):
        KMeans(8, random_state=0).fit(da.from_array(X, 2000))
    assert len(calls) == 1


def test_rows_that_do_not_fit_are_read_again_for_each_pass(monkeypatch):
    reads = []
    lazy = da.from_array(X, (300, 5)).map_blocks(lambda block: reads.append(1) or block, meta=X[:0])
    KMeans(20, random_state=0).fit(lazy)
    assert len(reads) == 20
    free = iter([4e9] * 8)
    monkeypatch.setattr(memory, "free_bytes", lambda: next(free, 1e9))
    model = assert_same_fit(X, lazy)
    assert len(reads) > 13 * model.n_iter_ + 60


def test_a_partition_that_loses_its_cache_gives_the_same_results(monkeypatch):
    apply, faults = Partition.apply, Counter()
    rng = np.random.default_rng(6)

    def unreliable_apply(partition, *arguments):
        fault = rng.choice(["none", "runs twice", "loses its cache"])
        faults[fault] += 1
        if fault == "runs twice":
            apply(partition, *arguments)
        elif fault == "loses its cache":
            partition = pickle.loads(pickle.dumps(partition))
        return apply(partition, *arguments)

    monkeypatch.setattr(Partition, "apply", unreliable_apply)
    with dask.config.set(scheduler="sync"):
        assert_same_fit(X, da.from_array(X, (1500, 5)), n_clusters=35, n_init=2)
    assert len(faults) == 3


def test_queries_are_lazy_and_equal_those_in_memory():
    expected = kmeans.KMeans(7, random_state=0).fit(X)
    model, reads = KMeans.from_centers(expected.cluster_centers_), []
    lazy = random_chunks(X, np.random.default_rng(7))
    lazy = lazy.map_blocks(lambda block: reads.append(1) or block, meta=X[:0])
    results = model.predict(lazy), model.transform(lazy), model.score_samples(lazy)
    results += model.nearest_centers(lazy, 3)
    assert not reads
    expected_results = expected.labels_, expected.transform(X), expected.score_samples(X)
    for result, expected_result in zip(
        results, expected_results + expected.nearest_centers(X, 3), strict=True
    ):
        assert (result.shape, result.dtype) == (expected_result.shape, expected_result.dtype)
        assert_array_equal(result.compute(), expected_result, strict=True)
    weights = np.arange(len(X)) / 7
    assert model.score(lazy, sample_weight=weights) == expected.score(X, sample_weight=weights)
    assert_array_equal(model.representatives(lazy, 4), expected.representatives(X, 4))
    assert_array_equal(
        *(model.representatives(rows, len(X) // 2, own_rows=True) for rows in (lazy, X))
    )
    assert_array_equal(model.predict(X), expected.labels_, strict=True)


def test_lazy_results_keep_the_centres_that_they_were_made_with():
    lazy = da.from_array(X, (2000, 5))
    model = KMeans(4, random_state=0).fit(lazy)
    labels, expected = model.labels_, model.predict(X)
    model.cluster_centers_[:] = 0
    assert_array_equal(labels.compute(), expected)


def test_lazy_results_do_not_depend_on_a_later_fit():
    model, lazy = KMeans(4, random_state=0).fit(X), da.from_array(X, (2000, 5))
    results = model.transform(lazy), *model.nearest_centers(lazy, 3)
    expected = model.transform(X), *model.nearest_centers(X, 3)
    model.set_params(n_clusters=2).fit(X.astype("f4"))
    for result, expected_result in zip(results, expected, strict=True):
        assert_array_equal(result.compute(), expected_result, strict=True)


def test_a_pickle_leaves_the_rows_out():
    model = KMeans(4, random_state=0).fit(da.from_array(X, (2000, 5)))
    saved = pickle.dumps(model)
    assert len(saved) < X.nbytes / 20
    assert_array_equal(pickle.loads(saved).predict(X), model.labels_.compute())


def with_value(array, index, value):
    array = array.copy()
    array[index] = value
    return da.from_array(array, 1000)


@pytest.mark.parametrize(
    ("lazy", "weights", "message"),
    [
        (with_value(X, ([4321, 5000], [3, 0]), np.nan), None, "NaN.*row 4321, column 3"),
        (with_value(X, (1200, 1), 1e200), None, "row 1200, column 1.*rescale"),
        (da.from_array(np.repeat([[0], [1e-200]], 30, 0), 30), None, "underflow"),
        (da.from_array(X, 1000), with_value(np.ones(6000), 2500, -1), "Negative.*row 2500"),
        (da.from_array(X, 1000), np.zeros(6000), "a weight that is not zero"),
        (da.from_array(X, 1000), np.ones(5999), r"\(5999,\), expected \(6000,\)"),
        (da.from_array(X, 1000), np.arange(6000) < 3, "weight zero do not count"),
        (da.from_array(X[:, 0]), None, "Expected 2D"),
        (da.from_array(X[:0]), None, "0 sample"),
        (da.from_array(X[:5]), None, "n_samples=5 should be >= n_clusters=8"),
        (dd.from_pandas(pd.DataFrame({"a": [1], "city": ["Oslo"]})), None, "'city'.*not numeric"),
        (dd.from_pandas(pd.DataFrame({"a": [1, 2, None]}), 3), None, "row 2, column 'a'"),
    ],
)
def test_bad_input_is_named_by_its_position_in_x(lazy, weights, message):
    with pytest.raises(ValueError, match=message):
        KMeans().fit(lazy, sample_weight=weights)


def test_bad_queries():
    lazy = with_value(X, (4321, 3), np.inf)
    with pytest.raises(NotFittedError):
        KMeans().predict(lazy)
    model = KMeans.from_centers(X[:3])
    with pytest.raises(ValueError, match="X has 2 features"):
        model.predict(lazy[:, :2])
    with pytest.raises(ValueError, match="infinity at row 4321, column 3"):
        model.predict(lazy).compute()
    with pytest.raises(ValueError, match=r"block 4\) contains infinity at row 321"):
        model.predict(lazy[lazy[:, 0] < np.inf]).compute()
    with pytest.raises(ValueError, match="infinity at row 4321"):
        model.score(lazy)
    with pytest.raises(ValueError, match=r"'refine'.*on Dask"):
        KMeans(refine="thorough").fit(lazy)
    with pytest.raises(TypeError, match="array or frame, not a Delayed"):
        KMeans().fit(dask.delayed(X))
    with pytest.raises(ValueError, match="into memory"):
        model.set_output(transform="pandas").transform(lazy)


@pytest.mark.parametrize("seed", range(20))
def test_moves_leave_no_slot_more_than_a_partition_over_its_share(seed):
    rng = np.random.default_rng(seed)
    slots = {name: int(rng.integers(1, 5)) for name in "abcde"[: rng.integers(1, 6)]}
    sizes = dict(enumerate(rng.integers(1, 100, 60).tolist()))
    workers = {index: rng.choice(list(slots)[:2]) for index in sizes}

    def held():
        return {worker: [i for i in workers if workers[i] == worker] for worker in slots}

    workers |= rebalance(held(), sizes, slots)
    share = sum(sizes.values()) / sum(slots.values())
    for worker, indices in held().items():
        assert sum(map(sizes.get, indices)) / slots[worker] < max(share + 100, 1.15 * share)


@pytest.mark.skipif(sys.platform != "linux", reason="kills a worker by a signal")
class TestOnWorkerProcesses:
    @pytest.fixture(scope="class")
    @staticmethod
    def client():
        settings = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            with (
                LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster,
                Client(cluster) as client,
            ):
                yield client

    @pytest.mark.parametrize("n_blocks", [2, 7, 40])
    def test_any_chunks(self, client, n_blocks):
        rng = np.random.default_rng(n_blocks)
        weights = rng.integers(4, size=len(X)) / 3
        assert_same_fit(
            X, random_chunks(X, rng, n_blocks), weights, random_chunks(weights, rng), n_clusters=24
        )

    def test_many_tasks_merge_on_the_workers(self, client, monkeypatch):
        monkeypatch.setattr("kmeans.dask._tasks._TASK_BYTES", 1)
        assert_same_fit(X, da.from_array(X, (150, 5)), init=X[:20], max_iter=3)

    def test_tasks_start_no_threads_and_leave_nothing_behind(self, client):
        def partition_threads(dask_worker):
            groups = [each for each in dask_worker.data.values() if isinstance(each, dict)]
            return [partition.n_threads for group in groups for partition in group.values()]

        seen = []
        lazy = da.from_array(X, (1000, 5))
        KMeans(5).fit(
            lazy, callback=lambda *_: seen.extend(client.run(partition_threads).values()) or True
        )
        assert {threads for worker in seen for threads in worker} == {1}
        client.run(os.getpid)  # futures are released on the client's loop
        assert not client.futures

    def test_fits_at_once_are_independent_under_delayed_pure(self, client, monkeypatch):
        # Keeping the futures makes the fits overlap as if they had loaded their blocks together.
        compute, kept = client.compute, []
        monkeypatch.setattr(
            client, "compute", lambda tasks: kept.append(compute(tasks)) or kept[-1]
        )

        def inertia(k, data, callback=None):
            return KMeans(k, init=X[:k], max_iter=2).fit(data, callback=callback).inertia_

        lazy, inner = da.from_array(X, (3000, 5)), set()
        with dask.config.set(delayed_pure=True):
            outer = inertia(3, lazy, lambda *_: inner.add(inertia(6, lazy)))
        kept.clear()
        assert (outer, inner) == (inertia(3, X), {inertia(6, X)})

    def test_rows_that_lie_on_one_worker_are_shared_out(self, client):
        def rows_held(dask_worker):
            groups = [each for each in dask_worker.data.values() if isinstance(each, dict)]
            return sum(partition.view.shape[0] for group in groups for partition in group.values())

        lazy = client.persist(da.from_array(X, (500, 5)) + 0, workers=min(client.nthreads()))
        seen = []
        KMeans(5).fit(lazy, callback=lambda *_: seen.extend(client.run(rows_held).values()) or True)
        assert seen == [3000, 3000]

    def test_fits_may_run_in_tasks_that_fill_every_slot(self, client):
        def inertia(k):
            return (
                KMeans(k, random_state=0).fit(da.arange(200).reshape(100, 2).rechunk(50)).inertia_
            )

        futures = client.map(inertia, [2, 3, 4])
        assert [future.result(60) for future in futures] == list(map(inertia, [2, 3, 4]))

    def test_an_error_on_a_worker_names_the_row(self, client):
        with pytest.raises(ValueError, match="row 4321, column 3"):
            KMeans().fit(with_value(X, (4321, 3), np.nan))

    def test_a_worker_is_killed_during_the_fit(self, client):
        lazy = da.random.default_rng(0).random((30_000, 4), chunks=(2500, 4)).persist()
        wait(lazy)
        records = []

        def kill_at_the_third(centers, record):
            records.append(record)
            if len(records) == 3:
                holder = max(client.has_what().items(), key=lambda item: len(item[1]))[0]
                os.kill(client.run(os.getpid)[holder], signal.SIGKILL)

        before = set(client.run(os.getpid).values())
        assert_same_fit(lazy.compute(), lazy, callback=kill_at_the_third, max_iter=12)
        assert len(records) == 12
        assert len(before & set(client.run(os.getpid).values())) == 1
