"""The progress bar and the user's callback."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from .._checks.data import Floats
from .lloyd import Iteration, Observer

Callback = Callable[[Floats, Iteration], object]
OnTrial = Callable[[float], None]


@contextmanager
def observing(
    callback: Callback | None, verbose: bool
) -> Iterator[tuple[Observer | None, OnTrial | None]]:
    """What is to see each iteration, and each of refinement's trials."""
    if callback is None and not verbose:
        yield None, None
        return
    from tqdm.auto import tqdm  # slow to import, and seldom needed

    # No total: a fit seldom runs to max_iter, so a percentage would mislead.
    with tqdm(desc="k-means", unit=" iterations", disable=not verbose, miniters=0) as bar:

        def on_iteration(centers: Callable[[], Floats], record: Iteration) -> bool:
            bar.set_postfix(moved=record.moved, refresh=False)
            bar.update()
            return callback is not None and bool(callback(centers(), record))

        def on_trial(inertia: float) -> None:
            bar.set_postfix_str(f"refining, inertia {inertia:.6g}", refresh=False)
            bar.update(0)

        yield on_iteration, on_trial
