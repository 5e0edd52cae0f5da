"""From `init`, `n_init` and `fixed_centers` to the centres that each run starts from."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from .._data.view import DataInfo, DataView, FloatArray, as_centers
from .._validation.parameters import RandomSource, as_count, as_option, as_rng, check_seed
from .._validation.warn import warn
from .fit_data import FitDataLike
from .seeding import SEEDERS, Seeder
from .seeding.sampled import parallel_plusplus

# Starts that vary enough to be worth several tries.
_RANDOM_INITS = ("random", "random-partition")


def check_enough_rows(view: DataInfo, n_centers: int) -> None:
    n_samples = view.shape[0]
    if n_samples < n_centers:
        raise ValueError(f"n_samples={n_samples} should be >= n_clusters={n_centers}.")
    if (n_positive_weight := view.n_positive_weight) < n_centers:
        raise ValueError(
            f"n_samples={n_positive_weight} should be >= n_clusters={n_centers}; rows of weight zero do "
            "not count."
        )


def _private_rows(view: DataView) -> Any:
    """As in scikit-learn, a callable gets floats that it may change."""
    stored = view.stored_rows(np.arange(view.shape[0]))
    rows = view.matrix[stored].astype(view.center_dtype, copy=False)
    if view.scales is not None:
        scales = view.scales[stored].astype(view.center_dtype)
        rows = sp.diags_array(scales) @ rows if view.is_sparse else rows * scales[:, None]
    return rows


class Initializer:
    """Everything is checked on construction, before the rows are read."""

    def __init__(
        self,
        view: DataInfo,
        k: int,
        init: Any,
        n_init: Any,
        random_state: Any,
        fixed_centers: Any = None,
        seeders: Mapping[str, Seeder] = SEEDERS,
        erratic_runs: int = 10,
        needs_rows: bool = True,
    ) -> None:
        self._seeders, self._erratic_runs = seeders, erratic_runs
        self._table, self._k, self._random_state = view, k, random_state
        check_seed(random_state)
        self.fixed: FloatArray = np.empty((0, view.shape[1]), view.center_dtype)
        if fixed_centers is not None and np.shape(fixed_centers)[:1] != (0,):
            self.fixed = self._as_centers(fixed_centers, "fixed_centers", "fixed centers")
        if len(self.fixed) > k:
            raise ValueError(f"There are {len(self.fixed)} fixed_centers, but n_clusters={k}.")
        if needs_rows:
            check_enough_rows(view, k - len(self.fixed))

        self.is_named = isinstance(init, str)
        if self.is_named:
            self._init: Any = as_option("init", init, seeders, ", an array or a callable")
        else:
            self._init = init if callable(init) else self._free_centers(init)
        self.count = self._count_runs(n_init)

    @cached_property
    def random(self) -> RandomSource:
        return as_rng(self._random_state)

    def refinement(self, refine: str) -> str:
        """What "auto" stands for: centres that the user chose are not rearranged."""
        return refine if refine != "auto" else "swap" if self.is_named else "none"

    def _count_runs(self, n_init: Any) -> int:
        if isinstance(n_init, str) and n_init == "auto":
            is_erratic = callable(self._init) or (self.is_named and self._init in _RANDOM_INITS)
            return self._erratic_runs if is_erratic else 1
        count = as_count("n_init", n_init, alternative=", or 'auto'")
        if count > 1 and isinstance(self._init, np.ndarray):
            warn(
                "Explicit initial center position passed: performing only one init "
                f"instead of n_init={count}.",
                RuntimeWarning,
            )
            return 1
        return count

    def _as_centers(self, centers: Any, name: str, phrase: str) -> FloatArray:
        array = as_centers(centers, name, self._table.center_dtype)
        if array.shape[1] != self._table.shape[1]:
            raise ValueError(
                f"The shape of the {phrase} {array.shape} does not match the number of features "
                f"of the data {self._table.shape[1]}."
            )
        ours, theirs = self._table.columns, list(getattr(centers, "columns", ()))
        if ours and ours != theirs and set(ours) == set(theirs):
            raise ValueError(f"The columns of {name} must be in the same order as those of X.")
        return array

    def _free_centers(self, centers: Any) -> FloatArray:
        """Of all the centres, or of those that are not fixed, the latter."""
        array = self._as_centers(centers, "init", "initial centers")
        n_free = self._k - len(self.fixed)
        if len(array) not in (self._k, n_free):
            raise ValueError(
                f"The shape of the initial centers {array.shape} does not match the number of "
                f"clusters {self._k}."
            )
        return array[len(array) - n_free :]

    def _draw(self, data: FitDataLike, random: RandomSource) -> FloatArray:
        n_free = self._k - len(self.fixed)
        if self.is_named and self._seeders[self._init] is parallel_plusplus:
            return parallel_plusplus(data, n_free, self.fixed, random)
        data = data.local_sample(self._k, random)
        if self.is_named:
            return self._seeders[self._init](data, n_free, self.fixed, random)
        if isinstance(random, np.random.Generator):  # scikit-learn's callables expect the old kind
            random = np.random.RandomState(int(random.random() * 2**32))
        return self._free_centers(self._init(_private_rows(data.view), n_free, random_state=random))

    def each(self, data: FitDataLike) -> Iterator[FloatArray]:
        if len(self.fixed) == self._k:
            yield self.fixed
        elif isinstance(self._init, np.ndarray):
            yield np.concatenate([self.fixed, self._init])
        else:
            for _ in range(self.count):
                yield np.concatenate([self.fixed, self._draw(data, self.random)])
