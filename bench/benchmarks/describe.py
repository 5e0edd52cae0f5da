"""Profiling the clusters of a table."""

import importlib

import numpy as np

from kmeans import describe

from . import data


class Describe:
    param_names = ("library", "n, numeric columns, text columns")
    params = (["pandas", "polars"], [(1_000_000, 10, 0), (1_000_000, 8, 2), (10_000, 1000, 0)])

    def setup(self, library: str, shape: tuple[int, int, int]) -> None:
        try:
            frames = importlib.import_module(library)
        except ImportError:
            raise NotImplementedError(f"{library} is not installed") from None
        n, n_numeric, n_text = shape
        rng = np.random.default_rng(0)
        words = np.array([f"category {j}" for j in range(50)])
        columns = {f"x{j}": values for j, values in enumerate(data.uniform(n, n_numeric).T)}
        columns |= {f"text{j}": rng.choice(words, n) for j in range(n_text)}
        self.table, self.labels = frames.DataFrame(columns), rng.integers(8, size=n)

    def time_describe(self, *params: object) -> None:
        str(describe(self.table, self.labels))

    def peakmem_describe(self, *params: object) -> None:
        describe(self.table, self.labels)
