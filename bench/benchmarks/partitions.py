"""A fit on Dask's local scheduler."""

import dask.array as da

import kmeans.dask

from . import data, jobs


class OnDask:
    param_names = ("blocks",)
    params = ([2, 100],)
    number, repeat, warmup_time = 1, (1, 5, 5.0), 0

    def setup(self, n_blocks: int) -> None:
        X = data.clustered(10**6, 16, 100)
        self.X, self.init = da.from_array(X, (len(X) // n_blocks, 16)), data.start(X, 100)

    def time_iterations(self, n_blocks: int) -> None:
        kmeans.dask.KMeans(100, init=self.init, max_iter=jobs.ITERATIONS, tol=0).fit(self.X)

    def time_defaults(self, n_blocks: int) -> None:
        kmeans.dask.KMeans(100, random_state=0).fit(self.X)
