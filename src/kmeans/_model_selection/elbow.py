"""The elbow method, which finds the k after which the inertia stops falling quickly.

Without clusters, inertia falls as a power of k, which is a straight line on logarithmic axes. A k's
score is the slope that leads to it, over the steepest of the next few. So it does not depend on how
far the search goes, as the distance from a chord does.
"""

import numpy as np

from .fitter import ScoringInput, feasible_ks
from .result import KScores
from .significance import NoiseTest

_MIN_LATER_KS, _MAX_LATER_KS = 2, 3  # A slope is compared with this many later ones.
_MIN_SLOPE_RATIO = 2.5  # A lower score does not count as an elbow.


def elbow_scores(search: ScoringInput) -> KScores:
    """Score each k by how much the slope of the inertia flattens after it."""
    ks, fitter = list(search.models), search.fitter
    # The slope into the first k needs the inertia of the k before it.
    has_previous = ks[0] - 1 in feasible_ks(fitter.estimator, fitter.view.shape[0])
    previous = fitter.fit(ks[0] - 1).inertia_ if has_previous else np.nan
    inertia = np.fmin.accumulate([previous, *(model.inertia_ for model in search.models.values())])
    scores, errors = np.full(len(ks), np.nan), np.zeros(len(ks))
    with np.errstate(divide="ignore", invalid="ignore"):
        slopes = np.abs(np.diff(np.log(inertia))) / np.diff(np.log([ks[0] - 1, *ks]))
        slopes[inertia[:-1] == 0] = 0
        for i in range(len(ks) - _MIN_LATER_KS):
            scores[i] = slopes[i] / slopes[i + 1 : i + 1 + _MAX_LATER_KS].max()
    if np.isnan(scores).all():
        reason = f"an elbow needs a fall in inertia, and {_MIN_LATER_KS} more ks after it"
        return KScores(None, f"No clear k: {reason}.", scores, errors)
    k, score = ks[np.nanargmax(scores)], np.nanmax(scores)
    finding = f"the inertia falls {score:.1f} times as fast into k={k} as after it"
    if score < _MIN_SLOPE_RATIO:
        reason = f"at best {finding}, and an elbow needs {_MIN_SLOPE_RATIO}"
        return KScores(None, f"No clear k: {reason}.", scores, errors)
    if not (comparison := NoiseTest(search).compare(k)).is_significant:
        verdict = f"No clear k: {finding}, but the silhouette there is {comparison}."
        return KScores(None, verdict, scores, errors)
    return KScores(k, f"k={k} is the elbow: {finding}.", scores, errors)
