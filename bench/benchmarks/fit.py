"""Lloyd's iteration from given centres, by algorithm, shape and threads, beside the peers."""

import joblib

from kmeans._algorithms.plan import ALGORITHMS

from . import data, jobs

KINDS = {"uniform": lambda n, d, k: data.uniform(n, d), "clustered": data.clustered}


class _Timed:
    """Subclasses set `call` in their `setup`."""

    call: jobs.Call
    number, repeat, warmup_time = 1, (1, 5, 5.0), 0

    def time_fit(self, *params: object) -> None:
        self.call()

    def peakmem_fit(self, *params: object) -> None:
        self.call()

    def track_distances(self, implementation: str, *params: object) -> float:
        """Return the mean number of distances computed for a row in an iteration."""
        if implementation in jobs.PEERS:
            return float("nan")
        model = self.call()
        return float(model.history_["distances"].mean() / len(model.labels_))

    track_distances.unit = "distances a row"


class ByShape(_Timed):
    param_names = ("implementation", "n, d, k", "kind")
    params = (
        [*ALGORITHMS, *jobs.PEERS],
        [(300_000, 2, 100), (100_000, 16, 8), (50_000, 32, 256), (10_000, 384, 100)],
        list(KINDS),
    )

    def setup(self, implementation: str, shape: tuple[int, int, int], kind: str) -> None:
        if implementation == "filtering" and shape[1] > 16:
            raise NotImplementedError("a kd-tree prunes nothing here")
        self.call = jobs.lloyd(implementation, KINDS[kind](*shape), shape[2])


class ByThreads(_Timed):
    param_names = ("implementation", "threads")
    params = (["auto", *jobs.PEERS], [1, 2, 4, 16])

    def setup(self, implementation: str, threads: int) -> None:
        if threads > joblib.cpu_count():
            raise NotImplementedError("too few processors")
        self.call = jobs.with_threads(
            jobs.lloyd(implementation, data.uniform(100_000, 64), 256), threads
        )


class OtherData(_Timed):
    param_names = ("implementation", "data")
    params = (["auto", *jobs.PEERS], ["photo", "digits", "documents"])

    def setup(self, implementation: str, name: str) -> None:
        X = data.documents(50_000, 20_000, 20) if name == "documents" else getattr(data, name)()
        self.call = jobs.lloyd(implementation, X, 64)
