"""The progress bar and the user's callback."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from .._data.view import FloatArray
from .lloyd import Iteration, Observer

Callback = Callable[[FloatArray, Iteration], object]
OnTrial = Callable[[float], None]


def progress_bar(job: str, unit: str, total: int | None, shown: bool, delay: float = 0) -> Any:
    from tqdm.auto import tqdm  # slow to import, and seldom needed

    return tqdm(desc=job, unit=f" {unit}", total=total, disable=not shown, miniters=0, delay=delay)


@contextmanager
def counting(
    job: str, unit: str, total: int | None, verbose: bool
) -> Iterator[Callable[[], object]]:
    """What to call after each unit of work."""
    if not verbose:
        yield lambda: None
        return
    with progress_bar(job, unit, total, True) as bar:
        yield bar.update


@contextmanager
def observing(
    callback: Callback | None, verbose: bool
) -> Iterator[tuple[Observer | None, OnTrial | None]]:
    """What is to see each iteration, and each of refinement's trials."""
    if callback is None and not verbose:
        yield None, None
        return
    # No total: a fit seldom runs to max_iter, so a percentage would mislead.
    with progress_bar("k-means", "iterations", None, verbose) as bar:

        def on_iteration(centers: Callable[[], FloatArray], record: Iteration) -> bool:
            bar.set_postfix(moved=record.moved, refresh=False)
            bar.update()
            return callback is not None and bool(callback(centers(), record))

        def on_trial(inertia: float) -> None:
            bar.set_postfix_str(f"refining, inertia {inertia:.6g}", refresh=False)
            bar.update(0)

        yield on_iteration, on_trial
