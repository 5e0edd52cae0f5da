"""Generated data, and data that scikit-learn ships."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.spatial.distance import pdist
from sklearn.datasets import load_digits, load_sample_image


def uniform(n: int, d: int) -> np.ndarray:
    """Return rows without structure, the worst case for pruning."""
    return np.random.default_rng(0).random((n, d), dtype="f4")


def mixture(n: int, d: int, k: int, sd: float, skew: float = 0) -> tuple[np.ndarray, np.ndarray]:
    """Return Gaussian clusters around centres that are uniform in [-1, 1], and those centres."""
    rng = np.random.default_rng(0)
    centers = rng.uniform(-1, 1, (k, d)).astype("f4")
    shares = rng.lognormal(0, skew, k)
    X = rng.standard_normal((n, d), dtype="f4")
    X *= sd
    X += centers[rng.choice(k, n, p=shares / shares.sum())]
    return X, centers


def clustered(n: int, d: int, k: int) -> np.ndarray:
    """Return clusters that overlap a little, at any d."""
    return mixture(n, d, k, 0.4 * k ** (-1 / d))[0]


def separated(n: int, d: int, k: int, separation: float) -> np.ndarray:
    """Follow Kanungo et al.: separation is the minimum centre distance over sd * sqrt(d)."""
    min_distance = pdist(mixture(1, d, k, 0)[1]).min()
    return mixture(n, d, k, min_distance / (separation * np.sqrt(d)))[0]


def documents(n: int, vocabulary: int, length: int) -> sp.csr_array:
    """Return sparse rows with a few common words and many rare ones, in 50 topics."""
    rng = np.random.default_rng(0)
    rows = np.repeat(np.arange(n, dtype="i4"), length)
    topics = rng.integers(50, size=n)[rows] * (rng.random(n * length) < 0.5)
    words = (vocabulary * (rng.random(n * length) ** 4 + topics / 50) % vocabulary).astype("i4")
    return sp.csr_array((rng.random(n * length, dtype="f4"), (rows, words)), (n, vocabulary))


def photo() -> np.ndarray:
    return load_sample_image("china.jpg").reshape(-1, 3).astype("f4")


def digits() -> np.ndarray:
    return load_digits().data


def start(X: Any, k: int) -> np.ndarray:
    """Return the same k distinct centres for every library."""
    rng = np.random.default_rng(0)
    if sp.issparse(X):  # a single short row ties with everything
        return np.vstack([X[rng.choice(X.shape[0], 20)].mean(axis=0) for _ in range(k)])
    rows = np.unique(X[rng.choice(len(X), min(len(X), 4 * k), replace=False)], axis=0)
    return rng.permutation(rows)[:k].astype("f4" if X.dtype == "f4" else "f8")
