"""What every variant of k-means promises."""

import pickle
from itertools import product

import numpy as np
import pandas as pd
import polars as pl
import pytest
import reference
import samples
import scipy.sparse as sp
from conftest import LEVELS
from estimators import VARIANTS, bits, make
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning, NotFittedError

import kmeans
from kmeans_core import native


def variants_except(*excluded):
    return pytest.mark.parametrize("cls", [cls for cls in VARIANTS if cls not in excluded])


def variants_with_methods(*shared):
    """Pair every variant with each of the shared methods, and add those of single variants."""
    own = [
        (kmeans.FuzzyCMeans, "predict_proba"),
        (kmeans.KHarmonicMeans, "predict_proba"),
        (kmeans.MiniBatchKMeans, "partial_fit"),
        (kmeans.ConstrainedKMeans, "allocate"),
    ]
    return pytest.mark.parametrize(("cls", "method"), [*product(VARIANTS, shared), *own])


variants = variants_except()
overlapping = pytest.mark.filterwarnings("ignore:.*run together", "ignore:Number of distinct")


@overlapping
@pytest.mark.parametrize(
    ("n", "d", "k", "dtype", "weighted", "sparse"),
    [
        (6000, 3, 7, "f8", False, False),
        (2500, 37, 35, "f4", True, False),
        (1500, 60, 9, "f8", True, True),
    ],
)
@variants
def test_the_same_bits_on_any_threads_and_simd_level(cls, n, d, k, dtype, weighted, sparse):
    rng = np.random.default_rng(d)
    X = samples.blobs(rng, n, d, sd=3).astype(dtype)
    X = sp.csr_array(X * (rng.random(X.shape) < 0.4)) if sparse else X
    weights = samples.some_weights(rng, n) if weighted else None

    def result(level, threads):
        native.use_simd_level(level)
        model = make(cls, k, n, n_threads=threads).fit(X, sample_weight=weights)
        return bits(model), model.transform(X[:300]).tobytes(), model.predict(X).tobytes()

    expected = result(LEVELS[-1], 1)
    for at, level in enumerate(LEVELS):
        assert result(level, 2 + at % 3) == expected


LAYOUTS = {
    "uint8": lambda X: X.astype("u1"),
    "int64 by column": lambda X: np.asfortranarray(X.astype("i8")),
    "big-endian": lambda X: X.astype(">f8"),
    "big-endian by column": lambda X: X.astype(">i2", "F"),
    "strided": lambda X: np.repeat(X, 2, axis=1)[::-1, ::2][::-1],
    "list": lambda X: X.tolist(),
    "pandas": pd.DataFrame,
    "polars": pl.DataFrame,
}


@overlapping
@pytest.mark.parametrize("layout", LAYOUTS)
@variants
def test_every_layout_gives_the_same_bits(cls, layout):
    X = (samples.blobs(np.random.default_rng(1), 1200, 9) * 8 + 120).round()
    X.flags.writeable = False
    held = LAYOUTS[layout](X)
    model, expected = make(cls, 6, len(X)).fit(held), make(cls, 6, len(X)).fit(X)
    assert bits(model, "feature_names_in_") == bits(expected)
    assert_array_equal(model.predict(held), expected.predict(X))
    assert_array_equal(model.transform(held), expected.transform(X))


@overlapping
@variants
def test_sparse_rows_give_the_result_of_dense_ones(cls):
    rng = np.random.default_rng(2)
    X = samples.blobs(rng, 500, 20, 5) * (rng.random((500, 20)) < 0.8)
    X[X < -3] = 0
    model, expected = make(cls, 5, 500).fit(sp.coo_array(X)), make(cls, 5, 500).fit(X)
    assert_array_equal(model.labels_, expected.labels_)
    assert_allclose(model.cluster_centers_, expected.cluster_centers_, atol=1e-9)
    assert_allclose(model.transform(sp.csr_array(X)), expected.transform(X), atol=1e-9)


@overlapping
@variants
def test_a_row_of_weight_zero_has_no_effect(cls):
    rng = np.random.default_rng(3)
    X, weights = samples.blobs(rng, 6000, 4, sd=2), rng.integers(0, 4, 6000).astype("f8")
    X[weights == 0] *= 100
    kept = weights > 0
    # Sizes count every row, and the flow's first prices come from every seventh.
    params = {"size_min": None} if cls is kmeans.ConstrainedKMeans else {}
    model = make(cls, 7, 0, **params).fit(X, sample_weight=weights)
    expected = make(cls, 7, 0, **params).fit(X[kept], sample_weight=weights[kept])
    assert_allclose(
        model.cluster_centers_,
        expected.cluster_centers_,
        rtol=1e-12 * (cls is kmeans.KHarmonicMeans),
    )
    assert model.inertia_ == pytest.approx(expected.inertia_, rel=1e-12)
    assert_array_equal(model.labels_[kept], expected.labels_)


def weighted_fit(cls):
    rng = np.random.default_rng(4)
    X, weights = samples.blobs(rng, 3000, 5).astype("f4"), rng.random(3000)
    return make(cls, 12, 3000).fit(X, sample_weight=weights), X, weights


@variants
def test_attributes_agree_with_each_other(cls):
    model, X, weights = weighted_fit(cls)
    kept = model.labels_ >= 0
    labels, distances = model.labels_[kept], model.transform(X.astype("f8"))[kept]
    power = 1 if cls in (kmeans.SphericalKMeans, kmeans.KMedians, kmeans.KMedoids) else 2
    costs = weights[kept] * distances[np.arange(len(labels)), labels] ** power
    assert (model.labels_.dtype, model.cluster_centers_.dtype) == (np.int32, np.float32)
    assert_array_equal(model.cluster_sizes_, np.bincount(labels))
    assert_allclose(model.cluster_weights_, np.bincount(labels, weights[kept]))
    assert_allclose(model.cluster_inertia_, np.bincount(labels, costs), rtol=1e-5)
    assert model.inertia_ == pytest.approx(costs.sum(), rel=1e-5)


@variants_except(kmeans.ConstrainedKMeans)
def test_predict_gives_the_training_labels(cls):
    model, X, _ = weighted_fit(cls)
    assert_array_equal(model.predict(X), model.labels_)


@variants_except(kmeans.ConstrainedKMeans, kmeans.BisectingKMeans)
def test_the_training_score_is_minus_the_inertia(cls):
    model, X, weights = weighted_fit(cls)
    assert model.score(X, sample_weight=weights) == -model.inertia_


@variants
def test_queries_agree_with_transform(cls):
    X = samples.lattice(np.random.default_rng(5), 900, 3) + 1
    model = make(cls, 40, 900).fit(X)
    distances = model.transform(X)
    nearest, indices = model.nearest_centers(X, 3)
    assert_array_equal(nearest, np.sort(distances)[:, :3])
    assert_array_equal(np.take_along_axis(distances, indices, 1), nearest)
    assert_array_equal(model.score_samples(X), -nearest[:, 0])
    # Rows are ranked by squared distance, and two of those may have the same rounded root.
    ranked = np.take_along_axis(distances.T, model.representatives(X, 4), 1)
    assert_array_equal(ranked, np.sort(distances.T)[:, :4])


@pytest.mark.parametrize(
    ("scale", "offset", "dtype"),
    [(1, 1.7e9, "f8"), (1e20, 0, "f4"), (1e-25, 0, "f4"), (1e-100, 0, "f8"), (1e100, 0, "f8")],
)
@variants
def test_units_and_offsets_do_not_hide_the_clusters(cls, scale, offset, dtype):
    rng = np.random.default_rng(6)
    truth = 10 * np.eye(6)
    X = truth[np.arange(3000) % 6] + 0.3 * rng.normal(size=(3000, 6))
    offset *= cls is not kmeans.SphericalKMeans
    model = make(cls, 6, 3000).fit((X * scale + offset).astype(dtype))
    centers = model.cluster_centers_.astype("f8")
    centers = 10 * centers if cls is kmeans.SphericalKMeans else (centers - offset) / scale
    assert reference.squared_distances(truth, centers).min(axis=1).max() < 0.5


@variants
def test_fewer_distinct_rows_than_clusters_give_one_warning(cls):
    X = np.eye(5)[np.arange(200) % 5]
    with pytest.warns(ConvergenceWarning, match=r"distinct clusters \(5\)") as caught:
        model = cls(8, random_state=0).fit(X)
    assert [warning.filename for warning in caught] == [__file__]
    assert model.inertia_ == 0
    assert model.cluster_centers_.shape == (8, 5)


@variants
def test_as_many_distinct_rows_as_clusters_are_all_found(cls):
    X = np.eye(3)[[0] * 9000 + [1] * 3 + [2]]
    params = {"trim": 0} if cls is kmeans.TrimmedKMeans else {}
    assert sorted(cls(3, random_state=0, **params).fit(X).cluster_sizes_) == [1, 3, 9000]


@variants
def test_one_cluster_and_one_row(cls):
    assert cls(1).fit([[3.0, 4.0]]).labels_.tolist() == [0]
    model = cls(1, random_state=0).fit([[3, 4], [3, 4], [3, 4]])
    assert_allclose(
        model.cluster_centers_, [[0.6, 0.8] if cls is kmeans.SphericalKMeans else [3, 4]]
    )


@pytest.mark.parametrize(("value", "named"), [(np.nan, "NaN"), (np.inf, "infinity")])
@pytest.mark.parametrize("container", [np.array, sp.csr_array])
@variants_with_methods("fit", "predict", "transform", "score", "score_samples", "representatives")
def test_a_bad_value_is_named(cls, method, value, named, container):
    X = samples.blobs(np.random.default_rng(7), 900, 3, 3)
    model = make(cls, 3, 900).fit(X)
    before = bits(model)
    X[811, 2] = value
    with pytest.raises(ValueError, match=f"{named}.* row 811, column 2"):
        getattr(model, method)(container(X))
    assert bits(model) == before


@variants
def test_every_parameter_is_checked(cls):
    X = samples.blobs(np.random.default_rng(8), 50, 2)
    for name in cls().get_params().keys() - ({"p"} if cls is kmeans.KMedoids else set()):
        with pytest.raises(ValueError, match=name):
            cls(**{"n_clusters": 2, name: "nonsense"}).fit(X)
    with pytest.raises(ValueError, match="n_samples=50 should be >= n_clusters=51"):
        cls(51).fit(X)
    with pytest.raises(NotFittedError):
        cls().predict(X)


@variants
def test_a_pickled_model_predicts_as_the_original(cls):
    X = samples.blobs(np.random.default_rng(9), 900, 4, 5).astype("f4")
    model = make(cls, 5, 900).fit(X)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))


@variants_except(kmeans.BisectingKMeans, kmeans.HierarchicalKMeans)
def test_saved_centres_predict_as_the_model_did(cls):
    X = samples.blobs(np.random.default_rng(9), 900, 4, 5).astype("f4")
    model = make(cls, 5, 900).fit(X)
    more = {"threshold": model.threshold_} if cls is kmeans.TrimmedKMeans else {}
    saved = cls.from_centers(model.cluster_centers_, **more)
    assert_array_equal(saved.predict(X), model.predict(X))
    assert_array_equal(saved.transform(X), model.transform(X))


@pytest.mark.parametrize(
    "centers", [np.full((3, 4), np.nan), np.zeros((3, 2)), np.zeros((0, 4)), "text", None]
)
@variants_with_methods("transform", "score", "nearest_centers")
def test_corrupted_centres_give_an_error(cls, method, centers):
    X = samples.blobs(np.random.default_rng(10), 300, 4, 3)
    model = make(cls, 3, 300).fit(X)
    model.cluster_centers_ = centers
    with pytest.raises(ValueError, match=r"cluster_centers_|features"):
        getattr(model, method)(X)


@variants_except(kmeans.KMedoids)  # It has no `verbose`: its search is one call to the core.
def test_verbose_shows_progress(cls, capsys):
    make(cls, 3, 300, verbose=1).fit(samples.blobs(np.random.default_rng(11), 300, 4, 3))
    assert "/s" in capsys.readouterr().err
