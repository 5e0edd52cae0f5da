"""The progress bar and the user's callback."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple

from .._data.view import FloatArray
from .._float_mode import call_back
from .divisive import PassObserver
from .lloyd import IterationObserver
from .result import Iteration

Callback = Callable[[FloatArray, Iteration], object]

# Called after each trial of a refinement, with the lowest inertia so far.
TrialObserver = Callable[[float], None]


class Observers(NamedTuple):
    on_iteration: IterationObserver | None = None
    on_trial: TrialObserver | None = None
    on_pass: PassObserver | None = None


@cache
def _bar_class() -> Any:
    from tqdm.auto import tqdm  # It is slow to import, and seldom needed.
    from tqdm.std import TqdmDefaultWriteLock

    # tqdm would start a thread that never ends, and make a lock of multiprocessing's, which fixes
    # the start method of the whole process.
    bar_class: Any = type("Bar", (tqdm,), {"monitor_interval": 0})
    bar_class.set_lock(TqdmDefaultWriteLock.th_lock)
    return bar_class


def progress_bar(job: str, unit: str, total: int | None, shown: bool, delay: float = 0) -> Any:
    return _bar_class()(
        desc=job, unit=f" {unit}", total=total, disable=not shown, miniters=0, delay=delay
    )


@contextmanager
def progress_counter(
    job: str, unit: str, total: int | None, verbose: bool
) -> Iterator[Callable[[], object]]:
    """Yield a function to call after each unit of work."""
    if not verbose:
        yield lambda: None
        return
    with progress_bar(job, unit, total, shown=True) as bar:
        yield bar.update


@contextmanager
def observe_fit(callback: Callback | None, verbose: bool) -> Iterator[Observers]:
    """Yield the observers that advance the progress bar and call the user's callback."""

    def should_stop(get_centers: Callable[[], FloatArray], iteration: Iteration) -> bool:
        return callback is not None and bool(call_back(callback, get_centers(), iteration))

    if not verbose:
        yield Observers(None if callback is None else should_stop)
        return
    # A fit seldom runs to max_iter, so a percentage of it would mislead.
    with progress_bar("k-means", "iterations", total=None, shown=True) as bar:

        def on_iteration(get_centers: Callable[[], FloatArray], iteration: Iteration) -> bool:
            bar.set_postfix(moved=iteration.moved, refresh=False)
            bar.update()
            return should_stop(get_centers, iteration)

        def on_trial(inertia: float) -> None:
            bar.set_postfix_str(f"refining, inertia {inertia:.6g}", refresh=False)
            bar.update(0)

        def on_pass(n_clusters: int) -> None:
            bar.set_postfix_str(f"seeding, {n_clusters} clusters", refresh=False)
            bar.update(0)

        bar.set_postfix_str("seeding")
        yield Observers(on_iteration, on_trial, on_pass)
