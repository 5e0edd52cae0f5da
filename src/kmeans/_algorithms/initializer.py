"""Turns `init`, `n_init` and `fixed_centers` into the centres that each run starts from."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from .._data.convert import column_names
from .._data.view import DataInfo, DataView, FloatArray, as_centers
from .._distances.metric import normalize_centers
from .._validation.parameters import RandomSource, as_count, as_option, as_rng, check_seed
from .._validation.warn import warn
from .divisive import DivisiveResult, PassObserver
from .fit_data import FitDataLike
from .seeding import DISTRIBUTED_SEEDERS, RANDOM_INITS, SEEDERS, Seeder
from .seeding.auto import divisive_start


def check_enough_rows(info: DataInfo, n_centers: int) -> None:
    if info.shape[0] < n_centers:
        raise ValueError(f"n_samples={info.shape[0]} should be >= n_clusters={n_centers}.")
    if info.n_positive_weight < n_centers:
        raise ValueError(
            f"n_samples={info.n_positive_weight} should be >= n_clusters={n_centers}; rows of "
            "weight zero do not count."
        )


def _copy_as_floats(view: DataView) -> Any:
    """Copy the rows for a callable `init`, which may change them, as in scikit-learn."""
    stored = view.stored_rows(np.arange(view.shape[0]))
    rows = view.matrix[stored].astype(view.center_dtype, copy=False)
    if view.scales is not None:
        scales = view.scales[stored].astype(view.center_dtype)
        rows = sp.diags_array(scales) @ rows if view.is_sparse else rows * scales[:, None]
    return rows


class Initializer:
    """Produces the starts of a fit. It checks its parameters before any row is read.

    `n_random_runs` is what `n_init="auto"` means for a random or callable `init`. With `spherical`,
    centres from the user are scaled to length 1.
    """

    def __init__(
        self,
        info: DataInfo,
        k: int,
        init: Any,
        n_init: Any,
        random_state: Any,
        *,
        fixed_centers: Any = None,
        seeders: Mapping[str, Seeder] = SEEDERS,
        n_random_runs: int = 10,
        check_rows: bool = True,
        spherical: bool = False,
    ) -> None:
        check_seed(random_state)
        self.info, self._k, self._random_state = info, k, random_state
        self._seeders, self._spherical = seeders, spherical
        self.fixed: FloatArray = np.empty((0, info.shape[1]), info.center_dtype)
        if fixed_centers is not None and np.shape(fixed_centers)[:1] != (0,):
            self.fixed = self._check_centers(fixed_centers, "fixed_centers", "fixed centers")
        self._n_free = k - len(self.fixed)
        if self._n_free < 0:
            raise ValueError(f"There are {len(self.fixed)} fixed_centers, but n_clusters={k}.")
        if check_rows:
            check_enough_rows(info, self._n_free)

        self.has_named_init = isinstance(
            init, str
        )  # whether `init` is the name of a seeding method
        if self.has_named_init:
            as_option("init", init, seeders, ", an array or a callable")
        self._init: Any = (
            init if self.has_named_init or callable(init) else self._free_centers(init)
        )
        # A variant may give the name "auto" a meaning of its own.
        self.is_auto = self.has_named_init and init == "auto" and seeders[init] is SEEDERS[init]
        self.divisive: DivisiveResult | None = None  # the last start, if a hierarchy made it
        self.n_runs = self._count_runs(n_init, n_random_runs)

    @cached_property
    def rng(self) -> RandomSource:
        """The fit's generator. It is made on first use, since a small fit would notice the cost."""
        return as_rng(self._random_state)

    def starts(
        self, data: FitDataLike, on_pass: PassObserver | None = None
    ) -> Iterator[FloatArray]:
        """Yield each run's centres, of shape (k, n_features), with the fixed ones first."""
        if self._n_free == 0:
            yield self.fixed
            return
        for _ in range(self.n_runs):
            free = self._init if isinstance(self._init, np.ndarray) else self._seed(data, on_pass)
            yield np.concatenate([self.fixed, free])

    def _seed(self, data: FitDataLike, on_pass: PassObserver | None) -> FloatArray:
        rng = self.rng
        if self.has_named_init and self._init in DISTRIBUTED_SEEDERS:
            return DISTRIBUTED_SEEDERS[self._init](data, self._n_free, self.fixed, rng)
        local = data.local_sample(self._k, rng)
        if self.is_auto:
            self.divisive = divisive_start(local, self._n_free, self.fixed, rng, on_pass)
            if self.divisive:
                return self.divisive.centers
        if self.has_named_init:
            return self._seeders[self._init](local, self._n_free, self.fixed, rng)
        if isinstance(rng, np.random.Generator):  # scikit-learn's callables expect a RandomState.
            rng = np.random.RandomState(int(rng.random() * 2**32))
        centers = self._init(_copy_as_floats(local.view), self._n_free, random_state=rng)
        return self._free_centers(centers)

    def _count_runs(self, n_init: Any, n_random_runs: int) -> int:
        if isinstance(n_init, str) and n_init == "auto":
            is_random = callable(self._init) or (self.has_named_init and self._init in RANDOM_INITS)
            return n_random_runs if is_random else 1
        n_runs = as_count("n_init", n_init, alternative=", or 'auto'")
        if n_runs > 1 and isinstance(self._init, np.ndarray):
            warn(
                "Explicit initial center position passed: performing only one init "
                f"instead of n_init={n_runs}.",
                RuntimeWarning,
            )
            return 1
        return n_runs

    def _check_centers(self, centers: Any, name: str, description: str) -> FloatArray:
        array = as_centers(centers, name, self.info.center_dtype)
        if array.shape[1] != self.info.shape[1]:
            raise ValueError(
                f"The shape of the {description} {array.shape} does not match the number of "
                f"features of the data {self.info.shape[1]}."
            )
        expected, given = self.info.columns, column_names(centers) or []
        if expected and expected != given and set(expected) == set(given):
            raise ValueError(f"The columns of {name} must be in the same order as those of X.")
        return normalize_centers(array, name) if self._spherical else array

    def _free_centers(self, centers: Any) -> FloatArray:
        """Check the user's initial centres, and drop any rows given for the fixed ones."""
        array = self._check_centers(centers, "init", "initial centers")
        if len(array) not in (self._k, self._n_free):
            raise ValueError(
                f"The shape of the initial centers {array.shape} does not match the number of "
                f"clusters {self._k}."
            )
        return array[len(array) - self._n_free :]
