"""The restart-and-refine loop that every estimator with `n_init` uses."""

from collections.abc import Callable, Iterable
from typing import Protocol, Self, TypeVar

from .result import RunInfo

# A run that stops for one of these reasons ends the whole fit.
_ENDS_FIT = ("callback", "target_inertia")


class RunResult(Protocol):
    """The part of a `FitResult` that the driver reads. Any named tuple with these fields fits."""

    @property
    def objective(self) -> float: ...
    @property
    def run_info(self) -> RunInfo | None: ...
    def _replace(self, *, run_info: RunInfo) -> Self: ...


Start = TypeVar("Start")
Result = TypeVar("Result", bound=RunResult)


def fit_best_of(
    starts: Iterable[Start],
    run: Callable[[Start], Result],
    refine: Callable[[Result], Result] | None = None,
) -> Result:
    """Run from each start, keep the first result of lowest objective, and refine it.

    A callback or a target ends the fit unrefined. At most two results are in memory at a time.
    """
    best: Result | None = None
    for start in starts:
        result = run(start)
        if best is None or result.objective < best.objective:
            best = result
        if result.run_info and best.run_info and result.run_info.stop_reason in _ENDS_FIT:
            run_info = best.run_info._replace(stop_reason=result.run_info.stop_reason)
            return best._replace(run_info=run_info)
        del result  # A worse run's labels are freed before the next run starts.
    assert best is not None
    return refine(best) if refine else best
