"""KMeans1D is optimal."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import reference
import samples
import scipy.sparse as sp
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from kmeans import KMeans, KMeans1D


def timestamps(rng, n, d):
    return 1.7e9 + samples.blobs(rng, n, d)


def sentinels_at_both_ends(rng, n, d):
    return np.concatenate([[[-1e30], [1e30]], samples.blobs(rng, n - 2, d)])


def even_steps(rng, n, d):
    """Many numbers of clusters tie for the same penalty."""
    return np.arange(n, dtype="f8").reshape(n, d)


def doubling(rng, n, d):
    return 2.0 ** np.arange(n).reshape(n, d)


@pytest.mark.filterwarnings("ignore:Number of distinct clusters")
@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(
    "kind", [*samples.KINDS, timestamps, sentinels_at_both_ends, even_steps, doubling]
)
def test_it_equals_brute_force(kind, seed):
    rng = np.random.default_rng(seed)
    x = kind(rng, rng.integers(10, 32), 1)[:, 0]
    weights = samples.some_weights(rng, len(x)) if seed % 2 else np.ones(len(x))
    for k in {1, 2, *rng.integers(1, 1 + np.count_nonzero(weights), 4)}:
        model = KMeans1D(k).fit(x, sample_weight=weights)
        optimum = reference.optimal_inertia_1d(x, weights, k)
        assert model.inertia_ == pytest.approx(optimum, rel=1e-9, abs=0), k


def optimum_by_dynamic_programming(x, k):
    x = np.sort(x) - x.mean()
    sums, squares = (np.concatenate([[0], np.cumsum(terms)]) for terms in (x, x * x))
    sizes = np.arange(len(sums)) - np.arange(len(sums))[:, None]
    costs = squares - squares[:, None] - (sums - sums[:, None]) ** 2 / np.maximum(sizes, 1)
    costs[sizes < 1] = np.inf
    optimum = costs[0]
    for _ in range(k - 1):
        optimum = (optimum[:, None] + costs).min(axis=0)
    return optimum[-1]


@pytest.mark.parametrize("k", [5, 60])
def test_it_equals_the_quadratic_programme(k):
    x = np.random.default_rng(k).lognormal(size=1200)
    assert KMeans1D(k).fit(x).inertia_ == pytest.approx(
        optimum_by_dynamic_programming(x, k), rel=1e-9
    )


@pytest.mark.parametrize("k", [7, 300])
def test_even_steps_are_cut_evenly_at_a_size_that_is_searched_coarsely_first(k):
    sizes = KMeans1D(k).fit(np.arange(100_003)).cluster_sizes_
    assert sizes.max() - sizes.min() == 1


def test_no_search_beats_it_on_many_values():
    X = np.random.default_rng(0).standard_t(3, (60_000, 1))
    assert (
        KMeans1D(12).fit(X).inertia_
        <= KMeans(12, refine="thorough", tol=0, random_state=0).fit(X).inertia_
    )


def test_breaks_and_labels_follow_the_ascending_centres():
    x = np.random.default_rng(0).normal(size=5000).astype("f4")
    model = KMeans1D(9).fit(x)
    assert model.cluster_centers_.dtype == np.float32
    assert (np.diff(model.cluster_centers_[:, 0]) > 0).all()
    assert_array_equal(np.searchsorted(model.breaks_, x), model.labels_)
    assert_array_equal(
        KMeans1D.from_centers(model.cluster_centers_[:, 0]).predict(x), model.labels_
    )
    assert_array_equal(clone(model).fit_transform(x).argmin(axis=1), model.labels_)


@pytest.mark.parametrize(
    "form",
    [
        list,
        pd.Series,
        pl.Series,
        lambda x: pd.DataFrame({"x": x}),
        lambda x: sp.csr_array(x[:, None]),
    ],
)
def test_one_feature_in_any_form(form):
    x = np.array([1, 2, 10, 12, 0, 30])
    model = KMeans1D(3).fit(form(x))
    assert model.cluster_centers_.ravel().tolist() == [1, 11, 30]
    assert model.predict(form(x)).tolist() == [0, 0, 1, 1, 0, 2]


def test_too_few_distinct_values_warn():
    with pytest.warns(ConvergenceWarning, match=r"distinct clusters \(2\)"):
        assert KMeans1D(3).fit([1, 1, 5, 5]).labels_.tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize(
    ("X", "message"),
    [(np.eye(3), "one feature"), ([1, np.nan, 2], "NaN.*row 1"), ([1], "n_samples=1")],
)
def test_bad_input_is_refused(X, message):
    with pytest.raises(ValueError, match=message):
        KMeans1D(2).fit(X)


@pytest.mark.parametrize("sentinel", [1e30, -1e30, 9.96921e36])
@pytest.mark.parametrize("repeats", range(1, 12))
def test_a_repeated_sentinel_hides_no_cluster(sentinel, repeats):
    assert KMeans1D(4).fit([0, 1, 2, 10, 11, 12, 20, 21, 22] + [sentinel] * repeats).inertia_ == 6


def test_a_value_on_a_break_belongs_to_the_lower_cluster():
    model = KMeans1D.from_centers(np.sort(np.random.default_rng(0).normal(size=300)))
    assert_array_equal(model.predict(model.breaks_), np.arange(299))
    assert KMeans1D.from_centers([1, 2, 2, 2]).breaks_.tolist() == [1.5, np.inf, np.inf]


def test_a_series_is_checked_like_a_frame():
    frame = pd.DataFrame({"x": [1, 2, 9], "day": pd.date_range("2020", periods=3, tz="UTC")})
    assert KMeans1D(2).fit(frame[["x"]]).predict(frame.x).tolist() == [0, 0, 1]
    with pytest.raises(ValueError, match="'day' of X holds dates"):
        KMeans1D(2).fit(frame.day)


def test_fine_structure_beside_a_majority_of_huge_values():
    assert KMeans1D(10).fit([0, 1, 10, 11, 20, 21, *(1e17 * np.arange(1, 8))]).inertia_ == 1.5


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("digits", "offset"), [(12, 1e11), (24, 1e6), (60, 0), (200, 0)])
def test_weights_of_any_span_hide_no_optimum(digits, offset, seed):
    rng = np.random.default_rng(seed)
    x = np.r_[0, offset + rng.normal(size=15)]
    weights = 10.0 ** np.where(rng.random(16) < 0.2, digits, rng.random(16))
    for k in (3, 6, 9):
        labels = KMeans1D(k).fit(x, sample_weight=weights).labels_
        found = sum(
            reference.optimal_inertia_1d(x[labels == j], weights[labels == j], 1) for j in range(k)
        )
        assert found == pytest.approx(reference.optimal_inertia_1d(x, weights, k), rel=1e-9, abs=0)


def test_wide_weights_on_many_values_are_refused_only_if_they_could_hide_the_optimum():
    x = np.linspace(-20, 20, 50_000)
    weights = np.exp(-x * x)
    assert KMeans1D(2).fit(x, sample_weight=weights).breaks_[0] == pytest.approx(0, abs=0.01)
    model = KMeans1D(3).fit(np.r_[x, 1e30], sample_weight=np.r_[weights + 1e-9, 1])
    assert model.breaks_[0] == pytest.approx(0, abs=0.01)
    weights[25_000] = 1e40
    with pytest.raises(ValueError, match=r"sample_weight ranges from .* to 1e\+40"):
        KMeans1D(4).fit(x, sample_weight=weights)
