"""A default fit of each estimator beside KMeans, and a stream."""

import numpy as np

import kmeans

from . import data

ESTIMATORS = [
    "MiniBatchKMeans",
    "BisectingKMeans",
    "SphericalKMeans",
    "KMedians",
    "KMedoids",
    "FuzzyCMeans",
    "KHarmonicMeans",
    "TrimmedKMeans",
    "ConstrainedKMeans",
    "KMeans1D",
]


class Variants:
    param_names = ("estimator", "n, d, k")
    params = (ESTIMATORS, [(2000, 4, 8), (100_000, 16, 50)])
    number, repeat, warmup_time = 1, (1, 5, 5.0), 0

    def setup(self, name: str, shape: tuple[int, int, int]) -> None:
        n, d, k = shape
        self.X = data.mixture(n, 1 if name == "KMeans1D" else d, k, 0.1, skew=0.5)[0]
        limits = {"size_min": n // k // 2} if name == "ConstrainedKMeans" else {}
        self.model = getattr(kmeans, name)(k, random_state=0, **limits)

    def time_fit(self, *params: object) -> None:
        self.model.fit(self.X)

    def peakmem_fit(self, *params: object) -> None:
        self.model.fit(self.X)

    def track_inertia(self, *params: object) -> float:
        return self.model.fit(self.X).inertia_ / len(self.X)

    track_inertia.unit = "a row"


class Stream:
    param_names = ("batch size",)
    params = ([256, 10_000],)

    def setup(self, size: int) -> None:
        self.batches = np.split(data.clustered(20 * size, 32, 50), 20)

    def time_partial_fit(self, size: int) -> None:
        model = kmeans.MiniBatchKMeans(50, random_state=0)
        for batch in self.batches:
            model.partial_fit(batch)
