"""Fits give the exact labels and means, and the same bits however they are computed."""

import itertools
import math

import numpy as np
import pytest
import reference
import samples
import scipy.sparse as sp
from conftest import LEVELS
from numpy.testing import assert_allclose, assert_array_equal, assert_array_max_ulp
from scipy.spatial.distance import cdist

from kmeans import KMeans, kmeans_plusplus
from kmeans._algorithms.plan import ALGORITHMS
from kmeans._algorithms.seeding import SEEDERS
from kmeans_core import native

pytestmark = pytest.mark.filterwarnings("ignore:Number of distinct clusters")

INT8_LEVELS = [level for level in LEVELS if level != "baseline"]
SHAPES = [
    (9001, 1, 7),
    (12345, 2, 61),
    (7000, 3, 300),
    (5003, 5, 2),
    (6000, 9, 33),
    (4100, 16, 100),
    (3000, 37, 270),
    (2500, 131, 19),
]


def make_case(seed, kind, shape):
    n, d, k = shape
    rng = np.random.default_rng([seed, n])
    X = kind(rng, n, d).astype(rng.choice(["f4", "f8"]))
    weights = samples.some_weights(rng, n) if rng.random() < 0.4 else None
    return rng, X, weights, k


def configurations(algorithms=ALGORITHMS):
    """Yield options for each algorithm at each SIMD level, cycling through thread counts."""
    threads = itertools.cycle([1, 2, 3, 2, 1, 2, 5])
    for level, algorithm in itertools.product(LEVELS, algorithms):
        native.use_simd_level(level)
        yield {"algorithm": algorithm, "n_threads": next(threads)}


def assert_same_in_all_configurations(X, weights, algorithms=ALGORITHMS, **params):
    first = None
    for options in configurations(algorithms):
        model = KMeans(**params, **options).fit(X, sample_weight=weights)
        first = first or samples.fingerprint(model)
        assert samples.fingerprint(model) == first, (native.simd_level(), options)
    return model


@pytest.mark.parametrize(
    ("seed", "kind", "shape"),
    [
        (seed, kind, shape)
        for seed, kind in enumerate(samples.KINDS)
        for shape in SHAPES[seed % 2 :: 2]
    ],
)
def test_all_configurations_give_the_same_exact_fit(seed, kind, shape):
    _, X, weights, k = make_case(seed, kind, shape)
    model = assert_same_in_all_configurations(
        X, weights, n_clusters=k, max_iter=8, random_state=seed
    )

    squared = reference.squared_distances(X, model.cluster_centers_)
    assert_array_equal(model.labels_, squared.argmin(axis=1))
    assert_array_equal(model.predict(X), model.labels_)
    costs = squared.min(axis=1) * (1 if weights is None else weights)
    assert_array_max_ulp(model.inertia_, math.fsum(costs), 1)
    assert_allclose(model.cluster_inertia_, np.bincount(model.labels_, costs, k), rtol=1e-12)
    assert_array_equal(model.cluster_sizes_, np.bincount(model.labels_, minlength=k))
    assert model.score(X, sample_weight=weights) == -model.inertia_


@pytest.mark.parametrize("shape", [(5000, 2, 9), (3000, 7, 40), (2100, 21, 6)], ids=str)
@pytest.mark.parametrize(("seed", "kind"), list(enumerate(samples.KINDS)))
def test_each_update_is_the_true_mean(seed, kind, shape):
    rng, X, weights, k = make_case(100 + seed, kind, shape)
    path = [samples.distinct_rows(rng, X if weights is None else X[weights > 0], k)]
    KMeans(k, init=path[0], max_iter=4, tol=0).fit(
        X, sample_weight=weights, callback=lambda centers, _: path.append(centers)
    )
    steps = [(old, reference.labels_of(X, old), new) for old, new in itertools.pairwise(path)]
    # A step that relocates an empty cluster is not a plain mean.
    steps = [step for step in steps if np.bincount(step[1], weights, k).all()]
    assert steps
    for old, labels, new in steps:
        assert_array_max_ulp(new, reference.means(X, labels, old, weights), 1)


def test_a_long_fit_follows_the_reference(algorithm):
    rng = np.random.default_rng(0)
    X = samples.uniform(rng, 4000, 3).astype("f4")
    model = KMeans(10, init=X[:10], tol=0, algorithm=algorithm).fit(X)
    assert model.n_iter_ > 20
    assert_array_equal(model.cluster_centers_, reference.lloyd(X, X[:10], model.n_iter_))


@pytest.mark.parametrize("d", [2, 12, 70])
def test_bounds_hold_until_convergence(d):
    X = samples.blobs(np.random.default_rng(d), 20_000, d, k=30, sd=4).astype("f4")
    model = assert_same_in_all_configurations(
        X, None, n_clusters=70, init=X[:70], tol=0, max_iter=60
    )
    assert model.n_iter_ > 30


def test_restarts_and_empty_clusters_give_the_same_bits():
    X = samples.duplicates(np.random.default_rng(0), 8000, 3)
    assert_same_in_all_configurations(
        X, None, n_clusters=40, init="random", n_init=3, random_state=1
    )
    assert_same_in_all_configurations(X, None, n_clusters=40, init=np.full((40, 3), 1e40))


@pytest.mark.parametrize(("d", "dtype"), [(2, "f8"), (5, "f4"), (45, "f4")])
@pytest.mark.parametrize("init", SEEDERS)
def test_seeding_and_refinement_give_the_same_bits(init, d, dtype):
    rng = np.random.default_rng(d)
    X = samples.blobs(rng, 4000, d, k=25, sd=0.4).astype(dtype)
    weights = samples.some_weights(rng, 4000) ** 0.2 if d == 5 else None
    refine = "thorough" if init == "random" else "swap"
    algorithms = ["filtering", "auto"] if init == "hierarchical" else ["filtering", "elkan", "auto"]
    params = {"n_clusters": 20, "init": init, "n_init": 1, "refine": refine, "random_state": 0}
    assert_same_in_all_configurations(X, weights, algorithms, **params)


@pytest.mark.parametrize("d", [40, 300])
def test_diffuse_rows_in_many_dimensions(d):
    """Centres crowd near the origin, where the int8 screen bounds the error of dot products."""
    X = np.random.default_rng(d).standard_t(5, (6000, d)).astype("f4")
    model = assert_same_in_all_configurations(X, None, n_clusters=130, init=X[:130], max_iter=5)
    assert_array_equal(model.labels_, reference.labels_of(X, model.cluster_centers_))


def test_threads_that_share_one_set_of_sums_give_the_same_bits():
    X = np.random.default_rng(0).normal(size=(3000, 900))
    fits = [KMeans(500, init=X[:500], max_iter=3, n_threads=t).fit(X) for t in (1, 4)]
    assert samples.fingerprint(fits[0]) == samples.fingerprint(fits[1])


@pytest.mark.parametrize("k", [3, 45, 300])
@pytest.mark.parametrize("kind", [samples.uniform, samples.lattice, samples.heavy_tails])
def test_sparse_fits_are_exact_and_reproducible(kind, k):
    rng, dense, weights, _ = make_case(k, kind, (4000, 90, k))
    dense *= rng.random(dense.shape) < 0.08
    X = sp.csr_array(dense)
    scanning = [name for name in ALGORITHMS if name != "filtering"]
    model = assert_same_in_all_configurations(
        X, weights, scanning, n_clusters=k, max_iter=6, random_state=0
    )

    squared = reference.squared_distances(dense, model.cluster_centers_)
    assert_allclose(squared[np.arange(4000), model.labels_], squared.min(axis=1), rtol=1e-12)
    assert_array_equal(model.predict(X), model.labels_)
    assert_array_equal(model.transform(X).astype("f4"), np.sqrt(squared).astype("f4"))
    start = model.cluster_centers_[model.cluster_weights_ > 0]
    step = KMeans(len(start), init=start, max_iter=1).fit(X, sample_weight=weights)
    labels = KMeans.from_centers(start).predict(X)
    assert_array_max_ulp(step.cluster_centers_, reference.means(dense, labels, start, weights), 1)


@pytest.mark.parametrize(
    "shape", [(3000, 2, 1), (3001, 4, 600), (900, 33, 70), (600, 259, 290)], ids=str
)
@pytest.mark.parametrize(("seed", "kind"), list(enumerate(samples.KINDS)))
def test_queries_equal_the_reference(seed, kind, shape):
    rng, X, _, k = make_case(200 + seed, kind, shape)
    centers = X[rng.integers(len(X), size=k)].astype("f8")
    squared = reference.squared_distances(X, centers)
    ranking = squared.argsort(axis=1, kind="stable")
    model = KMeans.from_centers(centers)
    for level in LEVELS:
        native.use_simd_level(level)
        assert_array_equal(model.predict(X), ranking[:, 0])
        assert_array_equal(model.predict(X[:3]), ranking[:3, 0])
        assert_array_equal(model.transform(X), np.sqrt(squared))
        for rank, n in [(1, len(X)), (min(k, 5), len(X)), (k, 40), (min(k, 2), 2)]:
            distances, indices = model.nearest_centers(X[:n], rank)
            assert_array_equal(indices, ranking[:n, :rank])
            assert_array_equal(distances, np.sqrt(np.take_along_axis(squared[:n], indices, 1)))


@pytest.mark.parametrize("d", [8, 64, 1000])
def test_screens_cannot_misjudge_rows_on_a_bisector(simd_level, d):
    rng = np.random.default_rng(d)
    centers = rng.normal(size=(128, d)) * rng.lognormal(0, 1, (128, 1))
    centers[64:] = centers[:64] + 0.05 * rng.normal(size=(64, d))
    pair = rng.integers(64, size=1500)
    fraction = 0.5 + rng.choice([-1, 1], (1500, 1)) * 10 ** rng.uniform(-16, -1, (1500, 1))
    X = fraction * centers[pair] + (1 - fraction) * centers[pair + 64]
    assert_array_equal(KMeans.from_centers(centers).predict(X), reference.labels_of(X, centers))


@pytest.mark.parametrize("n_nearest", [1, 2])
@pytest.mark.parametrize("simd_level", INT8_LEVELS, indirect=True)
def test_int8_bound_holds_when_all_errors_favour_the_wrong_center(simd_level, n_nearest):
    """Every feature of a row and of two centres is rounded by almost half a step, so that the
    approximations mislead by 99% of what the bound allows. That is for levels with an int8 dot
    product instruction; the others quantise centres with a coarser step."""
    rng = np.random.default_rng(0)
    grid = rng.integers(-20, 20, (100, 256)).astype("f8")
    direction = rng.choice([-1.0, 1.0], grid.shape)
    grid[:, 0], direction[:, 0] = 127, 0  # The largest feature makes the step 1.
    X = grid + 0.499 * direction
    right = grid + 3.501 * direction
    wrong = grid - (2.499 + (np.arange(256) < 3)) * direction
    # A majority of zero centres keeps the screen's origin at zero. Copies of the rows take the
    # ranks before the one under test.
    centers = np.concatenate([wrong, right, *[X] * (n_nearest - 1), np.zeros((2000, 256))])
    expected = reference.squared_distances(X, centers).argsort(axis=1)[:, :n_nearest]
    assert_array_equal(expected[:, -1], 100 + np.arange(100))
    assert_array_equal(reference.labels_of(X.round(), centers[:200].round()), np.arange(100))

    index = native.CenterIndex(centers)
    indices = index.search(X, n_nearest, 1, path=native.SearchPath.INT8).indices
    assert index.last_path == native.SearchPath.INT8
    assert_array_equal(indices, expected)


@pytest.mark.parametrize("trials", [1, 5, 40])
@pytest.mark.parametrize("shape", [(20_000, 2, 50), (5000, 6, 60), (4000, 40, 60)], ids=str)
@pytest.mark.parametrize("kind", [samples.blobs, samples.uniform, samples.far_groups])
def test_plusplus_draws_the_reference_rows(kind, shape, trials):
    _, X, weights, k = make_case(trials, kind, shape)
    k = min(k, 400 // trials)
    expected = reference.plusplus(X, k, np.random.default_rng(7), trials, weights)
    for options in configurations(["auto"]):
        centers, rows = kmeans_plusplus(
            X,
            k,
            sample_weight=weights,
            random_state=7,
            n_local_trials=trials,
            n_threads=options["n_threads"],
        )
        assert_array_equal(rows, expected)
        assert_array_equal(centers, X[rows])


@pytest.mark.parametrize(("k", "scale"), [(3, 1e-60), (4, 1e60)])
@pytest.mark.parametrize("level", INT8_LEVELS)
def test_a_second_int8_level_spares_distances_and_changes_no_label(level, k, scale):
    native.use_simd_level(level)
    X = np.random.default_rng(0).random((9000, 509)) * scale
    start = X[: 10 * k].reshape(k, 10, -1).mean(axis=1)

    def assign(rows):
        dataset = native.Dataset(native.Rows(rows), 1)
        dataset.enable_int8(cache=True)
        clustering = native.Clustering(dataset, k, native.Algorithm.LLOYD)
        clustering.set_centers(start, reset=True)
        exact_per_row = clustering.assign().n_distances / len(rows) - k
        return clustering.measure(with_labels=True).labels, exact_per_row

    labels, exact_per_row = assign(X)
    assert exact_per_row < 0.75 * assign(X[:8000])[1]  # So few rows take only one level.
    assert_array_equal(labels, cdist(X, start, "sqeuclidean").argmin(axis=1))
