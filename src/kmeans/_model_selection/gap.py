"""The gap statistic (Tibshirani, Walther and Hastie, 2001).

It measures how much tighter the clusters are than those of reference data without any.
"""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._analysis.silhouette import distance_sums
from .._data.values import check_values
from .._data.view import Float64Array
from .fitter import ModelFitter, ScoringInput
from .noise import UniformBox
from .result import KScores
from .significance import NoiseTest
from .unimodal import UnimodalCopula

# The verdict mentions a later gap that is this many standard errors higher.
_NOTABLE_ERRORS = 5

# By default, a k is passed over if its gap is below the highest by more than two standard errors,
# and by more than this share of the gaps' range.
_NEAR_ERRORS, _NEAR_SHARE = 2, 0.15


def _dispersion(fitter: ModelFitter, model: Any, power: int) -> float:
    """Return the paper's W: each cluster's sum of pairwise distances over its weight, added up."""
    if power == 2:
        return float(model.inertia_)
    rows = np.flatnonzero(model.labels_ >= 0)
    view = fitter.metric.prepare(fitter.view, fitter.n_threads).subset(rows)
    codes, weights = model.labels_[rows].astype(np.intp), view.weights_or_ones
    within = distance_sums(view, codes, fitter.metric, fitter.n_threads)[0]
    return math.fsum(weights * within / np.bincount(codes, weights)[codes])


def _log_dispersions(fitter: ModelFitter, models: Iterable[Any], power: int) -> Float64Array:
    with np.errstate(divide="ignore"):
        return np.log([_dispersion(fitter, model, power) for model in models])


def gap_scores(search: ScoringInput, n_references: int, reference: str, power: int) -> KScores:
    """Score each k by its gap. A box as the reference goes with the paper's rule for choosing."""
    ks, fitter, rng = list(search.models), search.fitter, search.rng
    check_values(fitter.view.matrix, "X", fitter.view.columns)  # Some metrics let NaN through.
    models: Iterable[Any] = search.models.values()
    # Fewer rows are easier to fit, so the data is sampled to the size of its references.
    rows, weights = fitter.sample(max(search.sample_size, 4 * ks[-1]), rng)
    if len(rows) < fitter.view.shape[0]:
        fitter = fitter.with_rows(fitter.view.matrix[rows], weights)
        models = map(fitter.fit, ks)
    observed = _log_dispersions(fitter, models, power)
    matrix, expected = fitter.view.matrix, []
    source = (
        UnimodalCopula(matrix, fitter.view.weights)
        if reference == "unimodal"
        else UniformBox(matrix, use_pca=reference == "pca")
    )
    for _ in range(n_references):
        noise = fitter.with_rows(source.draw(rng), fitter.view.weights)
        expected.append(_log_dispersions(noise, map(noise.fit, ks), power))
    with np.errstate(invalid="ignore"):
        gaps = np.mean(expected, axis=0) - observed
        errors = np.std(expected, axis=0) * math.sqrt(1 + 1 / n_references)
        accepted = np.flatnonzero(gaps[:-1] >= gaps[1:] - errors[1:])
    if reference == "unimodal":
        return _first_near_highest(search, accepted, gaps, errors)
    return _first_accepted(ks, accepted, gaps, errors)


def _still_rising(k: int, gaps: Float64Array, errors: Float64Array) -> KScores:
    return KScores(None, f"No clear k: the gap has not stopped rising by k={k}.", gaps, errors)


def _first_near_highest(
    search: ScoringInput, accepted: NDArray[np.intp], gaps: Float64Array, errors: Float64Array
) -> KScores:
    """Choose the first accepted k whose gap is near the highest, if it beats noise."""
    ks = list(search.models)
    if np.isnan(gaps).all():
        return KScores(None, "No clear k: the rows and the noise are fitted exactly.", gaps, errors)
    highest = int(np.nanargmax(gaps))
    finite = gaps[np.isfinite(gaps)]
    spread = np.ptp(finite) if len(finite) else 0
    tolerance = np.fmax(_NEAR_ERRORS * errors[highest], _NEAR_SHARE * spread)
    near = accepted[gaps[accepted] >= gaps[highest] - tolerance]
    k = ks[near[0] if len(near) else highest]
    verdict = f"k={k} is the first peak of the gap that is near the highest."
    if k == 1:
        return KScores(1, f"{verdict} The data shows no clusters.", gaps, errors)
    test = NoiseTest(search)
    if (comparison := test.compare(k)).is_significant:
        is_peak = len(near) > 0
        return KScores(k, verdict, gaps, errors) if is_peak else _still_rising(k, gaps, errors)
    # Long or skewed clusters gain from being split, so the gap may bend at their k and rise on.
    with np.errstate(invalid="ignore"):
        bends = np.nan_to_num(-np.diff(gaps, 2))
    bend = ks[1 + bends.argmax()] if len(bends) else k
    if bend < k and test.compare(bend).is_significant:
        verdict = f"k={bend} is where the gap bends most. Noise does as well as k={k}, its peak."
        return KScores(bend, verdict, gaps, errors)
    reason = f"the gap is best at k={k}, but the silhouette there is {comparison}"
    if ks[0] == 1:
        return KScores(1, f"The data shows no clusters: {reason}.", gaps, errors)
    return KScores(None, f"No clear k: {reason}.", gaps, errors)


def _first_accepted(
    ks: list[int], accepted: NDArray[np.intp], gaps: Float64Array, errors: Float64Array
) -> KScores:
    """Choose the first k whose gap is within a standard error of the next, as the paper does."""
    if not len(accepted):
        return _still_rising(ks[-1], gaps, errors)
    first, highest = accepted[0], np.nanargmax(gaps)
    verdict = f"k={ks[first]} is the first whose gap is within a standard error of the next."
    if gaps[highest] > gaps[first] + _NOTABLE_ERRORS * errors[highest]:
        verdict += f" The gap is far higher at k={ks[highest]}, which may be a finer structure."
    elif ks[first] == 1:
        verdict += " The data shows no clusters."
    elif first == 0:
        verdict += " It is the least k tried, so try fewer: only k=1 can show that there are none."
    return KScores(ks[first], verdict, gaps, errors)
