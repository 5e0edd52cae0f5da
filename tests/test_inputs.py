"""Data as users hold it gives the result of clean data, or a message that names the cause."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
import samples
import scipy.sparse as sp
from numpy.testing import assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_array

from kmeans import KMeans


def whole_numbers(n=5000, d=3):
    return np.random.default_rng(d).integers(0, 120, (n, d))


def assert_same_results(X, clean, k=70, **params):
    model, expected = (
        KMeans(k, max_iter=6, random_state=0, **params).fit(data) for data in (X, clean)
    )
    assert model.cluster_centers_.dtype == expected.cluster_centers_.dtype
    assert samples.fingerprint(model) == samples.fingerprint(expected)
    assert_array_equal(model.predict(X), expected.labels_)
    assert_array_equal(model.transform(X), expected.transform(clean))
    assert_array_equal(model.nearest_centers(X, 2), expected.nearest_centers(clean, 2))


@pytest.mark.parametrize("d", [3, 41])
@pytest.mark.parametrize("dtype", [*"bBhHiIlLqQefdgO", ">f2", ">f4", ">f8", ">i2", ">u8"])
def test_every_dtype(dtype, d):
    X = whole_numbers(d=d) - (0 if np.dtype(dtype).kind == "u" else 60)
    assert_same_results(
        X.astype(dtype), X.astype("f4" if dtype in ("e", "f", ">f2", ">f4") else "f8")
    )


def test_booleans():
    X = whole_numbers(d=20) % 2
    assert_same_results(X.astype(bool), X.astype("f8"))


def test_every_float16_is_read_exactly():
    values = np.arange(1 << 16, dtype="u2").view("f2")
    X = values[np.isfinite(values)].reshape(-1, 1)
    distances = KMeans.from_centers([[-1e5]]).transform(X)
    assert_array_equal(distances, X.astype("f8") + 1e5)


def unaligned(X):
    return np.frombuffer(b"x" + X.tobytes(), X.dtype, offset=1).reshape(X.shape)


LAYOUTS = {
    "fortran": np.asfortranarray,
    "column slice": lambda X: np.hstack([X + np.nan, X, X + np.nan])[:, X.shape[1] : -X.shape[1]],
    "row step": lambda X: np.repeat(X, 2, axis=0)[::2],
    "column step": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "fortran row step": lambda X: np.asfortranarray(np.repeat(X, 3, axis=0))[::3],
    "rows reversed": lambda X: X[::-1].copy()[::-1],
    "all reversed": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    "fortran reversed": lambda X: np.asfortranarray(X[::-1, ::-1])[::-1, ::-1],
    "fortran columns reversed": lambda X: np.asfortranarray(X[:, ::-1])[:, ::-1],
    "unaligned and read-only": unaligned,
    "masked": np.ma.array,
}


@pytest.mark.parametrize(("d", "dtype"), [(1, "f4"), (2, "f8"), (7, "f4"), (64, "f8"), (700, "f4")])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout(layout, d, dtype):
    X = samples.blobs(np.random.default_rng(0), 9001 if d < 100 else 3000, d, sd=6).astype(dtype)
    assert_same_results(LAYOUTS[layout](X), X)


@pytest.mark.parametrize("dtype", ["u1", "i8"])
def test_integers_in_fortran_order(algorithm, dtype):
    X = whole_numbers(9000, 12)
    assert_same_results(np.asfortranarray(X, dtype), X.astype("f8"), algorithm=algorithm)


def test_broadcast_rows_and_nested_lists():
    X = whole_numbers(300, 1).astype("f8")
    assert_same_results(np.broadcast_to(X, (300, 5)), np.tile(X, 5), k=9)
    assert_same_results(X.tolist(), X, k=9)
    assert KMeans(1).fit(np.broadcast_to([1.0, 2.0], (100, 2))).cluster_centers_.tolist() == [
        [1, 2]
    ]


def test_a_read_only_memory_map(tmp_path):
    X = whole_numbers().astype("f4")
    np.save(tmp_path / "X.npy", X)
    assert_same_results(np.load(tmp_path / "X.npy", mmap_mode="r"), X, copy_x=False)


def test_predict_takes_any_type_whatever_the_fit_had():
    X = whole_numbers()
    model = KMeans(9, random_state=0).fit(X.astype("f4"))
    for other in (X, X.astype("f8"), X.tolist(), X.astype("O"), sp.coo_array(X)):
        assert_array_equal(model.predict(other), model.labels_)


def test_nothing_that_the_caller_holds_is_changed():
    X = whole_numbers().astype("f8")
    held = {"X": X, "init": X[:5].copy(), "fixed": X[9:10].copy(), "weights": X[:, 0] + 1}
    for array in held.values():
        array.flags.writeable = False
    model = KMeans(5, init=held["init"], fixed_centers=held["fixed"], copy_x=False)
    model.fit(X, sample_weight=held["weights"])
    assert_array_equal(X, whole_numbers())
    assert not any(np.shares_memory(model.cluster_centers_, array) for array in held.values())


def sparse_counts():
    X = whole_numbers(3000, 50)
    return sp.csr_array(X * (X > 100))


def with_long_indices(X):
    X = X.copy()
    X.indices, X.indptr = X.indices.astype("i8"), X.indptr.astype("i8")
    return X


def with_repeated_columns(X):
    """Each entry as two halves, in descending order of column."""
    flipped = X[:, ::-1].sorted_indices()
    columns = X.shape[1] - 1 - flipped.indices
    parts = np.repeat(flipped.data / 2, 2), np.repeat(columns, 2), 2 * flipped.indptr
    return sp.csr_array(parts, X.shape)


@pytest.mark.parametrize(
    "form",
    [
        sp.csr_matrix,
        sp.csc_array,
        sp.coo_array,
        sp.lil_array,
        with_long_indices,
        with_repeated_columns,
    ],
)
def test_every_sparse_form(form):
    X = form(sparse_counts())
    before = X.copy()
    assert_same_results(X, sparse_counts().astype("f8"), k=9)
    assert (before != X).nnz == 0


def test_unsorted_sparse_indices_are_not_sorted_in_place():
    X = with_repeated_columns(sparse_counts())
    KMeans(9, random_state=0).fit(X).predict(X)
    assert_array_equal(X.indices, with_repeated_columns(sparse_counts()).indices)


def test_sparse_rows_are_never_made_dense():
    X = sp.eye_array(100_000, 1_000_000, format="csr", dtype="f4")
    model = KMeans(2, random_state=0).fit(X)
    assert model.inertia_ == pytest.approx(100_000 - 2)


def test_a_sparse_row_is_at_distance_zero_from_itself():
    X = sparse_counts()[:40] * 0.1
    assert not KMeans.from_centers(X).transform(X).diagonal().any()


@pytest.mark.parametrize(
    ("part", "value"), [("indices", 50), ("indices", -1), ("indptr", 10**8), ("indptr", -1)]
)
def test_corrupt_sparse_indices_are_refused(part, value):
    X = sparse_counts()
    getattr(X, part)[7] = value
    with pytest.raises(ValueError, match="corrupt"):
        KMeans(3).fit(X)


@pytest.mark.parametrize("library", [pd, pl])
def test_frames(library):
    X = whole_numbers()
    frame = library.DataFrame({"a": X[:, 0], "b": X[:, 1] / 2, "c": X[:, 2] > 60})
    assert_same_results(frame, np.column_stack([X[:, 0], X[:, 1] / 2, X[:, 2] > 60]))

    model = KMeans(2, random_state=0).set_output(transform=library.__name__).fit(frame)
    assert model.feature_names_in_.tolist() == ["a", "b", "c"]
    assert list(model.transform(frame).columns) == ["kmeans0", "kmeans1"]
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame[["b", "a", "c"]])
    with pytest.raises(ValueError, match="fixed_centers must be in the same order"):
        KMeans(2, fixed_centers=frame[["b", "a", "c"]][:1]).fit(frame)
    with pytest.warns(UserWarning, match="valid feature names"):
        model.predict(X)
    assert not hasattr(model.fit(X), "feature_names_in_")


def test_nullable_pandas_columns():
    X = whole_numbers()
    assert_same_results(pd.DataFrame(X).convert_dtypes(), X)


@pytest.mark.parametrize("library", [pd, pl])
@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["x", "y", "z"], "Column 'odd'.*not numeric.*OneHotEncoder"),
        ([1.0, None, 2.0], "missing value.*row 1, column 'odd'.*SimpleImputer"),
        ([True, None, False], "missing value.*row 1, column 'odd'"),
        ([datetime.datetime(2020, 1, day) for day in (1, 2, 3)], "Column 'odd'.*dates"),
    ],
)
def test_errors_about_a_frame_name_the_column(library, values, message):
    with pytest.raises(ValueError, match=message):
        KMeans(2).fit(library.DataFrame({"plain": [1, 2, 3], "odd": values}))


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (np.zeros(5), "2D array"),
        (np.zeros((5, 2, 2)), "dim 3"),
        (np.zeros((0, 2)), "0 sample"),
        (np.zeros((5, 0)), "0 feature"),
        (np.ones((5, 2), complex), "Complex"),
        (np.full((5, 2), "a"), "strings"),
        (np.zeros((5, 2), "M8[s]"), "dates"),
        ([[1, 2], [3]], "inhomogeneous"),
        (np.ma.array(np.eye(2), mask=[[0, 0], [1, 0]]), "missing value.*row 1, column 0"),
        (None, "2D array"),
    ],
    ids=range(10),
)
def test_what_is_no_table_of_numbers_is_refused(X, message):
    for method in (KMeans(1).fit, KMeans.from_centers(np.eye(2)).predict):
        with pytest.raises(ValueError, match=message):
            method(X)


def test_queries_check_the_model():
    with pytest.raises(NotFittedError):
        KMeans().predict(np.eye(3))
    model = KMeans.from_centers(np.eye(3))
    with pytest.raises(ValueError, match="X has 2 features, but KMeans is expecting 3"):
        model.predict(np.eye(2))
    with pytest.raises(ValueError, match="n=4 should be <= n_clusters=3"):
        model.nearest_centers(np.eye(3), 4)


@pytest.mark.parametrize("n", [1, 5000])
def test_centres_that_the_user_changed_are_used_and_checked(n):
    model, X = KMeans.from_centers(np.eye(3)), np.tile([0.0, 0, 1], (n, 1))
    model.cluster_centers_ = model.cluster_centers_[::-1]
    assert not model.predict(X).any()
    model.cluster_centers_ = [[5, 5, 5], [0, 0, 1]]
    assert model.predict(X).all()
    model.cluster_centers_ = np.array([[0, 0, 1], [np.nan, 0, 0]])
    with pytest.raises(ValueError, match="cluster_centers_ contains NaN"):
        model.predict(X)


@pytest.mark.parametrize(
    ("container", "dtype"),
    [(np.asarray, dtype) for dtype in "bBhHeifqd"]
    + [(sp.csr_array, dtype) for dtype in "bBhHifqd"],
)
def test_rows_of_every_length_are_converted_whole(container, dtype, simd_level):
    values = np.random.default_rng(0).integers(1, 100, (70, 131))
    for d in *range(1, 20), 31, 32, 33, 63, 64, 65, 131:
        X, model = values[:, :d], KMeans.from_centers(values[:3, :d] + 0.5)
        expected = model.transform(container(X.astype("f8")))
        assert_array_equal(model.transform(container(X.astype(dtype))), expected)


@pytest.mark.parametrize(
    "dtypes",
    [
        ("f4", "f4"),
        ("f4", "?"),
        ("f4", "i2"),
        ("f4", "i8"),
        ("?", "?"),
        ("f4", "O"),
        ("f4", "category"),
        ("Float32", "Float32"),
        ("f4", "boolean"),
        (pd.SparseDtype("f4", 0),) * 2,
    ],
    ids=str,
)
def test_a_pandas_frame_is_converted_as_by_scikit_learn(dtypes):
    frame = pd.DataFrame(whole_numbers(300, 2) % [120, 2]).astype(dict(enumerate(dtypes)))
    assert_same_results(frame, check_array(frame, accept_sparse="csr"), k=3)


def test_a_partly_sparse_frame_is_made_dense_with_a_warning():
    frame = pd.DataFrame(np.eye(2)).astype({0: "Sparse[float64]"})
    with pytest.warns(UserWarning, match="made dense"):
        assert KMeans(1).fit(frame).cluster_centers_.tolist() == [[0.5, 0.5]]
