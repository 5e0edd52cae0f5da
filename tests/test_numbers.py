"""Offsets, extreme units and outliers, on which float32 products and plain sums go wrong."""

import numpy as np
import pytest
import reference
import samples
from numpy.testing import assert_allclose, assert_array_equal, assert_array_max_ulp

from kmeans import KMeans


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def positions(rng):
    return rng.normal([40.75, -73.98], 0.03, (20_000, 2)).astype("f4")


def timestamps(rng):
    return 1.7e9 + 10 * rng.integers(20, size=(5000, 1)) + rng.normal(size=(5000, 1))


def two_far_groups(rng):
    steps = 10 * rng.integers(10, size=(6000, 1)) + rng.choice([-1e5, 1e5], (6000, 1))
    return (steps + rng.normal(size=(6000, 3))).astype("f4")


def shifted_blobs(rng):
    return (samples.blobs(rng, 3000, 64, sd=0.3) + 1000).astype("f4")


@pytest.mark.parametrize("make", [positions, timestamps, two_far_groups, shifted_blobs])
def test_labels_are_nearest_at_any_offset(rng, algorithm, make):
    X = make(rng)
    model = KMeans(20, algorithm=algorithm, random_state=0).fit(X)
    assert_array_equal(model.labels_, reference.labels_of(X, model.cluster_centers_))
    assert_array_equal(model.predict(X), model.labels_)
    assert_array_equal([model.predict(row)[0] for row in X[:200, None]], model.labels_[:200])


def test_an_offset_changes_no_label(rng):
    X = timestamps(rng)
    near, far = (KMeans(20, random_state=0).fit(data) for data in (X - 1.7e9, X))
    assert_array_equal(near.labels_, far.labels_)
    assert far.inertia_ == pytest.approx(near.inertia_, rel=1e-9)


@pytest.mark.parametrize("algorithm", ["lloyd", "filtering"])
def test_the_mean_of_twelve_million_float32_rows(rng, algorithm):
    X = rng.standard_normal((2, 6_000_000), dtype="f4") + np.float32([[100], [200]])
    model = KMeans(2, init=[[90], [210]], algorithm=algorithm).fit(X.reshape(-1, 1))
    assert_array_equal(model.cluster_centers_[:, 0], X.mean(axis=1, dtype="f8").astype("f4"))


@pytest.mark.parametrize(
    ("dtype", "factor"),
    [("f4", 1e20), ("f4", 1e-25), ("f4", 1e37), ("f4", 1e-40), ("f8", 1e140), ("f8", 1e-140)],
)
@pytest.mark.parametrize("d", [2, 40])
def test_any_scale_gives_the_clusters(rng, algorithm, dtype, factor, d):
    X = samples.blobs(rng, 2000, d, k=5, sd=0.05)
    plain, scaled = (
        KMeans(5, algorithm=algorithm, random_state=0).fit((X * f).astype(dtype))
        for f in (1, factor)
    )
    assert_array_equal(scaled.labels_, plain.labels_)
    assert scaled.inertia_ == pytest.approx(plain.inertia_ * factor**2, rel=1e-3, abs=0)


@pytest.mark.parametrize("factor", [1e160, 1e-170])
def test_float64_beyond_the_range_of_its_squares_is_refused(rng, factor):
    X = samples.blobs(rng, 500, 3) * factor
    with pytest.raises(ValueError, match="rescale"):
        KMeans(3).fit(X)
    with pytest.raises(ValueError, match="rescale"):
        KMeans.from_centers(X[:3])


@pytest.mark.parametrize("method", ["predict", "transform", "score", "nearest_centers"])
@pytest.mark.parametrize("n", [1, 2000])
def test_queries_refuse_rows_whose_squares_overflow(method, n):
    with pytest.raises(ValueError, match=r"row 0, column 0.*rescale"):
        getattr(KMeans.from_centers([[0.0], [1.0]]), method)(np.full((n, 1), 1e160))


@pytest.mark.parametrize(("unit", "weight"), [(1e10, 1e300), (1e-100, 1e-200)])
def test_weights_that_put_the_inertia_out_of_range_are_refused(rng, unit, weight):
    with pytest.raises(ValueError, match="rescale"):
        KMeans(3).fit(samples.blobs(rng, 50, 2) * unit, sample_weight=np.full(50, weight))


@pytest.mark.parametrize("factor", [2.0**-900, 2.0**900])
def test_the_scale_of_the_weights_changes_no_centre(rng, factor):
    X, weights = samples.blobs(rng, 3000, 4), samples.some_weights(rng, 3000)
    plain, scaled = (
        KMeans(6, random_state=0).fit(X, sample_weight=weights * f) for f in (1, factor)
    )
    assert_array_equal(scaled.cluster_centers_, plain.cluster_centers_)
    assert scaled.inertia_ == plain.inertia_ * factor


def test_ties_go_to_the_lowest_index(algorithm):
    X = np.indices((30, 30)).reshape(2, -1).T
    start = X[:18:2].astype("f8")
    model = KMeans(9, init=start, max_iter=6, tol=0, algorithm=algorithm).fit(X)
    assert_array_equal(model.cluster_centers_, reference.lloyd(X, start, 6))
    assert_array_equal(KMeans.from_centers([[2], [0], [2]]).predict([[1], [2]]), [0, 0])


@pytest.mark.parametrize("kind", [samples.heavy_tails, samples.sentinel])
def test_small_clusters_keep_full_precision_beside_huge_values(rng, algorithm, kind):
    X = kind(rng, 4000, 3)
    model = KMeans(12, tol=0, algorithm=algorithm, random_state=0).fit(X)
    exact = reference.means(X, model.labels_, model.cluster_centers_)
    assert_array_max_ulp(model.cluster_centers_, exact, 1)


def test_a_huge_row_leaves_no_trace_in_a_cluster_that_it_passed_through(algorithm):
    X = np.array([[0.1], [0.2], [0.3], [1e30], [1.1e30]])
    model = KMeans(2, init=[[0], [2.1e30]], tol=0, algorithm=algorithm).fit(X)
    assert model.history_["moved"].tolist() == [5, 1, 0]
    assert model.cluster_centers_[0, 0] == 0.2


def test_an_outlier_does_not_change_when_a_fit_stops(rng):
    X, outlier = samples.uniform(rng, 20_000, 2), [[9999.0, 9999.0]]
    plain = KMeans(30, init=X[:30]).fit(X)
    model = KMeans(31, init=np.vstack([X[:30], outlier])).fit(np.vstack([X, outlier]))
    assert model.n_iter_ == plain.n_iter_ > 20
    assert model.stop_reason_ == "centers_stable"
    assert_array_equal(model.cluster_centers_[:30], plain.cluster_centers_)


@pytest.mark.parametrize("unit", [1e-4, 1e6])
def test_units_change_nothing(rng, unit):
    X = samples.uniform(rng, 20_000, 2)
    plain, scaled = (KMeans(30, random_state=0).fit(data) for data in (X, X * unit))
    assert scaled.n_iter_ == plain.n_iter_
    assert_array_equal(scaled.labels_, plain.labels_)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_transform_is_accurate_at_an_offset_and_zero_at_a_centre(rng, dtype):
    X = (samples.blobs(rng, 500, 19) + 1e4).astype(dtype)
    model = KMeans(37, random_state=0).fit(X)
    gaps = X[:, None].astype("f8") - model.cluster_centers_
    distances = model.transform(X)
    assert distances.dtype == dtype
    assert_allclose(distances, np.linalg.norm(gaps, axis=2), rtol=4 * np.finfo(dtype).eps)
    assert not model.transform(model.cluster_centers_).diagonal().any()
    assert_array_equal(model.score_samples(X), -distances.min(axis=1))


def test_the_lightest_weights_still_give_exact_means(algorithm):
    X, weights = [[0], [1], [20], [21]], [1, 1, 5e-324, 1.5e-323]
    model = KMeans(2, init=[[0], [21]], algorithm=algorithm).fit(X, sample_weight=weights)
    assert model.cluster_centers_.ravel().tolist() == [0.5, 20.75]
