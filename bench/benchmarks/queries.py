"""Using a fitted model."""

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
