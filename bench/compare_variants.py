"""Compares default fits of the variants with other packages: compare_variants.py [WORD ...].

It needs `pip install --group peers`.
"""

import sys
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import kmedoids
import numpy as np
import skfuzzy
import sklearn.cluster
import sklearn.metrics
from benchmarks import data, jobs
from k_means_constrained import KMeansConstrained
from sklearn.preprocessing import normalize

import kmeans

# Each of these returns a job for either library, and a job returns its cost.
Jobs = tuple[Callable[[], float], Callable[[], float]]


def inertia(cls: Any, X: Any, k: int, **params: Any) -> Callable[[], float]:
    return lambda: cls(k, random_state=0, **params).fit(X).inertia_


def drop_in(name: str, X: Any, k: int) -> Jobs:
    return inertia(getattr(kmeans, name), X, k), inertia(getattr(sklearn.cluster, name), X, k)


def spherical(X: Any, k: int) -> Jobs:
    def peer() -> float:
        unit = normalize(X)
        centers = sklearn.cluster.KMeans(k, random_state=0).fit(unit).cluster_centers_
        return float(np.sum(1 - (unit @ normalize(centers).T).max(axis=1)))

    return inertia(kmeans.SphericalKMeans, X, k), peer


def medoids(X: Any, k: int) -> Jobs:
    def peer() -> float:
        return kmedoids.fasterpam(sklearn.metrics.pairwise_distances(X), k, random_state=0).loss

    return inertia(kmeans.KMedoids, X, k), peer


def fuzzy(X: Any, k: int) -> Jobs:
    ours = kmeans.FuzzyCMeans(k, m=2, init="random", n_init=1, max_iter=25, tol=0, random_state=0)
    return lambda: ours.fit(X).objective_, lambda: skfuzzy.cmeans(X.T, k, 2, 0, 25, seed=0)[4][-1]


def constrained(X: Any, k: int) -> Jobs:
    limits = {"size_min": int(0.9 * len(X) / k), "size_max": int(1.1 * len(X) / k)}
    peer = inertia(KMeansConstrained, X, k, n_init=1, **limits)
    return inertia(kmeans.ConstrainedKMeans, X, k, **limits), peer


def silhouette(X: Any, k: int) -> Jobs:
    labels = kmeans.KMeans(k, random_state=0).fit_predict(X)
    ours, peer = kmeans.metrics.silhouette_score, sklearn.metrics.silhouette_score
    return partial(ours, X, labels), partial(peer, X, labels)


def skewed(n: int, d: int, k: int) -> np.ndarray:
    return data.mixture(n, d, k, 0.4 * k ** (-1 / d), skew=0.7)[0]


def documents(n: int, d: int, k: int) -> Any:
    return data.documents(n, d, 40)


mini_batch, bisecting = partial(drop_in, "MiniBatchKMeans"), partial(drop_in, "BisectingKMeans")

CASES = [
    ("MiniBatchKMeans", "scikit-learn", mini_batch, skewed, (10**6, 24, 200)),
    ("MiniBatchKMeans", "scikit-learn", mini_batch, skewed, (3000, 10, 8)),
    ("MiniBatchKMeans, sparse", "scikit-learn", mini_batch, documents, (100_000, 30_000, 50)),
    ("BisectingKMeans", "scikit-learn", bisecting, skewed, (400_000, 40, 100)),
    ("BisectingKMeans", "scikit-learn", bisecting, skewed, (3000, 10, 8)),
    ("BisectingKMeans, sparse", "scikit-learn", bisecting, documents, (100_000, 30_000, 50)),
    ("SphericalKMeans", "scikit-learn, normalised", spherical, skewed, (80_000, 300, 120)),
    ("SphericalKMeans, sparse", "the same", spherical, documents, (100_000, 30_000, 50)),
    ("KMedoids", "kmedoids", medoids, skewed, (15_000, 12, 30)),
    ("KMedoids", "kmedoids", medoids, skewed, (5000, 500, 10)),
    ("FuzzyCMeans, 25 iterations", "scikit-fuzzy", fuzzy, skewed, (200_000, 5, 12)),
    ("ConstrainedKMeans", "k-means-constrained", constrained, skewed, (10_000, 8, 20)),
    ("silhouette_score", "scikit-learn", silhouette, skewed, (25_000, 10, 10)),
    ("silhouette_score", "scikit-learn", silhouette, skewed, (10_000, 500, 10)),
]


def main(words: list[str]) -> None:
    warnings.simplefilter("ignore")
    print("| job | n x d | k | time | peer | speed-up | peer's cost / ours |")
    print("| --- | --: | --: | --: | --- | --: | --: |")
    for name, peer_name, prepare, make, (n, d, k) in CASES:
        if all(word in name for word in words):
            ours, peer = prepare(make(n, d, k), k)
            ratio, seconds = peer() / ours(), jobs.best_time(ours)
            print(
                f"| {name} | {n:,} x {d:,} | {k} | {1000 * seconds:,.1f} ms | {peer_name} "
                f"| {jobs.best_time(peer) / seconds:.1f}x | {ratio:.3f} |",
                flush=True,
            )


if __name__ == "__main__":
    main(sys.argv[1:])
