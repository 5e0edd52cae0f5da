"""The state of a refinement: the best solution so far, and trials that may replace it."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from kmeans_core import native

from ..._data.view import FloatArray
from ..fit_data import FitDataLike
from ..lloyd import Clustering, StoppingCriteria, fit_lloyd, tolerance_scale
from ..progress import TrialObserver
from ..result import FitResult

# A trial only has to show whether it is better. The winner is run to the user's `tol` at the end.
_TRIAL_TOL = 1e-2

# The fit had converged, so the final run is resumed up to this often if `max_iter` cuts it short.
_MAX_RESUMPTIONS = 20

# After a run that `max_iter` cut short, trials are this short, and none starts once they have taken
# this many times `max_iter` in all. A round of swaps can double the useful centres.
_SHORT_TRIAL_ITER, _BUDGET_PER_MAX_ITER = 3, 2


class LocalSearch:
    """Keeps a trial only if it lowers the inertia.

    `start` must come from a run of `clustering` with `with_distances=True`. Its labels are freed
    once a trial replaces it.
    """

    def __init__(
        self,
        data: FitDataLike,
        clustering: Clustering,
        start: FitResult,
        criteria: StoppingCriteria,
        on_trial: TrialObserver | None = None,
    ) -> None:
        assert start.run_info is not None
        self.data, self.clustering, self.best = data, clustering, start
        self.k, self.n_fixed = len(start.centers), clustering.n_fixed
        self.final_criteria = replace(criteria, observer=None)
        trial_tol = _TRIAL_TOL / tolerance_scale(self.k)  # A swap moves few centres, whatever k is.
        self.trial_criteria = StoppingCriteria(criteria.max_iter, max(criteria.tol, trial_tol))
        self.is_cut_short, self._iterations_left = not start.run_info.converged, math.inf
        if self.is_cut_short:
            self.trial_criteria = StoppingCriteria(min(criteria.max_iter, _SHORT_TRIAL_ITER), 0)
            # As in scikit-learn, `max_iter=1` gives a single step.
            self._iterations_left = _BUDGET_PER_MAX_ITER * (criteria.max_iter - 1)
        self._run_info, self._on_trial = start.run_info, on_trial
        self._needs_final_run = False
        self._splits: native.Splits | None = None

    @property
    def inertia(self) -> float:
        return self.best.objective

    @property
    def has_reached_target(self) -> bool:
        target = self.final_criteria.target_inertia
        return target is not None and self.inertia <= target

    @property
    def is_done(self) -> bool:
        return self.inertia == 0 or self.has_reached_target or self._iterations_left <= 0

    def splits(self) -> native.Splits:
        """Return the best split in two of each cluster of the best solution."""
        self._splits = self._splits or self.data.splits(self.best, self.n_fixed)
        return self._splits

    def try_centers(self, centers: FloatArray, *, final: bool = False) -> bool:
        """Run from these centres, and return whether the result was better and was kept.

        A `final` run uses the user's stopping criteria, and any other a loose tolerance.
        """
        criteria = self.final_criteria if final else self.trial_criteria
        start = centers.astype(self.data.center_dtype, copy=False)
        trial = fit_lloyd(self.clustering, start, criteria, reset=False, with_distances=True)
        assert trial.run_info is not None
        self._iterations_left -= trial.run_info.n_iter
        is_better = trial.objective < self.inertia
        if is_better:
            # The caller may still refer to the old result.
            self.best.costs.labels = np.empty(0, np.int32)
            self.best, self._splits = trial, None
        if is_better and not self.is_cut_short:
            self._run_info = self._run_info._replace(stop_reason=trial.run_info.stop_reason)
            self._needs_final_run = not final or trial.run_info.stop_reason == "max_iter"
        if self._on_trial:
            self._on_trial(self.inertia)
        return is_better

    def finish(self) -> None:
        """Run the best solution until it meets the user's criteria, if the first run met them."""
        for _ in range(_MAX_RESUMPTIONS):
            if not self._needs_final_run or self.has_reached_target:
                return
            if not self.try_centers(self.best.centers, final=True):
                self._run_info = self._run_info._replace(stop_reason="labels_stable")
                self._needs_final_run = False

    def result(self) -> FitResult:
        """Return the best solution, with its own stop reason and the first run's iterations."""
        reason = "target_inertia" if self.has_reached_target else self._run_info.stop_reason
        return self.best._replace(run_info=self._run_info._replace(stop_reason=reason))


Refiner = Callable[[LocalSearch], None]
