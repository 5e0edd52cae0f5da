"""Seeding, refinement and the optimum on a line: their time, and the inertia that it buys."""

from kmeans import KMeans, KMeans1D

from . import data, jobs

INITS = [
    "k-means++",
    "k-means||",
    "random",
    "random-partition",
    "maximin",
    "bradley-fayyad",
    "hierarchical",
]


class _Fit:
    call: jobs.Call

    def time_fit(self, *params: object) -> None:
        self.call()

    def track_inertia(self, *params: object) -> float:
        return float(self.call().inertia_)

    track_inertia.unit = "inertia"


class Defaults(_Fit):
    param_names = ("entrant", "n, d, k")
    params = (["auto", "sklearn"], [(150, 4, 3), (100_000, 2, 100), (50_000, 64, 100)])

    def setup(self, entrant: str, shape: tuple[int, int, int]) -> None:
        self.call = jobs.default_fit(entrant, data.clustered(*shape), shape[2])


class Methods(_Fit):
    param_names = ("init", "refine")
    params = (INITS, ["none", "swap", "thorough"])

    def setup(self, init: str, refine: str) -> None:
        X, model = (
            data.clustered(50_000, 8, 64),
            KMeans(64, init=init, n_init=1, refine=refine, random_state=0),
        )
        self.call = lambda: model.fit(X)


class Line(_Fit):
    param_names = ("n", "k")
    params = ([10_000, 1_000_000], [8, 1000])

    def setup(self, n: int, k: int) -> None:
        X = data.uniform(n, 1) ** 3
        self.call = lambda: KMeans1D(k).fit(X)
