"""The public names, which `kmeans` imports together when the first of them is used."""

from . import image, metrics
from ._algorithms.variants.bisecting import SplitTree
from ._analysis.describe import describe
from ._analysis.description import Description
from ._analysis.propagate import propagate_labels
from ._codebook import Codebook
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
from ._estimators.product_quantizer import ProductQuantizer
from ._estimators.soft import FuzzyCMeans, KHarmonicMeans
from ._estimators.spherical import SphericalKMeans
from ._estimators.trimmed import TrimmedKMeans
from ._many import ManyFits, fit_many
from ._model_selection.choose import choose_k
from ._model_selection.result import KChoice

__all__ = [
    "BisectingKMeans",
    "Codebook",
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
    "ManyFits",
    "MiniBatchKMeans",
    "ProductQuantizer",
    "SphericalKMeans",
    "SplitTree",
    "TrimmedKMeans",
    "__version__",
    "choose_k",
    "describe",
    "fit_many",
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
        globals()[_name].__module__ = "kmeans"
