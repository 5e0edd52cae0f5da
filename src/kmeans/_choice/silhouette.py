"""The k of the greatest mean silhouette, if that is more than noise would give."""

import math
from typing import Any

import numpy as np

from .._analysis.silhouette import Estimate, mean_silhouette
from .._checks.data import Table
from .._engine.metric import Metric
from .fits import Inquiry
from .noise import Box, embedding
from .result import Judgement

# By how much the best silhouette must pass the best of any noise that was drawn.
_MARGIN = 0.05
_NOISE_ROWS, _EMBEDDED_ROWS, _NOISE_DRAWS = 2000, 600, 3


def _score(inquiry: Inquiry, view: Table, metric: Metric, model: Any) -> Estimate:
    labels, weights = np.asarray(model.labels_, np.intp), view.weights_or_ones
    rows = np.flatnonzero((labels >= 0) & (weights > 0))
    if not 1 < np.count_nonzero(np.bincount(labels[rows])) < max(len(rows), weights.sum()):
        return Estimate(math.nan, math.nan)
    if len(rows) < len(labels):
        view, labels = view.subset(rows), labels[rows]
    size, threads = inquiry.sample_size, inquiry.fits.threads
    return mean_silhouette(view, labels, metric, size, inquiry.random, threads)


def _of_noise(inquiry: Inquiry, view: Table, k: int) -> float:
    """Rows that are sparse, or have no straight axes, get coordinates from their distances."""
    fits, random, metric = inquiry.fits, inquiry.random, inquiry.fits.metric
    if fits.table.is_sparse or metric.is_foreign or metric.kind == "arc":
        rows, weights = fits.draw(max(_EMBEDDED_ROWS, 4 * k), random)
        distances = metric.distances(view.pick(rows, None), view.pick(rows, None), fits.threads)
        is_squared = metric.kind in ("cosine", "squared")
        box = Box(embedding(distances if is_squared else distances**2), "uniform")
        fits_of, metric = fits.by_kmeans, Metric("squared" if is_squared else "euclidean")
    else:
        rows, weights = fits.draw(max(_NOISE_ROWS, 4 * k), random)
        box, fits_of = Box(fits.table.matrix[rows], "pca"), fits.of
    scores = []
    for _ in range(_NOISE_DRAWS):
        noise = fits_of(box.draw(len(rows), random), weights)
        noise_view = metric.view(noise.table, fits.threads)
        scores.append(_score(inquiry, noise_view, metric, noise.model(k)).value)
    return float(np.nan_to_num(scores).max())


def by_silhouette(inquiry: Inquiry) -> Judgement:
    fits, models = inquiry.fits, inquiry.models.values()
    view = fits.metric.view(fits.table, fits.threads)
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
