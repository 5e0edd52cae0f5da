"""The time and inertia of seeding methods, refinement and optimal 1-D clustering."""

from kmeans import KMeans, KMeans1D
from kmeans._algorithms.seeding import SEEDERS

from . import data, jobs


class _Fit:
    call: jobs.Call

    def time_fit(self, *params: object) -> None:
        self.call()

    def track_inertia(self, *params: object) -> float:
        return float(self.call().inertia_)

    track_inertia.unit = "inertia"


class Defaults(_Fit):
    param_names = ("implementation", "n, d, k")
    params = (["auto", "sklearn"], [(150, 4, 3), (100_000, 2, 100), (50_000, 64, 100)])

    def setup(self, implementation: str, shape: tuple[int, int, int]) -> None:
        self.call = jobs.default_fit(implementation, data.clustered(*shape), shape[2])


class Methods(_Fit):
    param_names = ("init", "refine")
    params = (list(SEEDERS), ["none", "swap", "thorough"])

    def setup(self, init: str, refine: str) -> None:
        X = data.clustered(50_000, 8, 64)
        model = KMeans(64, init=init, n_init=1, refine=refine, random_state=0)
        self.call = lambda: model.fit(X)


class OneDimension(_Fit):
    param_names = ("n", "k")
    params = ([10_000, 1_000_000], [8, 1000])

    def setup(self, n: int, k: int) -> None:
        X = data.uniform(n, 1) ** 3
        self.call = lambda: KMeans1D(k).fit(X)
