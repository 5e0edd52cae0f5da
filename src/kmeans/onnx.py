"""Importing this module lets skl2onnx convert our estimators, alone or at the end of a pipeline.

The graph has the outputs of scikit-learn's `KMeans`: "label" from `predict`, as int64, and "scores"
from `transform`. It computes in float64, by a matrix product, so it is accurate but not exact.
"""

from contextlib import suppress
from importlib import import_module
from typing import Any

import numpy as np

try:
    from onnx import TensorProto
    from skl2onnx import update_registered_converter
    from skl2onnx.algebra import onnx_ops
    from skl2onnx.common.data_types import DoubleTensorType, FloatTensorType, guess_proto_type
except ImportError as error:
    raise ImportError(f"kmeans.onnx needs skl2onnx: pip install skl2onnx ({error})") from error

from ._codebook import Codebook
from ._data.view import Float64Array
from ._estimators.base import CenterEstimator
from ._float_mode import in_default_mode

__all__ = ["register"]


def _codebook(operator: Any) -> Codebook:
    model = operator.raw_operator
    try:
        codebook: Codebook = model.codebook()
    except ValueError as error:
        raise ValueError(f"{type(model).__name__} cannot be converted to ONNX. {error}") from None
    return codebook


def _set_output_types(operator: Any) -> None:
    (k, n_features), name = _codebook(operator).centers.shape, type(operator.raw_operator).__name__
    shapes = [each.type.shape for each in operator.inputs]
    if len(shapes) != 1 or len(shapes[0]) != 2 or shapes[0][1] not in (None, n_features):
        raise ValueError(
            f"{name} is expecting one input of shape (n_samples, {n_features}), but has {shapes}."
        )
    (rows,), (labels, scores) = operator.inputs, operator.outputs
    score_type = FloatTensorType if isinstance(rows.type, FloatTensorType) else DoubleTensorType
    labels.type.shape = [rows.get_first_dimension()]
    scores.type = score_type([rows.get_first_dimension(), k])


class _Graph:
    """Makes the nodes of one operator set. Rows are float64, of shape (n_samples, n_features)."""

    def __init__(self, opset: int) -> None:
        self.opset = opset

    def node(self, name: str, *inputs: Any, **attributes: Any) -> Any:
        return getattr(onnx_ops, f"Onnx{name}")(*inputs, op_version=self.opset, **attributes)

    def squared_norms(self, rows: Any, n_features: int) -> Any:
        # The signature of ReduceSumSquare depends on the operator set, and that of MatMul does not.
        return self.node("MatMul", self.node("Mul", rows, rows), np.ones((n_features, 1)))

    def euclidean(self, rows: Any, centers: Float64Array) -> tuple[Any, Any]:
        """Return values that rank the centres, and the distances."""
        # The products would cancel on data far from the origin. A median ignores outlying centres.
        origin = np.median(centers, axis=0)
        rows, centers = self.node("Sub", rows, origin), centers - origin
        products = self.node("MatMul", rows, -2 * centers.T)
        ranks = self.node("Add", products, np.square(centers).sum(axis=1))
        squared = self.node("Add", ranks, self.squared_norms(rows, centers.shape[1]))
        return ranks, self.node("Sqrt", self.node("Max", squared, np.zeros(1)))

    def cosine(self, rows: Any, centers: Float64Array) -> tuple[Any, Any]:
        """Do the same by half the squared distance from the unit rows, as the estimators do."""
        lengths = self.node("Sqrt", self.squared_norms(rows, centers.shape[1]))
        # A row of zeros stays one, and is at distance 1 from every centre.
        divisors = self.node("Max", lengths, np.full(1, np.finfo(np.float64).tiny))
        similarities = self.node("MatMul", self.node("Div", rows, divisors), centers.T.copy())
        excess = (np.square(centers).sum(axis=1) - 1) / 2  # Rounded centres miss length 1 a little.
        excess = self.node("Mul", self.node("Div", lengths, divisors), excess)
        ranks = self.node("Sub", excess, similarities)
        return ranks, self.node("Max", self.node("Add", ranks, np.ones(1)), np.zeros(1))


@in_default_mode
def _convert(scope: Any, operator: Any, container: Any) -> None:
    codebook, graph = _codebook(operator), _Graph(container.target_opset)
    rows = graph.node("Cast", operator.inputs[0], to=TensorProto.DOUBLE)
    measure = graph.cosine if codebook.metric == "cosine" else graph.euclidean
    ranks, distances = measure(rows, codebook.centers.astype(np.float64))
    labels, scores = operator.outputs
    graph.node("ArgMin", ranks, axis=1, keepdims=0, output_names=[labels]).add_to(scope, container)
    score_type = guess_proto_type(scores.type)
    graph.node("Cast", distances, to=score_type, output_names=[scores]).add_to(scope, container)


@in_default_mode
def register(cls: type[CenterEstimator]) -> None:
    """Let skl2onnx convert a subclass of one of our estimators, as it would convert the parent.

    Parameters
    ----------
    cls : type
        Its own `predict` and `transform`, if it has any, play no part in the graph.
    """
    if not (isinstance(cls, type) and issubclass(cls, CenterEstimator)):
        raise TypeError(f"Expected a subclass of an estimator of kmeans, not {cls!r}.")
    alias = f"{cls.__module__}.{cls.__qualname__}".replace(".", "_")
    update_registered_converter(cls, alias, _set_output_types, _convert)


def _register_ours() -> None:
    modules = [import_module("kmeans")]
    with suppress(ImportError):  # Dask is optional.
        modules.append(import_module("kmeans.dask"))
    for public in (getattr(module, name) for module in modules for name in module.__all__):
        if isinstance(public, type) and issubclass(public, CenterEstimator):
            register(public)


_register_ours()
