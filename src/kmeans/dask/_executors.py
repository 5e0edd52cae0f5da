"""The choice between the local scheduler and a cluster."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any

from dask.base import get_scheduler

from kmeans_core import native

from .._distributed.executor import Executor
from ._blocks import Blocks
from ._cluster import ClusterExecutor
from ._local import LocalExecutor
from ._tasks import MisalignedError


def _current_client() -> Any:
    """Return the client that Dask would compute with, or None."""
    owner = getattr(get_scheduler(), "__self__", None)
    distributed = sys.modules.get("distributed")
    return owner if distributed and isinstance(owner, distributed.Client) else None


def threads_per_task(blocks: Blocks, n_threads: int) -> int:
    """Return `n_threads` if it is set, or else 1, or more if local cores would be left idle."""
    if n_threads or _current_client():
        return n_threads or 1
    return max(1, native.usable_threads() // len(blocks.lengths))


@contextmanager
def open_executor(blocks: Blocks, n_threads: int) -> Iterator[Executor]:
    """Load the blocks as partitions, on the current client if there is one."""
    client, n_threads = _current_client(), threads_per_task(blocks, n_threads)
    make = partial(ClusterExecutor, client) if client else LocalExecutor
    with ExitStack() as stack:
        if client:
            from distributed import get_worker, worker_client

            # A fit inside a task gives up its slot, or its own tasks might wait for it for ever.
            with suppress(ValueError):
                get_worker()  # This raises outside a task.
                stack.enter_context(worker_client())
        try:
            executor = make(blocks.delayed, blocks.weights(assume_aligned=True), n_threads)
        except MisalignedError:
            executor = make(blocks.delayed, blocks.weights(assume_aligned=False), n_threads)
        yield executor
