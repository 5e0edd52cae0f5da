"""The choice between the local scheduler and a cluster."""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from typing import Any

from dask.base import get_scheduler

from kmeans_core import native

from .._distributed.partitioned_data import Runner
from ._blocks import Blocks
from ._cluster import Cluster
from ._local import Local
from ._tasks import MisalignedError


def _client() -> Any:
    """The one that Dask would compute with, or None."""
    owner = getattr(get_scheduler(), "__self__", None)
    distributed = sys.modules.get("distributed")
    return owner if distributed and isinstance(owner, distributed.Client) else None


def threads_for(blocks: Blocks, asked: int) -> int:
    """For each task. Dask runs a task on each core, so that is one unless cores would be idle."""
    return asked or (1 if _client() else max(1, native.usable_threads() // len(blocks.lengths)))


def _standing_aside() -> AbstractContextManager[Any]:
    """A fit that runs in a task gives up its slot, or its own tasks might wait for it for ever."""
    from distributed import get_worker, worker_client  # there is a client, so it is installed

    try:
        get_worker()
    except ValueError:
        return nullcontext()
    context: AbstractContextManager[Any] = worker_client()
    return context


@contextmanager
def running(blocks: Blocks, n_threads: int) -> Iterator[Runner]:
    client, n_threads = _client(), threads_for(blocks, n_threads)
    make = partial(Cluster, client) if client else Local
    with _standing_aside() if client else nullcontext():
        try:
            runner = make(blocks.delayed, blocks.weights(may_guess=True), n_threads)
        except MisalignedError:
            runner = make(blocks.delayed, blocks.weights(may_guess=False), n_threads)
        yield runner
