"""Lists of the estimators, and helpers that build them and compare their fits."""

import numpy as np

import kmeans

VARIANTS = [
    kmeans.MiniBatchKMeans,
    kmeans.BisectingKMeans,
    kmeans.HierarchicalKMeans,
    kmeans.SphericalKMeans,
    kmeans.KMedians,
    kmeans.KMedoids,
    kmeans.FuzzyCMeans,
    kmeans.KHarmonicMeans,
    kmeans.TrimmedKMeans,
    kmeans.ConstrainedKMeans,
]
ESTIMATORS = [kmeans.KMeans, kmeans.KMeans1D, *VARIANTS]


def rows_for(cls, X):
    return X[:, :1] if cls is kmeans.KMeans1D else X


def make(cls, k, n_rows, **params):
    """Build an estimator whose sampling or limits take effect on a few thousand rows."""
    own = {
        kmeans.MiniBatchKMeans: {"batch_size": 700, "init_size": 500, "max_iter": 6},
        kmeans.KMedoids: {"sample_size": 600},
        kmeans.FuzzyCMeans: {"m": 1.3, "max_iter": 8},
        kmeans.KHarmonicMeans: {"max_iter": 8},
        kmeans.ConstrainedKMeans: {"size_min": int(0.8 * n_rows / k), "max_iter": 5},
    }
    if cls is kmeans.HierarchicalKMeans:  # It has no iterations to limit.
        params.pop("max_iter", None)
    return cls(k, **{"random_state": 0, **own.get(cls, {}), **params})


def bits(model, *excluded):
    """Return the bytes of each public fitted attribute."""
    names = {name for name in vars(model) if name.endswith("_") and name[0] != "_"}
    return {name: np.asarray(getattr(model, name)).tobytes() for name in names - set(excluded)}
