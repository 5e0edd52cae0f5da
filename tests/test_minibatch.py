"""MiniBatchKMeans, on whole tables and on streams."""

import pickle
from unittest import mock

import numpy as np
import pytest
import reference
import samples
import scipy.sparse as sp
from estimators import bits
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from kmeans import KMeans, MiniBatchKMeans
from kmeans._algorithms.variants import stream

seeds = pytest.mark.parametrize("seed", range(10))


@pytest.mark.parametrize("container", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("d", [2, 19])
def test_without_reassignment_partial_fit_is_sculley_s_running_mean(container, d):
    rng = np.random.default_rng(d)
    X, weights = samples.blobs(rng, 900, d, sd=3), rng.integers(0, 4, 900) + 0.5
    centers, totals = X[:5].copy(), np.zeros(5)
    model = MiniBatchKMeans(5, init=X[:5], reassignment_ratio=0)
    for rows in np.split(np.arange(900), [3, 4, 200, 500]):
        model.partial_fit(container(X[rows]), sample_weight=weights[rows])
        for row, label in zip(rows, reference.labels_of(X[rows], centers), strict=True):
            totals[label] += weights[row]
            centers[label] += (X[row] - centers[label]) * weights[row] / totals[label]
        assert_allclose(model.cluster_centers_, centers, atol=1e-12)
        assert_array_equal(model.labels_, reference.labels_of(X[rows], model.cluster_centers_))
    assert model.n_steps_ == 5


def test_without_reassignment_whole_batches_are_lloyd_s_iterations():
    X = samples.uniform(np.random.default_rng(0), 500, 3)
    model = MiniBatchKMeans(6, init=X[:6], max_iter=5, reassignment_ratio=0).fit(X)
    assert_allclose(model.cluster_centers_, reference.lloyd(X, X[:6], 5), rtol=1e-13)
    assert (model.n_iter_, model.converged_, model.stop_reason_) == (5, False, "max_iter")


@pytest.mark.parametrize(("d", "k", "sd"), [(2, 40, 2), (10, 60, 0.5), (48, 30, 9)])
@pytest.mark.parametrize("order", ["random", "sorted", "periodic"])
def test_it_comes_close_to_k_means_in_any_order_of_rows(d, k, sd, order):
    rng = np.random.default_rng(0)
    labels = {
        "random": rng.integers(k, size=60_000),
        "sorted": np.arange(60_000) * k // 60_000,
        "periodic": np.arange(60_000) % k,
    }[order]
    X = rng.uniform(-10, 10, (k, d))[labels] + sd * rng.normal(size=(60_000, d))
    model = MiniBatchKMeans(k, init="random", random_state=0).fit(X)
    assert model.stop_reason_ == "no_improvement"
    assert model.inertia_ < (1.03 if d == 2 else 1.01) * KMeans(k, random_state=0).fit(X).inertia_


def with_a_rare_cluster(rng, n, n_rare, gap):
    truth = np.array([[0, 0], [10, 0], [0, 10], [10, 10], [gap, gap]], "f8")
    labels = rng.permutation(np.append(rng.integers(4, size=n - n_rare), [4] * n_rare))
    return truth[labels] + rng.normal(size=(n, 2)), truth


@seeds
@pytest.mark.parametrize("batch_size", [None, 1024, 100])
@pytest.mark.parametrize("compute_labels", [True, False])
def test_a_rare_far_cluster_keeps_its_centre(seed, batch_size, compute_labels):
    X, truth = with_a_rare_cluster(np.random.default_rng(seed), 20_000, 20, 50)
    model = MiniBatchKMeans(
        5, init=truth, batch_size=batch_size, compute_labels=compute_labels, random_state=seed
    ).fit(X)
    assert np.abs(model.cluster_centers_ - truth).max() < 1


@seeds
def test_a_cluster_too_rare_to_be_drawn_is_found(seed):
    X, truth = with_a_rare_cluster(np.random.default_rng(seed), 300_000, 2, 3000)
    assert (
        cdist(truth, MiniBatchKMeans(5, random_state=seed).fit(X).cluster_centers_)
        .min(axis=1)
        .max()
        < 3
    )


@seeds
def test_a_few_heavy_rows_count_for_their_weight(seed):
    rng = np.random.default_rng(seed)
    X, weights = samples.blobs(rng, 20_000, 4, 10, 1), np.ones(20_000)
    weights[rng.choice(20_000, 20, replace=False)] = 5000
    best = KMeans(10, random_state=seed).fit(X, sample_weight=weights).inertia_
    assert (
        MiniBatchKMeans(10, random_state=seed).fit(X, sample_weight=weights).inertia_ < 1.25 * best
    )


@seeds
@pytest.mark.parametrize("batch_rows", [20, 256, 1000, 3500])
@pytest.mark.parametrize("d", [2, 30])
def test_a_stream_sorted_by_cluster(seed, batch_rows, d):
    rng = np.random.default_rng(seed)
    truth = np.pad(10.0 * np.array(np.divmod(rng.permutation(9), 3)).T, ((0, 0), (0, d - 2)))
    X = truth.repeat(1000, axis=0) + rng.normal(size=(9000, d))
    model = MiniBatchKMeans(9, random_state=seed)
    for batch in np.split(X, range(batch_rows, 9000, batch_rows)):
        model.partial_fit(batch)
    assert cdist(truth, model.cluster_centers_).min(axis=1).max() < 0.7


def test_a_stream_continues_from_a_fit_or_a_pickle():
    X = samples.blobs(np.random.default_rng(0), 9000, 3).astype("f4")
    model = MiniBatchKMeans(12, random_state=0).fit(X[:6000])
    before, copy = model.cluster_centers_.copy(), pickle.loads(pickle.dumps(model))
    assert bits(model.partial_fit(X[6000:])) == bits(copy.partial_fit(X[6000:]))
    assert 0 < np.abs(model.cluster_centers_ - before).max() < 0.1


def test_a_long_float32_stream_keeps_the_true_mean():
    model, batch = MiniBatchKMeans(1), np.full((1, 1), 100, "f4")
    model.partial_fit(batch, sample_weight=[1e6])
    for _ in range(300):
        model.partial_fit(batch + 1)
    assert model.cluster_centers_[0, 0] == np.float32(100 + 300 / (1e6 + 300))


def test_without_labels_the_inertia_is_estimated():
    X = samples.blobs(np.random.default_rng(0), 30_000, 3)
    model = MiniBatchKMeans(12, random_state=0).fit(X).set_params(compute_labels=False).fit(X)
    assert not hasattr(model, "labels_")
    assert model.inertia_ == pytest.approx(-model.score(X), rel=0.03)


def test_tol_ends_the_averaging():
    X = samples.blobs(np.random.default_rng(0), 9000, 3)
    model = MiniBatchKMeans(
        12, batch_size=500, tol=1e-4, max_no_improvement=None, random_state=0
    ).fit(X)
    assert model.stop_reason_ == "centers_stable"
    assert model.n_iter_ < 30


def test_a_useless_start_is_repaired_unless_reassignment_is_off():
    X = samples.blobs(np.random.default_rng(0), 9000, 3)
    init = np.vstack([X[:11], [[1e4] * 3]])
    assert MiniBatchKMeans(12, init=init, random_state=0).fit(X).cluster_sizes_.all()
    with pytest.warns(UserWarning, match="distinct clusters"):
        model = MiniBatchKMeans(12, init=init, reassignment_ratio=0, random_state=0).fit(X)
    assert_array_equal(model.cluster_centers_[11], 1e4)


def test_given_centres_keep_their_numbers_and_wait_for_their_rows():
    model = MiniBatchKMeans.from_centers([[0], [100], [200]], random_state=0)
    for batch in [[-1], [0], [4]], [[-9], [11]]:
        assert model.partial_fit(batch).cluster_centers_.ravel().tolist() == [1, 100, 200]
    model.partial_fit([[101], [102], [201], [202]])
    assert model.cluster_centers_.ravel().tolist() == [1, 101.5, 201.5]


@seeds
def test_clusters_that_drift_keep_their_numbers(seed):
    rng = np.random.default_rng(seed)
    X = 30.0 * np.c_[np.divmod(np.arange(4000) % 10, 3)] + rng.normal(size=(4000, 2))
    model, later = MiniBatchKMeans(10, random_state=0).fit(X[:2000]), X[2000:] + 3
    before = model.predict(later)
    assert_array_equal(model.partial_fit(later).labels_, before)


def test_partial_fit_checks_its_parameters_and_leaves_no_stale_labels():
    X = samples.blobs(np.random.default_rng(0), 900, 3)
    with pytest.raises(ValueError, match="batch_size"):
        MiniBatchKMeans(batch_size=-1).partial_fit(X)
    model = MiniBatchKMeans().fit(X).set_params(compute_labels=False).partial_fit(X[:5])
    assert not hasattr(model, "labels_")


@pytest.mark.parametrize("scale", [0, 1, 100])
def test_given_centres_that_never_get_a_row_are_put_to_use(scale):
    rng = np.random.default_rng(0)
    truth = 20 * np.eye(5) + 3
    X = truth[np.arange(5000) % 5] + rng.normal(size=(5000, 5))
    model = MiniBatchKMeans(5, init=scale * rng.random((5, 5)), random_state=0)
    for batch in np.split(X, 20):
        model.partial_fit(batch)
    assert len(set(model.predict(truth))) == 5


def many_clusters(rng, n, d=32):
    truth = rng.uniform(-10, 10, (100, d))
    return truth[np.arange(n) % 100] + 3 * rng.normal(size=(n, d))


@pytest.mark.parametrize("n_first", [200, 600])
def test_ordinary_batches_compare_no_pairs_of_centres_and_starve_none(n_first):
    X = many_clusters(np.random.default_rng(0), 6000)
    model = MiniBatchKMeans(200, random_state=0).partial_fit(X[:n_first])
    with (
        mock.patch.object(stream, "merge_cheapest", wraps=stream.merge_cheapest) as merges,
        mock.patch.object(stream, "cheapest_merges", wraps=stream.cheapest_merges) as counts,
    ):
        for batch in np.array_split(X[n_first:], 60):
            model.partial_fit(batch)
    assert merges.call_count + counts.call_count <= 4
    assert -model.score(X) < 1.02 * KMeans(200, random_state=0).fit(X).inertia_


@pytest.mark.parametrize("n_late", [1, 10, 40, 100])
@pytest.mark.parametrize(("d", "gap"), [(2, 40), (32, 9)])
def test_a_late_cluster_is_found_among_many_centres(d, gap, n_late):
    rng = np.random.default_rng(0)
    X, model = many_clusters(rng, 4000, d), MiniBatchKMeans(200, random_state=0)
    late = gap * (-1.0) ** np.arange(d) + 0.1 * rng.normal(size=(n_late, d))
    for batch in X[:600], *np.split(X[600:], 34), np.vstack([late, X[n_late:100]]):
        model.partial_fit(batch)
    assert cdist(late, model.cluster_centers_).min(axis=1).max() < 1


@pytest.mark.parametrize("container", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_a_small_batch_s_labels_are_the_nearest_of_many_centres(container, dtype):
    rng = np.random.default_rng(0)
    X, weights = rng.integers(7, size=(1500, 3)).astype(dtype), rng.integers(3, size=1500)  # ties
    model = MiniBatchKMeans(150, random_state=0).partial_fit(X[:500])
    for rows in np.split(np.arange(500, 1500), 10):
        model.partial_fit(container(X[rows]), sample_weight=weights[rows])
        assert_array_equal(model.labels_, reference.labels_of(X[rows], model.cluster_centers_))
        assert model.inertia_ == -model.score(container(X[rows]), sample_weight=weights[rows])
