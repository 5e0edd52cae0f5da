"""Rows so wide that fits take exact distances alone, without a screen."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from kmeans import KMeans, kmeans_plusplus
from kmeans._algorithms.plan import ProblemShape, choose_plan
from kmeans._data.view import as_data_view
from kmeans_core import native

N_FEATURES = 2**15 + 5

LAYOUTS = {
    "float32": lambda X: X.astype("f4"),
    "float64": lambda X: X + 1e6,
    "by column": np.asfortranarray,
    "reversed": lambda X: X.astype("f4")[::-1],
    "int16": lambda X: (100 * X).astype("i2"),
}


def along_a_line(n_rows):
    """Return rows that take several iterations from their first few."""
    rng = np.random.default_rng(0)
    positions = np.sort(rng.random(n_rows))
    return np.outer(positions, rng.random(N_FEATURES)) + 0.01 * rng.random((n_rows, N_FEATURES))


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_fit_has_the_bits_of_the_screened_one(layout, is_weighted):
    X = LAYOUTS[layout](along_a_line(37))
    weights = np.arange(37) % 4 / 3 if is_weighted else None
    options = {"n_clusters": 3, "init": X[[0, 0, 1]], "tol": 0}
    model = KMeans(**options, n_threads=2).fit(X, sample_weight=weights)
    screened = KMeans(**options, algorithm="lloyd", n_threads=1).fit(X, sample_weight=weights)
    plan = choose_plan(ProblemShape.of(as_data_view(X), 3), "auto")
    assert plan.strategy is native.Algorithm.UNSCREENED
    assert model.n_iter_ == screened.n_iter_ > 3
    assert model.inertia_ == screened.inertia_
    np.testing.assert_array_equal(model.cluster_centers_, screened.cluster_centers_)
    np.testing.assert_array_equal(model.labels_, cdist(X, model.cluster_centers_).argmin(axis=1))
    np.testing.assert_array_equal(model.predict(X), model.labels_)


def test_seeding_draws_the_rows_that_it_draws_without_the_empty_columns():
    narrow = np.random.default_rng(0).random((30, 8))
    wide = np.pad(narrow, ((0, 0), (0, N_FEATURES)))
    drawn = [kmeans_plusplus(X, 20, random_state=0)[1] for X in (narrow, wide)]
    np.testing.assert_array_equal(*drawn)


def test_swaps_find_the_groups():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(4), 6)
    means = np.outer([0, 10, 20, 23], rng.random(N_FEATURES))
    X = means[groups] + rng.random((24, N_FEATURES))
    options = {"n_clusters": 4, "init": X[[0, 1, 6, 12]], "random_state": 0}
    stuck, refined = (KMeans(**options, refine=how).fit(X) for how in ("none", "swap"))
    assert len(set(zip(groups, stuck.labels_, strict=True))) > 4
    assert len(set(zip(groups, refined.labels_, strict=True))) == len(set(refined.labels_)) == 4
