"""Distances that come from dot products have the bits of those from direct differences."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.metrics import silhouette_samples as sklearn_silhouette

from kmeans import KMeans, KMedoids
from kmeans.metrics import silhouette_samples
from kmeans_core import native


def direct_distances(X, centers):
    """Return the exact distance's bits: 16 partial sums, folded pairwise."""
    squares = (X[:, None].astype(float) - centers.astype(float)) ** 2
    sums = np.zeros((len(X), len(centers), 16))
    for j in range(0, X.shape[1], 16):
        group = squares[..., j : j + 16]
        sums[..., : group.shape[-1]] += group
    for half in 8, 4, 2, 1:
        sums = sums[..., :half] + sums[..., half:]
    return np.sqrt(sums[..., 0])


def counted(function, *args, **kwargs):
    """Return the result of a call, and how many distances products settled in it."""
    before = native.product_distance_count()
    return function(*args, **kwargs), native.product_distance_count() - before


def check(X, centers, dtype=np.float32):
    """Compare all distances with the direct ones, and return the share that products settled."""
    index = native.CenterIndex(centers, ("euclidean", 2))
    distances, n_settled = counted(index.distances, X, 1, dtype=dtype)
    with np.errstate(over="ignore"):
        assert_array_equal(distances, direct_distances(X, centers).astype(dtype))
    return n_settled / distances.size


@pytest.mark.parametrize("d", [48, 49, 63, 64, 77, 200])
@pytest.mark.parametrize(("n", "k"), [(73, 17), (96, 33), (127, 70)])
def test_products_settle_nearly_every_float32_distance(n, k, d, simd_level):
    rng = np.random.default_rng(d)
    assert check(rng.normal(size=(n, d)), rng.normal(size=(k, d))) > 0.9


@pytest.mark.parametrize(("offset", "least", "most"), [(3, 0.9, 1), (30, 0.1, 0.99), (1e6, 0, 0)])
def test_far_offsets_fall_back_to_direct_differences(offset, least, most, simd_level):
    points = np.random.default_rng(0).normal(size=(440, 64)) + offset
    assert least <= check(points[40:], points[:40]) <= most


def test_duplicates_and_near_duplicates(simd_level):
    rng = np.random.default_rng(0)
    X, centers = rng.normal(size=(320, 70)), rng.normal(size=(40, 70))
    X[::8] = centers + rng.normal(size=(40, 70)) * np.r_[0, np.logspace(-17, -1, 39)][:, None]
    assert 0.5 < check(X, centers) < 1


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("scale", [1e-25, 1, 1e36])
def test_mixed_scales(axis, scale, simd_level):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(200, 200)) * np.expand_dims(10 ** rng.uniform(-4, 4, 200), axis)
    assert check(scale * points[40:], scale * points[:40]) > 0.5


@pytest.mark.parametrize("scale", [1e-40, 1e-160])
def test_subnormal_distances_are_left_to_direct_differences(scale, simd_level):
    points = np.random.default_rng(0).normal(size=(140, 64)) * scale
    assert check(points[40:], points[:40]) == 0


@pytest.mark.parametrize("boundary", [1 - 2**-25, 1 + 2**-24, 1.5 + 2**-24])
@pytest.mark.parametrize("offset", [0, 5])
def test_distances_on_a_float32_rounding_boundary(boundary, offset, simd_level):
    rng = np.random.default_rng(0)
    X, centers = rng.normal(size=(512, 64)) + offset, rng.normal(size=(64, 64)) + offset
    steps = rng.normal(size=(64, 64))
    lengths = boundary + rng.normal(size=64) * np.logspace(-17, -11, 64)
    X[::8] = centers + steps * (lengths / np.linalg.norm(steps, axis=1))[:, None]
    assert 0.5 < check(X, centers) < 1


@pytest.mark.parametrize(("limit", "share"), [(2, 1), (2**21, 1), (2**26, 0)])
def test_small_integers_are_exact_in_float64(limit, share, simd_level):
    points = np.random.default_rng(0).integers(-limit, limit, (128, 90)).astype(float)
    assert check(points, points[:40], np.float64) == share


@pytest.mark.parametrize("row", [0, 100])
@pytest.mark.parametrize("column", [0, 13, 89])
def test_one_fraction_is_noticed(row, column, simd_level):
    points = np.random.default_rng(0).integers(0, 256, (168, 90)).astype(float)
    points[row, column] = 0.1
    assert 0 < check(points[40:], points[:40], np.float64) < 1


def test_transform_agrees_with_nearest_centers():
    X = np.random.default_rng(0).normal(size=(600, 100)).astype(np.float32)
    model = KMeans(40, random_state=0).fit(X)
    X[::15] = model.cluster_centers_
    distances, n_settled = counted(model.transform, X)
    assert n_settled > distances.size / 2
    assert not distances[::15].diagonal().any()
    nearest_distances, indices = model.nearest_centers(X, 40)
    assert_array_equal(np.take_along_axis(distances, indices, 1), nearest_distances)


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean"])
def test_the_silhouette_and_medoids_of_integers(metric, simd_level):
    rng = np.random.default_rng(0)
    X, labels = rng.integers(0, 256, (330, 60), dtype=np.uint8), rng.integers(0, 4, 330)
    shifted = X + 0.5  # It has the same differences, which products cannot settle.
    values, n_settled = counted(silhouette_samples, X, labels, metric=metric)
    assert n_settled > len(X) ** 2 / 2
    assert_array_equal(values, silhouette_samples(shifted, labels, metric=metric))
    expected = sklearn_silhouette(cdist(X, X, metric), labels, metric="precomputed")
    assert_allclose(values, expected, atol=1e-13)
    model, n_settled = counted(KMedoids(20, metric=metric, random_state=0).fit, X)
    assert n_settled > len(X) ** 2 / 2
    assert model.inertia_ == KMedoids(20, metric=metric, random_state=0).fit(shifted).inertia_
