"""Reference data with one mode, which keeps the skew and the correlation of some rows' columns."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.linalg import polar
from scipy.optimize import isotonic_regression
from scipy.special import ndtri

from .._data.view import Float64Array
from .._validation.parameters import RandomSource

# The mode is sought at this many evenly spaced quantiles, which places it within 3% of the rows.
_MODE_CANDIDATES = 17

# The outermost values of a heavy tail lie far apart by chance, so their gaps are not filled. A
# sample of under 100 rows keeps a twentieth at each end.
_TAIL_VALUES, _TAIL_DIVISOR = 5, 20

# Ties hide part of a correlation. It is recovered where one value fills this share of a column, in
# a few sweeps, each of which sorts every such column. The covariance needs many rows a column.
_TIED_SHARE, _TIE_SWEEPS, _MAX_TIED_COLUMNS, _ROWS_PER_COLUMN = 0.25, 12, 100, 5

# Independent components are found within a few steps where there are any.
_ICA_STEPS = 30


def unimodal_values(values: Float64Array) -> Float64Array:
    """Move ascending values a little, so that their density has one mode (Grenander, 1956).

    Counts and other values on a lattice stay on it, and two distinct values stay as they are.
    """
    levels, first, counts = np.unique(values, return_index=True, return_counts=True)
    if len(levels) <= 2:
        return values
    n, span = len(values), levels[-1] - levels[0]
    step = max(np.diff(levels).min(), span * np.finfo(float).eps)
    # Equal values are spread over their cell of the lattice.
    within_cell = (np.arange(n) - first.repeat(counts) + 0.5) / counts.repeat(counts) - 0.5
    positions = (values - levels[0]) / step + within_cell
    tail = min(_TAIL_VALUES, n // _TAIL_DIVISOR)
    inner = positions[tail : n - tail]
    spacings = np.diff(inner)

    def with_mode_at(mode: int) -> Float64Array:
        before = isotonic_regression(spacings[:mode], increasing=False).x
        after = isotonic_regression(spacings[mode:]).x
        return np.concatenate([inner[:1], before, after]).cumsum()

    modes = np.unique(np.linspace(1, len(spacings) - 1, _MODE_CANDIDATES).astype(int))
    inner[:] = min(map(with_mode_at, modes), key=lambda fitted: np.abs(fitted - inner).sum())
    return np.asarray(levels[0] + step * np.rint(positions))


def _midpoints(ordered_weights: Any) -> Float64Array:
    """Return the share of the total weight that lies before the middle of each entry."""
    totals = ordered_weights.cumsum(axis=-1)
    return np.asarray((totals - ordered_weights / 2) / totals[..., -1:])


def _margin(column: Float64Array, weights: Float64Array) -> Float64Array:
    """Return evenly spaced quantiles of a weighted column, after giving it one mode."""
    order, n = column.argsort(kind="stable"), len(column)
    totals = weights[order].cumsum()
    return unimodal_values(
        column[order][totals.searchsorted((np.arange(n) + 0.5) / n * totals[-1])]
    )


def _normal_scores(column: Any, weights: Float64Array) -> Float64Array:
    """Return the normal quantiles of a column's ranks, with a weighted mean of 0."""
    codes = np.unique(column, return_inverse=True)[1]
    eps = np.finfo(float).eps
    scores = ndtri(_midpoints(np.bincount(codes, weights)).clip(eps, 1 - eps))[codes]
    return np.asarray(scores - np.average(scores, weights=weights))


def _break_ties(scores: Float64Array, weights: Float64Array) -> None:
    """Order the ties in each column's scores as the other columns suggest, as in Hoff (2007)."""
    (d, n), rng = scores.shape, np.random.default_rng(0)
    if not 1 < d <= min(_MAX_TIED_COLUMNS, n // _ROWS_PER_COLUMN):
        return
    shares = np.array([np.unique(column, return_counts=True)[1].max() / n for column in scores])
    tied, original = np.flatnonzero((shares >= _TIED_SHARE) & (shares < 1)), scores.copy()
    for _ in range(_TIE_SWEEPS if len(tied) else 0):
        # The ridge keeps the covariance of equal or constant columns invertible.
        precision = np.linalg.inv((scores * weights) @ scores.T / weights.sum() + np.eye(d) / n)
        for j in tied:
            expected = scores[j] - precision[j] @ scores / precision[j, j]
            keys = expected + rng.standard_normal(n) / np.sqrt(precision[j, j])
            scores[j] = _normal_scores(np.lexsort((keys, original[j])).argsort(), weights)


def _lengths(rows: Any) -> Float64Array:
    return np.asarray(np.sqrt((rows * rows).sum(axis=1)))


def _like_lengths(rows: Any, original: Any) -> Any:
    """Scale the rows to length 1 if the original ones were, as TF-IDF and embeddings often are."""
    lengths = _lengths(original)
    if original.shape[1] == 1 or not np.allclose(lengths[lengths > 0], 1, atol=1e-3):
        return rows
    lengths = _lengths(rows)
    return sp.diags_array(1 / np.where(lengths > 0, lengths, 1)) @ rows


class UnimodalCopula:
    """A Gaussian copula over unimodal margins, fitted to dense rows with positive weights.

    Every draw has the same margins and normal scores of the same covariance, so that it differs
    from rows without clusters only as a shuffle would. That keeps heavy tails comparable.
    """

    def __init__(self, matrix: Any, weights: Float64Array | None) -> None:
        self._rows = matrix.astype(np.float64)
        self._weights = np.ones(len(matrix)) if weights is None else weights / weights.max()
        columns = np.ascontiguousarray(self._rows.T)
        self._margins = np.array([_margin(column, self._weights) for column in columns])
        scores = np.array([_normal_scores(column, self._weights) for column in columns])
        _break_ties(scores, self._weights)
        self._factor = np.asarray(np.linalg.qr((scores * np.sqrt(self._weights)).T, mode="r"))
        self._radii = _margin(self._distances_from_median(self._rows), self._weights)

    def _distances_from_median(self, rows: Float64Array) -> Float64Array:
        return _lengths(rows - self._median)

    @property
    def _median(self) -> Float64Array:
        return self._margins[:, len(self._rows) // 2]

    def _by_rank(self, keys: Float64Array, quantiles: Float64Array) -> Float64Array:
        """Replace each key by the quantile at its weighted rank, along the last axis."""
        order, n, values = keys.argsort(kind="stable"), keys.shape[-1], np.empty(keys.shape)
        ranks = np.minimum(n * _midpoints(self._weights[order]), n - 1).astype(np.intp)
        np.put_along_axis(values, order, np.take_along_axis(quantiles, ranks, -1), -1)
        return values

    def draw(self, rng: RandomSource) -> Float64Array:
        """Draw as many rows as there were, for use with the same weights."""
        n = len(self._rows)
        rotation = np.linalg.qr(rng.standard_normal((n, len(self._factor))))[0]
        rows = self._by_rank(self._factor.T @ rotation.T, self._margins).T
        # Columns may be extreme together, which a Gaussian copula lacks. So the farthest rows move
        # out until they are as far as the data's.
        radii = self._distances_from_median(rows)
        wanted = self._by_rank(radii, self._radii)
        far = (wanted > self._radii[n - 1 - n // _TAIL_DIVISOR]) & (wanted > radii) & (radii > 0)
        rows[far] = self._median + (rows[far] - self._median) * (wanted[far] / radii[far])[:, None]
        return np.ascontiguousarray(_like_lengths(rows, self._rows))


def _independent_components(whitened: Float64Array) -> Float64Array:
    """Rotate whitened rows by FastICA (Hyvärinen, 1999).

    Normal columns never converge, and need not. scikit-learn's FastICA would warn of each.
    """
    rotation = np.eye(whitened.shape[1])
    for _ in range(_ICA_STEPS):
        contrast = np.tanh(whitened @ rotation)
        step = whitened.T @ contrast - rotation * (1 - contrast**2).sum(axis=0)
        rotation = polar(step)[0]
    return np.asarray(whitened @ rotation)


class UnmixedCopula:
    """The same along independent components, for columns that are sums of skewed causes."""

    def __init__(self, matrix: Any, weights: Float64Array | None) -> None:
        rows = matrix.astype(np.float64)
        self._origin = rows.mean(axis=0)
        rows -= self._origin
        whitened, sizes, _ = np.linalg.svd(rows, full_matrices=False)
        whitened = whitened[:, sizes >= 1e-6 * sizes[0]] * np.sqrt(len(rows))
        components = _independent_components(whitened)
        self._mixing = components.T @ rows / len(rows)
        self._copula = UnimodalCopula(components, weights)

    def draw(self, rng: RandomSource) -> Float64Array:
        """Draw as many rows as there were, for use with the same weights."""
        return np.asarray(self._origin + self._copula.draw(rng) @ self._mixing)


class ShuffledColumns:
    """Sparse rows whose columns are shuffled apart, which keeps them sparse."""

    def __init__(self, matrix: Any) -> None:
        self._rows = sp.csr_array(matrix, dtype=np.float64)
        columns = self._rows.tocsc()
        # A column that is mostly zeros has its mode there. Each of the others is given one.
        for j in np.flatnonzero(np.diff(columns.indptr) > matrix.shape[0] / 2):
            values = columns.data[columns.indptr[j] : columns.indptr[j + 1]]
            values[:] = unimodal_values(np.sort(values))
        self._columns = columns

    def draw(self, rng: RandomSource) -> Any:
        """Move every stored value to a random row of its column."""
        columns, n = self._columns.copy(), self._rows.shape[0]
        for j in np.flatnonzero(np.diff(columns.indptr)):
            start, stop = columns.indptr[j : j + 2]
            columns.indices[start:stop] = rng.choice(n, stop - start, replace=False)
        return _like_lengths(columns.tocsr(), self._rows)
