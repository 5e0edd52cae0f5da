"""The KMeans estimator, for Dask collections."""

from collections.abc import Callable
from copy import deepcopy
from functools import partial
from typing import Any, Self

import numpy as np
from dask.base import is_dask_collection
from numpy.typing import NDArray
from sklearn import get_config

from .._algorithms.fit_data import FitData
from .._algorithms.progress import Callback
from .._data.view import DataView, FloatArray, as_data_view
from .._distances.predictor import Predictor
from .._distributed.partitioned_data import PartitionedData
from .._distributed.partitioned_rows import PartitionedRows
from .._distributed.queries import nearest_rows, total_cost
from .._estimators import kmeans
from .._estimators.base import Output
from .._float_mode import in_default_mode
from .._validation.parameters import as_count, as_flag, as_n_threads, raise_invalid
from ._blocks import Blocks
from ._executors import open_executor, threads_per_task

Query = Callable[[Predictor, DataView], Output]


@in_default_mode
def _query_block(method: Query[Any], centers: FloatArray, n_threads: int, view: DataView) -> Any:
    return method(Predictor(centers, n_threads), view)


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
        Lazy, and the same as ``predict(X)``. It refers to X itself, so pickles and copies leave it
        out. It computes X again, and raises ValueError if Dask shuffles X on disk: persist it.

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
        blocks = Blocks(X, sample_weight)
        return self._fit(
            blocks.example, as_data_view(blocks.example), callback=callback, blocks=blocks
        )

    def _fit_view(
        self,
        view: DataView,
        k: int,
        n_threads: int,
        callback: Callback | None = None,
        shared: FitData | None = None,
        blocks: Blocks | None = None,
    ) -> dict[str, Any]:
        """Fit the `blocks` if they are given. The view is then of one row with their columns."""
        if blocks is None:
            return super()._fit_view(view, k, n_threads, callback, shared)
        params = self._check_params(k, callback)
        if params.refine == "thorough":
            allowed = "'auto', 'none' or 'swap' on Dask, where rows cannot move one at a time"
            raise_invalid("refine", "thorough", allowed)
        with open_executor(blocks, n_threads) as executor:
            partitions = PartitionedRows(executor, view.columns, k, params.algorithm)
            data = PartitionedData(partitions, n_threads)
            fitted = self._run(data, self._initializer(partitions.stats, k), params)
        centers = fitted["cluster_centers_"]
        labels = self._map_blocks(Predictor.labels, blocks, centers, np.empty(1, np.int32))
        return {**fitted, "labels_": labels, "algorithm_": partitions.algorithm}

    def _map_blocks(
        self, method: Query[Any], blocks: Blocks, centers: FloatArray, example: Any
    ) -> Any:
        """Return the lazy result of a query, for which `example` is the result on one row."""
        n_threads = threads_per_task(blocks, as_n_threads(self.n_threads))
        return blocks.map(partial(_query_block, method, centers.copy(), n_threads), example)

    def _query(self, method: Query[Output], X: Any, sample_weight: Any = None) -> Output:
        if not is_dask_collection(X):
            return super()._query(method, X, sample_weight)
        blocks = Blocks(X)
        blocks.check_row_order()
        example = super()._query(method, blocks.example)
        lazy: Output = self._map_blocks(method, blocks, self._float_centers(), example)
        return lazy

    def _reduce(self, query: Callable[..., Output], blocks: Blocks, **arguments: Any) -> Output:
        """Check the columns against the fitted model, and run a query over all partitions."""
        super()._query(Predictor.labels, blocks.example)
        columns = as_data_view(blocks.example).columns
        with open_executor(blocks, as_n_threads(self.n_threads)) as executor:
            return query(executor, self._float_centers(), columns=columns, **arguments)

    def transform(self, X: Any) -> FloatArray:
        config = getattr(self, "_sklearn_output_config", {})
        output = config.get("transform", get_config()["transform_output"])
        if is_dask_collection(X) and output != "default":
            raise ValueError(
                f"set_output(transform={output!r}) would bring all of a Dask result into memory. "
                "Use transform='default', and dask.dataframe.from_dask_array on the lazy array."
            )
        return super().transform(X)

    def score(self, X: Any, y: object = None, sample_weight: Any = None) -> float:
        if not is_dask_collection(X):
            return super().score(X, y, sample_weight)
        return -self._reduce(total_cost, Blocks(X, sample_weight))

    def representatives(self, X: Any, n: int = 1, *, own_rows: bool = False) -> NDArray[np.int64]:
        if not is_dask_collection(X):
            return super().representatives(X, n, own_rows=own_rows)
        blocks = Blocks(X)
        blocks.check_row_order()
        return self._reduce(
            nearest_rows, blocks, n=as_count("n", n), own_rows=as_flag("own_rows", own_rows)
        )

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        if is_dask_collection(state.get("labels_")):
            del state["labels_"]  # Its graph may hold all of X.
        return state

    def __copy__(self) -> Self:
        return self._copy_into(object.__new__(type(self)), self.__getstate__())

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = memo[id(self)] = object.__new__(type(self))
        return self._copy_into(twin, deepcopy(self.__getstate__(), memo))

    def _copy_into(self, twin: Self, state: Any) -> Self:
        """Fill in a copy. Unlike a pickle, it keeps lazy labels."""
        twin.__setstate__(state)
        if is_dask_collection(getattr(self, "labels_", None)):
            twin.labels_ = self.labels_.copy()
        return twin
