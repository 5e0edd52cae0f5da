"""K-means on Dask arrays and frames."""

try:
    import dask.array  # noqa: F401
except ImportError as error:
    raise ImportError(
        'kmeans.dask needs Dask: pip install "dask[array,dataframe,distributed]"'
    ) from error

from ._estimator import KMeans

__all__ = ["KMeans"]

KMeans.__module__ = __name__
