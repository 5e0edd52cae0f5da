"""Direct tests of the native types that searches and distributed fits are built on."""

import functools
import itertools
import math
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from kmeans_core import native

Path = native.SearchPath
PATHS = [Path.DIRECT, Path.FLOAT32, Path.INT8]
PARTS = [slice(0, 7), slice(7, 180), slice(180, 300)]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def squared_distances(X, centers):
    return ((X.astype(np.float64)[:, None] - centers) ** 2).sum(axis=2)


def assert_nearest(found, squared, n):
    expected = squared.argsort(axis=1, kind="stable")[:, :n]
    assert_array_equal(found.indices, expected)
    assert_allclose(found.distances, np.take_along_axis(squared, expected, axis=1), rtol=1e-13)


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("n", [1, 4])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_search_matches_numpy(rng, path, n, dtype):
    if path is Path.INT8 and not native.simd_has_int8():
        pytest.skip("This processor has no 8-bit screen.")
    X, centers = rng.normal(size=(203, 19)).astype(dtype), rng.normal(size=(300, 19))
    centers[200:] = centers[:100]  # Ties go to the lower index.
    index, squared = native.CenterIndex(centers), squared_distances(X, centers)

    assert_nearest(index.search(X, n, 2, path=path), squared, n)
    assert index.last_path == path
    assert_array_equal(index.labels(X, 2, path=path), squared.argmin(axis=1))


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("n", [1, 3])
def test_queries_far_from_the_centers(rng, path, n):
    # The farthest rows overflow the screen's floats, but their exact distances still differ.
    centers = rng.normal(size=(40, 16))
    X = rng.normal(size=(100, 16)) * np.logspace(0, 10, 100)[:, None]
    found = native.CenterIndex(centers).search(X, n, 1, path=path)
    assert_nearest(found, squared_distances(X, centers), n)


@pytest.mark.parametrize("k", [6, 400])
def test_neighbors_leave_out_the_center_but_not_its_duplicates(rng, k):
    centers = rng.normal(size=(k, 5))
    centers[1:4] = centers[0]
    squared = squared_distances(centers, centers)
    np.fill_diagonal(squared, np.inf)
    index = native.CenterIndex(centers)

    assert_nearest(index.neighbors(2, 2), squared, 2)
    with pytest.raises(ValueError, match="nearest of"):
        index.neighbors(k, 1)


def test_threads_share_an_index(rng):
    X, centers = rng.normal(size=(500, 24)), rng.normal(size=(200, 24))
    index, paths = native.CenterIndex(centers), 2 * PATHS
    barrier = threading.Barrier(len(paths))

    def search(path):
        barrier.wait(timeout=60)  # The threads race to prepare the index.
        return index.search(X, 2, 1, path=path)

    with ThreadPoolExecutor(len(paths)) as pool:
        for found in pool.map(search, paths):
            assert_nearest(found, squared_distances(X, centers), 2)


def merged_in_every_order(parts):
    """Yield the sum of the parts in each order, with a pickle round trip after every merge."""
    for order in itertools.permutations(parts):
        yield functools.reduce(lambda a, b: pickle.loads(pickle.dumps(a.merge(b))), order)


def test_exact_sums_merge_in_any_order(rng):
    weights, labels = 10 ** rng.uniform(-8, 8, 300), rng.integers(-1, 3, 300, np.int32)
    rows = np.zeros((300, 1))
    parts = [native.sum_weights(native.Rows(rows[p], weights[p]), labels[p], 4, 1) for p in PARTS]
    whole = native.sum_weights(native.Rows(rows, weights), labels, 4, 2)
    assert_allclose(whole.value(), [math.fsum(weights[labels == j]) for j in range(4)], rtol=3e-16)

    for merged in merged_in_every_order(parts):
        assert_array_equal(merged.value(), whole.value())
        assert merged.total() == whole.total()


def cluster_sums(X, centers, part=slice(None)):
    dataset = native.Dataset(native.Rows(X[part]), 1)
    dataset.set_global_ranges(len(X), native.Dataset(native.Rows(X), 1).ranges)
    clustering = native.Clustering(dataset, len(centers), native.Algorithm.LLOYD)
    clustering.set_centers(centers, reset=True)
    clustering.assign()
    return clustering.sums()


def test_cluster_sums_merge_in_any_order(rng):
    X = rng.normal(size=(300, 3)) * 10 ** rng.uniform(-8, 2, (300, 1))
    centers = rng.normal(size=(4, 3))
    labels, whole = squared_distances(X, centers).argmin(axis=1), cluster_sums(X, centers)
    means = [[math.fsum(x) / len(x) for x in X[labels == j].T] for j in range(4)]
    assert_allclose(whole.means(centers), means, rtol=5e-16)

    for merged in merged_in_every_order([cluster_sums(X, centers, part) for part in PARTS]):
        assert_array_equal(merged.means(centers), whole.means(centers))
        assert_array_equal(merged.counts(), np.bincount(labels))
    with pytest.raises(ValueError, match="differ"):
        whole.merge(cluster_sums(X, centers[:3]))


def test_subtracting_rows_restores_cluster_sums(rng):
    X = rng.normal(size=(300, 3))
    sums, labels = cluster_sums(X, X[:4]), rng.integers(0, 4, 300, np.int32)
    before = sums.means(X[:4])
    sums.add(X, labels)
    assert sums.weights().sum() == 600
    sums.subtract(X, labels)
    assert_array_equal(sums.means(X[:4]), before)
