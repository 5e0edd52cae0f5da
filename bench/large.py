"""Fits files that are larger than the memory allowed, and checks the results: large.py FOLDER.

It needs Linux, and 5 GB of free space in the folder.
"""

import resource
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from benchmarks import data

import kmeans

MEMORY_LIMIT, K, BLOCK = 10**9, 100, 1 << 16


def write_rows(path: Path, n: int, d: int, dtype: str) -> np.memmap:
    """Write clusters. The last rows form their own, so that an index overflow would show."""
    rng, (rows, _) = np.random.default_rng(0), data.mixture(2 * BLOCK, d, K - 1, 0.3)
    rows = (128 + 40 * rows).clip(0, 255)
    X = np.lib.format.open_memmap(path, "w+", dtype, (n, d))
    for first in range(0, n, BLOCK):
        X[first : first + BLOCK] = rows[rng.integers(len(rows), size=min(BLOCK, n - first))]
    X[-BLOCK:] = rng.integers(8, size=(BLOCK, d))
    X.flush()
    return np.load(path, mmap_mode="r")


def check(model: Any, X: np.memmap) -> None:
    centers, last = model.cluster_centers_.astype("f8"), model.labels_[-1]
    for rows in slice(0, 500), slice(-BLOCK - 250, -BLOCK + 250):
        nearest = ((X[rows, None] - centers) ** 2).sum(axis=2).argmin(axis=1)
        assert np.array_equal(model.labels_[rows], nearest)
    assert model.cluster_sizes_[last] == BLOCK
    np.testing.assert_allclose(centers[last], X[-BLOCK:].mean(axis=0, dtype="f8"), rtol=1e-6)
    assert np.array_equal(model.predict(X), model.labels_)


def time_fit(X: np.memmap, settings: dict[str, Any]) -> tuple[Any, float]:
    start_time = time.perf_counter()
    model = kmeans.KMeans(K, random_state=0, **settings).fit(X)
    seconds = time.perf_counter() - start_time
    check(model, X)
    return (model.cluster_centers_.tobytes(), model.inertia_), seconds


def main(folder: str) -> None:
    print("| file | `init` | without a cap | under 1 GB |\n| --- | --- | --: | --: |")
    for n, d, dtype in (2**23, 128, "float32"), (2**23 + 2**20, 256, "uint8"):
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            X = write_rows(Path(scratch, "rows.npy"), n, d, dtype)
            for init in "auto", "k-means||":
                expected, unlimited = time_fit(X, {"init": init})
                limits = resource.getrlimit(resource.RLIMIT_DATA)
                resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_LIMIT, limits[1]))
                result, limited = time_fit(X, {"init": init})
                resource.setrlimit(resource.RLIMIT_DATA, limits)
                assert result == expected
                escaped = init.replace("|", r"\|")
                name = f"{n:,} x {d} {dtype}, {X.nbytes / 1e9:.1f} GB"
                print(f"| {name} | `{escaped}` | {unlimited:.1f} s | {limited:.1f} s |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
