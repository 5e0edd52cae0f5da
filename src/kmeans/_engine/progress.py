"""The progress bar and the user's callback, as one observer of the loop."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from .._checks.data import Floats
from .lloyd import Iteration, Observer

Callback = Callable[[Floats, Iteration], object]


@contextmanager
def observing(callback: Callback | None, verbose: bool) -> Iterator[Observer | None]:
    if callback is None and not verbose:
        yield None
        return
    from tqdm.auto import tqdm  # slow to import, and seldom needed

    # No total: a fit seldom runs to max_iter, so a percentage would mislead.
    with tqdm(desc="k-means", unit=" iterations", disable=not verbose) as bar:

        def observe(centers: Callable[[], Floats], record: Iteration) -> bool:
            bar.set_postfix(moved=record.moved, refresh=False)
            bar.update()
            return callback is not None and bool(callback(centers(), record))

        yield observe
