"""Empty clusters, duplicates, rows without weight, and values that are not numbers."""

import numpy as np
import pytest
import reference
import samples
import scipy.sparse as sp
from numpy.testing import assert_array_equal
from sklearn.exceptions import ConvergenceWarning

from kmeans import KMeans, kmeans_plusplus
from kmeans._algorithms.seeding import SEEDERS


@pytest.mark.filterwarnings("ignore:Number of distinct clusters")
@pytest.mark.parametrize("max_iter", [1, 2, 3, 300])
def test_labels_belong_to_the_returned_centres(algorithm, max_iter):
    X = np.array([[7], [3], [0], [4], [5], [0]])
    model = KMeans(4, init=[[4], [2], [8], [8]], tol=0, max_iter=max_iter, algorithm=algorithm).fit(
        X
    )
    assert_array_equal(model.labels_, reference.labels_of(X, model.cluster_centers_))
    assert model.cluster_sizes_.all() or not model.converged_


@pytest.mark.parametrize("init", [*SEEDERS, np.zeros((2, 3))], ids=str)
def test_a_rare_row_gets_its_cluster(algorithm, init):
    X = np.repeat([[0, 0, 0], [1, 1, 1]], [200, 3], axis=0)
    model = KMeans(2, init=init, n_init=1, algorithm=algorithm, random_state=0).fit(X)
    assert sorted(model.cluster_sizes_) == [3, 200]
    assert model.inertia_ == 0


@pytest.mark.parametrize("seed", range(20))
def test_k_distinct_rows_give_k_clusters_from_any_start(seed):
    rng = np.random.default_rng(seed)
    k = rng.integers(2, 40)
    X = np.repeat(rng.normal(size=(k, 2)), rng.integers(1, 30, k), axis=0)
    start = rng.normal(size=(k, 2)) * rng.choice([0, 1, 1e6])
    model = KMeans(k, init=start, tol=rng.choice([0, 1e-4, 10])).fit(X)
    assert model.inertia_ == 0
    assert model.converged_


@pytest.mark.parametrize("init", SEEDERS)
def test_too_few_distinct_rows_warn_once_with_the_count(algorithm, init):
    X = np.tile(np.random.default_rng(0).normal(size=(5, 2)), (20, 1))
    with pytest.warns(ConvergenceWarning, match=r"distinct clusters \(5\)") as caught:
        model = KMeans(8, init=init, algorithm=algorithm, random_state=0).fit(X)
    assert len(caught) == 1
    assert model.inertia_ == 0
    assert np.isfinite(model.cluster_centers_).all()


def test_kmeans_plusplus_picks_distinct_rows_even_among_duplicates():
    _, rows = kmeans_plusplus(np.repeat([[0.0], [1.0]], 5, axis=0), 10, random_state=0)
    assert sorted(rows) == list(range(10))


@pytest.mark.parametrize(
    "X", [[[3.0]], np.zeros((50, 4)), sp.csr_array((50, 4))], ids=["one", "dense", "sparse"]
)
def test_one_cluster_of_one_value(X):
    model = KMeans(1).fit(X)
    assert model.inertia_ == 0
    assert model.converged_


@pytest.mark.parametrize("init", SEEDERS)
def test_weight_zero_is_the_same_as_no_row(algorithm, init):
    rng = np.random.default_rng(0)
    X = samples.uniform(rng, 5050, 2)
    absent = np.zeros(5050, bool)
    absent[rng.choice(5050, 50, replace=False)] = True
    X[absent] += 1e4
    model = KMeans(20, init=init, n_init=2, algorithm=algorithm, random_state=0)
    expected = samples.fingerprint(model.fit(X[~absent]))
    model.fit(X, sample_weight=~absent)
    assert_array_equal(model.labels_, reference.labels_of(X, model.cluster_centers_))
    assert model.cluster_sizes_.sum() == 5050
    model.labels_ = model.labels_[~absent]
    assert samples.fingerprint(model) == expected


def test_a_cluster_of_zero_weight_rows_counts_as_empty():
    model = KMeans(2, init=[[0], [100]]).fit([[0], [1], [100]], sample_weight=[1, 1, 0])
    assert sorted(model.cluster_centers_.ravel()) == [0, 1]


def test_integer_weights_equal_repeated_rows(algorithm):
    rng = np.random.default_rng(0)
    X, counts = samples.blobs(rng, 3000, 3, sd=3), rng.integers(1, 5, 3000)
    model = KMeans(9, init=X[:9], algorithm=algorithm)
    repeated = model.fit(np.repeat(X, counts, axis=0)).cluster_centers_
    assert_array_equal(model.fit(X, sample_weight=counts).cluster_centers_, repeated)
    assert_array_equal(model.cluster_weights_, np.bincount(model.labels_, counts))


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, -1, 1], "Negative values.*row 1"),
        ([0, 0, 0], "zero"),
        ([1, 0, 0], "rows of weight zero do not count"),
        ([1e200, 1e200, 1e-235], "too small to be summed"),
        ([1, np.nan, 1], "NaN"),
        ([1, 1], "shape"),
        ([[1], [1], [1]], "shape"),
    ],
)
def test_bad_weights_are_refused(weights, message):
    with pytest.raises(ValueError, match=message):
        KMeans(2).fit([[0], [1], [2]], sample_weight=weights)


@pytest.mark.parametrize(
    ("value", "word"), [(np.nan, "NaN"), (np.inf, "infinity"), (-np.inf, "infinity")]
)
@pytest.mark.parametrize(
    "layout", [np.array, np.asfortranarray, np.float16, np.float32, sp.csr_array]
)
@pytest.mark.parametrize(
    ("n", "d", "k"), [(3, 2, 1), (5000, 3, 1), (5000, 3, 300), (2000, 70, 100)]
)
def test_the_first_bad_value_is_named(simd_level, value, word, layout, n, d, k):
    X = np.random.default_rng(0).random((n, d))
    model = KMeans.from_centers(X[:k])
    X[n - 2, 1] = X[n - 1, 0] = value
    X = layout(X)
    for method in (model.fit, model.predict, model.transform, model.score, model.score_samples):
        with pytest.raises(ValueError, match=f"contains {word}.* at row {n - 2}, column 1"):
            method(X)
