"""Per-cluster summaries of one column: means of numbers, and modes of categories."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from .._data.view import Float64Array
from .columns import Column
from .grouping import Grouping, factorize


@dataclass(frozen=True, slots=True)
class ColumnSummary:
    """One column's typical value in each group, and how far it sets the group apart."""

    name: Any
    typical: NDArray[Any]  # Of shape (n_groups + 1,). The last entry is for the whole table.
    effects: Float64Array  # Each group's effect size against the other clusters, or else 0.
    n_missing: int


@dataclass(frozen=True, slots=True)
class Means(ColumnSummary):
    """The summary of a column of numbers, booleans, dates or durations."""

    kind: str  # The column's `dtype.kind`.
    deviation: float  # The standard deviation of the clustered rows. Times are in microseconds.


@dataclass(frozen=True, slots=True)
class Modes(ColumnSummary):
    """The summary of a column of categories."""

    shares: Float64Array  # Each typical category's share of its group, gaps included.
    distinctive: NDArray[np.object_]  # Each group's most over-represented category.
    distinctive_shares: Float64Array


class Gaps(NamedTuple):
    """The missing values of one column, in arrays of shape (n_groups,)."""

    shares: Float64Array
    effects: Float64Array  # Cohen's h against the other clusters, or 0 for a single gap.


def summarize(
    column: Column, grouping: Grouping, weights: Float64Array
) -> tuple[Means | Modes, Gaps] | None:
    """Summarise a column. Return None for lists and the like, which have no mean or mode."""
    values, n_missing = column.values, len(weights) - len(column.values)
    whole = groups = _GroupSums(grouping.codes, weights, grouping)
    has_weight = weights > 0
    if not (is_used := column.is_present & has_weight).all():
        values = values[has_weight[column.is_present]]
        groups = _GroupSums(grouping.codes[is_used], weights[is_used], grouping)
    gaps = _gaps(np.flatnonzero(has_weight & ~is_used), whole)
    if values.dtype.kind in "biufmM":
        return _means(column.name, n_missing, values, groups, whole), gaps
    try:
        categories, codes = factorize(values.tolist())
    except TypeError:
        return None
    return _modes(column.name, n_missing, categories, codes, groups, whole), gaps


def _ratio(numerator: Any, denominator: Any) -> Float64Array:
    """Divide, giving NaN where the denominator is not positive."""
    return np.asarray(numerator / np.where(denominator > 0, denominator, np.nan))


class _GroupSums:
    """Weighted sums by group, over all rows or over those in which a column has a value."""

    def __init__(self, codes: NDArray[np.intp], weights: Float64Array, grouping: Grouping) -> None:
        self.codes, self.weights = codes, weights
        self.n_groups, self.n_clusters = len(grouping.labels), grouping.n_clusters
        self.totals = self.sum(1.0)

    def sum(self, values: Float64Array | float) -> Float64Array:
        return np.bincount(self.codes, self.weights * values, self.n_groups).astype(np.float64)

    def sum_of_others(self, sums: Float64Array) -> Float64Array:
        """For each group, add up `sums` over the other clusters. The outliers are left out."""
        padded = np.concatenate([[0], sums[: self.n_clusters], [0, 0]])
        # Subtracting a heavy group from the total would cancel, so add prefix and suffix sums.
        before, after = padded.cumsum(), padded[::-1].cumsum()[::-1]
        return np.asarray(before[: self.n_groups] + after[2 : self.n_groups + 2])


def _gaps(rows: NDArray[np.intp], whole: _GroupSums) -> Gaps:
    codes = whole.codes[rows]
    totals = np.bincount(codes, whole.weights[rows], whole.n_groups).astype(np.float64)
    shares = _ratio(totals, whole.totals)
    elsewhere = _ratio(whole.sum_of_others(totals), whole.sum_of_others(whole.totals))
    effects = np.nan_to_num(_arcsine(shares) - _arcsine(elsewhere))
    return Gaps(shares, effects if len(rows) > 1 else np.zeros_like(effects))


def _coverage(groups: _GroupSums, whole: _GroupSums) -> Float64Array:
    """Return the share of each group that has a value, or that of its yardstick if it is less.

    The other clusters count as covered once their values weigh as much as the group.
    """
    needed = np.minimum(whole.sum_of_others(whole.totals), whole.totals)
    others = _ratio(groups.sum_of_others(groups.totals), needed)
    return np.nan_to_num(np.minimum(_ratio(groups.totals, whole.totals), others))


def _means(
    name: Any, n_missing: int, values: NDArray[Any], groups: _GroupSums, whole: _GroupSums
) -> Means:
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
    # A second pass corrects the rounding of the first.
    correction = np.nan_to_num(_ratio(groups.sum(x), totals))
    means += correction
    x -= correction[groups.codes]

    origin = means[totals.argmax()]
    offsets = means - origin
    center = _ratio(totals[:k] @ offsets[:k], totals[:k].sum())
    squares = groups.sum(x * x)[:k].sum() + totals[:k] @ (offsets[:k] - center) ** 2
    deviation = float(np.sqrt(_ratio(squares, totals[:k].sum())))
    if not deviation > np.spacing(abs(origin)):  # The column is constant up to rounding.
        deviation = 0.0
    others = _ratio(groups.sum_of_others(totals * offsets), groups.sum_of_others(totals))
    effects = np.where(totals > 0, np.nan_to_num(_ratio(offsets - others, deviation)), 0)
    # A mean speaks for a cluster only if at least half of it has a value.
    effects *= np.minimum(1, 2 * _coverage(groups, whole))

    overall = origin + _ratio(totals @ offsets, totals.sum())
    typical = np.ldexp(np.append(np.where(totals > 0, means, np.nan), overall), exponent)
    if kind == "b":  # This mean is a share, so it counts the gaps.
        typical *= np.append(_ratio(totals, whole.totals), totals.sum() / whole.totals.sum())
    elif kind in "mM":
        typical = typical.round().astype(f"{kind}8[us]")
    return Means(name, typical, effects, n_missing, kind, math.ldexp(deviation, exponent))


def _modes(
    name: Any,
    n_missing: int,
    categories: NDArray[np.object_],
    codes: NDArray[np.intp],
    groups: _GroupSums,
    whole: _GroupSums,
) -> Modes:
    # The counts are sparse, because a column of names has as many categories as rows.
    n_groups = groups.n_groups
    counts = sp.csr_array((groups.weights, (groups.codes, codes)), (n_groups, len(categories)))
    is_repeated = np.bincount(codes) > 1
    in_clusters = counts[: groups.n_clusters].sum(axis=0)
    other_totals = whole.sum_of_others(whole.totals)

    typical, shares = np.full(n_groups + 1, None), np.full(n_groups + 1, np.nan)
    distinctive, distinctive_shares = np.full(n_groups, None), np.full(n_groups, np.nan)
    effects = np.zeros(n_groups)
    for group in np.flatnonzero(groups.totals):
        span = slice(*counts.indptr[group : group + 2])
        present, count = counts.indices[span], counts.data[span]
        share = count / whole.totals[group]
        typical[group], shares[group] = categories[present[count.argmax()]], share.max()
        elsewhere = in_clusters[present] - (count if group < groups.n_clusters else 0)
        gains = _arcsine(share) - _arcsine(_ratio(elsewhere, other_totals[group]))
        gains = np.where(is_repeated[present], np.nan_to_num(gains), 0)
        if gains[best := gains.argmax()] > 0:
            effects[group], distinctive_shares[group] = gains[best], share[best]
            distinctive[group] = categories[present[best]]
    if len(categories):
        overall = counts.sum(axis=0)
        typical[-1], shares[-1] = categories[overall.argmax()], overall.max() / whole.totals.sum()
    return Modes(name, typical, effects, n_missing, shares, distinctive, distinctive_shares)


def _arcsine(share: Float64Array) -> Float64Array:
    """Transform shares so that their differences are Cohen's h, a standardised effect size."""
    return np.asarray(2 * np.arcsin(np.sqrt(share.clip(0, 1))))
