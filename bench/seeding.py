"""Prints a table of the seeding methods' quality and time, without refinement and with it."""

import time

import numpy as np
from benchmarks import data
from benchmarks.quality import INITS
from scipy.spatial.distance import cdist

from kmeans import KMeans

SEEDS = 20

# n, d, k, sd, and the spread of the clusters' sizes
MIXTURES = [(20_000, 3, 30, 0.03, 0), (50_000, 8, 100, 0.1, 0.7), (30_000, 64, 50, 0.4, 0)]


def clusters_missed(centers: np.ndarray, truth: np.ndarray) -> int:
    """The centroid index."""
    distances = cdist(centers, truth)
    return len(truth) - min(len(set(distances.argmin(axis=axis))) for axis in (0, 1))


def summary(sets: list[tuple[np.ndarray, np.ndarray, float]], init: str, refine: str) -> str:
    found, excess, seconds = [], [], []
    for X, truth, least in sets:
        for seed in range(SEEDS):
            model = KMeans(len(truth), init=init, n_init=1, refine=refine, random_state=seed)
            began = time.perf_counter()
            model.fit(X)
            seconds.append(time.perf_counter() - began)
            found.append(clusters_missed(model.cluster_centers_, truth) == 0)
            excess.append(model.inertia_ / least - 1)
    return f"{np.mean(found):.0%} | {np.mean(excess):+.1%} | {1000 * np.mean(seconds):.0f} ms"


def main() -> None:
    mixtures = [data.mixture(*shape) for shape in MIXTURES]
    sets = [(X, truth, KMeans(len(truth), init=truth).fit(X).inertia_) for X, truth in mixtures]
    print("| `init` | found | inertia | time | with swaps: found | inertia | time |")
    print("| --- |" + " --: |" * 6)
    for init in INITS:
        name = init.replace("|", r"\|")
        print(
            f'| `"{name}"` | {summary(sets, init, "none")} | {summary(sets, init, "swap")} |',
            flush=True,
        )


if __name__ == "__main__":
    main()
