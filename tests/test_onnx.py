"""Models that skl2onnx converts give their own labels and distances in onnxruntime."""

import importlib
import sys

import numpy as np
import onnxruntime
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from skl2onnx import to_onnx
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import kmeans
import kmeans.dask
import kmeans.onnx

X = np.random.default_rng(0).normal(size=(300, 5))


def run(model, rows, **options):
    graph = to_onnx(model, rows[:1], **options).SerializeToString()
    session = onnxruntime.InferenceSession(graph, providers=["CPUExecutionProvider"])
    return session.run(["label", "scores"], {"X": rows})


def assert_converts(model, rows, **options):
    labels, scores = run(model, rows, **options)
    assert_array_equal(labels, model.predict(rows))
    assert_allclose(scores, model.transform(rows), rtol=1e-5, atol=1e-6)
    assert scores.dtype == (np.float32 if rows.dtype == np.float32 else np.float64)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "cls",
    [
        *(kmeans.KMeans, kmeans.MiniBatchKMeans, kmeans.SphericalKMeans, kmeans.KMedoids),
        *(kmeans.FuzzyCMeans, kmeans.KHarmonicMeans, kmeans.dask.KMeans),
    ],
)
def test_a_pipeline_converts(cls, dtype):
    rows = X.astype(dtype)
    assert_converts(make_pipeline(StandardScaler(), cls(4, random_state=0)).fit(rows), rows)


def test_one_feature_converts():
    assert_converts(kmeans.KMeans1D(3).fit(X[:, :1]), X[:, :1])


@pytest.mark.parametrize("opset", [13, 18])
def test_float32_rows_far_from_the_origin_keep_their_labels(opset):
    rows = (X * 0.03 + 4000).astype(np.float32)
    assert_converts(kmeans.KMeans(20, random_state=0).fit(rows), rows, target_opset=opset)


def test_integer_rows_break_ties_by_index():
    assert_converts(kmeans.KMeans.from_centers([[4], [0], [2], [2]]), np.arange(5)[:, None])


def test_a_row_of_zeros_has_the_cosine_label_0():
    model = kmeans.SphericalKMeans(9, random_state=0).fit(X.astype(np.float32))
    assert_converts(model, np.zeros((2, 5), np.float32))


@pytest.mark.parametrize(
    "name",
    ["BisectingKMeans", "ConstrainedKMeans", "HierarchicalKMeans", "KMedians", "TrimmedKMeans"],
)
def test_other_estimators_are_refused_by_name(name):
    with pytest.raises(ValueError, match=f"{name} cannot be converted"):
        to_onnx(getattr(kmeans, name)(3, random_state=0).fit(X), X[:1])


def test_the_wrong_width_is_refused():
    with pytest.raises(ValueError, match=r"\(n_samples, 5\)"):
        to_onnx(kmeans.KMeans.from_centers(X[:3]), X[:1, :4])


def test_a_subclass_converts_once_it_is_registered():
    class Own(kmeans.KMeans):
        pass

    kmeans.onnx.register(Own)
    assert_converts(Own.from_centers(X[:3]), X)
    with pytest.raises(TypeError, match="StandardScaler"):
        kmeans.onnx.register(StandardScaler)


def test_a_missing_skl2onnx_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "skl2onnx", None)
    monkeypatch.delitem(sys.modules, "kmeans.onnx")
    with pytest.raises(ImportError, match="pip install skl2onnx"):
        importlib.import_module("kmeans.onnx")
