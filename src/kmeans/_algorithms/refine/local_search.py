"""The best solution so far, and trials that may replace it."""

from collections.abc import Callable
from dataclasses import replace

from kmeans_core import native

from ..._data.view import FloatArray
from ..fit_data import FitDataLike
from ..lloyd import Clustering, FitResult, RunInfo, StoppingCriteria, result_of, run_lloyd

# A trial needs only to show whether it is better. The winner is run to the user's `tol` at the end.
_TRIAL_TOL = 1e-2

# The last run is resumed this often if `max_iter` cuts it short, since the first one did converge.
_MAX_RESUMPTIONS = 20


class LocalSearch:
    """Inertia never rises: a trial is kept only if it is lower."""

    def __init__(
        self,
        data: FitDataLike,
        clustering: Clustering,
        start: FitResult,
        criteria: StoppingCriteria,
        on_trial: Callable[[float], None] | None,
    ) -> None:
        self.data, self.clustering, self.best = data, clustering, start
        self.n_fixed = clustering.n_fixed
        self.final_rules = replace(criteria, observer=None)
        self.trial_rules = StoppingCriteria(criteria.max_iter, max(criteria.tol, _TRIAL_TOL))
        self._on_trial = on_trial
        self._is_rough = False
        self._splits: native.Splits | None = None

    @property
    def inertia(self) -> float:
        return self.best.costs.total

    @property
    def has_met_target(self) -> bool:
        target = self.final_rules.target_inertia
        return target is not None and self.inertia <= target

    @property
    def is_over(self) -> bool:
        return self.inertia == 0 or self.has_met_target

    def splits(self) -> native.Splits:
        """Of the best solution's clusters."""
        self._splits = self._splits or self.data.splits(self.best, self.n_fixed)
        return self._splits

    def attempt(self, centers: FloatArray, criteria: StoppingCriteria | None = None) -> bool:
        """Run from these centres, and keep the result if it is better."""
        criteria = criteria or self.trial_rules
        start = centers.astype(self.data.center_dtype, copy=False)
        trial = result_of(
            self.clustering, run_lloyd(self.clustering, start, criteria, reset=False), True
        )
        is_better = trial.costs.total < self.inertia
        if is_better:
            self.best, self._splits = trial, None
            self._is_rough = (
                criteria is not self.final_rules or trial.run_info.stop_reason == "max_iter"
            )
        if self._on_trial:
            self._on_trial(self.inertia)
        return is_better

    def settle(self) -> None:
        """Run the best solution to the user's stopping rules."""
        for _ in range(_MAX_RESUMPTIONS):
            if not self._is_rough or self.has_met_target:
                return
            if not self.attempt(self.best.centers, self.final_rules):
                self.best = self.best._replace(run_info=RunInfo("labels_stable", []))
                self._is_rough = False
