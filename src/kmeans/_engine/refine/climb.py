"""The best solution so far, and trials that may replace it."""

from collections.abc import Callable
from dataclasses import replace

from kmeans_core import native

from ..._checks.data import Floats
from ..lloyd import Rules, Solution, run_from, solution_of
from ..source import Source

# A trial needs only to show whether it is better. The winner is run to the user's `tol` at the end.
_TRIAL_TOL = 1e-2


class Climb:
    """Inertia never rises: a trial is kept only if it is lower."""

    def __init__(
        self,
        source: Source,
        clustering: native.Clustering,
        start: Solution,
        rules: Rules,
        on_trial: Callable[[float], None] | None,
    ) -> None:
        self.source, self.clustering, self.best = source, clustering, start
        self.n_fixed = clustering.n_fixed
        self.final_rules = replace(rules, observer=None)
        self.trial_rules = Rules(rules.max_iter, max(rules.tol, _TRIAL_TOL))
        self._on_trial = on_trial
        self._is_rough = False
        self._splits: native.Splits | None = None

    @property
    def inertia(self) -> float:
        return self.best.costs.total

    @property
    def is_over(self) -> bool:
        return self.inertia <= (self.final_rules.target_inertia or 0)

    def splits(self) -> native.Splits:
        """Of the best solution's clusters."""
        self._splits = self._splits or self.source.splits(self.best, self.n_fixed)
        return self._splits

    def attempt(self, centers: Floats, rules: Rules | None = None) -> bool:
        """Run from these centres, and keep the result if it is better."""
        rules = rules or self.trial_rules
        start = centers.astype(self.source.center_dtype, copy=False)
        trial = solution_of(
            self.clustering, run_from(self.clustering, start, rules, afresh=False), True
        )
        is_better = trial.costs.total < self.inertia
        if is_better:
            self.best, self._splits, self._is_rough = trial, None, rules is not self.final_rules
        if self._on_trial:
            self._on_trial(self.inertia)
        return is_better

    def settle(self) -> None:
        """Run the best solution to the user's stopping rules."""
        if self._is_rough and not self.is_over:
            self.attempt(self.best.centers, self.final_rules)
        self._is_rough = False
