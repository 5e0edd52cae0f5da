"""One column, summarised for each cluster."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from .columns import Column
from .grouping import Grouping, factorize

Doubles = NDArray[np.float64]


@dataclass(frozen=True, slots=True)
class Summary:
    """`typical` has an entry for each group, and a last one for the whole table."""

    name: Any
    typical: NDArray[Any]
    effects: Doubles  # of each group against the other clusters; 0 where there is no comparison
    n_missing: int


@dataclass(frozen=True, slots=True)
class Means(Summary):
    kind: str  # NumPy's letter for the column's type
    deviation: float  # over the clustered rows; in microseconds for dates and durations


@dataclass(frozen=True, slots=True)
class Modes(Summary):
    shares: Doubles  # of the typical categories
    telling: NDArray[np.object_]  # the category that each effect is about
    telling_shares: Doubles


def summarize(column: Column, grouping: Grouping, weights: Doubles) -> Means | Modes | None:
    """None for a column of lists and the like, which can be neither averaged nor counted."""
    values, codes = column.values, grouping.codes
    n_missing = len(codes) - len(values)
    if n_missing:
        codes, weights = codes[column.is_present], weights[column.is_present]
    if not (has_weight := weights > 0).all():
        values, codes, weights = values[has_weight], codes[has_weight], weights[has_weight]
    groups = _Groups(codes, weights, grouping)
    if values.dtype.kind in "biufmM":
        return _means(column.name, n_missing, values, groups)
    try:
        categories, places = factorize(values.tolist())
    except TypeError:
        return None
    return _modes(column.name, n_missing, categories, places, groups)


def _ratio(above: Any, below: Any) -> Doubles:
    """NaN where there is nothing to divide by."""
    return np.asarray(above / np.where(below > 0, below, np.nan))


class _Groups:
    """The rows in which a column has a value."""

    def __init__(self, codes: NDArray[np.intp], weights: Doubles, grouping: Grouping) -> None:
        self.codes, self.weights = codes, weights
        self.count, self.n_clusters = len(grouping.labels), grouping.n_clusters
        self.totals = self.sum(1.0)

    def sum(self, values: Doubles | float) -> Doubles:
        return np.bincount(self.codes, self.weights * values, self.count).astype(np.float64)

    def of_others(self, sums: Doubles) -> Doubles:
        """For each group, the sum over the other clusters. Outliers are no yardstick."""
        padded = np.concatenate([[0], sums[: self.n_clusters], [0, 0]])
        # Those before plus those after: the total less its own would cancel for a heavy group.
        before, after = padded.cumsum(), padded[::-1].cumsum()[::-1]
        return np.asarray(before[: self.count] + after[2 : self.count + 2])


def _means(name: Any, n_missing: int, values: NDArray[Any], groups: _Groups) -> Means:
    kind = values.dtype.kind
    if kind in "mM":
        values = values.astype(f"{kind}8[us]").view(np.int64)
    x = values.astype(np.float64)
    # In units of a power of two near the largest value, squares neither overflow nor vanish.
    _, exponent = math.frexp(max(x.max(initial=0), -x.min(initial=0)))
    np.ldexp(x, -exponent, out=x)

    totals, k = groups.totals, groups.n_clusters
    means = np.nan_to_num(_ratio(groups.sum(x), totals))
    x -= means[groups.codes]
    correction = np.nan_to_num(_ratio(groups.sum(x), totals))  # of the first pass's rounding
    means += correction
    x -= correction[groups.codes]

    origin = means[totals.argmax()]
    offsets = means - origin
    center = _ratio(totals[:k] @ offsets[:k], totals[:k].sum())
    squares = groups.sum(x * x)[:k].sum() + totals[:k] @ (offsets[:k] - center) ** 2
    deviation = float(np.sqrt(_ratio(squares, totals[:k].sum())))
    if not deviation > np.spacing(abs(origin)):  # constant, but for rounding
        deviation = 0.0
    others = _ratio(groups.of_others(totals * offsets), groups.of_others(totals))
    effects = np.where(totals > 0, np.nan_to_num(_ratio(offsets - others, deviation)), 0)

    overall = origin + _ratio(totals @ offsets, totals.sum())
    typical = np.ldexp(np.append(np.where(totals > 0, means, np.nan), overall), exponent)
    if kind in "mM":
        typical = typical.round().astype(f"{kind}8[us]")
    return Means(name, typical, effects, n_missing, kind, math.ldexp(deviation, exponent))


def _modes(
    name: Any,
    n_missing: int,
    categories: NDArray[np.object_],
    places: NDArray[np.intp],
    groups: _Groups,
) -> Modes:
    # Sparse, because a column of names has as many categories as rows.
    counts = sp.csr_array((groups.weights, (groups.codes, places)), (groups.count, len(categories)))
    is_repeated = np.bincount(places) > 1
    in_clusters = counts[: groups.n_clusters].sum(axis=0)
    other_totals = groups.of_others(groups.totals)

    typical, telling = np.full(groups.count + 1, None), np.full(groups.count, None)
    shares, telling_shares = np.full(groups.count + 1, np.nan), np.full(groups.count, np.nan)
    effects = np.zeros(groups.count)
    for group in np.flatnonzero(groups.totals):
        span = slice(*counts.indptr[group : group + 2])
        seen, count = counts.indices[span], counts.data[span]
        share = count / groups.totals[group]
        typical[group], shares[group] = categories[seen[count.argmax()]], share.max()
        elsewhere = in_clusters[seen] - (count if group < groups.n_clusters else 0)
        gains = _angle(share) - _angle(_ratio(elsewhere, other_totals[group]))
        gains = np.where(is_repeated[seen], np.nan_to_num(gains), 0)
        if gains[best := gains.argmax()] > 0:
            effects[group], telling_shares[group] = gains[best], share[best]
            telling[group] = categories[seen[best]]
    if len(categories):
        overall = counts.sum(axis=0)
        typical[-1], shares[-1] = categories[overall.argmax()], overall.max() / overall.sum()
    return Modes(name, typical, effects, n_missing, shares, telling, telling_shares)


def _angle(share: Doubles) -> Doubles:
    """Differences of this are Cohen's h, which is on the scale of standard deviations."""
    return np.asarray(2 * np.arcsin(np.sqrt(share.clip(0, 1))))
