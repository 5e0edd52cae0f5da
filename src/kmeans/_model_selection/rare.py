"""A search of all the rows for clusters that are too rare to show in a sample."""

import numpy as np
from numpy.typing import NDArray

from .fitter import ModelFitter, ScoringInput

# Clusters are rare if together they hold no more than this share of the rows.
_MAX_SHARE = 0.1

# The extremes of a heavy tail lie far from the rest, but about as far from each other. So this many
# seldom lie together, with every other row this many times as far as they are from one of them.
_MIN_ROWS, _MIN_DISTANCE_RATIO = 5, 2


def _are_rare_and_isolated(fitter: ModelFitter, labels: NDArray[np.intp], k: int) -> bool:
    """Tell whether all k clusters are isolated, and all but one rare. Labels of -1 are ignored."""
    is_counted = (labels >= 0) & (fitter.view.weights_or_ones > 0)
    sizes = np.bincount(labels[is_counted], minlength=k)
    if sizes.min() < _MIN_ROWS or sizes.max() < (1 - _MAX_SHARE) * sizes.sum():
        return False
    view = fitter.metric.prepare(fitter.view, fitter.n_threads)
    for cluster in sizes.argsort(kind="stable"):
        is_member = is_counted & (labels == cluster)
        first = view.select(np.flatnonzero(is_member)[:1], None)
        distances = fitter.metric.distances(view, first, fitter.n_threads)[:, 0]
        radius = distances[is_member].max()
        if not distances[is_counted & ~is_member].min() > _MIN_DISTANCE_RATIO * radius:
            return False
    # Where the largest cluster, which came last, is one point, rare flags would pass for clusters.
    return bool(radius > 0)


def k_with_rare_clusters(search: ScoringInput) -> int | None:
    """Return the greatest k whose model has one large cluster and rare ones far from it, if any."""
    for k, model in reversed(search.models.items()):
        if k > 1 and _are_rare_and_isolated(search.fitter, np.asarray(model.labels_, np.intp), k):
            return k
    return None
