"""A whole fit: restarts, and the refinement of the best."""

from collections.abc import Callable, Iterable

from .._checks.data import Floats
from .._checks.parameters import Random
from .lloyd import CONVERGED, Outcome, Rules, Solution, run_from, solution_of
from .refine import REFINERS, Refiner
from .refine.climb import Climb
from .seeding.direct import spread_rows
from .source import AnySource, Source


def search(
    source: AnySource,
    starts: Iterable[Floats],
    n_fixed: int,
    rules: Rules,
    refiner: Refiner | None,
    random: Callable[[], Random],
    on_trial: Callable[[float], None] | None,
) -> Solution:
    best, clustering = None, None
    for start in starts:
        # Made late, so that its memory follows the first seeding's and does not add to it.
        clustering = clustering or source.clustering(len(start), n_fixed)
        outcome = run_from(clustering, start, rules)
        runs = [best, solution_of(clustering, outcome, refiner is not None)]
        best = min(filter(None, runs), key=lambda run: run.costs.total)
        del runs
        if outcome.stop_reason in ("callback", "target_inertia"):
            return best._replace(outcome=Outcome(outcome.stop_reason, best.outcome.history))
    assert best is not None
    assert clustering is not None
    if refiner is None or best.outcome.stop_reason not in CONVERGED:
        return best

    history = best.outcome.history
    climb = Climb(source, clustering, best, rules, on_trial)
    del best  # its labels can go as soon as there are better ones
    refiner(climb, random)
    reason = "target_inertia" if climb.has_met_target else climb.best.outcome.stop_reason
    return climb.best._replace(outcome=Outcome(reason, history))


_DEFAULT_RULES = Rules(max_iter=300, tol=1e-4)


def default_search(source: Source, k: int, random: Random, start: Floats | None = None) -> Solution:
    """What `KMeans` does with nothing set, or the same from a given start."""
    if start is None:
        start = source.take(spread_rows(source, k, None, random))
    return search(source, [start], 0, _DEFAULT_RULES, REFINERS["swap"], lambda: random, None)
