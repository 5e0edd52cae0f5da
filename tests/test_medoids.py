"""KMedoids and its metrics."""

import numpy as np
import pytest
import samples
import scipy.sparse as sp
from estimators import bits
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import haversine_distances

from kmeans import KMedoids
from kmeans._algorithms import memory


def root_manhattan(a, b):
    return np.abs(a - b).sum() ** 0.5


METRICS = {
    "euclidean": ({}, cdist),
    "sqeuclidean": ({}, lambda a, b: cdist(a, b, "sqeuclidean")),
    "manhattan": ({}, lambda a, b: cdist(a, b, "cityblock")),
    "minkowski": ({"p": 2.7}, lambda a, b: cdist(a, b, "minkowski", p=2.7)),
    "chebyshev": ({}, lambda a, b: cdist(a, b, "chebyshev")),
    "cosine": ({}, lambda a, b: cdist(a, b, "cosine")),
    "haversine": ({}, haversine_distances),
    root_manhattan: ({}, lambda a, b: cdist(a, b, "cityblock") ** 0.5),
}


def best_swap_cost(distances, medoids, weights):
    """Return the lowest cost after any one swap."""
    return min(
        (
            weights
            @ np.minimum(
                distances, distances[:, np.delete(medoids, j)].min(axis=1, initial=np.inf)[:, None]
            )
        )[weights > 0].min()
        for j in range(len(medoids))
    )


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("container", [np.asarray, sp.csr_array])
@pytest.mark.parametrize(("n", "d", "k"), [(70, 3, 1), (330, 2, 5), (150, 50, 37)])
def test_no_single_swap_would_help(metric, container, n, d, k):
    rng = np.random.default_rng(k)
    n //= 2 if callable(metric) else 1
    X = samples.blobs(rng, n, d, sd=3)
    X = (
        rng.uniform(-1, 1, (n, 2)) * [np.pi / 2, np.pi]
        if metric == "haversine"
        else X * ((X > -4) | (np.arange(d) == 0))
    )
    weights, (params, measure) = rng.integers(0, 5, n), METRICS[metric]
    model = KMedoids(k, metric=metric, n_init=1, random_state=0, **params).fit(
        container(X), sample_weight=weights
    )
    distances, medoids = measure(X, X), model.medoid_indices_
    assert model.converged_
    assert_array_equal(model.cluster_centers_, X[medoids])
    assert_allclose(model.transform(container(X)), distances[:, medoids], rtol=1e-12, atol=1e-12)
    assert_array_equal(model.predict(container(X)), model.labels_)
    assert model.inertia_ == pytest.approx(weights @ distances[:, medoids].min(axis=1))
    assert best_swap_cost(distances, medoids, weights) >= model.inertia_ * (1 - 1e-9)


@pytest.mark.parametrize("dtype", ["f8", "f4", "i4"])
@pytest.mark.parametrize("sample_size", [None, 100])
def test_a_precomputed_matrix_gives_the_same_medoids(dtype, sample_size):
    X = (100 * samples.blobs(np.random.default_rng(0), 400, 3, sd=2)).round()
    distances = np.asfortranarray(cdist(X, X, "cityblock").astype(dtype))
    params = {"random_state": 0, "sample_size": sample_size}
    model = KMedoids(6, metric="precomputed", **params).fit(distances)
    expected = KMedoids(6, metric="manhattan", **params).fit(X)
    assert bits(model, "cluster_centers_", "n_features_in_") == bits(
        expected, "cluster_centers_", "n_features_in_"
    )
    assert_array_equal(model.predict(distances[:9]), expected.labels_[:9])
    assert_array_equal(model.transform(distances[:9]), expected.transform(X[:9]))


def test_keeping_the_matrix_changes_no_bit(monkeypatch):
    X = samples.blobs(np.random.default_rng(0), 500, 64, sd=9)
    expected = KMedoids(7, n_init=1, random_state=0).fit(X)
    monkeypatch.setattr(memory, "fits", lambda n_bytes: False)
    assert bits(KMedoids(7, n_init=1, random_state=0).fit(X)) == bits(expected)


@pytest.mark.parametrize(
    ("medoids", "mean_distance"),
    [([17, 32, 52], 21.59293), ([10, 32, 52, 70], 11.48637), ([10, 32, 47, 52, 70], 10.39579)],
)
@pytest.mark.parametrize("seed", range(10))
def test_ruspini_is_as_in_r(medoids, mean_distance, seed):
    """The expected values are the output of R's cluster::pam 2.1.8, which counts rows from 1."""
    model = KMedoids(len(medoids), random_state=seed).fit(samples.r_dataset("cluster", "ruspini"))
    assert (model.medoid_indices_ + 1).tolist() == medoids
    assert model.inertia_ / 75 == pytest.approx(mean_distance, abs=1e-5)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_samples_come_close_and_find_a_rare_far_cluster(metric):
    X = samples.blobs(np.random.default_rng(0), 5000, 4, 6, 0.3)
    X[:5] += [-9000, 9000, 9000, -9000]
    whole = KMedoids(7, metric=metric, random_state=0).fit(X)
    sampled = KMedoids(7, metric=metric, sample_size=200, random_state=0).fit(X)
    assert sampled.inertia_ < 1.005 * whole.inertia_


@pytest.mark.parametrize(("scale", "p"), [(1e140, 9), (1e-140, 9), (1, 1e6), (1, np.inf)])
def test_minkowski_neither_overflows_nor_underflows(scale, p):
    model = KMedoids.from_centers([[0, 0], [scale, scale]], metric="minkowski", p=p)
    assert_allclose(model.transform([[scale, scale]]), [[scale * 2 ** (1 / p), 0]], rtol=1e-14)


def test_haversine_is_accurate_near_and_far():
    model = KMedoids.from_centers([[0.0, 0.0]], metric="haversine")
    angles = np.append(10.0 ** np.arange(-12, 0), np.linspace(0, 3, 50))
    assert_allclose(
        model.transform(np.column_stack([0 * angles, angles]))[:, 0], angles, rtol=1e-14
    )


def test_by_cosine_a_row_of_zeros_is_at_right_angles():
    model = KMedoids.from_centers([[0, 0], [3, 0]], metric="cosine")
    assert model.transform([[0, 0], [5, 0]]).tolist() == [[0, 1], [1, 0]]


def test_a_start_is_kept_if_it_is_the_best_and_max_iter_is_reported():
    X = samples.uniform(np.random.default_rng(0), 900, 2)
    model = KMedoids(30, max_iter=1, n_init=1, random_state=0).fit(X)
    assert (model.n_iter_, model.converged_, model.stop_reason_) == (1, False, "max_iter")
    best = KMedoids(30, init=model.medoid_indices_).fit(X).medoid_indices_
    assert_array_equal(KMedoids(30, init=best).fit(X).medoid_indices_, best)


SQUARE = 1 - np.eye(3)


@pytest.mark.parametrize(
    ("params", "X", "message"),
    [
        ({"metric": "precomputed"}, SQUARE[:2], "square"),
        ({"metric": "precomputed"}, -SQUARE, "Negative.*row 0, column 1"),
        ({"metric": "precomputed"}, SQUARE + np.nan, "NaN"),
        ({"metric": "precomputed"}, 1 - SQUARE, "similarities"),
        ({"metric": "precomputed"}, sp.csr_array(np.triu(SQUARE)), "complete"),
        ({"metric": "haversine"}, SQUARE, "two columns"),
        ({"metric": "haversine"}, [[40.7, -74], [51.5, 0]], "radians"),
        ({"metric": "minkowski", "p": 0.5}, SQUARE, "'p' parameter"),
        ({"metric": lambda a, b: np.nan}, SQUARE, "The metric gave"),
        ({"init": [0, 0]}, SQUARE, "2 different rows"),
        ({"init": [0, 3]}, SQUARE, "2 different rows"),
        ({"sample_size": 1}, SQUARE, "sample_size"),
        ({}, SQUARE * 1e-200, "rescale"),
        ({}, SQUARE * 1e200, "rescale"),
    ],
)
def test_bad_input_is_refused(params, X, message):
    with pytest.raises(ValueError, match=message):
        KMedoids(2, **params).fit(X)


def test_distances_that_are_negative_by_rounding_count_as_zero():
    X = np.random.default_rng(0).normal(size=(100, 5))
    X /= np.linalg.norm(X, axis=1)[:, None]
    distances = 1 - X @ X.T
    assert distances.min() < 0
    expected = KMedoids(3, metric="cosine", random_state=0).fit(X)
    for metric, rows in ("precomputed", distances), (lambda a, b: 1 - a @ b, X):
        model = KMedoids(3, metric=metric, random_state=0).fit(rows)
        assert_array_equal(model.medoid_indices_, expected.medoid_indices_)
        assert model.inertia_ == pytest.approx(expected.inertia_)


@pytest.mark.parametrize("indices", [[], [0, 1, 2], [0, 99], [-1, 0]])
@pytest.mark.parametrize("method", ["predict", "score"])
def test_corrupted_medoids_give_an_error(indices, method):
    model = KMedoids(2, metric="precomputed").fit(SQUARE)
    model.medoid_indices_ = indices
    with pytest.raises(ValueError, match="medoid_indices_"):
        getattr(model, method)(SQUARE)


@pytest.mark.parametrize("seed", range(4))
def test_copies_at_distances_below_zero_end_the_search(seed):
    groups = np.arange(100) % 5
    distances = np.where(groups[:, None] == groups, -1e-16, 1)
    model = KMedoids(5, metric="precomputed", random_state=seed).fit(distances)
    assert (model.inertia_, model.converged_) == (0, True)
