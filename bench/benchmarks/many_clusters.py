"""Fits with many clusters: the divisive hierarchy beside the other routes, and search by cells."""

from functools import partial

from kmeans import HierarchicalKMeans, KMeans, MiniBatchKMeans

from . import data

ROUTES = {
    "KMeans": KMeans,
    "KMeans, k-means++": partial(KMeans, init="k-means++"),
    "MiniBatchKMeans": MiniBatchKMeans,
    "MiniBatchKMeans, k-means++": partial(MiniBatchKMeans, init="k-means++"),
    "HierarchicalKMeans": HierarchicalKMeans,
}


class Routes:
    param_names = ("route", "n, d, k")
    params = (list(ROUTES), [(50_000, 128, 1024), (100_000, 32, 4096)])
    number, repeat, warmup_time = 1, (1, 5, 5.0), 0

    def setup(self, route: str, shape: tuple[int, int, int]) -> None:
        n, d, k = shape
        self.X = data.mixture(n, d, k // 4, 0.5, skew=0.7)[0]
        self.model = ROUTES[route](k, random_state=0)

    def time_fit(self, *params: object) -> None:
        self.model.fit(self.X)

    def peakmem_fit(self, *params: object) -> None:
        self.model.fit(self.X)

    def track_inertia(self, *params: object) -> float:
        return self.model.fit(self.X).inertia_ / len(self.X)

    track_inertia.unit = "a row"


class SearchByCells:
    param_names = ("n_probe",)
    params = (["auto", 1, 16],)

    def setup(self, n_probe: int | str) -> None:
        self.X = data.mixture(100_000, 32, 1000, 0.5)[0]
        self.model = HierarchicalKMeans(10_000, n_probe=n_probe, random_state=0).fit(self.X)

    def time_predict(self, n_probe: int | str) -> None:
        self.model.predict(self.X)
