"""Each job as this library and its peers do it. A job prepares, and returns the call to time."""

import time
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np
import scipy.sparse as sp
from threadpoolctl import threadpool_limits

from .data import start

ALGORITHMS = ["auto", "lloyd", "filtering", "hamerly", "elkan", "yinyang"]
PEERS = ["sklearn", "faiss"]
ITERATIONS = 25

Call = Callable[[], Any]


def library(entrant: str) -> Any:
    """An entrant is a peer, or one of our algorithms."""
    return import_module({"sklearn": "sklearn.cluster", "faiss": "faiss"}.get(entrant, "kmeans"))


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


def lloyd(entrant: str, X: Any, k: int, weights: Any = None) -> Call:
    """The same iterations from the same centres, and labels for every row."""
    init = start(X, k)
    if entrant == "faiss":
        return _faiss_fit(X, k, weights, init)
    options = {} if entrant == "sklearn" else {"algorithm": entrant}
    model = library(entrant).KMeans(k, init=init, n_init=1, max_iter=ITERATIONS, tol=0, **options)
    return lambda: model.fit(X, sample_weight=weights)


def default_fit(entrant: str, X: Any, k: int) -> Call:
    if entrant == "faiss":
        raise NotImplementedError("faiss's defaults fit a sample")
    return lambda: library(entrant).KMeans(k, random_state=0).fit(X)


def seeding(entrant: str, X: Any, k: int) -> Call:
    if entrant == "faiss":
        raise NotImplementedError("faiss has no separate k-means++")
    return lambda: library(entrant).kmeans_plusplus(X, k, random_state=0)


def _fitted(entrant: str, X: Any, k: int) -> Any:
    return library(entrant).KMeans(k, init=start(X, k), n_init=1, max_iter=1).fit(X[: 20 * k])


def predict(entrant: str, X: Any, k: int, n_rows: int | None = None) -> Call:
    rows = X[:n_rows]
    if entrant != "faiss":
        model = _fitted(entrant, X, k)
        return lambda: model.predict(rows)
    index = library(entrant).IndexFlatL2(X.shape[1])
    index.add(start(X, k))
    return lambda: index.search(rows, 1)


def transform(entrant: str, X: Any, k: int) -> Call:
    if entrant == "faiss":
        raise NotImplementedError("faiss has no transform")
    model = _fitted(entrant, X, k)
    return lambda: model.transform(X)


def on_threads(call: Call, threads: int) -> Call:
    def limited() -> Any:
        with threadpool_limits(threads):
            return call()

    return limited


def best_time(call: Call, seconds: float = 1) -> float:
    """The least time of the calls that fit in about this long."""
    least, spent = float("inf"), 0.0
    while spent < seconds:
        began = time.perf_counter()
        call()
        taken = time.perf_counter() - began
        least, spent = min(least, taken), spent + taken
    return least
