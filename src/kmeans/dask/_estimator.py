"""The KMeans estimator, for Dask collections."""

from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np
from dask.base import is_dask_collection
from numpy.typing import NDArray
from sklearn import get_config

from .._algorithms.progress import Callback
from .._data.view import DataView, FloatArray, as_data_view
from .._distances.predictor import EUCLIDEAN
from .._distributed.partitioned_data import PartitionedData
from .._distributed.queries import nearest_rows, total_cost
from .._estimators import kmeans
from .._estimators.base import Answer, feature_attributes
from .._validation.parameters import as_count, as_n_threads, refuse
from ._blocks import Blocks
from ._runners import running, threads_for


def _put(
    question: Callable[..., Answer], centers: FloatArray, n_threads: int, view: DataView
) -> Answer:
    return question(view, centers, n_threads)


class KMeans(kmeans.KMeans):
    """`kmeans.KMeans` on a Dask array or frame, with the same bits for any chunks.

    It runs on the current `dask.distributed` client, or else on Dask's local scheduler. For a Dask
    collection, `predict`, `transform`, `nearest_centers` and `score_samples` give lazy arrays. Any
    other X is handled in memory. Parameters and attributes not listed are as in `kmeans.KMeans`.

    Parameters
    ----------
    init : str, array-like of shape (n_clusters, n_features) or callable, default="k-means||"
        "k-means||" takes seven passes over all the rows. The other methods, and a callable, see a
        sample by weight of 10,000 rows, or of 30 for each cluster if that is more.
    refine : {"auto", "none", "swap"}, default="auto"
    n_threads : int, default=None
        The threads of each task. None is 1, since Dask runs a task on each core, or more if the
        local scheduler has fewer blocks than cores.

    Attributes
    ----------
    labels_ : dask array of shape (n_samples,)
        Lazy, and the same as ``predict(X)``. It stands for X itself, so pickles and copies leave it
        out. It computes X again, so persist a frame whose rows may change order, as after a merge.

    Examples
    --------
    >>> import dask.array as da
    >>> from kmeans.dask import KMeans
    >>> X = da.from_array([[1], [2], [10], [12]], chunks=3)
    >>> KMeans(2, init=[[0], [9]]).fit(X).labels_.compute().tolist()
    [0, 0, 1, 1]
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means||",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        algorithm: str = "auto",
        refine: str = "auto",
        fixed_centers: Any = None,
        target_inertia: float | None = None,
        random_state: Any = None,
        n_threads: int | None = None,
        verbose: int = 0,
        copy_x: bool = True,
    ) -> None:
        # scikit-learn reads the parameters from the signature, so one new default repeats them all.
        given = locals()
        super().__init__(**{name: given[name] for name in KMeans._get_param_names()})

    def fit(
        self, X: Any, y: object = None, sample_weight: Any = None, callback: Callback | None = None
    ) -> Self:
        """Cluster the rows of X.

        Parameters
        ----------
        X : dask array or frame of shape (n_samples, n_features)
            Its chunks may be uneven, empty, of unknown size, or split by column.
        y : ignored
        sample_weight : dask array, dask series or array-like of shape (n_samples,), default=None
            Matched to X by position, whatever its chunks.
        callback : callable, default=None
            As in `kmeans.KMeans.fit`. It runs in this process.

        Returns
        -------
        self : KMeans
        """
        if not is_dask_collection(X):
            return super().fit(X, y, sample_weight, callback)
        settings, blocks = self._settings(callback), Blocks(X, sample_weight)
        if settings.refine == "thorough":
            allowed = "'auto', 'none' or 'swap' on Dask, where rows cannot move in turn"
            refuse("refine", "thorough", allowed)
        example = as_data_view(blocks.example)
        features = feature_attributes(blocks.example, example)
        k, n_threads = settings.k, settings.n_threads
        with running(blocks, n_threads) as runner:
            data = PartitionedData(runner, k, settings.algorithm, example.columns, n_threads)
            fitted = settings.search(data, self._starts(data.whole, k))
        labels = self._lazily(
            EUCLIDEAN.labels, blocks, fitted["cluster_centers_"], np.empty(1, np.int32)
        )
        self._set_fitted({**fitted, **features, "labels_": labels, "algorithm_": data.algorithm})
        return self

    def _lazily(
        self, question: Callable[..., Any], blocks: Blocks, centers: FloatArray, example: Any
    ) -> Any:
        n_threads = threads_for(blocks, as_n_threads(self.n_threads))
        return blocks.map(partial(_put, question, centers.copy(), n_threads), example)

    def _checked_centers(self, blocks: Blocks) -> FloatArray:
        """The model's, once it is known to suit these columns."""

        def centers_that_work(view: DataView, centers: FloatArray, n_threads: int) -> FloatArray:
            EUCLIDEAN.labels(view, centers, n_threads)
            return centers

        return super()._ask(centers_that_work, blocks.example)

    def _ask(
        self,
        question: Callable[[DataView, FloatArray, int], Answer],
        X: Any,
        sample_weight: Any = None,
    ) -> Answer:
        if not is_dask_collection(X):
            return super()._ask(question, X, sample_weight)
        blocks = Blocks(X)
        centers = self._checked_centers(blocks)
        lazy: Answer = self._lazily(
            question, blocks, centers, question(as_data_view(blocks.example), centers, 1)
        )
        return lazy

    def transform(self, X: Any) -> FloatArray:
        asked = getattr(self, "_sklearn_output_config", {})
        output = asked.get("transform", get_config()["transform_output"])
        if is_dask_collection(X) and output != "default":
            raise ValueError(
                f"set_output(transform={output!r}) would bring all of a Dask result into memory. "
                "Use transform='default', and dask.dataframe.from_dask_array on the lazy array."
            )
        return super().transform(X)

    def score(self, X: Any, y: object = None, sample_weight: Any = None) -> float:
        if not is_dask_collection(X):
            return super().score(X, y, sample_weight)
        blocks = Blocks(X, sample_weight)
        centers = self._checked_centers(blocks)
        with running(blocks, as_n_threads(self.n_threads)) as runner:
            return -total_cost(runner, centers, as_data_view(blocks.example).columns)

    def representatives(self, X: Any, n: int = 1) -> NDArray[np.int64]:
        if not is_dask_collection(X):
            return super().representatives(X, n)
        blocks, n = Blocks(X), as_count("n", n)
        centers = self._checked_centers(blocks)
        with running(blocks, as_n_threads(self.n_threads)) as runner:
            return nearest_rows(runner, centers, n, as_data_view(blocks.example).columns)

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        return {name: value for name, value in state.items() if not is_dask_collection(value)}
