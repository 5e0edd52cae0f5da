"""From `init`, `n_init` and `fixed_centers` to the centres that each run starts from."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from .._checks.data import Floats, Outline, Table, as_centers
from .._checks.parameters import Random, as_count, as_option, as_random, check_seed
from .._checks.warn import warn
from .._engine.seeding import SEEDERS, Seeder
from .._engine.seeding.sampled import parallel_plusplus
from .._engine.source import AnySource

# Starts that vary enough to be worth several tries.
_ERRATIC = ("random", "random-partition")


def check_enough_rows(table: Outline, n_centers: int) -> None:
    n_samples = table.shape[0]
    if n_samples < n_centers:
        raise ValueError(f"n_samples={n_samples} should be >= n_clusters={n_centers}.")
    if (n_weighty := table.n_weighty) < n_centers:
        raise ValueError(
            f"n_samples={n_weighty} should be >= n_clusters={n_centers}; rows of weight zero do "
            "not count."
        )


def _private_rows(table: Table) -> Any:
    """As in scikit-learn, a callable gets floats that it may change."""
    stored = table.stored_rows(np.arange(table.shape[0]))
    rows = table.matrix[stored].astype(table.center_dtype, copy=False)
    if table.scales is not None:
        scales = table.scales[stored].astype(table.center_dtype)
        rows = sp.diags_array(scales) @ rows if table.is_sparse else rows * scales[:, None]
    return rows


class Starts:
    """Everything is checked on construction, before the rows are read."""

    def __init__(
        self,
        table: Outline,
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
        self._table, self._k, self._random_state = table, k, random_state
        check_seed(random_state)
        self.fixed: Floats = np.empty((0, table.shape[1]), table.center_dtype)
        if fixed_centers is not None and np.shape(fixed_centers)[:1] != (0,):
            self.fixed = self._as_centers(fixed_centers, "fixed_centers", "fixed centers")
        if len(self.fixed) > k:
            raise ValueError(f"There are {len(self.fixed)} fixed_centers, but n_clusters={k}.")
        if needs_rows:
            check_enough_rows(table, k - len(self.fixed))

        self.is_named = isinstance(init, str)
        if self.is_named:
            self._init: Any = as_option("init", init, seeders, ", an array or a callable")
        else:
            self._init = init if callable(init) else self._free_centers(init)
        self.count = self._count_runs(n_init)

    @cached_property
    def random(self) -> Random:
        return as_random(self._random_state)

    def refinement(self, refine: str) -> str:
        """What "auto" stands for: centres that the user chose are not rearranged."""
        return refine if refine != "auto" else "swap" if self.is_named else "none"

    def _count_runs(self, n_init: Any) -> int:
        if isinstance(n_init, str) and n_init == "auto":
            is_erratic = callable(self._init) or (self.is_named and self._init in _ERRATIC)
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

    def _as_centers(self, centers: Any, name: str, phrase: str) -> Floats:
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

    def _free_centers(self, centers: Any) -> Floats:
        """Of all the centres, or of those that are not fixed, the latter."""
        array = self._as_centers(centers, "init", "initial centers")
        n_free = self._k - len(self.fixed)
        if len(array) not in (self._k, n_free):
            raise ValueError(
                f"The shape of the initial centers {array.shape} does not match the number of "
                f"clusters {self._k}."
            )
        return array[len(array) - n_free :]

    def _draw(self, source: AnySource, random: Random) -> Floats:
        n_free = self._k - len(self.fixed)
        if self.is_named and self._seeders[self._init] is parallel_plusplus:
            return parallel_plusplus(source, n_free, self.fixed, random)
        source = source.at_hand(self._k, random)
        if self.is_named:
            return self._seeders[self._init](source, n_free, self.fixed, random)
        if isinstance(random, np.random.Generator):  # scikit-learn's callables expect the old kind
            random = np.random.RandomState(int(random.random() * 2**32))
        return self._free_centers(
            self._init(_private_rows(source.table), n_free, random_state=random)
        )

    def each(self, source: AnySource) -> Iterator[Floats]:
        if len(self.fixed) == self._k:
            yield self.fixed
        elif isinstance(self._init, np.ndarray):
            yield np.concatenate([self.fixed, self._init])
        else:
            for _ in range(self.count):
                yield np.concatenate([self.fixed, self._draw(source, self.random)])
