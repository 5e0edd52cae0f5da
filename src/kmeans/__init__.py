"""Exact, reproducible and fast k-means clustering, with scikit-learn's interface."""

from ._config import __version__, show_config
from ._estimators.bisecting import BisectingKMeans
from ._estimators.constrained import ConstrainedKMeans
from ._estimators.functions import k_means, kmeans_plusplus
from ._estimators.kmeans import KMeans
from ._estimators.line import KMeans1D
from ._estimators.medians import KMedians
from ._estimators.medoids import KMedoids
from ._estimators.minibatch import MiniBatchKMeans
from ._estimators.soft import FuzzyCMeans, KHarmonicMeans
from ._estimators.spherical import SphericalKMeans
from ._estimators.trimmed import TrimmedKMeans

__all__ = [
    "BisectingKMeans", "ConstrainedKMeans", "FuzzyCMeans", "KHarmonicMeans", "KMeans", "KMeans1D", "KMedians", "KMedoids",
    "MiniBatchKMeans", "SphericalKMeans", "TrimmedKMeans", "__version__", "k_means", "kmeans_plusplus", "show_config",
]

# Pickles name the public path, so that modules can move.
for _name in __all__:
    if isinstance(globals()[_name], type):
        globals()[_name].__module__ = __name__
