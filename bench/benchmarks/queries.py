"""Using a fitted model."""

import kmeans

from . import data, jobs


class Batches:
    param_names = ("implementation", "job", "n, d, k")
    params = (
        ["auto", *jobs.PEERS],
        ["predict", "transform"],
        [(500_000, 8, 64), (20_000, 384, 256)],
    )

    def setup(self, implementation: str, job: str, shape: tuple[int, int, int]) -> None:
        self.call = getattr(jobs, job)(implementation, data.clustered(*shape), shape[2])

    def time_query(self, *params: object) -> None:
        self.call()

    def peakmem_query(self, *params: object) -> None:
        self.call()


class OneRow:
    param_names = ("implementation",)
    params = (["auto", *jobs.PEERS],)

    def setup(self, implementation: str) -> None:
        self.call = jobs.predict(implementation, data.uniform(1000, 16), 16, n_rows=1)

    def time_predict(self, implementation: str) -> None:
        self.call()


class SmallBatches:
    param_names = ("kind", "n_rows")
    params = (["estimator", "codebook"], [1, 16, 512])

    def setup(self, kind: str, n_rows: int) -> None:
        X = data.clustered(5000, 384, 256)
        model = kmeans.KMeans.from_centers(X[-4096:])
        self.model, self.rows = model.codebook() if kind == "codebook" else model, X[:n_rows]

    def time_predict(self, *params: object) -> None:
        self.model.predict(self.rows)

    def time_nearest_centers(self, *params: object) -> None:
        self.model.nearest_centers(self.rows, 32)


class Representatives:
    param_names = ("own_rows",)
    params = ([False, True],)

    def setup(self, own_rows: bool) -> None:
        self.X = data.clustered(50_000, 384, 256)
        self.model = kmeans.KMeans.from_centers(self.X[:1024])

    def time_representatives(self, own_rows: bool) -> None:
        self.model.representatives(self.X, 10, own_rows=own_rows)


def timeraw_first_prediction() -> str:
    return "from kmeans import Codebook; Codebook([[0.0], [1.0]]).predict([[0.2]])"
