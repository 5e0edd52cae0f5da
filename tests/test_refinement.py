"""Refinement finds the true clusters, and never does harm."""

import numpy as np
import pytest
import reference
import samples
import scipy.sparse as sp
from numpy.testing import assert_array_equal
from sklearn.datasets import load_iris

from kmeans import KMeans

# The published optima for k = 2..10.
IRIS_OPTIMA = [
    152.34795,
    78.851441,
    57.228473,
    46.446182,
    39.039987,
    34.298230,
    29.988944,
    27.786092,
    25.834055,
]

RUSPINI_OPTIMA = [
    89337.832143,
    51063.475046,
    12881.051236,
    10126.719788,
    8575.406876,
    7126.198543,
    6149.639019,
    5181.651840,
    4446.282143,
]


def mixture(n, d, k, separation, skew=0.0, seed=0):
    """Unit Gaussians whose closest centres are `separation` apart."""
    rng = np.random.default_rng(seed)
    pool = rng.uniform(-1, 1, (6 * k, d))
    gaps = reference.squared_distances(pool, pool)
    chosen, nearest = [0], gaps[0]
    while len(chosen) < k:
        chosen.append(nearest.argmax())
        closest, nearest = nearest.max(), np.minimum(nearest, gaps[chosen[-1]])
    truth = pool[chosen] * separation / np.sqrt(closest)
    shares = np.maximum(rng.lognormal(0, skew, k), 0.2)
    return truth[rng.choice(k, n, p=shares / shares.sum())] + rng.normal(size=(n, d)), truth


def misses(X, truth, n_seeds, **params):
    fits = (KMeans(len(truth), random_state=seed, **params).fit(X) for seed in range(n_seeds))
    return sum(reference.centroid_index(model.cluster_centers_, truth) > 0 for model in fits)


def test_defaults_find_every_cluster_of_the_benchmark_sets():
    sets = map(samples.benchmark_set, samples.BENCHMARK_SETS)
    assert sum(misses(X, centers, 20) for X, centers in sets) <= 2


@pytest.mark.parametrize(
    "shape",
    [
        (6000, 2, 50, 5),
        (20_000, 6, 40, 9, 1.0),
        (12_000, 24, 60, 8, 0.7),
        (15_000, 150, 70, 11, 0.6),
        (50_000, 4, 500, 6),
    ],
    ids=str,
)
def test_defaults_find_every_cluster_of_generated_sets(shape):
    X, truth = mixture(*shape)
    assert misses(X, truth, 8) == 0
    assert misses(X, truth, 8, refine="none") > 0


def test_a_cluster_spread_thinly_over_the_others_is_found():
    rng = np.random.default_rng(0)
    truth = 9 * np.eye(41, 200)
    X = np.repeat(truth, [300] * 40 + [40], axis=0) + rng.normal(size=(12_040, 200))
    start = np.concatenate([truth[:40], X[:1]])
    assert reference.centroid_index(KMeans(41, init=start).fit(X).cluster_centers_, truth) == 1
    assert (
        reference.centroid_index(
            KMeans(41, init=start, refine="swap").fit(X).cluster_centers_, truth
        )
        == 0
    )


@pytest.mark.parametrize("form", [np.float32, sp.csr_array, lambda X: X + 1e9])
def test_swaps_repair_a_random_start_with_weights_and_fixed_centres(form):
    X, truth = mixture(5000, 8, 30, 10)
    weights = np.random.default_rng(0).lognormal(0, 1, 5000)
    truth = truth + (1e9 if form(X).max() > 1e8 else 0)
    model = KMeans(30, init="random", n_init=1, fixed_centers=truth[:4], random_state=0)
    model.fit(form(X), sample_weight=weights)
    assert reference.centroid_index(model.cluster_centers_, truth) == 0
    assert_array_equal(model.cluster_centers_[:4], truth[:4].astype(model.cluster_centers_.dtype))


@pytest.mark.parametrize("k", [2, 3, 17])
@pytest.mark.parametrize("kind", samples.KINDS)
def test_more_refinement_never_raises_inertia(kind, k):
    X = kind(np.random.default_rng(k), 3000, 3 + k).astype("f4")
    none, swap, thorough = (
        KMeans(k, refine=name, random_state=0).fit(X) for name in ("none", "swap", "thorough")
    )
    assert none.inertia_ >= swap.inertia_ >= thorough.inertia_
    for model in (swap, thorough):
        assert_array_equal(model.labels_, reference.labels_of(X, model.cluster_centers_))
        assert_array_equal(model.history_[["moved", "shift"]], none.history_[["moved", "shift"]])
        assert model.score(X) == -model.inertia_


def test_the_callback_and_the_counts_describe_the_run_before_refinement():
    X, _ = mixture(6000, 2, 50, 5)
    path = []
    model = KMeans(50, tol=0, random_state=0).fit(
        X, callback=lambda centers, _: path.append(centers)
    )
    plain = KMeans(50, tol=0, refine="none", random_state=0).fit(X)
    assert model.inertia_ < plain.inertia_
    assert model.n_iter_ == len(path) == plain.n_iter_
    assert_array_equal(path[-1], plain.cluster_centers_)
    assert_array_equal(model.cluster_centers_, reference.means(X, model.labels_, path[-1]))


@pytest.mark.parametrize("ending", ["callback", "init"])
def test_auto_does_not_refine_a_callback_s_stop_or_given_centres(ending):
    X, _ = mixture(6000, 2, 50, 5)
    params = {"init": X[:50]} if ending == "init" else {}
    fits = [
        KMeans(50, refine=refine, random_state=0, **params).fit(
            X, callback=lambda *_: ending == "callback"
        )
        for refine in ("auto", "none")
    ]
    assert samples.fingerprint(fits[0]) == samples.fingerprint(fits[1])


def test_refinement_stops_at_the_target():
    X, _ = mixture(6000, 2, 50, 5)
    none, swap = (KMeans(50, init=X[:50], refine=name).fit(X).inertia_ for name in ("none", "swap"))
    model = KMeans(50, init=X[:50], refine="thorough", target_inertia=0.999 * none).fit(X)
    assert swap < model.inertia_ <= 0.999 * none
    assert model.stop_reason_ == "target_inertia"


def assert_thorough_reaches(X, optima):
    for k, optimum in enumerate(optima, 2):
        for seed in range(3):
            model = KMeans(k, refine="thorough", random_state=seed).fit(X)
            assert model.inertia_ == pytest.approx(optimum, rel=1e-7), (k, seed)


def test_thorough_reaches_the_optima_of_iris():
    assert_thorough_reaches(load_iris().data, IRIS_OPTIMA)


def test_thorough_reaches_the_optima_of_ruspini():
    assert_thorough_reaches(samples.r_dataset("cluster", "ruspini"), RUSPINI_OPTIMA)


def test_after_thorough_no_single_row_gains_by_moving():
    X = np.random.default_rng(0).normal(size=(3000, 30))

    def rows_that_would_gain(model):
        squared = reference.squared_distances(X, model.cluster_centers_)
        sizes = model.cluster_sizes_
        own = model.labels_[:, None] == np.arange(3)
        leaving, joining = squared * sizes / (sizes - 1), squared * sizes / (sizes + 1)
        return (np.where(own, np.inf, joining).min(axis=1) < leaving[own]).sum()

    assert rows_that_would_gain(KMeans(3, tol=0, random_state=0).fit(X)) > 0
    assert rows_that_would_gain(KMeans(3, tol=0, refine="thorough", random_state=0).fit(X)) == 0


@pytest.mark.parametrize("refine", ["swap", "thorough"])
def test_a_converged_run_stays_converged_after_refinement(refine):
    X = np.random.default_rng(2).normal(size=(400, 2))
    for seed in range(60 if refine == "swap" else 6):
        n_iter = KMeans(10, refine="none", random_state=seed).fit(X).n_iter_
        assert KMeans(10, max_iter=n_iter, refine=refine, random_state=seed).fit(X).converged_


def test_float32_near_its_limit_is_refined_without_overflow():
    model = KMeans(2, refine="thorough", random_state=0).fit(np.float32([[-3e38], [3e38], [2e38]]))
    assert sorted(model.cluster_sizes_) == [1, 2]
