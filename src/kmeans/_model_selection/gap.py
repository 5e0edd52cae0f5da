"""The gap statistic (Tibshirani, Walther and Hastie, 2001).

It measures how much tighter the clusters are than those of uniform reference data.
"""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from .._analysis.silhouette import distance_sums
from .._data.view import Float64Array
from .fits import Fitter, KSearch
from .noise import UniformBox
from .result import KScores

# The verdict mentions a later gap that is this many standard errors higher.
_NOTABLE_ERRORS = 5


def _dispersion(fitter: Fitter, model: Any, power: int) -> float:
    """Return the paper's W: each cluster's sum of pairwise distances over its weight, added up."""
    if power == 2:
        return float(model.inertia_)
    rows = np.flatnonzero(model.labels_ >= 0)
    view = fitter.metric.prepare(fitter.view, fitter.n_threads).subset(rows)
    codes, weights = model.labels_[rows].astype(np.intp), view.weights_or_ones
    within = distance_sums(view, codes, fitter.metric, fitter.n_threads)[0]
    return math.fsum(weights * within / np.bincount(codes, weights)[codes])


def _log_dispersions(fitter: Fitter, models: Iterable[Any], power: int) -> Float64Array:
    with np.errstate(divide="ignore"):
        return np.log([_dispersion(fitter, model, power) for model in models])


def gap_scores(search: KSearch, n_references: int, reference: str, power: int) -> KScores:
    """Score each k by its gap, and choose the first within a standard error of the next."""
    ks, fitter, rng = list(search.models), search.fitter, search.rng
    models: Iterable[Any] = search.models.values()
    # Fewer rows are easier to fit, so the data is sampled to the size of its references.
    rows, weights = fitter.sample(max(search.sample_size, 4 * ks[-1]), rng)
    if len(rows) < fitter.view.shape[0]:
        fitter = fitter.with_rows(fitter.view.matrix[rows], weights)
        models = map(fitter.fit, ks)
    observed = _log_dispersions(fitter, models, power)
    box, expected = UniformBox(fitter.view.matrix, use_pca=reference == "pca"), []
    for _ in range(n_references):
        noise = fitter.with_rows(box.draw(rng), fitter.view.weights)
        expected.append(_log_dispersions(noise, map(noise.fit, ks), power))
    with np.errstate(invalid="ignore"):
        gaps = np.mean(expected, axis=0) - observed
        errors = np.std(expected, axis=0) * math.sqrt(1 + 1 / n_references)
        accepted = np.flatnonzero(gaps[:-1] >= gaps[1:] - errors[1:])
    if not len(accepted):
        verdict = f"No clear k: the gap has not stopped rising by k={ks[-1]}."
        return KScores(None, verdict, gaps, errors)
    first, highest = accepted[0], np.nanargmax(gaps)
    verdict = f"k={ks[first]} is the first whose gap is within a standard error of the next."
    if gaps[highest] > gaps[first] + _NOTABLE_ERRORS * errors[highest]:
        verdict += f" The gap is far higher at k={ks[highest]}, which may be a finer structure."
    elif ks[first] == 1:
        verdict += " The data shows no clusters."
    elif first == 0:
        verdict += " It is the least k tried, so try fewer: only k=1 can show that there are none."
    return KScores(ks[first], verdict, gaps, errors)
