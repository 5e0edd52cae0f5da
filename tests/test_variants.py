"""Spherical, median, soft, trimmed and constrained k-means, each against a short reference."""

import numpy as np
import pytest
import reference
import samples
import scipy.sparse as sp
from estimators import bits
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import linprog
from scipy.spatial.distance import cdist
from sklearn.exceptions import ConvergenceWarning

from kmeans import (
    ConstrainedKMeans,
    FuzzyCMeans,
    KHarmonicMeans,
    KMeans,
    KMedians,
    SphericalKMeans,
    TrimmedKMeans,
)
from kmeans._algorithms import memory
from kmeans._algorithms.seeding import SEEDERS
from kmeans_core import native

shapes = pytest.mark.parametrize(("d", "k"), [(1, 3), (2, 17), (5, 2), (19, 33), (70, 5)])
containers = pytest.mark.parametrize("container", [np.asarray, sp.csr_array])


def problem(d, k, n=700):
    rng = np.random.default_rng(d)
    X = samples.blobs(rng, n, d, sd=3)
    X *= (rng.random(X.shape) < 0.7) | (np.arange(d) < 2)
    return X, X[:k].copy(), rng.integers(0, 4, n) + (np.arange(n) < k)


def unit(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


@containers
@pytest.mark.parametrize(("d", "k"), [(2, 5), (3, 17), (40, 33)])
def test_spherical_is_the_reference(d, k, container):
    X, centers, weights = problem(d, k)
    model = SphericalKMeans(k, init=centers, max_iter=5, tol=0).fit(
        container(X), sample_weight=weights
    )
    centers = unit(centers)
    for _ in range(5):
        labels = (X @ centers.T).argmax(axis=1)
        centers = unit((labels == np.arange(k)[:, None]) * weights @ unit(X))
    assert_allclose(model.cluster_centers_, centers, atol=1e-14)
    assert_array_equal(model.labels_, (X @ centers.T).argmax(axis=1))
    assert_allclose(model.transform(container(X)), cdist(X, centers, "cosine"), atol=1e-14)


@containers
@pytest.mark.parametrize(("dtype", "max_exponent"), [("f4", 100), ("f8", 900)])
def test_the_length_of_a_row_has_no_effect(dtype, max_exponent, container):
    rng = np.random.default_rng(0)
    X = samples.blobs(rng, 3000, 24, sd=4).astype(dtype)
    expected = SphericalKMeans(12, random_state=0).fit(container(X))
    for factors in (
        2.0 ** rng.integers(-max_exponent, max_exponent, (3000, 1)),
        rng.lognormal(0, 5, (3000, 1)),
    ):
        model = SphericalKMeans(12, random_state=0).fit(container((X * factors).astype(dtype)))
        assert_array_equal(model.labels_, expected.labels_)
        assert_allclose(
            model.cluster_centers_, expected.cluster_centers_, atol=4 * np.finfo(dtype).eps
        )


@containers
def test_rows_of_zeros_have_no_effect_and_label_zero(container):
    X = samples.blobs(np.random.default_rng(0), 900, 6)
    X[::3] = 0
    model = SphericalKMeans(7, random_state=0).fit(container(X))
    expected = SphericalKMeans(7, random_state=0).fit(container(X[X.any(axis=1)]))
    assert bits(model, "labels_", "cluster_sizes_") == bits(expected, "labels_", "cluster_sizes_")
    assert not model.labels_[::3].any()
    assert_array_equal(model.predict(container(X)), model.labels_)
    assert_array_equal(model.transform(container(X))[::3], 1)
    with pytest.raises(ValueError, match="no direction"):
        SphericalKMeans(3).fit(container(X[:4]))
    with pytest.raises(ValueError, match="Row 0 of init is all zeros"):
        SphericalKMeans(2, init=X[:2]).fit(container(X))


def test_opposite_rows_leave_their_centre_where_it_is():
    model = SphericalKMeans(1, init=[[0, 2]]).fit([[1, 0], [-3, 0]])
    assert model.cluster_centers_.tolist() == [[0, 1]]


@shapes
@containers
@pytest.mark.parametrize("weight_unit", [None, 1, 0.1])
def test_medians_are_the_reference(d, k, container, weight_unit):
    X, centers, copies = problem(d, k)
    X = (
        X.round() + np.arange(len(X))[:, None] * (np.arange(d) == 0) / 1024
    )  # ties, but no equal rows
    centers, copies = X[:k].copy(), copies if weight_unit else np.ones(len(X), int)
    model = KMedians(k, init=centers, max_iter=4, tol=0)
    model.fit(container(X), sample_weight=weight_unit and copies * weight_unit)
    repeated = X.repeat(copies, axis=0)
    for _ in range(4):
        labels = cdist(repeated, centers, "cityblock").argmin(axis=1)
        centers = np.array([np.median(repeated[labels == j], axis=0) for j in range(k)])
    assert_array_equal(model.cluster_centers_, centers)
    assert_array_equal(model.transform(container(X)), cdist(X, centers, "cityblock"))
    assert_array_equal(model.labels_, cdist(X, centers, "cityblock").argmin(axis=1))


def test_an_empty_median_cluster_takes_a_far_row():
    model = KMedians(3, init=[[0], [1], [900]]).fit([[0], [1], [2], [10], [11]])
    assert model.cluster_sizes_.all()


def fuzzy_memberships(X, centers, m):
    closeness = np.maximum(cdist(X, centers), 1e-30) ** (-2 / (m - 1))
    return closeness / closeness.sum(axis=1, keepdims=True)


@pytest.mark.filterwarnings("ignore:.*run together", "ignore:Number of distinct")
@shapes
@containers
@pytest.mark.parametrize("m", [1.25, 1.5, 2, 3, 4.7])
def test_fuzzy_is_the_reference(d, k, m, container):
    X, centers, weights = problem(d, k)
    model = FuzzyCMeans(k, m=m, init=centers, max_iter=4, tol=0).fit(
        container(X), sample_weight=weights
    )
    for _ in range(4):
        update_weights = fuzzy_memberships(X, centers, m) ** m * weights[:, None]
        centers = update_weights.T @ X / update_weights.sum(axis=0)[:, None]
    memberships = fuzzy_memberships(X, centers, m)
    assert_allclose(model.cluster_centers_, centers, atol=1e-9)
    assert_allclose(model.predict_proba(container(X)), memberships, atol=1e-7)
    assert model.objective_ == pytest.approx(
        weights @ (memberships**m * cdist(X, centers) ** 2).sum(axis=1)
    )


@pytest.mark.filterwarnings("ignore:.*run together", "ignore:Number of distinct")
@shapes
@pytest.mark.parametrize("p", [2, 3.5, 6])
def test_harmonic_is_the_reference(d, k, p):
    X, centers, weights = problem(d, k)
    centers += 0.01
    model = KHarmonicMeans(k, p=p, init=centers, max_iter=4, tol=0).fit(X, sample_weight=weights)
    for _ in range(4):
        distances = cdist(X, centers)
        update_weights = (
            distances ** (-p - 2) * (weights / (distances**-p).sum(axis=1) ** 2)[:, None]
        )
        centers = centers + 2 / p * (
            update_weights.T @ X / update_weights.sum(axis=0)[:, None] - centers
        )
    distances = cdist(X, centers)
    assert_allclose(model.cluster_centers_, centers, atol=1e-9)
    assert model.objective_ == pytest.approx(weights @ (k / (distances**-p).sum(axis=1)))
    assert_allclose(
        model.predict_proba(X), fuzzy_memberships(X, centers, 1 + 2 / (p + 2)), atol=1e-9
    )


def test_harmonic_means_settle_on_a_line():
    X = samples.blobs(np.random.default_rng(0), 2000, 1, 3, 0.2)
    assert KHarmonicMeans(3, random_state=0).fit(X).converged_


@pytest.mark.parametrize("seed", range(5))
def test_fuzzy_finds_25_blobs_in_8_dimensions(seed):
    rng = np.random.default_rng(seed)
    truth = rng.uniform(-10, 10, (25, 8))
    X = truth[rng.integers(25, size=5000)] + rng.normal(size=(5000, 8))
    model = FuzzyCMeans(25, random_state=seed).fit(X)
    assert cdist(truth, model.cluster_centers_).min(axis=1).max() < 0.5


@pytest.mark.parametrize(
    "cls",
    [FuzzyCMeans, KHarmonicMeans, KMedians, TrimmedKMeans, ConstrainedKMeans, SphericalKMeans],
)
@pytest.mark.parametrize("init", SEEDERS)
def test_every_init(cls, init):
    X = np.eye(2).repeat(100, axis=0) + 0.02 * np.random.default_rng(0).normal(size=(200, 2))
    assert (
        cdist(np.eye(2), cls(2, init=init, random_state=0).fit(X).cluster_centers_)
        .min(axis=1)
        .max()
        < 0.02
    )


def test_a_row_on_a_centre_belongs_to_it_alone():
    model = FuzzyCMeans.from_centers(np.array([[0], [0], [5]], "f4"), m=1.7)
    memberships = model.predict_proba(np.array([[5], [0]], "f4"))
    assert (memberships.dtype, memberships.tolist()) == (np.float32, [[0, 0, 1], [0.5, 0.5, 0]])


@pytest.mark.parametrize("m", [1, 0.5, np.nan, 51])
def test_a_fuzzifier_out_of_range_is_refused(m):
    with pytest.raises(ValueError, match="'m' parameter must be a number above 1"):
        FuzzyCMeans(2, m=m).fit([[0], [1]])


@pytest.mark.filterwarnings("ignore:Number of distinct")
def test_centres_that_coincide_give_a_warning():
    with pytest.warns(ConvergenceWarning, match="run together.*Lower m"):
        FuzzyCMeans(4, m=2, random_state=0).fit(np.random.default_rng(0).normal(size=(500, 40)))


@shapes
@containers
@pytest.mark.parametrize("weighted", [False, True])
def test_trimmed_is_the_reference(d, k, container, weighted):
    X, centers, weights = problem(d, k)
    weights = weights if weighted else np.ones(len(X))
    model = TrimmedKMeans(k, trim=0.1, init=centers, max_iter=3, tol=0).fit(
        container(X), sample_weight=weights
    )
    for _ in range(4):
        squared = reference.squared_distances(X, centers)
        labels, order = squared.argmin(axis=1), (-squared.min(axis=1)).argsort()
        labels[order[weights[order].cumsum() <= 0.1 * weights.sum() + 1e-9]] = -1
        centers, last = reference.means(X, labels, centers, weights), centers
    assert_allclose(model.cluster_centers_, last, rtol=1e-15)
    assert_array_equal(model.labels_[weights > 0], labels[weights > 0])


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", ["scattered", "a far clump", "sentinels", "heavy tails"])
@pytest.mark.parametrize(("d", "k"), [(2, 4), (10, 15)])
def test_outliers_neither_drag_a_centre_nor_take_one(d, k, kind, seed):
    rng = np.random.default_rng(seed)
    truth = 8.0 * np.column_stack([np.arange(k), rng.integers(4, size=(k, d - 1))])
    X = truth[rng.integers(k, size=6000)] + rng.normal(size=(6000, d))
    X[:180] = {
        "scattered": rng.uniform(-3000, 3000, (180, d)),
        "a far clump": 1000 + rng.normal(size=(180, d)),
        "sentinels": np.where(np.arange(d) == 1, 1e30, X[:180]),
        "heavy tails": 500 + rng.standard_cauchy((180, d)) ** 2,
    }[kind]
    model = TrimmedKMeans(k, trim=0.04, random_state=seed).fit(X)
    assert cdist(truth, model.cluster_centers_).min(axis=1).max() < 0.4
    assert (model.labels_[:180] == -1).all()
    assert (model.labels_ == -1).sum() == 240


def test_exactly_the_share_is_trimmed_among_ties():
    X = np.arange(100)[:, None] % 2
    assert_array_equal(
        TrimmedKMeans(1, trim=0.29, init=[[0.5]], max_iter=1).fit(X).labels_.sum(), -29
    )
    with pytest.raises(ValueError, match="leaves fewer than n_clusters"):
        TrimmedKMeans(20, trim=0.9).fit(X)


def test_trimming_nothing_is_k_means():
    X, centers, _ = problem(4, 6)
    assert_array_equal(
        TrimmedKMeans(6, trim=0, init=centers).fit(X).cluster_centers_,
        KMeans(6, init=centers).fit(X).cluster_centers_,
    )


def optimal_cost(costs, size_min, size_max):
    """Solve the assignment as a linear programme."""
    n, k = costs.shape
    of_row, of_cluster = sp.kron(sp.eye(n), np.ones((1, k))), sp.kron(np.ones((1, n)), sp.eye(k))
    limits = np.concatenate([np.broadcast_to(size_max, k), -np.broadcast_to(size_min, k)])
    return linprog(
        costs.ravel(), sp.vstack([of_cluster, -of_cluster]), limits, of_row, np.ones(n)
    ).fun


@pytest.mark.parametrize("seed", range(40))
def test_constrained_labels_are_the_cheapest_within_the_limits(seed):
    rng = np.random.default_rng(seed)
    n, d, k = rng.integers(20, 500), rng.choice([1, 2, 20]), rng.integers(2, 12)
    X = rng.choice([samples.blobs, samples.lattice, samples.duplicates, samples.uniform])(rng, n, d)
    size_min = rng.choice([0, n // k, n // k // 2]) if seed % 4 else rng.integers(0, n // k + 1, k)
    size_max = (
        rng.choice([n, -(-n // k), 2 * n // k]) if seed % 3 else rng.integers(-(-n // k), n + 1, k)
    )
    weights = rng.integers(0, 5, n) + (np.arange(n) < k) if seed % 2 else np.ones(n)
    matrix = sp.csr_array(X) if seed % 5 == 0 else X
    model = ConstrainedKMeans(
        k,
        size_min=size_min,
        size_max=size_max,
        init="random",
        n_init=1,
        max_iter=1 + seed % 6,
        random_state=seed,
    )
    model.fit(matrix, sample_weight=weights)
    costs = weights[:, None] * reference.squared_distances(X, model.cluster_centers_)
    for labels in model.labels_, model.allocate(matrix, weights):
        sizes = np.bincount(labels, minlength=k)
        assert ((size_min <= sizes) & (sizes <= size_max)).all()
        assert costs[np.arange(n), labels].sum() == pytest.approx(
            optimal_cost(costs, size_min, size_max), rel=1e-9, abs=1e-9
        )


@pytest.mark.parametrize("kind", samples.KINDS)
def test_sizes_are_honoured_on_any_data(kind):
    X = kind(np.random.default_rng(0), 3000, 3)
    assert_array_equal(
        ConstrainedKMeans(12, size_max=250, max_iter=4, random_state=0).fit(X).cluster_sizes_, 250
    )


def test_a_converged_constrained_centre_is_its_rows_mean():
    X, centers, _ = problem(3, 7)
    model = ConstrainedKMeans(7, size_min=95, tol=0, random_state=0).fit(X)
    assert_allclose(model.cluster_centers_, reference.means(X, model.labels_, centers), rtol=1e-15)


def test_without_limits_it_is_k_means():
    X, centers, _ = problem(4, 6)
    assert_array_equal(
        ConstrainedKMeans(6, init=centers).fit(X).cluster_centers_,
        KMeans(6, init=centers).fit(X).cluster_centers_,
    )


def test_centres_move_to_where_rows_are_crowded():
    rng = np.random.default_rng(0)
    X = (
        np.repeat(100 * np.eye(4), [500, 100, 100, 100], axis=0)
        + rng.normal(size=(800, 4)) * np.repeat([0.1, 3, 3, 3], [500, 100, 100, 100])[:, None]
    )
    assert ConstrainedKMeans(8, size_max=100, random_state=0).fit(X).inertia_ < 800 * 20


@pytest.mark.parametrize(
    ("limits", "message"),
    [
        ({"size_min": 4}, "size_min needs 12 rows for 3 clusters, but n_samples=10"),
        ({"size_max": 3}, "size_max allows 9 rows"),
        ({"size_min": 3, "size_max": 2}, "size_min=3 is more than size_max=2"),
        ({"size_min": [1, 2]}, "size_min has 2 sizes"),
        ({"size_max": 4.5}, "'size_max' parameter must be an int"),
    ],
)
def test_impossible_limits_are_refused(limits, message):
    with pytest.raises(ValueError, match=message):
        ConstrainedKMeans(3, **limits).fit(np.arange(10)[:, None])


@pytest.mark.parametrize("n_threads", [1, 2])
def test_the_memory_guard_counts_what_the_flow_allocates(n_threads, monkeypatch):
    X = samples.uniform(np.random.default_rng(0), 400, 2)
    model = ConstrainedKMeans(200, size_min=2, init=X[:200], max_iter=1, n_threads=n_threads)
    needed = native.min_cost_flow_bytes(400, 2, 200, n_threads)
    assert needed > 8 * n_threads * 200**2
    monkeypatch.setattr(memory, "fits", lambda n_bytes: n_bytes < needed)
    with pytest.raises(MemoryError, match="Limiting the sizes of 200 clusters"):
        model.fit(X)
    monkeypatch.setattr(memory, "fits", lambda n_bytes: n_bytes <= needed)
    assert_array_equal(model.fit(X).cluster_sizes_, 2)


THREE = np.array([[0.0, 0], [20, 0], [0, 20]])


def three_blobs(sizes=300):
    rows = THREE.repeat(sizes, axis=0)
    return rows + np.random.default_rng(0).normal(size=rows.shape)


@pytest.mark.parametrize("far", [1e3, 1e7, 1e12])
@pytest.mark.parametrize("p", [2.5, 3.5, 8])
def test_a_row_alone_on_its_harmonic_centre_keeps_it(far, p):
    X = np.r_[three_blobs(), [[far, far]]]
    model = KHarmonicMeans(4, p=p, random_state=0).fit(X)
    assert sorted(model.cluster_sizes_) == [1, 300, 300, 300]
    assert cdist(THREE, model.cluster_centers_).min(axis=1).max() < 0.6


@pytest.mark.parametrize("seed", range(5))
def test_outliers_take_no_median_by_default(seed):
    X = np.r_[three_blobs(), np.random.default_rng(seed).uniform(200, 400, (3, 2))]
    centers = KMedians(3, random_state=seed).fit(X).cluster_centers_
    assert cdist(THREE, centers).min(axis=1).max() < 0.3


def test_a_rare_group_takes_a_median_if_that_costs_less():
    X = np.r_[three_blobs(9000), [[1e5, 0], [1e5, 1]]]
    assert sorted(KMedians(4, random_state=0).fit(X).cluster_sizes_) == [2, 9000, 9000, 9000]


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    "limits", [{"size_min": [600, 100, 300]}, {"size_max": [700, 120, 350]}], ids=str
)
def test_each_limit_goes_to_the_group_that_it_suits(seed, limits):
    model = ConstrainedKMeans(3, random_state=seed, **limits).fit(three_blobs([100, 300, 600]))
    assert np.abs(model.cluster_centers_ - THREE[[2, 0, 1]]).max() < 0.3


def test_a_corrupted_threshold_gives_an_error():
    model = TrimmedKMeans.from_centers(THREE)
    model.threshold_ = np.nan
    with pytest.raises(ValueError, match="threshold_"):
        model.predict(THREE)
