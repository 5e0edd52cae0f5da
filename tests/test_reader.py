"""X, weights, labels, centres and Dask partitions are read by their declared types and masks."""

import ctypes
import decimal

import dask.array as da
import dask.dataframe as dd
import ml_dtypes
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
import xarray as xr
from numpy.testing import assert_array_equal
from PIL import Image

import kmeans
import kmeans.dask
from kmeans import KMeans
from kmeans._algorithms.plan import ProblemShape
from kmeans._data.view import as_data_view
from kmeans.metrics import silhouette_score

X = np.random.default_rng(0).integers(0, 100, (200, 3)).astype("f8")
FRAME = pd.DataFrame(X, columns=list("abc"))
ESTIMATORS = [
    getattr(kmeans, name) for name in kmeans.__all__ if hasattr(getattr(kmeans, name), "fit")
]


def fitted(X, sample_weight=None, estimator=KMeans, **params):
    """Return the type and the bytes of a fit's centres."""
    model = estimator(3, random_state=0, **params).fit(X, sample_weight=sample_weight)
    return model.cluster_centers_.dtype, model.cluster_centers_.tobytes()


def on_dask(X, sample_weight=None):
    return fitted(X, sample_weight, kmeans.dask.KMeans)


class Tensor:
    """A DLPack producer that, like PyTorch's, exports neither to NumPy nor with a gradient."""

    def __init__(self, array, type_code, *, requires_grad=False, is_versioned=True):
        self.array, self.type_code, self.shape = array, type_code, array.shape
        self.requires_grad, self.is_versioned = requires_grad, is_versioned

    def detach(self):
        return Tensor(self.array, self.type_code, is_versioned=self.is_versioned)

    def __array__(self, dtype=None, copy=None):
        raise TypeError("Got unsupported ScalarType")

    def __dlpack_device__(self):
        return 1, 0

    def __dlpack__(self, **options):
        if self.requires_grad:
            raise BufferError("Can't export tensors that require gradient")
        raw = self.array.view(f"u{self.array.itemsize}")
        capsule = raw.__dlpack__(**(options if self.is_versioned else {}))
        name, offset = (b"dltensor_versioned", 52) if "ver" in repr(capsule) else (b"dltensor", 20)
        signature = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        address = signature(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, name)
        ctypes.c_uint8.from_address(address + offset).value = self.type_code
        return capsule


def bfloat16_tensor(values, **options):
    return Tensor(values.astype(ml_dtypes.bfloat16), 4, **options)


@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, sp.csr_array, pd.DataFrame])
@pytest.mark.parametrize("d", [3, 70])
def test_any_byte_but_zero_is_true(form, d, simd_level):
    flags = np.random.default_rng(0).random((200, d)) < 0.5
    from_pillow = np.asarray(Image.fromarray(flags))
    assert from_pillow.view("u1").max() == 255
    assert fitted(form(from_pillow)) == fitted(form(flags.astype("f8")))


def test_every_bfloat16_is_read_exactly(simd_level):
    floats = (np.arange(1 << 16, dtype="u4") << 16).view("f4")
    floats = floats[np.isfinite(floats)].reshape(-1, 1)
    distances = KMeans.from_centers([[0.0]]).transform(floats.astype(ml_dtypes.bfloat16))
    assert_array_equal(distances, np.abs(floats))


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_every_estimator_reads_bfloat16(estimator):
    values = X[:, 0] if estimator is kmeans.KMeans1D else X
    params = {} if estimator is kmeans.KMeans1D else {"random_state": 0}
    tensor, weights = bfloat16_tensor(values, requires_grad=True), X[:, 1] + 1
    model = estimator(3, **params).fit(tensor, sample_weight=bfloat16_tensor(weights))
    expected = estimator(3, **params).fit(values.astype("f4"), sample_weight=weights)
    result = "codebooks_" if estimator is kmeans.ProductQuantizer else "cluster_centers_"
    assert_array_equal(getattr(model, result), getattr(expected, result), strict=True)
    assert_array_equal(model.transform(tensor), expected.transform(values.astype("f4")))


@pytest.mark.parametrize("is_versioned", [False, True])
def test_tensors_are_read_in_place(is_versioned):
    narrow = X.astype(ml_dtypes.bfloat16)[::2, :2]
    for array, type_code in (narrow, 4), (X.astype("f4").T, 2):
        tensor = Tensor(array, type_code, requires_grad=True, is_versioned=is_versioned)
        for matrix in as_data_view(tensor).matrix, as_data_view(array).matrix:
            assert np.shares_memory(matrix, array)
            assert_array_equal(matrix, array, strict=True)


def test_tensors_as_centres_and_what_cannot_be_read():
    assert fitted(X, init=bfloat16_tensor(X[:3], requires_grad=True)) == fitted(X, init=X[:3])
    assert fitted(X, init=[bfloat16_tensor(row) for row in X[:3]]) == fitted(X, init=X[:3])
    with pytest.raises(TypeError, match="X is a lazy frame"):
        fitted(pl.LazyFrame(X))
    with pytest.raises(TypeError, match=r"X cannot be read.*on the CPU"):
        fitted(Tensor(X, 99))


@pytest.mark.parametrize(("name", "type_code"), [("float8_e4m3fn", 10), ("float8_e5m2", 12)])
def test_narrower_floats_are_converted(name, type_code):
    narrow = X.astype(getattr(ml_dtypes, name))
    assert fitted(narrow) == fitted(Tensor(narrow, type_code)) == fitted(narrow.astype("f4"))


def test_the_tree_of_int32_rows_is_estimated_as_doubles():
    sizes = [ProblemShape.of(as_data_view(X.astype(t)), 3).tree_bytes() for t in "hfid"]
    assert sizes[0] == sizes[1] < sizes[2] == sizes[3]


def beside_integers(column):
    """Return a frame of the column's own library."""
    if isinstance(column, pa.Array):
        return pa.table({"plain": [1, 2, 3, 4], "odd": column})
    library = pl if isinstance(column, pl.Series) else pd
    return library.DataFrame({"plain": [1, 2, 3, 4], "odd": column})


GAP, CODES, NUMBERS = [1, 2, None, 4], ["02139", "60601"] * 2, [10, 70, 20, 10]
WITH_GAPS = [
    pd.Categorical(GAP),
    pd.Categorical([True, False, None, True]),
    pd.array(GAP, "Int64"),
    pd.array(GAP, "int64[pyarrow]"),
    pd.Series([1, 2, pd.NA, 4], dtype=object),
    pd.arrays.ArrowExtensionArray(pa.array(GAP).dictionary_encode()),
    pl.Series(GAP),
    pl.Series(GAP, dtype=pl.Decimal(9, 2)),
    pa.array(GAP),
    pa.array(GAP).dictionary_encode(),
]
TEXT = [
    pd.Categorical(CODES),
    pd.array(CODES, "string"),
    pd.Series([1, 2, "3", 4], dtype=object),
    pl.Series(CODES),
    pl.Series(CODES, dtype=pl.Categorical),
    pl.Series(CODES, dtype=pl.Enum(CODES[:2])),
    pl.Series([code.encode() for code in CODES]),
    pa.array(CODES),
    pa.array(CODES).dictionary_encode(),
]


@pytest.mark.parametrize("column", WITH_GAPS)
def test_gaps_are_refused(column):
    frame = beside_integers(column)
    with pytest.raises(ValueError, match=r"X.*missing value.*row 2, column 'odd'"):
        fitted(frame)
    with pytest.raises(ValueError, match=r"centers.*missing value.*row 2, column 'odd'"):
        KMeans.from_centers(frame)
    for vector in column, frame["odd"]:
        with pytest.raises(ValueError, match=r"sample_weight.*missing"):
            fitted(X[:4], vector)
        with pytest.raises(ValueError, match="labels has a missing value at row 2"):
            silhouette_score(X[:4], vector)


@pytest.mark.parametrize("column", TEXT)
def test_text_is_refused_even_if_it_spells_numbers(column):
    frame = beside_integers(column)
    with pytest.raises(ValueError, match=r"Column 'odd' of X.*text.*OneHotEncoder"):
        fitted(frame)
    with pytest.raises(ValueError, match=r"Column 'odd' of init.*text"):
        KMeans(4, init=frame).fit(X[:, :2])
    for vector in column, frame["odd"], list(CODES), np.array(CODES, object):
        with pytest.raises(ValueError, match=r"sample_weight.*text"):
            fitted(X[:4], vector)


@pytest.mark.parametrize(
    "column",
    [
        pd.Categorical(NUMBERS),
        pd.Series(map(decimal.Decimal, NUMBERS)),
        pl.Series(NUMBERS, dtype=pl.Decimal(9, 2)),
        pl.Series(NUMBERS, dtype=pl.Int128),
        pa.array(NUMBERS).dictionary_encode(),
    ],
)
def test_other_columns_of_numbers_are_read_by_value(column):
    frame = beside_integers(column)
    assert fitted(frame, frame["odd"]) == fitted(np.c_[1:5, NUMBERS], NUMBERS)


def test_dates_are_refused_in_any_container():
    dates = np.arange(4).astype("M8[ns]")
    for column in pd.Categorical(dates), pa.array(dates).dictionary_encode():
        with pytest.raises(ValueError, match="Column 'odd' of X holds dates"):
            fitted(beside_integers(column))
    for weights in dates, dates - dates[0], np.array(list(dates), object):
        with pytest.raises(ValueError, match="sample_weight holds dates"):
            fitted(X[:4], weights)


def test_the_fill_value_of_a_sparse_frame_counts():
    assert fitted(FRAME.astype(pd.SparseDtype("f8", X[0, 0]))) == fitted(X)
    with pytest.raises(ValueError, match=r"Column 'a'.*missing.*fillna"):
        fitted(FRAME.mask(FRAME.eq(X[0, 0])).astype(pd.SparseDtype("f8", np.nan)))


@pytest.mark.parametrize("form", [np.ma.asarray, list, lambda array: da.from_array(array, 2)])
@pytest.mark.parametrize("estimator", [KMeans, kmeans.dask.KMeans])
def test_masked_values_are_refused(form, estimator):
    vector = form(np.ma.masked_equal([1, 1, 2, 9999], 9999))
    rows = form(np.ma.masked_equal(X[:3], X[1, 2]))
    with pytest.raises(ValueError, match=r"sample_weight.*masked"):
        fitted(da.from_array(X[:4], 3), vector, estimator)
    with pytest.raises(ValueError, match=r"X.*missing value.*row 1, column 2"):
        fitted(rows, None, estimator)
    with pytest.raises(ValueError, match=r"init.*missing value.*row 1, column 2"):
        fitted(X, None, estimator, init=rows)
    with pytest.raises(ValueError, match="labels has a missing value at row 3"):
        silhouette_score(X[:4], vector)
    with pytest.raises(ValueError, match=r"missing value.*row 3"):
        kmeans.KMeans1D(2).fit(vector)
    with pytest.raises(ValueError, match="positions of 4 different rows"):
        kmeans.KMedoids(4, init=form(np.ma.masked_equal(range(4), 3))).fit(X)


def with_item(position, value, dtype=None):
    def change(array):
        array = array.astype(dtype or array.dtype)
        array[position] = value
        return array

    return change


@pytest.mark.parametrize(
    ("form", "part", "change"),
    [
        *[
            (form, part, change)
            for form in ("csr", "csc", "bsr")
            for part, change in [
                ("indices", with_item(1, 10**9)),
                ("indices", with_item(1, -5, "i8")),
                ("indptr", with_item(1, 10**9, "i8")),
                ("indptr", with_item(-1, 0)),
                ("indptr", lambda array: array[:-1]),
                ("data", lambda array: array[:-1]),
            ]
        ],
        ("coo", "row", with_item(1, 10**9)),
        ("coo", "col", with_item(1, -1)),
        ("coo", "data", lambda array: array[:-1]),
        ("dia", "offsets", lambda array: array[:-1]),
        ("dia", "offsets", with_item(1, 1 << 32, "i8")),
        ("lil", "rows", with_item(1, [0, 1, 10**9])),
        ("lil", "data", with_item(1, [1.0] * 1000)),
    ],
)
@pytest.mark.parametrize("dtype", ["f8", "g"])
def test_corrupt_sparse_matrices_are_refused(form, part, change, dtype):
    matrix = sp.bsr_array(X[:3].astype(dtype), blocksize=(1, 1)).asformat(form)
    setattr(matrix, part, change(getattr(matrix, part)))
    with pytest.raises(ValueError, match="X is corrupt"):
        fitted(matrix)
    with pytest.raises(ValueError, match="init is corrupt"):
        fitted(X, init=matrix)


@pytest.mark.parametrize("form", ["csc", "bsr", "coo", "dia", "lil", "dok"])
def test_sound_sparse_matrices_are_read(form):
    matrix, zeros = sp.csr_array(X[:40] * (X[:40] > 30)), sp.csr_array((2, 3))
    assert fitted(matrix.asformat(form)) == fitted(matrix)
    assert KMeans.from_centers(X[:1]).predict(zeros.asformat(form)).tolist() == [0, 0]


@pytest.mark.parametrize("library", [pa.table, pl.DataFrame])
def test_a_table_as_centres(library):
    start = {name: FRAME[name][:3].to_numpy() for name in FRAME}
    assert fitted(FRAME, init=library(start)) == fitted(X, init=X[:3])
    with pytest.raises(ValueError, match="init must be in the same order"):
        fitted(FRAME, init=library(dict(reversed(start.items()))))


def test_dask_partitions_are_matched_by_name():
    def with_second(columns):
        return dd.from_map(lambda i: FRAME[100:][columns] if i else FRAME[:100], [0, 1])

    lazy = with_second(["c", "b", "a"])
    assert on_dask(lazy) == on_dask(X)
    assert fitted(lazy) == fitted(X)
    model = kmeans.dask.KMeans(3, random_state=0).fit(FRAME)
    assert_array_equal(model.predict(lazy), model.labels_)
    with pytest.raises(ValueError, match=r"partition of X has the columns \['a', 'b'\]"):
        on_dask(with_second(["a", "b"]))


def test_dask_categoricals_are_read_as_in_memory():
    def with_categories(frame):
        known = dd.from_pandas(frame.astype({"b": "category"}), 2)
        return known, dd.from_pandas(frame, 2).astype({"b": "category"})

    for lazy in with_categories(FRAME):
        assert on_dask(lazy, lazy["b"]) == on_dask(X, X[:, 1])
    for lazy in with_categories(FRAME.astype({"b": str})):
        for fit in on_dask, fitted:
            with pytest.raises(ValueError, match=r"Column 'b' of X.*text"):
                fit(lazy)


def test_xarray_and_bfloat16_on_dask():
    lazy = xr.DataArray(da.from_array(X, (70, 2)))
    assert on_dask(lazy, lazy[:, 0]) == on_dask(X, X[:, 0])
    assert fitted(lazy, lazy[:, 0]) == fitted(X, X[:, 0])
    model = kmeans.dask.KMeans(3, random_state=0).fit(X)
    assert_array_equal(model.predict(lazy), model.labels_)
    assert on_dask(da.from_array(X.astype(ml_dtypes.bfloat16), 70)) == on_dask(X.astype("f4"))
