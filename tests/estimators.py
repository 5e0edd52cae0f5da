"""The estimators, and what of a fit to compare."""

import numpy as np

import kmeans

VARIANTS = [
    kmeans.MiniBatchKMeans,
    kmeans.BisectingKMeans,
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
    """With settings that reach each one's sampling or limits on a few thousand rows."""
    own = {
        kmeans.MiniBatchKMeans: {"batch_size": 700, "init_size": 500, "max_iter": 6},
        kmeans.KMedoids: {"sample_size": 600},
        kmeans.FuzzyCMeans: {"m": 1.3, "max_iter": 8},
        kmeans.KHarmonicMeans: {"max_iter": 8},
        kmeans.ConstrainedKMeans: {"size_min": int(0.8 * n_rows / k), "max_iter": 5},
    }
    return cls(k, **{"random_state": 0, **own.get(cls, {}), **params})


def bits(model, *left_out):
    names = {name for name in vars(model) if name.endswith("_") and name[0] != "_"}
    return {name: np.asarray(getattr(model, name)).tobytes() for name in names - set(left_out)}
