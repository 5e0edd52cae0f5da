"""K-means on Dask arrays and frames. It needs the extra `dask`."""

from ._estimator import KMeans

__all__ = ["KMeans"]

KMeans.__module__ = __name__
