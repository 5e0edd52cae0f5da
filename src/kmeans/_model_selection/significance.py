"""The test that every method puts its k to: are the clusters better than those of noise?"""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._analysis.silhouette import Estimate, mean_silhouette
from .._data.view import DataView, Float64Array
from .._distances.metric import Metric
from .._estimators.kmeans import KMeans
from .fitter import ModelFitter, ScoringInput
from .noise import UniformBox, classical_mds
from .unimodal import ShuffledColumns, UnimodalCopula, UnmixedCopula

# The test takes a sample of this many rows, or of enough for each cluster. Classical MDS takes
# time cubic in the rows, so it gets fewer. Sparse rows with more columns than that stay sparse.
_ROWS, _MDS_ROWS, _ROWS_PER_CLUSTER = 2000, 600, 4

# Data must beat every draw of noise, which noise itself does once in 20 times. The draws end early
# where it leads by many standard deviations, and by a good part of what separates noise from 1.
_MAX_DRAWS, _MIN_DRAWS, _CLEAR_DEVIATIONS, _CLEAR_LEAD = 19, 3, 8, 0.15

# No reference fits exactly, so data must also lead by this share of the noise's distance from the
# nearer of 0 and 1. docs/choosing-k.md has the rates of error that result.
_MARGIN = 0.08

# Where one cluster holds all but this share of the rows, the others may be a tail. A fit splits a
# tail off only by luck, so each draw of noise has its own split off too.
_TAIL_SHARE = 0.1

# Independent components need many rows for each column, and cost the square of their number.
_MAX_UNMIXED_COLUMNS, _ROWS_PER_UNMIXED_COLUMN = 32, 10


def model_silhouette(search: ScoringInput, view: DataView, metric: Metric, labels: Any) -> Estimate:
    """Estimate the mean silhouette without the outliers, or NaN if it is not defined."""
    labels, weights = np.asarray(labels, np.intp), view.weights_or_ones
    rows = np.flatnonzero((labels >= 0) & (weights > 0))
    if not 1 < np.count_nonzero(np.bincount(labels[rows])) < max(len(rows), weights.sum()):
        return Estimate(math.nan, math.nan)
    if len(rows) < len(labels):
        view, labels = view.subset(rows), labels[rows]
    n_threads = search.fitter.n_threads
    return mean_silhouette(view, labels, metric, search.sample_size, search.rng, n_threads)


class Comparison(NamedTuple):
    """The mean silhouettes of the data and of the best draw of noise."""

    is_significant: bool
    observed: float
    noise: float

    def __str__(self) -> str:
        return f"{self.observed:.2f}, where noise with one mode gets {self.noise:.2f}"


class _Reference(NamedTuple):
    """A source of noise, and how its draws are clustered and measured."""

    source: UniformBox | UnimodalCopula | UnmixedCopula | ShuffledColumns
    fitter: ModelFitter
    metric: Metric


def _copulas(rows: Any, weights: Float64Array | None) -> list[UnimodalCopula | UnmixedCopula]:
    n, d = rows.shape
    can_unmix = 1 < d <= min(_MAX_UNMIXED_COLUMNS, n // _ROWS_PER_UNMIXED_COLUMN)
    kinds = (UnimodalCopula, UnmixedCopula) if can_unmix else (UnimodalCopula,)
    return [kind(rows, weights) for kind in kinds]


def _tail_labels(view: DataView, metric: Metric, size: int, n_threads: int) -> NDArray[np.bool_]:
    """Mark the `size` rows nearest to the row that is farthest from the first few."""
    first = view.select(np.arange(min(view.shape[0], _MAX_DRAWS)), None)
    farthest = metric.distances(view, first, n_threads).sum(axis=1).argmax()
    distances = metric.distances(view, view.select(np.array([farthest]), None), n_threads)
    return np.isin(np.arange(view.shape[0]), distances[:, 0].argsort(kind="stable")[:size])


class NoiseTest:
    """A sequential Monte Carlo test (Besag and Clifford, 1991) of the mean silhouette.

    The noise is of several kinds, since copulas have the data's skew, and a box has flat shapes at
    any angle. The rows of the data and of the noise are equally many.
    """

    def __init__(self, search: ScoringInput) -> None:
        fitter, metric, n_threads = search.fitter, search.fitter.metric, search.fitter.n_threads
        # A callable may not make sense of noise, so only its distances are used.
        has_axes = not (metric.allows_nan or metric.kind in ("precomputed", "haversine"))
        is_wide = fitter.view.is_sparse and fitter.view.shape[1] > _MDS_ROWS
        size = _ROWS if has_axes and not (is_wide or metric.function) else _MDS_ROWS
        size = max(size, _ROWS_PER_CLUSTER * max(search.models))
        rows, weights = fitter.sample(size, search.rng)
        self._search, self._rows, self._weights = search, rows, weights
        self._sample = metric.prepare(fitter.view, n_threads).select(rows, weights)
        self._references: list[_Reference] = []
        if has_axes and not is_wide:
            dense = fitter.view.take(rows)
            for source in *_copulas(dense, weights), UniformBox(dense, use_pca=True):
                self._references.append(_Reference(source, fitter, metric))
            return
        if has_axes:
            shuffled = ShuffledColumns(fitter.view.matrix[rows])
            self._references.append(_Reference(shuffled, fitter, metric))
        # The rows get coordinates from their distances, which may behave as lengths or as squares.
        distances = metric.distances(self._sample, self._sample, n_threads)
        fitter = replace(fitter, estimator=KMeans(random_state=0, n_threads=n_threads or None))
        for kind, squared in ("euclidean", distances**2), ("sqeuclidean", distances):
            points = classical_mds(squared)
            if kind == "euclidean" and not has_axes:
                copulas = _copulas(points, weights)
                self._references += [_Reference(each, fitter, Metric(kind)) for each in copulas]
            box = UniformBox(points, use_pca=False)
            self._references.append(_Reference(box, fitter, Metric(kind)))

    def _draw_score(self, reference: _Reference, k: int, tail_size: int) -> float:
        noise = reference.fitter.with_rows(reference.source.draw(self._search.rng), self._weights)
        view = reference.metric.prepare(noise.view, noise.n_threads)
        labelings = [noise.fit(k).labels_]
        if tail_size:
            labelings.append(_tail_labels(view, reference.metric, tail_size, noise.n_threads))
        scores = [model_silhouette(self._search, view, reference.metric, of) for of in labelings]
        return float(np.nan_to_num([score.value for score in scores]).max())

    def compare(self, k: int) -> Comparison:
        """Compare the model for k with the same number of clusters in noise."""
        search = self._search
        labels = np.asarray(search.models[k].labels_)[self._rows]
        score = model_silhouette(search, self._sample, search.fitter.metric, labels)
        observed, best = float(np.nan_to_num(score.value)), 0.0
        n_others = len(labels) - np.unique(labels, return_counts=True)[1].max()
        tail_size = int(n_others) if n_others <= _TAIL_SHARE * len(labels) else 0
        for reference in self._references:
            scores: list[float] = []
            # A box has no tails, so its draws differ little.
            while len(scores) < (
                _MIN_DRAWS if type(reference.source) is UniformBox else _MAX_DRAWS
            ):
                scores.append(self._draw_score(reference, k, tail_size))
                best = max(best, scores[-1])
                if observed <= best + _MARGIN * min(best, 1 - best):
                    return Comparison(False, observed, best)
                clear = max(_CLEAR_DEVIATIONS * float(np.std(scores)), _CLEAR_LEAD * (1 - best))
                if len(scores) >= _MIN_DRAWS and observed - max(scores) > clear:
                    break
        return Comparison(True, observed, best)
