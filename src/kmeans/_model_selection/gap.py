"""The gap statistic (Tibshirani, Walther and Hastie, 2001): how much tighter the clusters are than
those of noise."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from .._analysis.silhouette import distance_sums
from .fits import Fits, Inquiry
from .noise import Box
from .result import Doubles, Judgement

# A later gap that is this many errors higher is worth a mention.
_FAR_HIGHER = 5


def _dispersion(fits: Fits, model: Any, power: int) -> float:
    if power == 2:
        return float(model.inertia_)
    rows = np.flatnonzero(model.labels_ >= 0)
    view = fits.metric.view(fits.view, fits.n_threads).subset(rows)
    codes = model.labels_[rows].astype(np.intp)
    within = distance_sums(view, codes, fits.metric, fits.n_threads)[0]
    weights = view.weights_or_ones
    return math.fsum(weights * within / np.bincount(codes, weights)[codes])


def _log_dispersions(fits: Fits, models: Iterable[Any], power: int) -> Doubles:
    with np.errstate(divide="ignore"):
        return np.log([_dispersion(fits, model, power) for model in models])


def by_gap(inquiry: Inquiry, n_references: int, reference: str, power: int) -> Judgement:
    ks, random = inquiry.ks.tolist(), inquiry.random
    # Fewer rows are easier to fit, so the data is cut to the size of its references.
    sample = inquiry.fits.sample(max(inquiry.sample_size, 4 * ks[-1]), random)
    models = inquiry.models.values() if sample is inquiry.fits else map(sample.model, ks)
    observed = _log_dispersions(sample, models, power)
    box, expected = Box(sample.view.matrix, reference), []
    for _ in range(n_references):
        noise = sample.of(box.draw(sample.view.shape[0], random), sample.view.weights)
        expected.append(_log_dispersions(noise, map(noise.model, ks), power))
    with np.errstate(invalid="ignore"):
        gaps = np.mean(expected, axis=0) - observed
        errors = np.std(expected, axis=0) * math.sqrt(1 + 1 / n_references)
        holds = np.flatnonzero(gaps[:-1] >= gaps[1:] - errors[1:])
    if not len(holds):
        return Judgement(
            gaps, errors, None, f"No clear k: the gap has not stopped rising by k={ks[-1]}."
        )
    at, highest = holds[0], np.nanargmax(gaps)
    verdict = f"k={ks[at]} is the first whose gap is within a standard error of the next."
    if gaps[highest] > gaps[at] + _FAR_HIGHER * errors[highest]:
        verdict += f" The gap is far higher at k={ks[highest]}, which may be a finer structure."
    elif ks[at] == 1:
        verdict += " The data shows no clusters."
    elif at == 0:
        verdict += " It is the least k tried, so try fewer: only k=1 can show that there are none."
    return Judgement(gaps, errors, ks[at], verdict)
