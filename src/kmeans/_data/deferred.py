"""Narwhals and SciPy, imported when first used, so that plain arrays need NumPy alone."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

__all__ = ["issparse", "nw", "sp"]


class _DeferredModule:
    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        if attribute.startswith("_"):  # Tools that inspect objects should not cause the import.
            raise AttributeError(attribute)
        value = vars(self)[attribute] = getattr(import_module(self._name), attribute)
        return value


if TYPE_CHECKING:
    import narwhals as nw
    import scipy.sparse as sp
else:
    nw, sp = _DeferredModule("narwhals"), _DeferredModule("scipy.sparse")


def issparse(matrix: Any) -> bool:
    """Tell whether this is one of SciPy's matrices, of which there are none before its import."""
    return "scipy.sparse" in sys.modules and sp.issparse(matrix)
