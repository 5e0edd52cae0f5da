"""Times a fit on two Dask workers beside dask-ml's and our own in memory, and what an iteration
costs in bytes and in the scheduler: cluster.py [BLOCKS ...].

It needs `pip install --group peers`.
"""

import sys
import time
from functools import partial
from itertools import cycle
from typing import Any

import dask.array as da
import dask_ml.cluster
import numpy as np
import psutil
from benchmarks import data, jobs
from distributed import Client, LocalCluster

import kmeans
import kmeans.dask

N, D, K, WORKERS = 10**7, 16, 100, 2


def scatter_evenly(client: Client, X: np.ndarray, n_blocks: int) -> da.Array:
    """Place the blocks, since Dask might put all on one worker, which would slow dask-ml."""
    blocks = [
        da.from_delayed(client.scatter(block, worker, hash=False), block.shape, block.dtype)
        for block, worker in zip(np.split(X, n_blocks), cycle(client.nthreads()))
    ]
    return da.concatenate(blocks)


def counters(client: Client) -> tuple[float, ...]:
    """Return the bytes sent over loopback, the scheduler's CPU time, and the wall time."""
    scheduler = client.run_on_scheduler(time.thread_time)
    return psutil.net_io_counters(pernic=True)["lo"].bytes_sent, scheduler, time.perf_counter()


def iteration_cost(client: Client, X: da.Array, init: np.ndarray) -> list[float]:
    readings: list[Any] = []

    def record(*_: object) -> None:
        is_first_or_last = len(readings) in (0, jobs.ITERATIONS - 1)
        readings.append(counters(client) if is_first_or_last else None)

    kmeans.dask.KMeans(K, init=init, max_iter=jobs.ITERATIONS, tol=0).fit(X, callback=record)
    return list(np.subtract(readings[-1], readings[0]) / (len(readings) - 1))


def benchmark(client: Client, kind: str, n_blocks: int) -> str:
    in_memory = data.uniform(N, D) if kind == "uniform" else data.mixture(N, D, K, 0.3)[0]
    X = scatter_evenly(client, in_memory, n_blocks)
    init = data.start(in_memory, K)
    settings = {"n_clusters": K, "init": init, "max_iter": jobs.ITERATIONS, "tol": 0}
    baseline = jobs.best_time(partial(kmeans.KMeans(**settings).fit, in_memory), 3)
    del in_memory
    ours = jobs.best_time(partial(kmeans.dask.KMeans(**settings).fit, X), 5)
    sent, scheduler, _ = iteration_cost(client, X, init)
    peer = jobs.best_time(partial(dask_ml.cluster.KMeans(**settings).fit, X))
    return (
        f"| {kind} | {n_blocks} | {ours:.2f} s | {ours / baseline:.2f}x | {peer / ours:.1f}x "
        f"| {sent / 1e3:.0f} kB | {1000 * scheduler:.1f} ms |"
    )


def main(block_counts: list[int]) -> None:
    print("| rows | blocks | time | time / in memory | speed-up over dask-ml | sent | scheduler |")
    print("| --- | --: | --: | --: | --: | --: | --: |")
    settings = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=WORKERS, **settings) as cluster, Client(cluster) as client:
        for kind in "uniform", "clustered":
            for n_blocks in block_counts:
                print(benchmark(client, kind, n_blocks), flush=True)


if __name__ == "__main__":
    main([int(word) for word in sys.argv[1:]] or [10, 100])
