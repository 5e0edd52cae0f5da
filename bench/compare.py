"""Prints a table of our times beside scikit-learn's and faiss's: compare.py [WORD ...]."""

import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from benchmarks import data, jobs
from benchmarks.data import clustered, documents, uniform

weighted = partial(jobs.lloyd, weights=np.random.default_rng(0).random(300_000))

CASES: list[tuple[str, Callable[..., jobs.Call], Callable[[], Any], int]] = [
    ("fit, photo 273K x 3", jobs.lloyd, data.photo, 64),
    ("fit, uniform 1M x 2", jobs.lloyd, partial(uniform, 10**6, 2), 100),
    ("fit, uniform 300K x 13", jobs.lloyd, partial(uniform, 300_000, 13), 50),
    ("fit, uniform 300K x 50", jobs.lloyd, partial(uniform, 300_000, 50), 2),
    ("fit, uniform 50K x 512", jobs.lloyd, partial(uniform, 50_000, 512), 8),
    ("fit, clustered 100K x 101", jobs.lloyd, partial(clustered, 100_000, 101, 77), 77),
    ("fit, clustered 50K x 768", jobs.lloyd, partial(clustered, 50_000, 768, 200), 500),
    ("fit, uniform 50K x 8", jobs.lloyd, partial(uniform, 50_000, 8), 10_000),
    ("fit, uint8 100K x 128", jobs.lloyd, lambda: (256 * uniform(100_000, 128)).astype("u1"), 64),
    ("fit, Fortran order 200K x 64", jobs.lloyd, lambda: uniform(64, 200_000).T, 100),
    ("fit, weighted 300K x 32", weighted, partial(clustered, 300_000, 32, 50), 50),
    ("fit, column slice 10K x 8", jobs.lloyd, lambda: uniform(10_000, 128)[:, 8:16], 256),
    ("fit, sparse 100K x 30K", jobs.lloyd, partial(documents, 100_000, 30_000, 20), 100),
    ("defaults, photo 273K x 3", jobs.default_fit, data.photo, 64),
    ("defaults, digits 1797 x 64", jobs.default_fit, data.digits, 10),
    ("defaults, clustered 200K x 32", jobs.default_fit, partial(clustered, 200_000, 32, 100), 100),
    ("k-means++, uniform 200K x 2", jobs.seeding, partial(uniform, 200_000, 2), 500),
    ("k-means++, uniform 50K x 256", jobs.seeding, partial(uniform, 50_000, 256), 100),
    ("predict, uniform 2M x 8", jobs.predict, partial(uniform, 2 * 10**6, 8), 64),
    ("predict, clustered 50K x 768", jobs.predict, partial(clustered, 50_000, 768, 200), 500),
    ("predict, one row of 16", partial(jobs.predict, n_rows=1), partial(uniform, 999, 16), 16),
    ("transform, uniform 500K x 32", jobs.transform, partial(uniform, 500_000, 32), 64),
    ("transform, uniform 20K x 768", jobs.transform, partial(uniform, 20_000, 768), 500),
]


def seconds_for(job: Callable[..., jobs.Call], implementation: str, X: Any, k: int) -> float | None:
    try:
        call = job(implementation, X, k)
    except NotImplementedError:
        return None
    time.sleep(0.3)  # lets the last library's threads go to sleep
    return jobs.best_time(call)


def main(words: list[str]) -> None:
    warnings.simplefilter("ignore")
    print("| job | k | kmeans | scikit-learn | faiss |\n| --- | --: | --: | --: | --: |")
    for name, job, make, k in CASES:
        if not all(word in name for word in words):
            continue
        X = make()
        ours, *peers = (
            seconds_for(job, implementation, X, k) for implementation in ["auto", *jobs.PEERS]
        )
        ratios = [f"{peer / ours:.1f}x" if peer else "" for peer in peers]
        print(f"| {name} | {k} | {1000 * ours:.3g} ms | {' | '.join(ratios)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
