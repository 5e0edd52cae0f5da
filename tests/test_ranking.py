"""The searches for few rows, for many nearest centres, and through a kd-tree of the centres."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal

from kmeans import KMeans
from kmeans._data.view import as_data_view
from kmeans_core import native

Path = native.SearchPath
KINDS = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "ties": lambda rng, shape: rng.integers(3, size=shape) * 1.0,
    "offset": lambda rng, shape: 1e6 + rng.normal(size=shape),
    "heavy tails": lambda rng, shape: rng.standard_cauchy(shape) ** 5,
    "tiny": lambda rng, shape: 1e-40 * rng.normal(size=shape),
}


def every_distance(X, centers):
    return native.CenterIndex(centers, ("sqeuclidean", 2)).distances(X, 1)


def assert_sorted(found, squared):
    expected = squared.argsort(axis=1, kind="stable")[:, : found.indices.shape[1]]
    assert_array_equal(found.indices, expected)
    assert_array_equal(found.distances, np.take_along_axis(squared, expected, axis=1))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("dtypes", ["ff", "fd", "df", "dd"])
def test_screens_agree_with_a_sort(simd_level, kind, dtypes):
    rng = np.random.default_rng(0)
    X, centers = (
        KINDS[kind](rng, (n, 37)).astype(dtype) for n, dtype in zip((150, 701), dtypes, strict=True)
    )
    squared = every_distance(X, centers)
    for n_rows, n in [(7, 1), (45, 12), (7, 701), (150, 40)]:
        index = native.CenterIndex(centers, copy=False)
        for path in (Path.AUTO, Path.AUTO, Path.INT8):  # The first search prepares nothing.
            assert_sorted(index.search(X[:n_rows], n, 2, path=path), squared[:n_rows])
            assert index.last_path in (Path.FLOAT32, Path.INT8)
    labels = native.CenterIndex(np.asfortranarray(centers), copy=False).labels(X[:20], 2)
    assert_array_equal(labels, squared[:20].argmin(axis=1))


@pytest.mark.parametrize("metric", ["manhattan", "cosine"])
@pytest.mark.parametrize("n", [5, 200, 600])
def test_other_metrics_agree_with_a_sort(metric, n):
    centers = np.random.default_rng(0).integers(1, 5, size=(600, 6)) * 1.0
    index = native.CenterIndex(centers, (metric, 1))
    assert_sorted(index.search(centers[:40], n, 2), index.distances(centers[:40], 2))


def test_one_row_is_screened_once_the_index_is_reused():
    centers = np.random.default_rng(0).normal(size=(2000, 64))
    index = native.CenterIndex(centers)
    assert (index.labels(centers[5:6], 2), index.last_path) == (5, Path.DIRECT)
    screen = Path.INT8 if native.simd_has_int8() else Path.FLOAT32
    assert (index.labels(centers[9:10], 2), index.last_path) == (9, screen)


def test_many_nearest_centres_of_sparse_rows():
    rng = np.random.default_rng(0)
    X, centers = rng.integers(4, size=(140, 20)) // 3 * 1.0, rng.integers(3, size=(300, 20)) * 1.0
    found = native.CenterIndex(centers).search(as_data_view(sp.csr_array(X)).rows, 50, 2)
    assert_sorted(found, every_distance(X, centers))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("d", [1, 2, 3, 8])
def test_tree_agrees_with_a_sort(kind, d):
    rng = np.random.default_rng(0)
    X, centers = KINDS[kind](rng, (100, d)), KINDS[kind](rng, (1500, d))
    squared, index = every_distance(X, centers), native.CenterIndex(centers)
    assert_sorted(index.search(X, 9, 2, path=Path.TREE), squared)
    assert_array_equal(index.labels(X, 2, path=Path.TREE), squared.argmin(axis=1))
    assert index.last_path == Path.TREE


def test_many_centres_in_a_plane_take_the_tree():
    centers = np.random.default_rng(0).random((30_000, 2))
    index = native.CenterIndex(centers)
    assert_array_equal(index.labels(centers, 2), np.arange(len(centers)))
    assert index.last_path == Path.TREE


@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("side", [0, 1])
@pytest.mark.parametrize(("d", "path"), [(2, Path.TREE), (40, Path.AUTO), (40, Path.INT8)])
@pytest.mark.parametrize("center", [500, 777])
def test_values_that_are_not_finite_are_refused(value, side, d, path, center):
    rng = np.random.default_rng(0)
    X, centers = arrays = rng.random((16, d)), rng.random((1000, d))
    arrays[side][(3, center)[side], 1] = value
    with pytest.raises(native.NotFiniteError):
        native.CenterIndex(centers, copy=False).labels(X, 2, path=path)


def test_representatives_across_blocks_of_rows(monkeypatch):
    monkeypatch.setattr("kmeans._distances.predictor._SEARCHED_VALUES", 1)
    X = np.random.default_rng(0).integers(4, size=(1000, 5)) * 1.0
    model = KMeans(40, random_state=0).fit(X)
    expected = every_distance(X, model.cluster_centers_).T.argsort(axis=1, kind="stable")[:, :7]
    assert_array_equal(model.representatives(X, 7), expected)


def test_representatives_can_keep_to_their_own_rows():
    model = KMeans(3, init=[[0.0], [10.0], [50.0]]).fit([[0.0], [10.0], [50.0]])
    X = [[4.0], [1.0], [9.0], [-1.0]]
    assert model.representatives(X, 2).tolist() == [[1, 3], [2, 0], [2, 0]]
    assert model.representatives(X, 2, own_rows=True).tolist() == [[1, 3], [2, -1], [-1, -1]]
