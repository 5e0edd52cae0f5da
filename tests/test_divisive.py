"""The divisive hierarchy that starts large default fits."""

import dask.array as da
import numpy as np
import pytest
import reference
import samples
import scipy.sparse as sp
from conftest import LEVELS
from estimators import bits
from numpy.testing import assert_allclose, assert_array_equal

import kmeans
import kmeans.dask
from kmeans._algorithms import divisive
from kmeans._algorithms.variants import minibatch
from kmeans_core import native

ESTIMATORS = [
    kmeans.KMeans,
    kmeans.SphericalKMeans,
    kmeans.MiniBatchKMeans,
    kmeans.HierarchicalKMeans,
]
estimators = pytest.mark.parametrize("cls", ESTIMATORS)
few_distinct_rows = pytest.mark.filterwarnings("ignore:Number of distinct")


@pytest.fixture(autouse=True)
def searches(monkeypatch):
    """Open the route to small problems, and list the clusters of each search that succeeds."""
    finished, run = [], divisive._Search.run

    def recording_run(search):
        run(search)
        finished.append(len(search.slots()))

    monkeypatch.setattr(divisive._Search, "run", recording_run)
    monkeypatch.setattr(divisive, "_MIN_WORK", 0)
    monkeypatch.setattr(minibatch, "_MIN_DIVISIVE_VALUES", 0)
    return finished


def blobs(n=3000, d=20, k=40, sd=2):
    return samples.blobs(np.random.default_rng(0), n, d, k, sd)


def check_fit(model, X, weights=None):
    assert model.cluster_centers_.shape == (model.n_clusters, X.shape[1])
    assert np.isfinite(model.cluster_centers_).all()
    assert_array_equal(model.predict(X), model.labels_)
    assert model.score(X, sample_weight=weights) == -model.inertia_


@estimators
@pytest.mark.parametrize(("d", "weighted"), [(5, False), (70, True)])
def test_the_same_bits_on_any_threads_and_simd_level(cls, d, weighted, searches):
    X = blobs(6000, d).astype("f4")
    weights = samples.some_weights(np.random.default_rng(1), len(X)) if weighted else None

    def result(level, threads):
        native.use_simd_level(level)
        model = cls(50, random_state=0, n_threads=threads).fit(X, sample_weight=weights)
        return bits(model, "algorithm_", "history_")

    expected = result(LEVELS[-1], 1)
    for at, level in enumerate(LEVELS):
        assert result(level, 2 + at % 3) == expected
    assert searches == [50] * (1 + len(LEVELS))


@estimators
def test_dtype_and_layout_change_nothing(cls, searches):
    X = (blobs() * 6 + 128).round().clip(0, 255)
    forms = [X, X.astype("u1"), X.astype(">i2", "F"), np.repeat(X, 2, axis=1)[:, ::2]]
    first, *others = (bits(cls(40, random_state=0).fit(form)) for form in forms)
    assert others == [first] * 3
    assert searches == [40] * 4


@estimators
@pytest.mark.parametrize("n", [3000, 50_000])
def test_rows_of_weight_zero_change_nothing(cls, n, searches):
    X, weights = blobs(n, 6), np.random.default_rng(1).integers(0, 4, n).astype("f8")
    X[weights == 0] *= 1e9
    kept = weights > 0
    model = cls(20, random_state=0).fit(X, sample_weight=weights)
    expected = cls(20, random_state=0).fit(X[kept], sample_weight=weights[kept])
    assert_array_equal(model.cluster_centers_, expected.cluster_centers_)
    assert searches == [20, 20]


@estimators
@pytest.mark.parametrize(("scale", "weight"), [(2.0**-300, 2.0**200), (2.0**300, 2.0**-200)])
def test_units_change_nothing(cls, scale, weight, searches):
    X, weights = blobs(), np.random.default_rng(1).uniform(0.5, 2, 3000)
    model = cls(40, random_state=0).fit(X * scale, sample_weight=weights * weight)
    expected = cls(40, random_state=0).fit(X, sample_weight=weights)
    assert_array_equal(model.labels_, expected.labels_)
    assert searches == [40, 40]


def constant(rng, n, d):
    return np.ones((n, d))


def k_distinct_rows(rng, n, d):
    return np.eye(32, d)[np.arange(n) % 32] + 1


def mostly_subnormal(rng, n, d):
    return rng.normal(size=(n, d)) * np.where(rng.random((n, 1)) < 0.9, 1e-320, 1)


@few_distinct_rows
@pytest.mark.parametrize("cls", [kmeans.KMeans, kmeans.MiniBatchKMeans, kmeans.HierarchicalKMeans])
@pytest.mark.parametrize("n", [33, 128, 1500])
@pytest.mark.parametrize("kind", [*samples.KINDS, constant, k_distinct_rows, mostly_subnormal])
def test_awkward_rows_are_clustered_about_as_well_as_from_kmeans_plusplus(cls, n, kind):
    X = kind(np.random.default_rng(n), n, 32)
    model = cls(32, random_state=0).fit(X)
    check_fit(model, X)
    plain = kmeans.KMeans(32, init="k-means++", refine="none", random_state=0).fit(X)
    assert model.inertia_ <= 2.1 * plain.inertia_ + 1e-20 * X.var()


@estimators
@pytest.mark.parametrize("sigma", [3, 8, 40])
def test_weights_of_any_spread(cls, sigma):
    X, weights = blobs(), np.random.default_rng(1).lognormal(0, sigma, 3000)
    model = cls(40, random_state=0).fit(X, sample_weight=weights)
    check_fit(model, X, weights)
    plain = kmeans.KMeans(40, init="k-means++", refine="none", random_state=0)
    assert model.inertia_ <= 1.5 * plain.fit(X, sample_weight=weights).inertia_


@pytest.mark.parametrize("cls", [kmeans.MiniBatchKMeans, kmeans.HierarchicalKMeans])
def test_a_far_row_is_its_own_centre_without_rounding(cls, searches):
    X = np.random.default_rng(0).normal(size=(3000, 20))
    X[:5] *= 1e4
    model = cls(40, random_state=0).fit(X)
    assert searches == [40]
    assert_array_equal(model.cluster_centers_[model.labels_[:5]], X[:5])


@estimators
def test_every_true_cluster_is_found(cls, searches):
    rng = np.random.default_rng(0)
    truth = rng.normal(size=(150, 16))
    X = truth[rng.integers(150, size=15_000)] + 0.15 * rng.normal(size=(15_000, 16))
    model = cls(150, random_state=0).fit(X)
    assert len(set(model.predict(truth))) == 150
    assert searches == [150]


@pytest.mark.parametrize("cls", [kmeans.KMeans, kmeans.MiniBatchKMeans, kmeans.HierarchicalKMeans])
@pytest.mark.parametrize("seed", range(3))
def test_far_clusters_that_the_sample_lacks_are_found(cls, seed, searches, monkeypatch):
    monkeypatch.setattr(divisive, "_MIN_SEARCHED_ROWS", 0)
    X = blobs(100_000, 8, 12, 1)
    far = np.random.default_rng(seed).choice(len(X), (4, 2), replace=False)
    X[far] = X[far] / 10 + 1000 * np.eye(4, 8)[:, None]
    model = cls(16, random_state=seed).fit(X)
    assert_array_equal(model.cluster_sizes_[model.labels_[far]], 2)
    check_fit(model, X)
    assert searches == [16]


def test_labels_are_exact_and_centres_are_means(searches):
    X = blobs(k=10)
    model = kmeans.KMeans(40, tol=0, random_state=0).fit(X)
    assert_array_equal(model.labels_, reference.labels_of(X, model.cluster_centers_))
    assert_allclose(model.cluster_centers_, [X[model.labels_ == j].mean(0) for j in range(40)])
    assert searches == [40]


@pytest.mark.parametrize("n_fixed", [1, 20])
def test_fixed_centres_stay(n_fixed, searches):
    X = blobs()
    model = kmeans.KMeans(40, fixed_centers=X[:n_fixed], random_state=0).fit(X)
    assert_array_equal(model.cluster_centers_[:n_fixed], X[:n_fixed])
    check_fit(model, X)
    assert searches == [40]


def test_each_restart_has_its_own_search(searches):
    X = blobs(k=10)
    one, three = (kmeans.KMeans(40, n_init=n, random_state=0).fit(X) for n in (1, 3))
    assert three.inertia_ <= one.inertia_
    check_fit(three, X)
    assert searches == [40] * 4


def test_a_callback_can_stop_the_iterations(searches):
    X, seen = np.random.default_rng(0).random((8000, 8)), []

    def callback(centers, iteration):
        seen.append(centers.copy())
        return len(seen) == 3

    model = kmeans.KMeans(40, random_state=0).fit(X, callback=callback)
    assert (model.stop_reason_, model.n_iter_) == ("callback", 3)
    assert_array_equal(model.cluster_centers_, seen[-1])
    check_fit(model, X)
    assert searches == [40]


def test_sparse_rows_are_seeded_by_kmeans_plusplus(searches):
    X = sp.csr_array(blobs().clip(0))
    auto, plain = (
        kmeans.KMeans(40, init=i, refine="none", random_state=0).fit(X)
        for i in ("auto", "k-means++")
    )
    assert bits(auto) == bits(plain)
    assert not searches


def test_dask_does_not_depend_on_the_chunks(searches):
    X = blobs(k=10)
    first, second = (
        kmeans.dask.KMeans(40, init="auto", random_state=0).fit(da.from_array(X, (rows, -1)))
        for rows in (700, 3000)
    )
    assert_array_equal(first.cluster_centers_, second.cluster_centers_)
    assert_array_equal(first.labels_, reference.labels_of(X, first.cluster_centers_))
    assert searches == [40, 40]


def test_a_second_round_of_splits_does_not_undo_the_first():
    X = np.repeat(np.eye(4, 8) * [[1], [2], [4], [8]], 50, axis=0)
    state = native.ApproximateClustering(native.Rows(X), np.arange(200), np.zeros(8), 1, 8, 200, 1)
    state.hartigan(200, 200)
    for _ in range(2):
        largest = state.clusters["size"].argmax(keepdims=True).astype("i4")
        state.find_splits(largest)
        state.split(largest)
    assert np.count_nonzero(state.clusters["size"]) == 3


@pytest.mark.parametrize("seed", range(3))
def test_small_clusters_are_found_beside_large_ones(searches, seed):
    rng = np.random.default_rng(seed)
    means, sizes = rng.normal(size=(120, 200)), (6000 / np.arange(1, 121)).astype(int) // 2
    X = (means.repeat(sizes, axis=0) + 0.3 * rng.normal(size=(sizes.sum(), 200))).astype("f4")
    model = kmeans.KMeans(120, random_state=0).fit(X)
    assert searches == [120]
    assert kmeans.metrics.centroid_index(model.cluster_centers_, means) == 0
