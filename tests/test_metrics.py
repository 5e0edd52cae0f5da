"""The silhouette and the centroid index."""

import pickle
import signal

import numpy as np
import pytest
import reference
import samples
import scipy.sparse as sp
import sklearn.metrics
from conftest import LEVELS
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from kmeans import KMedoids, choose_k
from kmeans._distances.pairwise import OTHER_METRICS
from kmeans.metrics import centroid_index, silhouette_samples, silhouette_score
from kmeans_core import native


def by_definition(distances, labels):
    sums = np.column_stack([distances[:, labels == j].sum(axis=1) for j in np.unique(labels)])
    is_own = labels[:, None] == np.unique(labels)
    sizes = is_own.sum(axis=0)
    others = is_own @ sizes - 1
    a, b = sums[is_own] / np.maximum(others, 1), np.where(is_own, np.inf, sums / sizes).min(axis=1)
    return np.where(others > 0, (b - a) / np.maximum(a, b), 0)


@pytest.mark.parametrize("n", [5, 255, 256, 257, 512, 700, 1024, 1300])
@pytest.mark.parametrize(
    "shares", [[1, 1], [1, 30], [30, 1], [1, 30, 1], [1] * 3, [1] * 40, [1] * 600]
)
def test_every_way_that_clusters_can_lie_across_blocks(n, shares):
    rng = np.random.default_rng(n)
    X = rng.normal(size=(n, 3))
    labels = rng.choice(len(shares), n, p=np.divide(shares, sum(shares)))
    labels[:3] = 0, 1, 1
    assert_allclose(silhouette_samples(X, labels), by_definition(cdist(X, X), labels), atol=1e-13)


@pytest.mark.parametrize("container", [np.asarray, sp.csr_array])
@pytest.mark.parametrize(
    ("metric", "params"),
    [(name, {}) for name in ("euclidean", "sqeuclidean", "l1", "cosine", "chebyshev")]
    + [("minkowski", {"p": 3})],
)
def test_it_is_scikit_learn_s_in_every_metric(metric, params, container):
    rng = np.random.default_rng(0)
    X, labels = samples.blobs(rng, 600, 21, sd=4).clip(0), rng.choice(list("abcde"), 600)
    expected = sklearn.metrics.silhouette_samples(X, labels, metric=metric, **params)
    assert_allclose(
        silhouette_samples(container(X), labels, metric=metric, **params), expected, atol=1e-12
    )


@pytest.mark.parametrize(
    "metric", ["haversine", "correlation", "precomputed", lambda a, b: abs(a - b).max()]
)
def test_other_metrics(metric):
    rng = np.random.default_rng(0)
    X = (
        rng.random((90, 2 if metric == "haversine" else 90))
        * (1 - np.eye(90))[:, : 2 if metric == "haversine" else 90]
    )
    labels = rng.integers(-1, 3, 90)
    expected = sklearn.metrics.silhouette_score(X, labels, metric=metric)
    assert silhouette_score(X, labels, metric=metric, n_jobs=2) == pytest.approx(
        expected, abs=1e-12
    )


@pytest.mark.parametrize("metric", ["euclidean", "correlation"])
def test_weights_are_copies(metric):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 3))
    labels = rng.integers(6, size=400)
    copies = rng.integers(0, 4, 400)
    copies[labels == 2] = 0
    repeated = X.repeat(copies, axis=0), labels.repeat(copies)
    values = silhouette_samples(X, labels, metric=metric, sample_weight=copies)
    assert_allclose(values.repeat(copies), silhouette_samples(*repeated, metric=metric), atol=1e-13)
    assert silhouette_score(X, labels, metric=metric, sample_weight=copies) == pytest.approx(
        silhouette_score(*repeated, metric=metric)
    )


def test_equal_weights_under_one_are_no_weights():
    X, labels = np.random.default_rng(0).normal(size=(90, 3)), np.arange(90) % 4
    assert_allclose(
        silhouette_samples(X, labels, sample_weight=np.full(90, 1 / 90)),
        silhouette_samples(X, labels),
    )


def test_the_same_bits_on_any_threads_and_simd_level():
    rng = np.random.default_rng(0)
    X, labels, weights = rng.normal(size=(2000, 19)), rng.integers(7, size=2000), rng.random(2000)
    expected = silhouette_samples(X, labels, sample_weight=weights, n_threads=1)
    for at, level in enumerate(LEVELS):
        native.use_simd_level(level)
        assert_array_equal(
            silhouette_samples(X, labels, sample_weight=weights, n_threads=2 + at), expected
        )


def test_timestamps_score_as_without_their_offset():
    labels = np.arange(600) % 3
    X = (10 * labels + np.random.default_rng(0).normal(size=600))[:, None]
    assert silhouette_score(X + 1.7e9, labels) == pytest.approx(
        silhouette_score(X, labels), abs=1e-7
    )


def test_ruspini_is_as_in_r():
    """The expected values are the output of R's cluster::pam 2.1.8."""
    X = samples.r_dataset("cluster", "ruspini")
    labels = KMedoids(4, random_state=0).fit(X).labels_
    values = silhouette_samples(X, labels)
    assert values.mean() == pytest.approx(0.737657, abs=1e-6)
    assert_allclose(
        np.bincount(labels, values) / np.bincount(labels),
        [0.7262347, 0.7548344, 0.6691154, 0.8042285],
        atol=1e-7,
    )


@pytest.mark.parametrize("seed", range(20))
def test_a_sample_keeps_a_cluster_of_six_rows(seed):
    labels = (np.arange(3000) < 6).astype(int)
    X = np.random.default_rng(0).normal(size=(3000, 2)) + 20 * labels[:, None]
    assert silhouette_score(X, labels, sample_size=100, random_state=seed) == pytest.approx(
        silhouette_score(X, labels), abs=0.015
    )


def test_a_sample_keeps_the_heavy_rows():
    rng = np.random.default_rng(0)
    labels, weights = np.arange(4000) % 2, np.where(np.arange(4000) < 10, 1000, 1)
    X = rng.normal(size=(4000, 2)) * np.where(weights > 1, 3, 0.5)[:, None] + 6 * labels[:, None]
    exact = silhouette_score(X, labels, sample_weight=weights)
    assert silhouette_score(
        X, labels, sample_weight=weights, sample_size=300, random_state=0
    ) == pytest.approx(exact, abs=0.01)


@pytest.mark.parametrize(
    ("X", "labels", "params", "message"),
    [
        (np.eye(3), [0, 0, 0], {}, "Number of labels is 1"),
        (np.eye(3), [0, 1, 2], {}, "Number of labels is 3"),
        (np.eye(3), [0, 1], {}, "one label for each"),
        (np.eye(3) + np.array([0, np.nan, 0]), [0, 1, 1], {}, "NaN.*row 0, column 1"),
        (np.eye(3), [0, 1, 1], {"metric": "precomputed"}, "diagonal"),
        (np.eye(3) * 1e-200, [0, 1, 1], {}, "rescale"),
    ],
)
def test_bad_input_is_refused(X, labels, params, message):
    with pytest.raises(ValueError, match=message):
        silhouette_score(X, labels, **params)


@pytest.mark.parametrize("seed", range(5))
def test_the_centroid_index_is_the_reference(seed):
    rng = np.random.default_rng(seed)
    ours, theirs = rng.random((9, 2)), rng.random((7 + seed, 2))
    assert centroid_index(ours, theirs) == reference.centroid_index(ours, theirs) > 0
    assert centroid_index(ours, ours[::-1]) == 0


@pytest.mark.parametrize(
    "options",
    [{"metric": "seuclidean"}, {"metric": "mahalanobis"}, {"metric": "minkowski", "p": 0.5}],
    ids=str,
)
def test_scikit_learn_s_other_metrics_and_a_column_of_labels(options):
    X, labels = samples.blobs(np.random.default_rng(0), 1500, 4, 5), np.arange(1500) % 5
    expected = sklearn.metrics.silhouette_score(X, labels, **options)
    assert silhouette_score(X, labels[:, None], **options) == pytest.approx(expected)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.DataConversionWarning")
@pytest.mark.parametrize("container", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("metric", OTHER_METRICS)
def test_every_name_of_scikit_learn_s(metric, container, monkeypatch):
    monkeypatch.setattr("kmeans._distances.pairwise._BLOCK_TERMS", 20_000)
    rng, labels = np.random.default_rng(0), np.arange(60) % 3
    X = rng.integers(1, 4, (60, 12)) * (rng.random((60, 12)) < 0.6)
    expected = sklearn.metrics.silhouette_samples(X, labels, metric=metric)
    assert_allclose(silhouette_samples(container(X), labels, metric=metric), expected, atol=1e-9)

    model = KMedoids(3, metric=metric, random_state=0).fit(container(X))
    distances = sklearn.metrics.pairwise_distances(X, metric=metric)[:, model.medoid_indices_]
    others = np.setdiff1d(np.arange(60), model.medoid_indices_)[:9]
    loaded = pickle.loads(pickle.dumps(model))
    assert_allclose(loaded.transform(container(X[others])), distances[others], atol=1e-9)
    assert_array_equal(model.predict(container(X)), model.labels_)


@pytest.mark.parametrize("metric", ["dice", "braycurtis", "sokalsneath", "jaccard"])
def test_empty_rows_are_at_distance_zero_from_each_other(metric):
    X = [[0, 0, 0], [0, 0, 0], [1, 1, 0], [1, 1, 0]]
    assert silhouette_score(X, [0, 0, 1, 1], metric=metric) == 1
    assert KMedoids(2, metric=metric, random_state=0).fit(X).inertia_ == 0


def test_scales_come_from_the_rows_that_have_weight():
    X = np.random.default_rng(0).normal(size=(50, 3)) * [1e-9, 1, 0] + [0, 0, 0.1]
    for metric in "seuclidean", "mahalanobis":
        model = KMedoids(3, metric=metric, random_state=0)
        expected = model.fit(X[:, :2] * [1e9, 1]).inertia_
        model.fit(np.vstack([X, [9, 9, 9]]), sample_weight=np.arange(51) < 50)
        assert model.inertia_ == pytest.approx(expected)
        with pytest.raises(ValueError, match="Call fit"):
            KMedoids.from_centers(X[:2], metric=metric).predict(X)


@pytest.mark.parametrize("metric", ["nan_euclidean", lambda a, b: np.nanmean(abs(a - b))])
def test_rows_padded_with_nan_reach_a_metric_that_handles_them(metric):
    rng, labels = np.random.default_rng(0), np.arange(40) % 2
    X = rng.normal(size=(40, 5)) + 9 * labels[:, None]
    X[np.arange(5) >= rng.integers(2, 6, (40, 1))] = np.nan
    distances = sklearn.metrics.pairwise_distances(X, metric=metric, ensure_all_finite=False)
    expected = by_definition(distances, labels)
    assert_allclose(silhouette_samples(X + 1.7e9, labels, metric=metric), expected, atol=1e-5)
    model = KMedoids(2, metric=metric, random_state=0).fit(X)
    assert_array_equal(model.predict(X) == model.labels_[1], labels)
    assert model.inertia_ == pytest.approx(distances[model.medoid_indices_].min(axis=0).sum())
    assert choose_k(X, range(2, 5), estimator=model, random_state=0).best_k == 2
    with pytest.raises(ValueError, match="The metric gave"):
        silhouette_score(X, labels, metric=lambda a, b: abs(a - b).sum())


def test_small_float32_cosine_distances_may_miss_zero():
    U = (1 + 0.03 * np.random.default_rng(0).normal(size=(200, 64))).astype("f4")
    U /= np.linalg.norm(U, axis=1)[:, None]
    distances, labels = 1 - U @ U.T, np.arange(200) % 3
    assert abs(distances.diagonal()).max() > 1e-5 * distances.max()
    expected = silhouette_score(U, labels, metric="cosine")
    score = silhouette_score(distances, labels, metric="precomputed")
    assert score == pytest.approx(expected, abs=1e-4)
    model = KMedoids(3, metric="precomputed", random_state=0).fit(distances)
    assert_array_equal(model.predict(distances), model.labels_)
    with pytest.raises(ValueError, match="similarities"):
        silhouette_score(1e-7 * U @ U.T, labels, metric="precomputed")


def test_sparse_distances_are_taken_if_they_are_complete():
    X, labels = np.random.default_rng(0).normal(size=(30, 2)).repeat(2, axis=0), np.arange(60) % 3
    distances = cdist(X, X)
    expected = sklearn.metrics.silhouette_score(X, labels)
    complete, model = sp.csr_array(distances), KMedoids(3, metric="precomputed", random_state=0)
    assert silhouette_score(complete, labels, metric="precomputed") == pytest.approx(expected)
    assert_array_equal(model.fit(complete).predict(complete[:9]), model.fit_predict(distances)[:9])
    for share in 0.1, 0.99:
        graph = sp.csr_array(distances * (distances < np.quantile(distances, share)))
        with pytest.raises(ValueError, match="must be complete"):
            silhouette_score(graph, labels, metric="precomputed")


@pytest.mark.parametrize("n_threads", [1, 2])
def test_signals_are_handled_within_one_long_task(n_threads):
    """The rows make one task, so polls between tasks alone would see under three signals."""
    X, calls = sp.eye_array(32, 1 << 18, format="csr"), []

    def interrupt_at_the_third(*_):
        calls.append(None)
        if len(calls) == 3:
            raise KeyboardInterrupt
        signal.setitimer(signal.ITIMER_REAL, 0.03)

    previous = signal.signal(signal.SIGALRM, interrupt_at_the_third)
    signal.setitimer(signal.ITIMER_REAL, 0.03)
    try:
        with pytest.raises(KeyboardInterrupt):
            silhouette_score(X, np.arange(32) % 2, metric="minkowski", p=3, n_threads=n_threads)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


@pytest.mark.parametrize("metric", ["euclidean", "l1", "cosine"])
def test_unused_sparse_columns_change_nothing(metric):
    """Targets with all 2**24 columns would take 4 GB for each thread."""
    rng = np.random.default_rng(0)
    dense = rng.normal(size=(700, 300)) * (rng.random((700, 300)) < 0.02)
    dense[::50] = 0
    X, labels = sp.csr_array(dense), rng.integers(0, 5, 700)
    wide = sp.csr_array((X.data, X.indices * 50_000, X.indptr), (700, 2**24))
    expected = silhouette_samples(X, labels, metric=metric)
    for n_threads in 1, 2:
        values = silhouette_samples(wide, labels, metric=metric, n_threads=n_threads)
        assert_array_equal(values, expected)
