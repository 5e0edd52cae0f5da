"""The k after which the inertia stops falling quickly.

Without clusters, inertia falls as a power of k, which is a straight line on logarithmic axes. A k's
score is the slope that leads to it, over the steepest of the next few. So it does not depend on how
far the search goes, as the distance from a chord does.
"""

import numpy as np

from .fits import Inquiry
from .result import Judgement

_MIN_LATER, _MAX_LATER = 2, 3
_CLEAR = 2.5


def by_elbow(inquiry: Inquiry) -> Judgement:
    ks, models = inquiry.ks, inquiry.models
    inertia = np.array([model.inertia_ for model in models.values()])
    # The slope into the first k needs the one before it.
    before = (
        inquiry.fits.model(int(ks[0]) - 1).inertia_
        if inquiry.fits.can_fit(int(ks[0]) - 1)
        else np.nan
    )
    least = np.fmin.accumulate(np.append(before, inertia))
    with np.errstate(divide="ignore", invalid="ignore"):
        slopes = np.abs(np.diff(np.log(least))) / np.diff(np.log(np.append(ks[0] - 1, ks)))
        slopes[least[:-1] == 0] = 0
        scores = np.full(len(ks), np.nan)
        for at in range(len(ks) - _MIN_LATER):
            scores[at] = slopes[at] / slopes[at + 1 : at + 1 + _MAX_LATER].max()
    errors = np.zeros(len(ks))
    if np.isnan(scores).all():
        return Judgement(
            scores,
            errors,
            None,
            f"No clear k: an elbow needs a fall in inertia, and {_MIN_LATER} more ks after it.",
        )
    k, score = int(ks[np.nanargmax(scores)]), np.nanmax(scores)
    finding = f"the inertia falls {score:.1f} times as fast into k={k} as after it"
    if score < _CLEAR:
        return Judgement(
            scores, errors, None, f"No clear k: at best {finding}, and an elbow needs {_CLEAR}."
        )
    return Judgement(scores, errors, k, f"k={k} is the elbow: {finding}.")
