"""`choose_k` and `propagate_labels`."""

import itertools

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
import samples
import scipy.sparse as sp
import sklearn.cluster
import sklearn.datasets
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist, pdist

import kmeans
from kmeans import KMeans, choose_k, propagate_labels
from kmeans.metrics import silhouette_score

plt.switch_backend("Agg")

methods = pytest.mark.parametrize("method", ["silhouette", "elbow", "gap"])


def separated(k, d, n=1500, seed=0, gap=9):
    rng, truth = np.random.default_rng(seed), []
    while len(truth) < k:
        center = rng.uniform(0, 1.7 * gap * k ** (1 / d), d)
        truth += [center] * bool(not truth or cdist([center], truth).min() > gap)
    return np.array(truth)[np.arange(n) % k] + rng.normal(size=(n, d))


@pytest.mark.parametrize("name", ["separate", "overlapping", "rings"])
def test_the_default_finds_the_true_k_of_benchmark_sets(name):
    X, centers = samples.benchmark_set(name)
    assert choose_k(X, range(2, 26), random_state=0, verbose=0).best_k == len(centers)


def test_the_default_finds_the_four_groups_of_ruspini():
    assert choose_k(samples.r_dataset("cluster", "ruspini"), random_state=0).best_k == 4


@methods
@pytest.mark.parametrize("d", [12, 30])
def test_every_method_finds_separate_clusters(method, d):
    choice = choose_k(separated(5, d, 600), method=method, random_state=0, n_references=5)
    assert choice.best_k == choice.candidates[0] == 5
    assert [line.split()[0] for line in str(choice).splitlines() if "<- best" in line] == ["5"]
    assert choice.models[5].cluster_centers_.shape == (5, d)


@pytest.mark.parametrize("max_k", [15, 30, 60])
@pytest.mark.parametrize("d", [2, 8])
def test_the_elbow_does_not_depend_on_how_far_the_search_goes(max_k, d):
    assert choose_k(separated(12, d), range(1, max_k + 1), "elbow", random_state=0).best_k == 12


NOISE = {
    "uniform": lambda rng, n, d: rng.random((n, d)),
    "normal": lambda rng, n, d: rng.normal(size=(n, d)),
    "stretched": lambda rng, n, d: (
        rng.normal(size=(n, d)) * 0.3 ** np.arange(d) @ rng.normal(size=(d, d))
    ),
}


@pytest.mark.parametrize("kind", NOISE)
@pytest.mark.parametrize(("n", "d"), [(800, 1), (200, 2), (2000, 2), (1000, 3), (500, 20)])
@pytest.mark.parametrize("method", ["silhouette", "elbow"])
def test_noise_has_no_clear_k(method, n, d, kind):
    choice = choose_k(
        NOISE[kind](np.random.default_rng(n), n, d), range(1, 16), method, random_state=0
    )
    assert choice.best_k is None
    assert str(choice).splitlines()[-1].startswith("No clear k")


@pytest.mark.parametrize("kind", NOISE)
def test_the_gap_of_noise_is_at_one(kind):
    assert (
        choose_k(
            NOISE[kind](np.random.default_rng(0), 400, 3), range(1, 6), "gap", random_state=0
        ).best_k
        == 1
    )


SKEWED_NOISE = {
    "lognormal": lambda rng: rng.lognormal(size=(300, 4)),
    "exponential": lambda rng: rng.exponential(size=(300, 2)),
    "pareto": lambda rng: rng.pareto(2, (300, 3)),
    "student": lambda rng: rng.standard_t(3, (300, 3)),
    "joint student": lambda rng: rng.normal(size=(300, 4)) / rng.chisquare(3, (300, 1)) ** 0.5,
    "correlated": lambda rng: rng.normal(size=(300, 4)) @ rng.normal(size=(4, 4)),
    "mixed": lambda rng: rng.exponential(size=(300, 3)) @ rng.normal(size=(3, 3)),
    "binary": lambda rng: rng.random((300, 15)) < 0.05,
    "correlated binary": lambda rng: rng.normal(size=(300, 12)) + rng.normal(size=(300, 1)) > 2,
    "counts": lambda rng: rng.poisson(0.5, (300, 3)),
    "shuffled": lambda rng: rng.permuted(sklearn.datasets.load_wine().data, axis=0),
}


@methods
@pytest.mark.parametrize("kind", SKEWED_NOISE)
def test_skewed_noise_seldom_gets_a_k(method, kind):
    tables = [SKEWED_NOISE[kind](np.random.default_rng(seed)) for seed in range(10)]
    ks = [choose_k(X, range(1, 6), method, random_state=0, n_references=2).best_k for X in tables]
    assert sum(k not in (None, 1) for k in ks) <= 1


@methods
def test_a_cluster_too_rare_for_a_sample_is_found(method):
    X = np.random.default_rng(0).normal(size=(100_020, 2))
    X[-20:, 0] += 300
    choice = choose_k(X, range(1, 5), method, random_state=0, n_references=2, sample_size=1000)
    assert choice.best_k == choice.candidates[0] == 2
    assert "rare rows" in choice.verdict


@pytest.mark.parametrize("kind", ["lognormal", "pareto", "student"])
def test_the_extremes_of_many_rows_are_no_rare_cluster(kind):
    rng = np.random.default_rng(0)
    X = np.vstack([SKEWED_NOISE[kind](rng) for _ in range(100)])
    assert choose_k(X, range(1, 5), random_state=0, sample_size=1000).best_k is None


@pytest.mark.parametrize("n_columns", [40, 1000])
def test_sparse_binary_noise_has_no_clear_k(n_columns):
    X = sp.csr_array(np.random.default_rng(0).random((200, n_columns)) < 3 / n_columns)
    assert choose_k(X, range(2, 6), random_state=0).best_k is None


def test_skewed_noise_has_no_clear_k_as_distances():
    X, estimator = SKEWED_NOISE["lognormal"](np.random.default_rng(0)), WITHOUT_AXES["precomputed"]
    assert choose_k(cdist(X, X), range(2, 6), estimator=estimator[1], random_state=0).best_k is None


@methods
def test_a_grid_and_skewed_clusters_are_found(method):
    rng, at = np.random.default_rng(0), np.arange(450)
    grid = 6 * np.c_[np.divmod(at % 9, 3)] + rng.normal(size=(450, 2))
    skewed = 20 * np.eye(4)[at % 3] + rng.lognormal(0, 0.8, (450, 4))
    for X, k in (grid, 9), (skewed, 3), (samples.r_dataset("cluster", "ruspini"), 4):
        assert choose_k(X, method=method, random_state=0, n_references=5).best_k == k


def test_the_tails_of_skewed_clusters_are_not_counted():
    X = np.random.default_rng(3).lognormal(size=(900, 4)) + 12 * np.eye(4)[np.arange(900) % 3]
    choice = choose_k(X, range(2, 8), random_state=0)
    assert choice.best_k == 3 < choice.ks[choice.scores.argmax()]


def test_a_gap_that_rises_on_through_long_clusters_is_taken_at_its_bend():
    X = np.random.default_rng(0).lognormal(1.5 * np.eye(4)[np.arange(900) % 4], 0.3)
    choice = choose_k(X, method="gap", random_state=0, n_references=5)
    assert choice.best_k == 4 < choice.ks[choice.scores.argmax()]


@pytest.mark.parametrize("name", ["separate", "rings"])
def test_the_gap_does_not_stop_below_a_far_higher_one(name):
    X = samples.benchmark_set(name)[0]
    choice = choose_k(X, range(1, 21), "gap", random_state=0, n_references=3, sample_size=900)
    assert choice.best_k == 15


def test_the_rule_of_r_may_stop_early_and_points_to_the_higher_gap():
    X = separated(5, 4, 600)
    assert choose_k(X, method="gap", random_state=0, n_references=5).best_k == 5
    choice = choose_k(X, method="gap", random_state=0, n_references=5, reference="pca")
    assert choice.candidates[:2] == [1, 5]
    assert "far higher at k=5" in choice.verdict


@methods
@pytest.mark.parametrize("X", [np.ones((40, 3)), np.eye(3), [[0.0], [1]], [[0, 5], [1, 5], [3, 5]]])
def test_equal_or_few_rows_get_no_k(method, X):
    assert choose_k(X, method=method, random_state=0, n_references=2).best_k in (None, 1)


@pytest.mark.parametrize("reference", ["pca", "uniform"])
@pytest.mark.parametrize("power", [1, 2])
def test_the_gap_is_the_reference(reference, power):
    rng = np.random.default_rng(0)
    X = separated(3, 2, 150) @ [[1, 1], [0, 0.4]]
    axes = np.linalg.svd(X - X.mean(axis=0))[2] if reference == "pca" else np.eye(2)
    low, high = (X @ axes.T).min(axis=0), (X @ axes.T).max(axis=0)

    def log_dispersions(rows):
        fits = (
            sklearn.cluster.KMeans(k, n_init=2, random_state=0).fit_predict(rows)
            for k in (1, 2, 3, 4)
        )
        return [
            np.log(sum((pdist(rows[of == j]) ** power).sum() / (of == j).sum() for j in set(of)))
            for of in fits
        ]

    noise = np.array([log_dispersions(rng.uniform(low, high, X.shape) @ axes) for _ in range(100)])
    choice = choose_k(
        X,
        range(1, 5),
        "gap",
        KMeans(n_init=2),
        random_state=0,
        n_references=100,
        reference=reference,
        power=power,
        verbose=0,
    )
    assert_allclose(choice.scores, noise.mean(axis=0) - log_dispersions(X), atol=0.025 * power)
    assert_allclose(choice.errors, noise.std(axis=0), rtol=0.4)


def test_the_gap_of_usarrests_is_as_in_r():
    # The published output of R's clusGap, from 50 references.
    gaps = [0.1798804, 0.2363409, 0.2576588, 0.2942199, 0.2814197]
    errors = [0.036532, 0.03394132, 0.03635372, 0.03615597, 0.03950085]
    X = samples.r_dataset("datasets", "USArrests")
    X = (X - X.mean(axis=0)) / X.std(axis=0, ddof=1)
    choice = choose_k(
        X,
        range(1, 6),
        "gap",
        KMeans(n_init=10),
        random_state=0,
        n_references=200,
        reference="pca",
        power=1,
        verbose=0,
    )
    assert_allclose(choice.scores, gaps, atol=0.02)
    assert_allclose(choice.errors, errors, atol=0.008)
    assert choice.ks[choice.scores.argmax()] == 4


def test_models_are_those_of_separate_fits():
    X = pd.DataFrame(samples.blobs(np.random.default_rng(0), 3000, 2), columns=["a", "b"])
    weights = np.arange(3000) % 3
    choice = choose_k(X, [300, 2, 9], "elbow", sample_weight=weights, random_state=4)
    for k, model in choice.models.items():
        assert samples.fingerprint(model) == samples.fingerprint(
            KMeans(k, random_state=4).fit(X, sample_weight=weights)
        )
        assert model.feature_names_in_.tolist() == ["a", "b"]


def test_a_sampled_silhouette_reports_its_error():
    X = separated(4, 3, 4000, gap=3)
    exact = choose_k(X, [4], random_state=0)
    assert exact.errors.tolist() == [0]
    assert exact.scores[0] == pytest.approx(silhouette_score(X, exact.models[4].labels_))
    trials = [
        choose_k(X, [4], estimator=exact.models[4], random_state=seed, sample_size=300)
        for seed in range(25)
    ]
    misses = [(trial.scores[0] - exact.scores[0]) / trial.errors[0] for trial in trials]
    assert 0.3 < np.sqrt(np.mean(np.square(misses))) < 1.3


@methods
def test_samples_and_weights(method):
    X = np.vstack([separated(4, 5, 6000), np.random.default_rng(0).normal(0, 99, (500, 5))])
    choice = choose_k(
        X,
        range(1, 8),
        method,
        sample_weight=np.arange(6500) < 6000,
        random_state=0,
        sample_size=400,
        n_references=5,
    )
    assert choice.best_k == 4


@pytest.mark.parametrize(
    "estimator",
    [
        kmeans.KMedoids(metric="manhattan"),
        kmeans.SphericalKMeans(),
        kmeans.TrimmedKMeans(),
        kmeans.MiniBatchKMeans(),
        sklearn.cluster.KMeans(n_init=5),
    ],
    ids=repr,
)
@pytest.mark.parametrize("container", [pl.DataFrame, sp.csr_array])
def test_other_estimators(estimator, container):
    X = 9 * np.eye(6)[np.arange(400) % 4] + np.random.default_rng(0).normal(size=(400, 6))
    choice = choose_k(container(X), range(2, 7), estimator=estimator, random_state=0)
    assert choice.best_k == 4
    assert type(choice.models[4]) is type(estimator)
    assert not hasattr(estimator, "labels_")


@methods
def test_as_many_distinct_rows_as_clusters(method):
    assert (
        choose_k(
            np.array([[0, 0], [1, 1], [9, 4]]).repeat(20, axis=0),
            range(1, 7),
            method,
            random_state=0,
            n_references=3,
        ).best_k
        == 3
    )


@methods
def test_the_plot_shows_the_scores_and_the_choice(method):
    choice = choose_k(
        separated(3, 4, 900), range(1, 7), method, random_state=0, n_references=3, sample_size=300
    )
    ax = choice.plot()
    shown = choice.inertia if method == "elbow" else choice.scores[np.isfinite(choice.scores)]
    assert_array_equal(ax.lines[0].get_ydata(), shown)
    assert ax.containers[0].has_yerr == (method != "elbow")
    assert list(ax.lines[-1].get_xdata()) == [3, 3]
    plt.close(ax.figure)


def test_progress_is_shown_on_request(capsys):
    choose_k(np.eye(4), [2], verbose=1)
    assert "choosing k" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"ks": 3}, "'ks' parameter"),
        ({"ks": [0, 1]}, "'ks' parameter"),
        ({"ks": [2, 5]}, "n_samples=4 should be >= n_clusters=5"),
        ({"ks": range(2, 10**9)}, "n_clusters=999999999"),
        ({"ks": itertools.count(2)}, "n_clusters=5"),
        ({"method": "best"}, "'method' parameter"),
        ({"estimator": KMeans}, "'estimator' parameter"),
        ({"method": "gap"}, "dense"),
    ],
)
def test_bad_requests_are_refused(params, message):
    with pytest.raises(ValueError, match=message):
        choose_k(sp.csr_array(np.eye(4)), **params)


@pytest.mark.parametrize("container", [np.asarray, sp.coo_array, pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("fraction", [1, 0.3])
def test_propagated_labels_are_the_reference(container, fraction):
    rng = np.random.default_rng(0)
    X = samples.blobs(rng, 500, 3, sd=2)
    y = np.where(rng.random(500) < 0.05, rng.integers(9, size=500), -1)
    y.flags.writeable = False
    model = KMeans(8, random_state=0).fit(container(X))
    expected, distances = y.copy(), cdist(X, model.cluster_centers_)
    for j in range(8):
        members = np.flatnonzero(model.labels_ == j)
        near = members[distances[members, j].argsort()][
            : int(np.ceil(round(fraction * len(members), 9)))
        ]
        expected[near[y[near] < 0]] = y[y >= 0][distances[y >= 0, j].argmin()]
    assert_array_equal(propagate_labels(model, container(X), y, fraction), expected)


def test_text_labels_spread_and_outliers_get_none():
    X = [[1], [2], [10], [12], [500]]
    model = kmeans.TrimmedKMeans(2, trim=0.2, init=[[0], [9]]).fit(X)
    assert propagate_labels(model, X, ["a", -1, -1, "b", -1]).tolist() == ["a", "a", "b", "b", -1]
    for y, message in (
        ([-1] * 5, "no label"),
        ([1, 2], "each of the 5 rows"),
        (np.array(["a", -1, -1, "b", -1]), "the text '-1'"),
    ):
        with pytest.raises(ValueError, match=message):
            propagate_labels(model, X, y)


def test_representatives_of_many_rows_with_ties():
    X = samples.lattice(np.random.default_rng(0), 30_000, 2)
    model = KMeans.from_centers(X[:90] + 0.25)
    assert_array_equal(
        model.representatives(X, 40),
        cdist(model.cluster_centers_, X).argsort(kind="stable")[:, :40],
    )
    with pytest.raises(ValueError, match="n=4 should be <= n_samples=3"):
        model.representatives(X[:3], 4)


WITHOUT_AXES = {
    "sparse": (sp.csr_array, KMeans()),
    "precomputed": (lambda X: cdist(X, X), kmeans.KMedoids(metric="precomputed", n_init=1)),
    "sparse medians": (sp.csr_array, kmeans.KMedians()),
    "wide": (lambda X: sp.csr_array(np.pad(X, ((0, 0), (0, 700)))), KMeans()),
    **{
        name: (
            lambda X, name=name: cdist(X, X, name),
            kmeans.KMedoids(metric="precomputed", n_init=1),
        )
        for name in ("cityblock", "chebyshev", "sqeuclidean")
    },
    "another library's": (
        lambda X: cdist(X, X),
        sklearn.cluster.AgglomerativeClustering(metric="precomputed", linkage="average"),
    ),
    "haversine": (lambda X: X / 100, kmeans.KMedoids(metric="haversine", n_init=1)),
}


@pytest.mark.parametrize("kind", WITHOUT_AXES)
def test_rows_without_axes_are_compared_with_noise_too(kind):
    convert, estimator = WITHOUT_AXES[kind]
    for X, k in (np.random.default_rng(0).random((700, 2)), None), (blobs_of(4, 2), 4):
        assert choose_k(convert(X), range(2, 8), estimator=estimator, random_state=0).best_k == k


def blobs_of(k, d):
    rows = 12 * np.c_[np.divmod(np.arange(700) % k, 2)]
    return np.pad(rows, ((0, 0), (0, d - 2))) + np.random.default_rng(0).normal(size=(700, d))


def test_topics_are_found_in_sparse_text_though_their_silhouette_is_low():
    rng = np.random.default_rng(0)
    is_topical = np.arange(300) // 100 == np.arange(600)[:, None] % 3
    X = sp.csr_array(rng.random((600, 300)) < 0.03 + 0.25 * is_topical)
    choice = choose_k(X, range(2, 7), estimator=kmeans.SphericalKMeans(), random_state=0)
    assert (choice.best_k, choice.scores.max() < 0.25) == (3, True)


@pytest.mark.parametrize("n", [1000, 5000])
@pytest.mark.parametrize("seed", range(3))
def test_weights_make_no_clusters_in_noise(n, seed):
    rng = np.random.default_rng(seed)
    X, weights = rng.random((n, 2)), rng.lognormal(0, 1.5, n)
    assert choose_k(X, sample_weight=weights, random_state=0).best_k is None


@pytest.mark.parametrize(
    "estimator",
    [
        sklearn.cluster.AgglomerativeClustering(),
        kmeans.ConstrainedKMeans(size_min=560, size_max=1500),
        KMeans(fixed_centers=[[0, 0], [0, 12]]),
    ],
    ids=repr,
)
def test_estimators_with_needs_of_their_own(estimator):
    X = np.tile(blobs_of(4, 2), (4, 1))
    assert choose_k(X, range(2, 6), estimator=estimator, random_state=0).best_k == 4


def test_the_elbow_keeps_to_what_the_estimator_can_do():
    X, fixed = blobs_of(4, 2), KMeans(fixed_centers=[[0, 0], [0, 12]])
    assert choose_k(X, range(2, 9), "elbow", fixed, random_state=0).best_k == 4
    assert choose_k(X, estimator=fixed, random_state=0).ks.tolist() == list(range(2, 14))
    limited = kmeans.ConstrainedKMeans(size_min=90, size_max=400)
    choice = choose_k(X, None, "elbow", limited, random_state=0)
    assert (choice.ks.tolist(), choice.best_k) == (list(range(2, 8)), 4)
    with pytest.raises(ValueError, match="inertia_"):
        choose_k(X, range(2, 9), "elbow", sklearn.cluster.AgglomerativeClustering())


def test_one_feature_may_be_a_vector_for_the_estimator_that_takes_one():
    x = blobs_of(6, 2)[:, 0]
    choice = choose_k(x, estimator=kmeans.KMeans1D(), random_state=0)
    assert choice.best_k == 3
    few = np.where(np.arange(700) < 6, np.arange(700) // 2, -1)
    assert_array_equal(propagate_labels(choice.models[3], x, few), np.arange(700) % 6 // 2)
    with pytest.raises(ValueError, match="uint8, which cannot hold"):
        propagate_labels(choice.models[3], x, few.astype("u1"))


@methods
def test_one_row_may_outweigh_all_the_others(method):
    X, weights = np.tile(blobs_of(4, 2), (9, 1)), np.r_[1e7, np.ones(6299)]
    choice = choose_k(X, range(2, 8), method, None, weights, 0, n_references=2)
    assert np.isfinite(choice.scores[:4]).all()
