"""Exact, reproducible and fast k-means clustering, with scikit-learn's interface."""

from importlib import import_module
from types import ModuleType

from . import image, metrics
from ._algorithms.variants.bisecting import SplitTree
from ._analysis.describe import describe
from ._analysis.description import Description
from ._analysis.propagate import propagate_labels
from ._config import __version__, show_config
from ._estimators.bisecting import BisectingKMeans
from ._estimators.constrained import ConstrainedKMeans
from ._estimators.functions import k_means, kmeans_plusplus
from ._estimators.hierarchical import HierarchicalKMeans
from ._estimators.kmeans import KMeans
from ._estimators.kmeans1d import KMeans1D
from ._estimators.medians import KMedians
from ._estimators.medoids import KMedoids
from ._estimators.minibatch import MiniBatchKMeans
from ._estimators.soft import FuzzyCMeans, KHarmonicMeans
from ._estimators.spherical import SphericalKMeans
from ._estimators.trimmed import TrimmedKMeans
from ._model_selection.choose import choose_k
from ._model_selection.result import KChoice

__all__ = [
    "BisectingKMeans",
    "ConstrainedKMeans",
    "Description",
    "FuzzyCMeans",
    "HierarchicalKMeans",
    "KChoice",
    "KHarmonicMeans",
    "KMeans",
    "KMeans1D",
    "KMedians",
    "KMedoids",
    "MiniBatchKMeans",
    "SphericalKMeans",
    "SplitTree",
    "TrimmedKMeans",
    "__version__",
    "choose_k",
    "describe",
    "image",
    "k_means",
    "kmeans_plusplus",
    "metrics",
    "propagate_labels",
    "show_config",
]

# Pickles name the public path, so that modules can move.
for _name in __all__:
    if isinstance(globals()[_name], type):
        globals()[_name].__module__ = __name__


def __getattr__(name: str) -> ModuleType:
    """Import the modules that need optional dependencies when they are first used."""
    if name in ("dask", "plot"):
        return import_module(f".{name}", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
