"""Each job as this library and its peers do it. A job prepares, and returns the call to time."""

import time
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np
import scipy.sparse as sp
from threadpoolctl import threadpool_limits

from .data import start

PEERS = ["sklearn", "faiss"]
ITERATIONS = 25

Call = Callable[[], Any]


def library(implementation: str) -> Any:
    """Import the module of an implementation, which is a peer or one of our algorithms."""
    return import_module(
        {"sklearn": "sklearn.cluster", "faiss": "faiss"}.get(implementation, "kmeans")
    )


def _faiss_fit(X: Any, k: int, weights: Any, init: np.ndarray) -> Call:
    if sp.issparse(X):
        raise NotImplementedError("faiss takes no sparse rows")
    every_row = {"max_points_per_centroid": 10**8, "min_points_per_centroid": 1}

    def fit() -> None:
        model = library("faiss").Kmeans(X.shape[1], k, niter=ITERATIONS, **every_row)
        rows = np.ascontiguousarray(X, "f4")
        model.train(rows, None if weights is None else weights.astype("f4"), init.astype("f4"))
        model.assign(rows)

    return fit


def lloyd(implementation: str, X: Any, k: int, weights: Any = None) -> Call:
    """Run the same iterations from the same centres, and label every row."""
    init = start(X, k)
    if implementation == "faiss":
        return _faiss_fit(X, k, weights, init)
    options = {} if implementation == "sklearn" else {"algorithm": implementation}
    model = library(implementation).KMeans(
        k, init=init, n_init=1, max_iter=ITERATIONS, tol=0, **options
    )
    return lambda: model.fit(X, sample_weight=weights)


def default_fit(implementation: str, X: Any, k: int) -> Call:
    if implementation == "faiss":
        raise NotImplementedError("faiss's defaults fit a sample")
    return lambda: library(implementation).KMeans(k, random_state=0).fit(X)


def seeding(implementation: str, X: Any, k: int) -> Call:
    if implementation == "faiss":
        raise NotImplementedError("faiss has no separate k-means++")
    return lambda: library(implementation).kmeans_plusplus(X, k, random_state=0)


def _fitted_model(implementation: str, X: Any, k: int) -> Any:
    return (
        library(implementation).KMeans(k, init=start(X, k), n_init=1, max_iter=1).fit(X[: 20 * k])
    )


def predict(implementation: str, X: Any, k: int, n_rows: int | None = None) -> Call:
    rows = X[:n_rows]
    if implementation != "faiss":
        model = _fitted_model(implementation, X, k)
        return lambda: model.predict(rows)
    index = library(implementation).IndexFlatL2(X.shape[1])
    index.add(start(X, k))
    return lambda: index.search(rows, 1)


def transform(implementation: str, X: Any, k: int) -> Call:
    if implementation == "faiss":
        raise NotImplementedError("faiss has no transform")
    model = _fitted_model(implementation, X, k)
    return lambda: model.transform(X)


def with_threads(call: Call, threads: int) -> Call:
    def limited() -> Any:
        with threadpool_limits(threads):
            return call()

    return limited


def best_time(call: Call, seconds: float = 1) -> float:
    """Repeat the call for about this many seconds, and return its shortest time."""
    best, spent = float("inf"), 0.0
    while spent < seconds:
        start_time = time.perf_counter()
        call()
        taken = time.perf_counter() - start_time
        best, spent = min(best, taken), spent + taken
    return best
