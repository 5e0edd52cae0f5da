"""The silhouette, and the choice of k."""

import numpy as np

import kmeans

from . import data


class Silhouette:
    param_names = ("metric", "d")
    params = (["euclidean", "manhattan", "cosine"], [2, 128])

    def setup(self, metric: str, d: int) -> None:
        self.X, self.labels = data.uniform(10_000, d), np.arange(10_000) % 20

    def time_silhouette(self, metric: str, d: int) -> None:
        kmeans.metrics.silhouette_score(self.X, self.labels, metric=metric)

    def peakmem_silhouette(self, metric: str, d: int) -> None:
        self.time_silhouette(metric, d)


class ChooseK:
    param_names = ("method", "n")
    params = (["silhouette", "elbow", "gap"], [1000, 200_000])
    number, repeat, warmup_time = 1, (1, 5, 5.0), 0

    def setup(self, method: str, n: int) -> None:
        self.X = data.mixture(n, 8, 12, 0.1)[0]

    def time_choose_k(self, method: str, n: int) -> None:
        kmeans.choose_k(self.X, range(2, 21), method, random_state=0, verbose=0)
