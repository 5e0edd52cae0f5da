"""Prints a table of the seeding methods' quality and time, without refinement and with it."""

import time

import numpy as np
from benchmarks import data

from kmeans import KMeans
from kmeans._algorithms.seeding import SEEDERS
from kmeans.metrics import centroid_index

SEEDS = 20

# n, d, k, sd, and the spread of the clusters' sizes. Only the last is large enough for the
# divisive hierarchy.
MIXTURES = [(20_000, 3, 30, 0.03, 0), (50_000, 8, 100, 0.1, 0.7), (70_000, 64, 50, 0.4, 0)]


def summary(sets: list[tuple[np.ndarray, np.ndarray, float]], init: str, refine: str) -> str:
    found, excess, seconds = [], [], []
    for X, truth, reference_inertia in sets:
        for seed in range(SEEDS):
            model = KMeans(len(truth), init=init, n_init=1, refine=refine, random_state=seed)
            start_time = time.perf_counter()
            model.fit(X)
            seconds.append(time.perf_counter() - start_time)
            found.append(centroid_index(model.cluster_centers_, truth) == 0)
            excess.append(model.inertia_ / reference_inertia - 1)
    return f"{np.mean(found):.0%} | {np.mean(excess):+.1%} | {1000 * np.mean(seconds):.0f} ms"


def main() -> None:
    mixtures = [data.mixture(*shape) for shape in MIXTURES]
    sets = [(X, truth, KMeans(len(truth), init=truth).fit(X).inertia_) for X, truth in mixtures]
    print("| `init` | found | inertia | time | with swaps: found | inertia | time |")
    print("| --- |" + " --: |" * 6)
    for init in SEEDERS:
        name = init.replace("|", r"\|")
        print(
            f'| `"{name}"` | {summary(sets, init, "none")} | {summary(sets, init, "swap")} |',
            flush=True,
        )


if __name__ == "__main__":
    main()
