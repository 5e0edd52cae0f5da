"""Starts, stopping criteria, and what a fit reports."""

import itertools
from unittest import mock

import numpy as np
import pytest
import reference
import samples
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

from kmeans import KMeans, k_means
from kmeans._algorithms import memory, plan
from kmeans._algorithms.driver import fit_best_of
from kmeans._algorithms.result import FitResult, RunInfo
from kmeans._algorithms.seeding import SEEDERS

X = samples.uniform(np.random.default_rng(0), 6000, 2)
START = X[:12]


def center_path(model, data=X):
    path = [model.init]
    model.fit(data, callback=lambda centers, _: path.append(centers))
    return path


def test_stable_labels_end_a_fit_without_tolerance():
    model = KMeans(12, init=START, tol=0).fit(X)
    assert (model.stop_reason_, model.converged_) == ("labels_stable", True)
    assert model.history_["moved"][-1] == 0
    assert model.history_["moved"][:-1].all()


@pytest.mark.parametrize("tol", [1e-2, 1e-3, 1e-4])
def test_tolerance_stops_at_the_first_small_relative_shift(tol):
    path = center_path(KMeans(12, init=START, tol=0))
    relative = [
        (
            ((after - before) ** 2).sum(axis=1)
            / np.sort(reference.squared_distances(after, after))[:, 1]
        ).sum()
        for before, after in itertools.pairwise(path)
    ]
    model = KMeans(12, init=START, tol=tol).fit(X)
    assert model.n_iter_ == 1 + np.argmax(np.array(relative) <= tol)
    assert (model.stop_reason_, model.converged_) == ("centers_stable", True)


def test_max_iter_says_that_it_did_not_converge():
    model = KMeans(12, init=START, max_iter=3).fit(X)
    assert (model.n_iter_, model.stop_reason_, model.converged_) == (3, "max_iter", False)


def test_a_target_stops_as_soon_as_it_is_met():
    fourth = KMeans(12, init=START, max_iter=4).fit(X)
    model = KMeans(12, init=START, target_inertia=fourth.inertia_).fit(X)
    assert (model.n_iter_, model.stop_reason_) == (4, "target_inertia")
    assert KMeans(12, init=START, target_inertia=0).fit(X).converged_


def test_history_records_each_iteration(algorithm):
    model = KMeans(12, init=START, algorithm=algorithm)
    path = center_path(model)
    labels = [np.full(len(X), -1)] + [reference.labels_of(X, centers) for centers in path[:-1]]
    assert_array_equal(model.history_["moved"], (np.diff(labels, axis=0) != 0).sum(axis=1))
    assert_allclose(model.history_["shift"], (np.diff(path, axis=0) ** 2).sum(axis=(1, 2)))
    assert model.history_["node_pairs"].all() == (model.algorithm_ == "filtering")
    assert model.algorithm_ == algorithm or algorithm == "auto"


@pytest.mark.parametrize("algorithm", ["filtering", "hamerly", "elkan", "yinyang"])
def test_pruning_skips_most_distances(algorithm):
    data = samples.blobs(np.random.default_rng(0), 30_000, 3, k=100, sd=0.3)
    plain, pruned = (
        KMeans(100, init=data[:100], tol=0, algorithm=name).fit(data).history_["distances"]
        for name in ("lloyd", algorithm)
    )
    assert (plain >= 100 * len(data)).all()
    assert pruned.sum() < plain.sum() / 3


def test_the_callback_sees_each_record_and_can_end_every_restart():
    records = []
    model = KMeans(12, init="random", n_init=5, random_state=0)
    model.fit(X, callback=lambda _, record: records.append(record) or len(records) == 3)
    assert (model.n_iter_, model.stop_reason_, model.converged_) == (3, "callback", False)
    assert [tuple(record) for record in records] == model.history_.tolist()
    assert_array_equal(model.labels_, model.predict(X))


def test_a_callback_that_stops_a_later_run_is_reported():
    first = KMeans(12, refine="none", random_state=0).fit(X)
    calls = itertools.count()
    model = KMeans(12, n_init=5, random_state=0).fit(
        X, callback=lambda *_: next(calls) == first.n_iter_
    )
    assert (model.inertia_, model.stop_reason_) == (first.inertia_, "callback")


def test_a_callable_init_gets_a_float_copy():
    def init(rows, k, random_state):
        assert rows.dtype == np.float64
        random_state.shuffle(rows)
        return rows[:k]

    for data in (X, (255 * X).astype("u1")):
        before = data.copy()
        KMeans(3, init=init, n_init=2).fit(data)
        assert_array_equal(data, before)


def test_a_callback_cannot_disturb_the_fit():
    model = KMeans(12, init=START)
    expected = samples.fingerprint(model.fit(X))
    assert (
        samples.fingerprint(model.fit(X, callback=lambda centers, _: centers.fill(0))) == expected
    )


def test_verbose_shows_a_bar(capsys):
    KMeans(12, init=START, max_iter=7, verbose=1).fit(X)
    assert "7 iterations" in capsys.readouterr().err
    KMeans(12, init=START).fit(X, callback=lambda *_: None)
    assert capsys.readouterr() == ("", "")


def test_restarts_keep_the_best_run(algorithm):
    starts = [X[i : i + 12] for i in range(0, 120, 12)]
    init = mock.Mock(side_effect=starts)
    model = KMeans(12, init=init, algorithm=algorithm, random_state=0).fit(X)
    best = min((KMeans(12, init=start).fit(X) for start in starts), key=lambda run: run.inertia_)
    assert samples.fingerprint(model) == samples.fingerprint(best)
    assert init.call_count == 10
    assert isinstance(init.call_args.kwargs["random_state"], np.random.RandomState)


def test_the_driver_refines_the_first_best_run_unless_the_user_ended_the_fit():
    def fit(*runs):
        results = [
            FitResult(index, None, None, objective, RunInfo(reason, 1))
            for index, (objective, reason) in enumerate(runs)
        ]
        best = fit_best_of(results, lambda run: run, lambda run: run._replace(details="refined"))
        return best.centers, best.run_info.stop_reason, best.details

    stable = "labels_stable"
    assert fit((2, stable), (1, stable), (1, stable)) == (1, stable, "refined")
    assert fit((2, stable), (1, "max_iter")) == (1, "max_iter", "refined")
    assert fit((2, stable), (3, "callback"), (1, stable)) == (0, "callback", None)


@pytest.mark.parametrize("make", [int, np.int8, np.random.RandomState, np.random.default_rng])
def test_a_seed_decides_the_fit(make):
    fits = [KMeans(12, random_state=make(seed)).fit(X).cluster_centers_ for seed in (1, 1, 2)]
    assert_array_equal(fits[0], fits[1])
    assert not np.array_equal(fits[0], fits[2])


def test_a_refit_keeps_its_numbering():
    model = KMeans(12, tol=0, random_state=0).fit(X)
    assert_array_equal(KMeans.from_centers(model.cluster_centers_).fit(X).labels_, model.labels_)


@pytest.mark.parametrize("init", [*SEEDERS, START, START[2:], lambda X, k, random_state: X[:k]])
def test_fixed_centres_stay_and_come_first(algorithm, init):
    fixed = np.array([[0.3, 0.3], [50, 50]])
    model = KMeans(
        12, init=init, fixed_centers=fixed, tol=0, algorithm=algorithm, random_state=0
    ).fit(X)
    assert_array_equal(model.cluster_centers_[:2], fixed)
    assert_array_equal(model.labels_, reference.labels_of(X, model.cluster_centers_))
    exact = reference.means(X, model.labels_, model.cluster_centers_)
    assert_array_equal(model.cluster_centers_[2:], exact[2:])


def test_seeding_works_around_fixed_centres():
    data = np.repeat([[0.0], [10.0], [20.0]], 100, axis=0)
    for seed in range(10):
        model = KMeans(3, fixed_centers=[[0], [20]], max_iter=1, random_state=seed).fit(data)
        assert model.history_["shift"][0] == model.inertia_ == 0
    assert KMeans(2, fixed_centers=[[0], [15]]).fit(data).inertia_ == 5000


def test_the_function_gives_the_same_result_as_the_estimator():
    model = KMeans(5, init="random", random_state=3).fit(X)
    centers, labels, inertia, n_iter = k_means(
        X, 5, init="random", random_state=3, return_n_iter=True
    )
    assert_array_equal(centers, model.cluster_centers_)
    assert_array_equal(labels, model.labels_)
    assert (inertia, n_iter) == (model.inertia_, model.n_iter_)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("n_clusters", 0),
        ("n_clusters", 2.5),
        ("init", "kmeans++"),
        ("init", None),
        ("init", [[np.nan, 0]] * 8),
        ("n_init", 0),
        ("n_init", "many"),
        ("max_iter", 0),
        ("tol", -1),
        ("tol", np.nan),
        ("algorithm", "full"),
        ("refine", "hard"),
        ("fixed_centers", [1, 2]),
        ("fixed_centers", np.zeros((9, 2))),
        ("target_inertia", -1),
        ("random_state", "seed"),
        ("random_state", -1),
        ("n_threads", 0),
        ("verbose", "yes"),
        ("copy_x", "no"),
    ],
    ids=str,
)
def test_a_bad_parameter_is_named(name, value):
    with pytest.raises(ValueError, match=name):
        KMeans(**{name: value}).fit(X)


def test_filtering_refuses_sparse_rows():
    with pytest.raises(ValueError, match="dense"):
        KMeans(algorithm="filtering").fit(sp.csr_array(X))


def test_bounds_that_cannot_fit_are_refused_before_any_work():
    rows = np.broadcast_to(np.float32(np.nan), (10**9, 2))  # reading it would raise another error
    with pytest.raises(MemoryError, match=r"'elkan' needs 400004.0 GB.*algorithm='auto'"):
        KMeans(100_000, algorithm="elkan").fit(rows)


@pytest.mark.parametrize("free", [1e8, 1e9, 1e12])
def test_auto_stays_within_the_budget_and_the_free_memory(monkeypatch, free):
    monkeypatch.setattr(memory, "free_bytes", lambda: free)
    for n, d, k in itertools.product([10**4, 10**6, 10**8], [2, 4, 64, 1536], [8, 1000, 16384]):
        shape = plan.ProblemShape(
            n, d, k, d, is_sparse=False, is_weighted=False, item_bytes=4, is_read_in_place=True
        )
        chosen = plan.choose_plan(shape, "auto")
        n_bytes = chosen.caches_int8 * n * d
        if chosen.algorithm == "filtering":
            n_bytes += 4 * n * (d + 2)
        elif chosen.algorithm == "yinyang":
            n_bytes += 4 * n * k / chosen.group_size
        elif chosen.algorithm == "hamerly":
            n_bytes += 8 * n
        assert n_bytes <= min(free, 32 * n + max(256 << 20, 4 * n * d / 3))
