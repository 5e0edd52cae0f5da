"""Default settings on data that makes the textbook algorithms collapse."""

from unittest import mock

import numpy as np
import pytest
import reference
import samples
import scipy.sparse as sp
from estimators import ESTIMATORS, bits, rows_for
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import pdist
from sklearn.datasets import load_digits, load_iris
from sklearn.feature_extraction.text import TfidfTransformer

from kmeans import BisectingKMeans, FuzzyCMeans, KHarmonicMeans, KMeans, MiniBatchKMeans
from kmeans._algorithms.refine import local_search

soft = pytest.mark.parametrize(
    ("cls", "name", "usual"), [(FuzzyCMeans, "m", 2), (KHarmonicMeans, "p", 3.5)]
)


def documents(n_topics, n=1000, n_empty=60):
    """Return TF-IDF rows of 30 words, half of them from a topic's own. The first are empty."""
    rng, rows = np.random.default_rng(0), np.arange(n_empty, n).repeat(30)
    words = 100 * np.where(rng.random(len(rows)) < 0.5, rows % n_topics, n_topics)
    words += rng.integers(100, size=len(rows))
    counts = sp.csr_array((np.ones(len(rows)), (rows, words)), shape=(n, 100 * n_topics + 100))
    return TfidfTransformer().fit_transform(counts)


@pytest.mark.parametrize("k", [2, 4, 12])
@pytest.mark.parametrize(
    ("cls", "params"),
    [
        (MiniBatchKMeans, {}),
        (MiniBatchKMeans, {"compute_labels": False, "batch_size": 500}),
        (BisectingKMeans, {}),
        (BisectingKMeans, {"init": "k-means++"}),
    ],
)
def test_empty_documents_leave_no_cluster_of_stray_rows(cls, params, k):
    X = documents(k)
    for seed in range(15):
        labels = cls(k, random_state=seed, **params).fit(X).predict(X)
        assert np.bincount(labels, minlength=k).min() > 20


@pytest.mark.parametrize("offset", [1.7e9, 1.7e15])
def test_a_constant_column_changes_no_sparse_mini_batch_fit(offset):
    rng = np.random.default_rng(0)
    X = (20 * np.eye(6)).repeat(300, axis=0) + rng.normal(size=(1800, 6))
    X = np.c_[X * (np.abs(X) > 0.5), np.full(1800, offset)]
    dense, sparse = (MiniBatchKMeans(6, compute_labels=False, random_state=0) for _ in range(2))
    for batch in np.split(X, 9):
        dense.partial_fit(batch)
        sparse.partial_fit(sp.csr_array(batch))
    assert_allclose(sparse.cluster_centers_, dense.cluster_centers_, atol=1e-9)
    assert sparse.fit(sp.csr_array(X)).inertia_ == pytest.approx(dense.fit(X).inertia_, rel=1e-9)


@pytest.mark.parametrize("cls", ESTIMATORS)
@pytest.mark.parametrize("seed", range(3))
def test_one_more_row_of_weight_zero_changes_no_bit(cls, seed):
    X = rows_for(cls, samples.uniform(np.random.default_rng(seed), 200, 4))
    more, weights = np.insert(X, 7 * seed, 1e6, axis=0), np.insert(np.ones(200), 7 * seed, 0)
    model = cls(6, random_state=seed).fit(more, sample_weight=weights)
    expected = cls(6, random_state=seed).fit(X)
    assert_array_equal(model.cluster_centers_, expected.cluster_centers_)
    assert model.inertia_ == expected.inertia_


@pytest.mark.parametrize("refine", ["auto", "thorough"])
def test_a_bounded_refinement_follows_max_iter(refine):
    """Short rows, like a quantiser's late residuals, leave most seeds with one row each."""
    X = np.random.default_rng(0).normal(size=(3000, 64))
    X[:100] *= 0.02
    params = {"init": "k-means++", "max_iter": 8, "random_state": 0}
    plain = KMeans(64, refine="none", **params).fit(X)
    with mock.patch.object(local_search, "fit_lloyd", wraps=local_search.fit_lloyd) as trials:
        model = KMeans(64, refine=refine, **params).fit(X)
    assert (model.cluster_sizes_ <= 2).sum() < 0.6 * (plain.cluster_sizes_ <= 2).sum()
    assert model.inertia_ < 0.98 * plain.inertia_
    assert (model.n_iter_, model.converged_, model.stop_reason_) == (8, False, "max_iter")
    assert sum(call.args[2].max_iter for call in trials.call_args_list) <= 16
    assert_array_equal(model.labels_, reference.labels_of(X, model.cluster_centers_))


@soft
@pytest.mark.parametrize(("X", "k"), [(load_digits().data[:500], 10), (documents(3, 200, 6), 3)])
def test_auto_keeps_soft_centres_apart(cls, name, usual, X, k):
    model, hard = cls(k, random_state=0).fit(X), KMeans(k, random_state=0).fit(X)
    assert pdist(model.cluster_centers_).min() > 0.25 * pdist(hard.cluster_centers_).min()
    value = getattr(model, f"{name}_")
    explicit = cls(k, random_state=0, **{name: value}).fit(X)
    assert bits(model) == bits(explicit)
    assert_array_equal(model.predict_proba(X), explicit.predict_proba(X))
    with pytest.warns(UserWarning, match="run together|distinct clusters"):
        cls(k, random_state=0, **{name: (value + usual) / 2}).fit(X)


@soft
def test_auto_is_the_usual_value_where_centres_stay_apart(cls, name, usual):
    X = load_iris().data
    model = cls(3, random_state=0).fit(X)
    assert getattr(model, f"{name}_") == usual
    given = cls.from_centers(model.cluster_centers_)
    assert_array_equal(given.predict_proba(X), model.predict_proba(X))
