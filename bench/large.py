"""Fits files that are larger than the memory allowed, and checks the results: large.py FOLDER.

It needs Linux, and 5 GB of room in the folder.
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

CAP, K, BLOCK = 10**9, 100, 1 << 16


def written(path: Path, n: int, d: int, dtype: str) -> np.memmap:
    """Clusters, which lie elsewhere in the last rows, so that an index that wrapped would show."""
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


def timed(X: np.memmap, settings: dict[str, Any]) -> tuple[Any, float]:
    began = time.perf_counter()
    model = kmeans.KMeans(K, random_state=0, **settings).fit(X)
    seconds = time.perf_counter() - began
    check(model, X)
    return (model.cluster_centers_.tobytes(), model.inertia_), seconds


def main(folder: str) -> None:
    print("| file | `init` | without a cap | under 1 GB |\n| --- | --- | --: | --: |")
    for n, d, dtype in (2**23, 128, "float32"), (2**23 + 2**20, 256, "uint8"):
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            X = written(Path(scratch, "rows.npy"), n, d, dtype)
            for init in "k-means++", "k-means||":
                expected, free = timed(X, {"init": init})
                limits = resource.getrlimit(resource.RLIMIT_DATA)
                resource.setrlimit(resource.RLIMIT_DATA, (CAP, limits[1]))
                result, capped = timed(X, {"init": init})
                resource.setrlimit(resource.RLIMIT_DATA, limits)
                assert result == expected
                escaped = init.replace("|", r"\|")
                name = f"{n:,} x {d} {dtype}, {X.nbytes / 1e9:.1f} GB"
                print(f"| {name} | `{escaped}` | {free:.1f} s | {capped:.1f} s |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
