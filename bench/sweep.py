"""Times algorithm="auto" against every named algorithm, over shapes and kinds of data.

The rules in kmeans/_algorithms/plan.py come from this. Give shapes as n,d,k to try others, or
--held-out for a short set that the rules did not come from.
"""

import sys
import warnings

import numpy as np
from benchmarks import data, jobs
from benchmarks.fit import KINDS

from kmeans import KMeans
from kmeans._algorithms.plan import ALGORITHMS

SHAPES = [
    *[(1000, d, k) for d in (1, 3, 16, 256) for k in (2, 32)],
    *[(20_000, d, k) for d in (1, 2, 4, 8, 48, 384) for k in (2, 16, 128, 1024)],
    *[(20_000, 1536, k) for k in (2, 128)],
    *[(500_000, d, k) for d in (2, 3, 5, 16) for k in (2, 16, 256)],
    (100_000, 3, 16_384),
    (100_000, 16, 16_384),
    *[(10_000_000, d, 16) for d in (1, 4)],
]
# No rule was fitted to these, so they show how well the rules carry over.
HELD_OUT = [
    (3000, 7, 40),
    (5000, 100, 300),
    (8000, 700, 12),
    (30_000, 6, 600),
    (30_000, 12, 50),
    (40_000, 24, 200),
    (50_000, 3, 90),
    (60_000, 5, 10),
    (15_000, 160, 60),
    (25_000, 10, 1500),
    (150_000, 2, 6),
    (60, 50_000, 4),
]
TOLERANCE = 1.15


def is_impractical(algorithm: str, n: int, d: int, k: int) -> bool:
    """Tell whether it would take many times as long as another, or gigabytes of memory."""
    return (algorithm == "filtering" and d > 8) or (algorithm == "elkan" and n * k > 1e8)


def time_algorithms(X: np.ndarray, k: int) -> tuple[dict[str, float], str]:
    """Time the algorithms in turn, so that the machine's noise affects them all alike."""
    init = data.start(X, k)
    models = {
        name: KMeans(k, init=init, max_iter=40, algorithm=name)
        for name in ALGORITHMS
        if not is_impractical(name, *X.shape, k)
    }
    times = dict.fromkeys(models, np.inf)
    for repeat in range(3):
        for name, model in models.items():
            if repeat < 2 or times[name] < 1.5 * min(times.values()):
                times[name] = min(times[name], jobs.best_time(lambda m=model: m.fit(X), 0.02))
    return times, models["auto"].algorithm_


def main(shapes: list[tuple[int, ...]]) -> None:
    warnings.simplefilter("ignore")
    ratios = []
    for n, d, k in shapes:
        for kind, make in KINDS.items():
            times, chosen = time_algorithms(make(n, d, k), k)
            auto = times.pop("auto")
            best = min(times, key=times.get)
            ratios.append(auto / times[best])
            flag = "  SLOW" if ratios[-1] > TOLERANCE else ""
            case = f"{kind:10}{n:9}{d:5}{k:6}{1000 * auto:9.2f} ms  {chosen:10}"
            print(f"{case}{ratios[-1]:.2f} of {best}{flag}", flush=True)
    print(f"{sum(ratio <= TOLERANCE for ratio in ratios)} of {len(ratios)} are within 15%")
    print(f"median {np.median(ratios):.2f}, worst {max(ratios):.2f}")


if __name__ == "__main__":
    if sys.argv[1:] == ["--held-out"]:
        main(HELD_OUT)
    else:
        main([tuple(map(int, word.split(","))) for word in sys.argv[1:]] or SHAPES)
