"""Times every public call on each kind of input, and on ten times the rows: growth.py [WORD ...].

A cell has the milliseconds for the larger input, and how many times the smaller one's that is.
"""

import sys
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import scipy.sparse as sp
from benchmarks import data, jobs
from benchmarks.variants import ESTIMATORS

import kmeans

ROWS, D, K = 20_000, 21, 17

KINDS: dict[str, Callable[[np.ndarray], Any]] = {
    "float32": lambda X: X.astype("f4"),
    "float64": lambda X: X,
    "float16": lambda X: X.astype("f2"),
    "int64": lambda X: X.astype("i8"),
    "by column": np.asfortranarray,
    "pandas": pd.DataFrame,
    "Polars": pl.DataFrame,
    "sparse": sp.csr_array,
}

QUERIES = ["predict", "transform", "score", "score_samples", "nearest_centers", "representatives"]

# The methods to time besides `fit`. Those left out are the same as in KMeans.
METHODS = {
    "KMeans": QUERIES,
    "MiniBatchKMeans": ["partial_fit"],
    "BisectingKMeans": ["predict"],
    "SphericalKMeans": QUERIES,
    "KMedians": QUERIES,
    "FuzzyCMeans": ["predict_proba"],
    "TrimmedKMeans": ["predict", "score"],
    "ConstrainedKMeans": ["allocate"],
}


def calls(rows: np.ndarray, kind: Callable[[np.ndarray], Any]) -> Iterator[tuple[str, jobs.Call]]:
    X, n = kind(rows), len(rows)
    for name in ["KMeans", *ESTIMATORS]:
        limits = {"size_min": int(0.8 * n / K)} if name == "ConstrainedKMeans" else {}
        model = getattr(kmeans, name)(K, random_state=0, **limits)
        inputs = kind(rows[:, :1]) if name == "KMeans1D" else X
        for method in ["fit", *METHODS.get(name, [])]:
            if method != "fit" and not hasattr(model, "labels_"):
                model.fit(inputs)
            yield f"{name}.{method}", partial(getattr(model, method), inputs)
    model = kmeans.KMeans(K, random_state=0).fit(X)
    labels, partial_labels = model.labels_, np.where(np.arange(n) % 50, -1, model.labels_)
    yield "kmeans_plusplus", partial(kmeans.kmeans_plusplus, X, K, random_state=0)
    yield "propagate_labels", partial(kmeans.propagate_labels, model, X, partial_labels, 0.8)
    yield "silhouette_score", partial(kmeans.metrics.silhouette_score, X, labels, sample_size=5000)
    for method in "silhouette", "elbow":
        yield f"choose_k, {method}", partial(kmeans.choose_k, X, None, method, verbose=0)
    if not sp.issparse(X):
        yield "choose_k, gap", partial(kmeans.choose_k, X, None, "gap", verbose=0)
        yield "describe", partial(kmeans.describe, X, labels)


def main(words: list[str]) -> None:
    warnings.simplefilter("ignore")
    rows = np.maximum(0, 100 * data.mixture(10 * ROWS, D, K, 0.2, skew=0.5)[0].astype("f8")).round()
    table: dict[str, dict[str, str]] = {}
    for kind_name, kind in KINDS.items():
        for (name, small), (_, large) in zip(
            *(calls(X, kind) for X in (rows[:ROWS], rows)), strict=True
        ):
            if all(word in name for word in words):
                small_seconds, large_seconds = (
                    jobs.best_time(small, 0.03),
                    jobs.best_time(large, 0.1),
                )
                table.setdefault(name, {})[kind_name] = (
                    f"{1000 * large_seconds:.1f} ({large_seconds / small_seconds:.0f}x)"
                )
    print(pd.DataFrame(table).T.fillna("").to_string())


if __name__ == "__main__":
    main(sys.argv[1:])
