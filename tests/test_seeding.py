"""What each `init` picks."""

import numpy as np
import pytest
import reference
import samples
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import AgglomerativeClustering

from kmeans import KMeans
from kmeans._algorithms.fit_data import FitData
from kmeans._algorithms.seeding import SEEDERS
from kmeans._algorithms.seeding.direct import kmeans_plusplus_indices
from kmeans._data.view import as_data_view


def seeds(init, X, count, weights=None, fixed=(), seed=0, algorithm="auto"):
    view = as_data_view(X, weights)
    data = FitData.from_input(view, count, 0, algorithm=algorithm)
    fixed = np.reshape(fixed, (-1, X.shape[1])).astype(view.center_dtype)
    return SEEDERS[init](data, count, fixed, np.random.default_rng(seed))


def separate_blobs(n=4000, k=10):
    rng = np.random.default_rng(0)
    truth = rng.uniform(-100, 100, (k, 6))
    return truth[rng.integers(k, size=n)] + rng.normal(size=(n, 6)), truth


def test_forgy_draws_distinct_rows_by_weight():
    X, weights = np.arange(4.0).reshape(4, 1), np.array([1, 0, 3, 6])
    drawn = np.array([seeds("random", X, 3, weights, seed=seed).ravel() for seed in range(3000)])
    assert_allclose(np.bincount(drawn[:, 0].astype(int)) / 3000, weights / 10, atol=0.03)
    assert (np.sort(drawn) == [0, 2, 3]).all()


def test_a_random_partition_gives_its_weighted_means():
    X, weights = separate_blobs()[0], np.random.default_rng(1).random(4000)
    labels = (np.random.default_rng(0).random(4000) * 7).astype(int)
    expected = reference.means(X, labels, np.zeros((7, 6)), weights)
    assert_array_equal(seeds("random-partition", X, 7, weights), expected)


@pytest.mark.parametrize("kind", [samples.uniform, samples.lattice])
@pytest.mark.parametrize("algorithm", ["filtering", "lloyd"])
def test_maximin_takes_the_first_farthest_row_with_weight(kind, algorithm):
    rng = np.random.default_rng(0)
    X, weights = kind(rng, 5000, 3), samples.some_weights(rng, 5000)
    centers = seeds("maximin", X, 40, weights, algorithm=algorithm)
    nearest = np.minimum.accumulate(reference.squared_distances(X, centers), axis=1)
    assert_array_equal(centers[1:], X[(nearest * (weights > 0)[:, None]).argmax(axis=0)[:-1]])


def test_hierarchical_seeds_are_the_means_of_ward_clusters():
    X = samples.uniform(np.random.default_rng(0), 700, 4)
    labels = AgglomerativeClustering(9).fit_predict(X)
    expected = reference.means(X, labels, np.zeros((9, 4)))
    assert_array_equal(np.unique(seeds("hierarchical", X, 9), axis=0), np.unique(expected, axis=0))


def test_hierarchical_refuses_too_many_clusters():
    with pytest.raises(ValueError, match="up to 6000 clusters"):
        KMeans(6001, init="hierarchical").fit(np.arange(7000.0).reshape(-1, 1))


def test_bradley_fayyad_improves_on_its_random_start():
    X = samples.blobs(np.random.default_rng(0), 20_000, 4, k=10, sd=2)

    def cost(init, seed):
        return reference.squared_distances(X, seeds(init, X, 10, seed=seed)).min(axis=1).sum()

    assert all(cost("bradley-fayyad", seed) < 0.75 * cost("random", seed) for seed in range(5))


DISTANCE_BASED = ["k-means++", "k-means||", "maximin", "hierarchical"]


@pytest.mark.parametrize("form", [np.array, sp.csr_array])
@pytest.mark.parametrize("init", DISTANCE_BASED)
def test_distance_based_methods_find_separate_clusters_around_fixed_centres(init, form):
    X, truth = separate_blobs()
    assert reference.centroid_index(seeds(init, form(X), 10), truth) == 0
    assert reference.centroid_index(seeds(init, form(X), 7, fixed=truth[:3]), truth[3:]) == 0


@pytest.mark.parametrize("init", sorted(set(SEEDERS) - {"maximin"}))
def test_weights_act_in_seeding(init):
    X = np.concatenate([np.random.default_rng(0).random((20_000, 2)), 2 + np.eye(2)[[0, 1] * 10]])
    weights = np.repeat([1, 1e9], [20_000, 20])
    assert (seeds(init, X, 2, weights) > 1.9).all()


@pytest.mark.filterwarnings("ignore:Number of distinct clusters")
@pytest.mark.parametrize("form", [np.float32, np.uint8, sp.csr_array])
@pytest.mark.parametrize(("n", "k"), [(1, 1), (2, 2), (7, 7), (8, 7), (50, 1), (3000, 40)])
@pytest.mark.parametrize("init", SEEDERS)
def test_every_method_gives_k_centres_at_every_size(init, n, k, form):
    X = form(np.random.default_rng(n).integers(0, 9, (n, 5)))
    centers = seeds(init, X, k)
    assert centers.shape == (k, 5)
    assert centers.dtype == (np.float32 if form is np.float32 else np.float64)
    assert ((centers >= 0) & (centers <= 8)).all()


def test_the_norm_25_contrast_of_arthur_and_vassilvitskii():
    """They report a mean inertia per row of 48,050 from random rows, and 15.8 from k-means++."""
    rng = np.random.default_rng(0)
    X = np.repeat(rng.uniform(0, 500, (25, 15)), 400, axis=0) + rng.normal(size=(10_000, 15))

    def per_row(**params):
        fits = (KMeans(25, n_init=1, random_state=seed, **params).fit(X) for seed in range(20))
        return np.mean([model.inertia_ for model in fits]) / len(X)

    assert 48_050 / 2 < per_row(init="random", refine="none") < 48_050 * 2
    assert per_row(refine="none") == pytest.approx(15, rel=0.06)
    assert per_row(init="random") == pytest.approx(15, rel=0.06)


def test_early_draws_follow_the_potential_of_their_own_step():
    """The 18th centre is drawn before the 17th is known."""
    fixed = 1000.0 * np.arange(1, 17)
    X = np.array([1000 + 10, 1000 + 17, 2000 + 10, 3000 + 5.0]).reshape(-1, 1)
    data = FitData.from_input(as_data_view(X), 18, 1)
    rng = np.random.default_rng(0)
    pairs = np.array(
        [kmeans_plusplus_indices(data, 2, fixed[:, None], rng, 1) for _ in range(8000)]
    )
    potential = np.array([100, 289, 100, 25])
    after_each = np.minimum(potential, (X - X.T) ** 2)
    expected = (potential / potential.sum())[:, None] * after_each / after_each.sum(axis=1)[:, None]
    assert_allclose(np.bincount(pairs @ [4, 1], minlength=16) / 8000, expected.ravel(), atol=0.015)
