"""The progress bar and the user's callback."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from .._data.view import FloatArray
from .lloyd import IterationObserver
from .result import Iteration

Callback = Callable[[FloatArray, Iteration], object]

# Called after each trial of a refinement, with the lowest inertia so far.
TrialObserver = Callable[[float], None]


class Observers(NamedTuple):
    on_iteration: IterationObserver | None = None
    on_trial: TrialObserver | None = None


def progress_bar(job: str, unit: str, total: int | None, shown: bool, delay: float = 0) -> Any:
    from tqdm.auto import tqdm  # It is slow to import, and seldom needed.

    return tqdm(desc=job, unit=f" {unit}", total=total, disable=not shown, miniters=0, delay=delay)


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
    if callback is None and not verbose:
        yield Observers()
        return
    # A fit seldom runs to max_iter, so a percentage of it would mislead.
    with progress_bar("k-means", "iterations", total=None, shown=verbose) as bar:

        def on_iteration(get_centers: Callable[[], FloatArray], iteration: Iteration) -> bool:
            bar.set_postfix(moved=iteration.moved, refresh=False)
            bar.update()
            return callback is not None and bool(callback(get_centers(), iteration))

        def on_trial(inertia: float) -> None:
            bar.set_postfix_str(f"refining, inertia {inertia:.6g}", refresh=False)
            bar.update(0)

        yield Observers(on_iteration, on_trial)
