"""The k of the greatest mean silhouette, if that is more than noise would give."""

import math
from typing import Any

import numpy as np

from .._analysis.silhouette import Estimate, mean_silhouette
from .._checks.data import Table
from .fits import Inquiry
from .noise import Box
from .result import Judgement

# By how much the best silhouette must pass the best of any noise that was drawn.
_MARGIN = 0.05
_NOISE_ROWS, _NOISE_DRAWS = 2000, 3

# Where no box can be drawn around the rows: Kaufman and Rousseeuw's "no substantial structure".
_WEAK = 0.25


def _score(inquiry: Inquiry, table: Table, model: Any) -> Estimate:
    fits, labels = inquiry.fits, np.asarray(model.labels_, np.intp)
    rows = np.flatnonzero((labels >= 0) & (table.weights_or_ones > 0))
    if (
        not 1
        < np.count_nonzero(np.bincount(labels[rows]))
        < max(len(rows), table.weights_or_ones.sum())
    ):
        return Estimate(math.nan, math.nan)
    if len(rows) < len(labels):
        table, labels = table.subset(rows), labels[rows]
    return mean_silhouette(
        table, labels, fits.metric, inquiry.sample_size, inquiry.random, fits.threads
    )


def _of_noise(inquiry: Inquiry, k: int) -> float:
    sample = inquiry.fits.sample(max(_NOISE_ROWS, 4 * k), inquiry.random)
    box, scores = Box(sample.table.matrix, "pca"), []
    for _ in range(_NOISE_DRAWS):
        noise = sample.of(box.draw(sample.table.shape[0], inquiry.random), None)
        scores.append(
            _score(inquiry, noise.metric.view(noise.table, noise.threads), noise.model(k)).value
        )
    return float(np.nan_to_num(scores).max())


def by_silhouette(inquiry: Inquiry) -> Judgement:
    fits = inquiry.fits
    view = fits.metric.view(fits.table, fits.threads)
    scores, errors = np.array([_score(inquiry, view, model) for model in inquiry.models.values()]).T
    if np.isnan(scores).all():
        return Judgement(
            scores,
            errors,
            None,
            "No clear k: a silhouette needs two clusters, and fewer than there are rows.",
        )
    at = int(np.nanargmax(scores))
    k, score = int(inquiry.ks[at]), scores[at]
    if fits.table.is_sparse or fits.metric.kind in ("precomputed", "arc", "function"):
        least, standard = _WEAK, f"up to {_WEAK} shows no substantial structure"
    else:
        chance = _of_noise(inquiry, k)
        least, standard = chance + _MARGIN, f"uniform noise gets {chance:.2f}"
    if score - errors[at] <= least:
        return Judgement(
            scores,
            errors,
            None,
            f"No clear k: the best silhouette is {score:.2f}, at k={k}, and {standard}.",
        )
    verdict = f"k={k} has the best silhouette, {score:.2f}, where {standard}."
    if k == inquiry.ks[-1]:
        verdict += " It is the largest k tried, so try more."
    return Judgement(scores, errors, k, verdict)
