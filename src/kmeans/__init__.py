"""Exact, reproducible and fast k-means clustering, with scikit-learn's interface."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ._threads import limit_threads_to_cpus as _limit_threads_to_cpus

_limit_threads_to_cpus()

_SUBMODULES = ("dask", "image", "metrics", "onnx", "plot")

if TYPE_CHECKING:
    from ._api import *  # noqa: F403
else:

    def __getattr__(name: str) -> Any:
        """Import a public name when it is first used, so that `Codebook` loads NumPy alone."""
        if name in _SUBMODULES:
            return import_module(f".{name}", __name__)
        if name == "Codebook":
            return import_module("._codebook", __name__).Codebook
        if name in ("__all__", "__version__") or not name.startswith("_"):
            api = import_module("._api", __name__)
            globals().update({each: getattr(api, each) for each in ("__all__", *api.__all__)})
        if name not in globals():
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*__getattr__("__all__"), *globals()})
