"""Exact, reproducible and fast k-means clustering, with scikit-learn's interface."""

from ._config import __version__, show_config
from ._estimators.functions import k_means, kmeans_plusplus
from ._estimators.kmeans import KMeans
from ._estimators.line import KMeans1D

__all__ = ["KMeans", "KMeans1D", "__version__", "k_means", "kmeans_plusplus", "show_config"]

# Pickles name the public path, so that modules can move.
KMeans.__module__ = KMeans1D.__module__ = __name__
