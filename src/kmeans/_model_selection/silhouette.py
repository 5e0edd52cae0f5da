"""The silhouette method, which takes the greatest mean silhouette that exceeds that of noise."""

import numpy as np

from .._data.view import Float64Array
from .fitter import ScoringInput
from .result import KScores
from .significance import NoiseTest, model_silhouette

# Splitting off a tail may score best, so the next peak is tried too. Each try lets more noise pass.
_MAX_PEAKS = 2

# A cluster under this share of the mean size, which adds less than this to the silhouette, is taken
# for the tail of another.
_TAIL_SHARE, _TAIL_GAIN = 0.05, 0.01


def _without_tails(search: ScoringInput, scores: Float64Array, peak: int) -> int:
    """Step back from a peak over the ks that only split a few rows off a skewed cluster."""
    models, weights = list(search.models.values()), search.fitter.view.weights_or_ones
    at = peak
    while at > 0 and scores[at - 1] > scores[peak] - _TAIL_GAIN:
        labels = np.asarray(models[at].labels_, np.intp)
        sizes = np.bincount(labels[labels >= 0], weights[labels >= 0])
        if sizes.min() >= _TAIL_SHARE * sizes.mean():
            break
        at -= 1
    return at


def silhouette_scores(search: ScoringInput) -> KScores:
    """Score each k by its mean silhouette."""
    ks, metric = list(search.models), search.fitter.metric
    view = metric.prepare(search.fitter.view, search.fitter.n_threads)
    scores, errors = np.array(
        [model_silhouette(search, view, metric, search.models[k].labels_) for k in ks]
    ).T
    if np.isnan(scores).all():
        verdict = "No clear k: a silhouette needs two clusters, and fewer than there are rows."
        return KScores(None, verdict, scores, errors)
    padded = np.pad(np.nan_to_num(scores, nan=-1), 1, constant_values=-1)
    peaks = np.flatnonzero((scores >= padded[:-2]) & (scores >= padded[2:]))
    test = NoiseTest(search)
    rejected: list[str] = []
    for peak in peaks[(-scores[peaks]).argsort(kind="stable")][:_MAX_PEAKS]:
        at = _without_tails(search, scores, peak)
        k = ks[at]
        comparison = test.compare(k)
        if comparison.is_significant:
            but = " that noise does not match" if rejected else ""
            finding = comparison._replace(observed=scores[at])  # That of the larger sample.
            verdict = f"k={k} has the best silhouette{but}, {finding}."
            if at < peak:
                verdict += f" k={ks[peak]} only splits off a few more rows."
            if k == ks[-1]:
                verdict += " It is the largest k tried, so try more."
            return KScores(k, verdict, scores, errors)
        rejected.append(f"No clear k: the best silhouette, at k={k}, is {comparison}.")
    return KScores(None, rejected[0], scores, errors)
