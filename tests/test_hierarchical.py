"""HierarchicalKMeans, and the search of its cells."""

import numpy as np
import pytest
import reference
import samples
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

from kmeans import HierarchicalKMeans, KMeans
from kmeans._algorithms import divisive, hierarchical
from kmeans._distances import cells


@pytest.fixture
def routes(monkeypatch):
    """List the ways in which centres were found, with their number."""
    taken = []

    def record(name):
        function = getattr(hierarchical, name)

        def recording(data, k, *args):
            found = function(data, k, *args)
            taken.extend([(name, k)] * (found is not None))
            return found

        monkeypatch.setattr(hierarchical, name, recording)

    for name in "divisive_centers", "_divide_by_cells", "_fit_flat":
        record(name)
    return taken


def probed_labels(model, X, n_probe):
    order = reference.squared_distances(X, model.cell_centers_).argsort(kind="stable")
    is_probed = (order.argsort() < n_probe)[:, model.parents_]
    squared = reference.squared_distances(X, model.cluster_centers_)
    return np.where(is_probed, squared, np.inf).argmin(axis=1)


def check_fit(model, X, weights=None):
    assert model.cluster_centers_.shape == (model.n_clusters, X.shape[1])
    assert_array_equal(np.unique(model.parents_), np.arange(len(model.cell_centers_)))
    assert_array_equal(model.parents_, np.sort(model.parents_))
    assert_array_equal(model.predict(X), model.labels_)
    assert model.score(X, sample_weight=weights) == -model.inertia_


ROUTES = {
    "divisive_centers": lambda rng: rng.normal(size=(12_000, 32)).astype("f4"),
    "_divide_by_cells": lambda rng: sp.random_array((3000, 40), density=0.3, rng=rng).tocsr(),
    "_fit_flat": lambda rng: rng.random((5000, 2)),
}


@pytest.mark.parametrize("route", ROUTES)
def test_each_route_fills_k_clusters_nearly_as_well_as_kmeans(route, routes):
    X = ROUTES[route](np.random.default_rng(0))
    model = HierarchicalKMeans(600, random_state=0).fit(X)
    assert (route, 600) in routes
    check_fit(model, X)
    assert model.cluster_sizes_.all()
    assert model.inertia_ < 1.2 * KMeans(600, random_state=0).fit(X).inertia_


@pytest.mark.filterwarnings("ignore:Number of distinct")
@pytest.mark.parametrize("kind", samples.KINDS)
def test_labels_are_the_nearest_in_the_probed_cells(kind, simd_level):
    X = kind(np.random.default_rng(0), 700, 9)
    model = HierarchicalKMeans(100, n_probe=2, random_state=0).fit(X)
    assert_array_equal(model.labels_, probed_labels(model, X, 2))
    check_fit(model, X)


@pytest.mark.parametrize("n_probe", [1, 3, 1000])
@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_blocks_of_rows_and_groups_of_cells_change_no_label(n_probe, form, monkeypatch):
    X = samples.duplicates(np.random.default_rng(0), 1500, 40)
    model = HierarchicalKMeans(150, random_state=0).fit(X).set_params(n_probe=n_probe)
    expected = probed_labels(model, X, n_probe)
    assert_array_equal(model.predict(form(X)), expected)
    assert_array_equal(model.predict(form(X[:1])), expected[:1])
    monkeypatch.setattr(cells, "_PROBES_PER_BLOCK", 500)
    monkeypatch.setattr(cells, "_VALUES_PER_GROUP", 1500)
    assert_array_equal(model.predict(form(X)), expected)


PROMISED = {
    "noise": lambda rng: rng.normal(size=(20_000, 24)),
    "tight": lambda rng: samples.blobs(rng, 20_000, 24, 500, 0.05),
    "overlapping": lambda rng: samples.blobs(rng, 20_000, 24, 500, 4),
    "heavy tails": lambda rng: rng.standard_t(2, (20_000, 24)),
    "plane": lambda rng: rng.random((20_000, 2)),
}


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("kind", PROMISED)
def test_automatic_probes_cost_at_most_one_percent(kind, weighted):
    rng = np.random.default_rng(0)
    X = PROMISED[kind](rng)
    weights = rng.lognormal(size=len(X)) if weighted else None
    model = HierarchicalKMeans(500, random_state=0).fit(X, sample_weight=weights)
    nearest = -KMeans.from_centers(model.cluster_centers_).score(X, sample_weight=weights)
    assert nearest <= model.inertia_ <= 1.01 * nearest
    assert model.n_probe_ < len(model.cell_centers_)


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("k", [30, 600])
def test_cosine_ignores_lengths_and_rows_of_zeros(form, k, monkeypatch):
    monkeypatch.setattr(divisive, "_MIN_WORK", 0)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 12))
    X[::10] = 0
    kept = X.any(axis=1)
    scaled = X[kept] * 2.0 ** rng.integers(-20, 20, (kept.sum(), 1))
    model, expected = (
        HierarchicalKMeans(k, metric="cosine", random_state=0).fit(form(rows))
        for rows in (X, scaled)
    )
    check_fit(model, form(X))
    assert_array_equal(model.cluster_centers_, expected.cluster_centers_)
    assert_allclose(np.linalg.norm(model.cluster_centers_, axis=1), 1)
    assert not model.labels_[~kept].any()


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
@pytest.mark.parametrize(
    ("n_distinct", "copies", "k"), [(1, 1, 1), (600, 1, 600), (601, 1, 600), (600, 5, 600)]
)
def test_k_distinct_rows_give_k_clusters(form, n_distinct, copies, k):
    X = form(np.random.default_rng(0).normal(size=(n_distinct, 120)).repeat(copies, axis=0))
    model = HierarchicalKMeans(k, random_state=0).fit(X)
    check_fit(model, X)
    assert model.cluster_sizes_.all()


@pytest.mark.parametrize("n_distinct", [1, 40])
def test_too_few_distinct_rows_are_each_a_centre(n_distinct):
    X = np.random.default_rng(0).normal(size=(n_distinct, 120))[np.arange(3000) % n_distinct]
    with pytest.warns(UserWarning, match=f"distinct clusters \\({n_distinct}\\)"):
        model = HierarchicalKMeans(600, random_state=0).fit(X)
    check_fit(model, X)
    assert model.inertia_ == 0


@pytest.mark.parametrize("seed", range(12))
def test_a_cosine_score_rounds_as_the_inertia_does(seed):
    rng = np.random.default_rng(seed)
    X, weights = samples.near_ties(rng, 160, 65), rng.lognormal(size=160)
    model = HierarchicalKMeans(16, metric="cosine", random_state=0).fit(X, sample_weight=weights)
    check_fit(model, X, weights)


def test_a_few_heavy_rows_leave_no_cluster_empty():
    X, weights = np.random.default_rng(0).normal(size=(80_000, 8)), np.ones(80_000)
    weights[:5] = 1e12
    model = HierarchicalKMeans(64, random_state=0).fit(X, sample_weight=weights)
    check_fit(model, X, weights)
    assert model.cluster_sizes_.all()
    assert model.inertia_ < 1.2 * KMeans(64, random_state=0).fit(X, sample_weight=weights).inertia_


@pytest.mark.parametrize("sigma", [6, 20, 60])
def test_very_skewed_weights_are_fitted_cell_by_cell(sigma, routes):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(12_000, 32)).astype("f4"), rng.lognormal(0, sigma, 12_000)
    model = HierarchicalKMeans(600, random_state=0).fit(X, sample_weight=weights)
    assert ("_divide_by_cells", 600) in routes
    plain = KMeans(600, init="k-means++", refine="none", random_state=0)
    assert model.inertia_ < 1.5 * plain.fit(X, sample_weight=weights).inertia_


def test_a_model_from_centres_searches_every_cell():
    X = np.random.default_rng(0).normal(size=(500, 8))
    model = HierarchicalKMeans.from_centers(X[:100], random_state=0)
    assert_array_equal(np.unique(model.cluster_centers_, axis=0), np.unique(X[:100], axis=0))
    assert_array_equal(model.predict(X), reference.labels_of(X, model.cluster_centers_))


@pytest.mark.parametrize("params", [{"n_probe": 0}, {"n_probe": "all"}, {"metric": "manhattan"}])
def test_a_bad_parameter_is_named(params):
    with pytest.raises(ValueError, match=next(iter(params))):
        HierarchicalKMeans(2, **params).fit(np.eye(4))


def test_centres_sorted_by_place_do_not_overflow_the_list_of_pairs(simd_level):
    """Yinyang's groups come ever nearer to a row. An overflow measures every centre again."""
    n, k = 1024, 8192
    rng = np.random.default_rng(0)
    X = (rng.random((n + k, 2)) @ rng.normal(size=(2, 64))).astype("f4")
    model = KMeans(k, init=X[n:], max_iter=1, algorithm="yinyang").fit(X)
    assert model.history_["distances"][0] < 1.02 * (n + k) * k
