"""Short, slow and independent versions of what the library computes."""

import functools
import math
from fractions import Fraction

import numpy as np


def squared_distances(X, centers):
    """Square direct differences in float64, and add them in the documented order."""
    X, centers = np.asarray(X, "f8"), np.asarray(centers, "f8")
    partial = np.zeros((min(16, 1 << (X.shape[1] - 1).bit_length()), len(X), len(centers)))
    for j in range(X.shape[1]):
        partial[j % 16] += (X[:, j, None] - centers[:, j]) ** 2
    while len(partial) > 1:
        partial = partial[: len(partial) // 2] + partial[len(partial) // 2 :]
    return partial[0]


def labels_of(X, centers):
    return squared_distances(X, centers).argmin(axis=1)


def whole_numbers(values):
    """Return floats as exact Python integers, and the power of two that they count."""
    mantissa, exponent = np.frexp(np.asarray(values, "f8"))
    lowest = int(exponent.min())
    digits = (mantissa * 2.0**53).astype("i8").astype(object)
    return digits << (exponent - lowest).astype(object), Fraction(2) ** (lowest - 53)


def means(X, labels, old_centers, weights=None):
    """Return the true weighted means, rounded once. A centre without weight stays."""
    values, unit = whole_numbers(X)
    weights = whole_numbers(np.ones(len(X)) if weights is None else weights)[0]
    centers = old_centers.copy()
    for j in range(len(centers)):
        members = labels == j
        if total := weights[members].sum():
            sums = weights[members] @ values[members]
            centers[j] = [float(value * unit / total) for value in sums]
    return centers


def lloyd(X, centers, n_iter, weights=None):
    for _ in range(n_iter):
        centers = means(X, labels_of(X, centers), centers, weights)
    return centers


def plusplus(X, k, random, trials, weights=None):
    """Return the rows that greedy k-means++ picks, using random numbers as the core does."""
    weights = np.ones(len(X)) if weights is None else weights

    def draw(potential, uniforms):
        cumulative = np.cumsum(potential)
        return np.searchsorted(cumulative, uniforms * cumulative[-1], side="right")

    rows = list(draw(weights, random.random(1)))
    nearest = squared_distances(X, X[rows])[:, 0]
    uniforms, early = random.random((k - 1, 2, trials)), {}
    for step in range(k - 1):
        # Candidates are drawn some steps early, and stay in proportion to the potential they keep.
        if step in early:
            candidates, when_drawn = early[step]
            keep_probability, uniform = nearest[candidates] / when_drawn, uniforms[step, 1]
            redrawn = uniform >= keep_probability
            candidates[redrawn] = draw(
                weights * nearest,
                (uniform - keep_probability)[redrawn] / (1 - keep_probability[redrawn]),
            )
        else:
            candidates = draw(weights * nearest, uniforms[step, 0])
        if step not in early or redrawn.any():
            steps = range(step + 1, min(k - 1, step + 32 // trials)) if len(rows) >= 16 else ()
            drawn = {later: draw(weights * nearest, uniforms[later, 0]) for later in steps}
            early = {later: (rows_, nearest[rows_]) for later, rows_ in drawn.items()}
        after = np.minimum(nearest[:, None], squared_distances(X, X[candidates]))
        best = (weights[:, None] * after).sum(axis=0).argmin()
        rows.append(candidates[best])
        nearest = after[:, best]
    return np.array(rows)


def centroid_index(centers, truth):
    """Count the centres of either set that are nearest to none in the other (Fränti, 2014)."""
    squared = squared_distances(centers, truth)
    return max(len(truth) - len(set(squared.argmin(1))), len(centers) - len(set(squared.argmin(0))))


def optimal_inertia_1d(values, weights, k):
    """Find the optimal 1-D inertia by trying every split of the values, in exact arithmetic."""
    points = sorted((Fraction(x), Fraction(w)) for x, w in zip(values, weights, strict=True) if w)
    return float(_optimal_splits(tuple(points))(0, k))


@functools.lru_cache(maxsize=1)  # Tests ask about the same points for several k.
def _optimal_splits(points):
    costs = {}
    for begin in range(len(points)):
        weight, total, squares = 0, 0, 0
        for end, (x, w) in enumerate(points[begin:], begin + 1):
            weight, total, squares = weight + w, total + w * x, squares + w * x * x
            costs[begin, end] = squares - total * total / weight

    @functools.cache
    def optimum(begin, groups):
        if groups == 0 or begin == len(points):
            return 0 if begin == len(points) else math.inf
        ends = range(begin + 1, len(points) + 1)
        return min(costs[begin, end] + optimum(end, groups - 1) for end in ends)

    return optimum
