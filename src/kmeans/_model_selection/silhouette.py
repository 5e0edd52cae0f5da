"""The k of the greatest mean silhouette, if that is more than noise would give."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from .._analysis.silhouette import Estimate, mean_silhouette
from .._data.view import DataView
from .._distances.metric import Metric
from .fits import Inquiry, Weights
from .noise import Box, embedding
from .result import Judgement

# By how much the best silhouette must pass the best of any noise that was drawn.
_MARGIN = 0.05
_NOISE_ROWS, _EMBEDDED_ROWS, _NOISE_DRAWS = 2000, 600, 3


def _score(inquiry: Inquiry, view: DataView, metric: Metric, model: Any) -> Estimate:
    labels, weights = np.asarray(model.labels_, np.intp), view.weights_or_ones
    rows = np.flatnonzero((labels >= 0) & (weights > 0))
    if not 1 < np.count_nonzero(np.bincount(labels[rows])) < max(len(rows), weights.sum()):
        return Estimate(math.nan, math.nan)
    if len(rows) < len(labels):
        view, labels = view.subset(rows), labels[rows]
    size, n_threads = inquiry.sample_size, inquiry.fits.n_threads
    return mean_silhouette(view, labels, metric, size, inquiry.random, n_threads)


def _boxes(
    inquiry: Inquiry, metric_view: DataView, k: int
) -> Iterator[tuple[Box, Weights, int, Metric | None]]:
    """Each with its rows' weights and number, and its metric unless that is the estimator's."""
    fits, view, metric = inquiry.fits, inquiry.fits.view, inquiry.fits.metric
    is_wide = view.is_sparse and view.shape[1] > _EMBEDDED_ROWS
    if not (is_wide or metric.is_foreign or metric.kind == "arc"):
        rows, weights = fits.draw(max(_NOISE_ROWS, 4 * k), inquiry.random)
        yield Box(view.take(rows), "pca"), weights, len(rows), None
        return
    # The rows get coordinates from their distances, which may be more like lengths or like squares.
    rows, weights = fits.draw(max(_EMBEDDED_ROWS, 4 * k), inquiry.random)
    distances = metric.distances(
        metric_view.select(rows, None), metric_view.select(rows, None), fits.n_threads
    )
    for kind, squared in ("euclidean", distances**2), ("squared", distances):
        yield Box(embedding(squared), "uniform"), weights, len(rows), Metric(kind)


def _of_noise(inquiry: Inquiry, view: DataView, k: int) -> float:
    fits, scores = inquiry.fits, []
    for box, weights, n_rows, stand_in in _boxes(inquiry, view, k):
        fits_of, metric = (fits.by_kmeans, stand_in) if stand_in else (fits.of, fits.metric)
        for _ in range(_NOISE_DRAWS):
            noise = fits_of(box.draw(n_rows, inquiry.random), weights)
            noise_view = metric.view(noise.view, fits.n_threads)
            scores.append(_score(inquiry, noise_view, metric, noise.model(k)).value)
    return float(np.nan_to_num(scores).max())


def by_silhouette(inquiry: Inquiry) -> Judgement:
    fits, models = inquiry.fits, inquiry.models.values()
    view = fits.metric.view(fits.view, fits.n_threads)
    scores, errors = np.array([_score(inquiry, view, fits.metric, model) for model in models]).T
    if np.isnan(scores).all():
        verdict = "No clear k: a silhouette needs two clusters, and fewer than there are rows."
        return Judgement(scores, errors, None, verdict)
    at = int(np.nanargmax(scores))
    k, score = int(inquiry.ks[at]), scores[at]
    chance = _of_noise(inquiry, view, k)
    standard = f"uniform noise gets {chance:.2f}"
    if score - errors[at] <= chance + _MARGIN:
        verdict = f"No clear k: the best silhouette is {score:.2f}, at k={k}, and {standard}."
        return Judgement(scores, errors, None, verdict)
    verdict = f"k={k} has the best silhouette, {score:.2f}, where {standard}."
    if k == inquiry.ks[-1]:
        verdict += " It is the largest k tried, so try more."
    return Judgement(scores, errors, k, verdict)
