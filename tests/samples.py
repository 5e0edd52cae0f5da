"""Seeded data, most of it chosen to be hard on screens, bounds and sums."""

from pathlib import Path

import numpy as np
import pytest

PUBLISHED = Path(__file__).resolve().parents[2] / "shared" / "data"


def published(name):
    """A data set that may not be redistributed. Tests that need one have a generated twin."""
    if not PUBLISHED.is_dir():
        pytest.skip("the published data sets are not beside this checkout")
    return PUBLISHED / name


def blobs(rng, n, d, k=12, sd=0.5):
    return rng.uniform(-10, 10, (k, d))[rng.integers(k, size=n)] + sd * rng.normal(size=(n, d))


def uniform(rng, n, d):
    return rng.random((n, d))


def lattice(rng, n, d):
    """Exact ties everywhere."""
    return rng.integers(0, 3 if d > 4 else 40, (n, d)).astype("f8")


def duplicates(rng, n, d):
    distinct = rng.normal(size=(n // 5, d))
    return distinct[np.minimum(rng.integers(n // 4, size=n), len(distinct) - 1)]


def offset(rng, n, d):
    return blobs(rng, n, d) + 1e5


def far_groups(rng, n, d):
    """No single shift brings both groups near the origin."""
    return blobs(rng, n, d) + rng.choice([-1e5, 1e5], (n, 1))


def heavy_tails(rng, n, d):
    return rng.standard_cauchy((n, d)) ** 3


def huge_column(rng, n, d):
    X = blobs(rng, n, d)
    X[:, d // 2] = 1e6 * rng.integers(3, size=n)
    return X


def sentinel(rng, n, d):
    X = blobs(rng, n, d)
    X[rng.integers(n, size=5), 0] = 1e30
    return X


def tiny(rng, n, d):
    return blobs(rng, n, d) * 1e-25


def near_ties(rng, n, d):
    """Lattice points nudged by less than any screen can see."""
    return lattice(rng, n, d) + 1 + rng.integers(-2, 3, (n, d)) * 2.0**-21


KINDS = [
    blobs,
    uniform,
    lattice,
    duplicates,
    offset,
    far_groups,
    heavy_tails,
    huge_column,
    sentinel,
    tiny,
    near_ties,
]


def distinct_rows(rng, X, k):
    rows = np.unique(X, axis=0)
    return rows[rng.choice(len(rows), min(k, len(rows)), replace=False)]


def some_weights(rng, n):
    """Over many orders of magnitude, with zeros among them."""
    return rng.lognormal(0, 3, n) * (rng.random(n) > 0.1)


def fingerprint(model):
    """Everything that must not depend on how a fit was computed."""
    return {
        name: np.asarray(value).tobytes()
        for name, value in {
            "centers": model.cluster_centers_,
            "labels": model.labels_,
            "inertia": model.inertia_,
            "n_iter": model.n_iter_,
            "stop_reason": model.stop_reason_,
            "cluster_inertia": model.cluster_inertia_,
            "cluster_weights": model.cluster_weights_,
            "moved": model.history_["moved"],
            "shift": model.history_["shift"],
        }.items()
    }
