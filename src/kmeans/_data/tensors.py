"""Tensors of PyTorch and other libraries as NumPy arrays that share their memory."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from kmeans_core import native

# The types that NumPy lacks, by their code in dlpack.h and their name in ml_dtypes.
_NARROW_FLOATS = {
    4: "bfloat16",
    7: "float8_e3m4",
    8: "float8_e4m3",
    9: "float8_e4m3b11fnuz",
    10: "float8_e4m3fn",
    11: "float8_e4m3fnuz",
    12: "float8_e5m2",
    13: "float8_e5m2fnuz",
    14: "float8_e8m0fnu",
}


class _RawExporter:
    """Exports a tensor's narrow floats as unsigned integers, and notes their true type."""

    def __init__(self, tensor: Any) -> None:
        self._tensor = tensor
        self.narrow_type: str | None = None

    def __dlpack_device__(self) -> Any:
        return self._tensor.__dlpack_device__()

    def __dlpack__(self, **options: Any) -> Any:
        capsule = self._tensor.__dlpack__(**options)
        self.narrow_type = _NARROW_FLOATS.get(native.relabel_as_unsigned(capsule, _NARROW_FLOATS))
        return capsule


def from_dlpack(tensor: Any) -> NDArray[Any]:
    """Return a view of a tensor in main memory."""
    if hasattr(tensor, "resolve_neg"):  # PyTorch's export would drop a pending change of sign.
        tensor = tensor.resolve_neg()
    exporter = _RawExporter(tensor.detach() if getattr(tensor, "requires_grad", False) else tensor)
    array = np.from_dlpack(exporter)
    if exporter.narrow_type is None:
        return array
    import ml_dtypes  # Only such tensors pay for the import.

    return np.asarray(array.view(getattr(ml_dtypes, exporter.narrow_type)))
