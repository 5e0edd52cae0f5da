"""BisectingKMeans and its tree."""

import numpy as np
import pytest
import reference
import samples
import scipy.sparse as sp
from estimators import bits
from numpy.testing import assert_allclose, assert_array_equal

from kmeans import BisectingKMeans

strategies = pytest.mark.parametrize("strategy", ["biggest_inertia", "largest_cluster"])


def first_and_last(X, k, random_state):
    return X[[0, X.shape[0] - 1]]


@strategies
@pytest.mark.parametrize("d", [1, 3, 20])
def test_it_is_the_reference(strategy, d):
    rng = np.random.default_rng(d)
    X, weights = samples.blobs(rng, 400, d, sd=2), rng.random(400)
    model = BisectingKMeans(
        7, init=first_and_last, max_iter=5, tol=0, bisecting_strategy=strategy
    ).fit(X, sample_weight=weights)
    leaves = [(np.inf, np.arange(400), None)]
    while len(leaves) < 7:
        at = max(range(len(leaves)), key=lambda j: leaves[j][0])
        rows = leaves[at][1]
        centers = reference.lloyd(X[rows], X[rows[[0, -1]]], 5, weights[rows])
        squared = reference.squared_distances(X[rows], centers)
        priority = weights[rows] * (squared.min(axis=1) if strategy == "biggest_inertia" else 1)
        sides = [squared.argmin(axis=1) == j for j in (0, 1)]
        leaves[at : at + 1] = [
            (priority[side].sum(), rows[side], center)
            for side, center in zip(sides, centers, strict=True)
        ]
    assert_allclose(model.cluster_centers_, [leaf[2] for leaf in leaves], rtol=1e-15)
    for label, (_, rows, _) in enumerate(leaves):
        assert_array_equal(np.flatnonzero(model.labels_ == label), rows)


@pytest.mark.parametrize("kind", samples.KINDS)
@pytest.mark.parametrize("container", [np.asarray, np.asfortranarray, sp.csr_array])
def test_predict_descends_to_the_training_labels(kind, container):
    X = container(kind(np.random.default_rng(0), 5000, 6).astype("f4"))
    model = BisectingKMeans(20, random_state=0).fit(X)
    assert_array_equal(model.predict(X), model.labels_)
    assert model.cluster_sizes_.all()


def test_the_algorithm_changes_no_bit(algorithm):
    X = samples.lattice(np.random.default_rng(0), 6000, 3)
    assert bits(BisectingKMeans(9, algorithm=algorithm, random_state=0).fit(X)) == bits(
        BisectingKMeans(9, random_state=0).fit(X)
    )


@strategies
def test_a_cut_of_the_tree_is_the_fit_with_fewer_clusters(strategy):
    X = samples.blobs(np.random.default_rng(0), 900, 3)
    model = BisectingKMeans(9, bisecting_strategy=strategy, random_state=0).fit(X)
    tree = model.tree_
    for k in range(1, 10):
        expected = BisectingKMeans(k, bisecting_strategy=strategy, random_state=0).fit(X).labels_
        assert_array_equal(tree.cut(k)[model.labels_], expected)
    is_split = tree.labels < 0
    assert_array_equal(tree.sizes[tree.children[is_split]].sum(axis=1), tree.sizes[is_split])
    assert_allclose(tree.centers[0], X.mean(axis=0))
    assert_array_equal(tree.centers[~is_split], model.cluster_centers_[tree.labels[~is_split]])
    with pytest.raises(ValueError, match="9 leaves"):
        tree.cut(10)


@strategies
@pytest.mark.parametrize("copies", [500, 50_000])
def test_a_cluster_of_equal_rows_is_skipped(strategy, copies):
    X = np.vstack([np.full((copies, 2), 0.1), np.random.default_rng(0).normal(9, 1, (30, 2))])
    assert (
        BisectingKMeans(6, bisecting_strategy=strategy, random_state=0).fit(X).cluster_sizes_.all()
    )


@pytest.mark.parametrize("children", [[0, 1], [1, 99], [-1, 2]])
def test_a_corrupted_tree_gives_an_error(children):
    model = BisectingKMeans(2, random_state=0).fit([[0], [1]])
    model.tree_.children[0] = children
    with pytest.raises(ValueError, match="corrupt"):
        model.predict([[0]])


def test_centres_alone_do_not_make_a_model():
    with pytest.raises(TypeError, match="centres do not suffice"):
        BisectingKMeans.from_centers([[0], [1]])
