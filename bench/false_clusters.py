"""Count how often `choose_k` names a k above 1 in noise, for docs/choosing-k.md."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.datasets import load_breast_cancer, load_wine

from kmeans import choose_k

SHAPES = [(300, 2), (2000, 4), (500, 8), (1000, 3), (200, 4)]
SEEDS = range(100, 130)
NOISE: dict[str, Callable[[np.random.Generator, int, int], Any]] = {
    "lognormal": lambda rng, n, d: rng.lognormal(size=(n, d)),
    "exponential": lambda rng, n, d: rng.exponential(size=(n, d)),
    "Pareto, of index 2": lambda rng, n, d: rng.pareto(2, (n, d)),
    "Student, with 3 degrees of freedom": lambda rng, n, d: rng.standard_t(3, (n, d)),
    "correlated normal": lambda rng, n, d: rng.normal(size=(n, d)) @ rng.normal(size=(d, d)),
    "binary, with 5% ones": lambda rng, n, d: rng.random((n, 5 * d)) < 0.05,
    "wine, shuffled": lambda rng, *_: rng.permuted(load_wine().data, axis=0),
    "breast cancer, shuffled": lambda rng, *_: rng.permuted(load_breast_cancer().data, axis=0),
}


def count_false_ks(name: str, method: str) -> int:
    """Count the data sets of one kind of noise in which the method finds clusters."""
    count = 0
    for seed in SEEDS:
        X = NOISE[name](np.random.default_rng(seed), *SHAPES[seed % len(SHAPES)])
        choice = choose_k(X, method=method, random_state=seed, n_references=5, verbose=0)
        count += choice.best_k not in (None, 1)
    return count


if __name__ == "__main__":
    for name in NOISE:
        counts = [count_false_ks(name, method) for method in ("silhouette", "elbow", "gap")]
        print("|", " | ".join(map(str, [name, *counts])), "|", flush=True)
