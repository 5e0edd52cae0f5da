"""The choice between the local scheduler and a cluster."""

import sys
from functools import partial
from typing import Any

from dask.base import get_scheduler

from kmeans_core import native

from .._engine.parts.scattered import Runner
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


def runner_for(blocks: Blocks, sample_weight: Any, threads: int) -> Runner:
    client, threads = _client(), threads_for(blocks, threads)
    make = partial(Cluster, client) if client else Local
    try:
        return make(blocks.delayed, blocks.weights(sample_weight, may_guess=True), threads)
    except MisalignedError:
        return make(blocks.delayed, blocks.weights(sample_weight, may_guess=False), threads)
